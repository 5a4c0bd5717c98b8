"""A user's file, as it stood when the releases swept it. Its rules must not be edited."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import markovgames as mg
from markovgames import Choice, Die, MarkovGamesError, Move, d, probability, whole_number
from markovgames_games.cherry_o import CherryO

COIN = d(2)
QUIT = Move(99, Fraction(1, 2), 3, cost=1)
LAST_WORD = Choice(0, {"stop": {99: 1}})


@dataclass(frozen=True)
class Shop(mg.Game):
    """Parallel moves, some alike and some with other durations and rewards."""

    goal: int = 3
    start = 0

    def is_over(self, level):
        return level >= self.goal

    def step(self, level):
        sixth = Fraction(1, 6)
        return [
            mg.Move(level + 1, sixth, cost=2),
            mg.Move(0, sixth),
            mg.Move(level + 1, sixth, cost=2),
            mg.Move(level + 1, sixth, duration=3, cost=Fraction(1, 2)),
            mg.Move(level + 2, sixth, duration=0),
            mg.Move(0, sixth),
        ]


class Place(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Grid(mg.Game):
    """Enough states for rules to be traced, with rolls that meet at the edges."""

    side: int = 150
    start = Place(0, 0)

    def is_over(self, place):
        return place.x == place.y == self.side

    def step(self, place):
        x, y = place
        moves = [(2, 0), (0, 1), (1, 0), (0, 2), (2, 0), (1, 1)]
        ahead = [Place(min(x + dx, self.side), min(y + dy, self.side)) for dx, dy in moves]
        return [(each, Fraction(1, 6)) for each in ahead]


@dataclass(frozen=True)
class Names(mg.Game):
    """Rules that name the library's classes and functions, and hold its objects."""

    goal: int = 3
    die: Die = COIN
    start = 0

    def __post_init__(self):
        if whole_number("goal", self.goal) > 50 or not probability("chance", "1/2"):
            raise MarkovGamesError("too far")

    def is_over(self, level):
        return level >= self.goal

    def step(self, level):
        if level == 2:
            return LAST_WORD
        roll = Die.product(self.die, d(2)).map(lambda pair: level + min(pair))
        return Choice(0, {"roll": roll, "quit": [QUIT, Move(0, Fraction(1, 2))]})

    def default_objective(self):
        return {"minimize": "time"}


@dataclass(frozen=True)
class Orchard(CherryO):
    """A bundled game with a rule changed."""

    def is_over(self, bucket):
        return bucket >= self.cherries - 1


LAP = mg.Chain.from_matrix([[0.75, 0.25], [0, 1]])
BEST = mg.optimal_play(mg.load("pig", goal=4, players=1)).policy


@dataclass(frozen=True)
class Laps(mg.Game):
    """Rules that hold a chain."""

    laps: int = 1
    start = 0

    def is_over(self, done):
        return done == self.laps

    def step(self, done):
        chance = LAP.graph().get_edge_data(0, 1)
        chance = chance.get(0, chance)["probability"]
        return {done + 1: chance, done: 1 - chance}


@dataclass(frozen=True)
class Coached(mg.Game):
    """Rules that hold a computed policy."""

    goal: int = 2
    start = 0

    def is_over(self, level):
        return level >= self.goal

    def step(self, level):
        return level + (d(2) if BEST[0, 2] == "roll" else d(3))
