"""The order in which a game's states can be solved, found from its `Program`.

A *component* is a largest set of states that all lead to each other. Its *level* is one more than
the highest that it leads to, and a *layer* is all that has one level. The search takes the last
states that have no level yet, with all such states that they lead to. No move leaves that set for
an unknown level, so its components can be found, and its moves forgotten.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, csr
from markovgames.arrays.kernels import Kernel
from markovgames.arrays.threads import as_they_come
from markovgames.programs.instructions import LANES
from markovgames.progress import Progress
from markovgames.solvers.circuits.tiles import Machine, Tiling, runs_of
from markovgames.solvers.graph.structure import analyse

SEEDS = 2**16  # states that a search begins with
WAVE = 2**18  # states whose moves are listed between looks at the memory
EXITS_AT_ONCE = 2**18  # by one thread
BYTES_IN_HAND = 48  # for each state of a search, besides 8 for each move
ATTEMPTS = 12  # at a set that fits in memory
PROBES = 2 * LANES  # states that are looked at together for a guess
FEW_LAYERS, MANY_LAYERS = 8, 200  # for a guess: at first, and in all
UNKNOWN = -1  # in place of a level; from -2 down, the state is number -2 - mark of those in hand
TRAPPED, STOPPED = 0, 1  # the levels of what play never leaves, and of where it stops


@dataclass
class Layer:
    """States that lead only to earlier layers, or within their own component."""

    single: list[Indices] = field(default_factory=list)  # that never come back
    cyclic: list[Indices] = field(default_factory=list)  # the others, a component after another
    sizes: list[Indices] = field(default_factory=list)  # of those components


class _InHand(NamedTuple):
    marks: Indices  # by state of the game
    states: Indices
    above: Indices  # for each of those, a level above all the known ones that it leads to


def guess_layers(machine: Machine, stop: Mask) -> dict[int, Layer] | None:
    """In many games each move leads one step further from the start. The layers are then stretches
    of the breadth-first order, whose ends a few states show. Solving has to check the guess."""
    layers: dict[int, Layer] = {}
    end = len(stop)
    while end:
        low, begin = 0, end
        while low < begin:  # the stretch begins between the two
            probes = np.unique(np.linspace(low, begin - 1, PROBES).astype(csr.INDEX))
            waits = np.zeros(len(probes), bool)
            if (live := ~stop[probes]).any():
                indptr, ahead = _moves_of(machine, probes[live])
                waits[live] = csr.row_any(indptr, (ahead < end) & ~stop[ahead])
            ready = np.flatnonzero(waits).max(initial=-1) + 1
            low = probes[ready - 1] + 1 if ready else low
            begin = probes[ready] if ready < len(probes) else begin
        if begin == end or len(layers) > FEW_LAYERS + MANY_LAYERS * (1 - end / len(stop)):
            return None
        states, end = (begin + np.flatnonzero(~stop[begin:end])).astype(csr.INDEX), int(begin)
        layers[STOPPED + 1 + len(layers)] = Layer([states] if len(states) else [])
    return layers


def find_layers(machine: Machine, stop: Mask) -> dict[int, Layer]:
    """The layers of the states where play does not stop, by rising level."""
    search = _Search(machine, stop)
    with Progress("finding the layers", len(stop)) as progress:
        for end in range(len(stop), 0, -SEEDS):
            begin = max(0, end - SEEDS)
            while len(seeds := np.flatnonzero(search.marks[begin:end] == UNKNOWN)):
                search.place_some(begin + seeds, progress)
    return dict(sorted(search.layers.items()))


class _Search:
    def __init__(self, machine: Machine, stop: Mask) -> None:
        self._machine = machine
        self.marks = np.where(stop, csr.INDEX(STOPPED), csr.INDEX(UNKNOWN))
        self.layers: dict[int, Layer] = defaultdict(Layer)
        self._placed = int(np.count_nonzero(stop))
        self._at_once = max(1024, EXITS_AT_ONCE // int(machine.exits.max() + 8))
        self._kept = machine.space.nbytes + 9 * len(stop)

    def place_some(self, seeds: Indices, progress: Progress) -> None:
        """Give levels to the seeds or, if they lead to too much, to some of what they lead to."""
        room = len(self.marks) - self._placed
        hand = _InHand(self.marks, np.empty(room, csr.INDEX), np.empty(room, csr.INDEX))
        for attempt in range(ATTEMPTS):
            count, moves = self._gather(hand, seeds, progress, may_give_up=attempt + 1 < ATTEMPTS)
            if moves:
                self._place(hand.states[:count], hand.above[:count], *moves)
                return
            self.marks[hand.states[:count]] = UNKNOWN
            seeds = hand.states[count - 1 : count].copy()

    def _gather(
        self, hand: _InHand, seeds: Indices, progress: Progress, may_give_up: bool
    ) -> tuple[int, tuple[Indices, Indices] | None]:
        """Take in all that the seeds lead to. Returns how many and, if they fit, their moves."""
        hand.states[: len(seeds)], self.marks[seeds] = seeds, -2 - np.arange(len(seeds))
        done, count, edges = 0, len(seeds), 0
        lengths, targets = [], []
        while done < count:
            end = min(count, done + WAVE)
            parts = np.array_split(hand.states[done:end], 1 + (end - done) // self._at_once)
            for indptr, indices in as_they_come(partial(_moves_of, self._machine), parts):
                count = _take_in(len(indices), indptr, indices, hand, done, count)
                lengths.append(np.diff(indptr))
                targets.append(indices[: indptr[-1]].copy())
                done, edges = done + len(indptr) - 1, edges + int(indptr[-1])
            size = self._kept + BYTES_IN_HAND * count + 8 * edges
            if edges > csr.MAX_INDEX or size > budget.memory_limit():
                if may_give_up:
                    return count, None
                budget.check_memory(np.inf if edges > csr.MAX_INDEX else size, "finding the layers")
            progress.update(self._placed + done)
        return count, (csr.offsets(np.concatenate(lengths)), np.concatenate(targets))

    def _place(self, states: Indices, levels: Indices, indptr: Indices, indices: Indices) -> None:
        components = analyse(indptr, indices, np.zeros(len(states), bool))[0]
        order, starts = components.order, components.starts
        cyclic = np.zeros(len(starts) - 1, bool)
        _raise_levels(len(indices), indptr, indices, order, starts, levels, cyclic)
        self.marks[states] = levels
        self._placed += len(states)
        keys = 2 * levels[order[starts[:-1]]] + cyclic
        by_key = np.argsort(keys, kind="stable")
        starts, entries = csr.select_rows(starts, by_key)
        states, keys = states[order[entries]], keys[by_key]
        for begin, end in runs_of(keys):
            level, is_cyclic = divmod(int(keys[begin]), 2)
            layer, members = self.layers[level], states[starts[begin] : starts[end]]
            (layer.cyclic if is_cyclic else layer.single).append(members)
            if is_cyclic:
                layer.sizes.append(np.diff(starts[begin : end + 1]))


def _moves_of(machine: Machine, states: Indices) -> tuple[Indices, Indices]:
    """The next states of these states, as compressed rows."""
    blocks = machine.space.blocks[states]
    order = np.argsort(blocks, kind="stable")
    tiling = Tiling.of(machine.space, states[order])
    exits = machine.exits[tiling.blocks]

    def listed(part: slice) -> tuple[Indices, Indices]:
        """How many next states each state has, and which."""
        successors, counts = (
            tiling.listed(machine.lister, part).successors.ravel(),
            tiling.counts[part],
        )
        lengths, indices = np.empty(counts.sum(), csr.INDEX), np.empty_like(successors)
        count = _list_live(len(successors), successors, counts, exits[part], lengths, indices)
        return lengths, indices[:count]

    lengths, indices = map(np.concatenate, zip(*map(listed, tiling.parts(exits))))
    if blocks[order[0]] == blocks[order[-1]]:
        return csr.offsets(lengths), indices
    indptr, entries = csr.select_rows(csr.offsets(lengths), np.argsort(order))
    return indptr, indices[entries]


@Kernel
def _list_live(
    successors: Indices, counts: Indices, exits: Indices, lengths: Indices, indices: Indices
) -> int:
    """From tiles, with their `counts` of states and of `exits`, to compressed rows."""
    count = state = at = 0
    for tile in range(len(counts)):
        for lane in range(counts[tile]):
            begin = count
            for k in range(exits[tile]):
                indices[count] = ahead = successors[at + k * LANES + lane]
                count += ahead >= 0
            lengths[state], state = count - begin, state + 1
        at += exits[tile] * LANES
    return count


@Kernel
def _take_in(indptr: Indices, indices: Indices, hand: _InHand, first: int, count: int) -> int:
    """Take in hand what these moves of the states from `first` on lead to, and keep only the moves
    to states in hand, under their numbers there. Returns how many are in hand."""
    kept = begin = 0
    for row in range(len(indptr) - 1):
        above, end = TRAPPED, indptr[row + 1]
        for edge in range(begin, end):
            ahead = indices[edge]
            mark = hand.marks[ahead]
            if mark == UNKNOWN:
                hand.marks[ahead] = mark = -2 - count
                hand.states[count] = ahead
                count += 1
            indices[kept] = -2 - mark
            kept += mark < 0
            above = max(above, max(mark, STOPPED) + 1 if mark >= 0 else TRAPPED)
        hand.above[first + row], indptr[row + 1], begin = above, kept, end
    return count


@Kernel
def _raise_levels(
    indptr: Indices,
    indices: Indices,
    order: Indices,
    starts: Indices,
    levels: Indices,
    cyclic: Mask,
) -> None:
    """Raise each component above those that it leads to, and mark it if it leads to itself."""
    for component in range(len(cyclic)):
        members, level = order[starts[component] : starts[component + 1]], TRAPPED
        for k in range(len(members)):
            level, levels[members[k]] = max(level, levels[members[k]]), UNKNOWN
        for k in range(len(members)):
            for edge in range(indptr[members[k]], indptr[members[k] + 1]):
                ahead = levels[indices[edge]]
                if ahead == UNKNOWN:
                    cyclic[component] = True
                else:
                    level = max(level, ahead + 1, STOPPED + 1)
        for k in range(len(members)):
            levels[members[k]] = level
