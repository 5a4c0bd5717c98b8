"""A distribution as a table of the chance of at most each value, for a page to read from.

The page works out its bars from this, and answers for any number that its reader types. The table
has every value if they are few. Otherwise it has the edges of the bars, and enough values between
them that the chance rises little from one to the next.
"""

import contextlib
import math
from fractions import Fraction
from itertools import pairwise

import numpy as np

from markovgames.errors import LimitError
from markovgames.questions.distributions.distribution import Distribution
from markovgames.reports.data import Curve
from markovgames.reports.histogram import Listed, bar_width, quantile_of_finite, shown_range
from markovgames.reports.wording import as_float

PAGE_BARS = 90
FAR_TAIL = 4e-4  # the table goes on until only this much is left
MOST_HALVINGS = 80
DIGITS = 9


def curve(distribution: Distribution | Listed, most_entries: int) -> Curve:
    """With at most about this many entries."""
    spacing = Fraction(distribution.spacing)
    low, high = shown_range(distribution)
    far = max(high, quantile_of_finite(distribution, 1 - FAR_TAIL))
    least, most = (as_float(distribution.ppf(level)) for level in (0, 1))
    table = _Table(distribution)
    if isinstance(distribution, Listed) and 2 * len(distribution.values) <= most_entries:
        table.add({value - step for value in distribution.fractions for step in (0, spacing)})
    elif spacing and (far - low) / spacing <= most_entries:
        first = low if least is None else round(Fraction(least) / spacing) * spacing
        first = max(first, far - most_entries * spacing)
        table.add({spacing * i for i in range(first // spacing - 1, far // spacing + 1)})
    else:
        table.add(_edges(low, far, bar_width(low, high, spacing, PAGE_BARS), spacing) | {far})
        with contextlib.suppress(LimitError):  # the page then gives a range between two entries
            table.refine(rise=2 / most_entries)
    values, ceiling = sorted(table.at_most), 1 - 10**-DIGITS  # only `most` is certain
    finite = float(distribution.cdf(np.array([math.inf]))[0]) if distribution.never else 1
    return Curve(
        float(spacing),
        [_short(value / (spacing or 1)) for value in values],
        [min(float(f"{table.at_most[value]:.{DIGITS}g}"), ceiling) for value in values],
        least,
        most,
        min(finite, ceiling),
        (float(low), float(high)),
    )


def _edges(low: Fraction, high: Fraction, width: Fraction, spacing: Fraction) -> set[Fraction]:
    """The last value of each bar, also of the wider bars that two settings may have to share."""
    step = width / 2 if not spacing or width % (2 * spacing) == 0 else width
    first = low // width * width // step
    count = min(high // step + 3 - first, 4 * PAGE_BARS)
    return {step * i - spacing for i in range(first, first + count)}


class _Table:
    def __init__(self, distribution: Distribution | Listed) -> None:
        self._distribution, self._spacing = distribution, Fraction(distribution.spacing)
        self.at_most: dict[Fraction, float] = {}

    def add(self, values: set[Fraction]) -> None:
        ordered = sorted(values)
        chances = self._distribution.cdf(np.array(ordered, dtype=object))
        self.at_most.update(zip(ordered, map(float, chances)))

    def refine(self, rise: float) -> None:
        """Halve each gap over which the chance rises by more than this."""
        for _ in range(MOST_HALVINGS):
            middles = {
                (a + b) // (2 * self._spacing) * self._spacing if self._spacing else (a + b) / 2
                for a, b in pairwise(sorted(self.at_most))
                if b - a > self._spacing and self.at_most[b] - self.at_most[a] > rise
            }
            if not middles:
                return
            self.add(middles)


def _short(number: Fraction) -> float:
    """As JSON writes it most briefly."""
    return int(number) if number.denominator == 1 and abs(number) < 2**53 else float(number)
