"""Arithmetic on rational functions: SymPy reads and writes them, and FLINT computes."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from fractions import Fraction

import flint
import sympy

from markovgames import budget
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.reading import without_floats

WHAT = "working with formulas this long"
# In units of the work limit: a product of two terms, a term of a gcd for each symbol, and a term
# that is handed to SymPy.
PRODUCT_COST, GCD_COST, EXPORT_COST = 1.5, 40, 200_000
# FLINT does not hear Ctrl-C, so no one call of it may take more than this share of the limit.
LONGEST_CALL = 1 / 20

_spent: ContextVar[list[float]] = ContextVar("work on formulas")


def _charge(work: float) -> None:
    spent = _spent.get([0.0])
    spent[0] += work
    budget.check_work(max(spent[0], work / LONGEST_CALL), WHAT)


def _size(polynomial: flint.fmpq_mpoly) -> float:
    """Its terms, each counted by the machine words of the first coefficient."""
    return len(polynomial) * (1 + polynomial.leading_coefficient().height_bits() / 640)


def _times(a: flint.fmpq_mpoly, b: flint.fmpq_mpoly) -> flint.fmpq_mpoly:
    _charge(PRODUCT_COST * _size(a) * _size(b))
    if (terms := len(a) * len(b)) > 10**5:
        budget.check_memory(24 * terms, WHAT)
    return a * b


def _cancelled(
    a: flint.fmpq_mpoly, b: flint.fmpq_mpoly
) -> tuple[flint.fmpq_mpoly, flint.fmpq_mpoly, flint.fmpq_mpoly]:
    """Both over their greatest common divisor, and that divisor, which is monic."""
    if b.is_one():
        return a, b, b
    sizes = _size(a), _size(b)
    _charge(GCD_COST * a.context().nvars() * sum(sizes) + PRODUCT_COST * sizes[0] * sizes[1])
    common = a.gcd(b)
    return a / common, b / common, common


class Ratio:
    """A quotient of polynomials over the rationals, in lowest terms with a monic bottom.

    Factors are cancelled before anything is multiplied out (Henrici's method), as a gcd of whole
    products costs far more. Each operation is counted against the limits before it begins.
    """

    __slots__ = ("bottom", "top")

    def __init__(self, top: flint.fmpq_mpoly, bottom: flint.fmpq_mpoly) -> None:
        """Of polynomials that have no common factor."""
        if bottom.is_zero():
            raise ZeroDivisionError
        leading = bottom.leading_coefficient()
        self.top, self.bottom = (top, bottom) if leading == 1 else (top / leading, bottom / leading)

    def __add__(self, other: "Ratio") -> "Ratio":
        own, others, common = _cancelled(self.bottom, other.bottom)
        top, common, _ = _cancelled(_times(self.top, others) + _times(other.top, own), common)
        return Ratio(top, _times(_times(own, others), common))

    def __neg__(self) -> "Ratio":
        return Ratio(-self.top, self.bottom)

    def __sub__(self, other: "Ratio") -> "Ratio":
        return self + -other

    def __mul__(self, other: "Ratio") -> "Ratio":
        if not isinstance(other, Ratio):
            return NotImplemented
        top, other_bottom, _ = _cancelled(self.top, other.bottom)
        other_top, bottom, _ = _cancelled(other.top, self.bottom)
        return Ratio(_times(top, other_top), _times(bottom, other_bottom))

    def __truediv__(self, other: "Ratio") -> "Ratio":
        return self * Ratio(other.bottom, other.top)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and (self.top, self.bottom) == (other.top, other.bottom)

    def __bool__(self) -> bool:
        return not self.top.is_zero()


class Formulas(Arithmetic):
    """Anything that is not a polynomial's part, such as exp(p), acts as one more symbol."""

    def __init__(self, formulas: Sequence[sympy.Expr]) -> None:
        self._given = list(formulas)
        rational = list(map(without_floats, formulas))
        field, elements = sympy.sfield(rational, domain=sympy.QQ)
        self._symbols = field.symbols
        self._ring = flint.fmpq_mpoly_ctx.get(("x", len(self._symbols)), "lex")
        self._known = {
            formula: Ratio(self._polynomial(element.numer), self._polynomial(element.denom))
            for formula, element in zip(formulas, elements)
        }
        super().__init__()

    def __reduce__(self) -> tuple[object, ...]:
        return Formulas, (self._given,)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        token = _spent.set(_spent.get([0.0]))
        try:
            yield
        finally:
            _spent.reset(token)

    def _polynomial(self, terms: Mapping[tuple[int, ...], Number]) -> flint.fmpq_mpoly:
        return self._ring.from_dict(
            {
                powers: flint.fmpq(int(c.numerator), int(c.denominator))
                for powers, c in terms.items()
            }
        )

    def number(self, value: Number) -> Ratio:
        if not isinstance(value, int | Fraction):
            return self._known[value]
        constant = self._ring.constant(flint.fmpq(value.numerator, value.denominator))
        return Ratio(constant, self._ring.constant(1))

    def export(self, value: Ratio) -> sympy.Expr:
        budget.check_work(EXPORT_COST * (len(value.top) + len(value.bottom)), WHAT)
        scale = flint.fmpz(1)
        if not value.bottom.is_one():  # whole coefficients read better
            for coefficient in value.top.coeffs() + value.bottom.coeffs():
                scale = scale.lcm(coefficient.q)
        return self._expression(value.top * scale) / self._expression(value.bottom * scale)

    def _expression(self, polynomial: flint.fmpq_mpoly) -> sympy.Expr:
        terms = (
            sympy.Rational(int(c.p), int(c.q))
            * sympy.Mul(*(symbol ** int(k) for symbol, k in zip(self._symbols, powers)))
            for powers, c in polynomial.terms()
        )
        return sympy.Add(*terms)
