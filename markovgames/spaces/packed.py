"""States held as packed integers, which become Python objects only when they are read."""

import operator
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import read_only
from markovgames.programs.keys import Layout
from markovgames.programs.objects import Objects
from markovgames.programs.slots import Schema, join, join_one, slots_of_equal
from markovgames.rules.states import After, State, StateTable, is_hashable, own_state

CHUNK = 2**15  # states made at a time
SCANS = 16  # searches that read all the keys, before an index is worth sorting


class LazyTuple(Sequence[Any]):
    """A sequence that makes its entries as they are read, and otherwise behaves as a tuple."""

    def at(self, numbers: Indices) -> Iterator[Any]:
        raise NotImplementedError

    def _one(self, number: int) -> Any:
        return next(self.at(np.array([number])))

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

    def __init__(self, codes: Indices, table: dict[int, Hashable]) -> None:
        self.codes, self.table = read_only(codes), table

    def __reduce__(self) -> tuple[object, ...]:
        return Coded, (self.codes, self.table)

    def __len__(self) -> int:
        return len(self.codes)

    def _one(self, number: int) -> Hashable:
        return self.table[self.codes.item(number)]

    def at(self, numbers: Indices) -> Iterator[Hashable]:
        return map(self.table.__getitem__, self.codes[numbers].tolist())


class _LazyStates(LazyTuple, StateTable):
    def __contains__(self, state: object) -> bool:
        return self.find(state) is not None

    def index(self, state: State, start: int = 0, stop: int | None = None) -> int:
        number = self.find(state)
        if number is None or number not in range(len(self))[start:stop]:
            raise ValueError(f"{state!r} is not among the states")
        return number


class PackedStates(_LazyStates):
    """A game's own states, by their keys."""

    def __init__(self, keys: Indices, layout: Layout, schema: Schema, objects: Objects) -> None:
        self._keys, self._layout, self._schema, self._objects = (
            read_only(keys),
            layout,
            schema,
            objects,
        )
        self._finder = _Finder(self._keys[:, : layout.words])

    def __reduce__(self) -> tuple[object, ...]:
        used = self._objects.of_states(self._variants())
        return PackedStates, (self._keys, self._layout, self._schema, used)

    def _variants(self) -> set[int]:
        if self._layout.length == self._layout.words:
            return set()
        columns = self._layout.unpack(self._keys)
        slots, variants = columns[: self._schema.width], columns[self._schema.width :]
        return set(np.unique((slots ^ variants)[variants != 0]).tolist())

    def __len__(self) -> int:
        return len(self._keys)

    def at(self, numbers: Indices) -> Iterator[State]:
        chunks = (numbers[begin : begin + CHUNK] for begin in range(0, len(numbers), CHUNK))
        return chain.from_iterable(map(self._chunk, chunks))

    def _one(self, number: int) -> State:
        read, width = self._layout.unpack_one(self._keys[number].tolist()), self._schema.width
        return join_one(self._schema, list(map(operator.xor, read, read[width:])), self._objects)

    def _chunk(self, numbers: Indices) -> Iterator[State]:
        return join(*self.unpacked(numbers))

    def unpacked(self, numbers: Indices | slice) -> tuple[Schema, Indices, Objects]:
        """What `join` makes these states of."""
        slots, variants = np.split(self._layout.unpack(self._keys[numbers]), 2)
        return self._schema, slots ^ variants, self._objects

    def find(self, state: State) -> int | None:
        slots = slots_of_equal(self._schema, state, self._objects) if is_hashable(state) else None
        if slots is None or not self._layout.fits(slots):
            return None
        key = self._layout.pack(np.array(slots)[:, None])
        return self._finder.find(key[:, : self._layout.words])


class FlattenedStates(_LazyStates):
    """A game's own states and the `After` states within their steps.

    Attributes:
        own: The game's own states.
        owners: By state, the number among those of the one that it is in.
        positions: By state, its position in the block of that one.
    """

    def __init__(
        self, own: PackedStates, owners: Indices, positions: Indices, names: Coded
    ) -> None:
        self.own, self.owners, self.positions = own, read_only(owners), read_only(positions)
        self._names = names  # by state, its rolls

    def __reduce__(self) -> tuple[object, ...]:
        return FlattenedStates, (self.own, self.owners, self.positions, self._names)

    def __len__(self) -> int:
        return len(self.owners)

    def at(self, numbers: Indices) -> Iterator[State]:
        return map(_after, self.own.at(self.owners[numbers]), self._names.at(numbers))

    def _one(self, number: int) -> State:
        return _after(self.own[self.owners.item(number)], self._names[number])

    def find(self, state: State) -> int | None:
        if not is_hashable(state) or (owner := self.own.find(own_state(state))) is None:
            return None
        rolls: tuple[Hashable, ...] = ()
        while type(state) is After:
            state, rolls = state.state, (state.roll, *rolls)
        order, starts = self._by_owner
        numbers = order[starts[owner] : starts[owner + 1]]
        matches = numbers[np.isin(self._names.codes[numbers], self._codes.get(rolls, ()))]
        return int(matches[0]) if len(matches) else None

    @cached_property
    def _by_owner(self) -> tuple[Indices, Indices]:
        counts = np.bincount(self.owners, minlength=len(self.own))
        return np.argsort(self.owners, kind="stable"), np.append(0, np.cumsum(counts))

    @cached_property
    def _codes(self) -> dict[Hashable, list[int]]:
        codes: dict[Hashable, list[int]] = {}
        for code, rolls in self._names.table.items():
            codes.setdefault(rolls, []).append(code)
        return codes


def _after(state: State, rolls: Hashable) -> State:
    for roll in cast(tuple[Hashable, ...], rolls):
        state = After(state, roll)
    return state


class _Finder:
    """Finds a row among keys: by reading them all at first, and later in their sorted order."""

    def __init__(self, keys: Indices) -> None:
        self._keys, self._scans = keys, 0

    def find(self, row: Indices) -> int | None:
        if (self._keys[:1] == row).all():
            return 0
        keys, key = self._comparable, _comparable(row)[0]
        self._scans += 1
        if self._scans <= SCANS:
            number = np.argmax(keys == key)
        else:
            number = self._order[keys.searchsorted(key, sorter=self._order) % len(keys)]
        return int(number) if keys[number] == key else None

    @cached_property
    def _comparable(self) -> Indices:
        return _comparable(self._keys)

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self._comparable)


def _comparable(keys: Indices) -> Indices:
    """Each key as one value, which can be sorted."""
    keys = np.ascontiguousarray(keys)
    return (keys if keys.shape[1] == 1 else keys.view(f"S{8 * keys.shape[1]}"))[:, 0]
