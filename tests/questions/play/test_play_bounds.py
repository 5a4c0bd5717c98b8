"""The bound of best play in floats, by each of its proofs, against exact arithmetic."""

import math
import os
import random
from fractions import Fraction as F

import pytest

import markovgames as mg
from choice_games import Table, assert_close, random_game
from markovgames.questions.play.search import Search
from markovgames.solvers.play import floats, proof

GAMES = int(os.environ.get("MARKOVGAMES_RANDOM_GAMES", 20))
ODDS = [1, 1, 1000, 10**8, 10**20, 10**305, 10**400]


@pytest.fixture(params=["as usual", "value iteration", "best replies"])
def method(request, monkeypatch):
    if request.param == "value iteration":
        monkeypatch.setattr(floats, "SMALL", 0)
        monkeypatch.setattr(floats, "BATCH", 1)
    elif request.param == "best replies":
        monkeypatch.setattr(proof, "_is_clear", lambda *_: False)
    return request.param


@pytest.fixture
def floats_only(monkeypatch):
    monkeypatch.delattr(Search, "_by_fractions")


def test_every_value_and_policy_is_within_its_bound(method):
    solved = 0
    for seed in range(len(method) * GAMES, (len(method) + 1) * GAMES):
        game, options = random_game(seed, [2, 4, 8], ODDS)
        try:
            truths = [mg.optimal_play(game, exact=True, **options)]
        except mg.MarkovGamesError as error:
            assert "cannot" in str(error) and "gold" in str(error)
            continue
        play = mg.optimal_play(game, **options)
        # Each player's part of the policy is as good.
        if play._answers.work.lost is None and truths[0].value not in (math.inf, -math.inf):
            kept = (play.policy, None), (None, play.policy)
            truths += [mg.optimal_play(game, exact=True, policy=each, **options) for each in kept]
        for truth in truths:
            for state in play.states:
                if not truth[state] or 1e-300 < abs(truth[state]) < 1e300:
                    assert_close(play, state, truth[state])
        solved += 1
    assert solved > GAMES // 2


def lake(side, holes, slip):
    """A frozen lake, on which a careful player can linger for very long."""
    rng = random.Random(1)

    def actions(x, y):
        def onto(east, north):
            return min(max(x + east, 0), side - 1) * side + min(max(y + north, 0), side - 1)

        return {
            (a, b): [(onto(a, b), 1 - 2 * slip), (onto(b, a), slip), (onto(-b, -a), slip)]
            for a, b in ((0, 1), (1, 0), (0, -1), (-1, 0))
        }

    squares = [k for k in range(side**2 - 1) if rng.random() > holes or k // side == k % side]
    return Table({k: mg.Choice(0, actions(*divmod(k, side))) for k in squares}, {side**2 - 1: 1})


@pytest.mark.parametrize("slip", [F(1, 10), F(1, 10**4)])
def test_near_ties_need_no_fractions(floats_only, slip):
    game = lake(9, 0.2, slip)
    play, truth = mg.optimal_play(game), mg.optimal_play(game, exact=True)
    assert play.worst_error_bound < 1e-10
    for state in play.states:
        assert_close(play, state, truth[state])


@pytest.mark.parametrize("holes", [0.1, 0.2])
def test_a_large_lake(floats_only, holes):
    play = mg.optimal_play(lake(24, holes, 0.1))
    attained = mg.hitting_probability(play.chain, target=575)
    assert play.worst_error_bound < 1e-10
    assert play.to_numpy() == pytest.approx(attained.to_numpy(), rel=1e-10, abs=0)


@pytest.mark.filterwarnings("ignore::markovgames.AccuracyWarning")
def test_exact_work_for_a_float_question_is_limited(monkeypatch):
    game = mg.explore(lake(12, 0.2, 0.1))
    truth = mg.optimal_play(game).value
    with mg.limits(max_work=10**7):
        with pytest.warns(mg.AccuracyWarning, match="too large to solve in fractions"):
            monkeypatch.setattr(floats, "attainable", lambda *_: 1e-30)
            play = mg.optimal_play(game)
        assert play.value == pytest.approx(truth, rel=1e-10) and play.error_bound > 1e-30
        with pytest.warns(mg.AccuracyWarning):
            assert mg.optimal_play(game, start=143)[0] == pytest.approx(truth, rel=1e-10)
        monkeypatch.setattr(proof, "_improve_in_floats", lambda *_: False)
        with pytest.raises(mg.LimitError, match="floats cannot prove which play is best"):
            mg.optimal_play(game).value  # noqa: B018


def test_a_wandering_game_by_value_iteration(either_path, monkeypatch):
    """Ruin with a choice of two coins, of which the kinder is always best."""
    monkeypatch.setattr(floats, "SMALL", 0)
    monkeypatch.setattr(floats, "LARGE", 0)
    monkeypatch.delattr(proof, "solve")
    coins = {k: {p: {k + 1: p, k - 1: 1 - p} for p in (F(2, 5), F(3, 5))} for k in range(1, 20)}
    game = Table({k: mg.Choice(0, actions) for k, actions in coins.items()}, {20: 1})
    play = mg.optimal_play(game, start=10)
    assert set(play.policy.values()) == {F(3, 5)} and play.worst_error_bound < 1e-11
    for k in range(21):
        assert_close(play, k, (1 - F(2, 3) ** k) / (1 - F(2, 3) ** 20))


class SharedCoin(mg.Game):
    """Aspnes and Herlihy's protocol: three processes push a counter, in an order that an adversary
    picks. Most orders tie."""

    start, edge = (0, ("flip",) * 3), 48

    def is_over(self, state):
        return set(state[1]) <= {"heads", "tails"}

    def payoff(self, state):
        return int(set(state[1]) == {"heads"})

    def step(self, state):
        count, phases = state
        seen = "heads" if count >= self.edge else "tails" if count <= -self.edge else "flip"
        moves = {"flip": [(0, "up"), (0, "down")], "up": [(1, "look")], "down": [(-1, "look")]}
        moves["look"] = [(0, seen)]
        actions = {
            i: mg.Die(
                [(count + by, (*phases[:i], to, *phases[i + 1 :])) for by, to in moves[phase]]
            )
            for i, phase in enumerate(phases)
            if phase in moves
        }
        return mg.Choice(0, actions)


def test_a_long_game_in_which_most_actions_tie():
    """By holding two processes back, the adversary moves both ends of a fair walk by 2."""
    result = mg.optimal_play(SharedCoin(), minimize="payoff")
    assert result.error_bound < 1e-10
    assert result.value == pytest.approx((48 - 2) / 96, rel=1e-10)
