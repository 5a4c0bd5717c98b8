import csv
import importlib
import json
import multiprocessing
import os
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import markovgames as mg
from markovgames.sweeps.grid import parse_grid

# Takes n * sides moves on average. Its solving leaves a mark, and can go wrong on request.
LOOSE = """
import os
from dataclasses import dataclass
from functools import cache, cached_property

import markovgames as mg

SIDES = 6

@cache
def die(sides):
    return mg.d(sides)

@dataclass(frozen=True)
class Sixes(mg.Game):
    n: int = 1
    note: str = ""
    start = 0

    def __post_init__(self):
        with open(os.path.join(os.path.dirname(__file__), "solved"), "a") as file:
            file.write(f"{self.n} ")
        print("rules may print")
        if self.n == -1:
            os._exit(7)
        if self.n == 4 and os.path.exists(os.path.join(os.path.dirname(__file__), "interrupt")):
            raise KeyboardInterrupt

    @cached_property
    def hit(self):
        return die(SIDES) == 1

    def is_over(self, count):
        return 1 // (self.n + 2) == 0 and count >= self.n

    def step(self, count):
        return self.hit + count
"""


@pytest.fixture
def loose(tmp_path):
    (tmp_path / "sixes.py").write_text(LOOSE)
    return str(tmp_path / "sixes.py")


def solved(loose):
    """The points that were solved since the last call."""
    marks = Path(loose).with_name("solved")
    text = marks.read_text() if marks.exists() else ""
    marks.unlink(missing_ok=True)
    return sorted(map(int, text.split()))


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_combination_in_order():
    grid = {"goal": np.array([4, 6]), "stake": range(1, 3)}
    points = mg.sweep("gamblers_ruin", grid, workers=0, exact=True)
    assert [(*p.parameters.values(), p.value) for p in points] == [
        (4, 1, 3),
        (4, 2, 4),
        (6, 1, 5),
        (6, 2, 8),
    ]
    assert points[0].result.solver == "closed_form"


def test_other_ways_to_give_the_game_and_grid():
    game = mg.load("zoj3329", faces=(2, 2, 2))
    assert mg.sweep(game, [{"n": 10}], workers=0, exact=True)[0].value == F(648, 175)
    one = mg.sweep(type(game), {"n": 0, "faces": (2, 2, 2)}, workers=0, exact=True)
    assert [point.value for point in one] == [F(8, 7)]


def test_other_questions():
    def ask(game, grid, **options):
        return mg.sweep(game, grid, workers=0, **options)[0]

    armies = {"attackers": 1, "defenders": 1}
    won = ask("risk", armies, question=mg.hitting_probability, target="attacker", exact=True)
    assert (won.value, won.question) == (F(5, 12), "hitting_probability")
    assert ask("risk", armies, question=lambda game: game.attackers + 1).value == 2
    pig = ask("pig", {"goal": 2}, exact=True)  # whoever first rolls anything but a 1 wins
    assert (pig.value, pig.question) == (F(6, 7), "optimal_play")
    assert ask("pig", {"goal": 2, "players": 1}, exact=True).value == F(6, 5)


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"m": [1]}, {}, "unknown parameter 'm'"),
        ({"n": []}, {}, "no values for n"),
        ({"n": range(10**12)}, {}, "at most"),
        ({"n": range(2000), "faces": range(2000)}, {}, "at most"),
        ([1, 2], {}, "a grid maps"),
        ([{"n": 1}, {"faces": (2,)}], {}, "other parameters"),
        ({"n": 1}, {"exatc": True}, "did you mean exact"),
        ({"n": 1}, {"question": "mean"}, "unknown question"),
        ({"n": 1}, {"solver": "forward"}, "unknown solver"),
        ({"n": 1}, {"exact": True, "modulus": 7}, "not both"),
        ({"n": 1}, {"workers": -1}, "workers"),
        ({"n": 1}, {"executor": "dask"}, "executor must be"),
        ({"n": 1}, {"resume": True}, "needs csv"),
    ],
)
def test_a_bad_request_is_refused_at_once(grid, options, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.sweep("zoj3329", grid, **options)


def test_processes_survive_failing_points_and_keep_the_limits(loose):
    with mg.limits(max_states=100):
        points = mg.sweep(loose, {"n": [1, -1, -2, 5000, 3]}, workers=2, exact=True)
    assert [points[0].value, points[4].value] == [6, 18]
    assert "died (exit code 7)" in points[1].error
    assert "state 0: ZeroDivisionError" in points[2].error
    assert "sixes.py, line" in points[2].error
    assert "more than 100 states" in points[3].error
    with pytest.raises(mg.MarkovGamesError, match="died"):
        _ = points[1].value


def test_a_script_needs_no_main_guard(tmp_path):
    script = LOOSE + "print([int(p.value) for p in mg.sweep(Sixes, {'n': [1, 2]}, exact=True)])"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "[6, 12]\n", done.stderr


def test_workers_get_an_imported_game_as_it_is_now(loose, monkeypatch):
    monkeypatch.syspath_prepend(Path(loose).parent)
    module = importlib.import_module("sixes")
    try:
        module.SIDES = 8
        assert mg.sweep(module.Sixes, {"n": 2}, exact=True)[0].value == 16
    finally:
        del sys.modules["sixes"]


def test_threads_take_what_cannot_be_sent():
    with open(os.devnull, "w") as handle:

        @dataclass(frozen=True)
        class Local(mg.Game):
            n: int = 1
            start, log = 0, handle

            def is_over(self, count):
                return count == self.n

            def step(self, count):
                return {count + 1: 1}

        with ThreadPoolExecutor(2) as threads:
            assert [point.value for point in mg.sweep(Local, {"n": [2, 3]}, threads)] == [2, 3]
        with pytest.raises(mg.MarkovGamesError, match="workers=0"):
            mg.sweep(Local, {"n": [2, 3]})


def test_a_broken_process_pool_loses_no_other_point(loose):
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        pytest.warns(UserWarning, match="broke the executor"),
    ):
        points = mg.sweep(loose, {"n": [1, -1, 2]}, pool, exact=True)
    assert [point.result and point.value for point in points] == [6, None, 12]


def test_an_interrupted_sweep_resumes(loose, tmp_path):
    def run(values, **options):
        return mg.sweep(loose, {"n": values}, workers=0, csv=path, exact=True, **options)

    path = tmp_path / "out.csv"
    (tmp_path / "interrupt").touch()
    with pytest.raises(KeyboardInterrupt) as stop:
        run(range(1, 6))
    assert [point.value for point in stop.value.finished] == [6, 12, 18]
    assert [row["n"] for row in rows(path)] == ["1", "2", "3"]
    (tmp_path / "interrupt").unlink()
    solved(loose)
    path.write_bytes(path.read_bytes()[:-9])  # the last row was cut short
    points = run(range(1, 6), resume=True)
    assert solved(loose) == [2, 3, 4, 5]  # one stored row is checked
    assert [(type(point.value), point.value) for point in points] == [
        (F, 6 * n) for n in range(1, 6)
    ]
    run([5, 6], resume=True)
    assert solved(loose) == [3, 6]
    assert [row["n"] for row in rows(path)] == list("123456")


def test_resuming_keeps_floats_and_retries_failures(loose, tmp_path):
    options = {"workers": 0, "csv": tmp_path / "out.csv", "resume": True}
    with mg.limits(max_states=100):
        first = mg.sweep(loose, {"n": [7, 5000]}, **options)
    solved(loose)
    second = mg.sweep(loose, {"n": [7, 5000]}, **options)
    assert solved(loose) == [7, 5000]
    assert repr(second[0]) == repr(first[0])
    assert second[1].value == pytest.approx(30000)
    assert [row["error"] for row in rows(options["csv"])] == ["", ""]


def test_resuming_never_mixes_or_clobbers(loose, tmp_path):
    path = tmp_path / "out.csv"

    def refused(message, game=loose, grid=None, **options):
        before = path.read_bytes()
        with pytest.raises(mg.MarkovGamesError, match=message):
            mg.sweep(game, grid or {"n": [1, 2]}, workers=0, csv=path, **{"resume": True} | options)
        assert path.read_bytes() == before

    mg.sweep(loose, {"n": [1]}, workers=0, csv=path)
    refused("exists", resume=False)
    refused("other settings", exact=True)
    refused("other settings", target=1)
    refused("other settings", mg.load(loose, note="x"))
    refused("another game", "zoj3329")
    refused("these parameters", grid={"note": ["a"]})
    for old, new in (("SIDES = 6", "SIDES = 8"), ("== 1", "<= 2"), ("d(sides)", "d(sides + 1)")):
        Path(loose).write_text(LOOSE.replace(old, new))
        refused("other rules")
    Path(loose).write_text("# A comment changes no rule.\n" + LOOSE)
    assert len(mg.sweep(loose, {"n": [1, 2]}, workers=0, csv=path, resume=True)) == 2
    path.write_text(path.read_text().replace("\n1,", "\n9,"))
    refused("line 2, was changed")
    path.write_text("my notes")
    refused("not from a sweep")


def test_text_stays_text(loose, tmp_path):
    notes = ["=1+1", "$\\broken{$", 'a,"b"\n\x1b[31m<i>']
    for _ in range(2):
        points = mg.sweep(loose, {"note": notes}, workers=0, csv=tmp_path / "t.csv", resume=True)
    assert solved(loose) == [1] * 4
    written = [row["note"] for row in rows(tmp_path / "t.csv")]
    assert written == ["'=1+1", notes[1], 'a,"b"\\n\\x1b[31m<i>']
    assert "<i>" not in points._repr_html_()
    points.plot(ax=Figure().subplots()).figure.savefig(tmp_path / "t.png")


def test_the_plot_has_a_line_for_each_other_setting():
    points = mg.sweep("gamblers_ruin", {"goal": [3, 4], "stake": [3, 1, 2, 4]}, workers=0)
    ax = points.plot(ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["goal=3", "goal=4"]
    assert ax.lines[1].get_xydata().tolist() == [[1, 3], [2, 4], [3, 3], [4, 0]]
    assert "1 failed" in ax.get_xlabel()


def test_command(run):
    table = run("sweep zoj3329 n=0..10:10 faces=2,2,2 --exact")
    assert table.exit_code == 0
    assert [line.split()[2] for line in table.stdout.splitlines()[1:]] == ["8/7", "648/175"]


def test_command_reports_failures_and_writes_files(run):
    line = "sweep coupon_collector kinds=0..2 --workers 0 --csv out.csv --plot out.svg"
    first = run(line)
    assert first.exit_code == 1
    assert "kinds=0: kinds must be at least 1" in first.stderr
    assert [row["value"] for row in rows("out.csv")] == ["", "1.0", "3.0"]
    assert "<svg" in Path("out.svg").read_text()
    assert run(line).exit_code == run(line, "--resume").exit_code == 2
    assert run(line, "--resume", "--force").exit_code == 1
    assert run("sweep coupon_collector kinds=1 --plot out.txt").exit_code == 2


def test_command_reads_targets_as_the_game_spells_them(run):
    line = "sweep penney patterns=11,12 faces=12 faces=112 --question hitting_probability"
    line += " --workers 0 --exact --json --target"
    assert [p["value"] for p in json.loads(run(line, "11").stdout)["points"]] == ["1/2", "2/3"]
    assert "unknown target 13" in run(line, "13").stderr


def test_command_conditions_on_an_ending(run):
    # From 1 of 3, a fair gambler who is ruined has bet 5/3 times on average.
    done = run("sweep gamblers_ruin goal=3 stake=1 p=0.5 --given 0 --workers 0 --exact")
    assert done.stdout.splitlines()[1].split()[2:4] == ["0.5", "5/3"]


def test_an_interrupted_command_prints_what_it_has(run, loose, tmp_path):
    (tmp_path / "interrupt").touch()
    stopped = run("sweep sixes.py n=3..5 --workers 0 --exact")
    assert stopped.exit_code == 130
    assert stopped.stdout.splitlines()[-1].split()[:2] == ["3", "18"]


def test_a_question_under_best_play():
    # To 2, the first roll that is not a 1 wins, and each 1 costs a turn.
    ask = {"question": "expected_time", "workers": 0, "exact": True}
    grid = {"goal": [2], "players": [1]}
    assert mg.sweep("pig", grid, minimize="time", **ask)[0].value * 5 == 6
    assert "--maximize" in mg.sweep("pig", grid, **ask)[0].error


def test_a_list_of_dice_with_their_own_faces():
    grid = parse_grid(type(mg.load("snakes")), ["die=d{1,1,3},d4"])
    assert [dict(die) for die in grid["die"]] == [dict(mg.d([1, 1, 3])), dict(mg.d(4))]


def test_a_warning_is_given_once_with_the_first_point_that_had_it():
    def wary(game):
        if game.kinds > 1:
            warnings.warn("so many", stacklevel=1)
        return game.kinds

    with pytest.warns(UserWarning, match="^at kinds=2 and 1 other point: so many$") as caught:
        mg.sweep("coupon_collector", {"kinds": [1, 2, 3]}, question=wary, workers=0)
    assert len(caught) == 1
