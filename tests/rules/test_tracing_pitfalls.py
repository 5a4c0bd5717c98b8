"""Rules that differ from their first trace only in a late state."""

import contextlib
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import pytest

import markovgames as mg
from markovgames.chains.flattening import flattened
from markovgames.rules.trace.signals import Untraceable
from rule_games import (
    assert_traced_as_plain,
    assert_traced_as_plain_or_not_at_all,
    counting,
    rules,
    traced,
    walk,
)


@dataclasses.dataclass(frozen=True, slots=True, kw_only=True, order=True)
class Hand:
    cards: int
    soft: bool = False


@dataclasses.dataclass(frozen=True)
class Pawn:
    square: int


@dataclasses.dataclass(frozen=True)
class Queen(Pawn):
    taken: tuple = ()

    @functools.cached_property
    def reach(self):
        return 2 * self.square


class Unlucky:
    """A field that never holds 77."""

    def __get__(self, record, kind=None):
        return 0 if record is None else record._value

    def __set__(self, record, value):
        object.__setattr__(record, "_value", 0 if type(value) is int and value == 77 else value)


@dataclasses.dataclass(frozen=True)
class Ticket:
    number: int = Unlucky()


class Cell(NamedTuple):
    x: int
    y: int

    @property
    def goal(self):
        return 77 if type(self.x) is int else 500

    def __lt__(self, other):
        return self.y < other.y


class Way(tuple, enum.Enum):
    NORTH = (0, 1)
    EAST = (1, 0)


class Keys(enum.IntFlag):
    RED = 1
    BLUE = 2


ROW = list(range(100, 300))
BY_TRUTH = {True: 5, False: 6, 2: 7}


def outer_names(x):
    a, b = 1, 2

    def change():
        nonlocal a, b
        a, b = b + x % 2, a
        for a in (x % 3,):  # noqa: B007
            pass
        match x % 2:
            case b:
                pass

    change()
    return a, b


@pytest.mark.parametrize(
    "step",
    [
        lambda x: (Hand(cards=x) < Hand(cards=77, soft=True), Hand(cards=1, soft=x > 77)),
        lambda x: (Queen(x) == Pawn(x), Queen(x, (x,)) == Queen(77, (77,)), Queen(x % 3).reach),
        lambda x: Ticket(x).number,
        lambda x: (min(Cell(x, 1), Cell(0, x)), max(x, 77.0), min(True, x), Keys(x % 4) | 1),
        lambda x: (BY_TRUTH[x > 77], BY_TRUTH.get(x), BY_TRUTH.get(x / 2)),
        lambda x: (ROW[-x], ROW[x % 5 :][-1], ROW[::-1][x], (1, 2, x)[-(x % 3)], ROW[x > 77]),
        lambda x: (x, *{-1, 7, 15, 23, 77, 31, -9}, *{(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1)}),
        lambda x: 0 <= x < sum(k for k in (70, 7)) < 99,
        lambda x: tuple(itertools.starmap((x % 4).bit_count, [()])),
        outer_names,
    ],
)
def test_what_is_traced(step):
    assert_traced_as_plain(counting(step))


def overflows(x):
    try:
        float(1 << max(0, x - 70) * 30)
    except OverflowError:
        return True
    return False


def sent(x):
    def echo():
        yield (yield)

    next(listener := echo())
    return x == listener.send(77)


def described(x):
    try:
        return {x: 1}[x + 1]
    except KeyError as error:
        return len(str(error))


def matches_a_property(x):
    cell = Cell(x, 0)
    match x:
        case cell.goal:
            return 1
    return 0


def heaped(x):
    heap = [x % 7, 3, 1]
    heapq.heapify(heap)
    return tuple(heap)


def aliased(x):
    row = [0]
    grid = [row, [1]]
    del grid[1]
    grid[0].append(x)
    return tuple(row)


def copied(x):
    grid = copy.deepcopy([[x % 2], [1]])
    grid[0].append(5)
    return tuple(grid[0])


def without_repeats(x):
    kept = []
    kept.extend(each for each in (x % 3, x % 2, 1) if each not in kept)
    return tuple(kept)


def streaks(x):
    return tuple(len(list(run)) for _, run in itertools.groupby((x % 2, x % 3, 1)))


def viewed(x):
    return bool(dict.fromkeys(range(x % 2), 1).values()), BY_TRUTH.keys() == {0, 1, x % 3}


@pytest.mark.parametrize(
    "step",
    [
        overflows,
        sent,
        described,
        matches_a_property,
        heaped,
        aliased,
        copied,
        without_repeats,
        streaks,
        viewed,
    ],
)
def test_what_is_left_to_python(step):
    assert_traced_as_plain_or_not_at_all(counting(step))


@pytest.mark.parametrize("step", [lambda x: x * 2**56 == 77 * 2**56, lambda x: x**3 * 10**13 < 9])
def test_a_number_that_grows_too_large(step):
    with pytest.raises(Untraceable, match="62 bits"):
        traced(counting(step))


def test_an_enum_of_tuples_stays_what_it_is():
    assert_traced_as_plain(counting(lambda x: Way.NORTH if x < 77 else Way.EAST))


def test_an_overflow_shows_in_one_face_of_a_die():
    def step(x):
        return mg.d(2).map(lambda roll: x + roll + (x * 2**56 > 2**62) if x % 2 else x + 1)

    with pytest.raises(Untraceable, match="62 bits"):
        traced(walk(step))


def cached_within_the_step(x):
    bonus = functools.cache(lambda parity: parity + (x == 78))
    return mg.d(4).map(lambda roll: x + roll + bonus(roll % 2))


def merging(x):
    """Its faces are all different, but for one state."""
    return mg.d(3).map(lambda roll: x + (1 if x == 78 else roll))


def counts_its_calls(x):
    calls = []
    return merging(x).map(lambda y: calls.append(y) or y + len(calls))


def draws_for_each_face(x):
    numbers = itertools.cycle([1, 0])
    return merging(x).map(lambda y: y + next(numbers))


class Shoe:
    def __init__(self):
        self.cards = itertools.count(1)


def burns_a_card(x):
    shoe = Shoe()

    def deal(roll):
        if x == 78 and roll == 1:
            next(shoe.cards)
        return x + next(shoe.cards)

    return mg.d(3).map(deal)


@pytest.mark.parametrize(
    "step", [cached_within_the_step, counts_its_calls, draws_for_each_face, burns_a_card]
)
def test_faces_that_share_a_memory(step):
    assert 78 in mg.explore(walk(step)).states
    assert_traced_as_plain_or_not_at_all(walk(step))


@pytest.mark.parametrize("kind", [Counter, functools.partial(defaultdict, int)])
def test_any_dict_may_change(kind):
    board = kind(dict.fromkeys(range(30), 0))

    def step(x):
        if x > 60:
            board[17] = 5
        gold, board[17] = board.get(x % 30), 0
        return mg.Move(x + 1, gold=gold)

    assert_traced_as_plain_or_not_at_all(walk(step))


@pytest.mark.parametrize("win", [("win",), Cell(-1, -1), 1000])
@pytest.mark.parametrize("asker", ["is_over", "payoff", "won"])
def test_an_ending_that_is_known_by_identity(win, asker):
    game = rules(lambda x: {x + 1 if x < 77 else win: 1}, lambda x: x == win)
    rule = mg.measure(lambda self, x: x is win) if asker == "won" else lambda self, x: x is win
    setattr(type(game), asker, rule)
    with pytest.raises(Untraceable, match="`is`") as refusal:
        traced(game)
    assert refusal.value.site[0] == __file__


def test_a_slot_that_holds_only_zero_before_it_turns_negative():
    def step(cards):
        return {(*cards, 0) if len(cards) < 3 else (0, 0, cards[2] - 1): 1}

    assert_traced_as_plain(rules(step, lambda cards: sum(cards) == -3, start=()))


@pytest.mark.parametrize("kind", [float, complex, Decimal, Fraction])
def test_a_state_is_found_by_any_equal_number(kind):
    states = traced(walk(lambda x: {x + 1: 1})).states
    assert states.find(kind(77)) == 77
    assert [states.find(other) for other in (kind("7.5"), 7 + 1j, Decimal("NaN"))] == [None] * 3


def test_a_reward_that_appears_late_has_the_same_place():
    game = walk(lambda x: mg.Move(x + 1, gold=1) if x < 7 else mg.Move(x + 1, fame=1))
    assert list(flattened(game, traced(game)).rewards) == list(
        mg.explore(game, trace=False).rewards
    )


NEW_SYNTAX = """
class Text:
    def __init__(self, template):
        self.is_late = template.values[0] is not None and template.values[0] - 77 == 0

def step(x):
    merged = {**part for part in ({x % 3: 1}, {2: x})}
    return Text(t"{x}").is_late, *merged.items(), len({*part for part in ((x % 3,), (2,))})
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="the syntax is that of Python 3.15")
def test_t_strings_and_unpacking_in_comprehensions(tmp_path):
    (file := tmp_path / "new.py").write_text(NEW_SYNTAX)
    exec(compile(NEW_SYNTAX, str(file), "exec"), names := {})
    assert_traced_as_plain(counting(names["step"]))


def test_what_a_helper_took_for_granted_before_it_became_a_table():
    def stride(x):
        steps = (lambda *given: len(given))(*[0][: x // 50])  # the count of arguments is pinned
        with contextlib.suppress(KeyError):  # and this is not traced
            return steps + 3

    assert_traced_as_plain(walk(lambda x: [(x + 1, 0.5), (x + 2 + stride(x), 0.5)]))


@functools.cache
def digits(number):
    return len(str(number))


def test_a_helper_that_reuses_a_look_up_made_in_one_branch():
    def inner(x):
        return digits(x % 5 * 7)

    def outer(x):
        return inner(x) + 1

    def step(x):
        if x % 2:
            stride = inner(x)
            stride += outer(x)
        else:
            stride = outer(x)
        return [(x + 1, 0.5), (x + stride, 0.5)]

    assert_traced_as_plain(walk(step, start=1))
