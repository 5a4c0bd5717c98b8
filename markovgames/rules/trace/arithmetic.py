"""Python's arithmetic on ints, bools, floats and Fractions of which some are symbols.

Each function returns `NotImplemented` for what it does not model, and the caller then pins.
"""

import math
import operator as py
from collections.abc import Callable
from fractions import Fraction

from markovgames.rules.trace import operations as op
from markovgames.rules.trace.symbols import (
    TOO_LARGE,
    Recorder,
    Symbol,
    Traced,
    Value,
    settled,
)

Operator = Callable[[Value, Value], Value]

_WHOLE: dict[Operator, int] = {
    py.add: op.ADD,
    py.sub: op.SUBTRACT,
    py.mul: op.MULTIPLY,
    py.floordiv: op.DIVIDE,
    py.mod: op.MODULO,
    py.and_: op.AND,
    py.or_: op.OR,
    py.xor: op.XOR,
    py.lshift: op.SHIFT_LEFT,
    py.rshift: op.SHIFT_RIGHT,
    py.lt: op.LESS,
    py.le: op.AT_MOST,
    py.eq: op.EQUAL,
    py.ne: op.UNEQUAL,
    min: op.MIN,
    max: op.MAX,
}
_FLOAT: dict[Operator, int] = {
    py.add: op.FLOAT_ADD,
    py.sub: op.FLOAT_SUBTRACT,
    py.mul: op.FLOAT_MULTIPLY,
    py.truediv: op.FLOAT_DIVIDE,
    py.lt: op.FLOAT_LESS,
    py.le: op.FLOAT_AT_MOST,
    py.eq: op.FLOAT_EQUAL,
}
_MIRRORED: dict[Operator, Operator] = {py.gt: py.lt, py.ge: py.le}
COMPARISONS = frozenset({py.lt, py.le, py.gt, py.ge, py.eq, py.ne})
_MAX_POWER = 8


class Ratio(Traced):
    """A `Fraction`, not reduced. Its `bottom` is positive."""

    __slots__ = ("bottom", "top")
    kind = Fraction

    def __init__(self, top: Value, bottom: Value) -> None:
        self.top, self.bottom = top, bottom

    def pin(self) -> Fraction:
        return Fraction(py.index(self.top), py.index(self.bottom))

    def __bool__(self) -> bool:
        return bool(self.top)


NUMBERS = frozenset({int, bool, float, Fraction, Symbol, Ratio})
SIMPLE = frozenset({int, Symbol})


def kind_of(value: object) -> type:
    return value.kind if isinstance(value, Traced) else type(value)


def value_of(number: Value) -> Value:
    """What a symbol is in the state that is being traced."""
    return number.value if type(number) is Symbol else number


def is_whole(value: object) -> bool:
    """Whether this is an int, or a symbol for one, that the kernel can hold."""
    return kind_of(value) is int and abs(value_of(value)) < op.LIMIT


def calculate(rec: Recorder, operator: Operator, a: Value, b: Value) -> Value:
    """`operator(a, b)` for two of `NUMBERS`."""
    if type(a) not in SIMPLE or type(b) not in SIMPLE:  # in a key, 1.0 and True would pass for 1
        return _calculate(rec, operator, a, b)
    result = rec.results.get(key := (operator, a, b))
    if result is None:
        result = rec.results[key] = _calculate(rec, operator, a, b)
    return result


def _calculate(rec: Recorder, operator: Operator, a: Value, b: Value) -> Value:
    a, b = settled(a), settled(b)
    if type(a) is Symbol:
        first, second = a.kind, b.kind if type(b) is Symbol else kind_of(b)
    elif type(b) is Symbol or type(a) is Ratio or type(b) is Ratio:
        first, second = kind_of(a), kind_of(b)
    else:
        return operator(a, b)
    if operator in _MIRRORED:
        operator, a, b = _MIRRORED[operator], b, a
    if first is Fraction or second is Fraction:
        return NotImplemented if float in (first, second) else _ratios(rec, operator, a, b)
    if first is float or second is float or operator is py.truediv:
        return _floats(rec, operator, a, b)
    return _whole(rec, operator, a, b)


def _whole(rec: Recorder, operator: Operator, a: Value, b: Value) -> Value:
    x, y = value_of(a), value_of(b)
    if not (-op.LIMIT < x < op.LIMIT and -op.LIMIT < y < op.LIMIT):
        if operator not in COMPARISONS:
            return NotImplemented
        rec.require(b if a is x else a)  # the answer holds only while it stays below the limit
        return operator(x, y)
    if operator is py.add and (a is x or b is y):
        return _plus(rec, b, x) if a is x else _plus(rec, a, y)
    if operator is py.sub and b is y:
        return _plus(rec, a, -y)
    if (operator is py.sub or operator in COMPARISONS) and _base(a) is _base(b):
        return operator(x, y)  # they differ by a constant
    if operator is py.pow:
        return _power(rec, a, b)
    if operator not in _WHOLE:
        return NotImplemented
    if operator in (py.floordiv, py.mod):
        _require_divisor(operator, x, b)
    elif operator in (py.lshift, py.rshift):
        if calculate(rec, py.lt, b, 0):
            raise ValueError("negative shift count")
        if operator is py.lshift and y >= 62:
            rec.give_up(TOO_LARGE)
            return NotImplemented
    return rec.record(_WHOLE[operator], operator(x, y), a, b)


def _base(number: Value) -> object:
    return number.base if type(number) is Symbol and number.base is not None else number


def _plus(rec: Recorder, symbol: Symbol, amount: int) -> Symbol:
    """Sums of one symbol and constants are kept in one form, so that equal ones are one node."""
    base = symbol if symbol.base is None else symbol.base
    value = symbol.value + amount
    if value == base.value and base.kind is int:
        return base
    result = rec.record(op.ADD, value, base, value - base.value)
    result.base = base
    return result


def _require_divisor(operator: Operator, dividend: Value, divisor: Value) -> None:
    if not divisor:
        operator(dividend, value_of(divisor))  # raises Python's own error


def _power(rec: Recorder, base: Value, exponent: Value) -> Value:
    if type(base) is int and base == 2 and not calculate(rec, py.lt, exponent, 0):
        return calculate(rec, py.lshift, 1, exponent)
    if type(exponent) is not int or not 0 <= exponent <= _MAX_POWER:
        return NotImplemented
    result = 1
    for _ in range(exponent):
        result = calculate(rec, py.mul, result, base)
    return result


def _floats(rec: Recorder, operator: Operator, a: Value, b: Value) -> Value:
    if operator is py.ne:
        equal = _floats(rec, py.eq, a, b)
        return equal if equal is NotImplemented else negation(rec, equal)
    if operator not in _FLOAT or any(type(n) is int and abs(n) > op.EXACT_IN_FLOAT for n in (a, b)):
        return NotImplemented
    x, y = value_of(a), value_of(b)
    if operator is py.truediv:
        _require_divisor(operator, x, b)
    return rec.record(_FLOAT[operator], operator(x, y), to_float(rec, a), to_float(rec, b))


def to_float(rec: Recorder, number: Value) -> Value:
    """`float(number)`. The kernel gives up on a whole number that a float does not hold."""
    if type(number := settled(number)) is not Symbol:
        return float(number)
    if number.kind is float:
        return number
    if abs(number.value) > op.EXACT_IN_FLOAT:
        rec.give_up("a whole number above 2**53 becomes a float")
    return rec.require(rec.record(op.TO_FLOAT, float(number.value), number))


def to_whole(rec: Recorder, rounding: Callable[[Value], int], number: Value) -> Value:
    """`rounding(number)`, where that is `int`, `round`, or `math.floor`, `ceil` or `trunc`."""
    if type(number := settled(number)) is not Symbol:
        return NotImplemented
    if number.kind is not float:
        return _plus(rec, number, 0)
    if rounding is round:
        return rec.require(rec.record(op.ROUND, round(number.value), number))
    if rounding is math.floor:
        return rec.require(rec.record(op.FLOOR, math.floor(number.value), number))
    if rounding is math.ceil:
        return negative(rec, to_whole(rec, math.floor, negative(rec, number)))
    return to_whole(rec, math.ceil if calculate(rec, py.lt, number, 0) else math.floor, number)


def negative(rec: Recorder, number: Value) -> Value:
    if kind_of(number) is float:
        return calculate(rec, py.mul, number, -1.0)  # unlike 0 - x, right for 0.0
    return calculate(rec, py.sub, 0, number)


def truth(rec: Recorder, value: Value) -> Value:
    """`bool(value)`, without a branch where that is a symbol."""
    if type(value) is Ratio:
        value = value.top
    if type(value := settled(value)) is not Symbol:
        if rec.trying and type(value).__module__ != "builtins" and not isinstance(value, tuple):
            rec.require_no_trial()  # its own __bool__ may have effects
        return bool(value)
    return value if value.kind is bool else calculate(rec, py.ne, value, 0)


def negation(rec: Recorder, value: Value) -> Value:
    """`not value`."""
    return calculate(rec, py.xor, truth(rec, value), True)


def select(rec: Recorder, condition: Symbol, a: Value, b: Value) -> Symbol:
    """`a if condition else b`, for two ints, two bools or two floats."""
    a, b = settled(a), settled(b)
    if kind_of(a) is bool and (b is False or a is True):
        return calculate(rec, *((py.and_, a) if b is False else (py.or_, b)), condition)
    return rec.record(op.SELECT, value_of(a if condition.value else b), condition, a, b)


def ratio(rec: Recorder, top: Value, bottom: Value) -> Value:
    """`Fraction(top, bottom)` of two whole numbers."""
    if top is NotImplemented or bottom is NotImplemented:
        return NotImplemented
    if not all(abs(value_of(part)) < op.LIMIT for part in (top, bottom)):
        return NotImplemented
    if calculate(rec, py.le, bottom, 0):
        if not bottom:
            return NotImplemented  # for Python's own error
        top, bottom = negative(rec, top), negative(rec, bottom)
    return Ratio(top, bottom)


def _terms(number: Value) -> tuple[Value, Value]:
    if type(number) is Ratio:
        return number.top, number.bottom
    return (number, 1) if type(number) is Symbol else number.as_integer_ratio()


def _ratios(rec: Recorder, operator: Operator, a: Value, b: Value) -> Value:
    (p, q), (r, s) = _terms(a), _terms(b)
    if not all(abs(value_of(term)) < op.LIMIT for term in (p, q, r, s)):
        return NotImplemented

    def apply(operator: Operator, x: Value, y: Value) -> Value:
        if x is NotImplemented or y is NotImplemented:
            return NotImplemented
        return calculate(rec, operator, x, y)

    def times(x: Value, y: Value) -> Value:
        return x if type(y) is int and y == 1 else apply(py.mul, x, y)

    if operator is py.mul:
        return ratio(rec, times(p, r), times(q, s))
    if operator is py.truediv:
        return ratio(rec, times(p, s), times(q, r))
    if not (q is s or (type(q) is int and type(s) is int and q == s)):
        p, r, q = times(p, s), times(r, q), times(q, s)
    if operator in (py.add, py.sub):
        return ratio(rec, apply(operator, p, r), q)
    return apply(operator, p, r) if operator in COMPARISONS else NotImplemented
