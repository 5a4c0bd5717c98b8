"""An option for each keyword of the questions, so that a new question needs no code here."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from markovgames.cli.options import Command, Count, Value, stack
from markovgames.errors import MarkovGamesError, show
from markovgames.questions.table import QUESTIONS


class Policy(click.ParamType):
    """`random` for every player, or a list by seat of `random` and `best`."""

    name = "HOW"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> object:
        seats = [word.strip().lower() for word in str(value).split(",")]
        if not set(seats) <= {"random", "best"}:
            self.fail("give random, or a word for each player, as in best,random", param, ctx)
        rules = tuple(None if word == "best" else word for word in seats)
        return rules if len(rules) > 1 else rules[0]


_STATES = {"metavar": "STATE", "multiple": True}
_OPTIONS: dict[str, dict[str, Any]] = {
    "start": {**_STATES, "help": "Start here instead. Repeat STATE=CHANCE for a random start."},
    "target": {**_STATES, "help": "End here, or at MEASURE=VALUE; repeatable."},
    "given": {**_STATES, "help": "Count only games that end here, or at MEASURE=VALUE."},
    "avoid": {**_STATES, "help": "Stop here without having reached the target."},
    "by": {"metavar": "MEASURE", "help": "Add up states by a measure, or by one of their fields."},
    "reward": {"metavar": "NAME", "help": "The reward to total."},
    "horizon": {"type": Value(), "metavar": "TIME", "help": "Stop counting after this time."},
    "discount": {"type": Value(), "metavar": "D", "help": "A reward at time t counts D^t times."},
    "time": {"type": Value(), "metavar": "TIME", "help": "Say where play is at this time."},
    "state": {"metavar": "STATE", "help": "Say how long play takes to return to this state."},
    "minimize": {"metavar": "WHAT", "help": "time, probability, payoff or a reward."},
    "maximize": {"metavar": "WHAT", "help": "The same, for player 0 to maximise."},
    "policy": {"type": Policy(), "help": "random, or by player, as in best,random. [best]"},
    "long_run": {"is_flag": True, "help": "Ask for, or play for, a reward per unit of time."},
    "solver": {"metavar": "NAME", "help": "auto, generic, lu or the game's own."},
    "exact": {"is_flag": True, "help": "Answer in exact fractions."},
    "modulus": {"type": Count(), "metavar": "P", "help": "Answer modulo P."},
    "rtol": {"type": float, "help": "The error that iteration must certify. [1e-10]"},
}


def keyword_options(*names: str) -> Callable[[Command], Command]:
    """Options for `start`, `target` and these keywords or, with none named, for those of every
    question. The command gets the ones that were given as `options`."""
    every = [*_OPTIONS, *(name for each in QUESTIONS.values() for name in each.takes)]
    names = tuple(dict.fromkeys(["start", "target", *(names or every)]))

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(*arguments: object, **others: object) -> object:
            values = {name: others.pop(name) for name in names}
            options = {name: value for name, value in values.items() if _is_given(value)}
            return command(*arguments, options=options, **others)

        return stack(*map(_option, names))(gathered)

    return decorate


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value != ()


def _option(name: str) -> Callable[[Command], Command]:
    users = ", ".join(each.name for each in QUESTIONS.values() if name in each.takes)
    settings = _OPTIONS.get(name, {"type": Value(), "help": f"For {users}."})
    return click.option("--" + name.replace("_", "-"), **settings)


def _columns(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> list[str] | None:
    names = [name.strip() for text in texts for name in text.split(",")]
    if not all(names):
        raise MarkovGamesError(f"--question {show(','.join(names))} has an empty name")
    return names or None


columns_option = click.option(
    "--question",
    "columns",
    metavar="WHAT",
    multiple=True,
    callback=_columns,
    help="mean, std, median, p95, a measure (winner, winner=0, mean:score), or a question such as "
    "hitting_probability.",
)
