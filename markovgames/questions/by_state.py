"""`ByState`: an answer for each state, or for each value of a measure."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.chains.chain import Chain, State
from markovgames.errors import FloatRangeError, MarkovGamesError, UnknownStateError, show, unknown
from markovgames.numbers import Number, NumberT_co
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.display import SHOWN_ROWS, html_table, latex_table
from markovgames.numbers.floats import SAFE_MIN, TINY, UNIT
from markovgames.numbers.reading import spell
from markovgames.numbers.values import Values
from markovgames.questions.answers import Answers, Entries, Solve
from markovgames.questions.display import series
from markovgames.questions.posing.query import Query
from markovgames.rules.blame import blame
from markovgames.rules.identity import require_equality
from markovgames.rules.states import own_state, states_at
from markovgames.solvers.linear import bounds

if TYPE_CHECKING:
    import pandas as pd

Measure: TypeAlias = str | Callable[[State], Hashable] | None  # what `by=` takes


def by_state(
    title: str, query: Query, arithmetic: Arithmetic, solve: Solve, keys: Mask, by: Measure = None
) -> "ByState":
    """The non-negative values of `solve` at the states in `keys`, added up by a measure if any."""
    chain = query.original
    keys = keys[: len(chain)]
    if by is None:
        entries = Entries(query, arithmetic, solve, chain.states)
        return ByState(title, "state", entries, chain.find, keys)
    states = np.flatnonzero(keys)
    names, groups = _groups(chain, states, by)
    order = np.argsort(groups, kind="stable")
    grouped = partial(_add_up, solve, states[order], csr.offsets(np.bincount(groups)))
    entries = Entries(query, arithmetic, grouped, names)
    find = dict(zip(names, range(len(names)))).get
    name = by if isinstance(by, str) else getattr(by, "__name__", "").replace("<lambda>", "")
    return ByState(title, name or "value", entries, find, np.ones(len(names), bool))


def measure_of(chain: Chain, by: Measure) -> Callable[[State], Hashable]:
    """The function that `by=` names."""
    if callable(by):
        require_equality(by, chain.states, "by")
        return by
    if not isinstance(by, str):
        raise MarkovGamesError(f"by must be a measure's name or a function, not {show(by)}")
    if by not in chain.measures:
        raise unknown("measure", by, chain.measures)
    return chain.measures[by]


def _groups(chain: Chain, states: Indices, by: Measure) -> tuple[list[Hashable], Indices]:
    """The values that the measure takes, sorted if they can be, and which each state has."""
    measure = measure_of(chain, by)
    numbers: dict[Hashable, int] = {}
    found, state = [], None
    try:
        for state in states_at(chain.states, states):
            found.append(numbers.setdefault(measure(own_state(state)), len(numbers)))
    except Exception as error:
        raise blame(error, f"the measure failed in state {show(state)}") from error
    names = list(numbers)
    with contextlib.suppress(TypeError):
        names = sorted(names)  # type: ignore[type-var]
    rank = np.argsort([numbers[name] for name in names])
    return names, rank[np.array(found, np.intp)]


def _add_up(
    solve: Solve, members: Indices, starts: Indices, query: Query, arithmetic: Arithmetic
) -> Values:
    """Group g is the sum over `members[starts[g]:starts[g + 1]]`."""
    values = solve(query, arithmetic)
    x = csr.row_sums(starts, values.x[members], arithmetic.zero)
    special = values.special
    if special is not None:
        special = csr.row_reduce(np.bitwise_or, starts, special[members], 0)
    rounding = arithmetic.unit * (int(np.diff(starts).max(initial=0)) + 1)
    bound = bounds.compound(values.bound, rounding)
    if x.dtype == object:
        return Values(x, bound, special=special)
    error = np.zeros(len(x))
    if values.lost is not None:  # an entry that underflowed is harmless beside a large one
        by_member = np.where(values.lost, np.maximum(values.underflow, TINY), 0.0)[members]
        error = csr.row_sums(starts, by_member)
    return Values(x, bound, ~(error <= UNIT * x) | ~np.isfinite(x), error, special=special)


class ByState(Mapping[State, NumberT_co]):
    """A read-only mapping of state to answer or, with `by=`, of a measure's value to their sum.

    In floats, an entry that is too small for a float reads as the smallest positive one, so that
    0 still means "cannot happen". The mapping can be shared between threads, copied and pickled.

    Attributes:
        title: What the values are, such as "probability".
        by: What the keys are: "state", or the name of the measure.

    >>> import markovgames as mg
    >>> duel = mg.Chain.from_matrix([[0.5, 0.125, 0.375], [0, 1, 0], [0, 0, 1]], "ABC")
    >>> endings = mg.absorption_probabilities(duel, "A")
    >>> endings["C"], endings.states, endings.to_numpy()
    (0.75, ('B', 'C'), array([0.25, 0.75]))
    """

    def __init__(
        self, title: str, by: str, entries: Answers, find: Callable[[State], int | None], keys: Mask
    ) -> None:
        self.title, self.by = title, by
        self._entries, self._find, self._keys = entries, find, keys

    @property
    def error_bound(self) -> float:
        """A proved bound on the relative error of every entry above 1e-290; 0 if exact."""
        return self._entries.worst_bound()

    @property
    def absolute_error_bound(self) -> float:
        """The most that any finite entry is off by, however small it is; 0 if exact."""
        if self._entries.arithmetic.exact:
            return 0.0
        x = self.to_numpy()
        return self.error_bound * float(x.max(where=x < math.inf, initial=0)) + SAFE_MIN

    @property
    def states(self) -> tuple[State, ...]:
        """The keys, in the order of the model's states or of the measure's values."""
        return tuple(self)

    def to_numpy(self, dtype: type | None = None) -> Vector:
        """The entries in the order of `states`, as `Result.to_numpy` gives them."""
        return self._entries.array(np.flatnonzero(self._keys), dtype)

    def to_pandas(self) -> "pd.Series":
        """The entries as a pandas Series whose index is `states`.

        Raises:
            MarkovGamesError: pandas is not installed.
        """
        return series(self.to_numpy(), self, self.title)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Vector:
        return np.asarray(self.to_numpy(), dtype)

    def __getitem__(self, state: State) -> NumberT_co:
        if (number := self._number(state)) is None:
            raise UnknownStateError(f"no {self.title} is given for {show(state)}")
        return self._entries.value(number)

    def __contains__(self, state: object) -> bool:
        return self._number(state) is not None

    def _number(self, state: object) -> int | None:
        number = self._find(state) if isinstance(state, Hashable) else None
        return number if number is not None and self._keys[number] else None

    def __iter__(self) -> Iterator[State]:
        return states_at(self._entries.names, np.flatnonzero(self._keys))

    def __len__(self) -> int:
        return int(self._keys.sum())

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _first_rows(self) -> Iterator[tuple[str, Number]]:
        for state in islice(self, SHOWN_ROWS):
            try:
                yield show(state), self[state]
            except FloatRangeError:
                yield show(state), "<outside the range of a float>"
        if len(self) > SHOWN_ROWS:
            yield "...", f"{len(self) - SHOWN_ROWS:,} more"

    def __repr__(self) -> str:
        entries = (f"{state}: {spell(value)}" for state, value in self._first_rows())
        return "{" + ", ".join(entries) + "}"

    def _repr_html_(self) -> str:
        return html_table((self.by, self.title), self._first_rows())

    def _repr_latex_(self) -> str | None:
        exact = self._entries.arithmetic.exact
        return latex_table((self.by, self.title), self._first_rows()) if exact else None
