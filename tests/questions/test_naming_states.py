"""The ways to name a target, and the slips that must not read as a chance of 0."""

import pickle
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
import pytest

import markovgames as mg
from markovgames import where
from rule_games import rules


class Token(mg.Game):
    start = 20

    def is_over(self, square):
        return square >= 200

    def step(self, square):
        return {square + 2: "1/2", square + 4: "1/2"}


@dataclass(frozen=True)
class Bridge(mg.Game):
    """From "home" over the "bridge" to a pair (who wins, by how much)."""

    luck: F = F(1, 4)
    start = "home"

    def is_over(self, state):
        return isinstance(state, tuple) or state == "river"

    def step(self, state):
        if state == "home":
            return {"bridge": 1}
        rest = 1 - self.luck
        return {"river": self.luck, ("A", 1): rest / 3, ("A", 2): rest / 3, ("B", 1): rest / 3}

    @mg.measure
    def winner(self, state):
        return state[0] if isinstance(state, tuple) else "nobody"

    @mg.measure
    def lead(self, state):
        return state[1] if isinstance(state, tuple) else 0


def chance(model, target, **options):
    return mg.hitting_probability(model, target=target, exact=True, **options).value


@pytest.mark.parametrize("model", [Token(), mg.explore(Token())])
def test_an_array_of_whole_numbers_names_states(model):
    # 25 half-steps away, at 3/2 a move, with a mean overshoot of 1/3.
    assert mg.expected_time(model, target=np.arange(70, 80)).value == pytest.approx(152 / 9)


def test_positions_where_no_state_can_be_meant():
    chain = mg.explore(Token())
    assert chance(chain, np.where(np.array(chain.states) == 22)) == F(1, 2)
    assert chance(mg.explore(Bridge()), np.array([2])) == F(1, 4)


@pytest.mark.parametrize("model", [Bridge(), mg.explore(Bridge())])
@pytest.mark.parametrize("role", ["target", "avoid", "given"])
@pytest.mark.parametrize("slip", ["rivers", "winner=A", ("a", 1), ("A",), ("A", "1"), (1, "A"), 3])
def test_a_name_unlike_any_state_is_refused(model, role, slip):
    with pytest.raises(mg.MarkovGamesError, match=r"endings that play can reach are 'river', \("):
        mg.expected_time(model, **{role: [("A", 1), slip]})


def test_a_state_that_play_does_not_reach_has_no_chance():
    assert chance(Token(), 21) == chance(Bridge(), ("B", 2)) == 0
    assert chance(Bridge(luck=F(0)), "river") == 0
    assert chance(Bridge(), "home", start="bridge") == 0
    assert chance(Bridge(), ("A", 1), avoid="bridge") == 0
    assert mg.hitting_probability(Bridge(), "bridge", "river")["home"] == 0.25


@pytest.mark.parametrize("model", [Bridge(), mg.explore(Bridge())])
def test_where_names_endings_by_their_measures(model):
    assert chance(model, where(winner="A")) == F(1, 2)
    assert chance(model, where(winner="A", lead=2)) == F(1, 4)
    assert chance(model, where(winner={"B", "nobody"})) == F(1, 2)
    assert chance(model, [where(lead=range(2, 9)), "river"]) == F(1, 2)
    assert chance(model, where(lead=7)) == 0
    assert chance(model, None, avoid=where(winner="B")) == F(3, 4)
    assert chance(model, where(winner="nobody"), avoid="bridge") == 0
    assert mg.expected_time(model, given=where(winner="B")).value == 2


def test_rules_that_end_by_a_texts_length_vouch_for_no_name():
    flips = rules(lambda seen: {seen + "H": 0.5, seen + "T": 0.5}, lambda seen: len(seen) == 2, "")
    with pytest.raises(mg.MarkovGamesError, match="did you mean 'HT'"):
        chance(flips, "ht")


def test_where_refuses_slips():
    with pytest.raises(mg.MarkovGamesError, match="never 'a', only 'nobody', 'A', 'B'"):
        chance(Bridge(), where(winner="a"))
    with pytest.raises(mg.MarkovGamesError, match="did you mean winner"):
        chance(Bridge(), where(winer="A"))
    with pytest.raises(mg.MarkovGamesError, match="function of the state"):
        where(lead=lambda lead: lead > 1)


def test_where_is_a_value():
    named = where(winner="A", lead=[1, 2])
    assert pickle.loads(pickle.dumps(named)) == named
    assert repr(named) == "where(winner='A', lead=[1, 2])"


WRECK = ("sunk", 0)


class Raft(mg.Game):
    start = ("afloat", 0)

    def is_over(self, state):
        return state == WRECK

    def step(self, state):
        return {WRECK: 1}


@pytest.mark.parametrize("role", ["target", "avoid", "by"])
def test_a_function_that_tells_copies_apart_is_refused_for_copies(role):
    chain, is_wreck = mg.explore(Raft()), lambda state: state is WRECK
    assert chance(chain, is_wreck) == 1
    with pytest.raises(mg.MarkovGamesError, match="compare with =="):
        mg.absorption_probabilities(pickle.loads(pickle.dumps(chain)), **{role: is_wreck})
