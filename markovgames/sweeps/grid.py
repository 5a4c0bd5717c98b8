"""The points of a grid, from Python values or from the command line's text."""

import enum
import itertools
import math
import re
import typing
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

from markovgames.dice import Die
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.plugins.parameters import (
    alternatives,
    assignment,
    is_collection,
    parameters,
    parse,
    require_known,
)
from markovgames.rules.game import Game
from markovgames.sweeps.job import Parameters

T = TypeVar("T")
Grid: TypeAlias = Mapping[str, object] | Iterable[Parameters]
MAX_POINTS = 1_000_000


def points_of(game: type[Game], grid: Grid) -> list[Parameters]:
    """Every combination of a mapping's values, the last name varying fastest; or listed points."""
    known = parameters(game)
    if isinstance(grid, Mapping):
        require_known(game, grid)
        axes = {name: _axis(name, values, known[name].kind) for name, values in grid.items()}
        _require_size(math.prod(map(len, axes.values())))
        return [dict(zip(axes, values)) for values in itertools.product(*axes.values())]
    points = _listed(grid) if isinstance(grid, Iterable) else []
    if not points or not all(isinstance(point, Mapping) for point in points):
        raise MarkovGamesError(
            "a grid maps each parameter to its values, as in {'n': range(10)}, or is a list of "
            f"points, as in [{{'n': 1}}, {{'n': 5}}]; got {show(grid)}"
        )
    require_known(game, points[0])
    for point in points:
        if point.keys() != points[0].keys():
            raise MarkovGamesError(f"{show(point)} sets other parameters than {show(points[0])}")
    return [{name: point[name] for name in points[0]} for point in points]


def _require_size(count: int) -> None:
    if count > MAX_POINTS:
        raise LimitError(f"a sweep can have at most {MAX_POINTS:,} points")


def _listed(values: Iterable[T]) -> list[T]:
    listed = list(itertools.islice(values, MAX_POINTS + 1))
    _require_size(len(listed))
    return listed


def _axis(name: str, values: object, kind: object) -> list[object]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, tuple) and is_collection(kind):
        return [values]
    if not (listed := _listed(values.tolist() if hasattr(values, "tolist") else values)):
        raise MarkovGamesError(f"the grid has no values for {name}")
    return listed


def parse_grid(game: type[Game], words: Sequence[str]) -> dict[str, list[object]]:
    """From `name=value`, `name=a,b,c` and `name=first..last:step`. A repeated name adds values."""
    known = parameters(game)
    grid: dict[str, list[object]] = {}
    for name, text in map(assignment, words):
        require_known(game, [name])
        try:
            values = grid.setdefault(name, [])
            for part in _parts(text) if _is_listed(text, known[name].kind) else [text]:
                values += _values(part, known[name].kind)
                _require_size(len(values))
        except ValueError as reason:
            raise MarkovGamesError(f"parameter {name}={show(text)}: {reason}") from None
    return grid


def _parts(text: str) -> list[str]:
    """Split at the commas that are not among a die's faces, as those of d{1,1,3} are."""
    return re.split(r",(?![^{}]*\})", text) if "}" in text else text.split(",")


def _is_listed(text: str, kind: object) -> bool:
    """Whether commas part several values here, and not the items of one."""
    if alternatives(kind) == [Die]:
        return all("d" in part.lower() for part in _parts(text))
    return all(
        each in (int, float, Fraction, bool)
        or typing.get_origin(each) is typing.Literal
        or isinstance(each, enum.EnumType)
        for each in alternatives(kind)
    )


def _values(text: str, kind: object) -> list[object]:
    options = alternatives(kind)
    if ".." not in text or not any(each in (int, float, Fraction, Any) for each in options):
        return [parse(text, kind)]
    ends, colon, stride = text.partition(":")
    low, _, high = ends.partition("..")
    if high.startswith("."):
        raise ValueError("a range has two dots, as in 0..500:10")
    first, last = parse(low, Fraction), parse(high, Fraction)
    step = parse(stride, Fraction) if colon else Fraction(1 if last >= first else -1)
    if not colon and (first.denominator > 1 or last.denominator > 1):
        raise ValueError("a range of fractions needs a step, as in 0.1..0.9:0.1")
    if not step or (last - first) / step < 0:
        raise ValueError(f"steps of {stride} never get from {low} to {high}")
    count = int((last - first) / step) + 1
    _require_size(count)
    if first.denominator == step.denominator == 1 and (int in options or Any in options):
        return [int(first) + i * int(step) for i in range(count)]
    if options == [int]:
        raise ValueError("the range has values that are not whole numbers")
    exact = [first + i * step for i in range(count)]  # so 0.1..0.3:0.1 ends on 0.3
    if float not in options or Fraction in options:
        return [*exact]
    return [parse(f"{value.numerator}/{value.denominator}", float) for value in exact]
