"""The options by which `sweep` and `tune` say what to ask of each game."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from markovgames.cli.conditions import AVOIDED
from markovgames.cli.keywords import keyword_options
from markovgames.cli.options import stack
from markovgames.cli.subject import Subject
from markovgames.errors import MarkovGamesError, show
from markovgames.rules.game import Game
from markovgames.sweeps.asking import NAMES, ByGame

question_options = stack(
    click.option(
        "--question",
        metavar="WHAT",
        multiple=True,
        help="mean, std, median, p95, a measure (winner, winner=0, mean:score), or a question "
        "such as hitting_probability.",
    ),
    click.option("--start", metavar="STATE", multiple=True, help="Or repeat STATE=CHANCE."),
    click.option("--target", metavar="STATE", multiple=True, help="End here; repeatable."),
    keyword_options(),
)


def keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keywords of `sweep` or `tune`."""
    options = {
        name: value
        for name, value in flags.items()
        if value is not None and value is not False and value != ()
    }
    # What goes into these options is part of the key by which a sweep's CSV is resumed.
    start = flags["start"][0] if len(flags["start"]) == 1 else flags["start"] or None
    for name in options.keys() & {"start", "target", "given", "avoid", "state"}:
        texts = flags[name if name in ("avoid", "state") else "given"]
        options[name] = ByGame(partial(_states, name, start, flags["target"], texts))
    if "question" in options:
        names = [name.strip() for text in flags["question"] for name in text.split(",")]
        if not all(names):
            raise MarkovGamesError(f"--question {show(','.join(names))} has an empty name")
        options["question"] = names[0] if len(names) == 1 and names[0] in NAMES else names
    return options


def _states(
    name: str, start: Sequence[str] | None, target: Sequence[str], texts: Sequence[str], game: Game
) -> object:
    """The value of an option that names states, which each game reads in its own way."""
    subject = Subject(type(game).__name__, game, start, target)
    if name in ("start", "target"):
        return getattr(subject, name)
    if isinstance(texts, str):
        return subject.state(texts)
    subject.avoid_texts = texts if name == "avoid" else ()
    return subject.states(texts, AVOIDED if name == "avoid" else "given state")
