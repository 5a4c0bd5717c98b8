"""A question with a horizon needs only the states that play can come to in that time."""

import pickle
from dataclasses import dataclass
from fractions import Fraction as F
from math import comb, inf

import pytest

import markovgames as mg
from markovgames.questions.posing import near


@pytest.fixture(autouse=True)
def _few_states(monkeypatch):
    monkeypatch.setattr(near, "EXPLORED_WHOLE", 10)
    with mg.limits(max_states=50_000):
        yield


@dataclass(frozen=True)
class Drift(mg.Game):
    """A fair gambler who stops only with no coins, or with `top`, which pays a prize."""

    top: float = inf
    duration: F = F(1)
    start = 2

    def is_over(self, coins):
        return coins in (0, self.top)

    def step(self, coins):
        prize = {"prize": 1} if coins + 1 == self.top else {}
        return [
            mg.Move(coins + 1, "1/2", duration=self.duration, wins=1, **prize),
            mg.Move(coins - 1, "1/2", duration=self.duration),
        ]


def ruined(coins, bets):
    """By the reflection principle."""
    ends = {coins + 2 * wins - bets: comb(bets, wins) for wins in range(bets + 1)}
    return F(sum(ways * (1 + (end < 0)) for end, ways in ends.items() if end <= 0), 2**bets)


def test_a_game_with_no_last_state():
    chance = mg.hitting_probability(Drift(), horizon=4, exact=True)
    assert chance.value == F(3, 8)
    assert [chance[coins] for coins in (1, 3, 10**6)] == [ruined(1, 4), ruined(3, 4), 0]
    assert pickle.loads(pickle.dumps(chance))[4] == F(1, 16)
    assert mg.expected_reward(Drift(), reward="wins", horizon=4, exact=True).value == F(7, 4)
    assert mg.state_distribution(Drift(), 4, exact=True)[6] == F(1, 16)


def test_short_moves_go_far():
    chance = mg.hitting_probability(Drift(duration=F(1, 100)), {2: 0.5, 9: 0.5}, horizon=6)
    assert chance.value == pytest.approx((ruined(2, 600) + ruined(9, 600)) / 2, rel=1e-11)


def test_free_moves_at_the_horizon_are_made():
    class Chute(mg.Game):
        start = 0

        def is_over(self, square):
            return False

        def step(self, square):
            return mg.Move(square + 1, duration=int(not 1 <= square < 20_000))

    assert mg.hitting_probability(Chute(), target=20_000, horizon=1).value == 1
    assert mg.hitting_probability(Chute(), target=20_001, horizon=1).value == 0


def test_all_states_of_a_large_game_are_explored_when_they_are_asked_for():
    chance = mg.hitting_probability(Drift(top=20_000), horizon=2)
    assert chance.to_pandas()[19_999] == 0.5 and len(chance.states) == 20_001
    assert mg.expected_reward(Drift(top=20_000), reward="prize", horizon=2).value == 0
    with pytest.raises(mg.MarkovGamesError, match="unknown reward"):
        mg.expected_reward(Drift(), reward="prize", horizon=2)
