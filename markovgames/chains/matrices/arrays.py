"""From any kind of matrix in memory to a `Matrix`. Only a table with labels goes to `tables`."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from markovgames.arrays import Array, Indices, csr, objects
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.rules.states import State
from markovgames.tables import frames
from markovgames.tables.matrix import Matrix, as_numbers, is_frame, numbered
from markovgames.tables.options import Options

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def as_matrix(table: object, what: str, options: Options) -> Matrix:
    """A copy of a nested list, a dict of dicts, an array, a sparse matrix or a data frame.

    `what` names an entry in a message.
    """
    sparse = sys.modules.get("scipy.sparse")
    names: Sequence[State] = options.states if isinstance(options.states, Sequence) else ()

    def where(*ends: int) -> str:
        source, target = (show(names[end] if max(ends) < len(names) else end) for end in ends)
        return f"the {what} of the move from state {source} to {target}"

    if sparse is not None and sparse.issparse(table):
        entries = cast("csr_array", table)
        indptr, indices, values = _sparse_entries(entries)
        numbers = as_numbers(values, lambda i: where(csr.row_of(indptr, i), int(indices[i])))
        matrix = Matrix(indptr, indices, numbers, entries.shape[1])
    elif isinstance(table, Mapping):
        matrix, values = _from_mapping(table, what)
    elif is_frame(table):
        values = table.to_numpy()
        matrix = frames.from_frame(table, values, options)
    elif frames.has_labels(values := _cells(table)):
        matrix = frames.from_cells(values, options)
    else:
        matrix = Matrix.of_cells(values, where)
    if (epsilon := _low_precision(table, values)) is None:
        return matrix
    floats = matrix.values.floats
    tolerance = 2 * epsilon * (2 + math.sqrt(np.diff(matrix.indptr).max(initial=0)))
    if what == "probability":  # a complement such as 1 - .8 - .2 may come out below 0
        matrix = matrix.keep(~((floats < 0) & (floats >= -min(tolerance, 4 * epsilon))))
    return replace(matrix, tolerance=min(tolerance, 0.01))


def _low_precision(table: object, values: Array) -> float | None:
    """The machine epsilon of float16 or float32, if any column, row or entry has that type."""
    kinds = {values.dtype.name}
    if is_frame(table):
        kinds |= set(map(str, table.dtypes))
    if isinstance(table, list | tuple):
        kinds |= {row.dtype.name for row in table if isinstance(row, np.ndarray)}
    if values.dtype == object:
        kinds |= {kind.__name__ for kind in set(map(type, values.flat))}
    for name in ("float16", "float32"):
        if any(name in kind.lower() for kind in kinds):
            return float(np.finfo(name).eps)
    return None


def _cells(table: object) -> Array:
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
    return cells


def _sparse_entries(table: "csr_array") -> tuple[Indices, Indices, Array]:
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


def _from_mapping(table: Mapping[State, object], what: str) -> tuple[Matrix, Array]:
    """`table[source][target]` is an entry. Also returns the entries as they were given."""
    rows: list[Mapping[State, object]] = []
    for state, row in table.items():
        if not isinstance(row, Mapping | None):
            raise MarkovGamesError(
                f"the row of state {show(state)} must map states to numbers, not be {show(row)}"
            )
        rows.append(row or {})
    sources = list(table)
    targets, columns = numbered([each for row in rows for each in row])
    values = objects([value for row in rows for value in row.values()])
    if len(values) and isinstance(values[0], list | tuple):
        raise MarkovGamesError("the rows hold lists, as Gymnasium's do; call Chain.from_gymnasium")
    present = np.array([not (isinstance(v, int | float) and v == 0) for v in values], bool)
    indptr = csr.keep_entries(csr.offsets(np.array(list(map(len, rows)), csr.INDEX)), present)
    targets, values = targets[present], values[present]

    def where(entry: int) -> str:
        source, target = sources[csr.row_of(indptr, entry)], columns[targets[entry]]
        return f"the {what} of the move from state {show(source)} to {show(target)}"

    numbers = as_numbers(values, where)
    return Matrix(indptr, targets, numbers, len(columns), sources, columns), values
