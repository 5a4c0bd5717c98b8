"""Sweeps whose question gives several named numbers."""

import copy
import csv
import json
import pickle
from dataclasses import dataclass
from fractions import Fraction as F
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import markovgames as mg
from markovgames.sweeps.run import map_points


@dataclass(frozen=True)
class OneRoll(mg.Game):
    """Roll a die once, and pay twice what it shows."""

    sides: int = 6
    start = 0

    def is_over(self, face):
        return face > 0

    def step(self, face):
        return mg.d(self.sides).map(lambda roll: mg.Move(roll, cost=2 * roll))

    @mg.measure
    def face(self, face):
        return face

    @mg.measure
    def parity(self, face):
        return "odd" if face % 2 else "even"


def sweep(*arguments, **options):
    return mg.sweep(*arguments, workers=0, **options)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_statistics_of_the_length():
    # With two kinds, the first draw is followed by a wait for a fair coin.
    (point,) = sweep("coupon_collector", {"kinds": 2}, question=["mean", "std", "median", "p95"])
    assert point.value == {"mean": 3, "std": pytest.approx(2**0.5), "median": 2, "p95": 6}
    assert point.results["mean"].error_bound < 1e-14


@pytest.mark.parametrize("exact", [False, True])
def test_measures_and_rewards(exact):
    wanted = {
        "parity=even": F(2, 5),
        "parity=odd": F(3, 5),
        "face=2": F(1, 5),
        "mean:face": 3,
        "std:face": 2**0.5,
        "p40:face": 2,
        "p100:face": 5,
        "mean:cost": 6,
        "p70:cost": 8,
    }
    question = ["parity", *list(wanted)[2:]]
    (point,) = sweep(OneRoll, {"sides": 5}, question=question, exact=exact)
    assert point.value == pytest.approx(wanted)
    assert list(point.value) == list(wanted)
    assert isinstance(point.value["mean:face"], F if exact else float)


def test_a_value_that_cannot_come_up_has_no_chance():
    assert sweep(OneRoll, {"sides": 6}, question=["face=7"])[0].value == {"face=7": 0}
    points = sweep(OneRoll, {"sides": [1, 2]}, question=["parity=even"])
    assert [point.value["parity=even"] for point in points] == [0, 0.5]


def test_a_misspelt_value_is_no_chance_of_zero():
    for point in sweep(OneRoll, {"sides": [1, 2]}, question=["mean", "parity=evn"]):
        assert "no ending has parity=evn; its values are [" in point.error
    with pytest.raises(mg.MarkovGamesError, match="no ending has parity=evn"):
        mg.tune(OneRoll, "sides", (1, 4), 0, "parity=evn")


def test_columns_are_asked_of_best_play():
    # Whoever first rolls anything but a 1 wins.
    (point,) = sweep("pig", {"goal": 2}, question=["mean", "winner"], exact=True)
    assert point.value == {"mean": F(6, 5), "winner=0": F(6, 7), "winner=1": F(1, 7)}


def test_three_players_get_a_column_each():
    # Each in turn wins at once with chance 5/6.
    game = mg.load("pig", players=3)
    wanted = {"player 0": F(36, 43), "player 1": F(6, 43), "player 2": F(1, 43), "regret": 0}
    assert sweep(game, {"goal": 2}, exact=True)[0].value == wanted
    assert sweep(game, {"goal": 2}, question=["winner=1"])[0].value == pytest.approx(
        {"winner=1": 6 / 43}
    )


def test_a_horizon_and_a_policy():
    # Solitaire to 2 is won within n turns unless every roll is a 1.
    game, within = mg.load("pig", players=1), {"maximize": "probability", "horizon": 2}
    assert sweep(game, {"goal": 2}, exact=True, **within)[0].value == F(35, 36)
    aimless = mg.optimal_play(mg.load("pig", players=1, goal=8), policy="random").value
    (point,) = sweep(game, {"goal": 8}, question=["mean"], policy="random")
    assert point.value == pytest.approx({"mean": aimless})


def test_a_question_that_gives_a_mapping():
    (point,) = sweep(OneRoll, {"sides": 3}, by="parity", exact=True)
    assert point.value == {"parity=even": F(1, 3), "parity=odd": F(2, 3)}


def test_options_reach_the_question():
    ruin = mg.load("gamblers_ruin", stake=2)
    reached = sweep(ruin, {"goal": 4}, question="hitting_probability", target=4, avoid=1)
    assert reached[0].value == pytest.approx(1 / 3)
    assert sweep(ruin, {"goal": 4}, horizon=2)[0].value == pytest.approx(1 / 2)
    spent = sweep(OneRoll, {"sides": 3}, reward="cost", discount=0.5)
    assert spent[0].value == pytest.approx(4)
    assert (
        "takes no discount" in sweep(OneRoll, {"sides": 3}, question=["p5"], discount=0.5)[0].error
    )


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (["mean:parity"], "not always a number"),
        (["mean:gold"], "unknown reward 'gold'"),
        (["face"], "too many for a column each"),
        (lambda game: {"a": "text"}, "'text' for 'a'"),
        (lambda game: {}, "gave 0 numbers"),
        (lambda game: {1: 1, "1": 2}, "distinct"),
    ],
)
def test_a_point_that_has_no_such_number(question, message):
    assert message in sweep(OneRoll, {"sides": 60}, question=question)[0].error


def test_an_unknown_column_is_refused_at_once():
    with pytest.raises(mg.MarkovGamesError, match="did you mean parity"):
        sweep(OneRoll, {"sides": 6}, question=["mean", "pairty"])


def awkward(game):
    if game.sides == 1:
        raise ValueError("no")
    names = ["value", "sides", "=1+1", "x error_bound", "answer (y)", "a,b", "key"]
    return {"length": mg.expected_time(game)} | dict.fromkeys(names[: game.sides], F(1, 3))


def test_columns_that_appear_late_are_written_and_resumed(tmp_path):
    path = tmp_path / "out.csv"
    sweep(OneRoll, {"sides": [1]}, question=awkward, csv=path)
    sweep(OneRoll, {"sides": [1, 2]}, question=awkward, csv=path, resume=True)
    first = sweep(OneRoll, {"sides": [2, 7]}, question=awkward, csv=path, resume=True)
    assert [row["sides"] for row in rows(path)] == ["1", "2", "7"]
    assert [row["a,b"] for row in rows(path)] == ["", "", "1/3"]
    assert list(rows(path)[0])[:5] == [
        "sides",
        "length",
        "answer (value)",
        "answer (sides)",
        "'=1+1",
    ]
    again = sweep(OneRoll, {"sides": [2, 7]}, question=awkward, csv=path, resume=True)
    assert repr(again) == repr(first)
    path.write_text(path.read_text().replace("length", "width"))
    with pytest.raises(mg.MarkovGamesError, match="was changed"):
        sweep(OneRoll, {"sides": [2]}, question=awkward, csv=path, resume=True)


def test_records_pickle_and_copy():
    for question in (None, ["mean", "parity"]):
        points = sweep(OneRoll, {"sides": [0, 2]}, question=question)
        for other in (pickle.loads(pickle.dumps(points)), copy.deepcopy(points), copy.copy(points)):
            assert type(other) is type(points)
            assert repr(other) == repr(points)


def test_plots_have_a_line_for_each_number_and_share_axes():
    points = sweep(OneRoll, {"sides": [2, 4]}, question=["mean:face", "mean:cost", "parity"])
    ax = points.plot(ax=Figure().subplots(), y=["mean:face", "mean:cost"], label="plain")
    points.plot(ax=ax, y="parity=odd", label="other")
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["plain, mean:face", "plain, mean:cost", "other"]
    assert ax.lines[1].get_xydata().tolist() == [[2, 3], [4, 5]]
    assert "parity=odd" in points._repr_html_()


def test_any_value_from_each_point():
    points = [{"sides": 0}, {"sides": 2}]
    failed, solved = map_points(OneRoll(), points, lambda game: [*game.step(0).values()], 0)
    assert failed.value is None and "faces" in failed.error
    assert (solved.value, solved.error) == ([F(1, 2), F(1, 2)], None)


def test_command(run):
    line = "sweep risk attackers=1 defenders=1,2 --question mean,p95 --question winner --workers 0"
    header, first, *_ = run(line, "--exact").stdout.splitlines()
    assert header.split()[2:] == ["mean", "p95", "winner=attacker", "winner=defender"]
    assert first.split()[2:] == ["1", "1", "5/12", "7/12"]
    record = json.loads(run(line, "--exact", "--json").stdout)["points"][1]
    assert record["value"]["winner=attacker"] == "275/2592"
    assert run(line, "--csv", "out.csv", "--plot", "out.svg").exit_code == 0
    assert float(rows("out.csv")[0]["winner=attacker"]) == pytest.approx(5 / 12)
