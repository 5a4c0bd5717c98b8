"""An option for each keyword of the questions, so that a new question needs no code here."""

from collections.abc import Callable, Sequence

import click

from markovgames.cli.options import COUNT, VALUE, Command, Parsed, Settings, option_group
from markovgames.errors import MarkovGamesError, show
from markovgames.questions.table import QUESTIONS


def _policy(text: str) -> object:
    """`random` for every player, or a list by seat of `random` and `best`."""
    seats = [word.strip().lower() for word in text.split(",")]
    if not set(seats) <= {"random", "best"}:
        raise ValueError("give random, or a word for each player, as in best,random")
    rules = tuple(None if word == "best" else word for word in seats)
    return rules if len(rules) > 1 else rules[0]


_POLICY = Parsed("HOW", _policy)
_STATES = {"metavar": "STATE", "multiple": True}
_OPTIONS: dict[str, Settings] = {
    "start": {**_STATES, "help": "Start here instead. Repeat STATE=CHANCE for a random start."},
    "target": {**_STATES, "help": "End here, or at MEASURE=VALUE; repeatable."},
    "given": {**_STATES, "help": "Count only games that end here, or at MEASURE=VALUE."},
    "avoid": {**_STATES, "help": "Stop here without having reached the target."},
    "by": {"metavar": "MEASURE", "help": "Add up states by a measure, or by one of their fields."},
    "reward": {"metavar": "NAME", "help": "The reward to total."},
    "horizon": {"type": VALUE, "metavar": "TIME", "help": "Stop counting after this time."},
    "discount": {"type": VALUE, "metavar": "D", "help": "A reward at time t counts D^t times."},
    "time": {"type": VALUE, "metavar": "TIME", "help": "Say where play is at this time."},
    "state": {"metavar": "STATE", "help": "Say how long play takes to return to this state."},
    "minimize": {"metavar": "WHAT", "help": "time, probability, payoff or a reward."},
    "maximize": {"metavar": "WHAT", "help": "The same, for player 0 to maximise."},
    "policy": {"type": _POLICY, "help": "random, or by player, as in best,random. [best]"},
    "long_run": {"is_flag": True, "help": "Ask for, or play for, a reward per unit of time."},
    "solver": {"metavar": "NAME", "help": "auto, generic, lu or the game's own."},
    "exact": {"is_flag": True, "help": "Answer in exact fractions."},
    "modulus": {"type": COUNT, "metavar": "P", "help": "Answer modulo P."},
    "rtol": {"type": float, "help": "The error that iteration must certify. [1e-10]"},
}


def keyword_options(*names: str) -> Callable[[Command], Command]:
    """Options for `start`, `target` and these keywords or, with none named, for those of every
    question. The command gets the ones that were given as `options`."""
    every = [*_OPTIONS, *(name for each in QUESTIONS.values() for name in each.takes)]
    names = ("start", "target", *(names or every))
    return option_group("options", {name: _settings(name) for name in names})


def _settings(name: str) -> Settings:
    users = ", ".join(each.name for each in QUESTIONS.values() if name in each.takes)
    return _OPTIONS.get(name, {"type": VALUE, "help": f"For {users}."})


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
