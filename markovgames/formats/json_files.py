"""JSON: telling a graph from a matrix, as a dict of dicts, and from a table, as a list of lists."""

import unicodedata
from dataclasses import replace
from typing import Any, TypeGuard, TypeVar

from markovgames.budget import check_memory
from markovgames.chains.chain import Chain
from markovgames.chains.matrices.arrays import as_matrix
from markovgames.errors import MarkovGamesError, show
from markovgames.formats.arrays import from_matrix, from_paths
from markovgames.formats.graphs import node_link
from markovgames.formats.graphs.values import parse, state_of
from markovgames.formats.source import Source
from markovgames.formats.table_files import from_sheet
from markovgames.tables.headings import hint, meaning
from markovgames.tables.labels import spelt_alike
from markovgames.tables.matrix import numbered
from markovgames.tables.options import Options
from markovgames.tables.sheet import Listed

Rows = list[list[object]]
Entry = TypeVar("Entry")

_MATRIX_KEYS = ("matrix", "data", "transitions", "p", "q", "transition_matrix", "rates")
_LABEL_KEYS = ("columns", "states", "labels", "names")


def read(source: Source, options: Options) -> Chain:
    check_memory(20 * len(source.text), "reading the file")
    data = parse(source.text)
    if options.sequences:
        return _from_observations(data, options)
    if _is_rows(data):
        return _from_rows(data, options)
    if _is_records(data) and any(map(_has_role_only_in_a_table, data[0])):
        return _from_records(data, options)
    if _is_dict_of_dicts(data):
        return _from_dict(data, options)
    fields = {key.lower(): each for key, each in data.items()} if isinstance(data, dict) else {}
    if key := _matrix_key(fields):
        return _from_fields(fields, key, options)
    options.require_fit("json")
    return node_link.read(data, options)


def _is_rows(data: object) -> TypeGuard[Rows]:
    return isinstance(data, list) and bool(data) and all(isinstance(row, list) for row in data)


def _is_records(data: object) -> TypeGuard[list[dict[str, object]]]:
    return isinstance(data, list) and bool(data) and all(isinstance(row, dict) for row in data)


def _has_role_only_in_a_table(key: str) -> bool:
    return not meaning(key) and hint(key) not in (None, "reward")


def _from_records(records: list[dict[str, object]], options: Options) -> Chain:
    headings = list(dict.fromkeys(key for record in records for key in record))
    return _from_rows([[*headings], *(list(map(e.get, headings)) for e in records)], options)


def _is_dict_of_dicts(data: object) -> bool:
    """Whether this maps each state to its `{state: number}`, or an ending to null."""
    rows = [row for row in data.values() if row is not None] if isinstance(data, dict) else []
    if not rows or not all(isinstance(row, dict) for row in rows):
        return False
    return not any(isinstance(entry, dict) for entry in rows[0].values())


def _matrix_key(fields: dict[str, object]) -> str | None:
    """The field that holds a matrix, in an object that is no graph."""
    if "edges" in fields or "links" in fields:
        return None
    held = (key for key in _MATRIX_KEYS if key in fields)
    return next((k for k in held if _is_rows(fields[k]) or _is_dict_of_dicts(fields[k])), None)


def _from_fields(fields: dict[str, Any], key: str, options: Options) -> Chain:
    """A matrix with its states and its start, or with the labels of pandas' `orient="split"`."""
    matrix = fields[key]
    if isinstance(matrix, dict):
        chain = _from_dict(matrix, options)
    else:
        chain = _from_rows(_with_labels(matrix, fields), options)
    if unread := sorted(fields.keys() - {key, *_LABEL_KEYS, "index", "start", "name"}):
        for field in filter(lambda name: hint(name) in ("duration", "done", "ending"), unread):
            raise MarkovGamesError(
                f"the field {show(field)} cannot be read beside a matrix; remove it, or save the "
                "chain with mg.write"
            )
        options.remarks.append(f"the fields {show(unread)} are not read")
    if fields.get("start") is None:
        return chain
    start = chain.index(state_of(fields["start"], "the start"), "start")
    return replace(chain, start=chain.states[start])


def _with_labels(rows: Rows, fields: dict[str, Any]) -> Rows:
    columns = next((fields[k] for k in _LABEL_KEYS if isinstance(fields.get(k), list)), None)
    if columns is None:
        return rows
    labels = fields.get("index", columns)
    if not isinstance(labels, list) or len(labels) != len(rows):
        raise MarkovGamesError(f"the matrix has {len(rows):,} rows, but the labels {show(labels)}")
    columns, labels = ([state_of(each, "a state") for each in side] for side in (columns, labels))
    return [["", *columns], *([label, *row] for label, row in zip(labels, rows))]


def _from_dict(data: dict[str, dict[str, object] | None], options: Options) -> Chain:
    options.require_fit("json matrix")
    rows = {state: _composed(row or {}) for state, row in _composed(data).items()}
    matrix = as_matrix(rows, "probability", options)
    columns = spelt_alike(list(rows), list(matrix.columns or ()), matrix, options)
    codes, columns = numbered(columns)  # where both spellings are keys, their entries add up
    matrix = replace(matrix, indices=codes[matrix.indices], width=len(columns), columns=columns)
    return from_matrix(matrix, options)


def _composed(data: dict[str, Entry]) -> dict[str, Entry]:
    """With one of the two ways in which Unicode stores an accent in every key."""
    if all(map(str.isascii, data)):
        return data
    composed = {unicodedata.normalize("NFC", key): value for key, value in data.items()}
    if len(composed) < len(data):
        raise MarkovGamesError("two keys of one object differ only in how an accent is stored")
    return composed


def _from_rows(rows: Rows, options: Options) -> Chain:
    """A square of numbers is a matrix without labels; anything else is read as a table is."""
    is_square = all(len(row) == len(rows) for row in rows if row)
    has_text = any(isinstance(cell, str) for row in rows for cell in row)
    if is_square and not (has_text or options.layout or options.sequences):
        options.require_fit("json matrix")
        return from_matrix(as_matrix(rows, "probability", options), options)
    cells = [["" if cell is None else str(cell).replace("\0", "") for cell in row] for row in rows]
    return from_sheet(Listed(cells, options), options)


def _from_observations(data: object, options: Options) -> Chain:
    """Paths, in a list or by id, or a log: as records, or as pandas' `orient="split"`."""
    if _is_records(data):
        return _from_records(data, options)
    if isinstance(data, dict) and "columns" in data and _is_rows(data.get("data")):
        return _from_rows(_with_labels(data["data"], data), options)
    paths = data
    if isinstance(data, dict):
        paths = data.get("sequences") or data.get("paths") or data.get("data") or [*data.values()]
    if not _is_rows(paths):
        raise MarkovGamesError("sequences in JSON are lists of states, or the records of a log")
    if options.columns or options.counts or options.endings:
        return _from_rows(paths, options)
    return from_paths(([state_of(each, "a state") for each in path] for path in paths), options)
