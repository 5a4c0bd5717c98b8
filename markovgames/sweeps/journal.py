"""A sweep's CSV file: written as points finish, and read back to resume.

Its columns are the parameters, the numbers, their bounds, and then `LAST_COLUMNS`. A row's last
cell is its key: digests of the sweep, of the point, and of the row's own text. So a row from
another game or other settings, or one that was edited or cut short, is never trusted.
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
from markovgames.questions.asking.columns import UNNAMED
from markovgames.questions.asking.columns import Row as Answer
from markovgames.questions.result import start_only
from markovgames.sweeps.fingerprint import fingerprint
from markovgames.sweeps.job import Job, Outcome, Parameters
from markovgames.sweeps.released import released_digest

ONE_NUMBER = ("value", "error_bound", "absolute_error_bound")
LAST_COLUMNS = ("question", "solver", "error", "key")
_RESERVED = (*ONE_NUMBER, *LAST_COLUMNS)
_ESCAPE = "answer "  # before a number's name, where that could be taken for another column's
_REMEDY = "write to another file, or start again with overwrite=True (--force) and no resume"


class Row(NamedTuple):
    run: str  # the digest of the sweep that wrote it
    cells: dict[str, str]  # by heading


class Journal:
    """The file of one sweep. `done` has what an earlier run found, by the number of the point."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        job: Job,
        settings: Sequence[object],
        points: Sequence[Parameters],
    ) -> None:
        self._path, self._points = Path(path), points
        sweep, package = [job.game, [sorted(job.fixed.items()), *settings]], job.game.__module__
        self._run = fingerprint(sweep, package)[:12]
        self._same_runs = {self._run}
        if digest := released_digest(job.game):
            self._same_runs.add(fingerprint(sweep, package, {job.game: digest})[:12])
        self._keys = [fingerprint(dict(point), package)[:16] for point in points]
        self._parameters = [f"parameter {n}" if n in _RESERVED else n for n in points[0]]
        self._numbers: list[str] = []  # the headings of the numbers and their bounds
        self._rows: dict[str, Row] = {}  # by the point's key
        self._replace = False
        self.done: dict[int, Outcome] = {}

    def open(self, resume: bool, overwrite: bool) -> None:
        """Check that the file may be written and, to resume, read it."""
        self._replace = os.path.lexists(self._path)
        if not self._replace:
            return
        if not (resume or overwrite):
            raise MarkovGamesError(
                f"{self._path} exists; resume=True (--resume) continues it, and overwrite=True "
                "(--force) replaces it"
            )
        if not self._path.is_file():
            raise MarkovGamesError(f"cannot write {self._path}: it is not a regular file")
        if resume:
            self._read()
            self._recall()

    def add(self, number: int, outcome: Outcome) -> None:
        """Record a point. If it brings new numbers, the whole file gets their columns."""
        cells = dict(zip(self._parameters, map(write, self._points[number].values())))
        cells["error"] = " ".join((outcome.error or "").split())
        numbers = {}
        if answer := outcome.value:
            numbers = self._cells_of(answer)
            cells |= numbers | {"question": answer.question, "solver": answer.solver}
        key = self._keys[number]
        self._rows[key] = Row(self._run, cells)
        if new := [heading for heading in numbers if heading not in self._numbers]:
            self._numbers = sorted([*self._numbers, *new], key=_place)
            self.rewrite()
            return
        try:
            with self._path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._line(key))
        except OSError as error:
            raise MarkovGamesError(f"cannot write {self._path}: {error.strerror}") from None

    def rewrite(self) -> None:
        """Write every row afresh: those of other grids first, then this one's in its order."""
        current = dict.fromkeys(key for key in self._keys if key in self._rows)
        order = [*(key for key in self._rows if key not in current), *current]
        with atomically(self._path, self._replace) as temporary:
            text = _joined(self._headings) + "\n" + "".join(map(self._line, order))
            temporary.write_text(text, "utf-8", newline="")
        self._replace = True

    @property
    def _headings(self) -> list[str]:
        return [*self._parameters, *(self._numbers or ONE_NUMBER), *LAST_COLUMNS]

    def _line(self, key: str) -> str:
        run, cells = self._rows[key]
        body = _joined([*(cells.get(name, "") for name in self._headings[:-1]), f"k{run}-{key}"])
        return f"{body}-{self._checksum(body)}\n"

    def _checksum(self, body: str) -> str:
        """It covers the names of the numbers too, since they say what the cells mean."""
        names = [] if tuple(self._numbers) in ((), ONE_NUMBER) else self._numbers
        return hashlib.sha256("\n".join([*names, body]).encode()).hexdigest()[:6]

    def _cells_of(self, answer: Answer) -> dict[str, str]:
        cells = {}
        for name, result in answer.results.items():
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
            with self._path.open(encoding="utf-8-sig", errors="replace") as file:
                self._read_headings(file.readline(2**20))
                lines = file.readlines()
        except OSError as error:
            raise MarkovGamesError(f"cannot read {self._path}: {error.strerror}") from None
        for number, line in enumerate(lines, 2):
            body, _, checksum = line.removesuffix("\n").rpartition("-")
            if checksum == self._checksum(body):
                run, _, key = body.rpartition(",k")[2].partition("-")
                if run not in self._same_runs:
                    raise MarkovGamesError(
                        f"{self._path} holds results of another game, other rules or other "
                        f"settings; {_REMEDY}"
                    )
                self._rows[key] = Row(run, dict(zip(self._headings, _split(body))))
            elif line.endswith("\n") and line.strip():  # without that, the write was cut short
                raise MarkovGamesError(
                    f"{self._path}, line {number}, was changed after it was written; delete that "
                    f"line, {_REMEDY}"
                )
        if not any(row.cells["question"] for row in self._rows.values()):
            self._numbers = []  # no point has shown yet what the question gives

    def _read_headings(self, line: str) -> None:
        self._numbers = _split(line.rstrip("\n"))[len(self._parameters) : -len(LAST_COLUMNS)]
        if line not in (_joined(self._headings) + "\n", ""):
            raise MarkovGamesError(
                f"{self._path} is not from a sweep of these parameters; {_REMEDY}"
            )

    def _recall(self) -> None:
        """Fill `done`, and drop the rows of this grid that are to be solved again."""
        for number, key in enumerate(self._keys):
            if key in self._rows and (answer := self._answer(self._rows[key].cells)):
                self.done[number] = Outcome(answer)
            else:
                self._rows.pop(key, None)

    def _answer(self, cells: dict[str, str]) -> Answer | None:
        """None for a point that failed, or whose value is a formula or vast."""
        estimates = {}
        for heading in self._numbers:
            if not _place(heading) and cells[heading]:
                name = UNNAMED if heading == "value" else heading
                name = name[len(_ESCAPE) + 1 : -1] if name.startswith(_ESCAPE) else name
                try:
                    numbers = [_number(cells.get(each, "")) for each in self._headings_of(name)]
                except ValueError:
                    return None
                estimates[name] = start_only(cells["solver"], Estimate._make(numbers))
        return Answer(cells["question"], estimates) if estimates else None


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


def _number(text: str) -> Fraction | float | None:
    if not text:
        return None
    if "/" in text:
        return Fraction(parse_number(text))
    return int(parse_number(text)) if text.lstrip("-").isdecimal() else float(text)
