"""An integer modulo m whose division always checks the divisor.

FLINT's `nmod` and `fmpz_mod` give 0 for 0 divided by a number with no inverse, where the true
quotient may be anything. Only `nmod` with a prime modulus is safe from that.
"""

from typing import SupportsInt

from markovgames.numbers import Number


class Residue:
    __slots__ = ("_modulus", "_value")

    def __init__(self, value: SupportsInt, modulus: int) -> None:
        self._value, self._modulus = int(value) % modulus, modulus

    def __int__(self) -> int:
        return self._value

    def __bool__(self) -> bool:
        return bool(self._value)

    def __repr__(self) -> str:
        return repr(self._value)

    def __hash__(self) -> int:
        return hash(self._value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return (self._value - int(other)) % self._modulus == 0

    def __neg__(self) -> "Residue":
        return Residue(-self._value, self._modulus)

    def __add__(self, other: Number) -> "Residue":
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return Residue(self._value + int(other), self._modulus)

    def __mul__(self, other: Number) -> "Residue":
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return Residue(self._value * int(other), self._modulus)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Number) -> "Residue":
        return self + -other

    def __rsub__(self, other: Number) -> "Residue":
        return -self + other

    def __pow__(self, exponent: int) -> "Residue":
        try:
            return Residue(pow(self._value, exponent, self._modulus), self._modulus)
        except ValueError:
            raise ZeroDivisionError from None

    def __truediv__(self, other: Number) -> "Residue":
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return self * Residue(other, self._modulus) ** -1

    def __rtruediv__(self, other: Number) -> "Residue":
        return other * self**-1


_OPERANDS = (Residue, int)
