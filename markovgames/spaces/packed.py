"""States held as packed integers, which become Python objects only when they are read."""

import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import read_only
from markovgames.rules.states import State, StateTable, is_hashable
from markovgames.spaces.shapes import Shape, build, build_many, family_of

WORD_BITS = 63  # so that words are never negative
CHUNK = 2**15  # states made at a time
SCANS = 16  # searches that read all the keys, before an index is worth sorting


class Field(NamedTuple):
    """Where one number of a state lies in its key: as its excess over `low`, in `bits` bits."""

    low: int
    bits: int
    word: int
    shift: int

    def holds(self, value: int) -> bool:
        return (value - self.low) >> self.bits == 0

    def read(self, keys: Indices) -> Indices:
        return (keys[:, self.word] >> self.shift & (1 << self.bits) - 1) + self.low


class Layout(NamedTuple):
    """The fields of a key. The first holds the number of the family, and the others the slots.

    A state leaves the fields that it has no slot for at 0.
    """

    fields: tuple[Field, ...] = ()

    @classmethod
    def of(cls, ranges: Sequence[tuple[int, int]]) -> "Layout":
        """Fields with these lows and numbers of bits, none of them split between two words."""
        fields, word, shift = [], 0, 0
        for low, bits in ranges:
            if shift + bits > WORD_BITS:
                word, shift = word + 1, 0
            fields.append(Field(low, bits, word, shift))
            shift += bits
        return cls(tuple(fields))

    @property
    def words(self) -> int:
        return self.fields[-1].word + 1 if self.fields else 1

    @property
    def bits(self) -> int:
        return sum(field.bits for field in self.fields)

    def pack(self, values: Sequence[int]) -> list[int] | None:
        """The key of these numbers, if they fit."""
        key = [0] * self.words
        for value, field in zip(values, self.fields):
            if not field.holds(value):
                return None
            key[field.word] |= (value - field.low) << field.shift
        return key if len(values) <= len(self.fields) else None


class LazyTuple(Sequence[Any]):
    """A sequence that makes its entries as they are read, and otherwise behaves as a tuple."""

    def at(self, numbers: Indices) -> Iterator[Any]:
        raise NotImplementedError

    def _one(self, number: int) -> Any:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self.at(np.arange(*index.indices(len(self)))))
        return self._one(operator.index(index))

    def __iter__(self) -> Iterator[Any]:
        chunks = (self[begin : begin + CHUNK] for begin in range(0, len(self), CHUNK))
        return chain.from_iterable(chunks)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple | LazyTuple):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(operator.eq, self, other)))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Sequence[object]) -> tuple[object, ...]:
        return (*self, *other)

    def __radd__(self, other: Sequence[object]) -> tuple[object, ...]:
        return (*other, *self)

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self[:10]))
        return f"({shown}, ... {len(self):,} in all)" if len(self) > 10 else repr(tuple(self))


class Coded(LazyTuple):
    """Many repeats of a few values, such as a large game's actions: `table[code]` for each code."""

    def __init__(self, codes: Indices, table: Mapping[int, Hashable]) -> None:
        self.codes, self.table = read_only(codes), table

    def __reduce__(self) -> tuple[object, ...]:
        return Coded, (self.codes, self.table)

    def __len__(self) -> int:
        return len(self.codes)

    def _one(self, number: int) -> Hashable:
        return self.table[self.codes.item(number)]

    def at(self, numbers: Indices) -> Iterator[Hashable]:
        return map(self.table.__getitem__, self.codes[numbers].tolist())


class PackedStates(LazyTuple, StateTable):
    """A state table that takes 8 bytes for each word of a key, 1 or 2 for the shape, and 8 for
    the index, if one is needed.

    Args:
        keys: A row of words for each state.
        layout: The fields of a key.
        shape_numbers: By state, its position in `shapes`.
        shapes: The shapes.
        families: The number of each family.
    """

    def __init__(
        self,
        keys: Indices,
        layout: Layout,
        shape_numbers: Indices,
        shapes: Sequence[Shape],
        families: Mapping[Hashable, int],
    ) -> None:
        self._keys, self._shape_numbers = read_only(keys), read_only(shape_numbers)
        self._layout, self._shapes, self._families = layout, shapes, families
        self._scans = 0

    def __reduce__(self) -> tuple[object, ...]:
        parts = self._keys, self._layout, self._shape_numbers, self._shapes, self._families
        return PackedStates, parts

    def __len__(self) -> int:
        return len(self._keys)

    def _one(self, number: int) -> State:
        key = self._keys[number].tolist()
        slots = [
            (key[word] >> shift & (1 << bits) - 1) + low
            for low, bits, word, shift in self._layout.fields[1:]
        ]
        return build(self._shapes[self._shape_numbers.item(number)], iter(slots))

    def at(self, numbers: Indices) -> Iterator[State]:
        chunks = (numbers[begin : begin + CHUNK] for begin in range(0, len(numbers), CHUNK))
        return chain.from_iterable(map(self._chunk, chunks))

    def _chunk(self, numbers: Indices) -> Iterator[State]:
        keys, shape_numbers = self._keys[numbers], self._shape_numbers[numbers]
        makers = {}
        for shape in np.flatnonzero(np.bincount(shape_numbers)).tolist():
            own = repeat(keys[shape_numbers == shape])
            columns = map(np.ndarray.tolist, map(Field.read, self._layout.fields[1:], own))
            makers[shape] = build_many(self._shapes[shape], columns)
        return map(next, map(makers.__getitem__, shape_numbers.tolist()))

    def find(self, state: State) -> int | None:
        slots: list[int] = []
        family = self._families.get(family_of(state, slots)) if is_hashable(state) else None
        words = None if family is None else self._layout.pack([family, *slots])
        if words is None:
            return None
        keys, key = _comparable(self._keys), _comparable(np.array([words], np.int64))[0]
        if keys[0] == key:
            return 0
        self._scans += 1
        if self._scans <= SCANS:
            number = np.argmax(keys == key)
        else:
            number = self._order[keys.searchsorted(key, sorter=self._order) % len(keys)]
        return int(number) if keys[number] == key else None

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(_comparable(self._keys))

    def __contains__(self, state: object) -> bool:
        return self.find(state) is not None

    def index(self, state: State, start: int = 0, stop: int | None = None) -> int:
        number = self.find(state)
        if number is None or number not in range(len(self))[start:stop]:
            raise ValueError(f"{state!r} is not among the states")
        return number


def _comparable(keys: Indices) -> Any:
    """Each key as one value, which can be sorted."""
    return (keys if keys.shape[1] == 1 else keys.view(f"S{8 * keys.shape[1]}"))[:, 0]
