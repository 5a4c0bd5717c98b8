"""Continuous time, by uniformisation (Jensen, 1953).

Let a clock tick at random, as a Poisson process whose rate is above that of every state. At each
tick a state is left with the chance (its rate) / (the clock's rate). That makes a chain in whole
ticks, and any chance at time t is its chance after N ticks, averaged over the Poisson number N.
Where N is too large to step to, the chain's move over one mean tick is a matrix to square.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Reals, csr
from markovgames.numbers.floats import HEADROOM, LARGEST, TINY, UNDERFLOW_ALLOWANCE, UNIT
from markovgames.solvers.stepping.moves import NEGLIGIBLE, Accuracy, Matrix, Moves
from markovgames.solvers.stepping.powers import Leaps, Powers
from markovgames.solvers.stepping.routes import Routes
from markovgames.solvers.stepping.rows import NEVER
from markovgames.solvers.stepping.stepper import WHAT
from markovgames.solvers.stepping.table import Point
from markovgames.solvers.stepping.totals import Totals

SLACK = 1.125  # of the clock's rate over the fastest state's, so that 1 - their ratio is accurate
SERIES_ERROR = 6
TERMS = 180  # of a Poisson distribution with a mean of at most 1; the rest is below any float


def uniformised(moves: Moves, stays: Reals) -> tuple[Moves, float]:
    """The chain in ticks, and the clock's rate.

    `stays` are the mean stays by state. A state that has one has moves of one tick.
    """
    timed = np.flatnonzero((stays > 0) & ~moves.stops)
    mean_tick = float(stays[timed].min()) / SLACK if len(timed) else 1.0
    leaving = np.ones(len(moves))
    leaving[timed] = mean_tick / stays[timed]
    lengths = np.diff(moves.indptr)
    chances = np.maximum(moves.chances * np.repeat(leaving, lengths), TINY)
    places = moves.indptr[timed]
    lengths[timed] += 1
    ticking = Moves(
        csr.offsets(lengths),
        np.insert(moves.indices, places, timed),
        np.insert(chances, places, 1 - leaving[timed]),
        np.insert(moves.ticks, places, 1),
        moves.arithmetic,
        moves.input_error + 20 * UNIT,
    )
    return ticking, 1 / mean_tick


class Poisson:
    """The `chances` of the counts from `first` on. All other counts are below the range of floats.

    Each chance comes from its neighbour nearer the mode, and then all are scaled to sum to 1.
    """

    def __init__(self, mean: float) -> None:
        self.first, self.end = self.window(mean)
        mode = int(mean)
        up = np.cumprod(np.append(HEADROOM, mean / np.arange(mode + 1, self.end)))
        down = np.cumprod(np.append(HEADROOM, np.arange(mode, self.first, -1) / mean))
        weights = np.append(down[:0:-1], up)
        self.chances = weights / weights.sum()
        self.error = 4 * UNIT * (len(weights) + 10)

    @staticmethod
    def window(mean: float) -> tuple[int, int]:
        spread = 39 * math.sqrt(mean)
        return max(int(mean - spread), 0), int(mean + spread) + 2 * TERMS

    def exactly(self, counts: Indices) -> Reals:
        places = np.clip(counts - self.first + 1, 0, len(self.chances) + 1)
        return np.r_[0.0, self.chances, 0.0][places]

    def at_least(self, counts: Indices) -> Reals:
        places = np.clip(counts - self.first, 0, len(self.chances))
        return np.r_[1.0, np.cumsum(self.chances[:0:-1])[::-1], 0.0][places]


class Exponential:
    """The unit chain's move over one mean tick, its `powers`, and its move over less than that."""

    def __init__(self, routes: Routes) -> None:
        from scipy.sparse import csr_array, eye_array

        chain = routes.unit_chain
        self._tick, self._transposed = chain.matrix, chain.matrix.T.tocsr()
        identity = eye_array(len(chain), format="csr") * HEADROOM
        matrix, work = identity, 0.0
        for count in range(TERMS, 0, -1):  # Horner's rule for exp(tick), scaled
            matrix = self._tick @ matrix / count + identity
            if not isinstance(matrix, np.ndarray):
                matrix.data[matrix.data < NEGLIGIBLE] = 0
                matrix.eliminate_zeros()
                if matrix.nnz > len(chain) ** 2 / 4:
                    matrix, identity = matrix.toarray(), identity.toarray()
            budget.check_work(work := work + matrix.size * self._tick.nnz / len(chain) / 4, WHAT)
        widest = int(max(np.diff(each.indptr).max() for each in (self._tick, self._transposed)))
        term_error = chain.error + (widest + 4) * UNIT
        self.error = TERMS * term_error  # of any one entry
        step = csr_array(matrix) / (HEADROOM * math.e)
        # Term k is off by k times `term_error`, but is as rare as k ticks are. Over many steps
        # only the mean square of that counts, which is below that of `SERIES_ERROR` terms.
        self.powers = Powers(step, chain.stops, routes.moves.arithmetic, SERIES_ERROR * term_error)

    def error_in(self, steps: int) -> float:
        """What to add to the bound of `powers`: the series at both ends and, while the steps are
        too few to average, each of them."""
        return self.error * (2 + steps * (steps < 1500))

    def after(self, row: Reals, time: float) -> Reals:
        """Where play is after a `time` of at most one mean tick."""
        return _series(self._transposed, row, Poisson(time).exactly(np.arange(TERMS)))

    def collected(self, column: Reals, time: float) -> Reals:
        """What is collected in such a time, if `column` is what the next tick brings."""
        return _series(self._tick, column, Poisson(time).at_least(np.arange(1, TERMS + 1)))


def _series(matrix: Matrix, vector: Reals, weights: Reals) -> Reals:
    """The sum of weights[k] * matrix^k @ vector."""
    total = np.zeros(len(vector))
    for weight in np.trim_zeros(weights, "b")[::-1]:
        total = matrix @ total + weight * vector
    return total


class ContinuousTotals:
    """As `Totals`, for times in mean ticks. A point's `pmf` is the density."""

    def __init__(self, ticks: Totals) -> None:
        self.ticks = ticks

    def at(self, time: float) -> Point:
        totals = self.ticks
        first, end = Poisson.window(min(time, LARGEST / 2))
        if not totals.is_stepped_to(end):
            if totals.has_underflowed(first):
                return totals.at(first)
            if (tail := totals.geometric_tail(first // 2)) and tail.rate < 0.01:
                # Counts before the tail's beginning are too unlikely to matter. A mixture of
                # (1 - h) ** N over a Poisson N is exp(-h * time).
                hazard = float(tail.hazards[0])
                decay = hazard * time - tail.begin * tail.rate
                left = tail.tail * math.exp(-decay)
                cdf = totals.at(0).cdf + tail.gained - tail.tail * math.expm1(-decay)
                relative, absolute = tail.accuracy(decay)
                return Point(left * hazard, cdf, left, Accuracy(2 * relative, absolute))
            if totals.routes.can_square:
                return self._by_squaring(time)
            totals.at(min(end, NEVER))  # refuses before the weights are made, if it is too far
        counts = Poisson(time)
        ticks = totals.between(counts.first, counts.end + 1)
        columns = ticks.pmf[1:], ticks.cdf[:-1], ticks.tail[:-1]
        density, cdf, later = (float((counts.chances * each).sum()) for each in columns)
        relative = ticks.accuracy.relative + counts.error
        absolute = ticks.accuracy.absolute + UNDERFLOW_ALLOWANCE * len(counts.chances)
        return Point(density, cdf, later, Accuracy(relative, absolute))

    def first(self, passes: Callable[[Point], bool], fewest: Callable[[], float]) -> float:
        """The first time that `passes`, to the last digit. It is no less than `fewest()`."""
        if passes(self.at(0.0)):
            return 0.0
        low, high, foreseen = 0.0, 1.0, False
        while not passes(self.at(high)):
            if not foreseen and not self.ticks.is_stepped_to(high):
                foreseen = True
                self.at(fewest())
            low, high = high, high * (2 if self.ticks.routes.can_square else 1.25)
            if high == math.inf:
                return high
        while low < (middle := (low + high) / 2 if low else high / 256) < high:
            low, high = (low, middle) if passes(self.at(middle)) else (middle, high)
        return high

    @cached_property
    def _far(self) -> tuple[Exponential, Leaps]:
        exponential = Exponential(self.ticks.routes)
        return exponential, Leaps(exponential.powers, self.ticks.columns[0], HEADROOM)

    def _by_squaring(self, time: float) -> Point:
        totals, (exponential, leaps) = self.ticks, self._far
        row, done, products = leaps.row(int(time))
        row = exponential.after(row, time % 1)
        _, later, next_tick = totals.columns
        scaled = (row * next_tick).sum(), row[totals.goal_node], (row * later).sum()
        density, cdf, tail = (float(each) / HEADROOM for each in scaled)
        least = min((chance for chance in (density, cdf, tail) if chance), default=1.0)
        relative, absolute = exponential.powers.accuracy(done + 1, products, least)
        absolute = absolute * TERMS + totals.routes.forwards.underflow(time)
        return Point(density, cdf, tail, Accuracy(relative + exponential.error_in(done), absolute))
