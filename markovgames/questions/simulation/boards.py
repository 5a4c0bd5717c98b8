"""Moving many games at once over a chain. A game's *position* is the number of its state."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from markovgames.arrays import Indices, Reals, csr
from markovgames.chains.chain import Chain
from markovgames.chains.weights import choose_arithmetic
from markovgames.questions.play.plans import PlayedChain
from markovgames.questions.posing.derived import durations_of
from markovgames.questions.posing.query import Query
from markovgames.rules.states import State, states_at
from markovgames.solvers.graph.structure import LEAVES

# How play stands in a state: it goes on, has reached the target, has stopped somewhere else, or
# is caught in a trap, from which it can never stop.
PLAYING, FINISHED, STOPPED, TRAPPED = range(4)
Decision: TypeAlias = tuple[int, Hashable] | None  # a player, and the action that they took


class Moves(NamedTuple):
    """One move of each of several games."""

    edges: Indices
    positions: Indices  # where they lead
    durations: Reals
    rewards: Mapping[str, Reals]


class Board(Protocol):
    """What games are played on: a whole chain, or the rules as far as play has needed them."""

    work: float  # done so far beyond the moves themselves, in units of the work limit

    @property
    def status(self) -> Indices:
        """By position: PLAYING, FINISHED, STOPPED or TRAPPED."""

    @property
    def reward_names(self) -> Iterable[str]: ...

    @property
    def has_chance(self) -> bool:
        """Whether some move has more than one outcome."""

    def begin(self, games: int, random: np.random.Generator) -> Indices:
        """The first position of each game."""

    def advance(self, positions: Indices, random: np.random.Generator) -> Moves:
        """Draw a move from each of these positions, in all of which play goes on."""

    def review(self, positions: Indices, moves: int, last: bool) -> Indices:
        """A chance to tidy up after so many moves. Returns the games' positions from now on."""

    def states(self, positions: Indices) -> Iterable[State]: ...

    def decision(self, edge: int) -> Decision:
        """The choice behind an edge of the latest moves."""


def bisect_rows(running: Reals, begin: Indices, end: Indices, drawn: Reals) -> Indices:
    """For each row, from `begin` up to `end`, the entry that its random number falls in.

    `running` has, by entry, the sum of the chances in its row, up to and including its own.
    """
    low, high = begin, end - 1
    for _ in range(int((high - low).max(initial=0)).bit_length()):
        middle = low + (high - low >> 1)
        beyond = (running[middle] <= drawn) & (middle < high)
        low, high = np.where(beyond, middle + 1, low), np.where(beyond, high, middle)
    return low


def _running_chances(chain: Chain) -> Reals:
    """Summed within each row by doubling. One sum over all rows would lose small chances."""
    lengths = np.diff(chain.indptr)
    running = chain.probabilities / np.repeat(chain.totals, lengths)
    place = np.arange(len(chain.indices)) - np.repeat(chain.indptr[:-1], lengths)
    for shift in (1 << k for k in range(int(lengths.max() - 1).bit_length())):
        running[shift:] += running[:-shift] * (place[shift:] >= shift)
    return running


class ChainBoard:
    """The `Board` of a chain whose choices have all been made."""

    work = 0.0

    def __init__(self, query: Query) -> None:
        choose_arithmetic(False, None, query.chain)  # which refuses formulas
        self.query, self._chain = query, query.chain
        self._running = _running_chances(query.chain)
        self._durations = durations_of(query.chain).floats
        kinds = [query.target, query.stop, query.analyse()[1] & LEAVES == 0]
        self.status = np.select(kinds, [FINISHED, STOPPED, TRAPPED], PLAYING).astype(np.int8)
        self.reward_names = list(dict.fromkeys([*self._chain.rewards, *self._chain.state_rewards]))
        self.has_chance = self._chain.continuous or bool(np.diff(self._chain.indptr).max() > 1)

    def __reduce__(self) -> tuple[object, ...]:
        return ChainBoard, (self.query,)

    def begin(self, games: int, random: np.random.Generator) -> Indices:
        start = self.query.require_start()
        positions = np.full(games, start, csr.INDEX)
        if start < len(self.query.original):
            return positions
        return self._chain.indices[self._draw(positions, random)]  # from a start distribution

    def advance(self, positions: Indices, random: np.random.Generator) -> Moves:
        chain, edges = self._chain, self._draw(positions, random)
        # In continuous time, a duration is the mean of an exponential stay, and so is what the
        # state pays during it.
        stretch = random.standard_exponential(len(edges)) if chain.continuous else 1
        rewards = {name: column.floats[edges] for name, column in chain.rewards.items()}
        for name, column in chain.state_rewards.items():
            rewards[name] = rewards.get(name, 0) + column.floats[positions] * stretch
        return Moves(edges, chain.indices[edges], self._durations[edges] * stretch, rewards)

    def review(self, positions: Indices, moves: int, last: bool) -> Indices:
        return positions

    def states(self, positions: Indices) -> Iterable[State]:
        return states_at(self.query.original.states, positions)

    def decision(self, edge: int) -> Decision:
        return self._chain.action_of(edge) if isinstance(self._chain, PlayedChain) else None

    def _draw(self, positions: Indices, random: np.random.Generator) -> Indices:
        indptr, drawn = self._chain.indptr, random.random(len(positions))
        return bisect_rows(self._running, indptr[positions], indptr[positions + 1], drawn)
