"""The commands solve, compare, strategy, simulate and plot."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

WRONG = """
import markovgames as mg

class Six(mg.Game):
    start = "\\x1b[2J"
    def is_over(self, state): return state == "=1+1"
    def step(self, state): return {state: "5/6", "=1+1": "1/6"}

    @mg.solver("guess")
    def guess(self): return 5
"""


def test_the_headline_comparison(run):
    result = run("compare zoj3329 n=1500 faces=2,2,2 reset=2,2,2")
    rows = {line.split()[0]: line.split() for line in result.stdout.splitlines() if line}
    assert rows["generic"][1] == rows["backward"][1] == "1.58705555290245e21"
    assert (rows["lu"][-1], result.exit_code) == ("wrong", 0)


def test_compare_exits_1_on_a_disagreement(run):
    Path("six.py").write_text(WRONG)
    result = run("compare six.py:Six --simulate --json")
    assert (result.exit_code, json.loads(result.stdout)["agree"]) == (1, False)


def test_solve_as_json(run):
    answer = json.loads(
        run("solve zoj3329 n=10 faces=2,2,2 --exact --solver generic --json").stdout
    )
    assert answer == {"expected_time": "648/175", "error_bound": 0, "solver": "generic"}
    assert json.loads(run("solve zoj3329 faces=1 --json").stdout)["expected_time"] == "inf"
    answer = json.loads(run("solve uva12763 dice=1,2/3,4 rule=margin --json").stdout)
    assert (answer["value"], answer["policy"]["start"]) == (1, 2)


def test_the_report(run):
    report = " ".join(run("solve zoj3329 n=0 faces=2 reset=1").stdout.split())
    for part in ("length 2 ", "deviation 1.41421", "median 1", "percentile 5", "ends in 2 100%"):
        assert part in report
    assert "--full" in run("solve zoj3329 n=100000 --max-states 100").stdout


def test_a_file_without_a_start_lists_every_state(run):
    Path("chain.csv").write_text("from,to,p\nA,A,1/2\nA,B,1/2\nB,C,1\n")
    assert json.loads(run("solve chain.csv --json").stdout)["expected_time"] == {
        "A": 3,
        "B": 1,
        "C": 0,
    }
    assert run("solve chain.csv").stdout.splitlines()[1].split() == ["A", "3"]
    assert (
        json.loads(run("solve chain.csv --start A --target B --json").stdout)["expected_time"] == 2
    )


def test_users_text_stays_text(run):
    Path("six.py").write_text(WRONG)
    rows = list(csv.reader(io.StringIO(run("solve six.py --csv --exact").stdout)))
    assert rows == [["state", "expected_time"], ["\\x1b[2J", "6"], ["'=1+1", "0"]]
    assert "\x1b" not in run("simulate six.py --sample").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve zoj3392", "did you mean zoj3329"),
        ("solve zoj3329 m=1", "unknown parameter 'm'"),
        ("solve zoj3329 n=ten", "n='ten'"),
        ("solve zoj3329 n=__import__('os')", "not a number"),
        ("solve zoj3329 reset=7,1,1", "reset face of die 1"),
        ("solve zoj3329 --solver fast", "known: auto, backward, generic, lu"),
        ("solve zoj3329 --exact --modulus 7", "not both"),
        ("solve zoj3329 n=30000 faces=2,2,2", "--exact"),
        ("solve zoj3329 --solver generic --max-states 100", "--max-states"),
        ("solve missing.py", "cannot read missing.py"),
        ("strategy uva12763 --state win", "no player has a choice"),
        ("plot zoj3329 -o picture.doc", ".png"),
    ],
)
def test_bad_input_exits_2(run, line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("craps --target won", "did you mean 'win'"),
        ("craps --target win,loose", "can reach are 'lose', 'win'"),
        ("craps --avoid loose", "did you mean 'lose'"),
        ("risk --target winner=A", "never 'A', only 'defender', 'attacker'"),
        ("risk --given winner=0", "never '0', only"),
        ("risk --target 1,2,3", "write winner=VALUE"),
        ("craps --start 4 --start 5", "each of several starts needs its chance"),
        ("pig goal=4 --target winner=0 --horizon 3", "say what to play for"),
    ],
)
def test_a_slip_in_naming_states_is_an_error(run, line, message):
    done = run(f"solve {line}")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("line", ["craps --target 7", "risk --target attackers=99"])
def test_a_number_that_play_never_reaches_has_no_chance(run, line):
    done = run(f"solve {line} --question hitting_probability --json")
    assert json.loads(done.stdout)["hitting_probability"] == 0
    assert "the rules never reach the target" in done.stderr


def test_strategy_advises_on_a_model_without_a_start(run):
    Path("trip.csv").write_text("from,action,to,p,cost\nhome,bus,work,1,6\nhome,taxi,work,1,9\n")
    advice = run("strategy trip.csv --state home --minimize cost")
    assert advice.exit_code == 0
    assert [line.split()[:2] for line in advice.stdout.splitlines()[-2:]] == [
        ["bus", "6"],
        ["taxi", "9"],
    ]


def test_strategy(run):
    game = "strategy pig players=1 goal=30"
    printed = " ".join(run(game).stdout.split())
    assert "score total action" in printed and "19 2 to 10 roll" in printed
    advice = json.loads(run(f"{game} --state 0,28 --json").stdout)
    assert advice["actions"]["roll"] == pytest.approx(advice["value"])
    assert run(f"{game} --csv policy.csv --plot policy.png").exit_code == 0
    assert Path("policy.csv").read_text().startswith('state,player,action,value\n"(0, 0)",0,roll,')


def test_simulate(run):
    played = json.loads(run("simulate pig players=1 goal=2 --seed 3 --games 1e4 --json").stdout)
    assert played["mean"] == pytest.approx(6 / 5, abs=0.03)
    assert played["endings"] == {"done": 10_000}


@pytest.mark.parametrize("options", ["", "--kind states", "--kind graph", "--vary n=1..3"])
def test_plot_never_overwrites_unasked(run, options):
    line = f"plot zoj3329 faces=2,2 {'' if 'vary' in options else 'n=4'} -o out.svg {options}"
    Path("out.svg").write_text("mine")
    assert (run(line).exit_code, Path("out.svg").read_text()) == (2, "mine")
    assert run(line, "--force").exit_code == 0
    assert "<svg" in Path("out.svg").read_text()


def test_a_small_game_loads_no_compiler():
    program = (
        "import sys; from markovgames.cli import main\n"
        "for line in ('solve zoj3329', 'compare zoj3329 n=1500', 'solve pig players=1 goal=60'):\n"
        "    main(line.split(), standalone_mode=False)\n"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_games_that_are_cut_off_leave_no_mean(run):
    line = "simulate gacha --max-steps 20 --games 200 --seed 1"
    printed = " ".join(run(line).stdout.split())
    assert "mean length unknown, as the longest games were cut off" in printed
    assert ": mean" not in printed
    record = json.loads(run(line, "--json").stdout)
    assert (record["mean"], record["cut_off"]) == ("nan", record["unfinished"])


def test_a_large_game_refuses_a_misspelt_target_too(run):
    line = "simulate risk attackers=12 defenders=30 --max-states 100 --games 3 --seed 1 --target"
    assert "straight from the rules" in run(line, "winner=attacker").stdout
    assert run(line, "attaker").exit_code == 2
