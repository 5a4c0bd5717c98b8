"""Questions with a time limit. A move counts if it ends by then."""

import contextlib
import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from numbers import Real

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.chains.chain import Chain
from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError, show
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Floats
from markovgames.numbers.floats import LARGEST, TINY, UNIT
from markovgames.numbers.reading import read_number
from markovgames.numbers.values import UNDEFINED, Values, marked
from markovgames.questions.length import times
from markovgames.questions.posing.conditioning import Conditioned
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.ticks import NOT_RATIONAL, clock, moves_among, read_amount
from markovgames.solvers.graph.structure import LEAVES, analyse
from markovgames.solvers.linear.system import System
from markovgames.solvers.stepping.moves import OBJECT_COST
from markovgames.solvers.stepping.totals import MEANS_TO_UNDERFLOW
from markovgames.solvers.stepping.transient import Time, collected, may_take, occupancy

SQUARABLE = 400  # states, at most, in wide arithmetic


def read_time(value: object, name: str) -> Fraction:
    """A time that a user gives as the argument of this name."""
    with contextlib.suppress(ValueError):  # text such as "5/2"
        value = value if isinstance(value, Real) else read_number(value)
    time = None if isinstance(value, bool) else read_amount(value, name)
    if not isinstance(time, Fraction) or time < 0:
        raise MarkovGamesError(f"{name} must be a finite time of 0 or more, not {show(value)}")
    return time


def require_answerable(chain: Chain, arithmetic: Arithmetic, what: str) -> None:
    """Call this with the arithmetic that the user asked for, before any retry."""
    if chain.continuous and arithmetic.exact:
        raise MarkovGamesError(NOT_RATIONAL.format(what))


class Course:
    """The `moves` from the `moving` states of a query, with all others as stops, up to a `time`.

    The states keep their numbers.
    """

    def __init__(self, query: Query, arithmetic: Arithmetic, moving: Mask, time: Fraction) -> None:
        chain, self._query, self._moving = query.chain, query, moving
        require_answerable(chain, arithmetic, "an answer at a given time")
        grid = clock(chain, moving)
        self.time = Time(0 if chain.continuous else math.floor(time / grid.spacing))
        if not (arithmetic.exact or isinstance(arithmetic, Floats)) and len(chain) > SQUARABLE:
            work = OBJECT_COST * len(chain.indices) * min(self.time.ticks, 2**62)
            if work > budget.current().max_work / 10:  # too much for a retry after underflow
                raise FloatRangeError
        places = np.arange(len(chain), dtype=csr.INDEX)
        self.moves, self.rate = moves_among(chain, arithmetic, grid, moving, places, len(chain))
        if chain.continuous:
            mean_ticks = float(min(time, Fraction(LARGEST))) * self.rate
            self.time = Time(min(mean_ticks, LARGEST / 2), continuous=True)

    def _by_move(self, by_edge: Vector) -> Vector:
        """Amounts on the chain's edges, for `moves`. Its added loops in continuous time get 0."""
        chain, moves = self._query.chain, self.moves
        amounts = by_edge[np.repeat(self._moving, np.diff(chain.indptr))]
        if not chain.continuous:
            return amounts
        looping = np.diff(moves.indptr) > np.diff(chain.indptr) * self._moving
        original = np.ones(len(moves.indices), bool)
        original[moves.indptr[:-1][looping]] = False
        padded = np.zeros(len(original))
        padded[original] = amounts
        return padded

    @property
    def _is_over(self) -> bool:
        """Whether play has stopped by then but for a chance below the range of floats. That is
        only asked of a large chain and a distant time."""
        ticks, moves = self.time.ticks, self.moves
        if not moves.in_floats or ticks < 10 * MEANS_TO_UNDERFLOW or len(moves) < SQUARABLE:
            return False
        return ticks > 2 * MEANS_TO_UNDERFLOW * self._longest_mean

    def _until_it_stops(self, payments: Vector) -> Values:
        """As `collected`, with no time limit."""
        moves = self.moves
        amounts = csr.row_sums(moves.indptr, FLOATS.multiply(moves.chances, payments))
        return self._with_input_error(self._system().solve(amounts))

    def _where_it_stops(self) -> Values:
        """As `occupancy`, with no time limit."""
        start = FLOATS.indicator(np.arange(len(self.moves)) == self._query.start)
        values = self._with_input_error(self._system().solve_transposed(start))
        lost = None if values.lost is None else values.lost & ~self._moving
        return replace(values, x=np.where(self._moving, TINY, values.x), lost=lost)

    def _system(self) -> System:
        moves = self.moves
        components = analyse(moves.indptr, moves.indices, moves.stops, root=self._query.start)[0]
        return System(moves.indptr, moves.indices, moves.chances, components, FLOATS)

    def _with_input_error(self, values: Values) -> Values:
        """Changing one row by a relative e changes an answer by at most 2e."""
        return replace(values, bound=values.bound + 2 * len(self.moves) * self.moves.input_error)

    def collect(self, by_edge: Vector) -> Values:
        """By state: the expected sum of amounts on the chain's edges, which are not negative."""
        payments = self._by_move(by_edge)
        if self._is_over and (values := self._until_it_stops(payments)).lost is None:
            return values
        return collected(self.moves, payments, self.time, lambda: self._longest_mean)

    def may_reach(self, states: Mask) -> Mask:
        """From where play can come to one of these stops in time."""
        return states | may_take(self.moves, states[self.moves.indices], self.time)

    def chances(self) -> Values:
        """Of each state, from the start."""
        if self._is_over:
            return self._where_it_stops()
        start = self._query.require_start()
        return occupancy(self.moves, start, self.time, lambda: self._longest_mean)

    @cached_property
    def _longest_mean(self) -> float:
        """The most ticks that play from a moving state is expected to last, if that is known to be
        finite. In an arithmetic that never underflows, a cycle lasts for ever."""
        moves, query = self.moves, self._query
        if not moves.in_floats:
            labels = analyse(moves.indptr, moves.indices, moves.stops)[0].labels(len(moves))
            cyclic = (labels[moves.sources] == labels[moves.indices]) & (moves.ticks > 0)
            return math.inf if cyclic.any() else 0.0
        try:
            means = times(replace(query, target=~self._moving, avoid=None, given=None), FLOATS)
        except LimitError:
            return math.inf
        if means.lost is not None or (means.special is not None and means.special.any()):
            return math.inf
        return float(means.x.max()) * self.rate + int(moves.ticks.max(initial=0))


def probabilities_within(query: Query, arithmetic: Arithmetic, horizon: Fraction) -> Values:
    """By state: the chance of reaching the target by a time."""
    chain, target = query.chain, query.target
    moving = query.reach(target).possible & ~query.stop
    course = Course(query, arithmetic, moving, horizon)
    values = course.collect(arithmetic.indicator(target[chain.indices]))
    x = np.where(target, arithmetic.indicator(target), values.x)
    if arithmetic.exact:
        return replace(values, x=x)
    x = np.minimum(x, arithmetic.one)
    return replace(values, x=x, scale=x * moving)


def amounts_within(
    query: Query, arithmetic: Arithmetic, cost: Cost, signs: tuple[int, ...], horizon: Fraction
) -> list[Values]:
    """For each sign, by state: the expected gains (1) or losses (-1) of the moves up to a time."""
    chain = query.chain
    gains, losses = cost.signs()
    leads_to_pay = query.analyse(((gains | losses) & ~query.stop).view(np.uint8))[1] & 1 > 0
    moving = leads_to_pay & ~query.stop
    conditioned = None if query.given is None else Conditioned(query, query.given, arithmetic)
    if conditioned:
        moving &= conditioned.reach.possible
    timeless = without_time(chain, moving)
    course, parts = Course(query, arithmetic, moving & ~timeless, horizon), []
    for sign in signs:
        amounts = cost.by_edge(arithmetic, sign)
        if conditioned:
            values = conditioned.expect(amounts, course.collect)
        else:
            values = course.collect(amounts)
        parts.append(values if arithmetic.exact else replace(values, bound=values.bound + 2 * UNIT))
    if not timeless.any():
        return parts
    endless = course.may_reach(timeless)
    why = (
        "play may go on for ever without taking any time, and keep adding to "
        f"{show(cost.name)}, so no horizon ends it"
    )
    if query.start is not None and endless[query.start]:
        loop = chain.states[int(np.argmax(timeless & query.reached()))]
        raise MarkovGamesError(f"in state {show(loop)} {why}")
    return [replace(each, special=marked(endless, UNDEFINED), why_undefined=why) for each in parts]


def without_time(chain: Chain, moving: Mask) -> Mask:
    """The states that free moves alone keep play among for ever."""
    if chain.duration is None:
        return np.zeros(len(chain), bool)
    timed = csr.row_any(chain.indptr, chain.duration.floats != 0)
    reached: Indices = analyse(chain.indptr, chain.indices, ~moving | timed)[1]
    return moving & ~timed & (reached & LEAVES == 0)
