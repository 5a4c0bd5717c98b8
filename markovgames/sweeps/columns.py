"""Several numbers about one game, each asked for by the name of its column.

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
import warnings
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import accumulate
from numbers import Real

from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers import Number
from markovgames.numbers.floats import UNIT
from markovgames.numbers.reading import spell
from markovgames.questions.answers import Estimate
from markovgames.questions.by_state import ByState
from markovgames.questions.result import Result, start_only
from markovgames.questions.table import QUESTIONS
from markovgames.reports.inquiry import Inquiry
from markovgames.rules.game import Game
from markovgames.rules.measures import measure_names
from markovgames.rules.states import State
from markovgames.solvers.linear import bounds
from markovgames.sweeps.inquiry import ask

_STATISTIC = re.compile(r"(mean|std|median|p(?:100|[0-9]{1,2}(?:\.[0-9]{1,15})?))(?::(.+))?")
_NUMBER_QUESTIONS = [name for name, each in QUESTIONS.items() if each.gives == "number"]
MAX_VALUES = 50  # of a measure that gets a column for each


def checked(game: type[Game], names: Sequence[object]) -> list[str]:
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


def answers(game: Game, options: Mapping[str, object], names: Sequence[str]) -> dict[str, object]:
    """A `Result` or a number for each column. Choices are made best, unless the options say how."""
    sources = {name: _source(name, measure_names(type(game))) for name in names}
    questions = [question for question, _ in sources.values()]
    if "optimal_play" in questions and len(set(questions)) > 1 and "horizon" in options:
        raise MarkovGamesError("best play within a horizon cannot share a sweep with other columns")
    main = next(each for each in ("optimal_play", "expected_time", *questions) if each in questions)
    answer, found = cache(partial(ask, Inquiry.of(game, options, main))), dict[str, object]()
    for name, (question, keywords) in sources.items():
        source, statistic = answer(question, **keywords), name.partition(":")[0]
        if isinstance(source, Result):
            found[name] = source
        elif not isinstance(source, ByState):
            found[name] = source.std() if statistic == "std" else source.ppf(_level(statistic))
        elif name == source.by:
            found |= _each_value(source)
        elif _STATISTIC.fullmatch(name):
            found[name] = _of_measure(statistic, source)
        else:
            found[name] = _chance_of(source, name, options)
    return found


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


def by_name(entries: ByState) -> dict[str, Result]:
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
    return by_name(endings)


def _chance_of(endings: ByState, wanted: str, options: Mapping[str, object]) -> Result:
    """The chance of one value, in any letter case. One that no ending has cannot come up."""
    chances = by_name(endings)
    alike = [name for name in chances if name.casefold() == wanted.casefold()]
    if wanted in chances or alike:
        return chances[wanted if wanted in chances else alike[0]]
    zero = Fraction(0) if options.get("exact") else 0 if options.get("modulus") else 0.0
    warnings.warn(
        f"no ending has {wanted}; its values are {show(list(endings))}", UserWarning, stacklevel=1
    )
    return start_only("generic", Estimate(zero, 0.0, 0.0))


def _level(statistic: str) -> Fraction:
    return Fraction(1, 2) if statistic == "median" else Fraction(statistic[1:]) / 100


def _of_measure(statistic: str, endings: ByState) -> object:
    """A statistic of the measure's value at the end of the game."""
    chances: dict[State, Number] = {value: chance for value, chance in endings.items() if chance}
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
