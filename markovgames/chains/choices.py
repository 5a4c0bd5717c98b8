"""Which player decides in each state of a chain, and among which actions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import read_only
from markovgames.rules.steps import BOTH, CHANCE, MAX_SEAT

__all__ = ["BOTH", "CHANCE", "MAX_SEAT", "Choices"]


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

    @property
    def seats(self) -> int:
        """How many players decide."""
        return max(int(self.player.max()) + 1, 2 * int(self.player.min() == BOTH))

    @cached_property
    def columns(self) -> Indices:
        """By state: how many actions player 1 has where BOTH choose, and 0 elsewhere."""
        columns = np.zeros(len(self.player), np.int32)
        for state in np.flatnonzero(self.player == BOTH).tolist():
            pairs = self.actions[self.first[state] : self.first[state + 1]]
            columns[state] = len({b for _, b in cast(Sequence[tuple[Hashable, Hashable]], pairs)})
        return read_only(columns)

    @cached_property
    def places(self) -> tuple[Indices, Indices]:
        """By row: the place of its action among the chooser's or player 0's, and where BOTH
        choose, of its second action among player 1's."""
        counts = np.diff(self.first)
        offsets = np.arange(self.first[-1]) - np.repeat(self.first[:-1], counts)
        return np.divmod(offsets, np.repeat(np.maximum(self.columns, 1), counts))

    def __reduce__(self) -> tuple[object, ...]:
        return Choices, (self.first, self.player, self.actions)
