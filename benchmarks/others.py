"""Exact answers, a game's own solver, graphs, sweeps and start-up: `python benchmarks/others.py`"""

import tempfile
from functools import partial

import harness
import markovgames as mg
import ours
import peers
import workloads
from harness import Bench, Call, Contender, Row, Table
from markovgames_games.zoj3329 import OnePersonGame

Duel = tuple[Contender, str, Contender]  # ours, and the peer with its name
PEER_LIMIT = 30.0  # seconds
ARMIES = 1500  # a side: a Risk battle of about 2 million states
CONTEST = "300\n" + "".join(f"{500 - i % 3} 6 6 6 1 {i % 6 + 1} 3\n" for i in range(300))
COMMANDS = {
    "solve-zoj": "solve zoj3329 n=100",
    "solve-snakes": "solve snakes",
    "judge-zoj": "judge zoj3329",
    "solve-zoj-1e18": "solve zoj3329 n=1e18 --modulus 998244353",
}


def duel(bench: Bench, contender: Contender, peer: str, rival: Contender) -> Row:
    mine, theirs = bench.measure(contender), bench.measure(rival, PEER_LIMIT)
    return {
        "markovgames": mine.cell(),
        "peer": peer,
        "its time": theirs.cell(),
        "speed-up": mine.speedup_on(theirs),
    }


def zoj(n: int, faces: int) -> OnePersonGame:
    return OnePersonGame(n=n, faces=(faces, faces, faces), reset=(2, 2, 2))


def exact_duels() -> dict[str, Duel]:
    generic = partial(ours.on_game, exact=True, solver="generic")
    duels: dict[str, Duel] = {}
    for faces in (2, 6):
        game = zoj(5000, faces)
        storm = partial(peers.storm_on_program, peers.zoj_program(5000, *game.chances), exact=True)
        duels[f"zoj-5000-3d{faces}"] = partial(generic, game), "Storm", storm
    for side in (20, 50):
        mine = partial(ours.on_matrix, partial(workloads.lattice, side, 2), exact=True)
        storm = partial(peers.storm_on_program, peers.box_program(side), exact=True)
        duels[f"square-{side}"] = mine, "Storm", storm
    for faces in (2, 6):
        game = zoj(200, faces)
        icepool = partial(peers.icepool_zoj, 200, *game.chances)
        duels[f"zoj-200-3d{faces}"] = partial(generic, game), "icepool", icepool
    return duels


def sweep(workers: int) -> Call:
    """Sixteen battles. The start of the workers is included."""
    mg.expected_time(mg.load("risk", attackers=ARMIES, defenders=ARMIES))  # loads the kernels
    grid = {"attackers": range(ARMIES, ARMIES + 16), "defenders": ARMIES}
    return lambda: sum(point.value for point in mg.sweep("risk", grid, workers=workers))


def other_duels() -> dict[str, Duel]:
    duels: dict[str, Duel] = {}
    for n in (500, 100_000):
        solve = partial(ours.on_game, zoj(n, 6))
        own, generic = partial(solve, solver="backward"), partial(solve, solver="generic")
        duels[f"backward-{n}"] = own, "`generic`", generic
    mine, theirs = (partial(ours.conversion, each) for each in (True, False))
    duels["graph"] = mine, "`to_scipy_sparse_array`", theirs
    duels["sweep"] = partial(sweep, workers=2), "one process", partial(sweep, workers=0)
    return duels


def start_up(bench: Bench, line: str) -> Row:
    imports = bench.measure(partial(ours.python, "-c", "import networkx, scipy.sparse.linalg"))
    mine = bench.measure(partial(ours.python, "-m", "markovgames", *line.split(), stdin=CONTEST))
    return {"command": f"`{line}`", "seconds": mine.cell(), "ratio": imports.speedup_on(mine)}


def first_run(line: str) -> Row:
    with tempfile.TemporaryDirectory() as cache:
        command = partial(ours.command, line, cache)
        first, second = (Bench(once=True).measure(command, limit=300) for _ in range(2))
    return {"command": f"`{line}`", "empty cache": first.cell(), "next run": second.cell()}


def tables(bench: Bench) -> list[Table]:
    exact, others = (
        {name: partial(duel, bench, *each) for name, each in duels.items()}
        for duels in (exact_duels(), other_duels())
    )
    commands = {name: partial(start_up, bench, line) for name, line in COMMANDS.items()}
    return [
        Table("exact", exact),
        Table("others", others),
        Table("start-up", commands),
        Table("first-run", {"first-pig": partial(first_run, "solve pig")}),
    ]


if __name__ == "__main__":
    harness.main(__doc__, tables)
