"""Where play ends, and where it goes on the way. One transposed solve gives both."""

from dataclasses import replace

import numpy as np

from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.chains.weights import row_totals
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import INFINITE, Values, marked
from markovgames.questions.by_state import ByState, Measure, by_state
from markovgames.questions.overloads import gives_mapping
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.rules.states import After
from markovgames.solvers.graph.structure import LEAVES
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.system import RTOL, System


@gives_mapping
def absorption_probabilities(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    avoid: States = None,
    by: Measure = None,
    rtol: float = RTOL,
) -> ByState:
    """The chance of each ending: who wins, and with what score.

    Args:
        model, start, exact, modulus, rtol: As for `expected_time`.
        target, avoid: States at which play also stops, and which so count as endings.
        by: The name of one of the game's measures, or a function of the state. Endings that it
            maps alike add up.

    Returns:
        A read-only mapping of ending to chance, with an `error_bound`. What the chances lack of
        1 is the chance that the game never ends.

    Raises:
        MarkovGamesError: The model is malformed or has no start, a state or the measure is
            unknown, or a player has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> duel = mg.Chain.from_matrix([[0.5, 0.125, 0.375], [0, 1, 0], [0, 0, 1]], "ABC")
    >>> mg.absorption_probabilities(duel, "A")
    {'B': 0.25, 'C': 0.75}
    """
    request = Request(model, start, target, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol)
    query = request.pose()
    return by_state("probability", query, request.arithmetic(query.chain), flows, query.stop, by)


@gives_mapping
def expected_visits(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    avoid: States = None,
    by: Measure = None,
    rtol: float = RTOL,
) -> ByState:
    """The expected number of steps taken from each state before the target or any ending.

    Args:
        model, start, target, exact, modulus, avoid, rtol: As for `expected_time`.
        by: The name of one of the game's measures, or a function of the state. The visits to
            states that it maps alike add up, and `After` states are left out.

    Returns:
        A read-only mapping of state to visits, with an `error_bound`. The start counts as a
        visit, and a trap that can be reached has `math.inf`.

    Raises:
        MarkovGamesError: The model is malformed or has no start, a state or the measure is
            unknown, or a player has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> mg.expected_visits(mg.Chain.from_matrix([[0.75, 0.25], [0, 1]], "AB"), "A")
    {'A': 4.0}
    """
    request = Request(model, start, target, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol)
    query = request.pose()
    chain = query.original
    keys = ~query.stop[: len(chain)]
    if by is not None:  # a step that pauses for a choice is still one visit
        keys &= np.fromiter((type(state) is not After for state in chain.states), bool, len(chain))
    return by_state("number of visits", query, request.arithmetic(query.chain), flows, keys, by)


def flows(query: Query, arithmetic: Arithmetic) -> Values:
    """From the start: the visits to each state where play goes on, and the chance of each where
    it stops."""
    reached = query.reached()
    components, marks = query.analyse()
    live = reached & (marks & LEAVES > 0) & ~query.stop
    system = query.system(components, live, arithmetic)
    values = flows_from(query.require_start(), system, query, arithmetic)
    return replace(values, special=marked(reached & ~live & ~query.stop, INFINITE))


def flows_from(state: int, system: System, query: Query, arithmetic: Arithmetic) -> Values:
    """Solve x = (1 at this state) + x Q."""
    values = system.solve_transposed(arithmetic.indicator(np.arange(len(query.chain)) == state))
    x = np.where(system.live, values.x * row_totals(query.chain, arithmetic), values.x)
    if not arithmetic.exact:
        x = np.where(query.stop, np.minimum(x, arithmetic.one), x)
    bound = bounds.compound(values.bound, row_rounding(query, arithmetic))
    return replace(values, x=x, bound=bound)


def row_rounding(query: Query, arithmetic: Arithmetic) -> float:
    """The most relative error of a sum over one row, and of a product with it."""
    return arithmetic.unit * (int(np.diff(query.chain.indptr).max()) + 4)
