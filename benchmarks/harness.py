"""Timing each contender in a process of its own, and printing the tables.

A *contender* prepares, untimed, and returns the call to time. A script lists its tables and hands
them to `main`, which gives every script the same command line.
"""

import argparse
import contextlib
import json
import math
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, SupportsFloat

import cloudpickle
import psutil

import markovgames as mg
from markovgames.questions.posing import cache

Call = Callable[[], SupportsFloat]
Contender = Callable[[], Call]
PREPARATION, LONGEST = 600.0, 3600.0  # seconds
MEMORY = 8 * 2**30  # a direct solver's fill can otherwise take the machine down
MOST_RUNS = 7
# Seconds within which a contender is run again for its best time: by default, and with `--once`.
REPEAT_FOR, BRIEF = 2.0, 0.2


def figure(number: float, form: str = ".3g") -> str:
    return f"{number:{form}}" if math.isfinite(number) else "–"


class Ratio(float):
    """A cell that says how many times as fast, or as large."""

    def __str__(self) -> str:
        return f"{float(f'{self:.3g}'):,g}×" if 0 < self < math.inf else "–"


class Timing(NamedTuple):
    seconds: float = math.inf  # infinite without an answer
    value: float = math.nan
    peak: float = math.nan  # bytes resident
    error_bound: float = math.nan  # if the call gave a `Result`

    def cell(self, truth: float | None = None) -> str:
        """The seconds, and the true error: relative, unless the truth is 0."""
        if truth is None or math.isinf(self.seconds):
            return figure(self.seconds)
        error = abs(self.value - truth) / (abs(truth) or 1)
        return f"{self.seconds:.3g} ({f'{error:.0e}' if error < 1e-3 else 'wrong'})"

    def mebibytes(self) -> str:
        return figure(self.peak / 2**20, ",.0f")

    def speedup_on(self, other: "Timing") -> Ratio:
        return Ratio(other.seconds / self.seconds)


Row = dict[str, str | Ratio]  # by heading


@dataclass(frozen=True)
class Table:
    name: str
    cases: Mapping[str, Callable[[], Row]]
    only_if_named: Mapping[str, Callable[[], Row]] = field(default_factory=dict)
    with_means: bool = False  # whether it ends with the geometric mean of each column of ratios


@dataclass(frozen=True)
class Bench:
    """The options of the command line, and measuring by them."""

    once: bool = False
    release: str | None = None
    plain: bool = False
    qvbs: Path | None = None

    def measure(self, contender: Contender, limit: float = 60.0) -> Timing:
        """The best of a few runs in one process, each of at most `limit` seconds."""
        return _in_a_process(contender, BRIEF if self.once else REPEAT_FOR, limit)

    def measure_afresh(
        self, contender: Contender, python: str = sys.executable, memory: int = MEMORY
    ) -> Timing:
        """For rules, which may cache what they work out: each run has a process of its own."""
        run = partial(_in_a_process, contender, 0, LONGEST, python, memory)
        first = run()
        return first if self.once or first.seconds > 10 else min(first, run(), run())


def _in_a_process(
    contender: Contender,
    repeat_for: float,
    limit: float,
    python: str = sys.executable,
    memory: int = MEMORY,
) -> Timing:
    """The best time, with the first run's memory. If a kernel had to be compiled, it is all done
    again."""
    compiled = _compiled_kernels()
    with tempfile.TemporaryDirectory() as folder:  # also so that no checkout is on the path
        log = Path(folder, "log")
        log.touch()
        command = [os.path.abspath(python), "-E", os.path.abspath(__file__)]
        with psutil.Popen(command, stdin=subprocess.PIPE, cwd=folder) as process:
            process.stdin.write(cloudpickle.dumps((contender, repeat_for, log)))
            process.stdin.close()
            peak = _watch(process, log, limit, memory)
        runs = [Timing(*json.loads(line)) for line in log.read_text().splitlines()[1:]]
    if not runs:
        return Timing()
    if _compiled_kernels() != compiled:
        return _in_a_process(contender, repeat_for, limit, python, memory)
    return min(runs)._replace(peak=max(runs[0].peak, peak))


def _compiled_kernels() -> set[Path]:
    return set(Path(mg.__file__).parent.rglob("*.nbc"))


def _watch(process: psutil.Popen, log: Path, limit: float, memory: int) -> float:
    """Waits for the process, and ends it if it passes a limit. Each line of its log starts the
    clock afresh. Returns the most memory that it held in its first run, with its own workers."""
    lines, deadline, peak = 0, time.monotonic() + PREPARATION, 0.0
    while process.poll() is None:
        if (written := log.read_text().count("\n")) > lines:
            lines, deadline = written, time.monotonic() + limit
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            held = sum(member.memory_info().rss for member in family)
            peak = max(peak, held) if lines == 1 else peak
            if time.monotonic() > deadline or held > memory:
                print(f"stopped: out of {'memory' if held > memory else 'time'}", file=sys.stderr)
                for member in family:
                    member.kill()
        time.sleep(0.2)
    return peak


def _work(contender: Contender, repeat_for: float, log: Path) -> None:
    """What the process that `_in_a_process` starts does."""
    call, spent = contender(), 0.0
    with log.open("w", buffering=1) as file:
        print("prepared", file=file)
        for _ in range(MOST_RUNS):
            timing = time_here(call)
            print(json.dumps(timing), file=file)
            if (spent := spent + timing.seconds) > repeat_for:
                break


def time_here(call: Call) -> Timing:
    cache.forget()  # or a later run would reuse the first one's factors
    began = time.perf_counter()
    answer = call()
    value = float(answer)
    seconds = time.perf_counter() - began
    return Timing(seconds, value, peak_memory(), getattr(answer, "error_bound", math.nan))


def peak_memory() -> float:
    """The process's highest resident size so far. Linux only; NaN elsewhere."""
    try:
        with open("/proc/self/status") as status:
            return next(1024.0 * int(line.split()[1]) for line in status if "VmHWM" in line)
    except OSError:
        return math.nan


def _rows(table: Table, names: Sequence[str]) -> Iterator[Row]:
    whole = not names or table.name in names
    rows = []
    for name, case in {**table.cases, **table.only_if_named}.items():
        if name in names or (whole and name in table.cases):
            rows.append({"case": name, **case()})
            yield rows[-1]
    if table.with_means and len(rows) > 1:
        means = {heading: _mean([row[heading] for row in rows]) for heading in rows[0]}
        yield means | {"case": "geometric mean"}


def _mean(column: Sequence[str | Ratio]) -> str | Ratio:
    ratios = [cell for cell in column if isinstance(cell, Ratio) and 0 < cell < math.inf]
    return Ratio(statistics.geometric_mean(ratios)) if len(ratios) == len(column) else ""


def print_table(table: Table, names: Sequence[str]) -> None:
    """As Markdown, a row as soon as it is measured."""
    for number, row in enumerate(_rows(table, names)):
        if number == 0:
            print(f"\n## {table.name}\n\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


def main(description: str | None, tables_of: Callable[[Bench], list[Table]]) -> None:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a table or a case; by default every table")
    add("--list", action="store_true", help="list the tables and their cases")
    add("--once", action="store_true", help="time a contender once, unless it is very quick")
    add("--release", metavar="PYTHON", help="also time games with this Python's markovgames")
    add("--plain", action="store_true", help="also time games with trace=False")
    add("--qvbs", metavar="FOLDER", type=Path, help="published models, as qvbs.py describes")
    given = parser.parse_args()
    tables = tables_of(Bench(given.once, given.release, given.plain, given.qvbs))
    cases = {table.name: [*table.cases, *table.only_if_named] for table in tables}
    listing = "\n".join(f"{name}: {', '.join(each)}" for name, each in cases.items())
    if unknown := set(given.names).difference(cases, *cases.values()):
        parser.error(f"no table or case is called {min(unknown)!r}. There are:\n{listing}")
    if given.list:
        print(listing)
        return
    for table in tables:
        print_table(table, given.names)


if __name__ == "__main__":
    _work(*pickle.load(sys.stdin.buffer))
