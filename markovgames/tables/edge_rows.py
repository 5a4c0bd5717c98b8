"""The rows of an edge list, without its comments, totals and footnotes, a column at a time."""

import re
from collections.abc import Sequence
from itertools import chain as concatenated
from itertools import islice

import numpy as np

from markovgames.arrays import Indices
from markovgames.budget import check_memory
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Where
from markovgames.progress import Progress
from markovgames.tables.cells import Column, is_number
from markovgames.tables.headings import TOTALS, VALUES
from markovgames.tables.names import NameColumn, state_name
from markovgames.tables.sheet import BATCH, Row, Sheet, is_comment, may_hold_comment

Roles = dict[int, str]  # by column; one of `ROLES`, or "source", "target", "rate" or "flag"

_OTHER_SEPARATOR = re.compile(r"[^,;\t|]+[,;\t|][^,;\t|]+[,;\t|] ?[\d.,/%]+|\S+ +\S+ +[01][.,/]\d+")


def value_in(roles: Roles) -> int | None:
    """The column that says how likely a move is."""
    column = {role: i for i, role in roles.items()}
    return next((column[role] for role in VALUES if role in column), None)


class EdgeRows:
    """Takes a batch a column at a time, and looks at single rows only where one is unusual.

    Without a `value` column, each row weighs 1.
    """

    def __init__(self, sheet: Sheet, headings: Row, roles: Roles, percent: bool) -> None:
        self.sheet, self.headings = sheet, headings
        column = {role: i for i, role in roles.items()}
        self.source, self.target, self.value = column["source"], column["target"], value_in(roles)
        self.numbers: Indices = np.zeros(0, int)  # of the rows that are moves
        self.ends = NameColumn()  # source and target by turns
        self.weights = Column(sheet.notation, missing=True, percent=percent)
        taken = self.source, self.target, self.value
        self.others = {i: Row() for i, heading in enumerate(headings) if heading and i not in taken}
        self.note: int | None = None  # the row of the first footnote
        self.comments: dict[str, int] = {}  # rows by their first cell
        self.repeated_header: int | None = None  # the first row in which the header comes again
        self.blanks: list[int] = []  # the rows without a probability

    def read(self, start: int) -> None:
        """Takes in the rows from this one on."""
        self.sheet.unmerge(start)
        rows, numbers = islice(self.sheet.rows(), start, None), [self.numbers]
        with Progress("Reading moves") as progress:
            while batch := list(islice(rows, BATCH)):
                numbers.append(self._add(batch, start))
                progress.update(start := start + len(batch))
                check_memory(60 * start * len(self.others), "reading the file")
        self.numbers = np.concatenate(numbers)

    def _add(self, batch: list[Row], start: int) -> Indices:
        rows = np.arange(start, start + len(batch))
        if not all(batch):
            rows, batch = rows[list(map(bool, batch))], list(filter(None, batch))
        columns = self._regular(batch)
        if columns is None:
            moves = list(map(self._move, rows.tolist(), batch))
            rows, columns = rows[list(map(bool, moves))], list(zip(*filter(None, moves)))
            if not columns:
                return rows
        ends = [""] * (2 * len(rows))
        ends[::2], ends[1::2] = columns[self.source], columns[self.target]
        self.ends.extend(ends)
        values = ["1"] * len(rows) if self.value is None else columns[self.value]
        self.weights.extend(values, lambda i: self.sheet.place(int(rows[i]), self.value))
        for column, cells in self.others.items():
            cells += columns[column]
        return rows

    def where(self, column: int | None = None) -> Where:
        """The place of each move, or of its cell in a column."""
        return lambda move: self.sheet.place(int(self.numbers[move]), column)

    def _regular(self, batch: list[Row]) -> list[Sequence[str]] | None:
        """The trimmed columns, if every row of the batch is plainly a move."""
        batch_widths, width = set(map(len, batch)), len(self.headings)
        if self.note is not None or len(batch_widths) != 1 or min(batch_widths) < width:
            return None
        cells, width = list(concatenated.from_iterable(batch)), len(batch[0])
        if (joined := "".join(cells)).split(maxsplit=1) != [joined]:
            cells = list(map(str.strip, cells))
        columns: list[Sequence[str]] = [cells[i::width] for i in range(width)]
        needed = [columns[i] for i in (self.source, self.target, self.value) if i is not None]
        usual = (
            all(map(all, needed))
            and not any(map(any, columns[self._width :]))
            and self.headings[self.source] not in columns[self.source]
            and not may_hold_comment(columns[0])
        )
        return columns if usual else None

    @property
    def _width(self) -> int:
        return max(i for i, heading in enumerate(self.headings) if heading) + 1

    def _move(self, number: int, row: Row) -> Row | None:
        """The row as a move, or None if it is empty, a comment, a total or the header again."""
        width = len(self.headings)
        cells = [cell.strip() for cell in row] + [""] * (width - len(row))
        filled = [cell for cell in cells if cell]
        source, target = cells[self.source], cells[self.target]
        value = "1" if self.value is None else cells[self.value]
        if not filled:
            return None
        if is_comment(filled[0]) or (filled[0][0] == "#" and not is_number(value)):
            self.comments.setdefault(source, number)
            return None
        if not (source and target):
            if len(filled) == 1 and not _OTHER_SEPARATOR.fullmatch(filled[0][:1000]):
                self.note = number if self.note is None else self.note
                return None
            if TOTALS.fullmatch(filled[0]):
                return None
            missing = "target" if source else "source"
            raise MarkovGamesError(
                f"{self.sheet.place(number)}: the move has no {missing}; every row needs "
                "both states, and the same separator as the header"
            )
        if state_name(source) == self.headings[self.source] and not is_number(value):
            self.repeated_header = self.repeated_header or number
            return None
        if self.note is not None and not value:
            return None
        if self.note is not None:
            raise MarkovGamesError(
                f"{self.sheet.place(self.note)}: a row among the moves has only one cell; "
                "complete it, or begin it with '# ' if it is a comment"
            )
        if not self.headings[-1] or len(cells) > width:
            self._require_nothing_beyond(number, cells)
        if not value:
            self.blanks.append(number)
        return cells[:width]

    def _require_nothing_beyond(self, number: int, cells: Row) -> None:
        beyond = next((cell for cell in cells[self._width :] if cell), "")
        if beyond and not beyond.startswith("#"):
            raise MarkovGamesError(
                f"{self.sheet.place(number)}: {show(beyond, 40)} stands under no heading; "
                "a name or a number that holds the separator needs quotation marks"
            )
