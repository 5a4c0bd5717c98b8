"""Common mistakes that would otherwise give a plausible, wrong number."""

import random
from fractions import Fraction as F

import numpy as np
import pytest

import markovgames as mg
from markovgames.testing import check_game
from oracle import graph


def walk(step):
    members = {"start": 0, "is_over": lambda self, square: square >= 20}
    return type("Walk", (mg.Game,), {"step": lambda self, square: step(square), **members})()


@pytest.mark.parametrize("roll", [lambda: random.randint(1, 6), lambda: np.random.randint(1, 7)])
def test_rules_that_draw_an_outcome(roll):
    random.seed(1), np.random.seed(1)
    with pytest.raises(mg.MarkovGamesError, match="list every outcome.* not draw one"):
        mg.expected_time(walk(lambda square: {square + roll(): 1}))


def test_rules_may_draw_what_changes_nothing():
    def step(square):
        return random.sample([(square, 0.5), (square + 1, 0.5)], 2)

    assert mg.expected_time(walk(step)).value == 40


def test_check_points_out_a_die_in_a_state():
    class Unrolled(mg.Game):
        start = (0, 0)

        def is_over(self, state):
            return state[0]

        def step(self, state):
            return {(1, mg.d(6)): 1}

    assert "holds a die" in check_game(Unrolled)[0].detail


@pytest.mark.parametrize("target", [iter(["win"]), filter(None, ["win"]), {1: "win"}.values()])
def test_an_iterator_is_no_target(target):
    with pytest.raises(mg.MarkovGamesError, match="pass set"):
        mg.hitting_probability(mg.load("craps"), target=target)


@pytest.mark.parametrize(
    ("game", "target", "hint"),
    [
        ("craps", "Win", "did you mean 'win'"),
        ("snakes", "50", "did you mean 50"),
        ("snakes", (50, 52), "a set or a list is several"),
    ],
)
def test_a_target_that_is_nearly_a_state(game, target, hint):
    with pytest.raises(mg.MarkovGamesError, match=hint):
        mg.hitting_probability(mg.load(game), target=target)


@pytest.mark.filterwarnings("error")
def test_a_target_that_is_just_out_of_reach():
    assert mg.hitting_probability(mg.load("snakes"), target=16).value == 0


def test_a_policy_for_no_state():
    with pytest.raises(mg.MarkovGamesError, match="no state of the policy"):
        mg.optimal_play(mg.load("pig", goal=6, players=1), policy={"(0, 2)": "hold"})


def test_simulation_allows_for_what_it_has_not_seen():
    G = graph({0: {1: 1 - F(1, 10**6), 2: F(1, 10**6)}, 2: {1: 1}})
    G.edges[2, 1]["duration"] = 1000
    assert mg.compare(G, simulate=True).agree
    low, high = mg.simulate(
        graph({0: {0: 0.001, 1: 0.999}}), games=100, seed=0
    ).confidence_interval()
    assert low < 1 / 0.999 < high


def test_a_rerolled_top_face_never_explodes():
    assert dict(mg.d("d6r6!(1)")) == dict(mg.d(5))


@pytest.mark.parametrize("question", [mg.expected_reward, mg.reward_distribution])
def test_a_list_of_rewards(question):
    with pytest.raises(mg.MarkovGamesError, match="name of one reward"):
        question(mg.load("craps"), reward=["cost", "gold"])
