"""Making sure that a stored sweep's rows are those of today's rules, before any is kept.

An edit may change a single row. So every row whose stamp is not current is worked out again and
compared. So are a few of the others, for what no stamp sees, such as a library's upgrade.
"""

import contextlib
import math
from collections.abc import Callable, Generator, Mapping
from fractions import Fraction

from markovgames.errors import MarkovGamesError, printable
from markovgames.numbers.reading import spell
from markovgames.plugins.parameters import parse_parameters, write
from markovgames.questions.asking.columns import Row
from markovgames.questions.result import Result
from markovgames.rules.game import Game
from markovgames.sweeps.job import Outcome, Parameters, name_of
from markovgames.sweeps.journal import REMEDY, Journal, Line, key_of

Solve = Callable[[Mapping[int, Parameters]], Generator[tuple[int, Outcome[Row]], None, None]]
SAMPLED_SHARE, MOST_SAMPLED = 1 / 20, 5  # of the rows whose stamp is current
TOLERANCE = 1e-9  # relative, for floats that state no bound


def resume(journal: Journal, game: type[Game], solve: Solve) -> dict[int, Outcome[Row]]:
    """The outcomes that the file has for its grid, by the number of the point.

    Raises:
        MarkovGamesError: A row is not what the game now gives. The file is not touched.
    """
    provenance = journal.provenance
    if any(provenance.has_other_settings(line.stamp) for line in journal.lines.values()):
        raise _refusal(journal)
    current, stale = list[str](), list[str]()
    for key, line in [*journal.lines.items()]:
        if line.cells["question"]:
            (current if provenance.is_current(line.stamp) else stale).append(key)
        elif not provenance.is_current(line.stamp):
            del journal.lines[key]  # a failure of other rules
    keys = [*_sample(current), *stale]
    points = _points(journal, game, keys)
    files: list[tuple[str, str]] = []
    with contextlib.closing(solve(dict(enumerate(points)))) as finishing:
        for number, outcome in finishing:
            files += outcome.files
            _compare(journal, journal.lines[keys[number]], points[number], outcome, solve)
    provenance.note(files)
    for key, point in zip(keys, points):
        line = journal.lines[key] if key == key_of(point) else journal.lines.pop(key)
        journal.lines[key_of(point)] = line._replace(stamp=provenance.stamp)
    return _finished(journal)


def _sample(keys: list[str]) -> list[str]:
    """A few, evenly spread."""
    count = min(MOST_SAMPLED, math.ceil(len(keys) * SAMPLED_SHARE))
    return [keys[(2 * i + 1) * len(keys) // (2 * count)] for i in range(count)]


def _points(journal: Journal, game: type[Game], keys: list[str]) -> list[Parameters]:
    """The points of these rows: the grid's own, or else read from the rows' text."""
    by_key = dict(zip(journal.keys, journal.points))
    by_text = {_texts(point): point for point in journal.points if keys}
    points = []
    for key in keys:
        texts = journal.point_in(journal.lines[key])
        point = by_key.get(key) or by_text.get(tuple(texts.values()))
        try:
            points.append(point or parse_parameters(game, texts))
        except MarkovGamesError:
            raise MarkovGamesError(
                f"{journal.path} has a row for {name_of(texts)}, which can only be checked "
                f"against the rules as a point of the grid; add it to the grid, {REMEDY}"
            ) from None
    return points


def _texts(point: Parameters) -> tuple[str, ...]:
    return tuple(printable(write(value)) for value in point.values())


def _compare(
    journal: Journal, line: Line, point: Parameters, new: Outcome[Row], solve: Solve
) -> None:
    if new.value is None:
        raise _refusal(journal, f": at {name_of(point)} the game now fails, as {new.error}")
    if (difference := _difference(journal.row_in(line), new.value)) is None:
        return
    if journal.provenance.is_current(line.stamp):  # the question may be an unseeded simulation
        ((_, again),) = solve({0: point})
        if again.value and _difference(new.value, again.value):
            return
    raise _refusal(journal, f": at {name_of(point)} {difference}")


def _difference(old: Row, new: Row) -> str | None:
    """In words, the first number that differs by more than its bounds. One that is absent is 0."""
    for name in {**old.results, **new.results}:
        before, now = old.results.get(name), new.results.get(name)
        values = [0 if each is None else each.value for each in (before, now)]
        if any(values) if before is None or now is None else not _agree(before, now):
            return f"{name or 'the value'} was {spell(values[0])}, and is now {spell(values[1])}"
    return None


def _agree(before: Result, now: Result) -> bool:
    values = before.value, now.value
    if not all(isinstance(value, float) for value in values):
        is_mixed = {float, Fraction} == set(map(type, values))
        return not is_mixed and (values[0] == values[1] or spell(values[0]) == spell(values[1]))
    bounds = before.absolute_error_bound, now.absolute_error_bound
    tolerance = TOLERANCE if None in bounds else 0
    is_close = math.isclose(*values, rel_tol=tolerance, abs_tol=sum(filter(None, bounds)))
    return is_close or all(map(math.isnan, values))


def _refusal(journal: Journal, evidence: str = "") -> MarkovGamesError:
    return MarkovGamesError(
        f"{journal.path} holds results of another game, other rules or other settings"
        f"{evidence}; {REMEDY}"
    )


def _finished(journal: Journal) -> dict[int, Outcome[Row]]:
    """Rows of the grid that failed, or whose value could not be read back, are dropped."""
    done = {}
    for number, key in enumerate(journal.keys):
        if key not in journal.lines:
            continue
        row = journal.row_in(journal.lines[key])
        if row.results and not any(isinstance(each.value, str) for each in row.results.values()):
            done[number] = Outcome(row)
        else:
            del journal.lines[key]
    return done
