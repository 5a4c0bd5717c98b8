"""Best play beside its peers: `python benchmarks/play.py [FOLDER] [NAME]...`

A name is a section (qvbs, lake, pig, ur), or a case of the first. `ur` takes minutes and several
GiB, so it runs only when it is named. Needs the extra `benchmark`, and a quiet machine.

FOLDER holds JANI models of the Quantitative Verification Benchmark Set (qcomp.org), and a file
`cases.json` that maps the name of each case to its "file", "constants", "property" and published
"value". Storm builds each state space once, and then both tools answer on that one.
"""

import json
import math
import random
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import markovgames as mg
import peers
from harness import Timing, measure, peak_memory, print_table, speedup
from markovgames.arrays import csr
from markovgames.chains.choices import Choices
from markovgames.numbers.column import Numbers
from markovgames.questions.posing import cache

Call = Callable[[], float]
Rows = Iterator[list[str]]
PIG, UR = 0.53059272527375, 0.51615923355696


class Case:
    """One property of one model, built by Storm."""

    def __init__(self, folder: Path, entry: dict[str, Any]) -> None:
        import stormpy

        program, properties = stormpy.parse_jani_model(
            folder / entry["file"], property_filter=[entry["property"]]
        )
        if constants := entry["constants"]:
            program, properties = stormpy.instantiate_constants(program, constants, properties)
        self.model, self.property = stormpy.build_model(program, properties), properties[0]
        self._check = partial(stormpy.model_checking, self.model)
        self.starts = list(self.model.initial_states)

    def storm(self) -> float:
        result = self._check(self.property)
        return max(map(result.get_value, self.starts))

    def ours(self) -> Call:
        chain, formula = self.chain, self.property.get_raw_formula()
        path, kind = formula.subformula, str(formula)[0]  # a probability, a time or a reward
        if path.is_until_formula:
            target = self._holds(path.right_subformula)
            sets = {"target": target, "avoid": ~(target | self._holds(path.left_subformula))}
        else:
            sets = {"target": self._holds(path.subformula)}
        questions: dict[str, Callable[..., Any]] = {
            "P": mg.hitting_probability,
            "T": mg.expected_time,
            "R": mg.expected_reward,
        }
        ask = questions[kind]
        if chain.choices:
            sense = "minimize" if "min=?" in str(formula) else "maximize"
            objective: dict[str, Any] = {
                sense: {"P": "probability", "T": "time"}.get(kind, "reward")
            }
            ask = partial(mg.optimal_play, **objective)
        return lambda: max(map(ask(chain, self.starts[0], **sets).__getitem__, self.starts))

    def _holds(self, condition: object) -> np.ndarray:
        numbers = list(self._check(condition).get_truth_values_vector())
        return np.bincount(numbers, minlength=self.model.nr_states) > 0

    @cached_property
    def chain(self) -> mg.Chain:
        """Storm's export in the Unified Markov Binary format is an archive of plain arrays."""
        import stormpy

        with tempfile.TemporaryDirectory() as folder:
            stormpy.io.export_to_umb(self.model, f"{folder}/model.umb")
            with tarfile.open(f"{folder}/model.umb") as archive:
                files = {each.name: archive.extractfile(each) for each in archive}
                data = {name: file.read() for name, file in files.items() if file}
        n, choices = self.model.nr_states, None
        first, indptr, indices = (
            np.frombuffer(data.get(f"{name}.bin", np.arange(n + 1)), np.int64).astype(csr.INDEX)
            for name in ("state-to-choices", "choice-to-branches", "branch-to-target")
        )
        if first[-1] > n:
            choices = Choices(first, np.zeros(n, np.int8), range(first[-1]))
        weights = Numbers(np.frombuffer(data["branch-to-probability.bin"]))
        rewards = {}
        for paid in self.model.reward_models.values():
            by_row = np.zeros(first[-1])
            if paid.has_state_rewards:
                by_row += np.repeat(paid.state_rewards, np.diff(first))
            if paid.has_state_action_rewards:
                by_row += paid.state_action_rewards
            rewards["reward"] = Numbers(np.repeat(by_row, np.diff(indptr)))
        terminal = ~csr.row_any(indptr[first], indices != csr.row_of_each(indptr[first]))
        return mg.Chain(
            range(n), indptr, indices, weights, terminal, rewards=rewards, choices=choices
        )


def _best_of_three(call: Call) -> Timing:
    """In this process, since building the model again would take longer than the timing."""
    timings: list[Timing] = []
    while len(timings) < 2 or (len(timings) < 3 and timings[-1].seconds < 2):
        cache.forget()
        began = time.perf_counter()
        value = call()
        timings.append(Timing(time.perf_counter() - began, value))
    return min(timings, key=lambda timing: timing.seconds)


def qvbs(folder: Path, cases: dict[str, Any]) -> Rows:
    yield ["case", "states", "choices", "markovgames", "Storm, default", "speed-up"]
    ratios = []
    for name, entry in cases.items():
        case = Case(folder, entry)
        ours, storm = _best_of_three(case.ours()), _best_of_three(case.storm)
        cells = [each.cell(entry["value"]) for each in (ours, storm)]
        choices = "yes" if case.chain.choices else "no"
        yield [name, f"{len(case.chain):,}", choices, *cells, speedup(ours, storm)]
        ratios += [storm.seconds / ours.seconds] if case.chain.choices else []
    if ratios:
        yield ["geometric mean", "", "yes", "", "", f"{statistics.geometric_mean(ratios):.3g}×"]


@dataclass(frozen=True)
class Lake(mg.Game):
    """Cross a frozen lake without falling into a hole. One step in five slips sideways."""

    side: int
    share_of_holes: float
    start = (0, 0)

    @cached_property
    def holes(self) -> frozenset[tuple[int, int]]:
        rng, squares = random.Random(1), np.ndindex(self.side, self.side)
        drawn = (square for square in squares if rng.random() < self.share_of_holes)
        return frozenset(square for square in drawn if 3 < sum(square) < 2 * self.side - 5)

    def is_over(self, square: tuple[int, int]) -> bool:
        return min(square) == self.side - 1 or square in self.holes

    def payoff(self, square: tuple[int, int]) -> int:
        return int(square not in self.holes)

    def step(self, square: tuple[int, int]) -> mg.Choice:
        def onto(east: int, north: int) -> tuple[int, ...]:
            return tuple(min(max(a + b, 0), self.side - 1) for a, b in zip(square, (east, north)))

        ways = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
        moves = {
            name: [(onto(x, y), 0.8), (onto(y, x), 0.1), (onto(-y, -x), 0.1)]
            for name, (x, y) in ways.items()
        }
        return mg.Choice(0, moves)


def _best_play(game: mg.Game) -> Call:
    return lambda: mg.optimal_play(game).value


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


def lake() -> Rows:
    yield ["side", "holes", "value", "error bound", "markovgames", "value iteration"]
    for side in (40, 150):
        for share in (0.1, 0.2):
            game = Lake(side, share)
            play = mg.optimal_play(game)
            timings = (
                measure(partial(_best_play, game), repeat_for=2),
                measure(partial(_value_iteration, game), limit=10, repeat_for=1),
            )
            known = [str(side), f"{share:.0%}", f"{play.value:.12f}", f"{play.error_bound:.0e}"]
            yield known + [each.cell(play.value) for each in timings]


def pig() -> Rows:
    yield ["game", "markovgames, from rules", "NumPy value iteration", "speed-up"]
    ours, theirs = measure(partial(_best_play, mg.load("pig"))), measure(peers.pig_value_iteration)
    yield ["two-player Pig", ours.cell(PIG), theirs.cell(PIG), speedup(ours, theirs)]


def ur() -> Rows:
    yield ["game", "states", "exploring", "solving", "error bound", "peak GiB"]
    with mg.limits(max_states=10**8, max_memory=12 * 2**30):
        began = time.perf_counter()
        chain = mg.explore(mg.load("ur", pieces=4))
        explored = time.perf_counter()
        play = mg.optimal_play(chain)
    solving = Timing(time.perf_counter() - explored, play.value)
    sizes = [f"{len(chain):,}", f"{explored - began:.3g}", solving.cell(UR)]
    yield ["Ur, 4 pieces", *sizes, f"{play.error_bound:.0e}", f"{peak_memory() / 2**30:.1f}"]


def main(arguments: list[str]) -> None:
    folder = next((Path(each) for each in arguments if Path(each, "cases.json").is_file()), None)
    names = {each for each in arguments if Path(each) != folder}
    cases = json.loads((folder / "cases.json").read_text("utf-8")) if folder else {}
    if unknown := names - {"lake", "pig", "ur", *cases, *["qvbs"] * bool(folder)}:
        sys.exit(f"no such section or case: {', '.join(sorted(unknown))}\n\n{__doc__}")
    names = names or {"qvbs", "lake", "pig"}
    cases = {name: entry for name, entry in cases.items() if names & {name, "qvbs"}}
    tables = {"qvbs": qvbs(folder, cases)} if folder and cases else {}
    tables |= {each.__name__: each() for each in (lake, pig, ur) if each.__name__ in names}
    for title, rows in tables.items():
        print_table(title, next(rows), rows)


if __name__ == "__main__":
    main(sys.argv[1:])
