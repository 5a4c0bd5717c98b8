"""A gacha banner with pity."""

import math
import sys
from dataclasses import dataclass
from fractions import Fraction

import markovgames as mg

SHORT_BITS = 10**5  # fractions of this size are added in a moment


@dataclass(frozen=True)
class Gacha(mg.Game):
    """Pull for a rare prize, with odds that rise after a long drought.

    Each of the first `soft_pity` pulls wins with chance `base`. Every later pull adds `ramp` to
    that, and pull number `hard_pity` always wins. The state is the number of pulls lost so far.
    """

    base: Fraction = Fraction(6, 1000)
    ramp: Fraction = Fraction(6, 100)
    soft_pity: int = 73
    hard_pity: int = 90
    start = 0
    time_unit = "pull"

    def __post_init__(self) -> None:
        object.__setattr__(self, "base", mg.probability("base", self.base))
        object.__setattr__(self, "ramp", mg.probability("ramp", self.ramp))
        mg.whole_number("soft_pity", self.soft_pity, least=0)
        mg.whole_number("hard_pity", self.hard_pity, least=1)

    def chance(self, pull: int) -> Fraction:
        rising = self.base + self.ramp * max(0, pull - self.soft_pity)
        return Fraction(1) if pull >= self.hard_pity else min(Fraction(1), rising)

    def is_over(self, lost: int | str) -> bool:
        return lost == "won"

    def step(self, lost: int) -> dict[int | str, Fraction]:
        chance = self.chance(lost + 1)
        return {"won": chance, lost + 1: 1 - chance}

    @property
    def last_pull(self) -> int:
        """The first pull that is sure to win."""
        if self.base == 1:
            return 1
        if not (self.ramp and self.is_rational):
            return self.hard_pity
        return min(self.hard_pity, self.soft_pity + math.ceil((1 - self.base) / self.ramp))

    @property
    def is_rational(self) -> bool:
        return isinstance(self.base, Fraction) and isinstance(self.ramp, Fraction)

    @mg.solver("backward")
    def backward(self, *, exact: bool, modulus: int | None) -> object:
        """From the last pull down: this pull and, if it loses, all that follow."""
        if not self.is_rational:
            return NotImplemented
        bits = self.last_pull * (self.base.denominator * self.ramp.denominator).bit_length()
        if bits <= SHORT_BITS:
            pulls = Fraction(0)
            for pull in range(self.last_pull, 0, -1):
                pulls = 1 + (1 - self.chance(pull)) * pulls
            return pulls, 0
        if self.ramp:
            return NotImplemented
        if not self.base:
            return self.hard_pity, 0
        if exact or modulus is not None or not sys.float_info.min < float(self.base) < 1:
            return NotImplemented
        # With no ramp the sum is a geometric series: (1 - (1 - base) ** hard_pity) / base.
        return -math.expm1(self.hard_pity * math.log1p(-self.base)) / self.base, 2e-15

    def _fewest_states(self) -> int:
        return self.last_pull if self.is_rational else min(self.soft_pity, self.hard_pity)
