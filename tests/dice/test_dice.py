import dataclasses
import itertools
import math
import operator
import pickle
from collections import Counter
from fractions import Fraction as F

import icepool
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovgames as mg
from markovgames import Die, d

OPERATORS = ["add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne", "and_", "or_"]
weights = st.dictionaries(st.integers(-4, 9), st.integers(1, 5), min_size=1, max_size=4)


def enumerated(function, *dice):
    """The distribution of a function of rolls, by visiting every one."""
    found = Counter()
    for roll in itertools.product(*dice):
        found[function(*roll)] += math.prod(
            (die[face] for die, face in zip(dice, roll)), start=F(1)
        )
    return dict(found)


def of_icepool(die):
    return {face: F(weight, die.denominator()) for face, weight in die.items() if weight}


def test_faces_and_weights():
    assert dict(Die([1, 1, 3])) == {1: F(2, 3), 3: F(1, 3)}
    assert dict(Die({"a": 3, "b": 1, "c": 0})) == {"a": F(3, 4), "b": F(1, 4)}
    assert dict(Die({0: 0.1, 1: "2/5", 2: F(1, 2)})) == {0: F(1, 10), 1: F(2, 5), 2: F(1, 2)}
    assert dict(Die([0, d(2)])) == {0: F(1, 2), 1: F(1, 4), 2: F(1, 4)}
    assert dict(d(np.int64(2))) == {1: F(1, 2), 2: F(1, 2)}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Die([]), "at least one face"),
        (lambda: Die({1: 0}), "at least one face"),
        (lambda: Die({1: -1, 2: 2}), "face 1, -1, is negative"),
        (lambda: Die({1: math.nan}), "face 1"),
        (lambda: Die({1: math.pi / 10, 2: 0.7}), "always exact"),
        (lambda: Die([[1]]), "not hashable"),
        (lambda: Die(6), r"d\(6\)"),
        (lambda: Die("2d6"), "reads notation"),
        (lambda: Die(itertools.count()), "at most 1,000,000"),
        (lambda: d(0), "at least 1"),
        (lambda: d(6.0), "whole number"),
        (lambda: d(True), "whole number"),
        (lambda: d(6).map(lambda roll: [roll]), "not hashable"),
        (lambda: d(6) // (d(2) - 1), "by zero"),
        (lambda: d(6) + "a", "cannot combine"),
        (lambda: d(6) @ 3, "comes first"),
        (lambda: -1 @ d(6), "at least 0"),
        (lambda: d(6).rolls(10), "at most 1,000,000"),
        (lambda: d(100).pool(10), "at most 1,000,000"),
        (lambda: d(6).pool(3, highest=1, lowest=1), "not both"),
        (lambda: Die([1, "a"]).pool(2, highest=1), "no order"),
        (lambda: Die("ab").highest(3, 2), "only numbers"),
        (lambda: Die("ab").mean(), "no mean"),
        (lambda: d(6).reroll(range(7), times=None), "never stop"),
    ],
)
def test_bad_dice_are_refused(make, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        make()


@given(weights, weights, st.sampled_from(OPERATORS))
def test_operators_act_on_independent_rolls(a, b, name):
    a, b, operation = Die(a), Die(b), getattr(operator, name)
    assert dict(operation(a, b)) == enumerated(operation, a, b)
    assert dict(operation(a, 3)) == enumerated(lambda x: operation(x, 3), a)
    assert dict(operation(3, a)) == enumerated(lambda x: operation(3, x), a)


def test_other_arithmetic():
    assert dict(d(2) / 3) == {F(1, 3): F(1, 2), F(2, 3): F(1, 2)}
    assert dict(7 // d(2)) == {7: F(1, 2), 3: F(1, 2)}
    assert dict(d(4) % 2) == {0: F(1, 2), 1: F(1, 2)}
    assert dict(abs(-d(3) + 2) ** 2) == {0: F(1, 3), 1: F(2, 3)}
    assert dict(np.int64(1) + d(2)) == {2: F(1, 2), 3: F(1, 2)}
    assert dict(sum(d(6) for _ in range(3))) == dict(3 @ d(6))
    assert (d(4) @ d(6)).mean() == F(5, 2) * F(7, 2)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: bool(d(6) > 3),
        lambda: bool(d(6) == 3),
        lambda: bool(d(6) != 3),
        lambda: bool(d(6)),
        lambda: max(d(6), d(6)),
        lambda: d(6) in (1, 2),
        lambda: 1 < d(6) < 5,
    ],
)
def test_a_roll_has_no_truth_value(misuse):
    with pytest.raises(mg.MarkovGamesError, match="neither true nor false"):
        misuse()


def test_dice_that_are_alike_are_equal():
    assert d(2) == Die({2: 5, 1: 5})
    assert hash(d(2)) == hash(Die({2: 5, 1: 5}))
    assert d(2) != d(3)
    assert d(2) == {1: F(1, 2), 2: F(1, 2)}
    assert (d(6) == d(6))[True] == F(1, 6)
    assert d(1).map(lambda _: d(6) == d(6))[True] == F(1, 6)
    assert pickle.loads(pickle.dumps(d("2d6"))) == d("2d6")
    holder = dataclasses.make_dataclass("Holder", ["die"], frozen=True)
    assert len({holder(d(6)), holder(Die(range(1, 7))), holder(d(4))}) == 2


@given(weights, st.integers(0, 4), st.integers(0, 5))
def test_pools_match_every_roll(faces, count, keep):
    die = Die(faces)

    def each(function):
        return enumerated(lambda *roll: function(roll), *[die] * count)

    def top(roll):
        return tuple(sorted(roll)[max(0, count - keep) :])

    assert dict(die.rolls(count)) == each(tuple)
    assert dict(count @ die) == each(sum)
    assert dict(die.pool(count)) == each(lambda roll: tuple(sorted(roll)))
    assert dict(die.pool(count, highest=keep)) == each(top)
    assert dict(die.pool(count, lowest=keep)) == each(lambda roll: tuple(sorted(roll)[:keep]))
    assert dict(die.highest(count, keep)) == each(lambda roll: sum(top(roll)))
    assert dict(die.lowest(count, keep)) == each(lambda roll: sum(sorted(roll)[:keep]))


def test_different_dice_together():
    dice = d(2), d(4), d(3)
    assert dict(Die.product(*dice)) == enumerated(lambda *roll: roll, *dice)
    assert dict(Die.product(*dice, sort=True)) == enumerated(lambda *r: tuple(sorted(r)), *dice)
    assert dict(Die("ab").highest(2)) == {"a": F(1, 4), "b": F(3, 4)}


def test_large_pools_visit_no_rolls():
    pool = d(6).pool(10)
    assert len(pool) == math.comb(15, 5)
    assert pool[1, 1, 1, 2, 2, 3, 3, 4, 5, 6] == F(math.factorial(10) // 24, 6**10)
    assert d(6).highest(200)[5] == F(5**200 - 4**200, 6**200)
    assert d("500d2")[750] == F(math.comb(500, 250), 2**500)
    assert (d(1000) - d(1000))[-10] == F(990, 10**6)


@given(weights, st.sets(st.integers(-4, 9)), st.integers(0, 3))
def test_rerolls_and_explosions_match_icepool(faces, again, depth):
    faces = faces | {-5: 1}  # icepool needs a face that stops the rolling
    ours, theirs = Die(faces), icepool.Die(faces)
    assert dict(ours.reroll(again, times=depth)) == of_icepool(theirs.reroll(again, depth=depth))
    assert dict(ours.explode(again, depth=depth)) == of_icepool(theirs.explode(again, depth=depth))
    assert dict(ours.explode(depth=depth)) == of_icepool(theirs.explode(depth=depth))


def test_ways_to_name_faces():
    for faces in ([1, 2], (1, 2), range(1, 3), lambda face: face < 3):
        assert d(6).reroll(faces).mean() == F(25, 6)
    assert d(6).reroll(1, times=None) == Die(range(2, 7))
    assert (1, 2) not in d(2).rolls(2).reroll((1, 2), times=None)


def test_icepool_dice_are_accepted():
    class Six(mg.Game):
        start = 0

        def is_over(self, total):
            return total == 7

        def step(self, total):
            return 2 @ icepool.d6

    assert mg.expected_time(Six(), exact=True).value == 6
    assert d(icepool.d6) == d(6)
    assert dict(d(6) + icepool.d6) == dict(d("2d6"))
    assert dict(d(2).map(lambda n: n @ icepool.d6)) == dict(d(2) @ d(6))
    assert dict(Die.product(icepool.d6, d(6))) == dict(d(6).rolls(2))
    board = mg.load("snakes", die=icepool.d6)
    assert mg.expected_time(board).value == pytest.approx(39.2251223082, abs=1e-10)


@pytest.mark.parametrize(
    ("text", "die"),
    [
        ("d6", d(6)),
        (" 2D6 + 1 ", d(6) + d(6) + 1),
        ("4d6kh3+2", d(6).highest(4, 3) + 2),
        ("4d6dl1", d(6).highest(4, 3)),
        ("4d6k3", d(6).highest(4, 3)),
        ("3d6dh", d(6).lowest(3, 2)),
        ("2d20kl", d(20).lowest(2)),
        ("d%", d(100)),
        ("4dF", 4 @ Die([-1, 0, 1])),
        ("d{1,1,-3,5:4}", Die({1: 2, -3: 1, 5: 4})),
        ("2d6ro<=2", 2 @ d(6).reroll([1, 2])),
        ("d6r6", d(5)),
        ("d6r>=5", d(4)),
        ("3d6!(2)kh1", d(6).explode(depth=2).highest(3)),
        ("10-d4-d4*2", 10 - d(4) - d(4) * 2),
        ("-(d4+1)//2", -(d(4) + 1) // 2),
        ("0d6", Die([0])),
    ],
)
def test_notation(text, die):
    assert dict(d(text)) == dict(die)


def test_the_published_mean_of_an_ability_score():
    assert d("4d6kh3").mean() == F(15869, 1296)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "rolls no die"),
        ("6", "rolls no die"),
        ("2d", "the number of faces, but found the end"),
        ("d0", "at least 1"),
        ("2d6+x", "'x' at character 5"),
        ("2 3d6", "'3' at character 3"),
        ("d6/2", "rounding down"),
        ("d6!", r"d6!\(3\)"),
        ("d6!5", r"d6!\(3\)"),
        ("d6r<2", "<= or >="),
        ("2d6kh3", "keep 3 of 2"),
        ("(d6", r"expected '\)'"),
        ("d²", "character 2"),
        ("d6//0", "by zero"),
        ("d1r1", "never stop"),
        ("d10000000", "at most 1,000,000"),
        ("99999999d6", "at most 10,000"),
        ("9999d9999", "at most 1,000,000"),
        ("9999d99", "limit"),
        ("9999d6kh5000", "limit"),
        ("d99999*d99999", "limit"),
        ("(" * 99 + "d6" + ")" * 99, "nest"),
        ("d" + "9" * 5000, "digits"),
        ("d6+" * 5000, "longer"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_notation_says_what_is_wrong(text, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        d(text)


_pieces = [*"d013r!()+-*{},:%F", "d6", "2d4", "20", "kh", "kl", "dl", "ro", "<=", "!(2)", "//"]


@given(st.text(max_size=12) | st.lists(st.sampled_from(_pieces), max_size=7).map("".join))
def test_any_text_is_a_die_or_an_error(text):
    try:
        die = d(text)
    except mg.MarkovGamesError as error:
        assert str(error).isprintable()
    else:
        assert sum(die.probabilities) == 1


@given(weights)
def test_a_die_prints_as_notation(faces):
    assert dict(d(str(Die(faces)))) == dict(Die(faces))
