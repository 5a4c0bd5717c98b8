"""The options for reading data files."""

import functools
from typing import Any

import click

from markovgames import formats
from markovgames.cli.options import Command, stack
from markovgames.formats.options import LAYOUTS

_OPTIONS: dict[str, dict[str, Any]] = {
    "normalize": {"is_flag": True, "help": "Data file: divide each row by its sum."},
    "leak": {"is_flag": True, "help": "Data file: the rest of each row ends the game."},
    "rates": {"is_flag": True, "help": "Data file: rates in continuous time."},
    "sequences": {"is_flag": True, "help": "Table: observed paths, or a log of id, state, time."},
    "counts": {"metavar": "COLUMN", "help": "Paths: how often each was seen."},
    "endings": {"metavar": "A,B", "help": "Paths: columns that count how each ended."},
    "transpose": {"is_flag": True, "help": "Matrix: each column sums to 1."},
    "layout": {"type": click.Choice(LAYOUTS), "help": "Table: an edge list, or a matrix's labels."},
    "columns": {"metavar": "FROM,TO,P", "help": "Headings to read; of a log, ID,STATE,TIME."},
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
        return command(reading={name: value for name, value in given.items() if value}, **others)

    options = (
        click.option("--read-as" if name == "format" else f"--{name}", f"read_{name}", **settings)
        for name, settings in _OPTIONS.items()
    )
    return stack(*options)(gathered)
