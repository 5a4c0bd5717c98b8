"""The command line solves a large game once."""

import json
from pathlib import Path

import pytest

from markovgames.chains import from_rules
from markovgames.cli import keeping
from markovgames.questions.play import in_layers

# Each of the rounds pays the better of two rolls' worth: 17/4 times the stake, on average.
GAME = """
from dataclasses import dataclass
from pathlib import Path
import markovgames as mg

def stake():
    return int(Path("stake.txt").read_text())

@dataclass(frozen=True)
class Rounds(mg.Game):
    rounds: int = 400
    start = 0
    def is_over(self, done): return done >= self.rounds
    def default_objective(self): return {"maximize": "score"}
    def step(self, done):
        turn = mg.d(6).keep_and_reroll(1, rolls=2)
        return turn.map(lambda dice: mg.Move(done + 1, score=dice[0] * stake()))
"""


@pytest.fixture
def advise(run, tmp_path, monkeypatch):
    """Gives the value of keeping a 5 in the last round, and whether the game had to be solved."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(keeping, "FEWEST_MOVES", 0)
    for name in ("UNSTORED_WITH_POSITIONS", "WORTH_LOADING", "WORTH_TRACING", "LEAST_STATES"):
        monkeypatch.setattr(from_rules, name, 0)
    solved, solve = [], in_layers.solve
    monkeypatch.setattr(in_layers, "solve", lambda task: solved.append(task) or solve(task))
    Path("rounds.py").write_text(GAME)
    Path("stake.txt").write_text("1")

    def advice(*words):
        solved.clear()
        done = run("strategy rounds.py --state 399 --dice 5 --json", *words)
        assert done.exit_code == 0, done.output
        return round(json.loads(done.stdout)["actions"]["(5,)"], 9), bool(solved)

    return advice


def test_a_second_piece_of_advice_solves_nothing(advise):
    assert [advise(), advise(), advise("--no-cache")] == [(5, True), (5, False), (5, True)]


def test_any_change_is_solved_anew(advise):
    advise()
    assert advise("rounds=401") == (5 + 17 / 4, True)
    assert advise("rounds=401", "--minimize", "score") == (5 + 11 / 4, True)
    Path("stake.txt").write_text("2")
    assert advise() == (10, True)
    Path("rounds.py").write_text(GAME.replace("dice[0] *", "3 * dice[0] *"))
    assert advise() == (30, True)


def test_a_damaged_file_is_replaced_and_only_old_answers_are_removed(advise, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_FILES", 1)
    advise()
    (kept,) = keeping.folder().glob("*.play")
    kept.write_text("damaged")
    mine = keeping.folder() / "mine.play"
    mine.write_text("mine")
    assert [advise(), advise()] == [(5, True), (5, False)]
    advise("rounds=401")
    assert (kept.exists(), mine.read_text()) == (False, "mine")


def test_a_cache_that_cannot_be_written_is_no_error(advise):
    Path("cache").write_text("a file")
    assert [advise(), advise()] == [(5, True), (5, True)]
