"""Placing states on a line or in a plane."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from markovgames.arrays import Array, Indices, Reals
from markovgames.chains.chain import State
from markovgames.errors import MarkovGamesError, show
from markovgames.plots import canvas
from markovgames.reports.wording import plain_label, words
from markovgames.rules.states import After

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import Collection
    from matplotlib.colors import Colormap

Position = Callable[[State], object] | None
MOST_CELLS = 20_000_000
ALIKE = 1e-9  # values that differ by less, relatively, may share a place


class Places(NamedTuple):
    drawn: Indices  # which states have a place; stray ones, like "done", have none
    points: Reals  # a number or a pair for each of them
    names: tuple[str, ...]  # of the axes


def places_of(states: Sequence[State], position: Position, name: str = "state") -> Places:
    """Where `position` puts the states or, without one, most of them if they are alike."""
    places = list(states if position is None else map(position, states))
    numbers = [_coordinates(place) for place in places]
    single, double = ([i for i, each in enumerate(numbers) if len(each) == n] for n in (1, 2))
    drawn = max(single, double, key=len)
    if not drawn or (position is None and 2 * len(drawn) < len(places)):
        return Places(np.zeros(0, int), np.zeros(0), ())
    points = np.array([numbers[i] for i in drawn], float)
    if position is not None:
        name = getattr(position, "__name__", name).replace("<lambda>", "position")
    names = _names(places[drawn[0]], name)
    if position is not None and not hasattr(places[drawn[0]], "_fields"):
        names = _copied_fields([states[i] for i in drawn], points) or names
    names = tuple(canvas.text(words(each)) for each in names)
    return Places(np.array(drawn), points[:, 0] if drawn is single else points, names)


def first_slice(states: Sequence[State]) -> tuple[Position, str]:
    """For states with more than two fields: a position that draws two of them, and words for how
    the others are fixed, which is as in the first state. None if there are no two to draw.

    The last field of numbers goes up, and the one of the others with most values goes across.
    """
    first: State = states[0] if states else ()
    fields = getattr(first, "_fields", ())
    alike = [state for state in states if type(state) is type(first)] if len(fields) > 2 else []
    counts = {
        field: len(set(column))
        for field, column in enumerate(zip(*alike))
        if len(set(column)) > 2 and all(isinstance(value, Real) for value in set(column))
    }
    if len(counts) < 2:
        return None, ""
    *others, up = counts
    across = max(others, key=counts.__getitem__)
    fixed = [field for field in range(len(fields)) if field not in (across, up)]
    pair = namedtuple("pair", [fields[across], fields[up]])  # type: ignore[misc]

    def position(state: State) -> object:
        if type(state) is type(first) and all(state[field] == first[field] for field in fixed):
            return pair._make((state[across], state[up]))
        return None

    named = (f"{words(fields[field])} = {plain_label(first[field])}" for field in fixed)
    return position, f"where {', '.join(named)}"


def _coordinates(place: object) -> tuple[object, ...]:
    parts = tuple(place) if isinstance(place, tuple | After) else (place,)
    return parts if all(isinstance(part, Real) for part in parts) else ()


def _names(place: object, name: str) -> tuple[str, ...]:
    if isinstance(place, After):
        return name, "roll"
    if hasattr(place, "_fields"):
        return place._fields
    if isinstance(place, tuple) and len(place) > 1:
        return f"first part of the {name}", f"second part of the {name}"
    return (name,)


def _copied_fields(states: Sequence[State], points: Reals) -> tuple[str, ...]:
    """The fields that a `position` merely picks out, if each axis is just one of them."""
    names = []
    for axis in points.T.tolist():
        fields = [
            field
            for field in getattr(states[0], "_fields", ())
            if all(getattr(state, field, None) == value for state, value in zip(states, axis))
        ]
        if len(fields) != 1:
            return ()
        names += fields
    return tuple(names)


def draw_grid(
    ax: "Axes", places: Places, values: Reals | Indices, colours: "Colormap | None" = None
) -> "Collection":
    """Colour each pair by its value. Returns what a colour bar needs."""
    (xs, columns), (ys, rows) = (np.unique(axis, return_inverse=True) for axis in places.points.T)
    canvas.whole_ticks(ax.xaxis, xs)
    canvas.whole_ticks(ax.yaxis, ys)
    ax.set(xlabel=places.names[0], ylabel=places.names[1])
    if len(xs) * len(ys) > MOST_CELLS or min(len(xs), len(ys)) == 1:
        return ax.scatter(xs[columns], ys[rows], c=values, marker="s", cmap=colours)
    cells = np.full((len(ys), len(xs)), np.nan)
    cells[rows, columns] = values
    return ax.pcolormesh(xs, ys, cells, shading="nearest", rasterized=True, cmap=colours)


def summed(places: Places, values: Reals) -> tuple[Places, Reals]:
    """The distinct places in order, each with the sum of the drawn states' values there."""
    distinct, _, which = _merged(places)
    return distinct, np.bincount(which, values).astype(float)


def shared(
    places: Places, values: Array, states: Sequence[State], fault: str
) -> tuple[Places, Array]:
    """The distinct places in order, each with the value that all its states must have."""
    distinct, first, which = _merged(places)
    alike = np.isclose(values, values[first][which], rtol=ALIKE, atol=0, equal_nan=True)
    if not alike.all():
        clash = int(np.argmin(alike))
        one, other = (show(states[places.drawn[i]]) for i in (first[which[clash]], clash))
        raise MarkovGamesError(
            f"the states {one} and {other} share a position, but {fault}; "
            "let position return None for all but one of them"
        )
    return distinct, values[first]


def _merged(places: Places) -> tuple[Places, Indices, Indices]:
    """The distinct places, the first drawn state in each, and the place of each drawn state."""
    points, first, which = np.unique(places.points, axis=0, return_index=True, return_inverse=True)
    return Places(places.drawn[first], points, places.names), first, which.ravel()
