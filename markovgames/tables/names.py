"""The names of states, as a file spells them."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from markovgames.arrays import Array, Indices, objects
from markovgames.errors import MarkovGamesError
from markovgames.files import plain_text
from markovgames.tables.cells import UNSAVED, explain
from markovgames.tables.matrix import numbered

KEEP = "\0"  # guards the ends of a quoted cell from trimming; no text file holds it
ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", UNSAVED})
_WIDEST = 64  # bytes of a name that is stored at a fixed width
_MIX = np.uint64(0x9E3779B97F4A7C15)
_INVISIBLE = {0xFEFF: None, 0x200B: None}
_FLOAT_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0+|(\.[0-9]{1,18})?[eE]\+[01][0-9])")


def state_name(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
    if cell.startswith('="') and cell.endswith('"'):  # how exports keep 01 from becoming 1
        return cell[2:-1]
    return plain_text(cell.replace(KEEP, ""))


def require_no_error_value(name: str, place: str) -> None:
    if name in ERRORS:
        raise MarkovGamesError(f"{place}: {name} {explain(name)}")


class NameColumn:
    """`numbered` for millions of cells. Sorting their bytes is faster than a large dict."""

    def __init__(self) -> None:
        self._parts: list[Array] = []

    def extend(self, cells: list[str]) -> None:
        joined = "".join(cells)
        encoded: Sequence[str | bytes] = cells if joined.isascii() else list(map(str.encode, cells))
        width = max(1, max(map(len, encoded)))
        fixed = width <= _WIDEST and KEEP not in joined  # NumPy drops a last KEEP
        self._parts.append(np.array(encoded, f"S{width}") if fixed else objects(cells))

    def finish(self) -> tuple[Indices, list[str]]:
        if all(part.dtype != object for part in self._parts):
            words = (max(part.itemsize for part in self._parts) + 7) // 8
            cells = np.concatenate(self._parts, dtype=f"S{8 * words}")
            columns = cells.view(np.uint64).reshape(-1, words).T
            keys = columns[0]
            for column in columns[1:]:
                keys = (keys ^ keys >> np.uint64(29)) * _MIX + column
            codes, firsts = _by_first_appearance(keys)
            distinct = cells[firsts]
            if words == 1 or (distinct[codes] == cells).all():  # no two names share a key
                return codes, list(map(bytes.decode, distinct.tolist()))
        parts = (part.tolist() for part in self._parts)
        return numbered([c if isinstance(c, str) else c.decode() for part in parts for c in part])


def _by_first_appearance(keys: Array) -> tuple[Indices, Indices]:
    """Each key's number among the distinct ones, and where each of those first appears."""
    # A plain sort is many times faster than argsort, so positions ride in the keys' low bits.
    keys, low = keys * _MIX, np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys & ~low
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= low
    order = packed.view(np.int64)
    ordered = keys[order]
    if (ordered[1:] < ordered[:-1]).any():  # a few keys differ only in those bits
        repair = np.argsort(ordered, kind="stable")
        order, ordered = order[repair], ordered[repair]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    firsts = order[starts]
    is_first = np.zeros(len(keys), bool)
    is_first[firsts] = True
    numbers = np.cumsum(is_first, dtype=np.int32)[firsts] - 1
    codes = np.empty(len(keys), np.int32)
    codes[order] = np.repeat(numbers, np.diff(starts, append=len(keys)))
    return codes, np.flatnonzero(is_first)


def numbered_states(cells: list[str]) -> tuple[Indices, list[str]]:
    """The number of the state that each cell names, and the states in order of appearance."""
    codes, distinct = numbered(cells)
    numbers, states = distinct_states(distinct)
    return numbers[codes], states


def distinct_states(distinct: list[str]) -> tuple[Indices, list[str]]:
    """The number of the state that each of these different cells names, and the states.

    A column of integers that went through floats comes back as 1.0 or 1e+05, so those are
    the states 1 and 100000 if there are such, or if every state is a whole number and the file
    does not write them all as 1.0.
    """
    cells, joined = distinct, "\n".join(distinct)
    if not joined.isascii() or any(mark in joined for mark in (KEEP, "'", '="')):
        cells = list(map(state_name, cells))
    if ".0" in joined or "+" in joined:
        known = set(cells)
        whole = {cell: _whole(cell) for cell in filter(_FLOAT_INTEGER.fullmatch, cells)}
        if all(cell in whole or cell.removeprefix("-").isdecimal() for cell in cells) and (
            "+" in joined or len(whole) < len(cells)
        ):
            known |= set(whole.values())
        cells = [whole[cell] if whole.get(cell) in known else cell for cell in cells]
    return (np.arange(len(cells), dtype=np.int32), cells) if cells == distinct else numbered(cells)


def _whole(cell: str) -> str:
    value = Decimal(cell)
    return str(int(value)) if value == int(value) else cell
