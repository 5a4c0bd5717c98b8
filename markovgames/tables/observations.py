"""A table of observed states: its header, and what its columns seem to hold."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice, pairwise
from operator import itemgetter
from typing import SupportsIndex

from markovgames.arrays import Reals
from markovgames.budget import check_memory
from markovgames.errors import MarkovGamesError, unknown
from markovgames.tables.cells import ISO_DATE, Column, is_number
from markovgames.tables.headings import TOTALS, meaning, words_of
from markovgames.tables.names import state_name
from markovgames.tables.options import Options, option
from markovgames.tables.readings import Doubt, Reading
from markovgames.tables.sheet import (
    ARROW,
    BATCH,
    HEAD,
    Row,
    Sheet,
    is_comment,
    may_hold_comment,
    used_width,
)

_WORDS = {  # a heading has the first role of which it holds a word
    "path": "path paths journey sequence route trajectory",
    "time": "time timestamp ts t date datetime created day week month quarter year period wave "
    "step order seq turn",
    "state": "state status page event activity channel screen url action stage rating grade",
    "count": "count counts n freq frequency weight",
    "id": "id user userid session visitor customer client case patient subject player game run",
}
Cells = tuple[str, ...]  # a row, as a tuple, which the garbage collector need not visit
DWELL = re.compile(
    r"time[ _](spent|on|in[ _](state|status|stage))|(dwell|wait|load|holding)[ _]time|duration",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[-%#]?|\([^\W\d][\w /:-]*\)|\[[^\W\d][\w /:-]*\]")
UNOBSERVED = frozenset({"", "NA", "N/A", "<NA>", "NaN", "nan", "NULL"})
NAME_COLUMNS = (
    f"give the headings or numbers of a log's ID,STATE,TIME, or of the paths, "
    f"as {option('columns')}"
)


def role_of(heading: str) -> str | None:
    words = set(words_of(heading))
    if "id" in words and words & set(_WORDS["id"].split()[1:]):
        return "id"
    if DWELL.search(" ".join(words_of(heading))):
        return None
    return next((role for role, known in _WORDS.items() if words & set(known.split())), None)


def _is_path(cell: str) -> bool:
    return "<" not in cell and bool(ARROW.search(cell.strip(">= ")))


def _is_series(headings: Sequence[str]) -> bool:
    """Whether those after the first differ only in a number, as step1, step2 or 2019, 2020 do."""
    patterns = {re.sub(r"\d+", "0", heading) for heading in headings[1:] if heading}
    return len(patterns) == 1 and len(set(headings) - {""}) > 2


def resemblance(rows: list[Row]) -> str:
    """What kind of observations the first rows of a table look like, if any."""
    for header, *body in (rows[i:] for i in range(min(len(rows) - 1, 10))):
        roles = list(map(role_of, header[:50]))
        if used_width(header) < used_width(body[0]) - 1:
            continue  # a title
        if any(map(is_number, header)) or set(header[:50]) & {row[0] for row in body} - {""}:
            continue  # these are no headings, or are the labels of a matrix
        worded = [i for i, cell in enumerate(body[0]) if cell and not is_number(cell)]
        dated = len(worded) > 1 and all(any(map(ISO_DATE.match, row)) for row in body)
        identified = "id" in roles and {"time", "state"} & set(roles)
        if dated or identified or (worded and {"state", "time"} <= set(roles)):
            return "a log of observed states"
        if roles[0] == "id" and _is_series(header):
            return "a list of observed paths"
        if any(_is_path(row[i]) for i in worded[:1] for row in body if row[i:]):
            return "a list of observed paths" if {"path"} & set(roles) or len(header) < 3 else ""
    return ""


@dataclass
class Observations:
    sheet: Sheet
    options: Options
    headings: Cells  # empty if there are none
    numbers: list[int]  # of the rows
    rows: list[Cells]

    def column(self, index: int) -> Row:
        if index < min(map(len, self.rows)):
            return list(map(itemgetter(index), self.rows))
        return [row[index] if index < len(row) else "" for row in self.rows]

    @property
    def width(self) -> int:
        """How many columns hold something."""
        most = max(map(len, self.rows))
        return most if used_width(self.rows[0]) == most else max(map(used_width, self.rows))

    def named(self, heading: str) -> int:
        """The column with this heading, or else with this number, counting from 1."""
        folded = [state_name(each).casefold() for each in self.headings]
        if (wanted := str(heading).strip().casefold()) in folded:
            return folded.index(wanted)
        if wanted.isdecimal() and 0 < float(wanted) <= max(map(len, self.rows[:HEAD])):
            return int(wanted) - 1
        raise unknown("column", heading, filter(None, self.headings))

    def heading(self, index: int) -> str:
        return "".join(self.headings[index : index + 1]) or f"column {index + 1}"

    @property
    def arrowed(self) -> list[int]:
        """The columns that hold paths. A sign as in `>30 days` is part of a name."""
        top = self.rows[:HEAD]
        paths = Counter(i for row in top for i, cell in enumerate(row) if _is_path(cell))
        is_log = self.with_role("time") and self.with_role("state")
        return [i for i, count in paths.items() if not is_log or 4 * count >= len(top)]

    def with_role(self, role: str) -> list[int]:
        roles = (self.options.role(heading) or role_of(heading) for heading in self.headings)
        return [i for i, each in enumerate(roles) if each == role]

    def place(self, row: SupportsIndex, column: int | None = None) -> str:
        return self.sheet.place(self.numbers[row], column)

    def values(self, index: int) -> Reals:
        numbers = Column(self.sheet.notation)
        numbers.extend(self.column(index), lambda i: self.place(i, index))
        return numbers.finish().floats


def observations(sheet: Sheet, options: Options) -> Observations:
    """The rows below the header, if there is one, without comments."""
    numbers, rows = _filled_rows(sheet, options.skip)
    if not rows:
        raise MarkovGamesError("the table has no rows")
    top = None if options.layout == "none" else _header(rows[:HEAD], options)
    if top is not None:
        body = [False] * top + list(map(rows[top].__ne__, rows[top:]))  # a header may come again
        if _is_units(rows[top + 1 : top + HEAD]):
            body[top + 1] = False
        body[-1] &= not _is_total(rows[-1], rows[:-1])
        if not any(body):
            raise MarkovGamesError("the table has a header, but no rows")
        return Observations(
            sheet, options, rows[top], [*compress(numbers, body)], [*compress(rows, body)]
        )
    if options.layout != "none" and not options.skip and (sign := _like_a_header(rows)):
        raise Doubt(
            f"{sheet.place(numbers[0])} may be a header, as {sign}",
            Reading("it is one", {"skip": numbers[0] + 1}),
            Reading("it was observed", {"layout": "none"}, natural=len(rows) > 1),
        )
    return Observations(sheet, options, (), numbers, rows)


def _like_a_header(rows: list[Cells]) -> str:
    """The sign, if any, that a first row without known headings is no observation."""
    if len(rows) < 3 and (used_width(rows[0]) < 2 or any(map(is_number, rows[0]))):
        return ""
    if len(rows[0]) > 2 and rows[0] == tuple(map(str, range(max(map(len, rows))))):
        return "it counts 0, 1, 2, ..."
    first = list(_names(rows[:1]))
    unique = set(first).isdisjoint(_names(islice(rows, 1, None)))
    unique &= len(rows) > 2 or len(set(first)) == len(first)
    return "nothing in it comes again" if unique and not any(map(_is_path, rows[0])) else ""


def _is_units(rows: list[Cells]) -> bool:
    """Whether the first row has only units or types, such as `(days)`, and no observation."""
    return len(rows) > 1 and all(_UNIT.fullmatch(cell) for cell in rows[0])


def _is_total(last: Cells, others: list[Cells]) -> bool:
    named = TOTALS.fullmatch(last[0]) and all(map(is_number, filter(None, last[1:])))
    return bool(named) and all(row[0] != last[0] for row in others)


def _filled_rows(sheet: Sheet, skip: int) -> tuple[list[int], list[Cells]]:
    """The numbers and the trimmed cells of the rows that are neither empty nor comments."""
    numbers: list[int] = []
    rows: list[Cells] = []
    size, remaining = 0, sheet.numbered(skip)
    while batch := list(islice(remaining, BATCH)):
        trimmed = [tuple(map(str.strip, row)) for _, row in batch]
        check_memory(80 * (size := size + sum(map(len, trimmed)) + len(batch)), "reading the file")
        kept = list(map(any, trimmed))
        if may_hold_comment(map(itemgetter(0), trimmed)):
            kept = [any(row) and not is_comment(row[0]) for row in trimmed]
        numbers += compress(map(itemgetter(0), batch), kept)
        rows += compress(trimmed, kept)
    return numbers, rows


def _names(rows: Iterable[Cells]) -> Iterator[str]:
    return (name for row in rows for cell in row if cell for name in ARROW.split(cell))


def _header(rows: list[Cells], options: Options) -> int | None:
    """The first row that reads like headings, and whose words never come again as states."""
    asked = [*(options.columns or ()), *(options.endings or ()), options.counts]
    asked_for = {str(each).strip().casefold() for each in asked if each and not str(each).isdigit()}
    width = sorted(map(used_width, rows))[len(rows) // 2]
    for i, (row, below) in enumerate(pairwise([*rows[:20], ()])):
        cells = set(row) - {""}
        if asked_for and asked_for <= {cell.casefold() for cell in cells}:
            return i
        words = {cell for cell in cells if not is_number(cell)}
        later = set(_names([each for each in rows[i + 1 :] if each != row]))
        if any(map(_is_path, cells)) or words & later:
            return None
        if used_width(row) < width or len(cells) < min(width, 3) - 1:
            continue  # a title
        headings = sum(bool(role_of(cell) or meaning(cell)) for cell in cells)
        known = headings > (0 if below else len(cells) / 2)  # a last row may well be a path
        heads_numbers = any(cell in words and is_number(under) for cell, under in zip(row, below))
        if known or heads_numbers or (below and _is_series(row) and not (row[0] and cells & later)):
            return i
    return None
