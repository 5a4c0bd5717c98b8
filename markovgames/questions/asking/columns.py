"""A row of numbers about one game: from any answer, or each asked for by the name of its column.

| column | is |
|---|---|
| `mean`, `std`, `median`, `p95` | of the game's length; `p95` is the 95th percentile |
| `mean:score`, `p5:cost` | the same of a measure at the end, or of a reward's total |
| `winner` | for a measure, the chance of ending with each of its values |
| `winner=0` | the chance of one of them |
| `hitting_probability` | any question of the library's |
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from numbers import Integral, Real
from typing import NamedTuple, Self

from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers.floats import UNIT
from markovgames.numbers.reading import is_formula, spell
from markovgames.questions.answers import Estimate
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.by_state import ByState
from markovgames.questions.distributions.distribution import Distribution
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.result import Result, start_only
from markovgames.questions.table import QUESTIONS
from markovgames.rules.game import Game
from markovgames.rules.measures import measure_names
from markovgames.solvers.linear import bounds

_STATISTIC = re.compile(r"(mean|std|median|p(?:100|[0-9]{1,2}(?:\.[0-9]{1,15})?))(?::(.+))?")
_NUMBER_QUESTIONS = [name for name, each in QUESTIONS.items() if each.gives == "number"]
_OF_SOME_COLUMNS = ("solver", "reward", "by", "state", "time")  # and no concern of the others
MAX_VALUES = 50  # of a measure that gets a column for each
MAX_NUMBERS = 1000  # in one row
UNNAMED = ""  # the name of the number, when a question gives just one


class Row(NamedTuple):
    """The numbers that a question gave for one game."""

    question: str
    results: Mapping[str, Result]  # by name
    # The columns that are 0 because no ending has their text, each with a message. Unless the
    # text comes up in some other game of the same kind, it was misspelt.
    doubts: Mapping[str, str] = {}

    @classmethod
    def of(cls, question: str, answer: object) -> Self:
        """From a `Result`, a number, or several of them by name."""
        parts = _named_parts(answer)
        if not 0 < len(parts) <= MAX_NUMBERS:
            raise MarkovGamesError(
                f"the question gave {len(parts):,} numbers, but a point holds 1 to {MAX_NUMBERS:,}"
                + ("; by= (--by) groups states by a measure" if len(parts) else "")
            )
        return cls(question, {name: _as_result(name, part) for name, part in parts.items()})

    @property
    def solver(self) -> str:
        return " ".join(dict.fromkeys(each.solver for each in self.results.values() if each.solver))

    def detached(self) -> Self:
        """With only the values at the start, which need none of the game's code to be read."""
        solver, results = self.solver, self.results.items()
        return self._replace(results={k: start_only(solver, v.estimate) for k, v in results})


def checked_names(game: type[Game], names: Sequence[object]) -> list[str]:
    """The names without repeats, if each is that of a column."""
    measures = measure_names(game)
    if not names:
        raise MarkovGamesError("the list of columns is empty")
    for name in names:
        if not isinstance(name, str) or not (
            _STATISTIC.fullmatch(name)
            or name in _NUMBER_QUESTIONS
            or name.partition("=")[0] in measures
        ):
            known = ["mean", "std", "median", "p95", *measures, *_NUMBER_QUESTIONS]
            raise unknown("question or column", name, known)
    return list(dict.fromkeys(map(str, names)))


def row_of(inquiry: Inquiry, names: Sequence[str]) -> Row:
    """The columns with these names. Choices are made best, unless the keywords say how."""
    assert isinstance(inquiry.model, Game)
    sources = {name: _source(name, measure_names(type(inquiry.model))) for name in names}
    questions = [question for question, _ in sources.values()]
    if "optimal_play" in questions and len(set(questions)) > 1 and "horizon" in inquiry.keywords:
        raise MarkovGamesError("best play within a horizon cannot share a sweep with other columns")
    main = next(each for each in ("optimal_play", "expected_time", *questions) if each in questions)
    inquiry = replace(inquiry, main_question=main)
    found: dict[str, object] = {}
    doubts = {}
    for name, (question, keywords) in sources.items():
        inquiry.require_used_by(QUESTIONS[question], besides=_OF_SOME_COLUMNS)
        source, statistic = inquiry.ask(question, **keywords), name.partition(":")[0]
        if isinstance(source, Distribution):
            found[name] = source.std() if statistic == "std" else source.ppf(_level(statistic))
        elif not isinstance(source, ByState):
            found[name] = source
        elif name == source.by:
            found |= _each_value(source)
        elif _STATISTIC.fullmatch(name):
            found[name] = _of_measure(statistic, source)
        elif (chance := _chance_of(source, name)) is not None:
            found[name] = chance
        else:
            zero = Fraction(0) if inquiry.keywords.get("exact") else 0 if inquiry.is_exact else 0.0
            found[name] = start_only("generic", Estimate(zero, 0.0, 0.0))
            if not _is_another_number(name.partition("=")[2], source):
                doubts[name] = f"no ending has {name}; its values are {show(list(source))}"
    return Row.of("columns", found)._replace(doubts=doubts)


def _source(name: str, measures: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The question from whose answer a column is read, and its keywords."""
    if name in _NUMBER_QUESTIONS:
        return name, {}
    if not (match := _STATISTIC.fullmatch(name)):
        return "absorption_probabilities", {"by": name.partition("=")[0]}
    statistic, of = match.groups()
    if of in measures:
        return "absorption_probabilities", {"by": of}
    if of is None:
        return "expected_time" if statistic == "mean" else "time_distribution", {}
    return "expected_reward" if statistic == "mean" else "reward_distribution", {"reward": of}


def _named_parts(answer: object) -> Mapping[str, object]:
    if isinstance(answer, ByState):
        return _by_name(answer)
    if isinstance(answer, Equilibrium):
        accuracy = answer.error_bound, answer.absolute_error_bound
        seats = [start_only("generic", Estimate(value, *accuracy)) for value in answer.values]
        parts: dict[str, object] = {f"player {seat}": each for seat, each in enumerate(seats)}
        return parts | {"regret": answer.regret}
    if isinstance(answer, tuple) and hasattr(answer, "_asdict"):
        answer = answer._asdict()
    if not isinstance(answer, Mapping):
        return {UNNAMED: answer}
    parts = {spell(name): part for name, part in answer.items()}
    if len(parts) < len(answer) or not all(name and name.isprintable() for name in parts):
        raise MarkovGamesError(
            f"the question's numbers need distinct, printable names, not {show(list(answer))}"
        )
    return parts


def _as_result(name: str, value: object) -> Result:
    if isinstance(value, Result):
        return value
    if isinstance(value, Real) and not isinstance(value, Fraction):
        value = int(value) if isinstance(value, Integral) else float(value)
    elif not isinstance(value, Fraction) and not is_formula(value):
        which = f" for {show(name)}" if name else ""
        other = "" if name else ", or a dict of several by name"
        raise MarkovGamesError(
            f"the question returned {show(value)}{which}, not a Result or a number{other}"
        )
    return start_only("", Estimate(value, None, None))


def _by_name(entries: ByState) -> dict[str, Result]:
    """Each entry with its bounds, named as `winner=0` for a measure and else by its state."""
    prefix = "" if entries.by in ("state", "value") else f"{entries.by}="
    names = [spell(key) or repr(key) for key in entries]
    names = names if len(set(names)) == len(names) else [*map(repr, entries)]
    accuracy = entries.error_bound, entries.absolute_error_bound
    return {
        prefix + name: start_only("generic", Estimate(value, *accuracy))
        for name, value in zip(names, entries.values())
    }


def _each_value(endings: ByState) -> Mapping[str, Result]:
    if len(endings) > MAX_VALUES:
        raise MarkovGamesError(
            f"{endings.by} takes {len(endings):,} values, too many for a column each; ask for "
            f"mean:{endings.by}, median:{endings.by} or one value, as in {endings.by}=0"
        )
    return _by_name(endings)


def _chance_of(endings: ByState, wanted: str) -> Result | None:
    """The chance of one value, in any letter case. None if no ending has it."""
    chances = _by_name(endings)
    alike = {name.casefold(): chance for name, chance in chances.items()}
    return chances[wanted] if wanted in chances else alike.get(wanted.casefold())


def _is_another_number(text: str, endings: ByState) -> bool:
    """Whether this is a whole number among whole numbers, which play just does not reach."""
    return bool(re.fullmatch(r"0|-?[1-9][0-9]*", text)) and int in map(type, endings)


def _level(statistic: str) -> Fraction:
    return Fraction(1, 2) if statistic == "median" else Fraction(statistic[1:]) / 100


def _of_measure(statistic: str, endings: ByState) -> object:
    """A statistic of the measure's value at the end of the game."""
    chances = {value: chance for value, chance in endings.items() if chance}
    if not all(isinstance(value, Real) for value in chances):
        raise MarkovGamesError(
            f"{endings.by} is not always a number, so it has no {statistic}; ask for "
            f"{endings.by} alone, which gives the chance of each value"
        )
    if not all(isinstance(chance, float | Fraction) for chance in chances.values()):
        raise MarkovGamesError(f"the {statistic} of a measure needs floats or exact fractions")
    slack = endings.error_bound and endings.error_bound + (len(chances) + 2) * UNIT
    if abs(sum(chances.values()) - 1) > slack:
        raise MarkovGamesError(f"the game may never end, so {endings.by} has no {statistic}")
    mean = sum(value * chance for value, chance in chances.items())
    if statistic == "mean":
        error = slack * sum(abs(value) * chance for value, chance in chances.items())
        estimate = Estimate(mean, bounds.relative(mean, error) if error else 0.0, float(error))
        return start_only("generic", estimate)
    if statistic == "std":
        return math.sqrt(sum((value - mean) ** 2 * chance for value, chance in chances.items()))
    values = sorted(chances)
    below = accumulate(map(chances.__getitem__, values))
    level = _level(statistic) * (1 - Fraction(slack))  # so that a tie is settled as in fractions
    return next(value for value, chance in zip(values, below) if chance >= level)
