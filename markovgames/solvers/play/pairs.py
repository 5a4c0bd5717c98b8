"""The steps of policy iteration on values that are held as pairs of floats."""

import math

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, Vector
from markovgames.arrays.kernels import Kernel, read_only
from markovgames.numbers.arithmetic import FLOATS, Arithmetic
from markovgames.numbers.floats import SAFE_MIN, SMALLEST_NORMAL, UNIT
from markovgames.numbers.pairs import Pair
from markovgames.solvers.linear.system import System
from markovgames.solvers.play.attractors import ActionGraph
from markovgames.solvers.play.problem import Problem

MAX_ROUNDS = 60


def worst_error(error: Reals, stakes: Reals) -> float:
    """The largest error as a share of its stake."""
    return float(np.nan_to_num(error / (stakes + SAFE_MIN), nan=math.inf).max())


def switched(problem: Problem, policy: Indices, gain: Reals, better: Mask) -> Indices:
    """A copy of the policy, in which each state with `better` rows takes the one of most gain."""
    rows = np.flatnonzero(better)
    rows = rows[np.argsort(gain[rows], kind="stable")]
    policy = policy.copy()
    policy[problem.arena.owners[rows]] = rows  # the last of a state's rows stays
    return policy


def correction(system: System, residual: Vector, arithmetic: Arithmetic = FLOATS) -> Vector:
    """The expected total of amounts of either sign."""
    rise, fall, nothing = (arithmetic.zeros(len(residual)) for _ in range(3))
    for total, amounts in ((rise, residual), (fall, -residual)):
        if (amounts > 0).any():
            system.substitute(np.maximum(amounts, nothing), total)
    return rise - fall


def advantages(problem: Problem, values: Pair) -> tuple[Reals, Reals]:
    """By row: what it pays plus the expected change of the values, and a bound on how far
    rounding, the input's included, has moved that from the truth."""
    arena = problem.arena
    advantage, rounding = problem.gains - problem.losses, problem.gains + problem.losses
    weights = read_only(problem.weights)
    _add_changes(len(weights), arena.graph, weights, values, advantage, rounding)
    return advantage, rounding


@Kernel
def _add_changes(
    graph: ActionGraph, weights: Reals, values: Pair, advantage: Reals, rounding: Reals
) -> None:
    high, low = values
    for state in range(len(high)):
        for row in range(graph.first[state], graph.first[state + 1]):
            total, size, span = advantage[row], rounding[row], 0.0
            for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                coarse = high[graph.indices[edge]] - high[state]
                fine = low[graph.indices[edge]] - low[state]
                total += weights[edge] * (coarse + fine)
                size += weights[edge] * (abs(coarse) + abs(fine))
                span += abs(coarse) + abs(fine)
            terms = 8.0 + (graph.indptr[row + 1] - graph.indptr[row])
            underflow = SMALLEST_NORMAL * (1 + span) if span or size else 0.0
            advantage[row], rounding[row] = total, terms * (2 * UNIT * size + underflow)
