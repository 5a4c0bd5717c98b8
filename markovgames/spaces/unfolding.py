"""Calling plain rules on a batch of states, and turning their whole steps into arrays."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import ROUND_OFF
from markovgames.numbers.reading import spell
from markovgames.rules.blame import failure_in
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reader import InSubgame, Level, Rest, read_level
from markovgames.rules.states import After, State, is_hashable, unhashable_state
from markovgames.rules.steps import CHANCE
from markovgames.spaces import guards

LARGE_STEP = 4096  # states, from which even a step without subgames is watched
_ENDING = Level(CHANCE, (None,), [[]], [])
_NOWHERE = object()

Stop = Callable[[State], object] | None


@dataclass
class Piece:
    """The whole steps of some states. Its *nodes* are each state and then its step's `After`s."""

    roots: Indices  # the node of each of the states
    afters: list[After]  # the other nodes, in order
    terminal: Indices  # the nodes at which play ends
    players: Indices  # by node
    row_counts: Indices  # by node
    actions: list[Hashable]  # by row
    row_lengths: Indices
    reached: list[State]  # the game's own states that moves lead to, in order of first appearance
    targets: Indices  # by move: a position in `reached`, or ~node
    columns: dict[str, Numbers]  # by move: its "probability", and any "duration" and rewards
    has_subgame: bool

    def __getstate__(self) -> dict[str, object]:
        """Two lists are pickled several times faster than as many `After`s."""
        afters = [each.state for each in self.afters], [each.roll for each in self.afters]
        return vars(self) | {"afters": afters}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields, afters=list(map(After, *fields["afters"])))


def unfold(game: Game, states: Iterable[State], stop: Stop, seats: int) -> Piece:
    batch = Batch(game, stop, seats)
    for state in states:
        batch.add(state)
    return batch.piece()


class Batch:
    """Collects the steps of some states for a `Piece`. States that `stop` accepts are endings.

    Each level is taken apart at once. Its objects are then freed while they are in the
    processor's cache, which is much faster than going over them again later.
    """

    def __init__(self, game: Game, stop: Stop, seats: int) -> None:
        self._is_over, self._step, self._stop, self._seats = game.is_over, game.step, stop, seats
        self._reader = GameReader(game, seats)
        self._nodes: list[State] = []
        self._roots: list[int] = []
        self._terminal: list[int] = []
        self._players: list[int] = []
        self._row_counts: list[int] = []
        self._actions: list[Hashable] = []
        self._row_ends: list[int] = [0]
        self._rests: dict[object, int] = {}  # ~node of each `Rest`
        # By move:
        self.targets: list[State] = []
        self.chances: list[object] = []
        self._durations: list[object] = []
        self._rewards: dict[int, dict[str, object]] = {}
        self._has_subgame = self._has_durations = False

    def add(self, state: State) -> None:
        """Add a state, and every `After` that its step passes through."""
        self._roots.append(len(self._nodes))
        try:
            if type(state) is After:
                level = read_level(state, self._reader.step(state), self._seats)
            elif self._is_over(state) or (self._stop is not None and self._stop(state)):
                self._terminal.append(len(self._nodes))
                level = _ENDING
            else:
                level = read_level(state, self._step(state), self._seats)
        except Exception as error:
            raise failure_in(state, error) from error
        self._add_node(state, level)
        if level.rests:
            self._add_rests(state, level.rests)

    def _add_node(self, state: State, level: Level) -> None:
        self._nodes.append(state)
        self._players.append(level.player)
        self._row_counts.append(len(level.rows))
        self._actions += level.actions
        targets, chances, durations = self.targets, self.chances, self._durations
        for row in level.rows:
            for each in row:
                if isinstance(each, tuple):
                    targets.append(each[0])
                    chances.append(each[1])
                    durations.append(1)
                    continue
                if each.rewards:
                    self._rewards[len(targets)] = each.rewards
                targets.append(each.state)
                chances.append(each.probability)
                durations.append(each.duration)
                self._has_durations = True
            self._row_ends.append(len(targets))

    def _add_rests(self, state: State, rests: list[Rest]) -> None:
        first, watch = len(self._nodes), guards.StepWatch(state)
        for rest in rests:  # which grows
            if rest in self._rests:
                continue
            step, rest.step, node = rest.step, None, len(self._nodes)
            self._has_subgame |= type(step) is InSubgame
            if node - first >= watch.due and (self._has_subgame or node - first > LARGE_STEP):
                watch.check(node - first, rest.state)
            if len(self.targets) > watch.moves_due:
                watch.check_memory(len(self.targets))
            try:
                level = read_level(rest.state, step, self._seats)
            except Exception as error:
                raise failure_in(rest.state, error) from error
            self._rests[rest] = ~node
            self._add_node(rest.state, level)
            rests += level.rests

    def piece(self) -> Piece:
        """Read the moves' numbers, and number the states that they lead to."""
        targets, columns = self.targets, self._columns()
        chances = columns["probability"].floats
        if len(chances) and not chances.min() > 0:
            columns["probability"] = self._without_round_off(columns["probability"], targets)
            for move in np.flatnonzero(chances <= 0).tolist():
                targets[move] = _NOWHERE  # an outcome of probability 0 is often no valid state
        numbers: dict[object, int] = defaultdict(itertools.count().__next__, self._rests)
        numbers[_NOWHERE] = ~0
        known = len(numbers)
        try:
            found = np.fromiter(map(numbers.__getitem__, targets), csr.INDEX, len(targets))
        except TypeError as error:
            move = next((i for i, each in enumerate(targets) if not is_hashable(each)), 0)
            raise unhashable_state(self._source(move), targets[move]) from error
        is_after = np.ones(len(self._nodes), bool)
        is_after[self._roots] = False
        return Piece(
            roots=np.array(self._roots, csr.INDEX),
            afters=list(itertools.compress(self._nodes, is_after.tolist())),
            terminal=np.array(self._terminal, csr.INDEX),
            players=np.array(self._players, np.int8),
            row_counts=np.array(self._row_counts, csr.INDEX),
            actions=self._actions,
            row_lengths=np.diff(self._row_ends).astype(csr.INDEX),
            reached=list(itertools.islice(numbers, known, None)),
            targets=found,
            columns=columns,
            has_subgame=self._has_subgame,
        )

    def _columns(self) -> dict[str, Numbers]:
        columns = {"probability": self.chances}
        if self._has_durations:
            columns["duration"] = self._durations
        for name in sorted(set().union(*self._rewards.values())):
            amounts = columns[name] = list[object]([0]) * len(self.targets)
            for move, paid in self._rewards.items():
                amounts[move] = paid.get(name, 0)
        return {name: self._numbers(name, values) for name, values in columns.items()}

    def _numbers(self, name: str, values: list[object]) -> Numbers:
        return Numbers.read(values, lambda move: f"a {name} in {self._source(move)}")

    def _without_round_off(self, chances: Numbers, targets: list[State]) -> Numbers:
        for move in np.flatnonzero(chances.floats < 0).tolist():
            given = chances.take(np.array([move])).tolist()[0]
            if given < -ROUND_OFF or not isinstance(given, float):
                target = targets[move].state if type(targets[move]) is Rest else targets[move]
                raise MarkovGamesError(
                    f"the probability of the move from {self._source(move)} to "
                    f"{show(target)}, {spell(given)}, is negative"
                )
        return replace(chances, floats=np.maximum(chances.floats, 0))

    def _source(self, move: int) -> str:
        row = csr.row_of(np.array(self._row_ends), move)
        node = csr.row_of(csr.offsets(np.array(self._row_counts)), row)
        return f"state {show(self._nodes[node])}"
