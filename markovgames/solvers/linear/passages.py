"""The expected time from each state to each, with no subtraction.

The textbook's formula takes differences of a fundamental matrix, and loses every digit on a stiff
chain. Elimination for one target after another is accurate, and repeats nearly all its work. So
the targets share it: eliminate one half of the states, which leaves the chain as it is seen on
the other half; find the times within that half in the same way; and substitute back for all of
its targets at once. That costs a few times one dense elimination.

For each target, these steps are one elimination of all the other states, so its bound holds.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask, Vector
from markovgames.numbers.arithmetic import Arithmetic, Floats
from markovgames.numbers.floats import SAFE_MIN
from markovgames.numbers.retry import Inconclusive
from markovgames.numbers.values import INFINITE, Values, marked
from markovgames.progress import Progress
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.exact_work import ExactWork

WHAT = "finding the passage times"
OBJECT_COST = 100  # of an operation on numbers that are no floats, in units of the work limit
NEVER, TIME = -2, -1  # the last two columns of a row


class _Times(NamedTuple):
    """By state and target. `lower` and `upper` are the most entries of L and U for any target."""

    x: Vector
    infinite: Mask
    lower: int
    upper: int


def passage_times(rows: Vector, edges: int, arithmetic: Arithmetic) -> Values:
    """The matrix of times, flattened.

    Args:
        rows: For each of n states its n weights, a 0, and the time of its move, scaled like them.
        edges: How many edges were summed into the weights.
        arithmetic: That of `rows`.

    Raises:
        Inconclusive: A float left its range on the way.
    """
    n = len(rows)
    if isinstance(arithmetic, Floats) and not (
        np.isfinite(rows).all() and rows.min(where=rows > 0, initial=1) >= SAFE_MIN
    ):
        raise Inconclusive
    try:
        with np.errstate(all="raise"), Progress(WHAT, n) as progress:
            times = _Halving(arithmetic, progress).times(rows)
    except FloatingPointError:
        raise Inconclusive from None
    roundings = float(bounds.roundings(n, edges + 2 * n, times.lower, times.upper))
    if not isinstance(arithmetic, Floats):
        roundings *= n  # as its pivots are not summed with one rounding
    special = marked(times.infinite.ravel(), INFINITE)
    return Values(times.x.ravel(), bounds.compound(arithmetic.unit * roundings), special=special)


class _Halving:
    def __init__(self, arithmetic: Arithmetic, progress: Progress) -> None:
        self._arithmetic, self._progress = arithmetic, progress
        self._exact_work, self._work, self._targets = ExactWork(WHAT), 0.0, 0

    def times(self, rows: Vector) -> _Times:
        n = len(rows)
        x, infinite = self._arithmetic.zeros(n * n).reshape(n, n), np.zeros((n, n), bool)
        if n == 1:
            self._targets += 1
            self._progress.update(self._targets)
            return _Times(x, infinite, 0, 0)
        lower = upper = 0
        first, second = np.split(np.arange(n), [n // 2])
        for others, targets in ((first, second), (second, first)):
            order = np.append(others, targets)
            half = self._to_the_last(rows[np.ix_(order, np.r_[order, NEVER, TIME])], len(targets))
            x[np.ix_(order, targets)], infinite[np.ix_(order, targets)] = half.x, half.infinite
            lower, upper = max(lower, half.lower), max(upper, half.upper)
        return _Times(x, infinite, lower, upper)

    def _to_the_last(self, rows: Vector, count: int) -> _Times:
        """From every state to each of the last `count`."""
        n, others = len(rows), len(rows) - count
        lower = sum(self._eliminate(rows, state) for state in range(others))
        inner = self.times(rows[others:, others:])
        x = self._arithmetic.zeros(n * count).reshape(n, count)
        infinite, upper = np.zeros((n, count), bool), 0
        x[others:], infinite[others:] = inner.x, inner.infinite
        for state in reversed(range(others)):  # x[i] = time[i] + the sum of U[i, j] x[j]
            row = rows[state]
            onward = state + 1 + np.flatnonzero(row[state + 1 : NEVER])
            if len(onward):
                x[state] = (row[onward, None] * x[onward]).sum(axis=0) + row[TIME:]
            infinite[state] = infinite[onward].any(axis=0) | bool(row[NEVER])
            upper += len(onward) + 1
            self._spend(len(onward) * count, x[state])
        return _Times(x, infinite, inner.lower + lower, inner.upper + upper)

    def _eliminate(self, rows: Vector, state: int) -> int:
        """Divide a row by its pivot, and substitute it into the later rows. Returns their count."""
        row, arithmetic = rows[state], self._arithmetic
        weights = row[state + 1 : TIME]
        weights = weights[np.flatnonzero(weights)]
        if not len(weights):  # play that comes here never gets to any later state
            row[NEVER] = arithmetic.one
        else:
            pivot = math.fsum(weights) if isinstance(arithmetic, Floats) else weights.sum()
            row[state + 1 :] /= np.full(1, pivot, row.dtype)
        columns = state + 1 + np.flatnonzero(row[state + 1 :])
        later = state + 1 + np.flatnonzero(rows[state + 1 :, state])
        if isinstance(arithmetic, Floats) and 4 * len(columns) > len(row) - state:
            rows[later, state + 1 :] += rows[later, state, None] * row[state + 1 :]
        else:
            rows[np.ix_(later, columns)] += rows[later, state, None] * row[columns]
        self._spend(len(later) * len(columns), row[columns])
        return len(later)

    def _spend(self, operations: int, latest: Vector) -> None:
        self._work += operations * (1 if isinstance(self._arithmetic, Floats) else OBJECT_COST)
        budget.check_work(self._work, WHAT)
        if self._arithmetic.exact and operations > 100:
            self._exact_work.spend(operations, latest[:3], 0)
