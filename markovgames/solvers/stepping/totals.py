"""`Totals`: the distribution of the ticks that pass until play reaches a goal."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Reals, Vector
from markovgames.numbers import Number
from markovgames.numbers.floats import HEADROOM, TINY, UNIT
from markovgames.solvers.stepping.moves import NEGLIGIBLE, Accuracy, Moves
from markovgames.solvers.stepping.powers import BLAS_SPEED, CALL_COST, Leaps
from markovgames.solvers.stepping.routes import Routes
from markovgames.solvers.stepping.rows import NEVER
from markovgames.solvers.stepping.settling import GeometricTail, Settling
from markovgames.solvers.stepping.stepper import WHAT
from markovgames.solvers.stepping.table import Point, Table

# By Markov's inequality a tail shrinks by the factor e in e times the longest mean, so after this
# many means it is below the range of floats.
MEANS_TO_UNDERFLOW = 2100
STRIDE_LEVEL = 12  # a table from squares takes one leap for every 2 ** this many ticks
SHARP_SQUARES = 2**40  # ticks; beyond, the error bound of squaring is loose


class Outlook(NamedTuple):
    """What is known beforehand of the games that reach the goal, in ticks."""

    typical: float  # stepping is not expected to die out before this
    longest_mean: float  # the most that can be expected to remain at any moment


class Totals:
    """The chances that play from `start` reaches the stop `goal` at, by and after each tick.

    `finishing` is each state's chance of ever reaching it, and `outlook` is called only when a
    question looks costly. The route to a tick depends on that tick alone, so an answer is the same
    whatever was asked before. An interruption does no harm, but threads must take turns.
    """

    def __init__(
        self, moves: Moves, start: int, goal: int, finishing: Vector, outlook: Callable[[], Outlook]
    ) -> None:
        self.moves, self.start, self.goal, self.finishing = moves, start, goal, finishing
        self.routes, self._find_outlook = Routes(moves, start), outlook
        self._table = Table(self.routes.forwards, start, goal, finishing)

    @cached_property
    def outlook(self) -> Outlook:
        return self._find_outlook()

    def at(self, tick: int) -> Point:
        if not self.is_stepped_to(tick):
            if self.has_underflowed(tick):
                lost = self.routes.forwards.underflow(0)
                return Point(0.0, self.finishing[self.start], 0.0, Accuracy(0.0, lost))
            if tail := self.geometric_tail(tick):
                pmf, cdf, later, accuracy = self._by_formula(tail, tick, 1)
                return Point(pmf[0], cdf[0], later[0], accuracy)
            if self.routes.can_square:
                return self._by_squaring(tick)
        self._step_to(tick)
        return self._table.at(tick)

    def between(self, begin: int, end: int) -> Point:
        """Arrays for the ticks from `begin` up to `end`."""
        if self.moves.in_floats and begin > 0 and not self.is_stepped_to(begin):
            if tail := self.geometric_tail(begin):
                return self._by_formula(tail, begin, end - begin)
            if self.routes.can_square:
                return self._by_strides(begin, end)
        self._step_to(end - 1)
        return self._table.between(begin, end)

    def cost_between(self, tick: int) -> float:
        """The work that `between` spends on each tick near this one."""
        routes = self.routes
        if self.is_stepped_to(tick) or not (self.moves.in_floats and routes.can_square):
            return routes.forwards.cost
        return 2 * routes.nodes / BLAS_SPEED + (routes.nodes**2 / 8 + CALL_COST) / 2**STRIDE_LEVEL

    def first(self, passes: Callable[[Point], bool], fewest: Callable[[], float]) -> int:
        """The first tick that `passes`, as all later ones must. It is known to be no less than
        `fewest()`, by which a hopeless search is refused early."""
        if passes(self.at(0)):
            return 0
        # Probes are 1 more than round binary numbers, which squaring reaches in few products.
        low, high, foreseen = -1, 0, False
        while not passes(self.at(high + 1)):
            if not foreseen and self._table.stretch.work > budget.current().max_work / 25:
                foreseen = True
                self.at(int(min(fewest(), NEVER)))
            low, high = high, high + (high if high >> 32 else 1 << max(high.bit_length() - 4, 0))
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if passes(self.at(middle + 1)) else (middle, high)
        return high + 1

    def error_bound(self) -> float:
        """One relative bound for every tick and route, which hardly any will miss.

        A hundred times that of stepping until the tail underflows covers a geometric tail too.
        """
        routes, ticks = self.routes, min(MEANS_TO_UNDERFLOW * self.outlook.longest_mean, 1e30)
        bound = 1e-6
        if not routes.cycles.system:
            bound = min(bound, 100 * routes.forwards.rounding(ticks, ticks))
        if routes.can_square and not self.is_stepped_to(ticks):
            bound = max(bound, 5 * routes.powers.accuracy(int(ticks), 1000, TINY).relative)
        return bound

    def has_underflowed(self, tick: float) -> bool:
        """Whether the tail is known, without stepping, to be below the range of floats."""
        if not self.moves.in_floats or tick < MEANS_TO_UNDERFLOW:
            return False
        return tick > MEANS_TO_UNDERFLOW * self.outlook.longest_mean

    def is_stepped_to(self, tick: float) -> bool:
        return self.routes.is_near(tick, self.routes.forwards)

    def _step_to(self, tick: int) -> None:
        self._table.extend(tick, lambda: self.outlook.typical)

    # Far ahead

    @cached_property
    def columns(self) -> tuple[Vector, Vector, Vector]:
        """By node of the unit chain: the chance of being there at tick 0, of finishing later, and
        of finishing at the next tick."""
        chain, targets = self.routes.unit_chain, self.moves.indices
        at_goal = self.moves.arithmetic.indicator(chain.owners == self.goal)
        at_once = chain.on_arrival(at_goal)
        later = chain.under_way(self.finishing[targets])
        return chain.landing(self.start), later, chain.ending_next(at_once[targets])

    @cached_property
    def goal_node(self) -> int:
        return int(np.searchsorted(self.routes.unit_chain.owners, self.goal))

    def geometric_tail(self, tick: int) -> GeometricTail | None:
        """A formula for the ticks from this one on, if one is found at a small part of the cost
        of any other route."""
        routes, limit = self.routes, budget.current().max_work
        if not self.moves.in_floats:
            return None
        work, patient_work = limit / 20, limit
        if routes.can_square:
            work = max(routes.squaring_work / 12, 2e8 * (tick > SHARP_SQUARES))
            patient_work = 4 * work
        cost, stepping = Settling.cost(routes), min(tick, NEVER) * routes.forwards.cost
        most = min(min(tick, NEVER) / 8, stepping / 3 / cost, patient_work / cost)
        if most < 8 + 2 * int(self.moves.ticks.max(initial=0)):
            return None
        earliest = routes.earliest[self.goal]  # before which the start has no hazard at all
        if earliest >= most:
            return None
        return self._settling.tail(max(work / cost, 2 * earliest), most)

    @cached_property
    def _settling(self) -> Settling:
        return Settling(self.routes, *self.columns, self.routes.unit_chain.error)

    def _by_formula(self, tail: GeometricTail, first: int, count: int) -> Point:
        decay = tail.decay(first - 1, count + 1)
        left = tail.tail * np.exp(-decay)
        cdf = self._table.at(0).cdf + tail.gained - tail.tail * np.expm1(-decay[1:])
        accuracy = tail.accuracy(decay[-1])
        return Point(left[:-1] * tail.hazard(first - 1, count), cdf, left[1:], accuracy)

    @cached_property
    def _leaps(self) -> Leaps:
        return Leaps(self.routes.powers, self.columns[0], self.moves.scale)

    @cached_property
    def _finishing_after_next(self) -> Vector:
        return self.routes.unit_chain.apply(self.columns[1])

    def _by_squaring(self, tick: int) -> Point:
        (row, done, products), scale = self._leaps.row(tick - 1), self.moves.scale
        pmf, tail = ((row * each).sum() for each in (self.columns[2], self._finishing_after_next))
        chances = pmf / scale, (row[self.goal_node] + pmf) / scale, tail / scale
        return Point(*chances, self.accuracy_of_leaps(done, products, chances))

    def accuracy_of_leaps(self, count: int, products: int, chances: tuple[Number, ...]) -> Accuracy:
        if self.moves.arithmetic.exact:
            return Accuracy()
        least = min((float(chance) for chance in chances if chance), default=1.0)
        relative, absolute = self.routes.powers.accuracy(count, products + 1, least)
        relative += 3 * self.routes.unit_chain.error
        return Accuracy(relative, absolute + self.routes.forwards.underflow(count))

    @cached_property
    def _stride_columns(self) -> tuple[Reals, Reals]:
        """By tick of a stride and by node: the chance of finishing then, and later."""
        chain, (_, later, next_tick) = self.routes.unit_chain, self.columns
        budget.check_memory(16 * len(chain) << STRIDE_LEVEL, WHAT)
        pmf, tail = np.empty((2, 1 << STRIDE_LEVEL, len(chain)))
        pair = np.column_stack([next_tick, chain.matrix @ later]) * HEADROOM
        for tick in range(len(pmf)):
            pair[pair < NEGLIGIBLE] = 0
            pmf[tick], tail[tick] = pair.T
            pair = chain.matrix @ pair
        return pmf, tail

    def _by_strides(self, begin: int, end: int) -> Point:
        """A leap to the start of each stride, and one product of matrices for all within them."""
        strides = range((begin - 1) >> STRIDE_LEVEL, ((end - 2) >> STRIDE_LEVEL) + 1)
        leaps = [self._leaps.row(stride << STRIDE_LEVEL) for stride in strides]
        rows = np.array([leap[0] for leap in leaps])
        pmf, tail = (rows @ columns.T / HEADROOM / HEADROOM for columns in self._stride_columns)
        cdf = rows[:, self.goal_node, None] / HEADROOM + np.cumsum(pmf, axis=1)
        skipped = begin - 1 - (strides[0] << STRIDE_LEVEL)
        wanted = slice(skipped, skipped + end - begin)
        products = max(leap[2] for leap in leaps)
        relative, absolute = self.accuracy_of_leaps(end, products, (TINY,))
        chain = self.routes.unit_chain
        relative += (chain.error + UNIT) * 2 ** (STRIDE_LEVEL + 1) + len(chain) * UNIT
        pmf, cdf, tail = (each.ravel()[wanted] for each in (pmf, cdf, tail))
        return Point(pmf, cdf, tail, Accuracy(relative, absolute))
