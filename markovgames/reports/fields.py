"""Taking positions apart into named fields, such as a score, the open boxes and the roll."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from numbers import Real

import numpy as np

from markovgames.chains.chain import State
from markovgames.reports import wording
from markovgames.rules.states import After

STATE, PART, ROLL, REROLLS, STAGE = "state", "part", "roll", "rerolls left", "after"


class Absent(Enum):
    """The value of a field in a position that lacks it, such as the roll before any is made."""

    ABSENT = ""


ABSENT = Absent.ABSENT


class Field:
    """One part of many positions.

    Attributes:
        values: Its distinct values, in reading order.
        texts: Those as they are written.
        codes: For each position, the place of its value among them.
    """

    def __init__(self, name: str, column: Sequence[Hashable]) -> None:
        self.name = name
        texts = {each: "" if each is ABSENT else wording.plain_label(each) for each in set(column)}
        self.values = sorted(texts, key=lambda each: _rank(each, texts[each]))
        self.texts = [texts[each] for each in self.values]
        places = {each: place for place, each in enumerate(self.values)}
        self.codes = np.fromiter(map(places.__getitem__, column), int, len(column))

    @cached_property
    def present(self) -> list[Hashable]:
        return [each for each in self.values if each is not ABSENT]

    @cached_property
    def collections(self) -> list[tuple[Hashable, ...]]:
        """Its values, if each is a set or a tuple whose order means nothing; else none."""
        sets = [each for each in self.present if type(each) is frozenset]
        tuples = [each for each in self.present if type(each) is tuple]
        if len(sets) + len(tuples) < len(self.present):
            return []
        is_roll = self.name.startswith(ROLL)  # a pool of named faces has an order of its own
        if not (_has_no_permutations(tuples) if is_roll else _are_sorted(tuples)):
            return []
        return [*map(tuple, sets), *tuples]


def take_apart(positions: Sequence[State]) -> list[Field]:
    """The fields of the game's own states, and then those of what followed within the step."""
    if After not in set(map(type, positions)):
        return [Field(*each) for each in _columns("", positions)]
    unpacked = [levels(each) for each in positions]
    fields = [Field(*each) for each in _columns("", [each[0] for each in unpacked])]
    within: dict[str, list[object]] = defaultdict(lambda: [ABSENT] * len(positions))
    for number, (_, *parts) in enumerate(unpacked):
        for name, part in _named(parts).items():
            within[name][number] = part
    if REROLLS in within:  # the choice that follows the last roll has no count of its own
        pairs = zip(within[ROLL], within[REROLLS])
        within[REROLLS] = [0 if n is ABSENT and dice is not ABSENT else n for dice, n in pairs]
    taken = {field.name for field in fields}
    for name in sorted(within, key=lambda name: name.startswith((ROLL, REROLLS))):
        for part, column in _columns(name, within[name]):
            fields.append(Field(f"{part} in this turn" if part in taken else part, column))
    others = [field for field in fields if field.name != STAGE]
    is_needed = len(others) < len(fields) and not _tell_apart(others)
    return fields if is_needed else others


def levels(position: State) -> list[object]:
    """The game's own state, and then each roll, action or subgame's state that followed."""
    if type(position) is not After:
        return [position]
    return [*levels(position.state), *levels(position.roll)]


def _named(parts: Sequence[object]) -> dict[str, object]:
    """Names for what has happened within a step: rolls, actions, and a subgame's state."""
    named: dict[str, object] = {}
    for place, part in enumerate(parts, 1):
        if type(part) is tuple and tuple(map(type, part)) == (tuple, int):  # of keep_and_reroll
            new = dict(zip((ROLL, REROLLS), part))
        else:
            is_stage = isinstance(part, str) and place < len(parts)
            new = wording.fields_of(part) or {STAGE if is_stage else ROLL: part}
        for name, value in new.items():
            free = (f"{name} {count}" for count in range(2, len(parts) + 2))
            named[next(each for each in (name, *free) if each not in named)] = value
    return named


def _columns(name: str, values: Sequence[object]) -> Iterator[tuple[str, Sequence[object]]]:
    """The values split by their fields, and by theirs in turn. The whole state has no name."""
    kinds = dict.fromkeys(map(type, values))
    records = {kind: wording.field_names(kind) for kind in kinds if wording.field_names(kind)}
    if set(kinds) - set(records) - {Absent} and records:
        yield name or STATE, [ABSENT if type(each) in records else each for each in values]
    for part in dict.fromkeys(part for names in records.values() for part in names):
        having = {kind for kind, names in records.items() if part in names}
        column = [getattr(each, part) if type(each) in having else ABSENT for each in values]
        yield from _columns(f"{name} {wording.words(part)}".strip(), column)
    if records:
        return
    tuples = [each for each in values if type(each) is tuple]
    if len(tuples) == len(values) and _is_a_record(name, set(tuples)):
        for number, parts in enumerate(zip(*tuples), 1):
            yield from _columns(f"{name or PART} {number}", parts)
    else:
        yield wording.words(name) or STATE, values


def _is_a_record(name: str, tuples: set[tuple[object, ...]]) -> bool:
    """Whether each place in these tuples has a meaning of its own, and so gets its own field."""
    first = next(iter(tuples))
    if len(first) < 2 or any(len(each) != len(first) for each in tuples):
        return False
    if any(isinstance(part, tuple | frozenset) or wording.fields_of(part) for part in first):
        return True
    return not name and (len(first) == 2 or not _are_sorted(tuples))


def _are_sorted(tuples: Collection[tuple[State, ...]]) -> bool:
    try:
        return any(
            all(list(each) == sorted(each, reverse=falling) for each in tuples)
            for falling in (False, True)
        )
    except TypeError:
        return False


def _has_no_permutations(tuples: Sequence[tuple[object, ...]]) -> bool:
    return len({tuple(sorted(map(repr, each))) for each in tuples}) == len(tuples)


def _tell_apart(fields: Sequence[Field]) -> bool:
    rows = np.column_stack([field.codes for field in fields])
    return len(np.unique(rows, axis=0)) == len(rows)


def _rank(value: object, text: str) -> tuple[object, ...]:
    """Orders values of mixed types: words such as "start", then numbers, then the rest."""
    if isinstance(value, Real):
        return 1, value
    return 0 if isinstance(value, str | Absent) else 2, wording.reading_order(text)
