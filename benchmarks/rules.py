"""From rules to an answer: this version beside an earlier release, and beside Storm.

    python benchmarks/rules.py [--release PYTHON] [NAME ...]

PYTHON is that of an environment in which the release is installed. Each game runs in a process of
its own, after a smaller one has loaded the kernels. All nine take about five minutes with a
release, which accounts for four of them.
"""

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import harness
import markovgames as mg
import peers
from markovgames.chains import models
from rulebooks import RULEBOOKS, Pig, Rulebook, Sushi

PATIENCE, STORM_PATIENCE = 150, 12  # seconds
REPEAT_FOR = 2  # seconds, within which a game is run again for its best time


def storm_program(name: str) -> str | None:
    """For the games that the PRISM language says as directly as Python does."""
    if name == "sushi":
        return peers.sushi_program(200)
    if name == "cards":
        cards = range(1, 21)
        variables = " ".join(f"has{card}: bool;" for card in cards)
        moves = " + ".join(f"{card}/210: (has{card}'=true)" for card in cards)
        end = " & ".join(f"has{card}" for card in cards)
    elif name == "board":
        variables, end = "s: [0..500005] init 0;", "s>=500000"
        moves = " + ".join(f"1/6: (s'=s+{k}-(mod(s+{k},97)=0 ? 40 : 0))" for k in range(1, 7))
    else:
        return None
    return peers._program("dtmc", variables, [f"[] !({end}) -> {moves};"], end)


class Run(NamedTuple):
    exploring: float = math.inf
    seconds: float = math.inf  # of the whole call
    peak: float = math.nan
    value: float = math.nan
    states: int = 0


def run_once(book: Rulebook) -> Run:
    began = time.perf_counter()
    chain = models.as_chain(book.game)
    explored = time.perf_counter()
    ask = partial(mg.optimal_play, maximize=book.maximize) if book.maximize else mg.expected_time
    value = float(ask(chain).value)
    seconds = time.perf_counter() - began
    return Run(explored - began, seconds, harness.peak_memory(), value, len(chain))


def run_here(name: str) -> Run:
    book = RULEBOOKS[name]
    run_once(
        book._replace(game=Pig(45), maximize="payoff")
        if book.maximize
        else book._replace(game=Sushi(90))
    )
    runs = [run_once(book)]
    while sum(run.seconds for run in runs) < REPEAT_FOR:
        runs.append(run_once(book))
    exploring, seconds = min(run.exploring for run in runs), min(run.seconds for run in runs)
    return runs[0]._replace(exploring=exploring, seconds=seconds)


def run_with(python: str, name: str) -> Run:
    """The release must not find this checkout on its path."""
    hidden = () if python == sys.executable else ("PYTHONPATH",)
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    command = [python, __file__, "--here", name]
    try:
        output = subprocess.check_output(command, env=environment, timeout=PATIENCE)
    except subprocess.SubprocessError:
        return Run()
    return Run(*json.loads(output))


def run_storm(name: str) -> harness.Timing:
    if not (program := storm_program(name)) or not importlib.util.find_spec("stormpy"):
        return harness.Timing()
    return harness.measure(
        partial(peers.storm_on_program, program, 'R=? [F "end"]'), STORM_PATIENCE, 0
    )


def figure(number: float, form: str = ".3g", unit: str = "") -> str:
    return f"{number:{form}}{unit}" if math.isfinite(number) else "–"


HEADER = [
    *("game", "states", "exploring (s)", "whole call (s)", "peak MiB", "true error"),
    *("Storm (s, error)", "speed-up on Storm"),
]


def beside(ours: float, theirs: float) -> str:
    """Our seconds, the release's, and how many times as fast that is."""
    return f"{figure(ours)} / {figure(theirs)} (**{figure(theirs / ours, unit='×')}**)"


def rows(names: list[str], release: str | None) -> Iterator[list[str]]:
    exploring, whole = [], []
    for name in names:
        truth, ours = RULEBOOKS[name].value, run_with(sys.executable, name)
        theirs, storm = run_with(release, name) if release else Run(), run_storm(name)
        exploring.append(theirs.exploring / ours.exploring)
        whole.append(theirs.seconds / ours.seconds)
        yield [
            name,
            f"{ours.states:,}",
            beside(ours.exploring, theirs.exploring),
            beside(ours.seconds, theirs.seconds),
            " / ".join(figure(run.peak / 2**20, ",.0f") for run in (ours, theirs)),
            " / ".join(figure(abs(run.value / truth - 1), ".0e") for run in (ours, theirs)),
            storm.cell(truth),
            figure(storm.seconds / ours.seconds, unit="×"),
        ]
    if all(0 < ratio < math.inf for ratio in whole):
        means = (figure(statistics.geometric_mean(r), unit="×") for r in (exploring, whole))
        yield ["geometric mean", "", *(f"**{mean}**" for mean in means), *[""] * 4]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(RULEBOOKS))
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(RULEBOOKS):
        parser.error(f"no such game: {', '.join(sorted(unknown))}")
    if options.here:
        print(json.dumps(run_here(options.here)))
        return
    harness.print_table(
        "From rules", HEADER, rows(options.names or list(RULEBOOKS), options.release)
    )


if __name__ == "__main__":
    main()
