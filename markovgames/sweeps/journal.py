"""A sweep's CSV file: written as points finish, and read back to resume.

Its columns are the parameters, the numbers, their bounds, and then `LAST_COLUMNS`. A row's last
cell is its key: the stamp of what it was worked out from, a digest of the point, and a checksum
of the row's own text. So a row that was edited or cut short is never trusted.
"""

import csv
import hashlib
import io
import os
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from markovgames.errors import MarkovGamesError, printable
from markovgames.files import atomically, plain_text, text_cell
from markovgames.numbers.reading import parse_number, spell
from markovgames.plugins.parameters import write
from markovgames.questions.answers import Estimate
from markovgames.questions.asking.columns import UNNAMED, Row
from markovgames.questions.result import start_only
from markovgames.rules.fingerprint import fingerprint
from markovgames.sweeps.job import Outcome, Parameters
from markovgames.sweeps.provenance import Provenance

ONE_NUMBER = ("value", "error_bound", "absolute_error_bound")
LAST_COLUMNS = ("question", "solver", "error", "key")
REMEDY = "write to another file, or start again with overwrite=True (--force) and no resume"
_RESERVED = (*ONE_NUMBER, *LAST_COLUMNS)
_ESCAPE = "answer "  # before a number's name, where that could be taken for another column's


class Line(NamedTuple):
    """A row of the file."""

    stamp: str
    cells: dict[str, str]  # by heading


class Journal:
    """The file of one sweep."""

    def __init__(self, path: Path, points: Sequence[Parameters], provenance: Provenance) -> None:
        self.path, self.points, self.provenance = path, points, provenance
        self.keys = [key_of(point) for point in points]
        self.lines: dict[str, Line] = {}  # by the point's key
        self._parameters = [f"parameter {n}" if n in _RESERVED else n for n in points[0]]
        self._numbers: list[str] = []  # the headings of the numbers and their bounds
        self._replace = False

    def open(self, resume: bool, overwrite: bool) -> None:
        """Check that the file may be written and, to resume, read it."""
        self._replace = os.path.lexists(self.path)
        if not self._replace:
            return
        if not (resume or overwrite):
            raise MarkovGamesError(
                f"{self.path} exists; resume=True (--resume) continues it, and overwrite=True "
                "(--force) replaces it"
            )
        if not self.path.is_file():
            raise MarkovGamesError(f"cannot write {self.path}: it is not a regular file")
        if resume:
            self._read()
            self.provenance.recall()

    def add(self, number: int, outcome: Outcome[Row]) -> None:
        """Record a point. If it brings new numbers, the whole file gets their columns."""
        cells = dict(zip(self._parameters, map(write, self.points[number].values())))
        cells["error"] = " ".join((outcome.error or "").split())
        numbers = {}
        if row := outcome.value:
            numbers = self._cells_of(row)
            cells |= numbers | {"question": row.question, "solver": row.solver}
        self.provenance.note(outcome.files)
        self.lines[key := self.keys[number]] = Line(self.provenance.stamp, cells)
        if new := [heading for heading in numbers if heading not in self._numbers]:
            self._numbers = sorted([*self._numbers, *new], key=_place)
            self.rewrite()
            return
        try:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._text(key))
        except OSError as error:
            raise MarkovGamesError(f"cannot write {self.path}: {error.strerror}") from None

    def rewrite(self) -> None:
        """Write every row afresh: those of other grids first, then this one's in its order."""
        current = dict.fromkeys(key for key in self.keys if key in self.lines)
        order = [*(key for key in self.lines if key not in current), *current]
        with atomically(self.path, self._replace) as temporary:
            text = _joined(self._headings) + "\n" + "".join(map(self._text, order))
            temporary.write_text(text, "utf-8", newline="")
        self._replace = True

    def point_in(self, line: Line) -> dict[str, str]:
        """The text of each parameter."""
        return dict(zip(self.points[0], map(line.cells.__getitem__, self._parameters)))

    def row_in(self, line: Line) -> Row:
        """A value that is a formula or vast stays text, and a point that failed has no results."""
        results, cells = {}, line.cells
        for heading in self._numbers:
            if not _place(heading) and cells.get(heading):
                name = UNNAMED if heading == "value" else heading
                name = name[len(_ESCAPE) + 1 : -1] if name.startswith(_ESCAPE) else name
                numbers = (_number(cells.get(each, "")) for each in self._headings_of(name))
                results[name] = start_only(cells["solver"], Estimate._make(numbers))
        return Row(cells["question"], results)

    @property
    def _headings(self) -> list[str]:
        return [*self._parameters, *(self._numbers or ONE_NUMBER), *LAST_COLUMNS]

    def _text(self, key: str) -> str:
        stamp, cells = self.lines[key]
        body = _joined([*(cells.get(name, "") for name in self._headings[:-1]), f"k{stamp}-{key}"])
        return f"{body}-{self._checksum(body)}\n"

    def _checksum(self, body: str) -> str:
        """It covers the names of the numbers too, since they say what the cells mean."""
        names = [] if tuple(self._numbers) in ((), ONE_NUMBER) else self._numbers
        return hashlib.sha256("\n".join([*names, body]).encode()).hexdigest()[:6]

    def _cells_of(self, row: Row) -> dict[str, str]:
        cells = {}
        for name, result in row.results.items():
            for heading, number in zip(self._headings_of(name), result.estimate):
                if number is not None or name == UNNAMED:
                    cells[heading] = "" if number is None else _spell(number)
        return cells

    def _headings_of(self, name: str) -> Sequence[str]:
        """Of a number, its relative bound and its absolute bound."""
        if name == UNNAMED:
            return ONE_NUMBER
        if name in (*_RESERVED, *self._parameters) or name.startswith(_ESCAPE) or _place(name):
            name = f"{_ESCAPE}({name})"
        return name, f"{name} error_bound", f"{name} absolute_error_bound"

    def _read(self) -> None:
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                self._read_headings(file.readline(2**20))
                texts = file.readlines()
        except OSError as error:
            raise MarkovGamesError(f"cannot read {self.path}: {error.strerror}") from None
        for number, text in enumerate(texts, 2):
            body, _, checksum = text.removesuffix("\n").rpartition("-")
            if checksum == self._checksum(body):
                stamp, _, key = body.rpartition(",k")[2].partition("-")
                self.lines[key] = Line(stamp, dict(zip(self._headings, _split(body))))
            elif text.endswith("\n") and text.strip():  # without that, the write was cut short
                raise MarkovGamesError(
                    f"{self.path}, line {number}, was changed after it was written; delete that "
                    f"line, {REMEDY}"
                )
        if not any(line.cells["question"] for line in self.lines.values()):
            self._numbers = []  # no point has shown yet what the question gives

    def _read_headings(self, text: str) -> None:
        self._numbers = _split(text.rstrip("\n"))[len(self._parameters) : -len(LAST_COLUMNS)]
        if text not in (_joined(self._headings) + "\n", ""):
            raise MarkovGamesError(f"{self.path} is not from a sweep of these parameters; {REMEDY}")


def key_of(point: Parameters) -> str:
    return fingerprint(dict(point))[:16]


def _place(heading: str) -> int:
    """0 for a number, 1 for a relative bound and 2 for an absolute one."""
    return heading.endswith("error_bound") + heading.endswith("absolute_error_bound")


def _joined(cells: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(text_cell(printable(cell)) for cell in cells)
    return text.getvalue()


def _split(line: str) -> list[str]:
    limit = csv.field_size_limit(max(len(line), csv.field_size_limit()))  # for long fractions
    try:
        return [*map(plain_text, next(csv.reader([line])))]
    except csv.Error:
        return []
    finally:
        csv.field_size_limit(limit)


def _spell(value: object) -> str:
    """So that the type can be told again: 6 is an int, 6/1 a Fraction and 6.0 a float."""
    whole = isinstance(value, Fraction) and value.denominator == 1
    return spell(value) + ("/1" if whole else "")


def _number(text: str) -> Fraction | float | str | None:
    try:
        if "/" in text:
            return Fraction(parse_number(text))
        return int(parse_number(text)) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return text or None
