"""Looking a symbol up: in a table of the user's, or in a dict that the step is building."""

import operator as py
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from markovgames.arrays import Array
from markovgames.rules.trace import operations as op
from markovgames.rules.trace.arithmetic import calculate, kind_of, value_of
from markovgames.rules.trace.symbols import (
    Recorder,
    Retrace,
    Symbol,
    Value,
    bits_of,
    settled,
)
from markovgames.rules.trace.values import every, is_concrete, is_tuple, pin, same_entry

T = TypeVar("T")

DICTS = (dict, defaultdict, Counter)
_CHANGEABLE = (list, set, np.ndarray, *DICTS)
_SMALL = 16  # containers that are read anew at each lookup, as a step may have just made them
_MAX_ENTRIES = 20_000_000
_MAX_CELLS = 4_000_000


def own_key(rec: Recorder, mapping: dict[Value, Value], key: Value, storing: bool = False) -> Value:
    """The key of a dict made on this path that equals `key`, or else `key` itself.

    Symbols are hashed by identity, so guards must settle which keys are equal.
    """
    concrete = is_concrete(rec, key)
    if concrete and id(mapping) not in rec.symbolic_keys:
        return key
    hash(key)
    for existing in list(mapping):
        if same_entry(rec, existing, key):
            return existing
    if storing and not concrete:
        rec.symbolic_keys.add(id(mapping))
    return key


class _Index(NamedTuple):
    """The keys of a table that are whole numbers, or tuples of so many, as one number each."""

    address: int  # of their count, which the sorted numbers follow
    ranges: tuple[tuple[int, int], ...]  # the least and the greatest of each part
    positions: dict[int, int]  # of each number, from 1
    keys: list[Hashable]  # in that order


class _Column(NamedTuple):
    """The values of a table, as numbers or as the positions of the first identical value."""

    address: int
    values: list[Value] | Array
    firsts: list[int] | None


class Tables:
    """Copies of the user's lists, sets, dicts and arrays, for the kernel to look symbols up in.

    A copy is right only while the original stays as it is, which `unchanged` checks.
    """

    def __init__(self, rec: Recorder) -> None:
        self._rec, self._enabled = rec, not rec.cautious
        self.data = array("q", [0])
        self._addresses: dict[bytes, int] = {}
        self._originals: dict[int, tuple[Value, Value]] = {}  # by id: a container and its copy
        self._compared: dict[int, int] = {}  # the count of effects when each was last as its copy
        self._known: dict[Hashable, Any] = {}

    def unchanged(self) -> bool:
        return all(_same(now, then, _identical) for now, then in self._originals.values())

    def entry(self, sequence: Value, index: Symbol) -> Value:
        """`sequence[index]`, or NotImplemented."""
        rec = self._rec
        if not (self._enabled and index.kind is not float and is_concrete(rec, sequence)):
            return NotImplemented
        if calculate(rec, py.lt, index, 0):
            index = calculate(rec, py.add, index, len(sequence))
            if calculate(rec, py.lt, index, 0):
                return NotImplemented
        if not calculate(rec, py.lt, index, len(sequence)):
            return sequence[len(sequence)]  # raises Python's own error
        column = self._remembered(sequence, "entries", lambda: self._column(list(sequence)))
        return self._load(column, index)

    def cell(self, grid: Array, key: Value) -> Value:
        """One number of a NumPy array, on a path for each different one; or NotImplemented."""
        rec, indices = self._rec, key if type(key) is tuple else (key,)
        whole = len(indices) == grid.ndim and all(kind_of(each) is int for each in indices)
        if not (self._enabled and whole and grid.dtype.kind in "biuf" and grid.size <= _MAX_CELLS):
            return NotImplemented
        position = 0
        for index, size in zip(indices, grid.shape):
            if not (calculate(rec, py.ge, index, 0) and calculate(rec, py.lt, index, size)):
                return NotImplemented
            position = calculate(rec, py.add, calculate(rec, py.mul, position, size), index)
        if type(settled(position)) is not Symbol:
            return NotImplemented
        return self._load(self._remembered(grid, "cells", lambda: self._cells(grid)), position)

    def position(self, container: Value, key: Value) -> Value:
        """Where a key is in a set or dict, from 1, or 0 if it is not there; or NotImplemented."""
        rec, parts = self._rec, _parts(key)
        whole = all(
            kind_of(part) in (int, bool) and abs(value_of(part)) < op.LIMIT for part in parts
        )
        if not (self._enabled and whole and is_concrete(rec, container)):
            return NotImplemented
        index = self._index_for(container, key)
        if index is None:
            return NotImplemented
        if not index.keys:
            return 0
        number, inside = 0, []
        for part, (least, greatest) in zip(parts, index.ranges):
            whole_part = calculate(rec, py.add, part, 0)  # and not a bool
            clamped = calculate(rec, min, calculate(rec, max, whole_part, least), greatest)
            inside.append(calculate(rec, py.eq, part, clamped))
            number = calculate(rec, py.mul, number, greatest - least + 1)
            number = calculate(rec, py.add, number, calculate(rec, py.sub, clamped, least))
        found = index.positions.get(value_of(number), 0)
        position = rec.record(op.SEARCH, found, number, index.address)
        return calculate(rec, py.mul, position, every(rec, inside))

    def value(self, mapping: dict[Value, Value], key: Value, position: Value) -> Value:
        """The value of a dict at a `position`. Where that is 0, it is the first value."""
        keys = self._index_for(mapping, key).keys
        column = self._remembered(
            mapping,
            ("values", _length(key)),
            lambda: self._column([mapping[each] for each in (keys[0], *keys)]),
        )
        return self._load(column, position)

    def _index_for(self, container: Value, key: Value) -> Any:
        length = _length(key)
        return self._remembered(container, length, lambda: self._index(container, length))

    def _remembered(self, container: Value, what: Hashable, make: Callable[[], T]) -> T:
        """What `make` works out from a container. For a large one, it is worked out once."""
        if type(container) in _CHANGEABLE and id(container) not in self._originals:
            self._originals[id(container)] = container, container.copy()
        if (container.size if type(container) is np.ndarray else len(container)) <= _SMALL:
            return make()
        if self._has_changed(container):  # even if it is put back later
            self._rec.give_up("a table changes while the rules run", Retrace)
            return make()
        key = id(container), what
        if key not in self._known:
            self._known[key] = container, make()
        return self._known[key][1]

    def _has_changed(self, container: Value) -> bool:
        key, effects = id(container), self._rec.effects
        if key not in self._originals or self._compared.get(key) == effects:
            return False
        if not _same(*self._originals[key], py.eq):
            return True
        self._compared[key] = effects
        return False

    def _index(self, container: Iterable[Value], length: int | None) -> _Index | None:
        keys, rows = [], []
        for key in container:
            parts = _parts(key)
            if not all(type(part) in (int, bool, str, type(None)) for part in parts):
                return None
            if _length(key) == length and all(isinstance(part, int) for part in parts):
                keys.append(key)
                rows.append(parts)
        ranges = tuple((int(min(column)), int(max(column))) for column in zip(*rows))
        numbers, size = [0] * len(rows), 1
        for column, (least, greatest) in zip(zip(*rows), ranges):
            size *= greatest - least + 1
            if max(size, -least, greatest) >= op.LIMIT:
                return None
            numbers = [n * (greatest - least + 1) + x - least for n, x in zip(numbers, column)]
        by_number = dict(zip(numbers, keys))
        ascending = sorted(by_number)
        positions = {number: position for position, number in enumerate(ascending, 1)}
        address = self._store([len(ascending), *ascending])
        return _Index(address, ranges, positions, [by_number[number] for number in ascending])

    def _column(self, values: list[Value]) -> _Column:
        kinds = set(map(type, values))
        if kinds in ({int}, {bool}, {float}) and all(abs(value) < op.LIMIT for value in values):
            numbers = map(bits_of, values) if kinds == {float} else values
            return _Column(self._store(numbers), values, None)
        seen: dict[Hashable, int] = {}
        firsts = [seen.setdefault(v if type(v) is str else id(v), i) for i, v in enumerate(values)]
        return _Column(self._store(firsts), values, firsts)

    def _cells(self, grid: Array) -> _Column:
        cells = grid.flatten()
        bits = cells.view(f"V{cells.itemsize}")  # which tell 0.0 from -0.0
        _, first, kinds = np.unique(bits, return_index=True, return_inverse=True)
        firsts = first[kinds].tolist()
        return _Column(self._store(firsts), cells, firsts)

    def _store(self, numbers: Iterable[int]) -> int:
        block = array("q", numbers)
        address = self._addresses.setdefault(block.tobytes(), len(self.data))
        if address == len(self.data):
            self.data += block
        if len(self.data) > _MAX_ENTRIES:
            self._rec.give_up("the rules look numbers up in too many different tables")
        return address

    def _load(self, column: _Column, position: Value) -> Value:
        rec, here = self._rec, value_of(position)
        if type(settled(position)) is not Symbol:
            return column.values[here]
        address = calculate(rec, py.add, position, column.address)
        if column.firsts is None:
            return rec.record(op.LOAD, column.values[here], address)
        return column.values[pin(rec, rec.record(op.LOAD, column.firsts[here], address))]


def _parts(key: Value) -> tuple[Value, ...]:
    return key if is_tuple(key) else (key,)


def _length(key: object) -> int | None:
    return len(key) if isinstance(key, tuple) else None


def _same(now: Value, then: Value, compare: Callable[[Value, Value], bool]) -> bool:
    """Whether a container is as its copy. Arrays are compared bit for bit."""
    if type(now) is np.ndarray:
        return (now.shape, now.dtype, now.tobytes()) == (then.shape, then.dtype, then.tobytes())
    return len(now) == len(then) and compare(now, then)


def _identical(now: Value, then: Value) -> bool:
    return all(map(py.is_, _entries(now), _entries(then)))


def _entries(container: Value) -> Iterable[object]:
    if type(container) is set:
        return sorted(container, key=id)
    return [*container, *container.values()] if type(container) in DICTS else container
