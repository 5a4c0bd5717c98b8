"""Two games on a grid, of any size: one with many near ties, and one that never ends."""

import random
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import markovgames as mg


@dataclass(frozen=True)
class Lake(mg.Game):
    """Cross a frozen lake without falling into a hole. One step in five slips sideways."""

    side: int
    share_of_holes: float
    start = (0, 0)

    @cached_property
    def holes(self) -> frozenset[tuple[int, int]]:
        rng, squares = random.Random(1), np.ndindex(self.side, self.side)
        drawn = (square for square in squares if rng.random() < self.share_of_holes)
        return frozenset(square for square in drawn if 3 < sum(square) < 2 * self.side - 5)

    def is_over(self, square: tuple[int, int]) -> bool:
        return min(square) == self.side - 1 or square in self.holes

    def payoff(self, square: tuple[int, int]) -> int:
        return int(square not in self.holes)

    def step(self, square: tuple[int, int]) -> mg.Choice:
        def onto(east: int, north: int) -> tuple[int, ...]:
            return tuple(min(max(a + b, 0), self.side - 1) for a, b in zip(square, (east, north)))

        ways = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}
        moves = {
            name: [(onto(x, y), 0.8), (onto(y, x), 0.1), (onto(-y, -x), 0.1)]
            for name, (x, y) in ways.items()
        }
        return mg.Choice(0, moves)


@dataclass(frozen=True)
class Ponds(mg.Game):
    """Net a quarter of one pond's fish, or wait. Then a pond may gain a fish, the likelier the
    fuller it is, or a flood halves both."""

    side: int
    start = (0, 0)

    def is_over(self, ponds: tuple[int, int]) -> bool:
        return False

    def default_objective(self) -> dict[str, str]:
        return {"maximize": "fish"}

    def step(self, ponds: tuple[int, int]) -> mg.Choice:
        def net(from_east: int, from_west: int) -> list[mg.Move]:
            east, west, most = ponds[0] - from_east, ponds[1] - from_west, self.side - 1
            in_east, in_west = 0.2 + 0.3 * east / self.side, 0.2 + 0.2 * west / self.side
            outcomes = [
                ((min(east + 1, most), west), in_east),
                ((east, min(west + 1, most)), in_west),
                ((east // 2, west // 2), 0.01),
                ((east, west), 0.99 - in_east - in_west),
            ]
            return [mg.Move(to, chance, fish=from_east + from_west) for to, chance in outcomes]

        catches = {"wait": (0, 0), "east": (ponds[0] // 4, 0), "west": (0, ponds[1] // 4)}
        return mg.Choice(0, {action: net(*catch) for action, catch in catches.items()})
