"""Rows of text cells, from a file with any of the usual separators."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from markovgames.arrays import csr
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.rules.states import State
from markovgames.tables.cells import Column, Notation, is_number
from markovgames.tables.headings import edge_columns
from markovgames.tables.matrix import Matrix
from markovgames.tables.names import KEEP, numbered_states
from markovgames.tables.options import Options, option
from markovgames.tables.readings import Doubt, Reading

if TYPE_CHECKING:
    from _csv import Reader

Row = list[str]
Head = list[tuple[int, Row]]
HEAD = 200  # rows that show how a table is laid out
BATCH = 512  # rows that are read together; few enough to stay in the processor's cache
MAX_COLUMNS = 100_000
ZEROS = frozenset({"", "0", "0.0", "0.00", "0.000", "0.000000000000000000e+00"})

ARROW = re.compile(r"\s*(?:-+>|=>|→|>)\s*")  # between the states of a path

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_EXPORTED = re.compile(r"from([,\t])to\1(probability|rate)(\1|\n)")
_COMMENT_START = re.compile(r"\n(?:[#=|_+:]|//|-[-:])")
_RULE = re.compile(r"[-=:+|_ ]*(---|===|:-|-:)[-=:+|_ ]*")


@dataclass(eq=False)
class Line:
    """A row's number and its trimmed cells, past which all are empty."""

    number: int
    cells: Row

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @cached_property
    def width(self) -> int:
        return used_width(self.cells)

    @property
    def filled(self) -> Row:
        return list(filter(None, self.cells))

    @cached_property
    def has_number(self) -> bool:
        return any(map(is_number, filter(None, self.cells)))

    @property
    def is_uniform(self) -> bool:
        """Whether it says one thing that is no number of all columns, as a row of units does."""
        cells = self.filled
        same = len(cells) > 1 and len(set(cells[len(cells) > 2 :])) == 1
        return same and not self.has_number and not cells[-1].startswith(("#", "="))


class Sheet:
    """A table's rows, counted from 0 with the empty ones, and their places for a message."""

    notation: Notation
    gaps = True  # whether a cell can be left empty
    may_be_export = False  # whether it begins as the tables do that `write` makes
    percent_columns: Collection[int] = ()  # those that show 0.5 as 50%

    def rows(self) -> Iterator[Row]:
        raise NotImplementedError

    def unmerge(self, first_row: int) -> None:
        """From this row on, repeat a cell that is merged with those below it."""

    def numbered(self, skip: int) -> Iterator[tuple[int, Row]]:
        """The rows that have cells, with their numbers."""
        for number, row in filter(itemgetter(1), islice(enumerate(self.rows()), skip, None)):
            if len(row) > MAX_COLUMNS:
                raise LimitError(
                    f"{self.place(number)}: the row is past the limit of {MAX_COLUMNS:,} columns"
                )
            yield number, row

    def head(self, skip: int) -> Head:
        """The first rows that hold something, trimmed, with their numbers."""
        trimmed = ((number, list(map(str.strip, row))) for number, row in self.numbered(skip))
        return list(islice(((number, row) for number, row in trimmed if any(row)), HEAD))

    def place(self, row: int, column: int | None = None) -> str:
        raise NotImplementedError

    def labels(self, places: list[tuple[Line, int]]) -> list[State]:
        """The states that the cells at these places name."""
        codes, states = numbered_states([line[column] for line, column in places])
        return [states[code] for code in codes.tolist()]

    def entries(self, lines: list[Line], columns: Sequence[int], percent: bool) -> Matrix:
        """The numbers in these rows and columns."""
        cells: Row = []
        positions: list[int] = []
        ends = [0]
        left, end = columns[0], columns[-1] + 1
        for line in lines:
            row = line.cells[left:end] if end - left == len(columns) else [line[i] for i in columns]
            present = [cell not in ZEROS for cell in row]
            cells.extend(compress(row, present))
            positions.extend(compress(range(len(row)), present))
            ends.append(len(cells))
        indptr, numbers = np.array(ends, csr.INDEX), Column(self.notation, "0", True, percent)
        numbers.extend(
            cells, lambda i: self.place(lines[csr.row_of(indptr, i)].number, columns[positions[i]])
        )
        matrix = Matrix(indptr, np.array(positions, csr.INDEX), numbers.finish(), len(columns))
        return matrix.keep(matrix.values.floats != 0)


def in_percent(marked: bool, options: Options) -> bool:
    """Whether 5 means 5%, under a heading that is `marked` so. Whole rows tell by their sums."""
    if options.percent is None and marked and options.leak:
        raise Doubt(
            "a heading speaks of percentages, but the numbers may be shares",
            Reading("0.5 means 0.5%", {"percent": True}),
            Reading("it means a half", {"percent": False}),
        )
    return marked and options.rates if options.percent is None else options.percent


def used_width(cells: Sequence[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def is_index(heading: str, cells: Sequence[str]) -> bool:
    """Whether a column only numbers the rows, as pandas and R add one."""
    unnamed = heading.casefold() in ("", "index", "unnamed: 0", "x", "#", "id")
    return unnamed and len(set(cells)) == len(cells) and all(map(str.isdigit, cells))


def is_comment(cell: str) -> bool:
    """Whether the row that begins so is a comment, or a rule drawn across the table."""
    return cell.startswith(("# ", "##", "// ")) or cell == "#" or bool(_RULE.fullmatch(cell[:99]))


def may_hold_comment(first_cells: Iterable[str]) -> bool:
    """A quick look at many rows, to spare most of them `is_comment`."""
    return bool(_COMMENT_START.search("\n" + "\n".join(first_cells)))


class Listed(Sheet):
    """Rows that are cells already, as those of a JSON file are."""

    def __init__(self, rows: list[Row], options: Options) -> None:
        self._rows, self.notation = rows, Notation(options.decimal)

    def rows(self) -> Iterator[Row]:
        return iter(self._rows)

    def place(self, row: int, column: int | None = None) -> str:
        return f"row {row + 1}" if column is None else f"row {row + 1}, entry {column + 1}"


class Delimited(Sheet):
    def __init__(self, text: str, options: Options) -> None:
        delimiter = options.delimiter
        self.may_be_export = bool(_EXPORTED.match(text))
        if declared := _DECLARED.match(text):
            delimiter, text = delimiter or declared[1].strip('"\n'), text[declared.end() - 1 :]
        text = _unbracketed(text)
        guess = _commonest_separator if options.sequences else _guess_delimiter
        head = text[: 2**20].split("\n", options.skip + HEAD)[options.skip :][:HEAD]
        self._delimiter = delimiter or guess(head, options)
        options.account["separator"] = repr(self._delimiter)
        self.gaps = self._delimiter != " "
        self._text = _guard_quoted(text, self._delimiter)
        self.notation = Notation(options.decimal, doubt_points=self._delimiter == ";")

    def rows(self) -> Iterator[Row]:
        reader = _reader(self._text, self._delimiter, strict=True)
        try:
            yield from reader
        except csv.Error as error:
            line = self._last_whole_line() + 1
            if "field limit" in str(error):
                raise LimitError(
                    f"line {line}: a cell is longer than the limit of "
                    f"{csv.field_size_limit():,} characters; is a quotation mark not closed?"
                ) from None
            raise MarkovGamesError(
                f"line {line}: a quoted cell is not closed, or text follows it; "
                f"check the quotation marks and the {option('delimiter')}"
            ) from None

    def _last_whole_line(self, rows: int | None = None) -> int:
        reader, line = _reader(self._text, self._delimiter, strict=True), 0
        with contextlib.suppress(csv.Error):
            for _ in islice(reader, rows):
                line = reader.line_num
        return line

    def place(self, row: int, column: int | None = None) -> str:
        line = row + 1 if '"' not in self._text else self._last_whole_line(row) + 1
        return f"line {line}" if column is None else f"line {line}, column {column + 1}"


def _unbracketed(text: str) -> str:
    """The plain rows of a matrix as Python, NumPy or MATLAB prints it, perhaps after `P =`."""
    text = re.sub(r"\A(\s*)\w+ = *(?=\[|\n\n +[\d.-]+ +[\d.-])", r"\1", text)
    if called := re.fullmatch(r"(?s)(\s*)(?:np\.)?array\((\[.*\])\)\s*", text):
        text = called[1] + called[2]
    if re.match(r"\s*\[\s*\[", text):
        return re.sub(r"\][ \t]*,[ \t]*(?=\[)", "\n", text).replace("[", "").replace("]", "")
    if inside := re.fullmatch(r"(\s*)\[([\d\s.,;/eE+-]+)\];?\s*", text):
        return inside[1] + re.sub(r"; *\n?", "\n", inside[2])
    return text


def blocks(text: str, size: int = 2**18) -> Iterator[str]:
    """The text in pieces of whole lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + size) + 1 or len(text)
        yield text[start:end]
        start = end


def _reader(text: str, delimiter: str, strict: bool) -> "Reader":
    pieces = blocks(text)
    if delimiter == " ":
        pieces = (piece.replace("\t", " ").replace("\xa0", " ") for piece in pieces)
    lines = chain.from_iterable(map(io.StringIO, pieces))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _needs_guards(text: str, delimiter: str) -> bool:
    """Whether any quotation mark is padded, or opens what may be a comment. Few files have one."""
    tab = "" if delimiter in " \t" else r"(?<!\t)"
    padding = "" if delimiter == " " else "(?! )" if delimiter == "\t" else r"(?![ \t])"
    plain_cell = rf'{tab}"(?![\s#/]|[-=:+|_ ]{{2}})[^"]*+(?<!\s)"{padding}'
    return not re.fullmatch(rf'(?:[^"]*+{plain_cell})*+[^"]*+', text)


def _guard_quoted(text: str, delimiter: str) -> str:
    """Make quoted cells survive trimming, and drop the padding outside their quotes."""
    if '"' not in text or not _needs_guards(text, delimiter):
        return text
    ends = " \t" if delimiter == " " else re.escape(delimiter)
    pad = "" if delimiter == " " else " *+" if delimiter == "\t" else r"[ \t]*+"
    cell = rf'(?<![^{ends}\n]){pad}"((?:[^"]++|"")*+)"{pad}(?![^{ends}\n])'

    def guarded(match: re.Match[str]) -> str:
        fragile = (match[1] != match[1].strip() and match[1].strip()) or is_comment(match[1])
        return f'"{KEEP}{match[1]}{KEEP}"' if fragile else f'"{match[1]}"'

    return re.sub(cell, guarded, text)


def _guess_delimiter(lines: list[str], options: Options) -> str:
    """The separator that shows an edge list's headings or, failing that, the most numbers."""
    scores = {delimiter: _score(lines, delimiter, options) for delimiter in "\t;|, "}
    best = max(scores, key=scores.__getitem__)
    if best == " ":  # names may hold spaces and numbers, so the others get a second look
        for other in ";|,":
            headed, digits = scores[other]
            if headed or (digits and not scores[" "][0] and _separates(lines, other)):
                return other
        best = "\t" if scores["\t"][0] or (scores["\t"][1] and _aligned(lines)) else best
    return best if any(scores[best]) else _commonest_separator(lines, options)


def _commonest_separator(lines: list[str], options: Options) -> str:
    """Such a table may have no numbers, so this is the separator that most lines have."""
    lines = [re.sub(r'"[^"]*"', "x", line).strip(" ") for line in lines if line.strip()]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    if 3 * counts[best := max(counts, key=counts.__getitem__)] >= len(lines):
        return best
    spaced = 2 * sum(" " in line for line in lines) > len(lines)
    return " " if spaced and not any(map(ARROW.search, lines)) else best


def _score(lines: list[str], delimiter: str, options: Options) -> tuple[bool, int]:
    """Whether rows fit under an edge list's headings, and how many characters are in numbers."""
    rows: list[Row] = []
    with contextlib.suppress(csv.Error):
        for row in _reader("\n".join(lines), delimiter, strict=False):
            rows.append([cell.strip() for cell in row[:50]])
    rows = [row for row in rows if len(row) > 1]
    widths = Counter(map(len, rows))
    headed = any(widths[len(row)] > 1 and edge_columns(row, options.columns) for row in rows)
    cells = Counter(chain.from_iterable(row for row in rows if not is_comment(row[0])))
    return headed, sum(len(cell) * count for cell, count in cells.items() if is_number(cell))


def _separates(lines: list[str], mark: str) -> bool:
    """Whether a mark is evenly in most lines, and not only inside numbers, quotes or brackets."""
    bare = [re.sub(r'"[^"]*"|\([^()]*\)', "x", line) for line in lines if line.strip()]
    counts = Counter(line.count(mark) for line in bare if mark in line)
    usual, count = max(counts.items(), key=lambda item: item[1], default=(0, 0))
    words = (word for line in bare if line.count(mark) == usual for word in line.split())
    return 2 * count >= len(bare) and any(mark in word and not is_number(word) for word in words)


def _aligned(lines: list[str]) -> bool:
    """Whether the lines that have tabs all have equally many, and no spaces between numbers."""
    cells = (cell.split() for line in lines for cell in line.split("\t"))
    mixed = any(len(words) > 1 and all(map(is_number, words)) for words in cells)
    return not mixed and len({line.count("\t") for line in lines} - {0}) == 1
