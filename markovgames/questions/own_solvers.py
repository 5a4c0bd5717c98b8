"""Choosing, running and checking the solvers that a game brings with it."""

import math
from fractions import Fraction
from numbers import Rational, Real

from markovgames.chains.models import Model
from markovgames.chains.weights import choose_arithmetic
from markovgames.errors import FloatRangeError, MarkovGamesError, show, unknown
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Residues
from markovgames.numbers.floats import LARGEST, SMALLEST_NORMAL, UNIT
from markovgames.numbers.reading import is_formula
from markovgames.questions.answers import Estimate
from markovgames.questions.posing.request import Request
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game, OwnSolver, own_solvers, prepare

BUILT_IN = ("generic", "lu")


class NotCovered(MarkovGamesError):
    """A game's own solver declined the game's parameters."""


def applicable(request: Request, question: str) -> list[OwnSolver]:
    """The game's own solvers that answer exactly this request."""
    if not isinstance(request.model, Game):
        return []
    needed = {"exact"} if request.exact else set() if request.modulus is None else {"modulus"}
    found = [own for own in own_solvers(type(request.model), question) if needed <= own.options]
    return found if found and request.is_plain else []


def run_chosen(
    request: Request, question: str, solver: str
) -> tuple[str, Estimate | FloatRangeError] | None:
    """The name and the answer of the own solver that `solver` picks; None if it picks none.

    An answer that no float can hold becomes an error only when it is read.
    """
    if solver in BUILT_IN:
        return None
    for own in applicable(request, question):
        if solver in ("auto", own.name):
            assert isinstance(request.model, Game)
            try:
                return own.name, run_own(request.model, own, request.exact, request.modulus)
            except FloatRangeError as error:
                return own.name, FloatRangeError(*error.args)
            except NotCovered:
                if solver != "auto":
                    raise
    if solver != "auto":
        raise _inapplicable(request.model, question, solver)
    return None


def _inapplicable(model: Model, question: str, name: str) -> Exception:
    classes = [each for each in type(model).__mro__ if issubclass(each, Game)]
    names = [[own.name for own in own_solvers(each, question)] for each in classes] or [[]]
    if name in names[0]:
        return MarkovGamesError(
            f"the solver {show(name)} does not cover this question: a game's own solver takes no "
            "other start, target or condition, and only the arithmetics that it was written for"
        )
    if any(name in inherited for inherited in names):
        return MarkovGamesError(
            f"the solver {show(name)} was written for rules that {type(model).__name__} changes"
        )
    return unknown("solver", name, ["auto", *BUILT_IN, *names[0]])


def run_own(game: Game, own: OwnSolver, exact: bool, modulus: int | None) -> Estimate:
    """The solver's answer at the start, checked for its type and range."""
    choose_arithmetic(exact, modulus)
    options = {"exact": exact, "modulus": None if modulus is None else int(modulus)}
    prepare(game)
    with blaming(f"the solver {show(own.name)} failed"):
        try:
            answer = own.method(game, **{name: options[name] for name in own.options})
        except OverflowError:
            raise FloatRangeError from None
    if answer is NotImplemented:
        raise NotCovered(f"the solver {show(own.name)} does not cover {show(game)}")
    return _checked(own.name, answer, exact, modulus)


def _checked(name: str, answer: Number, exact: bool, modulus: int | None) -> Estimate:
    value, bound = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
    if isinstance(value, float) and math.isinf(value):
        return Estimate(value, 0.0, 0.0)
    if exact and is_formula(value):
        return Estimate(value, 0.0, 0.0)
    rounded = not exact and modulus is None
    sound = bound is None or (isinstance(bound, Real) and bound >= 0)  # type: ignore[operator]
    fitting = isinstance(value, Real if rounded else Rational)
    if not (fitting and value == value and sound):
        wanted = "a number" if rounded else "an int or a Fraction"
        raise MarkovGamesError(
            f"the solver {show(name)} returned {show(answer)}, not {wanted} or (value, error_bound)"
        )
    if not rounded:
        value = Fraction(value)
        value = value if modulus is None else Residues(modulus).reduce(value)
        return Estimate(value, 0.0, 0.0)
    if value and not SMALLEST_NORMAL <= abs(value) <= LARGEST:
        raise FloatRangeError
    if bound is None:
        return Estimate(float(value), None, None)
    bound = float(bound) + (0.0 if float(value) == value else UNIT)
    return Estimate(float(value), bound, bound * abs(float(value)) if value else 0.0)
