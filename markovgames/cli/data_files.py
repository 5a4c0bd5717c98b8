"""The options for reading data files."""

import functools
from typing import Any

import click

from markovgames import formats
from markovgames.cli.options import Command, stack
from markovgames.tables.options import LAYOUTS, NAMES, ROLES, TIES


def _roles(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [word.rpartition("=") for word in words]
    if not all(heading for heading, _, _ in pairs):
        raise click.BadParameter("write HEADING=ROLE, as in time=duration")
    return {heading: role for heading, _, role in pairs} or None


_FLAGS = {
    "format": "--read-as",
    "roles": "--role",
    "by_row": "--by-row",
    "percent": "--percent/--no-percent",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "normalize": {"is_flag": True, "help": "Data file: divide each row by its sum."},
    "leak": {"is_flag": True, "help": "Data file: the rest of each row ends the game."},
    "rates": {"is_flag": True, "help": "Data file: rates in continuous time."},
    "sequences": {"is_flag": True, "help": "Table: observed paths, or a log of id, state, time."},
    "counts": {"metavar": "COLUMN", "help": "Paths: how often each was seen."},
    "endings": {"metavar": "A,B", "help": "Paths: columns that count how each ended."},
    "by_row": {"is_flag": True, "help": "Matrix: a row says where its state leads."},
    "transpose": {"is_flag": True, "help": "Matrix: a column says where its state leads."},
    "percent": {"default": None, "help": "Table: 5 means 5%."},
    "layout": {"type": click.Choice(LAYOUTS), "help": "Table: an edge list, or a matrix's labels."},
    "columns": {"metavar": "FROM,TO,P", "help": "Headings to read; of a log, ID,STATE,TIME."},
    "roles": {
        "metavar": "HEADING=ROLE",
        "multiple": True,
        "callback": _roles,
        "help": f"Table: a column is one of {', '.join(ROLES)}.",
    },
    "names": {
        "type": click.Choice(NAMES),
        "help": "Data file: near-equal names differ, or are one.",
    },
    "times": {"metavar": "FORM", "help": "Log: the form of its times, as in %d/%m/%Y."},
    "ties": {"type": click.Choice(TIES), "help": "Log: which row of one time came first."},
    "skip": {"type": click.IntRange(0), "metavar": "N", "help": "Table: rows above it."},
    "delimiter": {"metavar": "CHAR", "help": "Table: the separator, or tab or space."},
    "decimal": {"metavar": "MARK", "help": "Table: the decimal mark, . or ,"},
    "encoding": {"metavar": "NAME", "help": "Data file: the text encoding."},
    "sheet": {"metavar": "NAME", "help": "The sheet, or the array of an .npz."},
    "format": {
        "type": click.Choice(list(formats.READERS)),
        "help": "Data file: its format, if the name misleads.",
    },
}


def file_options(command: Command) -> Command:
    """Adds the options that settle an ambiguous file, and passes them on as `reading`."""

    @functools.wraps(command)
    def gathered(**others: object) -> object:
        given = {name: others.pop(f"read_{name}") for name in _OPTIONS}
        reading = {k: v for k, v in given.items() if v or (v is False and k == "percent")}
        return command(reading=reading, **others)

    options = (
        click.option(_FLAGS.get(name, f"--{name}"), f"read_{name}", **settings)
        for name, settings in _OPTIONS.items()
    )
    return stack(*options)(gathered)
