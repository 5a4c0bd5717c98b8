"""`Chain.from_gymnasium`, against value iteration on the environments' own tables."""

from fractions import Fraction as F

import numpy as np
import pytest

import markovgames as mg

COURIER = {  # a delivery ends the episode, though it leads back to the depot
    0: {0: [(1.0, 1, -1, False)], 1: [(1.0, 0, -2, False)]},
    1: {0: [(0.75, 0, 10, True), (0.25, 1, -1, False)], 1: [(1.0, 1, -2, False)]},
}


def make(name, **options):
    gymnasium = pytest.importorskip("gymnasium")
    return gymnasium.make(
        max(e for e in gymnasium.registry if e.startswith(name + "-v")), **options
    )


def iterated(table, discount):
    values = np.zeros(len(table))
    for _ in range(130):  # 0.8 ** 130 is below 1e-12
        values = [
            max(
                sum(
                    p * (reward + discount * values[to] * (not done)) for p, to, reward, done in row
                )
                for row in table[state].values()
            )
            for state in range(len(table))
        ]
    return np.array(values)


@pytest.mark.parametrize(
    ("name", "options"),
    [("FrozenLake", {}), ("FrozenLake", {"map_name": "8x8"}), ("Taxi", {}), ("CliffWalking", {})],
)
def test_real_environments(name, options):
    env = make(name, **options)
    starts, values = env.unwrapped.initial_state_distrib, iterated(env.unwrapped.P, 0.8)
    best = mg.optimal_play(mg.Chain.from_gymnasium(env), discount=0.8)
    assert best.value == pytest.approx(starts @ values, abs=1e-10)
    from_table = mg.optimal_play(mg.Chain.from_gymnasium(env.unwrapped.P), 0, discount=0.8)
    assert [from_table[state] for state in range(len(values))] == pytest.approx(values, abs=1e-10)


def test_known_values_and_the_endings_by_number():
    lake, cliff, taxi = (
        mg.Chain.from_gymnasium(make(e)) for e in ("FrozenLake", "CliffWalking", "Taxi")
    )
    assert mg.optimal_play(lake, exact=True).value == F(14, 17)
    assert mg.optimal_play(lake, target=15, maximize="probability").value == pytest.approx(14 / 17)
    assert mg.optimal_play(cliff).value == -13
    assert mg.optimal_play(cliff, target=47, minimize="time").value == 13
    assert mg.optimal_play(taxi).value == pytest.approx(7.93)


def test_a_terminated_move_ends_play_wherever_it_leads():
    chain = mg.Chain.from_gymnasium(COURIER)
    assert mg.optimal_play(chain, 0, maximize="reward", exact=True).value == F(26, 3)
    assert list(chain.states) == [0, 1, (0, "done")] and chain.start is None
    for other in (mg.Chain.from_actions, mg.Chain.from_matrix):
        with pytest.raises(mg.MarkovGamesError, match="from_gymnasium"):
            other(COURIER)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (object(), "has no table P"),
        ({0: {0: [(1.0, 1, 0)]}}, r"P\[0\]\[0\] holds"),
        ({0: {0: [(0.5, 1, 0, True)]}}, r"P\[0\]\[0\].*sum to 0.5"),
        ({0: {0: [(1.0, 1, "x", True)]}}, r"a reward in P\[0\]\[0\]"),
        ({0: 3}, "must be"),
    ],
)
def test_faults_are_named(table, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.Chain.from_gymnasium(table)
