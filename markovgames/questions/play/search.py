"""The search for a best policy: in floats with a proof, and in fractions where that fails."""

import warnings
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Reals, Vector, csr, objects
from markovgames.chains.chain import CHANCE
from markovgames.chains.weights import edge_weights
from markovgames.errors import (
    AccuracyWarning,
    FloatRangeError,
    LimitError,
    MarkovGamesError,
    show,
)
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.retry import WIDE_COST
from markovgames.numbers.values import INFINITE, MINUS_INFINITE, Values, marked
from markovgames.questions.answers import Answers
from markovgames.questions.play.objective import CALL_EQUILIBRIUM, Objective
from markovgames.questions.play.plans import Plan
from markovgames.questions.posing.query import Query
from markovgames.solvers.play import floats
from markovgames.solvers.play.arena import MAX, MIN, Arena
from markovgames.solvers.play.endless import IllPosed, settle
from markovgames.solvers.play.iteration import ExactWork, Unbounded, iterate
from markovgames.solvers.play.problem import Problem
from markovgames.solvers.play.values import Solution


class Search:
    """For a query whose chain has choices. A policy here is an array of each state's row.

    Only `rows` may be played, if they are given.

    Raises:
        MarkovGamesError: The objective cannot rank some endless play.
    """

    def __init__(self, query: Query, objective: Objective, rows: Mask | None = None) -> None:
        self.query, self.objective = query, objective
        chain, count = query.chain, len(query.chain.indptr) - 1
        self._cost = objective.cost(chain)
        gains, losses = self._cost.signs() if self._cost else (np.zeros(count, bool),) * 2
        self._free, self._loses = ~(gains | losses), bool(losses.any())
        assert chain.choices
        side = sides(query, objective, rows)
        components = query.analyse()[0]
        arena = Arena(
            chain.choices.first, side, chain.indptr, chain.indices, query.stop, components
        )
        rows = np.ones(count, bool) if rows is None else rows
        try:
            self.settled = settle(arena, rows, gains, losses, objective.goal(query))
        except IllPosed as error:
            raise MarkovGamesError(
                f"cannot {objective}: play can go round through state {self._name(error)} for "
                "ever, and with these signs of reward there its total has no agreed value"
            ) from None
        self._literal: Indices | LimitError | None = None

    def solve(self, arithmetic: Arithmetic) -> tuple[Indices, Answers]:
        """A best policy and the game's values. In floats, their bound covers any better policy."""
        require_numbers(arithmetic)
        solution, problem = self.in_floats()
        if arithmetic is not FLOATS:
            policy = self.exactly(solution.policy, Rationals(arithmetic.literal))[0]
            return policy, Answers(self.induced(policy), arithmetic, self.objective.evaluate)
        rtol = floats.attainable(problem, self.query.rtol)
        values = bounded_values(solution.x, solution.error, _stakes(problem, solution.x), rtol)
        policy, start = solution.policy, self.query.start
        if values.lost is not None and (start is None or values.is_lost(start)):
            try:
                policy = self._literal_policy(policy)
                values = replace(values, lost=~self.settled.arena.stop)
            except LimitError:
                values = as_they_are(values, rtol)
        kind = MINUS_INFINITE if self.settled.flipped else INFINITE
        x = 0.0 - values.x if self.settled.flipped else values.x + 0.0  # and no -0.0
        values = replace(values, x=x, special=marked(self.settled.infinite, kind))
        return policy, Answers(self.query, FLOATS, partial(self._values, values, policy))

    def in_floats(self) -> tuple[Solution, Problem]:
        """The solution of the finite part of the game, whose signs may be `settled.flipped`."""
        with FLOATS.active():
            problem = self._problem(FLOATS)
            inherited = self.objective.rounding(FLOATS) * abs(problem.final)
            policy = self.settled.policy.copy()
            return floats.solve(problem, inherited, policy, self.query.rtol), problem

    def exactly(
        self, guess: Indices, arithmetic: Rationals, work: ExactWork | None = None
    ) -> tuple[Indices, Vector]:
        """A provably best policy that differs from the guess only where that gains, and its
        values on the finite part of the game."""
        policy = guess.copy()
        try:
            return policy, iterate(self._problem(arithmetic), policy, work)
        except Unbounded as error:
            raise MarkovGamesError(
                f"cannot {self.objective}: there is no best play, since every further round of a "
                f"cycle from state {self._name(error)} improves the total without limit"
            ) from None

    def induced(self, policy: Indices) -> Query:
        """The same query of the chain that a policy leaves."""
        chain = self.query.chain.with_rows(policy)
        return replace(self.query, chain=chain, derived_from=self.query.original)

    def _name(self, error: Exception) -> str:
        return show(self.query.chain.states[error.args[0]])

    def _problem(self, arithmetic: Arithmetic) -> Problem:
        settled, objective = self.settled, self.objective
        weights = edge_weights(self.query.chain, arithmetic)
        gains = losses = arithmetic.zeros(len(self._free))
        if self._cost:
            gains = self._cost.by_row(arithmetic, weights, 1)
            losses = self._cost.by_row(arithmetic, weights, -1) if self._loses else losses
        final = objective.final(self.query, arithmetic, 1)
        if objective.name == "payoff":
            final -= objective.final(self.query, arithmetic, -1)
        if settled.flipped:
            gains, losses, final = losses, gains, -final
        must_end = objective.goal(self.query) is not None
        return Problem(
            settled.arena, settled.rows, self._free, weights, gains, losses, final, must_end,
            arithmetic, settled.may_last,
        )  # fmt: skip

    def _values(self, proved: Values, guess: Indices, _: Query, arithmetic: Arithmetic) -> Values:
        """What floats could not prove is answered, in a wider arithmetic, by the policy that is
        best for the floats as they stand."""
        if arithmetic is FLOATS:
            return proved
        try:
            policy = self._literal_policy(guess)
        except LimitError as refusal:
            if arithmetic.exact:
                raise unproved(proved, refusal) from None
            values = as_they_are(proved, self.query.rtol)
            return replace(values, x=objects(list(map(Decimal, values.x.tolist()))))
        best = self.objective.evaluate(self.induced(policy), arithmetic)
        return replace(best, bound=best.bound + 4 * UNIT * len(guess))  # the input's rounding

    def _literal_policy(self, guess: Indices) -> Indices:
        """Found once, and only as far as the work limit allows."""
        if self._literal is None:
            try:
                budget.check_work(WIDE_COST * len(self.query.chain.indices), "exact arithmetic")
                self._literal = self.exactly(guess, Rationals(literal=True), ExactWork())[0]
            except LimitError as refusal:
                self._literal = LimitError(*refusal.args)
        if isinstance(self._literal, LimitError):
            raise LimitError(*self._literal.args)
        return self._literal


def play_out(
    query: Query, objective: Objective, arithmetic: Arithmetic, plan: Plan
) -> tuple[Plan, Answers]:
    """The plan with its open choices made in the best way, and the values of playing so."""
    played = plan.applied_to(query, arithmetic)
    require_two_players(played)
    chain, choices = played.chain, played.chain.choices
    if not choices:
        return plan, Answers(played, arithmetic, objective.evaluate)
    if ((np.diff(choices.first) > 1) & ~query.stop).any():
        chosen, answers = Search(played, objective).solve(arithmetic)
    else:
        chosen = choices.first[:-1]
        played = replace(played, chain=chain.with_rows(chosen), derived_from=query.original)
        answers = Answers(played, arithmetic, objective.evaluate)
    return plan.completed(query.chain, chain, chosen), answers


def require_two_players(query: Query) -> None:
    """Only the first two players may have choices left."""
    choices = query.chain.choices
    if choices and ((choices.player > 1) & ~query.stop).any():
        raise MarkovGamesError(
            f"the game has {query.original.seats} players, and best play is for one or two: give "
            f"each a payoff, as a tuple, and {CALL_EQUILIBRIUM}"
        )


def sides(query: Query, objective: Objective, rows: Mask | None = None) -> Indices:
    """MAX or MIN for each state in which there is more than one row to play, else 0."""
    choices = query.chain.choices
    assert choices
    counts = np.diff(choices.first if rows is None else csr.keep_entries(choices.first, rows))
    deciding = (counts > 1) & ~query.stop & (choices.player != CHANCE)
    maximising = (choices.player == 0) == objective.maximize if objective.seat is None else True
    return np.where(maximising, np.int8(MAX), np.int8(MIN)) * deciding


def require_numbers(arithmetic: Arithmetic) -> None:
    """Formulas have no order, so no choice can be made among them."""
    if arithmetic is not FLOATS and not isinstance(arithmetic, Rationals | Residues):
        raise MarkovGamesError(
            "which play is best depends on the values in the formulas: give numbers, or fix "
            "every choice with policy="
        )


def bounded_values(x: Reals, error: Reals, stakes: Reals | float, rtol: float) -> Values:
    """Values with these absolute errors, `lost` where the error is over rtol times the stakes."""
    with FLOATS.active():
        lost = ~(error <= rtol * stakes) | ~np.isfinite(x)
    return Values(x, 1.0, lost if lost.any() else None, scale=error)


def as_they_are(values: Values, rtol: float) -> Values:
    """Accept, with a warning, the lost values that have a few proved digits."""
    assert values.lost is not None and values.scale is not None
    with FLOATS.active():
        relative = values.scale / abs(values.x)
    usable = values.lost & (relative < 1e-3)
    if (loose := usable & (abs(values.x) > SAFE_MIN)).any():
        warnings.warn(
            f"floats can bound the error of best play only by {relative[loose].max():.1e}, not by "
            f"rtol={rtol:.1e}, and the game is too large to solve in fractions",
            AccuracyWarning,
            stacklevel=7,
        )
    return replace(values, lost=values.lost & ~usable)


def unproved(values: Values, refusal: LimitError) -> MarkovGamesError:
    """The error for a lost value that fractions cannot make up for."""
    assert values.lost is not None and values.scale is not None
    x, error = values.x[values.lost], values.scale[values.lost]
    if (~np.isfinite(x) | (abs(x) + error < SAFE_MIN)).all():
        return FloatRangeError("the answer, or a number on the way to it,")
    return LimitError(f"floats cannot prove which play is best, and {refusal}")


def _stakes(problem: Problem, x: Reals) -> Reals | float:
    """What errors are relative to: each value or, where gains and losses cancel, the largest."""
    rises = (problem.final > 0).any() or problem.gains.any()
    if not rises or not ((problem.final < 0).any() or problem.losses.any()):
        return abs(x)
    largest = abs(x).max(where=np.isfinite(x), initial=0)
    return float(max(largest, problem.gains.max(), problem.losses.max()))
