"""Reading and writing the entries and attributes of values that may hold symbols."""

import collections
import functools
import operator as py
from collections.abc import Iterable, Iterator
from types import FunctionType, MethodDescriptorType
from typing import TYPE_CHECKING, Any

import numpy as np

from markovgames.dice import Die
from markovgames.rules.trace import arithmetic, models, rolls, values
from markovgames.rules.trace.calls import TracedMethod
from markovgames.rules.trace.lookups import DICTS, own_key
from markovgames.rules.trace.operations import BIT_COUNT
from markovgames.rules.trace.symbols import Symbol, Traced, Value, settled
from markovgames.rules.trace.values import ATOMS, is_tuple, natively, pin
from markovgames.spaces.shapes import record_fields

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime

_SHORT = 8  # sequences that are searched by comparing with each entry
# The types of a class's members that are read without looking into the instance.
_PASSIVE = ATOMS - {type(None)} | {FunctionType, MethodDescriptorType, staticmethod, classmethod}


def is_in(run: "Runtime", value: Value, container: Value) -> Value:
    """`value in container`."""
    kind = type(container)
    if kind in DICTS and id(container) in run.owned:
        return own_key(run, container, value) in container
    if kind is range and container.step == 1 and arithmetic.kind_of(value) is int:
        return run.and_(run.le(container.start, value), run.lt(value, container.stop))
    is_table = kind in (set, frozenset, dict) or (kind in (tuple, list) and len(container) > _SHORT)
    if is_table and (position := run.position(container, value)) is not NotImplemented:
        return run.truth(position)
    if is_small_set := kind in (set, frozenset) and len(container) <= _SHORT:
        hash(value)  # for Python's own error
    if is_small_set or kind is list or is_tuple(container):
        return values.some(run, (values.same_entry(run, each, value) for each in container))
    if kind in (set, frozenset, dict, str):
        return pin(run, value) in container
    return natively(run, py.contains, container, value)


def mapping(run: "Runtime", pairs: Iterable[tuple[Value, Value]]) -> dict[Value, Value]:
    """The dict of a display or a comprehension."""
    result = run.own({})
    for key, value in pairs:
        result[own_key(run, result, key, storing=True)] = value
    return result


def pairs(run: "Runtime", mapping: Value) -> list[tuple[Value, Value]]:
    """`**mapping` in a dict."""
    if type(mapping) not in DICTS:
        mapping = natively(run, lambda other: {**other}, mapping)
    return list(mapping.items())


def position(run: "Runtime", container: Value, key: Value) -> Value:
    """As `Tables.position`, where a key holds symbols that are not yet pinned."""
    parts = key if isinstance(key, tuple) else (key,)
    if Symbol not in map(type, map(settled, parts)):
        return NotImplemented
    return run.tables.position(container, key)


def item(run: "Runtime", container: Value, key: Value) -> Value:
    """`container[key]`."""
    kind, key = type(container), settled(key)
    if kind is list or kind is str or is_tuple(container):
        if type(key) is slice and kind is list:
            return run.own(container[key])
        entry = run.tables.entry(container, key) if type(key) is Symbol else NotImplemented
        return container[pin(run, key)] if entry is NotImplemented else entry
    if kind in DICTS and id(container) in run.owned:
        if kind is not dict:
            run.require_no_trial()
            run.changing(container)
        return container[own_key(run, container, key, kind is collections.defaultdict)]
    if kind is np.ndarray and (cell := run.tables.cell(container, key)) is not NotImplemented:
        return cell
    if kind is not dict:
        return natively(run, py.getitem, container, key)
    position = run.position(container, key)
    if position is NotImplemented:
        return container[pin(run, key)]
    if not position:
        raise KeyError  # without the key, which would have to be pinned
    return run.tables.value(container, key, position)


def attribute(run: "Runtime", owner: Value, name: str) -> Value:
    """`owner.name`."""
    kind: Any = type(owner)
    if fields := record_fields(kind):
        return getattr(owner, name) if name in fields else _record_member(run, owner, name)
    if isinstance(owner, Traced):
        return _traced_attribute(run, owner, name)
    if kind is super and record_fields(type(owner.__self__)):
        run.give_up("super() in a method of the state is not traced")
    if _is_computed(kind, name) and name not in getattr(owner, "__dict__", ()):
        return natively(run, getattr, owner, name)
    value = getattr(owner, name)
    if run.scope and isinstance(value, Iterator):
        run.note_changed(value)  # it is about to be used up
    return value


def _record_member(run: "Runtime", record: Value, name: str) -> Value:
    """An attribute that a record has from its class."""
    member = next((vars(base)[name] for base in type(record).__mro__ if name in vars(base)), None)
    if type(member) is property:
        return run.call(member.fget, record)
    return getattr(record if type(member) in _PASSIVE else pin(run, record), name)


def _traced_attribute(run: "Runtime", owner: Traced, name: str) -> Value:
    method = functools.partial(TracedMethod, owner, name)
    if name == "bit_count" and type(settled(owner)) is Symbol and owner.kind is int:
        size = run.call(abs, owner)
        return method(lambda: run.record(BIT_COUNT, size.value.bit_count(), size))
    if type(owner) is models.TracedBinary and name == "count":
        return method(functools.partial(owner.count, run))
    if type(owner) is rolls.TracedDie and name == "map":
        return method(functools.partial(models.METHODS[Die, "map"], run, owner))
    if type(owner) is rolls.TracedDie and name == "items":
        return method(lambda: run.mapping(owner.distinct().items()).items())
    return getattr(owner.pin(), name)


@functools.lru_cache(maxsize=4096)
def _is_computed(kind: type, name: str) -> bool:
    """Whether reading an attribute may run code, as a property does."""
    members = {key: each for base in kind.__mro__[::-1] for key, each in vars(base).items()}
    if "__getattr__" in members or type(members["__getattribute__"]) is FunctionType:
        return True
    getter = getattr(type(members.get(name)), "__get__", None)
    return isinstance(members.get(name), property) or type(getter) is FunctionType


class Target:
    """The container or object in `x[key] = value` and `x.name = value`."""

    __slots__ = ("_parts",)
    _parts: tuple["Runtime", Value]

    def __init__(self, run: "Runtime", owner: Value) -> None:
        object.__setattr__(self, "_parts", (run, owner))

    def __setitem__(self, key: Value, value: Value) -> None:
        run, owner = self._parts
        run.changing(owner)
        if id(owner) not in run.owned:
            natively(run, py.setitem, owner, key, value)
        elif type(owner) is list:
            owner[key] = value
        else:
            owner[own_key(run, owner, key, storing=True)] = value

    def __delitem__(self, key: Value) -> None:
        run, owner = self._parts
        run.changing(owner)
        if type(owner) is list:
            del owner[key]
        else:
            natively(run, py.delitem, owner, key)

    def __setattr__(self, name: str, value: Value) -> None:
        self._parts[0].changing()
        natively(self._parts[0], setattr, self._parts[1], name, value)

    def __delattr__(self, name: str) -> None:
        natively(self._parts[0], delattr, self._parts[1], name)
