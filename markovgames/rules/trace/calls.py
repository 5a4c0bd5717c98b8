"""What a call in the rules runs: a model, a rewritten copy, or the function on pinned values."""

import collections
import dataclasses
import functools
from abc import ABCMeta
from collections.abc import Callable
from types import BuiltinMethodType, FunctionType, MethodType
from typing import TYPE_CHECKING

from markovgames.dice import Die
from markovgames.rules.trace import models, values
from markovgames.rules.trace.arithmetic import NUMBERS
from markovgames.rules.trace.symbols import NeedsBranch, Traced, Value
from markovgames.rules.trace.values import is_concrete, pin
from markovgames.spaces.shapes import record_fields

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime

Keywords = dict[str, Value]

_MODELLED_TYPES = frozenset({type, ABCMeta, FunctionType, BuiltinMethodType})
_CHANGING = frozenset(
    {"append", "extend", "insert", "pop", "remove", "reverse", "clear", "sort", "setdefault"}
)
# These have no effects, unless they are given an iterator.
_PURE = frozenset({min, max, abs, len, int, float, bool, round, divmod, sum, dataclasses.replace})
_Sample = collections.namedtuple("_Sample", ())
_NAMEDTUPLE_CODE = {getattr(_Sample, name).__code__ for name in ("_replace", "_make")}


class TracedMethod(Traced):
    """A method of a stand-in, and the `model` that is called in its place."""

    __slots__ = ("kind", "model", "name", "owner")

    def __init__(self, owner: Traced, name: str, model: Callable[..., Value]) -> None:
        self.owner, self.name, self.model = owner, name, model
        self.kind = MethodType if owner.kind is Die else BuiltinMethodType

    def pin(self) -> Value:
        return getattr(self.owner.pin(), self.name)


def callable_for(run: "Runtime", function: Value) -> Callable[..., Value]:
    """The function in a form that can be given symbols."""
    if type(function) is FunctionType and id(function.__code__) in run.rewritten:
        return function
    return functools.partial(run.call, function)


def call(run: "Runtime", function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """`function(*arguments, **keywords)`."""
    kind = type(function)
    if kind is type and record_fields(function):
        return function(*arguments, **keywords)
    if run.trying:
        _require_no_effects(run, function, arguments)
    if kind is FunctionType and id(function.__code__) in run.rewritten:
        return function(*arguments, **keywords)
    if kind in _MODELLED_TYPES and (model := models.FUNCTIONS.get(function)):
        result = model(run, *arguments, **keywords)
    elif kind is MethodType or kind is BuiltinMethodType:
        result = _call_method(run, function, arguments, keywords)
    elif kind is TracedMethod:
        result = function.model(*arguments, **keywords)
    elif kind is functools.partial:
        arguments, keywords = function.args + arguments, function.keywords | keywords
        result = run.call(function.func, *arguments, **keywords)
    elif kind is FunctionType and _must_watch(run, (*arguments, *keywords.values())):
        result = _call_copy(run, function, arguments, keywords)
    else:
        result = NotImplemented
    if result is not NotImplemented:
        return result
    run.require_no_trial()
    function, arguments, keywords = (pin(run, each) for each in (function, arguments, keywords))
    values.note_effects(run, (function, *arguments, *keywords.values()))
    return function(*arguments, **keywords)


def _must_watch(run: "Runtime", arguments: tuple[Value, ...]) -> bool:
    """Whether a function must run rewritten: for symbols, or to show a scope its effects."""
    return bool(run.scope and run.scope.guards) or not is_concrete(run, arguments)


def _require_no_effects(run: "Runtime", function: Value, arguments: tuple[Value, ...]) -> None:
    """While both arms of a condition are tried, only a call without effects may run."""
    pure = type(function) in _MODELLED_TYPES and function in _PURE
    if not pure and not (type(function) is MethodType and _is_namedtuple_method(function)):
        raise NeedsBranch
    if not all(type(each) in NUMBERS or values.is_record(each) for each in arguments):
        raise NeedsBranch


def _call_method(
    run: "Runtime", method: Value, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    owner, built_in = method.__self__, type(method) is BuiltinMethodType
    kind = tuple if built_in and values.is_tuple(owner) else type(owner)
    name = getattr(method, "__name__", "")
    if model := models.METHODS.get((kind, name)):
        if name in _CHANGING:
            run.changing(owner)
        return model(run, owner, *arguments, **keywords)
    if built_in:
        return NotImplemented
    if _is_namedtuple_method(method):
        return method(*arguments, **keywords)
    return run.call(method.__func__, owner, *arguments, **keywords)


def _call_copy(
    run: "Runtime", function: Value, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    if copy := run.rewriter.copy_of(function):
        return copy(*arguments, **keywords)
    run.sourceless.add((function.__code__.co_filename, function.__code__.co_firstlineno))
    return NotImplemented


def _is_namedtuple_method(method: Value) -> bool:
    """Whether this is `_replace` or `_make`, which only pass values along."""
    owner = method.__self__
    generated = getattr(method, "__code__", None) in _NAMEDTUPLE_CODE
    return generated and bool(record_fields(owner if isinstance(owner, type) else type(owner)))
