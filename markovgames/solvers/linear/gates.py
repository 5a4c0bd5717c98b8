"""Bypassing gates: states with one edge inside their block, such as a discount puts everywhere.

Eliminating a gate only redirects the edges into it. But fronts treat every edge as going both
ways, and would join all the gate's neighbours to each other. So gates go before any ordering.
"""

import numpy as np

from markovgames.arrays import Mask, Reals, csr
from markovgames.numbers.floats import UNIT
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.block import Block, BlockSolver, cut


def find_gates(block: Block) -> Mask | None:
    """Gates of which none leads to another, if there are enough to be worth bypassing."""
    n, inside = len(block), block.indices < len(block)
    is_gate = np.diff(csr.keep_entries(block.indptr, inside)) == 1
    if 8 * is_gate.sum() < n:
        return None
    is_gate &= ~csr.row_any(block.indptr, np.append(is_gate, False)[block.indices])
    return is_gate if 8 * is_gate.sum() >= n else None


class Bypass:
    """`reduced` is the block of the other states, in which each edge into a gate has become one
    to where the gate leads, and one out of the block."""

    def __init__(self, block: Block, is_gate: Mask) -> None:
        n = len(block)
        self.gates, self.others = np.flatnonzero(is_gate), np.flatnonzero(~is_gate)
        self.totals = block.diagonal[self.gates]
        # Where a move to each state gets to, and with what chance.
        onward = (block.indices < n) & is_gate[block.sources]
        leaving = csr.row_sums(block.indptr, np.where(onward, 0.0, block.weights))
        to, passes, stops = np.arange(n + 1, dtype=csr.INDEX), np.ones(n + 1), np.zeros(n + 1)
        to[self.gates] = block.indices[onward]
        passes[self.gates] = block.weights[onward] / self.totals
        stops[self.gates] = leaving[self.gates] / self.totals
        self.next, self.passes = np.searchsorted(self.others, to[self.gates]), passes[self.gates]
        matrix = csr.as_sparse(block.indptr, block.indices, block.weights, n + 1)
        self.into_gates = matrix[self.others][:, self.gates]
        stopped = csr.row_sums(block.indptr, block.weights * stops[block.indices])
        rows = csr.rows(
            csr.offsets(np.diff(block.indptr) + 1),
            np.insert(to[block.indices], block.indptr[1:], n),
            np.insert(block.weights * passes[block.indices], block.indptr[1:], stopped),
        )
        ((self.reduced, _),) = cut(rows, [self.others])
        # As elimination of the gates would be counted, with the edges into them as L.
        edges = len(block.indices)
        self.work = float(bounds.roundings(n, edges, self.into_gates.nnz, len(self.gates)))


class ThroughGates:
    """A block's solver, from one for the block without its gates."""

    def __init__(self, bypass: Bypass, solver: BlockSolver) -> None:
        self._bypass, self._solver = bypass, solver
        self.work = bypass.work + solver.work
        self.nbytes = solver.nbytes + 2 * bypass.reduced.nbytes

    def solve(self, b: Reals, transposed: bool) -> tuple[Reals, float]:
        """As `BlockSolver.solve`."""
        bypass, x = self._bypass, np.empty(len(b))
        gates, others = bypass.gates, bypass.others
        if transposed:
            passed = np.bincount(bypass.next, b[gates] * bypass.passes, len(others))
            x[others], error = self._solver.solve(b[others] + passed, True)
            x[gates] = (b[gates] + x[others] @ bypass.into_gates) / bypass.totals
        else:
            own = b[gates] / bypass.totals
            x[others], error = self._solver.solve(b[others] + bypass.into_gates @ own, False)
            x[gates] = own + bypass.passes * x[others][bypass.next]
        return x, bounds.compound(error, UNIT * bypass.work)
