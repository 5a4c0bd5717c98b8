"""Trying again in a wider arithmetic, for what the one that was asked for cannot answer.

    floats    →  38 digits with an unlimited exponent  →  the floats' exact fractions
    residues  →  fractions

Floats overflow, underflow and cannot decide near ties, and a modulus may divide a pivot.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from markovgames import budget
from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError
from markovgames.numbers.arithmetic import Arithmetic, Floats, Rationals, Residues, Wide

Work = TypeVar("Work")
Answer = TypeVar("Answer")
WIDE_COST = 2000  # of an edge in wide arithmetic, in the units of the work limit


class Inconclusive(Exception):
    """This arithmetic cannot give the answer, and a wider one may. `Retry.read` catches it."""


def keeping(limits: budget.Limits) -> contextlib.AbstractContextManager[None]:
    """For work that is put off: the limits of when it was asked for, unless there are new ones."""
    is_default = budget.current() == budget.Limits()
    return budget.limits(**dataclasses.asdict(limits) if is_default else {})


class Retry(Generic[Work]):
    """`compute(arithmetic)`, run when first needed, and again in wider arithmetics as needed.

    `edges` is the size of the problem, by which a retry that would take too long is refused.
    Work that is done later keeps the limits that were in force here, unless new ones are.
    """

    def __init__(
        self, arithmetic: Arithmetic, compute: Callable[[Arithmetic], Work], edges: int
    ) -> None:
        self.arithmetic, self._compute, self._edges = arithmetic, compute, edges
        self._limits = budget.current()
        self._work: list[Work | None] = []  # once it is known; None if it was inconclusive
        self._wider: Retry[Work] | None = None

    @property
    def work(self) -> Work | None:
        """What `compute` gives in this arithmetic, or None if it was inconclusive."""
        if not self._work:
            try:
                with self._active():
                    self._work.append(self._compute(self.arithmetic))
            except Inconclusive:
                self._work.append(None)
        return self._work[0]

    @property
    def wider(self) -> "Retry[Work]":
        """The same computation in the next arithmetic."""
        if self._wider is None:
            with self._active():
                wider = Retry(self._next_arithmetic(), self._compute, self._edges)
            wider._limits = self._limits  # and not any that are in force only for now
            self._wider = wider
        return self._wider

    def read(self, reader: Callable[[Work, Arithmetic], Answer]) -> Answer:
        """`reader(work, arithmetic)` in the first arithmetic for which it is not inconclusive."""
        if (work := self.work) is not None:
            with contextlib.suppress(Inconclusive), self._active():
                return reader(work, self.arithmetic)
        return self.wider.read(reader)

    def _next_arithmetic(self) -> Arithmetic:
        if isinstance(self.arithmetic, Residues):
            return Rationals()
        if isinstance(self.arithmetic, Wide):
            return Rationals(literal=True)
        assert isinstance(self.arithmetic, Floats), "exact arithmetic is never inconclusive"
        try:
            budget.check_work(WIDE_COST * self._edges, "wide arithmetic")
        except LimitError:
            raise FloatRangeError("the answer, or a number on the way to it,") from None
        return Wide()

    @contextlib.contextmanager
    def _active(self) -> Iterator[None]:
        try:
            with keeping(self._limits), self.arithmetic.active():
                yield
        except ZeroDivisionError:
            if isinstance(self.arithmetic, Residues):
                raise Inconclusive from None
            raise MarkovGamesError("a formula makes the equations singular") from None

    def __getstate__(self) -> dict[str, object]:
        """FLINT's numbers do not all pickle, so a copy does its exact work again."""
        kept = self._work if isinstance(self.arithmetic, Floats) else []
        return vars(self) | {"_work": kept, "_wider": None}
