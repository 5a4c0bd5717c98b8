"""A comparison of solvers as a table."""

from collections.abc import Iterator

from markovgames.questions.comparison import Comparison, Row
from markovgames.questions.table import QUESTIONS
from markovgames.reports import wording
from markovgames.reports.data import Table

WRONG = 1e-3  # a relative error above this is no mere inaccuracy


def solver_table(comparison: Comparison, for_page: bool = False) -> Table:
    """A page has no seconds, so that the same game always gives the same page."""
    header = ("solver", "value", "error bound", "true error", "seconds", "verdict")
    rows = [header, *(_cells(name, row) for name, row in comparison.rows.items())]
    if for_page:
        rows = [(*cells, verdict) for *cells, _, verdict in rows]
    return Table(rows[0], rows[1:])


def conclusions(comparison: Comparison, for_page: bool = False) -> Iterator[str]:
    """What the table comes to, a sentence at a time."""
    rows = comparison.rows
    if comparison.of_equilibrium:
        asked = QUESTIONS[comparison.question].title
        yield f"Each solver found the {asked} when all players play for themselves."
    for name, row in rows.items():
        if row.failure and not for_page:  # the message may quote the author's files
            yield f"{name} gave no answer: {row.failure}"
    if comparison.reference is None:
        yield "The true errors are unknown: an exact answer would take too long."
    else:
        source = "the exact answer" if comparison.reference_is_exact else "a 38-digit answer"
        yield f"Errors are relative, and measured against {source}."
    for verdict in ("accurate", "inaccurate", "wrong"):
        if names := [name for name, row in rows.items() if _verdict(name, row) == verdict]:
            yield f"{verdict.capitalize()}: {', '.join(names)}."
    for one, other in comparison.disagreements:
        yield f"DISAGREE: {one} and {other} differ by more than their bounds."
    if comparison.agree and len(rows) > 1:
        yield "No two solvers differ by more than their stated bounds."


def _verdict(name: str, row: Row) -> str:
    if row.failure:
        return "no answer"
    if name == "simulation":
        return "estimate"
    if row.accurate is None:
        return "unproven"
    return "accurate" if row.accurate else "wrong" if (row.error or 0) > WRONG else "inaccurate"


def _cells(name: str, row: Row) -> tuple[str, ...]:
    return (
        name,
        "-" if row.failure else wording.number(row.value),
        "-" if row.failure else wording.bound(row.error_bound),
        "-" if row.error is None else wording.number(row.error, 2),
        f"{row.seconds:.2g}" if row.seconds < 10 else f"{row.seconds:.0f}",
        _verdict(name, row),
    )
