"""Distributions, races and horizons: `python benchmarks/distributions.py`"""

from collections.abc import Callable
from functools import partial

import networkx as nx

import harness
import markovgames as mg
import workloads
from harness import Bench, Call, Row, Table
from ours import load_kernels

PRICES = (1013, 2511, 4237, 7309, 12101, 20011, 33013, 54001, 87011, 139999)
CHANCES = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.45, 0.4, 0.35, 0.3)


def ruin(goal: int) -> mg.Game:
    return mg.load("gamblers_ruin", stake=goal // 2, goal=goal)


def gear(levels: int) -> nx.DiGraph:
    """Upgrading gear: a try has a price, which is its duration, and a failure drops a level."""
    G = nx.DiGraph(start=0)
    for level, (price, chance) in enumerate(zip(PRICES[:levels], CHANCES)):
        G.add_edge(level, level + 1, probability=chance, duration=price)
        G.add_edge(level, max(level - 1, 0), probability=1 - chance, duration=price)
    return G


def median(model: object, start: object = None) -> Call:
    return lambda: mg.time_distribution(model, start).median()


def median_of(matrix: object, start: int) -> Call:
    return median(mg.Chain.from_matrix(matrix), start)


def race(model: object, players: int = 2) -> Call:
    return lambda: mg.race(model, players=players).win_probabilities[0]


def median_toll(side: int) -> Call:
    """A walk on a line pays only for leaving every tenth square, so its free moves form cycles."""
    G = nx.DiGraph(start=side // 2)
    for square in range(1, side):
        for to in (square - 1, square + 1):
            G.add_edge(square, to, probability=0.5, reward=int(square % 10 == 0))
    return lambda: mg.reward_distribution(G).median()


def passage_times(states: int) -> Call:
    walk = mg.random_walk(nx.cycle_graph(states))
    return lambda: mg.passage_times(walk)[0, states // 2]


def after_100_steps() -> Call:
    matrix, start = workloads.lattice(1000, 2)
    chain = mg.Chain.from_matrix(matrix)
    return lambda: mg.state_distribution(chain, 100, start)[start]


def stiff_rates() -> Call:
    rates = [[0, 1e6, 0, 0], [3e6, 0, 1e-3, 0], [1e-4, 0, 0, 2e-4], [0, 0, 0, 0]]
    return median(mg.Chain.from_rates(rates), 0)


CASES: dict[str, Callable[[], Call]] = {
    "median-snakes": lambda: median(mg.load("snakes")),
    "median-ruin-1000": lambda: median(ruin(1000)),
    "median-ruin-3000": lambda: median(ruin(3000)),
    "median-zoj-5000": lambda: median(mg.load("zoj3329", n=5000, faces=(2, 2, 2))),
    "median-square-150": lambda: median_of(*workloads.lattice(150, 2)),
    "median-gear-5": lambda: median(gear(5)),
    "median-gear-10": lambda: median(gear(10)),
    "median-toll-1000": lambda: median_toll(1000),
    "race-ruin-300": lambda: race(ruin(300)),
    "race-ruin-1000": lambda: race(ruin(1000)),
    "race-zoj-1200": lambda: race(mg.load("zoj3329", n=1200, faces=(2, 2, 2)), players=3),
    "passage-ring-1000": lambda: passage_times(1000),
    "hundred-steps": after_100_steps,
    "median-stiff-rates": stiff_rates,
}


def with_numba_loaded(contender: harness.Contender) -> Call:
    """Or the first seconds would be spent in plain Python, to see whether loading it pays."""
    load_kernels()
    return contender()


def row(bench: Bench, contender: harness.Contender) -> Row:
    timing = bench.measure(partial(with_numba_loaded, contender))
    return {"answer": f"{timing.value:.10g}", "seconds": timing.cell()}


def tables(bench: Bench) -> list[Table]:
    cases = {name: partial(row, bench, contender) for name, contender in CASES.items()}
    return [Table("distributions", cases)]


if __name__ == "__main__":
    harness.main(__doc__, tables)
