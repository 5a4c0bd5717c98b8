"""How long play takes to come back to a state."""

from markovgames.chains.chain import State
from markovgames.chains.models import Model
from markovgames.errors import MarkovGamesError
from markovgames.questions.answers import Answers
from markovgames.questions.length import times
from markovgames.questions.overloads import gives_result
from markovgames.questions.posing.derived import with_return
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.solvers.linear.system import RTOL


@gives_result
def return_time(
    model: Model,
    state: State = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    rtol: float = RTOL,
) -> Result:
    """The expected time until play that starts in a state is next in it.

    A move from the state to itself counts as a return.

    Args:
        model: A networkx graph, a `Game` or a `Chain`.
        state: Where play starts and is to come back. By default, the model's start.
        exact, modulus, rtol: As for `expected_time`.

    Returns:
        A `Result`, whose value is `math.inf` if play may never come back. `result[other]` is
        the expected time from another state to this one.

    Raises:
        MarkovGamesError: The model is malformed, the state is unknown, or a player has a choice.
        LimitError: The work would pass one of the `limits`.

    >>> import networkx as nx, markovgames as mg
    >>> mg.return_time(mg.random_walk(nx.cycle_graph(6)), 0, exact=True).value
    Fraction(6, 1)
    """
    request = Request(model, state, exact=exact, modulus=modulus, rtol=rtol)
    query = request.pose()
    if query.start is None or query.chain is not query.original:
        raise MarkovGamesError("a return time needs one state to return to: pass state= (--start)")
    answers = Answers(with_return(query), request.arithmetic(query.chain), times)
    return Result(
        "generic", answers, _start=query.chain.states[query.start], question="return_time"
    )
