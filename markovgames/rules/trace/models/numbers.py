"""Models of functions that work with numbers."""

import functools
import math
import operator as py
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

from markovgames.rules.trace import arithmetic
from markovgames.rules.trace.arithmetic import calculate, is_whole, kind_of
from markovgames.rules.trace.models.registry import model_each, models
from markovgames.rules.trace.symbols import Symbol, Traced, Value, settled

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime


def _operator(function: Value, run: "Runtime", a: Value, b: Value) -> Value:
    return getattr(run, function.__name__)(a, b)


model_each(_operator, py.add, py.sub, py.mul, py.truediv, py.floordiv, py.mod, py.pow)
model_each(_operator, py.and_, py.or_, py.xor, py.lshift, py.rshift)
model_each(_operator, py.lt, py.le, py.gt, py.ge, py.eq, py.ne)


class TracedBinary(Traced):
    """The text `bin(number)`, in which ones can be counted without pinning the number."""

    __slots__ = ("number",)
    kind = str

    def __init__(self, number: Symbol) -> None:
        self.number = number

    def pin(self) -> str:
        return bin(self.number.pin())

    def __len__(self) -> int:
        return len(self.pin())

    def __getitem__(self, key: int | slice) -> str:
        return self.pin()[key]

    def count(self, run: "Runtime", *arguments: Value) -> Value:
        if run.pin(arguments) != ("1",):
            return self.pin().count(*run.pin(arguments))
        return run.call(run.attribute(self.number, "bit_count"))


@models(bin)
def _bin(run: "Runtime", value: Value) -> Value:
    is_symbol = type(settled(value)) is Symbol and value.kind is int
    return TracedBinary(value) if is_symbol else NotImplemented


@models(bool)
def _bool(run: "Runtime", value: Value = False) -> Value:
    return run.truth(value)


@models(float)
def _float(run: "Runtime", value: Value = 0.0) -> Value:
    return arithmetic.to_float(run, value) if type(value) is Symbol else NotImplemented


def _rounded(
    rounding: Callable[..., int], run: "Runtime", *arguments: Value, **keywords: Value
) -> Value:
    if len(arguments) != 1 or keywords:
        return NotImplemented
    return arithmetic.to_whole(run, rounding, arguments[0])


model_each(_rounded, int, round, math.floor, math.ceil, math.trunc)


@models(abs)
def _abs(run: "Runtime", value: Value) -> Value:
    if type(value) is not Symbol:
        return NotImplemented
    if value.kind is int:
        return calculate(run, max, value, run.neg(value))
    positive = run.add(value, 0)  # turns True into 1, and -0.0 into 0.0
    return run.choose(run.lt(value, 0), lambda: run.neg(value), lambda: positive)


@models(divmod)
def _divmod(run: "Runtime", a: Value, b: Value) -> Value:
    return (run.floordiv(a, b), run.mod(a, b)) if is_whole(a) and is_whole(b) else NotImplemented


@models(Fraction)
def _fraction(
    run: "Runtime", numerator: Value = 0, denominator: Value = 1, **others: Value
) -> Value:
    parts = settled(numerator), settled(denominator)
    if others or Symbol not in map(type, parts) or not all(map(is_whole, parts)):
        return NotImplemented
    return arithmetic.ratio(run, *parts)


@models(sum)
def _sum(run: "Runtime", values: Iterable[Value], /, start: Value = 0) -> Value:
    values = [start, *values]
    kinds = set(map(kind_of, values))
    # From Python 3.12, a sum of floats is not that of adding them one by one.
    if str in kinds or (float in kinds and sys.version_info >= (3, 12)):
        return sum(run.pin(values[1:]), run.pin(start))
    return functools.reduce(run.add, values)


@models(math.prod)
def _prod(run: "Runtime", values: Iterable[Value], /, start: Value = 1) -> Value:
    return functools.reduce(run.mul, values, start)
