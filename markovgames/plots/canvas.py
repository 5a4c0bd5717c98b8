"""What the plots share."""

from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from markovgames import extras
from markovgames.reports.wording import short_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


def pyplot() -> ModuleType:
    return extras.require("matplotlib.pyplot", "plot")


def axes(ax: "Axes | None", width: float = 7.5, height: float = 4.5) -> "Axes":
    """The given axes, or those of a new figure."""
    return panels(1, 1, width, height)[0] if ax is None else ax


def panels(rows: int, columns: int, width: float, height: float) -> "list[Axes]":
    """The axes of a new figure. Those above each other share their bottom."""
    figure = pyplot().figure(figsize=(width, height), layout="constrained")
    for ax in figure.subplots(rows, columns, sharex="col", squeeze=False).flat:
        ax.spines[["top", "right"]].set_visible(False)
    return figure.axes


def whole_ticks(axis: "Axis", values: ArrayLike) -> None:
    """Mark only whole numbers on an axis, if the values are all whole."""
    are_whole = bool((np.asarray(values) % 1 == 0).all())
    axis.get_major_locator().set_params(integer=are_whole)  # type: ignore[call-arg]


def text(value: object, width: int = 30) -> str:
    """A user's name for something, which Matplotlib will not read as a formula."""
    return short_label(value, width).replace("$", r"\$")


def legend_text(label: str) -> str:
    """Matplotlib leaves a label that starts with an underscore out of the legend."""
    return text(" " + label if label.startswith("_") else label, 80)
