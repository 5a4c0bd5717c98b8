"""From rules to a `Chain` by calling them in every state, a batch of whole steps at a time."""

import gc
import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from markovgames import budget
from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.pieces import Pieces
from markovgames.progress import Progress
from markovgames.rules.game import Game
from markovgames.rules.reader import Rest, is_possible
from markovgames.rules.states import State, is_hashable
from markovgames.spaces import guards
from markovgames.spaces.sharing import Sharing
from markovgames.spaces.unfolding import Batch, Piece
from markovgames.spaces.unfolding import Stop as Stop

BATCH_MOVES = 8192
FEW_MOVES = 512  # a batch of so few would be mostly overhead
CHECK_EVERY = 8  # batches, between looks at the memory
BYTES_PER_MOVE = 48  # that putting the pieces together takes on top of the pieces


class PlainExplorer:
    """Explores by calling the rules in every state. It can be paused, and then goes on.

    States for which `stop` is true count as endings.

    Attributes:
        states: The starts, and then the game's own states that have been found so far.
        own_done: How many of `states` have had their steps read.
        met_subgame: Whether any of those steps played a subgame.
    """

    def __init__(self, game: Game, starts: Sequence[State], stop: Stop, seats: int = 2) -> None:
        self.game, self.starts, self.stop = game, starts, stop
        self.states = list(starts)
        self.own_done = 0
        self.met_subgame = False
        self._numbers: dict[State, int] = defaultdict(itertools.count().__next__)
        for start in starts:
            self._numbers[start]
        self._seats, self._sharing = seats, Sharing(game, stop, seats)
        self._pieces = Pieces()
        self._memory, self._growth = guards.memory_watch(game), guards.GrowthWatch()
        self._batches = 0

    @property
    def finished(self) -> bool:
        return self.own_done == len(self.states)

    @property
    def done(self) -> int:
        """How many states have been read, counting those in the middle of a step."""
        return self._pieces.nodes

    @property
    def found(self) -> int:
        """How many states have been found, counting those in the middle of a step."""
        return self.done + len(self.states) - self.own_done

    @property
    def moves(self) -> int:
        """How many moves have been read."""
        return self._pieces.moves

    def run(self, progress: Progress, pause: Callable[[], bool] | None = None) -> None:
        """Explore to the end, or until `pause`, which is asked after each batch, says so."""
        while not self.finished:
            try:
                piece = self._sharing.next_piece(self.states, self.own_done, self.moves)
                self._take(piece or self._next_batch().piece())
            except RecursionError:  # in hashing or comparing states
                raise guards.endless_growth(self.states[-1]) from None
            self._check_limits()
            progress.update(self.found)
            if pause and pause():
                return

    def close(self) -> None:
        """End any worker processes."""
        self._sharing.close()

    def chain(self) -> Chain:
        """The chain in breadth-first order, not yet validated and without payoffs.

        If exploring has not finished, the states that wait are terminal and come last, after the
        first `done`.
        """
        return self._pieces.chain(self.states, len(self.starts), self._sharing.may_copy)

    def _next_batch(self) -> Batch:
        """If the batch runs out of states after a few moves, it goes on with those they reach."""
        batch, states, numbers = (
            Batch(self.game, self.stop, self._seats),
            self.states,
            self._numbers,
        )
        targets, done, looked_at = batch.targets, self.own_done, 0
        for looks in itertools.count():
            for state in states[done : done + BATCH_MOVES]:
                batch.add(state)
                done += 1
                if len(targets) >= BATCH_MOVES:
                    return batch
            if done < len(states) or len(targets) - looked_at > FEW_MOVES:
                break
            for move, state in enumerate(targets[looked_at:], looked_at):
                is_new = type(state) is not Rest and is_hashable(state) and state not in numbers
                if is_new and is_possible(batch.chances[move]):
                    numbers[state]
                    states.append(state)
            if done == len(states):
                break
            looked_at = len(targets)
            if not looks % 4:
                self._growth.check(states[-1:])
        return batch

    def _take(self, piece: Piece) -> None:
        known, reached = len(self._numbers), piece.reached
        numbers = np.fromiter(map(self._numbers.__getitem__, reached), csr.INDEX, len(reached))
        self.states += itertools.compress(reached, (numbers >= known).tolist())
        self._pieces.add(piece, numbers)
        self.own_done += len(piece.roots)
        self.met_subgame |= piece.has_subgame

    def _check_limits(self) -> None:
        """By default only the game's own states count, and the memory limits the others."""
        given = budget.current().max_states
        if (self.found if given else len(self.states)) > (most := given or budget.FEW_STATES):
            raise guards.too_many_states(self.game, most, self.states[-1])
        self._growth.check(self.states[-1:])
        self._batches += 1
        if not self._batches % CHECK_EVERY:
            waiting = len(self.states) - self.own_done
            self._growth.check(self.states[: self.own_done - 1 : -max(1, waiting // 7)])
            gc.collect(0)
            self._memory.check(BYTES_PER_MOVE * self.moves)
