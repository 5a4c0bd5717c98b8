"""Drawing a sweep."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from statistics import median_low
from typing import TYPE_CHECKING

from markovgames.errors import MarkovGamesError, unknown
from markovgames.numbers.floats import SAFE_MAX, SAFE_MIN
from markovgames.numbers.reading import to_float
from markovgames.plots import canvas
from markovgames.plugins.parameters import write
from markovgames.questions.table import QUESTIONS
from markovgames.sweeps.point import Point

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ONE_NUMBER = ["value"]  # the names, where the question gives a single number
MAX_LEGEND = 10
MAX_LINES = 1000
MAX_TICKS = 20
LARGEST_DRAWN = SAFE_MAX**0.85  # leaves room for the margins of a logarithmic axis


def draw(
    sweep: Sequence[Point],
    x: str | None,
    ax: "Axes | None",
    y: str | list[str] | None,
    label: str | None,
) -> "Axes":
    """See `Sweep.plot`."""
    bottom = _Bottom(sweep, x)
    names = list(dict.fromkeys(name for point in sweep for name in point.results)) or ONE_NUMBER
    wanted = names if y is None else [y] if isinstance(y, str) else y
    for name in wanted:
        if name not in names:
            raise unknown("number of the sweep", name, names)
    if (lines := len(wanted) * len(set(bottom.settings))) > MAX_LINES:
        raise MarkovGamesError(f"the plot would have {lines:,} lines; the limit is {MAX_LINES:,}")
    heights = {name: [_height(point, name) for point in sweep] for name in wanted}
    panels = _panels(heights, ax)
    for panel, shown in panels:
        _draw_lines(panel, bottom, {name: heights[name] for name in shown}, label)
        _label_side(panel, _title(sweep, shown), [h for name in shown for h in heights[name]])
    undrawn = sum(all(map(math.isnan, each)) for each in zip(*heights.values()))
    bottom.label(panels[-1][0], sum(not point.results for point in sweep), undrawn)
    return panels[0][0]


class _Bottom:
    """The parameter along the bottom: where each point lies on it, and which line it is on."""

    def __init__(self, sweep: Sequence[Point], name: str | None) -> None:
        varied = sweep[0].parameters if sweep else {}
        texts = {each: [write(point.parameters[each]) for point in sweep] for each in varied}
        if not texts:
            raise MarkovGamesError("the sweep sets no parameter to plot against")
        sizes = {each: len(set(column)) for each, column in texts.items()}
        self.name = name or max(sizes, key=sizes.__getitem__)
        if self.name not in texts:
            raise unknown("parameter", self.name, texts)
        others = [each for each in texts if each != self.name and sizes[each] > 1]
        self.settings = [
            ", ".join(f"{each}={texts[each][i]}" for each in others) for i in range(len(sweep))
        ]
        self.places = [_float(point.parameters[self.name]) for point in sweep]
        self.categories: dict[str, float] = {}
        if not all(map(math.isfinite, self.places)):
            self.categories = _numbered(texts[self.name])
            self.places = [self.categories[text] for text in texts[self.name]]

    def label(self, ax: "Axes", failed: int, undrawn: int) -> None:
        if categories := self.categories:
            ax.set_xlim(-0.5, len(categories) - 0.5)
            ticks = list(categories)[:: -(-len(categories) // MAX_TICKS)]
            ax.set_xticks([categories[tick] for tick in ticks], [*map(canvas.text, ticks)])
            if sum(map(len, ticks)) > 50:
                canvas.pyplot().setp(ax.get_xticklabels(), rotation=30, ha="right")
        elif all(place.is_integer() for place in self.places):
            ax.locator_params(axis="x", integer=True)
        left_out = {"failed": failed, "infinite or out of range": undrawn - failed}
        notes = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
        ax.set_xlabel(canvas.text(self.name) + (f"\n(points not shown: {notes})" if notes else ""))


def _panels(heights: dict[str, list[float]], ax: "Axes | None") -> list[tuple["Axes", list[str]]]:
    """The axes to draw on, each with the names of its numbers. Beside lengths, chances would
    be flat, so they get a panel of their own."""
    chances = [name for name, each in heights.items() if not any(h < 0 or h > 1.001 for h in each)]
    others = [name for name in heights if name not in chances]
    if ax is not None or not (chances and others):
        return [(canvas.axes(ax), list(heights))]
    return list(zip(canvas.panels(2, 1, 7.5, 6.5), (others, chances)))


def _draw_lines(
    ax: "Axes", bottom: _Bottom, heights: dict[str, list[float]], label: str | None
) -> None:
    lines = defaultdict(list)
    for name, column in heights.items():
        for setting, place, height in zip(bottom.settings, bottom.places, column):
            parts = label, name if len(heights) > 1 else "", setting
            lines[", ".join(filter(None, parts))].append((place, height))
    shades = canvas.pyplot().colormaps["viridis"].resampled(len(lines))
    for i, (name, pairs) in enumerate(lines.items()):
        ax.plot(
            *zip(*sorted(pairs, key=lambda pair: pair[0])),
            marker="o",
            markersize=6 if bottom.categories else 3 if len(pairs) <= 200 else 1,
            linestyle="" if bottom.categories else "-",
            color=shades(i) if len(lines) > MAX_LEGEND else None,
            label=canvas.text(name, 50) if name else None,
        )
    if any(lines):
        _legend(ax)


def _legend(ax: "Axes") -> None:
    """Of many lines, the legend names a few from the first to the last."""
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    shown = min(len(named), MAX_LEGEND)
    some = [named[round(i * (len(named) - 1) / max(1, shown - 1))] for i in range(shown)]
    title = f"{shown} of {len(named)} lines" if shown < len(named) else None
    ax.legend(handles=some, title=title, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def _title(sweep: Sequence[Point], names: list[str]) -> str:
    questions = dict.fromkeys(point.question for point in sweep if point.results)
    if names == ONE_NUMBER:
        titles = (QUESTIONS[q].title if q in QUESTIONS else q.replace("_", " ") for q in questions)
        return " or ".join(titles)
    if len(names) > 1:
        return ", ".join(dict.fromkeys(map(_quantity, names)))
    (name,) = names
    if "columns" not in questions:  # a function chose the name
        return name
    return {"length": f"{name} length", "chance": f"chance of {name}"}.get(_quantity(name), name)


def _quantity(name: str) -> str:
    """What a column measures, by its name: see columns.py."""
    if "=" in name:
        return "chance"
    return "length" if re.fullmatch(r"mean|std|median|p[0-9.]+", name) else name.split(":")[-1]


def _label_side(ax: "Axes", title: str, heights: list[float]) -> None:
    drawn = [height for height in heights if not math.isnan(height)]
    if drawn and min(drawn) > 0 and max(drawn) > 100 * median_low(drawn):
        ax.set_yscale("log")
    ax.set_ylabel(canvas.text(title, 40))
    ax.grid(alpha=0.3)


def _numbered(texts: list[str]) -> dict[str, float]:
    return {text: float(i) for i, text in enumerate(dict.fromkeys(texts))}


def _float(value: object) -> float:
    """NaN for what has no place on an axis."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return math.nan
    number = to_float(value)
    return number if not number or SAFE_MIN < abs(number) < LARGEST_DRAWN else math.nan


def _height(point: Point, name: str) -> float:
    return _float(point.results[name].value) if name in point.results else math.nan
