"""Any distribution of a number as a bounded count of bars."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, count, pairwise
from typing import NamedTuple

import numpy as np

from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.questions.answers import Estimate
from markovgames.questions.distributions.distribution import Distribution

LEFT_OUT_BELOW, LEFT_OUT_ABOVE = 1e-6, 0.005  # the tails that get no bars
FINEST_SPACING = 10**6  # a float is taken for a fraction with at most this denominator
TIE = 1e-12  # sums of floats this close to a quantile's level count as reaching it


class Histogram(NamedTuple):
    """Bar i holds the chance of the values from `first + i * width` up to the next bar's."""

    axis: str
    first: float
    width: float
    spacing: float  # between possible values; 0 if any value is possible
    chances: Sequence[float]


class Listed:
    """Listed numbers with their chances, and the methods of a `Distribution`.

    The chances are shares of `whole`, by default their sum. What they leave of it never ends.
    """

    def __init__(self, chances: Mapping[Number, Number], whole: Number | None = None) -> None:
        total = sum(chances.values())
        self.never = 1 - total / (whole or total)
        self.values = sorted(chances)
        self._shares = [chances[value] / (whole or total) for value in self.values]
        self._running = [0, *accumulate(self._shares)]
        self.fractions = [Fraction(each).limit_denominator(FINEST_SPACING) for each in self.values]
        self.spacing = Fraction(
            math.gcd(*(each.numerator for each in self.fractions)) or 1,
            math.lcm(*(each.denominator for each in self.fractions)),
        )

    def mean(self) -> float | Fraction:
        return math.inf if self.never else sum(map(operator.mul, self.values, self._shares))

    def std(self) -> float:
        mean = self.mean()
        return math.sqrt(
            sum((x - mean) ** 2 * share for x, share in zip(self.values, self._shares))
        )

    def cdf(self, values: Iterable[Fraction]) -> list[float]:
        return [self._running[bisect_right(self.fractions, value)] for value in values]

    def ppf(self, level: float) -> float:
        reached = bisect_left(self._running, level - TIE if level < 1 else math.inf, lo=1)
        if reached > len(self.values):
            return math.inf if self.never else self.values[-1]
        return self.values[reached - 1]

    def quantile(self, level: float) -> Estimate:
        return Estimate(self.ppf(level), 0.0, 0.0)


def histogram(distribution: Distribution | Listed, axis: str, most_bars: int) -> Histogram:
    """Bars of a round width over all but the far tails."""
    spacing, (low, high) = Fraction(distribution.spacing), shown_range(distribution)
    width = bar_width(low, high, spacing, most_bars)
    starts = [width * i for i in range(low // width, high // width + 2)]
    edges = np.array([start - spacing for start in starts], dtype=object)
    below = [float(each) for each in distribution.cdf(edges)]
    chances = [max(after - before, 0.0) for before, after in pairwise(below)]
    return Histogram(axis, float(starts[0]), float(width), float(spacing), chances)


def shown_range(distribution: Distribution | Listed) -> tuple[Fraction, Fraction]:
    """The first and the last value that gets a bar."""
    if isinstance(distribution, Listed):
        return distribution.fractions[0], distribution.fractions[-1]
    low, high = (quantile_of_finite(distribution, x) for x in (LEFT_OUT_BELOW, 1 - LEFT_OUT_ABOVE))
    return low, high


def quantile_of_finite(distribution: Distribution | Listed, level: float) -> Fraction:
    """Among the finite values. Endless play may gain or lose without end."""
    least, most = 0.0, 1.0
    if distribution.never:
        least, most = map(float, distribution.cdf(np.array([-math.inf, math.inf])))
    if least >= most:
        raise MarkovGamesError("the game never ends, so there is no distribution to show")
    value = Fraction(distribution.quantile(least + (most - least) * level).value)
    spacing = Fraction(distribution.spacing)
    return round(value / spacing) * spacing if spacing else value


def bar_width(low: Fraction, high: Fraction, spacing: Fraction, most_bars: int) -> Fraction:
    """The least round width that needs no more bars. All widths but the first are even, so that
    a game of only even lengths draws no false comb. The page's script chooses in the same way."""
    unit = spacing or Fraction(10) ** math.floor(math.log10((high - low or 1) / most_bars))
    widths = (unit * factor * 10**power for power in count() for factor in (1, 2, 4))
    return next(width for width in widths if high // width - low // width < most_bars)
