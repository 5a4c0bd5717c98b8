"""`StateMatrix`: a number for each pair of states."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, Self

import numpy as np
from numpy.typing import DTypeLike

from markovgames import budget
from markovgames.arrays import Indices, Vector, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.weights import edge_weights
from markovgames.errors import FloatRangeError, MarkovGamesError, UnknownStateError, show
from markovgames.numbers import Number, NumberT_co
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.display import SHOWN_ROWS, html_table, latex_table, names_of
from markovgames.numbers.reading import spell
from markovgames.numbers.values import Values
from markovgames.questions.answers import Entries
from markovgames.questions.display import index_of
from markovgames.questions.posing.query import Query
from markovgames.rules.states import states_at
from markovgames.solvers.stepping.moves import sum_by

if TYPE_CHECKING:
    import pandas as pd

FLOAT_BYTES, EXACT_BYTES = 48, 300  # for each entry, with the copies that are made on the way


class Pairs(Sequence[tuple[State, State]]):
    """The states of each entry of a flattened matrix, for messages."""

    def __init__(self, states: Sequence[State], rows: Indices, columns: Indices) -> None:
        self.states, self.rows, self.columns = states, rows, columns

    def __len__(self) -> int:
        return len(self.rows) * len(self.columns)

    def __getitem__(self, entry: int) -> tuple[State, State]:  # type: ignore[override]
        row, column = divmod(entry, len(self.columns))
        return self.states[self.rows[row]], self.states[self.columns[column]]


def entries_of(
    query: Query,
    arithmetic: Arithmetic,
    solve: Callable[[Query, Arithmetic], Values],
    pairs: Pairs,
    alternative: str,
) -> Entries:
    """Work a matrix out, unless it is too large to hold."""
    require_room(len(pairs.rows), len(pairs.columns), arithmetic, alternative)
    return Entries(query, arithmetic, solve, pairs)


def require_room(rows: int, columns: int, arithmetic: Arithmetic, alternative: str) -> None:
    size = rows * columns * (EXACT_BYTES if arithmetic.exact else FLOAT_BYTES)
    budget.check_memory(size, f"a matrix of {rows:,} by {columns:,} states", alternative)


def weights_between(
    chain: Chain, arithmetic: Arithmetic, rows: Indices, columns: Indices
) -> Vector:
    """The dense matrix of `edge_weights`, with parallel edges added up."""
    row_of, column_of = np.full((2, len(chain)), -1)
    row_of[rows], column_of[columns] = np.arange(len(rows)), np.arange(len(columns))
    i, j = row_of[csr.row_of_each(chain.indptr)], column_of[chain.indices]
    kept = (i >= 0) & (j >= 0)
    places, weights = (i * len(columns) + j)[kept], edge_weights(chain, arithmetic)[kept]
    flat = sum_by(places, weights, len(rows) * len(columns), arithmetic)
    return flat.reshape(len(rows), len(columns))


class StateMatrix(Generic[NumberT_co]):
    """A read-only matrix whose entries are read by state: `matrix[source, destination]`.

    In floats, an entry that is too small for a float reads as the smallest positive one.

    Attributes:
        title: What the entries are, such as "expected visits".
        rows: The state of each row.
        columns: The state of each column.

    >>> import markovgames as mg
    >>> N = mg.canonical_form(mg.load("gamblers_ruin", stake=1, goal=3), exact=True).N
    >>> N[1, 2], N.rows, N.to_numpy(float).round(2).tolist()
    (Fraction(2, 3), (1, 2), [[1.33, 0.67], [0.67, 1.33]])
    """

    __iter__ = None

    def __init__(self, title: str, entries: Entries, columns: range | None = None) -> None:
        """`columns` are those of the entries that belong to this matrix: by default, all."""
        pairs = entries.names
        assert isinstance(pairs, Pairs)
        self._entries, self._width = entries, len(pairs.columns)
        self._columns = range(self._width) if columns is None else columns
        self.title = title
        self.rows = tuple(states_at(pairs.states, pairs.rows))
        self.columns = tuple(states_at(pairs.states, pairs.columns[self._columns]))
        self._row_of = dict(zip(self.rows, range(len(self.rows))))
        self._column_of = dict(zip(self.columns, self._columns))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.rows), len(self.columns)

    @property
    def error_bound(self) -> float:
        """A proved bound on the relative error of every entry above 1e-290; 0 if exact."""
        return self._entries.worst_bound()

    def __getitem__(self, pair: tuple[State, State]) -> NumberT_co:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise MarkovGamesError(f"an entry has two states, as in [from, to], not {show(pair)}")
        row = _place(self._row_of, pair[0], "row")
        column = _place(self._column_of, pair[1], "column")
        return self._entries.value(row * self._width + column)

    def to_numpy(self, dtype: type | None = None) -> Vector:
        """The entries in the order of `rows` and `columns`, as `Result.to_numpy` gives them."""
        places = np.arange(len(self.rows))[:, None] * self._width + np.array(self._columns, int)
        return self._entries.array(places.ravel(), dtype).reshape(self.shape)

    def to_pandas(self) -> "pd.DataFrame":
        """The entries as a pandas DataFrame, labelled by states.

        Raises:
            MarkovGamesError: pandas is not installed.
        """
        rows, columns = index_of(self.rows), index_of(self.columns)
        import pandas as pd

        return pd.DataFrame(self.to_numpy(), rows, columns)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Vector:
        return np.asarray(self.to_numpy(), dtype)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _corner(self) -> Iterator[list[Number]]:
        """The first rows and columns, below a row of headings."""
        rows, columns = self.rows[:SHOWN_ROWS], self.columns[:SHOWN_ROWS]
        more_rows, more_columns = (size - SHOWN_ROWS for size in self.shape)
        yield ["", *names_of(columns), *[f"{more_columns:,} more"] * (more_columns > 0)]
        for name, row in zip(names_of(rows), rows):
            cells = [self._shown(row, column) for column in columns]
            yield [name, *cells, *["..."] * (more_columns > 0)]
        if more_rows > 0:
            yield [f"{more_rows:,} more"]

    def _shown(self, row: State, column: State) -> Number:
        try:
            value = self[row, column]
        except FloatRangeError:
            return "<too large>"
        return f"{value:.6g}" if isinstance(value, float) else value

    def __repr__(self) -> str:
        return aligned([list(map(spell, line)) for line in self._corner()])

    def _repr_html_(self) -> str:
        header, *rows = self._corner()
        return html_table([self.title, *header[1:]], rows)

    def _repr_latex_(self) -> str | None:
        header, *rows = self._corner()
        return latex_table(header, rows) if self._entries.arithmetic.exact else None


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first to the left, and the others to the right."""
    widths = [max(len(line[k]) for line in lines if k < len(line)) for k in range(len(lines[0]))]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in lines
    )


def _place(places: dict[State, int], state: State, kind: str) -> int:
    try:
        return places[state]
    except (KeyError, TypeError):
        some = ", ".join(show(each, 30) for each in list(places)[:6]) + ", ..." * (len(places) > 6)
        raise UnknownStateError(
            f"the matrix has no {kind} for {show(state)}; its {kind}s are {some or 'none'}"
        ) from None
