"""How a state's slots are packed into a *key* of one or a few 64-bit words."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices

WORD_BITS = 63  # the sign of a word is left to mark a state that does not fit
# A field gets spare bits only up to the next of these, as small numbers are faster to work with.
_WIDTHS = (12, 15, 60)
FEW_VALUES, MOST_CODES = 16, 32  # of slots that are given codes: at that time, and later


class Field(NamedTuple):
    """Where a slot lies in a key: in `bits` bits, as its excess over `low` or as its code."""

    low: int
    bits: int
    word: int
    shift: int
    is_coded: bool = False


class Layout(NamedTuple):
    """A field for each slot, and then for each variant.

    The first `words` words hold the slots, and so tell states apart. Variants, if any state has
    one, are in further words, which makes `length` in all. Slots that take a few large values,
    such as the tiles of 2048, may hold *codes*: places among the `coded` values.
    """

    fields: tuple[Field, ...]
    words: int
    length: int
    coded: tuple[int, ...] = ()

    @classmethod
    def for_ranges(
        cls, lows: Sequence[int], highs: Sequence[int], bits: int = WORD_BITS
    ) -> "Layout":
        """The layout for slots and variants within these ranges. The bits that are left over in
        a word are shared out, so that few layouts are outgrown. Slots that fit in fewer `bits`
        get no more."""
        width = len(lows) // 2
        ranges = [(min(0, low), max(0, high)) for low, high in zip(lows, highs)]
        is_short = sum((high - low).bit_length() for low, high in ranges[:width]) <= bits
        slots = _fields(ranges[:width], 0, bits if is_short else WORD_BITS)
        words = slots[-1].word + 1
        if not any(highs[width:]):
            return cls((*slots, *[Field(0, 0, 0, 0)] * width), words, words)
        variants = _fields(ranges[width:], words, WORD_BITS)
        return cls((*slots, *variants), words, variants[-1].word + 1)

    @classmethod
    def with_codes(cls, values: Sequence[Set[int]]) -> "Layout":
        """The layout for slots and variants that have had these values, which include their least
        and their most. It has codes only if they make keys shorter."""
        lows, highs = list(map(min, values)), list(map(max, values))
        plain, slots = cls.for_ranges(lows, highs), values[: len(values) // 2]
        sparse = [each for each in slots if len(each) <= FEW_VALUES and max(each) >= MOST_CODES]
        coded = set[int]().union(*sparse)
        places = [k for k, each in enumerate(slots) if each <= coded and len(each) > 2]
        for k in places:
            lows[k], highs[k] = 0, MOST_CODES - 1
        layout = cls.for_ranges(lows, highs)
        if len(coded) > FEW_VALUES or layout.words >= plain.words:
            return plain
        fields = (each._replace(is_coded=k in places) for k, each in enumerate(layout.fields))
        return layout._replace(fields=tuple(fields), coded=tuple(sorted(coded)))

    def with_more_codes(self, columns: Indices) -> "Layout | None":
        """One in which these columns fit and all keys stay as they are, if there is one."""
        met = np.unique(columns[[each.is_coded for each in self.fields]]).tolist()
        layout = self._replace(coded=tuple(dict.fromkeys([*self.coded, *met])))
        fits = len(layout.coded) <= MOST_CODES and all(map(layout.fits, columns.T.tolist()))
        return layout if fits else None

    @property
    def bits(self) -> int:
        return sum(field.bits for field in self.fields)

    def pack(self, columns: Indices) -> Indices:
        """A row of words for each state, from a row of `columns` for each field, which fit."""
        keys, order = np.zeros((columns.shape[1], self.length), np.int64), np.argsort(self.coded)
        for field, column in zip(self.fields, columns):
            if field.is_coded:
                column = order[np.searchsorted(self.coded, column, sorter=order)]
            keys[:, field.word] |= (column - field.low) << field.shift
        return keys

    def unpack(self, keys: Indices) -> Indices:
        """The reverse of `pack`."""
        low, bits, word, shift, is_coded = np.array(self.fields).T[:, :, None]
        columns = (keys.T[word[:, 0]] >> shift & (1 << bits) - 1) + low
        for k in np.flatnonzero(is_coded):
            columns[k] = np.take(self.coded, columns[k])
        return columns

    def unpack_one(self, key: Sequence[int]) -> list[int]:
        """The same for one key, without NumPy's overhead."""
        numbers = []
        for low, bits, word, shift, is_coded in self.fields:
            number = key[word] >> shift & (1 << bits) - 1
            numbers.append(self.coded[number] if is_coded else number + low)
        return numbers

    def fits(self, slots: Sequence[int]) -> bool:
        return all(
            slot in self.coded if each.is_coded else (slot - each.low) >> each.bits == 0
            for slot, each in zip(slots, self.fields)
        )


def _fields(ranges: Sequence[tuple[int, int]], first_word: int, total: int) -> list[Field]:
    words: list[list[tuple[int, int]]] = [[]]
    for low, high in ranges:
        bits = (high - low).bit_length()
        if bits + sum(used for _, used in words[-1]) > WORD_BITS:
            words.append([])
        words[-1].append((low, bits))
    fields = []
    for word, members in enumerate(words, first_word):
        widths, shift = [bits for _, bits in members], 0
        most = [next((each for each in _WIDTHS if bits < each), bits) for bits in widths]
        while sum(widths) < total and (growing := [k for k, n in enumerate(widths) if n < most[k]]):
            widths[min(growing, key=widths.__getitem__)] += 1
        for (low, bits), width in zip(members, widths):
            room = (2**width - 2**bits) // 2  # on each side, if it can be negative
            fields.append(Field(low - room if low < 0 else low, width, word, shift))
            shift += width
    return fields
