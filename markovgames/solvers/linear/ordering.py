"""Measuring a block's shape, and finding an order of elimination that fills in little."""

import math
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, csr, threads
from markovgames.progress import interruptibly
from markovgames.solvers.graph import dissection
from markovgames.solvers.graph.structure import as_graph, breadth_first
from markovgames.solvers.linear.block import Block
from markovgames.solvers.linear.tree import Tree

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DISSECT_FROM = 20_000  # states; below this minimum degree takes no time, and needs no compiler
# A dissection is good enough if elimination then takes at most this many operations for each
# state. Minimum degree costs about half as much just to try.
GOOD_ENOUGH = 30_000
# Minimum degree takes a few seconds at most where no front is wider than this.
WIDEST_FRONT = 5000
GROWTH = 3  # of the number of cycles, from one part of a graph that is ordered to the next


class Levels(NamedTuple):
    """The levels of a breadth-first search. Each separates the graph, so that the width of the
    widest estimates the largest dense front."""

    order: Indices  # the states reached, nearest first
    width: int
    depth: int

    @classmethod
    def of(
        cls, indptr: Indices, indices: Indices, source: int, stop: int | None = None
    ) -> "Levels":
        """From `source`, without entering the state `stop`."""
        distance = np.full(len(indptr) - 1, -1, csr.INDEX)
        if stop is not None:
            distance[stop] = 0
        order = breadth_first(indptr, indices, np.array([source]), distance)
        widths = np.bincount(distance + 1)[1:]
        return cls(order, int(widths.max()), len(widths))


class Pattern:
    """A block's undirected structure. Its `core` leaves out the states with very many
    neighbours, which are eliminated last."""

    def __init__(self, block: Block) -> None:
        n = len(block)
        ones = block.indices < n
        directed = csr.as_sparse(block.closed_indptr, block.indices, ones, n + 1)
        both = directed + directed.T  # which also drops the zeros, the edges that leave
        self._matrix = csr.as_sparse(both.indptr[:-1], both.indices, both.data, n)
        degrees = np.diff(self._matrix.indptr)
        crowded = degrees > max(2 * math.sqrt(n), 10 * degrees.mean())
        self._last, self._rest = np.flatnonzero(crowded), np.flatnonzero(~crowded)
        self._core = self._matrix[self._rest][:, self._rest] if crowded.any() else self._matrix
        indptr, indices = self._core.indptr, self._core.indices
        rim = Levels.of(indptr, indices, int(np.argmax(np.diff(indptr) > 0))).order[-1]
        self.levels = Levels.of(indptr, indices, rim)
        self.is_large = len(self._rest) >= DISSECT_FROM

    def tree(self, good_enough: float = GOOD_ENOUGH) -> Tree:
        """By nested dissection if that is good enough, else by minimum degree if that is better.

        Raises:
            LimitError: The factors would not fit in memory.
        """
        core, trees, room = self._core, [], budget.memory_limit() / 16
        cycles = core.nnz // 2 - core.shape[0]
        if self.is_large:
            trees.append(self.dissected)
            is_cheap = trees[0].operations <= good_enough * core.shape[0]
            if is_cheap and trees[0].entries < room and cycles > core.shape[0] / 4:
                return trees[0]
        if min(self.levels.width, cycles) < WIDEST_FRONT or self._parts_are_narrow():
            trees.append(self._tree_of(_minimum_degree(core)))
        best = min(trees or [self.dissected], key=lambda tree: tree.operations)
        budget.check_memory(16 * best.entries, "elimination")
        return best

    def _parts_are_narrow(self) -> bool:
        """Whether minimum degree is safe to try. On a graph with no small separator it takes
        hours, and cannot be stopped. So it is first given ever larger parts of the graph, for as
        long as their fronts leave room to grow as fast as their cycles."""
        order = self.levels.order
        nearest = self._core[order][:, order]
        rows = csr.row_of_each(nearest.indptr)
        cycles = np.cumsum(np.bincount(rows[nearest.indices < rows], minlength=len(order)) - 1)
        if self._core.nnz - nearest.nnz > 2 * (len(self._rest) - len(order) + WIDEST_FRONT):
            return False  # the search did not reach all that could be wide
        most = WIDEST_FRONT
        while (size := int(np.searchsorted(cycles, most))) < len(order):
            part = nearest[:size, :size]
            tree = Tree.of(as_graph(part.indptr, part.indices), _minimum_degree(part))
            if tree.counts.max() * min(GROWTH, cycles[-1] / most) > 1.5 * WIDEST_FRONT:
                return False
            most *= GROWTH
        return True

    @cached_property
    def dissected(self) -> Tree:
        """By nested dissection, which takes about as long as twenty passes over the edges."""
        graph = as_graph(self._core.indptr, self._core.indices)
        begun, sides = dissection.start(graph, int(self.levels.order[0]))
        threads.in_parallel(partial(dissection.finish, graph, begun), sides)
        return self._tree_of(begun.order)

    def _tree_of(self, core_order: Indices) -> Tree:
        order = np.concatenate([self._rest[core_order], self._last]).astype(csr.INDEX)
        return Tree.of(as_graph(self._matrix.indptr, self._matrix.indices), order)


def _minimum_degree(pattern: "csr_array") -> Indices:
    """SuperLU's multiple minimum degree order of the rows of a symmetric pattern.

    SciPy gives the order only with a factorisation, so ask for one that drops every entry.
    """
    from scipy.sparse import eye_array, triu
    from scipy.sparse.linalg import spilu

    matrix = (triu(pattern, 1) * 1e-9 + eye_array(pattern.shape[0])).tocsc()
    factor = partial(
        spilu, matrix, drop_tol=1, fill_factor=1, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0,
        relax=1, panel_size=1,
        options={"SymmetricMode": True, "Equil": False, "RowPerm": "NOROWPERM"},
    )  # fmt: skip
    return np.argsort(interruptibly("ordering states", factor).perm_c).astype(csr.INDEX)
