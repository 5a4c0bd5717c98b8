"""Sums and products of columns of numbers that lose nothing of what the user gave."""

import contextlib
import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from markovgames.arrays import Indices, Mask, csr, objects
from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers
from markovgames.numbers.reading import to_float


def coded(codes: Indices, table: Sequence[object]) -> Numbers:
    """The column whose entry i is the exact value `table[codes[i]]`."""
    table = [Fraction(value) if isinstance(value, int) else value for value in table]
    floats = np.array(list(map(to_float, table)), float)
    return Numbers(floats[codes], codes.astype(np.int32), table)


def constant(value: int, count: int) -> Numbers:
    return coded(np.zeros(count, np.int32), [value])


def flags(mask: Mask) -> Numbers:
    """Exactly 1 where the mask is set, and 0 elsewhere."""
    return coded(mask.astype(np.int32), [0, 1])


def integers(values: Indices) -> Numbers:
    distinct, codes = np.unique(values, return_inverse=True)
    return coded(codes, list(map(int, distinct.tolist())))


def intended(column: Numbers) -> Numbers | None:
    """The column with 1/10 for 0.1 and 1/6 for 1/6, or None if a float stands for no fraction."""
    if column.codes is not None and column.codes.min(initial=0) >= 0:
        return column
    with contextlib.suppress(MarkovGamesError):
        column.take(np.arange(min(len(column), 100))).as_meant(str)  # settles most without sorting
        return column.as_meant(str)
    return None


def literal(column: Numbers) -> Numbers:
    """The column with each float's own binary value as its exact value."""
    values = [Fraction(each) if isinstance(each, float) else each for each in column.tolist()]
    return coded(np.arange(len(values)), values)


def common_denominator(denominators: set[int], limit: int) -> int | None:
    """The least common multiple, if it is below the limit."""
    common = 1
    for denominator in denominators:
        if (common := math.lcm(common, denominator)) >= limit:
            return None
    return common


def of_row_sums(indptr: Indices, column: Numbers, function: Callable[[Number], Number]) -> Numbers:
    """A function of each row's exact sum. The column must hold exact values only."""
    assert column.codes is not None
    table = list(column.table)
    common = None
    if not column.formulas:
        common = common_denominator({value.denominator for value in table}, 2**400)
    if common is None:
        sums = csr.row_sums(indptr, objects(table)[column.codes], Fraction()).tolist()
        return coded(np.arange(len(sums)), list(map(function, sums)))
    scaled = [value.numerator * (common // value.denominator) for value in table]
    fits = max(map(abs, scaled), default=0) * len(column) < 2**63
    totals = csr.row_sums(indptr, np.array(scaled, np.int64 if fits else object)[column.codes])
    distinct, codes = np.unique(totals, return_inverse=True)
    return coded(codes, [function(Fraction(total, common)) for total in distinct.tolist()])


def combined(
    operation: Callable[[Number, Number], Number], left: Numbers, right: Numbers
) -> Numbers:
    """An operation such as a product, entry by entry: exact wherever both columns are."""
    first, second = intended(left), intended(right)
    if not (first and second) and (left.formulas or right.formulas):
        first, second = literal(left), literal(right)
    if first is None or second is None:
        with np.errstate(all="ignore"):
            return Numbers(operation(left.floats, right.floats))
    assert first.codes is not None and second.codes is not None
    size = len(second.table)
    pairs, codes = np.unique(
        first.codes.astype(np.int64) * size + second.codes, return_inverse=True
    )
    a, b = list(first.table), list(second.table)
    return coded(codes, [operation(a[pair // size], b[pair % size]) for pair in pairs.tolist()])


def joined(*columns: Numbers) -> Numbers:
    """The columns end to end."""
    if not any(map(len, columns[1:])):
        return columns[0]
    floats = np.concatenate([column.floats for column in columns])
    table: list[object] = []
    codes = []
    for column in columns:
        own = np.full(len(column), -1, np.int32) if column.codes is None else column.codes
        codes.append(np.where(own < 0, own, own + np.int32(len(table))))
        table += column.table
    return Numbers(floats, np.concatenate(codes), table) if table else Numbers(floats)


def patched(column: Numbers, where: Mask, values: Numbers) -> Numbers:
    """The column with these values, in order, at the marked places."""
    entries = np.arange(len(column))
    entries[where] = len(column) + np.arange(len(values))
    return joined(column, values).take(entries)


def positions_among(keys: Indices, wanted: Indices) -> Indices:
    """Where each wanted key first stands among the keys, or -1. No key is negative."""
    order = np.argsort(keys, kind="stable")
    at = np.searchsorted(keys[order], wanted)
    return np.where(np.append(keys[order], -1)[at] == wanted, np.append(order, -1)[at], -1)


def pick(column: Numbers, positions: Indices, default: int) -> Numbers:
    """The entries at these positions, with a default wherever the position is -1."""
    if positions.min(initial=0) >= 0:
        return column.take(positions)
    filler = Numbers(np.full(1, float(default))) if column.codes is None else constant(default, 1)
    return joined(column, filler).take(positions)
