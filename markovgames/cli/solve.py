"""`markovgames solve`."""

from collections.abc import Sequence
from fractions import Fraction

import click

from markovgames.chains.chain import Chain
from markovgames.cli import answers, output
from markovgames.cli.answers import Form
from markovgames.cli.keeping import Keeper, keeping_option
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import NUMBER, json_option
from markovgames.cli.strategy import play_record, require_listable
from markovgames.cli.subject import inquire
from markovgames.errors import MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry, Keywords
from markovgames.questions.table import QUESTIONS, find_question
from markovgames.reports import by_state
from markovgames.reports.effort import FULL, TERMINAL
from markovgames.reports.survey import survey
from markovgames.rules.game import Game


@click.command("solve", short_help="Say how long a game lasts, who wins and how to play.")
@click.option("--question", metavar="NAME", help=f"Answer only one of: {', '.join(QUESTIONS)}.")
@keyword_options()
@click.option("--at", type=NUMBER, multiple=True, help="Give the chance of at most this much.")
@click.option("--quantile", "levels", type=NUMBER, multiple=True, help="Such as 0.9.")
@click.option("--full", is_flag=True, help="Include the parts of the report that are slow.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print the answer for each state as CSV.")
@model_command
@keeping_option
def command(
    model: Chain | Game,
    question: str | None,
    at: Sequence[Fraction],
    levels: Sequence[Fraction],
    full: bool,
    as_json: bool,
    as_csv: bool,
    options: Keywords,
    keeper: Keeper,
) -> None:
    """How long the game lasts, how it ends and, with choices, how to play it.

    Options that this report has no use for, such as --time, pick the question that takes them.

    \b
      markovgames solve zoj3329 n=1500 faces=2,2,2 reset=2,2,2
      markovgames solve chain.csv --start A --target B --exact
      markovgames solve snakes --horizon 20
      markovgames solve risk --question expected_visits --by attackers
    """
    if as_json and as_csv:
        raise MarkovGamesError("give --json or --csv, not both")
    form: Form = "json" if as_json else "csv" if as_csv else "text"
    if question is None and (at or levels):
        question = "reward_distribution" if "reward" in options else "time_distribution"
    inquiry = inquire(model, options, question)
    asked = find_question(question) if question else None  # None asks for the whole report
    if asked is None and inquiry.beyond_the_report():
        asked = inquiry.fitting_question()
    if (at or levels) and (asked is None or asked.gives != "distribution"):
        raise MarkovGamesError("--at and --quantile go with a question that gives a distribution")
    if asked is not None:
        inquiry = inquiry.about(asked)
    if asked is None or asked.makes_choices:
        _print_report(inquiry, form, full)
        keeper.keep(inquiry)
    elif asked.gives == "number":
        answers.print_number(inquiry, asked, form)
    elif asked.gives == "mapping":
        answers.print_mapping(inquiry.mapping(asked.name), asked, form)
    else:
        answers.print_distribution(inquiry, asked, form, at, levels)


def _print_report(inquiry: Inquiry, form: Form, full: bool) -> None:
    if form == "text":
        output.report(survey(inquiry, FULL if full else TERMINAL))
        return
    columns = by_state.main_columns(inquiry)
    if form == "csv" and "action" in columns:
        require_listable(inquiry)
    if form == "csv" or not inquiry.has_start:
        answers.print_each_state(columns, form)
        return
    keywords = inquiry.keywords
    if inquiry.has_choices:
        record = play_record(inquiry)
        further = {"given": "expected_time", "reward": "expected_reward"}
    else:
        record = {name: inquiry.number(name).value for name in columns}
        record |= answers.accuracy(inquiry.number("expected_time"))
        further = {"avoid": "hitting_probability"}
    record |= {name: inquiry.number(name).value for key, name in further.items() if key in keywords}
    if "by" in keywords:
        stops = "target" in keywords or inquiry.outline.terminal.any()
        name = "absorption_probabilities" if stops else "stationary_distribution"
        record[name] = output.by_name(inquiry.mapping(name))
    output.print_json(record)
