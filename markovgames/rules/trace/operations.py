"""The instructions of a program. Each is a number followed by its operands.

Operands name registers of 64 bits. A register holds a whole number, or the bits of a float.
"""

LIMIT = 2**62  # every whole number is smaller in size, so that no sum of two overflows
EXACT_IN_FLOAT = 2**53

# Control. Operands are given in order; `to` and `if` ones are addresses.
UNKNOWN = 0  # no path has come this way yet. It stands at address 0
BRANCH = 1  # value, if zero, if not zero
CASE = 2  # value, constant, bit, if equal, else if that bit of the value is 0, else if it is 1
JUMP = 3  # to, and room for the kernel to note the latest state that came this way

# Output
DONE = 4  # who decides, less ENDING: ends a state
ROW = 5  # action: ends a row
CLOSE_DIE = 6  # label, the sum of the weights: labels each edge of the die with its share
PART = 7  # divisor: the weights of the die's next faces are to be divided by this
SKIP_ZERO = 8  # whole probability, to
SKIP_FLOAT_ZERO = 9  # float probability, to
FACE = 10  # state, weight: an edge of a die, whose faces add up where they lead to one state
EDGE = 11  # state, label
# The number of a state, which may be new: result, shape, count, and so many of (field, value,
# amount to add). Where the shape is the current state's, the fields left out stay as they are.
STATE = 12

# Arithmetic: result, a, b. The kernel relies on this order.
LABEL = 13  # the label that extends label a by the value b
ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO = range(14, 19)
AND, OR, XOR, SHIFT_LEFT, SHIFT_RIGHT = range(19, 24)
LESS, AT_MOST, EQUAL, UNEQUAL, MIN, MAX, BIT_COUNT = range(24, 31)
LOAD = 31  # entry a of the tables
SEARCH = 32  # where a is among the sorted keys of the table at b, counting from 1; or else 0
SELECT = 33  # has a third operand: b if a, else c
TO_FLOAT, FLOAT_ADD, FLOAT_SUBTRACT, FLOAT_MULTIPLY, FLOAT_DIVIDE = range(34, 39)
FLOAT_LESS, FLOAT_AT_MOST, FLOAT_EQUAL, FLOOR, ROUND = range(39, 44)

ENDING = -2  # in place of a player or CHANCE
BIAS = 2**31  # added to the amounts in a STATE, as instructions hold no negative numbers
MAX_FIELDS = 512  # of a state. They are unpacked into the first registers
