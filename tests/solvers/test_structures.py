"""Each method of the generic solver, on the structure that calls for it."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import markovgames as mg
from markovgames.solvers.linear import methods, ordering
from markovgames.solvers.linear.block import Block
from oracle import assert_within_bound


def box(side, dimensions):
    """A walk until it steps outside, and its expected time from the centre by Fourier series."""
    line = sp.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1])
    inside, waves = line, np.arange(1, side + 1, 2) * np.pi / (side + 1)
    for _ in range(dimensions - 1):
        inside = sp.kronsum(inside, line)
    leave = 2 * dimensions - inside.sum(axis=1)[:, None]
    P = sp.block_array([[inside, leave], [None, [[2 * dimensions]]]]).tocsr() / (2 * dimensions)
    weight = 2 / (side + 1) / np.tan(waves / 2) * np.sin(waves * (side // 2 + 1))
    decay = sum(np.ix_(*[2 * np.sin(waves / 2) ** 2 / dimensions] * dimensions))
    steps = (math.prod(np.ix_(*[weight] * dimensions)) / decay).sum()
    return P, int(np.ravel_multi_index([side // 2] * dimensions, [side] * dimensions)), steps


def tangle(n, leave):
    """Random successors, and the same chance of leaving everywhere: 1 / leave steps."""
    rows = np.repeat(np.arange(n), 4)
    to = np.random.default_rng(1).integers(0, n, 4 * n)
    inside = sp.coo_array((np.full(4 * n, (1 - leave) / 4), (rows, to)), shape=(n, n))
    exits = np.tile([leave / 4, 3 * leave / 4], (n, 1))
    return mg.Chain.from_matrix(sp.block_array([[inside, exits], [None, np.eye(2)]]))


@pytest.fixture
def routes(monkeypatch):
    """The hard components' solvers that were used."""
    used = set()
    for solver in (methods.Iteration, methods.FrontalFactors):

        def solve(self, *arguments, original=solver.solve):
            solution = original(self, *arguments)
            used.add(type(self).__name__)
            return solution

        monkeypatch.setattr(solver, "solve", solve)
    return used


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("side", "dimensions", "route"),
    [(200_001, 1, set()), (170, 2, {"FrontalFactors"}), (34, 3, {"Iteration"})],
)
def test_boxes(side, dimensions, route, shuffled, routes):
    P, start, steps = box(side, dimensions)
    if shuffled:
        order = np.random.default_rng(0).permutation(P.shape[0])
        P, start = P[order][:, order], int(np.argsort(order)[start])
    chain = mg.Chain.from_matrix(P)
    result, visits = mg.expected_time(chain, start), mg.expected_visits(chain, start)
    assert abs(result.value / steps - 1) < min(1e-11, result.error_bound + 1e-14)
    assert math.fsum(visits.values()) == pytest.approx(steps, rel=1e-10)
    assert routes == route


def test_a_drift_against_the_exit(either_path, routes):
    side, G = 40, nx.MultiDiGraph(start=(0, 0))
    for x in range(side):
        for y in range(side):
            G.add_edge((x, y), (x + 1, y) if x + 1 < side else "out", probability=Fraction(1, 20))
            G.add_edge((x, y), (max(x - 1, 0), y), probability=Fraction(9, 20))
            for step in (1, -1):
                G.add_edge((x, y), (x, (y + step) % side), probability=Fraction(1, 4))
    truth = sum(20 * (9 ** (x + 1) - 1) // 8 for x in range(side))
    result = mg.expected_time(G)
    assert_within_bound(result, truth)
    assert result.value == pytest.approx(truth, rel=1e-13)
    assert routes == {"FrontalFactors"}


@pytest.mark.parametrize("leave", [2.0**-7, 2.0**-36])
def test_iteration_is_certified_even_for_long_games(leave, routes):
    chain = tangle(20_000, leave)
    result = mg.expected_time(chain, 0)
    chance = mg.hitting_probability(chain, 0, 20_000)
    assert_within_bound(result, Fraction(1 / leave))
    assert_within_bound(chance, Fraction(1, 4))
    endings = mg.absorption_probabilities(chain, 0)
    assert abs(endings[20_000] - 0.25) <= 0.25 * endings.error_bound < 1e-10
    assert max(result.error_bound, chance.error_bound) <= 1e-10
    assert routes == {"Iteration"}


def test_what_iteration_cannot_certify_is_eliminated_or_refused(routes):
    """No iteration can prove a bound that is below the rounding of its answer."""
    assert mg.expected_time(tangle(1500, 1e-25), 0, rtol=1e-40).value == pytest.approx(1e25, 1e-12)
    assert routes == {"FrontalFactors"}
    with mg.limits(max_memory=2e6), pytest.raises(mg.LimitError, match="memory limit"):
        mg.expected_time(tangle(1500, 1e-25), 0, rtol=1e-40)


def test_iteration_certifies_a_game_whose_rounding_lies_in_a_few_rows(routes):
    """A tail hangs from an expander. Crossing an edge of it takes 2e + 1 steps, with e behind."""
    G = nx.random_regular_graph(6, 30_000, seed=1)
    nx.add_path(G, range(29_999, 30_003))
    result = mg.expected_time(mg.random_walk(G), 29_999, 30_002)
    assert_within_bound(result, sum(2 * (90_000 + k) + 1 for k in range(3)))
    assert routes == {"Iteration"}


def test_a_long_tail_on_an_expander_in_any_order(routes):
    G = nx.random_regular_graph(6, 6000, seed=1)
    tail = [0, *(6000 + np.random.default_rng(0).permutation(3000)).tolist()]
    G.add_nodes_from(range(6000, 9000))
    nx.add_path(G, tail)
    chain, truth = mg.random_walk(G), sum(2 * (18_000 + k) + 1 for k in range(3000))
    assert_within_bound(mg.expected_time(chain, 0, tail[-1]), truth)
    assert math.fsum(mg.expected_visits(chain, 0, tail[-1]).values()) == pytest.approx(truth, 1e-10)
    assert routes == {"Iteration"}


def test_iteration_keeps_small_probabilities_accurate(routes):
    G = nx.grid_graph([30, 30, 30])
    G.add_edges_from([(node, "out") for node in G], weight=1)
    chain = mg.random_walk(G)
    there = mg.hitting_probability(chain, (0, 0, 0), [(29, 29, 29), "out"])
    ends = mg.absorption_probabilities(chain, (0, 0, 0), [(29, 29, 29), "out"])
    assert there.value == 1
    nx.set_node_attributes(G, {"out": True}, "terminal")
    chance = mg.hitting_probability(mg.random_walk(G), (0, 0, 0), (29, 29, 29))
    assert 0 < chance.value < 1e-20
    assert chance.value == pytest.approx(ends[29, 29, 29], rel=2e-10, abs=0)
    assert chance.error_bound < 1e-9
    assert routes == {"Iteration"}


@pytest.mark.parametrize("G", [nx.grid_2d_graph(14, 14, periodic=True), nx.complete_graph(120)])
def test_exact_answers_where_fractions_would_fill_in(G):
    """By Kac's lemma, the time from a neighbour is one less than the number of nodes."""
    target, *_ = G
    chain, start = mg.random_walk(G), next(iter(G[target]))
    for options in ({"exact": True}, {"modulus": 998244353}, {"modulus": 2**89 - 1}):
        assert mg.expected_time(chain, start, target, **options).value == len(G) - 1
    assert sum(mg.expected_visits(chain, start, target, exact=True).values()) == len(G) - 1


def test_exact_answers_with_large_denominators():
    P, start, steps = box(20, 2)
    chain = mg.Chain.from_matrix(P)
    result, matrix = mg.expected_time(chain, start, exact=True), P.tolil()
    assert float(result) == pytest.approx(steps, rel=1e-13)
    for state in range(400):
        assert result[state] == 1 + sum(
            Fraction(p) * result[j] for j, p in zip(matrix.rows[state], matrix.data[state])
        )


@pytest.mark.parametrize(
    ("G", "is_narrow"),
    [
        (nx.cartesian_product(nx.balanced_tree(2, 7), nx.path_graph(3)), True),
        (nx.random_regular_graph(6, 800, seed=1), False),
    ],
)
def test_minimum_degree_is_tried_only_while_parts_of_the_graph_stay_narrow(
    G, is_narrow, monkeypatch
):
    monkeypatch.setattr(ordering, "WIDEST_FRONT", 50)
    A = nx.to_scipy_sparse_array(G)
    block = Block(A.indptr.astype(np.int32), A.indices.astype(np.int32), A.data * 1.0)
    pattern = ordering.Pattern(block)
    assert pattern.levels.width > 50
    assert (pattern.tree() is not pattern.dissected) == is_narrow


def test_hard_components_in_series(routes):
    G = nx.DiGraph(start=(0, 0))
    for stage in range(3):
        for i in range(150):
            G.add_edges_from((((stage, i), (stage, j)) for j in range(150)), probability="1/200")
            G.add_edge((stage, i), (stage + 1, i), probability="1/4")
    assert_within_bound(mg.expected_time(G), 12)
    assert sum(mg.absorption_probabilities(G).values()) == pytest.approx(1, rel=1e-12)
    assert routes == {"FrontalFactors"}
