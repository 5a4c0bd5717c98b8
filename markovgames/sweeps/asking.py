"""What a sweep or `tune` asks of each game: one question, a function, or a list of columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, TypeAlias

from markovgames.chains.weights import choose_arithmetic
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers.reading import is_formula, spell
from markovgames.questions.answers import Estimate
from markovgames.questions.by_state import ByState
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.result import Result, start_only
from markovgames.questions.table import QUESTIONS
from markovgames.reports.inquiry import PLAY_KEYWORDS, Inquiry
from markovgames.rules.game import Game, own_solvers
from markovgames.sweeps import columns
from markovgames.sweeps.inquiry import ask, usual_question
from markovgames.sweeps.records import UNNAMED, Answer

Question: TypeAlias = str | Sequence[str] | Callable[..., object] | None
NAMES = tuple(name for name, each in QUESTIONS.items() if each.gives != "distribution")
MAX_NUMBERS = 1000  # that one point may give


@dataclass(frozen=True)
class ByGame:
    """An option whose value depends on the point's game, as a state typed as text does."""

    of: Callable[[Game], object]


@dataclass(frozen=True)
class Asking:
    """A question with its options. Calling it with a game gives that game's `Answer`."""

    question: Question
    options: Mapping[str, object]

    def __call__(self, game: Game) -> Answer:
        return as_answer(*self.ask(game))

    def ask(self, game: Game) -> tuple[str, object]:
        """The name of the question, and whatever it returns."""
        question = self.question
        options = {
            name: value.of(game) if isinstance(value, ByGame) else value
            for name, value in self.options.items()
        }
        if callable(question):
            return getattr(question, "__name__", "value").strip("<>"), question(game, **options)
        if question is not None and not isinstance(question, str):
            return "columns", columns.answers(game, options, question)
        inquiry = Inquiry.of(game, options, question or "expected_time")
        inquiry.main_question = question = question or usual_question(inquiry)
        is_told = QUESTIONS[question].makes_choices or inquiry.keywords.keys() & PLAY_KEYWORDS
        if not is_told and inquiry.has_choices:
            raise MarkovGamesError(
                f"the game has choices, so {question} depends on how they are made: maximize or "
                "minimize (--maximize) asks it of that best play, and policy (--policy) of another"
            )
        return question, ask(inquiry, question)


def checked(game: type[Game], question: Question, options: Mapping[str, Any]) -> Asking:
    """Refuse now what would fail at every point. The library's questions go by name."""
    question = next((name for name in NAMES if question is QUESTIONS[name].ask), question)
    if callable(question):
        return Asking(question, options)
    if isinstance(question, list | tuple):
        question = columns.checked(game, question)
    elif question is not None and question not in NAMES:
        hint = "; for columns, give a list, such as ['mean', 'median', 'p95']"
        raise MarkovGamesError(f"{unknown('question', question, NAMES)}{hint}")
    named = question if isinstance(question, str) else None
    known = {*PLAY_KEYWORDS}.union(
        *(QUESTIONS[name].takes for name in NAMES if named in (None, name))
    )
    for name in options:
        if name not in known:
            raise unknown(f"option of {named or 'a sweep'}", name, known)
    for name in QUESTIONS[named].requires if named else ():
        if name not in options:
            raise MarkovGamesError(f"{named} needs {name}= (--{name})")
    solvers = ["auto", "generic", "lu", *(own.name for own in own_solvers(game, named))]
    if options.get("solver", "auto") not in solvers:
        raise unknown("solver", options["solver"], solvers)
    choose_arithmetic(options.get("exact", False), options.get("modulus"))
    return Asking(question, options)


def as_answer(question: str, returned: object) -> Answer:
    """The numbers in what a question returned."""
    if isinstance(returned, Result):
        return Answer({UNNAMED: returned.estimate}, returned.solver, question)
    parts = named_parts(returned)
    if parts is None:
        return Answer({UNNAMED: _estimate(returned, "")}, "", question)
    if not 0 < len(parts) <= MAX_NUMBERS:
        raise MarkovGamesError(
            f"the question gave {len(parts):,} numbers, but a point holds 1 to {MAX_NUMBERS:,}"
            + ("; by= (--by) groups states by a measure" if len(parts) else "")
        )
    estimates = {name: _estimate(part, f" for {show(name)}") for name, part in parts.items()}
    solvers = dict.fromkeys(part.solver for part in parts.values() if isinstance(part, Result))
    return Answer(estimates, " ".join(solvers), question)


def named_parts(returned: object) -> Mapping[str, object] | None:
    """The numbers of a mapping, a named tuple or an equilibrium, by name. None for any other."""
    if isinstance(returned, ByState):
        return columns.by_name(returned)
    if isinstance(returned, Equilibrium):
        accuracy = returned.error_bound, returned.absolute_error_bound
        seats = [start_only("generic", Estimate(value, *accuracy)) for value in returned.values]
        parts: dict[str, object] = {f"player {seat}": each for seat, each in enumerate(seats)}
        return parts | {"regret": returned.regret}
    if isinstance(returned, tuple) and hasattr(returned, "_asdict"):
        returned = returned._asdict()
    if not isinstance(returned, Mapping):
        return None
    parts = {spell(name): part for name, part in returned.items()}
    if len(parts) < len(returned) or not all(name and name.isprintable() for name in parts):
        raise MarkovGamesError(
            f"the question's numbers need distinct, printable names, not {show(list(returned))}"
        )
    return parts


def _estimate(value: object, which: str) -> Estimate:
    if isinstance(value, Result):
        return value.estimate
    if isinstance(value, Integral):
        return Estimate(int(value), None, None)
    if isinstance(value, Fraction) or is_formula(value):
        return Estimate(value, None, None)
    if isinstance(value, Real):
        return Estimate(float(value), None, None)
    raise MarkovGamesError(
        f"the question returned {show(value)}{which}, not a Result or a number"
        + ("" if which else ", or a dict of several by name")
    )
