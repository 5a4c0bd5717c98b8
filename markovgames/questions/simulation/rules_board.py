"""Playing straight from the rules, for a game that is too large to explore.

A move is drawn in two stages: an action, by the policy, and then one of its outcomes. Both use one
random number, as a move on the game's chain does. So a seed gives the same games either way, unless
one falls into a trap. Each table of chances is filled in when a game first needs it.
"""

import contextlib
import gc
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Reals, Vector, csr
from markovgames.chains.chain import Chain, Choices
from markovgames.chains.models import default_start
from markovgames.dice import Die
from markovgames.errors import MarkovGamesError, OpenChoiceError, show
from markovgames.numbers.column import Numbers
from markovgames.questions.play.policies import Rules, with_policy
from markovgames.questions.posing import selection
from markovgames.questions.posing.request import Request
from markovgames.questions.simulation.boards import (
    FINISHED,
    PLAYING,
    STOPPED,
    TRAPPED,
    Decision,
    Moves,
    bisect_rows,
)
from markovgames.questions.simulation.positions import Offer, Position, PositionReader, amounts
from markovgames.rules.blame import blame
from markovgames.rules.game import Game, has_payoff, prepare
from markovgames.rules.reader import Rest
from markovgames.rules.states import After, State
from markovgames.rules.steps import CHANCE, Move

POSITION_COST, EDGE_COST = 1000, 15  # in units of the work limit
KEPT_EDGES = 2_000_000  # beyond these, the board forgets all that it knows of the game
TRAP_STATES, TRAP_BATCH = 2000, 64  # the largest trap that is recognised, and a step of the search
FIRST_TRAP_CHECK = 256  # moves; it is repeated whenever their number has doubled
PROBED_MOVES = 300
LARGE_TURNS = 1000  # edges seen in those moves; exploring such a game would take many seconds
UNKNOWN = -1


class Probe(NamedTuple):
    """What the first moves of one game show. It may miss subgames that come later."""

    has_subgames: bool
    has_large_turns: bool


def _with_room(array: Vector, length: int, filler: int = 0) -> Vector:
    """The array, made longer if it has fewer entries than this."""
    if len(array) >= length:
        return array
    return np.append(array, np.full(2 * length - len(array), filler, array.dtype))


class _Lotteries:
    """A growing table. Each key, a small whole number, gets a row of entries with their chances."""

    def __init__(self) -> None:
        self.size = 0  # the entries so far
        self.longest = 0  # of the rows
        self._running = np.zeros(0)  # by entry: the chances of its row, up to and including its own
        self._begin, self._end = np.zeros((2, 0), np.int64)  # by key; 0 while it has no row

    def lacking(self, keys: Indices) -> list[int]:
        """Those that have no row yet, each once."""
        room = int(keys.max()) + 1
        self._begin, self._end = _with_room(self._begin, room), _with_room(self._end, room)
        return sorted(set(keys[self._end[keys] == 0].tolist()))

    def add(self, keys: list[int], rows: list[list[float]]) -> None:
        """The chances for keys that were `lacking`. Their entries get the next numbers."""
        lengths = np.array(list(map(len, rows)))
        self._end[keys] = ends = self.size + np.cumsum(lengths)
        self._begin[keys] = ends - lengths
        self._running = _with_room(self._running, ends[-1])
        self._running[self.size : ends[-1]] = [total for row in rows for total in accumulate(row)]
        self.size, self.longest = int(ends[-1]), max(self.longest, int(lengths.max()))

    def entries(self, keys: Indices) -> Indices:
        """Of all these rows."""
        return np.concatenate(list(map(np.arange, self._begin[keys], self._end[keys])))

    def draw(self, keys: Indices, drawn: Reals) -> tuple[Indices, Reals]:
        """The entry that each random number falls in, and how far into it: a new such number."""
        begin = self._begin[keys]
        if self.longest == 1:
            return begin, drawn
        entries = bisect_rows(self._running, begin, self._end[keys], drawn)
        before = np.where(entries > begin, self._running[entries - 1], 0)
        return entries, (drawn - before) / (self._running[entries] - before)


class _Action(NamedTuple):
    position: Position
    row: int
    decision: Decision


class RulesBoard:
    """The `Board` of a game's rules, played under a policy.

    `seats` is the number of players that is assumed, and `seats_met` how many have decided or
    been paid so far. In a subgame, player 1 has the seat after player 0's, or else the first.
    """

    def __init__(self, request: Request, policy: Rules, seats: int = 2) -> None:
        assert isinstance(request.model, Game)
        prepare(request.model)
        self._request, self._game, self._policy = request, request.model, policy
        self._is_target, self._is_avoided = (
            None if states is None else selection.predicate(states, request.model)
            for states in (request.target, request.avoid)
        )
        self.reader = PositionReader(request.model, seats)
        self.reward_names = self.reader.reward_names
        self.seats_met, self.has_ended = 0, False
        self.work, self.has_chance = 0.0, False
        self._memory = budget.MemoryWatch(f"playing {type(self._game).__name__}")
        self._forget()

    def _forget(self) -> None:
        self._numbers: dict[State, int] = {}
        self._positions: list[Position] = []
        self.status = np.zeros(0, np.int8)
        self._actions_of, self._actions = _Lotteries(), list[_Action]()  # for each position
        self._edges_of = _Lotteries()  # for each action
        self._action_of, self._moves = list[_Action](), list[Move]()  # by edge
        # By edge, once a game has taken it:
        self._leads_to, self._durations = np.zeros(0, csr.INDEX), np.zeros(0)
        self._rewards: dict[str, Reals] = defaultdict(lambda: np.zeros(len(self._durations)))
        self._reviewed = 0  # how many positions there were at the last review

    def probe(self) -> Probe:
        """What one game shows in its first moves, if it takes its actions in turn."""
        reader, random = self.reader, np.random.default_rng(0)
        with contextlib.suppress(MarkovGamesError):  # which playing in earnest will raise again
            at = self._positions[self.begin(1, random)[0]]
            for count in range(PROBED_MOVES):
                most = LARGE_TURNS if reader.met_subgame else 10 * LARGE_TURNS
                if reader.moves_read > most or self._status_of(at.state) != PLAYING:
                    break
                rows = reader.offer(at).rows
                moves, chances = reader.row(at, rows[count % len(rows)])
                at = reader.after(at, moves[np.argmax(np.cumsum(chances) > random.random())])
        return Probe(reader.met_subgame, reader.met_subgame and reader.moves_read > LARGE_TURNS)

    def begin(self, games: int, random: np.random.Generator) -> Indices:
        own = default_start(self._game)
        start = own if self._request.start is None else self._request.start
        has_dice_as_states = isinstance(own, Die) and isinstance(start, Die)
        if has_dice_as_states or not selection.is_distribution(start):
            return np.full(games, self._place(Position.of(start)), csr.INDEX)
        states, chances = selection.start_chances(dict(start.items()))
        running = np.cumsum(chances.floats / chances.floats.sum())
        drawn = np.searchsorted(running[:-1], random.random(games), side="right")
        return np.array([self._place(Position.of(state)) for state in states], csr.INDEX)[drawn]

    def advance(self, positions: Indices, random: np.random.Generator) -> Moves:
        self._find_actions(positions)
        actions, drawn = self._actions_of.draw(positions, random.random(len(positions)))
        self._find_edges(actions)
        edges, _ = self._edges_of.draw(actions, drawn)
        self._follow(edges)
        self.has_chance |= self._actions_of.longest > 1 or self._edges_of.longest > 1
        rewards = {name: column[edges] for name, column in self._rewards.items()}
        return Moves(edges, self._leads_to[edges], self._durations[edges], rewards)

    def review(self, positions: Indices, moves: int, last: bool) -> Indices:
        gc.collect(0)  # the garbage of the rules, as Python is not collecting any by itself
        is_due = moves >= FIRST_TRAP_CHECK and moves.bit_count() == 1
        is_circling, self._reviewed = self._reviewed == len(self._positions), len(self._positions)
        if not is_circling:
            self._memory.check()
        if last or (is_due and is_circling):
            self._look_for_traps(positions[self.status[positions] == PLAYING])
        if self.reader.moves_read > KEPT_EDGES:
            self.reader.forget()
        elif len(self._moves) <= KEPT_EDGES:
            return positions
        occupied, status = [self._positions[each] for each in positions], self.status[positions]
        self._forget()
        positions = np.array(list(map(self._place, occupied)), csr.INDEX)
        self.status[positions] = status
        return positions

    def states(self, positions: Indices) -> Iterable[State]:
        return [self._positions[each].state for each in positions.tolist()]

    def decision(self, edge: int) -> Decision:
        return self._action_of[edge].decision

    def states_asked(self) -> list[State]:
        """The game's own states in which the board remembers having asked the rules."""
        states = (action.position.state for action in self._actions)
        return list(dict.fromkeys(state for state in states if type(state) is not After))

    def require_plausible_names(self) -> None:
        """Refuse a target that is unlike every state that play came to, or came next to."""
        for role, states in (("target", self._request.target), ("avoid", self._request.avoid)):
            if states is not None:
                edges = zip(self._action_of, self._moves)
                ahead = (move.state for action, move in edges if not action.position.around)
                seen = [*self._numbers, *(state for state in ahead if type(state) is not Rest)]
                selection.require_like_some(self._game, states, role, seen)

    def _place(self, position: Position) -> int:
        """The number of a position. A new one gets the next."""
        state, fresh = position.state, len(self._positions)
        if (number := self._numbers.setdefault(state, fresh)) == fresh:
            self._positions.append(position)
            self.status = _with_room(self.status, fresh + 1)
            self.status[fresh] = self._status_of(state)
            self.work += POSITION_COST
        return number

    def _status_of(self, state: State) -> int:
        if type(state) is After:
            return PLAYING
        try:
            if is_over := self._game.is_over(state):
                self._count_seats_paid(state)
            if self._is_target and self._is_target(state):
                return FINISHED
            if self._is_avoided and self._is_avoided(state):
                return STOPPED
        except Exception as error:
            raise blame(error, f"the rules or the target failed in state {show(state)}") from error
        if not is_over:
            return PLAYING
        return STOPPED if self._is_target else FINISHED

    def _count_seats_paid(self, ending: State) -> None:
        self.has_ended = True
        if has_payoff(self._game) and isinstance(paid := self._game.payoff(ending), tuple | list):
            self.seats_met = max(self.seats_met, len(paid))

    def _find_actions(self, numbers: Indices) -> None:
        """Those that the policy may take in these positions. Chance counts as having one."""
        if not (new := self._actions_of.lacking(numbers)):
            return
        offers = {number: self.reader.offer(self._positions[number]) for number in new}
        deciding = [number for number, offer in offers.items() if offer.player != CHANCE]
        states = [self._positions[number].state for number in deciding]
        mixes = dict(zip(deciding, _mixes(self._policy, states, [offers[n] for n in deciding])))
        mixes = {number: mixes.get(number, {0: 1.0}) for number in new}
        self._actions_of.add(new, [list(mix.values()) for mix in mixes.values()])
        for number, (player, actions, rows) in offers.items():
            self.seats_met = max(self.seats_met, player + 1)
            for place in mixes[number]:
                decision = None if player == CHANCE else (player, actions[place])
                self._actions.append(_Action(self._positions[number], rows[place], decision))

    def _find_edges(self, numbers: Indices) -> None:
        """The outcomes of these actions."""
        if not (new := self._edges_of.lacking(numbers)):
            return
        actions = [self._actions[number] for number in new]
        rows = [self.reader.row(action.position, action.row) for action in actions]
        self._edges_of.add(new, [row.chances for row in rows])
        for action, row in zip(actions, rows):
            self._action_of += [action] * len(row.moves)
            self._moves += row.moves
            self.work += EDGE_COST * len(row.moves)
        self._leads_to = _with_room(self._leads_to, len(self._moves), UNKNOWN)
        self._durations = _with_room(self._durations, len(self._moves))
        for name, column in self._rewards.items():
            self._rewards[name] = _with_room(column, len(self._moves))

    def _follow(self, edges: Indices) -> None:
        """Find where these edges lead, and what they take and pay."""
        for edge in sorted(set(edges[self._leads_to[edges] == UNKNOWN].tolist())):
            action, move = self._action_of[edge], self._moves[edge]
            self._leads_to[edge] = self._place(self.reader.after(action.position, move))
            self._durations[edge], rewards = amounts(action.position, move)
            for name, amount in rewards.items():
                self._rewards[name][edge] = amount

    def _look_for_traps(self, playing: Indices) -> None:
        """Search on from where most games are. If nothing there ever stops, it is a trap."""
        while len(playing):
            found, searched = [int(np.bincount(playing).argmax())], 0
            while len(batch := np.array(found[searched : searched + TRAP_BATCH], csr.INDEX)):
                if (
                    len(found) > TRAP_STATES
                    or np.isin(self.status[batch], (FINISHED, STOPPED)).any()
                ):
                    return
                self._find_actions(batch)
                self._find_edges(actions := self._actions_of.entries(batch))
                self._follow(edges := self._edges_of.entries(actions))
                found += np.setdiff1d(self._leads_to[edges], found).tolist()
                searched += len(batch)
            self.status[found] = TRAPPED
            playing = playing[self.status[playing] == PLAYING]


def _mixes(policy: Rules, states: list[State], offers: Sequence[Offer]) -> list[dict[int, float]]:
    """For each state, the policy's chance of each action that it plays, by the action's place.

    Policies are read on chains, so this makes one in which every action leads back to its state.
    """
    if not states:
        return []
    first = csr.offsets(np.array([len(offer.actions) for offer in offers]))
    players = np.array([offer.player for offer in offers], np.int8)
    choices = Choices(first, players, [action for offer in offers for action in offer.actions])
    indptr, certain = np.arange(first[-1] + 1), Numbers(np.ones(first[-1]))
    never = np.zeros(len(states), bool)
    decisions = Chain(states, indptr, csr.row_of_each(first), certain, never, choices=choices)
    played = with_policy(decisions, policy, lenient=True)
    if played.choices:
        raise OpenChoiceError(
            f"a player has a choice in state {show(states[played.choices.first_deciding])}, and "
            "the game is too large to find the best one; give a policy that makes every choice, "
            'such as policy="random" (--policy random)'
        )
    assert played.origins is not None
    mixes: list[dict[int, float]] = [{} for _ in states]
    columns = played.indices, played.origins - first[played.indices], played.probabilities
    for state, place, chance in zip(*(column.tolist() for column in columns)):
        mixes[state][place] = chance
    return mixes
