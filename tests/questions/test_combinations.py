"""Variants of a question together, and the forms in which NumPy and pandas users name states."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.linalg import expm

import markovgames as mg
from oracle import assert_within_bound

PRIME = 998244353
HALF = F(1, 2)


def duel():
    """From 0: stay (1/2, pays 2), win (1/4, pays 5), or go on to lose (1/4, pays -7)."""
    chances = [[HALF, F(1, 4), F(1, 4), 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]]
    pay = [[2, 5, -7, 0], [0] * 4, [0, 0, 0, 1], [0] * 4]
    return mg.Chain.from_matrix(chances, ["on", "won", "hurt", "lost"], rewards={"reward": pay})


@pytest.mark.parametrize("start", ["on", {"on": F(1, 3), "hurt": F(2, 3)}])
@pytest.mark.parametrize("discount, horizon", [(F(9, 10), None), (1, 3), (F(9, 10), 3), (0, 2)])
def test_a_reward_given_the_ending_takes_a_discount_and_a_horizon(start, discount, horizon):
    """Given a win, each move stays or wins with even chances, and so pays 7/2 on average."""
    ratio = HALF * discount
    truth = F(7, 2) * (1 - (ratio**horizon if horizon else 0)) / (1 - ratio)
    options = {"given": "won", "discount": discount, "horizon": horizon}
    assert mg.expected_reward(duel(), start, exact=True, **options).value == truth
    assert_within_bound(mg.expected_reward(duel(), start, **options), truth)
    residue = truth.numerator * pow(truth.denominator, -1, PRIME) % PRIME
    assert mg.expected_reward(duel(), start, modulus=PRIME, **options).value == residue


@pytest.mark.parametrize("given", [None, 3])
@pytest.mark.parametrize("horizon", [None, 1.5])
@pytest.mark.parametrize("reward", ["flow", "fee"])
def test_a_discount_in_continuous_time_matches_dense_algebra(given, horizon, reward):
    rates = np.array([[0, 2, 0.5, 0], [1, 0, 0, 0.25], [0, 0, 0, 0], [0, 0, 0, 0]])
    flow, fee = np.array([3.0, -1, 0, 0]), np.arange(16.0).reshape(4, 4) * (rates > 0)
    chain = mg.Chain.from_rates(rates, rewards={"flow": flow, "fee": fee})
    inner = (rates - np.diag(rates.sum(axis=1)))[:2, :2]
    weight = np.append(np.linalg.solve(-inner, rates[:2, 3]), [0, 1]) if given else np.ones(4)
    paid = (flow * weight if reward == "flow" else (rates * fee) @ weight)[:2]
    decaying = inner + math.log(0.8) * np.eye(2)
    total = np.linalg.solve(-decaying, paid)
    total -= expm(decaying * horizon) @ total if horizon else 0
    result = mg.expected_reward(chain, 0, reward=reward, discount=0.8, given=given, horizon=horizon)
    assert result.value == pytest.approx(total[0] / weight[0], rel=1e-11)


@pytest.mark.parametrize(
    "options, message",
    [({"discount": 0.5, "exact": True}, "powers of e"), ({"discount": 0}, "above 0")],
)
def test_a_discount_in_continuous_time_says_what_it_cannot_do(options, message):
    chain = mg.Chain.from_rates([[0, 1], [0, 0]], rewards={"reward": [1, 0]})
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.expected_reward(chain, 0, **options)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_discount_over_thousands_of_different_durations(continuous):
    """A line of states. One duration is too long for its discount to be a float."""
    import scipy.sparse

    times = np.random.default_rng(0).random(1500) / 100
    times[-3], rewards = 1e5, {"reward": np.ones(1501)}
    line = scipy.sparse.diags(1 / times if continuous else np.ones(1500), 1)
    if continuous:
        chain = mg.Chain.from_rates(line, rewards=rewards)
        truth = math.fsum(times * np.cumprod(1 / (1 + math.log(2) * times)))
    else:
        chain = mg.Chain.from_matrix(line, duration=np.append(times, 1), rewards=rewards)
        truth = math.fsum(0.5 ** np.append(0, np.cumsum(times[:-1])))
    assert mg.expected_reward(chain, 0, discount=0.5).value == pytest.approx(truth, rel=1e-11)


def test_a_series_of_flags_names_states_by_its_labels():
    pd = pytest.importorskip("pandas")
    shuffled = pd.Series({"won": True, "lost": False, "on": False, "hurt": False})
    for target in (shuffled, shuffled[:2], pd.Series([False, True, False, False])):
        assert mg.hitting_probability(duel(), "on", target, exact=True).value == HALF
    numbered = mg.Chain.from_matrix([[0, 0.25, 0.75], [0, 1, 0], [0, 0, 1]], [2, 0, 1])
    assert mg.hitting_probability(numbered, 2, pd.Series([True, False, False])).value == 0.25


def test_a_mask_of_zeros_and_ones_is_not_read_as_positions():
    flags = np.array([0, 1, 0, 0])
    with pytest.raises(mg.MarkovGamesError, match=r"astype\(bool\)"):
        mg.hitting_probability(duel(), "on", flags)
    for target in (flags.astype(bool), np.where(flags)):
        assert mg.hitting_probability(duel(), "on", target).value == 0.5


def test_a_start_may_be_a_list_of_chances_and_a_time_may_be_text():
    chance = mg.hitting_probability(duel(), ["1/2", 0, 0.5, 0], "won", horizon="5/2", exact=True)
    assert chance.value == F(3, 16)


class Walk(mg.Game):
    """Step right with the chance 1/2, or stay; or leap to the end or the pit."""

    start = 0

    def is_over(self, state):
        return state in (2, "pit")

    def step(self, state):
        walk = [mg.Move(state + 1, HALF, gold=1), mg.Move(state, HALF)]
        return mg.Choice(0, {"walk": walk, "leap": {2: F(1, 3), "pit": F(2, 3)}})

    @mg.measure
    def winner(self, state):
        return state == 2

    @mg.measure
    def margin(self, state):
        return {2: 1, "pit": -1}[state]


def test_a_game_that_is_over_at_once_pays_nothing():
    assert mg.expected_reward(Walk(), 2, reward="gold").value == 0


def test_the_chain_of_play_within_a_horizon_takes_the_games_own_target():
    play = mg.optimal_play(Walk(), target=2, maximize="probability", horizon=2, exact=True)
    assert play.value == F(5, 12)  # walk, and then walk from 1 but leap from 0
    assert mg.hitting_probability(play.chain, target=2, exact=True).value == F(5, 12)
    assert mg.hitting_probability(play.chain, target=[(2, 1), 7], exact=True).value == 0


def test_a_policy_for_a_horizon_is_refused_without_one():
    play = mg.optimal_play(Walk(), target=2, maximize="probability", horizon=2)
    for question in (mg.simulate, mg.optimal_play):
        with pytest.raises(mg.MarkovGamesError, match=r"simulate\(play.chain\)"):
            question(Walk(), target=2, policy=play.policy, **objective_of(question))
    played = mg.simulate(play.chain, target=2, seed=1)
    assert played.finished.mean() == pytest.approx(5 / 12, abs=0.02)


def objective_of(question):
    return {"maximize": "probability"} if question is mg.optimal_play else {}


def test_games_that_are_stopped_midway_are_undecided():
    played = mg.simulate(Walk(), target=1, policy=lambda state: "walk", games=5, seed=1)
    assert played.measures == {"winner": {"undecided": 5}, "margin": {"undecided": 5}}
    assert "undecided" in mg.report("gamblers_ruin", stake=2, goal=5, target=3, by="winner").html


def test_solvers_are_compared_on_a_game_for_three_as_it_is_played():
    trio = mg.load("pig", players=3, goal=4)
    comparison = mg.compare(trio)
    truth = mg.expected_time(mg.equilibrium(trio, exact=True).chain, exact=True).value
    assert comparison.of_equilibrium and comparison.agree and comparison.reference == truth
    assert set(comparison.rows) == {"generic", "lu"}


def test_a_quantile_that_is_too_costly_to_settle_warns(monkeypatch):
    monkeypatch.setattr("markovgames.questions.distributions.quantiles.LITTLE_WORK", 1e-10)
    wait = mg.Chain.from_matrix([[1 - F(1, 10**18), F(1, 10**18)], [0, 1]], start=0)
    with pytest.warns(mg.AccuracyWarning, match="six digits"):
        assert mg.time_distribution(wait).median() == pytest.approx(math.log(2) * 1e18, rel=1e-6)
    value, bound, _ = mg.time_distribution(wait).quantile(0.5)
    assert abs(value / (math.log(2) * 1e18) - 1) <= bound < 2e-6
