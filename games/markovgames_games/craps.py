"""Craps."""

from dataclasses import dataclass
from typing import Literal

import markovgames as mg


@dataclass(frozen=True)
class Craps(mg.Game):
    """Craps: one pass bet, or a shooter's whole hand.

    On the come-out roll of two dice, 7 or 11 wins, 2, 3 or 12 loses, and any other total becomes
    the point. Then the point wins and a 7 loses. With `play` "bet" the game ends in "win" or
    "lose"; with "hand" the shooter comes out again, until a 7 falls with a point set.
    """

    play: Literal["bet", "hand"] = "bet"
    start = "come out"
    time_unit = "roll"

    def __post_init__(self) -> None:
        if self.play not in ("bet", "hand"):
            raise mg.MarkovGamesError(f"play is bet or hand, not {self.play!r}")

    def is_over(self, point: int | str) -> bool:
        return point in ("win", "lose", "seven out")

    def step(self, point: int | str) -> mg.Die:
        hand = self.play == "hand"
        win, lose = ("come out", "come out") if hand else ("win", "lose")

        def after(roll: int) -> int | str:
            if point == "come out":
                return win if roll in (7, 11) else lose if roll in (2, 3, 12) else roll
            if roll == 7:
                return "seven out" if hand else lose
            return win if roll == point else point

        return mg.d("2d6").map(after)
