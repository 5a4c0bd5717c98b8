"""Numbers: reading them, the arithmetics, and the range of floats."""

from typing import Any, TypeAlias, TypeVar

# One number, whose type depends on the arithmetic in use: an int, a float, a Decimal, a fraction,
# a residue or a formula. These share their operators, but no type that a checker could follow.
Number: TypeAlias = Any

# The type in which an answer reaches users: float, Fraction or int.
NumberT_co = TypeVar("NumberT_co", covariant=True)
