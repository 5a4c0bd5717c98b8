"""The least and the most that a node can be, in any state, from those of its operands."""

from collections.abc import Callable
from typing import NamedTuple

from markovgames.programs.operations import LIMIT, Op


class Range(NamedTuple):
    low: int
    high: int

    def holds(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high


FLAG = Range(0, 1)
SHORT = Range(-(2**15), 2**15 - 1)
ANYTHING = Range(-(2**63), 2**63 - 1)  # also of a float, whose bits may be any
_WHOLE = Range(-LIMIT, LIMIT)


def range_of(op: Op, *operands: Range) -> Range:
    result = _RULES[op](*operands) if op in _RULES else ANYTHING
    return result if op is Op.SELECT or _WHOLE.holds(result) else ANYTHING


def _product(a: Range, b: Range) -> Range:
    corners = [x * y for x in a for y in b]
    return Range(min(corners), max(corners))


def _quotient(a: Range, b: Range) -> Range:
    size = max(-a.low, a.high)
    return Range(0 if min(a.low, b.low) >= 0 else -size, size)


def _remainder(_: Range, b: Range) -> Range:
    return Range(min(0, b.low + 1), max(0, b.high - 1))


def _same_bits(a: Range, b: Range) -> Range:
    """Of any operation that works bit by bit."""
    most = (1 << max(a.high, b.high, ~a.low, ~b.low).bit_length()) - 1
    return Range(0 if min(a.low, b.low) >= 0 else ~most, most)


def _and(a: Range, b: Range) -> Range:
    masks = [each.high for each in (a, b) if each.low >= 0]
    return Range(0, min(masks)) if masks else _same_bits(a, b)


def _shift_left(a: Range, b: Range) -> Range:
    """A shift by a negative number of places raises in Python, and here is one by 63."""
    return _product(a, Range(0, 1 << (b.high if Range(0, 62).holds(b) else 63)))


def _equal(a: Range, b: Range) -> Range:
    return Range(int(a.low == a.high == b.low == b.high), int(a.low <= b.high and b.low <= a.high))


_RULES: dict[Op, Callable[..., Range]] = {
    Op.SELECT: lambda _, a, b: Range(min(a.low, b.low), max(a.high, b.high)),
    Op.ADD: lambda a, b: Range(a.low + b.low, a.high + b.high),
    Op.SUBTRACT: lambda a, b: Range(a.low - b.high, a.high - b.low),
    Op.MULTIPLY: _product,
    Op.QUOTIENT: _quotient,
    Op.REMAINDER: _remainder,
    Op.AND: _and,
    Op.OR: _same_bits,
    Op.XOR: _same_bits,
    Op.SHIFT_LEFT: _shift_left,
    Op.SHIFT_RIGHT: lambda a, _: Range(min(a.low, 0), max(a.high, 0)),
    Op.EQUAL: _equal,
    Op.LESS: lambda a, b: Range(int(a.high < b.low), int(a.low < b.high)),
    Op.MIN: lambda a, b: Range(min(a.low, b.low), min(a.high, b.high)),
    Op.MAX: lambda a, b: Range(max(a.low, b.low), max(a.high, b.high)),
    Op.BIT_COUNT: lambda _: Range(0, 64),
    Op.FLOAT_EQUAL: lambda *_: FLAG,
    Op.FLOAT_LESS: lambda *_: FLAG,
}
