"""The state graph of a small game."""

from typing import TYPE_CHECKING

import numpy as np

from markovgames import budget
from markovgames.chains.chain import Chain
from markovgames.chains.models import Model, as_chain
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from markovgames.chains.layout import Arrow, Box

MOST_STATES = 60
ROUNDED = "round,pad=0,rounding_size=6"
COLOURS = {"start": "#ffe8a3", "ending": "#c7e9c0", "choice": "#dadaeb", "chance": "#deebf7"}
PIXELS_PER_INCH, POINTS_PER_INCH = 96, 72
LEAST_INCHES, MOST_INCHES = 4.5, 24


def state_graph(game: Model, *, label: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the states of a small game, and its moves with their probabilities or actions.

    Play runs from left to right or, in a large graph, downwards.

    Args:
        game: A model of up to 60 states.
        label: A title for the picture.
        ax: Matplotlib axes to draw into. By default, a new figure of a size that fits.

    Returns:
        The axes.

    Raises:
        MarkovGamesError: If the model has more than 60 states, or Matplotlib is missing.

    >>> import markovgames as mg
    >>> ax = mg.plots.state_graph(mg.load("craps"))
    >>> "come out" in [text.get_text() for text in ax.texts]
    True
    """
    canvas.pyplot()
    from matplotlib.patches import FancyBboxPatch, Patch

    from markovgames.chains.layout import LABEL_FONT, NODE_FONT
    from markovgames.reports.diagram import diagram

    drawing = diagram(_small_chain(game))
    width, height = drawing.layout.width, drawing.layout.height
    inches = np.array([width, 1.2 * height]) / PIXELS_PER_INCH
    ax = canvas.axes(ax, *inches.clip(LEAST_INCHES, MOST_INCHES))
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_title(canvas.text(label, 80) if label else "")
    if drawing.usual_label:
        usual = canvas.text(f"no label: {drawing.usual_label}")
        ax.text(1, 0, usual, transform=ax.transAxes, ha="right", va="top", fontsize="small")
    ax.set_axis_off()
    used = [kind for kind in COLOURS if kind in drawing.kinds]
    handles = [Patch(facecolor=COLOURS[kind], edgecolor="0.3") for kind in used]
    if len(used) > 1:
        ax.legend(
            handles, used, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False
        )
    ax.figure.canvas.draw()  # settles the size of the axes, which text is scaled to
    points_per_pixel = ax.get_window_extent().width / ax.figure.dpi * POINTS_PER_INCH / width
    for box, kind in zip(drawing.layout.nodes, drawing.kinds):
        corner = (box.x - box.width / 2, box.y - box.height / 2)
        shape = FancyBboxPatch(corner, box.width, box.height, ROUNDED, fc=COLOURS[kind], ec="0.3")
        ax.add_patch(shape)
        _write(ax, box, NODE_FONT * points_per_pixel)
    for arrow in drawing.layout.arrows:
        _draw_arrow(ax, arrow, points_per_pixel)
        _write(ax, arrow.label, LABEL_FONT * points_per_pixel)
    return ax


def _small_chain(game: Model) -> Chain:
    try:
        with budget.limits(max_states=100 * MOST_STATES):
            chain = as_chain(game)
    except LimitError:
        chain = None
    if chain is None or len(chain) > MOST_STATES:
        raise MarkovGamesError(
            f"a graph of more than {MOST_STATES} states is unreadable; export it as DOT instead"
        )
    return chain


def _write(ax: "Axes", box: "Box", size: float) -> None:
    if box.text.strip():
        text = "\n".join(map(canvas.text, box.text.splitlines()))
        ax.text(box.x, box.y, text, ha="center", va="center", fontsize=size)


def _draw_arrow(ax: "Axes", arrow: "Arrow", scale: float) -> None:
    from matplotlib.patches import PathPatch, Polygon
    from matplotlib.path import Path

    codes = [Path.MOVETO] + [Path.CURVE4] * (len(arrow.path) - 1)
    ax.add_patch(PathPatch(Path(arrow.path, codes), fill=False, color="0.5", lw=min(scale, 1)))
    before, tip = (complex(*point) for point in arrow.path[-2:])
    heading = (tip - before) / (abs(tip - before) or 1)
    corners = [tip, tip - heading * (7 + 3j), tip - heading * (7 - 3j)]
    ax.add_patch(Polygon([(each.real, each.imag) for each in corners], color="0.4", lw=0))
