"""Telling a state that play merely does not reach from a slip in naming one.

Rules have no list of their states. A square that no roll leads to has the chance 0, but "won" for
"win", or a pair where states are triples, would give a wrong 0. So a name must be made as some
state is: of the same kinds of parts, and with no text that no state has.
"""

import dataclasses
import difflib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from numbers import Number

import numpy as np

from markovgames.errors import UnknownStateError, show
from markovgames.rules.states import State

LISTED = 12  # endings, in a message
COMPARED = 20_000  # states, at most, in the search for the one that was meant


def unlike_any(names: Sequence[Hashable], known: Iterable[Hashable]) -> list[Hashable]:
    """Those of the names that have a trait which nothing `known` has."""
    unseen = {trait for name in names for trait in _traits(name)}
    for each in known:
        if not unseen:
            break
        unseen.difference_update(_traits(each))
    return [name for name in names if unseen and not unseen.isdisjoint(_traits(name))]


def _traits(value: object, place: tuple[Hashable, ...] = ()) -> Iterator[object]:
    """The kind of each part of a value with its place, and each text wherever it stands."""
    if isinstance(value, str | bytes):
        yield value
    elif isinstance(value, tuple):
        yield place, len(value)
        for i, part in enumerate(value):
            yield from _traits(part, (*place, i))
    elif isinstance(value, frozenset):
        yield place, frozenset
        for part in value:
            yield from _traits(part, (*place, "member"))
    elif dataclasses.is_dataclass(value):
        yield place, type(value)
        for field in dataclasses.fields(value):
            if field.compare:
                yield from _traits(getattr(value, field.name), (*place, field.name))
    else:
        yield place, Number if isinstance(value, Number | np.bool_) else type(value)


def unknown_state(
    name: State, role: str, states: Sequence[State], endings: Iterable[State], advice: str = ""
) -> UnknownStateError:
    """The error for a name that is `unlike_any` state."""
    listing = listed(endings)
    ends = f"the endings that play can reach are {listing}" if listing else "play reaches no ending"
    return UnknownStateError(
        f"unknown {role} {show(name)}{_hint(name, states)}; {ends}{advice and '; '}{advice}"
    )


def listed(values: Iterable[Hashable]) -> str:
    first = [show(value, 40) for value in islice(values, LISTED + 1)]
    return ", ".join(first[:LISTED] + ["..."] * (len(first) > LISTED))


def _hint(name: State, states: Sequence[State]) -> str:
    def spelling(state: State) -> str:
        return "".join(show(state).strip("'").casefold().split())

    some = list(islice(states, COMPARED))
    if isinstance(name, tuple | frozenset) and name and not unlike_any(list(name), some):
        return " (that is one state, and a set or a list is several)"
    by_spelling = {spelling(state): state for state in some}
    close = difflib.get_close_matches(spelling(name), by_spelling, n=1)
    return f" (did you mean {show(by_spelling[close[0]])}?)" if close else ""
