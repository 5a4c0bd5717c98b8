"""Shut the Box."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import markovgames as mg

Tiles = tuple[int, ...]
Box = Tiles | int  # the tiles that are open or, once the game is over, the score


@cache
def ways_to_shut(tiles: Tiles, roll: int) -> list[Tiles]:
    """Every set of these tiles that adds up to the roll. No roll takes more than four."""
    sets = (shut for count in range(1, 5) for shut in combinations(tiles, count))
    return [shut for shut in sets if sum(shut) == roll]


@dataclass(frozen=True)
class ShutTheBox(mg.Game):
    """Shut the Box: roll two dice, and shut any open tiles that add up to the roll.

    The tiles 1 to `tiles` start open. When no tiles fit the roll, the game ends and the open
    tiles add up to your score; 0 is a shut box. With `one_die`, you roll a single die once the
    open tiles add up to 6 or less. The value is the best chance of shutting the box.
    """

    tiles: int = 9
    one_die: bool = False
    time_unit = "roll"

    @property
    def start(self) -> Tiles:
        return tuple(range(1, self.tiles + 1))

    def is_over(self, box: Box) -> bool:
        return isinstance(box, int)

    def step(self, tiles: Tiles) -> mg.Die:
        def without(shut: Tiles) -> Box:
            return tuple(tile for tile in tiles if tile not in shut) or 0

        def choose(roll: int) -> mg.Choice | int:
            moves = {shut: mg.Move(without(shut)) for shut in ways_to_shut(tiles, roll)}
            return mg.Choice(0, moves) if moves else sum(tiles)

        return mg.d("d6" if self.one_die and sum(tiles) <= 6 else "2d6").map(choose)

    @mg.measure
    def score(self, box: Box) -> int:
        return box if isinstance(box, int) else sum(box)

    @mg.measure
    def shut(self, box: Box) -> bool:
        return box == 0

    def payoff(self, score: int) -> int:
        return int(score == 0)

    def __post_init__(self) -> None:
        mg.whole_number("tiles", self.tiles, 1, 12)
