"""`Matrix`: the nonzero entries and the labels of a table, whatever kind of object held them."""

import math
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeVar

import numpy as np

from markovgames.arrays import Array, Indices, Mask, csr, objects
from markovgames.chains.matrices import exact
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.numbers.reading import parse_number
from markovgames.rules.states import State

Item = TypeVar("Item")
Labels = list[State] | None

MISSING = ("nan", "na", "n/a", "null", "none")  # how a missing value is written, in any case
_CORNER = re.compile(r"from([ _]?state| ?[\\/] ?to)?|state|index|row_0|unnamed: 0", re.IGNORECASE)


@dataclass(frozen=True)
class Matrix:
    """Compressed rows. A missing number is a float NaN among the values."""

    indptr: Indices
    indices: Indices
    values: Numbers
    width: int
    rows: Sequence[State] | None = None  # the labels, on the sides that have them
    columns: Sequence[State] | None = None
    tolerance: float = ROW_TOLERANCE  # by which rounding to the numbers' type may move a row's sum
    keyed: bool = False  # whether the labels are a dict's keys, which mean just what they say

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.width

    def keep(self, entries: Mask) -> "Matrix":
        return replace(
            self,
            indptr=csr.keep_entries(self.indptr, entries),
            indices=self.indices[entries],
            values=self.values.take(np.flatnonzero(entries)),
        )

    def moved(self, rows: Indices, columns: Indices, size: int) -> "Matrix":
        """The square matrix in which entry i stands at `rows[i]`, `columns[i]`."""
        order = np.argsort(rows, kind="stable")
        indptr = csr.offsets(np.bincount(rows, minlength=size))
        indices = columns[order].astype(csr.INDEX)
        return Matrix(indptr, indices, self.values.take(order), size, tolerance=self.tolerance)

    def transposed(self) -> "Matrix":
        """Of a square matrix."""
        return self.moved(self.indices, csr.row_of_each(self.indptr), self.width)


def as_matrix(table: Any, what: str = "probability", states: Sequence[State] = ()) -> Matrix:
    """A copy of a nested list, a dict of dicts, an array, a sparse matrix or a data frame.

    `what` and `states` serve to describe an entry that is no number.
    """
    rows = columns = None
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(table):
        shape, (indptr, indices, values) = table.shape, _sparse_entries(table)
    elif isinstance(table, Mapping):
        rows, columns, indptr, indices, values = _mapping_entries(table)
        shape = len(rows), len(columns)
    else:
        cells, rows, columns = _frame_cells(table) if is_frame(table) else _nested_cells(table)
        shape, (indptr, indices, values) = cells.shape, _dense_entries(cells)

    def where(entry: int) -> str:
        row, column = csr.row_of(indptr, entry), int(indices[entry])
        names = states if (len(states),) * 2 == shape else range(max(shape))
        source, target = (rows or columns or names)[row], (columns or rows or names)[column]
        return f"the {what} of the move from state {show(source)} to {show(target)}"

    matrix = Matrix(indptr, indices, as_numbers(values, where), shape[1], rows, columns)
    if (epsilon := _low_precision(table, values)) is None:
        return replace(matrix, keyed=isinstance(table, Mapping))
    floats = matrix.values.floats
    tolerance = 2 * epsilon * (2 + math.sqrt(np.diff(indptr).max(initial=0)))
    if what == "probability":  # a complement such as 1 - .8 - .2 may come out below 0
        matrix = matrix.keep(~((floats < 0) & (floats >= -min(tolerance, 4 * epsilon))))
    return replace(matrix, tolerance=min(tolerance, 0.01), keyed=isinstance(table, Mapping))


def _low_precision(table: Any, values: Array) -> float | None:
    """The machine epsilon of float16 or float32, if any column, row or entry has that type."""
    kinds = {values.dtype.name}
    if is_frame(table):
        kinds |= set(map(str, table.dtypes))
    if isinstance(table, list | tuple):
        kinds |= {row.dtype.name for row in table if isinstance(row, np.ndarray)}
    if values.dtype == object:
        kinds |= {kind.__name__ for kind in set(map(type, values))}
    for name in ("float16", "float32"):
        if any(name in kind.lower() for kind in kinds):
            return float(np.finfo(name).eps)
    return None


def as_numbers(values: Array, where: Where) -> Numbers:
    """A one-dimensional array as a column, in which None and pandas' NA become NaN.

    Whether NaN or infinity is an error depends on where it stands, so the caller checks that.
    """
    if values.dtype.kind == "f":
        return Numbers(np.array(values, dtype=np.float64))
    if values.dtype.kind in "biu":
        return exact.integers(values)
    items = values.tolist()
    special = {
        i: math.nan if is_missing(item) else item
        for i, item in enumerate(items)
        if is_missing(item) or (isinstance(item, float) and math.isinf(item))
    }
    if not special:
        return Numbers.read(items, where)
    column = Numbers.read([0.0 if i in special else item for i, item in enumerate(items)], where)
    floats = column.floats.copy()
    floats[list(special)] = list(special.values())
    return replace(column, floats=floats)


def missing_in(column: Numbers) -> Mask:
    """Where a number is missing. The float of a formula is NaN too, but that has a code."""
    missing = np.isnan(column.floats)
    if column.codes is not None and missing.any() and column.formulas:
        missing &= column.codes < 0
    return missing


def numbered(items: Sequence[Item]) -> tuple[Indices, list[Item]]:
    """Each item's position among the distinct ones, and those in order of appearance."""
    numbers: dict[Item, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, items), csr.INDEX, len(items)), list(numbers)


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_frame(table: object) -> bool:
    return hasattr(table, "columns") and hasattr(table, "to_numpy")


def _frame_cells(frame: Any) -> tuple[Array, Labels, Labels]:
    """pandas numbers a side that was given no labels, and such numbers are no labels."""
    index = getattr(frame, "index", range(len(frame)))
    cells, rows, columns = frame.to_numpy(), list(index), _headings(frame, index)
    numbered = rows == list(range(len(rows))) and getattr(index, "name", None) is None
    square_of_numbers = len(rows) == len(columns) and cells.dtype != object
    if numbered and columns[:2] == ["from", "to"] and not square_of_numbers:
        raise MarkovGamesError(
            "the frame lists moves, one to a row; pass frame.pivot(index='from', columns='to', "
            "values=...)"
        )
    if numbered and cells.size:  # it may have been read without index_col=0, or with header=None
        headless = columns == list(range(len(columns)))
        inner, side, top = _without_labels(cells, None if headless else columns)
        if inner.shape != cells.shape:
            return inner, side, top
    # Empty rows and a row of units have neither a label nor a number.
    if notes := [i for i, row in enumerate(rows) if is_missing(row) and _has_no_number(cells[i])]:
        cells, rows = np.delete(cells, notes, axis=0), np.delete(objects(rows), notes).tolist()
    if len(rows) != len(columns) or set(rows) & set(columns):
        return cells, rows, columns
    row_texts, column_texts = list(map(str, rows)), list(map(str, columns))
    if set(row_texts) != set(column_texts):
        return cells, None if numbered else rows, columns
    if numbered and row_texts != column_texts:
        warnings.warn(
            "the frame's rows are matched with its columns by their index, 0, 1, 2, ...; "
            "if they are in the order of the columns instead, set index = columns",
            stacklevel=5,
        )
    return cells, rows, columns


def _headings(frame: Any, index: object) -> list[State]:
    """The labels of the columns, without the name of the values that `pivot` puts above them."""
    levels = getattr(frame.columns, "nlevels", 1), getattr(index, "nlevels", 1)
    if levels == (2, 1) and len({name for name, _ in frame.columns}) == 1:
        states = [state for _, state in frame.columns]
        return list(frame.columns) if set(states).isdisjoint(frame.index) else states
    return list(frame.columns)


def _nested_cells(table: object) -> tuple[Array, Labels, Labels]:
    """Rows as objects, so that NumPy turns no int or text into a float."""
    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(float), np.nan)
    try:
        if isinstance(table, np.ndarray):
            cells = np.asarray(table)
        else:
            cells = np.array(table.tolist() if hasattr(table, "tolist") else table, object)
    except ValueError:
        raise MarkovGamesError("the rows of a matrix must be equally long") from None
    if cells.ndim != 2:
        raise MarkovGamesError(f"a transition matrix must be square; this has shape {cells.shape}")
    return _without_labels(cells, None) if cells.size else (cells, None, None)


def _without_labels(cells: Array, columns: Labels) -> tuple[Array, Labels, Labels]:
    """Takes the labels out of the first row, unless `columns` are known, and the first column."""
    if columns is None and cells.dtype.kind in "OU" and min(cells.shape) > 1:
        top = cells[0].tolist()
        if _are_names(top[1:]) or _head_columns(cells[1:, 0].tolist(), top):
            cells, columns = cells[1:], top
    side = cells[:, 0].tolist()
    if all(isinstance(cell, float) and cell.is_integer() for cell in side):
        side = list(map(int, side))
    corner = columns[0] if columns else None
    # In a square, the first column may be that of a state called "from" or "state".
    cornered = str(corner) == "Unnamed: 0" or (
        heads_labels(corner) and len(cells) != cells.shape[1]
    )
    if cornered or _are_names(side, columns or ()) or (columns and _head_columns(side, columns)):
        return cells[:, 1:], side, columns and columns[1:]
    return cells, None, columns


def heads_labels(heading: object) -> bool:
    """Whether a first heading speaks of the rows' labels, as `from\\to` and pandas' own do."""
    return isinstance(heading, str) and bool(_CORNER.fullmatch(heading))


def _are_names(cells: Sequence[object], headings: Sequence[State] = ()) -> bool:
    """Whether a row or column is all text that is no number, or that heads a column."""
    known = set(headings)
    return all(isinstance(cell, str) and (cell in known or _is_word(cell)) for cell in cells)


def _head_columns(side: Sequence[object], top: Sequence[object]) -> bool:
    """Whether the cells of the first column, numbers perhaps, come again beside a corner."""
    corner = "" if is_missing(top[0]) else top[0]
    if not isinstance(corner, str) or (corner and not _is_word(corner)):
        return False
    labels, headings = set(map(str, side)), set(map(str, top[1:]))
    return len(labels) == len(side) > 1 and len(headings) == len(top) - 1 and labels <= headings


def _has_no_number(cells: Array) -> bool:
    return all(is_missing(cell) or (isinstance(cell, str) and _is_word(cell)) for cell in cells)


def _is_word(text: str) -> bool:
    try:
        parse_number(text)
    except ValueError:
        return bool(text.strip())
    return False


def _dense_entries(cells: Array) -> tuple[Indices, Indices, Array]:
    if cells.dtype.kind in "OU":
        zeros = [isinstance(c, int | float | str) and c in (0, "0", "", "-") for c in cells.flat]
        present = ~np.array(zeros, bool).reshape(cells.shape)
    elif cells.dtype.kind in "biuf":
        present = cells != 0
    else:
        raise MarkovGamesError(f"a matrix must hold real numbers, not {cells.dtype}")
    indices = np.nonzero(present)[1].astype(csr.INDEX)
    return csr.offsets(present.sum(axis=1)), indices, cells[present]


def _sparse_entries(table: Any) -> tuple[Indices, Indices, Array]:
    if len(table.shape) != 2:
        raise MarkovGamesError(f"a transition matrix must be square; this has shape {table.shape}")
    if max(table.nnz, *table.shape) > csr.MAX_INDEX:
        raise LimitError(f"a chain can have at most {csr.MAX_INDEX:,} states and moves")
    if table.format == "coo" and table.dtype.kind in "iu":  # adding up repeats must not overflow
        table = type(table)((table.data.astype(np.int64), (table.row, table.col)), table.shape)
    table = table.tocsr()
    indptr, size = table.indptr.astype(csr.INDEX), int(table.indptr[-1])
    indices, values = table.indices[:size].astype(csr.INDEX), table.data[:size]
    # SciPy does not check these when it is handed arrays, and the kernels rely on them.
    if (np.diff(indptr) < 0).any() or (size and indices.view(np.uint32).max() >= table.shape[1]):
        raise MarkovGamesError("the sparse matrix is malformed: an index is out of range")
    if size and not values.min() > 0:
        if values.min() < 0 and not table.has_canonical_format:  # repeats count by their sum
            return _sparse_entries(table.tocoo())
        keep = values != 0
        return csr.keep_entries(indptr, keep), indices[keep], values[keep]
    return indptr, indices, values


def _mapping_entries(
    table: Mapping[State, Mapping[State, object]],
) -> tuple[list[State], list[State], Indices, Indices, Array]:
    """`table[source][target]` is an entry."""
    table = {state: {} if row is None else row for state, row in table.items()}
    for state, row in table.items():
        if not isinstance(row, Mapping):
            raise MarkovGamesError(
                f"the row of state {show(state)} must map states to numbers, not be {show(row)}"
            )
    targets, columns = numbered([each for row in table.values() for each in row])
    values = objects([value for row in table.values() for value in row.values()])
    indptr = csr.offsets(np.array(list(map(len, table.values())), csr.INDEX))
    present = np.array([not (isinstance(v, int | float) and v == 0) for v in values], bool)
    indptr = csr.keep_entries(indptr, present)
    return list(table), columns, indptr, targets[present], values[present]
