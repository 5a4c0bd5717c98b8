"""`markovgames judge`."""

from typing import BinaryIO

import click

from markovgames.cli.options import limit_options
from markovgames.errors import FloatRangeError, MarkovGamesError
from markovgames.files import decode
from markovgames.plugins.finding import game_class
from markovgames.rules.blame import blaming

MAX_INPUT = 2**26


@click.command("judge")
@click.argument("game")
@click.argument("file", type=click.File("rb"), default="-")
@limit_options
def command(game: str, file: BinaryIO) -> None:
    """Answer a contest's input in the contest's own format.

    Reads FILE, or standard input, and prints a line for each case.

    \b
      echo "1  0 2 2 2 1 1 1" | markovgames judge zoj3329
    """
    contest = game_class(game)
    data = file.read(MAX_INPUT + 1)
    if len(data) > MAX_INPUT:
        raise MarkovGamesError(f"the input is longer than the limit of {MAX_INPUT >> 20} MiB")
    text = decode(data)
    with blaming(f"{contest.__name__} failed"):
        cases = list(contest.read_cases(text))  # bad input is reported before any answer
        for number, case in enumerate(cases, 1):
            try:
                click.echo(case.judge_answer())
            except FloatRangeError:
                raise MarkovGamesError(
                    f"case {number}: the answer is outside the range of a float; "
                    "`markovgames solve --exact` gives it"
                ) from None
            except MarkovGamesError as error:
                raise MarkovGamesError(f"case {number}: {error}") from None
