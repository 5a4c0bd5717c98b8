"""Chasing a Yahtzee."""

from collections import Counter
from dataclasses import dataclass

import markovgames as mg


@dataclass(frozen=True)
class YahtzeeChase(mg.Game):
    """Reroll until all the dice match, keeping the largest group each time.

    Roll `dice` dice with `faces` faces. Keep the largest group of equal faces, switching to a
    new group if it is larger, and reroll the rest. The state is the size of that group.
    The game with a scorecard is `yahtzee_full`.
    """

    dice: int = 5
    faces: int = 6
    start = 0
    time_unit = "roll"

    def __post_init__(self) -> None:
        mg.whole_number("dice", self.dice, least=1)
        mg.whole_number("faces", self.faces, least=1)

    def is_over(self, kept: int) -> bool:
        return kept == self.dice

    def step(self, kept: int) -> mg.Die:
        held = (1,) * kept  # which face is held makes no difference
        rolls = mg.d(self.faces).pool(self.dice - kept)
        return rolls.map(lambda roll: max(Counter(held + roll).values()))
