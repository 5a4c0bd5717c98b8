"""The words that rules are written in: `Move`, `Choice` and `Simultaneous`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from markovgames.dice.branches import Step
from markovgames.rules.states import State

CHANCE = -1  # in place of a player, where nobody decides
BOTH = -2  # in place of a player, where players 0 and 1 choose at once
MAX_SEAT = 127


class Move(Step):
    """One outcome of a step, with the time that it takes and the rewards that it pays.

    Args:
        state: Where the move leads. It may also be a `Choice`, which is then made after the move.
        probability: Its chance. By default it is certain, as the answer of `die.map` must be.
        duration: The time that it takes. 0 is a free move.
        **rewards: Amounts by name, such as `gold=3`.

    >>> Move("home", gold=3)
    Move('home', 1, duration=1, gold=3)
    """

    __slots__ = ("duration", "probability", "rewards", "state")

    def __init__(
        self, state: State, probability: object = 1, duration: object = 1, **rewards: object
    ) -> None:
        self.state = state
        self.probability = probability
        self.duration = duration
        self.rewards = rewards

    def __repr__(self) -> str:
        rewards = "".join(f", {name}={value!r}" for name, value in self.rewards.items())
        return f"Move({self.state!r}, {self.probability!r}, duration={self.duration!r}{rewards})"


@dataclass(slots=True)
class Choice(Step):
    """A decision: a player picks one of several actions.

    Args:
        player: The seat of the player who decides, counted from 0.
        actions: The name of each action, and what follows it in any form that `step` may return.

    >>> list(Choice(0, {"hold": Move("banked"), "roll": {"bust": 0.5, "on": 0.5}}).actions)
    ['hold', 'roll']
    """

    player: int
    actions: Mapping[Any, object]

    __hash__ = object.__hash__  # so that a choice can be a key in a mapping of outcomes


@dataclass(slots=True, eq=False)
class Simultaneous(Step):
    """A decision that players 0 and 1 make at once, neither seeing the other's action.

    Args:
        actions: For each pair of player 0's action and player 1's, what follows, in any form that
            `step` may return. No pair may be missing.

    >>> sides = "heads", "tails"
    >>> toss = Simultaneous({(a, b): "match" if a == b else "miss" for a in sides for b in sides})
    >>> toss.actions["heads", "tails"]
    'miss'
    """

    actions: Mapping[Any, object]
