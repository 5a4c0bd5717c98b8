"""Any distribution of a number as a bounded count of bars."""

import math
import operator
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import accumulate, count, pairwise

import numpy as np

from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.questions.distributions.distribution import Distribution
from markovgames.questions.distributions.quantiles import RoughQuantileWarning
from markovgames.reports.data import Histogram
from markovgames.reports.wording import as_float

LEFT_OUT_BELOW, LEFT_OUT_ABOVE = 1e-6, 0.005  # the tails that get no bars
FINEST_SPACING = 10**6  # a float is taken for a fraction with at most this denominator
TIE = 1e-12  # sums of floats this close to a quantile's level count as reaching it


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
        self._exact = [Fraction(each).limit_denominator(FINEST_SPACING) for each in self.values]
        self.spacing = Fraction(
            math.gcd(*(each.numerator for each in self._exact)) or 1,
            math.lcm(*(each.denominator for each in self._exact)),
        )

    def mean(self) -> float | Fraction:
        return math.inf if self.never else sum(map(operator.mul, self.values, self._shares))

    def std(self) -> float:
        mean = self.mean()
        return math.sqrt(
            sum((x - mean) ** 2 * share for x, share in zip(self.values, self._shares))
        )

    def cdf(self, values: Iterable[Fraction]) -> list[float]:
        return [self._running[bisect_right(self._exact, value)] for value in values]

    def ppf(self, level: float) -> float:
        reached = bisect_left(self._running, level - TIE, lo=1)
        if reached > len(self.values):
            return math.inf if self.never else self.values[-1]
        return self.values[reached - 1]


def rough_quantile(distribution: Distribution | Listed, level: float) -> tuple[Number, bool]:
    """The quantile and, in place of a warning, whether only its first digits are proved."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoughQuantileWarning)
        value = distribution.ppf(level)
    others = [each for each in caught if each.category is not RoughQuantileWarning]
    for each in others:
        warnings.warn(each.message, stacklevel=2)
    return value, len(others) < len(caught)


def histogram(distribution: Distribution | Listed, axis: str, most_bars: int) -> Histogram:
    """Bars of a round width over all but the far tails."""
    spacing = Fraction(distribution.spacing)
    if isinstance(distribution, Listed):
        ends = [distribution.values[0], distribution.values[-1]]
    else:
        least, most = _finite_levels(distribution)
        if least >= most:
            raise MarkovGamesError("the game never ends, so there is no distribution to show")
        levels = LEFT_OUT_BELOW, 1 - LEFT_OUT_ABOVE
        ends = [rough_quantile(distribution, least + (most - least) * level)[0] for level in levels]
    low, high = (round(Fraction(x) / spacing) * spacing if spacing else Fraction(x) for x in ends)
    unit = spacing or Fraction(10) ** math.floor(math.log10((high - low or 1) / most_bars))
    width = next(w for w in _round_widths(unit) if high // w - low // w < most_bars)
    starts = [width * i for i in range(low // width, high // width + 2)]
    edges = np.array([start - spacing for start in starts], dtype=object)
    below = [float(each) for each in distribution.cdf(edges)]
    chances = [max(after - before, 0.0) for before, after in pairwise(below)]
    mean = as_float(distribution.mean())
    return Histogram(axis, float(starts[0]), float(width), float(spacing), chances, mean, below[0])


def _finite_levels(distribution: Distribution) -> tuple[float, float]:
    """The levels between which quantiles are finite. Endless play may gain or lose without end."""
    if not distribution.never:
        return 0.0, 1.0
    least, most = distribution.cdf([-math.inf, math.inf])
    return float(least), float(most)


def _round_widths(unit: Fraction) -> Iterator[Fraction]:
    """All but the first are even, so that a game of only even lengths draws no false comb."""
    return (unit * factor * 10**power for power in count() for factor in (1, 2, 4))
