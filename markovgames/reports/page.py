"""A report as one HTML file that needs no server and no network."""

import functools
import html
import itertools
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2

from markovgames import files
from markovgames.chains.layout import svg_path
from markovgames.errors import LimitError
from markovgames.reports import wording
from markovgames.reports.data import Advice, Chart, Fact, Failure, Report

MOST_BYTES = 25 * 10**6  # what mail servers commonly let through
SCRIPTS = ("drawing", "link", "curve", "histogram", "positions", "advice", "pinning", "settings")
NOTEBOOK_HEIGHT = 760
COMPARED_DIGITS = 9


class Slider(NamedTuple):
    name: str
    values: Sequence[str]
    opening: int  # the position at which the page opens


@dataclass(frozen=True)
class Contents:
    """All that a page shows.

    `reports` has an entry for each combination of the sliders' values, with the last slider
    varying fastest.
    """

    title: str
    reports: Sequence[Report | Failure]
    description: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)  # those that have no slider
    sliders: Sequence[Slider] = ()

    @property
    def opening(self) -> int:
        """The entry of `reports` that the page opens with."""
        position = 0
        for slider in self.sliders:
            position = position * len(slider.values) + slider.opening
        return position

    def opening_on_an_answer(self) -> "Contents":
        """With the sliders moved, if need be, to the nearest setting that has an answer."""
        settings = itertools.product(*(range(len(slider.values)) for slider in self.sliders))
        nearest = min(
            (each for each, report in zip(settings, self.reports) if not _is_failure(report)),
            key=lambda setting: math.dist(setting, [slider.opening for slider in self.sliders]),
        )
        moved = [slider._replace(opening=at) for slider, at in zip(self.sliders, nearest)]
        return replace(self, sliders=moved)


class Page:
    """A finished report. Jupyter shows it in place.

    Attributes:
        html: The text of the file.
        failures: Why each setting of the sliders that has no answer has none.

    >>> import markovgames as mg
    >>> page = mg.report("risk", attackers=[0, 1], defenders=1, workers=0)
    >>> "41.7%" in page.html, len(page.failures)
    (True, 1)
    """

    def __init__(self, contents: Contents) -> None:
        self._title = contents.title
        self.failures = [each.message for each in contents.reports if isinstance(each, Failure)]
        self.html = _templates().get_template("page.html").render(page=contents)
        if (size := len(self.html.encode())) > MOST_BYTES:
            raise LimitError(
                f"the page would take {size / 1e6:.0f} MB, and the limit is "
                f"{MOST_BYTES / 1e6:.0f} MB; give the sliders fewer values"
            )

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the page to a file, which any browser opens.

        Args:
            path: The file's name, usually ending in .html.
            overwrite: Whether to replace a file of that name.

        Returns:
            The path.

        Raises:
            MarkovGamesError: If the file exists and `overwrite` is false, or cannot be written.
        """
        with files.atomically(path, overwrite) as temporary:
            temporary.write_text(self.html, encoding="utf-8")
        return Path(path)

    def __repr__(self) -> str:
        return f"<Page: {self._title}; .save(path) writes it>"

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page and the notebook leave each other alone."""
        return (
            f'<iframe title="{html.escape(self._title)}" sandbox="allow-scripts" width="100%" '
            f'height="{NOTEBOOK_HEIGHT}" style="border:0" srcdoc="{html.escape(self.html)}">'
            "</iframe>"
        )


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("markovgames.reports", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals.update(asset=_asset, scripts=SCRIPTS)
    templates.tests["failure"] = _is_failure
    templates.filters.update(
        percent=_percent,
        in_reading_order=_in_reading_order,
        paragraphs=_paragraphs,
        capital=wording.capital,
        words=wording.words,
        chart_data=_chart_data,
        comparable=_comparable,
        advice_data=_advice_data,
        svg_path=svg_path,
    )
    return templates


def _asset(name: str) -> str:
    return (resources.files("markovgames.reports") / "assets" / name).read_text("utf-8")


def _percent(fact: Fact) -> str:
    """The length of a chance's bar."""
    return f"{100 * (wording.as_float(fact.value) or 0):.2f}"


def _in_reading_order(shares: Sequence[Fact]) -> list[Fact]:
    """By name, with 9 before 10, so that bars keep their places while a slider moves."""
    return sorted(shares, key=lambda share: (share.is_rest, wording.reading_order(share.name)))


def _paragraphs(text: str) -> list[list[str]]:
    """A docstring's paragraphs, each split so that its odd parts are what backticks enclose.

    Only the items of a list keep their own lines, and examples in Python are left out.
    """
    paragraphs = []
    for paragraph in map(str.strip, re.split(r"\n\s*\n", text)):
        if paragraph and not paragraph.startswith(">>>"):
            bulleted = re.sub(r"(?m)^ *[-*] ", "• ", paragraph)
            flowing = re.sub(r"\n(?! *(•|\d+\.) ) *", " ", bulleted)
            paragraphs.append(re.split(r"`+([^`]+)`+", flowing))
    return paragraphs


def _is_failure(report: Report | Failure) -> bool:
    return isinstance(report, Failure)


def _comparable(fact: Fact | None) -> dict[str, str]:
    """The attributes from which the script works out a difference between two settings."""
    if fact is None or (value := wording.as_float(fact.value)) is None:
        return {}
    digits = wording.supported_digits(fact.error_bound, COMPARED_DIGITS)
    return {"data-chance" if fact.is_chance else "data-amount": f"{value:.{digits}g}"}


def _chart_data(chart: Chart) -> dict[str, object]:
    return chart._asdict() | {"curve": chart.curve._asdict()}


def _advice_data(advice: Advice) -> dict[str, object]:
    """With each action's name written once, since a policy may have a great many rules."""
    numbers: dict[str, int] = {}

    def number(action: str) -> int:
        return numbers.setdefault(action, len(numbers))

    rules: list[list[object]] = [[*rule[:3], number(rule.action)] for rule in advice.rules]
    for row, rule in zip(rules, advice.rules):
        if rule.worths or rule.mix:
            row.append([number(action) for action in rule.ties])
            row += [[(number(k), v) for k, v in pairs] for pairs in (rule.worths, rule.mix)]
    controls = [control._asdict() for control in advice.controls]
    return advice._asdict() | {"controls": controls, "rules": rules, "actions": list(numbers)}
