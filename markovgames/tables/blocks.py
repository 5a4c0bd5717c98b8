"""Where a matrix's entries and labels stand, in each of the four layouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, zip_longest

from markovgames.errors import MarkovGamesError
from markovgames.rules.states import State
from markovgames.tables.cells import NOT_FINITE, is_entry
from markovgames.tables.headings import is_corner
from markovgames.tables.options import option
from markovgames.tables.sheet import ZEROS, Line, Sheet, is_index

REMEDY = (
    f"if that is not how the table is laid out, give {option('layout')}: edges, or the labels "
    f"that the matrix has (both, columns, rows or none), and {option('skip')} for a title"
)


@dataclass(frozen=True)
class Block:
    """The rows and columns of a sheet that hold a matrix's entries."""

    lines: list[Line]
    columns: Sequence[int]
    header: Line | None = None  # the row of the columns' labels
    side: int | None = None  # the column of the rows' labels
    units: str = ""  # what a row below the header says of every column

    @property
    def corner(self) -> str:
        return "" if self.header is None or self.side is None else self.header[self.side]

    def only(self, rows: list[int], columns: list[int]) -> "Block":
        lines = [self.lines[i] for i in rows]
        return replace(self, lines=lines, columns=[self.columns[i] for i in columns])

    def labels(self, sheet: Sheet) -> tuple[list[State], list[State]]:
        """Those of the rows and of the columns. A side that has none gives an empty list."""
        beside = [(line, self.side) for line in self.lines] if self.side is not None else []
        above = [(self.header, column) for column in self.columns] if self.header else []
        labels = sheet.labels(beside + above)
        return labels[: len(beside)], labels[len(beside) :]


def block_of(sheet: Sheet, lines: list[Line], layout: str) -> Block:
    """Raises an error if the table does not have the shape for this layout."""
    filled = [line for line in lines if line.width]
    if layout in ("both", "columns") and len(filled) < 2:
        raise MarkovGamesError(
            f"{sheet.place(filled[0].number)}: the table has only this row; {REMEDY}"
        )
    if layout == "both":
        return _labels_on_both_sides(filled)
    find = {"columns": _header_only, "rows": _side_only, "none": _unlabelled}[layout]
    block = find(lines, filled)
    height, width = len(block.lines), len(block.columns)
    if height > width or (height < width and layout != "rows"):  # there, the others are endings
        raise MarkovGamesError(
            f"{sheet.place(filled[0].number)}: the matrix that begins here has {height:,} rows and "
            f"{width:,} columns, but must be square unless both have labels; {REMEDY}"
        )
    return block


def used_columns(lines: list[Line]) -> list[int]:
    used, most = set[int](), max(line.width for line in lines)
    for line in lines:
        used.update(compress(count(), line.cells))
        if len(used) == most:
            break
    return sorted(used)


def writes_zeros(lines: list[Line], left: int = 0) -> bool:
    return any(not ZEROS.isdisjoint(filter(None, line.cells[left:])) for line in lines)


def _labels_on_both_sides(filled: list[Line]) -> Block:
    header, *body = filled
    body = [line for line in body if line.has_number or line.filled != header.filled] or body
    first = used_columns(filled)[0]
    short = header.width < max(line.width for line in body) or header[first] == body[0][first]
    if header[first] and short and len(header.cells) < len(body[0].cells):  # as R writes it
        header = Line(header.number, ["", *header.cells])
    used, units, headings = used_columns([header, *body]), "", set(header.filled)
    # Units, and the name that pandas gives to the index, are no state's row.
    while len(body) > 1 and headings.isdisjoint(body[0].filled[:1]) and not body[0].has_number:
        if not (body[0].is_uniform or len(body[0].filled) == 1):
            break
        units = body.pop(0).filled[-1]
    cells = dict(enumerate(zip_longest(*(line.cells for line in body), fillvalue="")))
    cells = {i: cells.get(i, ("",)) for i in used}
    words = [i for i, column in cells.items() if _are_words(column)]
    if len(used) > 2 and is_index(header[used[0]], cells[used[0]]):
        named = all(cells[used[1]]) and used[1] in words
        if named or (is_corner(header[used[1]]) and len(used) > 3):  # after `reset_index`
            used = used[1:]
    cornered = [i for i in used[-1:] if is_corner(header[i]) and i not in words]
    naming = [i for i in words + cornered if all(cells[i]) and not headings.isdisjoint(cells[i])]
    side = naming[0] if len(naming) == 1 else used[0]
    notes = {i for i in words if naming and header[i] not in cells[side]}
    return Block(body, [i for i in used if i != side and i not in notes], header, side, units)


def _are_words(column: Sequence[str]) -> bool:
    cells = filter(None, column)
    return any(column) and all(e[0].isalpha() and e.lower() not in NOT_FINITE for e in cells)


def _header_only(lines: list[Line], filled: list[Line]) -> Block:
    header, *body = filled
    units = ""
    if body[1:] and body[0].is_uniform and not is_entry(body[0].filled[0]):
        units = body.pop(0).filled[0]
    columns = used_columns([header, *body])
    below = lines[lines.index(header) + 1 + bool(units) :][: len(columns)]
    if len(body) < len(columns) == len(below) and body[-1] in below:
        body = below  # a row of empty cells is an ending's
    return Block(body, columns, header, units=units)


def _side_only(_: list[Line], filled: list[Line]) -> Block:
    side, *columns = used_columns(filled)
    if len(columns) < len(filled) < len(filled[0].cells) - side:  # zeros are left out
        columns = list(range(side + 1, side + 1 + len(filled)))
    return Block(filled, columns, side=side)


def _unlabelled(lines: list[Line], filled: list[Line]) -> Block:
    """Empty rows and columns may be margins, or states whose zeros are not written."""
    used, span = used_columns(filled), max(len(line.cells) for line in lines)
    left, width = used[0], used[-1] + 1
    size = max(lines.index(filled[-1]) + 1, width)
    framed = left > 0 and not lines[0].width and len(filled) == width - left
    framed &= len(lines) != span or lines.index(filled[0]) == left
    zeros_written = writes_zeros(filled)
    if framed or (zeros_written and len(filled) == len(used)):
        return Block(filled, range(left, width) if framed else used)
    if size <= min(len(lines), span):
        return Block(lines[:size], range(size))
    if len(filled) != width - left and width <= len(filled) <= span and not zeros_written:
        return Block(filled, range(len(filled)))
    return Block(filled, used if len(used) == len(filled) else range(left, width))
