"""When plain rules are shared out among processes. The pieces are the same either way.

A large game starts workers, and goes on in this process while they load. They then take over,
unless their first pieces differ from those made here. At any trouble this process takes the work
back, so that an error in the rules is raised as it would have been.
"""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

import numpy as np

from markovgames.processes import cores
from markovgames.rules.game import Game
from markovgames.rules.identity import compares_identity
from markovgames.rules.side_effects import Snapshot
from markovgames.rules.states import State
from markovgames.spaces.unfolding import Piece, Stop, unfold

if TYPE_CHECKING:
    from markovgames.spaces.workers import Workers

START_AT = 100_000  # moves read in this process
LOADING = 80_000  # and about so many more while a worker starts
WAITING_MOVES = 16_384  # that must wait to be read, for workers to be started
TASK_MOVES = 65_536  # a worker is idle for some milliseconds between tasks
FEWEST_MOVES = 2048  # that are worth sending
TRIAL_MOVES = 2048
MOST_WORKERS = 6  # this process cannot number the states of more


class Sharing:
    """Gives the pieces of a game's waiting states, in order, whenever workers have made them."""

    def __init__(self, game: Game, stop: Stop, seats: int) -> None:
        self._game, self._stop, self._seats = game, stop, seats
        self.may_copy = False  # whether workers are used, or would be if there were cores
        self._workers: Workers | None = None
        self._due: float = START_AT  # the number of moves at which to take the next step
        self._trials: list[tuple[Sequence[State], Future[bytes]]] = []
        self._tasks: deque[Future[bytes]] = deque()
        self._sent = 0  # the states before this one are done, or in a task

    def next_piece(self, states: Sequence[State], done: int, moves: int) -> Piece | None:
        """The piece of some states from `done` on, or None if the caller is to make it."""
        if moves < self._due:
            return None
        per_move = done / moves
        try:
            if self._workers:
                return self._next_piece(self._workers, states, done, per_move)
            if len(states) - done > WAITING_MOVES * per_move:
                self._due = moves + LOADING
                self._start(states[:done], 1 + int(TRIAL_MOVES * per_move))
        except Exception:
            self.close()
        return None

    def close(self) -> None:
        self._due = np.inf
        if self._workers:
            self._workers.close()

    def _start(self, done: Sequence[State], trial: int) -> None:
        """Start the workers, each on about `trial` of the states that are done."""
        from markovgames.spaces.workers import Workers

        game, some = self._game, (done[0], done[-1])
        self.may_copy = not (Snapshot(game, some).is_in_doubt() or compares_identity(game, some))
        if not self.may_copy or cores() == 1:
            self.close()
            return
        self._workers = workers = Workers(self._game, done, self._seats, min(cores(), MOST_WORKERS))
        samples = [done[first :: 1 + len(done) // trial] for first in range(workers.count)]
        self._trials = [(each, workers.submit(each, self._stop)) for each in samples]

    def _next_piece(
        self, workers: "Workers", states: Sequence[State], done: int, per_move: float
    ) -> Piece | None:
        while self._trials:
            sample, task = self._trials.pop()
            here = unfold(self._game, sample, self._stop, self._seats)
            if not _are_same(here, workers.result(task)):
                self.close()
                return None
        self._sent = max(self._sent, done)
        size = 1 + int(min(TASK_MOVES * per_move, (len(states) - done) / workers.count / 2))
        while (
            len(self._tasks) < 2 * workers.count
            and len(states) - self._sent > FEWEST_MOVES * per_move
        ):
            batch = states[self._sent : self._sent + size]
            self._tasks.append(workers.submit(batch, self._stop))
            self._sent += len(batch)
        return workers.result(self._tasks.popleft()) if self._tasks else None


def _are_same(a: Piece, b: Piece) -> bool:
    """They may not be if the rules go through a set, whose copy can have another order."""
    return (
        (a.reached, a.actions, a.afters) == (b.reached, b.actions, b.afters)
        and np.array_equal(a.targets, b.targets)
        and {name: column.tolist() for name, column in a.columns.items()}
        == {name: column.tolist() for name, column in b.columns.items()}
    )
