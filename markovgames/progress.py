"""Progress bars: on standard error, on a terminal only, and only once work has taken a while."""

import random
import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self, TypeVar

if TYPE_CHECKING:
    from rich import progress

T = TypeVar("T")
QUIET_SECONDS = 1.0

# Ctrl-C reaches only the main thread. Work in another ends at its next update once this is set.
abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Progress:
    """A context manager round long work. The innermost bars yield to one that is showing."""

    _showing = threading.Lock()

    def __init__(self, description: str, total: float | None = None) -> None:
        self._description, self._total = description, total
        self._due = time.monotonic() + QUIET_SECONDS
        self._bar: progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def update(self, done: float) -> None:
        if (event := abandoned.get()) and event.is_set():
            raise KeyboardInterrupt
        if self._bar is None and time.monotonic() > self._due:
            self._open()
        if self._bar is not None:
            note = f"{done / self._total:.0%}" if self._total else f"{done:,.0f}" if done else ""
            self._bar.update(self._bar.task_ids[0], completed=done, note=note)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._showing.release()

    def _open(self) -> None:
        if not (sys.stderr and sys.stderr.isatty() and self._showing.acquire(blocking=False)):
            return
        # Importing rich draws a random number, for which the rules would be blamed.
        before = random.getstate()
        from rich import console, progress

        random.setstate(before)
        time_left = (progress.TimeRemainingColumn(), "left") if self._total else ()
        self._bar = progress.Progress(
            "{task.description}",
            progress.BarColumn(),
            "{task.fields[note]}",
            *time_left,
            speed_estimate_period=300,
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(self._description, total=self._total, note="")
        self._bar.start()


def interruptibly(description: str, call: Callable[[], T]) -> T:
    """Wait for a long library call in such a way that Ctrl-C is heard at once."""
    outcome: list[T] = []
    failure: list[BaseException] = []

    def run() -> None:
        try:
            outcome.append(call())
        except BaseException as error:
            failure.append(error)

    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    with Progress(description) as bar:
        while worker.is_alive():
            worker.join(0.1)
            bar.update(0)
    if failure:
        raise failure[0]
    return outcome[0]
