"""Which rows and columns of a sheet hold a matrix, among titles, notes and empty ones."""

import re
from collections import Counter
from dataclasses import dataclass

from markovgames.budget import check_memory
from markovgames.chains.matrices.matrix import heads_labels
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.formats.cells import DASHES, NOT_FINITE, is_entry, is_number
from markovgames.formats.headings import meaning
from markovgames.formats.options import Options, option
from markovgames.formats.tables.sheet import (
    HEAD,
    MAX_COLUMNS,
    Row,
    Sheet,
    is_comment,
    is_index,
    used_width,
)

ZEROS = frozenset({"", "0", "0.0", "0.00", "0.000", "0.000000000000000000e+00"})


@dataclass(frozen=True)
class Line:
    number: int
    cells: Row
    width: int  # without the empty cells at the end

    @property
    def filled(self) -> Row:
        return list(filter(None, self.cells))

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def indent(self) -> int:
        return next(i for i, cell in enumerate(self.cells) if cell)


def table_lines(sheet: Sheet, options: Options) -> list[Line]:
    """The rows from the header to the last one with numbers. Rows of empty cells are kept."""
    lines: list[Line] = []
    size = 0
    for number, row in sheet.numbered(options.skip):
        if len(lines) > MAX_COLUMNS + HEAD:
            raise LimitError(
                f"the table has over {MAX_COLUMNS:,} rows, too many for a matrix; if it is an "
                f"edge list, give {option('columns')} or {option('layout', 'edges')}"
            )
        cells = list(map(str.strip, row))
        check_memory(40 * (size := size + len(cells) + 5), "reading the matrix")
        if len(cells) > 1 or any(cells):
            lines.append(Line(number, cells, used_width(cells)))
    labels = {cell for line in lines[:20] for cell in line.cells[1:] if is_comment(cell)}
    lines = [line for line in lines if not _is_comment(line) or line.cells[0] in labels]
    lines = _without_units(lines)
    numeric = [i for i, line in enumerate(lines) if line.has_number]
    if not numeric:
        raise _why_no_numbers(sheet, lines)
    first = _first_line(lines, numeric)
    header = set(lines[first].cells)
    notes = (i for i in range(numeric[-1] + 1, len(lines)) if _is_note(lines[i], header))
    end = next(notes, len(lines))
    if any(len(line.filled) > 1 for line in lines[end:]):
        end = len(lines)
    return lines[first:end]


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
    first, *others = line.filled or [""]
    return is_comment(first) or (first.startswith("#") and not others)


def _without_units(lines: list[Line]) -> list[Line]:
    """Drops a row such as `,%,%,%` between the header and the first row with a label."""
    top = [line for line in lines[:20] if line.width]
    for header, line, below in zip(top, top[1:], top[2:]):
        left = below.indent
        label, units = line.cells[left : left + 1], set(line.cells[left + 1 :]) - {""}
        labelled = below.cells[left] in header.cells or not is_number(below.cells[left])
        is_state = any(label) and label[0] in header.cells
        if len(units) == 1 and line.width == header.width > left + 2 and not is_state:
            unit = units.pop().lower()
            no_entry = unit not in (*DASHES, *NOT_FINITE) or (labelled and not any(label))
            if no_entry and not is_number(unit) and header.width - header.indent > 1:
                return [each for each in lines if each is not line]
        if all(map(is_number, header.cells[header.indent : header.width])) and header.cells[0]:
            break  # a row of entries
    return lines


def _is_note(line: Line, header: set[str]) -> bool:
    return len(line.filled) == 1 and line.filled[0] not in header


def _first_line(lines: list[Line], numeric: list[int]) -> int:
    """Where the table begins, below any title. `numeric` lists the lines that hold a number."""
    widths = Counter(lines[i].width for i in numeric)
    width = max(widths, key=lambda each: (widths[each], each))  # the usual one
    first = next((i for i in numeric if not _is_title(lines, i, width)), numeric[-1])
    row, above = lines[first], [i for i in range(first) if lines[i].width]
    if not above:  # empty rows above bare numbers may be those of endings
        return 0 if is_number(row.filled[0]) else first
    labelled = bool(row.cells[0]) and not is_number(row.cells[0]) and not is_corner(row.cells[0])
    for i in reversed(above):  # rows of endings, with a label alone, may come first
        line = lines[i]
        if len(line.filled) > 1:
            no_corner = len(line.cells) < len(row.cells) or _labels_last(line, row)
            return i if line.width >= width or (line.width + 1 == width and no_corner) else first
        if width == 2 and (line.width == 2 or labelled):
            return i  # the header of a single column
    return first


def _is_title(lines: list[Line], i: int, width: int) -> bool:
    """Whether a short line with a number, such as `Year,2024`, stands above a header."""
    first, *others = lines[i].filled
    headings = {cell for line in lines[max(0, i - 3) : i] for cell in line.cells}
    is_year = not others and re.fullmatch(r"(19|20)\d\d", first)
    is_entry_or_state = is_number(first) or first in headings
    if lines[i].width >= width or (is_entry_or_state and not is_year):
        return False
    later = (line for line in lines[i + 1 : i + 20] if line.width >= width)
    return any(not line.has_number or not line.cells[0] for line in later)


def _labels_last(header: Line, row: Line) -> bool:
    label = row.cells[row.width - 1]
    return row.width > header.width and not is_number(label) and label in header.cells


def second_table(lines: list[Line]) -> Line | None:
    """The row at which another table seems to begin: a new header, or a new square of numbers."""
    rows = [line for line in lines if len(line.filled) > 1]
    worded = [not any(is_entry(c.strip("()[]± ")) for c in line.cells) for line in rows]
    for i in range(1, len(rows) - 1):
        new_header = worded[i] and not worded[i - 1] and not worded[i + 1]
        after_gap = rows[i].number > rows[i - 1].number + 1 and rows[1].number == rows[0].number + 1
        if new_header or (after_gap and i == rows[0].width and len(rows) % i == 0):
            return rows[i]
    return None


def column_orders(lines: list[Line], layout: str | None) -> list[list[int] | None]:
    """The columns to read, where None is all of them. A later order is tried if one fails."""
    if layout in (None, "both") and (order := _labels_first(lines)):
        return [order]
    used = sorted({i for line in lines for i, cell in enumerate(line.cells) if cell})
    has_gap = len(used) <= used[-1] - used[0]  # an empty column, unless it is a state's zeros
    return [None, used] if has_gap else [None]


def _labels_first(lines: list[Line]) -> list[int] | None:
    """The columns to read, if the labels are not in the first or there are columns of notes."""
    top, *body = (line for line in lines if line.width)
    if not body or any(len(line.cells) != len(top.cells) for line in body):
        return None
    heads, columns = set(filter(None, top.cells)), list(zip(*(line.cells for line in body)))
    words = [i for i, cells in enumerate(columns) if any(cells) and all(map(_is_word, cells))]
    indexed = is_index(top.cells[0], columns[0])
    if indexed and len(columns) > 3 and is_corner(top.cells[1]):
        words = sorted({1, *words})  # after `reset_index`, whatever the labels look like
    labels = [i for i in words if heads.intersection(columns[i]) and all(columns[i])]
    if len(labels) != 1 or (len(body) < 2 and not (indexed and labels == [1])):
        return None
    notes = {i for i in words if top.cells[i] not in columns[labels[0]]}
    unused = {i for i, cells in enumerate(columns) if not top.cells[i] and not any(cells)}
    if indexed:
        unused.add(0)
    order = labels + [i for i in range(len(columns)) if i not in notes and i not in unused]
    return None if order == list(range(len(columns))) or labels[0] not in notes else order


def _is_word(cell: str) -> bool:
    return not cell or (cell[0].isalpha() and cell.lower() not in NOT_FINITE)


def is_corner(cell: str) -> bool:
    """Whether a first heading speaks of the rows, as `from` and `from\\to` do."""
    return meaning(re.split(r"[\\/]", cell)[0]) == "source" or heads_labels(cell)


def writes_zeros(lines: list[Line], left: int) -> bool:
    return any(cell in ZEROS for line in lines for cell in filter(None, line.cells[left:]))
