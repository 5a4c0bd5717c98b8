"""`report`: a page about a model, with a slider for each parameter that has several values."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

from markovgames.chains.models import Model
from markovgames.dice import Die, is_foreign_die
from markovgames.errors import LimitError, MarkovGamesError, unknown
from markovgames.formats import read
from markovgames.plugins import finding
from markovgames.plugins.parameters import REQUIRED, make, parameters, write
from markovgames.questions.asking.inquiry import Inquire, Inquiry
from markovgames.reports import wording
from markovgames.reports.data import Failure, Report
from markovgames.reports.effort import PAGE, Effort
from markovgames.reports.page import Contents, Page, Slider
from markovgames.reports.survey import survey
from markovgames.rules.game import Game
from markovgames.sweeps.grid import points_of
from markovgames.sweeps.job import Outcome
from markovgames.sweeps.run import class_of, map_points

MOST_SETTINGS = 2500
KEYWORDS = (
    "start", "target", "avoid", "given", "reward", "by", "minimize", "maximize", "policy",
    "discount", "horizon", "long_run", "exact",
)  # fmt: skip


def report(model: "Model | type[Game] | str | os.PathLike[str]", /, **parameters: Any) -> Page:
    """A page about a game, for someone who does not code: how long it lasts, how it ends, and
    how to play it. It is one HTML file that needs no server or network, and it shows in Jupyter.

    Args:
        model: A game, its class or its name; a graph or a `Chain`; or the path of a data file.
        **parameters: The game's parameters. A list or a range of values becomes a slider. Names
            that are no parameter of the game may be `title`, `workers` (as for `sweep`), or a
            keyword of the questions: `start`, `target`, `avoid`, `given`, `reward`, `by`,
            `minimize`, `maximize`, `policy`, `discount`, `horizon`, `long_run` or `exact`.

    Returns:
        A page, with `save(path)` and `html`.

    Raises:
        MarkovGamesError: If a name is unknown, or no setting of the sliders has an answer.
        LimitError: If the sliders have over 2,500 settings, or the page would pass 25 MB.

    >>> import markovgames as mg
    >>> "56.8%" in mg.report("risk", attackers=10, defenders=10).html
    True
    """
    subject: Model | type[Game]
    if not isinstance(model, str | os.PathLike):
        subject = model
    elif finding.is_game(name := os.fspath(model)):
        subject = finding.game_class(name)
    else:
        subject = read(name)
        parameters.setdefault("title", os.path.basename(name))
    own = _parameters_of(subject)
    for name in parameters.keys() - own.keys() - {*KEYWORDS, "title", "workers"}:
        raise unknown("parameter", name, [*own, *KEYWORDS, "title", "workers"])
    grid = {name: value for name, value in parameters.items() if name in own}
    keywords = {k: v for k, v in parameters.items() if k not in own and v is not None}
    title, workers = keywords.pop("title", None), keywords.pop("workers", None)
    return make_page(subject, grid, partial(Inquiry.of, keywords=keywords), title, workers)


def make_page(
    subject: "Model | type[Game]",
    grid: Mapping[str, object],
    inquire: Inquire,
    title: str | None = None,
    workers: int | None = None,
) -> Page:
    """The page for a model or, of a game, for each combination of the grid's values."""
    if not isinstance(subject, Game | type):
        inquiry = inquire(subject)
        reports = [survey(inquiry, PAGE)]
        kind_of_time = " in continuous time" * inquiry.chain.continuous
        about = f"A Markov chain of {len(inquiry.chain):,} states{kind_of_time}."
        return Page(Contents(title or "Markov chain", reports, about, _asked(inquiry)))
    kind = class_of(subject)
    points = points_of(kind, grid)
    if len(points) > MOST_SETTINGS:
        raise LimitError(
            f"the sliders would have {len(points):,} settings, and the limit is "
            f"{MOST_SETTINGS:,}; take fewer values or larger steps, as in 0..500:10"
        )
    defaults = _parameters_of(subject)
    sliders = _sliders(points, defaults)
    values = {**defaults, **points[0]}
    given = {name: value for name, value in values.items() if value is not REQUIRED}
    solve = partial(_survey, inquire, PAGE.shared_by(len(points)))
    if sliders:
        solved = map_points(subject, points, solve, workers)
    else:
        game = subject if isinstance(subject, Game) and not grid else make(kind, given)
        solved = [Outcome(solve(game))]
    asked = next((each.value[1] for each in solved if each.value), None)
    if asked is None:
        raise MarkovGamesError(f"no setting has an answer; the first says: {solved[0].error}")
    sliding = {slider.name for slider in sliders}
    shown = {k: _readable(v) for k, v in given.items() if v is not None and k not in sliding}
    contents = Contents(
        title or wording.title(kind.__name__),
        [each.value[0] if each.value else Failure(each.reason, str(each.error)) for each in solved],
        finding.description(kind),
        shown | asked,
        sliders,
    )
    return Page(contents.opening_on_an_answer())


def _parameters_of(subject: object) -> dict[str, object]:
    """A game's parameters, with the values that it has or its class's defaults."""
    if isinstance(subject, Game):
        return {k: getattr(subject, k, REQUIRED) for k in parameters(type(subject))}
    if isinstance(subject, type) and issubclass(subject, Game):
        return {name: each.default for name, each in parameters(subject).items()}
    return {}


def _sliders(
    points: Sequence[Mapping[str, object]], defaults: Mapping[str, object]
) -> list[Slider]:
    """One for each name that varies. It opens at the game's own value, or else in the middle."""
    sliders = []
    for name in points[0]:
        values = list(dict.fromkeys(_readable(point[name]) for point in points))
        own = _readable(defaults[name])
        if len(values) > 1:
            middle = len(values) // 2  # of two, the later: the first is often trivial
            sliders.append(Slider(name, values, values.index(own) if own in values else middle))
    if math.prod(len(slider.values) for slider in sliders) != len(points):
        raise MarkovGamesError("a parameter has the same value twice; give each value once")
    return sliders


def _readable(value: object) -> str:
    """A parameter's value as it is typed, but with spaces, and with "yes" for true."""
    if isinstance(value, bool):
        return wording.plain_label(value)
    if isinstance(value, os.PathLike) or (isinstance(value, str) and _is_path(value)):
        return PurePath(value).name  # its folders are the author's own business
    if callable(value) and not isinstance(value, Die):
        return _described(value)
    if isinstance(value, Mapping) and not (isinstance(value, Die) or is_foreign_die(value)):
        return ", ".join(f"{_readable(k)}→{_readable(v)}" for k, v in value.items()) or "none"
    if isinstance(value, frozenset | set):
        return wording.plain_label(frozenset(value))
    if hasattr(value, "_fields"):
        return "; ".join(
            f"{wording.words(k)}: {_readable(v)}" for k, v in wording.fields_of(value).items()
        )
    if isinstance(value, tuple | list):
        is_nested = any(isinstance(each, tuple | list) for each in value)
        return (" | " if is_nested else ", ").join(map(_readable, value)) or "none"
    return write(value)


def _is_path(text: str) -> bool:
    return os.path.isabs(text) or os.path.isfile(text)


def _survey(inquire: Inquire, effort: Effort, game: Game) -> tuple[Report, dict[str, str]]:
    inquiry = inquire(game)
    return survey(inquiry, effort), _asked(inquiry)


def _asked(inquiry: Inquiry) -> dict[str, str]:
    """What was asked for beyond the game as it stands, for the page to say."""
    return {
        name: "yes" if value is True else inquiry.typed.get(name) or _described(value)
        for name, value in inquiry.keywords.items()
        if name in KEYWORDS and value is not False
    }


def _described(value: object) -> str:
    if isinstance(value, list | set):
        return ", ".join(map(wording.full_label, value))
    if callable(value):
        return getattr(value, "__name__", "<lambda>").replace("<lambda>", "given by a function")
    if isinstance(value, tuple) and any(map(callable, value)):  # a policy for each player
        return ", ".join("best" if each is None else _described(each) for each in value)
    return wording.full_label(value)
