"""Each solver's error and time against a parameter."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING

from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.plots import canvas
from markovgames.plugins.parameters import make, parameters, write
from markovgames.progress import Progress
from markovgames.questions.compare import Row, compare
from markovgames.rules.game import Game

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

FLOOR, CEILING = 1e-17, 1.0  # errors are drawn within these: no digit wrong, and none right


def solvers(
    game: Game,
    parameter: str,
    values: Iterable[Number],
    *,
    label: str | None = None,
    ax: "Sequence[Axes] | None" = None,
) -> "tuple[Axes, Axes]":
    """Draw each solver's true error and its time, as `compare` finds them, against a parameter.

    Stated bounds are dotted. An error of 0 is drawn at 1e-17, and no answer as an error of 1.

    Args:
        game: The game, whose other parameters are kept.
        parameter: The name of the parameter to vary.
        values: Its values.
        label: A heading for the legend.
        ax: Two Matplotlib axes to draw into. By default, a new figure.

    Returns:
        The axes of the errors, and those of the seconds.

    Raises:
        MarkovGamesError: If there are no values, or the game rejects one.

    >>> import markovgames as mg
    >>> errors, seconds = mg.plots.solvers(mg.load("zoj3329"), "n", [10, 20])
    >>> errors.get_ylabel()
    'relative error'
    """
    canvas.pyplot()
    if not (values := list(values)):
        raise MarkovGamesError(f"no values of {parameter} to draw")
    fixed = {name: getattr(game, name) for name in parameters(type(game)) if hasattr(game, name)}
    runs = []
    with Progress("comparing solvers", len(values)) as progress:
        for value in [values[0], *values]:  # the first run is only to load what the solvers use
            runs.append(compare(make(type(game), fixed | {parameter: value})).rows)
            progress.update(len(runs) - 1)
    errors, seconds = canvas.panels(1, 2, 10, 4) if ax is None else ax
    numeric = all(isinstance(value, Real) for value in values)
    x = [float(value) if numeric else canvas.text(write(value)) for value in values]
    names = list(dict.fromkeys(name for rows in runs for name in rows))
    lines: list[Line2D] = []
    for number, name in enumerate(names):
        rows = [each.get(name, Row(seconds=math.nan)) for each in runs[1:]]
        style = f"C{number % 10}{'os^vD'[number % 5]}-"
        true_errors = [CEILING if row.failure else _clip(row.error) for row in rows]
        lines += errors.plot(x, true_errors, style, ms=3.5)
        errors.plot(x, [_clip(row.error_bound) for row in rows], f"C{number % 10}:", lw=1)
        seconds.plot(x, [row.seconds for row in rows], style, ms=3.5)
    lines += errors.plot([], [], ":", color="0.3")
    heading = label and canvas.text(label, 80)
    errors.legend(lines, [*map(canvas.text, names), "stated bound"], title=heading, frameon=False)
    for axes, title in ((errors, "relative error"), (seconds, "seconds")):
        axes.set(xlabel=canvas.text(parameter), ylabel=title, yscale="log")
        axes.grid(alpha=0.25)
    return errors, seconds


def _clip(error: float | None) -> float:
    return math.nan if error is None else min(max(error, FLOOR), CEILING)
