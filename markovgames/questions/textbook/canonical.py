"""The canonical form of an absorbing chain: P, its blocks Q and R, and N and B."""

from fractions import Fraction
from functools import cached_property, partial
from typing import Generic, Literal, overload

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices
from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.chains.weights import row_totals
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.numbers import Number, NumberT_co
from markovgames.numbers.arithmetic import Arithmetic, Floats
from markovgames.numbers.display import SHOWN_ROWS, html_table
from markovgames.numbers.floats import SMALLEST_NORMAL, TINY
from markovgames.numbers.retry import keeping
from markovgames.numbers.values import Values
from markovgames.progress import Progress
from markovgames.questions.answers import Entries
from markovgames.questions.posing import slips
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.textbook.matrix import (
    Pairs,
    StateMatrix,
    entries_of,
    require_room,
    weights_between,
)
from markovgames.questions.visits import flows_from, row_rounding
from markovgames.rules.states import states_at
from markovgames.solvers.graph.structure import LEAVES
from markovgames.solvers.linear.exact_work import ExactWork

WHAT = "finding the fundamental matrix"
EDGE_WORK = 5  # of one solve, in units of the work limit
ONE_ROW = (
    "expected_visits(model, start) gives one row of N, absorption_probabilities(model, start) one "
    "row of B, and hitting_probability(model, target=ending) one column of B"
)
SPARSE = "The chances of the moves are on the edges of mg.explore(model).graph()"


class CanonicalForm(Generic[NumberT_co]):
    """A chain's matrices, with the transient states first and then the absorbing ones.

    Each matrix is a `StateMatrix`, and is worked out when it is first read. They count moves,
    whatever those take: in continuous time they are those of the chain of jumps.

    Attributes:
        transient: The states that play leaves for good, sooner or later.
        absorbing: The endings, and the states of the target.
        recurrent: Any others. They form traps, which play never leaves and does not end in, so
            they come last in `P` and are in no other matrix.

    >>> import markovgames as mg
    >>> form = mg.canonical_form(mg.load("gamblers_ruin", stake=1, goal=4), exact=True)
    >>> form.transient, form.absorbing
    ((1, 2, 3), (0, 4))
    >>> form.B
         0    4
    1  3/4  1/4
    2  1/2  1/2
    3  1/4  3/4
    """

    def __init__(self, query: Query, arithmetic: Arithmetic) -> None:
        self._query, self._arithmetic, chain = query, arithmetic, query.original
        stop, leaves = query.stop[: len(chain)], query.analyse()[1][: len(chain)] & LEAVES > 0
        groups = [np.flatnonzero(each) for each in (leaves & ~stop, stop, ~leaves & ~stop)]
        self._transient, self._absorbing, self._recurrent = groups
        self.transient, self.absorbing, self.recurrent = (
            tuple(states_at(chain.states, each)) for each in groups
        )
        self._limits = budget.current()

    @cached_property
    def P(self) -> StateMatrix[NumberT_co]:
        """The chance of each move. An absorbing state leads to itself."""
        states = np.concatenate([self._transient, self._absorbing, self._recurrent])
        return self._chances(states, states)

    @cached_property
    def Q(self) -> StateMatrix[NumberT_co]:
        """The block of `P` from transient states to transient states."""
        return self._chances(self._transient, self._transient)

    @cached_property
    def R(self) -> StateMatrix[NumberT_co]:
        """The block of `P` from transient states to absorbing states."""
        return self._chances(self._transient, self._absorbing)

    @cached_property
    def N(self) -> StateMatrix[NumberT_co]:
        """The fundamental matrix, the inverse of I - Q: the expected visits to each state."""
        return StateMatrix("expected visits", self._flows, range(len(self.transient)))

    @cached_property
    def B(self) -> StateMatrix[NumberT_co]:
        """The product N R: the chance of ending in each absorbing state."""
        first = len(self.transient)
        columns = range(first, first + len(self.absorbing))
        return StateMatrix("chance of each ending", self._flows, columns)

    def _chances(self, rows: Indices, columns: Indices) -> StateMatrix[NumberT_co]:
        pairs = Pairs(self._query.original.states, rows, columns)
        solve = partial(_chances_between, pairs)
        with keeping(self._limits):
            entries = entries_of(self._query, self._arithmetic, solve, pairs, SPARSE)
        return StateMatrix("chance of each move", entries)

    @cached_property
    def _flows(self) -> Entries:
        """N and B side by side."""
        columns = np.append(self._transient, self._absorbing)
        pairs = Pairs(self._query.original.states, self._transient, columns)
        solve = partial(_flows_between, pairs)
        with keeping(self._limits):
            return entries_of(self._query, self._arithmetic, solve, pairs, ONE_ROW)

    def _groups(self) -> list[tuple[str, str]]:
        names = "transient", "absorbing", *["recurrent"] * bool(self.recurrent)
        return [(name, slips.listed(getattr(self, name))) for name in names]

    def __repr__(self) -> str:
        groups = ", ".join(f"{name}=({states})" for name, states in self._groups())
        return f"CanonicalForm({groups})"

    def _repr_html_(self) -> str:
        small = len(self._query.original) <= SHOWN_ROWS
        matrices = (f"<p><b>{name}</b></p>{getattr(self, name)._repr_html_()}" for name in "QRNB")
        return html_table((), self._groups()) + ("".join(matrices) if small else "")


@overload
def canonical_form(
    model: Model, start: State = None, target: States = None, *, exact: Literal[False] = False
) -> CanonicalForm[float]: ...
@overload
def canonical_form(
    model: Model, start: State = None, target: States = None, *, exact: Literal[True]
) -> CanonicalForm[Fraction]: ...
@overload
def canonical_form(
    model: Model, start: State = None, target: States = None, *, exact: bool
) -> CanonicalForm[float | Fraction]: ...
def canonical_form(
    model: Model, start: State = None, target: States = None, *, exact: bool = False
) -> CanonicalForm[Number]:
    """The transient and absorbing states, and the matrices P, Q, R, N and B of a textbook.

    Args:
        model, exact: As for `expected_time`.
        start: Where rules are explored from. Any other model keeps all its states.
        target: States that are made absorbing, besides the endings.

    Returns:
        A `CanonicalForm`.

    Raises:
        MarkovGamesError: The model is malformed, a state is unknown, a player has a choice, or
            no state is absorbing.
        LimitError: N would not fit in memory.

    >>> import markovgames as mg
    >>> coin = mg.Chain.from_matrix([[0.75, 0.25], [0, 1]], ["tails", "heads"])
    >>> mg.canonical_form(coin).N["tails", "tails"]
    4.0
    """
    request = Request(model, start, target, exact=exact)
    query = request.pose()
    if not query.stop.any():
        raise MarkovGamesError(
            "the model has no absorbing state, and so no canonical form; pass target= to make some "
            "states absorbing, or ask passage_times or stationary_distribution"
        )
    arithmetic = request.arithmetic(query.chain)
    form = CanonicalForm[Number](query, arithmetic)
    require_room(len(form.transient), len(form.transient), arithmetic, ONE_ROW)
    return form


def _chances_between(pairs: Pairs, query: Query, arithmetic: Arithmetic) -> Values:
    chain, rows = query.chain, pairs.rows
    x, stops = weights_between(chain, arithmetic, rows, pairs.columns), query.stop[rows]
    x[~stops] /= row_totals(chain, arithmetic)[rows[~stops], None]
    to_itself = rows[stops, None] == pairs.columns
    x[stops] = arithmetic.indicator(to_itself.ravel()).reshape(to_itself.shape)
    lost = (x > 0) & (x < SMALLEST_NORMAL) if isinstance(arithmetic, Floats) else None
    bound = 2 * row_rounding(query, arithmetic)
    return Values(x.ravel(), bound, None if lost is None else lost.ravel(), 2 * TINY)


def _flows_between(pairs: Pairs, query: Query, arithmetic: Arithmetic) -> Values:
    """One factoring, and for each row a transposed solve."""
    rows, columns, edges = pairs.rows, pairs.columns, len(query.chain.indices)
    try:
        budget.check_work(EDGE_WORK * edges * len(rows), WHAT)
    except LimitError as error:
        raise LimitError(f"{error}. {ONE_ROW}") from None
    live = np.isin(np.arange(len(query.chain)), rows)
    system = query.system(query.analyse()[0], live, arithmetic, solves=len(rows))
    x = arithmetic.zeros(len(pairs)).reshape(len(rows), len(columns))
    lost, bound, underflow, work = np.zeros(x.shape, bool), 0.0, 0.0, ExactWork(WHAT)
    with Progress(WHAT, len(rows)) as progress:
        for i, state in enumerate(rows.tolist()):
            row = flows_from(state, system, query, arithmetic)
            x[i], bound = row.x[columns], max(bound, row.bound)
            if row.lost is not None:
                lost[i], underflow = row.lost[columns], max(underflow, np.max(row.underflow))
            if arithmetic.exact:
                work.spend(edges, x[i, i : i + 1], edges * (len(rows) - i - 1))
            progress.update(i)
    return Values(x.ravel(), bound, lost.ravel() if lost.any() else None, underflow)
