"""Local worker processes that fail one at a time.

The standard library's pool breaks as a whole when one worker dies, cannot be stopped midway, and
runs the user's script again in each worker. Loky's pool mends the last two, but its workers print
tracebacks at an early Ctrl-C, and work on after their parent is killed. These do none of that.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import warnings
from collections.abc import Generator, Mapping
from typing import Any, TypeAlias, TypeVar

from markovgames.chains.pickling import dumps
from markovgames.errors import printable
from markovgames.progress import Progress
from markovgames.sweeps.job import Outcome
from markovgames.sweeps.shipping import solve_packed

T = TypeVar("T")
# Numbered outcomes, and None a few times a second while none is ready, to keep progress showing.
Outcomes: TypeAlias = Generator[tuple[int, Outcome] | None, None, None]

# Ctrl-C is for the parent, which stops its workers. They import from wherever it does.
_WORKER = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from markovgames.sweeps.processes import serve; serve()"
)
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def on_processes(job: bytes, points: Mapping[int, bytes], workers: int) -> Outcomes:
    """The outcome of each numbered point, as it finishes."""
    waiting: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
    finished: queue.SimpleQueue[tuple[int, Outcome]] = queue.SimpleQueue()
    for item in points.items():
        waiting.put(item)
    count = min(workers, len(points))
    crew = [_Worker(job, max(1, cores() // count), waiting, finished) for _ in range(count)]
    try:
        for worker in crew:
            worker.start()
        for _ in points:
            yield (yield from next_from(finished))
    finally:
        for worker in crew:
            worker.stop()
        for worker in filter(threading.Thread.is_alive, crew):
            worker.join(5)


def next_from(source: queue.SimpleQueue[T]) -> Generator[None, None, T]:
    while True:
        try:
            return source.get(timeout=0.25)
        except queue.Empty:
            yield None


class _Worker(threading.Thread):
    """Feeds points to a process, and starts another if that one dies."""

    def __init__(
        self,
        job: bytes,
        threads: int,
        waiting: queue.SimpleQueue[tuple[int, bytes]],
        finished: queue.SimpleQueue[tuple[int, Outcome]],
    ) -> None:
        super().__init__(daemon=True)
        self._job, self._waiting, self._finished = job, waiting, finished
        self._environment = dict.fromkeys(_THREADS, str(threads)) | dict(os.environ)
        self._process: Any = None
        self._guard, self._stopping = threading.Lock(), False

    def run(self) -> None:
        try:
            with contextlib.suppress(queue.Empty):
                while not self._stopping:
                    number, point = self._waiting.get_nowait()
                    self._finished.put((number, self._solve(point)))
        finally:
            self._discard()

    def stop(self) -> None:
        with self._guard:
            self._stopping = True
            if self._process:
                self._process.kill()

    def _solve(self, point: bytes) -> Outcome:
        """A point gets a second process, since the first may have died of something else."""
        for _ in range(2):
            try:
                fresh = self._process is None
                with self._guard:
                    if self._stopping:
                        return Outcome(error="the sweep was stopped")
                    self._process = self._process or subprocess.Popen(
                        [sys.executable, "-P", "-c", _WORKER, *map(str, sys.path)],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        env=self._environment,
                    )
                for message in [self._job, point] if fresh else [point]:
                    pickle.dump(message, self._process.stdin)
                self._process.stdin.flush()
                return pickle.load(self._process.stdout)
            except Exception as error:
                code = self._discard(patience=1)
                reason = f"could not start: {error}" if code is None else f"died (exit code {code})"
        return Outcome(error=f"the worker process {reason}")

    def _discard(self, patience: float = 0) -> int | None:
        with self._guard:
            process, self._process = self._process, None
        if process is None:
            return None
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(patience)
        process.kill()
        for pipe in (process.stdin, process.stdout):
            with contextlib.suppress(OSError):
                pipe.close()
        return int(process.wait())


def serve() -> None:
    """A worker's life: read the job, then answer points. It ends as soon as its parent does."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the rules print must not be taken for a reply
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: print(printable(f"warning: {message}"))
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                messages.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    Progress._showing.acquire()  # the terminal is for the parent's bar
    job = messages.get()
    while True:
        replies.write(dumps(solve_packed(job, messages.get())))
        replies.flush()
