"""`Chain.from_rates`, `from_actions` and `from_sequences`."""

import itertools
import math
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sympy

import markovgames as mg

Chain = mg.Chain
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
REPAIRS = [[0, 0.01, 0], [0.5, 0, 0.02], [0, 0, 0]]


def time(chain, start=None):
    return mg.expected_time(chain, start, exact=True).value


@pytest.mark.parametrize("form", [list, np.array, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("diagonal", [(0, 0), (-0.01, -0.52)])
def test_repairs(form, diagonal):
    rates = (np.array(REPAIRS) + np.diag([*diagonal, 0])).tolist()
    chain = Chain.from_rates(form(rates), start=0, rewards={"up": [1, 0, 5], "n": np.ones((3, 3))})
    assert time(chain) == 2650 and mg.expected_time(chain).value == pytest.approx(2650)
    assert mg.expected_reward(chain, reward="up", exact=True).value == 2600
    assert mg.expected_reward(chain, reward="n", exact=True).value == 52


def test_rates_against_dense_algebra():
    rates = np.random.default_rng(0).random((8, 8))
    rates[-1] = 0
    np.fill_diagonal(rates, 0)
    generator = rates - np.diag(rates.sum(axis=1))
    times = np.linalg.solve(-generator[:-1, :-1], np.ones(7))
    assert mg.expected_time(Chain.from_rates(generator), 3).value == pytest.approx(times[3])


def test_rates_as_formulas():
    a, b = sympy.symbols("a b")
    chain = Chain.from_rates([[-a, a, 0], [0, 0, b], [0, 0, 0]])
    assert sympy.simplify(time(chain, 0) - 1 / a - 1 / b) == 0


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ([[0.5, 0.5], [0, 0]], "diagonal of state 0 is 0.5"),
        ([[-2, 1], [0, 0]], "diagonal of state 0 is -2.*-1"),
        ([[-1, 0], [1, 0]], "columns sum to 0.*Q.T"),
        ([[0, -1], [0, 0]], "rate is negative.*state 0 to 1"),
        (np.array([[0, math.inf], [0, 0]]), "rate is too large"),
        ([[0, 1e-300], [0, 0]], "another unit"),
    ],
)
def test_bad_rates(rates, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        Chain.from_rates(rates)


WALK, BUS = [[0, 1, 0], [0, 0, 1], [0, 0, 1]], [[0.75, 0, 0.25], [0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    "cost",
    [
        [[5, 2], [5, math.nan], [0, 0]],
        pd.DataFrame({"bus": [2, 9, 0], "walk": [5, 5, 0]}),
        [[5, 2], [5, math.inf], [0, 0]],
        {"a": {"walk": 5, "bus": 2}, "b": {"walk": 5}},
        {"walk": [5, 5, 0], "bus": {"a": 2}},
        np.array([np.triu(np.full((3, 3), 5), 1), [[2] * 3, [0] * 3, [0] * 3]]),
    ],
)
def test_an_empty_row_is_an_action_that_is_not_allowed(cost):
    chain = Chain.from_actions(
        {"walk": WALK, "bus": sp.csr_array(BUS)}, "abc", rewards={"cost": cost}
    )
    cheapest = mg.optimal_play(chain, "a", minimize="cost", exact=True)
    assert (cheapest.value, cheapest.policy["a"], cheapest.policy["b"]) == (8, "bus", "walk")
    assert mg.optimal_play(chain, "a", minimize="time", exact=True).value == 2


def test_a_toolbox_array_against_every_policy():
    rng = np.random.default_rng(2)
    P, R = rng.dirichlet(np.ones(4), (2, 4)), rng.random((4, 2))
    P[:, 3], R[3] = np.eye(4)[3], 0
    best = max(
        np.linalg.solve(np.eye(3) - P[policy, range(3), :3], R[range(3), policy])[0]
        for policy in map(list, np.ndindex(2, 2, 2))
    )
    chain = Chain.from_actions(P, rewards={"gain": R})
    assert mg.optimal_play(chain, 0, maximize="gain").value == pytest.approx(best)


def test_actions_with_labels_may_mention_different_states():
    chain = Chain.from_actions({"walk": {"a": {"b": 1}, "b": {"c": 1}}, "taxi": {"a": {"c": 1}}})
    assert mg.optimal_play(chain, "a", minimize="time").policy["a"] == "taxi"


def test_a_matrix_without_labels_takes_those_of_another_action():
    chain = Chain.from_actions({"walk": pd.DataFrame(WALK, [*"abc"], [*"abc"]), "bus": BUS})
    assert mg.optimal_play(chain, "a", minimize="time", exact=True).value == 2


@pytest.mark.parametrize("prize", [[-1, 20], {1: 20}])
def test_a_reward_on_a_matrix_s_ending_is_not_dropped(prize):
    with pytest.raises(mg.MarkovGamesError, match="state 1 ends the game.*moves that lead there"):
        Chain.from_matrix([[0.5, 0.5], [0, 1]], rewards={"reward": prize})
    chain = Chain.from_matrix([[0.5, 0.5], [0, 1]], rewards={"reward": [[-1, 19], [0, 0]]})
    assert mg.expected_reward(chain, 0, exact=True).value == 18


def test_a_state_that_pays_for_staying_is_no_ending():
    with pytest.warns(UserWarning, match="state 2 is never left but pays 'cost'"):
        chain = Chain.from_actions([WALK, BUS], rewards={"cost": np.ones((3, 2))})
    assert not chain.terminal.any()


@pytest.mark.parametrize(
    ("arguments", "rewards", "message"),
    [
        (
            ({"a": WALK, "b": [[0, 0.5, 0], [0] * 3, [0] * 3]},),
            None,
            "action 'b' of state 0 sum to 0.5",
        ),
        (({"a": WALK, "b": [[1]]},), None, "action 'b'.*1 rows"),
        (({"a": WALK, "b": BUS},), {"r": np.ones((2, 3))}, "a row for each of the 3 states"),
        (([WALK, BUS],), {"r": {0: 2, 1: 5}}, "may be states or actions"),
        ((WALK,), None, "a matrix for each action"),
        (({},), None, "a matrix for each action"),
    ],
)
def test_bad_actions(arguments, rewards, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        Chain.from_actions(*arguments, rewards=rewards)


def test_a_sequence_that_merely_stops():
    visits = [list("aab"), list("aa"), list("ab")]
    chain = Chain.from_sequences(visits)
    assert time(chain) == 2 and chain.observations == {"a": 4, "b": 0}
    chain = Chain.from_sequences(visits, leak=True)
    assert time(chain) == F(5, 3) and chain.observations == {"a": 5, "b": 0, "end": 0}


def test_the_start_is_where_sequences_begin():
    chain = Chain.from_sequences(iter([(1, 2, 3), (2, 3), (2, 3), ()]))
    assert chain.start == {1: F(1, 3), 2: F(2, 3)} and time(chain) == F(4, 3)


def test_no_move_is_counted_across_a_gap():
    chain = Chain.from_sequences(np.array([[1, np.nan, 3, np.nan], [1, 2, 3, np.nan]]))
    assert chain.observations == {1: 1, 2: 1, 3: 0} and time(chain) == 2


def test_a_log_in_a_frame():
    log = pd.DataFrame({"user": [1, 2, 1, 2, 2], "page": list("aabab")})
    assert time(Chain.from_sequences(log.groupby("user")["page"].agg(list))) == F(3, 2)
    assert time(Chain.from_sequences(log.groupby("user")["page"])) == F(3, 2)
    with pytest.raises(mg.MarkovGamesError, match="groupby"):
        Chain.from_sequences(log)


def test_sequences_padded_with_empty_text():
    with pytest.raises(mg.MarkovGamesError, match="pad with None"):
        Chain.from_sequences([["a", "b", ""], ["a", "a", "b"]])
    chain = Chain.from_sequences([["a", "b", None], ["a", "a", "b"]])
    assert mg.expected_time(chain).value == 1.5


def test_one_sequence_passed_as_many():
    with pytest.raises(mg.MarkovGamesError, match="'sun', not a list of states"):
        Chain.from_sequences(["sun", "rain"])
    for wrong, message in [([1, 2], "sequence 1 is 1"), ([[1], [2]], "no move"), ([[[1]]], "hash")]:
        with pytest.raises(mg.MarkovGamesError, match=message):
            Chain.from_sequences(wrong)


def test_a_graph_keeps_continuous_time():
    G = Chain.from_rates(REPAIRS, start=0, rewards={"up": [3, 0, 0]}).graph()
    assert G.graph["continuous"] and G.edges[1, 2] == {"rate": 0.02} and G.nodes[0] == {"up": 3}
    assert time(G) == 2650 and mg.expected_reward(G, reward="up", exact=True).value == 7800


@pytest.mark.parametrize("endless", [[itertools.cycle("ab")], itertools.repeat([])])
def test_sequences_without_end_are_refused(endless):
    with mg.limits(max_memory=10**6), pytest.raises(mg.LimitError, match="max_memory"):
        mg.Chain.from_sequences(endless)


@pytest.mark.parametrize(
    ("name", "forbidden", "goal"), [("gain", -math.inf, "maximize"), ("cost", math.inf, "minimize")]
)
def test_an_infinite_reward_forbids_an_action(name, forbidden, goal):
    sign = 1 if goal == "maximize" else -1
    amounts = [[-2 * sign, forbidden], [-sign, 7 * sign]]
    actions = {"stock": [[0, 1], [0, 1]], "sell": [[1, 0], [1, 0]]}
    shop = Chain.from_actions(actions, ["empty", "full"], rewards={name: amounts})
    best = mg.optimal_play(shop, "empty", discount=0.5, exact=True, **{goal: name})
    assert best.value == sign * (-2 + F(7, 2)) / (1 - F(1, 4))
    for wrong, message in [(forbidden, "every action of state 'empty'"), (-forbidden, "finite")]:
        with pytest.raises(mg.MarkovGamesError, match=message):
            Chain.from_actions(actions, ["empty", "full"], rewards={name: [[wrong] * 2, [1, 1]]})


@pytest.mark.parametrize("prize", [[-1, 20], {1: 20}, [[-1, -2], [20, 20]]])
def test_a_reward_on_an_ending_is_not_dropped(prize):
    actions = {"dash": [[0, 1], [0, 0]], "rope": [[0.5, 0.5], [0, 0]]}
    with pytest.raises(mg.MarkovGamesError, match="state 1 ends the game.*never be paid"):
        Chain.from_actions(actions, rewards={"gain": prize})
    each_move = Chain.from_actions(actions, rewards={"gain": [1, 1]})
    assert mg.optimal_play(each_move, 0, maximize="gain", exact=True).value == 2


@pytest.mark.parametrize(
    ("row", "rounded"),
    [
        ([-0.1234, 0.1112, 0.0123], True),
        ([-12.3, 11.1, 1.23], True),
        ([-0.1239, 0.1112, 0.0123], False),
        ([-1.001, 0.5, 0.5], False),
        ([-0.3, 0.1, 0.1], False),
        ([-101, 50, 50], False),
    ],
)
def test_a_diagonal_may_miss_by_its_printed_digits(row, rounded):
    rates = [row, [0, 0, 0], [0, 0, 0]]
    if rounded:
        assert time(Chain.from_rates(rates), 0) == 1 / (F(str(row[1])) + F(str(row[2])))
    else:
        with pytest.raises(mg.MarkovGamesError, match="diagonal of state 0"):
            Chain.from_rates(rates)
