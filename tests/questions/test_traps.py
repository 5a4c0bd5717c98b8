"""Inputs on which other tools give a wrong answer, or none."""

import json
import math
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import markovgames as mg
from oracle import assert_within_bound, graph

E = 1e-20


def haddad_monmege(n):
    rows = {n: {n - 1: F(7, 10), n + 1: F(3, 10)}}
    rows |= {i: {i - 1: F(1, 2), n: F(1, 2)} for i in range(1, n)}
    rows |= {i: {i + 1: F(1, 2), n: F(1, 2)} for i in range(n + 1, 2 * n)}
    return graph(rows, start=n)


@pytest.mark.parametrize("n", [20, 60, 100, 300])
def test_haddad_monmege(n, either_path):
    G, steps = haddad_monmege(n), 3 * 2 ** (n - 1) - 2
    for result, truth in (
        (mg.hitting_probability(G, target=0), F(7, 10)),
        (mg.expected_time(G), steps),
    ):
        assert_within_bound(result, truth)
        assert result.value == pytest.approx(truth, rel=1e-13)
    assert mg.expected_time(G, exact=True).value == steps


def test_answers_in_range_survive_intermediate_overflow():
    G = haddad_monmege(2000)
    assert_within_bound(mg.hitting_probability(G, target=0), F(7, 10))
    assert mg.absorption_probabilities(G)[0] == pytest.approx(0.7, rel=1e-14)
    result = mg.expected_time(G)
    with pytest.raises(mg.MarkovGamesError, match="exact=True"):
        _ = result.value


def test_only_the_answers_out_of_range_are_errors():
    rows = {i: {i + 1: F(1, 10), i - 1: F(9, 10)} for i in range(1, 500)}
    result = mg.hitting_probability(graph(rows, start=499), target=500)
    assert_within_bound(result, F(9**499 - 1, 9**500 - 1))
    assert result[200] == pytest.approx(float(F(9**200 - 1, 9**500 - 1)), rel=1e-12, abs=0)
    assert result[0] == 0
    with pytest.raises(mg.MarkovGamesError, match="state 1,.*exact=True"):
        result[1]


def test_a_probability_below_the_float_range_is_still_an_edge():
    tiny = F(1, 10**400)
    G = graph({0: {"end": 1 - tiny, 1: tiny}, 1: {1: 1 - tiny, "end": tiny}})
    assert mg.expected_time(G).value == pytest.approx(2, rel=1e-15)


def test_rare_exits():
    G = graph({0: {0: 1.0, "A": E, "B": 3 * E}})
    assert mg.hitting_probability(G, target="A").value == pytest.approx(0.25, rel=1e-15)
    assert mg.expected_time(G).value == pytest.approx(2.5e19, rel=1e-15)
    G = graph({0: {1: 1.0, "A": E}, 1: {0: 1.0, "B": 3 * E}})
    assert mg.hitting_probability(G, target="A").value == pytest.approx(0.25, rel=1e-15)


def test_an_unreachable_cycle_is_no_singular_matrix():
    G = graph({0: {0: F(2, 3), 1: F(1, 3)}, 2: {3: 1}, 3: {2: 1}})
    for solver in ("generic", "lu"):
        result = mg.expected_time(G, target=1, solver=solver)
        assert (result.value, result[2]) == (pytest.approx(3), math.inf)


def test_a_target_need_not_absorb():
    result = mg.expected_time(graph({0: {0: 0.5, 1: 0.5}, 1: {2: 1}}), target=1)
    assert (result.value, result[1], result[2]) == (2, 0, math.inf)


def test_a_trap_on_the_way():
    G = graph({0: {0: "1/4", "W": "1/4", 2: "1/2"}, 2: {3: 1}, 3: {2: 1}})
    assert mg.hitting_probability(G, target="W", exact=True).value == F(1, 3)
    assert mg.expected_time(G, target="W").value == math.inf
    assert mg.expected_time(G, target="W", given="W", exact=True).value == F(4, 3)
    assert_within_bound(mg.expected_time(G, given="W"), F(4, 3))


def test_rules_that_always_return_never_end():
    class Loop(mg.Game):
        start = 0

        def is_over(self, state):
            return False

        def step(self, state):
            return {0: 1}

    assert mg.expected_time(Loop()).value == math.inf
    assert mg.expected_time(Loop().graph()).value == math.inf


def test_negative_rewards():
    G = graph({0: {1: F(3, 4), "T": F(1, 4)}, 1: {0: F(1, 2), "T": F(1, 2)}})
    nx.set_edge_attributes(G, -2, "reward")
    assert mg.expected_reward(G, exact=True).value == F(-28, 5)
    assert_within_bound(mg.expected_reward(G), F(-28, 5))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"end": F(5, 6)}, "state 57 sum to 5/6"),
        ({"end": 1, 0: F(1, 10**30)}, "state 57 sum to 1000000000000000000000000000001/"),
        ({"end": 0.9}, "state 57 sum to 0.9,"),
        ({"end": 0}, "state 57 sum to 0"),
        ({"end": math.nan}, "state 57 to 'end', nan"),
        ({"end": 1.5, 0: -0.5}, "state 57 to 0, -0.5, is negative"),
        ({"end": "half"}, "state 57 to 'end', 'half', is not a number"),
        ({"end": "1e999999999"}, "exponent"),
    ],
)
def test_a_bad_row_is_named(row, message):
    rows = {i: {i + 1: 1} for i in range(100)} | {57: row}
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.expected_time(graph(rows))


def test_a_graph_without_probabilities_points_to_random_walk():
    for G in (nx.path_graph(3, nx.DiGraph), nx.path_graph(3)):
        with pytest.raises(mg.MarkovGamesError, match="random_walk"):
            mg.expected_time(G, 0)


@pytest.mark.parametrize(("count", "chance"), [(6, 1 / 6), (10, 0.1), (20, 0.05)])
def test_floats_that_nearly_sum_to_one(count, chance):
    G = graph({0: dict.fromkeys(range(count), chance)})
    assert mg.expected_time(G, exact=True).value == F(count, count - 1)
    assert_within_bound(mg.expected_time(G), F(count, count - 1))


def test_exact_mode_refuses_a_float_that_it_cannot_read():
    with pytest.raises(mg.MarkovGamesError, match="state 0 to 1, 0.31830988"):
        mg.expected_time(graph({0: {1: 1 / math.pi, 2: 1 - 1 / math.pi}}), exact=True)
    with pytest.raises(mg.MarkovGamesError, match="state 0 sum to 9999999999/10000000000"):
        mg.expected_time(graph({0: dict.fromkeys(range(3), 0.3333333333)}), exact=True)


def test_a_transposed_matrix_says_so():
    with pytest.raises(mg.MarkovGamesError, match="columns sum to 1"):
        mg.Chain.from_matrix([[0.5, 0], [0.5, 1]])


def test_parallel_edges_add_up():
    G = nx.MultiDiGraph()
    G.add_edges_from(["ab", "ab", "aa"], probability=F(1, 3))
    assert mg.expected_time(G, "a", exact=True).value == F(3, 2)


def test_states_keep_their_names():
    G = graph({2: {0: 1}, 0: {1: 1}, 1: {"1": 1}, "1": {(0, 1): 1}, (0, 1): {frozenset({0}): 1}})
    result = mg.expected_time(G)
    assert [result[state] for state in (2, 0, 1, "1", (0, 1))] == [5, 4, 3, 2, 1]
    assert mg.expected_time(G, 2, target=(0, 1)).value == 4
    assert mg.expected_time(G, 2, target=frozenset({0})).value == 5
    assert mg.expected_time(G, 2, target=[0, 1]).value == 1


def test_a_line_of_a_million_states():
    n = 10**6
    P = sp.csr_array((np.ones(n), np.maximum(np.arange(n) - 1, 0), np.arange(n + 1)), (n, n))
    assert mg.expected_time(mg.Chain.from_matrix(P), n - 1).value == n - 1


def test_an_answer_of_many_digits_prints(run):
    result = run("solve zoj3329 n=30000 faces=2,2,2 reset=2,2,2 --exact --json")
    assert len(json.loads(result.stdout)["expected_time"]) > 2 * 4300
    assert (
        len(repr(mg.expected_time(mg.load("zoj3329", n=30000, faces=(2, 2, 2)), exact=True))) > 8600
    )


def test_a_modulus_that_divides_a_pivot():
    G = graph({0: {1: F(1, 5), "end": F(4, 5)}, 1: {1: F(7, 8), "end": F(1, 8)}})
    G.edges[1, 1]["duration"] = 0
    assert mg.expected_time(G, modulus=2).value == 0  # the answer is 6/5
    with pytest.raises(mg.MarkovGamesError, match="modulo 5"):
        _ = mg.expected_time(G, modulus=5).value


def test_a_modulus_that_shares_a_factor_with_a_pivot_and_divides_the_rest():
    G = graph({0: {0: F(2, 17), 1: F(7, 17), "end": F(8, 17)}, 1: {"end": 1}})
    assert mg.expected_time(G, modulus=12).value == 4  # (24/17) / (15/17) is 8/5


def test_two_closed_classes():
    G = graph(
        {0: {1: F(1, 4), 3: F(3, 4)}, 1: {2: 1}, 2: {1: 1}, 3: {4: 1}, 4: {3: "1/2", 4: "1/2"}}
    )
    shares = {0: 0, 1: F(1, 8), 2: F(1, 8), 3: F(1, 4), 4: F(1, 2)}
    assert mg.stationary_distribution(G, exact=True) == shares
    assert dict(mg.stationary_distribution(G)) == pytest.approx(shares)
    del G.graph["start"]
    with pytest.raises(mg.MarkovGamesError, match="start"):
        mg.stationary_distribution(G)


@pytest.mark.parametrize(("rarity", "length"), [(200, 150), (250, 80), (280, 45)])
def test_a_long_move_towards_a_chance_that_underflows(rarity, length):
    e = F(1, 10**rarity)
    G = graph({0: {"win": e, 1: 1 - e}, 1: {2: e, "lose": 1 - e}, 2: {"win": e, "lose": 1 - e}})
    G.edges[0, 1]["duration"] = 10**length
    late = (1 - e) * e  # the odds against a win at once
    truth = (1 + late * (10**length + 2)) / (1 + late)
    assert_within_bound(mg.expected_time(G, given="win"), truth)
    spread = (10**length + 1) ** 2 * late / (1 + late) ** 2
    assert mg.time_distribution(G, given="win").var() == pytest.approx(spread, rel=1e-9, abs=0)


@pytest.mark.parametrize("rarity", [320, 400])
def test_a_large_prize_on_a_move_too_rare_for_a_float(rarity):
    e = F(1, 10**rarity)
    G = graph({0: {"win": e, "lose": 1 - e}})
    G.edges[0, "win"]["prize"] = 10**300
    assert_within_bound(mg.expected_reward(G, reward="prize"), e * 10**300)


@pytest.mark.parametrize("rarity", [160, 250, 290, 330])
def test_the_tail_given_a_very_rare_ending(rarity):
    e = F(1, 10**rarity)
    G = graph({0: {1: e, "lose": 1 - e}, 1: {1: F(1, 1000), "win": F(999, 1000)}})
    lengths = mg.time_distribution(G, given="win")
    assert lengths.sf(61) == pytest.approx(1e-180, rel=1e-12, abs=0)
    assert lengths.pmf(62) == pytest.approx(0.999e-180, rel=1e-12, abs=0)
    assert lengths.ppf(1 - F(2, 10**180)) == 61


@pytest.mark.parametrize(("nines", "quantile"), [(14, 48), (25, 85), (31, math.inf)])
def test_a_quantile_near_one_of_a_game_that_rarely_fails_to_end(nines, quantile):
    e = F(1, 10**30)  # P(T > k) = e + (1 - e) / 2 ** (k - 1)
    G = graph({0: {1: 1 - e, "trap": e}, 1: {1: F(1, 2), "end": F(1, 2)}, "trap": {"trap": 1}})
    assert mg.time_distribution(G, target="end").ppf(1 - F(1, 10**nines)) == quantile


def test_a_free_loop_whose_exits_underflow():
    e = F(1, 10**330)
    G = graph({0: {1: 1 - 3 * e, "end": e, 2: 2 * e}, 1: {0: 1}, 2: {"end": 1}})
    G.edges[0, 1]["duration"] = G.edges[1, 0]["duration"] = 0
    lengths = mg.time_distribution(G)
    assert lengths.pmf([1, 2]) == pytest.approx([1 / 3, 2 / 3], rel=1e-13)
    assert (lengths.mode(), lengths.median()) == (2, 2)


def test_a_race_too_long_for_floats_is_refused():
    with pytest.raises(mg.MarkovGamesError, match="expected time"):
        mg.race(haddad_monmege(1100), players=2)


def test_a_loop_without_time_spoils_only_the_horizons_that_reach_it():
    G = nx.DiGraph(start="a")
    G.add_edge("a", "b", probability=1, gold=3)
    G.add_edge("b", "loop", probability=1, gold=1)
    G.add_edge("loop", "back", probability=1, duration=0, gold=1)
    G.add_edge("back", "loop", probability=1, duration=0, gold=1)
    result = mg.expected_reward(G, reward="gold", horizon=1)
    assert result.value == 3 and mg.state_distribution(G, 1)["b"] == 1
    with pytest.raises(mg.MarkovGamesError, match="from state 'b', .* no horizon ends it"):
        result["b"]
    with pytest.raises(mg.MarkovGamesError, match="in state 'loop' .* no horizon ends it"):
        mg.expected_reward(G, reward="gold", horizon=2)


def test_the_worst_bound_covers_states_that_floats_cannot_answer_for():
    G = nx.DiGraph(start="a")
    G.add_edge("a", "b", probability=1, gold=10**400 + F(1, 3))
    G.add_edge("b", "end", probability=1, gold=-(10**400))
    result = mg.expected_reward(G, reward="gold")
    assert result.worst_error_bound >= result.error_bound > 0
