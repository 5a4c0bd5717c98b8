"""What each kind of node computes.

Every value is 64 bits: a whole number, the bits of a float, or the number of an object. No
operation fails. Where Python would raise, as in dividing by 0, the result is arbitrary, and the
block's guard `failed` is true.
"""

import struct
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from markovgames.arrays import Indices

LIMIT = 2**62  # whole numbers are smaller than this in size
EXACT_FLOATS = 2**53  # and up to this they can become floats


class Op(IntEnum):
    CONSTANT = 0
    SLOT = 1
    LOOKUP = 2  # in a table. The operands are a guard, under which it is needed, and the key
    SELECT = 3  # the second operand if the first is true, and else the third
    ADD = 4
    SUBTRACT = 5
    MULTIPLY = 6
    QUOTIENT = 7
    REMAINDER = 8
    AND = 9
    OR = 10
    XOR = 11
    SHIFT_LEFT = 12
    SHIFT_RIGHT = 13
    EQUAL = 14
    LESS = 15
    MIN = 16
    MAX = 17
    BIT_COUNT = 18
    TO_FLOAT = 19
    FLOOR = 20
    FLOAT_ADD = 21
    FLOAT_SUBTRACT = 22
    FLOAT_MULTIPLY = 23
    FLOAT_DIVIDE = 24
    FLOAT_EQUAL = 25
    FLOAT_LESS = 26


# These can give a whole number past LIMIT, or take one that no float holds.
MAY_OVERFLOW = {Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.SHIFT_LEFT, Op.FLOOR, Op.TO_FLOAT}


def bits_of(number: float) -> int:
    return struct.unpack("q", struct.pack("d", number))[0]


def float_of(bits: int) -> float:
    return struct.unpack("d", struct.pack("q", bits))[0]


def _on_floats(function: np.ufunc) -> Callable[[Indices, Indices], Indices]:
    def apply(a: Indices, b: Indices) -> Indices:
        result = function(a.view(np.float64), b.view(np.float64))
        return result.astype(np.int64) if result.dtype == bool else result.view(np.int64)

    return apply


# The meaning of each operation, on arrays with an entry for each state. `machine` is faster.
ON_ARRAYS: dict[Op, Callable[..., Indices]] = {
    Op.SELECT: np.where,
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.QUOTIENT: np.floor_divide,
    Op.REMAINDER: np.remainder,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
    Op.SHIFT_LEFT: lambda a, b: a << np.clip(b, 0, 63),
    Op.SHIFT_RIGHT: lambda a, b: a >> np.clip(b, 0, 63),
    Op.EQUAL: lambda a, b: (a == b).astype(np.int64),
    Op.LESS: lambda a, b: (a < b).astype(np.int64),
    Op.MIN: np.minimum,
    Op.MAX: np.maximum,
    Op.BIT_COUNT: lambda a: np.bitwise_count(a).astype(np.int64),
    Op.TO_FLOAT: lambda a: a.astype(np.float64).view(np.int64),
    Op.FLOOR: lambda a: np.floor(a.view(np.float64)).astype(np.int64),
    Op.FLOAT_ADD: _on_floats(np.add),
    Op.FLOAT_SUBTRACT: _on_floats(np.subtract),
    Op.FLOAT_MULTIPLY: _on_floats(np.multiply),
    Op.FLOAT_DIVIDE: _on_floats(np.divide),
    Op.FLOAT_EQUAL: _on_floats(np.equal),
    Op.FLOAT_LESS: _on_floats(np.less),
}
