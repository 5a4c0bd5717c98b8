"""Whether play reaches the target."""

from dataclasses import replace
from functools import partial

import numpy as np

from markovgames.arrays import Mask
from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.errors import MarkovGamesError
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import Values
from markovgames.questions.answering import answer
from markovgames.questions.horizons import probabilities_within, read_time
from markovgames.questions.layered.tasks import Total
from markovgames.questions.overloads import gives_result
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.solvers.linear.system import RTOL


@gives_result
def hitting_probability(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    solver: str = "auto",
    avoid: States = None,
    horizon: object = None,
    rtol: float = RTOL,
) -> Result:
    """The chance that play ever reaches the target, such as a win.

    Args:
        model, start, target, exact, modulus, solver, rtol: As for `expected_time`.
        avoid: States at which play stops without having reached the target. A state that is in
            both counts as the target.
        horizon: Count only arrivals by this time, as in "win within ten turns".

    Returns:
        A `Result`. Its value is 0 only if the target cannot be reached.

    Raises:
        MarkovGamesError: The model is malformed, a state is unknown, or a player has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> duel = mg.Chain.from_matrix([["1/2", "1/8", "3/8"], [0, 1, 0], [0, 0, 1]])
    >>> mg.hitting_probability(duel, 0, 1, exact=True).value
    Fraction(1, 4)
    """
    request = Request(
        model, start, target, avoid=avoid, horizon=horizon, exact=exact, modulus=modulus, rtol=rtol
    )
    if horizon is None:
        return answer(
            request, "hitting_probability", probabilities, solver, total=Total("probability")
        )
    if solver == "lu":
        raise MarkovGamesError('solver="lu" does not take a horizon')
    time = read_time(horizon, "horizon")
    within = partial(probabilities_within, horizon=time)
    return answer(request, "hitting_probability", within, solver, time)


def probabilities(query: Query, arithmetic: Arithmetic, goal: Mask | None = None) -> Values:
    """Solve x = Q x, with x = 1 where the goal is certain. The goal is by default the target."""
    reach = query.reach(query.target if goal is None else goal)
    unknown = reach.possible & ~reach.certain
    system = query.system(reach.components, unknown, arithmetic)
    values = system.solve(arithmetic.zeros(len(unknown)), arithmetic.indicator(reach.certain))
    if arithmetic.exact:
        return values
    if query.solver == "lu":  # whose 0 may be wrong
        return replace(values, scale=(abs(values.x) + (values.x == 0)) * unknown)
    x = np.minimum(values.x, arithmetic.one)
    return replace(values, x=x, scale=x * unknown)
