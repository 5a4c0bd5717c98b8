"""Models of functions that look into objects, and so could tell a symbol from a number."""

import sys
from abc import ABCMeta
from enum import EnumType
from types import UnionType
from typing import TYPE_CHECKING

from markovgames.rules.trace.arithmetic import kind_of
from markovgames.rules.trace.models.registry import model_each, models
from markovgames.rules.trace.symbols import Traced, Value

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime


def _refuse(function: Value, run: "Runtime", /, *arguments: Value, **keywords: Value) -> Value:
    run.give_up(f"{function.__name__}() is not traced")
    return NotImplemented


# These would see the tracer's frames or objects.
model_each(_refuse, id, locals, vars, globals, dir, eval, exec, sys._getframe)


@models(type)
def _type(run: "Runtime", *arguments: Value) -> Value:
    return kind_of(arguments[0]) if len(arguments) == 1 else NotImplemented


@models(isinstance)
def _isinstance(run: "Runtime", value: Value, kinds: Value) -> Value:
    if type(kinds) is tuple:
        return any(run.call(isinstance, value, kind) for kind in kinds)
    if type(kinds) is UnionType:
        return _isinstance(run, value, kinds.__args__)
    if type(kinds) not in (type, ABCMeta, EnumType):
        return NotImplemented
    return issubclass(value.kind, kinds) if isinstance(value, Traced) else isinstance(value, kinds)


@models(getattr)
def _getattr(run: "Runtime", owner: Value, name: str, *default: Value) -> Value:
    return NotImplemented if default else run.attribute(owner, run.pin(name))
