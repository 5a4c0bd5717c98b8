"""A game's own solver for one target."""

from dataclasses import dataclass
from fractions import Fraction as F

import pytest

import markovgames as mg
from markovgames.testing import check_game


def ruin(declared, slip=0):
    @dataclass(frozen=True)
    class Ruin(mg.Game):
        goal: int = 5
        start = 2

        def is_over(self, coins):
            return coins in (0, self.goal)

        def step(self, coins):
            return {coins - 1: "1/2", coins + 1: "1/2"}

        @mg.measure
        def rich(self, coins):
            return coins > 0

        @mg.solver("martingale", question="hitting_probability", target=declared)
        def martingale(self, exact):
            return F(2 + slip, self.goal)

    return Ruin


TARGETS = [
    5,
    {5},
    mg.where(rich=True),
    lambda coins: coins == 5,
    lambda self: self.goal,
    lambda self, coins: coins == self.goal,
]


@pytest.mark.parametrize("declared", TARGETS)
@pytest.mark.parametrize("asked", [None, [5], mg.where(rich=True)])
def test_compare_checks_it(declared, asked):
    question = asked and "hitting_probability"
    right, wrong = (
        mg.compare(ruin(declared, s)(), target=asked, question=question) for s in (0, 1)
    )
    assert right.agree and right.rows["martingale"].accurate and right.reference == F(2, 5)
    assert not wrong.agree


def test_it_answers_for_its_own_target_only():
    game = ruin(lambda self: self.goal)(goal=8)
    assert mg.hitting_probability(game, target=8).solver == "martingale"
    assert mg.hitting_probability(game, target=8)[4] == 0.5
    for other in ({}, {"target": 0}, {"target": [8, 0]}, {"target": 8, "avoid": 1}):
        assert mg.hitting_probability(game, **other).solver == "generic"
        assert "martingale" not in mg.compare(game, question="expected_time", **other).rows
    assert "martingale" not in mg.compare(game, target=0, question="hitting_probability").rows


def test_check_uses_the_target():
    assert check_game(ruin(5))
    with pytest.raises(AssertionError, match="martingale"):
        check_game(ruin(5, slip=1))
