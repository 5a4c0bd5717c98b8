"""`Chain.from_matrix`: every kind of matrix, its options, and the advice for wrong sums."""

import io
import math
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sympy

import markovgames as mg

from_matrix = mg.Chain.from_matrix
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ROWS = [[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0, 1]]  # 8 moves from the first state
NAMES = ["Idle", "Busy", "Done"]
Q = [[0.5, 0.4], [0.3, 0.6]]


def time(chain, start=None):
    return mg.expected_time(chain, start, exact=True).value


def frame(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("table", "start"),
    [
        (frame(",1,2,3\n1,.5,.5,0\n2,.25,.5,.25\n3,0,0,1", index_col=0), 1),
        (frame(",2,3,1\n1,.5,0,.5\n2,.5,.25,.25", index_col=0), 1),
        (frame(",0,1,2\n0,.5,.5,0\n1,.25,.5,.25\n2,0,0,1", index_col=0), 0),
        (frame("from,1,2,3\n0,1,0,0\n1,.5,.5,0\n2,.25,.5,.25", index_col=0).iloc[1:], 1),
        (frame("1,2,3\n.5,.5,0\n.25,.5,.25\n0,0,1"), "1"),
        (frame(",A,B,C\nA,.5,.5,\nB,.25,.5,.25"), "A"),
        (frame(",A,B,C\nA,1/2,1/2,0\nB,25%,50%,25%", index_col=0), "A"),
        (pd.DataFrame(ROWS, NAMES, [f"To_{name}" for name in NAMES]), "Idle"),
        (pd.DataFrame(ROWS, NAMES, [name.lower() + " " for name in NAMES]), "Idle"),
        (pd.DataFrame(ROWS, [1.0, 2.0, 3.0], ["1", "2", "3"]), 1),
        (pd.DataFrame(ROWS, ["A", "Caf\u00e9", "C"], ["A", "Cafe\u0301", "C"]), "A"),
        (pd.DataFrame(ROWS, NAMES, NAMES).replace(0, np.nan).astype("Float64"), "Idle"),
        (pd.DataFrame(ROWS, NAMES, NAMES).assign(Total=1), "Idle"),
        ([["", *NAMES], *([name, *row] for name, row in zip(NAMES, ROWS))], "Idle"),
        ([NAMES, *ROWS], "Idle"),
        ({"a": {"a": 0.5, "b": 0.5}, "b": {"a": "1/4", "b": F(1, 2), "c": 0.25}}, "a"),
        ({(0, 0): {(0, 0): F(7, 8), 1: F(1, 8)}}, (0, 0)),
        (frame(",1,2,3\n1,.5,.5,0\n2,.25,.5,.25\n3,0,0,1"), 1),
        (frame(",0.25,0.50,0.75\n0.25,.5,.5,0\n0.50,.25,.5,.25", index_col=0), 0.25),
        (frame(",10,09,11\n10,.5,.5,0\n09,.25,.5,.25", index_col=0), 10),
        (frame(",EU,NA,Gone\nEU,.5,.5,0\nNA,.25,.5,.25", index_col=0), "EU"),
        (frame(",A,B,C\n,%,%,%\nA,50,50,-\nB,25,50,25\n,,,", index_col=0), "A"),
        (frame(",A,B,C\nA,.5,.5,0\nB,.25,.5,.25", header=None), "A"),
        (frame("A,.5,.5,0\nB,.25,.5,.25\nC,0,0,1", header=None), "A"),
        (frame("s,t,p\nA,A,.875\nA,B,.125").pivot(index="s", columns="t"), "A"),
        *(
            (pd.DataFrame(ROWS[:2], NAMES[:2], list(map(form.format, NAMES))), "Idle")
            for form in ("To{}", "next_{}", "{}_next", "{} (%)")
        ),
        (frame("from,0.0,0.5\n0.0,.875,.125"), 0),
        ([["", 1, 2, 3], [1, *ROWS[0]], [2, *ROWS[1]]], 1),
        (sp.csr_array(([1, -0.125, 0.125], [0, 0, 1], [0, 3, 3]), (2, 2)), 0),
        (np.array(ROWS) * 100, 0),
        (sympy.Matrix(ROWS), 0),
        ([[F(1, 2), F(1, 2), None], [0.25, 0.5, 0.25], [0, "", 1]], 0),
    ],
)
def test_every_kind_of_table_gives_the_same_chain(table, start):
    assert time(from_matrix(table), start) == 8


def test_labels_that_share_nothing_are_refused_until_states_settles_it():
    table = pd.DataFrame(ROWS, NAMES, list("xyz"))
    with pytest.raises(mg.MarkovGamesError, match="no row has the label.*'Idle' and 'x'"):
        from_matrix(table)
    assert time(from_matrix(table, NAMES), "Idle") == 8
    assert time(from_matrix(table, [*NAMES, *"xyz"]), "Idle") == 1


def test_the_keys_of_a_dict_are_states_as_they_stand():
    chain = from_matrix({"a": {"A": 1}, 1: {"1": 0.5, "All": 0.5}})
    assert list(chain.states) == ["a", 1, "A", "1", "All"] and time(chain, "a") == 1


def test_states_orders_a_frame():
    chain = from_matrix(pd.DataFrame(ROWS, NAMES, NAMES), NAMES[::-1], duration=[0, 0, 1])
    assert list(chain.states) == NAMES[::-1] and time(chain, "Idle") == 4


def test_a_crosstab_with_margins():
    moves = pd.Series(list("AABBBB")), pd.Series(list("ABABBC"))
    for counts in (
        pd.crosstab(*moves, margins=True),
        pd.DataFrame(moves).T.value_counts().unstack(),
    ):
        with pytest.raises(mg.MarkovGamesError, match="counts, give normalize=True"):
            from_matrix(counts)
        chain = from_matrix(counts, normalize=True)
        assert time(chain, "A") == 8 and chain.observations == {"A": 2, "B": 4, "C": 0}


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        sp.csr_array,
        pd.DataFrame,
        list,
        lambda P: list(map(list, P)),
        lambda P: pd.DataFrame(P).astype({0: "Float32", 1: float}),
    ],
)
def test_float32_rows_are_rescaled(form):
    P = np.array([[0.1, 0.2, 0.7], [0.3, 0.3, 0.4], [0, 0, 1]], np.float32)
    (a, b, _), (c, d, _) = ([F(float(p)) / sum(map(F, row.tolist())) for p in row] for row in P[:2])
    result = mg.expected_time(from_matrix(form(P)), 0)
    assert (
        abs(F(result.value) - (1 - d + b) / ((1 - a) * (1 - d) - b * c))
        <= result.error_bound * result.value
    )
    P[0, 0] = 0.1001
    with pytest.raises(mg.MarkovGamesError, match="state 0 sum to 1.000"):
        from_matrix(form(P))


def test_a_complement_below_zero_is_zero():
    assert time(from_matrix([[0.8, 0.2, 1 - 0.8 - 0.2], [0, 1, 0], [1, 0, 0]]), 0) == 5
    for negative in (-1e-12, F(-1, 10**20)):
        with pytest.raises(mg.MarkovGamesError, match="negative.*state 0 to 2"):
            from_matrix([[0.8, 0.2, negative], [0, 1, 0], [1, 0, 0]])


def test_nan_is_zero_only_in_a_row_that_is_complete_without_it():
    with pytest.raises(mg.MarkovGamesError, match="NaN.*state 0 sum to 0.5 without it"):
        from_matrix([[0.5, math.nan], [0, 1]])
    assert time(from_matrix([[0.5, 0.5], [math.nan, math.nan]]), 0) == 2


def test_floats_in_formulas_are_not_snapped():
    p = sympy.Symbol("p")
    for stay, expected in ((0.99999999, 10**8), (1 - 0.9, F(10, 9)), (1 / 3, F(3, 2))):
        assert time(from_matrix([[stay * p, 1 - stay * p], [0, 1]]), 0).subs(p, 1) == expected


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        (Q, "no state ends the game.*leak=True"),
        ([[70, 30, 10], [20, 40, 40], [10, 30, 50]], "columns sum to 100.*transpose"),
        ([[-1, 1], [0, 0]], "negative.*from_rates"),
        (
            [[0, 0.7, 0], [2.5, 0, 0.2], [0, 0, 0]],
            "rates in continuous time, call Chain.from_rates",
        ),
        ([[0.5, 0.5, 0], [0.2, 0.2, 0.2], [0, 0, 1]], "state 1.*other rows sum to 1"),
        ([[50, 50, 0], [20, 20, 20], [0, 0, 1]], "state 1.*other rows sum to 100"),
        (frame(",n,A,B\nA,20,.5,.5\nB,30,.1,.9", index_col=0), "without the column 'n'"),
    ],
)
def test_normalizing_is_not_advised_where_it_would_mislead(table, advice):
    with pytest.raises(mg.MarkovGamesError, match=advice) as caught:
        from_matrix(table)
    assert "normalize" not in str(caught.value)


@pytest.mark.parametrize("table", [Q, [[70, 30, 10], [20, 40, 40], [10, 30, 50]]])
def test_normalizing_such_a_table_is_warned_of(table):
    with pytest.warns(UserWarning, match="divided by its sum, but"):
        from_matrix(table, normalize=True)


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (Q, 10),
        (sp.csr_array(Q), 10),
        ([["1/2", "2/5"], ["30%", 0.6]], 10),
        ([[1 / 3]], F(3, 2)),
        ([[0.999999999999]], 10**12),
        ([[0, 1], [0, 0]], 2),
        ([[0.5, 0.25], [0, 1]], 2),
        ([[sympy.Symbol("p")]], 1 / (1 - sympy.Symbol("p"))),
    ],
)
def test_the_rest_of_each_row_leaks(block, expected):
    assert sympy.simplify(time(from_matrix(block, leak=True), 0) - expected) == 0


def test_a_small_leak_keeps_its_digits():
    row = np.random.default_rng(0).dirichlet(np.ones(5)) * (1 - 1e-13)
    result = mg.expected_time(from_matrix([row.tolist()] * 5, leak=True), 0)
    assert abs(F(result.value) * (1 - sum(map(F, row))) - 1) <= result.error_bound < 1e-12


def test_the_ending_of_a_leak():
    assert list(from_matrix(Q, leak=True).states) == [0, 1, 2]
    assert list(from_matrix(Q, ["a", "end"], leak=True).states) == ["a", "end", "end'"]
    full = np.random.default_rng(0).dirichlet(np.ones(30), 30)
    assert len(from_matrix(full, leak=True)) == 30  # round-off does not leak
    with pytest.raises(mg.MarkovGamesError, match="state 0 sum to 1.1, not 1 or less"):
        from_matrix([[0.5, 0.6], [0, 1]], leak=True)


def test_durations_and_rewards_against_dense_algebra():
    rng = np.random.default_rng(1)
    block = rng.dirichlet(np.ones(7), 6)[:, :6] * (rng.random((6, 6)) < 0.7)
    stay, by_move = rng.random(6), rng.random((6, 6))
    N = np.linalg.inv(np.eye(6) - block)
    rewards = {"rent": stay, "toll": by_move, "sparse": sp.csr_array(by_move), "flat": 2}
    chain = from_matrix(block, leak=True, start=2, duration=stay, rewards=rewards)
    assert mg.expected_time(chain).value == pytest.approx((N @ stay)[2])
    tolls = (N @ (block * by_move).sum(axis=1))[2]
    for name, total in zip(rewards, [(N @ stay)[2], tolls, tolls, 2 * N[2].sum()]):
        assert mg.expected_reward(chain, reward=name).value == pytest.approx(total)


@pytest.mark.parametrize(
    "duration",
    [
        [1, 3, 0],
        {"Busy": 3},
        [1, 3, math.inf],
        pd.DataFrame([[3] * 3, [1] * 3, [0] * 3], ["Busy", "Idle", "Done"]),
        pd.Series({"Busy": 3, "Idle": 1}),
        pd.Series([1, 3, 0]),
        [[1, 1, None], [3, 3, 3], [0, 0, 0]],
        pd.DataFrame([[3] * 3, [1] * 3], ["Busy", "Idle"], NAMES[::-1]).assign(),
        {"Busy": dict.fromkeys(NAMES, "3")},
    ],
)
def test_ways_to_give_durations(duration):
    assert time(from_matrix(ROWS, NAMES, start="Idle", duration=duration)) == 16


def test_a_start_that_is_a_distribution():
    assert time(from_matrix(ROWS, start={0: 0.5, 1: 0.5})) == 7
    assert time(from_matrix(ROWS, start=pd.Series([0.5, 0.5]))) == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 5}, "unknown start 5"),
        ({"duration": [1, 2]}, "duration has 2 entries, but the matrix has 3"),
        ({"duration": [1, -2, 1]}, "duration of the move from state 1.*negative"),
        ({"duration": np.ones((2, 2))}, r"duration has shape \(2, 2\)"),
        ({"duration": [1, math.nan, 1]}, "duration of state 1, nan"),
        ({"rewards": {"cost": [1, "x", 1]}}, "reward 'cost' of state 1, 'x'"),
        ({"rewards": {"cost": {7: 1}}}, "unknown state in the reward 'cost' 7"),
        ({"rewards": {0: 1}}, "cannot be named 0"),
        ({"normalize": True, "leak": True}, "only one"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        from_matrix(ROWS, **options)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (frame(".5,.5,0\n.25,.5,.25\n0,0,1"), {}, "look like probabilities.*header=None"),
        (frame("0,1,0\n0,0,1\n0,0,1"), {}, "look like probabilities"),
        (frame("from,to,p\n0,0,.5\n0,1,.5"), {}, "lists moves.*pivot"),
        (pd.DataFrame(ROWS, columns=[0, 2, 4]), {}, "2 and 1.*spell them alike"),
        (pd.DataFrame(ROWS[:2], NAMES[:2], ["Idle", "Bsy", "Done"]), {}, "'Bsy' and 'Busy'"),
        (pd.DataFrame(ROWS[:2], NAMES[:2], [*NAMES[:2], math.nan]), {}, "column has no label"),
        (ROWS, {"states": set(NAMES)}, "states is a set"),
        (
            pd.DataFrame(ROWS, NAMES, NAMES),
            {"states": NAMES[::-1], "duration": np.ones((3, 3))},
            "has no labels, and may be in the order",
        ),
        ([[700, 400], [300, 600]], {"normalize": True}, "columns sum to 1000"),
    ],
)
def test_a_table_that_may_mean_something_else_is_not_read_silently(table, options, message):
    with pytest.raises((mg.MarkovGamesError, UserWarning), match=message):
        from_matrix(table, **options)


def test_margins_of_any_name_are_known_by_their_sums():
    moves = pd.Series(list("AABBBB")), pd.Series(list("ABABBC"))
    counts = pd.crosstab(*moves, margins=True, margins_name="N")
    assert time(from_matrix(counts, normalize=True), "A") == 8


def test_repeated_small_integers_add_up_without_overflow():
    counts = sp.coo_array((np.ones(400, np.uint8), ([0] * 400, [0] * 300 + [1] * 100)), (2, 2))
    assert time(from_matrix(counts, normalize=True), 0) == 4


@pytest.mark.parametrize("names", [["All", "Some", "None"], ["from", "to", "Total"]])
@pytest.mark.parametrize("sides", [["index"], ["columns"], ["index", "columns"]])
def test_states_that_are_named_like_margins_or_headings(names, sides):
    table = pd.DataFrame([[0.5, 0, 0.5], [0.5, 0, 0.5], [0, 0, 0]], **dict.fromkeys(sides, names))
    assert time(from_matrix(table), names[1]) == 2
