"""What is timed of markovgames. Each function prepares, and returns the call to time."""

import contextlib
import ctypes
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import harness
import markovgames as mg
import workloads
from markovgames.arrays import kernels
from markovgames.chains.models import as_chain

Call = Callable[[], Any]


@dataclass(frozen=True)
class Sushi(mg.Game):
    """A state counts the plates that hold one, two and three pieces."""

    plates: int

    @property
    def start(self) -> tuple[int, int, int]:
        return 0, 0, self.plates

    def is_over(self, state: tuple[int, int, int]) -> bool:
        return state == (0, 0, 0)

    def step(self, state: tuple[int, int, int]) -> list[tuple[Any, Any]]:
        (a, b, c), n = state, self.plates
        return [
            ((a - 1, b, c), a / n),
            ((a + 1, b - 1, c), b / n),
            ((a, b + 1, c - 1), c / n),
            (state, (n - a - b - c) / n),
        ]


@dataclass(frozen=True)
class SushiInFractions(Sushi):
    def step(self, state: tuple[int, int, int]) -> list[tuple[Any, Any]]:
        (a, b, c), n = state, self.plates
        return [
            ((a - 1, b, c), Fraction(a, n)),
            ((a + 1, b - 1, c), Fraction(b, n)),
            ((a, b + 1, c - 1), Fraction(c, n)),
            (state, Fraction(n - a - b - c, n)),
        ]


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
        before = harness.resident()
        mg.expected_time(mg.Chain.from_matrix(P), start)
        return (harness.peak_memory() - before) / (
            P.data.nbytes + P.indices.nbytes + P.indptr.nbytes
        )

    return ratio


def on_game(game: mg.Game, **options: Any) -> Call:
    return lambda: mg.expected_time(game, **options).value


def best_play(game: mg.Game) -> Call:
    return lambda: mg.optimal_play(game).value


def conversion(ours: bool) -> Call:
    """From a networkx graph of 200,000 states, by us or by networkx."""
    import networkx as nx

    G = nx.from_scipy_sparse_array(
        workloads.snakes(200_000)[0], create_using=nx.DiGraph, edge_attribute="probability"
    )
    if ours:
        return lambda: len(as_chain(G))
    return lambda: nx.to_scipy_sparse_array(G, weight="probability").shape[0]


def python(*arguments: str, stdin: str = "") -> Call:
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return lambda: run(input=stdin.encode()).returncode
