"""Each way through the layers, what is refused there, and the famous games."""

import math
import pickle
from dataclasses import dataclass
from fractions import Fraction

import pytest
from support.layered_games import Track

import markovgames as mg
from markovgames import budget
from markovgames.chains import unstored
from markovgames.questions.layered.answers import LayeredAnswers
from markovgames.solvers.circuits import backward, layers
from markovgames_games.yahtzee_full import Card


def solved(in_layers, game, *arguments, **asked):
    with in_layers():
        play = mg.optimal_play(game, *arguments, **asked)
    assert isinstance(play._answers, LayeredAnswers)
    return play


def assert_is(play, value, digits=1e-14):
    assert abs(play.value - value) <= play.absolute_error_bound + digits * value
    assert play.error_bound < 1e-10


def test_yahtzee(in_layers):
    card = Card(frozenset({"house", "yahtzee", "fives"}), 50, False)
    play = solved(in_layers, mg.load("yahtzee_full"), card)
    assert_is(play, 51.9397160955548)
    assert play.policy[mg.After(card, ((2, 5, 5, 5, 5), 1))] == (5, 5, 5, 5)
    assert len(list(play.policy.within(card))) == 3 * 252
    assert not any(type(state) is mg.After for state in play.chain.states)
    assert mg.reward_distribution(play.chain, reward="score").mean() == pytest.approx(play.value)
    with pytest.raises(mg.MarkovGamesError, match="does not pass through"):
        play.policy[mg.After(card, ((5, 2, 5, 5, 5), 1))]


def test_farkle(in_layers):
    assert_is(solved(in_layers, mg.load("farkle", goal=200)), 0.933346384509888)


def test_goofspiel(in_layers):
    assert_is(solved(in_layers, mg.load("goofspiel", cards=4, edge=1)), 5.125285017453475)


@pytest.mark.parametrize("halved", [False, True])
def test_ur(in_layers, monkeypatch, halved):
    if halved:
        monkeypatch.setattr(backward, "LARGE_COMPONENT", 100)
        monkeypatch.setattr(backward, "HUGE_COMPONENT", 100)
        monkeypatch.setattr(layers, "SEEDS", 100)
    assert_is(solved(in_layers, mg.load("ur", compact=True)), 0.518572907495, digits=2e-12)


def test_a_search_that_does_not_fit_goes_deeper(in_layers, monkeypatch):
    game = Track(size=300, turn="roll", back=-1)
    monkeypatch.setattr(layers, "BYTES_IN_HAND", budget.memory_limit() / 40)
    monkeypatch.setattr(layers, "SEEDS", 60)
    assert_is(solved(in_layers, game), mg.optimal_play(game).value, digits=1e-12)


def test_a_wrong_guess_at_the_layers_is_noticed(in_layers, monkeypatch):
    def all_at_once(machine, stop):
        return {2: layers.Layer([(~stop).nonzero()[0].astype("int32")])}

    monkeypatch.setattr("markovgames.questions.layered.solution.guess_layers", all_at_once)
    assert_is(solved(in_layers, Track()), mg.optimal_play(Track(), exact=True).value)


def test_a_start_within_a_turn(in_layers):
    start = mg.After((1, 0), (2, False))
    assert_is(solved(in_layers, Track(), start), mg.optimal_play(Track(), start, exact=True).value)


@dataclass(frozen=True)
class Pit(mg.Game):
    """Half of the first rolls end the game, and the others fall into a cycle."""

    start = 0

    def is_over(self, state):
        return state == 1

    def payoff(self, state):
        return 3

    def step(self, state):
        return mg.d(2).map(lambda face: face if state == 0 else mg.Die([2, 3]))


class Endless(mg.Game):
    start = 0

    def is_over(self, state):
        return state == 9

    def step(self, state):
        return mg.subgame(Pit()).map(lambda _: state + 1)


def test_traps(in_layers):
    with in_layers():
        assert mg.expected_time(Pit()).value == mg.expected_time(Endless()).value == math.inf
        assert mg.hitting_probability(Endless()).value == pytest.approx(2**-9)
    play = solved(in_layers, Pit())
    assert (play.value, play[2]) == (pytest.approx(1.5), 0)


@pytest.mark.parametrize(
    ("game", "asked", "reason"),
    [
        (Track(), {"exact": True}, "an exact answer"),
        (Track(), {"policy": lambda state: None}, "a policy of your own"),
        (Track(turn="roll", may_wait=True), {}, "go round for ever"),
    ],
)
def test_what_needs_stored_moves_says_so(in_layers, monkeypatch, game, asked, reason):
    monkeypatch.setattr(unstored, "BYTES_PER_MOVE", 10**12)
    with in_layers(), pytest.raises(mg.LimitError, match=f"{reason}.* needs every move.*GiB"):
        mg.optimal_play(game, **asked)


def test_a_game_without_subgames_keeps_its_positions(in_layers):
    game = Track(turn="roll", seats=2)
    play, stored = solved(in_layers, game), mg.optimal_play(game)
    assert list(play.states) == list(play.chain.states) == list(stored.states)
    assert list(play.policy) == list(stored.policy)
    assert isinstance(mg.expected_time(play.chain, exact=True).value, Fraction)
    copy, policy = pickle.loads(pickle.dumps((play, play.policy)))
    assert dict(copy.policy) == dict(policy) == dict(play.policy) and copy.value == play.value


class Slope(mg.Game):
    """Its chances are floats that depend on the state, and add up to 1 only roughly."""

    start = 0

    def is_over(self, state):
        return state >= 12

    def step(self, state):
        share = 1 / (state + 3)
        return [
            mg.Move(0, 0.1 * share),
            mg.Move(state + 1, 0.9 * share),
            mg.Move(state + 2, 1 - share),
        ]


def test_chances_in_floats(in_layers):
    stored = mg.expected_time(Slope())
    with in_layers():
        result = mg.expected_time(Slope())
    assert isinstance(result._answers, LayeredAnswers)
    assert_is(result, stored.value, digits=stored.error_bound)
