"""What a sweep or `tune` asks of each game: one question, a function, or a list of columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from markovgames.chains.weights import choose_arithmetic
from markovgames.errors import MarkovGamesError, unknown
from markovgames.questions.asking.columns import Row, checked_names, row_of
from markovgames.questions.asking.inquiry import PLAY_KEYWORDS, Inquiry, Keywords
from markovgames.questions.table import QUESTIONS
from markovgames.rules.game import Game, own_solvers

Asked: TypeAlias = str | Sequence[str] | Callable[..., object] | None
NAMES = tuple(name for name, each in QUESTIONS.items() if each.gives != "distribution")


@dataclass(frozen=True)
class Asking:
    """A question with its options, and the way to read those for a game."""

    question: Asked
    options: Keywords
    inquire: Callable[[Game, Keywords], Inquiry] = Inquiry.of

    def __call__(self, game: Game) -> Row:
        if callable(asked := self.question):
            name = getattr(asked, "__name__", "value").strip("<>")
            return Row.of(name, asked(game, **self.options))
        inquiry = self.inquire(game, self.options)
        if asked is not None and not isinstance(asked, str):
            return row_of(inquiry, asked)
        question = inquiry.usual_question() if asked is None else QUESTIONS[asked]
        inquiry = inquiry.about(question)
        is_told = question.makes_choices or inquiry.keywords.keys() & {*PLAY_KEYWORDS, "long_run"}
        if not is_told and inquiry.has_choices:
            raise MarkovGamesError(
                f"the game has choices, so {question.name} depends on how they are made: maximize "
                "or minimize (--maximize) asks it of that best play, and policy (--policy) of "
                "another"
            )
        return Row.of(question.name, inquiry.ask(question.name))

    def checked(self, game: type[Game]) -> "Asking":
        """Refuse now what would fail at every point. The library's questions go by name."""
        asked = next((n for n in NAMES if self.question is QUESTIONS[n].ask), self.question)
        if callable(asked):
            return self
        if isinstance(asked, list | tuple):
            asked = checked_names(game, asked)
        elif asked is not None and asked not in NAMES:
            hint = "; for columns, give a list, such as ['mean', 'median', 'p95']"
            raise MarkovGamesError(f"{unknown('question', asked, NAMES)}{hint}")
        _check_options(game, asked if isinstance(asked, str) else None, self.options)
        return Asking(asked, self.options, self.inquire)


def _check_options(game: type[Game], question: str | None, options: Keywords) -> None:
    possible = [QUESTIONS[name] for name in NAMES if question in (None, name)]
    known = {*PLAY_KEYWORDS, "long_run"}.union(*(each.takes for each in possible))
    for name in options.keys() - known:
        raise unknown(f"option of {question or 'a sweep'}", name, known)
    for name in set(possible[0].requires) - options.keys():
        raise MarkovGamesError(f"{question} needs {name}= (--{name})")
    solvers = ["auto", "generic", "lu", *(own.name for own in own_solvers(game, question))]
    if options.get("solver", "auto") not in solvers:
        raise unknown("solver", options["solver"], solvers)
    choose_arithmetic(options.get("exact", False), options.get("modulus"))
