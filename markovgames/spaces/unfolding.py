"""Calling plain rules on a batch of states, and turning their whole steps into arrays.

Python bytecode runs once for each state. Most of what is done for each move is done by `map` or a
comprehension over the batch, which is several times faster.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import UNIT
from markovgames.numbers.reading import spell
from markovgames.rules.blame import blame
from markovgames.rules.game import Game
from markovgames.rules.reader import InSubgame, Outcome, Rest, as_move, read_level
from markovgames.rules.states import After, State, is_hashable
from markovgames.rules.steps import CHANCE, Move
from markovgames.spaces import guards

ROUND_OFF = 128 * UNIT  # a float no further below 0, such as 1 - .8 - .2, is read as 0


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


class Batch:
    """Collects the steps of some states for a `Piece`."""

    def __init__(self, game: Game, seats: int) -> None:
        self._game, self._seats = game, seats
        self.outcomes: list[Outcome] = []
        self._nodes: list[State] = []
        self._roots: list[int] = []
        self._terminal: list[int] = []
        self._players: list[int] = []
        self._row_counts: list[int] = []
        self._actions: list[Hashable] = []
        self._row_lengths: list[int] = []
        self._rests: dict[Rest, int] = {}  # ~node
        self._has_subgame = False

    def add_ending(self, state: State) -> None:
        self._terminal.append(len(self._nodes))
        self._roots.append(len(self._nodes))
        self._nodes.append(state)
        self._add_rows(CHANCE, (None,), [[]])

    def add(self, state: State, step: object) -> None:
        """Add a state with its step, and every `After` that the step passes through."""
        self._roots.append(len(self._nodes))
        self._nodes.append(state)
        if rests := self._read(state, step):
            self._add_rests(rests)

    def _read(self, state: State, step: object) -> list[Rest]:
        try:
            level = read_level(state, step, self._seats)
        except LimitError:
            raise
        except Exception as error:
            raise blame(error, f"the rules failed in state {show(state)}") from error
        self._add_rows(level.player, level.actions, level.rows)
        return level.rests

    def _add_rows(
        self, player: int, actions: Sequence[Hashable], rows: list[list[Outcome]]
    ) -> None:
        self._players.append(player)
        self._row_counts.append(len(rows))
        self._actions += actions
        for row in rows:
            self._row_lengths.append(len(row))
            self.outcomes += row

    def _add_rests(self, rests: list[Rest]) -> None:
        """Outside subgames a step is a tree, so its states need not be looked up."""
        nodes, numbers, first = self._nodes, self._rests, len(self._nodes)
        in_subgames: dict[After, int] = {}
        watch = guards.StepWatch(nodes[first - 1])
        for rest in rests:  # which grows
            number = len(nodes)
            if type(rest.step) is InSubgame:
                number = self._number_in_subgame(rest.state, in_subgames)
            numbers[rest] = ~number
            if number == len(nodes):
                nodes.append(rest.state)
                if number - first >= watch.due:
                    watch.check(number - first, rest.state)
                rests += self._read(rest.state, rest.step)

    def _number_in_subgame(self, state: After, known: dict[After, int]) -> int:
        self._has_subgame = True
        try:
            return known.setdefault(state, len(self._nodes))
        except TypeError:
            raise _unhashable("a subgame", state.roll) from None

    def piece(self) -> Piece:
        """Read the moves' numbers, and number the states that they lead to."""
        targets, columns = self._columns()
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
            raise _unhashable(self._source(move), targets[move]) from error
        is_after = np.ones(len(self._nodes), bool)
        is_after[self._roots] = False
        return Piece(
            roots=np.array(self._roots, csr.INDEX),
            afters=list(itertools.compress(self._nodes, is_after.tolist())),
            terminal=np.array(self._terminal, csr.INDEX),
            players=np.array(self._players, np.int8),
            row_counts=np.array(self._row_counts, csr.INDEX),
            actions=self._actions,
            row_lengths=np.array(self._row_lengths, csr.INDEX),
            reached=list(itertools.islice(numbers, known, None)),
            targets=found,
            columns=columns,
            has_subgame=self._has_subgame,
        )

    def _columns(self) -> tuple[list[State], dict[str, Numbers]]:
        kinds = set(map(type, self.outcomes))
        if kinds <= {tuple}:
            targets = list(map(itemgetter(0), self.outcomes))
            columns = {"probability": list(map(itemgetter(1), self.outcomes))}
        else:
            moves: list[Move] = self.outcomes  # type: ignore[assignment]
            if tuple in kinds:
                moves = list(map(as_move, self.outcomes))
            targets, rewards = [move.state for move in moves], [move.rewards for move in moves]
            names = set().union(*filter(None, rewards))
            columns = {name: [paid.get(name, 0) for paid in rewards] for name in sorted(names)}
            columns["probability"] = [move.probability for move in moves]
            columns["duration"] = [move.duration for move in moves]
        return targets, {name: self._numbers(name, values) for name, values in columns.items()}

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
        row = csr.row_of(csr.offsets(np.array(self._row_lengths)), move)
        node = csr.row_of(csr.offsets(np.array(self._row_counts)), row)
        return f"state {show(self._nodes[node])}"


_NOWHERE = object()


def _unhashable(source: str, state: State) -> MarkovGamesError:
    return MarkovGamesError(
        f"{source} leads to {show(state)}, which is not hashable; "
        "use tuples, frozensets or frozen dataclasses as states"
    )
