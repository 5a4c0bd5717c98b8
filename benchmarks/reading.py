"""Large files, beside one pass of the csv module over each: `python benchmarks/reading.py`"""

import csv
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import harness
import markovgames as mg
from harness import Bench, Call, Row, Table

MOVES = 4  # from each state


def moves(edges: int, distinct: bool) -> Iterator[tuple[int, int, float]]:
    """Each state leads to the next and to random others, with equal or random probabilities."""
    rng, states = random.Random(0), edges // MOVES
    for state in range(states):
        weights = [rng.random() if distinct else 1.0 for _ in range(MOVES)]
        targets = [state + 1, *(rng.randrange(states) for _ in range(MOVES - 1))]
        total = sum(weights)
        for target, weight in zip(targets, weights):
            yield state, target, weight / total


def write_file(path: Path, edges: int, distinct: bool) -> None:
    with path.open("w") as file:
        if path.suffix == ".csv":
            file.write("from,to,probability\n")
            file.writelines(f"s{u},s{v},{p}\n" for u, v, p in moves(edges, distinct))
        else:
            file.write(f"{edges // MOVES + 1} {edges // MOVES * MOVES}\n")
            file.writelines(f"{u} {v} {p}\n" for u, v, p in moves(edges, distinct))


def plain_pass(path: Path) -> int:
    with path.open(newline="") as file:
        return sum(1 for _ in csv.reader(file, delimiter="," if path.suffix == ".csv" else " "))


def reading(path: Path) -> Call:
    write_file(small := path.with_stem("small"), 100, distinct=False)
    mg.read(small)  # imports are not timed
    return lambda: len(mg.read(path))


def row(bench: Bench, suffix: str, edges: int, distinct: bool) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        write_file(path := Path(folder, f"chain.{suffix}"), edges, distinct)
        mine = bench.measure(partial(reading, path))
        plain = bench.measure(lambda: partial(plain_pass, path))
    return {"`mg.read`": mine.cell(), "`csv`": plain.cell(), "ratio": plain.speedup_on(mine)}


def tables(bench: Bench) -> list[Table]:
    million, ten_million = (
        {
            f"{suffix}-{chances}{ending}": partial(row, bench, suffix, edges, chances == "distinct")
            for suffix in ("csv", "tra")
            for chances in ("equal", "distinct")
        }
        for edges, ending in ((10**6, ""), (10**7, "-large"))
    )
    return [Table("reading", million, only_if_named=ten_million)]


if __name__ == "__main__":
    harness.main(__doc__, tables)
