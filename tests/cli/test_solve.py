"""What `solve` reports, and that it answers every question of the table."""

import importlib
import json
import math
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest

import markovgames as mg
from markovgames.chains import from_rules
from markovgames.cli import solve
from markovgames.questions.table import QUESTIONS, Question
from terminal import words_printed

WEATHER = ",Sun,Rain\nSun,9/10,1/10\nRain,1/2,1/2\n"
SHOP = """
import markovgames as mg

class Shop(mg.Game):
    start = "in"
    def is_over(self, state): return state == "out"
    def step(self, state): return [mg.Move("in", "1/2", cost=2), mg.Move("out", "1/2", cost=2)]
"""
WALK = """
import markovgames as mg

class Walk(mg.Game):
    start = 0
    def is_over(self, n): return n >= 3
    def step(self, n):
        return {}
    def payoff(self, n): return n
"""


@pytest.fixture
def printed(run):
    Path("weather.csv").write_text(WEATHER)
    Path("shop.py").write_text(SHOP)
    return partial(words_printed, run)


def test_dicey_dice_leads_with_who_wins(printed):
    assert printed("solve uva12763").startswith(f"winner: B {100 * 17 / 36:.4f}% winner: A")


def test_digits_follow_the_bound(printed):
    report = printed("solve zoj3329 n=100000 --max-states 100")
    value, bound = report.split()[2], float(report.split()[7].rstrip(";"))
    assert abs(float(value) / 2.8968152062428876e21 - 1) < 1e-7
    assert 10.0 ** -len(value.partition("e")[0].replace(".", "")) > bound


def test_measures_stand_in_for_endings(printed):
    report = printed("solve left_center_right players=3")
    assert "winner: player 2 36.51" in report and "ends in" not in report


def test_a_measure_with_many_values_is_summed_up(printed):
    Path("roll.py").write_text(
        "import markovgames as mg\n"
        "class Roll(mg.Game):\n"
        "    start = 0\n"
        "    def is_over(self, face): return face > 0\n"
        "    def step(self, face): return mg.d(20)\n"
        "    @mg.measure\n"
        "    def score(self, face): return face\n"
    )
    for part in ("score: mean 10.5 ", "score: median 10 ", "score: 95th percentile 19"):
        assert part in printed("solve roll.py")


@pytest.mark.parametrize("start", ["", "--start Rain"])
def test_a_game_that_never_ends_gets_its_long_run(printed, start):
    report = printed(f"solve weather.csv --exact {start}")
    assert "long-run share of Sun 5/6" in report and report.count("inf") == 1


def test_a_target_that_may_be_missed(printed):
    report = printed("solve gamblers_ruin stake=1 goal=4 --target 4 --exact")
    assert "chance of reaching the target 1/4" in report
    assert "if it does, expected length 5 " in report  # (goal² - stake²) / 3


def test_a_trap(printed):
    Path("trap.csv").write_text("from,to,p\nA,B,1/4\nA,C,3/4\nC,D,1\nD,C,1\n")
    assert "ends in B 25% never ends 75%" in printed("solve trap.csv --start A")


@pytest.mark.parametrize(
    ("line", "question", "answer"),
    [
        ("weather.csv --state Rain", "return_time", "6"),
        ("weather.csv --start Rain --question return_time", "return_time", "6"),
        ("shop.py --discount 1/2", "expected_reward", "8/3"),
        ("shop.py --horizon 2", "hitting_probability", "3/4"),
        ("shop.py --horizon 2 --reward cost", "expected_reward", "3"),
        (
            "weather.csv --start Rain --time 2",
            "state_distribution",
            {"Sun": "7/10", "Rain": "3/10"},
        ),
        ("shop.py --question expected_visits", "expected_visits", {"in": "2"}),
    ],
)
def test_options_pick_the_question(printed, line, question, answer):
    assert json.loads(printed(f"solve {line} --exact --json"))[question] == answer


def test_a_distribution(printed):
    report = printed("solve shop.py --at 3 --quantile 0.9 --exact")
    assert "quantile 0.9 4 at most 3 7/8" in report
    rows = printed("solve shop.py --question time_distribution --csv").split()
    assert rows[:3] == ["from,to,probability", "1,1,0.5", "2,2,0.25"]


def test_a_reward(printed):
    assert "expected cost 4 " in printed("solve shop.py")
    assert "cost: median 2 cost: 95th percentile 10" in printed("solve shop.py")
    assert "at most 5 3/4" in printed("solve shop.py --reward cost --at 5 --exact")


def test_continuous_time_is_exponential(printed):
    Path("decay.csv").write_text("from,to,rate\nwhole,split,0.25\n")
    report = printed("solve decay.csv --rates --start whole")
    assert f"standard deviation 4 median {4 * math.log(2):.6g} " in report
    left = json.loads(printed("solve decay.csv --rates --start whole --time 2.5 --json"))
    assert left["state_distribution"]["whole"] == pytest.approx(math.exp(-2.5 / 4))


def test_random_play_is_worse_than_best_play(printed):
    def value(options):
        return json.loads(printed(f"solve pig goal=6 --json {options}"))["value"]

    assert value("--policy random,best") < value("") < value("--policy best,random")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--question expected_time --discount 0.5", "expected_time takes no --discount"),
        ("--state in --discount 0.5", "no question takes all of"),
        ("--question expected_visit", "did you mean expected_visits"),
        ("--question expected_time --at 3", "gives a distribution"),
        ("--policy clever", "best,random"),
    ],
)
def test_an_option_is_never_ignored(printed, run, options, message):
    done = run(f"solve shop.py {options}")
    assert done.exit_code == 2 and message in done.stderr


def test_a_new_question_needs_only_its_row(printed, monkeypatch):
    def time_to_pass(model, start=None, *, mark):
        return mg.expected_time(model, start, lambda state: state > mark)

    monkeypatch.setitem(QUESTIONS, "time_to_pass", Question(time_to_pass, "time to pass", "number"))
    try:
        importlib.reload(solve)
        assert printed("solve coupon_collector kinds=3 --mark 1").startswith("time to pass 2.5 ")
    finally:
        monkeypatch.undo()
        importlib.reload(solve)


@pytest.mark.parametrize("step", ["{n + 1: 1}", "mg.Choice(0, {'go': {n + 1: 1}})"])
@pytest.mark.parametrize(
    "command",
    ["solve", "solve --target 3", "compare --target 3", "report -o a.html", "simulate"],
)
def test_each_command_explores_once(printed, command, step, monkeypatch):
    Path("walk.py").write_text(WALK.format(step))
    name, *options = command.split()
    explorer = Mock(wraps=from_rules.PlainExplorer)
    monkeypatch.setattr(from_rules, "PlainExplorer", explorer)
    printed(" ".join([name, "walk.py", *options]))
    assert explorer.call_count == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "markovgames", "solve", "craps"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: cannot write the output: No space left on device\n"


def test_too_many_states_are_not_mistaken_for_a_target_out_of_reach(run):
    output = run("solve gamblers_ruin goal=1e12 --target 0 --max-states 500").output
    assert "more than 500 states" in output and "never reach" not in output


def test_a_small_part_of_a_huge_game_is_solved(run):
    """A fair walk between two ends takes the product of its distances to them."""
    assert " 50 " in run("solve gamblers_ruin goal=1e12 stake=10 --target 0 --target 15").output


def test_a_list_of_targets_stops_a_game_that_is_too_large_to_explore(run):
    line = "simulate gamblers_ruin goal=1e12 stake=10 --max-states 500 --seed 1 --json"
    assert run(f"{line} --target 9,11").stdout == run(f"{line} --target 9 --target 11").stdout


DRIFT = """
import markovgames as mg

class Drift(mg.Game):
    start = 0
    def is_over(self, place): return place == 2
    def step(self, place): return place + mg.Die([-1, 1])

class Steer(Drift):
    def step(self, place): return mg.Choice(0, {"drift": super().step(place), "back": place - 1})
"""


def test_a_horizon_answers_for_a_game_with_no_last_state(printed):
    # Up twice; or, within four steps, down and up three times in two orders.
    Path("drift.py").write_text(DRIFT)
    limited = "--exact --max-states 20000"
    assert "3/8" in printed(f"solve drift.py:Drift --horizon 4 {limited}")
    assert "3/8" in printed(f"solve drift.py:Drift --horizon 4 --target 2 {limited}")
    assert "-2 1/4" in printed(f"solve drift.py:Drift --time 2 {limited}")
