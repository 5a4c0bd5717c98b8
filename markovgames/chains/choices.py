"""Which player decides in each state of a chain, and among which actions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from markovgames.arrays import Indices
from markovgames.arrays.kernels import read_only

CHANCE = -1  # in place of a player, where nobody decides
BOTH = -2  # in place of a player, where players 0 and 1 choose at once
MAX_SEAT = 127


@dataclass(frozen=True)
class Choices:
    """Who decides where. State i owns the rows first[i] to first[i + 1], one for each action.

    Where BOTH players choose at once, there is a row for each pair of actions, whose action is
    the tuple (a, b). The pairs are in row-major order: player 1's action changes fastest.
    """

    first: Indices
    player: Indices  # by state: a seat from 0, BOTH, or CHANCE, which has a single row
    actions: Sequence[Hashable]  # by row

    def __post_init__(self) -> None:
        object.__setattr__(self, "first", read_only(self.first))
        object.__setattr__(self, "player", read_only(self.player))
        if isinstance(self.actions, list):
            object.__setattr__(self, "actions", tuple(self.actions))

    @property
    def first_deciding(self) -> int:
        """The first state in which a player decides."""
        return int((self.player != CHANCE).argmax())

    def __reduce__(self) -> tuple[object, ...]:
        return Choices, (self.first, self.player, self.actions)
