"""Small games of choice, for the tests of best play."""

import random
from fractions import Fraction as F

import markovgames as mg


class Table(mg.Game):
    """A game given by a dict of steps. Every other state is an ending."""

    start = 0

    def __init__(self, steps, payoffs=None):
        self.steps, self.payoffs = steps, payoffs or {}

    def is_over(self, state):
        return state not in self.steps

    def payoff(self, state):
        return self.payoffs.get(state, 0)

    def step(self, state):
        return self.steps[state]


ENDINGS = [
    {"win": F(7, 3), "lose": F(-11, 10), "draw": 0},
    {"win": 1, "lose": 0, "draw": F(1, 3)},
    {"win": -1, "lose": -2, "draw": 0},
    {"win": 1, "lose": 1 - F(1, 10**17), "draw": F(1, 10**200)},
]
OBJECTIVES = [
    ("payoff", [1]),
    ("payoff", [0, 1, 2]),
    ("probability", [1]),
    ("probability", [0, 1, 3]),
    ("time", [0, 0, 1, 2]),
    ("gold", [0, 0, 0, 1, F(1, 2)]),
    ("gold", [0, 0, -1, -2]),
    ("gold", [0, 0, 0, 0, 1, -2]),
]


def random_game(seed, sizes, odds):
    """A game full of ties, free moves and traps, and what to ask of it. Some of its chances are
    one of the `odds` times as large as others."""
    rng = random.Random(seed)
    n, large = rng.choice(sizes), rng.choice(odds)
    players, endings = rng.choice([[0], [0], [1], [0, 1], [0, 1]]), rng.choice(ENDINGS)
    objective, costs = rng.choice(OBJECTIVES)
    reach = rng.choice([2, n])

    def action(state):
        near = [*range(max(0, state - reach), min(n, state + reach + 1))]
        places = rng.choices(2 * near + [*endings] * rng.randint(0, 1), k=rng.choice([1, 2, 2, 3]))
        weights, cost = {place: rng.choice([1, 2, large]) for place in places}, rng.choice(costs)
        total = sum(weights.values())
        return [mg.Move(s, F(w, total), duration=abs(cost), gold=cost) for s, w in weights.items()]

    steps = {}
    for state in range(n):
        actions = [action(state) for _ in range(rng.randint(1, 3))]
        actions += actions[:1] * (rng.random() < 0.15)
        steps[state] = mg.Choice(rng.choice(players), dict(enumerate(actions)))
    options = {rng.choice(["minimize", "maximize"]): objective}
    return Table(steps, endings), options | {
        "target": (lambda state: state == "win") if objective == "probability" else None
    }


def assert_close(result, state, truth):
    """Within the bound that the result states for this state."""
    value, _, error = result._answers.at(result._answers.query.original.index(state))
    assert value == truth or abs(F(value) - truth) <= F(error), (state, value, float(truth), error)
