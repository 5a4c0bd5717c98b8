"""Playing a large game that has subgames, one position at a time.

A turn of Yahtzee has 1,681 positions, of which a game passes five. So no piece of the game is
explored here. A subgame's own steps are read once, in its own terms, and serve all its turns.
The moves are those of the flattened game, so a seed gives the same games as on its chain.
"""

import contextlib
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Reals, csr
from markovgames.chains.chain import Chain, Choices
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.numbers.reading import nearest_float
from markovgames.questions.play.plans import PlayedChain
from markovgames.questions.play.policies import Rules
from markovgames.questions.posing.request import Request
from markovgames.questions.simulation.boards import PLAYING, Decision, Moves
from markovgames.questions.simulation.on_rules import KEPT_EDGES, OnRules
from markovgames.rules.blame import failure_in
from markovgames.rules.game import Game, has_payoff
from markovgames.rules.reader import Level, Rest, as_move, read_level, seat_of, seated
from markovgames.rules.states import After, State, is_hashable
from markovgames.rules.steps import CHANCE, Move
from markovgames.rules.subgames import Subgame

MOVE_COST = 2000  # in units of the work limit
DEEPEST = 200  # subgames within each other
PROBED_MOVES = 300
LARGE_TURNS = 1000  # edges seen in those moves; exploring such a game would take many seconds


class Probe(NamedTuple):
    """What the first moves of one game show. It may miss subgames, and players, that come later."""

    has_subgames: bool
    has_large_turns: bool
    seats: int


class _Row(NamedTuple):
    moves: list[Move]
    running: list[float]  # the sum of the chances, up to and including each move's


@dataclass(slots=True, eq=False)
class _Node:
    """A state of a game or subgame, in that game's own terms. It has no step if it is an ending."""

    state: State
    step: object
    level: Level | None = None  # of a subgame, its opening
    rows: dict[int, _Row] = field(default_factory=dict)
    rests: dict[Rest, "_Node"] = field(default_factory=dict)


class _Position(NamedTuple):
    around: tuple[_Node, ...]  # the nodes whose subgames are being played, the outermost first
    node: _Node

    @property
    def state(self) -> State:
        """As the flattened game calls it."""
        state = self.node.state
        for outer in reversed(self.around):
            state = After(outer.state, state)
        return state


class SubgameBoard(OnRules):
    """A `Board` on which a game that goes on has its own number as its position.

    `seats` is the number of players that is assumed, and `seats_met` how many have decided or
    been paid.
    """

    def __init__(self, request: Request, policy: Rules, seats: int = 2) -> None:
        super().__init__(request, policy)
        self.seats = self.seats_met = seats
        self._memory = budget.MemoryWatch(f"playing {type(self._game).__name__}")
        self._nodes: dict[object, dict[State, _Node]] = defaultdict(dict)  # by game and state
        self._edges = 0  # in those nodes
        self._decisions: list[Decision] = []

    def probe(self) -> Probe:
        """What one game shows in its first moves, if it takes its actions in turn."""
        random, met = np.random.default_rng(0), False
        with contextlib.suppress(MarkovGamesError):  # which playing in earnest will raise again
            self.begin(1, random)
            for count in range(PROBED_MOVES):
                if self.status[0] != PLAYING or self._edges > LARGE_TURNS * (1 if met else 10):
                    break
                met |= isinstance(self._games[0].node.step, Subgame)
                level = self._seated(self._games[0])
                self._move(0, count % len(level.rows), random.random())
        return Probe(met, met and self._edges > LARGE_TURNS, self.seats_met)

    def begin(self, games: int, random: np.random.Generator) -> Indices:
        states, drawn = self._starts(games, random)
        self.status = np.full(2 * games, PLAYING, np.int8)
        self._endings: dict[State, int] = {}  # with their positions, which come after the games'
        self._games = [_Position((), _Node(None, None))] * games
        self._at = np.arange(games)
        for game, start in enumerate(drawn.tolist()):
            self._arrive(game, (), states[start])
        return self._at.copy()

    def advance(self, positions: Indices, random: np.random.Generator) -> Moves:
        games, count = positions.tolist(), len(positions)
        rows, draws = self._choose(games, random.random(count).tolist())
        durations, rewards = np.zeros(count), defaultdict[str, Reals](lambda: np.zeros(count))
        for i, game in enumerate(games):
            at = self._games[game]
            move = self._move(game, rows[i], draws[i])
            try:
                if not (at.around or isinstance(at.node.step, Subgame)):
                    durations[i] = nearest_float(move.duration)
                for name, amount in move.rewards.items():
                    rewards[name][i] = nearest_float(amount)
            except (TypeError, ValueError) as reason:
                raise MarkovGamesError(f"in {show(move)} an amount {reason}") from None
        self.work += MOVE_COST * count
        return Moves(np.arange(count), self._at[positions], durations, rewards)

    def review(self, positions: Indices, moves: int, last: bool) -> Indices:
        if self._edges > KEPT_EDGES:
            self._memory.check()
            self._nodes.clear()
            self._edges = 0
        return positions

    def states(self, positions: Indices) -> Iterable[State]:
        endings, games = list(self._endings), self._games
        return [
            games[each].state if each < len(games) else endings[each - len(games)]
            for each in positions.tolist()
        ]

    def decision(self, edge: int) -> Decision:
        return self._decisions[edge]

    def own_states(self, most: int) -> list[State]:
        """Some of the outer game's states in which its rules were asked."""
        return list(islice(self._nodes[None], most))

    def _seen(self) -> list[State]:
        return [*self._endings, *self._nodes[None]]

    def _choose(self, games: list[int], draws: list[float]) -> tuple[list[int], list[float]]:
        """The row that each game takes. What is left of its draw is to pick the move."""
        rows, self._decisions = [0] * len(games), [None] * len(games)
        deciding = defaultdict[State, list[int]](list)
        for i, game in enumerate(games):
            if self._level((at := self._games[game]).node).player != CHANCE:
                deciding[at.state].append(i)
        if not deciding:
            return rows, draws
        levels = [self._seated(self._games[games[each[0]]]) for each in deciding.values()]
        for level, mix, members in zip(
            levels, self._mixes(list(deciding), levels), deciding.values()
        ):
            running = [0.0, *accumulate(mix.values())]
            actions, self.has_chance = list(mix), self.has_chance or len(mix) > 1
            for i in members:
                k = min(bisect_right(running, draws[i]), len(mix)) - 1
                draws[i] = (draws[i] - running[k]) / mix[actions[k]]
                rows[i] = level.rows[actions[k]]  # type: ignore[call-overload]
                self._decisions[i] = level.player, level.actions[actions[k]]
        return rows, draws

    def _seated(self, at: _Position) -> Level:
        """The decision as the outer game sees it. In place of each row stands its number."""
        own = self._level(at.node)
        level = Level(own.player, own.actions, list(range(len(own.rows))), [])  # type: ignore[arg-type]
        for depth in reversed(range(len(at.around))):
            first = seat_of(at.around[depth].step)  # type: ignore[arg-type]
            level = Level(*seated(level, first, 2 if depth else self.seats), [])
        self.seats_met = max(self.seats_met, level.player + 1)
        return level

    def _mixes(self, states: list[State], levels: Sequence[Level]) -> list[dict[int, float]]:
        """The policy's chance of each action that it plays, read on a chain of bare decisions."""
        first = csr.offsets(np.array([len(level.actions) for level in levels]))
        players = np.array([level.player for level in levels], np.int8)
        choices = Choices(first, players, [each for level in levels for each in level.actions])
        indptr, certain = np.arange(first[-1] + 1), Numbers(np.ones(first[-1]))
        never = np.zeros(len(states), bool)
        bare = Chain(states, indptr, csr.row_of_each(first), certain, never, choices=choices)
        played = self._with_choices_made(bare)
        assert isinstance(played, PlayedChain) and played.origins is not None
        mixes: list[dict[int, float]] = [{} for _ in states]
        actions = played.origins - first[played.indices]
        columns = played.indices, actions, played.probabilities
        for state, action, chance in zip(*(column.tolist() for column in columns)):
            mixes[state][action] = chance
        return mixes

    def _move(self, game: int, row: int, draw: float) -> Move:
        around, node = at = self._games[game]
        try:
            moves, running = node.rows.get(row) or self._read_row(node, row)
            move = moves[min(bisect_right(running, draw), len(moves) - 1)]
            if isinstance(node.step, Subgame):
                around = (*around, node)
            if type(rest := move.state) is Rest:
                following = node.rests.get(rest) or _Node(rest.state, rest.step)
                self._games[game] = _Position(around, node.rests.setdefault(rest, following))
            else:
                self._arrive(game, around, move.state)
        except Exception as error:
            raise failure_in(at.state, error) from error
        if len(around) > DEEPEST:
            raise LimitError("subgames nest without end")
        return move

    def _arrive(self, game: int, around: tuple[_Node, ...], state: State) -> None:
        """At one of the own states of the innermost game."""
        if not around and (status := self._status_of(state)) != PLAYING:
            if state not in self._endings:
                self.seats_met = max(self.seats_met, self._seats_paid(state))
            position = self._endings.setdefault(state, len(self._games) + len(self._endings))
            self._at[game], self.status[[game, position]] = position, status
            return
        subgame = around[-1].step if around else None
        inner = subgame.game if isinstance(subgame, Subgame) else None
        node = self._node(inner, state)
        if node.step is None and isinstance(subgame, Subgame):  # the step around it goes on
            node = _Node(After(around[-1].state, state), subgame.following(state))
            around = around[:-1]
        self._games[game] = _Position(around, node)

    def _seats_paid(self, state: State) -> int:
        is_paid = has_payoff(self._game) and self._game.is_over(state)
        payoff = self._game.payoff(state) if is_paid else None
        return len(payoff) if isinstance(payoff, tuple | list) else 0

    def _node(self, inner: Game | None, state: State) -> _Node:
        nodes = self._nodes[inner] if is_hashable(inner) else {}
        if (node := nodes.get(state)) is None:
            rules = self._game if inner is None else inner
            is_over = inner is not None and inner.is_over(state)
            node = nodes[state] = _Node(state, None if is_over else rules.step(state))
            if node.step is None and not is_over:
                raise MarkovGamesError(f"step returned None in state {show(state)}")
            self._edges += 1
        return node

    def _level(self, node: _Node) -> Level:
        if node.level is None:
            step = node.step.opening() if isinstance(node.step, Subgame) else node.step
            try:
                node.level = read_level(node.state, step)
            except Exception as error:
                raise failure_in(node.state, error) from error
            self._edges += sum(map(len, node.level.rows))
        return node.level

    def _read_row(self, node: _Node, row: int) -> _Row:
        moves = list(map(as_move, self._level(node).rows[row]))
        chances = [nearest_float(move.probability) for move in moves]
        if min(chances, default=0) < -ROW_TOLERANCE or not abs(sum(chances) - 1) <= ROW_TOLERANCE:
            raise MarkovGamesError(
                f"the probabilities must be numbers from 0 to 1 that sum to 1, not {show(chances)}"
            )
        possible = [(move, chance) for move, chance in zip(moves, chances) if chance > 0]
        total = math.fsum(chance for _, chance in possible)
        running = list(accumulate(chance / total for _, chance in possible))
        self.reward_names |= {name: None for move in moves for name in move.rewards}
        self.has_chance |= len(possible) > 1
        node.rows[row] = _Row([move for move, _ in possible], running)
        return node.rows[row]
