"""Rules that draw or keep something are refused wherever they do so, and memos are not."""

import dataclasses
import enum
import functools
import itertools
import random
import secrets
import threading
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

import markovgames as mg
from markovgames.rules.identity import compares_identity, require_equality
from markovgames.rules.side_effects import NondeterminismError, Snapshot
from markovgames.rules.states import CopiedStates
from rule_games import rules

GOAL, LATE = 600, 577


def walk(stride):
    """A walk that takes one square at a time, but for `stride()` squares from one late square."""
    return rules(lambda n: n + (stride() if n == LATE else 1), lambda n: n >= GOAL)


def counter():
    calls = 0

    def stride():
        nonlocal calls
        calls += 1
        return 1 + calls % 2

    return stride


class Lazy:
    @functools.cached_property
    def dice(self):
        return random.Random()

    def roll(self):
        return self.dice.randint(1, 6)


def once_only(seen):
    def stride():
        seen[0] += 1
        return 1 + (seen[0] == 1)

    return stride


def imported_inside():
    import random as chance

    return chance.Random().randint(1, 10**6)


@pytest.mark.parametrize(
    "stride",
    [
        lambda: random.randint(1, 6),
        lambda: 1 + (random.random() < 1e-9),
        lambda: 1 + int(np.random.random() < 1e-9),
        lambda dice=random.Random(1): 1 + (dice.random() < 1e-9),  # noqa: B008
        lambda dice=np.random.default_rng(1): int(dice.integers(1, 7)),  # noqa: B008
        lambda: int(np.random.default_rng().integers(1, 10**6)),
        lambda: 1 + secrets.randbelow(10**6),
        functools.cache(lambda: random.randint(1, 6)),
        functools.cache(lambda: random.Random().randint(1, 10**6)),
        itertools.count(1).__next__,
        Lazy().roll,
        counter(),
        once_only([0]),
        once_only(Counter()),
        once_only(np.zeros(1, int)),
        imported_inside,
    ],
)
def test_a_draw_or_a_count_in_one_late_state_is_refused(stride):
    with pytest.raises(NondeterminismError, match=f"in state {LATE} "):
        mg.expected_time(walk(stride))


def test_a_count_on_the_game_is_refused():
    class Counting(mg.Game):
        start = turns = 0

        def is_over(self, square):
            return square >= GOAL

        def step(self, square):
            self.turns += 1
            return square + 2 if self.turns % 3 == 0 else {square: 0.5, square + 1: 0.5}

    with pytest.raises(NondeterminismError, match="and then"):
        mg.expected_time(Counting())


def test_a_draw_in_a_payoff_or_in_a_subgame_is_refused():
    game = walk(lambda: 1)
    type(game).payoff = lambda self, square: random.random()
    with pytest.raises(NondeterminismError, match="payoff"):
        mg.optimal_play(game)
    turn = mg.subgame(walk(lambda dice=random.Random(): 1 + (dice.random() < 1e-9)))  # noqa: B008
    with pytest.raises(NondeterminismError, match="draw a random number"):
        mg.expected_time(rules(lambda _: turn, lambda n: n > 0))


def test_memos_tallies_and_seeded_boards_are_harmless():
    memo, calls = {}, Counter()

    class Board(mg.Game):
        start = 0

        @functools.cached_property
        def coins(self):
            return random.Random(7).choices(range(5), k=GOAL)

        def is_over(self, square):
            return square >= GOAL

        def step(self, square):
            calls[square] += 1
            return memo.setdefault(square, mg.Move(square + 1, gold=self.coins[square]))

    game = Board()
    assert mg.expected_reward(game, reward="gold").value == sum(game.coins)
    assert mg.expected_time(game, target=10).value == 10


def test_what_functools_caches_needs_no_second_look():
    stride = functools.cache(lambda n: random.Random(n).randint(1, 2))

    @dataclasses.dataclass(frozen=True)
    class Cached(mg.Game):
        start = 0
        goal = functools.cached_property(lambda self: GOAL)

        def is_over(self, square):
            return square >= self.goal

        def step(self, square):
            return square + stride(square)

        def play_once(self):
            return random.random()

    before = Snapshot(game := Cached())
    mg.explore(game)
    assert not before.is_in_doubt()


def test_draws_in_another_thread_are_not_the_rules():
    def stride():
        if not drawn:
            drawn.append(threading.Thread(target=random.random))
            drawn[0].start()
            drawn[0].join()
        return 1

    drawn = []
    assert mg.expected_time(walk(stride)).value == GOAL


class Sky(enum.Enum):
    CLEAR = 1


class Weather(NamedTuple):
    sky: str


@dataclasses.dataclass(frozen=True)
class Spot:
    tags: frozenset = dataclasses.field(default_factory=frozenset)


SUNNY, NOBODY = Weather("clear"), object()


def is_sunny(weather):
    return weather is SUNNY


@pytest.mark.parametrize(
    "function",
    [
        lambda s: s is None,
        lambda s: [s is not True, None is s],
        lambda s: s[0] is Sky.CLEAR,
        lambda s: Sky.CLEAR is s.sky,
        lambda s: type(s) is Weather,
        lambda s: s is NOBODY,
        lambda s: s == Spot(),
    ],
)
def test_an_is_on_what_has_no_copies_is_harmless(function):
    assert compares_identity(function) is None


@pytest.mark.parametrize(
    "function",
    [
        is_sunny,
        lambda s: s[0] is s[1],
        lambda s: s is (SUNNY if s else None),
        lambda s: id(s) == id(SUNNY),
        lambda s: any(is_sunny(each) for each in s),
        functools.partial(functools.cache(is_sunny)),
        lambda s, tests={"sun": [is_sunny]}: tests["sun"][0](s),
    ],
)
def test_any_other_is_is_found(function):
    assert compares_identity(function)[0] == __file__
    require_equality(function, mg.explore(walk(lambda: 1), trace=False).states, "target")
    with pytest.raises(mg.MarkovGamesError, match=r"target function .* compare with =="):
        require_equality(function, CopiedStates([SUNNY]), "target")


def test_only_code_that_a_game_runs_counts():
    class Hike(mg.Game):
        nobody = NOBODY

        def is_over(self, state):
            return state is self.nobody

        def report(self):
            return is_sunny(self)

    class Measured(Hike):
        @mg.measure
        def fine(self, state):
            return self.report()

    assert compares_identity(Hike()) is None
    assert compares_identity(Measured()) == (__file__, is_sunny.__code__.co_firstlineno + 1)


class Pawn(NamedTuple):
    square: int

    def onward(self):
        stride = random.randint(1, 2) if self.square == LATE else 1
        return mg.Move(self._replace(square=self.square + stride))


class PawnWalk(mg.Game):
    """Its rules never name the class of its states."""

    start = Pawn(0)

    def is_over(self, pawn):
        return pawn.square >= GOAL

    def step(self, pawn):
        return pawn.onward()


class Odometer(NamedTuple):
    square: int
    calls = itertools.count()

    def onward(self):
        stride = 1 + next(self.calls) % 2 if self.square == LATE else 1
        return mg.Move(self._replace(square=self.square + stride))


@pytest.mark.parametrize("start", [None, Odometer(0), {Odometer(0): 1}])
def test_methods_of_a_state_that_draw_or_count_are_refused(start):
    with pytest.raises(NondeterminismError):
        mg.explore(PawnWalk(), start)
