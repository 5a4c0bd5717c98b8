"""Which rows of a sheet hold a matrix, among titles, notes and empty ones."""

import re
from collections import Counter

from markovgames.budget import check_memory
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.tables.cells import is_number
from markovgames.tables.options import option
from markovgames.tables.sheet import HEAD, MAX_COLUMNS, Line, Sheet, is_comment


def table_lines(sheet: Sheet, skip: int) -> list[Line]:
    """The rows from the header to the last before any footnote. Rows of empty cells are kept."""
    lines: list[Line] = []
    size = 0
    for number, row in sheet.numbered(skip):
        if len(lines) > MAX_COLUMNS + HEAD:
            raise LimitError(
                f"the table has over {MAX_COLUMNS:,} rows, too many for a matrix; if it is an "
                f"edge list, give {option('columns')} or {option('layout', 'edges')}"
            )
        cells = list(map(str.strip, row))
        check_memory(40 * (size := size + len(cells) + 5), "reading the matrix")
        if len(cells) > 1 or any(cells):
            lines.append(Line(number, cells))
    labels = set[str]().union(*(line.cells[1:] for line in lines[:20]))
    lines = [
        line
        for line in lines
        if not _is_comment(line) or (is_comment(line[0]) and line[0] in labels)
    ]
    numeric = [i for i, line in enumerate(lines) if line.has_number]
    if not numeric:
        raise _why_no_numbers(sheet, lines)
    first = _first_line(lines, numeric)
    if _has_a_row_for_each_column(lines[first:]):
        return lines[first:]
    header, end = set(lines[first].cells), len(lines)
    for i in range(len(lines) - 1, numeric[-1], -1):
        if len(lines[i].filled) > 1:
            break
        if lines[i].width and lines[i].filled[0] not in header:
            end = i
    return lines[first:end]


def _has_a_row_for_each_column(lines: list[Line]) -> bool:
    """Whether labels stand beside a square without zeros, so that a lone label is no footnote."""
    labelled = [line for line in lines if line[0]]
    is_square = all(len(line.cells) == len(labelled) + 1 for line in labelled)
    return is_square and bool(lines[0][0]) and lines[0].has_number and "" in lines[0].cells


def _why_no_numbers(sheet: Sheet, lines: list[Line]) -> MarkovGamesError:
    for line in lines[1:3]:
        for column, cell in enumerate(line.cells):
            if re.match(r"[\d.,]+%? *[(\[±]", cell):
                return MarkovGamesError(
                    f"{sheet.place(line.number, column)}: {show(cell, 40)} is not one number; "
                    "remove standard errors and notes from the cells"
                )
    return MarkovGamesError(
        "found no numbers; a table is a matrix, or an edge list with the headings "
        f"from, to and probability; check the {option('delimiter')} or, for observed "
        f"states, give {option('sequences', True)}"
    )


def _is_comment(line: Line) -> bool:
    """A cell such as `#1` may be a state, so it is a comment only if it stands alone."""
    first = next(filter(None, line.cells), "")
    return is_comment(first) or (first.startswith("#") and len(line.filled) == 1)


def _first_line(lines: list[Line], numeric: list[int]) -> int:
    """Where the table begins, below any title. `numeric` lists the lines that hold a number."""
    widths = Counter(lines[i].width for i in numeric)
    width = max(widths, key=lambda each: (widths[each], each))  # the usual one
    first = next((i for i in numeric if not _is_title(lines, i, width)), numeric[-1])
    row, above = lines[first], [i for i in range(first) if lines[i].width and i not in numeric]
    if not above:  # empty rows above bare numbers may be those of endings
        return 0 if is_number(row.filled[0]) and first == numeric[0] else first
    for i in reversed(above):  # units, and rows of endings with a label alone, may come first
        line = lines[i]
        if len(line.filled) > 1 and not (line.is_uniform and i > above[0]):
            no_corner = len(line.cells) < len(row.cells) or row.filled[-1] in line.cells
            return i if line.width >= width - no_corner else first
        if width == 2 and (line.width == 2 or row.cells[0] == line.cells[0]):
            return i  # the header of a single column
    return first


def _is_title(lines: list[Line], i: int, width: int) -> bool:
    """Whether a short line with a number, such as `Year,2024`, stands above a gap or a header."""
    first, *others = lines[i].filled
    headings = {cell for line in lines[max(0, i - 3) : i] for cell in line.cells}
    is_year = not others and re.fullmatch(r"(19|20)\d\d", first)
    is_entry_or_state = is_number(first) or first in headings
    if lines[i].width >= width or (is_entry_or_state and not is_year):
        return False
    later = [line for line in lines[i + 1 : i + 20] if line.width >= width]
    if later and (lines[i + 1].number > lines[i].number + 1 or not lines[i + 1].width):
        return True
    return any(not line.has_number or not line[lines[i].cells.index(first)] for line in later)


def require_one_table(sheet: Sheet, lines: list[Line]) -> None:
    """Refuses a new header among the rows, or a new square of numbers after a gap."""
    rows = [line for line in lines if len(line.filled) > 1]
    worded = [not any(re.search(r"^\W*\d", cell) for cell in line.cells) for line in rows]
    for i in range(1, len(rows) - 1):
        new_header = worded[i] and not (rows[i].is_uniform or worded[i - 1] or worded[i + 1])
        after_gap = rows[i].number > rows[i - 1].number + 1 and rows[1].number == rows[0].number + 1
        if new_header or (after_gap and i == rows[0].width and len(rows) % i == 0):
            raise MarkovGamesError(
                f"{sheet.place(rows[i].number)}: a second table seems to begin here, below that of "
                f"{sheet.place(lines[0].number)}; keep only one, or read the last with "
                + option("skip")
            )
