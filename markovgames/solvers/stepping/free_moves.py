"""Moves that take no time. They happen within a tick, so their cycles need a linear solve."""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.solvers.graph.structure import Components, analyse
from markovgames.solvers.linear.system import System
from markovgames.solvers.stepping.moves import Moves

LARGEST_INVERTED = 64  # states in a component of free moves
MANY_SOLVES = 1000  # so that a system is factored, and not iterated each time


class Edges(NamedTuple):
    """A list of weighted edges among `size` nodes, of which the first are a chain's states."""

    size: int
    sources: Indices
    targets: Indices
    weights: Vector
    ticks: Indices


class FreeCycles:
    """Turns a chain's moves into `edges` whose free ones form no cycle.

    A small cyclic component is solved once. Each of its states j gets a second node, `exits[j]`,
    which takes over j's other moves, and a free edge leads there from each state i of the
    component, weighted by the expected visits from i to j. If the components are too large for
    that, `edges` has no free edge at all, and `system` must be solved at every tick.
    """

    def __init__(self, moves: Moves) -> None:
        self.edges = Edges(len(moves), moves.sources, moves.indices, moves.chances, moves.ticks)
        self.exits = np.arange(len(moves), dtype=csr.INDEX)
        self.system: System | None = None
        self.error = 0.0  # the relative error of the weights that were solved for
        self.visits = 1.0  # in floats, the most free moves that can be expected in a cycle
        free = moves.ticks == 0
        if not free.any():
            return
        components = moves.free_components()
        labels = components.labels(len(moves))
        cyclic = free & (labels[moves.sources] == labels[moves.indices])
        if not cyclic.any():
            return
        sizes = np.diff(components.starts)[labels[moves.sources[cyclic]]]
        if sizes.max() <= LARGEST_INVERTED and sizes.sum() <= 10 * len(free) + 20_000:
            self._invert(moves, cyclic, components)
        else:
            self.system = self._system_of(moves, free)
            self.edges = Edges(len(moves), *(column[~free] for column in self.edges[1:]))

    def _system_of(self, moves: Moves, followed: Mask) -> System:
        """The equations of the `followed` moves. The others, and stops, lead to a last state."""
        n, arithmetic = len(moves), moves.arithmetic
        at_stops = moves.indptr[:-1][moves.stops]
        indptr = csr.offsets(np.append(np.maximum(np.diff(moves.indptr), 1), 0))
        indices = np.insert(np.where(followed, moves.indices, n), at_stops, n).astype(csr.INDEX)
        weights = np.insert(moves.chances, at_stops, arithmetic.indicator(at_stops >= 0))
        components = analyse(indptr, indices, np.arange(n + 1) == n)[0]
        system = System(indptr, indices, weights, components, arithmetic, solves=MANY_SOLVES)
        if moves.in_floats:
            steps = float(system.solve(np.ones(n + 1)).x.max())
            self.visits = max(steps, 1.0) if math.isfinite(steps) else math.inf
        return system

    def _invert(self, moves: Moves, cyclic: Mask, components: Components) -> None:
        n, system = len(moves), self._system_of(moves, cyclic)
        states = np.unique(moves.sources[cyclic])
        self.exits[states] = n + np.arange(len(states))
        label = components.labels(n)[states]
        first, size = components.starts[label], np.diff(components.starts)[label]
        others = Edges(n, *(column[~cyclic] for column in self.edges[1:]))
        parts: list[tuple[Indices, Indices, Vector, Indices]]
        parts = [(self.exits[others.sources], others.targets, others.weights, others.ticks)]
        for place in range(int(size.max())):  # one solve serves this place in every component
            sources = states[size > place]
            targets = components.order[first[size > place] + place]
            visited = np.zeros(n + 1, bool)
            visited[targets] = True
            visits = system.solve(moves.arithmetic.indicator(visited))
            self.error = max(self.error, visits.bound)
            ticks = np.zeros(len(sources), moves.ticks.dtype)
            parts.append((sources, self.exits[targets], visits.x[sources], ticks))
        self.edges = Edges(n + len(states), *map(np.concatenate, zip(*parts)))
