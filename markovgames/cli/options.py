"""The arguments and options that commands share."""

import contextlib
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import click
from click.core import ParameterSource

from markovgames import budget
from markovgames.errors import MarkovGamesError, show
from markovgames.plugins.parameters import assignment, parse

Command = Callable[..., object]
Settings = Mapping[str, Any]  # of `click.option`, and its "flag" if that is not made of its name
_SIZE = re.compile(r"(.+?)\s*([KMGT]?)(?:i?B)?", re.IGNORECASE)


class Parsed(click.ParamType):
    """A value that a function reads from its text, or refuses with a ValueError."""

    def __init__(self, name: str, read: Callable[[str], object]) -> None:
        self.name, self._read = name, read

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> object:
        try:
            return self._read(str(value))
        except ValueError as reason:
            self.fail(str(reason), param, ctx)


def _bytes(text: str) -> float:
    with contextlib.suppress(ValueError):
        if match := _SIZE.fullmatch(text):
            return parse(match[1], float) * 1024 ** " KMGT".index(match[2].upper() or " ")
    raise ValueError(f"{show(text)} is not a size such as 500M or 4G")


COUNT = Parsed("N", functools.partial(parse, kind=int))  # also as 1e6 or 10^9+7
NUMBER = Parsed("X", functools.partial(parse, kind=Fraction))  # exact, such as 1.98 or 2/3
VALUE = Parsed("VALUE", parse)  # a number, text or a tuple of such


def stack(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several click decorators as one, listed in --help in this order."""
    return lambda command: functools.reduce(lambda c, apply: apply(c), decorators[::-1], command)


def option_group(group: str, table: Mapping[str, Settings]) -> Callable[[Command], Command]:
    """An option for each name. The command gets those that were given as one dict, `group`."""

    def gather(name: str, ctx: click.Context, option: click.Parameter, value: object) -> None:
        given = ctx.params.setdefault(group, {})
        if ctx.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE:
            given[name] = value

    def option(name: str) -> Callable[[Command], Command]:
        settings = {
            **table[name],
            "expose_value": False,
            "callback": functools.partial(gather, name),
        }
        flag = settings.pop("flag", "--" + name.replace("_", "-"))
        return click.option(flag, f"{group}_{name}", **settings)

    return stack(*map(option, table))


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = click.option("--force", is_flag=True, help="Replace the output file if it exists.")


_LIMITS = {
    "max_states": {
        "type": COUNT,
        "help": "States that rules may give. [what fits in memory, 5e6 at least]",
    },
    "max_memory": {
        "type": Parsed("SIZE", _bytes),
        "help": "Memory to use. [half of all, up to 8G]",
    },
    "max_work": {"type": COUNT, "help": "Edges times steps to spend. [1e10]"},
}


def limit_options(command: Command) -> Command:
    """Adds --max-states, --max-memory and --max-work, and runs the command within them."""

    @option_group("limits", _LIMITS)
    @functools.wraps(command)
    def limited(limits: Mapping[str, int], **others: object) -> object:
        with budget.limits(**limits):
            return command(**others)

    return limited


def assignments(words: Sequence[str]) -> dict[str, str]:
    """The texts of name=value arguments, by name."""
    texts: dict[str, str] = {}
    for name, text in map(assignment, words):
        if name in texts:
            raise MarkovGamesError(f"parameter {show(name)} is given twice")
        texts[name] = text
    return texts
