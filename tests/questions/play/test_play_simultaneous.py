"""Games in which both players choose at once."""

import functools
import math
import os
import pickle
import random
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.optimize import linprog

import markovgames as mg
from choice_games import Table, assert_close

GAMES = int(os.environ.get("MARKOVGAMES_RANDOM_GAMES", 8))
HANDS = "rock", "paper", "scissors"
THIRDS = dict.fromkeys(HANDS, F(1, 3))


def throw(tie, win, loss):
    ahead = [tie, win, loss]
    return mg.Simultaneous(
        {(a, b): ahead[(i - j) % 3] for i, a in enumerate(HANDS) for j, b in enumerate(HANDS)}
    )


def grid(*rows):
    return mg.Simultaneous(
        {(i, j): step for i, row in enumerate(rows) for j, step in enumerate(row)}
    )


ROCK_PAPER_SCISSORS = Table({0: throw(0, "win", "loss")}, {"win": 1})
HIDE_OR_RUN = Table({0: grid([0, "home"], ["home", "hit"])}, {"home": 1})


@dataclass(frozen=True)
class Goofspiel(mg.Game):
    start: tuple

    def is_over(self, state):
        return not state[2]

    def step(self, state):
        mine, theirs, prizes = state

        def show(prize, a, b):
            after = (mine - {a}, theirs - {b}, prizes - {prize})
            return mg.Move(after, lead=prize * ((a > b) - (a < b)))

        return mg.Die(sorted(prizes)).map(
            lambda prize: mg.Simultaneous({(a, b): show(prize, a, b) for a in mine for b in theirs})
        )


def goofspiel(*hands):
    return mg.explore(Goofspiel(tuple(map(frozenset, hands))))


def test_goofspiel():
    game = goofspiel([2, 3, 4, 5], [1, 2, 3, 4], [1, 2, 3, 4])
    play = mg.optimal_play(game, maximize="lead")
    assert play.value == pytest.approx(5.125285017453475, rel=1e-14) and play.error_bound < 1e-12
    truth = mg.optimal_play(game, maximize="lead", exact=True)
    for state in play.states:
        assert_close(play, state, truth[state])
    assert mg.expected_reward(truth.chain, reward="lead", exact=True).value == truth.value
    endgame = goofspiel([2, 4], [1, 3], [12, 13])
    assert mg.optimal_play(endgame, maximize="lead", exact=True).value == F("12.52")


@pytest.mark.parametrize("exact", [True, False])
def test_rock_paper_scissors(exact):
    play = mg.optimal_play(ROCK_PAPER_SCISSORS, exact=exact)
    assert_close(play, 0, F(1, 2))
    assert play.error_bound < 1e-13 and (play.player(0), play.policy.players()) == (
        (0, 1),
        [(0, 1)],
    )
    assert list(play.policy[0]) == [pytest.approx(THIRDS)] * 2
    assert mg.expected_time(play.chain, exact=exact).value == pytest.approx(F(3, 2))
    worths = play.action_values(0)
    assert (worths["paper", "rock"], worths["rock", "rock"]) == pytest.approx((1, 0.5))
    assert pickle.loads(pickle.dumps(play)).policy == play.policy
    assert mg.optimal_play(ROCK_PAPER_SCISSORS, modulus=7).value == 4


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("policy", "value", "mixes"),
    [
        (({0: "rock"}, None), 0, None),
        ((None, lambda _: "rock"), 1, ({"paper": 1}, {"rock": 1})),
        ({0: (None, {"rock": 0.5, "paper": 0.5})}, 1, ({"paper": 1}, {"rock": 0.5, "paper": 0.5})),
        ((lambda _: {"rock": "1/2", "paper": "1/4", "scissors": "1/4"}, None), F(1, 3), None),
        (({0: mg.Die(["rock", "paper"])}, "random"), F(1, 2), None),
        ("random", F(1, 2), (THIRDS, THIRDS)),
        (lambda _: ("paper", {"rock": 0.3, "scissors": 0.7}), F(3, 10), None),
        ({0: "rock"}, 0, ({"rock": 1}, {"rock": 1})),
    ],
)
def test_fixed_mixes_and_best_replies(policy, value, mixes, exact):
    play = mg.optimal_play(ROCK_PAPER_SCISSORS, policy=policy, exact=exact)
    assert_close(play, 0, value)
    assert mixes is None or play.policy[0] == mixes
    assert mg.hitting_probability(play.chain, target="win").value == pytest.approx(value)


def test_a_malformed_mix_names_the_state_and_the_action():
    with pytest.raises(mg.MarkovGamesError, match="state 0.*did you mean rock"):
        mg.optimal_play(ROCK_PAPER_SCISSORS, policy=(None, {0: "rok"}))
    with pytest.raises(mg.MarkovGamesError, match="state 0 sum to 0.5"):
        mg.optimal_play(ROCK_PAPER_SCISSORS, policy=(None, {0: {"rock": 0.5}}))
    with pytest.raises(mg.MarkovGamesError, match="optimal_play"):
        mg.equilibrium(ROCK_PAPER_SCISSORS)


def test_a_value_that_is_only_approached():
    play = mg.optimal_play(HIDE_OR_RUN)
    assert abs(play.value - 1) <= play.absolute_error_bound < 1e-10
    run = play.policy[0][0][1]
    assert 0 < run <= 2 * play.absolute_error_bound  # a throw at once hits with that chance
    with pytest.raises(mg.MarkovGamesError, match="never attained"):
        mg.optimal_play(HIDE_OR_RUN, exact=True)


def test_an_irrational_value():
    """The matrix [[v/2, 1], [1, 0]] has the value v = 1 / (2 - v/2)."""
    game = Table({0: grid([{0: "1/2", "loss": "1/2"}, "win"], ["win", "loss"])}, {"win": 1})
    play = mg.optimal_play(game)
    assert abs(play.value - (2 - math.sqrt(2))) <= play.absolute_error_bound < 1e-13
    with pytest.raises(mg.MarkovGamesError, match="irrational"):
        mg.optimal_play(game, exact=True)


def test_fractions_through_a_row_of_cycles():
    """A stage is won with x, lost with 1/5 of x, or replayed, so that it is worth 3/5 of x."""
    stages = {
        k: grid(
            [k + 1, {k + 1: "1/5", "loss": "4/5"}],
            [{k + 1: "1/5", "loss": "4/5"}, k + 1],
            [k, "loss"],
        )
        for k in range(30)
    }
    play = mg.optimal_play(Table(stages, {30: 1}), exact=True)
    assert play.value == F(3, 5) ** 30
    assert_close(mg.optimal_play(Table(stages, {30: 1})), 0, F(3, 5) ** 30)


@pytest.mark.parametrize("exact", [True, False])
def test_a_horizon(exact):
    """With t rounds left, hide-or-run is worth t / (t + 1), by running with chance 1 / (t + 1)."""
    play = mg.optimal_play(HIDE_OR_RUN, horizon=9, exact=exact)
    assert_close(play, 0, F(9, 10))
    assert (play[0, 3], play.policy[0, 3][0][1]) == pytest.approx((F(3, 4), F(1, 4)))
    assert play.action_values((0, 3))[0, 0] == pytest.approx(F(2, 3))
    assert mg.hitting_probability(play.chain, target="home").value == pytest.approx(0.9)
    for kept in (play.policy, (play.policy, None), (None, play.policy)):
        again = mg.optimal_play(HIDE_OR_RUN, horizon=9, policy=kept, exact=exact)
        assert again.value == pytest.approx(play.value, rel=1e-14)


@pytest.mark.parametrize("exact", [True, False])
def test_least_time_with_an_action_that_may_trap(exact):
    game = Table({0: grid([0, "end"], ["end", 0], ["end", 1]), 1: grid([1, "end"], [1, 1])})
    play = mg.optimal_play(game, minimize="time", exact=exact)
    assert_close(play, 0, 2)
    assert play[1] == math.inf and 2 not in play.policy[0][0]


def value_of_matrix(payoffs):
    m, n = payoffs.shape
    sides = np.column_stack([-payoffs.T, np.ones(n)]), np.zeros(n), [[1] * m + [0]], [1]
    return -linprog([0] * m + [-1], *sides, [(0, None)] * m + [(None, None)]).fun


def random_steps(seed, costs=(0, 1, -2, 3), endings=("win", "loss")):
    rng = random.Random(seed)
    n = rng.randint(1, 4)

    def moves():
        places = rng.choices([*range(n), *endings], k=rng.choice([1, 1, 2]))
        return [mg.Move(place, F(1, len(places)), gold=rng.choice(costs)) for place in places]

    def step():
        m, k = rng.randint(1, 3), rng.randint(2, 3)
        if rng.random() < 0.25:
            return mg.Choice(rng.randrange(2), {action: moves() for action in range(k)})
        return grid(*([moves() for _ in range(k)] for _ in range(m)))

    return {state: step() for state in range(n)}


@pytest.mark.parametrize("seed", range(GAMES))
def test_discounted_values_solve_shapleys_equations(seed):
    steps, sign = random_steps(seed), (-1) ** seed
    play = mg.optimal_play(
        Table(steps), discount=0.9, **{["maximize", "minimize"][seed % 2]: "gold"}
    )
    assert play.absolute_error_bound < 1e-10
    for state in steps.keys() & set(play.states):
        step = steps[state]
        worths = sign * np.array(
            [
                sum(m.probability * (m.rewards["gold"] + 0.9 * play[m.state]) for m in moves)
                for moves in step.actions.values()
            ]
        )
        if isinstance(step, mg.Choice):
            worths = worths.reshape((1, -1) if step.player else (-1, 1))
        else:
            worths = worths.reshape(max(step.actions)[0] + 1, -1)
        assert sign * play[state] == pytest.approx(value_of_matrix(worths), abs=1e-7)


def in_fractions(policy):
    def mix(chances):
        total = sum(map(F, chances.values()))
        return {action: F(chance) / total for action, chance in chances.items()}

    return {s: tuple(map(mix, a)) if isinstance(a, tuple) else a for s, a in policy.items()}


@pytest.mark.parametrize("seed", range(GAMES))
@pytest.mark.parametrize(
    "options",
    [{}, {"minimize": "payoff"}, {"minimize": "time"}, {"maximize": "gold"}, {"horizon": 3}],
)
def test_each_sides_mixes_guarantee_the_value_within_the_bound(seed, options):
    payoffs = {"win": 1, "loss": -(seed % 2)}
    game = Table(random_steps(seed, costs=(0, 0, 0, 1)), payoffs)
    ask = functools.partial(mg.optimal_play, game, **options)
    try:
        value = (play := ask()).value
    except mg.MarkovGamesError as error:
        assert options and ("however the game" in str(error) or "never attained" in str(error))
        return
    policy = in_fractions(play.policy)
    for kept in ((policy, None), (None, policy)):
        try:
            assert_close(play, 0, ask(policy=kept, exact=True).value)
        except mg.MarkovGamesError as error:
            assert value == math.inf and "however the game" in str(error)
