"""Models of the constructors and methods of lists, dicts, records and dice."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

from markovgames.dice import Die
from markovgames.rules.trace import rolls
from markovgames.rules.trace.arithmetic import kind_of
from markovgames.rules.trace.lookups import DICTS, own_key
from markovgames.rules.trace.models.registry import METHODS, method, models
from markovgames.rules.trace.symbols import Value
from markovgames.rules.trace.values import is_concrete, is_record, same_entry

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime


@models(list)
def _list(run: "Runtime", values: Iterable[Value] = ()) -> Value:
    return run.own(list(values))


@models(dict)
def _dict(run: "Runtime", source: Value = (), /, **more: Value) -> Value:
    pairs = run.pairs(source) if hasattr(kind_of(source), "keys") else source
    return run.mapping([*pairs, *more.items()])


@models(collections.defaultdict)
def _defaultdict(run: "Runtime", *arguments: Value, **keywords: Value) -> Value:
    if len(arguments) != 1 or keywords:
        return NotImplemented
    return run.own(collections.defaultdict(run.pin(arguments[0])))


@models(collections.Counter)
def _counter(run: "Runtime", *arguments: Value, **keywords: Value) -> Value:
    return NotImplemented if arguments or keywords else run.own(collections.Counter())


@models(dataclasses.replace)
def _replace(run: "Runtime", record: Value, /, **changes: Value) -> Value:
    return dataclasses.replace(record, **changes) if is_record(record) else NotImplemented


@models(Die)
def _die(run: "Runtime", faces: Value) -> Value:
    return NotImplemented if is_concrete(run, faces) else rolls.from_faces(run, faces)


@method("count", tuple, list)
def _count(run: "Runtime", entries: Value, value: Value) -> Value:
    return functools.reduce(run.add, [same_entry(run, each, value) for each in entries], 0)


@method("__contains__", set, frozenset)
def _contains(run: "Runtime", members: Value, value: Value) -> Value:
    return run.is_in(value, members)


@method("index", tuple, list)
def _index(run: "Runtime", entries: Value, value: Value, *span: Value) -> Value:
    if span:
        return NotImplemented
    found = (position for position, each in enumerate(entries) if same_entry(run, each, value))
    return next(found, NotImplemented)


@method("remove", list)
def _remove(run: "Runtime", entries: list[Value], value: Value) -> Value:
    if (position := _index(run, entries, value)) is NotImplemented:
        return NotImplemented
    del entries[position]
    return None


@method("copy", list)
def _copy(run: "Runtime", entries: list[Value]) -> Value:
    return run.own(entries.copy())


def _when_owned(name: str, run: "Runtime", container: Value, *arguments: Value) -> Value:
    return getattr(container, name)(*arguments) if id(container) in run.owned else NotImplemented


for _name in ("append", "extend", "insert", "pop", "reverse", "clear"):
    METHODS[list, _name] = functools.partial(_when_owned, _name)
for _kind, _name in itertools.product(DICTS, ("keys", "values", "items")):
    METHODS[_kind, _name] = functools.partial(_when_owned, _name)


@method("get", *DICTS)
def _get(run: "Runtime", mapping: dict[Value, Value], key: Value, default: Value = None) -> Value:
    if id(mapping) in run.owned:
        return mapping.get(own_key(run, mapping, key), default)
    position = run.position(mapping, key)
    if position is NotImplemented:
        return mapping.get(run.pin(key), default)
    found = run.truth(position)
    return run.choose(found, lambda: run.tables.value(mapping, key, position), lambda: default)


@method("setdefault", *DICTS)
def _setdefault(
    run: "Runtime", mapping: dict[Value, Value], key: Value, default: Value = None
) -> Value:
    if id(mapping) not in run.owned:
        return NotImplemented
    return mapping.setdefault(own_key(run, mapping, key, storing=True), default)


@method("map", Die)
def _map_die(run: "Runtime", die: Value, function: Value) -> Value:
    if type(die) is Die and is_concrete(run, function):
        return NotImplemented
    return rolls.mapped(run, die, run.callable_for(function))
