"""The layouts that a matrix may have, by what stands in its first row and its first column."""

import contextlib
import re
from collections.abc import Sequence
from functools import cache, partial

from markovgames.errors import MarkovGamesError
from markovgames.tables.blocks import Block, block_of, used_columns, writes_zeros
from markovgames.tables.cells import is_entry
from markovgames.tables.headings import is_corner
from markovgames.tables.labels import matched
from markovgames.tables.lines import table_lines
from markovgames.tables.readings import Reading
from markovgames.tables.sheet import Sheet

_WHOLE = re.compile(r"-?[0-9]+(\.0+)?")
_COUNTING = (["0", "1", "2"], ["1", "2", "3"])
_MEANINGS = {
    "edges": "each row is a move",
    "both": "the first row and the first column are labels",
    "columns": "only the first row holds labels",
    "rows": "only the first column holds labels, and any columns past the square are endings",
    "none": "it is a matrix without labels",
}


def layout_reading(layout: str, natural: bool = True) -> Reading:
    return Reading(_MEANINGS[layout], {"layout": layout}, natural)


class Outline:
    """Each `_may_...` says whether a layout is natural (True), odd (False) or out (None)."""

    def __init__(self, sheet: Sheet, skip: int) -> None:
        self.sheet, self.lines = sheet, table_lines(sheet, skip)
        self.top, *self.body = filled = [line for line in self.lines if line.width]
        self.left, *others = used_columns(filled)
        self.corner, self.heads = self.top[self.left], [self.top[i] for i in others]
        self.sides = [line[self.left] for line in self.body]
        self.named = bool(self.corner) and not is_entry(self.corner)  # the corner is a word
        words = sum(not is_entry(cell) for cell in self.heads if cell)
        self.words_above = words > 0 and 2 * words + self.named >= len(self.top.filled[1:])
        self.words_beside = all(self.sides) and not all(map(is_entry, self.sides))
        self.block = cache(partial(block_of, sheet, self.lines))  # of a layout

    def readings(self) -> list[Reading]:
        """The layouts that suit the table's shape and its labels, the likeliest first."""
        tests = {"both": self._may_have_both, "columns": self._may_have_header}
        tests |= {"rows": self._may_have_side, "none": self._may_have_none}
        found = []
        for layout in sorted(tests, key=lambda each: each != self.likeliest and self.corner != ""):
            with contextlib.suppress(MarkovGamesError):
                natural = tests[layout](self.block(layout))
                found += [] if natural is None else [layout_reading(layout, natural)]
        return found

    @property
    def likeliest(self) -> str:
        """The layout whose faults are the ones to report, if none fits."""
        if self.words_beside or (self.words_above and not self.corner):
            return "both"
        if self.words_above:
            return "columns"
        return "both" if self._is_cornered else "none"

    @property
    def _is_cornered(self) -> bool:
        """Whether numbers on both sides are labels beyond doubt, and no zero is left out."""
        shared = set(self.heads) & set(self.sides)
        if self.corner or not (shared and _are_labels(self.heads) and _are_labels(self.sides)):
            return is_corner(self.corner)
        counting = self.heads[:3] in (*_COUNTING, ["0", "1"])
        return counting or len(shared) > 2 or writes_zeros(self.body, self.left + 1)

    def _may_have_both(self, block: Block) -> bool | None:
        assert block.header is not None and block.side is not None
        heads = [block.header[i] for i in block.columns]
        sides = [line[block.side] for line in block.lines]
        shared = not set(heads).isdisjoint(sides)
        if is_entry(block.corner):  # then only the same labels on both sides show it
            whole = _are_labels(heads, whole=True) and sum(map(float, heads)) > 1
            return True if whole and heads == sides and len(heads) > 1 else None
        rows, columns = matched(*block.labels(self.sheet))
        meet = not set(rows).isdisjoint(columns)
        if self.words_above:
            cornered = not block.corner or is_corner(block.corner)
            if not (shared or cornered or not all(map(is_entry, sides))):
                return None
            return meet or len(rows) == 1
        whole = _are_labels(heads, whole=True) and (self.words_beside or _are_labels(sides, True))
        if not (whole or is_corner(block.corner) or (shared and _are_labels(heads))):
            return None
        return meet or (len(rows) == 1 and is_corner(block.corner))

    def _may_have_header(self, block: Block) -> bool | None:
        if self.words_above or (self.named and not self.heads):
            return True if self.corner and not self.words_beside else None
        headings = self.heads if self.named else [self.corner, *self.heads]
        if is_corner(self.corner) or not (self.heads and _are_labels(headings, whole=True)):
            return None
        first = [line.number - self.top.number for line in self.body[:2]]
        if self.named and first == [2, 3]:  # as `Year,2024` above a gap, it may be a title
            return False
        # Empty cells beside or below the square may be the zeros of a larger one.
        padded = all(len(line.cells) > self.top.width for line in (self.top, *self.body))
        gaps = len(block.lines) > len(self.body)
        if self.top.filled[:3] in _COUNTING:
            return None if gaps and writes_zeros(self.body, self.left) else True
        if gaps:  # an empty row is an ending's only in a table that leaves zeros out elsewhere too
            has_blanks = any(not line[i] for line in self.body for i in block.columns)
            return True if has_blanks and len(headings) > 2 and not self.named else None
        return None if padded and not self.named and len(self.heads) < 2 else True

    def _may_have_side(self, block: Block) -> bool | None:
        labels = [self.corner, *self.sides]
        square = len(block.lines) == len(block.columns)
        if self.words_above or not _are_labels(labels):
            return None
        if self.named and self.words_beside:
            return square if set(labels).isdisjoint(self.heads) else None
        are_enough = len(labels) > 2 or labels in (["0", "1"], ["1", "2"])
        full = square and are_enough and any(line[block.columns[-1]] for line in block.lines)
        return True if full and _are_labels(labels, whole=True) else None

    def _may_have_none(self, block: Block) -> bool | None:
        labelled = self.named or self.words_above or self.words_beside or self._is_cornered
        headed = self.top.filled[:3] in _COUNTING and block.lines[-1] is not self.lines[-1]
        return None if labelled or (headed and not writes_zeros(self.body)) else True


def _are_labels(cells: Sequence[str], whole: bool = False) -> bool:
    distinct = bool(cells) and all(cells) and len(set(cells)) == len(cells)
    return distinct and (not whole or all(map(_WHOLE.fullmatch, cells)))
