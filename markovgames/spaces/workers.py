"""Calling plain rules in other processes, which is sound only if copies of states serve as well."""

import enum
import io
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from types import FunctionType

from markovgames import budget
from markovgames.arrays.kernels import without_collection
from markovgames.errors import MarkovGamesError
from markovgames.processes.pool import Pool
from markovgames.processes.shipping import Shipment, is_library
from markovgames.rules.game import Game
from markovgames.rules.reach import Reach
from markovgames.rules.side_effects import Snapshot
from markovgames.rules.states import State
from markovgames.spaces.unfolding import Piece, Stop, unfold


class Workers:
    """Processes that turn batches of a game's states into pieces, until `close` is called."""

    def __init__(self, game: Game, some_states: Sequence[State], seats: int, count: int) -> None:
        self.count, self._game = count, game
        reached = Reach(game, some_states).namespaces
        self._classes = [each for each in reached if isinstance(each, type)]
        job = _Job(game, self._classes, seats, budget.current().max_states)
        self._shipment = Shipment(job, type(game).__module__)
        self._pool = Pool(count)

    def submit(self, states: Sequence[State], stop: Stop) -> Future[bytes]:
        """`stop` is asked here, as it may hold anything."""
        is_over = self._game.is_over
        stopped = {each for each in states if not is_over(each) and stop(each)} if stop else set()
        return self._shipment.submit(self._pool, _pack((states, stopped), self._classes))

    def result(self, task: Future[bytes]) -> Piece:
        return _Unpickler(task.result(), self._classes).load()

    def close(self) -> None:
        self._pool.shutdown()


class _Job:
    """What a worker does with a batch. If it raises, the caller's own process takes over."""

    def __init__(
        self, game: Game, classes: list[type], seats: int, max_states: float | None
    ) -> None:
        self._game, self._classes, self._seats, self._max_states = game, classes, seats, max_states
        self._before: Snapshot | None = None

    def __call__(self, batch: bytes) -> bytes:
        with without_collection(), budget.limits(max_states=self._max_states):
            states, stopped = _Unpickler(batch, self._classes).load()
            self._before = self._before or Snapshot(self._game, states[:1])
            stop = stopped.__contains__ if stopped else None
            piece = _pack(unfold(self._game, states, stop, self._seats), self._classes)
        if self._before.is_in_doubt():
            raise MarkovGamesError("rules that draw or keep something must run in one process")
        return piece


def _pack(value: object, classes: list[type]) -> bytes:
    _Pickler(stream := io.BytesIO(), classes).dump(value)
    return stream.getvalue()


def _class_at(position: int) -> type:
    """Stands in a pickle for the unpickler's own list of classes."""
    raise NotImplementedError


class _Pickler(pickle.Pickler):
    """Sends the user's classes, which both sides have, as their positions in a list."""

    def __init__(self, stream: io.BytesIO, classes: list[type]) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._positions = {id(kind): position for position, kind in enumerate(classes)}

    def reducer_override(self, value: object) -> tuple[Callable[[int], type], tuple[int]]:
        kind: type = type(value)
        if kind.__eq__ is object.__eq__:
            if id(value) in self._positions:
                return _class_at, (self._positions[id(value)],)
            goes_by_name = isinstance(value, type | FunctionType) and is_library(value.__module__)
            if not (goes_by_name or isinstance(value, enum.Enum)):
                raise MarkovGamesError("a state or an action would not equal its copy")
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, classes: list[type]) -> None:
        super().__init__(io.BytesIO(data))
        self._classes = classes

    def find_class(self, module: str, name: str) -> object:
        found = super().find_class(module, name)
        return self._classes.__getitem__ if found is _class_at else found
