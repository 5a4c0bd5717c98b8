"""The coupon collector."""

import math
from dataclasses import dataclass
from fractions import Fraction

import markovgames as mg

MAX_EXACT = 100_000  # kinds


@dataclass(frozen=True)
class CouponCollector(mg.Game):
    """Draw coupons until you have one of every kind.

    Each draw is one of `kinds` equally likely coupons: with 6, roll a die until every face has
    shown. The state is the number of kinds collected.
    """

    kinds: int = 6
    start = 0
    time_unit = "draw"

    def __post_init__(self) -> None:
        object.__setattr__(self, "kinds", mg.whole_number("kinds", self.kinds, least=1))

    def is_over(self, collected: int) -> bool:
        return collected == self.kinds

    def step(self, collected: int) -> dict[int, Fraction]:
        repeat = Fraction(collected, self.kinds)
        return {collected: repeat, collected + 1: 1 - repeat}

    @mg.solver("harmonic")
    def harmonic(self, *, exact: bool) -> object:
        """n (1 + 1/2 + ... + 1/n), since with k kinds missing the next takes n/k draws."""
        n = self.kinds
        if exact:
            if n > MAX_EXACT:
                raise mg.LimitError(
                    "the exact answer has too many digits to work out; "
                    "leave out exact=True (--exact)"
                )
            return n * reciprocals(range(1, n + 1))
        if n <= 10**5:  # each term is rounded once, and so is their sum
            return math.fsum(n / k for k in range(1, n + 1)), 3 * 2.0**-53
        # The series is off by less than 1 / (120 n^4); the bound is for its rounding.
        return n * (math.log(n) + 0.5772156649015329 + 1 / (2 * n) - 1 / (12 * n * n)), 2e-15

    def _fewest_states(self) -> int:
        return self.kinds


def reciprocals(numbers: range) -> Fraction:
    """The sum of 1/k, added up by halves so that most of the fractions stay short."""
    if len(numbers) == 1:
        return Fraction(1, numbers[0])
    half = len(numbers) // 2
    return reciprocals(numbers[:half]) + reciprocals(numbers[half:])
