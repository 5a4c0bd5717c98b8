"""The options for reading data files."""

import click

from markovgames import formats
from markovgames.cli.options import Parsed, Settings, option_group
from markovgames.tables.options import LAYOUTS, NAMES, ROLES, TIES


def _role(text: str) -> tuple[str, str]:
    heading, _, role = text.rpartition("=")
    if not heading:
        raise ValueError("write HEADING=ROLE, as in time=duration")
    return heading, role


_OPTIONS: dict[str, Settings] = {
    "normalize": {"is_flag": True, "help": "Data file: divide each row by its sum."},
    "leak": {"is_flag": True, "help": "Data file: the rest of each row ends the game."},
    "rates": {"is_flag": True, "help": "Data file: rates in continuous time."},
    "sequences": {"is_flag": True, "help": "Table: observed paths, or a log of id, state, time."},
    "counts": {"metavar": "COLUMN", "help": "Paths: how often each was seen."},
    "endings": {"metavar": "A,B", "help": "Paths: columns that count how each ended."},
    "by_row": {"is_flag": True, "help": "Matrix: a row says where its state leads."},
    "transpose": {"is_flag": True, "help": "Matrix: a column says where its state leads."},
    "percent": {"flag": "--percent/--no-percent", "help": "Table: 5 means 5%."},
    "layout": {"type": click.Choice(LAYOUTS), "help": "Table: an edge list, or a matrix's labels."},
    "columns": {"metavar": "FROM,TO,P", "help": "Headings to read; of a log, ID,STATE,TIME."},
    "roles": {
        "flag": "--role",
        "type": Parsed("HEADING=ROLE", _role),
        "multiple": True,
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
        "flag": "--read-as",
        "type": click.Choice(list(formats.READERS)),
        "help": "Data file: its format, if the name misleads.",
    },
}


file_options = option_group("reading", _OPTIONS)
