"""Backward induction: best play with 0, 1, 2, ... ticks of time left.

With t ticks left, a move of d ticks to state j is worth the value of j with t - d left, which is
known by then. So it becomes a move to a *sequel*, a state where play stops and is paid that value.
What remains is a game of free moves, called a layer, which is solved like any other.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Reals, Vector
from markovgames.solvers.play.iteration import ExactWork
from markovgames.solvers.play.problem import Outcome, Problem
from markovgames.solvers.play.solving import solve
from markovgames.solvers.play.values import DONE, Solution, ValueIteration


class Sequels(NamedTuple):
    """One for each destination and duration of a move. They are the last states of a layer."""

    destinations: Indices
    ticks: Indices


class _Delay:
    """Holds each value that is put in until its sequel's ticks have passed."""

    def __init__(self, sequels: Sequels, zero: Vector) -> None:
        self._destinations, self._lengths = sequels
        self._starts = np.cumsum(self._lengths) - self._lengths
        budget.check_memory(17 * int(self._lengths.sum()), "best play within the horizon")
        self._held = np.repeat(zero, self._lengths.sum())

    def _slots(self, step: int) -> Indices | slice:
        if len(self._held) == len(self._lengths):
            return slice(None)
        return self._starts + step % self._lengths

    def due(self, step: int) -> Vector:
        """What was put in those ticks ago, or 0 if that was before the first step."""
        return self._held[self._slots(step)]

    def put(self, step: int, values: Vector) -> None:
        self._held[self._slots(step)] = values[self._destinations]


class Induction:
    """Solves the layers in turn, and keeps only the values that later ones need.

    `inherited` bounds the errors of what is paid at the game's own endings.
    """

    def __init__(
        self,
        first: Problem,
        sequels: Sequels,
        inherited: Reals,
        rtol: float,
        work: ExactWork | None,
    ) -> None:
        self._inherited, self._rtol, self._work = inherited, rtol, work
        self._sequels = slice(len(inherited) - len(sequels.ticks), None)
        zeros = first.arithmetic.zeros(1), np.zeros(1), np.zeros(1, np.int8)
        self._delays = [_Delay(sequels, zero) for zero in zeros]
        self._step, self._layer = 0, first
        self._policy: Indices | None = None
        self._sweep = self._prepared(first)

    def solve_next(self, layer: Problem) -> Outcome:
        """The outcome with one more tick left. The next call may write over its arrays."""
        if layer is not self._layer:
            self._policy = self._policy if layer.arena is self._layer.arena else None
            self._layer, self._sweep = layer, self._prepared(layer)
        x, error, infinite = (delay.due(self._step) for delay in self._delays)
        if self._sweep and not infinite.any():
            iteration, outcome = self._sweep
            outcome.x[self._sequels], outcome.error[self._sequels] = x, error
            iteration.resume_at(0)
            while iteration.advance() != DONE:
                pass
        else:
            given = (
                np.zeros(len(layer.arena), np.int8) if layer.infinite is None else layer.infinite
            )
            layer = replace(layer, final=layer.final.copy(), infinite=given.copy())
            layer.final[self._sequels], self._inherited[self._sequels] = x, error
            assert layer.infinite is not None
            layer.infinite[self._sequels] = infinite
            outcome = solve(layer, self._rtol, self._inherited, self._policy, self._work)
        for delay, values in zip(self._delays, (outcome.x, outcome.error, outcome.infinite)):
            delay.put(self._step, values)
        self._step, self._policy = self._step + 1, outcome.policy
        return outcome

    def _prepared(self, layer: Problem) -> tuple[ValueIteration, Outcome] | None:
        """A finite layer of turns with no cycle takes one pass in floats, set up only once."""
        arena = layer.arena
        if layer.arithmetic.exact or arena.has_cycles:
            return None
        if layer.infinite is not None or layer.columns is not None:
            return None
        found = Solution(layer.final.copy(), self._inherited.copy(), arena.first[:-1].copy())
        outcome = Outcome(found.x, found.error, np.zeros(len(arena), np.int8), found.policy)
        return ValueIteration(layer, found, arena.nobody, self._rtol), outcome
