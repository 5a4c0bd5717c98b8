"""`Comparison`: the answers of several solvers, judged against a reference and each other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from types import MappingProxyType

from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.numbers.display import html_table
from markovgames.questions.table import Question


@dataclass(frozen=True)
class Row:
    """One solver's answer.

    Attributes:
        value, error_bound, absolute_error_bound: As in a `Result`.
        error: The true relative error, where a reference was affordable.
        seconds: The time that it took; for the library's solvers, with building the chain.
        accurate: Whether it is right to `rtol`, or None if that is not known.
        failure: Why there is no value.
    """

    value: Number = None
    error_bound: float | None = None
    error: float | None = None
    seconds: float = 0.0
    absolute_error_bound: float | None = None
    accurate: bool | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Comparison:
    """The answers of several solvers to one question.

    Attributes:
        question: Its name.
        rows: Each solver's `Row`, by its name.
        disagreements: The pairs of solvers that differ by more than their bounds.
        reference: What each row's `error` is measured against, if anything.
        reference_is_exact: Whether that is exact, and not an answer to 38 digits.
        of_equilibrium: Whether the question was put to the game as `equilibrium` plays it.
        target: The target that was asked about, as text; None for every ending.

    >>> import markovgames as mg
    >>> comparison = mg.compare(mg.load("zoj3329", n=10, faces=(2, 2, 2)))
    >>> comparison.agree, list(comparison.rows), comparison.reference
    (True, ['generic', 'backward', 'lu'], Fraction(648, 175))
    """

    question: str
    rows: Mapping[str, Row]
    disagreements: tuple[tuple[str, str], ...]
    reference: Fraction | float | None
    reference_is_exact: bool
    of_equilibrium: bool = False
    target: str | None = None

    @property
    def agree(self) -> bool:
        """False only if two solvers differ by more than their bounds allow."""
        return not self.disagreements

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", MappingProxyType(dict(self.rows)))

    def __reduce__(self) -> tuple[object, ...]:
        return Comparison, tuple((vars(self) | {"rows": dict(self.rows)}).values())

    def _repr_html_(self) -> str:
        rows = [
            (name, row.failure or row.value, row.error_bound, row.error, f"{row.seconds:.2g}")
            for name, row in self.rows.items()
        ]
        return html_table(("solver", "value", "error bound", "true error", "seconds"), rows)


def compared(
    question: Question, rows: dict[str, Row], reference: Number, is_exact: bool, rtol: float
) -> Comparison:
    """The rows with their true errors, if there is a `reference`, and any that clash."""
    if all(row.failure for row in rows.values()):
        raise MarkovGamesError(rows["generic"].failure)
    rows = {name: _judged(row, reference, rtol) for name, row in rows.items()}
    answered = [(name, row) for name, row in rows.items() if not row.failure]
    clashes = [(a, b) for (a, x), (b, y) in combinations(answered, 2) if _differ(x, y, rtol)]
    return Comparison(question.name, rows, tuple(clashes), reference, is_exact)


def _distance(a: Number, b: Number) -> Number:
    """Exactly; infinite between unequal values that are not both finite numbers."""
    try:
        return abs(Fraction(a) - Fraction(b))
    except (OverflowError, TypeError):
        return 0 if a == b or (hasattr(a, "equals") and a.equals(b)) else math.inf


def _judged(row: Row, reference: Number, rtol: float) -> Row:
    if row.failure:
        return row
    if reference is None:
        proved = row.error_bound is not None and row.error_bound <= max(rtol, 1e-6)
        return replace(row, accurate=proved or None)
    distance = _distance(row.value, reference)
    if distance in (0, math.inf) or reference == 0:  # there the absolute error has to do
        error = float(distance)
    else:
        error = float(min(distance / abs(reference), Fraction(10**308)))
    return replace(row, error=error, accurate=error <= rtol)


def _differ(a: Row, b: Row, rtol: float) -> bool:
    allowed = Fraction(0)
    for row in (a, b):
        if (bound := row.absolute_error_bound) is None:
            bound = rtol * abs(row.value)
        if math.isinf(bound):
            return False
        allowed += Fraction(bound)
    return bool(_distance(a.value, b.value) > allowed)
