"""`Numbers`: a column of numbers, as floats and with the exact values behind them."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import attrgetter
from typing import Any, Self, TypeAlias

import numpy as np

from markovgames.arrays import Array, Indices, objects
from markovgames.arrays.kernels import read_only
from markovgames.arrays.threads import in_parallel
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.reading import intended_fraction, read_number, to_float

Where: TypeAlias = Callable[[int], str]  # describes the entry at an index, for an error message
_BLOCK, _FOR_TWO_THREADS = 2**16, 2**22  # entries
# Reading a Fraction's slots runs no Python code; its public methods do.
_terms: Callable[[Fraction], tuple[int, int]] = (
    attrgetter("_numerator", "_denominator")
    if hasattr(Fraction(), "_denominator")
    else Fraction.as_integer_ratio
)


@dataclass(frozen=True)
class Numbers:
    """A column of numbers: the floats to compute with, and the exact values behind them.

    Games repeat a few values many times, so exact values sit once in `table`, and `codes`
    points into it. A code of -1, or no codes at all, marks a number that was given as a float.
    """

    floats: Array
    codes: Array | None = None
    table: Sequence[Number] = ()

    @classmethod
    def read(cls, values: Sequence[Any], where: Where) -> "Numbers":
        kinds, table = set(map(type, values)), _Table()
        if kinds <= {float, np.float64} and math.isfinite(sum(values)):
            return Numbers(np.fromiter(values, np.float64, len(values)))
        with contextlib.suppress(ValueError):  # which is raised again below, with its place
            if codes := table.exact_codes(values, kinds):
                return table.column(codes)
        return table.column(*table.mixed_codes(values, where))

    def __len__(self) -> int:
        return len(self.floats)

    def read_only(self) -> Self:
        """The same column, with arrays that cannot be written to."""
        arrays = [self.floats] if self.codes is None else [self.floats, self.codes]
        if not isinstance(self.table, list) and not any(each.flags.writeable for each in arrays):
            return self
        return replace(
            self,
            floats=read_only(self.floats),
            codes=None if self.codes is None else read_only(self.codes),
            table=tuple(self.table) if isinstance(self.table, list) else self.table,
        )

    def take(self, selection: Array) -> "Numbers":
        codes = None if self.codes is None else _gather(self.codes, selection)
        return Numbers(_gather(self.floats, selection), codes, self.table)

    def tolist(self) -> list[Any]:
        """Each number as it was given, with whole fractions as ints."""
        values = self.floats.astype(object)
        if self.codes is not None:
            table = [
                int(v) if type(v) is Fraction and v.denominator == 1 else v for v in self.table
            ]
            exact = self.codes >= 0
            values[exact] = objects(table)[self.codes[exact]]
        return values.tolist()

    def distinct(self) -> tuple[list[Number], Indices]:
        """The exact values of the table and then the different floats, and which each entry is."""
        codes = np.full(len(self), -1) if self.codes is None else self.codes.astype(np.int64)
        floats, inverse = np.unique(self.floats[codes < 0], return_inverse=True)
        codes[codes < 0] = len(self.table) + inverse
        return [*self.table, *floats.tolist()], codes

    def as_meant(self, where: Where) -> "Numbers":
        """The same column with each float as the decimal or fraction that it stands for."""
        values, codes = self.distinct()
        for code in range(len(self.table), len(values)):
            try:
                values[code] = intended_fraction(values[code])
            except ValueError as reason:
                place = where(int(np.argmax(codes == code)))
                raise MarkovGamesError(f"{place}, {values[code]!r}, {reason}") from None
        return Numbers(self.floats, codes.astype(np.int32), values)

    @property
    def formulas(self) -> list[Number]:
        return [v for v in self.table if not isinstance(v, Fraction)]


def _gather(values: Array, selection: Array) -> Array:
    """`values[selection]`, in blocks: NumPy first copies narrow indices to wide ones."""
    if len(selection) < _BLOCK or selection.dtype.kind != "i":
        return values[selection]
    result = np.empty(len(selection), values.dtype)

    def fill(part: range) -> None:
        for begin in part:
            block = slice(begin, begin + _BLOCK)
            values.take(selection[block], out=result[block], mode="wrap")  # needs no buffer

    begins = range(0, len(selection), _BLOCK)
    halves = begins[: len(begins) // 2], begins[len(begins) // 2 :]
    in_parallel(fill, halves if len(selection) >= _FOR_TWO_THREADS else [begins])
    return result


class _Table(dict[object, int]):
    """The exact values of a column that is being read. As a dict it gives the code of each."""

    def __init__(self) -> None:
        self.numbers: list[Number] = []

    def __missing__(self, key: object) -> int:
        return self._add(key, Fraction(*key) if type(key) is tuple else read_number(key))

    def _add(self, key: object, value: Number) -> int:
        code = self[key] = len(self.numbers)
        self.numbers.append(value)
        return code

    def exact_codes(self, values: Sequence[Any], kinds: set[type]) -> list[int] | None:
        """The codes of plain exact values, found by `map` with no bytecode for each number."""
        if kinds <= {int, str}:
            return list(map(self.__getitem__, values))
        if not kinds <= {int, Fraction}:
            return None
        # A ratio hashes many times faster than its Fraction.
        if kinds == {Fraction}:
            return list(map(self.__getitem__, map(_terms, values)))
        identities = list(map(id, values))
        codes = {i: self[v.as_integer_ratio()] for i, v in dict(zip(identities, values)).items()}
        return list(map(codes.__getitem__, identities))

    def mixed_codes(self, values: Sequence[Any], where: Where) -> tuple[list[int], list[float]]:
        """The codes of any values, and those of the values that are floats."""
        floats, codes = [], []
        for i, value in enumerate(values):
            try:
                if type(value) is int or type(value) is str:
                    code = self[value]
                elif type(value := read_number(value)) is float:
                    code = -1
                    floats.append(value)
                elif type(value) is Fraction:
                    code = self[value.as_integer_ratio()]
                else:  # a formula or a `Rounded`, which must not share a code with an equal int
                    key = (type(value), value, None)
                    code = self[key] if key in self else self._add(key, value)
            except ValueError as reason:
                raise MarkovGamesError(f"{where(i)}, {show(value)}, {reason}") from None
            codes.append(code)
        return codes, floats

    def column(self, listed: list[int], given: Sequence[float] = ()) -> Numbers:
        """The column with these codes, whose -1s stand for the floats that were `given`."""
        if not self.numbers:
            return Numbers(np.array(given, np.float64))
        codes = np.fromiter(listed, np.int32, len(listed))
        floats = np.array(list(map(to_float, self.numbers)))[codes]
        if given:
            floats[codes < 0] = given
        return Numbers(floats, codes, self.numbers)
