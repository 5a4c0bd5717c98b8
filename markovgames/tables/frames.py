"""Data frames, and lists with labels among their cells, as sheets."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from markovgames.arrays import Array
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import exact_columns
from markovgames.numbers.reading import parse_number
from markovgames.rules.states import State
from markovgames.tables import matrix_table
from markovgames.tables.blocks import Block
from markovgames.tables.cells import is_number
from markovgames.tables.edge_header import named_header, names_a_value, unnamed_header
from markovgames.tables.headings import is_corner
from markovgames.tables.labels import matched
from markovgames.tables.layouts import Outline, layout_reading
from markovgames.tables.matrix import Frame, Matrix, is_missing
from markovgames.tables.options import Options
from markovgames.tables.readings import Doubt
from markovgames.tables.sheet import Line, Row, Sheet

_NO_HEADER = "if it was read from a file without a header, read that with header=None or mg.read"
_REMEDIES = {
    ("names", "alike"): "spell them alike",
    ("transpose", True): "pass the transpose",
    ("percent", True): "divide by 100, and drop the % from the labels",
    ("percent", False): "drop the % from the labels",
    ("layout", "both"): "make them a frame's index and columns, and list every state in states=",
    ("layout", "columns"): "pass only the numbers, and name the states in states=",
    ("layout", "rows"): "pass only the numbers, and name the states in states=",
    ("layout", "none"): "write 0 in its empty cells",
}


def remedy(settings: Mapping[str, object]) -> str:
    """How the user of a table in memory selects a reading, without the options of a file."""
    name, value = next(iter(settings.items()))
    if isinstance(value, dict):
        return "drop it" if "ignore" in value.values() else "list every state in states="
    return _REMEDIES.get((name, value), "list every state in states=")


class _Cells(Sheet):
    """Row 0 is the header, and column 0 the index, where there is one. Cells keep their types."""

    def __init__(self, body: Array, header: list[State] | None, index: list[State] | None) -> None:
        self.body, self.header, self.index = body, header, index
        self.top, self.left = int(header is not None), int(index is not None)

    def rows(self) -> Iterator[Row]:
        """As text, which shows the layout. That of a row of numbers shows in its first few."""
        if self.header is not None:
            yield ["" if str(each).startswith("Unnamed: ") else _text(each) for each in self.header]
        shown = self.body.shape[1] if self.body.dtype.kind in "OU" else 4
        for row in self.body[:, :shown].tolist():
            yield list(map(_text, row)) + ["0"] * (self.body.shape[1] - shown)

    def place(self, row: int, column: int | None = None) -> str:
        place = f"row {row - self.top}" if row >= self.top else "the header"
        return place if column is None else f"{place}, column {column - self.left}"

    def labels(self, places: list[tuple[Line, int]]) -> list[State]:
        return [self._label(line.number - self.top, column - self.left) for line, column in places]

    def _label(self, row: int, column: int) -> State:
        if self.header is not None and row < 0:
            return self.header[column]
        if self.index is not None and column < 0:
            return self.index[row]
        label = self.body[row, column]
        label = label.item() if isinstance(label, np.generic) else label
        return int(label) if isinstance(label, float) and label.is_integer() else label

    def entries(self, lines: list[Line], columns: Sequence[int], percent: bool) -> Matrix:
        rows = [line.number - self.top for line in lines]
        cells = self.body[np.ix_(rows, [column - self.left for column in columns])]
        matrix = Matrix.of_cells(cells, lambda i, j: self.place(lines[i].number, columns[j]))
        if not percent:
            return matrix
        hundreds = exact_columns.integers(np.full(len(matrix.values), 100))
        values = exact_columns.combined(operator.truediv, matrix.values, hundreds)
        return replace(matrix, values=values)


def _text(cell: object) -> str:
    """Whatever is not text is a number, for all that the layout cares."""
    if isinstance(cell, str) or is_missing(cell):
        return cell.strip() if isinstance(cell, str) else ""
    return str(cell) if isinstance(cell, tuple) or is_number(str(cell)) else "0.5"


def has_labels(cells: Array) -> bool:
    """Whether a nested list has words in its first row or column, or an empty corner."""
    if cells.dtype.kind not in "OU" or min(cells.shape) < 2:
        return False
    return _text(cells[0, 0]) == "" or any(map(_is_word, [*cells[0], *cells[:, 0]]))


def _is_word(cell: object) -> bool:
    try:
        return isinstance(cell, str) and cell.strip() not in ("", "-") and not [parse_number(cell)]
    except ValueError:
        return True


def from_cells(cells: Array, options: Options, header: list[State] | None = None) -> Matrix:
    """The matrix among cells that may hold its labels too."""
    sheet = _Cells(cells, header, None)
    outline = Outline(sheet, skip=0)
    if options.layout:
        return matrix_table.read(sheet, outline.block(options.layout), options)
    head = sheet.head(skip=0)
    edges = named_header(head, options) or unnamed_header(head, options)
    readings = outline.readings()
    if header is not None:
        readings = [each for each in readings if each.settings["layout"] in ("both", "columns")]
    # A frame's header is no move, so only its words can say that the rows are.
    is_headed = edges and edges.natural and edges.first_row
    has_counts = edges and options.normalize and names_a_value(edges.headings[-1])
    is_weighted = has_counts or (edges and edges.value == "weight")
    if edges and (edges.is_no_matrix or (is_headed and (is_weighted or not readings))):
        raise MarkovGamesError(
            "the table lists moves, one to a row; pass frame.pivot(index=FROM, columns=TO, "
            "values=...), or read its file with mg.read"
        )
    natural = any(each.natural for each in readings)
    if not natural and header is not None and all(map(is_number, outline.lines[0].filled)):
        raise MarkovGamesError(
            f"the headings {show(header, 60)} look like probabilities or counts; {_NO_HEADER}"
        )
    if natural:
        readings = [each for each in readings if each.natural]
    elif options.states is not None:
        readings = [each._replace(natural=True) for each in readings]
    readings = readings or [layout_reading(outline.likeliest, natural=False)]
    raise Doubt("the table leaves a doubt about which cells are labels", *readings)


def from_frame(frame: Frame, cells: Array, options: Options) -> Matrix:
    """pandas numbers a side that was given no labels, and such numbers may be no labels."""
    given_index = getattr(frame, "index", range(len(cells)))
    index, header = list(given_index), _headings(frame, given_index)
    name = getattr(given_index, "name", None)
    if index == list(range(len(index))) and name is None and cells.size:
        numbered = header == list(range(len(header)))
        if cells.dtype.kind == "f" and len(index) == len(header) > 20 and _are_states(header):
            return replace(Matrix.of_cells(cells, _Cells(cells, None, None).place), columns=header)
        if numbered and options.normalize and options.states is None:
            _require_no_numbers_as_labels(cells)
        if not _index_names_states(index, header, cells):
            return from_cells(cells, options, None if numbered else header)
    # Empty rows and a row of units have neither a label nor a number.
    notes = {i for i, e in enumerate(index) if is_missing(e) and _has_no_number(cells[i])}
    lines = [Line(i + 1, [""]) for i in range(len(index)) if i not in notes]
    top = Line(0, ["" if name is None else str(name)])
    units = "".join(_text(cells[i, 0]) for i in notes)
    block = Block(lines, range(1, len(header) + 1), top, 0, units)
    sheet = _Cells(cells, header, index)
    rows, columns = matched(*block.labels(sheet))
    numeric = all(isinstance(each, str) and is_number(each) for each in columns)
    are_apart = columns and set(rows).isdisjoint(columns) and len(rows) > (0 if numeric else 1)
    if are_apart and options.states is None:
        raise MarkovGamesError(
            f"no row has the label of a column: the first are {show(rows[0])} and "
            f"{show(columns[0])}; spell them alike or, if they are different states, list them "
            "all in states=" + f"; {_NO_HEADER}" * numeric
        )
    return matrix_table.read(sheet, block, options)


def _require_no_numbers_as_labels(cells: Array) -> None:
    """Among counts, no sum shows whether a column beside the square holds the rows' labels."""
    first = list(map(_text, cells[:, 0]))
    are_labels = len(set(first)) == len(first) > 1 and all(map(str.isdecimal, first))
    if are_labels and cells.shape[1] == len(cells) + 1:
        raise MarkovGamesError(
            "the first column may hold the rows' labels; if so, pass frame.to_numpy()[:, 1:] with "
            "the labels in states=, and if it holds counts, list every state in states="
        )


def _are_states(header: list[State]) -> bool:
    """Whether every heading of a large square is a state, which spares a look at each cell."""
    return all(map(_is_word, header)) and not is_corner(header[0]) and "%" not in header[0]


def _index_names_states(index: list[State], header: list[State], cells: Array) -> bool:
    """Whether an index that only counts the rows holds their labels."""
    if cells.dtype.kind in "OU" and any(map(_is_word, [*cells[0], *cells[:, 0]])):
        return False
    if not any(isinstance(each, str) for each in header):
        counted = header == list(range(len(header)))
        return len(index) <= len(header) if counted else not set(index).isdisjoint(header)
    rows, columns = list(map(str, index)), list(map(str, header))
    if set(rows) == set(columns) and rows != columns:
        raise MarkovGamesError(
            "the frame's index only counts its rows, which may also be in the order of its "
            "columns; set index = columns, or sort the columns"
        )
    return set(rows) <= set(columns) and all(map(str.isdecimal, columns))


def _headings(frame: Frame, index: Iterable[State]) -> list[State]:
    """The labels of the columns, without the name of the values that `pivot` puts above them."""
    levels = getattr(frame.columns, "nlevels", 1), getattr(index, "nlevels", 1)
    if levels == (2, 1) and len({name for name, _ in frame.columns}) == 1:
        states = [state for _, state in frame.columns]
        return list(frame.columns) if set(states).isdisjoint(index) else states
    return list(frame.columns)


def _has_no_number(cells: Array) -> bool:
    return all(is_missing(cell) or _is_word(cell) for cell in cells)
