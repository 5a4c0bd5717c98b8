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
from markovgames.arrays.threads import in_parallel
from markovgames.solvers.circuits import anderson
from markovgames.solvers.circuits.gates import FLOOR, Unsuitable
from markovgames.solvers.circuits.running import COUNT, LANES, PLACE, TILE_WIDTH, Sweep, Tiles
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

    Large components are swept in place (Gauss-Seidel). With `spare`, a place from which the arrays
    have room for a copy of the batch, each of two cores sweeps one half, and reads the other half
    from that copy. So nothing depends on which core is ahead.
    """

    def __init__(
        self, machine: Machine, states: Indices, sizes: Indices, first: int, places: Indices,
        spare: int | None = None,
    ) -> None:  # fmt: skip
        self._machine, self._own, self._spare = machine, slice(first, first + len(states)), spare
        self._in_place = bool(sizes.max() > LANES)
        self._patience = 40 + min(160, math.sqrt(sizes.max()) / 2)
        cuts = [0, len(states)] if spare is None else [0, len(states) // 2, len(states)]
        halves = list(map(slice, cuts, cuts[1:]))
        blocks = machine.space.blocks[states]
        order = np.concatenate(
            [each.start + np.argsort(blocks[each], kind="stable") for each in halves]
        )
        states, self._parts = states[order], []
        for half in halves:
            if spare is not None:
                places[states] = np.arange(spare, spare + len(states))
            own = slice(first + half.start, first + half.stop)
            places[states[half]] = np.arange(own.start, own.stop)
            tiles = machine.load(states[half], own.start, places, shared=spare is not None)
            table = tiles.table.reshape(-1, TILE_WIDTH)
            middles = table[:, PLACE] + table[:, COUNT] // 2 - first
            self._parts.append(_Part(tiles, np.argsort(order[middles]), own))
        places[states] = np.arange(first, self._own.stop)
        self._history = anderson.History.of(csr.row_of_each(csr.offsets(sizes))[order], sizes)
        self._steps = 0

    def solve(self, bounds: tuple[Reals, Reals], slack: float, tick: Callable[[], None]) -> None:
        """Fill in the upper bounds, and from there those of the negated game."""
        upper, negated = bounds
        self._iterate(upper, 0, slack, tick)
        known = upper[self._own]
        negated[self._own] = np.where(np.isfinite(known), -known, negated[self._own])
        self._iterate(negated, 1, slack, tick)

    def _iterate(self, x: Reals, negated: int, slack: float, tick: Callable[[], None]) -> None:
        history, own = self._history, x[self._own]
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
        return sweeps[0].x[self._own]

    def _check(self, sweeps: list[Sweep]) -> Reals:
        """The results, of values that are left as they are."""
        result = self._history.start.copy()
        self._run([sweep._replace(out=result, offset=self._own.start) for sweep in sweeps])
        return result

    def _run(self, sweeps: list[Sweep]) -> None:
        if self._spare is not None:
            own = sweeps[0].x[self._own]
            sweeps[0].x[self._spare : self._spare + len(own)] = own

        def run(k: int) -> None:
            self._machine.run(self._parts[k].tiles, sweeps[k], self._active_tiles(self._parts[k]))

        in_parallel(run, range(len(sweeps)))

    def _active_tiles(self, part: _Part) -> Indices:
        if self._history.is_active.all():
            return part.order
        own = slice(part.places.start - self._own.start, part.places.stop - self._own.start)
        is_active = self._history.is_active[self._history.component[own]]
        begins = part.tiles.table[PLACE::TILE_WIDTH] - part.places.start
        return part.order[np.logical_or.reduceat(is_active, begins)[part.order]]
