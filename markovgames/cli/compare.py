"""`markovgames compare`."""

from dataclasses import asdict

import click

from markovgames.chains.chain import Chain
from markovgames.cli import output
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import json_option
from markovgames.cli.subject import inquire
from markovgames.errors import printable
from markovgames.questions.asking.inquiry import Keywords
from markovgames.questions.compare import compare_solvers
from markovgames.questions.posing.request import Request
from markovgames.questions.table import QUESTIONS
from markovgames.reports.solvers import conclusions, solver_table
from markovgames.rules.game import Game
from markovgames.solvers.linear.system import RTOL

COMPARABLE = [name for name, question in QUESTIONS.items() if question.comparable]


@click.command("compare")
@click.option("--question", type=click.Choice(COMPARABLE), help="[expected_time, or best play]")
@keyword_options("avoid", "exact", "modulus", "minimize", "maximize")
@click.option("--simulate", is_flag=True, help="Add seeded play-outs as an independent check.")
@click.option("--rtol", type=float, default=RTOL, help="The error that counts as accurate. [1e-10]")
@json_option
@model_command
def command(
    model: Chain | Game,
    question: str | None,
    simulate: bool,
    rtol: float,
    as_json: bool,
    options: Keywords,
) -> None:
    """Run every solver that applies, and say which are accurate.

    The exit status is 1 only if two solvers differ by more than their stated bounds.

    \b
      markovgames compare zoj3329 n=1500 faces=2,2,2 reset=2,2,2
    """
    inquiry = inquire(model, options)
    start, target, avoid = map(inquiry.keywords.get, ("start", "target", "avoid"))
    exact, modulus = options.get("exact", False), options.get("modulus")
    request = Request(model, start, target, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol)
    explored = inquiry.explored if inquiry.is_explored else model  # to read the states, if at all
    objective = options.get("minimize"), options.get("maximize")
    comparison = compare_solvers(request, explored, question, *objective, simulate)
    if as_json:
        rows = {name: asdict(row) for name, row in comparison.rows.items()}
        asked = {"question": comparison.question, "target": comparison.target}
        output.print_json(asked | {"agree": comparison.agree, "rows": rows})
    else:
        if comparison.target and not target:  # one that the game's own solver declares
            click.echo(f"{comparison.question}, with the target {printable(comparison.target)}\n")
        table = solver_table(comparison)
        output.table(table.rows, table.header)
        click.echo("\n" + "\n".join(map(printable, conclusions(comparison))))
    if not comparison.agree:
        raise click.exceptions.Exit(1)
