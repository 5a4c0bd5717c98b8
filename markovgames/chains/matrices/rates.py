"""Chains in continuous time.

Such a chain has the rates as its weights, and no self-loops. The duration of each edge is the mean
stay in its source, 1 / (total rate), so expected times and rewards need no solver of their own.
"""

import operator
from dataclasses import replace

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.matrices import exact
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.validation import RowSumError
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import SAFE_MAX, SAFE_MIN


def without_diagonal(chain: AnyChain, meaning: Meaning) -> AnyChain:
    """Drops the diagonal, which must be 0 or minus the sum of the rest of its row, and zeros."""
    rows, values = csr.row_of_each(chain.indptr), chain.weights.floats
    loops = rows == chain.indices
    diagonal, others = (
        np.bincount(rows, np.where(e, values, 0), len(chain)) for e in (loops, ~loops)
    )
    wrong = (diagonal != 0) & (abs(diagonal + others) > meaning.tolerance * others)
    for row in np.flatnonzero(wrong)[:1].tolist():
        columns = np.bincount(chain.indices, values, len(chain))
        flipped = (abs(columns) <= meaning.tolerance * abs(diagonal)).all()
        remedy = meaning.remedies.get("transpose") if flipped else None
        advice = f"; the columns sum to 0 instead, so {remedy}" if remedy else ""
        if not flipped and diagonal[row] < -others[row]:
            advice = "; if the rest is the rate of ending, add a state for it"
        error = RowSumError(
            f"the diagonal of state {show(chain.states[row])} is {diagonal[row]:.15g}; among "
            f"rates it must be 0, or minus the sum of the others, {0 - others[row]:.15g}{advice}"
        )
        error.row = row
        raise error
    keep = ~loops & (values != 0)
    return chain.with_edges(csr.keep_entries(chain.indptr, keep), np.flatnonzero(keep))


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
