"""Small games with turns of every shape, whose guards and amounts depend on the state."""

from dataclasses import dataclass
from fractions import Fraction

from hypothesis import strategies as st

import markovgames as mg


@dataclass(frozen=True)
class Toss(mg.Game):
    """A subgame for a subgame: take 1, or let the other player pick how to toss for 0 or 2."""

    start = "offer"

    def is_over(self, state):
        return state != "offer"

    def step(self, state):
        tosses = {"fair": mg.Die([0, 2]), "bent": mg.Die([0, 0, 2, 3])}
        return mg.Choice(0, {"take": 1, "toss": mg.Choice(0, tosses)})


@dataclass(frozen=True)
class Push(mg.Game):
    """Build up a total, or stop. A 1 loses it, and ends the turn unless play `returns`."""

    enough: int
    returns: bool
    tip: int
    nested: bool
    start = 0, False

    def is_over(self, state):
        return state[1] or state[0] >= self.enough

    def step(self, state):
        total = state[0]

        def rolled(face):
            if face == 1:
                return mg.Die([(0, True), (0, not self.returns)])
            if face == 2 and self.nested:
                return mg.subgame(Toss()).map(lambda gain: (total + gain, gain == 0))
            return mg.Move((total + face - 1, False), gold=self.tip)

        roll = mg.d(3).map(rolled)
        return mg.Choice(0, {"stop": (total, True), "roll": roll}) if total else roll


@dataclass(frozen=True)
class Track(mg.Game):
    """A state is a square and who is to move."""

    size: int = 6
    seats: int = 1
    turn: str = "subgame"
    back: int = 0  # how far a turn without gain sets play back; below 0 it moves on
    gold: int = 1
    toll: int = 0
    returns: bool = False
    tip: int = 0
    nested: bool = False
    may_wait: bool = False
    start = 0, 0

    @property
    def has_subgames(self):
        return self.turn in ("subgame", "rerolls")

    def is_over(self, state):
        return state[0] >= self.size

    def payoff(self, state):
        return (state[0] - self.size + 2 * state[1]) - self.toll

    def step(self, state):
        square, who = state
        other = (who + 1) % self.seats

        def moved(gain, chance=1):
            ahead = square + gain if gain else max(0, square - self.back)
            gold = self.gold * (gain + square % 3) - self.toll
            return mg.Move((ahead, other), chance, duration=1 + gain % 2, gold=gold)

        def choose(face):
            actions = {k: moved(face + k - 2) for k in (1, 2, 3) if k == 1 or (square + face) % k}
            if self.may_wait and square == 2:
                actions["wait"] = mg.Move(state, duration=0, gold=0)
            return mg.Choice(who, actions)

        if self.turn == "subgame":
            turn = Push(min(4, self.size - square), self.returns, self.tip, self.nested)
            return mg.subgame(turn, player=who).map(lambda end: moved(end[0]))
        if self.turn == "rerolls":
            dice = mg.d(2).keep_and_reroll(3, rolls=2, player=who)
            return dice.map(lambda roll: choose(sum(roll) % 3 + 1))
        if self.turn == "both":
            pairs = [(a, b) for a in range(3) for b in range(3) if a != square % 4]
            return mg.Simultaneous({
                (a, b): [moved((a - b) % 3, Fraction(2, 3)), moved(1 + b, Fraction(1, 3))]
                for a, b in pairs
            })  # fmt: skip
        if self.turn == "chance":
            share = Fraction(1, square + 2)
            return mg.d(2).map(lambda face: [moved(0, share), moved(face, 1 - share)])
        return mg.d(3).map(choose)


def tracks(turns=("subgame", "subgame", "rerolls", "roll", "both")):
    return st.builds(
        Track,
        size=st.integers(3, 9),
        seats=st.integers(1, 2),
        turn=st.sampled_from(turns),
        back=st.sampled_from([-1, 0, 2, 9]),
        gold=st.sampled_from([1, 0, -1]),
        toll=st.sampled_from([0, 2]),
        returns=st.booleans(),
        tip=st.sampled_from([0, 0, 1, -1]),
        nested=st.booleans(),
        may_wait=st.sampled_from([False, False, False, True]),
    )
