"""`Finishing`: when play reaches its goal, in ticks and in one arithmetic.

Distributions and races both read it, through a `Retry`: it raises `Inconclusive` for whatever its
arithmetic cannot tell.
"""

import enum
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask, csr
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Floats
from markovgames.numbers.floats import ACCURATE_CHANCE, LARGEST, UNIT
from markovgames.numbers.retry import Inconclusive
from markovgames.numbers.values import Values
from markovgames.questions.distributions.moments import variance
from markovgames.questions.distributions.paths import Paths
from markovgames.questions.hitting import probabilities
from markovgames.questions.length import times
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.ticks import Grid, moves_among
from markovgames.solvers.stepping.continuous import ContinuousTotals
from markovgames.solvers.stepping.mode import find_mode
from markovgames.solvers.stepping.moves import Accuracy
from markovgames.solvers.stepping.table import Point
from markovgames.solvers.stepping.totals import Outlook, Totals

Kind: TypeAlias = Literal["pmf", "cdf", "sf"]
CLOSE = 10**6  # a quantile that is known to one part in this many is good enough to report


class Chance(NamedTuple):
    value: Number  # as users get it
    error_bound: float


class Certainty(enum.Enum):
    """How far rounding lets a quantile be told from its neighbours."""

    DECIDED = enum.auto()
    CLOSE = enum.auto()
    UNDECIDED = enum.auto()


class Quantile(NamedTuple):
    tick: float
    certainty: Certainty


class Finishing:
    """`finite` and `never` are the chances of reaching the goal and of not, out of `whole`.

    A tick is the largest unit that divides all durations or, if `unit_ticks`, one unit of time.
    In continuous time it is 1 / `rate`, and ticks are real numbers.
    """

    def __init__(self, paths: Paths, arithmetic: Arithmetic, unit_ticks: bool = False) -> None:
        self.paths, self.arithmetic, self._unit_ticks = paths, arithmetic, unit_ticks
        self._chances = chances = probabilities(paths.query, arithmetic, paths.goal)
        if chances.is_lost(paths.start):
            raise Inconclusive
        self.finite = self.whole = chances.x[paths.start]
        self.never, self._error = arithmetic.zero, 3 * chances.bound + 4 * arithmetic.unit
        self._underflow = _underflow(chances, paths.live)
        if not paths.must_finish:
            self.whole, self.never = arithmetic.one, arithmetic.one - self.finite
            if not arithmetic.exact:  # where the subtraction would cancel
                misses = chances_of_missing(paths, arithmetic)
                self.never, self._error = misses.x[paths.start], self._error + misses.bound
                self._underflow += _underflow(misses, paths.start)

    @cached_property
    def _totals_and_rate(self) -> tuple[Totals, float]:
        paths, arithmetic, chain = self.paths, self.arithmetic, self.paths.query.chain
        live, (ticks, spacing) = paths.live, paths.clock
        count = int(live.sum()) + 2  # then one stop for the goal, and one for all that miss it
        places = np.where(paths.goal, count - 2, count - 1).astype(csr.INDEX)
        places[live] = np.arange(count - 2)
        if self._unit_ticks and spacing > 1:
            ticks, spacing = ticks * int(spacing), Fraction(1)
        moves, rate = moves_among(chain, arithmetic, Grid(ticks, spacing), live, places, count)
        finishing = np.append(self._chances.x[live], arithmetic.indicator(np.array([True, False])))
        outlook = partial(_outlook, paths, arithmetic, rate, int(moves.ticks.max(initial=1)))
        return Totals(moves, int(places[paths.start]), count - 2, finishing, outlook), rate

    @property
    def totals(self) -> Totals:
        return self._totals_and_rate[0]

    @property
    def rate(self) -> float:
        """Ticks in a unit of time."""
        return self._totals_and_rate[1]

    @cached_property
    def _source(self) -> Totals | ContinuousTotals:
        return ContinuousTotals(self.totals) if self.paths.query.chain.continuous else self.totals

    def accuracy(self, of_stepping: Accuracy) -> Accuracy:
        """With the errors of the chances of finishing added."""
        return Accuracy(of_stepping.relative + self._error, of_stepping.absolute + self._underflow)

    def chance(self, kind: Kind, tick: float) -> Chance:
        """At a whole tick, or an infinite one. In continuous time, `tick` is a time."""
        point = self._point(tick)
        value = self._read(kind, point)
        if self.arithmetic.exact:
            return Chance(self.arithmetic.export(value), 0.0)
        self._require_range(value, point.accuracy)
        bound = self.accuracy(point.accuracy).relative + 2 * UNIT
        if kind == "pmf" and self.paths.query.chain.continuous:
            return Chance(float(value) * self.rate, bound)
        return Chance(min(float(value), 1.0), bound)

    def _point(self, tick: float) -> Point:
        zero = self.arithmetic.zero
        if tick < 0:
            return Point(zero, zero, self.finite, Accuracy())
        if tick == math.inf:
            return Point(zero, self.finite, zero, Accuracy())
        if isinstance(self._source, ContinuousTotals):
            return self._source.at(min(float(min(tick, LARGEST)) * self.rate, LARGEST / 2))
        return self._source.at(int(tick))

    def _read(self, kind: Kind, point: Point) -> Number:
        if kind == "pmf":
            return point.pmf / self.whole
        if kind == "sf":
            return (point.tail + self.never) / self.whole
        if not self.arithmetic.exact and point.tail < point.cdf:  # the smaller is the sharper
            return (self.finite - point.tail) / self.whole
        return point.cdf / self.whole

    def _require_range(self, chance: Number, accuracy: Accuracy) -> None:
        """Underflow must be negligible beside this chance, or beside any that is promised."""
        if isinstance(self.arithmetic, Floats):
            lost = self.accuracy(accuracy).absolute / self.whole
            if not (math.isfinite(chance) and lost <= UNIT * max(chance, ACCURATE_CHANCE)):
                raise Inconclusive

    def quantile(self, share: Fraction, strict: bool) -> Quantile:
        """The first tick whose cdf is at least `share` or, if `strict`, more than it."""
        side = partial(self._side, share)
        limit = self._point(math.inf)
        if not self.paths.must_finish and side(limit) <= 0:  # at best, the very last game does it
            tick = math.inf if side(limit) < 0 or strict else self.paths.most_ticks
            decided = self.arithmetic.exact or side(limit) < 0
            return Quantile(tick, Certainty.DECIDED if decided else Certainty.UNDECIDED)

        def passes(point: Point) -> bool:
            excess = self._excess(share, point)[0]
            return bool(excess > 0 if strict else excess >= 0)

        tick = self.first(passes, share)
        if self.arithmetic.exact:
            return Quantile(tick, Certainty.DECIDED)
        self._require_range(float(min(share, 1 - share)), self._point(tick).accuracy)
        if isinstance(self._source, ContinuousTotals):
            return Quantile(tick, Certainty.DECIDED)
        for margin, certainty in ((0, Certainty.DECIDED), (tick // CLOSE, Certainty.CLOSE)):
            if side(self._point(tick - 1 - margin)) < 0 < side(self._point(tick + margin)):
                return Quantile(tick, certainty)
        return Quantile(tick, Certainty.UNDECIDED)

    def bracket(self, share: Fraction) -> tuple[float, float]:
        """Two ticks between which the quantile is proved to lie."""

        def first_with(side: int) -> float:
            if self._side(share, self._point(math.inf)) < side:
                return self.paths.most_ticks if self.paths.must_finish else math.inf
            return self.first(lambda point: self._side(share, point) >= side, share)

        return first_with(0), first_with(1)

    def first(self, passes: Callable[[Point], bool], share: Fraction) -> float:
        """The first tick, or time, that `passes`. That is about where the cdf reaches `share`."""
        found = self._source.first(passes, partial(self._fewest_ticks, float(share)))
        return found / self.rate if isinstance(self._source, ContinuousTotals) else found

    def first_reading(self, kind: Kind, value: float) -> float | None:
        """The first tick at which the cdf has come up to a float, or the sf has fallen below it,
        if that is just the float that `chance` gives on that side of the tick."""

        def passes(point: Point) -> bool:
            reading = min(float(self._read(kind, point)), 1.0)
            return reading >= value if kind == "cdf" else reading < value

        if not passes(self._point(math.inf)):
            return None
        tick = self.first(passes, Fraction(value if kind == "cdf" else 1 - value))
        return tick if self.chance(kind, tick - (kind == "sf")).value == value else None

    def _excess(self, share: Fraction, point: Point) -> tuple[Number, Number]:
        """The cdf less `share`, from the smaller of the two sides; and the size of that side."""
        if share < Fraction(1, 2):
            cdf = self._read("cdf", point)
            return cdf - self.arithmetic.number(share), cdf
        sf = self._read("sf", point)
        return self.arithmetic.number(1 - share) - sf, sf

    def _side(self, share: Fraction, point: Point) -> int:
        """1 or -1 if the cdf is certainly above or below `share`, and otherwise 0."""
        excess, size = self._excess(share, point)
        if not self.arithmetic.exact:
            relative, absolute = self.accuracy(point.accuracy)
            kind = type(self.arithmetic.one)
            if relative >= 1 or abs(excess) <= size * kind(relative) + kind(absolute) / self.whole:
                return 0
        return int(excess > 0) - int(excess < 0)

    def _fewest_ticks(self, share: float) -> float:
        """A lower bound on a quantile by Cantelli's inequality, where that could matter."""
        mean, cost = self.totals.outlook.typical, self.totals.routes.forwards.cost
        if self.arithmetic.exact or not 0 < share < 1 or mean * cost <= budget.current().max_work:
            return 0
        try:
            deviation = float(variance(self.paths, FLOATS).sqrt()) * self.rate
        except MarkovGamesError:
            return 0
        fewest = mean - deviation * math.sqrt((1 - share) / share)
        if fewest > 0 and mean < math.inf:
            return fewest
        # A length that is about exponential has no such bound, but is known by its hazard.
        return mean * share / 2 if deviation < 2 * mean < math.inf else 0

    def mode(self, last: bool) -> int:
        peak = find_mode(self.totals, last)
        if not self.arithmetic.exact:
            lost = self.totals.routes.forwards.underflow(peak.tick)
            self._require_range(peak.chance / self.whole, Accuracy(0.0, lost))
            if not peak.chance:
                raise Inconclusive
        return peak.tick


def chances_of_missing(paths: Paths, arithmetic: Arithmetic) -> Values:
    """By state: the chance of coming to a state from which the goal cannot be reached."""
    query, cut_off = paths.query, ~paths.reach.possible
    ending = Query(query.chain, query.start, query.stop | cut_off, rtol=query.rtol)
    return probabilities(ending, arithmetic, cut_off)


def _underflow(values: Values, states: Mask | int) -> float:
    """The most that underflow has changed any of these entries, where it may matter."""
    if values.lost is None:
        return 0.0
    errors = np.where(values.lost, values.underflow, 0.0)[states]
    return float(np.max(errors, initial=0))


def _outlook(paths: Paths, arithmetic: Arithmetic, rate: float, longest_move: int) -> Outlook:
    if not isinstance(arithmetic, Floats):  # which never underflow
        most = paths.most_ticks
        return Outlook(most * float(paths.clock.spacing) * rate, math.inf)
    try:
        means = times(replace(paths.query, given=paths.goal), FLOATS)
    except LimitError:
        return Outlook(0.0, math.inf)
    x = means.x if means.lost is None else np.where(means.lost, math.inf, means.x)
    longest = float(x[paths.live].max(initial=0)) * rate + longest_move
    return Outlook(float(x[paths.start]) * rate, longest)
