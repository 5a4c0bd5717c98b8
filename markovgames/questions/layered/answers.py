"""`Answers` that are read from the bounds of a game that was solved in layers."""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices
from markovgames.chains.chain import State
from markovgames.errors import UnknownStateError, show
from markovgames.numbers.arithmetic import FLOATS, Arithmetic
from markovgames.numbers.retry import Retry, keeping
from markovgames.numbers.values import INFINITE, Values, marked
from markovgames.questions.answers import Answers, Estimate
from markovgames.questions.layered.intervals import Range
from markovgames.questions.layered.solution import Solution
from markovgames.questions.layered.turn import TurnFinder
from markovgames.questions.posing.query import Query
from markovgames.rules.states import After
from markovgames.solvers.circuits.backward import Bounds
from markovgames.spaces.packed import FlattenedStates


class BoundedAnswers(Answers):
    """An array of all the values is made only if it is asked for."""

    def __init__(self, query: Query, bounds: Bounds, within: Range, start: Estimate) -> None:
        Retry.__init__(self, FLOATS, partial(_values, bounds, within), 0)
        self.query, self._bounds, self._range, self._start = query, bounds, within, start

    def at(self, state: int) -> Estimate:
        lower, upper = self._bounds.of(np.array([state]))
        return self._range.estimate(lower[0], upper[0])

    def at_start(self) -> Estimate:
        return self._start

    def value(self, state: int) -> float:
        return float(self.at(state).value)


def _values(bounds: Bounds, within: Range, _: Arithmetic) -> Values:
    x, error = within.middle(*bounds.of(slice(None)))
    return Values(x, 1.0, scale=error, special=marked(x == math.inf, INFINITE))


class LayeredAnswers(BoundedAnswers):
    """For the game's own states. Positions within a step are worked out when they are asked for."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(
            solution.task.query, solution.bounds, solution.task.range, solution.at_start
        )
        self.solution, self.turns = solution, TurnFinder(solution)
        self.limits = budget.current()
        if moment := solution.task.moment:
            if not (found := self.turns.find(moment)):
                raise UnknownStateError(f"no step of the game passes through {show(moment, 300)}")
            self._start = found[0].estimate(found[1])

    def within_step(self, state: State) -> float | None:
        found = self.turns.find(state) if type(state) is After else None
        return found[0].estimate(found[1]).value if found else None

    @property
    def lists_positions(self) -> bool:
        """Whether its states count as those of the flattened game, as a smaller game's do."""
        game = self.solution.task.game
        with keeping(self.limits):
            return not game.has_subgames and game.can_be_stored

    @property
    def listed(self) -> Answers:
        return self.flattened[0] if self.lists_positions else self

    @cached_property
    def flattened(self) -> tuple[BoundedAnswers, Indices]:
        """The answers for the flattened game, and which of its rows each state there plays."""
        task = self.solution.task
        with keeping(self.limits):
            chain = task.game.chain("the chain of this play")
        states, positions = np.arange(len(chain)), np.zeros(len(chain), np.uint8)
        if isinstance(chain.states, FlattenedStates):
            states, positions = chain.states.owners, chain.states.positions
        played, bounds = self.solution.of_positions(states, positions)
        query, is_own = task.query, positions == 0
        avoid = None if query.avoid is None else query.avoid[states] & is_own
        query = replace(query, chain=chain, target=query.target[states] & is_own, avoid=avoid)
        return BoundedAnswers(query, bounds, task.range, self._start), played

    def __reduce__(self) -> tuple[object, ...]:
        """A Program cannot be pickled, so a copy is of the flattened game."""
        if not self.lists_positions:
            raise TypeError("an answer that was solved in layers cannot be pickled")
        flat = self.flattened[0]
        return BoundedAnswers, (flat.query, flat._bounds, flat._range, flat._start)
