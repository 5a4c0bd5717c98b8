"""Published models, beside Storm: `python benchmarks/qvbs.py --qvbs FOLDER`

FOLDER holds JANI models of the Quantitative Verification Benchmark Set (qcomp.org), and a file
`cases.json` that maps the name of each case to its "file", "constants", "property" and published
"value". Storm builds each state space once, and then both tools answer on that one.
"""

import json
import tarfile
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import harness
import markovgames as mg
from harness import Bench, Call, Row, Table
from markovgames.arrays import csr
from markovgames.chains.choices import Choices
from markovgames.numbers.column import Numbers
from ours import load_kernels

WITHOUT_CHOICES = ("coupon", "nand", "herman11")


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


def beside_storm(bench: Bench, folder: Path, entry: dict[str, Any]) -> Row:
    """In this process, since building the model again would take longer than the timing. An
    early call may load kernels, so even `--once` makes two."""
    load_kernels()
    case = Case(folder, entry)
    ours, storm = (
        min(harness.time_here(call) for _ in range(2 if bench.once else 3))
        for call in (case.ours(), case.storm)
    )
    return {
        "states": f"{len(case.chain):,}",
        "markovgames": ours.cell(entry["value"]),
        "Storm": storm.cell(entry["value"]),
        "speed-up": ours.speedup_on(storm),
    }


def tables(bench: Bench) -> list[Table]:
    if not bench.qvbs:
        return []
    entries = json.loads((bench.qvbs / "cases.json").read_text("utf-8"))
    cases = {name: partial(beside_storm, bench, bench.qvbs, each) for name, each in entries.items()}
    chains = {name: cases.pop(name) for name in WITHOUT_CHOICES if name in cases}
    return [Table("qvbs", cases, with_means=True), Table("qvbs-chains", chains)]


if __name__ == "__main__":
    harness.main(__doc__, tables)
