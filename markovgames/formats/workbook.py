"""The rows of a worksheet in an xlsx workbook, as text."""

import io
import math
import re
import warnings
import zipfile
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from markovgames.budget import check_memory
from markovgames.errors import LimitError, MarkovGamesError, show, unknown
from markovgames.extras import require
from markovgames.formats.source import Source
from markovgames.tables.cells import UNSAVED, is_number
from markovgames.tables.options import Options, option
from markovgames.tables.sheet import HEAD, Listed, Row

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

MAX_CELLS = 50_000_000
MAX_ROWS = 2**20  # as in Excel
MAX_EXPANSION = 200  # of a large workbook when it is unpacked; real ones stay under 30
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_STALE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_PERCENT = re.compile(r'(?<![\\"])%')  # in a format; in quotation marks it scales nothing
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})"')
Merged = list[tuple[bytes, bytes, bytes]]  # a column's letters, and the first and last row


class Worksheet(Listed):
    def __init__(
        self, sheet: "ReadOnlyWorksheet", rows: list[Row], merged: Merged, options: Options
    ) -> None:
        super().__init__(rows, options)
        self._title, self._merged = sheet.title, merged
        self.percent_columns = {
            column
            for row in islice(sheet.rows, HEAD)
            for column, cell in enumerate(row)
            if cell.data_type == "n" and cell.value and _PERCENT.search(cell.number_format)
        }

    def unmerge(self, first_row: int) -> None:
        from openpyxl.utils import column_index_from_string

        done: dict[int, int] = {}  # so that overlapping ranges cost no more than the sheet
        for letters, first, last in sorted(self._merged, key=lambda each: int(each[1])):
            column, top = column_index_from_string(letters.decode()) - 1, int(first) - 1
            rows = self._rows[top : int(last)] if top >= done.get(column, first_row) else []
            if rows and all(column < len(row) for row in rows):
                for row in rows[1:]:
                    row[column] = rows[0][column]
            done[column] = max(done.get(column, first_row), int(last))

    def place(self, row: int, column: int | None = None) -> str:
        from openpyxl.utils import get_column_letter

        what = "row " if column is None else f"cell {get_column_letter(column + 1)}"
        return f"sheet {show(self._title)}, {what}{row + 1}"


def open_sheet(source: Source, options: Options) -> Worksheet:
    openpyxl = require("openpyxl", "xlsx")
    data = source.data
    try:
        with warnings.catch_warnings(), source.archive() as archive:
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            _require_harmless(archive, len(data))
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheet = _choose(book, options)
            rows = _rows(sheet, options)
            content = archive.read(sheet._worksheet_path)  # openpyxl's fast mode omits merges
            if _FORMULA.search(content):
                formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
                books = (name for name in archive.namelist() if name.endswith("workbook.xml"))
                stale = any(_STALE.search(archive.read(name)) for name in books)
                _show_unsaved(sheet, formulas[sheet.title], rows, stale)
            options.account["sheet"] = show(sheet.title)
            return Worksheet(sheet, rows, _MERGED.findall(content), options)
    except (MarkovGamesError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise MarkovGamesError(f"this is not a readable xlsx workbook: {show(error)}") from None


def _require_harmless(archive: zipfile.ZipFile, packed: int) -> None:
    """Refuses what would expand without bound."""
    if sum(member.file_size for member in archive.infolist()) > max(2**25, MAX_EXPANSION * packed):
        raise LimitError(f"the workbook unpacks to over {MAX_EXPANSION} times its size")
    if any(b"<!ENTITY" in archive.read(name).replace(b"\0", b"") for name in archive.namelist()):
        raise MarkovGamesError("the workbook declares XML entities, which are not read")


def _choose(book: "Workbook", options: Options) -> "ReadOnlyWorksheet":
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # many programs state them wrongly
    if options.sheet is not None:
        for title, sheet in sheets.items():
            if title.casefold() == str(options.sheet).casefold():
                return sheet
        raise unknown("sheet", options.sheet, sheets)
    visible = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
    tables = visible if len(visible) == 1 else [sheet for sheet in visible if _has_table(sheet)]
    if options.sequences and not tables:  # such a table may have no numbers
        tables = [sheet for sheet in visible if any(map(any, islice(sheet.values, HEAD)))]
    if len(tables) != 1:
        titles = ", ".join(show(sheet.title) for sheet in tables or sheets.values())
        raise MarkovGamesError(
            f"the workbook has the sheets {titles}; give one as {option('sheet')}"
        )
    return tables[0]


def _has_table(sheet: "ReadOnlyWorksheet") -> bool:
    rows = [[_text(v) for v in row if v is not None] for _, row in zip(range(HEAD), sheet.values)]
    numbers = [sum(map(is_number, row)) for row in rows]
    return sum(numbers) > 1 or any(n and len(row) > 2 for n, row in zip(numbers, rows))


def _rows(sheet: "ReadOnlyWorksheet", options: Options) -> list[Row]:
    rows: list[Row] = []
    cells = 0
    for values in sheet.values:
        cells += len(values)
        if cells > MAX_CELLS or len(rows) >= MAX_ROWS:
            raise LimitError(
                f"the sheet is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells"
            )
        check_memory(30 * cells, "reading the workbook")
        row = ["" if value is None else _text(value) for value in values]
        if options.decimal == ",":  # that is about cells of text
            row = [c.replace(".", ",") if type(v) is float else c for c, v in zip(row, values)]
        rows.append(row)
    width = max(map(len, rows), default=0)
    if width * len(rows) <= MAX_CELLS // 10:
        for row in rows:
            row.extend([""] * (width - len(row)))
    return rows


def _show_unsaved(
    values: "ReadOnlyWorksheet", formulas: "ReadOnlyWorksheet", rows: list[Row], stale: bool
) -> None:
    """A formula that was never calculated must not pass for 0.

    Some programs save no value for it. Others save 0, and mark the workbook as `stale`.
    """
    formulas.reset_dimensions()
    for row, saved, written in zip(rows, values.rows, formulas.rows):
        for column, (value, cell) in enumerate(zip(saved, written)):
            unsaved = value.value is None or (stale and value.value == 0)
            if cell.data_type == "f" and value.data_type == "n" and unsaved:
                constant = isinstance(cell.value, str) and is_number(cell.value)  # as in =1/6
                row[column] = cell.value if constant else UNSAVED


def _text(value: object) -> str:
    return _float_text(value) if isinstance(value, float) else str(value).replace("\0", "")


@lru_cache(maxsize=4096)
def _float_text(value: float) -> str:
    """The float of =1/6 stands for that fraction, though a workbook may keep only 15 digits."""
    if value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if math.isfinite(value) and float(f"{value:.12g}") != value:
        fraction = Fraction(value).limit_denominator(10**6)
        alike = fraction.denominator <= 10**4 and f"{float(fraction):.15g}" == f"{value:.15g}"
        if float(fraction) == value or alike:
            return str(fraction)
    return repr(value)
