"""The checks that every chain passes, whatever it was made from."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, Vector, csr, objects
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.choices import MAX_SEAT
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import common_denominator
from markovgames.numbers.floats import ROUND_OFF, ROW_TOLERANCE, SAFE_MAX
from markovgames.numbers.reading import Rounded, in_decimals, spell, without_floats


class RowSumError(MarkovGamesError):
    """A row does not sum to 1. Callers use `row` to add the place and a remedy."""

    row: int


def validated(
    chain: AnyChain, undeclared: Mask | None = None, tolerance: float = ROW_TOLERANCE
) -> AnyChain:
    """The chain without its edges of probability 0, once its numbers have been checked.

    States marked in `undeclared` become terminal if they have no edges, or only a self-loop.
    Rows may miss 1 by `tolerance`; if any misses by more than `ROW_TOLERANCE`, all are rescaled.
    """
    if not len(chain):
        raise MarkovGamesError("the model has no states")
    had_edges = chain.indptr[1:] > chain.indptr[:-1]
    weights = chain.weights.floats
    if len(weights) and not weights.min() > 0:
        keep = (weights != 0) & ~round_off(chain)
        if not keep.all():
            chain = chain.with_edges(csr.keep_entries(chain.indptr, keep), np.flatnonzero(keep))
        require_non_negative(chain, chain.weights, "weight" if chain.normalize else "probability")
    if chain.duration is not None:
        require_non_negative(chain, chain.duration, "duration")
    if undeclared is not None and len(endings := stuck(chain, undeclared)):
        terminal = chain.terminal.copy()
        terminal[endings] = True
        chain = replace(chain, terminal=terminal)
    may_be_empty = chain.terminal[chain.row_states] if chain.choices else chain.terminal
    required = had_edges | ~may_be_empty
    if tolerance > ROW_TOLERANCE and (_misses(chain, ROW_TOLERANCE) & required).any():
        _require_none(chain, _misses(chain, tolerance) & required)
        return replace(chain, normalize=True)
    wrong = _misses(chain, ROW_TOLERANCE)
    if not chain.normalize and chain.weights.codes is not None:
        wrong |= _exactly_wrong(chain.indptr, chain.weights)
    _require_none(chain, wrong & required)
    return chain


def round_off(chain: BaseChain) -> Mask:
    """The edges whose weight is negative only through rounding. A fraction never is."""
    column = chain.weights
    marked = column.floats < 0
    if not marked.any():
        return marked
    edges = np.flatnonzero(marked)
    scale: float | Reals = 1.0
    if chain.normalize:
        largest = csr.row_reduce(np.fmax, chain.indptr, column.floats, 0.0)
        scale = largest[np.searchsorted(chain.indptr, edges, side="right") - 1]
    marked[edges] = column.floats[edges] >= -ROUND_OFF * scale
    if column.codes is not None:
        marked[edges] &= np.append(in_decimals(column.table), True)[column.codes[edges]]
    return marked


def require_non_negative(chain: BaseChain, column: Numbers, name: str) -> None:
    """Check a column that has a number for each edge of the chain."""
    if not len(column) or column.floats.min() >= 0:
        return
    bad = column.floats < 0
    if column.codes is None:  # otherwise NaN stands for a formula, and floats are checked already
        bad |= np.isnan(column.floats)
    if bad.any():
        edge = int(np.argmax(bad))
        value = spell(column.take(np.array([edge])).tolist()[0])
        reason = "is not a number" if np.isnan(column.floats[edge]) else "is negative"
        raise MarkovGamesError(f"the {name} of {chain.describe_edge(edge)}, {value}, {reason}")


def edge_sources(chain: BaseChain) -> Indices:
    """By edge, the state that it leaves."""
    return chain.row_states[csr.row_of_each(chain.indptr)]


def stuck(chain: BaseChain, candidates: Mask) -> Indices:
    """The candidates with no edge to another state."""
    indptr = chain.state_indptr
    states = np.arange(len(chain), dtype=csr.INDEX)
    empty = indptr[1:] == indptr[:-1]
    if len(chain.indices):  # the first and last edges settle almost every state
        candidates = candidates & (empty | (chain.indices.take(indptr[:-1], mode="clip") == states))
    states = states[candidates]
    if len(chain.indices):
        states = states[empty[states] | (chain.indices[indptr[states + 1] - 1] == states)]
    pointers, edges = csr.select_rows(indptr, states)
    return states[~csr.row_any(pointers, chain.indices[edges] != states[csr.row_of_each(pointers)])]


def _misses(chain: BaseChain, tolerance: float) -> Mask:
    with np.errstate(all="ignore"):
        totals = chain.totals
    return (totals > 1 + tolerance) | (totals < 1 - tolerance)


def _require_none(chain: BaseChain, wrong: Mask) -> None:
    if wrong.any():
        raise row_sum_error(chain, int(np.argmax(wrong)))


def row_sum_error(chain: BaseChain, row: int, total: object = None) -> RowSumError:
    """The error that names a row and its sum, which is worked out unless it is given."""
    total = _total(chain.indptr, chain.weights, row) if total is None else total
    text = f"{float(total)!r}" if isinstance(total, Rounded) else spell(total)
    kind, wanted = ("weights", "a positive float") if chain.normalize else ("probabilities", "1")
    error = RowSumError(f"the {kind} of {chain.describe_row(row)} sum to {text}, not {wanted}")
    error.row = row
    return error


def rows_with(indptr: Indices, column: Numbers, marked: list[bool] | Mask, floats: bool) -> Mask:
    """The rows that hold a marked entry of the table or, if `floats`, a float."""
    if column.codes is None:
        return np.full(len(indptr) - 1, floats)
    if not (np.any(marked) or (floats and column.codes.min(initial=0) < 0)):
        return np.zeros(len(indptr) - 1, bool)
    return csr.row_any(indptr, np.append(np.array(marked, bool), floats)[column.codes])


def _exactly_wrong(indptr: Indices, column: Numbers) -> Mask:
    """The rows of integers, fractions and formulas that do not sum to 1 exactly."""
    assert column.codes is not None
    table, rounded = column.table, in_decimals(column.table)
    strict = ~rows_with(indptr, column, rounded, True) & (indptr[1:] > indptr[:-1])
    wrong = np.zeros(len(strict), bool)
    if column.formulas:
        symbolic = rows_with(indptr, column, [not isinstance(v, Fraction) for v in table], False)
        for row in np.flatnonzero(symbolic):
            wrong[row] = _total(indptr, column, int(row)) != 1
        strict &= ~symbolic
    if not strict.any():
        return wrong
    # Rows that pass the float check have entries of at most about 1, so these sums fit in int64.
    ratios = [(0, 1)] * (len(table) + 1)
    for code in np.flatnonzero(~rounded).tolist():
        if isinstance(value := table[code], Fraction) and value.numerator <= 2 * value.denominator:
            ratios[code] = value.as_integer_ratio()
    if common := common_denominator({bottom for _, bottom in ratios}, 2**61):
        scaled = np.array([top * (common // bottom) for top, bottom in ratios])
        return wrong | strict & (_sums_by_code(indptr, column.codes, scaled) != common)
    from flint import fmpq

    values = objects([fmpq(top, bottom) for top, bottom in ratios])
    return wrong | strict & (_sums_by_code(indptr, column.codes, values) != 1)


def _sums_by_code(indptr: Indices, codes: Indices, table: Vector) -> Vector:
    """Row sums of `table[codes]`, a block of rows at a time, to spare the memory of a column."""
    blocks = (indptr[first : first + 2**18 + 1] for first in range(0, len(indptr) - 1, 2**18))
    return np.concatenate([csr.row_sums(b - b[0], table[codes[b[0] : b[-1]]]) for b in blocks])


def _total(indptr: Indices, column: Numbers, row: int) -> object:
    """A row's sum: exact if its entries are, unless they are too many or too long to add up."""
    values = column.take(np.arange(indptr[row], indptr[row + 1])).tolist()
    if not all(isinstance(v, int | float | Fraction) for v in values):
        import sympy

        return sympy.cancel(sympy.Add(*(without_floats(sympy.sympify(v)) for v in values)))
    if not all(abs(v) < SAFE_MAX for v in values):
        return math.inf
    if any(isinstance(v, float) for v in values) or (
        sum(v.denominator.bit_length() for v in values) > 100_000
    ):
        return math.fsum(values)
    total = sum(values, Fraction())
    return Rounded(total) if any(isinstance(v, Rounded) for v in values) else total


def require_player(player: object, where: str) -> int:
    """A player's seat, which counts from 0."""
    if not isinstance(player, int | np.integer) or not 0 <= player <= MAX_SEAT:
        raise MarkovGamesError(
            f"the player of {where} must be a seat from 0 to {MAX_SEAT}, not {show(player)}"
        )
    return int(player)
