"""Famous games, beside solvers written for each alone: `python benchmarks/solved.py`

`--release` adds another version's time on Ur with 4 pieces. The cases that take many minutes run
only when they are named, and with the limit on memory raised to 20 GiB.
"""

import sys
from functools import partial

import classics
import harness
import markovgames as mg
import ours
import peers
import rulebooks
from harness import Bench, Contender, Row, Table, Timing, figure
from tabletop import Tiles

RAISED = {"max_memory": 20 * 2**30, "max_states": 10**10}
GAMES: dict[str, tuple[mg.Game, float | None]] = {
    **classics.GAMES,
    "ur-2": (classics.Ur(2), 0.518572907495),
    "ur-6": (classics.Ur(6), None),
    "goofspiel-4": (classics.Goofspiel(4, edge=1), 5.125285017453475),
    "2048-3x3": (Tiles(3, 3, goal=2048), None),
}
BY_HAND, LINPROG = "by hand, in Numba", "recursion with `linprog`"
PEERS: dict[str, tuple[str, Contender]] = {
    "yahtzee": ("`yatzy-solver`, in Rust", peers.yatzy_solver),
    "farkle": (BY_HAND, partial(peers.farkle_by_hand, 10_000)),
    "farkle-2000": (BY_HAND, partial(peers.farkle_by_hand, 2000)),
    "goofspiel-4": (LINPROG, partial(peers.goofspiel_by_linprog, classics.Goofspiel(4, edge=1))),
    "goofspiel-6": (LINPROG, partial(peers.goofspiel_by_linprog, classics.Goofspiel(6, edge=1))),
}
USUAL = ("yahtzee", "farkle", "goofspiel-6", "goofspiel-8", "ur-4", "ur-5")
LONG = ("ur-6", "ur-7", "2048-3x3")


def with_raised_limits(bench: Bench, game: mg.Game, python: str = sys.executable) -> Timing:
    contender = partial(ours.with_limits, partial(ours.from_rules, game), **RAISED)
    return bench.measure_afresh(contender, python, RAISED["max_memory"])


def row(bench: Bench, name: str) -> Row:
    game, truth = GAMES[name]
    if name in LONG:
        mine = with_raised_limits(bench, game)
    else:
        mine = bench.measure_afresh(partial(ours.from_rules, game))
    peer, theirs = "", Timing()
    if name in PEERS:
        peer, contender = PEERS[name]
        theirs = bench.measure_afresh(contender)
    elif name == "ur-4" and bench.release:
        peer, theirs = "the release", with_raised_limits(bench, rulebooks.Ur(4), bench.release)
    return {
        "answer": figure(mine.value, ".12g"),
        "error bound": figure(mine.error_bound, ".0e"),
        "markovgames": mine.cell(truth),
        "peak MiB": mine.mebibytes(),
        "peer": peer,
        "its time": theirs.cell(truth),
        "speed-up": mine.speedup_on(theirs),
    }


def tables(bench: Bench) -> list[Table]:
    others = {name: partial(row, bench, name) for name in GAMES}
    usual = {name: others.pop(name) for name in USUAL}
    return [Table("solved", usual, only_if_named=others)]


if __name__ == "__main__":
    harness.main(__doc__, tables)
