"""Rewards per unit of time, for chains and under best play."""

import os
import random
from dataclasses import dataclass
from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
import sympy

import markovgames as mg
from choice_games import Table, assert_close
from markovgames.questions.play.search import Search
from markovgames.solvers.play.cycling import Cycling

GAMES = int(os.environ.get("MARKOVGAMES_RANDOM_GAMES", 25))


def rate(game, **options):
    return mg.long_run_reward(game, reward="gold", **options)


def best(game, **options):
    return mg.optimal_play(game, long_run=True, **{"maximize": "gold"} | options)


@pytest.mark.parametrize("exact", [True, False])
def test_classes_count_by_the_chance_of_entering_them(exact):
    game = Table(
        {
            0: {1: "1/2", 3: "1/4", "end": "1/4"},
            1: mg.Move(2, duration=3, gold=10),
            2: mg.Move(1, duration=1, gold=-2),
            3: mg.Move(3, duration="1/2", gold=7),
        }
    )
    result = rate(game, exact=exact)
    for state, truth in {0: F(9, 2), 1: 2, 2: 2, 3: 14, "end": 0}.items():
        assert_close(result, state, truth)
    assert result.worst_error_bound < 1e-13
    assert rate(game, modulus=11).value == 9 * pow(2, -1, 11) % 11


def test_a_rate_as_a_formula():
    p = sympy.Symbol("p")
    game = Table({0: [mg.Move(0, 1 - p, gold=1), mg.Move(1, p, gold=1)], 1: mg.Move(0)})
    assert sympy.simplify(rate(game, exact=True).value - 1 / (1 + p)) == 0


def test_continuous_time():
    """A machine fails at the rate 1/100 and is mended at 1/2, so it works 50 hours in 51."""
    chain = mg.Chain.from_rates(
        [[0, "1/100"], ["1/2", 0]], ["up", "down"], rewards={"gold": [51, -102]}
    )
    assert rate(chain, start="up", exact=True).value == 48


def test_a_queue_whose_far_end_is_too_rare_for_floats():
    """Its length is geometric, with mean 1/8, but for a tail of 9^-2000."""
    steps = {
        k: [mg.Move(min(k + 1, 2000), 0.1, gold=k), mg.Move(max(k - 1, 0), 0.9, gold=k)]
        for k in range(2001)
    }
    result = rate(Table(steps), start=2000)
    assert result.value == pytest.approx(1 / 8, rel=1e-13) and result.error_bound < 1e-10


def test_no_rate_where_no_time_passes():
    stuck = {0: mg.Move(1), 1: mg.Move(2, duration=0, gold=1), 2: mg.Move(1, duration=0)}
    with pytest.raises(mg.MarkovGamesError, match="no time passes"):
        float(rate(Table(stuck)))
    with pytest.raises(mg.MarkovGamesError, match="no time passes once play reaches state 1"):
        best(Table(stuck | {0: mg.Choice(0, {"a": mg.Move(1), "b": mg.Move(2)})}))


@dataclass(frozen=True)
class PigTurns(mg.Game):
    start = 0

    def is_over(self, total):
        return False

    def step(self, total):
        hold = mg.Move(0, points=total)
        roll = mg.d(6).map(lambda k: mg.Move(0) if k == 1 else mg.Move(total + k, duration=0))
        return mg.Choice(0, {"hold": hold, "roll": roll} if total < 40 else {"hold": hold})


@pytest.mark.parametrize("exact", [True, False])
def test_pig_by_the_turn(exact):
    truth, play = F(492303203, 60466176), best(PigTurns(), maximize="points", exact=exact)
    assert_close(play, 0, truth)
    assert play.error_bound < 1e-10 and play.objective == "maximize points in the long run"
    assert (play.policy[19], play.policy[21]) == ("roll", "hold")
    assert mg.long_run_reward(play.chain, reward="points", exact=True).value == truth
    assert play.action_values(0) == pytest.approx({"hold": 0, "roll": truth})
    cautious = best(PigTurns(), maximize="points", policy=lambda t: "hold" if t else "roll")
    assert cautious.value == pytest.approx(20 / 6)


def test_the_error_for_endless_earnings_points_here():
    with pytest.raises(mg.MarkovGamesError, match="long_run=True"):
        mg.optimal_play(PigTurns(), maximize="points")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"discount": 0.9}, "no discount"),
        ({"maximize": "time"}, "'gold'"),
        ({}, "for one player"),
    ],
)
def test_what_has_no_best_rate(options, reason):
    turns = {k: mg.Choice(k, {g: mg.Move(1 - k, gold=g) for g in (1, 2)}) for k in (0, 1)}
    with pytest.raises(mg.MarkovGamesError, match=reason):
        best(Table(turns), **options)
    assert best(Table(turns), policy=({0: 2}, None), exact=True).value == F(3, 2)


@pytest.mark.parametrize("exact", [True, False])
def test_an_idle_class_earns_nothing_beside_one_that_pays(exact):
    door = mg.Choice(0, {"wait": mg.Move(0, gold=0), "enter": {1: "1/4", "end": "3/4"}})
    play = best(Table({0: door, 1: mg.Move(1, gold=8)}), exact=exact)
    assert_close(play, 0, 2)
    assert play.policy[0] == "enter"


def random_actions(seed):
    rng = random.Random(seed)
    n, rare = rng.randint(1, 4), rng.choice([1, 1, F(1, 10**12)])
    golds = rng.choice([[0, 0, 1, 5], [0, 0, -1, -3], [0, 1, -2, 3]])

    def action():
        places = rng.choices([*range(n)] * 4 + ["end"], k=rng.choice([1, 1, 2]))
        chances = [F(1)] if len(places) == 1 else [rare * F(1, 3), 1 - rare * F(1, 3)]
        time = rng.choice([0, 1, 1, 3])
        gold = rng.choice(golds) if time else 0
        return [mg.Move(s, p, time, gold=gold) for s, p in zip(places, chances)]

    return [[action() for _ in range(rng.randint(1, 3))] for _ in range(n)]


def rate_by_limit(moves):
    """The limit of e times the total with the discount 1 - e a unit of time; None if it stalls."""
    e, n = F(1, 10**60), len(moves)
    matrix, paid = sympy.eye(n), sympy.zeros(n, 1)
    reached = [0]
    for state in reached:
        for move in moves[state]:
            paid[state] += move.probability * move.rewards["gold"]
            if move.state != "end":
                matrix[state, move.state] -= move.probability * (1 - e * move.duration)
                reached += [move.state] * (move.state not in reached)
    return F(str(e * matrix.LUsolve(paid)[0])) if matrix.det() else None


@pytest.mark.parametrize("method", ["values", "policies"])
@pytest.mark.parametrize("seed", range(GAMES))
def test_the_best_of_all_policies(seed, method, monkeypatch):
    if method == "policies":
        monkeypatch.setattr(Cycling, "_iterate_values", lambda _: None)
    actions, (aim, pick) = random_actions(seed), [("maximize", max), ("minimize", min)][seed % 2]
    game = Table({state: mg.Choice(0, dict(enumerate(own))) for state, own in enumerate(actions)})
    options = {"maximize": None, aim: "gold"}
    try:
        exact, play = (best(game, exact=each, **options) for each in (True, False))
        float(play)
    except mg.MarkovGamesError as error:
        assert "no time passes" in str(error)
        return
    rates = [rate_by_limit(moves) for moves in product(*actions)]
    assert abs(exact.value - pick(each for each in rates if each is not None)) < 1e-25
    assert rate(exact.chain, exact=True).value == exact.value
    assert_close(play, 0, exact.value)
    assert_close(play, 0, rate(play.chain, exact=True).value)


@pytest.mark.parametrize("mixing", ["quick", "slow"])
def test_a_large_game_needs_no_fractions(mixing, monkeypatch):
    """Each action moves by permutations, so that one action alone visits all states alike. The
    rewards are 3 or 2, plus a change of height, which cancels in the long run."""
    monkeypatch.delattr(Search, "_by_fractions")
    if mixing == "quick":
        monkeypatch.delattr(Cycling, "_iterate_policies")
    n, rng = 300, np.random.default_rng(0)
    height = rng.integers(0, 100, n).tolist()

    def moves(pay, shifts):
        jumps = [rng.permutation(n) if mixing == "quick" else np.roll(range(n), s) for s in shifts]
        ahead = np.transpose(jumps).tolist()
        return [
            [mg.Move(j, "1/3", gold=pay + height[j] - height[i]) for j in ahead[i]]
            for i in range(n)
        ]

    low, high = moves(2, (-2, 1, 3)), moves(3, (-1, 0, 1))
    play = best(Table({i: mg.Choice(0, {"low": low[i], "high": high[i]}) for i in range(n)}))
    assert_close(play, 0, 3)
    assert play.error_bound < 1e-10 and set(play.policy.values()) == {"high"}


@dataclass(frozen=True)
class Ponds(mg.Game):
    """Net a quarter of one pond's fish, or wait. Then one of the two ponds gains a fish. Every
    policy that lets no pond overflow catches that one fish a turn, so nearly all of them tie."""

    rolls_first: bool
    start = (0, 0)

    def is_over(self, ponds):
        return False

    def step(self, ponds):
        def net(from_east, from_west):
            east, west, gold = ponds[0] - from_east, ponds[1] - from_west, from_east + from_west
            return [
                mg.Move((min(east + 1, 99), west), 0.6, gold=gold),
                mg.Move((east, min(west + 1, 99)), 0.4, gold=gold),
            ]

        catches = {"wait": (0, 0), "east": (ponds[0] // 4, 0), "west": (0, ponds[1] // 4)}
        choice = mg.Choice(0, {action: net(*catch) for action, catch in catches.items()})
        return mg.d(1).map(lambda _: choice) if self.rolls_first else choice


@pytest.mark.parametrize("rolls_first", [False, True])
def test_a_large_game_in_which_nearly_all_policies_tie(rolls_first):
    play = best(Ponds(rolls_first))
    assert abs(play.value - 1) <= play.error_bound < 1e-10
