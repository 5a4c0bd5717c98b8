"""Running every solver that applies to a model, side by side."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial

from markovgames import budget
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Wide
from markovgames.questions.answers import Answers, Estimate
from markovgames.questions.comparison import Comparison, Row, compared
from markovgames.questions.own_solvers import NotCovered, applicable, declared_target, run_own
from markovgames.questions.play.equilibrium import equilibrium
from markovgames.questions.play.objective import (
    Objective,
    default_objective,
    each_plays_for_themselves,
)
from markovgames.questions.play.optimal import best_play
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.simulation.estimates import simulated
from markovgames.questions.table import QUESTIONS, Question, find_question
from markovgames.rules.game import Game, OwnSolver, own_solvers
from markovgames.solvers.linear.system import RTOL

EXACT_WORK = 2e8  # edges times states times bits, up to which the reference is exact
WIDE_EDGES = 300_000


def compare(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    question: str | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    simulate: bool = False,
    avoid: States = None,
    rtol: float = RTOL,
) -> Comparison:
    """Answer one question with the generic solver, plain LU and the game's own solvers.

    Args:
        model, start, target, exact, modulus, avoid: As for `expected_time`.
        question: "expected_time", "hitting_probability" or "optimal_play". By default the first
            or, for a game with choices, the last. Where each player has a payoff of their own,
            the first two are asked of the game as `equilibrium` plays it. If the game's own
            solvers all declare a target, the default question and target are those of the first.
        minimize, maximize: As for `optimal_play`.
        simulate: Add the mean of seeded play-outs, with a confidence interval for a bound.
        rtol: The relative error up to which an answer counts as accurate. A solver that states
            no bound is held to it.

    Returns:
        A `Comparison`, with a row for each solver.

    Raises:
        MarkovGamesError: The model is malformed, or no solver gives an answer.

    >>> import markovgames as mg
    >>> rows = mg.compare(mg.load("zoj3329", n=1500, faces=(2, 2, 2), reset=(2, 2, 2))).rows
    >>> {name: row.accurate for name, row in rows.items()}
    {'generic': True, 'backward': True, 'lu': False}
    """
    if isinstance(start, Game | Chain) or hasattr(start, "adjacency"):
        raise MarkovGamesError(
            "compare sets the solvers of one game side by side. For two games, ask each the same "
            "question, such as mg.expected_time(game); mg.sweep does so over a parameter, "
            "mg.plots.length(game, ax=ax, label=...) draws both, and mg.race(a, b) races them"
        )
    if target is None and not (minimize or maximize) and (own := _with_a_target(model, question)):
        assert isinstance(model, Game)
        question, target = own.question, declared_target(model, own)
    request = Request(model, start, target, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol)
    comparison = compare_solvers(request, model, question, minimize, maximize, simulate)
    return replace(comparison, target=None if target is None else show(target))


def _with_a_target(model: Model, question: str | None) -> OwnSolver | None:
    """The game's first solver for the question, or for any, if all of them declare a target."""
    found = own_solvers(type(model), question) if isinstance(model, Game) else []
    return found[0] if found and all(own.target is not None for own in found) else None


def compare_solvers(
    request: Request,
    model: Model,
    question: str | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    simulate: bool = False,
) -> Comparison:
    """As `compare`. The library's solvers are given `model`, which may be the chain of the
    request's game, if that has been explored already."""
    rtol = request.rtol
    named = None if question is None else find_question(question, lambda each: each.comparable)
    objective = minimize or maximize
    began = time.perf_counter()
    try:
        query = replace(request, model=model).pose(choices=None)
    except LimitError as refusal:  # a game's own solver may still reach what the graph cannot
        rows = {"generic": Row(seconds=time.perf_counter() - began, failure=str(refusal))}
        own = own_solvers(type(model)) if isinstance(model, Game) else []
        asked = named or QUESTIONS[own[0].question if own else "expected_time"]
        rows |= {} if objective else _own_rows(request, asked)
        return compared(asked, rows, None, False, rtol)
    building = time.perf_counter() - began
    is_about_play = objective or (named and named.makes_choices)
    if query.chain.choices and each_plays_for_themselves(query.chain) and not is_about_play:
        played = equilibrium(
            model, request.start, exact=request.exact, modulus=request.modulus, rtol=rtol
        ).chain
        comparison = compare_solvers(
            replace(request, model=played), played, question, simulate=simulate
        )
        return replace(comparison, of_equilibrium=True)
    plays = objective or query.chain.choices
    asked = named or QUESTIONS["optimal_play" if plays else "expected_time"]
    arithmetic = request.arithmetic(query.chain)
    asker = _Asker(query, asked, *default_objective(request.model, minimize, maximize))
    rows = _run("generic", partial(asker.estimate, arithmetic), building)
    rows |= {} if objective else _own_rows(request, asked, query)
    if arithmetic is FLOATS and not asked.makes_choices:
        import scipy.sparse.linalg  # noqa: F401 (so that its loading is not timed)

        rows |= _run("lu", partial(asker.estimate, FLOATS, "lu"), building)
    if simulate and request.modulus is None:
        rows |= _run("simulation", partial(simulated, asker.played, asker.sampled), building)
    if arithmetic.exact:
        return compared(asked, rows, rows["generic"].value, not rows["generic"].failure, rtol)
    return compared(asked, rows, *asker.reference(), rtol)


def _own_rows(request: Request, question: Question, query: Query | None = None) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for own in applicable(request, question.name, query):
        assert isinstance(request.model, Game)
        rows |= _run(own.name, partial(run_own, request.model, own, request.exact, request.modulus))
    return rows


class _Asker:
    """One question, put to the library's solvers in any arithmetic."""

    def __init__(
        self, query: Query, question: Question, minimize: str | None, maximize: str | None
    ) -> None:
        self.query, self.start, self.solve = query, query.require_start(), question.solve
        self.played = query  # without choices, once they have been made
        if question.makes_choices:
            self.objective = Objective.of(query.chain, minimize, maximize)
            self.sampled: str | None = self.objective.name
        else:
            query.chain.require_no_choices()
            self.sampled = question.sampled

    def estimate(self, arithmetic: Arithmetic, solver: str = "generic") -> Estimate:
        if self.solve:
            return Answers(replace(self.query, solver=solver), arithmetic, self.solve).at_start()
        play = best_play(self.query, self.objective, arithmetic)
        self.played = play._answers.query
        return play.estimate

    def reference(self) -> tuple[Fraction | float | None, bool]:
        """The answer in fractions if that is quick, else to 38 digits if that is, else None."""
        chain = self.query.chain
        fractions = [each for each in chain.weights.table if isinstance(each, Fraction)]
        bits = max((each.denominator.bit_length() for each in fractions), default=20)
        with budget.limits(max_work=min(10**9, budget.current().max_work)):
            if len(chain.indices) * len(chain) * bits <= EXACT_WORK and not chain.formulas:
                for arithmetic in (Rationals(), Rationals(literal=True)):
                    with contextlib.suppress(MarkovGamesError):
                        return self.estimate(arithmetic).value, True
            if len(chain.indices) <= WIDE_EDGES and self.solve:
                with contextlib.suppress(MarkovGamesError):
                    wide = Answers(self.query, Wide(), self.solve)
                    assert wide.work
                    if wide.work.special is not None and wide.work.special[self.start]:
                        return wide.at_start().value, False
                    return Fraction(wide.work.x[self.start]), False
        return None, False


def _run(name: str, run: Callable[[], Estimate], building: float = 0.0) -> dict[str, Row]:
    """A solver's row under its name, or nothing if it declines."""
    began = time.perf_counter() - building
    try:
        value, bound, absolute = run()
    except NotCovered:
        return {}
    except MarkovGamesError as error:
        return {name: Row(seconds=time.perf_counter() - began, failure=str(error))}
    return {name: Row(value, bound, None, time.perf_counter() - began, absolute)}
