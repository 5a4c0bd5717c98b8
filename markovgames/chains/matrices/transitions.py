"""From a matrix of probabilities, counts or rates to a `Chain`."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from markovgames.arrays import Array, Mask, Reals, csr, objects
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.matrices.alignment import Alignment, aligned
from markovgames.chains.matrices.arrays import as_matrix
from markovgames.chains.matrices.checking import checked
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.matrices.rates import in_continuous_time
from markovgames.chains.validation import edge_sources, require_non_negative
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import exact_columns as exact
from markovgames.numbers.column import Numbers, Where
from markovgames.rules.states import State
from markovgames.tables import frames
from markovgames.tables.matrix import Matrix, as_numbers, is_frame, missing_in, pair_keys
from markovgames.tables.options import Options
from markovgames.tables.readings import the_one_reading

REMEDIES = {
    "normalize": "give normalize=True",
    "leak": "give leak=True",
    "rates": "call Chain.from_rates",
    "transpose": "pass the transpose, P.T",
}


def from_table(
    cls: type[AnyChain], table: object, states: Sequence[State] | None, meaning: Meaning
) -> tuple[AnyChain, Alignment]:
    """The checked chain of any kind of matrix in memory, and where its entries came from."""

    def read(options: Options) -> tuple[AnyChain, Alignment]:
        matrix = as_matrix(table, "rate" if meaning.rates else "probability", options)
        if is_frame(table):  # there, NaN is an empty cell
            matrix = matrix.keep(~missing_in(matrix.values))
        found = aligned(matrix, states)
        return chain_of(cls, found, meaning, options.transpose), found

    options = Options(meaning.normalize, leak=meaning.leak, rates=meaning.rates, states=states)
    return the_one_reading(read, options, lambda a, b: is_same(a[0], b[0]), frames.remedy)


def sole_matrix(table: object, states: Sequence[State] | None, what: str) -> Matrix:
    """Of a table whose readings no sums can tell apart."""
    options = Options(by_row=True, states=states)
    return the_one_reading(partial(as_matrix, table, what), options, operator.is_, frames.remedy)


def chain_of(cls: type[AnyChain], found: Alignment, meaning: Meaning, transpose: bool) -> AnyChain:
    """The checked chain of an aligned matrix."""
    given, found = found, found.transposed() if transpose else found
    matrix, terminal = found.matrix, np.zeros(len(found.states), bool)

    def place(whole_row: bool, edge: int) -> str:
        assert matrix.place is not None
        ends = csr.row_of(matrix.indptr, edge), matrix.indices[edge]
        source, target = ends[::-1] if transpose else ends
        row = int(np.argmax(given.of_row == source))
        column = int(np.argmax(given.of_column == target))
        return matrix.place(row, None if whole_row and not transpose else column)

    return checked(
        cls(found.states, matrix.indptr, matrix.indices, matrix.values, terminal),
        replace(meaning, matrix=True, tolerance=max(meaning.tolerance, matrix.tolerance)),
        place=partial(place, False) if matrix.place else None,
        row_place=partial(place, True) if matrix.place else None,
        has_row=found.has_row if meaning.leak else None,
    )


def is_same(one: BaseChain, other: BaseChain) -> bool:
    """Whether two readings of a table give the same states, moves and amounts."""

    def facts(chain: BaseChain) -> list[object]:
        return [list(chain.states), chain.start, chain.continuous, list(chain.rewards)]

    def arrays(chain: BaseChain) -> list[Array]:
        columns = [chain.duration, *chain.rewards.values()]
        amounts = [np.zeros(0) if each is None else each.floats for each in columns]
        return [chain.indptr, chain.indices, chain.terminal, chain.probabilities, *amounts]

    return facts(one) == facts(other) and all(map(np.array_equal, arrays(one), arrays(other)))


def with_values(
    chain: AnyChain, found: Alignment, start: State, duration: object, rewards: object
) -> AnyChain:
    """The chain with a start, durations and rewards, each as `Chain.from_matrix` takes it."""
    changes: dict[str, Any] = {}
    if hasattr(start, "to_dict"):  # a pandas Series
        start = start.to_dict()
    if start is not None:
        for state in start if isinstance(start, Mapping) else [start]:
            chain.index(state, "start")
        changes["start"] = dict(start) if isinstance(start, Mapping) else start
    if duration is not None:
        times, by_state = _column(chain, found, duration, "duration", 1)
        changes["duration"] = times.take(csr.row_of_each(chain.indptr)) if by_state else times
        require_non_negative(chain, changes["duration"], "duration")
    for name, given in named_rewards(rewards).items():
        what = f"reward {show(name)}"
        column, by_state = _column(chain, found, given, what, 0)
        if by_state and not chain.continuous:  # there it is earned only while time runs
            own = column.floats[None, : len(found.states)]
            require_nothing_on_endings(chain, own, chain.terminal[: own.size], what)
        changes.setdefault("state_rewards" if by_state else "rewards", {})[name] = column
    if chain.continuous and "state_rewards" in changes:
        return in_continuous_time(replace(chain, duration=None, **changes))
    return replace(chain, **changes) if changes else chain


def require_nothing_on_endings(
    chain: BaseChain, by_action: Reals, endings: Mask, what: str
) -> None:
    """A reward is paid on a move, so an ending's would be lost, unless all states have the same."""
    amounts = np.nan_to_num(by_action, posinf=0, neginf=0)
    lost = endings & (amounts != 0).all(axis=0) & (np.ptp(amounts) > 0)
    for state in np.flatnonzero(lost)[:1].tolist():
        raise MarkovGamesError(
            f"state {show(chain.states[state])} ends the game, so its {what} would never be paid; "
            "make that 0 and, to pay it once, put it on the moves that lead there"
        )


def named_rewards(rewards: object) -> Mapping[str, object]:
    """A reward that comes without a name is called "reward"."""
    named = {} if rewards is None else rewards if isinstance(rewards, Mapping) else None
    for name in named or ():
        if not isinstance(name, str) or name == "duration":
            raise MarkovGamesError(
                f"a reward cannot be named {show(name)}; write rewards={{'cost': ...}}"
            )
    return {"reward": rewards} if named is None else named


def dimensions(given: object) -> int:
    """0 for a number, 1 for a vector and 2 for a matrix, of any kind that `as_matrix` takes."""
    if hasattr(given, "shape"):
        return len(given.shape)
    if isinstance(given, Mapping):
        return 1 + dimensions(next(iter(given.values()), 0))
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        return 1 + dimensions(next(iter(given), 0))
    return 0


def _column(
    chain: BaseChain, found: Alignment, given: object, what: str, default: int
) -> tuple[Numbers, bool]:
    """A number for each state or for each edge, and whether it is the former."""
    if (count := dimensions(given)) > 2:
        raise MarkovGamesError(f"the {what} must be a vector by state or a matrix by move")
    if count < 2:
        column = by_state(chain, len(found.states), given, what, default)
        unused = chain.terminal & ~np.isfinite(column.floats)  # as 1 / rate is for an ending
        column = exact.pick(column, np.where(unused, -1, np.arange(len(chain))), default)
        require_finite(column, lambda i: f"the {what} of state {show(chain.states[i])}")
        return column, True
    column = by_move(chain, found, given, what, default)
    require_finite(column, lambda edge: f"the {what} of {chain.describe_edge(edge)}")
    return column, False


def require_finite(column: Numbers, where: Where) -> None:
    for i in np.flatnonzero(missing_in(column) | np.isinf(column.floats))[:1].tolist():
        raise MarkovGamesError(f"{where(i)}, {column.floats[i]}, is not a finite number")


def by_state(chain: BaseChain, size: int, given: Any, what: str, default: int) -> Numbers:
    """From a number, a vector for the first `size` states, or a mapping or Series by name."""
    positions = np.full(len(chain), -1)
    if dimensions(given) == 0:
        values, positions[:] = objects([given]), 0
    elif hasattr(given, "keys") and not _is_unlabelled(given, chain, size):
        numbers = [chain.index(state, f"state in the {what}") for state in given.keys()]  # noqa: SIM118
        values = objects([value for _, value in given.items()])
        positions[numbers] = np.arange(len(numbers))
    else:
        values = np.asarray(given) if hasattr(given, "dtype") else objects(given)
        if len(values) != size:
            raise MarkovGamesError(
                f"the {what} has {len(values):,} entries, but the matrix has {size:,} states"
            )
        positions[:size] = np.arange(size)

    def where(entry: int) -> str:
        return f"the {what} of state {show(chain.states[int(np.argmax(positions == entry))])}"

    return exact.pick(as_numbers(values, where), positions, default)


def _is_unlabelled(series: Any, chain: BaseChain, size: int) -> bool:
    """Whether a pandas Series has only its default index, which names no state."""
    counted = not isinstance(series, Mapping) and list(series.keys()) == list(range(size))
    return counted and any(chain.find(number) is None for number in range(size))


def by_move(chain: BaseChain, found: Alignment, given: object, what: str, default: int) -> Numbers:
    """From a matrix that has labels, or else is laid out like the matrix of the chain.

    A move that a dict of dicts leaves out has the default, and so has one to a leak's ending.
    """
    matrix = sole_matrix(given, found.states, what)
    of_row, of_column, values = found.of_row, found.of_column, matrix.values
    square = matrix.shape == (len(found.states),) * 2
    if _has_labels(matrix, given, found):
        own = aligned(matrix)
        numbers = np.array([chain.index(state, f"state in the {what}") for state in own.states])
        matrix, of_row, of_column, values = own.matrix, numbers, numbers, own.matrix.values
    elif square and matrix.shape != (len(of_row), len(of_column)):
        of_row = of_column = np.arange(len(found.states))
    elif square and (of_row != np.arange(len(of_row))).any():
        raise MarkovGamesError(
            f"the {what} has no labels, and may be in the order of states= or in that of the "
            "matrix's own labels; give it as a data frame"
        )
    elif matrix.shape != (len(of_row), len(of_column)):
        raise MarkovGamesError(
            f"the {what} has shape {matrix.shape}, but the matrix has {len(of_row), len(of_column)}"
        )
    keys = pair_keys(of_row[csr.row_of_each(matrix.indptr)], of_column[matrix.indices])
    if not np.diff(np.sort(keys)).all():
        raise MarkovGamesError(f"the {what} lists a move twice; call its sum_duplicates() first")
    positions = exact.positions_among(keys, pair_keys(edge_sources(chain), chain.indices))
    column = exact.pick(values, positions, 0)
    unstated = positions < 0 if isinstance(given, Mapping) else chain.indices >= len(found.states)
    return exact.pick(column, np.where(unstated, -1, np.arange(len(column))), default)


def _has_labels(matrix: Matrix, given: object, found: Alignment) -> bool:
    """A frame's default numbering names states only where states are such numbers."""
    sides = [list(side) for side in (matrix.rows, matrix.columns) if side is not None]
    if is_frame(given) and all(side == list(range(len(side))) for side in sides):
        return all(set(side) <= set(found.states) for side in sides)
    return bool(sides)
