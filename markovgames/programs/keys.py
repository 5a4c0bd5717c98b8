"""How a state's slots are packed into a *key* of one or a few 64-bit words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices

WORD_BITS = 63  # the sign of a word is left to mark a state that does not fit
# A field gets spare bits only up to the next of these, as small numbers are faster to work with.
_WIDTHS = (12, 15, WORD_BITS)


class Field(NamedTuple):
    """Where a slot lies in a key: as its excess over `low`, in `bits` bits."""

    low: int
    bits: int
    word: int
    shift: int


class Layout(NamedTuple):
    """A field for each slot, and then for each variant.

    The first `words` words hold the slots, and so tell states apart. Variants, if any state has
    one, are in further words, which makes `length` in all.
    """

    fields: tuple[Field, ...]
    words: int
    length: int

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

    @property
    def bits(self) -> int:
        return sum(field.bits for field in self.fields)

    def pack(self, columns: Indices) -> Indices:
        """A row of words for each state, from a row of `columns` for each field, which fit."""
        keys = np.zeros((columns.shape[1], self.length), np.int64)
        for field, column in zip(self.fields, columns):
            keys[:, field.word] |= (column - field.low) << field.shift
        return keys

    def unpack(self, keys: Indices) -> Indices:
        """The reverse of `pack`."""
        low, bits, word, shift = np.array(self.fields).T[:, :, None]
        return (keys.T[word[:, 0]] >> shift & (1 << bits) - 1) + low

    def fits(self, slots: Sequence[int]) -> bool:
        return all((slot - each.low) >> each.bits == 0 for slot, each in zip(slots, self.fields))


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
        most = [
            next(each for each in _WIDTHS if bits < each or each == WORD_BITS) for bits in widths
        ]
        while sum(widths) < total and (growing := [k for k, n in enumerate(widths) if n < most[k]]):
            widths[min(growing, key=widths.__getitem__)] += 1
        for (low, bits), width in zip(members, widths):
            room = (2**width - 2**bits) // 2  # on each side, if it can be negative
            fields.append(Field(low - room if low < 0 else low, width, word, shift))
            shift += width
    return fields
