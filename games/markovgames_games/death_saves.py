"""Death saving throws."""

from dataclasses import dataclass
from typing import NamedTuple

import markovgames as mg


class Tally(NamedTuple):
    successes: int
    failures: int

    def __repr__(self) -> str:
        return repr(tuple(self))  # as it is typed on the command line, and keyed in JSON


@dataclass(frozen=True)
class DeathSaves(mg.Game):
    """Death saving throws: roll a d20 until three successes or three failures.

    A roll of `dc` or more is a success and a lower one a failure, but a 1 is two failures and
    a 20 revives you at once. The game ends in "survives" at `successes` and in "dies" at
    `failures`. With `advantage`, each throw is the higher of two.
    """

    successes: int = 3
    failures: int = 3
    dc: int = 10
    advantage: bool = False
    start = Tally(0, 0)
    time_unit = "throw"

    def __post_init__(self) -> None:
        mg.whole_number("successes", self.successes, least=1)
        mg.whole_number("failures", self.failures, least=1)
        mg.whole_number("dc", self.dc)

    def is_over(self, tally: Tally | str) -> bool:
        return tally in ("survives", "dies")

    def step(self, tally: Tally) -> mg.Die:
        def after(roll: int) -> Tally | str:
            saved, failed = tally
            if roll == 1:
                failed += 2
            elif roll < self.dc:
                failed += 1
            else:
                saved += 1
            if roll == 20 or saved >= self.successes:
                return "survives"
            return "dies" if failed >= self.failures else Tally(saved, failed)

        return mg.d("2d20kh1" if self.advantage else "d20").map(after)

    def _fewest_states(self) -> int:
        return (self.successes if self.dc < 20 else 1) * (self.failures // 2 or 1)
