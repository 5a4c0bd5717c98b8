"""Solitaire Yahtzee, with the whole scorecard."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import markovgames as mg

UPPER = ("ones", "twos", "threes", "fours", "fives", "sixes")
LOWER = ("three", "four", "house", "small", "large", "yahtzee", "chance")
BOXES = UPPER + LOWER
Dice = tuple[int, ...]


class Card(NamedTuple):
    """All of a scorecard that matters for the rest of the game."""

    open: frozenset[str] = frozenset(BOXES)
    upper: int = 0  # the upper section's total, up to the 63 that earns its bonus
    fifty: bool = False  # whether the Yahtzee box holds 50


@cache
def points(box: str, dice: Dice, is_joker: bool) -> int:
    if box in UPPER:
        face = UPPER.index(box) + 1
        return face * dice.count(face)
    counts = sorted(Counter(dice).values())

    def has_run(length: int) -> bool:
        return any(set(range(low, low + length)) <= set(dice) for low in (1, 2, 3))

    return {
        "three": sum(dice) * (counts[-1] >= 3),
        "four": sum(dice) * (counts[-1] >= 4),
        "house": 25 * (is_joker or counts == [2, 3]),
        "small": 30 * (is_joker or has_run(4)),
        "large": 40 * (is_joker or has_run(5)),
        "yahtzee": 50 * (counts == [5]),
        "chance": sum(dice),
    }[box]


@dataclass(frozen=True)
class Yahtzee(mg.Game):
    """Solitaire Yahtzee: fill thirteen boxes for the highest score.

    In each turn, roll five dice up to three times, keeping any between rolls, and score them in
    an open box. The upper boxes earn a bonus of 35 once they add up to 63. The boxes `three` and
    `four` take that many of a kind, and `small` and `large` are the straights.

    Five of a kind, once the Yahtzee box is filled, earns 100 more if that box holds 50. If the
    upper box of its face is filled too, it is a joker, which counts as a full house or a straight.
    With `joker=forced`, the rule in the box, it must go in that upper box, or else in a lower
    one, if it can. With `free` it may go anywhere. With `none` there is no joker and no 100.

    A card has its `open` boxes, the `upper` total so far, and whether it has the `fifty`.
    """

    joker: Literal["forced", "free", "none"] = "forced"
    start = Card()

    def is_over(self, card: Card) -> bool:
        return not card.open

    def step(self, card: Card) -> object:
        if not (card.open.issubset(BOXES) and 0 <= card.upper <= 63):
            raise ValueError(f"the boxes are {', '.join(BOXES)}, and upper is from 0 to 63")
        return mg.d(6).keep_and_reroll(5, rolls=3).map(lambda dice: self.score(card, dice))

    def score(self, card: Card, dice: Dice) -> mg.Choice:
        is_five = dice[0] == dice[4] and self.joker != "none"
        is_extra = is_five and "yahtzee" not in card.open
        own_box = UPPER[dice[0] - 1]

        def write(box: str) -> mg.Move:
            scored = points(box, dice, is_extra and own_box not in card.open)
            upper = min(63, card.upper + scored) if box in UPPER else card.upper
            bonus = 35 * (card.upper < 63 <= upper) + 100 * (is_extra and card.fifty)
            fifty = card.fifty or (box == "yahtzee" and is_five)
            return mg.Move(Card(card.open - {box}, upper, fifty), score=scored + bonus)

        boxes: tuple[str, ...] = BOXES
        if is_extra and self.joker == "forced":
            if own_box in card.open:
                boxes = (own_box,)
            elif not card.open.isdisjoint(LOWER):
                boxes = LOWER
        return mg.Choice(0, {box: write(box) for box in boxes if box in card.open})

    def default_objective(self) -> Mapping[str, str]:
        return {"maximize": "score"}

    def __post_init__(self) -> None:
        if self.joker not in ("forced", "free", "none"):
            raise mg.MarkovGamesError(f"joker is forced, free or none, not {self.joker!r}")
