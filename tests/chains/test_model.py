"""Graphs, matrices and rules, and the game's own solvers."""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import markovgames as mg
from oracle import graph
from rule_games import rules


@dataclass(frozen=True)
class Coin(mg.Game):
    heads: int = 3
    start = 0

    def is_over(self, count):
        return count >= self.heads

    def flip(self):
        return mg.d(2) + -1

    def step(self, count):
        return self.flip() + count

    @mg.solver("formula", question="expected_time")
    def formula(self):
        return 2 * self.heads


@pytest.mark.parametrize(
    "outcomes",
    [
        lambda: mg.d(3).map(lambda roll: "end" if roll == 3 else 0),
        lambda: {0: "2/3", "end": F(1, 3), "nonsense": 0},
        lambda: [(0, 1 / 3), (0, 1 / 3), ["end", np.float64(1 / 3)]],
        lambda: (move for move in (mg.Move(0, F(2, 3)), ("end", F(1, 3)))),
    ],
)
def test_every_form_of_step(outcomes):
    game = rules(lambda state: {0: outcomes}[state]())
    assert mg.expected_time(game, exact=True).value == 3
    assert mg.expected_time(game.graph(), exact=True).value == 3


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state: None, "state 0.*but got None"),
        (lambda state: [1, 2], "state 0.* an outcome is 1"),
        (lambda state: [([1], 1)], r"state 0 leads to \[1\], which is not hashable"),
        (
            lambda state: {state + 1: 1 // (state < 3)},
            r"(?s)state 3: ZeroDivisionError.*test_model.py, line",
        ),
        (lambda state: {"end": F(1, 2)}, "state 0 sum to 1/2"),
        (lambda state: [], "state 0 sum to 0"),
        (lambda state: [mg.Move("end", 1, -1)], "duration .* state 0 to 'end', -1, is negative"),
        (lambda state: mg.Choice(0, {}), "state 0.*at least one action"),
    ],
)
def test_bad_rules_name_the_state(step, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.expected_time(rules(step))


def test_endless_rules_stop_at_a_limit():
    with mg.limits(max_states=1000):
        with pytest.raises(mg.LimitError, match="1,000 states.*max_states"):
            mg.expected_time(rules(lambda state: {state + 1: 1}))
        with pytest.raises(mg.MarkovGamesError, match="max_states"):
            mg.expected_time(rules(lambda state: ((k, 0.5**k) for k in itertools.count(1))))
        assert mg.expected_time(rules(lambda state: {state + 1: 1}), target=50).value == 50
    with mg.limits(max_memory=5e7), pytest.raises(mg.LimitError, match="memory limit"):
        mg.expected_time(rules(lambda state: {f"{state}"[:9] + f"{hash(state)}" * 100: 1}))


def test_unknown_states():
    assert mg.expected_time(Coin(), target=99).value == math.inf
    assert mg.expected_time(Coin(), start=1)[-2] == 10
    G = Coin().graph()
    for ask in (
        lambda: mg.expected_time(G, 9),
        lambda: mg.expected_time(G, target={9}),
        lambda: mg.expected_time(G)[9],
    ):
        with pytest.raises(mg.MarkovGamesError, match="unknown .* 9"):
            ask()


def test_durations_belong_to_each_parallel_edge():
    G = nx.MultiDiGraph(start="a")
    G.add_edge("a", "b", probability="1/4", duration=10)
    G.add_edge("a", "b", probability="1/4", duration=0)
    G.add_edge("a", "a", probability=0.5)
    assert mg.expected_time(G, exact=True).value == 6


def test_terminal_overrides_the_edges():
    G = graph({0: {1: 1}, 1: {2: 1}, 2: {2: 1}})
    assert mg.expected_time(G).value == 2
    G.nodes[2]["terminal"] = False
    assert mg.expected_time(G).value == math.inf
    G.nodes[1]["terminal"] = True
    assert mg.expected_time(G).value == 1


@pytest.mark.parametrize("form", [list, np.array, sp.csr_array, sp.coo_matrix, sp.lil_array])
def test_matrices_of_any_kind(form):
    P = form([[0.75, 0.25, 0.0], [0.0, 0.5, 0.5], [0.0, 0.0, 0.0]])
    assert mg.expected_time(mg.Chain.from_matrix(P, "abc"), "a", exact=True).value == 6


def test_a_chain_keeps_its_own_copy():
    P = sp.csr_array([[0.5, 0.5], [0, 1]])
    chain = mg.Chain.from_matrix(P)
    P.data[:] = 7
    assert mg.expected_time(chain, 0).value == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0]],), "square"),
        (([[1], [0, 1]],), "square"),
        ((np.eye(2), "aa"), "'a' appears twice"),
        ((np.eye(2), "abc"), "3 names"),
        ((np.array([[math.inf, 0], [0, 1]]),), "state 0 sum to inf"),
        ((sp.csr_array([[0, 1], [math.nan, 0.5]]),), "NaN.*state 1 sum to 0.5"),
    ],
)
def test_bad_matrices(arguments, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.Chain.from_matrix(*arguments)


def test_random_walk_normalises_weights():
    G = nx.Graph([(0, 1, {"weight": 0.1}), (1, 2, {"weight": 0.3})])
    assert mg.expected_time(mg.random_walk(G), 0, 2, exact=True).value == F(8, 3)
    assert mg.expected_time(mg.random_walk(G, weight=None), 0, 2).value == 4


def test_weights_outside_the_range_of_a_float():
    for unit in (F(1, 10**400), 10**400):
        G = nx.DiGraph([(0, 1, {"weight": unit}), (0, 2, {"weight": 3 * unit})])
        assert mg.hitting_probability(mg.random_walk(G), 0, 1).value == 0.25


def test_a_range_is_not_mistaken_for_one_state():
    with pytest.raises(mg.MarkovGamesError, match=r"set\(range"):
        mg.expected_time(Coin(), target=range(2, 4))


def test_auto_uses_a_games_own_solver_only_for_its_own_question():
    result = mg.expected_time(Coin())
    assert (result.value, result.solver, result.error_bound, result[2]) == (6, "formula", None, 2)
    for options in ({"start": 1}, {"target": 2}, {"given": 3}, {"exact": True}, {"modulus": 7}):
        assert mg.expected_time(Coin(), **options).solver == "generic"
        with pytest.raises(mg.MarkovGamesError, match="does not cover"):
            mg.expected_time(Coin(), solver="formula", **options)
    with pytest.raises(mg.MarkovGamesError, match="known: auto, formula, generic, lu"):
        mg.expected_time(Coin(), solver="nope")


@pytest.mark.parametrize(
    ("members", "solver", "flips"),
    [
        ({"flip": lambda self: mg.d(1)}, "generic", 3),
        ({"is_over": lambda self, count: count >= 1}, "generic", 2),
        ({"start": 2}, "generic", 2),
        ({"__annotations__": {"heads": int}, "heads": 5}, "formula", 10),
    ],
)
def test_a_subclass_that_changes_the_rules_loses_the_solver(members, solver, flips):
    result = mg.expected_time(dataclass(frozen=True)(type("Variant", (Coin,), members))())
    assert (result.solver, result.value) == (solver, flips)


def test_lu_warns_when_it_cannot_vouch_for_its_answer():
    with pytest.warns(mg.AccuracyWarning):
        result = mg.expected_time(
            mg.load("zoj3329", n=1000, faces=(2, 2, 2), reset=(2, 2, 2)), solver="lu"
        )
    assert result.error_bound > abs(result.value / 2.797871909327878e14 - 1) > 1e-6


def test_compare_holds_a_solver_without_a_bound_to_rtol():
    class Sloppy(Coin):
        @mg.solver("sloppy")
        def sloppy(self):
            return 6.000001

        @mg.solver("modest")
        def modest(self):
            return 6.1, 0.1

    comparison = mg.compare(Sloppy())
    assert {name for pair in comparison.disagreements for name in pair} == {
        "sloppy",
        "generic",
        "formula",
        "lu",
    }
    assert comparison.rows["sloppy"].error == pytest.approx(1e-6 / 6)
    assert mg.compare(Sloppy(), rtol=1e-5, simulate=True).agree


def test_a_frame_is_read_by_its_labels_or_by_its_one_named_side():
    rows = [[0.5, 0.25, 0.25], [0.75, 0, 0.25], [0, 0, 1]]
    labelled = pd.DataFrame(rows, index=list("ABC"), columns=list("ABC"))
    for frame in (
        labelled.loc[["B", "A"]],
        pd.DataFrame(rows, index=list("ABC")),
        pd.DataFrame(rows, columns=list("ABC")),
    ):
        assert mg.expected_time(mg.Chain.from_matrix(frame), "A", exact=True).value == 4
    with pytest.raises(mg.MarkovGamesError, match="one state under two names"):
        mg.Chain.from_matrix(pd.DataFrame(rows, index=[1, 2, 3]))


@pytest.mark.parametrize("never", [0, 0.0, "0", F(0), 1 - 0.8 - 0.2])
def test_a_long_narrow_game_keeps_its_order_and_leaves_out_what_cannot_happen(never):
    def step(x):
        return [(-x - 1, never), (x + 2, "1/2"), mg.Move(x + 1, 0.5)]

    chain = mg.explore(rules(step, lambda x: x >= 300), trace=False)
    assert list(chain.states) == [0, 2, 1, *(x + k for x in range(4, 301, 2) for k in (0, -1)), 301]


def test_a_long_narrow_game_may_begin_to_nest_or_to_fail_late():
    def nesting(x):
        return {x + 1: 1} if x != 200 else {mg.Move(mg.Choice(0, {"on": {201: 1}})): 1}

    assert len(mg.explore(rules(nesting, lambda x: x == 300), trace=False)) == 302
    failing = rules(lambda x: {x + 1: "most" if x == 200 else 1}, lambda x: x == 300)
    with pytest.raises(mg.MarkovGamesError, match="state 200, 'most', is not a number"):
        mg.explore(failing, trace=False)
