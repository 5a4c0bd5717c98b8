"""Which state each row and column of a matrix belongs to. Labels mean just what they say."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.errors import MarkovGamesError, show
from markovgames.rules.states import State
from markovgames.tables.matrix import Matrix, numbered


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


def aligned(matrix: Matrix, states: Sequence[State] | None = None) -> Alignment:
    """Match rows with columns by their labels, or by position if a side has none.

    `states` gives the order of states that have labels, or names those that have none.
    """
    if isinstance(states, set | frozenset) and not (matrix.rows or matrix.columns):
        raise MarkovGamesError("states is a set, which has no order; list them in the rows' order")
    names = None if states is None else state_names(states, None)
    rows, columns = matrix.rows, matrix.columns
    if rows is None or columns is None:
        if matrix.shape[0] != matrix.width:
            raise MarkovGamesError(
                f"a transition matrix must be square; this has shape {matrix.shape}"
            )
        same = np.arange(matrix.width, dtype=csr.INDEX)
        found = Alignment(state_names(rows or columns, matrix.width), matrix, same, same)
    else:
        found = _by_label(matrix, list(rows), list(columns))
    if names is None:
        return found
    if (rows or columns) and set(names) >= set(found.states):
        return _reordered(found, names)
    if len(found.states) == 2 * matrix.width == 2 * matrix.shape[0]:  # no label is shared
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
