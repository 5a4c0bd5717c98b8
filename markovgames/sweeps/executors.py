"""Running the points here, on local processes, on a user's executor or on a Dask cluster."""

import queue
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

from markovgames import budget
from markovgames.errors import printable
from markovgames.processes import cores
from markovgames.processes.pool import Pool
from markovgames.processes.shipping import CannotShip, Shipment
from markovgames.sweeps.job import Job, Outcome, Parameters, T

# Numbered outcomes, and None a few times a second while none is ready, to keep progress showing.
Outcomes: TypeAlias = Generator[tuple[int, Outcome[T]] | None, None, None]
IN_FLIGHT = 4096  # points submitted and not yet finished


def outcomes(
    job: Job[T], points: Mapping[int, Parameters], executor: Executor | None, workers: int | None
) -> Outcomes[T]:
    """The outcome of each numbered point, as it finishes. Closing this cancels the rest."""
    if workers == 0 or not points:
        yield from ((number, job.solve(point)) for number, point in points.items())
    elif executor is None:
        count = min(workers or cores(), len(points))
        if job.limits.max_memory is None:  # the default is for one process on the machine
            share = budget.memory_limit() / max(1, count / 2)
            job = replace(job, limits=replace(job.limits, max_memory=share))
        with Pool(count) as pool:
            yield from _on_executor(job, points, pool)
    elif hasattr(executor, "get_executor"):  # a Dask client; impure, so that a retry runs anew
        yield from _on_executor(job, points, executor.get_executor(pure=False))
    else:
        yield from _on_executor(job, points, executor)


def _on_executor(job: Job[T], points: Mapping[int, Parameters], executor: Executor) -> Outcomes[T]:
    """A dying worker may take innocent points with it, so what was lost is tried again, singly."""
    is_here = type(executor) is ThreadPoolExecutor
    shipment = None if is_here else Shipment(job.solve, job.game.__module__)

    def submit(point: Parameters) -> Future[Outcome[T]]:
        return shipment.submit(executor, point) if shipment else executor.submit(job.solve, point)

    lost: dict[int, Exception] = {}
    yield from _submitted(submit, points, lost)
    if any(isinstance(error, BrokenProcessPool) for error in lost.values()):
        warnings.warn(
            f"a worker died and broke the executor; finishing {len(lost):,} points on new "
            "local processes",
            stacklevel=2,
        )
        yield from outcomes(job, {number: points[number] for number in sorted(lost)}, None, None)
        return
    for number in sorted(lost):
        again: dict[int, Exception] = {}
        yield from _submitted(submit, {number: points[number]}, again)
        for error in again.values():
            reason = printable(f"{type(error).__name__}: {error}".removesuffix(": "))
            yield number, Outcome(error=f"the point was lost: {reason}")


def _submitted(
    submit: Callable[[Parameters], Future[Outcome[T]]],
    points: Mapping[int, Parameters],
    lost: dict[int, Exception],
) -> Outcomes[T]:
    waiting = iter(points.items())
    running: dict[Future[Outcome[T]], int] = {}
    finished: queue.SimpleQueue[Future[Outcome[T]]] = queue.SimpleQueue()
    try:
        while (batch := list(islice(waiting, IN_FLIGHT - len(running)))) or running:
            for number, point in batch:
                try:
                    running[future := submit(point)] = number
                    future.add_done_callback(finished.put)
                except CannotShip:
                    raise
                except Exception as error:
                    lost[number] = error
            try:
                future = finished.get(block=bool(running), timeout=0.25)
            except queue.Empty:
                yield None
                continue
            number = running.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                lost[number] = error
            else:
                yield number, outcome
    finally:
        for future in running:
            future.cancel()
