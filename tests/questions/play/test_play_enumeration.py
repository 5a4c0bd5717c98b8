"""Best play against the enumeration of every pair of policies, on small random games."""

import math
import os
import random
from fractions import Fraction
from itertools import product

import pytest

import markovgames as mg
import oracle

ENDINGS = {"win": Fraction(7, 3), "lose": Fraction(-11, 10), "draw": 0}  # which floats round
GAMES = int(os.environ.get("MARKOVGAMES_RANDOM_GAMES", 40))


class RandomGame(mg.Game):
    """Many certain and free moves, so that ties, stalling and traps are common."""

    start = 0

    def __init__(self, seed, costs):
        rng = random.Random(seed)
        n, players = rng.randint(1, 5), rng.choice([[0], [1], [0, 1], [0, 1]])
        stiff = rng.random() < 0.2
        self.players = [rng.choice(players) for _ in range(n)]
        self.actions = []
        for _ in range(n):
            self.actions.append([])
            for _ in range(rng.randint(1, 3)):
                places = rng.choices([*range(n), *range(n), *ENDINGS], k=rng.choice([1, 1, 2, 3]))
                weights = {s: rng.choice([1, 2, 10**20 if stiff else 1]) for s in places}
                row = {s: Fraction(w, sum(weights.values())) for s, w in weights.items()}
                self.actions[-1].append((row, rng.choice(costs)))

    def is_over(self, state):
        return state in ENDINGS

    def payoff(self, state):
        return ENDINGS[state]

    def step(self, state):
        actions = {
            k: [mg.Move(s, p, duration=abs(cost), gold=cost) for s, p in row.items()]
            for k, (row, cost) in enumerate(self.actions[state])
        }
        return mg.Choice(self.players[state], actions)

    def value(self, policy, objective, maximize):
        rows = {s: self.actions[s][k][0] for s, k in enumerate(policy)}

        def cost(state):
            return self.actions[state][policy[state]][1]

        if objective == "payoff":
            return oracle.payoffs(rows, ENDINGS)[0]
        if objective == "probability":
            return oracle.probabilities(rows, ["win"])[0]
        if objective == "time" or not maximize:
            return oracle.times(rows, ENDINGS, cost)[0]
        return oracle.totals(rows, ENDINGS, cost)[0]


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize(
    ("objective", "costs"),
    [
        ("payoff", [1]),
        ("probability", [1]),
        ("time", [0, 0, 1, 2]),
        ("gold", [0, 0, 1, 2]),
        ("gold", [0, 0, -1, -2]),
        ("gold", [0, 0, 1, -2]),
    ],
)
def test_value_and_policy_match_enumeration(objective, costs, maximize):
    options = {"maximize" if maximize else "minimize": objective}
    options["target"] = (lambda state: state == "win") if objective == "probability" else None
    best, worst = (max, min) if maximize else (min, max)
    solved = 0
    for seed in range(GAMES):
        game = RandomGame(seed, costs)
        try:
            plays = [mg.optimal_play(game, exact=exact, **options) for exact in (True, False)]
        except mg.MarkovGamesError as error:
            assert "cannot" in str(error), seed
            if min(costs) >= 0:  # then no policy is sure to end, and some earns for ever
                policies = list(product(*(range(len(actions)) for actions in game.actions)))
                assert {game.value(each, "time", False) for each in policies} == {math.inf}, seed
                assert math.inf in [game.value(each, objective, True) for each in policies], seed
            continue
        policies = product(*(range(len(actions)) for actions in game.actions))
        values = {policy: game.value(policy, objective, maximize) for policy in policies}
        if any(value != value for value in values.values()):
            continue

        def guaranteed(policy, player, pick, game=game, values=values):
            own = [s for s, owner in enumerate(game.players) if owner == player]
            return pick(v for other, v in values.items() if all(other[s] == policy[s] for s in own))

        truth = best(guaranteed(policy, 0, worst) for policy in values)
        assert plays[0].value == truth, seed
        oracle.assert_within_bound(plays[1], truth)
        assert (
            math.isinf(truth)
            or plays[1].absolute_error_bound <= 1e-9 * (abs(truth) + 1)
            or min(costs) < 0
        )
        for play in plays:
            policy = [play.policy.get(state, 0) for state in range(len(game.actions))]
            for player, pick in enumerate((worst, best)):
                attained = guaranteed(policy, player, pick)
                assert (
                    attained == truth or abs(attained - truth) <= 2 * play.absolute_error_bound
                ), seed
        solved += 1
    assert solved >= GAMES // 4
