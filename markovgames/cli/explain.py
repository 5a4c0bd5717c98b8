"""`markovgames explain`."""

import contextlib

import click

from markovgames import budget
from markovgames.chains.chain import Chain
from markovgames.chains.models import as_chain
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.subject import inquire
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.questions.asking.inquiry import Keywords
from markovgames.questions.textbook import typesetting
from markovgames.questions.textbook.working import MOST_STATES, Section, too_large, worked_solution
from markovgames.reports import wording
from markovgames.rules.game import Game


@click.command("explain")
@keyword_options("minimize", "maximize", "policy")
@click.option("--decimals", is_flag=True, help="Work in decimals, and not in fractions.")
@click.option("--latex", is_flag=True, help="Print a LaTeX document, for a handout.")
@model_command
def command(model: Chain | Game, decimals: bool, latex: bool, options: Keywords) -> None:
    """Print the worked solution of a small game: its equations, Q, R, N and the answer.

    \b
      markovgames explain gamblers_ruin stake=1 goal=4
      markovgames explain zoj3329 n=6 faces=2,2,2 --latex > handout.tex
    """
    try:
        with budget.limits(max_states=MOST_STATES):
            inquiry = inquire(model, options)
            has_choices = bool(inquiry.chain.choices)
    except LimitError:
        raise too_large() from None
    game = model if isinstance(model, Game) else None
    where = as_chain(inquiry.played), inquiry.keywords.get("start"), inquiry.keywords.get("target")
    sections: list[Section] = []
    if not decimals:
        with contextlib.suppress(MarkovGamesError):  # its numbers may be no fractions
            sections = worked_solution(*where, True, game)
    sections = sections or worked_solution(*where, False, game)
    if has_choices:
        how = "as --policy says" if "policy" in options else "by best play"
        sections[0].parts.append(f"The choices are made {how}, which leaves only chance.")
    name = wording.title(type(model).__name__) if game else "The chain"
    typeset = typesetting.as_latex if latex else typesetting.as_text
    click.echo(typeset(f"{name}: a worked solution", sections))
