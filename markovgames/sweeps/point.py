"""One point of a finished sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from markovgames.errors import MarkovGamesError, show
from markovgames.questions.result import Result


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


def worst_bound(point: Point) -> float | None:
    """A relative error bound for all of a point's numbers, if each of them states one."""
    bounds = [result.error_bound for result in point.results.values()]
    return None if None in bounds else max(filter(None, bounds), default=0.0 if bounds else None)
