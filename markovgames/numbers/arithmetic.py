"""The number types that a question can be answered in.

Every solver is written once, for arrays whose entries support + - * /. An `Arithmetic` turns a
model's numbers into such arrays, and an answer back into what users get.
"""

import contextlib
import decimal
import math
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from markovgames.arrays import Mask, Vector, objects
from markovgames.errors import FloatRangeError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.floats import SMALLEST_NORMAL, TINY, UNIT
from markovgames.numbers.reading import spell, whole_number
from markovgames.numbers.residue import Residue


class Arithmetic:
    """Arithmetic on objects. Subclasses say what one number is."""

    exact = True
    dtype: DTypeLike = object
    unit = 0.0  # the relative error of one operation
    literal = False  # whether a float means its binary value, or the fraction that it suggests

    def __init__(self) -> None:
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, value: Number) -> Number:
        """An int or Fraction in this arithmetic."""
        raise NotImplementedError

    def export(self, value: Number) -> Number:
        """A number as users get it."""
        raise NotImplementedError

    def adopt(self, value: Number) -> Number:
        """An answer that a wider arithmetic exported, as this one would have given it."""
        return value

    def active(self) -> contextlib.AbstractContextManager[object]:
        """The context to compute in."""
        return contextlib.nullcontext()

    def zeros(self, count: int) -> Vector:
        return np.full(count, self.zero, self.dtype)

    def indicator(self, mask: Mask) -> Vector:
        values = self.zeros(len(mask))
        values[mask] = self.one
        return values

    def multiply(self, a: Vector, b: Vector) -> Vector:
        return a * b

    def column(self, numbers: Numbers, where: Where) -> Vector:
        values, codes = (numbers if self.literal else numbers.as_meant(where)).distinct()
        exact = (Fraction(value) if isinstance(value, float) else value for value in values)
        return objects([self.number(value) for value in exact])[codes]


class Floats(Arithmetic):
    """Rows are left as they are: the equations do not change when a row is scaled."""

    exact = False
    dtype = np.float64
    unit = UNIT

    def __reduce__(self) -> str:
        return "FLOATS"

    def adopt(self, value: float | Fraction) -> float:
        return _in_range(value) if isinstance(value, Fraction) else value

    def number(self, value: Number) -> float:
        return float(value)

    def export(self, value: Number) -> float:
        return float(value)

    def active(self) -> contextlib.AbstractContextManager[object]:
        return np.errstate(all="ignore")  # range errors are found in the answers instead

    def zeros(self, count: int) -> Vector:
        return np.zeros(count)

    def multiply(self, a: Vector, b: Vector) -> Vector:
        """Of non-negative arrays, such that 0 in the product always means 0 in a factor."""
        product = a * b
        if not product.min(initial=1) > 0:  # a factor of 0, an underflow, or 0 times infinity
            np.maximum(product, TINY, out=product)
            product[(a == 0) | (b == 0)] = 0
        return product

    def column(self, numbers: Numbers, where: Where) -> Vector:
        return numbers.floats


class Wide(Arithmetic):
    """Floating point with a practically unlimited exponent, for when floats run out of range."""

    exact = False
    unit = 1e-37
    literal = True
    _context = decimal.Context(prec=38, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)

    def number(self, value: Number) -> Decimal:
        if not isinstance(value, int | Fraction):
            value = Fraction(str(value.evalf(40)))  # a constant formula, such as sqrt(2)/2
        return self._context.divide(value.numerator, value.denominator)

    def active(self) -> contextlib.AbstractContextManager[object]:
        return decimal.localcontext(self._context)

    def export(self, value: Number) -> float:
        if value and not SMALLEST_NORMAL <= abs(float(value)) < math.inf:
            raise FloatRangeError(f"the answer, about {value:.3e},")
        return float(value)

    def adopt(self, value: float | Fraction) -> float:
        return FLOATS.adopt(value)


def _in_range(value: Fraction) -> float:
    wide = Wide()
    return wide.export(wide.number(value))


@Rational.register
class _LowestTerms(NamedTuple):
    """`Fraction` takes this as it is, and does not spend minutes reducing millions of digits."""

    numerator: int
    denominator: int


class Rationals(Arithmetic):
    """FLINT's fractions."""

    def __init__(self, literal: bool = False) -> None:
        from flint import fmpq

        self._fmpq, self.literal = fmpq, literal
        super().__init__()

    def __reduce__(self) -> tuple[object, ...]:
        return Rationals, (self.literal,)

    def number(self, value: Number) -> Number:
        return self._fmpq(value.numerator, value.denominator)

    def export(self, value: Number) -> Fraction:
        return Fraction(_LowestTerms(int(value.p), int(value.q)))  # type: ignore[call-overload]


class Residues(Arithmetic):
    """Integers modulo m. Dividing by a number with no inverse raises ZeroDivisionError."""

    def __init__(self, modulus: int) -> None:
        import flint

        self.modulus = modulus = whole_number("modulus", modulus, least=2)
        prime = modulus < 2**4096 and flint.fmpz(modulus).is_probable_prime()
        if modulus >= 2**64 and not prime:
            raise MarkovGamesError("a modulus past 2**64 must be a prime of at most 4096 bits")
        kind: type = flint.nmod if prime and modulus < 2**64 else Residue
        self._residue = lambda value: kind(value % modulus, modulus)
        super().__init__()

    def __reduce__(self) -> tuple[object, ...]:
        return Residues, (self.modulus,)

    def adopt(self, value: float | Fraction) -> float:
        return self.reduce(value) if isinstance(value, Fraction) else value

    def number(self, value: Number) -> Number:
        top, bottom = self._residue(value.numerator), value.denominator
        return top if bottom == 1 else top / self._residue(bottom)

    def export(self, value: Number) -> int:
        return int(value)

    def reduce(self, value: Fraction) -> int:
        """The residue of an exact answer."""
        try:
            return self.export(self.number(value))
        except ZeroDivisionError:
            raise MarkovGamesError(
                f"the answer has no residue modulo {self.modulus}: its denominator, "
                f"{show(spell(value.denominator), 40)[1:-1]}, shares a factor with the modulus"
            ) from None


FLOATS = Floats()
