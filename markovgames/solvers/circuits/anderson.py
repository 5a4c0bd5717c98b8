"""Anderson's acceleration for many components side by side, each with a history of its own.

A step is a map G whose fixed point is wanted. The next begins from the mix of the last few
results whose changes G(x) - x cancel best. For a component of a few states that is the secant
method. Of all this, only `is_open` has to be trusted.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals
from markovgames.arrays.kernels import Kernel, helper
from markovgames.solvers.circuits.gates import FLOOR
from markovgames.solvers.circuits.running import Sweep, holds
from markovgames.solvers.play.local import MEMORY, solve_normal_equations

EQUATIONS = MEMORY * (MEMORY + 1)  # entries, with the right-hand side as a last column
SAMPLED_FROM = 20_000  # states, from which every eighth shows well enough how to mix
BYTES_PER_STATE = 28 + 8 * MEMORY


class History(NamedTuple):
    """By state, and from `depth` on by component."""

    component: Indices
    start: Reals  # of the current step
    result: Reals  # of the last step; NaN if there has been none
    change: Reals  # over the last step
    steps: Reals  # MEMORY differences between successive results, then as many between changes
    depth: Indices  # how many of those are used: no more than there are states
    skipped: Indices  # a state is left out of the equations if its place has one of these bits
    is_active: Mask
    is_open: Mask  # whether some state's result does not show that its start holds
    normal: Reals  # the normal equations

    @classmethod
    def of(cls, component: Indices, sizes: Indices) -> "History":
        states, count = len(component), len(sizes)
        return cls(
            component=component.astype(np.uint32),
            start=np.empty(states),
            result=np.empty(states),
            change=np.zeros(states, np.float32),
            steps=np.zeros(2 * MEMORY * states, np.float32),
            depth=np.minimum(sizes, MEMORY).astype(np.int64),
            skipped=np.where(sizes >= SAMPLED_FROM, 7, 0),
            is_active=np.ones(count, bool),
            is_open=np.ones(count, bool),
            normal=np.zeros(EQUATIONS * count),
        )


@Kernel
def measure(history: History, result: Reals, sweep: Sweep, step: int) -> tuple[float, float, float]:
    """Compare a step's results with its start and, unless its number is -1, remember it.

    Returns the largest relative change, the largest change and the largest result.
    """
    relative = largest = size = 0.0
    for i in range(len(result)):
        component, before, after = history.component[i], history.start[i], result[i]
        if not history.is_active[component]:
            continue
        if not holds(before, after, sweep.slack, sweep.floor, sweep.zero_holds):
            history.is_open[component] = True
        change = _tamed(after - before)
        weight = 1 / (max(abs(after), abs(before)) + sweep.floor / sweep.slack + FLOOR)
        relative, largest = max(relative, abs(change) * weight), max(largest, abs(change))
        size = max(size, abs(_tamed(after)))
        if step < 0:
            continue
        steps = history.steps[2 * MEMORY * i : 2 * MEMORY * (i + 1)]
        if abs(history.result[i]) < math.inf:
            oldest = (
                step % MEMORY
                if history.depth[component] == MEMORY
                else step % history.depth[component]
            )
            steps[oldest] = _tamed(after - history.result[i])
            steps[MEMORY + oldest] = change - history.change[i]
        history.result[i], history.change[i] = after, change
        if i & history.skipped[component]:
            continue
        normal = history.normal[EQUATIONS * component : EQUATIONS * (component + 1)]
        for j in range(MEMORY):
            own = steps[MEMORY + j] * weight
            for k in range(MEMORY):
                normal[j * (MEMORY + 1) + k] += own * (steps[MEMORY + k] * weight)
            normal[j * (MEMORY + 1) + MEMORY] += own * (change * weight)
    return relative, largest, size


@Kernel
def mix(history: History, result: Reals, x: Reals) -> None:
    """Move each active component to its best mix, and put the others back where they started."""
    for component in range(len(history.depth)):
        normal = history.normal[EQUATIONS * component : EQUATIONS * (component + 1)]
        if history.is_active[component] and not solve_normal_equations(normal):
            for k in range(EQUATIONS):
                normal[k] = 0.0
    for i in range(len(x)):
        component, value = history.component[i], result[i]
        for j in range(MEMORY):
            share = history.normal[EQUATIONS * component + j * (MEMORY + 1) + MEMORY]
            value -= share * history.steps[2 * MEMORY * i + j]
        is_sound = (value > 0) == (result[i] > 0) and result[i] != 0 and abs(_tamed(value)) > 0
        x[i] = (
            (value if is_sound else result[i]) if history.is_active[component] else history.start[i]
        )


@helper
def _tamed(value: float) -> float:
    """0 in place of what a short float cannot hold."""
    return value if abs(value) < 1e30 else 0.0
