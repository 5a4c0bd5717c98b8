"""`where`: endings named by what the game's measures say of them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.rules.states import State, is_hashable


@dataclass(frozen=True, repr=False)
class Where:
    """What `where` returns. It has a meaning only together with a game's measures."""

    wanted: tuple[tuple[str, tuple[Hashable, ...]], ...]  # each measure, with its allowed values

    def test(self, measures: Mapping[str, Callable[[State], Hashable]]) -> Callable[[State], bool]:
        """The function that tells whether an ending is one of these."""
        for name, _ in self.wanted:
            if name not in measures:
                raise unknown("measure", name, measures)
        allowed = [(measures[name], set(values)) for name, values in self.wanted]
        return lambda ending: all(measure(ending) in values for measure, values in allowed)

    def __repr__(self) -> str:
        parts = (
            f"{name}={values[0] if len(values) == 1 else list(values)!r}"
            for name, values in self.wanted
        )
        return f"where({', '.join(parts)})"


def where(**measures: object) -> Where:
    """The endings at which the game's measures have these values, as `target`, `avoid` or `given`.

    Args:
        **measures: For each measure a value, or a set, list or range of values.

    Raises:
        MarkovGamesError: No measure is named, or a value is a function or is not hashable.

    >>> import markovgames as mg
    >>> battle = mg.load("risk", attackers=1, defenders=1)
    >>> mg.hitting_probability(battle, target=mg.where(winner="attacker"), exact=True).value
    Fraction(5, 12)
    """
    if not measures:
        raise MarkovGamesError('where needs a measure and its value, as in where(winner="A")')
    return Where(tuple((name, _values(name, value)) for name, value in measures.items()))


def _values(name: str, given: object) -> tuple[Hashable, ...]:
    values = tuple(given) if isinstance(given, set | list | range) else (given,)
    if any(callable(value) or not is_hashable(value) for value in values):
        raise MarkovGamesError(
            f"where({name}=...) takes a value, or a set, list or range of values, not "
            f"{show(given)}; for any other test, pass a function of the state in place of where"
        )
    return tuple(sorted(values, key=repr)) if isinstance(given, set) else values
