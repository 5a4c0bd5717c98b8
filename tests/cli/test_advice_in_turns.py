"""`strategy` for a position inside a turn."""

import json
from functools import partial
from pathlib import Path

import pytest

from terminal import words_printed

GAMES = """
from dataclasses import dataclass
from typing import NamedTuple
import markovgames as mg

class Card(NamedTuple):
    open: frozenset

class Boxes(mg.Game):
    "Two d4, rolled up to three times, fill a box for their sum or 10 points for a pair."
    start = Card(frozenset({"sum", "one pair"}))
    def is_over(self, card): return not card.open
    def default_objective(self): return {"maximize": "score"}
    def step(self, card):
        def write(dice):
            points = {"sum": sum(dice), "one pair": 10 * (dice[0] == dice[1])}
            moves = {box: mg.Move(Card(card.open - {box}), score=points[box]) for box in card.open}
            return mg.Choice(0, moves)
        return mg.d(4).keep_and_reroll(2, rolls=3).map(write)

class Hand(NamedTuple):
    total: int
    done: bool

@dataclass(frozen=True)
class Push(mg.Game):
    "Two coins: tails twice loses the total, and else one may take the heads, or just 1."
    start = Hand(0, False)
    def is_over(self, hand): return hand.done or hand.total >= 4
    def step(self, hand):
        def take(coins):
            gains = {"heads": sum(coins), "one": 1}
            moves = {name: Hand(hand.total + gain, False) for name, gain in gains.items()}
            return mg.Choice(0, moves) if any(coins) else Hand(0, True)
        throw = mg.Die([0, 1]).pool(2).map(take)
        return mg.Choice(0, {"throw": throw, "bank": Hand(hand.total, True)})

class OneTurn(mg.Game):
    start = "start"
    def is_over(self, state): return state != "start"
    def payoff(self, total): return total
    def step(self, state): return mg.subgame(Push()).map(lambda hand: hand.total)
"""


@pytest.fixture
def printed(run):
    Path("games.py").write_text(GAMES)
    return partial(words_printed, run)


@pytest.mark.parametrize("dice", ["--dice 41", "--roll 1,4", "--dice (4,1)"])
def test_what_to_keep(printed, dice):
    # A die that is rolled once more is worth 5/2.
    advice = printed(f"strategy games.py:Boxes --state open=sum {dice} --rerolls 1 --exact")
    assert "In (open={sum}) after 1, 4, with 1 reroll left, player 0 should keep 4." in advice
    for row in ("1, 4 5 3/2", "4 13/2 best", "1 7/2 3", "none 5 3/2"):
        assert f" {row}" in advice


def test_all_rerolls_are_left_unless_said(printed):
    line = "strategy games.py:Boxes --state open-=sum --dice 12 --exact --json"
    assert json.loads(printed(line))["value"] == "35/8"  # 10 points, with the chance 1 - (3/4)^2
    assert json.loads(printed(f"{line} --rerolls 0"))["actions"] == {"one pair": "0"}


def test_without_dice_each_roll_is_listed(printed):
    line = "strategy games.py:Boxes --state open=sum --json"
    keeps = json.loads(printed(line))["action_by_roll"]
    assert (len(keeps), keeps["(2, 4)"], keeps["(1, 2)"]) == (10, [4], [])


def test_a_position_in_a_subgame(printed):
    line = "strategy games.py:OneTurn --exact --json --turn total=3"
    assert json.loads(printed(line))["actions"] == {"throw": "13/4", "bank": "3"}
    for roll in ("--roll 11", "--roll throw --roll 1,1"):
        assert json.loads(printed(f"{line} {roll}"))["actions"] == {"heads": "5", "one": "4"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Boxes --dice 15", "is not 2 dice with the faces 1, 2, 3, 4"),
        ("Boxes --dice 123", "is not 2 dice"),
        ("Boxes --dice 12 --rerolls 3", "from 0 to 2"),
        ("Boxes --rerolls 1", "goes with the --roll"),
        ("Boxes --dice 12 --roll 34", "no choice follows the roll '34'"),
        ("Boxes --state opne=sum --dice 12", "has the fields open"),
        ("Boxes --state open=summ --dice 12", "summ"),
        ("OneTurn --turn totl=3", "has the fields total, done"),
        ("OneTurn --roll 0,0", "no choice follows the roll '0,0'"),
        ("Push --turn total=1", "none is played there"),
    ],
)
def test_slips(printed, run, words, message):
    done = run(f"strategy games.py:{words}")
    assert done.exit_code == 2
    assert message in done.stderr
