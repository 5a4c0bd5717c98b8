"""What the plots draw."""

import sys

import matplotlib
import networkx as nx
import numpy as np
import pytest

import markovgames as mg
from oracle import graph

matplotlib.use("agg")
from matplotlib import pyplot


@pytest.fixture
def ax():
    yield pyplot.subplots()[1]
    pyplot.close("all")


def test_length_draws_the_pmf_and_marks(ax):
    assert mg.plots.length(graph({0: {0: 0.5, 1: 0.5}}), ax=ax) is ax
    assert [bar.get_height() for bar in ax.patches][:3] == [0.5, 0.25, 0.125]
    assert [line.get_xdata()[0] for line in ax.lines] == [2, 1, 5]


def test_a_very_long_game_is_binned(ax):
    mg.plots.length(graph({0: {0: 1.0, 1: 1e-20}}), ax=ax)
    assert sum(bar.get_height() * bar.get_width() for bar in ax.patches) == pytest.approx(
        0.995, abs=1e-3
    )


def test_numbers_make_a_line_and_pairs_a_heat_map(ax):
    mg.plots.by_state(graph({2: {0: 1}, 0: {1: 1}}), ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 1], [1, 0], [2, 2]]
    square = graph({(0, 0): {(0, 1): 1}, (0, 1): {(1, 1): 1}, (1, 1): {"out": 1}}, (0, 0))
    cells = mg.plots.by_state(square).collections[0].get_array()
    np.testing.assert_array_equal(cells.filled(-1), [[3, -1], [2, 1]])


def test_names_are_never_read_as_formulas(ax):
    G = graph({0: {r"$\nosuch{$": 1}, "a": {"b": 1}})
    for drawn in (mg.plots.state_graph(G, ax=ax), mg.plots.by_state(G)):
        drawn.figure.canvas.draw()
    assert r"\$\nosuch{\$" in [text.get_text() for text in ax.texts]


def test_policy_and_solver_plots(ax):
    play = mg.optimal_play(mg.load("pig", goal=15))
    mg.plots.policy(play, ax=ax, position=lambda s: (s[1], s[3]) if s[0] == s[2] == 0 else None)
    assert "roll" in [text.get_text() for text in ax.get_legend().texts]
    errors, _ = mg.plots.solvers(mg.load("zoj3329", faces=(2, 2, 2)), "n", [10, 1800])
    generic, _, backward, _, lu, *_ = (line.get_ydata() for line in errors.lines)
    assert max(*generic, *backward, lu[0]) < 1e-13 and lu[1] > 0.1


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(mg.MarkovGamesError, match=r'pip install "\.\[plot\]"'):
        mg.plots.length(graph({0: {1: 1}}))


def test_visits_can_be_drawn(ax):
    mg.plots.by_state(mg.expected_visits(graph({0: {0: 0.5, 1: 0.5}, 1: {2: 1}})), ax=ax)
    assert list(ax.lines[0].get_ydata()) == [2, 1]


def test_chances_add_up_where_states_share_a_position(ax):
    endings = mg.absorption_probabilities(graph({0: {1: 0.25, 2: 0.25, 3: 0.5}}))
    mg.plots.by_state(endings, position=lambda state: state % 2, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.25], [1, 0.75]]


def test_other_values_must_agree_to_share_a_position(ax):
    fork = graph({0: {1: 0.5, 2: 0.5}, 1: {3: 1}, 2: {3: 1}})
    mg.plots.by_state(fork, position=lambda state: (state + 1) // 2, ax=ax)
    assert list(ax.lines[0].get_ydata()) == [2, 1, 0]
    with pytest.raises(mg.MarkovGamesError, match="states 0 and 2 share a position"):
        mg.plots.by_state(fork, position=lambda state: state % 2)
    play = mg.optimal_play(mg.load("pig", players=1, goal=30))
    with pytest.raises(mg.MarkovGamesError, match="best actions differ"):
        mg.plots.policy(play, position=lambda state: state.score)


@pytest.mark.parametrize("draw", [mg.plots.length, mg.plots.by_state])
def test_two_variants_share_axes(ax, draw):
    for kinds in (3, 4):
        draw(mg.load("coupon_collector", kinds=kinds), label=f"_{kinds} kinds", ax=ax)
    assert {"_3 kinds", "_4 kinds"} <= {text.get_text().strip() for text in ax.get_legend().texts}
    assert "kinds" not in ax.get_ylabel()


def test_axes_are_named_after_fields_and_questions(ax):
    risk = mg.load("risk", attackers=4, defenders=4)
    mg.plots.by_state(mg.hitting_probability(risk, target="attacker"), ax=ax)
    names = ax.get_xlabel(), ax.get_ylabel(), ax.figure.axes[-1].get_ylabel()
    assert names == ("attackers", "defenders", "hitting probability")
    play = mg.optimal_play(mg.load("pig", goal=6))
    sliced = mg.plots.policy(play, position=lambda s: None if s.player or s.other else s[1::2])
    assert (sliced.get_xlabel(), sliced.get_ylabel()) == ("score", "total")


def test_a_die(ax):
    mg.plots.distribution(mg.d("2d3"), ax=ax)
    assert [9 * bar.get_height() for bar in ax.patches] == pytest.approx([1, 2, 3, 2, 1])
    assert [bar.get_center()[0] for bar in ax.patches] == pytest.approx([2, 3, 4, 5, 6])
    faces = mg.plots.distribution(mg.Die(list("aab")))
    assert [bar.get_width() for bar in faces.patches] == pytest.approx([2 / 3, 1 / 3])


def test_a_reward_with_prices(ax):
    shop = nx.DiGraph([(0, 0), (0, 1)], start=0)
    nx.set_edge_attributes(shop, 0.5, "probability")
    nx.set_edge_attributes(shop, 1.98, "cost")
    mg.plots.distribution(mg.reward_distribution(shop, reward="cost"), ax=ax)
    tops = [(bar.get_center()[0], bar.get_height()) for bar in ax.patches[:2]]
    np.testing.assert_allclose(tops, [(1.98, 0.5), (3.96, 0.25)])
    assert ax.get_xlabel() == "total cost"


def test_continuous_time_draws_a_density(ax):
    mg.plots.length(mg.time_distribution(mg.Chain.from_rates([[0, 3], [0, 0]]), 0), ax=ax)
    times, heights = np.array([(bar.get_center()[0], bar.get_height()) for bar in ax.patches]).T
    np.testing.assert_allclose(heights, 3 * np.exp(-3 * times), rtol=1e-3)
    assert ax.get_ylabel() == "probability density"


def test_winners_are_bars_from_zero():
    wins = mg.absorption_probabilities(mg.load("left_center_right", chips=1), by="winner")
    for ax in (mg.plots.by_state(wins), mg.plots.distribution(wins)):
        assert [tick.get_text() for tick in ax.get_yticklabels()] == [f"player {i}" for i in wins]
        assert [bar.get_width() for bar in ax.patches] == pytest.approx(list(wins.values()))
        assert ax.get_xlim()[0] == 0


def test_a_few_values_far_apart_keep_their_chances():
    ax = mg.plots.distribution({1.98: 0.25, 20: 0.75})
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([0.25, 0.75])
    assert ax.get_ylabel() == "probability"


def test_a_policy_with_many_fields_is_drawn_as_a_named_slice():
    ax = mg.plots.policy(mg.optimal_play(mg.load("pig", goal=8)))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("score", "total")
    assert ax.get_title() == "where player = 0, other = 0"


def test_endings_are_not_scaled_up_where_play_may_never_end(ax):
    trap = graph({0: {1: 0.25, 2: 0.25, 3: 0.5}, 3: {3: 0.5, 4: 0.5}, 4: {3: 1}})
    mg.plots.distribution(mg.absorption_probabilities(trap), ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [0.25, 0.25]
    assert "never ends: 50%" in ax.get_legend_handles_labels()[1]


def test_a_matrix_is_coloured_and_written_by_state(ax):
    ruin = graph({1: {0: "1/2", 2: "1/2"}, 2: {1: "1/2", "$3$": "1/2"}})
    mg.plots.matrix(mg.canonical_form(ruin, 1, exact=True).N, ax=ax)
    assert [text.get_text() for text in ax.texts] == ["4/3", "2/3", "2/3", "4/3"]
    assert ax.images[-1].get_array().ravel().tolist() == pytest.approx([4 / 3, 2 / 3, 2 / 3, 4 / 3])
    times = mg.plots.matrix(mg.passage_times(ruin))
    assert r"\$3\$" in [tick.get_text() for tick in times.get_xticklabels()]
    assert "∞" in [text.get_text() for text in times.texts]
    with pytest.raises(mg.MarkovGamesError, match="such as its .N"):
        mg.plots.matrix(mg.canonical_form(ruin, 1))


def test_a_games_own_unit_of_time_is_on_the_axes():
    class Six(mg.Game):
        start, time_unit = 0, "toss"

        def is_over(self, face):
            return face == 6

        def step(self, face):
            return mg.d(6)

    assert mg.plots.length(Six()).get_xlabel() == "length of the game, in tosses"
    assert mg.plots.by_state(Six()).get_ylabel() == "expected time, in tosses"
    assert (
        "6 tosses" in mg.report(Six).html
        and " turns" not in mg.report(Six).html.split("<script>")[0]
    )
