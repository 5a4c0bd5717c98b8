"""An answer for each state."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from markovgames.chains.chain import State
from markovgames.chains.models import Model
from markovgames.errors import MarkovGamesError
from markovgames.plots import canvas
from markovgames.plots.places import Position, draw_grid, places_of, shared, summed
from markovgames.questions.by_state import ByState
from markovgames.questions.endings import WINNER
from markovgames.questions.length import expected_time
from markovgames.questions.result import Result
from markovgames.reports import wording
from markovgames.reports.outcomes import value_label
from markovgames.rules.states import After

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 40
MOST_MARKERS = 120
ROW_HEIGHT = 0.8  # of the bars of one state


def by_state(
    game: "Model | Result | ByState",
    *,
    label: str | None = None,
    position: Position = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw an answer for each state: a line over numbers, a heat map over pairs, or bars for up
    to 40 other states. Infinite values are left blank, and counted in the title.

    Args:
        game: A `Result`, a mapping such as `expected_visits` gives, or a model, for its expected
            time.
        label: The name of the values. It stands on their axis or, once the axes hold several
            lines or sets of bars, in a legend.
        position: Maps a state to a number, a pair, or None to leave it out. Chances, visits and
            shares of time add up where states share a position.
        ax: Matplotlib axes to draw into. By default, a new figure.

    Returns:
        The axes.

    Raises:
        MarkovGamesError: If the states cannot be placed, or if states that share a position have
            different values that do not add up, as expected times do not.

    >>> import markovgames as mg
    >>> visits = mg.expected_visits(mg.load("snakes"))
    >>> ax = mg.plots.by_state(visits, position=lambda square: square // 10, label="visits")
    >>> len(ax.lines[0].get_xdata())
    10
    """
    canvas.pyplot()
    answer = game if isinstance(game, Result | ByState) else expected_time(game)
    title, name = _titles(answer)
    own = [i for i, state in enumerate(answer.states) if type(state) is not After]
    states, values = list(answer.states), answer.to_numpy(float)
    if position is None and own:  # the moments within a step have no place beside the states
        states, values = [states[i] for i in own], values[own]
    if position is None and isinstance(answer, ByState) and _has_no_order(answer):
        names = [value_label(answer.by, key) for key in states]
        return named_bars(names, values.tolist(), title, label, ax, name)
    places = places_of(states, position, name)
    if len(places.drawn) and isinstance(answer, ByState):
        places, values = summed(places, values[places.drawn])
    elif len(places.drawn):
        fault = "their values differ and do not add up"
        places, values = shared(places, values[places.drawn], states, fault)
    elif position is not None:
        raise MarkovGamesError("position gave no state a number or a pair of numbers")
    elif len(states) > MOST_NAMED:
        raise MarkovGamesError(
            "the states are neither numbers nor pairs; pass position=, or add them up by= (--by)"
        )
    ax = canvas.axes(ax)
    if blank := int((~np.isfinite(values)).sum()):
        ax.set_title(f"{blank:,} not drawn: infinite, undefined or out of range", fontsize="small")
    values = np.where(np.isfinite(values), values, np.nan)
    if not len(places.drawn):
        return named_bars(states, values.tolist(), title, label, ax)
    if places.points.ndim == 2:
        grid = draw_grid(ax, places, values)
        ax.figure.colorbar(grid, ax=ax, label=canvas.text(label or title, 80))
        return ax
    marker = "." if len(values) <= MOST_MARKERS else None
    ax.plot(places.points, values, marker=marker, label=label and canvas.legend_text(label))
    canvas.whole_ticks(ax.xaxis, places.points)
    if isinstance(answer, ByState):  # chances and visits, whose differences a cut axis would swell
        ax.update_datalim([(places.points[0], 0)])
        ax.autoscale_view()
    ax.set(xlabel=places.names[0], ylabel=_axis_or_legend(ax, len(ax.lines), title, label))
    return ax


def _has_no_order(answer: ByState) -> bool:
    """Whether its keys are seats or truth values, which only look like numbers on a line."""
    is_few = len(answer) <= MOST_NAMED and answer.by != "state"
    return is_few and (answer.by == WINNER or all(type(key) is bool for key in answer))


def named_bars(
    states: Sequence[State],
    values: Sequence[float],
    title: str,
    label: str | None,
    ax: "Axes | None",
    kind: str = "",
) -> "Axes":
    """A bar for each state, or other `kind` of key. Those of several calls stand side by side."""
    ax, names = canvas.axes(ax, height=max(3, 0.25 * len(states))), []
    for state in states:
        name = canvas.text(state)
        while name in names:  # Matplotlib would give them one row
            name = " " + name
        names.append(name)
    drawn = ax.barh(names, values, ROW_HEIGHT, label=label and canvas.legend_text(label))
    for bar, value in zip(drawn, values):
        figure = "" if np.isnan(value) else f" {wording.plain_number(value)}"
        ax.annotate(figure, (1, 0.5), xycoords=bar, va="center", fontsize="small")
    ax.margins(x=0.1)
    height = ROW_HEIGHT / len(ax.containers)
    for place, bars in enumerate(ax.containers):
        for bar in bars:
            row = round(bar.get_y() + bar.get_height() / 2)
            bar.set(y=row - ROW_HEIGHT / 2 + place * height, height=height)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel(_axis_or_legend(ax, len(ax.containers), title, label))
    ax.set_ylabel(canvas.text(kind) if kind else "")
    return ax


def _axis_or_legend(ax: "Axes", series: int, title: str, label: str | None) -> str:
    """The name of the values' axis. Several series are told apart by a legend."""
    if series > 1 and ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False)
    return canvas.text(label if label and series == 1 else title, 80)


def _titles(answer: Result | ByState) -> tuple[str, str]:
    """What the values are, and what they are given for."""
    if isinstance(answer, ByState):
        return answer.title, wording.words(answer.by)
    if objective := getattr(answer, "objective", None):
        return f"value under best play ({objective})", "state"
    title = wording.words(answer.question) or "value"
    return wording.in_own_units(title, answer) if title.endswith("time") else title, "state"
