"""Reading and writing data files. Each format is a module, imported only when it is used."""

import importlib
import os
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from markovgames.errors import MarkovGamesError, printable, show, unknown
from markovgames.files import require_free
from markovgames.formats.writing import Writing
from markovgames.tables.options import Options, option
from markovgames.tables.readings import the_one_reading

if TYPE_CHECKING:
    from markovgames.chains.chain import Chain
    from markovgames.chains.models import Model

__all__ = ["account", "read", "write"]

READERS = {
    "csv": "table_files",
    "xlsx": "table_files",
    "json": "json_files",
    "graphml": "graphs.graphml",
    "tra": "prism.transitions",
    "npy": "arrays",
    "npz": "arrays",
    "mtx": "arrays",
}
WRITERS = {
    "csv": "edge_list_writer",
    "tsv": "edge_list_writer",
    "json": "graphs.node_link",
    "graphml": "graphs.graphml",
    "tra": "prism.writer",
    "dot": "graphs.dot",
}
_SYNONYMS = {"gv": "dot", "xml": "graphml", "xlsm": "xlsx", "prism": "tra"}


def read(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    normalize: bool = False,
    transpose: bool = False,
    layout: str | None = None,
    columns: Sequence[str] | None = None,
    skip: int = 0,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    leak: bool = False,
    rates: bool = False,
    sequences: bool = False,
    counts: str | None = None,
    endings: Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    names: str | None = None,
    percent: bool | None = None,
    times: str | None = None,
    ties: str | None = None,
    by_row: bool = False,
) -> "Chain":
    """Read a model from a data file.

    The file may be a table (CSV, TSV, text or xlsx), JSON, GraphML, an explicit `.tra` model of
    PRISM or Storm, or a matrix in `.npy`, `.npz` or `.mtx`. An ordinary file of probabilities
    needs no option; the error for any other names the option to give.

    Args:
        path: The file, which may be gzipped.
        format: "csv", "xlsx", "json", "graphml", "tra", "npy", "npz" or "mtx", if the name and
            the content mislead.
        normalize: Divide each row by its sum, for counts and rounded probabilities.
        transpose: The matrix has a column, not a row, for each state that a move leaves.
        layout: "edges", or a matrix with labels on "both" sides, its "columns", "rows" or "none".
        columns: The headings of an edge list's source, target and probability. With `sequences`,
            those of a log's id, state and time, or that of the paths.
        skip: How many rows stand above the table.
        delimiter: The character between cells, or "tab" or "space".
        decimal: The decimal mark, "." or ",".
        encoding: Needed unless the text is UTF-8, UTF-16 or Windows-1252.
        sheet: The name of the worksheet, or of the array in an `.npz`.
        leak: Let the rest of each row lead to a new state, which ends the game. With
            `sequences`, a sequence that stops moves to that state.
        rates: The numbers are rates in continuous time.
        sequences: The table holds observations, a path in each row or a log, whose moves are
            counted as by `Chain.from_sequences`.
        counts: With `sequences`, the heading of the column that says how often a path was seen.
        endings: With `sequences`, headings that are states too: each such column says how often
            a path was seen to end in that state.
        roles: What the columns with these headings are: "probability", "weight", "duration",
            "reward", "action", "done", a log's "time", a matrix's "state", or "ignore".
        names: Names that are nearly alike are different states ("exact") or one ("alike").
        percent: Whether 5 means 5%, where the rows' sums cannot tell.
        times: The form of a log's times: one for `strptime`, such as "%d/%m/%Y", or "number",
            or "file" or "reverse" for the order of the rows.
        ties: Which of a log's rows with one id and time came first: "top" or "bottom".
        by_row: The matrix is not to be transposed, whatever its sums or its corner suggest.

    Returns:
        The model as a `Chain`.

    Raises:
        MarkovGamesError: Naming the file, and the line or cell at fault. If the file has several
            readings that give different chains, it names the option for each.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "die.csv")
    ...     _ = file.write_text("from,to,p\\nwaiting,waiting,5/6\\nwaiting,six,1/6")
    ...     read(file)
    <Chain: 2 states, 2 moves>
    """
    from markovgames.chains.matrices.transitions import is_same
    from markovgames.formats.file_chain import FileChain
    from markovgames.formats.source import Source

    table = (layout, columns, skip, delimiter, decimal, encoding, sheet)
    doubts = (roles or {}, names, percent, times, ties, by_row)
    options = Options(
        normalize, transpose, *table, leak, rates, sequences, counts, endings, *doubts
    )
    file = _path(path)
    try:
        source = Source.open(file, encoding)
        name = _name(file.name.lower().removesuffix(".gz"), format)
        if format is None:
            name = source.format(name if name in READERS else None)
        name = "csv" if name in ("tsv", "txt") else name
        reader = _module(READERS, name)
        options.require_fit("json list" if name == "json" else name)
        options.account["format"] = name
        chain = the_one_reading(partial(reader.read, source), options, is_same)
        options.account |= _observed(chain, options) if sequences else _numbers(chain, options)
        return FileChain.of(chain, account=options.account)
    except MarkovGamesError as error:
        error.args = (f"{printable(str(file))}: {error}",)
        raise
    finally:
        for remark in options.remarks:
            warnings.warn(f"{printable(str(file))}: {remark}", stacklevel=2)


def account(model: object) -> dict[str, str]:
    """How the file behind a model was understood: its format, layout, columns and numbers.

    The facts are short phrases by topic, and there are none for a model that `read` did not make.
    """
    return dict(getattr(model, "account", {}))


def _numbers(chain: "Chain", options: Options) -> dict[str, str]:
    if chain.continuous:
        return {"numbers": "rates in continuous time"}
    if options.leak:
        return {"numbers": "probabilities; the rest of each row ends the game"}
    return {"numbers": "each row is divided by its sum" if chain.normalize else "probabilities"}


def _observed(chain: "Chain", options: Options) -> dict[str, str]:
    """How many moves the rows of a chain of sequences rest on, the fewest first."""
    seen = sorted((count, i) for i, count in enumerate(chain.observations.values()) if count)
    fewest = ", ".join(f"{show(chain.states[i], 30)} {count:,}" for count, i in seen[:10])
    stops = "a move to the ending" if options.leak else "no move (but see --leak)"
    return {
        "numbers": f"the shares of {sum(count for count, _ in seen):,} observed moves",
        "moves seen": fewest + (", and more from the others" if seen[10:] else ""),
        "stopping": f"in a state that others leave, it counts as {stops}",
    }


def write(
    model: "Model",
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    format: str | None = None,
    decimals: bool = False,
) -> list[Path]:
    """Save a model as node-link JSON, GraphML, an edge list, PRISM's explicit files or DOT.

    Args:
        model: A game, a graph or a chain.
        path: The file. It appears whole or not at all.
        overwrite: Replace files that exist.
        format: "json", "graphml", "csv", "tsv", "tra" or "dot". By default, the extension.
        decimals: Round fractions such as 1/6 to floats, for tools that read no fractions.

    Returns:
        The files written, of which PRISM's format has several.

    Raises:
        MarkovGamesError: If a file exists and `overwrite` is not set, or if the format would
            change how the game is played. Anything else that it leaves out is a warning.

    >>> import tempfile, markovgames as mg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [file.name for file in write(mg.load("craps"), f"{folder}/craps.json")]
    ['craps.json']
    """
    from markovgames.chains.choices import BOTH
    from markovgames.chains.doubts import TimesInDoubt
    from markovgames.chains.models import explore

    file = _path(path)
    name = _name(file.name, format)
    if not name:
        raise MarkovGamesError(f"{file} has no extension: add one, or give {option('format')}")
    writer = _module(WRITERS, name)
    require_free(file, overwrite)
    chain = explore(model)
    chain.require_no_doubt()
    if isinstance(chain.duration, TimesInDoubt):
        raise MarkovGamesError(chain.duration.reason)
    if chain.formulas:
        raise MarkovGamesError(f"a data file holds only numbers, not {chain.formulas[0]}")
    if chain.choices and (chain.choices.player == BOTH).any():
        raise MarkovGamesError(
            "no data file can hold simultaneous choices; write optimal_play(model).chain, in which "
            "they are made"
        )
    writing = Writing(file, name, overwrite, decimals)
    if chain.unusable:
        writing.leaves_out(f"the attributes {', '.join(map(str, chain.unusable))}")
    writer.write(chain, writing)
    for remark in writing.remarks:
        warnings.warn(f"{printable(str(file))}: {remark}", stacklevel=2)
    return writing.written


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise MarkovGamesError(f"a file is named by text or a Path, not {type(path).__name__}")
    if "\0" in str(path) or not Path(path).name:
        raise MarkovGamesError(f"{str(path)!r} is not the name of a file")
    return Path(path)


def _name(file: str, format: str | None) -> str:
    name = str(Path(file).suffix if format is None else format).lower().lstrip(".")
    return _SYNONYMS.get(name, name)


def _module(modules: dict[str, str], name: str) -> ModuleType:
    if name not in modules:
        raise unknown("format", name, modules)
    return importlib.import_module(f"{__name__}.{modules[name]}")
