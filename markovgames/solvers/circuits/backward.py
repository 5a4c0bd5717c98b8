"""The pass through a game's layers, from its end, that bounds the value of every state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.arrays.kernels import parts_of
from markovgames.arrays.threads import in_parallel
from markovgames.programs.instructions import LANES
from markovgames.progress import Progress
from markovgames.solvers.circuits import anderson
from markovgames.solvers.circuits.cycles import Batch
from markovgames.solvers.circuits.gates import Unsuitable, rounded_up
from markovgames.solvers.circuits.layers import TRAPPED, Layer
from markovgames.solvers.circuits.tiles import Machine

# In instructions times states, of which a core runs some billions a second:
TASK = 2 * 10**7  # what a core is given at a time, if it runs through it once
WORTH_SHARING = 10**6  # the least that is worth a second core
LOADING = 400  # what it costs to load a state, besides its instructions
PASSES = 30  # that a cyclic state is reckoned to need
# States, from which both cores work on a component if it is most of its layer, and in any case.
LARGE_COMPONENT, HUGE_COMPONENT = 50_000, 4_000_000
BYTES_PER_STATE = 20  # its place and its two bounds
UNSOLVED = 2**32 - 1  # in place of a place
LARGEST = 1e250  # beyond this, a sum may have overflowed


@dataclass(frozen=True)
class Bounds:
    """The value of state i is from -negated[places[i]] to upper[places[i]].

    The maximiser gets at least the first by choosing what is best by it, and the minimiser gives
    away at most the second. A last entry of `places` stands for no state.
    """

    places: Indices
    upper: Reals
    negated: Reals

    def of(self, states: Indices | slice) -> tuple[Reals, Reals]:
        places = self.places[:-1][states]
        return 0.0 - self.negated[places], self.upper[places]


class Misordered(Exception):
    """A state leads to one that has not been solved yet, as the layers were guessed wrongly."""


class _Task(NamedTuple):
    states: Indices
    sizes: Indices | None  # of their components, if they are cyclic
    cost: float
    is_shared: bool = False  # whether both cores work on it


def solve(
    machine: Machine, layers: dict[int, Layer], stop: Mask, final: Reals, slack: float
) -> Bounds:
    """`final` is what is paid in each state where play stops. Within a cycle, each move may add
    `slack` times the value to its bounds.

    Raises:
        Unsuitable: No bound can be proved in this way.
        Misordered: The layers are wrong.
    """
    plan = {level: _tasks(machine, layer) for level, layer in layers.items()}
    tasks = [task for each in plan.values() for task in each]
    _check_tasks(machine, tasks)
    backward = _Backward(machine, stop, final, slack)
    total = sum(task.cost for task in tasks)
    with Progress("solving", total) as progress, parts_of(total):
        for level, some in plan.items():
            backward.solve_layer(some, level == TRAPPED, progress)
    return backward.finish(may_be_infinite=machine.aim.must_end)


def _tasks(machine: Machine, layer: Layer) -> list[_Task]:
    """The costliest first, so that two cores finish together. Their states are views of the
    layer's, which are put in order."""
    tasks = []
    if layer.single:
        states = np.sort(np.concatenate(layer.single))
        layer.single = [states := states[np.argsort(machine.space.blocks[states], kind="stable")]]
        cost = _cost(machine, states, 2)
        for begin, end in _cuts(len(states), cost, TASK):
            tasks.append(_Task(states[begin:end], None, cost * (end - begin) / len(states)))
    if layer.cyclic:
        layer.cyclic = [states := np.concatenate(layer.cyclic)]
        tasks += _cyclic_tasks(machine, states, np.concatenate(layer.sizes))
    return sorted(tasks, key=lambda task: -task.cost)


def _cyclic_tasks(machine: Machine, states: Indices, sizes: Indices) -> Iterator[_Task]:
    """Each large component alone, and the others in batches of about equal cost."""
    cost, starts = _cost(machine, states, PASSES), csr.offsets(sizes)
    large = np.flatnonzero(sizes >= LARGE_COMPONENT)
    even = np.searchsorted(starts, [end for _, end in _cuts(len(states), cost, 4 * TASK)])
    cuts = np.unique([0, *even, *large, *large + 1]).tolist()
    shared_from = np.clip(0.7 * len(states), LARGE_COMPONENT, HUGE_COMPONENT)
    for begin, end in pairwise(cuts):
        members = states[starts[begin] : starts[end]]
        if end == begin + 1:  # the last states to be found are mostly the nearest to the end
            members[::-1].sort()
        share, is_shared = len(members) / len(states), bool(sizes[begin] >= shared_from)
        yield _Task(members, sizes[begin:end], cost * share, is_shared)


def _cost(machine: Machine, states: Indices, passes: int) -> float:
    sample = machine.space.blocks[states[:: 1 + len(states) // 1000]]
    return len(states) * (LOADING + passes * float(machine.costs[sample].mean()))


def _cuts(count: int, cost: float, most: float) -> Iterator[tuple[int, int]]:
    """Equal stretches of whole tiles; an even number of them if two cores are to share them."""
    parts = 2 * math.ceil(cost / most / 2) if cost > WORTH_SHARING else 1
    size = LANES * math.ceil(count / parts / LANES)
    return ((begin, min(begin + size, count)) for begin in range(0, count, size))


def _check_tasks(machine: Machine, tasks: list[_Task]) -> None:
    """Refuse before any work is done."""
    cyclic = [task.states for task in tasks if task.sizes is not None]
    steps = machine.steps.values()
    is_contested = any(step.may_lose for step in steps) and any(step.is_opposed for step in steps)
    if machine.aim.must_end and is_contested and (cyclic or any(step.has_cycle for step in steps)):
        raise Unsuitable("a cycle may pay the player who must end the game")
    widest = max(cyclic, key=len, default=np.zeros(0, csr.INDEX))
    size = 1.5 * machine.sizes[machine.space.blocks[widest[::100]]].sum() * 100
    size += (anderson.BYTES_PER_STATE + 48) * len(widest)
    in_hand = size * (1 if len(widest) >= HUGE_COMPONENT else 2)
    kept = machine.space.nbytes + (BYTES_PER_STATE + 4) * len(machine.space.blocks)
    budget.check_memory(kept + in_hand, f"solving a layer of {len(widest):,} states")


class _Backward:
    def __init__(self, machine: Machine, stop: Mask, final: Reals, slack: float) -> None:
        """Place 0 is that of no state, and the next are where play stops."""
        self._machine, self._slack = machine, slack
        self._places = np.full(len(stop) + 1, UNSOLVED, np.uint32)
        self._places[-1] = 0
        self._bounds = np.zeros(len(stop) + 1), np.zeros(len(stop) + 1)
        self._next = 1 + len(final)
        self._places[:-1][stop] = np.arange(1, self._next)
        for bound, sign in zip(self._bounds, (1, -1)):
            bound[1 : self._next] = rounded_up(sign * final)
        self._done = 0.0

    def solve_layer(self, tasks: list[_Task], is_trapped: bool, progress: Progress) -> None:
        firsts = (self._next + np.cumsum([0] + [len(task.states) for task in tasks])).tolist()
        aim = self._machine.aim
        if is_trapped and aim.must_end and aim.discount == 1:
            self._places[np.concatenate([task.states for task in tasks])] = np.arange(
                firsts[0], firsts[-1]
            )
            for bound, sign in zip(self._bounds, (1, -1)):
                bound[firsts[0] : firsts[-1]] = sign * math.inf
        else:
            jobs = list(zip(tasks, firsts))
            small = [job for job in jobs if not job[0].is_shared]
            work = partial(self._solve_task, progress)
            is_heavy = sum(task.cost for task, _ in small) > WORTH_SHARING
            _ = in_parallel(work, small) if is_heavy else list(map(work, small))
            for job in jobs:
                if job[0].is_shared:
                    work(job)
        self._next = firsts[-1]

    def _solve_task(self, progress: Progress, job: tuple[_Task, int]) -> None:
        (states, sizes, cost, is_shared), first = job
        if sizes is None:
            self._places[states] = np.arange(first, first + len(states))
            tiles = self._machine.load(states, first, self._places)
            if tiles.exits.max() >= self._next:
                raise Misordered
            for negated, bound in enumerate(self._bounds):
                self._machine.run(tiles, self._machine.sweep(bound, negated))
        else:
            batch = Batch(self._machine, states, sizes, first, self._places, is_shared)
            batch.solve(self._bounds, self._slack, lambda: progress.update(self._done))
        self._done += cost
        progress.update(self._done)

    def finish(self, may_be_infinite: bool) -> Bounds:
        for bound in self._bounds:
            for begin in range(0, len(bound), 2**20):
                sizes = abs(bound[begin : begin + 2**20])
                if not ((sizes < LARGEST) | (may_be_infinite & (sizes == math.inf))).all():
                    raise Unsuitable("its values are too large for floats")
        return Bounds(self._places, *self._bounds)
