"""What a game that does not end pays per unit of time."""

from dataclasses import replace
from functools import partial

import numpy as np

from markovgames.arrays import Indices, Vector, csr
from markovgames.chains.chain import State
from markovgames.chains.models import Model
from markovgames.chains.weights import edge_weights
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.values import UNDEFINED, Values, either, marked
from markovgames.questions.answering import answer
from markovgames.questions.overloads import gives_result
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.questions.reward import difference
from markovgames.solvers.graph.anchors import busiest_states
from markovgames.solvers.graph.structure import LEAVES, Components
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.system import RTOL, System

NO_TIME = "play may come to where every move is free, so no time passes and there is no rate"


@gives_result
def long_run_reward(
    model: Model,
    start: State = None,
    *,
    reward: str = "reward",
    exact: bool = False,
    modulus: int | None = None,
    rtol: float = RTOL,
) -> Result[Number]:
    """The reward per unit of time in the long run, such as points a turn or cost an hour.

    Where play can settle in several parts of the model, each counts by the chance of entering it.
    Play that ends has a rate of 0, and an ending pays nothing. Periodic chains and continuous time
    work.

    Args:
        model, start, exact, modulus, rtol: As for `expected_time`.
        reward: As for `expected_reward`.

    Returns:
        A `Result`.

    Raises:
        MarkovGamesError: The model is malformed, the reward is unknown, no time passes in the
            long run, or a player has a choice; for that, see `optimal_play(long_run=True)`.
        LimitError: The work would pass one of the `limits`.

    >>> import networkx as nx, markovgames as mg
    >>> G = nx.DiGraph(start="open")
    >>> G.add_edge("open", "open", probability="3/4", sales=8)
    >>> G.add_edge("open", "shut", probability="1/4", sales=0)
    >>> G.add_edge("shut", "open", probability=1, sales=-2, duration=2)
    >>> mg.long_run_reward(G, reward="sales", exact=True).value
    Fraction(11, 3)
    """
    request = Request(model, start, exact=exact, modulus=modulus, rtol=rtol)
    return answer(request, "long_run_reward", partial(rates, reward=reward))


def rates(query: Query, arithmetic: Arithmetic, reward: str) -> Values:
    """A closed class earns the reward between two visits to one of its states, over the time
    between them. Gains and losses are added up apart."""
    chain, cost, time = query.chain, Cost.reward(query.chain, reward), Cost.time(query.chain)
    components, marks = query.analyse()
    closed = components.within(marks & LEAVES == 0)
    timeless = ~csr.row_any(closed.starts, time.signs()[0][closed.order])
    undefined = np.zeros(len(chain), bool)
    if timeless.any():
        undefined[closed.order] = np.repeat(timeless, np.diff(closed.starts))
        undefined, closed = query.reach(undefined).possible, closed.within(~undefined)
    weights = edge_weights(chain, arithmetic)
    rounds = _Rounds(query, closed, weights, arithmetic)
    duration = rounds.total(time.by_row(arithmetic, weights))
    approach = query.system(components, marks & LEAVES > 0, arithmetic)
    signs = (1, -1) if cost.signs()[1].any() else (1,)
    earned = (rounds.total(cost.by_row(arithmetic, weights, sign)) for sign in signs)
    parts = [_from_every_state(approach, closed, each, duration, arithmetic) for each in earned]
    values = difference(arithmetic, *parts)
    return replace(values, special=marked(undefined, UNDEFINED), why_undefined=NO_TIME)


class _Rounds:
    """Play from an anchor in each closed class until it is back there."""

    def __init__(
        self, query: Query, closed: Components, weights: Vector, arithmetic: Arithmetic
    ) -> None:
        chain, self._arithmetic = query.chain, arithmetic
        self._anchors: Indices = closed.order[closed.starts[1:] - 1]
        if arithmetic.dtype is not object:
            self._anchors = busiest_states(chain.indptr, chain.indices, weights, closed)
        stop = np.ones(len(chain), bool)
        stop[closed.order], stop[self._anchors] = False, True
        cut = Query(chain, None, stop, rtol=query.rtol / 4)
        self._system = cut.system(cut.analyse()[0], ~stop, arithmetic)
        self._indptr, edges = csr.select_rows(chain.indptr, self._anchors)
        self._weights, self._ahead = weights[edges], chain.indices[edges]

    def total(self, amounts: Vector) -> Values:
        """By class: the expected sum of these amounts, which are by row and not negative."""
        arithmetic, back = self._arithmetic, self._system.solve(amounts)
        ahead = arithmetic.multiply(self._weights, back.x[self._ahead])
        x = amounts[self._anchors] + csr.row_sums(self._indptr, ahead, arithmetic.zero)
        rounding = 2 * arithmetic.unit * (int(np.diff(self._indptr).max(initial=0)) + 4)
        bound = bounds.compound(back.bound, rounding)
        if arithmetic.dtype is object:
            return Values(x, bound)
        lost = ~np.isfinite(x) | (x > 0) & (x < SAFE_MIN)
        if back.lost is not None:  # a total that underflowed is harmless beside a large one
            slack = np.where(back.lost, np.maximum(back.underflow, SAFE_MIN * UNIT), 0)
            lost |= ~(csr.row_sums(self._indptr, slack[self._ahead]) <= UNIT * x)
        return Values(x, bound, lost)


def _from_every_state(
    approach: System, closed: Components, earned: Values, duration: Values, arithmetic: Arithmetic
) -> Values:
    """Each class's rate, weighted by the chance of entering it."""
    by_class, nothing = earned.x / duration.x, arithmetic.zeros(len(approach.live))
    spoilt = either(earned.lost, duration.lost)
    if spoilt is not None:
        spoilt |= (earned.x > 0) & ~(np.isfinite(by_class) & (by_class > SAFE_MIN))
        if spoilt.any():
            return Values(nothing, 0.0, lost=np.ones(len(nothing), bool))
    inside = nothing.copy()
    inside[closed.order] = np.repeat(by_class, np.diff(closed.starts))
    values = approach.solve(nothing, inside)
    bound = bounds.compound(values.bound, earned.bound, 2 * duration.bound, 2 * arithmetic.unit)
    return replace(values, bound=bound)
