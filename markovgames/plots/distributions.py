"""The distribution of a game's length, of a reward's total or of a die."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from markovgames.chains.chain import State
from markovgames.chains.models import Model
from markovgames.dice import Die
from markovgames.errors import MarkovGamesError, show
from markovgames.plots import canvas
from markovgames.plots.states import named_bars
from markovgames.questions.by_state import ByState
from markovgames.questions.distributions.distribution import Distribution, time_distribution
from markovgames.questions.endings import WINNER
from markovgames.reports import wording
from markovgames.reports.histogram import Histogram, Listed, histogram
from markovgames.reports.outcomes import value_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 250
MOST_STEPS = 20_000  # between the least and the greatest value, for each to be looked at
ROUND_OFF = 1e-9
LINE_STYLES = ("--", ":", "-.")


def length(
    game: "Model | Distribution",
    *,
    quantiles: Sequence[float] = (0.5, 0.95),
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the chance of each length of a game, with the mean and quantiles marked.

    Args:
        game: A model without choices, or what `time_distribution` gives for one.
        quantiles, label, ax: As for `distribution`.

    Returns:
        The axes.

    Raises:
        MarkovGamesError: If the game never ends, or Matplotlib is missing.

    >>> import markovgames as mg
    >>> ax = mg.plots.length(mg.load("snakes"), label="stay")
    >>> ax = mg.plots.length(mg.load("snakes", overshoot="win"), label="win", ax=ax)
    >>> ax.get_xlabel()
    'length of the game'
    """
    canvas.pyplot()
    lengths = game if isinstance(game, Distribution | Die) else time_distribution(game)
    return distribution(lengths, quantiles=quantiles, label=label, ax=ax)


def distribution(
    values: Distribution | Die | Mapping[State, float],
    *,
    quantiles: Sequence[float] = (0.5, 0.95),
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a distribution as bars, with its mean and quantiles marked.

    Where there are over 250 values, or time is continuous, a bar covers a range and its height is
    the chance per unit. The far tails of an endless distribution are left out.

    Args:
        values: What `time_distribution` or `reward_distribution` gives, a `Die`, or a mapping of
            value to chance, such as endings grouped with `by=`.
        quantiles: The levels to mark, from 0 to 1.
        label: The name of these bars in the legend.
        ax: Matplotlib axes to draw into, beside what they hold. By default, a new figure.

    Returns:
        The axes.

    Raises:
        MarkovGamesError: If no value is finite, or Matplotlib is missing.

    >>> import markovgames as mg
    >>> ax = mg.plots.distribution(mg.d("2d6"))
    >>> len(ax.patches), ax.get_xlabel()
    (11, 'outcome')
    """
    canvas.pyplot()
    if isinstance(values, Die | Mapping):
        axis = wording.words(getattr(values, "by", "outcome"))
        if isinstance(values, Die):
            values = dict(zip(values.outcomes, map(float, values.probabilities)))
        chances = {value: float(chance) for value, chance in values.items() if chance}
        if axis == WINNER or any(type(x) is bool or wording.as_float(x) is None for x in chances):
            names = [value_label(axis, value) for value in chances]
            return named_bars(names, list(chances.values()), "probability", label, ax, axis)
        drawn: Distribution | Listed = Listed(chances, whole=_whole(values, chances))
    elif isinstance(values, Distribution):
        drawn, name = values, values.name
        length = wording.in_own_units("length of the game", values)
        axis = length if name == "time" else f"total {wording.words(name)}"
    else:
        raise MarkovGamesError(
            f"{show(values)} is no distribution; pass mg.time_distribution(game), "
            "mg.reward_distribution(game, reward=...) or a Die"
        )
    bars = _bars(drawn, axis)
    ax = canvas.axes(ax)
    colour = _draw_bars(ax, bars, label)
    _mark(ax, drawn, quantiles, colour if label else None)
    _legend(ax)
    return ax


def _whole(values: Mapping[State, float], chances: Mapping[State, float]) -> float:
    """What the chances are shares of. Those of endings leave out the games that never end."""
    total = sum(chances.values())
    return 1.0 if isinstance(values, ByState) and total < 1 - ROUND_OFF else total


def _bars(values: Distribution | Listed, axis: str) -> Histogram:
    """A bar for each value where few can happen, however far apart; else a bar for each range."""
    bars = histogram(values, axis, MOST_BARS)
    steps = len(bars.chances) * bars.width / bars.spacing if bars.spacing else math.inf
    if bars.width > bars.spacing and steps < MOST_STEPS and 0 in bars.chances:
        single = histogram(values, axis, MOST_STEPS)
        if np.count_nonzero(single.chances) <= MOST_BARS:
            return single
    return bars


def _legend(ax: "Axes") -> None:
    """In the order of drawing, so that each variant's name comes before its marks."""
    order = {artist: number for number, artist in enumerate(ax.get_children())}
    handles, _ = ax.get_legend_handles_labels()
    handles.sort(key=lambda each: order.get(each[0] if isinstance(each, tuple) else each, 0))
    ax.legend(handles=handles, frameon=False)


def _draw_bars(ax: "Axes", bars: Histogram, label: str | None) -> str:
    """Returns their colour."""
    colour, count = f"C{len(ax.containers)}", len(bars.chances)
    single = bars.width == bars.spacing  # each bar is one value
    drawn = np.flatnonzero(bars.chances) if count > MOST_BARS else np.arange(count)
    ax.bar(
        bars.first + (bars.width - bars.spacing) / 2 + bars.width * drawn,
        np.array(bars.chances)[drawn] / (1 if single else bars.width),
        bars.width * (0.85 if single and count < 80 else 1 if count <= MOST_BARS else count / 120),
        color=colour,
        alpha=0.6,
        label=label and canvas.legend_text(label),
    )
    if bars.spacing.is_integer() and bars.spacing and bars.first + bars.width * count < 2**50:
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    height = "probability" if single else "probability density"
    ax.set(xlabel=canvas.text(bars.axis, 80), ylabel=height)
    return colour


def _mark(
    ax: "Axes", values: Distribution | Listed, levels: Sequence[float], colour: str | None
) -> None:
    if math.isfinite(mean := float(values.mean())):
        ax.axvline(mean, color=colour or "C3", label=f"mean {wording.number(mean, 5)}")
    for number, level in enumerate(levels):
        if math.isfinite(value := float(values.quantile(level).value)):
            name = "median" if level == 0.5 else f"{100 * level:g}% within"
            style = LINE_STYLES[number % len(LINE_STYLES)]
            text = f"{name} {wording.number(value, 6)}"
            ax.axvline(value, color=colour or "0.2", linestyle=style, label=text)
    if never := float(values.never):
        ax.plot([], [], " ", label=f"never ends: {100 * never:.3g}%")
