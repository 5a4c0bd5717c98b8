"""The backward recurrence for a counter with resets, which builds no graph.

Write E[i] = A[i] E[0] + B[i], with A = B = 0 once the counter has reached its goal. With r the
chance of a reset and p[k] that of a step of k,

    B[i] = 1 + sum of p[k] B[i + k],    A[i] = r B[i],    E[0] = B[0] / (1 - A[0]).

In floats that last subtraction loses every digit, so C = 1 - A, the chance of finishing without
a reset, is carried as a recurrence of its own: C[i] = sum of p[k] C[i + k], and 1 at the goal.
"""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from markovgames import budget
from markovgames.arrays import Reals
from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Rationals, Residues
from markovgames.numbers.floats import ROW_TOLERANCE, SAFE_MIN, TINY, UNIT
from markovgames.numbers.reading import (
    intended_fraction,
    read_number,
    spell,
    to_float,
    whole_number,
)
from markovgames.solvers.linear import bounds, exact_work

if TYPE_CHECKING:
    import flint

MAX_EXACT_BITS = 2 * 10**8  # of all the coefficients together
MAX_STEP = 1_000_000
MAX_WALK = 2000  # steps of the plain recurrence; past them its rounding could reach 1e-12

_precision_lock = threading.Lock()  # FLINT has one precision for the whole process


def counter_with_resets(
    goal: int,
    steps: Mapping[int, object],
    reset: object = 0,
    *,
    exact: bool = False,
    modulus: int | None = None,
) -> tuple[float | Fraction | int, float]:
    """The expected number of moves until a counter gets from 0 to `goal` or beyond.

    Args:
        goal: The count at which the game ends.
        steps: The probability that a move adds k, for each k. A `Die` will do.
        reset: The probability that a move returns the counter to 0.
        exact: Answer with a `Fraction`.
        modulus: Answer with the exact value's residue modulo this.

    Returns:
        The value and its relative error bound, as a game's own solver does.

    Raises:
        MarkovGamesError: The probabilities do not sum to 1, or no float can hold the answer.
        LimitError: The exact answer has too many digits to work out.

    >>> counter_with_resets(2, {1: Fraction(1, 2)}, Fraction(1, 2), exact=True)  # two heads running
    (Fraction(6, 1), 0.0)
    """
    goal = whole_number("goal", goal)
    weights, resets, total = _weights(steps, reset, exact or modulus is not None)
    if exact and modulus is not None:
        raise MarkovGamesError("give exact=True or a modulus, not both")
    if goal <= 0:
        return Fraction(0) if exact else 0.0 if modulus is None else 0, 0.0
    # A step of 0 only delays, and every step that passes the goal from 0 acts alike.
    moving = total - weights.pop(0, 0)
    if not weights:
        return math.inf, 0.0
    whole = [0] * (whole_number("the longest step", min(max(weights), goal), most=MAX_STEP) + 1)
    for step, weight in weights.items():
        whole[min(step, goal)] += weight
    counter = _Counter(goal, whole, resets, moving, Fraction(total, moving))
    if exact:
        return counter.rational(), 0.0
    return counter.floating() if modulus is None else (counter.modular(Residues(modulus)), 0.0)


def backward_recurrence(goal: int, p: Reals) -> tuple[float, float]:
    """B[0] and C[0] of the recurrences above, so that E[0] = B[0] / C[0].

    `p[k - 1]` is the chance of a step of k. Everything below computes the same two numbers, faster
    for a far goal or in another arithmetic.

    >>> B, C = backward_recurrence(2, np.array([0.5]))  # two heads running
    >>> B / C
    6.0
    """
    B, C = np.zeros(goal + len(p)), np.ones(goal + len(p))
    for i in reversed(range(goal)):
        ahead = slice(i + 1, i + 1 + len(p))
        B[i] = 1 + p.dot(B[ahead])
        C[i] = p.dot(C[ahead])
    return float(B[0]), float(C[0])


def _weights(
    steps: Mapping[int, object], reset: object, exact: bool
) -> tuple[dict[int, int], int, int]:
    """Whole-number weights of the steps and of the reset, and their total."""
    ratios, rounded = {}, False
    for step, given in [*steps.items(), (None, reset)]:
        if step is not None and (type(step) is not int or step < 0):
            step = whole_number("a step", step, least=0)
        value = given
        try:
            if type(value) is not Fraction:
                value = read_number(value)
                if isinstance(value, float):
                    value, rounded = intended_fraction(value) if exact else value, not exact
                elif not isinstance(value, Fraction):
                    raise ValueError("is a formula, which needs the generic solver")
            ratios[step] = value.as_integer_ratio()
            if ratios[step][0] < 0:
                raise ValueError("is negative")
        except ValueError as reason:
            what = "a reset" if step is None else f"step {step}"
            raise MarkovGamesError(f"the probability of {what}, {show(given)}, {reason}") from None
    common = math.lcm(*(bottom for _, bottom in ratios.values()))
    weights = {step: top * (common // bottom) for step, (top, bottom) in ratios.items() if top}
    total = sum(weights.values())
    if total != common and not (rounded and abs(Fraction(total, common) - 1) <= ROW_TOLERANCE):
        shown = total / common if rounded else spell(Fraction(total, common))
        raise MarkovGamesError(
            f"the probabilities of the steps and the reset sum to {shown}, not 1"
        )
    resets = weights.pop(None, 0)
    return weights, resets, total  # type: ignore[return-value]


class _Counter:
    """A move that changes the counter is a step of k with chance steps[k] / total, or a reset with
    chance resets / total. It takes `pace` moves on average, as steps of 0 come between."""

    def __init__(
        self, goal: int, steps: list[int], resets: int, total: int, pace: Fraction
    ) -> None:
        self.goal, self.steps, self.resets, self.total, self.pace = goal, steps, resets, total, pace

    def floating(self) -> tuple[float, float]:
        longest = len(self.steps) - 1
        p = np.array([weight / self.total for weight in self.steps[1:]])
        squaring = (longest**3 / 5000 + 12) * self.goal.bit_length()  # in microseconds
        if self.goal <= MAX_WALK and 2 * self.goal < squaring:
            B, C = backward_recurrence(self.goal, p)
            error = self.goal * (longest + 3) * UNIT
        elif squaring < 10**5 and self.goal * (longest + 6) * UNIT < 1e-9:
            B, C, error = self._square(p)
        else:
            return self._balls()
        if not C > SAFE_MIN:
            return self._balls()
        error += self.goal * longest * TINY / C
        return _in_range(B / C * to_float(self.pace)), bounds.compound(error, error, 3 * UNIT)

    def _square(self, p: Reals) -> tuple[float, float, float]:
        """The same recurrences as powers of one stochastic matrix.

        Its states are how far ahead the counter is of a cursor that moves up by one, and
        "reset"; one more column counts moves. Rescaling the rows after each squaring stops the
        rounding error from doubling with it.
        """
        k = len(p)
        power = np.zeros((k + 2, k + 2))
        power[0, :k], power[0, k], power[0, k + 1] = p, self.resets / self.total, 1
        power[np.arange(1, k), np.arange(k - 1)] = power[k, k] = power[k + 1, k + 1] = 1
        row, rounding = power[0].copy(), (k + 4) * UNIT
        error, power_error, left = UNIT, UNIT, self.goal - 1
        ones = np.append(np.ones(k + 1), 0.0)
        while left:
            if left & 1:
                row, error = row @ power, error + power_error + rounding
            if left := left >> 1:
                power = power @ power
                sums = power[:k] @ ones
                power[:k] /= sums[:, None]
                power_error = 2 * power_error + 6 * rounding
        return float(row[k + 1]), float(row[:k].sum()), error + rounding

    def _balls(self) -> tuple[float, float]:
        """In interval arithmetic, for what floats cannot bound well or cannot hold."""
        import flint

        bits = 128 + 4 * self.goal.bit_length()
        while bits < 40_000:
            with _precision(bits):
                B = self._moves(flint.arb_poly, flint.arb(1) / self.total, bits)
                C = 1 - B * self.resets / self.total
                if C.rel_accuracy_bits() > 60 and B.rel_accuracy_bits() > 60:
                    value = B / C * self.pace.numerator / self.pace.denominator
                    return _in_range(float(value)), 4 * UNIT
                if abs(C) < flint.arb(2) ** -1030:
                    break
            bits *= 2
        raise FloatRangeError

    def rational(self) -> Fraction:
        import flint

        size = self.goal * self.total.bit_length() * len(self.steps)
        if size > MAX_EXACT_BITS and self.total > 1:
            raise LimitError(
                f"the exact answer for a goal of {self.goal:,} has too many digits to work out; "
                "use a modulus or floats"
            )
        # The numbers double in length with each halving, so the last ones cost nearly all.
        bits = self.goal * math.log2(self.total) if self.total > 1 else 0
        budget.check_work(10 * len(self.steps) * exact_work.cost(bits), "the exact answer")
        rationals = Rationals()
        B = self._moves(flint.fmpq_poly, flint.fmpq(1, self.total), 0)
        C = 1 - B * self.resets / self.total
        return rationals.export(B / C * rationals.number(self.pace))

    def modular(self, residues: Residues) -> int:
        import flint

        modulus = residues.modulus
        context = flint.fmpz_mod_poly_ctx(modulus) if modulus >= 2**64 else None
        polynomial = context or (lambda coefficients: flint.nmod_poly(coefficients, modulus))
        try:
            each = residues.number(Fraction(1, self.total))
            B = residues.number(int(self._moves(polynomial, int(each), modulus.bit_length())))
            C = 1 - B * each * residues.number(self.resets)
            return residues.export(B / C * residues.number(self.pace))
        except ZeroDivisionError:
            pass
        try:
            return residues.reduce(self.rational())
        except LimitError:
            raise MarkovGamesError(
                f"the modulus {modulus} shares a factor with a divisor"
            ) from None

    def _moves(
        self, polynomial: Callable[[list[Number]], "flint.fmpq_poly"], each: Number, bits: int
    ) -> Number:
        """B[0], the coefficient of z^(goal - 1) in 1 / ((1 - z)(1 - sum of p[k] z^k)), by halving
        the index (Bostan and Mori, 2021). `each` is 1 / total, and `bits` the numbers' size."""
        operations = len(self.steps) * self.goal.bit_length()
        budget.check_work(operations * (300 + 3 * bits), "the backward solver")
        budget.check_memory(len(self.steps) * (100 + 2 * bits), "the backward solver")
        one = each * self.total
        top = polynomial([one])
        bottom = polynomial([one, *(-each * w for w in self.steps[1:])]) * polynomial([one, -one])
        index = self.goal - 1
        while index:
            mirrored = polynomial([-c if i & 1 else c for i, c in enumerate(bottom.coeffs())])
            top = polynomial((top * mirrored).coeffs()[index & 1 : index + 1 : 2])
            bottom = polynomial((bottom * mirrored).coeffs()[: index + 1 : 2])
            index >>= 1
        return top[0]


@contextlib.contextmanager
def _precision(bits: int) -> Iterator[None]:
    import flint

    with _precision_lock:
        saved = flint.ctx.prec
        try:
            flint.ctx.prec = bits
            yield
        finally:
            flint.ctx.prec = saved


def _in_range(value: float) -> float:
    if not math.isfinite(value):
        raise FloatRangeError
    return value
