"""The best action in each state."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.errors import MarkovGamesError
from markovgames.plots import canvas
from markovgames.plots.places import Places, Position, draw_grid, first_slice, places_of, shared
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.play.optimal import Play
from markovgames.reports.policy import action_text
from markovgames.rules.states import is_hashable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ACTIONS = 10  # past which a legend is no help


def policy(
    play: Play | Equilibrium,
    *,
    position: Position = None,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the best action in each state: by colour over pairs, or as dots over numbers.

    Args:
        play: What `optimal_play` or `equilibrium` gives.
        position: Maps a state to a number, a pair, or None to leave it out, and so picks a slice
            of a game whose states have more parts. By default, two fields of a `NamedTuple` are
            drawn, with its other fields as they are at the first choice.
        label: The name of the dots in a legend, or the title of a coloured map.
        ax: Matplotlib axes to draw into. By default, a new figure.

    Returns:
        The axes.

    Raises:
        MarkovGamesError: If the states cannot be placed, or states that share a position differ
            in their action.

    >>> import markovgames as mg
    >>> ax = mg.plots.policy(mg.optimal_play(mg.load("pig", players=1, goal=30)))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('score', 'total')
    """
    canvas.pyplot()
    states, best = list(play.policy), list(play.policy.values())
    position, fixed = first_slice(states) if position is None else (position, "")
    places = places_of(states, position)
    if not len(places.drawn):
        raise MarkovGamesError(
            "only a policy on numbers or pairs can be drawn; in Python, "
            "mg.plots.policy(play, position=...) picks a slice of other states, and "
            "`markovgames report` looks up any state"
        )
    chosen = [best[i] for i in places.drawn]
    actions, codes = _numbered([a if is_hashable(a) else action_text(a) for a in chosen])
    distinct, kept = shared(places, codes, states, "their best actions differ")
    ax = canvas.axes(ax)
    if places.points.ndim == 1:
        _draw_dots(ax, distinct, actions, kept, label)
    else:
        _draw_map(ax, distinct, actions, kept)
        title = ", ".join(filter(None, [label, fixed]))
        ax.set_title(canvas.text(title, 80) if title else "")
    return ax


def _numbered(chosen: Sequence[Hashable]) -> tuple[list[Hashable], Indices]:
    """The distinct actions, in order if they are amounts, and which one each entry is."""
    actions = list(dict.fromkeys(chosen))
    if (amounts := _amounts(actions)) is not None:
        actions = [actions[i] for i in np.argsort(amounts)]
    numbers = {action: number for number, action in enumerate(actions)}
    return actions, np.array([numbers[action] for action in chosen])


def _amounts(actions: Sequence[Hashable]) -> Reals | None:
    numeric = all(isinstance(each, Real) and type(each) is not bool for each in actions)
    return np.array(actions, float) if numeric else None


def _draw_dots(
    ax: "Axes", places: Places, actions: Sequence[Hashable], codes: Indices, label: str | None
) -> None:
    """Named actions go by their names, so that a second policy finds the same rows."""
    amounts = _amounts(actions)
    heights = np.array([canvas.text(each) for each in actions]) if amounts is None else amounts
    style = ".x+1"[len(ax.lines) % 4]
    ax.plot(places.points, heights[codes], style, label=label and canvas.legend_text(label))
    if amounts is not None and len(actions) <= MOST_ACTIONS:
        ax.set_yticks(amounts, [canvas.text(each) for each in actions])
    canvas.whole_ticks(ax.xaxis, places.points)
    ax.set(xlabel=places.names[0], ylabel="best action")
    if label:
        ax.legend(frameon=False)


def _draw_map(ax: "Axes", places: Places, actions: Sequence[Hashable], codes: Indices) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    names, amounts = [canvas.text(action) for action in actions], _amounts(actions)
    if len(actions) > MOST_ACTIONS:
        shades = codes if amounts is None else amounts[codes]
        bar = ax.figure.colorbar(draw_grid(ax, places, shades), ax=ax, label="best action")
        if amounts is None:
            ticks = range(0, len(actions), len(actions) // (2 * MOST_ACTIONS) + 1)
            bar.set_ticks(list(ticks), labels=[names[i] for i in ticks])
        return
    colours = canvas.pyplot().get_cmap("tab10").colors[: len(actions)]
    draw_grid(ax, places, codes, ListedColormap(colours)).set_clim(-0.5, len(actions) - 0.5)
    handles = [Patch(color=colour) for colour in colours]
    ax.legend(
        handles, names, title="best action", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
