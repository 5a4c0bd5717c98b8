"""What a sweep returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.display import html_table
from markovgames.plugins.parameters import write
from markovgames.questions.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_ROWS = 100


@dataclass(frozen=True)
class Point:
    """One point of a sweep, with either its `result` or its `error`.

    Attributes:
        parameters: The values that the grid gives here, by name.
        result: The answer at the start, with its bound and solver. If the question gives several
            named numbers, a dict with a result for each. None if the point failed.
        error: Why the point failed, or None.
        question: The name of the question that was answered.

    >>> import markovgames as mg
    >>> (point,) = mg.sweep("coupon_collector", {"kinds": 2}, workers=0)
    >>> point.parameters, point.value, point.question
    ({'kinds': 2}, 3.0, 'expected_time')
    """

    parameters: Mapping[str, object]
    result: Any = None
    error: str | None = None
    question: str = ""

    @property
    def value(self) -> Any:
        """The answer: a number, or a dict of several by name.

        Raises:
            MarkovGamesError: The point failed.
        """
        if self.result is None:
            raise MarkovGamesError(f"the point {show(self.parameters)} failed: {self.error}")
        if isinstance(self.result, Mapping):
            return {name: result.value for name, result in self.result.items()}
        return self.result.value

    @property
    def results(self) -> Mapping[str, Result]:
        """Every result by name. A single number is named "value", and a failed point has none."""
        if isinstance(self.result, Result):
            return {"value": self.result}
        return self.result or {}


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


def worst_bound(point: Point) -> float | None:
    """A relative error bound for all of a point's numbers, if each of them states one."""
    bounds = [result.error_bound for result in point.results.values()]
    return None if None in bounds else max(filter(None, bounds), default=0.0 if bounds else None)
