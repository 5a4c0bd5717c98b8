"""Start distributions, states to avoid, discounts, return times and conditions on rewards."""

import math
from dataclasses import dataclass
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovgames as mg
import oracle
from oracle import assert_within_bound, graph

PRIME = 998244353
HALF = F(1, 2)


def residue(value):
    return value.numerator * pow(value.denominator, -1, PRIME) % PRIME


def assert_in_every_arithmetic(question, truth, *arguments, **options):
    assert_within_bound(question(*arguments, **options), truth)
    assert question(*arguments, exact=True, **options).value == truth
    expected = truth if truth == math.inf else residue(F(truth))
    assert question(*arguments, modulus=PRIME, **options).value == expected


def walk(top=4):
    return graph({i: {i - 1: HALF, i + 1: HALF} for i in range(1, top)}, start=1)


@dataclass(frozen=True)
class Drift(mg.Game):
    """A fair walk that only a target can end."""

    start = 1

    def is_over(self, square):
        return False

    def step(self, square):
        return [mg.Move(square - 1, HALF, gold=-1), mg.Move(square + 1, HALF, gold=3)]


@st.composite
def small_chains(draw):
    """Rows on the states 0 to 4; state 5 ends the game."""
    rows = {}
    for state in range(5):
        weights = draw(st.dictionaries(st.integers(0, 5), st.integers(1, 9), min_size=1))
        rows[state] = {to: F(w, sum(weights.values())) for to, w in weights.items()}
    G = graph(rows)
    G.add_node(5)
    nx.set_node_attributes(G, {state: state == 5 for state in G}, "terminal")
    return rows, G


@given(small_chains())
def test_a_start_distribution_averages_the_starts(chain):
    rows, G = chain
    start = {0: F(1, 6), 2: F(1, 3), 5: HALF, 1: 0}
    for question, truth in (
        (mg.expected_time, oracle.times(rows, {5})),
        (mg.hitting_probability, oracle.probabilities(rows, {5})),
    ):
        mean = sum(chance * truth[state] for state, chance in start.items() if chance)
        assert_in_every_arithmetic(question, mean, G, start, 5)


def test_a_start_distribution_shows_no_helper_state():
    start = {1: "1/4", 2: "3/4"}
    result = mg.expected_time(walk(), start, exact=True)
    assert (result.value, result[3], sorted(result.states)) == (F(15, 4), 3, [0, 1, 2, 3, 4])
    assert len(result.to_numpy()) == 5
    assert mg.absorption_probabilities(walk(), start, exact=True) == {0: F(9, 16), 4: F(7, 16)}
    assert mg.expected_visits(walk(), start, exact=True) == {1: F(9, 8), 2: F(7, 4), 3: F(7, 8)}
    shares = mg.stationary_distribution(walk(), start, exact=True)
    assert shares == {0: F(9, 16), 1: 0, 2: 0, 3: 0, 4: F(7, 16)}
    assert mg.expected_time(walk(), start, given=4, exact=True).value == F(29, 7)


def test_a_start_may_be_a_die_a_vector_or_an_earlier_answer():
    pd = pytest.importorskip("pandas")
    weather = mg.Chain.from_matrix([["1/2", "1/2"], ["1/4", "3/4"]], ["sun", "rain"])
    for start in (
        mg.Die(["sun", "rain", "rain"]),
        np.array([1 / 3, 2 / 3]),
        pd.Series({"rain": 2 / 3, "sun": 1 / 3}),
        mg.stationary_distribution(weather),
    ):
        assert mg.expected_time(weather, start, "sun").value == pytest.approx(8 / 3, rel=1e-14)


def test_rules_are_explored_from_every_start():
    result = mg.hitting_probability(Drift(), {1: 0.5, 9: 0.5, "never": 0}, 5, avoid=[0, 7, 11])
    assert result.value == pytest.approx(0.1, rel=1e-14)


@pytest.mark.parametrize(
    "start, message",
    [
        ({1: 0.5, 2: 0.4}, "sum to 0.9"),
        ({1: F(1, 3)}, "sum to 1/3"),
        ({}, "sum to 0"),
        ({1: 2, 2: -1}, "starting in 2 is negative"),
        ({1: "half"}, "starting in 1, 'half', is not a number"),
        ({9: 1}, "unknown start 9"),
        (np.ones(2) / 2, "5 states"),
    ],
)
def test_a_bad_start_distribution_is_named(start, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.expected_time(walk(), start)


@given(small_chains())
def test_avoiding_a_state_is_ending_there(chain):
    rows, G = chain
    chance = oracle.payoffs(rows, {5: 1, 3: 0})[0]
    assert_in_every_arithmetic(mg.hitting_probability, chance, G, 0, 5, avoid=3)
    assert mg.absorption_probabilities(G, avoid=3, exact=True)[5] == chance


@pytest.mark.parametrize("avoid", [0, {0}, lambda square: square <= 0])
@pytest.mark.parametrize("target", [5, lambda square: square >= 5])
def test_rules_stop_where_they_are_to_avoid(target, avoid):
    assert_in_every_arithmetic(mg.hitting_probability, F(1, 5), Drift(), 1, target, avoid=avoid)
    assert mg.expected_time(Drift(), 1, target, avoid=avoid).value == math.inf
    assert_in_every_arithmetic(mg.expected_time, 8, Drift(), 1, target, avoid=avoid, given=5)


def test_an_ending_to_avoid_is_not_part_of_the_default_target():
    assert mg.hitting_probability(walk(), avoid=0, exact=True).value == F(1, 4)
    assert mg.hitting_probability(walk(), target=[0, 4], avoid=0, exact=True).value == 1


def test_a_games_own_solver_does_not_answer_a_variant():
    game = mg.load("gamblers_ruin", stake=2, goal=4, p="1/2")
    assert mg.expected_time(game, avoid=1).value == math.inf
    assert mg.expected_time(game, {1: 1}, exact=True).value == 3


@given(small_chains(), st.sampled_from([F(0), F(1, 3), F(99, 100)]))
def test_a_discount_scales_the_matrix(chain, discount):
    rows, G = chain
    nx.set_node_attributes(G, {state: state - 1 for state in rows}, "reward")
    scaled = {s: {to: discount * p for to, p in row.items()} for s, row in rows.items()}
    truth = oracle.solve(scaled, rows, lambda state: state - 1)[0]
    assert_in_every_arithmetic(mg.expected_reward, truth, G, discount=discount)


def loop(duration):
    G = nx.DiGraph(start="a")
    G.add_edge("a", "b", probability=1, duration=0, reward=1)
    G.add_edge("b", "a", probability=1, duration=duration, reward=2)
    return G


def test_a_discount_counts_time():
    assert_in_every_arithmetic(mg.expected_reward, F(24, 7), loop(3), discount=0.5)
    assert mg.expected_reward(loop(0.5), discount=0.25).value == pytest.approx(6, rel=1e-14)
    assert mg.expected_reward(loop(10**15), discount=0.5).value == 3
    assert mg.expected_reward(loop(3), discount=1).value == math.inf
    start = {"a": HALF, "b": HALF}
    assert_in_every_arithmetic(mg.expected_reward, F(41, 14), loop(3), start, discount="1/2")


def test_a_discount_near_1_keeps_its_digits():
    assert_within_bound(mg.expected_reward(loop(1), discount=0.999999999), 3 * 10**9)
    discount = 1 - 2.0**-50
    assert_within_bound(mg.expected_reward(loop(2), discount=discount), 3 / (1 - F(discount) ** 2))


def test_a_discount_may_be_a_symbol():
    sympy = pytest.importorskip("sympy")
    g = sympy.Symbol("g")
    value = mg.expected_reward(loop(2), discount=g, exact=True).value
    assert sympy.simplify(value - 3 / (1 - g**2)) == 0


@pytest.mark.parametrize(
    "options, message",
    [
        ({"discount": 1.5}, "between 0 and 1"),
        ({"discount": "most"}, "discount, 'most', is not a number"),
        ({"discount": 0.5, "exact": True}, "duration of 0.5"),
    ],
)
def test_a_bad_discount_is_named(options, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.expected_reward(loop(0.5), **options)


def test_a_reward_given_the_ending():
    """Those who reach 5 from 1 take 8 steps on average, of which 6 are up."""
    options = {"reward": "gold", "given": 5}
    assert_in_every_arithmetic(mg.expected_reward, 6 * 3 - 2, Drift(), 1, {0, 5}, **options)
    G = walk()
    nx.set_node_attributes(G, {1: 2, 2: 2, 3: 2}, "reward")
    assert_in_every_arithmetic(mg.expected_reward, 10, G, given=4)
    with pytest.raises(mg.MarkovGamesError, match="nothing to condition on"):
        mg.expected_reward(G, given=4)[0]


def test_a_knight_returns_to_its_corner_in_168_moves():
    board = nx.Graph()
    squares = [(x, y) for x in range(8) for y in range(8)]
    for a in squares:
        board.add_edges_from((a, b) for b in squares if abs((a[0] - b[0]) * (a[1] - b[1])) == 2)
    assert_in_every_arithmetic(mg.return_time, 168, mg.random_walk(board), (0, 0))


def test_a_return_time_by_state():
    weather = mg.Chain.from_matrix([["1/2", "1/2"], ["1/4", "3/4"]], ["sun", "rain"])
    result = mg.return_time(weather, "sun")
    assert (result.value, result["sun"], result["rain"]) == (3, 3, 4)
    assert result.to_numpy().tolist() == [3, 4]
    assert mg.return_time(loop(3), exact=True).value == 3
    assert mg.return_time(walk(), 2).value == math.inf
    with pytest.raises(mg.MarkovGamesError, match="one state"):
        mg.return_time(weather)


@pytest.mark.parametrize(
    "target", [[False, False, True], np.array([False, False, True]), np.array([2]), np.array(["c"])]
)
def test_a_target_may_be_a_mask_or_an_index_array(target):
    matrix = [[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]]
    assert mg.hitting_probability(mg.Chain.from_matrix(matrix, "abc"), "a", target).value == 0.5
    if np.asarray(target).dtype.kind != "U":
        assert mg.hitting_probability(mg.Chain.from_matrix(matrix), 0, target).value == 0.5


def test_states_that_are_true_and_false_stay_states():
    coin = mg.Chain.from_matrix([[0.5, 0.5], [0.5, 0.5]], [True, False])
    assert mg.expected_time(coin, True, [False, False]).value == 2


def test_doubtful_arrays_are_named():
    with pytest.raises(mg.MarkovGamesError, match="5 states"):
        mg.expected_time(walk(), target=[True, False])
    with pytest.raises(mg.MarkovGamesError, match="unknown target 7"):
        mg.expected_time(walk(), target=np.array([7]))
    with pytest.raises(mg.MarkovGamesError, match="mg.explore"):
        mg.expected_time(Drift(), target=np.array([True, False]))


@given(small_chains(), st.integers(0, 6), st.sampled_from([None, F(2, 3)]))
def test_the_variants_combine(chain, horizon, discount):
    rows, G = chain
    nx.set_node_attributes(G, {state: state - 1 for state in rows}, "reward")
    start = {0: F(1, 4), 4: F(3, 4)}
    playing, reached, paid = start, 0, 0
    for time in range(horizon):
        paid += sum(p * (state - 1) for state, p in playing.items()) * (discount or 1) ** time
        after = {to: sum(p * rows[s].get(to, 0) for s, p in playing.items()) for to in range(6)}
        reached += after[5]
        playing = {state: after[state] for state in (0, 1, 2, 4)}
    options = {"avoid": 3, "horizon": horizon}
    assert_in_every_arithmetic(mg.hitting_probability, reached, G, start, 5, **options)
    assert_in_every_arithmetic(mg.expected_reward, paid, G, start, discount=discount, **options)


def test_plain_lu_says_when_it_loses_a_condition():
    game = mg.load("gamblers_ruin", stake=200, goal=400, p=0.001)
    assert mg.expected_time(game, given=400).value == pytest.approx(200 / 0.998, rel=1e-12)
    with pytest.raises(mg.MarkovGamesError, match="use the generic solver"):
        mg.expected_time(game, given=400, solver="lu")
