"""Dice whose faces lead on to more of a game's step: to a move, a choice or further outcomes."""

from collections.abc import Callable
from typing import Any, Protocol, Self, TypeAlias

Outcome: TypeAlias = Any  # what a die shows: a number, a tuple, or anything else hashable


class Step:
    """The base of `Move`, `Choice` and `Branch`: what the rules may give in place of a state."""

    __slots__ = ()


class Branch(Step):
    """An outcome of `die.map(f)` for which `f` gave a step. It remembers how the dice fell."""

    __slots__ = ("rolls", "step")

    def __init__(self, rolls: tuple[Outcome, ...], step: object) -> None:
        self.rolls = rolls  # the outermost die's first
        self.step = step

    def __repr__(self) -> str:
        return f"<after {', '.join(map(repr, self.rolls))}: {self.step!r}>"


class LaterRoll(Protocol):
    """A step that ends in an outcome as a roll does, but only once it has been played."""

    def map(self, function: Callable[[Outcome], object]) -> Self: ...


def is_step(value: object) -> bool:
    """Whether this is a step and no state: a `Step`, a dict, or a list of steps or pairs."""
    if isinstance(value, Step):
        return True
    if isinstance(value, list):
        return bool(value) and all(
            isinstance(each, Step) or (type(each) is tuple and len(each) == 2) for each in value
        )
    return isinstance(value, dict) and type(value).__hash__ is None
