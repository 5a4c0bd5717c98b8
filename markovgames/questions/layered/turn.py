"""One state's step as users see it: its positions by name, and what each action is worth."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, lru_cache, reduce
from typing import cast

import numpy as np

from markovgames.arrays import Reals, csr
from markovgames.chains.chain import State
from markovgames.chains.choices import BOTH, CHANCE
from markovgames.programs.program import Block, Node, Program, Row
from markovgames.questions.answers import Estimate
from markovgames.questions.layered.solution import Solution
from markovgames.rules.states import After, own_state
from markovgames.solvers.circuits.lowering import Step
from markovgames.solvers.matrix_games import MatrixGame, solve_matrix_game

KEPT_TURNS = 16
Rolls = tuple[Hashable, ...]  # that lead from a state to one of its `After`s
Mix = dict[Hashable, float]


class _Names:
    """What the turns of one block share."""

    def __init__(self, solution: Solution, number: int) -> None:
        space = solution.task.game.space
        self.program: Program = space.program
        self.block: Block = solution.task.game.blocks[number]
        self.step: Step = solution.task.machine.steps[number]
        self.fixed: dict[Rolls, list[int]] = {}  # the positions that always have this name
        self.varying: list[int] = []
        wanted = set()
        for place, position in enumerate(self.block.positions):
            if (name := self.program.constant(position.name)) is None:
                self.varying.append(place)
            else:
                self.fixed.setdefault(self.rolls(name), []).append(place)
            wanted |= {position.name, position.player, position.reached}
            wanted.update(node for row in position.rows for node in (row.guard, row.action))
        self.nodes = [node for node in wanted if self.program.constant(node) is None]
        self.evaluate = space.evaluator(number, self.nodes)

    def rolls(self, name: int) -> Rolls:
        rolls = self.program.object(name)
        assert isinstance(rolls, tuple)
        return rolls


@dataclass(frozen=True)
class Turn:
    """The step of one state. Its positions are known by their numbers in the block."""

    _solution: Solution
    _names: _Names
    _number: int

    def find(self, state: State) -> int | None:
        """The position that a state, or one of its `After`s, is."""
        rolls: Rolls = ()
        while type(state) is After:
            state, rolls = state.state, (state.roll, *rolls)
        if not rolls:
            return 0
        candidates = [*self._names.fixed.get(rolls, ()), *self._varying.get(rolls, ())]
        return next(filter(self._is_reached, candidates), None)

    def deciding(self) -> Iterator[int]:
        """The positions that play can come to in which somebody chooses, the earliest first."""
        order = self._names.step.components.order[::-1].tolist()
        return (each for each in order if self._is_reached(each) and self.player(each) != CHANCE)

    def name(self, state: State, position: int) -> State:
        rolls = self._names.rolls(self._node(self._names.block.positions[position].name))
        return reduce(After, rolls, state)

    def player(self, position: int) -> int:
        return self._node(self._names.block.positions[position].player)

    def seats(self, position: int) -> int | tuple[int, int]:
        """Who chooses, as users are told."""
        return (0, 1) if self.player(position) == BOTH else self.player(position)

    def estimate(self, position: int) -> Estimate:
        return self._estimate(self._names.step.gate_of_position(position))

    def action_values(self, position: int) -> dict[Hashable, float]:
        step = self._names.step
        return {
            self._action(row): self._estimate(step.gate_of_row(row)).value
            for row in self._rows(position)
        }

    def choice(self, position: int) -> object:
        """As `Turns` chooses, by the bound that the player can count on."""
        rows, seat, aim = self._rows(position), self.player(position), self._solution.task.aim
        if seat == BOTH:
            return self._mix(rows, 0), self._mix(rows, 1)
        if seat in aim.random_seats and len(rows) > 1:
            return {self._action(row): Fraction(1, len(rows)) for row in rows}
        return self._action(min(rows, key=self._cost_for(seat)))

    def _cost_for(self, seat: int) -> Callable[[Row], float]:
        costs = self._gates[(seat == 0) == self._solution.task.aim.maximize]
        return lambda row: float(costs[self._names.step.gate_of_row(row)])

    def _mix(self, rows: list[Row], seat: int) -> Mix:
        pairs = {cast(tuple[Hashable, Hashable], self._action(row)): row for row in rows}
        own, others = (list(dict.fromkeys(pair[k] for pair in pairs)) for k in (seat, 1 - seat))
        game, cost = MatrixGame.with_room_for(len(own), len(others)), self._cost_for(seat)
        game.payoffs[:] = [-cost(pairs[(b, a) if seat else (a, b)]) for a in own for b in others]
        solve_matrix_game(game, len(own), len(others))
        return {action: chance for action, chance in zip(own, game.mixes.tolist()) if chance}

    def _rows(self, position: int) -> list[Row]:
        return [row for row in self._names.block.positions[position].rows if self._node(row.guard)]

    def _action(self, row: Row) -> Hashable:
        return self._names.program.object(self._node(row.action))

    def _is_reached(self, position: int) -> bool:
        return bool(self._node(self._names.block.positions[position].reached))

    def _estimate(self, gate: int) -> Estimate:
        upper, negated = self._gates
        return self._solution.task.range.estimate(0.0 - negated[gate], upper[gate])

    def _node(self, node: Node) -> int:
        known = self._names.program.constant(node)
        return self._nodes[node] if known is None else known

    @cached_property
    def _nodes(self) -> dict[Node, int]:
        values = self._names.evaluate(np.array([self._number], csr.INDEX))[0]
        return dict(zip(self._names.nodes, values[0, :, 0].tolist()))

    @cached_property
    def _varying(self) -> dict[Rolls, list[int]]:
        names = {each: self._names.block.positions[each].name for each in self._names.varying}
        reached = filter(self._is_reached, names)
        return {self._names.rolls(self._node(names[each])): [each] for each in reached}

    @cached_property
    def _gates(self) -> tuple[Reals, Reals]:
        return self._solution.turns.gates(self._number)


class TurnFinder:
    """Works out the turn of any state of a solved game, and keeps the last few."""

    def __init__(self, solution: Solution) -> None:
        self._query, space = solution.task.query, solution.task.game.space
        names = cache(lambda block: _Names(solution, block))
        self.at = lru_cache(KEPT_TURNS)(lambda n: Turn(solution, names(int(space.blocks[n])), n))

    def find(self, state: State) -> tuple[Turn, int] | None:
        """The turn and the position of a state in which play goes on, if there is such a state."""
        number = self._query.chain.find(own_state(state))
        if number is None or self._query.stop[number]:
            return None
        position = (turn := self.at(number)).find(state)
        return None if position is None else (turn, position)
