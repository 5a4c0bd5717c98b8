"""`markovgames export`."""

from dataclasses import replace

import click

from markovgames import formats
from markovgames.chains.chain import Chain
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import force_option
from markovgames.cli.subject import inquire
from markovgames.errors import MarkovGamesError, printable
from markovgames.files import require_free
from markovgames.questions.asking.inquiry import Keywords
from markovgames.questions.posing.selection import mask_of
from markovgames.rules.game import Game
from markovgames.rules.states import State, states_at


@click.command("export")
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
@click.option(
    "--format", type=click.Choice(list(formats.WRITERS)), help="If not the file's extension."
)
@click.option("--decimals", is_flag=True, help="Round fractions, for tools that read none.")
@keyword_options("start", "target")
@force_option
@model_command
def command(
    model: Chain | Game,
    output: str,
    format: str | None,
    decimals: bool,
    force: bool,
    options: Keywords,
) -> None:
    """Write the model to a file that other tools read.

    The extension picks the format: json (holds everything), graphml, csv, tsv, tra (PRISM) or
    dot (Graphviz). --start becomes the file's start, and --target its label "target".

    \b
      markovgames export zoj3329 n=10 -o game.json
      markovgames export matrix.xlsx --start A -o chain.tra
    """
    require_free(output, force)
    inquiry = inquire(model, options)
    chain, start, target = inquiry.chain, *map(inquiry.keywords.get, ("start", "target"))
    if isinstance(start, dict):
        chain = replace(chain, start={_one(chain, s): p for s, p in start.items()})
    elif start is not None:
        chain = replace(chain, start=_one(chain, start))
    if target is not None:
        targets = states_at(chain.states, mask_of(chain, target, "target").nonzero()[0])
        chain = replace(chain, labels={**chain.labels, "target": list(targets)})
    for path in formats.write(chain, output, overwrite=force, format=format, decimals=decimals):
        click.echo(f"wrote {printable(str(path))}")


def _one(chain: Chain, start: State) -> State:
    """The state that a name or a label stands for."""
    numbers = mask_of(chain, [start], "start").nonzero()[0]
    if len(numbers) != 1:
        raise MarkovGamesError(f"--start must name one state, not {len(numbers):,}")
    return chain.states[numbers[0]]
