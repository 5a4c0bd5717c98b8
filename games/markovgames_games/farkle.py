"""Farkle, for two players."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import markovgames as mg

Dice = tuple[int, ...]


class Scores(NamedTuple):
    """Between turns: `player` is to throw, and has banked `score` against the `other` player's."""

    player: int = 0
    score: int = 0
    other: int = 0


class Hand(NamedTuple):
    """Within a turn."""

    dice: int = 6  # left to throw; 0 once the turn is over
    total: int = 0  # that is at stake


def points(kept: Dice) -> int:
    """For dice that are set aside, or 0 if one of them does not score."""
    total = 0
    for face, count in Counter(kept).items():
        triples, singles = divmod(count, 3)
        if singles and face not in (1, 5):
            return 0
        total += triples * (1000 if face == 1 else 100 * face)
        total += singles * (100 if face == 1 else 50)
    return total


@cache
def ways_to_score(roll: Dice) -> dict[Dice, int]:
    subsets = {kept for count in range(1, 7) for kept in combinations(roll, count)}
    return {kept: points(kept) for kept in sorted(subsets) if points(kept)}


@dataclass(frozen=True)
class Turn(mg.Game):
    """One player's turn. A total of `enough` wins the game, so it is banked at once."""

    enough: int
    start = Hand()

    def is_over(self, hand: Hand) -> bool:
        return hand.dice == 0 or hand.total >= self.enough

    def step(self, hand: Hand) -> mg.Choice | mg.Die:
        def set_aside(roll: Dice) -> mg.Choice | Hand:
            hands = {
                kept: Hand(hand.dice - len(kept) or 6, hand.total + gain)
                for kept, gain in ways_to_score(roll).items()
            }
            return mg.Choice(0, hands) if hands else Hand(0, 0)

        throw = mg.d(6).pool(hand.dice).map(set_aside)
        return mg.Choice(0, {"throw": throw, "bank": Hand(0, hand.total)}) if hand.total else throw


@dataclass(frozen=True)
class Farkle(mg.Game):
    """Farkle: throw six dice, set some aside for points, and bank those or throw the rest.

    A 1 scores 100, a 5 scores 50, three 1s score 1,000, and any other three of a kind 100 times
    its face. A throw in which nothing scores loses the turn's total. Once all six dice have scored,
    all may be thrown again. The first of two players to reach the `goal` wins, and the value is
    the first player's chance of that.
    """

    goal: int = 10_000
    start = Scores()

    def is_over(self, scores: Scores) -> bool:
        return scores[2] >= self.goal

    def step(self, scores: Scores) -> object:
        player, score, other = scores

        def bank(hand: Hand) -> Scores:
            return Scores(1 - player, other, min(self.goal, score + hand.total))

        return mg.subgame(Turn(enough=self.goal - score), player=player).map(bank)

    @mg.measure
    def winner(self, scores: Scores) -> int | None:
        """The seat, 0 or 1, that has reached the goal."""
        return 1 - scores[0] if self.is_over(scores) else None

    def payoff(self, scores: Scores) -> int:
        return int(self.winner(scores) == 0)

    def __post_init__(self) -> None:
        mg.whole_number("goal", self.goal, 1, 20_000)
