"""The Royal Game of Ur."""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import markovgames as mg

DICE = 4 @ mg.Die([0, 1])
WAITING, HOME = 0, 15
ROSETTES, SAFE = (4, 8, 14), 8
FIRST_SHARED, LAST_SHARED = 5, 12


class Position(NamedTuple):
    """Each side's pieces are given by their squares, in rising order."""

    player: int  # whose turn it is
    mine: tuple[int, ...]
    theirs: tuple[int, ...]
    roll: int = 0  # that is to be played; 0 while the dice are still to be rolled

    def passed(self) -> "Position":
        return Position(1 - self.player, self.theirs, self.mine)

    def may_land(self, square: int) -> bool:
        taken = square in self.mine or (square == SAFE and SAFE in self.theirs)
        return square == HOME or (square < HOME and not taken)

    def moved(self, piece: int, square: int) -> "Position":
        mine = tuple(sorted((*self.mine[:piece], square, *self.mine[piece + 1 :])))
        shared = FIRST_SHARED <= square <= LAST_SHARED
        theirs = tuple(sorted(WAITING if shared and at == square else at for at in self.theirs))
        after = Position(self.player, mine, theirs)
        return after if square in ROSETTES else after.passed()


@dataclass(frozen=True)
class Ur(mg.Game):
    """The Royal Game of Ur, by Finkel's rules: race your pieces along 14 squares and home.

    Roll four two-sided dice, and move one of your `pieces` by their sum, if any can move. A piece
    waits on 0 and needs an exact roll to get home, to 15. Squares 5 to 12 are shared: landing on
    the other player's piece sends it back, except on 8, where it is safe. Landing on 4, 8 or 14
    earns another roll. An action is the square to move from, and time counts rolls. The value is
    the first player's chance of winning. The full game has 7 pieces.

    With `compact`, the roll is no part of the state, and a piece is chosen in `After(position,
    roll)`. That leaves a fifth of the states, as games of 5 or more pieces need.
    """

    pieces: int = 2
    compact: bool = False
    time_unit = "roll"

    @property
    def start(self) -> Position:
        return Position(0, (WAITING,) * self.pieces, (WAITING,) * self.pieces)

    def is_over(self, position: Position) -> bool:
        return Position(*position).theirs[0] == HOME

    def step(self, state: Position) -> mg.Die | mg.Choice | mg.Move:
        position = Position(*state)  # a bare tuple serves as a state too
        if position.roll:
            return self.choice(position, position.roll, duration=0)
        if self.compact:
            return DICE.map(lambda pips: self.choice(position, pips, duration=1))
        return DICE.map(lambda pips: position._replace(roll=pips) if pips else position.passed())

    def choice(self, position: Position, roll: int, duration: int) -> mg.Choice | mg.Move:
        moves = {
            square: mg.Move(position.moved(piece, square + roll), duration=duration)
            for piece, square in enumerate(position.mine)
            if roll and position.may_land(square + roll)
        }
        passed = mg.Move(position.passed(), duration=duration)
        return mg.Choice(position.player, moves) if moves else passed

    @mg.measure
    def winner(self, position: Position) -> int | None:
        """The seat, 0 or 1, whose pieces are all home."""
        return 1 - Position(*position).player if self.is_over(position) else None

    def payoff(self, position: Position) -> int:
        return int(self.winner(position) == 0)

    def __post_init__(self) -> None:
        mg.whole_number("pieces", self.pieces, 1, 100)

    def _fewest_states(self) -> int:
        """The ways to place both sides' pieces, by how many of each are on the shared squares.

        Nearly all of them come up with either player to move.
        """

        def elsewhere(left: int) -> int:  # on their six own squares, waiting or home
            return sum(comb(6, out) * (left - out + 1) for out in range(left + 1))

        placings = sum(
            comb(8, a) * comb(8 - a, b) * elsewhere(self.pieces - a) * elsewhere(self.pieces - b)
            for a in range(9)
            for b in range(9)
        )
        return placings * 7 // 4
