"""A game that is far too large is refused from a sample of its states, and no other game is."""

from dataclasses import dataclass

import pytest

import markovgames as mg
from markovgames.spaces import exploring, scouting


@dataclass(frozen=True)
class Album(mg.Game):
    """Draw until every card is in the album: 2 ** kinds states."""

    kinds: int
    start = 0

    def is_over(self, album):
        return album == (1 << self.kinds) - 1

    def step(self, album):
        return mg.d(self.kinds).map(lambda card: album | 1 << card - 1)


@dataclass(frozen=True)
class Corridors(mg.Game):
    """One of 4,096 corridors, each 4 wide and 20 long. Scouts never change corridor."""

    start = 1, 0, 0

    def is_over(self, state):
        return state[1] == 20

    def step(self, state):
        corridor, depth, _ = state
        if corridor < 4096:
            return mg.d(2).map(lambda roll: (2 * corridor + roll - 1, 0, 0))
        return mg.d(4).map(lambda roll: (corridor, depth + 1, roll))


@pytest.fixture
def estimates(monkeypatch):
    """Sends the scouts early. Lists each of their estimates, with the states found by then."""
    made, least_states = [], scouting.least_states

    def noted(search, lists):
        made.append((least_states(search, lists), search.found))
        return made[-1][0]

    monkeypatch.setattr(scouting, "least_states", noted)
    monkeypatch.setattr(exploring, "SCOUTING_FROM", 20_000)
    monkeypatch.setattr(exploring, "LEAST_WIDTH", 5000)
    return made


def test_a_huge_game_is_refused_from_few_of_its_states(in_layers, estimates):
    refusal = pytest.raises(mg.LimitError, match="at least [0-9,]+ states.*GiB.*max_memory")
    with in_layers(), mg.limits(max_memory=2**30), refusal:
        mg.expected_time(Album(40))
    [(least, found)] = estimates
    assert 2**30 / 40 < least < 2**40 and found < 2_000_000


@pytest.mark.parametrize(
    ("game", "states", "turns"),
    [
        (Album(17), 2**17, sum(17 / left for left in range(1, 18))),
        (Corridors(), 8191 + 4096 * 4 * 20, 12 + 20),
    ],
)
def test_a_game_that_just_fits_is_solved(in_layers, estimates, game, states, turns):
    with in_layers(), mg.limits(max_states=states):
        result = mg.expected_time(game)
    [(least, _)] = estimates
    assert least < states == len(result.states)
    assert result.value == pytest.approx(turns, rel=1e-12)
