"""From the block of a sheet that holds a matrix to a `Matrix` whose labels are its states."""

import re
from dataclasses import replace

import numpy as np

from markovgames.arrays import Reals
from markovgames.errors import MarkovGamesError, show
from markovgames.tables import margins
from markovgames.tables.blocks import REMEDY, Block, writes_zeros
from markovgames.tables.headings import TOTALS, meaning, says_percent
from markovgames.tables.labels import Labels, matched, one_name_each
from markovgames.tables.matrix import Matrix, is_missing, unit_of_columns
from markovgames.tables.names import require_no_error_value
from markovgames.tables.options import Options
from markovgames.tables.readings import AmbiguityError, Doubt, Reading
from markovgames.tables.sheet import Sheet, in_percent

_PERCENT_UNIT = re.compile(r"[(\[]%[)\]]$|[^\W\d] ?%$")


def read(sheet: Sheet, block: Block, options: Options) -> Matrix:
    rows, columns = block.labels(sheet)
    if not (block.lines and block.columns):
        raise MarkovGamesError(f"the matrix has labels but no entries; {REMEDY}")
    _require_labels(sheet, block, rows, columns)
    _require_even(sheet, block)
    _require_no_margin(sheet, block)
    options.require_headings(rows + columns)
    marked = _is_marked_percent(block, columns) and block.columns[0] not in sheet.percent_columns
    percent = in_percent(marked, options)
    matrix = sheet.entries(block.lines, block.columns, percent)
    literal = options.states is not None and set(options.states) >= {*rows, *columns}
    with np.errstate(all="ignore"):
        if rows and columns and not literal:
            kept_rows, kept_columns = _states(matrix.dense(), rows, columns, options)
            has_total = len(kept_columns) < len(columns) and not options.roles
            if (len(kept_rows), len(kept_columns)) != matrix.shape:
                if not (kept_rows and kept_columns):
                    raise MarkovGamesError("no row or no column is left")
                block = block.only(kept_rows, kept_columns)
                matrix = sheet.entries(block.lines, block.columns, percent)
            rows, columns = matched(*block.labels(sheet))
            if options.states is None:
                cells = matrix.dense()
                sides = (cells.T, columns, rows) if options.transpose else (cells, rows, columns)
                margins.require_only_states(*sides, has_total, options)
                rows, columns = one_name_each(rows, columns, matrix, bool(block.corner), options)
        if not (options.transpose or options.by_row) and options.states is None:
            _require_direction(block, matrix, options)
    _give_account(sheet, block, options)
    if rows and not columns:
        extra = len(block.columns) - len(rows)
        columns = rows + (["end"] if extra == 1 else [f"end {i + 1}" for i in range(extra)])

    def place(row: int, column: int | None) -> str:
        number = block.lines[row].number
        return sheet.place(number, None if column is None else block.columns[column])

    return replace(matrix, rows=rows or columns or None, columns=columns or None, place=place)


def _states(
    cells: Reals, rows: Labels, columns: Labels, options: Options
) -> tuple[list[int], list[int]]:
    """The rows and columns that are neither totals nor to be ignored."""

    def kept(labels: Labels, plain: list[int]) -> list[int]:
        roles = {i: options.role(label) for i, label in enumerate(labels)}
        states = {i for i, role in roles.items() if role == "state"}.union(plain)
        return sorted(i for i in states if roles[i] != "ignore")

    plain_rows, plain_columns = margins.without_totals(cells, rows, columns)
    return kept(rows, plain_rows), kept(columns, plain_columns)


def _require_labels(sheet: Sheet, block: Block, rows: Labels, columns: Labels) -> None:
    """Each row and column must have a label, and one of its own."""
    concern = "" if set(rows) & set(columns) else f"; {REMEDY}"
    top = block.header.number if block.header else 0
    places = {
        "column": lambda i: sheet.place(top, block.columns[i]),
        "row": lambda i: sheet.place(block.lines[i].number),
    }
    for (side, place), labels in zip(places.items(), (columns, rows)):
        first: dict[object, int] = {}
        for i, label in enumerate(labels):
            if isinstance(label, str) and label.startswith(("#", "=")):
                require_no_error_value(label, place(i))
            if label == "" or (is_missing(label) and (side == "column" or set(columns) <= {*rows})):
                fault = f"has no label; remove any {side} of standard errors, totals or notes"
            elif first.setdefault(label, i) != i and not TOTALS.fullmatch(str(label)):
                fault = (
                    f"repeats the label {show(label)} of {place(first[label])}; if a second "
                    "table begins here, keep only one"
                )
            else:
                continue
            raise MarkovGamesError(f"{place(i)}: the {side} {fault}{concern}")


def _require_even(sheet: Sheet, block: Block) -> None:
    """A short row is trusted only in a table that leaves its zeros out."""
    left, end = block.columns[0], block.columns[-1] + 1
    rows = [line for line in block.lines if line.width > left]
    short = [line for line in rows if (len(line.cells) if sheet.gaps else line.width) < end]
    if short and sheet.gaps:
        has_gaps = any("" in line.cells[left : line.width] for line in rows)
        if has_gaps or (len(short) > 1 and not writes_zeros(rows, left)):
            return
    for line in short:
        raise MarkovGamesError(
            f"{sheet.place(line.number)}: the row has {line.width - left:,} entries, but "
            f"the matrix has {len(block.columns):,} columns; {REMEDY}"
        )


def _require_no_margin(sheet: Sheet, block: Block) -> None:
    """Without labels, a margin that is taken for a state would shift the numbers of the others."""
    first_row, first_column = block.lines[0], (line[block.columns[0]] for line in block.lines)
    if block.header is None and not first_row.width and not any(first_column):
        raise AmbiguityError(
            f"{sheet.place(first_row.number)}: this row and the first column are empty; if they "
            "are a margin, remove them, and if they are the state 0, write 0 in the corner"
        )


def _is_marked_percent(block: Block, columns: Labels) -> bool:
    headed = bool(columns) and all(_PERCENT_UNIT.search(str(label)) for label in columns)
    return headed or says_percent(block.units) or says_percent(block.corner)


def _require_direction(block: Block, matrix: Matrix, options: Options) -> None:
    """Doubts that the rows are where moves begin, if the corner or the sums say otherwise."""
    if [*map(meaning, re.split(r"[\\/]", block.corner, maxsplit=2))] == ["target", "source"]:
        sign = "the corner says that the rows are where moves lead to"
    elif options.normalize and (unit := _unit_of_columns(matrix.dense())):
        sign = f"the columns sum to {unit}, and the rows do not"
    else:
        return
    raise Doubt(
        sign,
        Reading("a column says where its state leads", {"transpose": True}),
        Reading("a row does", {"by_row": True}),
    )


def _unit_of_columns(cells: Reals) -> int | None:
    whole = bool((cells == np.floor(cells)).all())
    by_row = cells[np.count_nonzero(cells, axis=1) > 1].sum(axis=1)
    by_column = cells[:, np.count_nonzero(cells, axis=0) > 1].sum(axis=0)
    return unit_of_columns(by_row, by_column, whole) if len(by_column) > 1 else None


def _give_account(sheet: Sheet, block: Block, options: Options) -> None:
    sides = ["rows"] * (block.side is not None) + ["columns"] * (block.header is not None)
    labels = f"with labels on its {' and '.join(sides)}" if sides else "without labels"
    size = f"{len(block.lines):,} by {len(block.columns):,}"
    options.account["layout"] = f"a matrix of {size}, {labels}"
    options.account["entries"] = f"from {sheet.place(block.lines[0].number, block.columns[0])}"
