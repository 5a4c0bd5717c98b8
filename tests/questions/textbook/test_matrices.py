"""The canonical form, passage times and classes, against published tables and exact arithmetic."""

import math
import pickle
import random
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pytest
import sympy

import markovgames as mg
import oracle
from oracle import graph

HALF = F(1, 2)
OZ = mg.Chain.from_matrix(
    [["1/2", "1/4", "1/4"], ["1/2", 0, "1/2"], ["1/4", "1/4", "1/2"]], ["rain", "nice", "snow"]
)


def drunkard(p=HALF):
    return graph({i: {i - 1: 1 - p, i + 1: p} for i in (1, 2, 3)}, start=1)


def random_rows(seed, rarities=(0,)):
    """Up to 9 states, with endings, traps and loops."""
    draw = random.Random(seed)
    count, rows = draw.randint(2, 9), {}
    for state in range(count):
        if state == 0 or draw.random() < 0.9:
            others = {draw.randrange(count) for _ in range(draw.randint(0, 3))}
            others.add((state + draw.randrange(1, count)) % count)
            weights = {to: F(draw.randint(1, 9), 10 ** draw.choice(rarities)) for to in others}
            rows[state] = {to: each / sum(weights.values()) for to, each in weights.items()}
    return rows


def assert_close(matrix, exact):
    assert matrix.error_bound < 1e-12
    for pair in ((i, j) for i in matrix.rows for j in matrix.columns):
        truth = exact[pair]
        if truth in (0, math.inf):
            assert matrix[pair] == truth
        elif truth > 1e300:
            continue
        elif truth < 1e-290:
            assert 0 < matrix[pair] < 1e-289
        else:
            assert abs(F(matrix[pair]) - truth) <= F(matrix.error_bound) * truth


def test_the_drunkard():
    form = mg.canonical_form(drunkard(), exact=True)
    assert (form.transient, form.absorbing, form.recurrent) == ((1, 2, 3), (0, 4), ())
    N = [[F(3, 2), 1, HALF], [1, 2, 1], [HALF, 1, F(3, 2)]]
    assert form.N.to_numpy().tolist() == N
    assert form.B.to_pandas()[4].tolist() == [F(1, 4), HALF, F(3, 4)]
    blocks = [[form.Q, form.R], [np.zeros((2, 3)), np.eye(2)]]
    assert (np.block([list(map(np.asarray, row)) for row in blocks]) == form.P.to_numpy()).all()
    assert pickle.loads(pickle.dumps(form)).N[1, 3] == HALF
    assert np.asarray(mg.canonical_form(drunkard()).N) == pytest.approx(np.array(N, float))


def test_a_target_and_a_start():
    form = mg.canonical_form(OZ, target="snow", exact=True)
    assert form.absorbing == ("snow",) and form.P["snow", "snow"] == 1
    assert form.N.to_numpy().sum(axis=1).tolist() == [F(10, 3), F(8, 3)]
    ruin = mg.load("gamblers_ruin", stake=1, goal=9)
    assert set(mg.canonical_form(ruin, {6: 0.5, 7: 0.5}, 5).transient) == {6, 7, 8}


def test_formulas():
    p = sympy.Symbol("p")
    form = mg.canonical_form(drunkard(p), exact=True)
    assert sympy.simplify(form.B[1, 4] - p**3 / (1 - 2 * p + 2 * p**2)) == 0
    flip = mg.Chain.from_matrix([[1 - p, p], [HALF, HALF]])
    assert mg.passage_times(flip, exact=True).to_numpy().tolist() == [[0, 1 / p], [2, 0]]


def test_the_land_of_oz():
    published = [[0, 4, F(10, 3)], [F(8, 3), 0, F(8, 3)], [F(10, 3), 4, 0]]
    assert mg.passage_times(OZ, exact=True).to_numpy().tolist() == published
    assert mg.passage_times(OZ).to_pandas().loc["nice", "snow"] == pytest.approx(8 / 3)


def test_continuous_time():
    rates = [[0, "1/100", 0], ["1/2", 0, "1/50"], [0, 0, 0]]
    machine = mg.Chain.from_rates(rates, ["up", "degraded", "down"])
    times = mg.passage_times(machine, exact=True)
    assert (times["up", "down"], times["degraded", "up"]) == (2650, math.inf)
    assert mg.canonical_form(machine).N.to_numpy()[0].sum() == pytest.approx(52)
    assert [each.period for each in mg.classify(machine)] == [1, 1]


@pytest.mark.parametrize("rarities", [(0,), (0, 20), (0, 0, 170, 330)])
def test_random_chains(rarities):
    for seed in range(25):
        rows = random_rows(seed, rarities)
        G = graph(rows)
        times = mg.passage_times(G, exact=True)
        for target in G:
            truths = oracle.times(rows, [target])
            assert all(times[state, target] == truths[state] for state in rows)
        assert_close(mg.passage_times(G), times)

        target = max(G)
        exact, floats = (mg.canonical_form(G, target=target, exact=e) for e in (True, False))
        Q, R, N, B = (getattr(exact, name).to_numpy() for name in "QRNB")
        assert (np.eye(len(N)) == N - N @ Q).all() and (N @ R == B).all()
        for name in "PQRNB":
            assert_close(getattr(floats, name), getattr(exact, name))


def test_a_game_that_lasts_longer_than_floats_can_subtract():
    n = 60
    rows = {n: {n - 1: F(7, 10), n + 1: F(3, 10)}}
    rows |= {i: {i - 1 if i < n else i + 1: HALF, n: HALF} for i in range(1, 2 * n) if i != n}
    form = mg.canonical_form(graph(rows))
    assert form.B[n, 0] == pytest.approx(0.7, rel=1e-13)
    assert form.N.to_pandas().loc[n].sum() == pytest.approx(3 * 2 ** (n - 1) - 2, rel=1e-13)


def test_passage_times_round_a_large_cycle():
    times = mg.passage_times(mg.random_walk(nx.cycle_graph(300)))
    apart = abs(np.subtract.outer(times.rows, times.columns))
    assert times.to_numpy() == pytest.approx(apart * (300 - apart), rel=times.error_bound)
    assert times.error_bound < 1e-10


def test_refusals():
    line = mg.load("gamblers_ruin", stake=1, goal=3000)
    with mg.limits(max_memory=10**8):
        with pytest.raises(mg.LimitError, match=r"2,999 by 2,999.*expected_visits"):
            mg.canonical_form(line)
        with pytest.raises(mg.LimitError, match=r"expected_time\(model, target=state\)"):
            mg.passage_times(line)
    with pytest.raises(mg.MarkovGamesError, match="no absorbing state"):
        mg.canonical_form(OZ)
    with pytest.raises(KeyError, match="no column for 4; its columns are 1, 2, 3"):
        mg.canonical_form(drunkard()).N[1, 4]
    for question in (mg.canonical_form, mg.passage_times, mg.classify):
        with pytest.raises(mg.MarkovGamesError, match="a player has a choice"):
            question(mg.load("pig", goal=4))


def test_classes_match_those_of_networkx():
    for seed in range(60):
        G = graph(random_rows(seed))
        classes = mg.classify(G)
        assert {c.states for c in classes} == set(
            map(frozenset, nx.strongly_connected_components(G))
        )
        closed = set(map(frozenset, nx.attracting_components(G)))
        for each in classes:
            period = math.gcd(*map(len, nx.simple_cycles(G.subgraph(each.states))))
            assert each.closed == (each.states in closed)
            assert each.period == (period or each.closed)


def test_a_free_move_does_not_count_for_the_period():
    G = nx.cycle_graph(4, nx.DiGraph)
    nx.set_edge_attributes(G, 1, "probability")
    G.edges[0, 1]["duration"] = 0
    assert [each.period for each in mg.classify(G)] == [3]


def test_many_entries_below_the_range_of_floats():
    drift = mg.load("gamblers_ruin", stake=1, goal=40, p=1 - F(1, 10**30))
    floats, exact = (mg.canonical_form(drift, exact=e).N for e in (False, True))
    assert_close(floats, exact)
    assert floats.to_numpy().tolist() == [[floats[i, j] for j in floats.rows] for i in floats.rows]
