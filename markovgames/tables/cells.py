"""Columns of numbers written as text: floats at once, and exact values when they are needed."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.reading import SHORT_RATIO, Texts, parse_number, to_float
from markovgames.tables.matrix import MISSING, numbered
from markovgames.tables.options import option

NOT_FINITE = (*MISSING, "inf", "infinity")
DASHES = ("-", "—")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
UNSAVED = "=..."  # stands for a formula that has no saved value
_SHORT = 400  # a number of no more characters, if a float can hold it, is within every limit
_PLAIN = b"0123456789.eE+-%\n"
_SMALL_RATIOS = re.compile(r"(?:[0-9]{1,15}(?:/[1-9][0-9]{0,14})?(?:\n(?!\Z)|\Z))++")
_NUMERAL = re.compile(r"[+\-−]?[.,]?\d[\d.,]*+(?<!,)(?:[eE][+\-−]?\d+)?(?: ?/ ?\d[\d.,]*)? ?%?")
_MONEY = re.compile(r"^([+-]?)[$€£¥] ?| ?[$€£¥]$")
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*|\d{1,2}(?! [^\W\d]+$)[-. /]+[^\W\d]{3,9}\.?([- /]\d+)?"
    r"|[^\W\d]{3}[- /]\d{1,4}|\d+月\d+日"
)
_OTHER = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
_EITHER = re.compile(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)  # 1,234 or 1.234
_PROOF = {  # a mark that cannot be one between thousands
    mark: re.compile(rf"(?<![\d.,])0?[{mark}]\d|[{mark}](?:\d{{1,2}}|\d{{4,}})(?![\d.,])")
    for mark in _OTHER
}


def tidy(cell: str) -> str:
    """A number's cell without what spreadsheets and word processors put round and in it."""
    if not cell.isascii():
        cell = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", cell)  # 1½ is not 11/2
        if not re.search("[²³¹⁰-₟]", cell):  # nor is 10² 102
            cell = unicodedata.normalize("NFKC", cell)
        cell = cell.translate({0x2212: "-", 0x2013: "-", 0x2044: "/", 0x200B: None, 0xFEFF: None})
    cell = cell.replace("\0", "").strip().lstrip("'").removeprefix("=").strip('"')
    cell = _MONEY.sub(r"\1", cell)
    if cell.startswith("(") and cell.endswith(")"):  # the two ways in which accounts write a loss
        return "-" + cell[1:-1]
    return "-" + cell[:-1] if cell.endswith("-") else cell


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, in any notation."""
    if _NUMERAL.fullmatch(cell):
        return True
    is_name = cell[:1] in ("", "(") or (cell[0].isascii() and cell[0].isalpha())
    return not is_name and bool(_NUMERAL.fullmatch(tidy(cell)))


def is_entry(cell: str) -> bool:
    """Whether a cell could be a matrix's entry: a number, or a dash for 0."""
    return cell in DASHES or is_number(cell)


class Notation:
    """A file's decimal mark: given, or learnt from the first numbers that leave no doubt."""

    def __init__(self, mark: str | None = None, *, doubt_points: bool = False) -> None:
        self._given = mark
        self._doubt_points = doubt_points
        self._seen: set[str] = set()

    def learn(self, lines: str) -> None:
        for mark, proof in _PROOF.items():
            if not self._given and mark not in self._seen and mark in lines and proof.search(lines):
                self._seen.add(mark)

    def _mark(self, used: str) -> str | None:
        """The decimal mark, as far as it bears on a number such as 1,234 that has `used`."""
        if self._given:
            return self._given
        if used == "." and not self._doubt_points and "," not in self._seen:
            return "."
        return next(iter(self._seen)) if len(self._seen) == 1 else None

    def all_with_points(self, lines: str) -> str | None:
        """Many numbers at once, or None if they need a look one by one."""
        if "," in lines:
            return lines.replace(",", ".") if self._mark(",") == "," and "." not in lines else None
        if "." in lines and self._mark(".") != "." and (self._given or _EITHER.search(lines)):
            return None
        return lines

    def with_point(self, text: str) -> str:
        if _EITHER.fullmatch(text):
            mark = self._mark(text[-4])
            if mark is None:
                raise ValueError(
                    "may have a decimal mark or a thousands separator; give "
                    f"{option('decimal', '.')} or {option('decimal', ',')}"
                )
            marks = mark
        else:
            marks = self._given or ".,"
        for mark in marks:
            if _GROUPED[mark].fullmatch(text):
                return re.sub(f"[{_OTHER[mark]} '’]", "", text).replace(",", ".")
        if self._given and _OTHER[self._given] in text:
            raise ValueError(f"is not a number with the decimal mark '{self._given}'")
        return text.replace(",", ".")


class Written(Numbers):
    """`Numbers` whose table is `Texts`: nothing here parses an entry that is not asked for."""

    def take(self, selection: Indices) -> "Written":
        assert self.codes is not None
        return Written(self.floats[selection], self.codes[selection], self.table)

    def tolist(self) -> list[object]:
        assert self.codes is not None
        used, codes = np.unique(self.codes, return_inverse=True)
        return Numbers(self.floats, codes, [self.table[i] for i in used.tolist()]).tolist()

    @property
    def formulas(self) -> list[object]:
        return []


class Column:
    """Builds `Written` batch by batch.

    Without a `notation`, only plain numbers are read. An empty cell is `blank`. If `missing`,
    a cell such as NA is no error, and its float is NaN. If `percent`, 5 is read as 5%.
    """

    def __init__(
        self,
        notation: Notation | None = None,
        blank: str = "0",
        missing: bool = False,
        percent: bool = False,
    ) -> None:
        self._notation, self._blank, self._missing = notation, blank, missing
        self._percent = percent
        self._blocks: list[str] = []
        self._floats = [np.zeros(0)]
        self._codes: list[Indices] = [np.zeros(0, np.int32)]
        self._length = 0

    def extend(self, cells: Sequence[str], where: Where) -> None:
        if not cells:
            return
        if self._percent:
            cells = [cell + "%" if cell[-1:].isdigit() else cell for cell in cells]
        if len(cells) > 64 and len(set(cells[:64])) > 56:  # too few repeats to repay finding them
            codes: Indices = np.arange(len(cells), dtype=np.int32)
            texts = list(cells)
        else:
            codes, texts = numbered(cells)
        spelled = [text or self._blank for text in texts] if "" in texts else texts
        lines = "\n".join(spelled)
        if self._notation:
            self._notation.learn(lines if lines.isascii() else "\n".join(map(tidy, spelled)))
        plain = self._notation.all_with_points(lines) if self._notation else lines
        floats = _all_floats(plain, len(texts)) if max(map(len, texts)) <= _SHORT else None
        if plain is None or floats is None:
            floats = np.zeros(len(texts))
        else:
            spelled = plain.split("\n") if plain is not lines else spelled
        spelled = list(spelled)
        for i in np.flatnonzero((floats == 0) | np.isinf(floats)).tolist():
            try:
                spelled[i], floats[i] = self._one(texts[i] or self._blank)
            except ValueError as reason:
                cell = texts[i].replace("\0", "")
                why = explain(cell) if str(reason) == "is not a number" else reason
                raise MarkovGamesError(
                    f"{where(cells.index(texts[i]))}: {show(cell, 40)} {why}"
                ) from None
        self._blocks.append("\n".join(spelled))
        self._floats.append(floats[codes])
        self._codes.append(codes + np.int32(self._length))
        self._length += len(texts)

    def _one(self, text: str) -> tuple[str, float]:
        if len(text) <= _SHORT:
            if ratio := SHORT_RATIO.fullmatch(text):
                return text, int(ratio[1]) / int(ratio[2] or 1)
            if text == "0.0":
                return text, 0.0
            if self._missing and text.lower() in MISSING:
                return "0", np.nan
            if self._notation:
                text = self._notation.with_point(tidy(text))
                text = "0" if text in DASHES else text or self._blank
        return "".join(text.split()), to_float(parse_number(text))

    def finish(self) -> Written:
        floats, codes = np.concatenate(self._floats), np.concatenate(self._codes)
        return Written(floats, codes, Texts(self._blocks))


def _all_floats(lines: str | None, size: int) -> Reals | None:
    """The floats of many numbers at once, or None if they need a look one by one."""
    if lines and "/" in lines and _SMALL_RATIOS.fullmatch(lines):  # floats hold these integers
        ratios = "\n".join([line if "/" in line else line + "/1" for line in lines.split("\n")])
        terms = np.fromstring(ratios.replace("/", "\n"), np.int64, sep="\n")
        return terms[::2] / terms[1::2] if len(terms) == 2 * size else None
    if lines is None or not lines.isascii() or lines.encode().translate(None, _PLAIN):
        return None
    texts = (lines + "\n").replace("%\n", "e-2\n")[:-1].split("\n")
    try:
        return np.fromiter(map(float, texts), float, size) if len(texts) == size else None
    except ValueError:
        return None


def explain(cell: str) -> str:
    """What a cell is, that is no number."""
    if _DATE.fullmatch(cell[:_SHORT]):
        return (
            "is a date, which is what a spreadsheet makes of a fraction such as 1/6; "
            "type =1/6, or format the cells as text"
        )
    if cell.startswith("#"):
        return "is a spreadsheet's error value; repair the formula in that cell"
    if cell.startswith("="):
        return "is a formula without a saved value; recalculate and save it in a spreadsheet"
    if cell.startswith("["):
        return "is an interval; only models with known probabilities are supported"
    if cell.lower().lstrip("+-") in NOT_FINITE:
        return "is not a finite number; write 0 for a move that cannot happen"
    return "is not a number"
