"""From a request to its `Result`, by the generic solver, plain LU or one of the game's own."""

import contextlib
import warnings
from dataclasses import replace
from fractions import Fraction
from functools import partial

from markovgames.chains.chain import State
from markovgames.chains.models import default_start, is_rules
from markovgames.errors import AccuracyWarning, LimitError, MarkovGamesError
from markovgames.questions import own_solvers
from markovgames.questions.answers import Answers, Solve
from markovgames.questions.layered.tasks import Total, layered_answers
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.rules.game import Game, time_unit_of


def answer(
    request: Request,
    question: str,
    solve: Solve,
    solver: str = "generic",
    horizon: Fraction | None = None,
    total: Total | None = None,
) -> Result:
    """Answer with `solve`, unless `solver` picks the game's own for the question of that name.

    With a `horizon`, a large game is explored only as far as the answer at the start needs. With
    none, a `total` lets it be solved in layers.
    """
    unsolved_states = is_rules(request.model) or own_solvers.applicable(request, question)
    snapshot = request.snapshot() if unsolved_states else None
    again = partial(_answer_again, snapshot, question, solve, horizon, total) if snapshot else None
    result = partial(Result, _ask_again=again, question=question)
    if own := own_solvers.run_chosen(request, question, solver):
        assert isinstance(request.model, Game)
        name, outcome = own
        start, unit = default_start(request.model), time_unit_of(request.model)
        return result(name, _known=outcome, _start=start, _time_unit=unit)

    if total and horizon is None and solver != "lu":
        request = request.with_game_explored(choices=False)
        if layered := layered_answers(request, total):
            return result("generic", layered)

    query = request.pose(within=horizon)  # model → chain
    query = replace(query, solver="lu" if solver == "lu" else "generic")
    arithmetic = request.arithmetic(query.chain)
    if solver == "lu" and arithmetic.exact:
        raise MarkovGamesError('solver="lu" works in floats only')
    try:
        answers = Answers(query, arithmetic, solve)  # chain → system → values
    except MarkovGamesError:
        if query.frontier is not None:  # such as for a reward that is first paid past the horizon
            with contextlib.suppress(LimitError):
                return answer(request, question, solve, solver)
        raise
    if solver == "lu" and answers.work and not answers.work.bound <= query.rtol:
        warnings.warn(
            f"plain sparse LU can only bound its relative error by {answers.work.bound:.1e}; "
            "the generic solver is reliable here",
            AccuracyWarning,
            stacklevel=3,
        )
    if query.frontier is None:
        return result(query.solver, answers)
    whole = partial(answer, snapshot, question, solve) if snapshot else None
    unit = query.chain.time_unit
    return result("generic", _known=answers.at_start(), _ask_of_whole=whole, _time_unit=unit)


def _answer_again(
    request: Request,
    question: str,
    solve: Solve,
    horizon: Fraction | None,
    total: Total | None,
    solver: str,
    start: State,
) -> Result:
    request = request if start is None else replace(request, start=start)
    return answer(request, question, solve, solver, horizon, total)
