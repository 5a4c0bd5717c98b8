"""Reading a game's rules one position at a time, as play comes to each.

A position is a state of the flattened game: one of the game's own, or a moment within a step. A
turn of Yahtzee has 1,681 of them, of which a game passes five, so nothing is read ahead. The steps
of a subgame are read once, in its own terms, and serve every turn in which it is played.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.numbers.reading import nearest_float, read_number, to_float
from markovgames.rules.blame import failure_in
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reader import InSubgame, Level, Rest, as_move, read_level, seat_of, seated
from markovgames.rules.states import After, State, is_hashable, unhashable_state
from markovgames.rules.steps import Move
from markovgames.rules.subgames import Subgame

DEEPEST = 200  # subgames within each other


class Row(NamedTuple):
    """The moves that one action, or chance, can lead to."""

    moves: list[Move]
    chances: list[float]


class Offer(NamedTuple):
    """Who decides in a position, as the outer game seats them, and among what."""

    player: int  # a seat, CHANCE or BOTH
    actions: Sequence[Hashable]
    rows: Sequence[int]  # the number of each action's row


@dataclass(slots=True, eq=False)
class _Node:
    """A state of a game or subgame, in that game's own terms, and what has been read of it."""

    state: State
    step: object = None  # None at a subgame's ending, and until the outer game has been asked
    level: Level | None = None  # if the step is a subgame, its opening
    rows: dict[int, Row] = field(default_factory=dict)
    rests: dict[Rest, "_Node"] = field(default_factory=dict)


class Position(NamedTuple):
    around: tuple[_Node, ...]  # the nodes whose subgames are being played, the outermost first
    node: _Node

    @classmethod
    def of(cls, state: State) -> "Position":
        """At a state of the outer game."""
        if not is_hashable(state):
            raise unhashable_state("play", state)
        return cls((), _Node(state))

    @property
    def state(self) -> State:
        """As the flattened game calls it."""
        state = self.node.state
        for outer in reversed(self.around):
            state = After(outer.state, state)
        return state


class PositionReader:
    """Says what follows each position, if the game has this many `seats`.

    Attributes:
        moves_read: Since it last forgot.
        met_subgame: Whether any step has played a subgame.
        reward_names: Those of all the moves that it has read.
    """

    def __init__(self, game: Game, seats: int) -> None:
        self._outer, self.seats = GameReader(game, seats), seats
        self.met_subgame = False
        self.reward_names: dict[str, None] = {}
        self.forget()

    def forget(self) -> None:
        self._subgame_nodes: dict[Game, dict[State, _Node]] = defaultdict(dict)
        self.moves_read = 0

    def offer(self, at: Position) -> Offer:
        own = self._level(at)
        offer = Offer(own.player, own.actions, range(len(own.rows)))
        for depth in reversed(range(len(at.around))):
            # Seating may reorder the rows, and never looks into them, so their numbers will do.
            level = Level(*offer, [])  # type: ignore[arg-type]
            first, seats = seat_of(_subgame_of(at.around[depth])), 2 if depth else self.seats
            offer = Offer(*seated(level, first, seats))  # type: ignore[arg-type]
        return offer

    def row(self, at: Position, number: int) -> Row:
        if number not in at.node.rows:
            moves = list(map(as_move, self._level(at).rows[number]))
            try:
                at.node.rows[number] = _possible(moves)
            except (MarkovGamesError, TypeError, ValueError) as error:
                raise failure_in(at.state, error) from error
        return at.node.rows[number]

    def after(self, at: Position, move: Move) -> Position:
        """Where one of a position's moves leads."""
        around, node = at
        if isinstance(node.step, Subgame):
            around = (*around, node)
        if len(around) > DEEPEST:
            raise LimitError("subgames nest without end")
        if type(rest := move.state) is Rest:
            return Position(around, node.rests.setdefault(rest, _Node(rest.state, rest.step)))
        try:
            return self._in_subgame(around, move.state) if around else Position.of(move.state)
        except Exception as error:
            raise failure_in(at.state, error) from error

    def _in_subgame(self, around: tuple[_Node, ...], state: State) -> Position:
        """At a state of the innermost subgame or, if that is an ending, in the step around it."""
        subgame = _subgame_of(around[-1])
        game = subgame.game
        nodes = self._subgame_nodes[game] if is_hashable(game) else {}
        if state not in nodes:
            is_over = game.is_over(state)
            nodes[state] = _Node(state, None if is_over else game.step(state))
            if nodes[state].step is None and not is_over:
                raise MarkovGamesError(f"step returned None in state {show(state)}")
        if nodes[state].step is not None:
            return Position(around, nodes[state])
        ended = _Node(After(around[-1].state, state), subgame.following(state))
        return Position(around[:-1], ended)

    def _level(self, at: Position) -> Level:
        node = at.node
        if node.level is None:
            try:
                if node.step is None:
                    node.step = self._outer.step(node.state)
                step = node.step.opening() if isinstance(node.step, Subgame) else node.step
                node.level = read_level(node.state, step, self.seats)
            except Exception as error:
                raise failure_in(at.state, error) from error
            self.met_subgame |= isinstance(node.step, Subgame | InSubgame)
            for row in node.level.rows:
                self.moves_read += len(row)
                for move in row:
                    if isinstance(move, Move) and move.rewards:
                        self.reward_names.update(dict.fromkeys(move.rewards))
        return node.level


def amounts(at: Position, move: Move) -> tuple[float, dict[str, float]]:
    """The duration and the rewards of one of a position's moves. In a subgame it takes no time."""
    is_free = at.around or isinstance(at.node.step, Subgame)
    try:
        duration = 0.0 if is_free else nearest_float(move.duration)
        rewards = {name: nearest_float(amount) for name, amount in move.rewards.items()}
        if not duration >= 0 or any(map(math.isnan, rewards.values())):
            raise ValueError("is a formula, or a negative duration")
    except (TypeError, ValueError) as reason:
        place = f"in state {show(at.state)}, an amount of {show(move)}"
        raise MarkovGamesError(f"{place} {reason}") from None
    return duration, rewards


def _subgame_of(node: _Node) -> Subgame:
    assert isinstance(node.step, Subgame)
    return node.step


def _possible(moves: list[Move]) -> Row:
    chances = [to_float(read_number(move.probability)) for move in moves]
    if min(chances, default=0) < -ROW_TOLERANCE or not abs(sum(chances) - 1) <= ROW_TOLERANCE:
        raise MarkovGamesError(
            f"the probabilities must be numbers from 0 to 1 that sum to 1, not {show(chances)}"
        )
    possible = [move for move, chance in zip(moves, chances) if chance > 0]
    return Row(possible, [chance for chance in chances if chance > 0])
