"""A number for each Python value that is not a whole number or a float."""

import dataclasses
from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from markovgames.dice import Die

_ATOMS = frozenset({int, bool, str, bytes, type(None)})
_MAPPINGS = frozenset({dict, Counter, defaultdict})


class Objects:
    """Values share a number only if no rule can tell them apart, so 1 and True have two.

    Equal sets may list their items in different orders. They too have different numbers, but only
    if `ordered_sets`, which is needed by rules that look at that order.
    """

    def __init__(self, ordered_sets: bool) -> None:
        self.ordered_sets = ordered_sets
        self.values: list[Any] = [None]
        self._numbers: dict[Hashable, int] = {None: 0}
        self._held: dict[int, int] = {id(None): 0}  # the number of each of `values`, by its id
        self._first_equal: dict[Hashable, int] = {}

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

    def of_states(self, variants: set[int]) -> "Objects":
        """Only what is needed to read states, which is all that can be sure to be pickled."""
        kept, numbers = Objects(self.ordered_sets), variants.union(self._first_equal.values())
        kept.values = [value if k in numbers else None for k, value in enumerate(self.values)]
        kept._first_equal, kept._held = self._first_equal, {}
        return kept

    def _fingerprint(self, value: Any) -> Hashable:
        kind = type(value)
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

    def _each(self, values: Any) -> tuple[tuple[Hashable, ...], tuple[type, ...]]:
        kinds = tuple(map(type, values))
        atoms = _ATOMS.issuperset(kinds)
        return tuple(values if atoms else map(self._fingerprint, values)), kinds
