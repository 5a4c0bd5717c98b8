"""How long the game lasts."""

from dataclasses import replace

from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.chains.weights import edge_weights
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import INFINITE, Values, marked
from markovgames.questions.answering import answer
from markovgames.questions.layered.tasks import Total
from markovgames.questions.overloads import gives_result
from markovgames.questions.posing.conditioning import Conditioned
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.solvers.linear.system import RTOL


@gives_result
def expected_time(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    solver: str = "auto",
    given: States = None,
    avoid: States = None,
    rtol: float = RTOL,
) -> Result:
    """The expected time until play reaches the target: how long the game lasts on average.

    Args:
        model: A networkx graph, a `Game` or a `Chain`.
        start: A state, or a distribution `{state: chance}`. By default, the model's own.
        target: A state, a set or list of states, a predicate, or a NumPy mask or index array.
            By default, every ending.
        exact: Answer in fractions, or in formulas if the model has them.
        modulus: Answer modulo this number, as contests ask.
        solver: "generic", "lu" (plain SciPy, to compare with) or the name of one of the game's
            own solvers, which "auto" prefers.
        given: Count only the games that end in these states of the target.
        avoid: States at which play stops without having reached the target.
        rtol: The relative error that an iterative solve must certify.

    Returns:
        A `Result`. Its value is `math.inf` if play may miss the target.

    Raises:
        MarkovGamesError: The model is malformed, a state is unknown, or a player has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> coin = mg.Chain.from_matrix([[0.5, 0.5], [0, 1]], states=["tails", "heads"])
    >>> mg.expected_time(coin, "tails").value
    2.0
    """
    request = Request(
        model, start, target, given=given, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol
    )
    return answer(request, "expected_time", times, solver, total=Total("time"))


def times(query: Query, arithmetic: Arithmetic) -> Values:
    """Solve x = (the next move's duration) + Q x on the states that surely reach the target."""
    chain, time = query.chain, Cost.time(query.chain)
    if query.given is not None:
        return Conditioned(query, query.given, arithmetic).expect(time.by_edge(arithmetic))
    reach = query.reach(query.target)
    system = query.system(reach.components, reach.certain, arithmetic)
    values = system.solve(time.by_row(arithmetic, edge_weights(chain, arithmetic)))
    return replace(values, special=marked(~reach.certain, INFINITE))
