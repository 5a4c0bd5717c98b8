"""The instructions that `machine` runs.

A register has a *lane* for each of 64 states. It is *short*, of 16 bits a lane, or *long*, of 64.
Short ones are several times faster, and hold most of what a game computes.

A *routine* is an array of whole numbers: its length, its number of outputs, the register of each
output, and then any number of these:

    WORD, out, word                      a word of the state's key
    LOOKUP, out, table, depth, low, high, may fail, arity, needed, key...
    ARITHMETIC, count, and that many of: form, out, a, b, c

Only arithmetic uses short registers. Its c is a register for SELECT, and otherwise a detail.
"""

from typing import NamedTuple

from markovgames.programs.operations import Op

LANES = 64
WIDTH = 8  # of the lanes of long registers, that are worked on at a time
SIZE = 5  # of an arithmetic instruction

# Besides the operations of a program:
WORD = max(Op) + 1
ARITHMETIC = WORD + 1
COPY = WORD + 2  # from a long register to a short one, or back
FIELD = WORD + 3  # some bits of a: c // 64 of them, from bit c % 64 on
FIT = WORD + 4  # a if it fits in c bits, and else -1
JOIN = WORD + 5  # a | b << c, which is negative if either is


class Form(NamedTuple):
    """An operation with the sizes of its registers: "s" or "l" for the result and each operand."""

    op: int
    sizes: str


_SIZES: dict[tuple[int, ...], tuple[str, ...]] = {  # the fastest first
    (Op.CONSTANT,): ("s", "l"),
    (COPY,): ("sl", "ls"),
    (FIELD,): ("sl", "ll"),
    (FIT,): ("ss", "ll"),
    (JOIN,): ("sss", "lss", "lll"),
    (Op.SELECT,): ("ssss", "lsll", "llll"),
    (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.AND, Op.OR, Op.XOR, Op.MIN, Op.MAX): ("sss", "lll"),
    (Op.EQUAL, Op.LESS): ("sss", "sll"),
    (Op.FLOAT_EQUAL, Op.FLOAT_LESS): ("sll",),
    (Op.BIT_COUNT, Op.TO_FLOAT, Op.FLOOR): ("ll",),
    (Op.QUOTIENT, Op.REMAINDER, Op.SHIFT_LEFT, Op.SHIFT_RIGHT): ("lll",),
    (Op.FLOAT_ADD, Op.FLOAT_SUBTRACT, Op.FLOAT_MULTIPLY, Op.FLOAT_DIVIDE): ("lll",),
}
FORMS = [Form(op, sizes) for ops, each in _SIZES.items() for op in ops for sizes in each]
