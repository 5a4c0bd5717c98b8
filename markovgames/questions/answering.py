"""From a request to its `Result`, by the generic solver, plain LU or one of the game's own."""

import warnings
from dataclasses import replace
from functools import partial

from markovgames.chains.chain import State
from markovgames.chains.models import default_start, is_rules
from markovgames.errors import AccuracyWarning, MarkovGamesError
from markovgames.questions import own_solvers
from markovgames.questions.answers import Answers, Solve
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.rules.game import Game


def answer(request: Request, question: str, solve: Solve, solver: str = "generic") -> Result:
    """Answer with `solve`, unless `solver` picks the game's own for the question of that name."""
    unsolved_states = is_rules(request.model) or own_solvers.applicable(request, question)
    snapshot = request.snapshot() if unsolved_states else None
    again = partial(_answer_again, snapshot, question, solve) if snapshot else None
    if own := own_solvers.run_chosen(request, question, solver):
        assert isinstance(request.model, Game)
        name, outcome = own
        return Result(name, None, outcome, default_start(request.model), again, question)

    query = replace(request.pose(), solver="lu" if solver == "lu" else "generic")  # model → chain
    arithmetic = request.arithmetic(query.chain)
    if solver == "lu" and arithmetic.exact:
        raise MarkovGamesError('solver="lu" works in floats only')
    answers = Answers(query, arithmetic, solve)  # chain → system → values
    if solver == "lu" and answers.work and not answers.work.bound <= query.rtol:
        warnings.warn(
            f"plain sparse LU can only bound its relative error by {answers.work.bound:.1e}; "
            "the generic solver is reliable here",
            AccuracyWarning,
            stacklevel=3,
        )
    return Result(query.solver, answers, _ask_again=again, question=question)


def _answer_again(
    request: Request, question: str, solve: Solve, solver: str, start: State
) -> Result:
    request = request if start is None else replace(request, start=start)
    return answer(request, question, solve, solver)
