"""`markovgames tune`."""

from collections.abc import Sequence
from fractions import Fraction

import click

from markovgames.cli import output
from markovgames.cli.keywords import columns_option, keyword_options
from markovgames.cli.options import assignments, json_option, limit_options
from markovgames.cli.subject import inquire
from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.plugins import finding
from markovgames.plugins.parameters import parse, parse_parameters, write
from markovgames.questions.asking.inquiry import Keywords
from markovgames.questions.table import QUESTIONS
from markovgames.reports import wording
from markovgames.reports.data import Fact
from markovgames.reports.text import fact_text
from markovgames.sweeps.asking import Asking
from markovgames.sweeps.tuning import Tuning, tune_with


@click.command("tune", short_help="Find the parameter that gives a wanted length or chance.")
@click.argument("game")
@click.argument("words", nargs=-1, required=True, metavar="NAME=LOW..HIGH [NAME=VALUE]...")
@click.option("--to", required=True, metavar="ANSWER", help="The wanted answer: 20, 0.5 or 50%.")
@json_option
@columns_option
@keyword_options()
@limit_options
def command(
    game: str,
    words: Sequence[str],
    to: str,
    as_json: bool,
    columns: list[str] | None,
    options: Keywords,
) -> None:
    """Find the value of a parameter that gives a wanted length or chance.

    The question is the expected length unless --question names another. A whole parameter gets
    the value with the nearest answer. Exits 2 if the range holds no such value.

    \b
      markovgames tune cherry_o cherries=1..50 --to 20
      markovgames tune risk attackers=1..50 defenders=10 --question winner=attacker --to 80%
      markovgames tune gacha base=0.001..0.1 --question median --to 40
    """
    kind, texts = finding.game_class(game), assignments(words)
    name, between = _range(texts)
    columns = columns or (None if "long_run" in options else ["expected_time"])
    del texts[name]
    fixed, wanted = parse_parameters(kind, texts), _number("--to", to)
    tuned = tune_with(kind, fixed, name, between, wanted, Asking(columns, options, inquire))
    if as_json:
        result = tuned.result
        record = {"parameter": name, "value": tuned.value, "answer": result.value}
        tried = [{"value": value, "answer": answer} for value, answer in tuned.tried.items()]
        output.print_json(record | {"error_bound": result.error_bound, "tried": tried})
    else:
        name = columns[0] if columns else "long_run_reward"
        _print(tuned, QUESTIONS[name].title if name in QUESTIONS else name)


def _range(texts: dict[str, str]) -> tuple[str, list[Number]]:
    names = [name for name, text in texts.items() if ".." in text]
    if len(names) != 1:
        raise MarkovGamesError("give exactly one parameter a range to search, as in goal=10..100")
    (name,) = names
    low, _, high = texts[name].partition("..")
    if high.startswith(".") or ":" in high:
        raise MarkovGamesError(f"the range of {name} has two dots and no step, as in 0.1..0.9")
    return name, [_number(f"the range of {name}", end) for end in (low, high)]


def _number(what: str, text: str) -> Number:
    """An int if it is written as one, which makes a parameter of no stated type whole."""
    try:
        number = parse(text, Fraction)
    except ValueError as reason:
        raise MarkovGamesError(f"{what}: {reason}") from None
    return int(number) if number.denominator == 1 and "." not in text else number


def _print(tuned: Tuning, title: str) -> None:
    result, value = tuned.result, tuned.value
    answer = fact_text(Fact.of(title, result)) if result.solver else wording.number(result.value)
    shown = wording.number(value, 12) if isinstance(value, float) else write(value)
    rows = [(tuned.parameter, shown), (title, answer)]
    if isinstance(value, int):
        for other in sorted({value - 1, value + 1} & tuned.tried.keys()):
            rows.append((f"with {tuned.parameter}={other}", wording.number(tuned.tried[other], 6)))
    output.table(rows)
