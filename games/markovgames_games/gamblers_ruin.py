"""The gambler's ruin."""

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from typing import TypeVar

import markovgames as mg

Number = TypeVar("Number", Fraction, Decimal)
SHORT_BITS, EXACT_BITS = 10**5, 2 * 10**6  # fractions of these sizes take a moment, and seconds
MAX_DIGITS = 5000


@dataclass(frozen=True)
class GamblersRuin(mg.Game):
    """Bet one coin at a time until you are broke or reach your goal.

    Start with `stake` coins. Each bet wins a coin with chance `p`, and otherwise loses one. The
    game ends at 0 or at `goal`.
    """

    stake: int = 10
    goal: int = 20
    p: Fraction = Fraction(1, 2)
    time_unit = "bet"

    def __post_init__(self) -> None:
        object.__setattr__(self, "goal", mg.whole_number("goal", self.goal, least=1))
        object.__setattr__(self, "stake", mg.whole_number("stake", self.stake, 0, self.goal))
        object.__setattr__(self, "p", mg.probability("p", self.p))

    @property
    def start(self) -> int:
        return self.stake

    def is_over(self, coins: int) -> bool:
        return not 0 < coins < self.goal

    def step(self, coins: int) -> dict[int, Fraction]:
        return {coins + 1: self.p, coins - 1: 1 - self.p}

    @mg.measure
    def winner(self, coins: int) -> str | None:
        return "house" if coins <= 0 else "gambler" if coins >= self.goal else None

    @mg.solver("closed_form")
    def closed_form(self, *, exact: bool, modulus: int | None) -> object:
        """The expected gain of the whole game, over the expected gain of one bet."""
        stake, goal, p = self.stake, self.goal, self.p
        if p == Fraction(1, 2) or self.is_over(stake):
            return stake * (goal - stake), 0
        if not isinstance(p, Fraction):
            return NotImplemented
        if p in (0, 1):
            return (goal - stake if p else stake), 0
        bits = goal * p.denominator.bit_length()  # of the answer as a fraction
        if bits <= (EXACT_BITS if exact else SHORT_BITS):
            return bets(stake, goal, p), 0
        if not exact and modulus is None:
            # The formula cancels near p = 1/2, by at most twice the digits of p's denominator,
            # and a power magnifies the rounding of its base by the exponent.
            digits = 40 + p.denominator.bit_length() + goal.bit_length()
            if digits > MAX_DIGITS:
                return NotImplemented
            with localcontext(Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX)):
                if p < Fraction(1, 2):  # the same game seen by the house, where no power overflows
                    stake, p = goal - stake, 1 - p
                return Fraction(bets(stake, goal, Decimal(p.numerator) / p.denominator)), 1e-30
        if exact:
            raise mg.LimitError(
                "the exact answer has too many digits to work out; leave out exact=True (--exact)"
            )
        return NotImplemented

    def _fewest_states(self) -> int:
        return 1 if self.is_over(self.stake) or self.p in (0, 1) else self.goal


def bets(stake: int, goal: int, p: Number) -> Number:
    """The expected number of bets, for a chance p that is not 1/2."""
    odds = (1 - p) / p
    success = (1 - odds**stake) / (1 - odds**goal)
    return (success * goal - stake) / (2 * p - 1)
