"""Comparing the rows that the kernel wrote with those of the plain rules."""

from dataclasses import replace

import numpy as np

from markovgames.arrays import Mask
from markovgames.chains.chain import Chain
from markovgames.numbers.column import Numbers
from markovgames.rules.states import states_at


def agree(traced: Chain, plain: Chain) -> bool:
    """Whether `traced`, which has rows for only some states, has the first rows of `plain`."""
    count, rows = len(traced.terminal), len(traced.indptr)
    if not np.array_equal(traced.terminal, plain.terminal[:count]):
        return False
    if not np.array_equal(traced.indptr, plain.indptr[:rows]):
        return False
    if (ours := traced.choices) and (theirs := plain.choices):
        same = np.array_equal(ours.first, theirs.first[: count + 1])
        same &= np.array_equal(ours.player, theirs.player[:count])
        if not (same and tuple(ours.actions) == tuple(theirs.actions[: rows - 1])):
            return False
    elif traced.choices or plain.choices:
        return False
    ones = Numbers(np.ones(len(traced.indices)), np.zeros(len(traced.indices), np.int32))
    pairs = [(traced.weights, plain.weights), (traced.duration or ones, plain.duration or ones)]
    for name in {*traced.rewards, *plain.rewards}:
        zeros = replace(ones, floats=0 * ones.floats)
        pairs.append((traced.rewards.get(name, zeros), plain.rewards.get(name, zeros)))
    if not all(_same_numbers(*pair) for pair in pairs):
        return False
    targets = np.unique(traced.indices.astype(np.int64) << 32 | plain.indices)
    found = states_at(traced.states, targets >> 32), states_at(plain.states, targets & 2**32 - 1)
    return list(found[0]) == list(found[1])


def _same_numbers(a: Numbers, b: Numbers) -> bool:
    def exact(column: Numbers) -> Mask:
        return np.zeros(len(column), bool) if column.codes is None else column.codes >= 0

    return np.array_equal(a.floats, b.floats, equal_nan=True) and np.array_equal(exact(a), exact(b))
