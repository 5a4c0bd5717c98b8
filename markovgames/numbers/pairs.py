"""Values held to twice the precision of floats, for refining a solution past its rounding."""

from typing import NamedTuple

import numpy as np

from markovgames.arrays import Reals
from markovgames.numbers.floats import UNIT


class Pair(NamedTuple):
    """Each value is high + low."""

    high: Reals
    low: Reals

    @classmethod
    def of(cls, x: Reals) -> "Pair":
        return cls(x, np.zeros(len(x)))

    def plus(self, step: Reals) -> "Pair":
        """By Knuth's two-sum, which finds exactly what rounding drops from the high part."""
        low = self.low + step
        high = self.high + low
        absorbed = high - self.high
        return Pair(high, (self.high - (high - absorbed)) + (low - absorbed))

    def above(self, x: Reals) -> Reals:
        """At most how far these values are above x."""
        coarse = self.high - x
        return coarse + self.low + 4 * UNIT * (abs(coarse) + abs(self.low))
