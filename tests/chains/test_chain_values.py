"""A chain is a value, its rows have one builder, and runaway rules are refused."""

import copy
import functools
import pickle

import numpy as np
import pytest

import markovgames as mg
from markovgames import budget
from markovgames.chains.models import explore
from markovgames.chains.rows import rows_by_source
from rule_games import rules


@pytest.mark.parametrize(
    "clone", [lambda c: c, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_nothing_in_a_chain_can_be_changed(clone):
    game = rules(lambda state: mg.Choice(0, {"go": mg.Move("end", 1, 2, gold=3)}))
    chain = clone(explore(game))
    columns = [chain.weights, chain.duration, chain.rewards["gold"]]
    arrays = [chain.indptr, chain.indices, chain.choices.first, chain.choices.player]
    arrays += [
        chain.terminal,
        chain.totals,
        *(c.floats for c in columns),
        *(c.codes for c in columns),
    ]
    for array in arrays:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    for holder in (
        chain.rewards,
        chain.labels,
        chain.objective,
        chain.states,
        chain.choices.actions,
    ):
        with pytest.raises(TypeError):
            holder[0] = 0
    assert chain.states == (0, "end")
    assert mg.optimal_play(chain, maximize="gold").value == 3


def test_edges_in_any_order_are_sorted_into_rows():
    sources, action = np.array([2, 0, 2, 0, 2, 0]), np.array([1, 0, 0, 0, 1, 0])
    keep = np.array([True] * 5 + [False])
    rows = rows_by_source(
        3, sources, keep=keep, action=action, players=np.array([-1, 0, 1]), names="ab"
    )
    assert rows.order.tolist() == [1, 3, 2, 0, 4]
    assert rows.indptr.tolist() == [0, 2, 2, 3, 5]
    assert rows.choices.player.tolist() == [-1, -1, 1]
    assert rows.choices.actions == (None, None, "a", "b")


def test_round_off_below_zero_is_zero():
    game = rules(lambda state: {0: 0.8, "end": 0.2, "nonsense": 1 - 0.8 - 0.2})
    assert explore(game).states == (0, "end")
    assert mg.expected_time(game, exact=True).value == 5
    with pytest.raises(mg.MarkovGamesError, match="is negative"):
        explore(rules(lambda state: {0: 0.8, "end": 0.2, "nonsense": -1e-10}))


@pytest.mark.parametrize(
    ("start", "grow"),
    [(2, lambda x: x * x + 1), (0, lambda x: (x,)), ("a", lambda x: x + x), (0, lambda x: (x, x))],
)
def test_states_that_grow_are_refused(start, grow):
    with pytest.raises(mg.LimitError, match="keep growing"):
        explore(rules(lambda state: {grow(state): 1}, start=start))


def test_states_may_be_large():
    game = rules(lambda n: {"end" if n else tuple(range(50_000)): 1})
    assert mg.expected_time(game).value == 2


def test_too_many_states_point_to_simulate():
    with mg.limits(max_states=50), pytest.raises(mg.LimitError, match="50 states.*simulate"):
        explore(rules(lambda n: {n + 1: 1}))


@pytest.mark.parametrize(
    ("membership", "folder", "name"),
    [
        ("0::/jobs/7/step", "", "memory.max"),
        ("4:cpu,memory:/jobs/7/step", "memory", "memory.limit_in_bytes"),
    ],
)
def test_a_limit_on_a_nested_control_group_is_seen(tmp_path, membership, folder, name):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(membership + "\n")
    step = tmp_path / "sys/fs/cgroup" / folder / "jobs/7/step"
    step.mkdir(parents=True)
    (step / name).write_text("max\n")
    (step.parent / name).write_text("123456\n")
    assert budget.cgroup_limits(tmp_path) == [123456]


def test_copying_a_chain_leaves_the_class_of_its_game_alone():
    class Coin(mg.Game):  # as in a notebook, it cannot be imported by name
        start = 0

        def is_over(self, state):
            return state == 1

        def step(self, state):
            return self.tosses

        @functools.cached_property
        def tosses(self):
            return {0: 0.5, 1: 0.5}

        @mg.measure
        def score(self, state):
            return 10 * state

    rules = Coin.step
    chain = pickle.loads(pickle.dumps(mg.explore(Coin())))
    assert chain.measures["score"](1) == 10
    assert Coin.step is rules
