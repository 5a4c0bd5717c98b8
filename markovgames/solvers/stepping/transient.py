"""Where play is at a time, and what it has collected by then."""

import math
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask, Vector, csr
from markovgames.numbers import Number
from markovgames.numbers.floats import HEADROOM, SAFE_MIN, TINY, UNIT
from markovgames.numbers.values import Values, out_of_range
from markovgames.solvers.graph.structure import analyse, distances
from markovgames.solvers.stepping.continuous import TERMS, Exponential, Poisson
from markovgames.solvers.stepping.moves import Accuracy, Moves, earliest_arrivals, sum_by
from markovgames.solvers.stepping.powers import Leaps
from markovgames.solvers.stepping.routes import Routes
from markovgames.solvers.stepping.rows import NEVER
from markovgames.solvers.stepping.stepper import WHAT, Forecast, Stepper
from markovgames.solvers.stepping.unit_chain import nodes_by_state


class Time(NamedTuple):
    """A whole number of ticks or, if `continuous`, the mean of a Poisson number of them."""

    ticks: float
    continuous: bool = False

    @property
    def last_tick(self) -> int:
        return Poisson.window(self.ticks)[1] if self.continuous else int(self.ticks)


def occupancy(moves: Moves, start: int, time: Time, likely_end: Forecast) -> Values:
    """The chance of each state at a time. A move under way counts as the state that it left.

    A chance that is too small for a float becomes the smallest one, so 0 means "cannot happen".
    """
    routes = Routes(moves, start)
    if routes.is_near(time.last_tick, routes.forwards) or not routes.can_square:
        chances, accuracy = _occupancy_by_stepping(routes, start, time, likely_end)
    else:
        chances, accuracy = _occupancy_by_squaring(routes, start, time)
    if not moves.in_floats:
        return Values(chances, accuracy.relative)
    lost = ~(accuracy.absolute <= UNIT * np.maximum(chances, SAFE_MIN)) | ~np.isfinite(chances)
    if not chances.all() and _can_underflow(moves, time):
        possible = _may_be_occupied(routes, time)
        chances, lost = np.where(possible, np.maximum(chances, TINY), chances), lost & possible
    bound = accuracy.relative + UNIT
    return Values(np.minimum(chances, 1.0), bound, lost if lost.any() else None, accuracy.absolute)


def collected(moves: Moves, payments: Vector, time: Time, likely_end: Forecast) -> Values:
    """By state: the expected sum of the `payments` on the moves that end by a time.

    The payments are by edge, and not negative.
    """
    size = 2.0 ** min(math.frexp(payments.max(initial=0))[1], 1023) if moves.in_floats else None
    paid, payments = payments.astype(bool), payments if size is None else payments / size
    routes = Routes(moves)
    stepper = Stepper(moves, False, routes.cycles, payments)
    if routes.is_near(time.last_tick, stepper) or not routes.can_square:
        total, accuracy = _collected_by_stepping(stepper, time, likely_end)
    else:
        total, accuracy = _collected_by_squaring(routes, stepper, payments, time)
    if size is None:
        return Values(total, accuracy.relative)
    lost = ~(accuracy.absolute <= UNIT * total) | out_of_range(total * size)
    if lost.any():
        in_time = may_take(moves, paid, time)
        lost &= in_time if time.ticks else total != 0
    bound = accuracy.relative + 3 * UNIT
    return Values(total * size, bound, lost if lost.any() else None, accuracy.absolute * size)


def _can_underflow(moves: Moves, time: Time) -> bool:
    """Whether a path that is possible by this time could be too unlikely for a float."""
    if time.continuous:
        return True
    in_a_tick = 1
    if not moves.ticks.all():  # a path needs to pass no state twice within a tick
        components = moves.free_components()
        in_a_tick = components.depth * int(np.diff(components.starts).max())
    length = min(time.ticks + 1, NEVER) * in_a_tick
    return length * math.log(moves.chances.min(initial=1)) < math.log(SAFE_MIN)


def _may_be_occupied(routes: Routes, time: Time) -> Mask:
    """All the states that play can be in at a time, and in rare cases a few more."""
    moves, stays = routes.moves, nodes_by_state(routes.moves)
    if time.continuous:
        return (stays > 0) & (routes.earliest < (math.inf if time.ticks else 1))
    components = analyse(moves.indptr, moves.indices, moves.stops)[0]
    labels = components.labels(len(moves))
    on_cycles = np.unique(moves.sources[labels[moves.sources] == labels[moves.indices]])
    lasting = distances(moves.indptr, moves.indices, on_cycles) >= 0
    lasting |= components.depth * math.log(moves.chances.min(initial=1)) < math.log(SAFE_MIN)
    period, phases = routes.phases
    in_phase = (int(time.ticks) % period - phases) % period < stays
    return (routes.earliest <= min(time.ticks, NEVER)) & (moves.stops | lasting & in_phase)


def may_take(moves: Moves, paid: Mask, time: Time) -> Mask:
    """The states from which one of the `paid` moves can end by a time."""
    n = len(moves)
    targets = np.where(paid, n, moves.indices)
    order = np.argsort(targets, kind="stable")
    indptr = csr.offsets(np.bincount(targets, minlength=n + 1))
    backwards = earliest_arrivals(indptr, moves.sources[order], moves.ticks[order], n)
    last = NEVER if time.continuous and time.ticks else min(time.ticks, NEVER)
    return backwards[:n] <= last


def _occupancy_by_stepping(
    routes: Routes, start: int, time: Time, likely_end: Forecast
) -> tuple[Vector, Accuracy]:
    moves, stepper, arithmetic = routes.moves, routes.forwards, routes.moves.arithmetic
    impulse = arithmetic.zeros(len(moves))
    impulse[start] = moves.scale
    counts = _Counts(time, arithmetic.zero)
    stopped, moving = arithmetic.zeros(len(moves)), arithmetic.zeros(len(moves))
    for stretch in stepper.run(impulse, time.last_tick, likely_end):
        ticks, rows = stretch.new_rows()
        stopped += counts.sum_so_far(ticks, rows[:, : len(moves)])
        if time.continuous:  # every stay lasts one tick, so arrivals then are all that is there
            moving += counts.sum_at_the_time(ticks, rows[:, : len(moves)])
    if time.continuous:
        moving[moves.sources[moves.ticks == 0]] = 0
    else:
        sources, _, chances = stepper.under_way(stretch)
        moving = sum_by(sources, chances, len(moves), arithmetic)
    widest = int(np.diff(moves.indptr).max())
    relative, absolute = stepper.accuracy(stretch)
    accuracy = Accuracy(relative + counts.error + widest * arithmetic.unit, absolute)
    return _unscaled(moves, np.where(moves.stops, stopped, moving)), accuracy


def _collected_by_stepping(
    stepper: Stepper, time: Time, likely_end: Forecast
) -> tuple[Vector, Accuracy]:
    moves, arithmetic = stepper.moves, stepper.moves.arithmetic
    nothing = arithmetic.zeros(len(moves))
    counts, total = _Counts(time, arithmetic.zero), nothing.copy()
    for stretch in stepper.run(nothing, time.last_tick, likely_end):
        ticks, rows = stretch.new_rows()
        total += counts.sum_so_far(ticks, rows[:, : len(moves)])
    relative, absolute = stepper.accuracy(stretch)
    return _unscaled(moves, total), Accuracy(relative + counts.error, absolute * stretch.steps)


class _Counts:
    """Sums rows of ticks, each weighted by the chance that the clock has got that far."""

    def __init__(self, time: Time, zero: Number) -> None:
        self._time, self._zero = time, zero
        self._poisson: Poisson | None = None
        self.error = 0.0

    def sum_so_far(self, ticks: Vector, rows: Vector) -> Vector:
        if (poisson := self._weights(ticks)) is None:
            return rows.sum(axis=0, initial=self._zero)
        return poisson.at_least(ticks) @ rows

    def sum_at_the_time(self, ticks: Vector, rows: Vector) -> Vector:
        poisson = self._weights(ticks)
        return np.zeros(rows.shape[1]) if poisson is None else poisson.exactly(ticks) @ rows

    def _weights(self, ticks: Vector) -> Poisson | None:
        """Made only once they matter, since play may die out long before."""
        time = self._time
        if time.continuous and self._poisson is None:
            first, end = Poisson.window(time.ticks)
            if ticks.max(initial=0) >= min(first, NEVER):
                budget.check_memory(32 * (end - first), WHAT)
                self._poisson = Poisson(time.ticks)
                self.error = 2 * self._poisson.error
        return self._poisson


def _unscaled(moves: Moves, values: Vector) -> Vector:
    return values / HEADROOM if moves.in_floats else values


def _occupancy_by_squaring(routes: Routes, start: int, time: Time) -> tuple[Vector, Accuracy]:
    moves, chain = routes.moves, routes.unit_chain
    exponential = Exponential(routes) if time.continuous else None
    powers = exponential.powers if exponential else routes.powers
    row, done, products = Leaps(powers, chain.landing(start), moves.scale).row(int(time.ticks))
    if exponential:
        row = exponential.after(row, time.ticks % 1)
    chances = _unscaled(moves, sum_by(chain.owners, row, len(moves), moves.arithmetic))
    return chances, _accuracy(routes, exponential, done, products)


def _collected_by_squaring(
    routes: Routes, stepper: Stepper, payments: Vector, time: Time
) -> tuple[Vector, Accuracy]:
    moves, chain = routes.moves, routes.unit_chain
    first = stepper.begin(moves.arithmetic.zeros(len(moves)))
    at_once = _unscaled(moves, first.values[1, : len(moves)])  # by free moves alone
    column = chain.ending_next(payments + at_once[moves.indices])
    last, exponential = moves.arithmetic.zeros(len(chain)), None
    if time.continuous:
        exponential = Exponential(routes)
        column, last = (exponential.collected(column, part) for part in (1.0, time.ticks % 1))
    powers = exponential.powers if exponential else routes.powers
    later, done, products = powers.accumulate(column, int(time.ticks), last)
    relative, absolute = _accuracy(routes, exponential, done, products)
    absolute *= routes.cycles.visits * float(min(done + 1, 2**1000))
    return at_once + chain.on_arrival(later), Accuracy(relative, absolute)


def _accuracy(
    routes: Routes, exponential: Exponential | None, count: int, products: int
) -> Accuracy:
    moves, chain = routes.moves, routes.unit_chain
    if moves.arithmetic.exact:
        return Accuracy()
    powers = exponential.powers if exponential else routes.powers
    relative, absolute = powers.accuracy(count + 1, products, SAFE_MIN)
    relative += 3 * chain.error + len(chain) * moves.arithmetic.unit
    if exponential:
        relative, absolute = relative + exponential.error_in(count), absolute * TERMS
    return Accuracy(relative, absolute + routes.forwards.underflow(count))
