"""Floats that a few roundings have moved off the number that they stand for."""

import math
import random
from fractions import Fraction as F

import pytest

import markovgames as mg
from markovgames.numbers.reading import meant_by


@pytest.mark.parametrize(
    ("chance", "meant"),
    [
        (0.1 + 0.2, F(3, 10)),
        (1 - 0.9, F(1, 10)),
        (1 - 0.99999, F(1, 10**5)),
        (1 - 5 / 6, F(1, 6)),
        ((1 / 6) ** 3, F(1, 216)),
        (0.1**8, F(1, 10**8)),
        (sum([0.1] * 10), 1),
    ],
)
def test_a_rounded_chance_is_exact(chance, meant):
    if meant == 1:
        chain = mg.Chain.from_matrix([[0, chance], [0, 1]])
    else:
        chain = mg.Chain.from_matrix([[1 - chance, chance], [0, 1]])
    assert mg.expected_time(chain, 0, exact=True).value == 1 / F(meant)


def test_other_floats_are_not_taken_for_fractions():
    draw = random.Random(1)
    assert sum(meant_by(draw.random()) is not None for _ in range(3000)) <= 3
    assert meant_by(math.pi / 10) is meant_by(math.e * 1e-20) is None


def test_no_discount_is_rounded_away():
    loop = mg.Chain.from_matrix([[0, 1], [1, 0]], rewards={"reward": [1, 1]})
    assert mg.expected_reward(loop, 0, discount=1 - 2**-53, exact=True).value == 2**53
