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
from markovgames.errors import show
from markovgames.progress import Progress
from markovgames.rules.blame import blame
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reader import Outcome, Rest, is_possible
from markovgames.rules.states import After, State, is_hashable
from markovgames.spaces import guards
from markovgames.spaces.unfolding import Batch, Piece

BATCH_MOVES = 8192
FEW_MOVES = 512  # a batch of so few would be mostly overhead
CHECK_EVERY = 8  # batches, between looks at the memory

Stop = Callable[[State], object] | None


class PlainExplorer:
    """Explores by calling the rules in every state. It can be paused, and then goes on.

    States for which `stop` is true count as endings. It is asked once about each.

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
        self._reader = GameReader(game, seats)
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
                self._take(self._next_batch().piece())
            except RecursionError:  # in hashing or comparing states
                raise guards.endless_growth(self.states[-1]) from None
            self._check_limits()
            progress.update(self.found)
            if pause and pause():
                return

    def chain(self) -> Chain:
        """The chain in breadth-first order, not yet validated and without payoffs.

        If exploring has not finished, the states that wait are terminal and come last, after the
        first `done`.
        """
        return self._pieces.chain(self.states, len(self.starts))

    def _next_batch(self) -> Batch:
        batch, states = Batch(self.game, self._reader.seats), self.states
        outcomes, looked_at = batch.outcomes, 0
        for looks in itertools.count():
            for number in range(self.own_done, min(len(states), self.own_done + BATCH_MOVES)):
                self._add(batch, states[number])
                self.own_done += 1
                if len(outcomes) >= BATCH_MOVES:
                    return batch
            if not self.finished or len(outcomes) - looked_at > FEW_MOVES:
                break
            self._look_ahead(outcomes[looked_at:])
            looked_at = len(outcomes)
            if self.finished:
                break
            if not looks % 4:
                self._growth.check(states[-1:])
        return batch

    def _add(self, batch: Batch, state: State) -> None:
        try:
            if type(state) is After:
                step = self._reader.step(state)
            elif self.game.is_over(state) or (self.stop is not None and self.stop(state)):
                return batch.add_ending(state)
            else:
                step = self.game.step(state)
        except Exception as error:
            raise blame(error, f"the rules failed in state {show(state)}") from error
        return batch.add(state, step)

    def _look_ahead(self, outcomes: list[Outcome]) -> None:
        """Number the new states of a few outcomes, so that the batch of a narrow game goes on."""
        for each in outcomes:
            state, chance = each if isinstance(each, tuple) else (each.state, each.probability)
            if type(state) is Rest or not is_hashable(state) or state in self._numbers:
                continue
            if is_possible(chance):
                self._numbers[state]
                self.states.append(state)

    def _take(self, piece: Piece) -> None:
        known, reached = len(self._numbers), piece.reached
        numbers = np.fromiter(map(self._numbers.__getitem__, reached), csr.INDEX, len(reached))
        self.states += itertools.compress(reached, (numbers >= known).tolist())
        self._pieces.add(piece, numbers)
        self.met_subgame |= piece.has_subgame

    def _check_limits(self) -> None:
        if self.found > (most := budget.state_limit(self.found)):
            raise guards.too_many_states(self.game, most, self.states[-1])
        self._growth.check(self.states[-1:])
        self._batches += 1
        if not self._batches % CHECK_EVERY:
            waiting = len(self.states) - self.own_done
            self._growth.check(self.states[: self.own_done - 1 : -max(1, waiting // 7)])
            gc.collect(0)
            self._memory.check()
