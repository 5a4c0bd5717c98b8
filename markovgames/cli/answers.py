"""Printing the answer to one question of the table, by the kind of answer that it gives."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, Literal

import click

from markovgames.cli import output
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.by_state import ByState
from markovgames.questions.distributions.distribution import Distribution
from markovgames.questions.result import Result
from markovgames.questions.table import Question
from markovgames.reports import by_state, sections, text, wording
from markovgames.reports.data import Fact, Section, Table
from markovgames.reports.effort import FULL
from markovgames.reports.histogram import histogram

Form = Literal["text", "json", "csv"]
MOST_CSV_ROWS = 1000  # of a distribution


def print_number(inquiry: Inquiry, question: Question, form: Form) -> None:
    result = inquiry.number(question.name)
    if form == "csv" or not inquiry.has_start:
        print_each_state({question.name: result}, form)
    elif form == "json":
        output.print_json({question.name: result.value} | accuracy(result))
    else:
        output.report([Section("", facts=[Fact.of(_title(inquiry, question), result)])])


def _title(inquiry: Inquiry, question: Question) -> str:
    return question.title.replace("reward", str(inquiry.keywords.get("reward", "reward")))


def accuracy(result: Result) -> dict[str, object]:
    return {"error_bound": result.error_bound, "solver": result.solver}


def print_each_state(columns: Mapping[str, Any], form: Form) -> None:
    """Results, and perhaps a policy named "action", for every state of the first."""
    if form == "text":
        output.report([by_state.listing(columns)])
        return
    first = next(iter(columns.values()))
    states = list(first.states)
    cells = {name: [by_state.entry(each, s) for s in states] for name, each in columns.items()}
    if form == "csv":
        click.echo(output.as_csv(["state", *cells], zip(states, *cells.values())), nl=False)
        return
    keys = output.keys(states)
    actions = cells.pop("action", None)
    record: dict[str, object] = {name: dict(zip(keys, cells[name])) for name in cells}
    record |= {"error_bound": first.worst_error_bound, "solver": first.solver}
    if actions:
        record["policy"] = {key: each for key, each in zip(keys, actions) if each is not None}
    output.print_json(record)


def print_mapping(entries: ByState, question: Question, form: Form) -> None:
    if form == "json":
        record = {question.name: output.by_name(entries), "by": entries.by}
        output.print_json(record | {"error_bound": entries.error_bound})
    elif form == "csv":
        click.echo(output.as_csv([entries.by, question.name], entries.items()), nl=False)
    else:
        digits = wording.supported_digits(entries.error_bound, text.MAIN_DIGITS)
        rows = [(wording.label(k), wording.number(v, digits)) for k, v in entries.items()]
        note = f"relative error at most {wording.bound(entries.error_bound)}"
        table = Table((entries.by, question.title), rows)
        output.report([Section("", table=table, note=note if entries.error_bound else "")])


def print_distribution(
    inquiry: Inquiry,
    question: Question,
    form: Form,
    at: Sequence[Fraction],
    levels: Sequence[Fraction],
) -> None:
    """Its summary, with the chance of at most each of `at`, and the quantile at each level."""
    distribution = inquiry.distribution(question.name)
    if form == "csv":
        _print_bars(distribution)
        return
    bound = distribution.error_bound
    name = f"mean {_title(inquiry, question)}"
    mean = sections.attempted(name, FULL, lambda: Fact("", distribution.mean(), error_bound=bound))
    facts = [mean, *sections.spread(distribution, FULL, bound, "")]
    quantiles = {f"{float(level):g}": distribution.ppf(level) for level in levels}
    at_most = {f"{float(value):.15g}": distribution.cdf(value) for value in at}
    if form == "json":
        values = {key: fact.value for key, fact in zip(("mean", "std", "median", "p95"), facts)}
        values |= {"never": distribution.never, "quantiles": quantiles, "cdf": at_most}
        output.print_json({question.name: values})
        return
    for level, value in quantiles.items():
        facts.append(Fact(f"quantile {level}", value, error_bound=bound))
    for most, chance in at_most.items():
        facts.append(Fact(f"at most {most}", chance, is_chance=True, error_bound=bound))
    if distribution.never != 0:
        facts.append(Fact("never gets there", distribution.never, is_chance=True))
    output.report([Section("", facts=facts)])


def _print_bars(distribution: Distribution) -> None:
    bars = histogram(distribution, "", MOST_CSV_ROWS)
    starts = (bars.first + number * bars.width for number in range(len(bars.chances)))
    rows = (
        (f"{start:.15g}", f"{start + bars.width - bars.spacing:.15g}", f"{chance:.9g}")
        for start, chance in zip(starts, bars.chances)
    )
    click.echo(output.as_csv(["from", "to", "probability"], rows), nl=False)
