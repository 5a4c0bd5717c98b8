"""`Answers`: a question's `Values`, read a state at a time in the form that users get."""

import contextlib
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from markovgames.arrays import Indices, Reals, Vector, objects
from markovgames.chains.chain import State
from markovgames.errors import FloatRangeError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic
from markovgames.numbers.floats import SAFE_MIN, SMALLEST_NORMAL, TINY, UNIT
from markovgames.numbers.retry import Inconclusive, Retry
from markovgames.numbers.values import INFINITE, UNDEFINED, Values
from markovgames.questions.posing.query import Query
from markovgames.solvers.linear import bounds

Solve: TypeAlias = Callable[[Query, Arithmetic], Values]  # what each question has to provide
FEW = 100  # states, which are as quick to retry one by one


class Estimate(NamedTuple):
    """One answer with its bounds, which are None if a game's own solver states none.

    >>> import markovgames as mg
    >>> mg.expected_time(mg.load("craps"), exact=True).estimate
    Estimate(value=Fraction(557, 165), error_bound=0.0, absolute_error_bound=0.0)
    """

    value: Number
    error_bound: float | None
    absolute_error_bound: float | None


class Answers(Retry[Values]):
    """Solves at once, and again in a wider arithmetic when a state is read that needs it."""

    def __init__(
        self,
        query: Query,
        arithmetic: Arithmetic,
        solve: Solve,
        names: Sequence[State] | None = None,
    ) -> None:
        """`names` are what messages call the entries, if those are not the chain's states."""
        self.query, self.names = query, query.chain.states if names is None else names
        size = max(len(query.chain.indices), len(self.names))
        super().__init__(arithmetic, partial(solve, query), size)
        _ = self.work  # so that errors and warnings come from the question's call

    @property
    def listed(self) -> "Answers":
        """The answers for all the states that users see listed."""
        return self

    def within_step(self, state: State) -> Number:
        """The answer from an `After` that has no number, or None if there is none such."""
        return None

    def at(self, state: int) -> Estimate:
        """The answer from the state with this number."""
        try:
            return self.read(partial(self._estimate, state))
        except FloatRangeError as error:
            raise FloatRangeError(f"for state {show(self.names[state])}, {error.args[0]}") from None

    def at_start(self) -> Estimate:
        return self.at(self.query.require_start())

    def _estimate(self, state: int, values: Values, arithmetic: Arithmetic) -> Estimate:
        if values.special is not None and (kind := values.special[state]):
            if kind == UNDEFINED:
                name = show(self.names[state])
                raise MarkovGamesError(f"from state {name}, {values.why_undefined}")
            return Estimate(math.inf if kind == INFINITE else -math.inf, 0.0, 0.0)
        if values.is_lost(state):
            raise Inconclusive
        value = self.arithmetic.adopt(arithmetic.export(values.x[state]))
        if self.arithmetic.exact:
            return Estimate(value, 0.0, 0.0)
        exported = 0.0 if arithmetic is FLOATS else UNIT  # the error of rounding it to a float
        if values.scale is None or arithmetic.exact:
            bound = values.bound + exported if value or math.isinf(values.bound) else 0.0
            return Estimate(value, bound, max(bound * abs(value), TINY) if value else bound)
        scale = float(values.scale[state])
        absolute = max(values.bound * scale + exported * abs(value), TINY) if scale else 0.0
        return Estimate(value, bounds.relative(value, absolute), absolute)

    def value(self, state: int) -> Number:
        """As `at(state).value`, but quick for an ordinary float, as users read millions."""
        values = self.work
        if values is None or values.x.dtype.kind != "f" or values.is_lost(state):
            return self.at(state).value
        if values.special is not None and values.special[state]:
            return self.at(state).value
        return float(values.x[state])

    def array(self, states: Indices, dtype: type | None = None) -> Vector:
        """The answers from these states, with NaN for any that is undefined or out of range."""
        if self.arithmetic.exact:
            exact = objects([self._or_nan(state, dtype) for state in states.tolist()])
            return exact if dtype is None else exact.astype(dtype)
        x = self.floats()[states]
        missing = np.flatnonzero(np.isnan(x))
        if len(missing) > FEW and (wide := self._wide_values()):
            retried = states[missing]
            x[missing] = _with_special(self._rounded(wide.x[retried]), wide, retried)
        for i in np.flatnonzero(np.isnan(x)).tolist():
            x[i] = self._or_nan(states[i], float)
        return x

    def floats(self) -> Reals:
        """Every answer that needs no retry, as a float, and NaN for the others."""
        values = self.work
        if values is None and (wide := self._wide_values()):
            return _with_special(self._rounded(wide.x), wide)
        if values is None or values.x.dtype == object:
            return np.array([self._or_nan(state, float) for state in range(len(self.names))])
        x = values.x if values.lost is None else np.where(values.lost, math.nan, values.x)
        return _with_special(x, values)

    def _wide_values(self) -> Values | None:
        """The retry of floats, if it settles every state. Reading it whole is far quicker."""
        with contextlib.suppress(FloatRangeError):
            wide = self.wider.work if self.arithmetic is FLOATS else None
            return wide if wide and wide.lost is None and wide.x.dtype == object else None
        return None

    def _rounded(self, decimals: Vector) -> Reals:
        """With NaN for those that no float can hold."""
        x = decimals.astype(float)
        return np.where((decimals == 0) | (abs(x) >= SMALLEST_NORMAL) & np.isfinite(x), x, math.nan)

    def worst_bound(self) -> float:
        """A relative error bound that holds for every state that has an answer."""
        if self.arithmetic.exact:
            return 0.0
        values = self.work
        if values is None or values.x.dtype == object:
            return self._worst_of(range(len(self.names)))
        bound = values.bound
        if values.scale is not None:
            used = (values.scale > 0) & np.isfinite(self.floats())
            with np.errstate(all="ignore"):
                errors = values.bound * values.scale[used] / abs(values.x[used])
            bound = bounds.relative(1.0, float(errors.max(initial=0)))
        return max(bound, self._worst_of(self._retried(values)))

    def _worst_of(self, states: Sequence[int]) -> float:
        if len(states) > FEW and (wide := self._wide_values()) and wide.scale is None:
            return wide.bound + UNIT
        return max(map(self._bound_or_0, states), default=0.0)

    def _retried(self, values: Values) -> list[int]:
        """The states that a wider arithmetic answers for."""
        return [] if values.lost is None else np.flatnonzero(values.lost).tolist()

    def _bound_or_0(self, state: int) -> float:
        try:
            return self.at(state).error_bound or 0.0
        except MarkovGamesError:
            return 0.0

    def _or_nan(self, state: int, dtype: type | None) -> Number:
        try:
            value = self.value(state)
            return value if dtype is None else dtype(value)
        except (MarkovGamesError, OverflowError, TypeError):
            return math.nan


def _with_special(x: Reals, values: Values, states: Indices | slice = slice(None)) -> Reals:
    if values.special is None:
        return x
    return np.choose(values.special[states], [x, math.inf, -math.inf, math.nan])


class Entries(Answers):
    """Answers in which a number below the range of floats reads as the smallest positive one."""

    def value(self, state: int) -> Number:
        try:
            return super().value(state)
        except FloatRangeError:
            if (small := self._below_range(state)) is None:
                raise
            return max(small, TINY)

    def _retried(self, values: Values) -> list[int]:
        """But for those that are surely too small for `ByState.error_bound` to speak of."""
        if values.lost is None:
            return []
        return np.flatnonzero(values.lost & ~(values.x + values.underflow < SAFE_MIN)).tolist()

    def _rounded(self, decimals: Vector) -> Reals:
        x = np.where(decimals == 0, 0.0, np.maximum(decimals.astype(float), TINY))
        return np.where(x < math.inf, x, math.nan)

    def _below_range(self, state: int) -> float | None:
        try:
            wide = self.wider.work
        except FloatRangeError:  # the chain is too large for that, so the absolute bound must do
            values = self.work
            assert values
            error = np.broadcast_to(values.underflow, values.x.shape)[state]
            return float(values.x[state]) if values.x[state] + error < SAFE_MIN else None
        assert wide
        return float(wide.x[state]) if wide.x[state] < Decimal(SMALLEST_NORMAL) else None
