"""Finding hubs: one state in each basin, a set of states in which play lingers.

A game is started from every state, with a chance of 1e-8 of stopping at each move. States are
joined into basins along the edges that carry the most play. A basin that sees a million moves for
each one along its best way out gets its busiest state as a hub.

This is guesswork. A poor choice costs time, or a refusal, and never accuracy.
"""

from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.arrays.kernels import Kernel
from markovgames.progress import Progress
from markovgames.solvers.linear.bicgstab import Bicgstab, Sweep
from markovgames.solvers.linear.block import Block, cut
from markovgames.solvers.linear.tree import find

DISCOUNT = 1e-8  # the chance of stopping at each move, which keeps the trial short enough to solve
LINGERS_FROM = 1e6  # moves made in a basin for each one along its best way out
MAX_ROUNDS = 5


def without(block: Block, sweep: Sweep, is_hub: Mask) -> tuple[Block, Sweep]:
    """The block in which play stops at hubs, and the sweep in its numbering."""
    ((rest, _),) = cut(block.rows, [np.flatnonzero(~is_hub)])
    return rest, sweep.without(is_hub)


def find_hubs(block: Block, sweep: Sweep, steps: int, most: int) -> Mask:
    """Start a game from every state, see where the games gather, and take the busiest state of
    each such place. Then look again with play stopping at those, until none lingers or there are
    more than `most`."""
    is_hub = np.zeros(len(block), bool)
    with Progress("finding where play lingers") as progress:
        for _ in range(MAX_ROUNDS):
            rest, rest_sweep = without(block, sweep, is_hub)
            visits, _ = Bicgstab(rest, rest_sweep, DISCOUNT).solve(
                np.ones(len(rest)), True, None, 1e-3, steps, lambda _: progress.update(0)
            )
            peaks = _peaks(rest, np.nan_to_num(abs(visits)))
            is_hub[np.flatnonzero(~is_hub)[peaks]] = True
            if not len(peaks) or is_hub.sum() > most:
                break
    return is_hub


class _Basins(NamedTuple):
    """A union-find forest, in which the root of a basin is its busiest state."""

    joined: Indices
    height: Reals  # the moves made from each state
    moves: Reals  # from all of a root's basin
    lingers: Mask


def _peaks(block: Block, visits: Reals) -> Indices:
    """Leaving the block counts as a state of its own, which is higher than any."""
    n, flows = len(block), visits[block.sources] * block.weights
    height = np.append(visits * block.diagonal, np.inf)
    basins = _Basins(np.arange(n + 1, dtype=csr.INDEX), height, height.copy(), np.zeros(n, bool))
    edges = np.argsort(-flows)
    _merge(len(edges), block.sources[edges], block.indices[edges], flows[edges], basins)
    return np.flatnonzero(basins.lingers)


@Kernel
def _merge(sources: Indices, targets: Indices, flows: Reals, basins: _Basins) -> None:
    """Join basins along edges, from the greatest flow down. The edge that joins a basin to a
    higher one is the best way between them, and so tells how long play lingers in the lower."""
    joined, height, moves, lingers = basins
    for e in range(len(flows)):
        low, high = find(joined, sources[e]), find(joined, targets[e])
        if low != high:
            if height[low] > height[high]:
                low, high = high, low
            lingers[low] = moves[low] > LINGERS_FROM * flows[e]
            joined[low] = high
            if not lingers[low]:
                moves[high] += moves[low]
