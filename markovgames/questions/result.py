"""`Result`: one number at the start, and from every other state."""

import contextlib
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Self

import numpy as np
from numpy.typing import DTypeLike

from markovgames.arrays import Vector
from markovgames.chains.chain import State
from markovgames.chains.display import length_in
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import NumberT_co
from markovgames.numbers.display import SHOWN_ROWS, html_table, latex_number, latex_table, names_of
from markovgames.numbers.reading import spell
from markovgames.questions.answers import Answers, Estimate
from markovgames.questions.display import series

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Result(Generic[NumberT_co]):
    """The answer to a question: `.value` at the start, and `result[state]` from any state.

    A result does not change when its game does. It can be shared between threads, copied and
    pickled; if its states cannot be pickled, the copy keeps only the answer at the start.

    Attributes:
        solver: Which solver answered: "generic", "lu", or the name of one of the game's own.
        question: The name of the function that was asked, such as "expected_time".

    >>> import markovgames as mg
    >>> walk = mg.Chain.from_matrix([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]], "ABC")
    >>> result = mg.expected_time(walk, "A")
    >>> result.value, result["B"], result.error_bound < 1e-13
    (4.0, 2.0, True)
    """

    solver: str
    _solved: Answers | None = None  # for every state; a game's own solver leaves that for later
    _known: Estimate | MarkovGamesError | None = None  # at the start, if not from `_solved`
    _start: State = None  # the state for which `value` stands in
    # Asks the same question of the same game: with this solver, and from this state or, given
    # None, from the same start.
    _ask_again: Callable[[str, State], "Result"] | None = None
    question: str = ""
    # Where a game was explored only as far as a horizon: asks the same of all its states.
    _ask_of_whole: Callable[[], "Result"] | None = field(default=None, kw_only=True)

    _time_unit: str = field(default="turn", kw_only=True)  # while nothing is `_solved`

    __iter__ = None

    @property
    def value(self) -> NumberT_co:
        """The answer at the start.

        It is a float; with `exact=True` a `Fraction`, or a SymPy formula; and with a modulus an
        int. `math.inf` only ever means that play may never end.

        Raises:
            MarkovGamesError: The model has no start, or the answer is undefined there, or no
                float can hold it.
        """
        return self.estimate.value

    @property
    def error_bound(self) -> float | None:
        """A proved bound on the relative error of `value`: 1e-12 means twelve right digits.

        It is 0 for an exact answer, and None from a game's own solver that states no bound.
        """
        return self.estimate.error_bound

    @property
    def absolute_error_bound(self) -> float | None:
        """The most that `value` is off by. Use it where gains and losses cancel to nearly 0."""
        return self.estimate.absolute_error_bound

    @property
    def worst_error_bound(self) -> float:
        """A bound on the relative error that holds for `result[state]` in every state."""
        return self._answers.worst_bound()

    @property
    def states(self) -> Sequence[State]:
        """The model's states; of rules, those that play can reach from the start."""
        return self._answers.listed.query.original.states

    @property
    def time_unit(self) -> str:
        """What the model calls one unit of time, such as "roll"."""
        return self._solved.query.original.time_unit if self._solved else self._time_unit

    def __getitem__(self, state: State) -> NumberT_co:
        """The answer when play starts in this state. Rules are explored anew from a state that
        they had not reached.

        Raises:
            MarkovGamesError: There is no such state, or no answer for it.
        """
        if self._start is not None and state == self._start:
            return self.value
        if self._ask_of_whole and "_answers" not in vars(self) and state is not None:
            return self._from(state).value
        query = self._answers.query
        if query.frontier is not None and state is not None:
            return self._from(state).value
        if (number := query.original.find(state)) is not None:
            return self._answers.value(number)
        if (value := self._answers.within_step(state)) is not None:
            return value
        if query.from_rules and state is not None:
            return self._from(state).value
        return self._answers.value(query.original.index(state))

    def __contains__(self, state: State) -> bool:
        is_known = self._answers.query.original.find(state) is not None
        return is_known or self._answers.within_step(state) is not None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Vector:
        return np.asarray(self.to_numpy(), dtype)

    def __float__(self) -> float:
        try:
            value = float(self.estimate.value)
        except OverflowError:
            value = 0.0
        if not value and self.value:
            raise MarkovGamesError("the exact value is outside the range of a float; use .value")
        return value

    def to_numpy(self, dtype: type | None = None) -> Vector:
        """The answer from every state, in the order of `states`.

        Args:
            dtype: `float` rounds exact answers, which otherwise come as an array of objects.

        Returns:
            A new array, with NaN where the answer is undefined or no float can hold it.

        >>> import markovgames as mg
        >>> mg.expected_time(mg.Chain.from_matrix([[0.5, 0.5], [0, 1]])).to_numpy()
        array([2., 0.])
        """
        answers = self._answers.listed
        numbers = np.arange(len(self.states))
        if self._start is not None and self._start in self:
            numbers[answers.query.original.index(self._start)] = answers.query.require_start()
        return answers.array(numbers, dtype)

    def to_pandas(self) -> "pd.Series":
        """`to_numpy()` as a pandas Series whose index is `states`.

        Raises:
            MarkovGamesError: pandas is not installed.
        """
        return series(self.to_numpy(), self.states)

    @cached_property
    def estimate(self) -> Estimate:
        """`value`, `error_bound` and `absolute_error_bound` as one named tuple."""
        if isinstance(self._known, MarkovGamesError):
            raise type(self._known)(*self._known.args)
        return self._known or self._answers.at_start()

    @cached_property
    def _answers(self) -> Answers:
        if self._solved:
            return self._solved
        again = self._from(None)  # which also makes sure that the game has not changed
        return (self._ask_of_whole() if self._ask_of_whole else again)._answers

    def _from(self, state: State) -> "Result[NumberT_co]":
        """The generic solver's result from another start, or from the same one."""
        wanted = "other states" if state is None else f"state {show(state)}"
        if self._ask_again is None:
            raise MarkovGamesError(
                f"this result has no answer for {wanted}, as its game could not be copied; "
                "ask the game again, with start="
            )
        # The game is a copy, but its rules may still read globals that have changed.
        if not _alike(self._outcome(), self._ask_again(self.solver, None)._outcome()):
            raise MarkovGamesError(
                f"the game or its target has changed since this result, so it has no answer for "
                f"{wanted}; ask again"
            )
        return self._ask_again("lu" if self.solver == "lu" else "generic", state)

    def _outcome(self) -> Estimate | MarkovGamesError:
        try:
            return self.estimate
        except MarkovGamesError as error:
            return type(error)(*error.args)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """As much as can be pickled: everything, all but the game, or the start's answer."""
        everything, pickled = vars(self).copy(), b""
        for members in (everything, everything | {"_ask_again": None, "_ask_of_whole": None}):
            with contextlib.suppress(Exception):  # users' states and games may hold anything
                pickled = pickled or pickle.dumps((type(self), members))
        return _detached, (self.solver, self._outcome(), pickled)

    def _fields(self) -> list[tuple[str, object]]:
        fields: list[tuple[str, object]]
        try:
            fields = [("value", self.value), ("error_bound", self.error_bound)]
        except MarkovGamesError as error:
            fields = [("value", f"<{error}>")]
        return [*fields, ("solver", repr(self.solver))]

    @property
    def _has_no_start(self) -> bool:
        return self._solved is not None and self._solved.query.start is None

    def _by_state(self) -> Iterator[tuple[str, object]]:
        """The first rows of the table that stands in for `value` where there is no start."""
        for number, name in enumerate(names_of(self.states[:SHOWN_ROWS])):
            try:
                yield name, self._answers.value(number)
            except MarkovGamesError:
                yield name, "<no answer>"
        if len(self.states) > SHOWN_ROWS:
            yield "...", f"{len(self.states) - SHOWN_ROWS:,} more"

    def _headings(self) -> tuple[str, str]:
        timed = self.question in ("expected_time", "return_time")
        length = f"expected {length_in(self._answers.query.original)}"
        return "state", length if timed else self.question.replace("_", " ") or "value"

    def __repr__(self) -> str:
        if self._has_no_start:
            table = ", ".join(f"{state}: {spell(value)}" for state, value in self._by_state())
            return f"{type(self).__name__}({{{table}}})"
        fields = ", ".join(f"{name}={spell(value)}" for name, value in self._fields())
        return f"{type(self).__name__}({fields})"

    def _repr_html_(self) -> str:
        if self._has_no_start:
            return html_table(self._headings(), self._by_state())
        return html_table((), self._fields())

    def _repr_latex_(self) -> str | None:
        """Only of an exact answer."""
        if self._has_no_start:
            exact = self._answers.arithmetic.exact
            return latex_table(self._headings(), self._by_state()) if exact else None
        outcome = self._outcome()
        if not isinstance(outcome, Estimate) or isinstance(outcome.value, float):
            return None
        return rf"$\displaystyle {latex_number(outcome.value)}$"


def start_only(solver: str, outcome: Estimate | MarkovGamesError) -> Result:
    """A result that holds only the answer at the start."""
    return Result(solver, _known=outcome)


def _detached(solver: str, outcome: Estimate | MarkovGamesError, pickled: bytes = b"") -> Result:
    """Unpickles a result."""
    try:
        kind, members = pickle.loads(pickled)
    except (EOFError, ImportError, AttributeError):  # the classes of its states are not here
        return start_only(solver, outcome)
    result = object.__new__(kind)
    vars(result).update(members)
    return result


def _alike(first: Estimate | MarkovGamesError, second: Estimate | MarkovGamesError) -> bool:
    if not (isinstance(first, Estimate) and isinstance(second, Estimate)):
        return str(first) == str(second)
    if isinstance(first.value, float) and isinstance(second.value, float):
        allowed = (first.absolute_error_bound or 0) + (second.absolute_error_bound or 0)
        return math.isclose(first.value, second.value, rel_tol=1e-12, abs_tol=allowed)
    return bool(first.value == second.value)
