"""Completing rows that sum to less than 1, such as the transient block Q of a textbook."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.validation import row_sum_error, validated
from markovgames.numbers import Number
from markovgames.numbers import exact_columns as exact
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import ROW_TOLERANCE, UNIT
from markovgames.numbers.reading import in_decimals
from markovgames.rules.states import State

ENDING = "end"


def leaking(chain: AnyChain, has_row: Mask, undeclared: Mask, meaning: Meaning) -> AnyChain:
    """The checked chain in which the rest of each row leads to one new state, an ending.

    That move takes one unit of time and pays no reward. If no row leaks, no state is added.
    """
    rest, tolerance = _rests(chain.indptr, chain.weights), meaning.tolerance
    for row in np.flatnonzero(rest.floats < -tolerance)[:1].tolist():
        error = row_sum_error(chain, row)
        remedy = meaning.remedies.get("percent", "divide them by 100")
        percent = f"; if they are percentages, {remedy}" * bool(rest.floats[row] <= -9)
        error.args = (f"{error} or less{percent}",)
        raise error
    leaks = has_row & ~chain.terminal & ~(rest.floats <= _noise(chain, tolerance))
    if not leaks.any():
        return validated(chain, undeclared, tolerance)
    # Each new edge goes to the end of its row. `old` is -1 there, and else the edge's old number.
    ends = chain.indptr[1:][leaks]
    old = np.insert(np.arange(len(chain.indices), dtype=csr.INDEX), ends, -1)
    positions = old.copy()
    positions[old < 0] = len(chain.indices) + np.flatnonzero(leaks)
    by_state = np.append(np.arange(len(chain)), -1)
    numbered = chain.states == range(len(chain))
    grown = replace(
        chain,
        states=range(len(chain) + 1) if numbered else (*chain.states, unused_name(chain.states)),
        indptr=csr.offsets(np.append(np.diff(chain.indptr) + leaks, 0)),
        indices=np.insert(chain.indices, ends, len(chain)),
        weights=exact.joined(chain.weights, rest).take(positions),
        terminal=np.append(chain.terminal, True),
        duration=None if chain.duration is None else exact.pick(chain.duration, old, 1),
        rewards={name: exact.pick(each, old, 0) for name, each in chain.rewards.items()},
        state_rewards={name: exact.pick(e, by_state, 0) for name, e in chain.state_rewards.items()},
        payoff=None if chain.payoff is None else exact.pick(chain.payoff, by_state, 0),
    )
    return validated(grown, np.append(undeclared, True), tolerance)


def unused_name(states: Sequence[State]) -> str:
    name = ENDING
    while name in states:
        name += "'"
    return name


def _rests(indptr: Indices, weights: Numbers) -> Numbers:
    """1 minus each row's sum. A small rest decides the answer, so it must not cancel away."""
    column = exact.intended(weights)
    if column is None and weights.codes is None:
        # Multiples of 2**-50 add up without error, and what is left of each is far smaller.
        coarse = (weights.floats + 4.0) - 4.0
        fine = csr.row_sums(indptr, weights.floats - coarse)
        return Numbers((1 - csr.row_sums(indptr, coarse)) - fine)
    column = exact.literal(weights) if column is None else column
    return exact.of_row_sums(indptr, column, lambda total: _simplified(1 - total))


def _simplified(value: Number) -> Number:
    if isinstance(value, Fraction) or (value := value.cancel()).free_symbols:
        return value
    return Fraction(int(value.p), int(value.q)) if value.is_Rational else value


def _noise(chain: BaseChain, tolerance: float) -> float | Reals:
    """By row, the largest rest that comes of rounding the entries alone."""
    if tolerance > ROW_TOLERANCE:
        return tolerance
    weights = chain.weights
    if weights.codes is None:
        rounded = np.ones(len(weights), bool)
    else:
        rounded = np.append(in_decimals(weights.table), True)[weights.codes]
    count = csr.row_sums(chain.indptr, rounded.astype(float))
    return np.where(count > 1, 2 * UNIT * count, 0.0)
