"""The order that a log's column of times gives its rows: by numbers, dates or numbered periods."""

import contextlib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np

from markovgames.arrays import Array, Indices, objects
from markovgames.errors import MarkovGamesError, show
from markovgames.tables.cells import is_number
from markovgames.tables.headings import words_of
from markovgames.tables.matrix import numbered
from markovgames.tables.observations import Observations
from markovgames.tables.options import option
from markovgames.tables.readings import Doubt, Reading

_NUMERIC_DAYS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y")
_NAMED_DAYS = ("%d %b %Y", "%b %d, %Y", "%d-%b-%Y", "%d-%b-%y", "%b %Y")
_DAYS = (*_NUMERIC_DAYS, *_NAMED_DAYS, "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MONTHS = ("%m/%Y", "%m.%Y", "%m-%Y", "%Y.%m", "%m/%y", "%y/%m", "%b-%y")
_YEARLESS = ("%m/%d", "%d/%m", "%d.%m.", "%d.%m")
_PACKED = {6: ("%m%Y",), 8: ("%d%m%Y", "%m%d%Y")}  # by the number of digits
_PERIOD = re.compile(r"(?:(\d{4})(?=\D))?([^\d.,]\D*)(\d{1,9})(?:\D(\d{4}))?")  # 2024Q1, wave 2
_TWO_PARTS = re.compile(r"(\d{1,9})[.,/](\d{1,9})")
_CYCLES = {"w": 53, "wk": 53, "kw": 53, "week": 53, "q": 4, "quarter": 4, "m": 12, "month": 12}
_CYCLES |= {"d": 31, "day": 31, "h": 24, "hour": 24}
_MEANINGS = {"number": "they are numbers", "period": "they are numbered periods"}
LONG_PAUSE = 0.15  # of a cycle: over three hours of a day, or two months of a year
_STARTS_AGAIN = "may start again, with a new day or year that no column gives"
_OLDEST_FIRST = Reading("the rows are in order of time", {"times": "file"})
_NEWEST_FIRST = Reading("the newest row comes first", {"times": "reverse"})
_EPOCH, _NAIVE_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)  # no zone means UTC


def settled(table: Observations, column: int, ids: Indices, coarsest: bool) -> Array:
    """Numbers in the order of the rows' times. Only the `coarsest` can start again unseen."""
    given = table.options.times
    if given in ("file", "reverse"):
        return np.arange(len(ids)) * (1 if given == "file" else -1)
    if given and (ranks := _ranks(table, column, given)) is not None:
        return ranks
    found = readings(table, column, ids)
    place, example = table.place(0, column), show(table.column(column)[0], 40)
    if given and len(found) > 1:
        raise MarkovGamesError(f"{place}: the time {example} is not written as {show(given)}")
    orders = [Reading(_MEANINGS.get(e, f"they are written {e}"), {"times": e}) for e in found]
    sign = "can be put in several orders"
    in_order = any(runs_forwards(each, ids) for each in found.values())
    cycles = {form: _phases(table, column, form) for form in found} if coarsest else {}
    if in_order and any(_spans_widest_gap(each, ids) for each in cycles.values()):
        raise Doubt(
            f"{place}: times such as {example} {_STARTS_AGAIN}, and sorting would hide that; add "
            "it to them, unless there is only one",
            *(each._replace(natural=False) for each in orders),
        )
    if not in_order and any(_may_wrap(form, each, ids) for form, each in cycles.items()):
        sign = _STARTS_AGAIN
        orders.append(_OLDEST_FIRST)
        orders += [_NEWEST_FIRST] * (not any(runs_forwards(-each, ids) for each in found.values()))
    if len(orders) > 1:
        raise Doubt(f"{place}: times such as {example} {sign}", *orders)
    return found.popitem()[1]


def _may_wrap(form: str, phases: Array | None, ids: Indices) -> bool:
    """Whether times that are out of order may have passed midnight or the end of a year."""
    if phases is None:
        return False
    steps = _steps(phases, ids)
    down, up = -steps[steps < 0], steps[steps > 0]
    if form in _YEARLESS or down.min() >= 0.5 or _spans_widest_gap(phases, ids):
        return True
    # Hours that are far apart, and in no order, may as well be those of several days.
    return bool(len(up) and (up.min() >= 0.5 or ("%M" in form and np.ptp(phases) > 1 / 6)))


def _spans_widest_gap(phases: Array | None, ids: Indices) -> bool:
    """Whether some id has times on both sides of a long pause, such as from 00:10 to 23:50.

    Round the cycle, a log is likeliest to begin after its longest pause.
    """
    if phases is None:
        return False
    times = np.unique(phases)
    pauses = np.diff(times, append=times[0] + 1).round(9)
    widest = int(np.argmax(pauses))
    if pauses[widest] <= max(pauses[-1], LONG_PAUSE):
        return False
    return bool(_steps(phases > times[widest], ids).any())


def _phases(table: Observations, column: int, form: str) -> Array | None:
    """Each time in cycles, if it is a time of day, or a date, week or such of no year."""
    if form == "number" and _CYCLES.keys().isdisjoint(words_of(table.heading(column))):
        return None
    codes, cells = numbered(table.column(column))
    if f" {form}" in _CLOCKS:
        return np.array([_seconds(form, cell) for cell in cells])[codes] / 86_400
    if form in _YEARLESS:
        return np.array([_seconds(form, cell) for cell in cells])[codes] / (366 * 86_400)
    if form == "period" and not any(_parts(_PERIOD, cells[0])[::3]):
        words = words_of(_parts(_PERIOD, cells[0])[1])
        values = np.array([int(_parts(_PERIOD, cell)[2]) for cell in cells])[codes]
    elif form == "number":
        words, values = words_of(table.heading(column)), table.values(column)
    else:
        return None
    cycle = next((_CYCLES[word] for word in words if word in _CYCLES), 0)
    return values / cycle if cycle and 0.75 * cycle <= values.max() <= cycle else None


def readings(table: Observations, column: int, ids: Indices) -> dict[str, Array]:
    """For each form that all the times have, the rows' ranks. No two give the same ranks."""
    cells = table.column(column)
    found: dict[str, Array] = {}
    natural, odd = _forms(cells)
    for form in (*natural, *odd):
        ranks = _ranks(table, column, form)
        if ranks is None or any(np.array_equal(ranks, each) for each in found.values()):
            continue
        in_order = any(runs_forwards(each, ids) for each in found.values())
        # An odd form counts only if it alone explains the order of the rows.
        if form in natural or not found or (not in_order and runs_forwards(ranks, ids)):
            found[form] = ranks
    if not found:
        cell = next((e for e in cells if not any(_fits(form, e) for form in natural)), cells[0])
        raise MarkovGamesError(
            f"{table.place(cells.index(cell), column)}: the time {show(cell, 40)} is no number or "
            "date, or is written unlike the others; write dates as 2024-01-31, give their form as "
            f"{option('times', '%d %B %Y')} or, if the rows are in order, {option('times', 'file')}"
        )
    return found


def runs_forwards(ranks: Array, ids: Indices) -> bool:
    return not (_steps(ranks, ids) < 0).any()


def _steps(times: Array, ids: Indices) -> Array:
    """From each row to the next that has its id."""
    order = np.argsort(ids, kind="stable")
    return np.diff(times[order])[np.diff(ids[order]) == 0]


def _forms(cells: list[str]) -> tuple[list[str], list[str]]:
    """The natural forms of times like these, and the odd ones."""
    example, odd = cells[0], []
    if example.isdecimal():
        return ["number", *(e for e in _PACKED.get(len(example), ()) if _fits(e, example))], []
    patterns = [(day + clock).strip() for day in _DAYS for clock in _CLOCKS if day + clock]
    yearless = [form for form in _YEARLESS if "." not in form or example.endswith(".")]
    natural = [] if "/" in example else ["number"]
    natural += ["iso", *patterns, *yearless, *_MONTHS, "period", "year.week"]
    if match := _TWO_PARTS.fullmatch(example):
        odd = ["number"] * (int(match[2]) <= 16) + ["major.minor", "minor.major"]
        if any(cell[:1] == "0" and cell[1:2].isdigit() for cell in cells):  # no number, then
            natural += ["%d.%m", "%m.%y"]
    return [form for form in natural if _fits(form, example)], odd


def _fits(form: str, cell: str) -> bool:
    if form == "number":
        return is_number(cell) and cell.count(".") < 2 and not re.search("/0+$", cell)
    with contextlib.suppress(ValueError):
        _parser(form, cell)(cell)
        return True
    return False


def _ranks(table: Observations, column: int, form: str) -> Array | None:
    """Of each row's time among the distinct ones, or None if any time has another form."""
    cells = table.column(column)
    joined, longest = "".join(cells), max(map(len, cells))
    if form == "number" and joined.isascii() and joined.isdecimal() and all(cells) and longest < 30:
        long = longest > 18  # such numbers are too long for floats too
        values = objects(list(map(int, cells))) if long else np.array(cells, np.int64)
        return np.unique(values, return_inverse=True)[1]
    codes, distinct = numbered(cells)
    if form == "number":
        numeric = all(_fits(form, cell) for cell in distinct)
        return np.unique(table.values(column), return_inverse=True)[1] if numeric else None
    with contextlib.suppress(ValueError, re.error):
        moments = list(map(_parser(form, cells[0]), distinct))
        return np.unique(moments, return_inverse=True)[1][codes]
    return None


def _parser(form: str, example: str) -> Callable[[str], float]:
    """It raises ValueError for a time of another form."""
    if form == "period":
        return partial(_period, _parts(_PERIOD, example)[1])
    if form in ("major.minor", "minor.major", "year.week"):
        return partial(_two_parts, form)
    return partial(_seconds, form)


def _seconds(form: str, text: str) -> float:
    text = text.removesuffix(" UTC")
    if form == "iso":
        moment = datetime.fromisoformat(text)
    elif "%y" in form.lower():
        moment = datetime.strptime(text, form)
    else:  # in a leap year, so that any day fits
        moment = datetime.strptime(f"2000 {text}", f"%Y {form}")
    if form in (*_MONTHS, *_PACKED[6], *_PACKED[8]) and not 1900 <= moment.year <= 2100:
        raise ValueError(text)
    return (moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)).total_seconds()


def _parts(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    if not (match := pattern.fullmatch(text)):
        raise ValueError(text)
    return match.groups("")


def _period(word: str, text: str) -> int:
    year, own_word, number, year_after = _parts(_PERIOD, text)
    if own_word != word:
        raise ValueError(text)
    return int(year or year_after or 0) * 10**9 + int(number)


def _two_parts(form: str, text: str) -> int:
    major, minor = map(int, _parts(_TWO_PARTS, text)[:: -1 if form == "minor.major" else 1])
    if form == "year.week" and not (1900 <= major <= 2100 and 1 <= minor <= 53):
        raise ValueError(text)
    return major * 10**9 + minor
