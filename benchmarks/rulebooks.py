"""Nine large games, written as plainly as a user would write them. Do not tune them.

They use only what the first release has, so that it can be timed on the same rules.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import markovgames as mg

Numbers = tuple[int, ...]


@dataclass(frozen=True)
class Sushi(mg.Game):
    """Eat a piece from a plate picked at random, until all the plates are empty.

    A state counts the plates that hold one, two and three pieces.
    """

    plates: int = 200

    @property
    def start(self) -> Numbers:
        return (0, 0, self.plates)

    def is_over(self, plates: Numbers) -> bool:
        return plates == (0, 0, 0)

    def step(self, plates: Numbers) -> list[tuple[Numbers, float]]:
        ones, twos, threes = plates
        empty = self.plates - ones - twos - threes
        return [
            ((ones - 1, twos, threes), ones / self.plates),
            ((ones + 1, twos - 1, threes), twos / self.plates),
            ((ones, twos + 1, threes - 1), threes / self.plates),
            (plates, empty / self.plates),
        ]


@dataclass(frozen=True)
class Cards(mg.Game):
    """Draw until the album is full. The nth card has weight n, and a state has a bit for each."""

    kinds: int = 20
    start = 0

    def is_over(self, album: int) -> bool:
        return album == (1 << self.kinds) - 1

    def step(self, album: int) -> list[tuple[int, float]]:
        weights = self.kinds * (self.kinds + 1) // 2
        return [(album | 1 << card, (card + 1) / weights) for card in range(self.kinds)]


@dataclass(frozen=True)
class Board(mg.Game):
    """Roll along a track. A multiple of 97 sends the pawn back 40 squares."""

    length: int = 500_000
    start = 0

    def is_over(self, pawn: int) -> bool:
        return pawn >= self.length

    def step(self, pawn: int) -> mg.Die:
        return mg.d(6).map(lambda roll: pawn + roll if (pawn + roll) % 97 else pawn + roll - 40)


PASSING_DIE = mg.Die({"left": 1, "pot": 1, "right": 1, "keep": 3})


@dataclass(frozen=True)
class LeftCenterRight(mg.Game):
    """Roll a die for each of up to three chips, and pass them on. The last with chips wins."""

    players: int = 6

    @property
    def start(self) -> tuple[Numbers, int]:
        return (3,) * self.players, 0

    def is_over(self, state: tuple[Numbers, int]) -> bool:
        return sum(pile > 0 for pile in state[0]) < 2

    def step(self, state: tuple[Numbers, int]) -> mg.Die:
        piles, seat = state
        left, right = (seat + 1) % self.players, (seat - 1) % self.players

        def pass_chips(faces: tuple[str, ...]) -> tuple[Numbers, int]:
            after = list(piles)
            for face in faces:
                after[seat] -= face != "keep"
                after[left] += face == "left"
                after[right] += face == "right"
            return tuple(after), left

        return PASSING_DIE.pool(min(piles[seat], 3)).map(pass_chips)


class HitPoints(NamedTuple):
    fighter: int
    rogue: int
    ogre: int


def damage(to_hit: int, armour: int, dice: str, bonus: int) -> mg.Die:
    """One attack. A 1 always misses, and a 20 rolls the damage dice twice."""
    weapon = mg.d(dice)

    def by_roll(roll: int) -> mg.Die | int:
        if roll == 20:
            return weapon + weapon + bonus
        return 0 if roll == 1 or roll + to_hit < armour else weapon + bonus

    return mg.d(20).map(by_roll)


@dataclass(frozen=True)
class Fight(mg.Game):
    """Two heroes attack an ogre, which strikes back at the fighter while he stands."""

    ogre: int = 59

    @property
    def start(self) -> HitPoints:
        return HitPoints(fighter=28, rogue=21, ogre=self.ogre)

    def is_over(self, points: HitPoints) -> bool:
        return points.ogre == 0 or points.fighter + points.rogue == 0

    def step(self, points: HitPoints) -> mg.Die:
        total = mg.Die([0])
        for health, dice in ((points.fighter, "2d6"), (points.rogue, "3d6")):
            if health:
                total += damage(5, 11, dice, 3)

        def strike_back(dealt: int) -> Any:
            ogre = max(0, points.ogre - dealt)
            if ogre == 0:
                return points._replace(ogre=0)
            if points.fighter:
                club = damage(6, 16, "2d8", 4)
                return club.map(lambda n: HitPoints(max(0, points.fighter - n), points.rogue, ogre))
            club = damage(6, 14, "2d8", 4)
            return club.map(lambda n: HitPoints(0, max(0, points.rogue - n), ogre))

        return total.map(strike_back)


@dataclass(frozen=True)
class Pig(mg.Game):
    """Pig for two. A state is the seat to play, its score, the other's, and the turn's total."""

    goal: int = 100
    start = (0, 0, 0, 0)

    def is_over(self, state: Numbers) -> bool:
        _, score, _, total = state
        return score + total >= self.goal

    def payoff(self, state: Numbers) -> int:
        return 1 - state[0]

    def step(self, state: Numbers) -> mg.Choice:
        seat, score, other, total = state
        lost = (1 - seat, other, score, 0)
        actions: dict[str, Any] = {
            "roll": mg.d(6).map(lambda n: lost if n == 1 else (seat, score, other, total + n))
        }
        if total:
            actions["hold"] = {(1 - seat, other, score + total, 0): 1}
        return mg.Choice(seat, actions)


@cache
def hog_points(dice: int) -> mg.Die:
    return mg.d(6).pool(dice).map(lambda faces: 0 if 1 in faces else sum(faces))


@dataclass(frozen=True)
class Hog(mg.Game):
    """Pig in one throw of up to 15 dice. A state is the seat to play and the two scores."""

    goal: int = 100
    start = (0, 0, 0)

    def is_over(self, state: Numbers) -> bool:
        return state[2] >= self.goal

    def payoff(self, state: Numbers) -> int:
        return state[0]

    def step(self, state: Numbers) -> mg.Choice:
        seat, score, other = state

        def bank(points: int) -> Numbers:
            return 1 - seat, other, min(score + points, self.goal)

        return mg.Choice(seat, {dice: hog_points(dice).map(bank) for dice in range(1, 16)})


TETRAHEDRA = 4 @ mg.Die([0, 1])
ROSETTES, SHARED, SAFE, HOME = (4, 8, 14), range(5, 13), 8, 15
Position = tuple[int, Numbers, Numbers, int | None]


@dataclass(frozen=True)
class Ur(mg.Game):
    """The Royal Game of Ur. A state is the seat to play, its pieces, the other's, and the roll."""

    pieces: int = 3

    @property
    def start(self) -> Position:
        waiting = (0,) * self.pieces
        return 0, waiting, waiting, None

    def is_over(self, position: Position) -> bool:
        return position[2][0] == HOME

    def payoff(self, position: Position) -> int:
        return position[0]

    def step(self, position: Position) -> Any:
        seat, own, other, roll = position
        no_move = (1 - seat, other, own, None)
        if roll is None:
            return TETRAHEDRA.map(lambda n: (seat, own, other, n) if n else no_move)
        actions = {}
        for piece, square in enumerate(own):
            goal = square + roll
            blocked = (goal != HOME and goal in own) or (goal == SAFE and SAFE in other)
            if goal > HOME or blocked:
                continue
            ours = tuple(sorted([*own[:piece], goal, *own[piece + 1 :]]))
            theirs = tuple(sorted(0 if at == goal and at in SHARED else at for at in other))
            again = goal in ROSETTES
            after = (seat, ours, theirs, None) if again else (1 - seat, theirs, ours, None)
            actions[square] = [mg.Move(after, 1, duration=0)]
        return mg.Choice(seat, actions) if actions else [mg.Move(no_move, 1, duration=0)]


@cache
def ways_to_keep(dice: Numbers) -> list[Numbers]:
    return sorted({part for size in range(len(dice) + 1) for part in combinations(dice, size)})


@cache
def reroll(kept: Numbers) -> mg.Die:
    return mg.d(6).pool(5 - len(kept)).map(lambda new: tuple(sorted(new + kept)))


Turn = tuple[Numbers, int, int, str, Numbers]


@dataclass(frozen=True)
class UpperSection(mg.Game):
    """The highest few boxes of Yahtzee's upper section, with its bonus of 35 at 63.

    A state is the open boxes, the subtotal, the rolls left, what comes next, and the dice.
    """

    boxes: int = 4

    @property
    def start(self) -> Turn:
        return tuple(range(7 - self.boxes, 7)), 0, 3, "roll", ()

    def is_over(self, turn: Turn) -> bool:
        return turn[0] == ()

    def default_objective(self) -> Mapping[str, str]:
        return {"maximize": "score"}

    def step(self, turn: Turn) -> Any:
        boxes, subtotal, rolls, phase, dice = turn
        if phase == "roll":
            return reroll(dice).map(lambda seen: (boxes, subtotal, rolls - 1, "choose", seen))
        actions: dict[Any, Any] = {}
        if rolls:
            for kept in ways_to_keep(dice):
                actions[kept] = {(boxes, subtotal, rolls, "roll", kept): 1}
            return mg.Choice(0, actions)
        for box in boxes:
            points = box * dice.count(box)
            reached = min(subtotal + points, 63)
            bonus = 35 * (subtotal < 63 and reached == 63)
            still_open = tuple(each for each in boxes if each != box)
            actions[box] = [mg.Move((still_open, reached, 3, "roll", ()), 1, score=points + bonus)]
        return mg.Choice(0, actions)


class Rulebook(NamedTuple):
    game: mg.Game
    question: str
    value: float  # good to 1e-10


RULEBOOKS = {
    "sushi": Rulebook(Sushi(), "expected_time", 1992.8303428643913),
    "cards": Rulebook(Cards(), "expected_time", 263.58466676215),
    "board": Rulebook(Board(), "expected_time", 166418.741053718),
    "lcr": Rulebook(LeftCenterRight(), "expected_time", 66.647025933313),
    "fight": Rulebook(Fight(), "expected_time", 3.88115031685176),
    "pig": Rulebook(Pig(), "optimal_play", 0.53059272527375),
    "hog": Rulebook(Hog(), "optimal_play", 0.530173330678586),
    "ur": Rulebook(Ur(), "optimal_play", 0.51620110223826),
    "upper": Rulebook(UpperSection(), "optimal_play", 48.7756119286096),
}
