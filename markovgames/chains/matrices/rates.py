"""Chains in continuous time.

Such a chain has the rates as its weights, and no self-loops. The duration of each edge is the mean
stay in its source, 1 / (total rate), so expected times and rewards need no solver of their own.
"""

import operator
from dataclasses import replace
from decimal import Decimal

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.validation import RowSumError
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import exact_columns as exact
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import SAFE_MAX, SAFE_MIN
from markovgames.tables.matrix import ROUNDED


def without_diagonal(chain: AnyChain, meaning: Meaning) -> AnyChain:
    """Drops the diagonal, which must be 0 or minus the sum of the rest of its row, and zeros."""
    rows, values = csr.row_of_each(chain.indptr), chain.weights.floats
    loops = rows == chain.indices
    diagonal = np.bincount(rows, np.where(loops, values, 0), len(chain))
    others = np.bincount(rows, np.where(loops, 0, values), len(chain))
    wrong = (diagonal != 0) & (abs(diagonal + others) > meaning.tolerance * others)
    if not meaning.matrix:  # exports list a state that has no moves as a loop of 1
        wrong &= (diagonal != 1) | (others != 0)
    for row in map(int, np.flatnonzero(wrong)):
        span = slice(*chain.indptr[row : row + 2])
        if _is_rounded(float(diagonal[row]), values[span][~loops[span]].tolist()):
            continue
        columns = np.bincount(chain.indices, values, len(chain))
        flipped = (abs(columns) <= meaning.tolerance * abs(diagonal)).all()
        remedy = meaning.remedies.get("transpose") if flipped else None
        advice = f"; the columns sum to 0 instead, so {remedy}" if remedy else ""
        if not flipped and diagonal[row] < -others[row]:
            advice = "; if the rest is the rate of ending, add a state for it"
            advice += "; if it is only rounded, write 0"
        error = RowSumError(
            f"the diagonal of state {show(chain.states[row])} is {diagonal[row]:.15g}; among "
            f"rates it must be 0, or minus the sum of the others, {0 - others[row]:.15g}{advice}"
        )
        error.row = row
        raise error
    keep = ~loops & (values != 0)
    return chain.with_edges(csr.keep_entries(chain.indptr, keep), np.flatnonzero(keep))


def _is_rounded(diagonal: float, rates: list[float]) -> bool:
    """Whether printing the row with fewer digits explains why its diagonal misses their sum."""
    if len(rates) < 2 or not 0 < abs(diagonal + sum(rates)) <= ROUNDED * sum(rates):
        return False
    own, *others = (Decimal(repr(value)).normalize().as_tuple() for value in (diagonal, *rates))
    finest = min(int(each.exponent) for each in others)
    if finest >= 0 or int(own.exponent) < finest:  # the rates were not rounded, or not so finely
        return False
    # A short number such as 0.5 is taken to have lost only its zeros.
    last_places = [
        int(each.exponent) if len(each.digits) > 2 else finest for each in (own, *others)
    ]
    return abs(diagonal + sum(rates)) <= sum(10.0 ** min(place, -1) for place in last_places) / 2


def in_continuous_time(chain: AnyChain) -> AnyChain:
    """The chain whose weights are rates, and whose state rewards were given per unit of time."""
    if chain.duration is not None:
        raise MarkovGamesError("rates say how long each move takes, so there can be no durations")
    stays = mean_stays(chain)
    moving = np.diff(chain.indptr) > 0
    extreme = moving & ((stays.floats < SAFE_MIN) | (stays.floats > SAFE_MAX))
    for state in np.flatnonzero(extreme)[:1].tolist():
        raise MarkovGamesError(
            f"the rates of state {show(chain.states[state])} sum to nearly the end of the range "
            "of floats; measure time in another unit"
        )
    return replace(
        chain,
        continuous=True,
        normalize=True,
        duration=stays.take(csr.row_of_each(chain.indptr)),
        state_rewards={
            name: exact.combined(operator.mul, per_time, stays)
            for name, per_time in chain.state_rewards.items()
        },
    )


def mean_stays(chain: BaseChain) -> Numbers:
    """By state, 1 / (total rate). A state that is never left has 1, which changes no reward."""
    rates = exact.intended(chain.weights)
    if rates is None and chain.weights.codes is None:
        totals = csr.row_sums(chain.indptr, chain.weights.floats.astype(np.longdouble))
        return Numbers((1 / np.where(totals > 0, totals, 1)).astype(float))
    rates = exact.literal(chain.weights) if rates is None else rates
    return exact.of_row_sums(chain.indptr, rates, lambda total: 1 / total if total != 0 else 1)


def rewards_per_time(chain: BaseChain) -> dict[str, Numbers]:
    """The state rewards of a chain in continuous time, as they were given."""
    stays = mean_stays(chain)
    return {
        name: exact.combined(operator.truediv, per_stay, stays)
        for name, per_stay in chain.state_rewards.items()
    }
