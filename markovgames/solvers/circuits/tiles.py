"""`Machine`: the circuits of a game's blocks, which it runs on the states that it has loaded."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.arrays.threads import in_parallel
from markovgames.solvers.circuits import running
from markovgames.solvers.circuits.gates import ENTRY, LEAST_WEIGHT, OP, Circuit, Unsuitable
from markovgames.solvers.circuits.lowering import Aim, Step
from markovgames.solvers.circuits.running import LANES, TILE_WIDTH, Sweep, Tiles
from markovgames.solvers.matrix_games import MatrixGame
from markovgames.spaces.space import Lister, Listing, Space

ROWS_AT_ONCE = 2**12  # of nodes and exits


class Tiling(NamedTuple):
    """States that are sorted by block, in tiles of up to LANES states of one block."""

    states: Indices
    begins: Indices  # by tile
    counts: Indices
    blocks: Indices

    @classmethod
    def of(cls, space: Space, states: Indices) -> "Tiling":
        blocks = space.blocks[states]
        begins = np.concatenate([np.arange(begin, end, LANES) for begin, end in runs_of(blocks)])
        counts = np.append(begins[1:], len(states)) - begins
        return cls(states, begins, counts, blocks[begins].astype(np.int64))

    def parts(self, rows: Indices) -> list[slice]:
        """Stretches of tiles that are few enough to be listed at once, given the rows of each."""
        return [slice(*run) for run in runs_of(np.cumsum(rows + 8) // ROWS_AT_ONCE)]

    def listed(self, lister: Lister, part: slice) -> Listing:
        """Lanes to spare repeat a tile's last state."""
        lanes = self.begins[part, None] + np.minimum(np.arange(LANES), self.counts[part, None] - 1)
        states = self.states[lanes].astype(np.int64)
        return lister.list(states, self.blocks[part], np.full(len(states), LANES))


class Machine:
    """Values are kept by *place*, a state's position in the order of solving.

    Attributes:
        costs: By block, the instructions that one state takes.
        exits: By block, how many it has.
        sizes: By block, the bytes that one loaded state takes.
    """

    def __init__(self, space: Space, aim: Aim, steps: dict[int, Step], whole: bool = False) -> None:
        """If `whole`, each gate's result stays in the slot of its own number."""
        self.space, self.aim, self.steps = space, aim, steps
        circuits = {
            block: step.gates.whole_circuit() if whole else step.gates.circuit(step.result)
            for block, step in steps.items()
        }
        self._circuit = _joined(list(circuits.values()))
        self.costs = np.zeros(len(space.program.blocks), np.int64)
        self._rows = np.zeros((len(self.costs), 3), np.int64)  # exits, guards and numbers
        self._begins = np.zeros_like(self.costs)
        for block, step in steps.items():
            self._begins[block] = self.costs.sum()
            self.costs[block] = len(circuits[block].code)
            self._rows[block] = len(step.block.exits), len(step.guards), len(step.numbers)
        self.exits = self._rows[:, 0].copy()
        self.sizes = self._rows @ (4, 1, 8)
        pairs = self._circuit.weights[self._circuit.code[:, OP] == ENTRY, :2]
        self._widest_matrix = int(pairs.max(initial=-1)) + 1
        self.lister = Lister(space, {b: [*s.guards, *s.numbers] for b, s in steps.items()})

    def load(self, states: Indices, first: int, places: Indices, shared: bool = False) -> Tiles:
        """For states that are sorted by block, and have the places from `first` on. The last
        entry of `places` stands for no state. If `shared`, two cores do the work."""
        tiling = Tiling.of(self.space, states)
        rows = self._rows[tiling.blocks]
        offsets = np.zeros((len(rows) + 1, 3), np.int64)
        np.cumsum(LANES * rows, axis=0, out=offsets[1:])
        exits, guards, numbers = map(np.empty, offsets[-1], (np.uint32, np.int8, np.float64))

        def fill(part: slice) -> None:
            values, successors, _ = tiling.listed(self.lister, part)
            its_exits, its_guards, its_numbers = map(slice, offsets[part.start], offsets[part.stop])
            places.take(successors.ravel(), out=exits[its_exits], mode="wrap")
            if its_numbers.stop > its_numbers.start:
                is_number = np.repeat(
                    np.tile([False, True], len(rows[part])), rows[part, 1:].ravel()
                )
                numbers[its_numbers], values = (
                    values[is_number].view(float).ravel(),
                    values[~is_number],
                )
            guards[its_guards] = values.ravel()
            _check(guards[its_guards], numbers[its_numbers])
            np.maximum(guards[its_guards], 0, out=guards[its_guards])  # chance sits in seat 0

        parts = tiling.parts(rows.sum(axis=1))
        _ = in_parallel(fill, parts) if shared else list(map(fill, parts))
        begins = self._begins[tiling.blocks]
        ends, firsts = begins + self.costs[tiling.blocks], first + tiling.begins
        table = np.column_stack([begins, ends, firsts, tiling.counts, offsets[:-1]])
        flat = self._circuit.code.ravel(), self._circuit.weights.ravel(), table.ravel()
        return Tiles(*flat, exits, guards, numbers)

    def sweep(self, x: Reals, negated: int) -> Sweep:
        """One that writes to `x`, with slots of its own that begin on a cache line."""
        room = np.zeros((self._circuit.slots + 1) * LANES)
        slots = room[-room.ctypes.data % 64 // 8 :][: self._circuit.slots * LANES]
        maximiser = int(self.aim.maximize == bool(negated))
        zero_holds = bool(negated) or not self.aim.must_end
        return Sweep(x, x, 0.0, 0.0, negated, maximiser, zero_holds, slots)

    def run(self, tiles: Tiles, sweep: Sweep, chosen: Indices | None = None) -> None:
        """Run these tiles, or all."""
        if chosen is None:
            chosen = np.arange(len(tiles.table) // TILE_WIDTH)
        work = len(chosen) * LANES * self.costs.max()
        if size := self._widest_matrix:
            room = MatrixGame.with_room_for(size, size), np.zeros(2 * size, np.int64)
            settled = running.run_with_matrices(work, tiles, chosen, sweep, *room)
        else:
            settled = running.run(work, tiles, chosen, sweep)
        if not settled:
            raise Unsuitable("play within one step can go on for ever, or nearly so")


def runs_of(blocks: Indices) -> Iterator[tuple[int, int]]:
    """Where each stretch of equal entries begins and ends."""
    bounds = [0, *(np.flatnonzero(blocks[1:] != blocks[:-1]) + 1).tolist(), len(blocks)]
    return pairwise(bounds)


def _joined(circuits: list[Circuit]) -> Circuit:
    code, weights, slots = zip(*circuits)
    return Circuit(np.concatenate(code), np.concatenate(weights), max(slots))


def _check(guards: Indices, numbers: Reals) -> None:
    if guards.max() > 1:
        raise Unsuitable("it has more than two players")
    if guards.min() < -1:
        raise Unsuitable("both players choose at once in only some states of one kind")
    if len(numbers) and ((abs(numbers) < LEAST_WEIGHT) & (numbers != 0)).any():
        raise Unsuitable(f"a chance or an amount is below {LEAST_WEIGHT:g}")
