"""A report as plain text, for a terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import click

from markovgames.errors import printable
from markovgames.reports import wording
from markovgames.reports.data import Fact, Report

MAIN_DIGITS, OTHER_DIGITS = 12, 6  # the most that are shown, if the error bound supports them
LONGEST_WHOLE_NUMBER = 10**12  # a quantile above this is rounded
MOST_ALIGNED = 60  # a longer cell pushes the rest of its row along


def render(report: Report) -> str:
    """All the figures in one aligned list, and then the tables, the texts and the notes."""
    rows = [
        (fact.name if fact.solver or fact.is_rest else each.prefix + fact.name, fact_text(fact))
        for each in report
        for fact in [*each.facts, *each.shares]
    ]
    blocks = [table(rows)]
    for each in report:
        blocks.append(table(each.table.rows, each.table.header) if each.table else "")
        lines = [*each.text.splitlines(), *each.note.splitlines()]
        blocks.append("\n".join(map(printable, lines)).strip("\n"))
    return "\n\n".join(filter(None, blocks))


def fact_text(fact: Fact) -> str:
    """A fact's value, with no more digits than its bound supports."""
    if fact.missing:
        return fact.missing
    value = fact.value
    most = MAIN_DIGITS if fact.solver else OTHER_DIGITS
    digits = wording.supported_digits(fact.error_bound, most)
    if fact.solver:
        return f"{wording.number(value, digits)}  ({'; '.join(_remarks(fact))})"
    if fact.is_chance:
        return wording.chance(value, digits)
    if isinstance(value, int) and value > LONGEST_WHOLE_NUMBER and fact.error_bound != 0:
        value = wording.as_float(value) or value
    return wording.number(value, digits)


def _remarks(fact: Fact) -> Iterator[str]:
    value, relative, absolute = fact.value, fact.error_bound, fact.absolute_error_bound
    if isinstance(value, Fraction) and value.denominator > 1 and wording.as_float(value):
        yield f"exact, about {wording.number(float(value), 10)}"
    elif not isinstance(value, float) or relative == 0:
        yield "exact"
    elif relative is None:
        yield "no error bound"
    elif relative > 0.1 and math.isfinite(absolute or 0):
        yield f"error at most {wording.bound(absolute)}"
    else:
        yield f"relative error at most {wording.bound(relative)}"
    yield f"{fact.solver} solver"


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    """Aligned columns under a bold header. Nothing is wrapped, cut short or read as markup."""
    from rich.cells import cell_len

    cells = [[printable(str(cell)) for cell in row] for row in [header, *rows] if row]
    widths = [min(MOST_ALIGNED, max(map(cell_len, column))) for column in zip(*cells)]
    lines = []
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths))
        lines.append("  ".join(padded).rstrip())
    if header:
        lines[0] = click.style(lines[0], bold=True)
    return "\n".join(lines)
