"""What the game pays or costs in all."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.chains.weights import edge_weights
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import INFINITE, MINUS_INFINITE, Values, either
from markovgames.questions.answering import answer
from markovgames.questions.horizons import amounts_within, read_time
from markovgames.questions.layered.tasks import Total
from markovgames.questions.overloads import gives_result
from markovgames.questions.posing.conditioning import Conditioned
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.solvers.graph.structure import FOREVER, LEAVES
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.system import RTOL

# Marks for the analysis. Those that can be met for ever are the kind of infinite answer.
GAIN, LOSS = INFINITE, MINUS_INFINITE


@gives_result
def expected_reward(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    reward: str = "reward",
    exact: bool = False,
    modulus: int | None = None,
    given: States = None,
    avoid: States = None,
    discount: object = None,
    horizon: object = None,
    rtol: float = RTOL,
) -> Result:
    """The expected total of a reward, such as a score or a cost, until the target or any ending.

    An edge's reward is paid when it is taken, and a state's at each step taken from it.

    Args:
        model, start, target, exact, modulus, given, avoid, rtol: As for `expected_time`.
        reward: The name of an attribute of the graph, or of a keyword of the rules' `Move`s.
        discount: A number from 0 to 1. A move that begins at time t counts `discount ** t`
            times its reward, so the first move counts in full. In continuous time, whatever is
            paid at time t counts so.
        horizon: Count only the moves that are over by this time.

    Returns:
        A `Result`. Endless play that keeps paying gives `math.inf` or `-math.inf`. If it may do
        both, reading the value is an error.

    Raises:
        MarkovGamesError: The model is malformed, a state or the reward is unknown, or a player
            has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import networkx as nx, markovgames as mg
    >>> G = nx.DiGraph(start="in")
    >>> G.add_edge("in", "in", probability="3/4", coins=2)
    >>> G.add_edge("in", "out", probability="1/4", coins=-1)
    >>> mg.expected_reward(G, reward="coins", exact=True).value
    Fraction(5, 1)
    """
    time = None if horizon is None else read_time(horizon, "horizon")
    request = Request(
        model, start, target, given=given, avoid=avoid, discount=discount, exact=exact,
        modulus=modulus, rtol=rtol,
    )  # fmt: skip
    solve = partial(totals, reward=reward, horizon=time)
    return answer(
        request, "expected_reward", solve, horizon=time, total=Total(reward, is_reward=True)
    )


def totals(
    query: Query, arithmetic: Arithmetic, reward: str, horizon: Fraction | None = None
) -> Values:
    """Solve x = (the next move's amount) + Q x, for the gains and the losses apart."""
    cost = Cost.reward(query.chain, reward)
    gains, losses = cost.signs()
    signs = (1, -1) if losses.any() else (1,)
    if horizon is not None:
        return difference(arithmetic, *amounts_within(query, arithmetic, cost, signs, horizon))
    if query.given is not None:
        conditioned = Conditioned(query, query.given, arithmetic)
        parts = (conditioned.expect(cost.by_edge(arithmetic, sign)) for sign in signs)
        return difference(arithmetic, *parts)
    marks = (gains * np.uint8(GAIN) | losses * np.uint8(LOSS)) * ~query.stop
    components, reached = query.analyse(marks)
    special = reached >> FOREVER & (GAIN | LOSS)
    live = (reached & LEAVES > 0) & (reached & (GAIN | LOSS) > 0) & (special == 0)
    system = query.system(components, live, arithmetic)
    weights = edge_weights(query.chain, arithmetic)
    parts = (system.solve(cost.by_row(arithmetic, weights, sign)) for sign in signs)
    values = difference(arithmetic, *parts)
    why = "play may go on for ever with both gains and losses, so the total is undefined"
    return replace(values, special=special, why_undefined=why)


def difference(arithmetic: Arithmetic, plus: Values, minus: Values | None = None) -> Values:
    """A signed answer from two non-negative ones. Its error scales with their sum."""
    if minus is None:
        return plus
    x, scale = plus.x - minus.x, plus.x + minus.x
    bound = bounds.compound(max(plus.bound, minus.bound), 2 * arithmetic.unit)
    lost = None if x.dtype == object else either(plus.lost, minus.lost, ~np.isfinite(scale))
    underflow = plus.underflow + minus.underflow
    return replace(plus, x=x, bound=bound, lost=lost, underflow=underflow, scale=scale)
