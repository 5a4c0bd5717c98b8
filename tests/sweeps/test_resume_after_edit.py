"""A resumed sweep never mixes the rows of old rules with those of new ones."""

import csv
import random
import sys
from pathlib import Path

import pytest

import markovgames as mg

# It takes hits / chance throws. Each way of finding the chance is edited for one point only.
GAME = """
import functools, importlib, json, os
from dataclasses import dataclass
from pathlib import Path
import markovgames as mg

@functools.cache
def read_once():
    return json.loads(Path("chances.json").read_text())

@dataclass(frozen=True)
class Darts(mg.Game):
    hits: int = 1
    start = 0

    def __post_init__(self):
        with open("solved", "a") as marks:
            marks.write(f"{self.hits} ")

    def is_over(self, made):
        return made >= self.hits

    def step(self, made):
        READING
        chance = chances[self.hits]
        return {made + 1: chance, made: 1 - chance}
"""
WAYS = {
    "a data file": "chances = json.loads(Path('chances.json').read_text())",
    "a cached data file": "chances = read_once()",
    "an import": "from darts_settings import chances",
    "an import by name": "chances = importlib.import_module('darts_settings').chances",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def write_game(reading, edited=None):
    chances = [0.25 if hits == edited else 0.5 for hits in range(12)]
    Path("darts.py").write_text(GAME.replace("READING", reading))
    Path("chances.json").write_text(repr(chances))
    Path("darts_settings.py").write_text(f"chances = {chances}")


def sweep(hits, workers=0, **options):
    """The points that had to be solved."""
    Path("solved").write_text("")
    mg.sweep("darts.py", {"hits": hits}, workers=workers, csv="rows.csv", resume=True, **options)
    return sorted(map(int, Path("solved").read_text().split()))


def values():
    return [float(row["value"]) for row in csv.DictReader(Path("rows.csv").read_text().split())]


@pytest.mark.parametrize("grid", [range(1, 10), [9]], ids=["in the grid", "outside it"])
@pytest.mark.parametrize("way", WAYS)
def test_an_edit_to_one_row_is_found(way, grid):
    write_game(WAYS[way])
    sweep(range(1, 8))
    assert sweep(range(1, 9)) == [4, 8]
    before = Path("rows.csv").read_text()
    write_game(WAYS[way], edited=2)
    with pytest.raises(mg.MarkovGamesError, match=r"at hits=2 the value was 4\.0, and is now 8\.0"):
        sweep(grid)
    assert Path("rows.csv").read_text() == before


def test_workers_report_the_files_that_they_read():
    write_game(WAYS["a cached data file"])
    sweep(range(1, 8), workers=1)
    write_game(WAYS["a cached data file"], edited=2)
    with pytest.raises(mg.MarkovGamesError, match="at hits=2"):
        sweep(range(1, 9))


def test_an_edit_that_changes_no_stored_row_costs_one_check():
    write_game(WAYS["a data file"])
    sweep([1, 2, 3])
    write_game(WAYS["a data file"], edited=4)
    assert sweep([1, 2, 3, 4]) == [1, 2, 3, 4]
    assert sweep([1, 2, 3, 4, 5]) == [3, 5]
    assert values() == [2, 4, 6, 16, 10]


def test_without_the_list_of_files_every_row_is_checked():
    write_game(WAYS["a data file"])
    sweep([1, 2, 3])
    Path(".rows.csv.reads").unlink()
    assert sweep([1, 2, 3]) == [1, 2, 3]


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("look_up", ["os.getenv", "os.environ.get", "os.environ.copy().get"])
def test_a_variable_that_changes_one_row_is_found(monkeypatch, look_up, workers):
    write_game(f"chances = [float({look_up}(f'DARTS_{{self.hits}}', 0.5))] * 12")
    sweep(range(1, 8), workers)
    monkeypatch.setenv("DARTS_2", "0.25")
    with pytest.raises(mg.MarkovGamesError, match=r"at hits=2 the value was 4\.0, and is now 8\.0"):
        sweep(range(1, 9))


def test_a_variable_that_the_rules_never_read_costs_no_check(monkeypatch):
    write_game("chances = [float(os.getenv('DARTS_CHANCE', 0.5))] * 12")
    sweep(range(1, 8))
    monkeypatch.setenv("NUMBA_UNHEARD_OF", "1")
    assert sweep(range(1, 9)) == [4, 8]


def test_a_change_that_no_stamp_sees_is_found_by_the_sample():
    write_game("chances = [0.5 / len(os.listdir('boards'))] * 9")
    Path("boards/first").mkdir(parents=True)
    sweep([1, 2, 3])
    Path("boards/second").mkdir()
    with pytest.raises(mg.MarkovGamesError, match="other rules"):
        sweep([1, 2, 3, 4])


def test_a_question_that_draws_random_numbers_resumes():
    def estimate(game):
        return random.random()

    write_game(WAYS["an import"])
    sweep([1, 2], question=estimate)
    before = values()
    sweep([1, 2, 3], question=estimate)
    assert values()[:2] == before
