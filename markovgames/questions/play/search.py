"""The search for a best policy: in floats with a proof, and in fractions where that fails."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask, Reals, Vector, objects
from markovgames.chains.choices import BOTH
from markovgames.errors import AccuracyWarning, FloatRangeError, LimitError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues, Wide
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.reading import meant_by
from markovgames.numbers.retry import WIDE_COST, Inconclusive
from markovgames.numbers.values import INFINITE, MINUS_INFINITE, UNDEFINED, Values, marked
from markovgames.questions.answers import Answers
from markovgames.questions.play.objective import CALL_EQUILIBRIUM, NO_PAYOFF, Objective
from markovgames.questions.play.plans import Plan
from markovgames.questions.posing.query import Query
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import (
    IllPosed,
    NoBestPlay,
    NoFraction,
    Outcome,
    Problem,
    Timeless,
    Unbounded,
)

LEFT_OUT = "best play was not worked out, as play from the start does not come there; pass start="
_REASONS = {
    IllPosed: "play can go round through state {} for ever, and with these signs of reward there "
    "its total has no agreed value",
    Unbounded: "there is no best play, since every further round of a cycle from state {} improves "
    "the total without limit",
    Timeless: "no time passes once play reaches state {}, as every move from there on is free",
}


class Found(NamedTuple):
    """What one run of a solver gives."""

    problem: Problem
    outcome: Outcome
    plans: Sequence[Plan]  # with a horizon, one for each step
    rtol: float  # that it was to attain


Run: TypeAlias = Callable[[Arithmetic, FractionWork | None], Found]


class CycleError(MarkovGamesError):
    """There is no best play, because of a cycle."""


class Search:
    """Turns the runs of a solver into answers, which go on to fractions where floats fail.

    The states that are `left_out` have no answer.
    """

    def __init__(self, objective: Objective, run: Run, left_out: Mask | None = None) -> None:
        self._objective, self._run, self._left_out = objective, run, left_out
        self._in_floats: Values | None = None
        self._in_decimals: tuple[Values, Sequence[Plan]] | LimitError | None = None
        self._plans: Sequence[Plan] = ()

    def solve(self, query: Query, arithmetic: Arithmetic) -> tuple[Sequence[Plan], Answers]:
        """The plans are those of the run that answers for the start.

        Raises:
            CycleError: There is no best play.
        """
        answers = Answers(query, arithmetic, self._values)
        answers.read(lambda *_: None)  # residues are found by way of fractions
        return self._plans, answers

    def _values(self, query: Query, arithmetic: Arithmetic) -> Values:
        if isinstance(arithmetic, Residues):
            raise Inconclusive
        if arithmetic is FLOATS:
            self._in_floats = self._proved(query)
            return self._in_floats
        if self._in_floats:
            return self._instead_of_floats(query, arithmetic, self._in_floats)
        found = self._found(query, arithmetic, None)
        self._plans = found.plans
        return self._with_specials(Values(found.outcome.x, 0.0), found.outcome)

    def _found(self, query: Query, arithmetic: Arithmetic, work: FractionWork | None) -> Found:
        try:
            return self._run(arithmetic, work)
        except NoBestPlay as error:
            reason = _REASONS[type(error)].format(show(query.chain.states[error.args[0]]))
            raise CycleError(f"cannot {self._objective}: {reason}") from None
        except NoFraction as error:
            kind = MarkovGamesError if work is None else LimitError  # if they were not asked for
            raise kind(
                f"best play from state {show(query.chain.states[error.args[0]])} was not found in "
                "fractions: where players choose at once in a cycle, the value may be irrational, "
                "or approached and never attained" + "; ask in floats" * (work is None)
            ) from None

    def _with_specials(self, values: Values, outcome: Outcome) -> Values:
        signs = outcome.infinite
        special = marked(signs > 0, INFINITE) | marked(signs < 0, MINUS_INFINITE)
        if self._left_out is not None:
            special[: len(self._left_out)][self._left_out] = UNDEFINED
        return replace(values, special=special, why_undefined=LEFT_OUT)

    def _proved(self, query: Query) -> Values:
        """The values in floats. If the start's is lost, or nothing at all is proved of some
        other, the policy is not to be trusted either."""
        problem, outcome, self._plans, rtol = self._found(query, FLOATS, None)
        x, start = outcome.x + 0.0, query.start  # and no -0.0
        values = bounded_values(x, outcome.error, problem.stakes(x), rtol)
        matters = start is None or values.is_lost(start) or np.isinf(outcome.error).any()
        if values.lost is not None and matters:
            try:
                self._plans = self._by_fractions(query)[1]
                values = replace(values, lost=~problem.arena.stop)
            except LimitError:
                values = accept_with_fewer_digits(values, rtol)
        return self._with_specials(values, outcome)

    def _instead_of_floats(self, query: Query, arithmetic: Arithmetic, proved: Values) -> Values:
        """For a value that floats lost. Retries come in decimals, and last in fractions."""
        try:
            return self._by_fractions(query)[0]
        except LimitError as refusal:
            if arithmetic.exact:
                raise _unproved(proved, refusal) from None
            values = accept_with_fewer_digits(proved, query.rtol)
            return replace(values, x=objects(list(map(Decimal, values.x.tolist()))))

    def _by_fractions(self, query: Query) -> tuple[Values, Sequence[Plan]]:
        """Values in decimals, and plans. Found once, and only as far as the work limit allows."""
        if self._in_decimals is None:
            try:
                budget.check_work(WIDE_COST * len(query.chain.indices), "exact arithmetic")
                found = self._found(query, _AsMeant(), FractionWork())
                values = self._with_specials(_decimals(found), found.outcome)
                self._in_decimals = values, found.plans
            except LimitError as refusal:
                self._in_decimals = LimitError(*refusal.args)
        if isinstance(self._in_decimals, LimitError):
            raise LimitError(*self._in_decimals.args)
        return self._in_decimals


class _AsMeant(Rationals):
    """Fractions for a question in floats. A float that is within rounding of a short decimal or
    a simple fraction stands for that, so that a cycle of -0.1, -0.2 and 0.3 costs nothing."""

    def __init__(self) -> None:
        super().__init__(literal=True)

    def column(self, numbers: Numbers, where: Where) -> Vector:
        values, kinds = numbers.distinct()
        return objects([self.number(self._fraction(each)) for each in values])[kinds]

    @staticmethod
    def _fraction(number: Number) -> Fraction:
        if isinstance(number, Fraction):
            return number
        literal, meant = Fraction(float(number)), meant_by(float(number))
        return meant if meant and abs(meant / literal - 1) <= 4 * UNIT else literal


def _decimals(found: Found) -> Values:
    """An exact outcome, with a bound that allows for the rounding of its input."""
    wide, fractions = Wide(), found.problem.arithmetic
    x = objects([wide.number(fractions.export(each)) for each in found.outcome.x])
    stakes = found.problem.stakes(found.outcome.x)
    scale = None if np.ndim(stakes) else np.full(len(x), wide.number(fractions.export(stakes)))
    return Values(x, 10 * UNIT * len(x) * len(found.plans), scale=scale)


def has_open_choices(query: Query, objective: Objective, arithmetic: Arithmetic) -> bool:
    """Whether anything is left to choose.

    Raises:
        MarkovGamesError: There is, but nothing to choose it by.
    """
    choices = query.chain.choices
    if not (choices and ((np.diff(choices.first) > 1) & ~query.stop).any()):
        return False
    if arithmetic is not FLOATS and not isinstance(arithmetic, Rationals | Residues):
        raise MarkovGamesError(
            "which play is best depends on the values in the formulas: give numbers, or fix "
            "every choice with policy="
        )
    if objective.seat is not None and (choices.player[~query.stop] == BOTH).any():
        raise MarkovGamesError(
            "an equilibrium is for games of turns, and here two players choose at once: give the "
            "game one payoff, player 0's, and call optimal_play, or fix their mixes with policy="
        )
    if objective.seat is None:
        if (choices.player[~query.stop] > 1).any():
            raise MarkovGamesError(
                f"the game has {query.original.seats} players, and best play is for one or two: "
                f"give each a payoff, as a tuple, and {CALL_EQUILIBRIUM}"
            )
        if objective.name == "payoff" and query.original.payoff is None:
            raise MarkovGamesError(NO_PAYOFF)
    return True


def bounded_values(x: Reals, error: Reals, stakes: Reals | float, rtol: float) -> Values:
    """Values with these absolute errors, `lost` where the error is over rtol times the stakes."""
    with FLOATS.active():
        lost = ~(error <= rtol * stakes) | ~np.isfinite(x)
    return Values(x, 1.0, lost if lost.any() else None, scale=error)


def accept_with_fewer_digits(values: Values, rtol: float) -> Values:
    """Accept, with their true bound and a warning, the lost values with three proved digits."""
    assert values.lost is not None and values.scale is not None
    with FLOATS.active():
        relative = values.scale / abs(values.x)
    usable = values.lost & (relative < 1e-3)
    if (loose := usable & (abs(values.x) > SAFE_MIN)).any():
        warnings.warn(
            f"floats can bound the error of best play only by {relative[loose].max():.1e}, not by "
            f"rtol={rtol:.1e}, and the game is too large to solve in fractions, or has no "
            "value in them",
            AccuracyWarning,
            stacklevel=11,
        )
    return replace(values, lost=values.lost & ~usable)


def _unproved(values: Values, refusal: LimitError) -> MarkovGamesError:
    """The error for a lost value that fractions cannot make up for."""
    assert values.lost is not None and values.scale is not None
    x, error = values.x[values.lost], values.scale[values.lost]
    if (~np.isfinite(x) | (abs(x) + error < SAFE_MIN)).all():
        return FloatRangeError("the answer, or a number on the way to it,")
    return LimitError(f"floats cannot prove which play is best, and {refusal}")
