"""Writing models, and reading them back here and with the libraries that others use."""

import csv
import json
import math
import warnings
from dataclasses import dataclass
from fractions import Fraction as F

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovgames as mg
from data_files import VERSION_1

FORMATS = ["json", "graphml", "csv", "tsv", "tra"]


@dataclass(frozen=True)
class Errand(mg.Game):
    """Walking takes 5. The bus comes with 1/3 a minute, costs 2 and takes 1: 3 in all."""

    start = ("home", (0,))

    def is_over(self, state):
        return state == 1

    def step(self, state):
        bus = [mg.Move(state, F(2, 3)), mg.Move(1, F(1, 3), fare=2)]
        return mg.Choice(0, {"walk": [mg.Move(1, 1, duration=5)], ("bus", 7): bus})

    def payoff(self, state):
        return F(1, 7)


def wait(first="a", last="b"):
    G = nx.MultiDiGraph(start=first)
    G.add_node(first, rent=F(1, 3))
    G.add_edge(first, first, probability=F(1, 2), duration=2)
    G.add_edge(first, first, probability=F(1, 3), duration=0, coins=-1)
    G.add_edge(first, last, probability=F(1, 6), coins=10**30)
    return G


def quietly(model, path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        mg.write(model, path, overwrite=True, **options)
        return mg.read(path)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_keeps_exact_answers(tmp_path, format):
    chain = quietly(wait(), tmp_path / f"g.{format}")
    start = "a" if chain.start is None else None
    assert mg.expected_time(chain, start, exact=True).value == 7
    assert mg.expected_reward(chain, start, reward="rent", exact=True).value == 2
    assert mg.expected_reward(chain, start, reward="coins", exact=True).value == 10**30 - 2


@pytest.mark.parametrize("format", FORMATS)
def test_weights_and_floats(tmp_path, format):
    chain = quietly(mg.random_walk(nx.cycle_graph(6)), tmp_path / f"g.{format}")
    assert mg.expected_time(chain, 0, 3, exact=True).value == 9
    rare = mg.Chain.from_matrix([[1.0, 1e-17, 0], [0, 0, 0], [0, 0, 0]])
    chain = quietly(rare, tmp_path / f"r.{format}")
    assert len(chain) == 3 and mg.expected_time(chain, 0).value == pytest.approx(1e17)


@pytest.mark.parametrize("format", ["json", "graphml", "tra"])
def test_choices_survive(tmp_path, format):
    chain = quietly(Errand(), tmp_path / f"g.{format}")
    assert len(chain) == 2
    assert mg.optimal_play(chain, minimize="time", exact=True).value == 3
    assert mg.optimal_play(chain, maximize="time", exact=True).value == 5
    assert mg.optimal_play(chain, maximize="fare", exact=True).value == 2


@pytest.mark.parametrize("format", ["json", "graphml", "tra"])
def test_a_trap_does_not_become_an_ending(tmp_path, format):
    G = wait()
    G.add_edge("b", "b", probability=1)
    G.add_node("b", terminal=False)
    assert mg.expected_time(quietly(G, tmp_path / f"g.{format}")).value == math.inf
    with pytest.raises(mg.MarkovGamesError, match="cannot hold that state 'b' loops"):
        mg.write(G, tmp_path / "g.csv")


def test_json_holds_everything(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        mg.write(Errand(), tmp_path / "g.json")
    chain = mg.read(tmp_path / "g.json")
    assert chain.start == ("home", (0,)) and list(chain.states) == [("home", (0,)), 1]
    assert mg.optimal_play(chain, minimize="time").policy[chain.start] == ("bus", 7)
    assert mg.optimal_play(chain, exact=True).value == F(1, 7)
    mg.write(chain, tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "g.json").read_text()


def test_version_1_stays_readable(tmp_path):
    (tmp_path / "g.json").write_text(VERSION_1)
    chain = mg.read(tmp_path / "g.json")
    assert len(chain) == 2
    assert mg.optimal_play(chain, target="goal", maximize="time", exact=True).value == 3


def test_networkx_reads_what_is_written(tmp_path):
    mg.write(wait(), tmp_path / "g.json")
    mg.write(wait(), tmp_path / "g.graphml")
    data = json.loads((tmp_path / "g.json").read_text())
    for G in (nx.node_link_graph(data, edges="edges"), nx.read_graphml(tmp_path / "g.graphml")):
        assert mg.expected_time(G, exact=True).value == 7


STATES = st.recursive(
    st.integers() | st.text(max_size=4), lambda parts: st.lists(parts, max_size=3).map(tuple)
)


@given(names=st.lists(STATES, min_size=2, max_size=2, unique=True))
def test_json_keeps_any_states(tmp_path, names):
    chain = quietly(wait(*names), tmp_path / "g.json")
    assert list(chain.states) == names and chain.start == names[0]


@pytest.mark.parametrize("format", ["csv", "tsv", "graphml"])
@given(names=st.lists(st.text("a1.0 \t\n,;\"'=#-/|é\x1b<&", max_size=4), min_size=2, max_size=2))
def test_text_names_come_back_or_are_refused(tmp_path, format, names):
    path = tmp_path / f"g.{format}"
    path.unlink(missing_ok=True)
    try:
        chain = quietly(wait(*names), path)
    except mg.MarkovGamesError as error:
        assert "cannot hold" in str(error) and not path.exists()
    else:
        assert list(chain.states) == list(dict.fromkeys(names))


@pytest.mark.filterwarnings("ignore:.*does not hold")
def test_names_stay_text_in_a_spreadsheet_and_a_drawing(tmp_path):
    mg.write(wait("=1+1", "@x"), tmp_path / "g.csv")
    rows = list(csv.reader((tmp_path / "g.csv").read_text().splitlines()))
    assert rows[-1][:3] == ["'=1+1", "'@x", "1/6"]
    assert list(mg.read(tmp_path / "g.csv").states) == ["=1+1", "@x"]
    mg.write(wait('"]; x [a="\\N', "&lt;\x1b"), tmp_path / "g.dot")
    drawing = (tmp_path / "g.dot").read_text()
    assert r'0 [label="\"]; x [a=\"\\N\nrent: 1/3"];' in drawing
    assert r'1 [label="&amp;lt;\\x1b", peripheries=2];' in drawing


def test_prism_files(tmp_path):
    G = nx.DiGraph(start=(0, True))
    G.add_edge((0, True), (0, True), probability=F(3, 4), coins=2)
    G.add_edge((0, True), (1, False), probability=F(1, 4))
    with pytest.warns(UserWarning, match="numbered"):
        paths = mg.write(G, tmp_path / "g.tra")
    assert {path.suffix: path.read_text() for path in paths} == {
        ".tra": "2 3\n0 0 0.75\n0 1 0.25\n1 1 1\n",
        ".lab": '0="init" 1="deadlock" 2="end"\n0: 0\n1: 2\n',
        ".sta": "(x0,x1)\n0:(0,true)\n1:(1,false)\n",
        ".srew": '# Reward structure "coins"\n# State rewards\n2 0\n',
        ".trew": '# Reward structure "coins"\n# Transition rewards\n2 1\n0 0 2\n',
    }
    with pytest.raises(mg.MarkovGamesError, match="g.srew would be read as part"):
        mg.write(mg.Chain.from_matrix([[1]]), tmp_path / "g.tra", overwrite=True)


def test_a_format_says_what_it_cannot_hold(tmp_path):
    with pytest.raises(mg.MarkovGamesError, match="cannot hold a player's choices.*json"):
        mg.write(Errand(), tmp_path / "g.csv")
    duel = nx.DiGraph([(0, 1, {"action": "x"})])
    duel.add_node(0, player=1)
    with pytest.raises(mg.MarkovGamesError, match="second player"):
        mg.write(duel, tmp_path / "g.tra")
    with pytest.raises(mg.MarkovGamesError, match="same as text"):
        mg.write(wait(1, "1"), tmp_path / "g.graphml")
    with pytest.raises(mg.MarkovGamesError, match="unknown format 'png'"):
        mg.write(wait(), tmp_path / "g.png")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="does not hold the start, 'a'"):
        mg.write(wait(), tmp_path / "g.csv")
    with pytest.warns(UserWarning, match="frozenset.*as text"):
        mg.write(wait(frozenset({1})), tmp_path / "g.json")


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "g.lab").write_text("mine")
    with pytest.raises(mg.MarkovGamesError, match="g.lab exists"):
        mg.write(wait(), tmp_path / "g.tra")
    with pytest.raises(mg.MarkovGamesError, match="cannot hold"):
        mg.write(wait("\ud800"), tmp_path / "g.lab", format="csv", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_export(run, tmp_path):
    (tmp_path / "t.csv").write_text("from,to,p\nA,B,1\nB,B,5/6\nB,C,1/6\n")
    assert run("export t.csv --start B --target C -o g.json").stdout == "wrote g.json\n"
    assert '"expected_time": "6"' in run("solve g.json --target target --exact --json").stdout
    again = run("export t.csv -o g.json")
    assert again.exit_code == 2 and "--force" in again.stderr
    assert run("export t.csv -o g.json --force --format csv --decimals").exit_code == 0
    assert "B,C,0.16666666666666666\n" in (tmp_path / "g.json").read_text()


REPAIRS = {"up": {"worn": 0.01}, "worn": {"up": 0.5, "down": 0.02}}


@pytest.mark.parametrize("format", ["json", "graphml", "tra"])
def test_continuous_time_survives(tmp_path, format):
    chain = mg.Chain.from_rates(REPAIRS, start="up", rewards={"output": {"up": 3}})
    again = quietly(chain, tmp_path / f"g.{format}")
    assert again.continuous and mg.expected_time(again, exact=True).value == 2650
    assert mg.expected_reward(again, reward="output", exact=True).value == 7800
    with pytest.raises(mg.MarkovGamesError, match="per unit of time"):
        mg.write(chain, tmp_path / "g.csv")


def test_rates_in_a_table(tmp_path):
    with pytest.warns(UserWarning, match="--rates"):
        mg.write(mg.Chain.from_rates(REPAIRS), tmp_path / "g.csv")
    assert mg.expected_time(mg.read(tmp_path / "g.csv", rates=True), "up", exact=True).value == 2650


@pytest.mark.parametrize("format", ["json", "graphml"])
def test_a_random_start_three_seats_and_their_payoffs_survive(tmp_path, format):
    G = nx.DiGraph(start={"pick": F(1, 3), "x": F(2, 3)})
    G.add_node("pick", player=2)
    G.add_nodes_from([("x", {"payoff": (1, 0, F(1, 7))}), ("y", {"payoff": (0, 1, 0)})])
    G.add_edges_from([("pick", "x", {"action": "l"}), ("pick", "y", {"action": "r"})])
    again = quietly(G, tmp_path / f"g.{format}").graph()
    assert again.graph["start"] == G.graph["start"] and again.nodes["pick"] == {"player": 2}
    assert again.nodes["x"]["payoff"] == (1, 0, F(1, 7))
    mg.write(G, tmp_path / "g.dot")
    assert 'start -> 1 [label="2/3"]' in (tmp_path / "g.dot").read_text()
    with pytest.raises(mg.MarkovGamesError, match="second player"):
        mg.write(G, tmp_path / "g.tra")


class Reroll(mg.Game):
    """Roll a d4, then keep the roll or pay 1 to roll again. Keeping 3 or 4 is worth 5/2."""

    start = "roll"

    def is_over(self, state):
        return state == "done"

    def step(self, state):
        def choose(roll):
            return mg.Choice(0, {"keep": mg.Move("done", gain=roll), "A": mg.Move(state, gain=-1)})

        return mg.d(4).map(choose)


@pytest.mark.parametrize("format", ["json", "graphml", "tra"])
def test_a_roll_before_a_choice_survives(tmp_path, format):
    chain = quietly(Reroll(), tmp_path / f"g.{format}")
    for objective in ({"maximize": "gain"}, {"minimize": "time"}):
        again, own = (mg.optimal_play(each, exact=True, **objective) for each in (chain, Reroll()))
        assert again.value == own.value
    assert format != "json" or mg.After("roll", 3) in chain.states


def test_networkx_reads_nested_states(tmp_path):
    for name, game in {"errand": Errand(), "pig": mg.load("pig", goal=5)}.items():
        mg.write(game, file := tmp_path / f"{name}.json")
        G = nx.node_link_graph(json.loads(file.read_text()), edges="edges")
    won = mg.optimal_play(G, maximize="payoff", exact=True).value
    assert won == mg.optimal_play(game, exact=True).value


def test_what_prism_would_reject_is_mended_or_remarked_on(tmp_path):
    G = nx.DiGraph([(0, 1, {"action": "A", "rate": F(1, 3)}), (0, 2, {"action": "A_"})])
    G.add_node(0, player=0, rent=2)
    with pytest.warns(UserWarning) as caught:
        paths = mg.write(G, tmp_path / "g.tra")
    said = " ".join(str(each.message) for each in caught)
    for remark in ("'A' to A__", "'rate' to rate_", "-exact", "--decimals", "no start", "--start"):
        assert remark in said
    rewards = {f"g{number}.{kind}rew" for number in "123" for kind in "st"}
    assert {path.name for path in paths} == {"g.tra", "g.lab", *rewards}


@pytest.mark.parametrize("ending", ["json", "graphml"])
def test_the_unit_of_time_is_kept(tmp_path, ending):
    G = mg.Chain.from_matrix([[0.5, 0.5], [0, 1]], start=0).graph()
    G.graph["time_unit"] = "roll"
    assert mg.read(mg.write(G, tmp_path / f"g.{ending}")[0]).time_unit == "roll"


@pytest.mark.parametrize("ending", ["json", "graphml", "csv", "tra", "dot"])
def test_no_format_holds_simultaneous_choices(tmp_path, ending):
    class Pennies(mg.Game):
        start = "toss"

        def is_over(self, state):
            return state != "toss"

        def step(self, state):
            return mg.Simultaneous(
                {(a, b): "same" if a == b else "other" for a in "HT" for b in "HT"}
            )

    with pytest.raises(mg.MarkovGamesError, match="simultaneous choices"):
        mg.write(Pennies(), tmp_path / f"g.{ending}")
    with pytest.raises(mg.MarkovGamesError, match="simultaneous choices"):
        mg.explore(Pennies()).graph()
    assert not list(tmp_path.iterdir())
