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
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import Outcome, Problem
from markovgames.solvers.play.solving import solve
from markovgames.solvers.play.turns import settle
from markovgames.solvers.play.values import DONE, Solution, ValueIteration


class Sequels(NamedTuple):
    """One for each destination and duration of a move. They are the last states of a layer."""

    destinations: Indices
    ticks: Indices


class _Delay:
    """Holds what each sequel is to be paid until its ticks have passed: a value, its error, and
    the sign of the value if that is infinite. It starts with zeros."""

    def __init__(self, sequels: Sequels, arithmetic: Arithmetic) -> None:
        self._destinations, self._lengths = sequels
        self._starts, size = np.cumsum(self._lengths) - self._lengths, int(self._lengths.sum())
        budget.check_memory(17 * size, "best play within the horizon")
        self._held = arithmetic.zeros(size), np.zeros(size), np.zeros(size, np.int8)
        self._slots: Indices | slice = slice(None)  # as they stay if every move takes one tick

    def due(self, step: int) -> list[Vector]:
        """What was put in those ticks ago."""
        if len(self._held[0]) > len(self._lengths):
            self._slots = self._starts + step % self._lengths
        return [held[self._slots] for held in self._held]

    def put(self, outcome: Outcome) -> None:
        """In the place of what was last due."""
        for held, values in zip(self._held, (outcome.x, outcome.error, outcome.infinite)):
            held[self._slots] = values.take(self._destinations)


class Induction:
    """Solves the layers in turn, and keeps only the values that later ones need.

    `inherited` bounds the errors of what is paid at the game's own endings.
    """

    def __init__(
        self,
        arithmetic: Arithmetic,
        sequels: Sequels,
        inherited: Reals,
        rtol: float,
        work: FractionWork | None,
    ) -> None:
        self._inherited, self._rtol, self._work = inherited, rtol, work
        self._sequels = slice(len(inherited) - len(sequels.ticks), None)
        self._delay, self._step = _Delay(sequels, arithmetic), 0
        self._given: Problem | None = None  # the last layer, as it came
        self._policy: Indices | None = None

    def solve_next(self, layer: Problem) -> Outcome:
        """The outcome with one more tick left. The next call may write over its arrays."""
        x, error, infinite = self._delay.due(self._step)
        if layer is not self._given or infinite.tobytes() != self._signs[self._sequels].tobytes():
            self._prepare(layer, infinite)
        if self._sweep:
            iteration, outcome = self._sweep
            outcome.x[self._sequels], outcome.error[self._sequels] = x, error
            iteration.resume_at(0)
            while iteration.advance() != DONE:
                pass
        else:
            layer = replace(layer, final=layer.final.copy(), infinite=self._signs)
            layer.final[self._sequels], self._inherited[self._sequels] = x, error
            outcome = solve(layer, self._rtol, self._inherited, self._policy, self._work)
        self._delay.put(outcome)
        self._step, self._policy = self._step + 1, outcome.policy
        return outcome

    def _prepare(self, layer: Problem, infinite: Indices) -> None:
        """For the steps to come, for as long as only the finite values of the sequels change."""
        if self._given is None or layer.arena is not self._given.arena:
            self._policy = None
        self._given, self._signs = layer, layer.infinite_signs()
        self._signs[self._sequels] = infinite
        self._sweep = self._one_pass(replace(layer, infinite=self._signs))

    def _one_pass(self, layer: Problem) -> tuple[ValueIteration, Outcome] | None:
        """In floats, a layer of turns takes one pass if play can neither come back to a state
        that it has left, nor stay in one for ever."""
        components = layer.arena.components
        has_rounds = len(components.starts) <= len(components.order)
        if has_rounds or layer.arithmetic.exact or layer.columns is not None:
            return None
        finite, sign, infinite, policy = settle(layer)
        if sign < 0 or finite.arena.end_components(finite.rows)[1].any():
            return None
        found = Solution(layer.final.copy(), self._inherited.copy(), policy)
        outcome = Outcome(found.x, found.error, infinite.view(np.int8), policy)
        return ValueIteration(finite, found, finite.arena.nobody, self._rtol), outcome
