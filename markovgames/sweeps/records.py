"""What a sweep returns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from markovgames.numbers.display import html_table
from markovgames.plugins.parameters import write
from markovgames.sweeps.point import Point, worst_bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_ROWS = 100


class Sweep(list[Point]):
    """The points of a sweep, in the order of its grid.

    >>> import markovgames as mg
    >>> points = mg.sweep("coupon_collector", {"kinds": [1, 2]}, question=["mean"], workers=0)
    >>> points.names, points.columns, points[1].value
    (['kinds'], ['mean'], {'mean': 3.0})
    """

    @property
    def names(self) -> list[str]:
        """The parameters that the grid sets."""
        return list(self[0].parameters) if self else []

    @property
    def columns(self) -> list[str]:
        """The names of the numbers that the question gave; empty if it gives just one."""
        if not any(isinstance(point.result, Mapping) for point in self):
            return []
        return list(dict.fromkeys(name for point in self for name in point.results))

    def plot(
        self,
        x: str | None = None,
        ax: "Axes | None" = None,
        *,
        y: str | list[str] | None = None,
        label: str | None = None,
    ) -> "Axes":
        """Draw the answers against one parameter, with a line for each setting of the others.

        Args:
            x: The parameter along the bottom. By default, the one with the most values.
            ax: Matplotlib axes to draw on. By default there is a new figure, in which chances
                and other numbers get a panel each.
            y: Of several named numbers, the ones to draw. By default all.
            label: A name for these lines in the legend, to tell two sweeps on the same axes apart.

        Returns:
            The axes, or the first of the panels.

        Raises:
            MarkovGamesError: There is no such parameter or number, or Matplotlib is missing.
        """
        from markovgames.sweeps.plot import draw

        return draw(self, x, ax, y, label)

    def _repr_html_(self) -> str:
        columns = self.columns or ["value"]
        rows: list[list[object]] = []
        for point in self[:SHOWN_ROWS]:
            values = [getattr(point.results.get(name), "value", None) for name in columns]
            parameters = map(write, point.parameters.values())
            rows.append([*parameters, *values, worst_bound(point), point.error])
        if len(self) > SHOWN_ROWS:
            rows.append([f"{len(self) - SHOWN_ROWS:,} more"])
        return html_table([*self.names, *columns, "error bound", "error"], rows)
