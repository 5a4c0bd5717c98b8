"""A number for each Python value that is not a whole number or a float."""

import dataclasses
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from markovgames.dice import Die
from markovgames.programs.operations import float_of

MOST_MEMBERS = 61
_ATOMS = frozenset({int, bool, str, bytes, type(None)})
_MAPPINGS = frozenset({dict, Counter, defaultdict})


class Objects:
    """Values share a number only if no rule can tell them apart, so 1 and True have two.

    Equal sets may list their items in different orders. They too have different numbers, but only
    if `ordered_sets`, which is needed by rules that look at that order. Otherwise sets that draw
    on a few dozen items can be held as bits.
    """

    def __init__(self, ordered_sets: bool) -> None:
        self.ordered_sets = ordered_sets
        self.values: list[Any] = [None]
        self._numbers: dict[Hashable, int] = {None: 0}
        self._held: dict[int, int] = {id(None): 0}  # the number of each of `values`, by its id
        self._first_equal: dict[Hashable, int] = {}
        self.members: list[Hashable] = []  # of the sets that are held as bits: one for each bit
        self._places: dict[Hashable, int] = {}
        self._sets: dict[int, frozenset[Hashable]] = {}

    def number(self, value: object, shared: bool = False) -> int:
        """A list, dict or set that is `shared` with the user's program is known by its identity."""
        if (number := self._held.get(id(value))) is not None:
            return number
        apart = shared and type(value).__hash__ is None
        number = self._numbers.setdefault(
            (id, id(value)) if apart else self._fingerprint(value), len(self.values)
        )
        if number == len(self.values):
            self.values.append(value)
            self._held[id(value)] = number
        return number

    def add(self, value: object) -> int:
        """A new number, for a value that is only ever shown."""
        self.values.append(value)
        return len(self.values) - 1

    def first_equal(self, value: Hashable) -> int:
        """The number that stands for all values equal to this one, as a state's key needs."""
        if (number := self._first_equal.get(value)) is None:
            number = self._first_equal[value] = self.number(value)
        return number

    def find(self, value: Hashable) -> int | None:
        """As `first_equal`, but None for a value that is in no state."""
        return self._first_equal.get(value)

    def bits_of(self, items: Iterable[Hashable], exactly: bool = True) -> int | None:
        """A small set as bits, or None if it cannot be. Unless `exactly`, it is only looked for,
        and any equal items will do."""
        bits = 0
        for item in items:
            if (place := self._places.get(item)) is None:
                if self.ordered_sets or not exactly or len(self.members) == MOST_MEMBERS:
                    return None
                place = self._places[item] = len(self.members)
                self.members.append(item)
            known = self.members[place]
            if (
                exactly
                and known is not item
                and self._fingerprint(known) != self._fingerprint(item)
            ):
                return None
            bits |= 1 << place
        return bits

    def set_of(self, bits: int) -> frozenset[Hashable]:
        if (items := self._sets.get(bits)) is None:
            items = frozenset(item for k, item in enumerate(self.members) if bits >> k & 1)
            if len(self._sets) < 2**16:
                self._sets[bits] = items
        return items

    def reader(self, kind: type) -> Callable[[int], Any]:
        """What gives the value for the 64 bits that stand for one of this kind."""
        if kind is object:
            return self.values.__getitem__
        return self.set_of if kind is frozenset else float_of if kind is float else kind

    def of_states(self, variants: set[int]) -> "Objects":
        """Only what is needed to read states, which is all that can be sure to be pickled."""
        kept, numbers = Objects(self.ordered_sets), variants.union(self._first_equal.values())
        kept.values = [value if k in numbers else None for k, value in enumerate(self.values)]
        kept._first_equal, kept._held = self._first_equal, {}
        kept.members, kept._places = self.members, self._places
        return kept

    def _fingerprint(self, value: Any) -> Hashable:
        kind: type = type(value)
        if kind in _ATOMS:
            return None if value is None else (kind, value)
        if kind is frozenset or kind is set:
            listed = self._each(value)
            return kind, listed if self.ordered_sets else frozenset(zip(*listed))
        if isinstance(value, tuple) or kind is list or kind is deque:
            return kind, self._each(value), getattr(value, "maxlen", None)
        if kind in _MAPPINGS:
            factory = getattr(value, "default_factory", None)
            return kind, self._each(value), self._each(value.values()), factory
        if kind is Fraction:
            return kind, value.numerator, value.denominator
        if isinstance(value, float | complex | Decimal | range | np.generic):
            return kind, repr(value)
        if kind is Die:
            return kind, self._each(value), tuple(value.probabilities)
        options = getattr(kind, "__dataclass_params__", None)
        if options and options.frozen and options.eq:
            fields = [getattr(value, each.name, None) for each in dataclasses.fields(value)]
            return kind, self._each(fields)
        return id, id(value)

    def _each(self, values: Collection[object]) -> tuple[tuple[Hashable, ...], tuple[type, ...]]:
        kinds = tuple(map(type, values))
        atoms = _ATOMS.issuperset(kinds)
        return tuple(values if atoms else map(self._fingerprint, values)), kinds
