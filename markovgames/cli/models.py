"""MODEL and its parameters, as the arguments of a command."""

import functools
from collections.abc import Mapping, Sequence

import click

from markovgames import formats
from markovgames.chains.chain import Chain
from markovgames.cli.data_files import file_options
from markovgames.cli.options import Command, assignments, limit_options, stack
from markovgames.errors import MarkovGamesError
from markovgames.plugins import finding
from markovgames.plugins.parameters import make, parse_parameters
from markovgames.questions.asking.inquiry import Keywords
from markovgames.rules.game import Game

model_arguments = stack(
    click.argument("name", metavar="MODEL"),
    click.argument("words", nargs=-1, metavar="[NAME=VALUE]..."),
    file_options,
    limit_options,
)


def model_command(command: Command) -> Command:
    """Adds `model_arguments`, and gives the command the model as its first argument."""

    @functools.wraps(command)
    def loaded(
        name: str, words: Sequence[str], reading: Mapping[str, object], **others: object
    ) -> object:
        return command(load_model(name, words, reading), **others)

    return model_arguments(loaded)


def load_model(name: str, words: Sequence[str], reading: Keywords) -> Chain | Game:
    texts = assignments(words)
    if finding.is_game(name):
        game = finding.game_class(name)
        return make(game, parse_parameters(game, texts))
    if texts:
        raise MarkovGamesError(f"a data file takes no parameters, but got {', '.join(texts)}")
    return formats.read(name, **{**reading, "roles": dict(reading.get("roles", ()))})
