"""`markovgames report`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import click

from markovgames.chains.chain import Chain
from markovgames.chains.models import Model
from markovgames.cli import output
from markovgames.cli.keywords import keyword_options
from markovgames.cli.options import Count, force_option
from markovgames.cli.subject import Subject, load_model, model_arguments
from markovgames.errors import MarkovGamesError, printable
from markovgames.plugins import finding
from markovgames.reports.inquiry import Inquiry, is_game
from markovgames.rules.game import Game
from markovgames.sweeps.grid import parse_grid
from markovgames.sweeps.sliders import KEYWORDS, make_page


@click.command("report", short_help="Write a page to send to someone who does not code.")
@click.option("-o", "--output", "path", required=True, metavar="FILE", help="The .html to write.")
@click.option("--title", metavar="TEXT", help="The page's heading. [the game's name]")
@keyword_options(*(name for name in KEYWORDS if name not in ("start", "target")))
@click.option("--workers", type=Count(), help="Processes for sliders; 0 for none. [one a core]")
@force_option
@model_arguments()
def command(
    model: str,
    words: Sequence[str],
    reading: Mapping[str, object],
    path: str,
    title: str | None,
    workers: int | None,
    force: bool,
    start: Sequence[str],
    target: Sequence[str],
    **options: object,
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
    inquire = partial(_inquire, model, start, target, options)
    if is_game(model):
        game = finding.game_class(model)
        page = make_page(game, parse_grid(game, words), inquire, title, workers)
    else:
        page = make_page(load_model(model, words, reading), {}, inquire, title or Path(model).name)
    page.save(path, force)
    if page.failures:
        count = f"{len(page.failures):,} of the settings"
        output.complain("warning", f"no answer for {count}; the first says: {page.failures[0]}")
    click.echo(f"wrote {printable(path)}", err=True)


def _inquire(
    name: str,
    start: Sequence[str],
    target: Sequence[str],
    options: Mapping[str, object],
    model: Model,
) -> Inquiry:
    assert isinstance(model, Chain | Game)
    return Subject(name, model, start, target).inquiry(**options)
