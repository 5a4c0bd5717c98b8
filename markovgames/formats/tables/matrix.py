"""Matrices in a table, with labels on both sides, on one or on none."""

from dataclasses import replace
from itertools import compress

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.matrices import sanity
from markovgames.chains.matrices.labels import TOTALS, Alignment, aligned
from markovgames.chains.matrices.matrix import Matrix
from markovgames.chains.matrices.transitions import chain_of
from markovgames.chains.validation import RowSumError
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.formats.assemble import FileChain
from markovgames.formats.cells import DASHES, Column, tidy
from markovgames.formats.names import ERRORS, numbered_states, require_no_error_value
from markovgames.formats.options import Options, option
from markovgames.formats.tables.layout import REMEDY, Grid, grid_of, likely_layouts
from markovgames.formats.tables.lines import (
    ZEROS,
    Line,
    column_orders,
    second_table,
    table_lines,
    writes_zeros,
)
from markovgames.formats.tables.sanity import plausible
from markovgames.formats.tables.sheet import Row, Sheet, used_width

_LABELS = {"both": "its rows and columns", "columns": "its columns", "rows": "its rows"}


def read(sheet: Sheet, options: Options) -> Chain:
    lines = table_lines(sheet, options)
    for order in column_orders(lines, options.layout):
        try:
            return _in_any_layout(*_picked(sheet, lines, order), options)
        except MarkovGamesError as error:
            fault = error
    if (line := second_table(lines)) and not isinstance(fault, RowSumError | LimitError):
        raise MarkovGamesError(
            f"{sheet.place(line.number)}: a second table seems to begin here, below that of "
            f"{sheet.place(lines[0].number)}; keep only one, or read the last with {option('skip')}"
        )
    raise fault


class _Picked(Sheet):
    """Some of a sheet's columns, in another order."""

    def __init__(self, sheet: Sheet, order: list[int]) -> None:
        self._sheet, self._order = sheet, order
        self.notation, self.gaps = sheet.notation, sheet.gaps

    def place(self, row: int, column: int | None = None) -> str:
        return self._sheet.place(row, None if column is None else self._order[column])


def _picked(sheet: Sheet, lines: list[Line], order: list[int] | None) -> tuple[Sheet, list[Line]]:
    if order is None:
        return sheet, lines
    rows = ([line.cells[i] if i < len(line.cells) else "" for i in order] for line in lines)
    picked = [Line(line.number, row, used_width(row)) for line, row in zip(lines, rows)]
    return _Picked(sheet, order), picked


def _in_any_layout(sheet: Sheet, lines: list[Line], options: Options) -> Chain:
    """Of the layouts that the table may have, exactly one must give a chain."""
    layouts = [options.layout] if options.layout else likely_layouts(lines)
    readings, errors = [], []
    for layout in layouts:
        trial = replace(options, remarks=[], account={})
        try:
            readings.append((_chain(sheet, grid_of(sheet, lines, layout), layout, trial), trial))
        except MarkovGamesError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    if len(readings) > 1:
        raise MarkovGamesError(
            f"{sheet.place(lines[0].number)}: these numbers may be labels or entries; give "
            + " or ".join(option("layout", layout) for layout in layouts)
        )
    chain, trial = readings[0]
    options.remarks += trial.remarks
    options.account |= trial.account
    return chain


def _chain(sheet: Sheet, grid: Grid, layout: str, options: Options) -> Chain:
    if layout == "both" and not options.layout:
        _require_real_headings(sheet, grid)
    rows, columns = _labels(sheet, grid)
    _require_even(sheet, grid)
    found = aligned(replace(_entries(sheet, grid), rows=rows, columns=columns))
    height, width = len(found.of_row), len(found.of_column)
    labels = f"with labels on {_LABELS[layout]}" if layout in _LABELS else "without labels"
    options.account["layout"] = f"a matrix of {height:,} by {width:,}, {labels}"
    options.account["entries"] = f"from {sheet.place(grid.lines[0].number, grid.left)}"
    if found.shares_no_label and height == width and not options.layout:
        concern = sanity.no_shared_label(found, f"give {option('layout', 'both')}")
        raise MarkovGamesError(f"{sheet.place(grid.lines[0].number)}: {concern}")
    options.remarks += sanity.label_doubts(found)
    if options.transpose:
        found = found.transposed()
    elif grid.reversed and (options.normalize or _columns_sum_to_one(found.matrix)):
        options.remarks.append(
            "the corner says that the rows are where moves lead to; if so, give "
            + option("transpose", True)
        )
    sources = csr.row_of_each(found.matrix.indptr)
    loops = np.flatnonzero(found.has_row & (np.diff(found.matrix.indptr) == 0))  # rows of zeros
    moves = np.append(sources, loops), np.append(found.matrix.indices, loops)
    with plausible(found.states, *moves, layout, options, grid.may_lack_header):
        return _checked(sheet, grid, found, options)


def _require_real_headings(sheet: Sheet, grid: Grid) -> None:
    if set(grid.columns or ()) & set(grid.rows or ()):
        return
    cells = ["0" if c in ("", *DASHES) else tidy(c).replace(",", ".") for c in grid.columns or ()]
    remedy = (
        f"add a row of headings above {sheet.place(grid.header)} or, if the columns are the rows' "
        f"states in order and then the endings, give {option('layout', 'rows')}"
    )
    sanity.require_real_headings(cells, remedy)


def _columns_sum_to_one(matrix: Matrix) -> bool:
    sums = np.bincount(matrix.indices, matrix.values.floats)
    return np.allclose(sums[sums > 0], 1)


def _checked(sheet: Sheet, grid: Grid, found: Alignment, options: Options) -> Chain:
    def cell(edge: int) -> tuple[int, int]:
        ends = csr.row_of(found.matrix.indptr, edge), found.matrix.indices[edge]
        at = [int(np.argmax(s == end)) for s, end in zip((found.of_row, found.of_column), ends)]
        row, column = at[::-1] if options.transpose else at
        return grid.lines[row].number, grid.left + column

    return chain_of(
        FileChain,
        found,
        options.meaning(matrix=True),
        options.remarks,
        place=lambda edge: sheet.place(*cell(edge)),
        row_place=lambda edge: sheet.place(*cell(edge)[: 2 if options.transpose else 1]),
    )


def _labels(sheet: Sheet, grid: Grid) -> tuple[Row | None, Row | None]:
    """The states' names beside the rows and above the columns. Each must be there, once."""
    if grid.rows is None or grid.columns is None:
        return None, None
    if not grid.rows or not grid.columns:
        raise MarkovGamesError(f"the matrix has labels but no entries; {REMEDY}")
    codes, states = numbered_states(grid.rows + grid.columns)
    names = [states[code] for code in codes.tolist()]
    rows, columns = names[: len(grid.rows)], names[len(grid.rows) :]
    concern = "" if set(rows) & set(columns) else f"; {REMEDY}"
    places = {
        "column": lambda i: sheet.place(grid.header, grid.left + i),
        "row": lambda i: sheet.place(grid.lines[i].number),
    }
    for (side, place), labels in zip(places.items(), (columns, rows)):
        first: dict[str, int] = {}
        for i, label in enumerate(labels):
            if label in ERRORS:
                require_no_error_value(label, place(i))
            if not label and labels[i + 1 : i + 2] == labels[:1]:
                continue  # the corner of a second table
            if not label:
                fault = f"has no label; remove any {side} of standard errors, totals or notes"
            elif first.setdefault(label, i) != i and not TOTALS.fullmatch(label):
                fault = (
                    f"repeats the label {show(label)} of {place(first[label])}; if a second "
                    "table begins here, keep only one"
                )
            else:
                continue
            raise MarkovGamesError(f"{place(i)}: the {side} {fault}{concern}")
    return rows, columns


def _require_even(sheet: Sheet, grid: Grid) -> None:
    """A short row is trusted only in a table that leaves its zeros out."""
    end = grid.left + grid.size
    short = [line for line in grid.lines if grid.left < line.width and len(line.cells) < end]
    if not sheet.gaps:
        short = [line for line in grid.lines if grid.left < line.width < end]
    elif any("" in line.cells[grid.left : line.width] for line in grid.lines) or (
        len(short) > 1 and not writes_zeros(grid.lines, grid.left)
    ):
        short = []
    for line in [line for line in grid.lines if line.width > end] + short:
        raise MarkovGamesError(
            f"{sheet.place(line.number)}: the row has {line.width - grid.left:,} entries, but "
            f"the matrix has {grid.size:,} columns; {REMEDY}"
        )


def _entries(sheet: Sheet, grid: Grid) -> Matrix:
    """The cells that are not plainly 0."""
    cells: Row = []
    positions: list[int] = []
    indptr = [0]
    for line in grid.lines:
        row = line.cells[grid.left : grid.left + grid.size]
        present = [cell not in ZEROS for cell in row]
        cells.extend(compress(row, present))
        positions.extend(compress(range(len(row)), present))
        indptr.append(len(cells))
    pointers, numbers = np.array(indptr, csr.INDEX), Column(sheet.notation, missing=True)
    numbers.extend(
        cells,
        lambda i: sheet.place(grid.lines[csr.row_of(pointers, i)].number, grid.left + positions[i]),
    )
    matrix = Matrix(pointers, np.array(positions, csr.INDEX), numbers.finish(), grid.size)
    return matrix.keep(matrix.values.floats != 0)
