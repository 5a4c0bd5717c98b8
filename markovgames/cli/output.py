"""Printing numbers, tables, JSON and CSV, and saving pictures."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import click

from markovgames import extras, files
from markovgames.errors import MarkovGamesError, printable
from markovgames.numbers.reading import spell
from markovgames.reports import text
from markovgames.reports.data import Report
from markovgames.rules.states import State

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def lines(text: str, err: bool = False) -> None:
    """Print text that may hold a user's words, none of which can steer the terminal."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)


def complain(kind: str, message: object) -> None:
    """An error or a warning, on standard error."""
    lines(f"{kind}: {message}", err=True)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Print aligned columns of plain text."""
    if aligned := text.table(rows, header):
        click.echo(aligned)


def report(sections: Report) -> None:
    click.echo(text.render(sections))


def jsonable(value: object) -> object:
    """Fractions, formulas and infinities as strings, so that the output is standard JSON."""
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else spell(k): jsonable(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str) or (isinstance(value, int) and value < 10**4000):
        return value
    return spell(value) if isinstance(value, int | Fraction) else str(value)


def print_json(record: Mapping[str, object]) -> None:
    click.echo(json.dumps(jsonable(record)))


def keys(states: Sequence[object]) -> list[str]:
    """Names for states in JSON or CSV; quoted where `1` and `"1"` would otherwise be one."""
    names = [spell(state) for state in states]
    return names if len(set(names)) == len(names) else [repr(state) for state in states]


def by_name(entries: Mapping[State, object]) -> dict[str, object]:
    """A mapping for JSON."""
    items = list(entries.items())
    return dict(zip(keys([key for key, _ in items]), (value for _, value in items)))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With states in the first column. No cell can act as a formula or steer a terminal."""
    table, written = list(rows), io.StringIO()
    writer = csv.writer(written, lineterminator="\n")
    writer.writerow(header)
    for name, (_, *rest) in zip(keys([row[0] for row in table]), table):
        cells = (name, *("" if each is None else spell(each) for each in rest))
        writer.writerow(files.text_cell(printable(each)) for each in cells)
    return written.getvalue()


def require_writable(path: str, overwrite: bool) -> None:
    """Refuse before the work begins, and not after it."""
    files.require_free(path, overwrite)
    if not Path(path).parent.is_dir():
        raise MarkovGamesError(f"cannot write {path}: there is no such folder")


class Picture:
    """A file to draw into, checked before the work begins."""

    def __init__(self, path: str, overwrite: bool) -> None:
        if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise MarkovGamesError(f"{path}: a picture's name must end in .png, .svg or .pdf")
        require_writable(path, overwrite)
        extras.require("matplotlib", "plot").use("agg")
        self._path, self._overwrite = path, overwrite

    def save(self, axes: "Axes") -> None:
        figure = axes.figure.figure
        with files.atomically(self._path, self._overwrite) as temporary:
            figure.savefig(temporary, format=Path(self._path).suffix[1:].lower(), dpi=130)
        extras.require("matplotlib.pyplot", "plot").close(figure)
        click.echo(f"wrote {printable(self._path)}", err=True)
