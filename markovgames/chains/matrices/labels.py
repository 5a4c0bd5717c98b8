"""Which state each row and column of a matrix belongs to. Files and frames both come this way."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.matrices.matrix import MISSING, Matrix, is_missing, numbered
from markovgames.errors import MarkovGamesError, show
from markovgames.rules.states import State

TOTALS = re.compile(
    r"((grand|row|column|col)[ _.]?)?(totals?|sums?|all|Σ|summe|gesamt(summe|ergebnis)?|somm[ae]"
    r"|suma|soma|total[et]|total (result|g[eé]n?[eé]?ral)"
    r"|(eind)?totaal|(общий )?итого?|[合总総][计計]):?",
    re.IGNORECASE,
)
_PREFIX = re.compile(r"^(from|to)[ _.:-]+(.+)", re.IGNORECASE | re.DOTALL)
_AFFIXES = [  # round the `name` in To_Idle, next_Idle and Idle (%)
    re.compile(r"(?P<affix>[^\W\d_]+[ _.:-]+|To(?=[A-Z]))(?P<name>.+)"),
    re.compile(r"(?P<name>.+)(?P<affix>\([^()]+\)|\[[^\[\]]+\]|%|_[^\W\d_]+)"),
]
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Alignment:
    """A square matrix with a row and a column for each state, and where those came from."""

    states: Sequence[State]
    matrix: Matrix
    of_row: Indices  # the state of each row as it was given
    of_column: Indices

    @property
    def has_row(self) -> Mask:
        return np.bincount(self.of_row, minlength=len(self.states)) > 0

    def transposed(self) -> "Alignment":
        return Alignment(self.states, self.matrix.transposed(), self.of_column, self.of_row)

    @property
    def shares_no_label(self) -> bool:
        return len(self.states) == len(self.of_row) + len(self.of_column) and len(self.of_row) > 1


def aligned(matrix: Matrix, states: Sequence[State] | None = None) -> Alignment:
    """Match rows with columns by their labels, or by position if a side has none.

    `states` gives the order of states that have labels, or names those that have none.
    """
    names = None if states is None else state_names(states, None)
    rows, columns = matrix.rows, matrix.columns
    if rows is None or columns is None:
        if matrix.shape[0] != matrix.width:
            raise MarkovGamesError(
                f"a transition matrix must be square; this has shape {matrix.shape}"
            )
        same = np.arange(matrix.width, dtype=csr.INDEX)
        found = Alignment(state_names(rows or columns, matrix.width), matrix, same, same)
    elif matrix.keyed or (names and set(names) >= {*rows, *columns}):
        found = _by_label(matrix, list(rows), list(columns))
    else:
        matrix = _without_totals(matrix)
        assert matrix.rows is not None and matrix.columns is not None
        found = _by_label(matrix, *matched(list(matrix.rows), list(matrix.columns)))
    if names is None:
        return found
    if (rows or columns) and set(names) >= set(found.states):
        return _reordered(found, names)
    if found.shares_no_label and matrix.shape[0] == matrix.width:
        return aligned(replace(matrix, rows=None, columns=None), names)
    if not np.array_equal(found.of_row, found.of_column):
        raise MarkovGamesError("states must match the labels of the frame, or be left out")
    return replace(found, states=state_names(names, len(found.states)))


def state_names(states: Sequence[State] | None, count: int | None) -> Sequence[State]:
    """The names, checked to be distinct and to be `count` many. By default 0, 1, 2, ..."""
    if states is None:
        return range(count or 0)
    try:
        names = tuple(states.tolist() if isinstance(states, np.ndarray) else states)
        distinct = len(set(names))
    except TypeError as error:
        raise MarkovGamesError(f"states must be a sequence of hashable names: {error}") from None
    if count not in (None, len(names)):
        raise MarkovGamesError(f"states has {len(names)} names, but the matrix has {count} rows")
    if distinct < len(names):
        raise MarkovGamesError(f"state {show(Counter(names).most_common(1)[0][0])} appears twice")
    return names


def _by_label(matrix: Matrix, rows: list[State], columns: list[State]) -> Alignment:
    codes, states = numbered([*state_names(rows, None), *state_names(columns, None)])
    of_row, of_column = codes[: len(rows)], codes[len(rows) :]
    indptr = np.pad(matrix.indptr, (0, len(states) - len(rows)), mode="edge")
    square = replace(matrix, indptr=indptr, indices=of_column[matrix.indices], width=len(states))
    return Alignment(tuple(states), square, of_row, of_column)


def _reordered(found: Alignment, states: Sequence[State]) -> Alignment:
    numbers = dict(zip(states, range(len(states))))
    new = np.array([numbers[state] for state in found.states], csr.INDEX)
    old = found.matrix
    matrix = old.moved(new[csr.row_of_each(old.indptr)], new[old.indices], len(states))
    return Alignment(states, matrix, new[found.of_row], new[found.of_column])


def matched(rows: list[State], columns: list[State]) -> tuple[list[State], list[State]]:
    """The labels with one spelling for a state, where a tool or a typist used two."""
    if set(rows) >= set(columns) or not all(isinstance(e, str | int | float) for e in columns):
        return rows, columns
    rows = _without_affix(rows, columns, "from")
    columns = _without_affix(columns, rows, "to")
    if not all(isinstance(row, str) for row in rows):
        rows, columns = _read_alike(rows, columns)
    respelled = _respelled(_respelled(columns, rows, _folded), rows, _as_r_name)
    apart = len(rows) == len(columns) and set(rows).isdisjoint(columns) and {*respelled} != {*rows}
    if apart and (labels := _only_real_labels(rows, columns)):
        return labels, labels
    return rows, respelled


def _read_alike(rows: list[State], columns: list[State]) -> tuple[list[State], list[State]]:
    """pandas reads a file's header as text, but its index as numbers, and NA there as NaN."""
    lost = [column for column in columns if str(column).lower() in MISSING]
    if len(lost) == 1:
        rows = [lost[0] if is_missing(row) else row for row in rows]
    if all(type(row) is int for row in rows) and all(map(_INTEGER.fullmatch, map(str, columns))):
        return rows, list(map(int, columns))
    return rows, _respelled(columns, rows, _as_number)


def _only_real_labels(rows: list[State], columns: list[State]) -> list[State] | None:
    """The labels of one side of a square, if those of the other were made up by a tool."""
    if _is_made_up(rows) and rows[0] == "[1,]":  # as R prints a matrix
        return [str(i + 1) for i in range(len(rows))] if columns[0] == "[,1]" else columns
    numbered_rows, numbered_columns = (any(map(is_numeral, side)) for side in (rows, columns))
    if _is_made_up(columns) and (not (numbered_rows and numbered_columns) or columns[0] == 0):
        return rows
    return columns if _is_made_up(rows) and not numbered_columns else None


def _without_affix(labels: list[State], others: list[State], word: str) -> list[State]:
    """The labels without what all of them begin or end with, if the other side then has one.

    That may be `word`, "from" or "to". Headings may have any affix, unless the rows only count.
    """
    if {*map(_folded, labels)} & {*map(_folded, others)}:
        return labels
    known = {_folded(_PREFIX.sub(r"\2", str(other))) for other in others}
    for pattern in _AFFIXES:
        matches = [match for label in labels if (match := pattern.fullmatch(str(label)[:1000]))]
        affixes = {match["affix"].lower().strip(" _.:-") for match in matches}
        fits = affixes == {word} or (word == "to" and len(affixes) == 1 and not _is_made_up(others))
        names = [match["name"].strip() for match in matches]
        if fits and len(names) == len(labels) and known & set(map(_folded, names)):
            return list(names)
    return labels


def is_numeral(label: State) -> bool:
    return bool(re.fullmatch(r"[-+]?[.,\d]+%?", str(label)))


def _is_made_up(labels: list[State]) -> bool:
    """Whether the labels only count, as those do that pandas and R give to a side without any."""
    texts = list(map(str, labels))
    patterns = [("{}", 0), *((p, 1) for p in ("{}", "V{}", "X{}", "Var{}", "[{},]", "[,{}]"))]
    return any(
        all(text == pattern.format(i) for i, text in enumerate(texts, first))
        for pattern, first in patterns
    )


def _respelled(
    columns: list[State], rows: list[State], key: Callable[[State], object]
) -> list[State]:
    """Gives a column the label of the row with the same key, where that leaves no doubt."""
    known, by_key = set(rows), {key(row): row for row in rows}
    if len(by_key) < len(rows) or len(set(map(key, columns))) < len(columns):
        return columns
    return [
        column
        if column in known or (key is _as_r_name and key(column) != column)
        else by_key.get(key(column), column)
        for column in columns
    ]


def _folded(label: State) -> str:
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return " ".join(unicodedata.normalize("NFC", str(label)).casefold().replace("_", " ").split())


def _as_number(label: State) -> object:
    try:
        return float(str(label))
    except ValueError:
        return label


def _as_r_name(label: State) -> str:
    """What R's data frames make of a label when it heads a column."""
    text = str(label)
    return re.sub(r"[^\w.]", ".", text if text[:1].isalpha() else "X" + text)


def _without_totals(matrix: Matrix) -> Matrix:
    """Drops the margins: a first or last row and column that hold totals."""
    rows, columns = list(matrix.rows or ()), list(matrix.columns or ())
    row, column = _named_total(rows), _named_total(columns)
    if row is None and column is None:
        if not _ends_in_sums(matrix):
            return matrix
        row, column = len(rows) - 1, len(columns) - 1
    sources = csr.row_of_each(matrix.indptr)
    in_row, in_column = sources == row, matrix.indices == column
    sums = np.bincount(sources, np.nan_to_num(matrix.values.floats))
    if np.allclose(sums[sums != 0], 1):  # it is complete, so a state is called Total or All
        column = None
        row = row if row and not set(rows).isdisjoint(columns) else None
    if row == 0 and not _sums_the_rest(matrix, matrix.indices, in_row, ~in_column, 0.02):
        row = None
    if column is not None and _sums_the_rest(matrix, sources, in_column, ~in_row, 0.02):
        del columns[column]
        indices = (matrix.indices - (matrix.indices > column)).astype(csr.INDEX)
        matrix, in_row = replace(matrix, indices=indices).keep(~in_column), in_row[~in_column]
    if row is not None and rows[row] not in columns:
        del rows[row]
        matrix = matrix.keep(~in_row)
        matrix = replace(matrix, indptr=np.delete(matrix.indptr, row))
    return replace(matrix, width=len(columns), rows=rows, columns=columns)


def _named_total(labels: list[State]) -> int | None:
    if len(labels) > 1 and TOTALS.fullmatch(str(labels[-1])):
        return len(labels) - 1
    return 0 if len(labels) > 2 and TOTALS.fullmatch(str(labels[0])) else None


def _ends_in_sums(matrix: Matrix) -> bool:
    """Whether the last row and column, whatever their one label, are the sums of the others."""
    (height, width), rows, columns = matrix.shape, matrix.rows, matrix.columns
    if min(height, width) < 3 or not rows or not columns or rows[-1] != columns[-1]:
        return False
    if not np.nansum(matrix.values.floats[matrix.indptr[-2] :]) > 1.5:  # a row of probabilities
        return False
    sources, targets = csr.row_of_each(matrix.indptr), matrix.indices
    in_row, in_column = sources == height - 1, targets == width - 1
    return all(
        _sums_the_rest(matrix, lines, totals, ~left_out, 1e-9)
        for lines, totals, left_out in [(sources, in_column, in_row), (targets, in_row, in_column)]
    )


def _sums_the_rest(matrix: Matrix, lines: Indices, totals: Mask, among: Mask, rtol: float) -> bool:
    """Whether, in each of the `lines`, the entry marked in `totals` is the sum of the others."""
    with np.errstate(all="ignore"):
        values = np.nan_to_num(matrix.values.floats) * among
        stated, actual = (np.bincount(lines, values * part) for part in (totals, ~totals))
        return np.allclose(stated, actual, rtol=rtol, atol=0)
