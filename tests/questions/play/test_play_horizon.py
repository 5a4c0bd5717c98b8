"""Best play within a horizon, against games that keep their own clock."""

import functools
import pickle
from fractions import Fraction as F

import pytest

import markovgames as mg
from choice_games import Table, assert_close, random_game

RACE = Table(
    {
        0: mg.Choice(0, {"walk": {1: 1}, "leap": {"home": "1/3", 0: "1/3", "lost": "1/3"}}),
        1: {2: 1},
        2: {"home": 1},
    }
)
HOME = {"target": "home", "maximize": "probability"}


class Clocked(mg.Game):
    """A table game in which the time left is part of the state."""

    def __init__(self, game, horizon):
        self.game, self.start = game, (0, horizon)

    def is_over(self, state):
        return state == "late" or self.game.is_over(state[0])

    def payoff(self, state):
        return 0 if state == "late" else self.game.payoff(state[0])

    def step(self, state):
        place, left = state

        def timed(move):
            if move.duration > left:
                return mg.Move("late", move.probability, left, gold=0)
            after = move.state, left - move.duration
            return mg.Move(after, move.probability, move.duration, **move.rewards)

        choice = self.game.step(place)
        return mg.Choice(choice.player, {a: [*map(timed, ms)] for a, ms in choice.actions.items()})


def test_the_best_action_depends_on_the_time_left():
    play = mg.optimal_play(RACE, horizon=3, exact=True, **HOME)
    assert dict(play.policy) == {(0, 1): "leap", (0, 2): "leap", (0, 3): "walk"}
    assert (play.value, play[0, 2], play[0, 0], play[1]) == (1, F(4, 9), 0, 1)
    assert play.action_values((0, 3)) == {"walk": 1, "leap": F(13, 27)}
    assert play.chain.start == (0, 3)
    assert mg.optimal_play(RACE, horizon=2, modulus=7, **HOME).value == 4 * pow(9, -1, 7) % 7
    with pytest.raises(KeyError, match="time_left"):
        play.policy[0]


def test_the_chain_ends_when_time_runs_out():
    play = mg.optimal_play(RACE, horizon=2.5, **HOME)
    ends = mg.absorption_probabilities(play.chain, exact=True)
    assert ends["out of time"] == F(1, 9)
    assert (ends["home", 1.5], ends["home", F(1, 2)]) == (F(1, 3), F(1, 9))
    assert mg.expected_time(play.chain, exact=True).value == F(25, 18)


@pytest.mark.parametrize("exact", [True, False])
def test_with_other_variants(exact):
    def value(**options):
        play = mg.optimal_play(RACE, horizon=3, exact=exact, **HOME, **options)
        copied = pickle.loads(pickle.dumps(play))
        assert (copied.value, copied.policy) == (play.value, play.policy)
        assert play.action_values((0, 1)) == pytest.approx(
            {"walk": 0, "leap": F(1, 3) * F(options.get("discount", 1))}
        )
        return pytest.approx(play.value, rel=1e-14)

    assert value(avoid=2) == F(13, 27)
    assert value(discount="1/2") == F(1, 6) + F(1, 36) + F(1, 216)
    assert value(start={0: 0.5, "lost": 0.5}) == F(1, 2)
    assert value(policy={0: "leap"}) == F(13, 27)
    assert value(policy="random") == F(1, 2) + F(1, 6) + F(1, 36) + F(1, 216)
    assert value(policy=lambda pair: "leap" if pair[1] == 3 else None) == F(13, 27)
    assert value(policy={(0, 3): "leap", (0, 2): "walk"}) == F(1, 3)
    assert value(policy=mg.optimal_play(RACE, horizon=3, **HOME).policy) == 1


@pytest.mark.parametrize("horizon", [None, 3])
def test_avoided_states_end_the_chain(horizon):
    play = mg.optimal_play(RACE, horizon=horizon, avoid=1, policy={0: "walk"}, **HOME)
    assert list(mg.absorption_probabilities(play.chain).values()).count(1) == 1
    assert mg.expected_time(play.chain).value == 1


@pytest.mark.parametrize("seed", range(30))
def test_random_games_match_their_own_clock(seed):
    game, options = random_game(seed, [2, 4, 6], [1, 10**20])
    horizon = seed % 5
    goal = {"probability": lambda s: s[0] == "win"}.get(
        options.get("minimize") or options["maximize"]
    )
    try:
        truth = mg.optimal_play(Clocked(game, horizon), exact=True, **options | {"target": goal})
    except mg.MarkovGamesError:
        with pytest.raises(mg.MarkovGamesError, match="cannot"):
            mg.optimal_play(game, horizon=horizon, **options)
        return
    try:
        plays = [mg.optimal_play(game, horizon=horizon, exact=e, **options) for e in (True, False)]
    except mg.MarkovGamesError as error:  # at a state and time that play cannot come to
        assert "cannot" in str(error) and "gold" in str(error)
        return
    assert plays[0].value == plays[0][0, horizon] == truth.value
    assert_close(plays[1], 0, truth.value)
    again = mg.optimal_play(game, horizon=horizon, policy=plays[0].policy, exact=True, **options)
    assert again.value == truth.value


def test_a_long_horizon_keeps_only_the_actions():
    """A coin of 1/1000 or of 1/2000, tossed 3,000 times."""
    tosses = {n: {"home": F(1, n), 0: 1 - F(1, n)} for n in (2000, 1000)}
    with mg.limits(max_memory=100_000):
        play = mg.optimal_play(Table({0: mg.Choice(0, tosses)}), horizon=3000, **HOME)
    assert_close(play, 0, 1 - F(999, 1000) ** 3000)
    assert play.error_bound < 1e-11
    assert set(play.policy.values()) == {1000}


@pytest.mark.parametrize(
    ("horizon", "reason"), [(-1, "0 or more"), ("soon", "horizon"), (10**30, "work limit")]
)
def test_a_bad_horizon(horizon, reason):
    with pytest.raises(mg.MarkovGamesError, match=reason):
        mg.optimal_play(RACE, horizon=horizon, **HOME)


def test_a_fixed_policy_that_leaves_only_the_longer_moves():
    hops = {"hop": mg.Move(0, 1, 2, gold=5), "step": mg.Move(0, 1, 1, gold=1)}
    game = Table({0: mg.Choice(0, hops)})
    play = mg.optimal_play(game, maximize="gold", horizon=5, policy={0: "hop"}, exact=True)
    assert (play.value, play[0, 3], len(play.policy)) == (10, 5, 5)
    assert play.action_values((0, 5)) == {"hop": 10, "step": 11}


class Stakes(mg.Game):
    """Bet one coin or two until there are none. The purse has no limit."""

    start = 2

    def is_over(self, coins):
        return coins == 0

    def step(self, coins):
        bets = range(1, min(2, coins) + 1)
        return mg.Choice(0, {bet: {coins + bet: "1/2", coins - bet: "1/2"} for bet in bets})


@pytest.mark.parametrize("exact", [True, False])
def test_rules_with_no_last_state(exact):
    @functools.cache
    def ruin(coins, left):
        if not (coins and left):
            return F(coins == 0)
        bets = range(1, min(2, coins) + 1)
        return max(ruin(coins + bet, left - 1) + ruin(coins - bet, left - 1) for bet in bets) / 2

    with mg.limits(max_states=20_000):
        play = mg.optimal_play(Stakes(), maximize="probability", horizon=3, exact=exact)
        assert play.value == F(5, 8) == mg.hitting_probability(play.chain, target=0).value
        assert [play[coins] for coins in (1, 6, 9)] == [ruin(coins, 3) for coins in (1, 6, 9)]
        assert (play[4, 2], play[6, 3]) == (ruin(4, 2), ruin(6, 3))
    for coins, left in play.policy:
        worths = play.action_values((coins, left))
        assert worths[play.policy[coins, left]] == max(worths.values()) == ruin(coins, left)
    with pytest.raises(KeyError, match="start="):
        play.policy[6, 3]
