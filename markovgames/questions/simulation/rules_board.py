"""Playing straight from the rules, for a game that is too large to explore.

When games come to states whose moves are unknown, just that *piece* of the game is explored. A
row is then the same as in the whole chain, so a seed gives the same games either way, unless one
falls into a trap.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Vector, csr
from markovgames.chains.chain import Chain
from markovgames.chains.models import as_chain
from markovgames.questions.play.policies import Rules
from markovgames.questions.posing.derived import durations_of
from markovgames.questions.posing.request import Request
from markovgames.questions.simulation.boards import (
    PLAYING,
    TRAPPED,
    Dealer,
    Decision,
    Moves,
    decision_at,
)
from markovgames.questions.simulation.on_rules import KEPT_EDGES, OnRules
from markovgames.rules.states import State

PIECE_COST, EDGE_COST = 100_000, 100  # in units of the work limit
# Each piece has its overhead. So where states have few moves, and play is likely to come to the
# next ones, a piece looks ahead until it has this many states.
FEW_MOVES, LOOK_AHEAD = 3, 64
TRAP_STATES = 2000  # the largest trap that is recognised
FIRST_TRAP_CHECK = 256  # moves; it is repeated whenever their number has doubled
UNKNOWN = -1


class _Columns:
    """Named arrays of one length, to which rows are appended. What a row lacks is 0."""

    def __init__(self) -> None:
        self.arrays: dict[str, Vector] = {}
        self.length = 0

    def __getitem__(self, name: str) -> Vector:
        return self.arrays[name]

    def append(self, rows: int, columns: dict[str, Vector]) -> None:
        end = self.length + rows
        for name, values in columns.items():
            self.arrays.setdefault(name, np.zeros(0, values.dtype))
        for name, array in self.arrays.items():
            if len(array) < end:
                self.arrays[name] = np.append(array, np.zeros(2 * end - len(array), array.dtype))
            self.arrays[name][self.length : end] = columns.get(name, 0)
        self.length = end


class RulesBoard(OnRules):
    """The `Board` of a game's rules, played under a policy."""

    def __init__(self, request: Request, policy: Rules) -> None:
        super().__init__(request, policy)
        self._memory = budget.MemoryWatch(f"playing {type(self._game).__name__}")
        self._forget()

    def _forget(self) -> None:
        self._states: list[State] = []  # by position: those that play has come to
        self._positions: dict[State, int] = {}
        self._by_position = _Columns()  # its status, and the begin and end of its row
        self._rows: dict[State, tuple[int, int]] = {}  # of every state that has been explored
        self._by_edge, self._rewards = _Columns(), _Columns()
        self._successors: list[State] = []  # by edge
        self._pieces: list[tuple[int, Chain]] = []  # each with the number of its first edge
        self._rounds = 0
        self._met = 0  # how many states play had come to at the last review

    @property
    def status(self) -> Indices:
        return self._by_position["status"]

    def begin(self, games: int, random: np.random.Generator) -> Indices:
        states, drawn = self._starts(games, random)
        return self._place(states)[drawn]

    def advance(self, positions: Indices, random: np.random.Generator) -> Moves:
        self._find_rows(np.unique(positions[self._by_position["end"][positions] == 0]))
        begin, end = (self._by_position[name][positions] for name in ("begin", "end"))
        edges = Dealer(self._by_edge["running"], self._rounds).draw(begin, end, random)
        leads_to = self._by_edge["leads to"]
        untried = np.unique(edges[leads_to[edges] == UNKNOWN])
        leads_to[untried] = self._place([self._successors[edge] for edge in untried.tolist()])
        rewards = {name: column[edges] for name, column in self._rewards.arrays.items()}
        return Moves(edges, leads_to[edges], self._by_edge["duration"][edges], rewards)

    def review(self, positions: Indices, moves: int, last: bool) -> Indices:
        is_due = moves >= FIRST_TRAP_CHECK and moves.bit_count() == 1
        is_circling, self._met = self._met == len(self._states), len(self._states)
        if last or (is_due and is_circling):
            self._look_for_traps(positions[self.status[positions] == PLAYING])
        if self._by_edge.length <= KEPT_EDGES:
            return positions
        states, status = list(self.states(positions)), self.status[positions]
        self._forget()
        positions = self._place(states)
        self.status[positions] = status
        return positions

    def states(self, positions: Indices) -> Iterable[State]:
        return map(self._states.__getitem__, positions.tolist())

    def decision(self, edge: int) -> Decision:
        first, piece = self._pieces[bisect_right(self._pieces, edge, key=lambda each: each[0]) - 1]
        return decision_at(piece, edge - first)

    def _seen(self) -> list[State]:
        return [*self._states, *self._successors]

    def _place(self, states: list[State]) -> Indices:
        """The positions of these states. A new one gets the next."""
        new = [state for state in dict.fromkeys(states) if state not in self._positions]
        self._positions.update(zip(new, count(len(self._states))))
        self._states += new
        unexplored = np.zeros(len(new), np.int64)
        status = np.array([*map(self._status, new)], np.int8)
        self._by_position.append(
            len(new), {"status": status, "begin": unexplored, "end": unexplored}
        )
        return np.array([*map(self._positions.__getitem__, states)], csr.INDEX)

    def _status(self, state: State) -> int:
        return self._status_of(state, goes_on=state in self._rows)

    def _find_rows(self, positions: Indices) -> None:
        states = list(self.states(positions))
        if unexplored := [state for state in states if state not in self._rows]:
            is_narrow = self._by_edge.length <= FEW_MOVES * len(self._rows)
            self._add(self._piece(unexplored, LOOK_AHEAD * is_narrow, again=False))
        if states:
            begin, end = np.array([self._rows[state] for state in states]).T
            self._by_position["begin"][positions], self._by_position["end"][positions] = begin, end

    def _piece(self, states: list[State], size: int, again: bool) -> Chain:
        """The chain of these states and, up to `size` in all, of those that follow, with every
        other state terminal. States that have been explored are included only `again`."""
        inside = dict.fromkeys(states, 1)

        def is_outside(state: State) -> bool:
            wanted = len(inside) < size and (again or state not in self._rows)
            if wanted and self._status(state) == PLAYING:
                inside[state] = 1
            return state not in inside

        with budget.limits(max_states=csr.MAX_INDEX):
            piece = as_chain(self._game, dict(inside), is_outside, trace=False)
        piece = self._with_choices_made(piece)
        self.work += PIECE_COST + EDGE_COST * len(piece.indices)
        self._memory.check()
        return piece

    def _add(self, piece: Chain) -> None:
        dealer, first, edges = Dealer.of(piece), self._by_edge.length, len(piece.indices)
        states, bounds = list(piece.states), (first + piece.indptr.astype(np.int64)).tolist()
        for number in np.flatnonzero(~piece.terminal).tolist():
            self._rows[states[number]] = bounds[number], bounds[number + 1]
        self._successors += map(states.__getitem__, piece.indices.tolist())
        columns = {"running": dealer.running, "duration": durations_of(piece).floats}
        self._by_edge.append(edges, columns | {"leads to": np.full(edges, UNKNOWN, csr.INDEX)})
        self._rewards.append(edges, {name: each.floats for name, each in piece.rewards.items()})
        self.reward_names |= dict.fromkeys(piece.rewards)
        self._pieces.append((first, piece))
        self._rounds = max(self._rounds, dealer.rounds)
        self.has_chance = self._rounds > 0 or self.has_chance

    def _look_for_traps(self, playing: Indices) -> None:
        """Explore on from where most games are. If nothing there ever stops, it is a trap."""
        while len(playing):
            state = self._states[np.bincount(playing).argmax()]
            piece = self._piece([state], TRAP_STATES, again=True)
            reached = Request(replace(piece, start=state)).pose().reached()
            if (reached & piece.terminal).any():
                return
            trap = self._place(
                [piece.states[number] for number in np.flatnonzero(reached).tolist()]
            )
            self.status[trap] = TRAPPED
            playing = playing[self.status[playing] == PLAYING]
