"""Best play beside value iteration, and in the long run: `python benchmarks/play.py`"""

import math
from functools import partial

import numpy as np

import harness
import markovgames as mg
import ours
import peers
from grids import Lake, Ponds
from harness import Bench, Call, Row, Table
from markovgames.arrays import csr
from rulebooks import RULEBOOKS

DISCOUNT = 0.999


def _value_iteration(game: mg.Game) -> Call:
    """SciPy's sweeps on ready arrays until no value changes by 1e-10, which proves no bound."""
    chain = mg.explore(game)
    assert chain.choices and chain.payoff
    matrix = csr.as_sparse(chain.indptr, chain.indices, chain.probabilities, len(chain))
    first, paid = chain.choices.first[:-1], chain.payoff.floats * chain.terminal

    def solve() -> float:
        values, change = paid, math.inf
        while change > 1e-10:
            new = np.where(chain.terminal, paid, np.maximum.reduceat(matrix @ values, first))
            values, change = new, abs(new - values).max()
        return values[0]

    return solve


def lake(bench: Bench, game: Lake) -> Row:
    mine = bench.measure(partial(ours.from_rules, game))
    theirs = bench.measure(partial(_value_iteration, game), limit=10)
    return _beside(mine, theirs, mine.value)


def pig(bench: Bench) -> Row:
    mine = bench.measure(partial(ours.from_rules, mg.load("pig")))
    return _beside(mine, bench.measure(peers.pig_value_iteration), RULEBOOKS["pig"].value)


def _beside(mine: harness.Timing, theirs: harness.Timing, truth: float) -> Row:
    return {
        "markovgames": mine.cell(),
        "error bound": harness.figure(mine.error_bound, ".0e"),
        "value iteration": theirs.cell(truth),
        "speed-up": mine.speedup_on(theirs),
    }


def long_run(bench: Bench, game: Ponds) -> Row:
    rate = bench.measure_afresh(partial(ours.from_rules, game, long_run=True))
    discounted = bench.measure_afresh(partial(ours.from_rules, game, discount=DISCOUNT))
    return {
        "states": f"{game.side**2:,}",
        "`long_run=True`": rate.cell(),
        "error bound": harness.figure(rate.error_bound, ".0e"),
        f"`discount={DISCOUNT}`": discounted.cell(),
        "time over the discounted": discounted.speedup_on(rate),
    }


def tables(bench: Bench) -> list[Table]:
    lakes = {
        f"lake-{side}-{holes}": partial(lake, bench, Lake(side, holes / 100))
        for side in (40, 150)
        for holes in (10, 20)
    }
    large, small = (partial(long_run, bench, Ponds(side)) for side in (1000, 100))
    return [
        Table("value-iteration", {"pig-for-two": partial(pig, bench), **lakes}),
        Table("long-run", {"ponds": large}, only_if_named={"ponds-100": small}),
    ]


if __name__ == "__main__":
    harness.main(__doc__, tables)
