"""`markovgames report`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import click

from markovgames.cli import output
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import load_model, model_arguments
from markovgames.cli.options import COUNT, force_option
from markovgames.cli.subject import inquire
from markovgames.errors import MarkovGamesError, printable
from markovgames.plugins import finding
from markovgames.questions.asking.inquiry import Keywords
from markovgames.sweeps.grid import parse_grid
from markovgames.sweeps.sliders import KEYWORDS, make_page


@click.command("report", short_help="Write a page to send to someone who does not code.")
@click.option("-o", "--output", "path", required=True, metavar="FILE", help="The .html to write.")
@click.option("--title", metavar="TEXT", help="The page's heading. [the game's name]")
@keyword_options(*KEYWORDS)
@click.option("--workers", type=COUNT, help="Processes for sliders; 0 for none. [one a core]")
@force_option
@model_arguments
def command(
    name: str,
    words: Sequence[str],
    reading: Mapping[str, object],
    path: str,
    title: str | None,
    workers: int | None,
    force: bool,
    options: Keywords,
) -> None:
    """Write a page about the game, to send to someone who does not code.

    It is one file that needs no server and no network. A parameter with several values, as in
    1..20 or 2,4,8, becomes a slider. There may be 2,500 settings in all, and 25 MB.

    \b
      markovgames report snakes -o snakes.html
      markovgames report risk attackers=1..20 defenders=1..20 -o risk.html
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise MarkovGamesError(f"{path}: a page's name must end in .html")
    output.require_writable(path, force)
    asking = partial(inquire, options=options)
    if finding.is_game(name):
        game = finding.game_class(name)
        page = make_page(game, parse_grid(game, words), asking, title, workers)
    else:
        page = make_page(load_model(name, words, reading), {}, asking, title or Path(name).name)
    page.save(path, force)
    if page.failures:
        count = f"{len(page.failures):,} of the settings"
        output.complain("warning", f"no answer for {count}; the first says: {page.failures[0]}")
    click.echo(f"wrote {printable(path)}", err=True)
