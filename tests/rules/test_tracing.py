"""Traced rules give the chain of the plain rules, or step aside."""

import bisect
import contextlib
import dataclasses
import enum
import functools
import itertools
import math
import operator
import pickle
import random
from collections import Counter, defaultdict
from fractions import Fraction as F
from typing import NamedTuple

import numpy as np
import pytest

import markovgames as mg
from markovgames.chains import from_rules, pacing, plain
from markovgames.chains.flattening import flattened
from markovgames.chains.inspection import explained, program_text
from markovgames.chains.models import as_chain, explore, is_rules
from markovgames.plugins.finding import registered
from markovgames.rules.states import After
from markovgames.rules.trace.signals import Untraceable
from markovgames.spaces.packed import PackedStates
from rule_games import (
    END,
    assert_traced_as_plain,
    assert_traced_as_plain_or_not_at_all,
    blocks_in,
    contents,
    counting,
    largest_table,
    rules,
    traced,
    walk,
)


@pytest.fixture
def eager(monkeypatch):
    """Makes `explore` trace even a small game."""
    monkeypatch.setattr(plain, "BATCH_MOVES", 16)
    monkeypatch.setattr(from_rules, "is_large", lambda plain: len(plain.states) > 20)
    monkeypatch.setattr(pacing._Race, "_may_go_on", lambda self, hoped=0: True)
    monkeypatch.setattr(pacing, "LEAST", math.inf)


@pytest.mark.parametrize("name", sorted(registered()))
def test_every_bundled_game(name):
    smaller = {"pig": {"goal": 12}, "shut_the_box": {"tiles": 5}, "ur": {"pieces": 1}}
    smaller |= {"farkle": {"goal": 100}, "goofspiel": {"cards": 3}}
    if name != "yahtzee_full" and is_rules(game := mg.load(name, **smaller.get(name, {}))):
        assert_traced_as_plain(game)


class Health(NamedTuple):
    hero: int
    ogre: int = 3

    @property
    def total(self):
        return self.hero + self.ogre if type(self.hero) is int else 0

    def hit(self, damage):
        return self._replace(hero=max(0, self.hero - damage))


@dataclasses.dataclass(frozen=True)
class Square:
    x: int
    flag: bool = False


class Phase(enum.Enum):
    ROLL = 1
    MOVE = 2


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 1


SQUARES = [k * k for k in range(200)]
JUMPS = {k: 3 * k + 1 for k in range(0, 100, 7)}
NAMES = {k: ("odd", "even")[k % 2] for k in range(-5, 60)}
HOLES = {(k, k % 5) for k in range(0, 90, 3)}
TERRAIN = np.array([[0.0, -0.0, 2.5], [2.5, 1.0, 0.0]] * 40)


def guarded_division(x):
    try:
        return 100 // (x - 77)
    except ZeroDivisionError:
        return -1


def guarded_lookup(x):
    try:
        return JUMPS[x] + SQUARES[3 * x]
    except (KeyError, IndexError):
        return 0


def matched(x):
    match x % 7, x > 100:
        case (0 | 1, _):
            return x
        case (rest, late) if late:
            return -rest
    return 5


def swapped(x):
    entries = [x, 50, -x]
    entries[0], entries[2] = entries[2], entries[0]
    entries[1] += x
    entries += [x % 3]
    entries.sort(reverse=True)
    first, *rest = entries
    return first, tuple(rest)


def tallied(x):
    counts = defaultdict(int)
    for key in (x % 3, x % 2, 1):
        counts[key] += x
    return tuple(counts.items()), len(counts), counts.get(2, 7), 0 in counts


def looped(x):
    left = abs(x) % 4
    while left and (x := x + 2) < 500:
        left -= 1
    return x


FEW_PATHS = [
    lambda x: (x // 7, x % -7, -x // 3, divmod(x, 5), x >> 2, x << 3, ~x, x ^ 5, x & -4, x | 9),
    lambda x: (x**3, 2 ** (x % 9), x >> 100, abs(x), +x, x.bit_count(), 7 - x, x - x),
    lambda x: (x > 3, (x > 3) + 1, (x > 3) & (x < 9), (x > 3) | 2, not x, -(x > 0), abs(x > 0)),
    lambda x: (round(x / 4), int(x / -3), math.floor(x * 0.1), math.ceil(x * 0.7), round(x)),
    lambda x: (x * 0.1 + 0.2 == 0.5, x / 10 <= 0.3, x < math.inf, x < 10**30, x == 2.0, x / 2 != 4),
    lambda x: (min(x, 50), max(x, 3, -x), min(x > 4, 1), sum([x, x > 2], 5), math.prod((x, 2))),
    lambda x: (
        x and 5,
        x or 5,
        x > 3 and x < 9,
        3 < x <= 2 * x - 9,
        x > 7 or None,
        0 if x else "no",
    ),
    lambda x: (type(x) is int and x == 77, isinstance(x, int | str) and x == 78, x is None),
    lambda x: ((x > 70) is True, type(x > 1) is bool, isinstance(x / 2, float), x is not False),
    lambda x: (SQUARES[x], JUMPS.get(x, x), x in JUMPS, NAMES.get(x), (x, x % 5) in HOLES),
    lambda x: (x in (1, 2, 77), x in {5, 99}, x not in range(4, 80), x in SQUARES, "abc"[x % 3]),
    lambda x: ((x, 2) < (77, x), (x, 1) == (77, True), [x] == (x,), (x, "a") != (5, "a")),
    lambda x: (*sorted((x, 50, 100 - x)), max((x, -x), key=abs), (x, 4, x).count(4)),
    lambda x: (any(x == k for k in (7, 77)), all([x, x - 77]), tuple(range(x, x + 5, 2))),
    lambda x: (F(x, 3) + F(1, 2) > 20, F(1, 4) * x == 19, F(5, x + 30) < F(1, 9)),
    lambda x: (Health(x).hit(3), Health(x).total, dataclasses.replace(Square(x), flag=x > 9)),
    lambda x: (Phase.ROLL if x % 2 else Phase.MOVE, Level(x % 2), frozenset({x % 3}), x % 2 / 2),
    lambda x: tuple(map(functools.partial(min, x), (3, 77))) + tuple(zip((x,), "a")),
    lambda x: (True, 1, 1.0, F(1), Level.HIGH, np.int64(1))[x % 6],
    lambda x: (*map(operator.add, (x, 2), (1, x)), operator.le(x, 77), operator.mod(5, x + 30)),
    lambda x: (functools.reduce(operator.xor, [x, 3, x + 1]), *itertools.accumulate([x, 2, x])),
    lambda x: (bin(x).count("1"), bin(x % 3).count("0"), bin(x % 3)[2:], *reversed(bin(x % 2))),
    lambda x: (bisect.bisect([0, 50, 50, 77], x), bisect.bisect_left((0.5, 50, 77), x)),
    lambda x: (x, repr(TERRAIN[x % 80, x % 3]), repr(TERRAIN[x % 2][x % 3]), TERRAIN[x % 2 - 1, 2]),
    guarded_division,
    guarded_lookup,
    matched,
    swapped,
    tallied,
    looped,
]


@pytest.mark.parametrize("step", FEW_PATHS)
def test_pythons_meaning_is_kept_without_pinning_the_state(step):
    assert blocks_in(assert_traced_as_plain(counting(step))) < 12


@functools.cache
def remembered(x):
    return x * x


def suppressed(x):
    with contextlib.suppress(TypeError):
        return x


def caught(x):
    try:
        return len(x)
    except TypeError:
        return 0


def by_type(x):
    match x:
        case int(77):
            return 1
        case bool():
            return 2
    return 3


class Box:
    def __init__(self, content):
        self.content = content

    def __radd__(self, other):
        return type(other) is int and other == 77


@pytest.mark.parametrize(
    "step",
    [
        lambda x: (str(x), f"{x:03}", "%d" % x, hash(x), x.bit_length()),  # noqa: UP031
        lambda x: (remembered(x), math.isqrt(abs(x)), round(x, -1), 0.99**x, x // 0.3),
        lambda x: (len({x, 77}), len({y for y in (x, 5)}), Counter([x, 77])[77]),  # noqa: C416
        lambda x: (
            x + Box(1),
            Box([x]).content[0],
            int(np.arange(200)[x]),
            bin(x),
            (x + 2**70) % 5,
        ),
        lambda x: next(itertools.dropwhile(lambda y: y < x // 20, range(9))),
        by_type,
        suppressed,
        caught,
        lambda x: range(x),
    ],
)
def test_other_code_sees_only_real_values(step):
    assert_traced_as_plain(counting(step))


def accumulated(x):
    outcomes = {}
    for roll in range(1, 5):
        square = min(x + roll, END)
        outcomes[square] = outcomes.get(square, 0) + 0.25
    return outcomes


def yielded(x):
    yield x + 1, F(x, 200)
    yield mg.Move(x + 2, 1 - F(x, 200), x % 3, gold=x / 7, keys=x > 5)


def nested(x):
    def choose(roll):
        again = mg.d(2).map(lambda more: mg.Choice(1, {more: mg.Move(x + more, gold=roll)}))
        return mg.Choice(0, {"go": mg.Move(x + roll), (x, "again"): again}) if roll > 1 else x + 1

    return mg.d(3).map(choose)


@pytest.mark.parametrize(
    "step",
    [
        lambda x: {x + 1: 0.25, x + 2: "3/4", -1: 0},
        lambda x: {x + 1: 0.5, x + 1 + x % 2: 1 - x % 2 / 2},  # where keys meet, the last one wins
        lambda x: {**{x + k: F(1, 4) for k in (1, 2)}, END + 5: 0.5},
        lambda x: [(x + 1, 0.8), (x + 2, x % 2 * 0.2), (-5, 1 - 0.8 - 0.2), (x, ~x % 2 * 0.2)],
        lambda x: [(x + 1, x % 2), (x + 2, 1 - x % 2), (x + 1, 0 * x)],
        lambda x: x + mg.d(6) + mg.d(4),
        lambda x: mg.d(6).map(lambda roll: min(x + roll, END)),
        lambda x: (x + mg.d(6)).map(lambda y: y + 2 * (y % 2)).map(lambda y: mg.d(2) + y),
        lambda x: mg.Die([x + 1, x + 1 + x % 2, END]),
        lambda x: (20 @ mg.d(6)).map(lambda roll: x + 1 + roll % 2 * (x % 2)),
        lambda x: [
            mg.Move(y, p, gold=1) for y, p in mg.d(3).map(lambda r: x + min(r, 1 + x % 3)).items()
        ],
        lambda x: mg.d(4).map(lambda roll: mg.Move(x + roll, gold=x * roll) if roll > 2 else x + 1),
        lambda x: (mg.d(3) * (x % 2)).map(lambda roll: mg.Choice(0, {roll: mg.Move(x + 1)})),
        lambda x: mg.Choice(x % 3, {x: {x + 1: 1}, 77: mg.Choice(0, {"on": mg.Move(x + 2)})}),
        lambda x: mg.Move(x + 1, gold=0.5 if x % 2 else 0, fame=0.5 if x % 3 else x),
        lambda x: [(x + 1, 0.5 if x % 2 else 1), (x + 2, 0.5 if x % 2 else 0)],
        lambda x: x + mg.d(6 if x < 70 else 4),
        accumulated,
        yielded,
        nested,
    ],
)
def test_every_form_of_step(step):
    assert blocks_in(assert_traced_as_plain(walk(step))) < 12


def land(x, roll):
    if (x >> roll) % 2:
        return x + 1
    if x % (roll + 1) == 0:
        return x + mg.d(roll)
    return mg.Move(x + 2, gold=roll) if roll < 3 else mg.Choice(0, {roll: mg.Move(x + roll)})


def test_the_branches_of_a_dies_faces_do_not_multiply():
    game = walk(lambda x: mg.d(6).map(lambda roll: land(x, roll)))
    assert blocks_in(assert_traced_as_plain(game)) == 2
    choosing = walk(lambda x: mg.Choice(0, {name: game.step(x) for name in "ab"}))
    assert blocks_in(assert_traced_as_plain(choosing)) == 2


def affecting(x, how):
    taken, seen, counts, total = [], set(), itertools.count(), 0

    def face(roll):
        nonlocal total
        if (x >> roll) % 2:
            if how == "name":
                total += 1
            else:
                {"list": taken.append, "set": seen.add}[how](roll)
        return x + 1 + len(taken) + len(seen) + total

    def counted(roll):
        if (x >> roll) % 2:
            for _ in counts:
                break
        return x + 1 + next(counts)

    def failing(roll):
        return x + 1 + 1 // ((x >> roll) % 4)

    try:
        return mg.d(3).map({"iterator": counted, "error": failing}.get(how, face))
    except ZeroDivisionError:
        return {x + 2: 1}


@pytest.mark.parametrize("how", ["list", "set", "name", "iterator", "error"])
def test_faces_that_affect_each_other(how):
    assert_traced_as_plain_or_not_at_all(walk(lambda x: affecting(x, how)))


@pytest.mark.parametrize(
    "then",
    [
        lambda x, die: die.map(lambda y: y + 1 if y % 2 else mg.Move(y)),
        lambda x, die: die + mg.d(2),
        lambda x, die: {x + len(die): 1},
        lambda x, die: mg.d(2).map(lambda roll: die if x % (roll + 1) else x + 1),
        lambda x, die: mg.d(2).map(
            lambda roll: (7 @ mg.d(5 + 2 * roll)) + die if x % 50 == 7 else die
        ),
    ],
)
def test_a_die_with_branches_that_is_used_further(then):
    def step(x):
        return then(x, mg.d(3).map(lambda roll: x + len(range(1 + (x >> roll) % 2))))

    assert_traced_as_plain(walk(step))


BOARD = [0] * 30


def place(piece):
    BOARD[5] = piece


def made_and_undone(x):
    if 60 < x < 100:
        place(7)
    gold = BOARD[x % 30]
    place(0)
    return mg.Move(x + 1, gold=gold)


def left_for_the_next_face(x):
    def face(roll):
        if roll == 1 and x > 60:
            place(7)
        return x + 1 + BOARD[5]

    die = mg.d(2).map(face)
    place(0)
    return die


class Deck:
    drawn = 0

    @property
    def top(self):
        self.drawn += 1
        return 1


def drawn_in_one_arm(x):
    deck = Deck()
    card = deck.top if x > 100 else 0
    return mg.Move(x + 1, gold=card + deck.drawn * (x == 77))


@pytest.mark.parametrize("step", [made_and_undone, left_for_the_next_face, drawn_in_one_arm])
def test_effects_within_one_step(step):
    assert_traced_as_plain_or_not_at_all(walk(step))


def test_rules_are_not_cut_off_before_they_undo_a_change(eager):
    stack = []

    def step(x):
        stack.append(1)
        gold = len(stack) + x * 2**56 % 3
        stack.pop()
        return mg.Move(x + 1, gold=gold)

    expected = contents(explore(walk(step), trace=False))
    assert contents(explore(walk(step))) == expected and not stack


@pytest.mark.parametrize("stop", [50, {7, 50}, set(range(40, 99)), lambda x: x % 50 > 44])
def test_targets_are_traced(stop):
    asked = stop if callable(stop) else (stop if type(stop) is set else {stop}).__contains__
    assert blocks_in(assert_traced_as_plain(walk(lambda x: x + mg.d(3)), asked)) <= 3


def test_wide_and_negative_states():
    def step(state):
        n = state[0]
        return {(n + 1, -(n**7), n**7, n * 2**40): 0.5, (n + 1, -n): 0.5}

    assert blocks_in(assert_traced_as_plain(rules(step, lambda s: s[0] == END, (0,)))) < 9


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda x: x * 2**56 % 1000, "62 bits"),
        (lambda x: (x + 30) ** 8 * 90 % 1000, "62 bits"),
        (lambda x: (1 << x + 20) % 1000, "62 bits"),
        (lambda x: x * 2**47 * 1.0 == 2**53, "as a float"),
        (lambda x: x + 200 is x + 200, "`is`"),
        (lambda x: id(x) > 0, "`id`"),
    ],
)
def test_what_cannot_be_replayed_runs_in_plain_python(eager, step, reason):
    game = counting(step)
    with pytest.raises(Untraceable, match=reason):
        traced(game)
    chain = explore(game)
    assert not chain.exploration.traced
    assert contents(chain) == contents(explore(game, trace=False))


@pytest.mark.parametrize(
    "step",
    [
        lambda x: {x + 1: 1 + 0 * (1 // (x - 111))},
        lambda x: {x + 1 + 0 * SQUARES[2 * x]: 1},
        lambda x: {x + 1 + 0 * (1 << 100 - x) % 2 if x > 90 else x + 1: 1},
        lambda x: {x + 1: 0.5, x + 2: 0.5 + (x == 111)},
        lambda x: {x + 1: 1 + F(x == 111, 10**15)},
        lambda x: {x + 1: 1} if x != 111 else {x + 1: "1/2"},
        lambda x: {x + 1: 1 - (110 - x) / 200, x + 2: (110 - x) / 200},
        lambda x: mg.Move(x + 1, 1, 110 - x),
        lambda x: mg.Move(x + 1, gold="none" if x == 111 else 0),
        lambda x: {x + 1: 1} if x != 111 else None,
        lambda x: (mg.d(2).map(lambda roll: roll // (x - 111)), {x + 1: 1})[1],
    ],
)
def test_a_late_error_is_the_users_own(eager, step):
    messages = []
    for trace in (True, False):
        with pytest.raises(mg.MarkovGamesError, match="state 1(0[01]|11)") as error:
            explore(walk(step), trace=trace)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_the_users_objects_stay_clean(eager):
    memo, log, calls = {}, [], 0

    class Keeper(mg.Game):
        start = 0

        def is_over(self, x):
            return x >= END

        def step(self, x):
            nonlocal calls
            calls += x % 2
            self.__last = [x % 3]
            self.__last.append(x % 2)
            log.append((x % 2, lambda: x % 3))
            if x // 30 not in memo:
                memo[x // 30] = {"stride": 1 + x // 30}
            return mg.d(2) * memo[x // 30]["stride"] + x

    game = Keeper()
    chain = explore(game)
    kept = [
        calls,
        *memo,
        *game._Keeper__last,
        *(n for entry in log for n in (entry[0], entry[1]())),
    ]
    assert set(map(type, kept)) == {int}
    assert contents(chain) == contents(explore(game, trace=False))


def test_an_array_that_the_rules_fill_in_is_not_taken_for_constant(eager):
    def make():
        strides = np.zeros(END, int)

        def step(x):
            if not strides[x]:
                strides[x] = 1 + x % 2
            return [(x + 1, 0.5), (x + int(strides[x]), 0.5)]

        return walk(step)

    assert contents(explore(make())) == contents(explore(make(), trace=False))


def test_rules_that_draw_late_are_still_refused(eager):
    game = walk(lambda x: {x + 1 + (x > 60) * random.randrange(9): 1})
    with pytest.raises(mg.MarkovGamesError, match="must list every outcome"):
        explore(game)


def test_questions_of_a_traced_game(eager):
    game = rules(lambda s: mg.d(2).map(lambda r: s.hit(r - 1)), lambda s: not s.hero, Health(90))
    chain = explore(game)
    assert "2 blocks" in str(chain.exploration) and isinstance(chain.states, PackedStates)
    for model in (game, pickle.loads(pickle.dumps(chain))):
        assert mg.expected_time(model, exact=True)[(7, 3)] == 14
        assert mg.expected_time(model, target=lambda s: s.hero < 41, modulus=97).value == 3
    assert as_chain(game, {Health(80): 0.5, Health(5, 1): 0.5}).states[:3] == (
        (80, 3),
        (5, 1),
        (79, 3),
    )
    with mg.limits(max_states=50), pytest.raises(mg.LimitError, match="50 states.*simulate"):
        explore(game)


@pytest.mark.parametrize("scale", [1, 2**50])
def test_packed_states_behave_as_a_tuple(scale):
    def step(x):
        return mg.Choice(0, {"on": mg.Move(x + 1), "off": mg.Move(Square(x * scale, x > 5))})

    game = rules(lambda x: mg.d(1).map(lambda _: step(x)), lambda x: type(x) is Square or x > 30)
    states, plain = flattened(game, traced(game)).states, as_chain(game).states
    assert states == plain and plain == states and hash(states) == hash(plain)
    assert (states[-1], states[3:20:2], list(reversed(states))) == (
        plain[-1],
        plain[3:20:2],
        list(plain[::-1]),
    )
    assert [states.index(state) for state in plain] == list(range(len(plain)))
    assert states.find(7.0) == states.find(np.int64(7)) == plain.find(7)
    for absent in (32, -1, 10**30, 0.5, "7", [7], (7,), After(7, 2), Square(0, True), math.nan):
        assert absent not in states
    with pytest.raises(IndexError):
        states[len(plain)]


def test_info_names_the_line_that_makes_a_game_plain():
    def how(game):
        chain = explore(game)
        return str(explained(game, chain.states, chain.exploration))

    def step(x):
        ahead = x + 1
        return mg.d(x + 1).map(lambda roll: ahead + roll % 2)

    assert "too small" in how(walk(lambda x: x + mg.d(6)))
    text = how(walk(step))
    assert "too many different paths" in text and "mg.d(x + 1)" in text
    assert "source" in how(walk(eval("lambda x: {x + 1: 1}")))


def test_a_program_is_printed():
    def step(state):
        a, b = state
        return [mg.Move((a - 1, b), "1/3", gold=b), ((a - 1, b + 2), "2/3")]

    game = rules(step, lambda state: state[0] == 0, (5, 0))
    assert program_text(game, explore(game).states).splitlines() == [
        "step(a, b):",
        "  if a != 0:",
        "    chance 1/3 -> (a - 1, b), gold b",
        "    chance 2/3 -> (a - 1, b + 2)",
        "  if a == 0:",
        "    over, pays 0",
    ]


def test_tables_stay_small_where_the_rules_allow():
    def step(x):
        return {x + 1 + len(Counter(str(x % 5))): 1}

    assert largest_table(assert_traced_as_plain(walk(step))) < 10


def test_is_in_a_helper_keeps_rules_plain(eager):
    sunny, muddy = Health(1, 1), Health(2, 2)

    def pace(weather):
        return 2 if weather is sunny else 1

    def step(state):
        return [((state[0] + pace(state[1]), each), 0.5) for each in (sunny, muddy)]

    game = rules(step, lambda state: state[0] >= 300, (0, sunny))
    assert "`is`" in explore(game).exploration.reason
    assert mg.expected_time(game).value == pytest.approx(300 / 1.5 - 1 / 9)


@dataclasses.dataclass(frozen=True)
class Race(mg.Game):
    start = 0

    def is_over(self, square):
        return square >= END

    def step(self, square):
        return square + mg.d(6)


class WithRest(Race):
    def step(self, square):
        return {square + 1: 1} if square % 10 == 0 else super().step(square)


def test_a_variant_that_calls_its_base_is_traced():
    assert largest_table(assert_traced_as_plain(WithRest())) == 0


def test_endless_wide_rules_stay_under_the_memory_limit():
    game = rules(lambda x: mg.d(300).map(lambda roll: x + roll), lambda x: x < 0)
    with mg.limits(max_memory=2**27), pytest.raises(mg.LimitError, match="memory"):
        mg.expected_time(game)


def test_a_wide_game_is_searched_and_stored_in_several_waves(monkeypatch):
    monkeypatch.setattr("markovgames.spaces.search.LARGEST_WAVE", 64)
    monkeypatch.setattr("markovgames.chains.flattening.MOST_AT_ONCE", 2048)

    def fair(owned):
        return [(owned | 1 << k, F(1, 11)) for k in range(11)]

    assert len(assert_traced_as_plain(rules(fair, lambda owned: owned == 2047))) == 2048


def test_next_states_that_outgrow_different_slots():
    """Each fits only where the other's slot has given up its spare bits."""

    def step(state):
        kind = state[0]
        if kind == 0:
            return [((1, 0, 0, 0, 0), 0.5), ((2, 0, 0, 0, 0), 0.5)]
        return {(3, 2**50 * (kind == 1), 2**11 * (kind == 2), 0, 0): 1}

    assert len(assert_traced_as_plain(rules(step, lambda state: state[0] == 3, (0,) * 5))) == 5


def test_keys_with_codes_meet_new_values():
    """Seven slots that double take more than a word, unless they hold codes."""

    def step(state):
        doubled = tuple(2 * each for each in state)
        return [(doubled, 0.5), ((*doubled[1:], state[0]), 0.5)]

    game = rules(step, lambda state: max(state) > 2**19, (2**10,) * 7)
    space = assert_traced_as_plain(game)
    assert space.layout.length == 1
    assert space.states.find(space.states[-1]) == len(space) - 1


def test_a_step_shares_the_look_ups_of_is_over():
    moves = functools.cache(lambda x: x % 7 + len(str(x)))

    def table_reads(is_over):
        game = rules(lambda x: [(x + moves(x % 5), 0.5), (x + 1, 0.5)], is_over)
        nodes = assert_traced_as_plain(game).program.nodes
        return sum(node.op.name == "LOOKUP" for node in nodes)

    assert table_reads(lambda x: x >= END or not moves(x % 5)) == table_reads(lambda x: x >= END)


def twelfth_power(x):
    cube = x * x * x
    return cube * cube * cube * cube


@pytest.mark.parametrize(
    "step",
    [
        lambda x: mg.Move(x + 1, gold=twelfth_power(x)),
        lambda x: mg.Move(x + 1, duration=twelfth_power(x) % 7),
        lambda x: mg.Choice(0, {twelfth_power(x): x + 1}),
        lambda x: mg.Choice(twelfth_power(x) // 3 % 2, {"on": x + 1}),
        lambda x: mg.Move(x + 1, gold=1) if twelfth_power(x) > 0 else mg.Move(x + 1, silver=1),
    ],
)
def test_a_number_that_grows_too_large_where_no_state_depends_on_it(step):
    assert_traced_as_plain_or_not_at_all(walk(step))


def test_a_payoff_that_grows_too_large():
    game = rules(lambda x: [(x + 1, 0.5), (-x, 0.5)], lambda x: x < 0 or x >= END, start=1)
    type(game).payoff = staticmethod(twelfth_power)
    with pytest.raises(Untraceable, match="62 bits"):
        traced(game)


def test_a_table_of_a_part_of_the_state_that_is_the_first_to_vary(eager):
    """At first the table has an entry for each state, as no lap has been completed."""

    def step(state):
        laps, row, column = state
        square = int(f"{row}{column}") + 1
        return {(laps + square // 100, square // 10 % 10, square % 10): 1}

    game = rules(step, lambda state: state[0] == 10, start=(0, 0, 0))
    chain = explore(game)
    assert chain.exploration.traced
    assert contents(chain) == contents(explore(game, trace=False))
