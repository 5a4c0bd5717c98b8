"""A battle in Risk."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import markovgames as mg


class Armies(NamedTuple):
    attackers: int
    defenders: int

    def __repr__(self) -> str:
        return repr(tuple(self))  # as it is typed on the command line, and keyed in JSON


@cache
def losses(attacking: int, defending: int) -> mg.Die:
    """The armies that each side loses when they roll this many dice."""

    def fight(rolls: tuple[tuple[int, ...], tuple[int, ...]]) -> Armies:
        attack, defence = rolls
        wins = [a > d for a, d in zip(reversed(attack), reversed(defence))]
        return Armies(wins.count(False), wins.count(True))

    return mg.Die.product(mg.d(6).pool(attacking), mg.d(6).pool(defending)).map(fight)


@dataclass(frozen=True)
class RiskBattle(mg.Game):
    """A Risk battle, fought until one side has no armies.

    Up to three `attackers` and two `defenders` roll a d6 each. The dice are paired from the
    highest, and each pair costs its loser an army; the defender wins ties. `attackers` leaves
    out the army that must stay behind. The battle ends in its winner, "attacker" or "defender".
    """

    attackers: int = 10
    defenders: int = 10
    time_unit = "round"

    def __post_init__(self) -> None:
        mg.whole_number("attackers", self.attackers, least=1)
        mg.whole_number("defenders", self.defenders, least=1)

    @property
    def start(self) -> Armies:
        return Armies(self.attackers, self.defenders)

    def is_over(self, armies: Armies | str) -> bool:
        return armies in ("attacker", "defender")

    def step(self, armies: Armies) -> mg.Die:
        attackers, defenders = armies

        def after(lost: Armies) -> Armies | str:
            left = Armies(attackers - lost.attackers, defenders - lost.defenders)
            if left.defenders == 0:
                return "attacker"
            return "defender" if left.attackers == 0 else left

        return losses(min(attackers, 3), min(defenders, 2)).map(after)

    @mg.measure
    def winner(self, armies: Armies | str) -> str | None:
        return armies if isinstance(armies, str) else None

    def _fewest_states(self) -> int:
        return self.attackers * self.defenders // 4
