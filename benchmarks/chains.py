"""Expected times on large chains, beside SciPy and Storm: `python benchmarks/chains.py`"""

from collections.abc import Callable
from functools import partial

import harness
import ours
import peers
import workloads
from harness import Bench, Ratio, Row, Table
from workloads import Workload

PEER_LIMIT = 4.0  # seconds for one answer


def beside_peers(bench: Bench, build: Callable[[], Workload], truth: float) -> Row:
    mine = {"markovgames": build, "renumbered": lambda: workloads.shuffled(build())}
    theirs = {
        "`spsolve`": partial(peers.scipy_solver, build, "spsolve"),
        "`bicgstab`": partial(peers.scipy_solver, build, "bicgstab"),
        "Storm, fast": partial(peers.storm_on_matrix, build, sound=False),
        "Storm, sound": partial(peers.storm_on_matrix, build, sound=True),
    }
    timings = {name: bench.measure(partial(ours.on_matrix, each)) for name, each in mine.items()}
    timings |= {name: bench.measure(each, PEER_LIMIT) for name, each in theirs.items()}
    return {name: timing.cell(truth) for name, timing in timings.items()}


def growth(bench: Bench, build: Callable[[int], Workload]) -> Row:
    sizes = [partial(build, states) for states in (10**6, 10**7)]
    small, large = (bench.measure(partial(ours.on_matrix, size)) for size in sizes)
    less, more = (bench.measure(partial(ours.memory_ratio, size)).value for size in sizes)
    return {
        "time at 10× the states": small.speedup_on(large),
        "memory at 10×": Ratio(10 * more / less),
        "memory over input, 10⁶ states": Ratio(less),
        "10⁷ states": Ratio(more),
    }


def tables(bench: Bench) -> list[Table]:
    chains, stiff = (
        {name: partial(beside_peers, bench, *workload) for name, workload in group.items()}
        for group in (workloads.WORKLOADS, workloads.STIFF)
    )
    growing = {
        "ruin-growth": partial(growth, bench, partial(workloads.lattice, dimensions=1)),
        "snakes-growth": partial(growth, bench, workloads.snakes),
    }
    return [Table("chains", chains), Table("stiff", stiff), Table("growth", growing)]


if __name__ == "__main__":
    harness.main(__doc__, tables)
