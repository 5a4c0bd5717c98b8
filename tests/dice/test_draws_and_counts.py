"""Draws, counts and pools of faces with no order, against listing every case."""

from collections import Counter
from fractions import Fraction as F
from itertools import combinations, product

import pytest

import markovgames as mg
from markovgames import Die, d, draw
from rule_games import rules


def shares(cases):
    counts = Counter(cases)
    return {case: F(count, counts.total()) for case, count in counts.items()}


@pytest.mark.parametrize("count", range(7))
def test_a_draw_is_any_combination(count):
    bag = [3, 1, 2, 1, 3, 3]
    expected = shares(combinations(sorted(bag), count))
    assert dict(draw(bag, count)) == dict(draw({1: 2, 2: 1, 9: 0, 3: 3}, count)) == expected


def test_a_poker_hand_by_rank():
    hands = draw(dict.fromkeys(range(13), 4), 5)
    assert hands.map(lambda hand: sorted(Counter(hand).values()) == [2, 3])[True] == F(6, 4165)


@pytest.mark.parametrize(
    ("items", "count", "message"),
    [
        ([1, 2], 3, "cannot draw 3 of 2"),
        ({"a": 1.5}, 1, "the number of 'a'"),
        (52, 5, "a list of items"),
        ([[1]], 1, "hashable"),
        (range(100), 10, "limit|at most"),
    ],
)
def test_bad_draws_are_refused(items, count, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        draw(items, count)


@pytest.mark.parametrize(
    "faces", [["claw", 2, None], [frozenset("b"), frozenset("a"), frozenset()]]
)
def test_faces_with_no_order_keep_that_of_the_list(faces):
    rolls = (tuple(sorted(roll, key=faces.index)) for roll in product(faces, repeat=3))
    assert dict(Die(faces).pool(3)) == shares(rolls)
    assert list(draw(faces, 3)) == [tuple(faces)]


def test_counting_successes():
    expected = shares(sum(face >= 7 for face in roll) for roll in product(range(1, 11), repeat=3))
    for die in (d("3d10>=7"), d(10).count(3, [7, 8, 9, 10]), d(10).count(3, lambda f: f > 6)):
        assert dict(die) == expected
    assert d("2d6=6 + 1")[3] == d("2d6<=1")[2] == F(1, 36)
    assert d("1d6ro1>=2")[0] == F(1, 36)
    assert dict(d(6).count(0, 6)) == {0: 1}


@pytest.mark.parametrize("text", ["2d6>=7", "d20+5>=15", "4d6kh3>=5", "5d10!(2)>=7"])
def test_a_comparison_that_may_mean_the_total_is_refused(text):
    with pytest.raises(mg.MarkovGamesError, match="To compare a total"):
        d(text)


def test_equal_dice_are_no_condition_in_a_step():
    class Doubles(mg.Game):
        start = 0

        def is_over(self, state):
            return state != 0

        def step(self, state):
            return "doubles" if d(6) == d(6) else state

    class Alike(Doubles):
        def step(self, state):
            return (d("2d6") in {d(6) + d(6)}, (d("2d6"),) == (d(6) + d(6),))

    with pytest.raises(mg.MarkovGamesError, match="no test of one roll"):
        mg.explore(Doubles())
    assert mg.explore(Alike()).states[1] == (True, True)


def test_a_die_that_was_not_rolled_is_named_as_the_cause():
    game = rules(lambda n: mg.Move(n + d(6), gold=1), lambda n: n > 9)
    with pytest.raises(mg.MarkovGamesError, match="which holds a die"):
        mg.explore(game)


def test_the_endings_of_a_game_that_may_not_end_make_no_die():
    game = rules(lambda n: {"end": "1/2", 1: "1/2"} if n == 0 else n)
    chances = mg.absorption_probabilities(game, exact=True)
    with pytest.raises(mg.MarkovGamesError, match=r"add up to 0\.5"):
        Die(chances)
    assert Die(dict(chances))["end"] == 1
