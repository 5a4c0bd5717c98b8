"""What `report` puts on a page, without a browser."""

import html
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import markovgames as mg
from markovgames.reports.effort import PAGE


def shown(page):
    """The text that the page opens with."""
    body = page.html.partition("<body>")[2].partition("</main>")[0]
    body = re.sub(r"<script.*?</script>", "", body, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def test_the_numbers_are_there_without_a_script():
    text = shown(mg.report("snakes"))
    for part in ("Snakes and Ladders", "A game lasts 39.2 turns", "shortest 7", "too many to draw"):
        assert part in text


def test_a_games_own_solver_is_compared():
    text = shown(mg.report("zoj3329", n=10, faces=(2, 2, 2)))
    assert f"backward {648 / 175:.15g}"[:-2] in text and "Accurate: generic, backward, lu" in text


def test_an_instance_keeps_its_other_parameters():
    page = mg.report(mg.load("risk", defenders=2), attackers=[0, 1], workers=0)
    assert "defenders 2" in shown(page)
    assert f"attacker {100 * 275 / 2592:.3g}%" in shown(page)


def test_a_chain_without_a_start_gets_a_table():
    walk = mg.Chain.from_matrix([[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]])
    header = "average length in steps chance of ending in 0 chance of ending in 3"
    assert f"{header} 0 0 100% 0% 1 2 66.7% 33.3%" in shown(mg.report(walk))
    assert "target is 33.3%" in shown(mg.report(walk, start=1, target=3))


def test_what_is_too_large_is_left_out_with_a_word():
    with mg.limits(max_states=1000):
        text = shown(mg.report("zoj3329", n=100_000))
    assert "2.90 × 10²¹ rolls" in text and "left out" in text


def test_the_page_opens_on_a_setting_that_has_an_answer():
    page = mg.report("risk", attackers=[-2, -1, 0, 1], defenders=1, workers=0)
    assert len(page.failures) == 3 and "attacker 41.7%" in shown(page)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"attackers": range(1, 61), "defenders": range(1, 61)}, "3,600 settings.*2,500"),
        ({"attackers": [0, -1], "workers": 0}, "no setting has an answer.*at least 1"),
        ({"attackers": [1, 2, 1]}, "same value twice"),
        ({"attacker": 3}, "did you mean attackers"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.report("risk", **parameters)


def test_the_size_is_limited(monkeypatch):
    monkeypatch.setattr("markovgames.reports.page.MOST_BYTES", 10_000)
    with pytest.raises(mg.LimitError, match="fewer values"):
        mg.report("craps")


def test_a_parameter_may_have_the_name_of_a_keyword():
    @dataclass(frozen=True)
    class Count(mg.Game):
        target: int = 3
        start = 0

        def is_over(self, state):
            return state == self.target

        def step(self, state):
            return {state + 1: 1}

    assert "A game lasts 7 turns" in shown(mg.report(Count, target=7))


def test_saving_never_overwrites_unasked(tmp_path):
    page, path = mg.report("craps"), tmp_path / "craps.html"
    path.write_text("mine")
    with pytest.raises(mg.MarkovGamesError, match="exists"):
        page.save(path)
    assert path.read_text() == "mine"
    assert page.save(path, overwrite=True).read_text("utf-8") == page.html


def test_the_command(run):
    done = run("report gamblers_ruin stake=1,2 goal=4 --given 4 -o out.html --workers 0")
    assert done.exit_code == 0 and Path("out.html").read_text("utf-8").count("</template>") == 2
    assert run("report craps -o out.html").exit_code == 2
    assert ".html" in run("report craps -o out.pdf").stderr
    assert "no such folder" in run("report craps -o missing/out.html").stderr


@dataclass(frozen=True)
class Stroll(mg.Game):
    """Walk to square 3.

    You may:
    - step, which takes
      one square;
    - leap.

    >>> Stroll().start
    0
    """

    long_legs: bool = False
    start = 0

    def is_over(self, square):
        return square >= 3

    def step(self, square):
        if self.long_legs:
            raise ValueError("too tall")
        return mg.Choice(0, {"step": mg.Move(square + 1), "leap": {3: "1/2", square: "1/2"}})


def test_the_heading_keeps_lists_and_spells_parameters_for_a_reader():
    page = mg.report(Stroll, minimize="time")
    assert "You may:\n• step, which takes one square;\n• leap.</p>" in page.html
    assert "long legs no" in shown(page) and "Stroll()" not in shown(page)
    assert "die d6" in shown(mg.report("snakes", size=9, jumps={2: 5}))


def test_best_play_is_a_sentence_and_a_short_policy_is_listed():
    text = shown(mg.report(Stroll, minimize="time"))
    assert "lowest average number of turns to go. From the start, that comes to 2." in text
    assert "All of the advice at once: state choice 0" in text and "objective" not in text


def test_a_tie_has_no_single_likeliest_winner():
    text = shown(mg.report("gamblers_ruin", stake=2, goal=4))
    assert re.search("winner: (gambler or house|house or gambler) 50% of games each", text)


def test_a_board_without_an_end_is_charted_square_by_square():
    ring = [[0.5 * ((b - a) % 40 in (1, 2)) for b in range(40)] for a in range(40)]
    page = mg.report(mg.Chain.from_matrix(ring), start=0)
    assert '"at_most":[0.0,0.025,0.05,' in page.html
    assert "never ends" in shown(page) and "35 other states 87.5%" in shown(page)


def test_a_crowded_graph_says_its_usual_label_once():
    page = mg.report("cherry_o")
    assert "without a label has 1/7" in shown(page) and ">1/7</text>" not in page.html
    assert ">4/7</text>" in page.html


def test_parallel_moves_are_one_arrow_with_their_sum():
    page = mg.report("pig", players=1, goal=3)
    assert ">2/3</text>" in page.html and "1/6, 1/6" not in page.html


def test_three_players_without_a_measure_each_get_their_value():
    class Gift(mg.Game):
        start = "open"

        def is_over(self, state):
            return state != "open"

        def step(self, state):
            return mg.Choice(2, {"toss": {"heads": "1/2", "tails": "1/2"}, "pass": {"heads": 1}})

        def payoff(self, state):
            return (4, 2, 0) if state == "heads" else (0, 1, 6)

    text = shown(mg.report(Gift()))
    for seat, value in {"first": 2, "second": 1.5, "third": 3}.items():
        assert f"{seat} player {value} average payoff" in text


def test_a_file_with_choices_and_no_objective_asks_for_one(run):
    rows = ["from,action,to,probability,cost", "home,bus,work,1,6", "home,wait,home,1,1"]
    Path("trip.csv").write_text("\n".join(rows))
    for start in ("", "--start home"):
        refused = run(f"report trip.csv -o trip.html {start}")
        assert refused.exit_code == 2 and "--minimize" in refused.stderr
        assert not Path("trip.html").exists()
    assert "home 6 bus" in shown(mg.report("trip.csv", minimize="cost"))


@pytest.mark.parametrize(
    ("winners", "names"),
    [
        (None, "first player 75% second player 25%"),
        ((1, 2), "first player 75% second player 25%"),
        (("knight", "dragon"), "dragon (second player) 25% knight (first player) 75%"),
    ],
)
def test_winners_are_named_by_their_seats_however_the_rules_name_them(winners, names):
    class Joust(mg.Game):
        start = "charge"

        def is_over(self, state):
            return state != "charge"

        def step(self, state):
            return mg.Choice(1, {"duck": {"hit": "3/4", "miss": "1/4"}, "stand": "hit"})

        def payoff(self, state):
            return int(state == "hit")

        if winners:

            @mg.measure
            def winner(self, state):
                return winners[state != "hit"]

    assert f"Who wins {names}" in shown(mg.report(Joust))


def test_tables_call_a_tie_a_tie():
    ends = [[0, 1], [0, 1]]
    either = mg.Chain.from_actions({"bus": ends, "tram": ends, "wait": [[1, 0], [0, 1]]})
    for start in (None, 0):
        assert "bus or tram (a tie)" in shown(mg.report(either, minimize="time", start=start))


class Farm(mg.Game):
    """A rich field gives 12 and is then poor. A poor one gives 1, or rests for a year."""

    start, time_unit = "rich", "year"

    def is_over(self, field):
        return False

    def step(self, field):
        crop = 12 if field == "rich" else 1
        return mg.Choice(0, {"sow": mg.Move("poor", crop=crop), "rest": mg.Move("rich", crop=0)})


def test_a_game_that_never_ends_gives_its_reward_per_unit_of_time(run):
    best = shown(mg.report(Farm, maximize="crop", long_run=True))
    assert "Crop per year 6 in the long run, with best play" in best
    assert "poor rest rich sow" in best and "infinite" not in best
    assert "Crop per year 3.25 in the long run" in shown(mg.report(Farm, policy="random"))


def test_the_total_that_is_played_for_is_charted_whatever_the_size(monkeypatch):
    monkeypatch.setattr("markovgames.sweeps.sliders.PAGE", replace(PAGE, moves=1, work=1))
    tries = mg.Chain.from_actions({"try": [[0.5, 0.5], [0, 1]]}, rewards={"cost": [2, 0]})
    page = mg.report(tries, start=0, minimize="cost")
    assert "Total cost 4 on average" in shown(page) and '"at_most":[0.0,0.5,0.75,' in page.html
    assert "spread – left out" in shown(page)
