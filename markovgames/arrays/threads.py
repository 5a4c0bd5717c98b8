"""Using a second core, and keeping BLAS from using it where that does not pay."""

import contextlib
import contextvars
import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from markovgames import progress
from markovgames.processes import cores

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_parallel(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`function` of each item, on two threads if there are two cores, under the caller's limits.

    After an error or Ctrl-C no further item is begun, and those under way are abandoned.
    """
    return list(as_they_come(function, items, ahead=len(items)))


def as_they_come(
    function: Callable[[Item], Outcome], items: Sequence[Item], ahead: int = 3
) -> Iterator[Outcome]:
    """The same outcomes one by one, while the threads work on up to `ahead` further items."""
    if len(items) < 2 or cores() == 1:
        yield from map(function, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool, context, over = ThreadPoolExecutor(2), contextvars.copy_context(), threading.Event()
    context.run(progress.abandoned.set, progress.abandoned.get() or over)
    try:
        futures = (pool.submit(context.copy().run, function, item) for item in items)
        begun = deque(islice(futures, ahead))
        while begun:
            outcome = begun.popleft().result()
            begun.extend(islice(futures, 1))
            yield outcome
    finally:
        over.set()
        pool.shutdown(wait=False, cancel_futures=True)


_lock = threading.Lock()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, unless another caller is doing so already.

    That is a setting of the whole process, and threadpoolctl lets only the thread that changed
    it change it back.
    """
    with contextlib.ExitStack() as stack:
        if _lock.acquire(blocking=False):
            stack.callback(_lock.release)
            stack.enter_context(_controller().limit(limits=1, user_api="blas"))
        yield


@functools.cache
def _controller() -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
