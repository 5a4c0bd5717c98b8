"""Choosing, running and checking the solvers that a game brings with it."""

import inspect
import math
from fractions import Fraction
from numbers import Rational, Real
from types import MethodType

import numpy as np

from markovgames.chains.models import Model, States
from markovgames.chains.weights import choose_arithmetic
from markovgames.errors import FloatRangeError, MarkovGamesError, show, unknown
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Residues
from markovgames.numbers.floats import LARGEST, SMALLEST_NORMAL, UNIT
from markovgames.numbers.reading import is_formula
from markovgames.questions.answers import Estimate
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.posing.selection import is_positional, listed, mask_of
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game, OwnSolver, own_solvers, prepare

BUILT_IN = ("generic", "lu")


class NotCovered(MarkovGamesError):
    """A game's own solver declined the game's parameters."""


def applicable(request: Request, question: str, query: Query | None = None) -> list[OwnSolver]:
    """The game's own solvers that answer exactly this request.

    If it has been posed as a `query`, its target may name the same states in another way.
    """
    if not isinstance(game := request.model, Game):
        return []
    needed = {"exact"} if request.exact else set() if request.modulus is None else {"modulus"}
    found = [own for own in own_solvers(type(game), question) if needed <= own.options]
    if not (found and request.is_plain):
        return []
    return [own for own in found if _is_target(request, query, declared_target(game, own))]


def declared_target(game: Game, own: OwnSolver) -> States:
    """The target that a solver answers for, with this game's parameters."""
    if not inspect.isfunction(own.target):
        return own.target
    names = list(inspect.signature(own.target).parameters)
    if names[:1] not in (["self"], ["game"]):
        return own.target
    if len(names) > 1:  # a predicate that is a method
        return MethodType(own.target, game)
    with blaming(f"the target of the solver {show(own.name)} failed"):
        return own.target(game)


def _is_target(request: Request, query: Query | None, declared: States) -> bool:
    asked = request.target
    if asked is None or declared is None:
        return asked is declared
    if callable(declared) and callable(asked) and declared == asked:
        return True
    if query is not None:
        mask = mask_of(query.original, declared, "target of a solver", request.rules)
        return np.array_equal(mask, query.target)
    if callable(asked) or callable(declared) or is_positional(asked) or hasattr(asked, "dtype"):
        return False
    return set(listed(asked)) == set(listed(declared))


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
            "other start or condition, only its own target, and only "
            "the arithmetics that it was written for"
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
