"""`check_game`, and the commands check, info and new."""

import importlib
import itertools
import json
import random
import runpy
import sys
import tomllib
from fractions import Fraction as F
from pathlib import Path

import networkx as nx
import pytest

import markovgames as mg
from markovgames.testing import CheckError, check_game

RANDOM, CALLS = random.Random(1), itertools.count()


def walk(step, goal=3, **members):
    members = {"start": 0, "is_over": lambda self, state: state == goal, **members}
    return type("Walk", (mg.Game,), {"step": lambda self, state: step(state), **members})()


def coin(state):
    return {state + 1: F(1, 2), state: F(1, 2)}


def with_solver(answer, step=coin, question="expected_time", **members):
    method = mg.solver("mine", question)(lambda self, *, exact: answer(exact))
    return walk(step, mine=method, **members)


class Anonymous:
    """Hashable, but equal only to itself."""


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (walk(lambda s: {s + 1: F(5, 6)}), "state 0 sum to 5/6"),
        (walk(lambda s: {s + 1: 2, s: -1}), "negative"),
        (walk(lambda s: [([s], 1)]), r"\[0\], which is not hashable"),
        (walk(lambda s: None), "state 0"),
        (walk(lambda s: {s + 1: (2 - s) // (2 - s)}), r"(?s)state 2: ZeroDiv.*test_tools.py, line"),
        (walk(lambda s: {1: 1} if mg.d(6) > 3 else {2: 1}), "neither true nor false"),
        (walk(lambda s: {s + RANDOM.random(): 1}), "determinism: in state"),
        (walk(lambda s: {Anonymous(): 1}), "compare by value"),
        (
            walk(
                lambda s: {s + 1: 1} if s < 999 else coin(s) if next(CALLS) % 2 else {1000: 1},
                1000,
            ),
            "determinism: in state 999",
        ),
        (walk(lambda s: [mg.Move(s + 1, 1, coins=next(CALLS))]), "determinism"),
        (
            walk(lambda s: {0: {1: 0.5, 3: 0.5}, 1: {"pit": 1}, "pit": {"pit": 1}}[s]),
            "from 2 states; a way in: 0 -> 1 -> 'pit'",
        ),
        (walk(lambda s: {min(s + 1, 99): 1}, goal=-1), r"5 -> \(88 more\) -> 94"),
        (
            walk(lambda s: mg.Choice(0, {"go": {3: 1}, "fall": {9: 1}}) if s == 0 else {9: 1}),
            "0 -> 9",
        ),
        (mg.random_walk(nx.DiGraph([(0, 1), (0, 2), (2, 3), (3, 2)])), "way in: 0 -> 2"),
        (with_solver(lambda exact: 7), "in floats it gives 7.0, but the generic solver gives 6.0"),
        (with_solver(lambda exact: 7 if exact else 6), "in fractions it gives 7"),
        (with_solver(lambda exact: float("inf")), "gives inf"),
        (with_solver(lambda exact: 6 if exact else (6 + 1e-14, 1e-16)), "states an error bound"),
        (with_solver(lambda exact: 1 / 0), "solver 'mine' failed"),
        (with_solver(lambda exact: F(1, 2), question="hitting_probability"), "gives 0.5"),
    ],
)
def test_faults_are_found(game, message):
    with pytest.raises(CheckError, match=message):
        check_game(game)


def test_sound_games_pass():
    def statuses(game, **options):
        return {each.check: each.status for each in check_game(game, **options)}

    shuffler = random.Random(0)
    shuffled = walk(lambda s: shuffler.sample([(min(s + k, 30), 0.25) for k in range(4)], 4), 30)
    assert statuses(shuffled)["determinism"] == "ok"
    assert statuses(with_solver(lambda exact: 6))["solver mine"] == "ok"
    assert statuses(with_solver(lambda exact: NotImplemented))["solver mine"] == "skipped"
    assert statuses(walk(lambda s: {0: 1}), allow_traps=True)["traps"] == "skipped"
    assert statuses(mg.random_walk(nx.DiGraph([(0, 1)])))["traps"] == "ok"


def test_a_solver_for_best_play_is_held_to_the_games_objective():
    def game(value):
        return with_solver(
            lambda exact: value,
            lambda s: mg.Choice(0, {"flip": coin(s), "wait": {s: 1}}),
            "optimal_play",
            default_objective=lambda self: {"minimize": "time"},
        )

    assert check_game(game(6))[-1].status == "ok"
    with pytest.raises(CheckError, match="gives 3.0"):
        check_game(game(3))


def test_check_command(run):
    assert run("check gamblers_ruin p=0.4").exit_code == 0
    assert run("check gamblers_ruin p=4").exit_code == 2
    stuck = run("check snakes die=2,4 jumps= size=5")
    assert stuck.exit_code == 1
    assert "a way in: 0 -> 4" in stuck.stdout
    assert run("check snakes die=2,4 jumps= size=5 --allow-traps").exit_code == 0


def test_info(run):
    record = json.loads(run("info gamblers_ruin goal=12 --json").stdout)
    assert record["rules"].startswith("Bet one coin")
    assert {"name": "goal", "type": "int", "value": "12"} in record["parameters"]
    assert record["solvers"][0]["name"] == "closed_form"
    assert (record["size"]["states"], record["size"]["moves"]) == (13, 22)
    assert "decisions" in run("info pig goal=5").stdout
    assert "more than 100 states" in run("info zoj3329 n=1e9 --max-states 100").stdout


def test_info_before_a_required_parameter_is_known(run):
    run("new race")
    Path("race.py").write_text(Path("race.py").read_text().replace("int = 20", "int"))
    report = run("info race.py")
    assert report.exit_code == 0
    assert "(required)" in report.stdout


def test_new_writes_a_working_game(run):
    assert run("new my-game").exit_code == 0
    assert run("check my-game.py").exit_code == 0
    assert mg.expected_time(mg.load("my-game.py:MyGame", goal=3), exact=True).value == F(42, 29)


def test_new_overwrites_only_when_told(run):
    Path("mine.py").write_text("precious")
    assert run("new mine").exit_code == 2
    assert Path("mine.py").read_text() == "precious"
    assert run("new mine --force").exit_code == 0
    assert "class Mine(" in Path("mine.py").read_text()


@pytest.mark.parametrize(
    "words", ["9lives", "a$b", "random", "markovgames", "craps --package", "numpy --package", ".."]
)
def test_new_refuses_bad_names(run, words):
    assert run(f"new {words}").exit_code == 2
    assert list(Path().iterdir()) == []


def test_new_package_has_an_entry_point_and_passing_tests(run, monkeypatch):
    assert run("new dice-race --package").exit_code == 0
    project = tomllib.loads(Path("dice-race/pyproject.toml").read_text())["project"]
    module, name = project["entry-points"]["markovgames.games"]["dice-race"].split(":")
    monkeypatch.syspath_prepend(Path("dice-race/src").resolve())
    assert issubclass(getattr(importlib.import_module(module), name), mg.Game)
    tests = runpy.run_path("dice-race/tests/test_dice_race.py")
    assert len([test() for key, test in tests.items() if key.startswith("test_")]) == 2
    del sys.modules[module]


def test_info_shows_how_a_table_was_understood(run):
    Path("chain.csv").write_text("von;nach;p\nA;A;0,5\nA;B;0,5\n")
    assert "edge list" in run("info chain.csv").stdout
    assert "von" in json.loads(run("info chain.csv --json").stdout)["read_as"]["columns"]


def write_walk(stride):
    Path("walk.py").write_text(
        "import markovgames as mg\n"
        "class Walk(mg.Game):\n"
        "    start = 0\n"
        "    def is_over(self, n): return n >= 3000\n"
        f"    def step(self, n): return [(n + {stride}, 0.5), (n + 1, 0.5)]\n"
    )


def test_info_names_the_line_that_keeps_rules_in_plain_python(run):
    write_walk("len([print(end='') for _ in range(n + 1)])")
    report = run("info walk.py").stdout
    assert "in plain Python" in report and "walk.py, line 5" in report


def test_info_prints_the_program(run):
    write_walk(2)
    program = run("info walk.py --program").stdout
    assert program.startswith("step(") and "3000" in program and "+ 2" in program
    assert "only a game with is_over and step" in run("info uva12763 --program").stderr
