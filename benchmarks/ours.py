"""What is timed of markovgames. Each function prepares, and returns the call to time."""

import contextlib
import ctypes
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, SupportsFloat

import psutil

import harness
import markovgames as mg
import workloads
from harness import Call
from markovgames.arrays import kernels
from rulebooks import Pig, Sushi


def _warm() -> None:
    """Load the compiled kernels of each method."""
    saved, kernels.COMPILE_FROM = kernels.COMPILE_FROM, 0
    for P, start in (workloads.lattice(145, 2), workloads.islands(2, 3000)):
        mg.expected_time(mg.Chain.from_matrix(P), start)
    kernels.COMPILE_FROM = saved


def on_matrix(build: Callable[[], workloads.Workload], exact: bool = False) -> Call:
    """Conversion and validation included."""
    _warm()
    P, start = build()
    return lambda: mg.expected_time(mg.Chain.from_matrix(P), start, exact=exact).value


def memory_ratio(build: Callable[[], workloads.Workload]) -> Call:
    """The solve's peak memory above the imports and the input, over the input's size."""
    _warm()
    P, start = build()

    def ratio() -> float:
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(None).malloc_trim(0)  # or memory that the builder freed would hide ours
        with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as peak:
            peak.write("5")  # restart the count of the peak
        before = psutil.Process().memory_info().rss
        mg.expected_time(mg.Chain.from_matrix(P), start)
        return (harness.peak_memory() - before) / (
            P.data.nbytes + P.indices.nbytes + P.indptr.nbytes
        )

    return ratio


def on_game(game: mg.Game, **options: Any) -> Call:
    return lambda: mg.expected_time(game, **options).value


@cache
def load_kernels() -> None:
    mg.expected_time(Sushi(90))
    mg.optimal_play(Pig(45))


def from_rules(
    game: mg.Game, question: str = "optimal_play", trace: bool = True, **options: Any
) -> Call:
    """From the call to the answer, once two other games have loaded Numba."""
    load_kernels()
    ask = partial(getattr(mg, question), **options)
    return lambda: ask(game if trace else mg.explore(game, trace=False))


def with_limits(contender: harness.Contender, **limits: int) -> Call:
    call = contender()

    def limited() -> SupportsFloat:
        with mg.limits(**limits):
            return call()

    return limited


def conversion(ours: bool) -> Call:
    """From a networkx graph of 200,000 states, by us or by networkx."""
    import networkx as nx

    G = nx.from_scipy_sparse_array(
        workloads.snakes(200_000)[0], create_using=nx.DiGraph, edge_attribute="probability"
    )
    if ours:
        return lambda: len(mg.explore(G))
    return lambda: nx.to_scipy_sparse_array(G, weight="probability").shape[0]


def python(*arguments: str, stdin: str = "") -> Call:
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return lambda: run(input=stdin.encode()).returncode


def command(line: str, folder: str) -> Call:
    """With this folder for Numba's cache."""
    os.environ["NUMBA_CACHE_DIR"] = folder
    os.environ["XDG_CACHE_HOME"] = os.getcwd()  # which is empty, so that no kept answer is found
    return python("-m", "markovgames", *line.split())
