"""Bounds for states that lead back to each other.

Let T be the circuits' map from the next states' values to each state's own. If T(x) < x in every
state of a component, the minimiser has choices under which the total so far, plus x, falls in
expectation with every move. So no play is worth more than x, and play that never ends can only
be worth less. States where T(x) = x = 0 do no harm either, if never ending adds nothing more.

Such an x is found by iterating T with a little slack added, until a run that changes nothing shows
that the inequalities hold. Where play can go round for ever at no cost there is no such x, and the
iteration gives up.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals, csr
from markovgames.arrays.kernels import Kernel
from markovgames.arrays.threads import in_parallel
from markovgames.programs.instructions import LANES
from markovgames.solvers.circuits import anderson
from markovgames.solvers.circuits.gates import FLOOR, Unsuitable
from markovgames.solvers.circuits.running import COUNT, PLACE, TILE_WIDTH, Sweep, Tiles
from markovgames.solvers.circuits.tiles import Machine

SWEEPS_PER_STEP = 2  # in large components, to spread the cost of mixing
NOISE = 1e-9  # of the largest value: changes below this that no longer shrink are rounding
NOISY_STEPS = 10  # without progress, after which such changes are allowed for


class _Part(NamedTuple):
    """What one core sweeps."""

    tiles: Tiles
    order: Indices  # of the tiles
    places: slice


class Batch:
    """Some components of one layer, loaded. They get the places from `first` on.

    They are solved in an array of their own, which stays in the processor's cache. It holds their
    values, a copy of those, a 0 for no state, and what each move that leaves them leads to.

    Large components are swept in place (Gauss-Seidel). If `shared`, each of two cores sweeps one
    half, and reads the other half from the copy. So nothing depends on which core is ahead.
    """

    def __init__(
        self,
        machine: Machine,
        states: Indices,
        sizes: Indices,
        first: int,
        places: Indices,
        shared: bool,
    ) -> None:
        count = self._count = len(states)
        self._machine, self._places = machine, slice(first, first + count)
        self._in_place = bool(sizes.max() > LANES)
        self._patience = 40 + min(160, math.sqrt(sizes.max()) / 2)
        halves = [slice(0, count // 2), slice(count // 2, count)] if shared else [slice(0, count)]
        blocks = machine.space.blocks[states]
        order = np.concatenate(
            [each.start + np.argsort(blocks[each], kind="stable") for each in halves]
        )
        states = states[order]
        places[states] = np.arange(first, first + count)
        self._parts: list[_Part] = []
        self._outside = np.zeros(1, np.uint32)  # the places of what follows the copy
        for half in halves:
            tiles = machine.load(states[half], half.start, places, shared)
            self._renumber(tiles.exits, half)
            table = tiles.table.reshape(-1, TILE_WIDTH)
            middles = table[:, PLACE] + table[:, COUNT] // 2
            self._parts.append(_Part(tiles, np.argsort(order[middles]), half))
        self._history = anderson.History.of(csr.row_of_each(csr.offsets(sizes))[order], sizes)
        self._steps = 0

    def _renumber(self, exits: Indices, half: slice) -> None:
        """From the game's places to those in the batch's own array."""
        outside = np.empty(len(exits) + 1, np.uint32)
        about = self._places.start, self._count, half.start, half.stop, len(self._outside)
        used = _renumber(len(exits), exits, outside, *about)
        self._outside = np.append(self._outside, outside[:used])

    def solve(self, bounds: tuple[Reals, Reals], slack: float, tick: Callable[[], None]) -> None:
        """Fill in the upper bounds, and from there those of the negated game."""
        x = np.zeros(2 * self._count + len(self._outside))
        own = x[: self._count]
        for negated, bound in enumerate(bounds):
            x[2 * self._count :] = bound[self._outside]
            self._iterate(x, negated, slack, tick)
            bound[self._places] = own
            own[:] = np.where(np.isfinite(own), -own, 0.0)

    def _iterate(self, x: Reals, negated: int, slack: float, tick: Callable[[], None]) -> None:
        history, own = self._history, x[: self._count]
        history.is_active.fill(True)
        history.result.fill(math.nan)
        sweeps = [self._machine.sweep(x, negated)._replace(slack=slack) for _ in self._parts]
        least, idle, widenings, checking = math.inf, 0, 0, not self._in_place
        while history.is_active.any():
            tick()
            history.start[:] = own
            result = self._check(sweeps) if checking else self._sweep_in_place(sweeps)
            history.is_open.fill(False)
            history.normal.fill(0.0)
            step = -1 if checking and self._in_place else self._steps
            relative, change, size = anderson.measure(
                10 * len(own), history, result, sweeps[0], step
            )
            self._steps += step >= 0
            if checking:
                np.logical_and(history.is_active, history.is_open, out=history.is_active)
            checking = not self._in_place or not (checking or history.is_open.any())
            anderson.mix(5 * len(own), history, result, own)
            least, idle = (relative, 0) if relative < least / 2 else (least, idle + 1)
            if idle >= NOISY_STEPS and change <= NOISE * size and widenings < 2:
                floor = max(4 * change, slack * size, 4 * sweeps[0].floor, FLOOR)
                sweeps = [sweep._replace(floor=floor) for sweep in sweeps]
                least, idle, widenings = math.inf, 0, widenings + 1
            elif idle > self._patience:
                raise Unsuitable("play can go round for ever at no cost, or lasts very long")

    def _sweep_in_place(self, sweeps: list[Sweep]) -> Reals:
        for _ in range(SWEEPS_PER_STEP):
            self._run(sweeps)
        return sweeps[0].x[: self._count]

    def _check(self, sweeps: list[Sweep]) -> Reals:
        """The results, of values that are left as they are."""
        result = self._history.start.copy()
        self._run([sweep._replace(out=result) for sweep in sweeps])
        return result

    def _run(self, sweeps: list[Sweep]) -> None:
        if len(self._parts) > 1:
            x, count = sweeps[0].x, self._count
            x[count : 2 * count] = x[:count]

        def run(k: int) -> None:
            self._machine.run(self._parts[k].tiles, sweeps[k], self._active_tiles(self._parts[k]))

        in_parallel(run, range(len(sweeps)))

    def _active_tiles(self, part: _Part) -> Indices:
        if self._history.is_active.all():
            return part.order
        is_active = self._history.is_active[self._history.component[part.places]]
        begins = part.tiles.table[PLACE::TILE_WIDTH] - part.places.start
        return part.order[np.logical_or.reduceat(is_active, begins)[part.order]]


@Kernel
def _renumber(
    exits: Indices, outside: Indices, first: int, count: int, begin: int, end: int, earlier: int
) -> int:
    """For the half from `begin` to `end`. Returns how many places it has added to `outside`, which
    come after so many `earlier` ones."""
    used = 0
    for k in range(len(exits)):
        place = outside[used] = exits[k]
        inner = place - first
        is_inside, is_own = (inner >= 0) & (inner < count), (inner >= begin) & (inner < end)
        beyond = 2 * count + (earlier + used) * (place != 0)
        exits[k] = inner + count * (1 - is_own) if is_inside else beyond
        used += (place != 0) & (not is_inside)
    return used
