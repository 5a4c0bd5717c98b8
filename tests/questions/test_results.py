"""Results are values: they copy, pickle, turn into arrays, and do not change with their game."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction as F
from typing import NamedTuple

import numpy as np
import pytest

import markovgames as mg
from markovgames.questions.posing import cache, query
from markovgames.questions.table import QUESTIONS
from oracle import graph

GOAL = 3
ARITHMETICS = [{}, {"exact": True}, {"modulus": 1009}]
COPIES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


@dataclass
class Climb(mg.Game):
    """Each step up takes two tries on average."""

    top: int = 5
    start = 0

    def is_over(self, height):
        return height >= self.top

    def step(self, height):
        return height + mg.Die([0, 1])


class SolvedClimb(Climb):
    @mg.solver("twice")
    def twice(self):
        return 2 * self.top


def walk():
    return graph({i: {i - 1: F(1, 2), i + 1: F(1, 2)} for i in (1, 2, 3)}, start=1)


def queue(size):
    rows = {k: {max(k - 1, 0): 0.9, min(k + 1, size - 1): 0.1} for k in range(size)}
    return graph(rows)


@pytest.mark.parametrize("kind", [Climb, SolvedClimb])
def test_changing_the_game_changes_no_result(kind):
    game = kind()
    result = mg.expected_time(game)
    game.top = 50
    assert (result.value, result[1], result[-2]) == (10, 8, 14)


def test_changing_the_target_changes_no_result():
    target = {3}
    result = mg.expected_time(Climb(), target=target)
    target.add(1)
    assert (result.value, result[-2]) == (6, 10)


def test_a_change_that_no_copy_escapes_is_refused(monkeypatch):
    result = mg.expected_time(Climb(), target=lambda height: height == GOAL)
    monkeypatch.setitem(globals(), "GOAL", 4)
    assert result[1] == 4
    with pytest.raises(mg.MarkovGamesError, match="has changed"):
        result[-2]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("options", ARITHMETICS)
def test_copies_are_whole(duplicate, options):
    for game in (Climb(), SolvedClimb()):
        result = duplicate(mg.expected_time(game, **options))
        assert (result.value, result[1], result[-2]) == (10, 8, 14)
    assert duplicate(mg.expected_visits(Climb(2), **options)) == {0: 2, 1: 2}
    assert duplicate(mg.expected_visits(Climb(3), by=lambda h: h % 2, **options)) == {0: 4, 1: 2}
    comparison = duplicate(mg.compare(Climb(), **options))
    assert comparison.agree and comparison.rows["generic"].value == 10


def test_what_cannot_be_pickled_is_left_behind():
    class Place(NamedTuple):
        name: str

    here, there = Place("here"), Place("there")
    result = COPIES[2](mg.expected_time(graph({here: {here: 0.5, there: 0.5}}, start=here)))
    assert result.value == 2
    with pytest.raises(mg.MarkovGamesError, match="ask the game again"):
        result[there]
    assert COPIES[2](mg.expected_time(Climb(), target=lambda height: height == 2))[1] == 2


def test_a_result_with_no_start_pickles():
    result = COPIES[2](mg.expected_time(mg.Chain.from_matrix([[0.5, 0.5], [0, 1]])))
    assert result[0] == 2
    with pytest.raises(mg.MarkovGamesError, match="no start"):
        float(result)


def test_threads_share_a_chain():
    size = 300
    chain = mg.Chain.from_matrix(
        [
            [0.5 * (abs(i - j) == 1 and 0 < i < size) for j in range(size + 1)]
            for i in range(size + 1)
        ]
    )
    starts = [10, 150, 10, 290] * 4
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda start: mg.expected_time(chain, start).value, starts))
    assert values == pytest.approx([start * (size - start) for start in starts], rel=1e-12)


def test_results_turn_into_arrays():
    result = mg.expected_time(walk(), given=4)
    by_state = dict(zip(result.states, result.to_numpy()))
    assert math.isnan(by_state.pop(0)) and by_state == pytest.approx({1: 5, 2: 4, 3: 7 / 3, 4: 0})
    exact = mg.expected_visits(walk(), exact=True)
    assert exact.states == (1, 2, 3) and np.asarray(exact).tolist() == [F(3, 2), 1, F(1, 2)]
    assert exact.to_numpy(float).dtype == float
    times = mg.expected_time(walk(), exact=True)
    assert np.asarray(times, float).tolist() == [times[state] for state in times.states]


def test_results_turn_into_series():
    pytest.importorskip("pandas")

    class Cell(NamedTuple):
        x: int
        y: int

    assert mg.expected_time(walk()).to_pandas().to_dict() == {0: 0, 1: 3, 2: 4, 3: 3, 4: 0}
    G = graph({Cell(0, 0): {Cell(0, 1): 0.25, Cell(1, 1): 0.75}}, start=Cell(0, 0))
    endings = mg.absorption_probabilities(G).to_pandas()
    assert endings.groupby("y").sum()[1] == 1 and endings[1, 1] == 0.75


@pytest.mark.parametrize("work", [10**10, 10**4], ids=["solved again", "too large for that"])
def test_entries_below_the_range_of_floats_read_as_tiny(work):
    with mg.limits(max_work=work):
        shares = mg.stationary_distribution(queue(400))
    assert shares[399] == 5e-324
    assert shares[100] == pytest.approx(8 / 9 * 9.0**-100, rel=1e-12)
    if work > 10**4:
        assert sum(k * p for k, p in shares.items()) == pytest.approx(0.125, rel=1e-13)
        assert shares[320] == pytest.approx(float(F(8, 9**321)), rel=1e-12)
        assert 0 < shares.absolute_error_bound < 1e-9


def test_grouping_adds_up_with_a_bound():
    parity = mg.stationary_distribution(queue(400), by=lambda k: "odd" if k % 2 else "even")
    assert list(parity) == ["even", "odd"] and abs(parity["odd"] - 0.1) <= parity.error_bound
    far = mg.stationary_distribution(queue(400), by=lambda k: k > 380)
    assert far[True] == 5e-324
    trapped = graph({0: {1: 0.5, 2: 0.5}, 2: {3: 1}, 3: {2: 1}})
    assert mg.expected_visits(trapped, by=bool) == {False: 1, True: math.inf}


@pytest.mark.parametrize(
    "by, message",
    [("winner", "unknown measure"), (3, "name or a function"), (lambda s: 1 / s, "in state 0")],
)
def test_a_bad_measure_is_named(by, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.absorption_probabilities(walk(), by=by)


@pytest.fixture
def factored(monkeypatch):
    """The systems that get factored."""
    made, system = [], query.System
    monkeypatch.setattr(query, "System", lambda *parts: made.append(1) or system(*parts))
    return made


def test_a_chain_keeps_its_factors_for_the_next_question(factored):
    chain = mg.Chain.from_matrix([[0.25, 0.25, 0.5], [0.5, 0, 0.5], [0, 0, 1]])
    assert mg.expected_time(chain, 0).value == 2
    assert sum(mg.expected_visits(chain, 0).values()) == pytest.approx(2)
    assert mg.expected_reward(chain, 0, reward="duration").value == 2
    assert len(factored) == 1
    assert mg.expected_time(chain, 0, [1, 2]).value == pytest.approx(4 / 3)
    assert len(factored) == 2


def test_what_is_kept_stays_within_the_memory_limit():
    chain = mg.Chain.from_matrix([[1]])
    with mg.limits(max_memory=1000):
        for key in "aba":
            assert cache.remembered(chain, key, lambda: "first", lambda _: 100) == "first"
        cache.remembered(chain, "c", lambda: "first", lambda _: 100)
        again = [cache.remembered(chain, key, lambda: "second", lambda _: 0) for key in "ab"]
    assert again == ["first", "second"]


def test_every_question_in_the_table_is_public():
    assert all(getattr(mg, name) is question.ask for name, question in QUESTIONS.items())


def test_comparing_two_games_says_what_to_call():
    with pytest.raises(mg.MarkovGamesError, match="mg.sweep"):
        mg.compare(Climb(), Climb(6))
