"""The subgame of `Die.keep_and_reroll`."""

import functools
import math
from collections import Counter
from dataclasses import dataclass

from markovgames.dice import Die, pools
from markovgames.dice.branches import Outcome
from markovgames.dice.die import subgame_of_rerolls
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.rules.game import Game
from markovgames.rules.states import State
from markovgames.rules.steps import Choice
from markovgames.rules.subgames import Subgame

Dice = tuple[Outcome, ...]


@dataclass(frozen=True)
class KeepAndReroll(Game):
    """Roll `count` dice up to `rolls` times, keeping any of them between rolls.

    A state is the dice on the table, of which there are none at first, and how many rolls are
    left. An ending is the dice alone. Equal steps are one object, which solvers work out once.
    """

    faces: tuple[tuple[Outcome, int], ...]  # each with its weight, in the order of a pool
    count: int
    rolls: int

    def __post_init__(self) -> None:
        ways = math.comb(2 * len(self.faces) + self.count - 1, self.count)
        if self.rolls > 1 and ways > pools.MAX_OUTCOMES:
            raise LimitError(
                f"there are more than {pools.MAX_OUTCOMES:,} ways to keep some of these dice and "
                "roll the rest; use fewer dice, or give faces that count alike one name"
            )
        positions = [(dice, left) for dice in self._endings for left in range(1, self.rolls)]
        for position in (self.start, *positions) if self.count == 2 else ():
            if position in self._endings:
                raise MarkovGamesError(
                    f"with these faces {show(position)} could be two dice, or the dice and the "
                    "rerolls left; name the faces otherwise"
                )

    @property
    def start(self) -> tuple[Dice, int]:
        return (), self.rolls

    def is_over(self, state: State) -> bool:
        return state in self._endings

    def step(self, state: tuple[Dice, int]) -> Choice | Die:
        dice, left = state
        if state == self.start:
            return self._roll((), left - 1)
        if dice not in self._endings or left not in range(1, self.rolls):
            raise MarkovGamesError(
                f"{show(state)} is not {self.count} dice, in order as pool gives them, "
                f"with 1 to {self.rolls - 1} rerolls left"
            )
        return Choice(0, {kept: self._roll(kept, left - 1) for kept in _keeps(dice)})

    def _roll(self, kept: Dice, left: int) -> Die:
        """The die of the next state, when all but the kept dice are rolled."""
        if (kept, left) not in self._known_rolls:
            place = {face: place for place, (face, _) in enumerate(self.faces)}

            def next_state(rolled: Dice) -> State:
                dice = tuple(sorted(kept + rolled, key=place.__getitem__))
                return (dice, left) if left else dice

            self._known_rolls[kept, left] = self._die.pool(self.count - len(kept)).map(next_state)
        return self._known_rolls[kept, left]

    @functools.cached_property
    def _die(self) -> Die:
        return Die(dict(self.faces))

    @functools.cached_property
    def _endings(self) -> frozenset[Dice]:
        return frozenset(self._die.pool(self.count))

    @functools.cached_property
    def _known_rolls(self) -> dict[tuple[Dice, int], Die]:
        return {}


def _keeps(dice: Dice) -> list[Dice]:
    """Each different part of the dice, the largest first."""
    keeps: list[Dice] = [()]
    for face, count in Counter(dice).items():
        keeps = [kept + (face,) * more for kept in keeps for more in range(count, -1, -1)]
    return sorted(keeps, key=len, reverse=True)


@subgame_of_rerolls.register
def _(die: Die, count: int, rolls: int, player: int) -> Subgame:
    faces = tuple((face, die.weights[face]) for face in pools.pool_order(die))
    return Subgame(_shared_game(faces, repr(faces), count, rolls), player)


@functools.lru_cache(maxsize=64)
def _shared_game(
    faces: tuple[tuple[Outcome, int], ...], _spelling: str, count: int, rolls: int
) -> KeepAndReroll:
    """The spelling keeps apart dice whose faces are equal but differ, as 1 and True do."""
    return KeepAndReroll(faces, count, rolls)
