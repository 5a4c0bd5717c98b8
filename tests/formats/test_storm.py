"""The translations of Storm's properties in docs/other-tools.md, against Storm itself."""

import math
import re
from pathlib import Path

import pytest

import markovgames as mg

stormpy = pytest.importorskip("stormpy")
PAGE = (Path(__file__).parents[2] / "docs" / "other-tools.md").read_text()
CHAIN = "dtmc\n0 0 0.25\n0 1 0.5\n0 2 0.25\n1 0 0.75\n1 2 0.25\n2 2 1\n"
CHOICES = "mdp\n0 0 0 0.5\n0 0 2 0.5\n0 1 1 1\n1 0 1 0.75\n1 0 2 0.25\n2 0 2 1\n"
LABELS = "#DECLARATION\ninit goal bad up\n#END\n0 init\n1 bad\n2 goal up\n"
PAID = "0 3\n1 1\n"


def both(folder, moves, rewards, formula):
    """The chain, Storm's model and Storm's answer."""
    files = {"m.tra": moves, "m.lab": LABELS, "m.cost.state.rew": rewards}
    for name, text in files.items():
        (folder / name).write_text(text)
    tra, lab, rew = (folder / name for name in files)
    model = stormpy.build_model_from_explicit(tra, lab, state_rewards=rew)
    asked = stormpy.parse_properties(formula.replace('{"cost"}', ""))[0]
    return mg.read(tra), model, float(stormpy.model_checking(model, asked)[0])


def ours(call, chain):
    return eval(call, {"mg": mg, "c": chain}).value


ROWS = dict(re.findall(r"^\| `(.*=\?.*?)` \| `(mg\..*?)` \|", PAGE, re.MULTILINE))
ROWS['P=? [!"bad" U "goal"]'] = 'mg.hitting_probability(c, target="goal", avoid="bad")'
ROWS['P=? [F<=10 "goal"]'] = 'mg.hitting_probability(c, target="goal", horizon=10)'


@pytest.mark.parametrize("formula", ROWS)
def test_a_row_gives_storms_value(tmp_path, formula):
    moves = CHOICES if "optimal_play" in ROWS[formula] else CHAIN
    chain, _, theirs = both(tmp_path, moves, PAID, formula)
    assert ours(ROWS[formula], chain) == pytest.approx(theirs, rel=1e-5)


@pytest.mark.parametrize(
    ("formula", "moves", "rewards", "expected"),
    [
        (
            'R{"cost"}=? [F "goal"]',
            "dtmc\n0 1 0.25\n0 2 0.75\n1 1 1\n2 2 1\n",
            "0 3\n",
            (math.inf, 3),
        ),
        ('R{"cost"}=? [C<=10]', "dtmc\n0 2 1\n1 1 1\n2 2 1\n", "0 1\n2 4\n", (37, 1)),
        ('R{"cost"}=? [Cdiscount=0.9]', "dtmc\n0 2 1\n1 1 1\n2 2 1\n", "0 1\n2 4\n", (37, 1)),
        (
            'R{"cost"}min=? [F "goal"]',
            "mdp\n0 0 1 1\n0 1 3 1\n1 0 2 1\n2 0 2 1\n3 0 3 1\n",
            "0 1\n1 4\n",
            (5, 1),
        ),
    ],
)
def test_the_differences_that_rows_state(tmp_path, formula, moves, rewards, expected):
    chain, _, theirs = both(tmp_path, moves, rewards, formula)
    assert (theirs, ours(ROWS[formula], chain)) == pytest.approx(expected, rel=1e-4)


def test_the_way_from_a_model_of_stormpy(tmp_path):
    _, model, theirs = both(tmp_path, CHAIN, PAID, 'T=? [F "goal"]')
    rows = eval(re.search("^rows = (.*)", PAGE, re.MULTILINE)[1], {"model": model})
    assert mg.expected_time(mg.Chain.from_matrix(rows), 0).value == pytest.approx(theirs, rel=1e-5)
