"""`markovgames check`."""

import click

from markovgames.chains.chain import Chain
from markovgames.cli.models import model_command
from markovgames.errors import printable
from markovgames.plugins.checks import findings
from markovgames.rules.game import Game

_COLOURS = {"ok": "green", "skipped": "yellow", "FAILED": "red"}


@click.command("check")
@click.option("--allow-traps", is_flag=True, help="Accept states from which it cannot end.")
@model_command
def command(model: Chain | Game, allow_traps: bool) -> None:
    """Check a game's rules and its own solvers.

    Verifies that states are hashable, probabilities sum to 1, the rules answer alike each time,
    the game can end from every state, and its solvers agree with the generic one. Exits 1 if a
    check fails.

    \b
      markovgames check my_game.py goal=30
    """
    failed = False
    for finding in findings(model, allow_traps):
        failed |= finding.status == "FAILED"
        status = click.style(f"{finding.status:8}", fg=_COLOURS[finding.status])
        lines = f"{finding.check}: {finding.detail}".split("\n")
        click.echo(status + f"\n{'':8}".join(map(printable, lines)))
    if failed:
        click.get_current_context().exit(1)
