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
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from markovgames.errors import MarkovGamesError, printable
from markovgames.processes import SHARE, cores
from markovgames.processes.shipping import dumps
from markovgames.progress import Progress

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

# Ctrl-C is for the parent, which stops its workers. They import from wherever it does.
_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    f"from {__name__} import serve; serve()"
)
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerDied(MarkovGamesError):
    """The process ended before it answered. The pool's next call gets a new one."""


class Pool(Executor):
    """An executor whose processes start when they are needed, and are killed when its `with`
    block ends. Each is fed by a thread of its own.

    >>> with Pool(1) as pool:
    ...     pool.submit(pow, 2, 10).result()
    1024
    """

    def __init__(self, workers: int) -> None:
        self._threads = ThreadPoolExecutor(workers)
        share = str(max(1, cores() // workers))
        self._environment = dict.fromkeys(_THREADS, share) | dict(os.environ) | {SHARE: share}
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by the thread that feeds each
        self._lock, self._is_stopped = threading.Lock(), False

    def submit(
        self, fn: Callable[Arguments, T], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[T]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Abandon all work that is not finished."""
        with self._lock:
            self._is_stopped = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._processes:
            _exit_code(self._processes.popitem()[1])

    def _call(self, call: Callable[[], T]) -> T:
        request, process = dumps(call), self._own_process()
        assert process.stdin and process.stdout
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                del self._processes[threading.get_ident()]
            raise WorkerDied(f"the worker process died (exit code {_exit_code(process)})") from None
        value, error = pickle.loads(reply)
        if error:
            raise error
        return value

    def _own_process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_stopped:
                raise CancelledError
            if (thread := threading.get_ident()) not in self._processes:
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=self._environment,
                )
            return self._processes[thread]


def _exit_code(process: subprocess.Popen[bytes]) -> int:
    """Wait for a process that is ending, and close its pipes."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=1)
    process.kill()
    return process.wait()


def serve() -> None:
    """A worker's life: make the calls that arrive. It ends as soon as its parent does."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the rules print must not be taken for a reply
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: print(printable(f"warning: {message}"))
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    Progress._showing.acquire()  # the terminal is for the parent's bar
    while True:
        try:
            reply = dumps((pickle.loads(calls.get())(), None))
        except Exception as error:
            reply = dumps((None, error))
        pickle.dump(reply, replies)
        replies.flush()
