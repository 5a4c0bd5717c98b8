"""States, and the tables that hold a chain's states in order and find their numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from markovgames.arrays import Indices
from markovgames.dice.branches import Outcome
from markovgames.errors import MarkovGamesError, show

State: TypeAlias = Any  # anything hashable


@dataclass(frozen=True, slots=True, init=False, repr=False)
class After:
    """The moment after a roll in `state`, when the step goes on, usually with a choice.

    The library makes these states where steps nest. Policies are given and read for them as for
    any other state, and they unpack: `state, roll = after`. Each further level of nesting adds
    one more `After`, so the choice that follows the action "draw" and the roll 3 is made in
    `After(After(state, "draw"), 3)`.

    Attributes:
        state: The state in which the step began, or the `After` one level up.
        roll: The face of the die. Where the level is a choice it is the action, and where it is
            a list or a mapping, the position in it.

    >>> After((4, 0), 6)
    After((4, 0), 6)
    """

    state: State
    roll: Outcome

    def __init__(self, state: State, roll: Outcome) -> None:
        _set_state(self, state)  # twice as fast as the constructor of a frozen dataclass
        _set_roll(self, roll)

    def __iter__(self) -> Iterator[State]:
        return iter((self.state, self.roll))

    def __repr__(self) -> str:
        return f"After({self.state!r}, {self.roll!r})"


_set_state, _set_roll = vars(After)["state"].__set__, vars(After)["roll"].__set__


def own_state(state: State) -> State:
    """The game's own state: the one in which an `After` began, or else this one."""
    while type(state) is After:
        state = state.state
    return state


def is_hashable(state: State) -> bool:
    try:
        hash(state)
    except TypeError:
        return False
    return True


def unhashable_state(source: str, state: State) -> MarkovGamesError:
    return MarkovGamesError(
        f"{source} leads to {show(state)}, which is not hashable; "
        "use tuples, frozensets or frozen dataclasses as states"
    )


class StateTable(Sequence[State]):
    """A read-only sequence of distinct states that can find the number of each.

    `ObjectStates` holds the states as they are. `PackedStates` holds them as integers.
    """

    are_copies = True  # equal to the states that the rules gave, but other objects

    def find(self, state: State) -> int | None:
        """The position of a state, or None if it is not in the table."""
        raise NotImplementedError

    def at(self, numbers: Indices) -> Iterator[State]:
        """The states at these positions."""
        return map(self.__getitem__, numbers.tolist())


class ObjectStates(tuple[State, ...], StateTable):  # type: ignore[misc]
    """A tuple of states. Its index is made at the first search, and shared by derived chains."""

    are_copies = False

    def find(self, state: State) -> int | None:
        return self._numbers.get(state) if is_hashable(state) else None

    @cached_property
    def _numbers(self) -> dict[State, int]:
        return dict(zip(self, range(len(self))))

    def __reduce__(self) -> tuple[object, ...]:
        return CopiedStates, (tuple(self),)


class CopiedStates(ObjectStates):
    """States that have come from another process."""

    are_copies = True


def states_at(states: Sequence[State], numbers: Indices) -> Iterator[State]:
    """The states with these numbers, in the quickest way that their table has."""
    if isinstance(states, StateTable):
        return states.at(numbers)
    return map(states.__getitem__, numbers.tolist())
