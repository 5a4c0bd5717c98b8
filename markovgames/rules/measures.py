"""Measures: named functions of the state, such as the winner or the score."""

import copy
import inspect
import pickle
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar

from markovgames.errors import MarkovGamesError, show
from markovgames.rules.states import State, own_state

F = TypeVar("F", bound=Callable[..., object])
_MARK = "_is_measure"


def measure(method: F) -> F:
    """Mark a game's method as a measure: a named function of the state.

    Questions group states by it (`by="winner"`), and `markovgames solve` reports it in place of
    the raw endings. A subclass that overrides the method keeps the measure.

    Args:
        method: Takes a state, and returns a number or anything else that is hashable.

    Returns:
        The method itself, so the rules can still call it.

    Raises:
        MarkovGamesError: If it is not given a method.

    >>> from markovgames.rules.game import Game
    >>> class Duel(Game):
    ...     @measure
    ...     def winner(self, health): return "knight" if health[0] else "dragon"
    >>> measures_of(Duel())["winner"]((3, 0))
    'knight'
    """
    function = getattr(method, "__func__", method)  # of a static or class method
    if not callable(function):
        raise MarkovGamesError(
            f"@measure takes no arguments, and marks a method of a game, not {show(method)}"
        )
    setattr(function, _MARK, True)
    return method


@dataclass(frozen=True)
class Measure:
    """A game's measure. In the middle of a step it is that of the state where the step began."""

    method: Callable[[State], Hashable]

    def __call__(self, state: State) -> Hashable:
        return self.method(own_state(state))

    def __reduce__(self) -> tuple[object, ...]:
        from markovgames.processes.shipping import dumps  # loads cloudpickle, so only on demand

        return _unpickled, (dumps(self.method),)


def _unpickled(method: bytes) -> Measure:
    return Measure(pickle.loads(method))


def measure_names(kind: type) -> list[str]:
    """The names of the measures of a class of games, in the order in which they were defined."""
    marked = [
        name
        for owner in reversed(kind.__mro__)
        for name, member in vars(owner).items()
        if inspect.getattr_static(getattr(member, "__func__", member), _MARK, None) is True
    ]
    return [name for name in dict.fromkeys(marked) if callable(getattr(kind, name))]


def measures_of(game: object) -> dict[str, Measure]:
    """A game's measures by name. Setting the game's fields afterwards does not change them."""
    names = measure_names(type(game))
    snapshot = copy.copy(game) if names else game
    return {name: Measure(getattr(snapshot, name)) for name in names}
