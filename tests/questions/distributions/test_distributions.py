"""Lengths and races: quantiles near ties, slow chains, refusals, and distributions as values."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from scipy import stats

import markovgames as mg
from markovgames.questions.distributions import distribution
from markovgames.solvers.stepping.stepper import Stepper
from oracle import graph


def ruin(stake, goal, p="1/2"):
    return mg.load("gamblers_ruin", stake=stake, goal=goal, p=p)


def waiting(p, stages=1):
    return graph({i: {i: 1 - p, i + 1: p} for i in range(stages)})


def fair_survival(goal, time):
    """Of a fair walk from the middle, by its eigenvalues."""
    angles = np.pi * np.arange(1, goal, 2) / goal
    return 2 / goal * (np.sin(angles * goal / 2) / np.tan(angles / 2)) @ np.cos(angles) ** time


def test_threads_share_one_distribution():
    lengths, times = mg.time_distribution(ruin(50, 100)), [500, 1000, 1500, 1900] * 2
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lengths.sf, times))
    assert answers == pytest.approx([fair_survival(100, t) for t in times], rel=1e-11)


def test_an_interrupted_question_can_be_asked_again(monkeypatch):
    lengths, advance = mg.time_distribution(ruin(50, 100)), Stepper.advance

    def interrupted(self, stretch):
        further = advance(self, stretch)
        if further.steps > 300:
            raise KeyboardInterrupt
        return further

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Stepper, "advance", interrupted)
        lengths.sf(1900)
    assert lengths.sf(1000) == pytest.approx(fair_survival(100, 1000), rel=1e-11)


def test_an_answer_does_not_depend_on_earlier_questions():
    first, second = (mg.time_distribution(ruin(20, 40)) for _ in range(2))
    times = [3, 77, 1999, 10**5 + 1, 10**5 + 2]
    assert list(first.sf(times)) == list(second.sf(times[::-1]))[::-1]


@pytest.mark.parametrize("how", [{}, {"exact": True}, {"modulus": 1000003}])
def test_pickles_and_copies(how):
    lengths = mg.time_distribution(ruin(2, 5), **how)
    answers = lengths.sf(7), lengths.var()
    for twin in (pickle.loads(pickle.dumps(lengths)), copy.copy(lengths), copy.deepcopy(lengths)):
        assert (twin.sf(7), twin.var()) == answers
    race = mg.race(ruin(2, 4), players=2, **how)
    assert pickle.loads(pickle.dumps(race)) == race


@pytest.mark.parametrize("p", ["2/3", 2 / 3])
@pytest.mark.parametrize(("goal", "median"), [(40, 579), (45, 664), (60, 921)])
def test_a_median_that_floats_cannot_decide(p, goal, median):
    lengths = mg.time_distribution(ruin(1, goal, p), target=goal)
    assert lengths.median() == lengths.ppf(0.5) == median


@pytest.mark.parametrize("gap", [1e-14, F(1, 10**14), F(1, 10**20), F(1, 10**60)])
def test_a_median_on_either_side_of_a_gap(gap):
    for sign, median in ((-1, 1000), (0, 1), (1, 1)):
        G = nx.MultiDiGraph(start=0)
        G.add_edge(0, 1, probability=F(1, 2) + sign * gap, duration=1)
        G.add_edge(0, 1, probability=F(1, 2) - sign * gap, duration=1000)
        assert mg.time_distribution(G).median() == median


def test_numpy_floats_mean_what_floats_do():
    lengths = mg.time_distribution(waiting(F(1, 10)), exact=True)
    assert [lengths.ppf(q) for q in (0.1, np.float64(0.1), np.float32(0.1))] == [1, 1, 1]
    assert list(lengths.ppf(np.array([0.1, 0.19]))) == [1, 2]
    assert lengths.sf(np.int64(2)) == F(81, 100)


@pytest.mark.parametrize("p", [0.1, F(1, 10), 1 - 0.9, math.pi / 10])
def test_ppf_undoes_cdf(p):
    lengths, k = mg.time_distribution(waiting(p)), np.arange(1, 201)
    rises = np.diff(lengths.cdf(np.arange(201))) > 0
    k = k[rises & (lengths.cdf(k) < 1)]
    assert len(k) > 90 and list(lengths.ppf(lengths.cdf(k))) == list(k)


def test_a_quantile_too_large_to_settle_says_so():
    with mg.limits(max_work=10**5):
        lengths = mg.time_distribution(ruin(1, 200))
    with pytest.raises(mg.LimitError, match="between 1 and 3"):
        lengths.median()
    assert lengths.quantile(0.5) == (1, math.inf, 2)
    assert mg.time_distribution(ruin(1, 200)).quantile(0.5) == (1, 0, 0)


@pytest.mark.parametrize("totals", [range(10**9), range(10**30), [range(10**5)] * 10**5])
def test_too_many_totals_are_refused_before_they_are_listed(totals):
    with pytest.raises(mg.LimitError, match="totals"):
        mg.time_distribution(ruin(1, 4)).pmf(totals)


def test_times_past_the_range_of_floats():
    game, prime = ruin(2, 4), 998244353  # half of the games end at every second bet
    assert mg.time_distribution(game).sf(10**400) == 0
    assert mg.time_distribution(game).cdf(10**400) == 1
    assert mg.time_distribution(game, modulus=prime).sf(10**400) == pow(2, -(10**400) // 2, prime)
    assert mg.time_distribution(graph({0: {1: 1}}), exact=True).sf(10**400) == 0
    with pytest.raises(mg.LimitError, match="max_work"):
        mg.time_distribution(game, exact=True).sf(10**400)


def test_a_quantile_of_twenty_digits_is_right_to_the_last():
    import mpmath

    with mpmath.workdps(50):
        median = int(mpmath.ceil(mpmath.log(0.5) / mpmath.log1p(-(mpmath.mpf(10) ** -20))))
    assert mg.time_distribution(waiting(F(1, 10**20))).median() == median


def test_two_slow_stages():
    lengths, truth = mg.time_distribution(waiting(1e-12, 2)), stats.gamma(2, scale=1e12)
    for time in (10**11, 10**12, 10**14):
        assert lengths.sf(time) == pytest.approx(truth.sf(time), rel=1e-9, abs=0)
        assert lengths.error_bound_at(time) <= lengths.error_bound


def test_the_median_and_mode_of_a_long_walk():
    lengths = mg.time_distribution(ruin(200, 400))
    median, mode = lengths.median(), lengths.mode()
    assert fair_survival(400, median) <= 0.5 < fair_survival(400, median - 1)
    pmf = -np.diff([fair_survival(400, mode + step) for step in (-4, -2, 0, 2)])
    assert pmf[0] < pmf[1] > pmf[2]


def test_durations_of_very_different_sizes():
    G = graph({0: {1: "1/3", 2: "2/3"}, 1: {2: 1}, 2: {3: "1/2", 0: "1/2"}})
    G.edges[0, 1]["duration"] = 10**12
    lengths = mg.time_distribution(G)
    assert lengths.cdf(10**11) == pytest.approx(1 / 2, rel=1e-14)  # never by the long move
    assert lengths.pmf(10**12 + 2) == pytest.approx(1 / 6, rel=1e-14)


def test_what_is_out_of_reach_is_refused_early():
    n = 20_001
    walk = sp.diags_array([np.full(n - 1, 0.5)] * 2, offsets=[-1, 1]).tolil()
    walk[0, 1] = walk[-1, -2] = 0
    chain, stepped = mg.Chain.from_matrix(walk, start=n // 2), []
    with mg.limits(max_work=10**8), pytest.MonkeyPatch.context() as patched:
        advance = Stepper.advance
        patched.setattr(Stepper, "advance", lambda *a: stepped.append(advance(*a)) or stepped[-1])
        lengths = mg.time_distribution(chain)
        for ask in (lengths.mode, lambda: lengths.cdf(10**8), lengths.median):
            with pytest.raises(mg.LimitError, match="max_work"):
                ask()
    assert max(stretch.work for stretch in stepped) < 2 * 10**7


def test_a_start_distribution_and_states_to_avoid():
    lengths = mg.time_distribution(ruin(1, 4), {1: "1/2", 3: "1/2"}, 4, avoid=2, exact=True)
    assert (lengths.pmf(1), lengths.never, lengths.shortest()) == (F(1, 4), F(3, 4), 1)
    race = mg.race(ruin(1, 4), players=2, start={1: "1/2", 3: "1/2"}, target=4, avoid=2, exact=True)
    assert race.win_probabilities == (F(1, 4), F(3, 16))


def test_a_long_race_of_walks():
    race, survival = mg.race(ruin(50, 100), players=2), np.zeros(50_000)
    for j in range(1, 100, 2):
        angle = math.pi * j / 100
        survival += (
            math.sin(angle * 50) / math.tan(angle / 2) / 50 * np.cos(angle) ** np.arange(50_000)
        )
    assert race.expected_rounds == pytest.approx(survival @ survival, rel=1e-10)
    assert race.win_probabilities[0] == pytest.approx(-np.diff(survival) @ survival[:-1], rel=1e-10)
    assert race.error_bound < 1e-8


@pytest.mark.parametrize("stages", [1, 12])
@pytest.mark.parametrize("rarity", [30, 100])
def test_a_race_with_a_tiny_chance_of_an_astronomical_wait(stages, rarity):
    e, slow = F(1, 10**rarity), F(1, 10**160)
    rows = {i: {i + 1: 1} for i in range(stages - 1)}
    rows[stages - 1] = {"end": 1 - e, "stuck": e}
    rows["stuck"] = {"stuck": 1 - slow, "end": slow}
    race = mg.race(graph(rows), players=2)
    both = 1 - (1 - slow) ** 2
    truths = 1 - e + e * e * slow / both, e * (1 - e) + e * e * slow * (1 - slow) / both
    for value, truth in zip(
        (*race.win_probabilities, race.expected_rounds), (*truths, stages + e * e / both)
    ):
        assert abs(F(value) - truth) <= race.error_bound * truth < 1e-9 * truth


def test_a_race_of_games_that_rarely_end_and_are_too_large_to_join():
    game = mg.load("zoj3329", n=1200, faces=(2, 2, 2))
    race = mg.race(game, players=3)
    assert race.expected_rounds == pytest.approx(mg.expected_time(game).value / 3, rel=1e-10)
    assert race.win_probabilities == pytest.approx([1 / 3] * 3, rel=1e-10)


def test_an_exact_race_counts_the_size_of_its_numbers():
    p = F(2**999 + 12345, 2**1000 + 7)
    first = mg.race(ruin(2, 4, p), players=2, exact=True).win_probabilities[0]
    assert first == 1 / (1 + 2 * p * (1 - p))
    with pytest.raises(mg.LimitError, match="exact race"), mg.limits(max_work=10**9):
        mg.race(ruin(9, 18, p), players=3, exact=True)


def test_showing_a_distribution_leaves_its_limits_alone(monkeypatch):
    monkeypatch.setattr(distribution, "SUMMARY_WORK", 10**4)
    lengths = mg.time_distribution(ruin(20, 40))
    assert "median" not in repr(lengths)
    assert lengths.sf(1000) == pytest.approx(fair_survival(40, 1000), rel=1e-11)


def test_formulas_by_time_and_by_reward():
    import sympy

    p = sympy.Symbol("p")
    G = waiting(p)
    nx.set_edge_attributes(G, 1.5, "reward")
    cost = mg.reward_distribution(G, exact=True)
    answers = [
        (cost.sf(3), (1 - p) ** 2),
        (cost.mean(), 3 / (2 * p)),
        (cost.var(), 9 * (1 - p) / (4 * p**2)),
        (mg.state_distribution(G, 3, exact=True)[0], (1 - p) ** 3),
        (mg.expected_reward(G, horizon=2, exact=True).value, 3 * (2 - p) / 2),
    ]
    assert [sympy.simplify(answer - truth) for answer, truth in answers] == [0] * 5


def test_a_long_race_of_many_players():
    race = mg.race(waiting(1e-7), players=300)
    everyone = -math.expm1(300 * math.log1p(-1e-7))
    assert abs(race.expected_rounds * everyone - 1) <= race.error_bound < 1e-8
