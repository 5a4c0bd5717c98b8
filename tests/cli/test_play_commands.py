"""`strategy` and `simulate` on nested steps, rewards and large games."""

import json
from functools import partial
from pathlib import Path

import pytest

from terminal import words_printed

REROLL = """
import markovgames as mg

class Reroll(mg.Game):
    "Roll a d4, and keep it or pay 1 to take another roll in its place."
    start = "roll"
    def is_over(self, state): return state != "roll"
    def step(self, state):
        again = mg.d(4).map(lambda face: mg.Move(face, cost=1))
        return mg.d(4).map(lambda face: mg.Choice(0, {"keep": mg.Move(face), "again": again}))
    def payoff(self, face): return face
"""


@pytest.fixture
def printed(run):
    Path("reroll.py").write_text(REROLL)
    return partial(words_printed, run)


def test_a_policy_shows_the_state_and_the_roll(printed):
    assert "state roll action roll 1 to 2 again roll 3 to 4 keep" in printed("strategy reroll.py")
    assert "1 again 2 again 3 keep 4 keep" in printed("strategy reroll.py --state roll")


@pytest.mark.parametrize("state", ["--state roll --roll 2", "--state After('roll',2)"])
def test_advice_after_a_roll(printed, state):
    advice = printed(f"strategy reroll.py --exact {state}")
    assert "In roll after 2, player 0 should choose again" in advice
    assert "keep 2 1/2 again 5/2 best" in advice


def test_a_sample_game_shows_the_actions(printed):
    sample = json.loads(printed("simulate reroll.py --sample --seed 1 --json"))
    (_, start), (_, after), _ = sample["moves"]
    action = "keep" if int(after[-2]) > 2 else "again"
    assert (start, sample["actions"]) == ("roll", [None, action, None])
    assert f"roll after {after[-2]} 0 {action}" in printed("simulate reroll.py --sample --seed 1")


@pytest.mark.parametrize(("policy", "mean_face"), [("best", 3), ("random", 2.5)])
def test_simulating_a_policy_and_its_rewards(printed, policy, mean_face):
    played = json.loads(printed(f"simulate reroll.py --policy {policy} --seed 1 --json"))
    faces = sum(int(face) * count for face, count in played["endings"].items())
    assert faces / played["games"] == pytest.approx(mean_face, abs=0.05)
    assert played["mean_rewards"]["cost"] == pytest.approx(0.5, abs=0.03)


def test_a_game_too_large_to_explore(printed, run):
    line = "simulate pig goal=30 --games 200 --seed 1 --max-states 2000"
    played = json.loads(printed(f"{line} --policy random --target winner=1 --json"))
    assert played["unfinished"] == played["measures"]["winner"]["0"] > 60
    assert "straight from the rules" in printed(f"{line} --policy random")
    assert "--policy random" in run(line).stderr


def test_measures_are_not_asked_of_the_middle_of_a_game(printed):
    report = printed("solve gamblers_ruin stake=1 goal=9 --target 2 --exact")
    assert "ends in 2 1/2" in report and "winner" not in report


def test_three_players(printed):
    # To 2, any roll but a 1 wins, so each seat has a sixth of the chance of the one before.
    report = printed("solve pig players=3 goal=2 --exact")
    assert "winner: player 1 6/43" in report and "regret 0" in report
    record = json.loads(printed("solve pig players=3 goal=2 --exact --json"))
    assert (record["values"], record["regret"]) == (["36/43", "6/43", "1/43"], "0")
    rows = printed("solve pig players=3 goal=2 --exact --csv")
    assert rows.startswith('state,value_0,value_1,value_2,action "(0, 0, 0, 0, 0)",36/43,6/43,')


def test_best_play_within_a_horizon(printed):
    line = "pig players=1 goal=2 --horizon 2 --maximize probability --target done --exact"
    assert "value 35/36" in printed(f"solve {line}")
    assert '"(0, 0)",35/36,roll' in printed(f"solve {line} --csv")
    assert "with 2 to go, player 0 should choose roll" in printed(f"strategy {line} --state 0,0")


RUSH = """
import markovgames as mg

class Rush(mg.Game):
    start = "go"
    def is_over(self, state): return state in ("won", "lost")
    def step(self, state):
        if state == "waiting":
            return [mg.Move("won", 1, cost=4)]
        rush = [mg.Move("won", "1/2", cost=3), mg.Move("lost", "1/2", cost=3)]
        return mg.Choice(0, {"wait": mg.Move("waiting"), "rush": rush})
    @mg.measure
    def winner(self, state): return int(state == "lost")
"""


@pytest.mark.parametrize(
    ("options", "question", "answer"),
    [
        ("--maximize probability --target won --horizon 1", "hitting_probability", "1/2"),
        ("--minimize cost --discount 1/2", "expected_reward", "2"),
    ],
)
def test_a_question_that_is_the_objective_is_played_for(printed, options, question, answer):
    Path("rush.py").write_text(RUSH)
    record = json.loads(printed(f"solve rush.py {options} --question {question} --exact --json"))
    assert record[question] == answer


def test_random_play_within_a_horizon_and_stopped_midway(printed):
    Path("rush.py").write_text(RUSH)
    line = "rush.py --policy random"
    assert "probability 1/4 " in printed(f"solve {line} --horizon 1 --target winner=0 --exact")
    assert "winner: undecided 1/2" in printed(f"solve {line} --avoid waiting --by winner --exact")
    played = printed(f"simulate {line} --avoid waiting --seed 1")
    assert "ended in waiting" in played and "winner" not in played and "trapped" not in played


def test_play_within_a_horizon_is_reported_by_a_measure_and_given_an_ending(run):
    """Of the six rolls, only a 1 fails to reach 2."""
    line = "solve pig goal=2 --horizon 2 --exact"
    printed = words_printed(run, f"{line} --by winner")
    assert "winner: player 0 5/6 winner: player 1 5/36 winner: out of time 1/36" in printed
    assert "expected length 2 " in words_printed(run, f"{line} --given winner=1")


def test_a_target_that_is_a_field_also_means_states_on_the_way(run):
    """The first death save fails, but not twice, on 2 to 9."""
    line = "solve death_saves --target failures=1 --question hitting_probability --horizon 1"
    assert "2/5" in words_printed(run, f"{line} --exact")


FARM = """
from dataclasses import dataclass
import markovgames as mg

@dataclass(frozen=True)
class Farm(mg.Game):
    "Sowing a rich field gives the crop, and a poor one 1. A year's rest makes it rich."
    crop: int = 12
    start = "rich"
    def is_over(self, field): return False
    def default_objective(self): return {"maximize": "crop"}
    def step(self, field):
        sow = mg.Move("poor", crop=self.crop if field == "rich" else 1)
        return mg.Choice(0, {"sow": sow, "rest": mg.Move("rich")})

class Pips(mg.Game):
    start = 1
    def is_over(self, face): return False
    def step(self, face): return mg.d(6).map(lambda face: mg.Move(face, pips=face))
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("solve farm.py:Pips --long-run", "long-run pips per unit of time 7/2"),
        ("solve farm.py:Farm --long-run", "maximize crop in the long run value 6 "),
        ("solve farm.py:Farm --question long_run_reward", "per unit of time 6 "),
        ("solve farm.py:Farm --question long_run_reward --policy random", "of time 13/4 "),
        ("strategy farm.py:Farm --long-run --state poor", "sow 1 5 rest 6 best"),
        ("sweep farm.py:Farm crop=1,5 --long-run --workers 0", "1 1 0 generic 5 5/2 0"),
        ("tune farm.py:Farm crop=1..99 --to 10 --long-run", "crop 20 "),
        ("tune farm.py:Farm crop=1..99 --to 10 --question long_run_reward", "crop 20 "),
    ],
)
def test_the_long_run(printed, line, expected):
    Path("farm.py").write_text(FARM)
    assert expected in printed(f"{line} --exact")


def test_mixes_are_percentages(printed):
    # Player 0 wins 3 if both show heads and 1 if both show tails, so each shows heads 1 time in 4.
    Path("match.py").write_text(
        "import markovgames as mg\n"
        "class Match(mg.Game):\n"
        "    start = 'show'\n"
        "    def is_over(self, state): return state != 'show'\n"
        "    def payoff(self, state): return state\n"
        "    def step(self, state):\n"
        "        wins = {('H', 'H'): 3, ('H', 'T'): 0, ('T', 'H'): 0, ('T', 'T'): 1}\n"
        "        return mg.Simultaneous(wins)\n"
    )
    advice = printed("strategy match.py --state show")
    for seat in (0, 1):
        assert f"player {seat} how often value (maximize payoff) H 25% 0.75 T 75% 0.75" in advice
    assert 'show,both,"H 25%, T 75% against H 25%, T 75%",0.75' in printed(
        "strategy match.py --csv"
    )
    record = json.loads(printed("strategy match.py --state show --exact --json"))
    assert record["action"] == [{"H": "1/4", "T": "3/4"}] * 2
