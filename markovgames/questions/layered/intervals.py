"""From a lower and an upper bound to the value and the error that users get."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.numbers.floats import UNIT
from markovgames.questions.answers import Estimate
from markovgames.solvers.circuits.backward import Bounds
from markovgames.solvers.linear.bounds import relative


class Range(NamedTuple):
    """That no value is outside of."""

    lowest: float
    highest: float

    def middle(self, lower: Reals, upper: Reals) -> tuple[Reals, Reals]:
        """The values, and their errors. An error is the whole width, so that it also covers how
        much better than the policy any other could do."""
        with np.errstate(invalid="ignore"):
            error = np.where(lower == upper, 0.0, (upper - lower) * (1 + 4 * UNIT))
        middle = np.where((lower < 0) & (upper > 0), 0.0, (lower + upper) / 2)
        return np.clip(middle, self.lowest, self.highest), error

    def estimate(self, lower: float, upper: float) -> Estimate:
        value, error = map(float, self.middle(np.array(lower), np.array(upper)))
        return Estimate(value, relative(value, error) if error else 0.0, error)


class Starts(NamedTuple):
    """The numbers of the states in which play may start, and their chances."""

    states: Indices
    chances: Reals

    def estimate(self, bounds: Bounds, within: Range) -> Estimate:
        lower, upper = bounds.of(self.states)
        if len(self.states) == 1 or not np.isfinite(upper).all():
            return within.estimate(lower.max(), upper.max())
        return within.estimate(-self._mean(-lower), self._mean(upper))

    def _mean(self, values: Reals) -> float:
        """Rounded up, and with room for the rounding of the chances."""
        chances = list(map(Fraction, self.chances.tolist()))
        mean = sum(p * Fraction(x) for p, x in zip(chances, values.tolist())) / sum(chances)
        return float(mean) + 8 * UNIT * math.fsum(self.chances * abs(values))
