"""`Matrix`: the nonzero entries and the labels of a table, whatever kind of object held them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol, TypeGuard, TypeVar

import numpy as np

from markovgames.arrays import Array, Indices, Mask, Reals, csr
from markovgames.errors import MarkovGamesError
from markovgames.numbers import exact_columns as exact
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.rules.states import State

Item = TypeVar("Item")

MISSING = ("nan", "na", "n/a", "null", "none")  # how a missing value is written, in any case
_ZEROS = (0, "0", "", "-")
ROUNDED = 0.025  # the share by which rounded numbers, such as six times 0.17, may miss their sum
CLOSE = 0.005  # a sum this near to 1 or 100 is no coincidence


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
    place: Callable[[int, int | None], str] | None = None  # of a row, or of an entry, in its file

    @classmethod
    def of_cells(cls, cells: Array, where: Callable[[int, int], str]) -> "Matrix":
        """Of a two-dimensional array. `where` describes the entry in a row and a column."""
        if cells.dtype.kind in "OU":
            zeros = [isinstance(c, int | float | str) and c in _ZEROS for c in cells.flat]
            present = ~np.array(zeros, bool).reshape(cells.shape)
        elif cells.dtype.kind in "biuf":
            present = cells != 0
        else:
            raise MarkovGamesError(f"a matrix must hold real numbers, not {cells.dtype}")
        indptr, indices = csr.offsets(present.sum(axis=1)), np.nonzero(present)[1].astype(csr.INDEX)
        values = as_numbers(cells[present], lambda i: where(csr.row_of(indptr, i), int(indices[i])))
        return cls(indptr, indices, values, cells.shape[1])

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

    def dense(self) -> Reals:
        """The entries as floats, with 0 for a missing one."""
        cells = np.zeros(self.shape)
        cells[csr.row_of_each(self.indptr), self.indices] = np.nan_to_num(self.values.floats)
        return cells

    def moved(self, rows: Indices, columns: Indices, size: int) -> "Matrix":
        """The square matrix in which entry i stands at `rows[i]`, `columns[i]`."""
        order = np.argsort(rows, kind="stable")
        indptr = csr.offsets(np.bincount(rows, minlength=size))
        indices = columns[order].astype(csr.INDEX)
        values = self.values.take(order)
        return replace(self, indptr=indptr, indices=indices, values=values, width=size)

    def transposed(self) -> "Matrix":
        """Of a square matrix."""
        return self.moved(self.indices, csr.row_of_each(self.indptr), self.width)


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


def pair_keys(first: Indices, second: Indices) -> Indices:
    """One number for each pair, in the order of the pairs."""
    return first.astype(np.int64) << 32 | second


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


class Frame(Protocol):
    """What is used of a data frame, which may be pandas' or Polars'."""

    columns: Sequence[State]
    dtypes: Iterable[object]

    def to_numpy(self) -> Array: ...


def is_frame(table: object) -> TypeGuard[Frame]:
    return hasattr(table, "columns") and hasattr(table, "to_numpy")


def distance_from(sums: Array, unit: int) -> float:
    """The largest share by which any of the sums misses the unit."""
    return float(abs(sums / unit - 1).max()) if len(sums) else math.inf


def unit_of_columns(by_row: Array, by_column: Array, whole: bool) -> int | None:
    """1, 100 or 1000, if the columns sum to that much more nearly than the rows do."""
    for unit in (1, 100, 1000):
        distance = distance_from(by_column, unit)
        near = distance <= (0.011 if whole else ROUNDED) and (len(by_column) > 1 or not whole)
        if near and distance_from(by_row, unit) > max(2 * distance, CLOSE):
            return unit
    return None
