"""Where the time goes in a game that does not end."""

import math
from dataclasses import dataclass

import numpy as np

from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.chains.chain import State
from markovgames.chains.models import Model
from markovgames.chains.weights import edge_weights
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.floats import SAFE_MIN, TINY, UNIT
from markovgames.numbers.values import Values, out_of_range
from markovgames.questions.by_state import ByState, Measure, by_state
from markovgames.questions.overloads import gives_mapping
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.visits import flows, row_rounding
from markovgames.solvers.graph.anchors import busiest_states
from markovgames.solvers.graph.structure import LEAVES, Components
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.system import RTOL


@gives_mapping
def stationary_distribution(
    model: Model,
    start: State = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    by: Measure = None,
    rtol: float = RTOL,
) -> ByState[Number]:
    """The share of time that play spends in each state in the long run.

    A move's time counts for the state that it leaves, and a game that has ended stays in its
    ending. Periodic chains work.

    Args:
        model, exact, modulus, rtol: As for `expected_time`.
        start: A state or a distribution. It matters only if play can settle in several parts of
            the model, which are then weighted by the chance of entering each.
        by: The name of one of the game's measures, or a function of the state. The shares of
            states that it maps alike add up.

    Returns:
        A read-only mapping of state to share, with an `error_bound`.

    Raises:
        MarkovGamesError: The model is malformed, it needs a start, no time passes in the long
            run, or a player has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> mg.stationary_distribution(mg.Chain.from_matrix([[0, 1], ["1/3", "2/3"]]))
    {0: 0.25, 1: 0.75}
    """
    request = Request(model, start, exact=exact, modulus=modulus, rtol=rtol)
    query = request.pose()
    everywhere = np.ones(len(query.chain), bool)
    return by_state("share of time", query, request.arithmetic(query.chain), shares, everywhere, by)


@dataclass(frozen=True)
class _Classes:
    """The closed classes: the sets of states that play never leaves, and never stops in."""

    members: Indices  # class c is members[starts[c]:starts[c + 1]]
    starts: Indices
    labels: Indices  # the class of each member
    anchors: Indices  # one state of each class
    entered: Mask  # by class: whether play can get there
    timed: Mask  # by member: whether its moves can take time


def shares(query: Query, arithmetic: Arithmetic) -> Values:
    """Each closed class is cut open at its anchor. A state's share is its part of the time
    between two visits to the anchor, times the chance of entering the class."""
    chain, classes = query.chain, _closed_classes(query)
    entry = _entry_chances(query, classes.anchors, arithmetic)
    x = np.where(chain.terminal, entry.x, arithmetic.zeros(1))
    if not len(classes.anchors):
        return Values(x, entry.bound, entry.lost, entry.underflow)
    members, labels = classes.members, classes.labels
    weights = edge_weights(chain, arithmetic)
    visits = _between_returns(query, classes.anchors, members, weights, arithmetic)
    stays = Cost.time(chain).by_row(arithmetic, weights)[members]
    spent = arithmetic.multiply(visits.x[members], stays)
    cycles = csr.row_sums(classes.starts, spent, arithmetic.zero)
    cycles[~classes.entered] = arithmetic.one
    x[members] = spent / cycles[labels] * entry.x[classes.anchors][labels]
    rounding = 2 * row_rounding(query, arithmetic) + arithmetic.unit * len(members)
    bound = bounds.compound(entry.bound, 2 * visits.bound, rounding)
    if arithmetic.dtype is object:
        return Values(x, bound)

    # A count or a time that underflowed spoils its class's total, unless it is negligible.
    inexact = classes.timed & (np.minimum(stays, spent) < SAFE_MIN)
    inexact |= False if visits.lost is None else visits.lost[members]
    most = ((visits.x + visits.underflow)[members] * (stays + TINY) + TINY) / cycles[labels]
    total_inexact = csr.row_any(classes.starts, inexact & ~(most < UNIT**2))
    total_inexact |= False if entry.lost is None else entry.lost[classes.anchors]
    lost = np.zeros(len(chain), bool) if entry.lost is None else entry.lost & chain.terminal
    lost[members] = inexact | total_inexact[labels] | out_of_range(x[members])
    lost[members] &= classes.timed & classes.entered[labels]
    underflow = np.zeros(len(chain)) + entry.underflow
    underflow[members] = np.where(total_inexact[labels], math.inf, 2 * most + TINY)
    return Values(x, bound, lost, underflow)


def _closed_classes(query: Query) -> _Classes:
    chain = query.chain
    components, marks = query.analyse()
    closed = components.within(marks & LEAVES == 0)
    anchors = closed.order[closed.starts[1:] - 1]
    entered = np.ones(len(anchors), bool) if query.start is None else query.reached()[anchors]
    timed = Cost.time(chain).signs()[0][closed.order]
    if (free := entered & ~csr.row_any(closed.starts, timed)).any():
        raise MarkovGamesError(
            f"no time passes once play reaches state {show(chain.states[anchors[np.argmax(free)]])}"
            ", as every move from there on is free"
        )
    labels = csr.row_of_each(closed.starts)
    return _Classes(closed.order, closed.starts, labels, anchors, entered, timed)


def _entry_chances(query: Query, anchors: Indices, arithmetic: Arithmetic) -> Values:
    """The chance of arriving at each anchor and each terminal state."""
    ends = query.chain.terminal.copy()
    ends[anchors] = True
    if ends.sum() == 1:
        return Values(arithmetic.indicator(ends), 0.0)
    if query.start is None:
        one, other = (show(query.chain.states[i]) for i in np.flatnonzero(ends)[:2])
        raise MarkovGamesError(
            f"the long run depends on the start, as states {one} and {other} never lead to each "
            "other: pass start="
        )
    return flows(Query(query.chain, query.start, ends, rtol=query.rtol), arithmetic)


def _between_returns(
    query: Query, anchors: Indices, members: Indices, weights: Vector, arithmetic: Arithmetic
) -> Values:
    """Visits in proportion to the stationary ones. If a lone class's anchor is so rare that they
    overflow, it moves to where a short run of the chain gathers."""
    visits = _visits_from(query, anchors, members, weights, arithmetic)
    if visits.lost is None or np.isfinite(visits.x).all() or len(anchors) > 1:
        return visits
    chain, lone = query.chain, Components(members, np.array([0, len(members)]), 1)
    anchors = busiest_states(chain.indptr, chain.indices, weights, lone, steps=200)
    return _visits_from(query, anchors, members, weights, arithmetic)


def _visits_from(
    query: Query, anchors: Indices, members: Indices, weights: Vector, arithmetic: Arithmetic
) -> Values:
    """The visits to each member between leaving its anchor and coming back."""
    chain = query.chain
    stop = np.ones(len(chain), bool)
    stop[members], stop[anchors] = False, True
    cut = Query(chain, None, stop, rtol=query.rtol)
    edges = csr.select_rows(chain.indptr, anchors)[1]
    source = arithmetic.zeros(len(chain))
    np.add.at(source, chain.indices[edges], weights[edges])
    source[anchors] = arithmetic.zero
    visits = cut.system(cut.analyse()[0], ~stop, arithmetic).solve_transposed(source)
    visits.x[anchors] = arithmetic.one
    if visits.lost is not None:
        visits.lost[anchors] = False
    return visits
