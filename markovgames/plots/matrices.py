"""A matrix by state, as a heat map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from markovgames.arrays import Reals
from markovgames.chains.chain import State
from markovgames.errors import MarkovGamesError, show
from markovgames.plots import canvas
from markovgames.questions.textbook.matrix import StateMatrix
from markovgames.reports import wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.colors import Normalize
    from matplotlib.image import AxesImage

MOST_WRITTEN = 12  # rows or columns, for each entry to be written in its cell
MOST_TICKS = 30
LONGEST_FRACTION = 7  # a longer one is written as a decimal
WIDE_RANGE = 1e3  # of the positive entries, from which colours go by their logarithm


def matrix(values: StateMatrix, *, label: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw a matrix by state as a heat map, with the entries written in it if they are few.

    Zeros are white, and infinite entries grey. Entries of very different sizes get a logarithmic
    scale.

    Args:
        values: What `passage_times` gives, or `P`, `Q`, `R`, `N` or `B` of a `canonical_form`.
        label: A title, in place of the matrix's own.
        ax: Matplotlib axes to draw into. By default, a new figure.

    Returns:
        The axes.

    Raises:
        MarkovGamesError: If the matrix is empty or holds formulas, or Matplotlib is missing.

    >>> import markovgames as mg
    >>> ax = mg.plots.matrix(mg.canonical_form(mg.load("craps")).N)
    >>> ax.get_ylabel(), ax.get_xlabel()
    ('from', 'to')
    """
    canvas.pyplot()
    cells, rows, columns = _cells(values), values.rows, values.columns
    if len(rows) > MOST_TICKS and all(type(state) is int for state in (*rows, *columns)):
        cells = cells[np.ix_(np.argsort(rows), np.argsort(columns))]  # as only some are named
        rows, columns = tuple(sorted(rows)), tuple(sorted(columns))
    height, width = cells.shape
    ax = canvas.axes(ax, _inches(width) + 1.5, _inches(height))
    is_odd = np.ma.masked_where(np.isfinite(cells), np.ones(cells.shape))
    ax.imshow(is_odd, "Greys", vmin=0, vmax=3, aspect="auto")
    image = ax.imshow(np.ma.masked_equal(cells, 0), "YlGnBu", _scale(cells), aspect="auto")
    ax.figure.colorbar(image, ax=ax)
    if max(cells.shape) <= MOST_WRITTEN:
        _write_entries(ax, values, cells, image)
    elif blank := int((~np.isfinite(cells)).sum()):
        ax.set_title(f"{blank:,} in grey: infinite or undefined", loc="right", fontsize="small")
    _name_states(ax.yaxis, rows)
    if sum(map(len, _name_states(ax.xaxis, columns))) > 35:
        canvas.pyplot().setp(ax.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
    ax.set_title(canvas.text(label or values.title, 80), loc="left")
    ax.set(xlabel="to", ylabel="from")
    ax.spines[:].set_visible(True)
    return ax


def _cells(values: StateMatrix) -> Reals:
    if not isinstance(values, StateMatrix):
        raise MarkovGamesError(
            f"{show(values)} is no matrix by state; pass mg.passage_times(model), or one of "
            "mg.canonical_form(model), such as its .N"
        )
    if 0 in values.shape:
        raise MarkovGamesError("the matrix has no entries to draw")
    cells = values.to_numpy(float)
    if np.isnan(cells).all():
        raise MarkovGamesError("the matrix has no numbers to draw; give its symbols values")
    return cells


def _inches(cells: int) -> float:
    return min(max(0.55 * cells + 2, 4), 8)


def _scale(cells: Reals) -> "Normalize":
    from matplotlib.colors import LogNorm, Normalize

    positive = cells[np.isfinite(cells) & (cells > 0)]
    least, most = (positive.min(), positive.max()) if positive.size else (1, 1)
    return LogNorm(least, most) if most / WIDE_RANGE > least else Normalize(0, most)


def _write_entries(ax: "Axes", values: StateMatrix, cells: Reals, image: "AxesImage") -> None:
    shades = np.ma.filled(image.norm(cells), 0)
    for (row, column), cell in np.ndenumerate(cells):
        text = wording.number(values[values.rows[row], values.columns[column]], 3)
        if len(text) > LONGEST_FRACTION or not np.isfinite(cell):
            text = wording.number(float(cell), 3).replace("inf", "∞")
        is_dark = np.isfinite(cell) and shades[row, column] > 0.55
        colour = "white" if is_dark else "black" if cell else "0.6"
        size = "x-large" if text == "∞" else "small"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)


def _name_states(axis: "Axis", states: Sequence[State]) -> list[str]:
    places = range(0, len(states), -(-len(states) // MOST_TICKS))
    names = [canvas.text(states[place]) for place in places]
    axis.set_ticks(places, names)
    return names
