"""From a transition matrix for each action, as MDP toolboxes have them, to a `Chain`."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr, objects
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.matrices.alignment import Alignment, aligned
from markovgames.chains.matrices.checking import checked
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.matrices.transitions import (
    by_move,
    by_state,
    dimensions,
    named_rewards,
    require_finite,
    require_nothing_on_endings,
    sole_matrix,
)
from markovgames.chains.validation import edge_sources, stuck
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers import exact_columns as exact
from markovgames.numbers.column import Numbers
from markovgames.rules.states import State
from markovgames.tables.matrix import Matrix, is_frame, missing_in

_COST = re.compile("cost|loss|penalty|price|time|distance", re.IGNORECASE)


def from_actions(
    cls: type[AnyChain], matrices: Any, states: Sequence[State] | None, rewards: object
) -> AnyChain:
    listed = enumerate(matrices) if dimensions(matrices) else ()
    named = dict(matrices if isinstance(matrices, Mapping) else listed)
    shapes = {(isinstance(each, Mapping), dimensions(each)) for each in named.values()}
    if shapes == {(True, 3)}:
        raise MarkovGamesError(
            "the table holds lists, as Gymnasium's do; call Chain.from_gymnasium"
        )
    if not named or not all(is_mapping or count == 2 for is_mapping, count in shapes):
        raise MarkovGamesError("from_actions needs a matrix for each action, as in {'go': P}")
    actions, tables = list(named), _aligned_tables(named, states)
    raw, row_actions = _interleaved(cls, actions, tables)
    edge_actions = np.repeat(row_actions, np.diff(raw.indptr))
    paid = {
        name: _reward(raw, tables[0], actions, edge_actions, given, f"reward {show(name)}")
        for name, given in named_rewards(rewards).items()
    }
    raw, row_actions = _without_forbidden(replace(raw, rewards=paid), row_actions)
    endings = _endings(raw)
    meaning = Meaning(matrix=True, tolerance=max(table.matrix.tolerance for table in tables))
    chain = checked(raw, meaning, undeclared=endings)
    # Nobody chooses in an ending, so one row is enough for it.
    assert chain.choices
    first, deciding = chain.choices.first, ~chain.terminal
    keep = deciding[chain.row_states]
    keep[first[:-1]] = True
    names = objects([*actions, None])[np.where(deciding[chain.row_states], row_actions, -1)]
    players = np.where(deciding, 0, CHANCE).astype(np.int8)
    choices = Choices(csr.keep_entries(first, keep), players, names[keep].tolist())
    return chain.with_rows(np.flatnonzero(keep), choices if deciding.any() else None)


def _aligned_tables(
    matrices: Mapping[Hashable, object], states: Sequence[State] | None
) -> list[Alignment]:
    """The matrices over the same states. Those with labels may each mention only some."""

    def read(action: Hashable, names: Sequence[State] | None) -> Alignment:
        try:
            return aligned(sole_matrix(matrices[action], names, "probability"), names)
        except MarkovGamesError as error:
            raise MarkovGamesError(f"action {show(action)}: {error}") from None

    tables = [read(action, states) for action in matrices]
    if all(table.states == tables[0].states for table in tables):
        return tables
    # A matrix without labels takes those of the others, and is refused if its size differs.
    labelled = [table for table in tables if not isinstance(table.states, range)]
    everything = dict.fromkeys(state for table in labelled or tables[:1] for state in table.states)
    return [read(action, list(everything)) for action in matrices]


def _interleaved(
    cls: type[AnyChain], actions: list[Hashable], tables: list[Alignment]
) -> tuple[AnyChain, Indices]:
    """The unchecked chain with each state's rows together, and the action of each row."""
    matrices, size = [table.matrix for table in tables], len(tables[0].states)
    lengths = np.array([np.diff(matrix.indptr) for matrix in matrices])
    allowed = np.array([_filled_rows(matrix) for matrix in matrices]).T
    allowed[:, 0] |= ~allowed.any(axis=1)  # a state without actions still has a row
    row_states, row_actions = np.nonzero(allowed)
    indptr, edges = csr.select_rows(csr.offsets(lengths.ravel()), row_actions * size + row_states)
    choices = Choices(
        csr.offsets(allowed.sum(axis=1)),
        np.zeros(size, np.int8),
        objects(actions)[row_actions].tolist(),
    )
    indices = np.concatenate([matrix.indices for matrix in matrices])[edges]
    weights = exact.joined(*(matrix.values for matrix in matrices)).take(edges)
    chain = cls(tables[0].states, indptr, indices, weights, np.zeros(size, bool), choices=choices)
    return chain, row_actions


def _filled_rows(matrix: Matrix) -> Mask:
    return csr.row_any(matrix.indptr, (matrix.values.floats != 0) & ~missing_in(matrix.values))


def _reward(
    chain: BaseChain,
    layout: Alignment,
    actions: list[Hashable],
    edge_actions: Indices,
    given: object,
    what: str,
) -> Numbers:
    """By edge, from a vector by state, a table by state and action, or a matrix by action."""
    sources = edge_sources(chain)
    of_states: list[Reals] = []  # what was given by state

    def by_edge(part: object) -> Numbers:
        if dimensions(part) == 2:
            return by_move(chain, layout, part, what, 0)
        column = by_state(chain, len(chain), part, what, 0)
        of_states.append(column.floats)
        return column.take(sources)

    parts = _by_action(given, actions, chain, what)
    if parts is None:
        column = by_edge(given)
    else:
        own = [np.flatnonzero(edge_actions == number) for number in range(len(actions))]
        pieces = (by_edge(part).take(edges) for part, edges in zip(parts, own))
        column = exact.joined(*pieces).take(np.argsort(np.concatenate(own), kind="stable"))
    if of_states:
        endings = np.diff(chain.state_indptr) == 0
        require_nothing_on_endings(chain, np.array(of_states), endings, what)
    return column


def _without_forbidden(chain: AnyChain, row_actions: Indices) -> tuple[AnyChain, Indices]:
    """Toolboxes mark an action that is not allowed by a reward of -inf, or a cost of inf."""
    assert chain.choices
    allowed = np.ones(len(row_actions), bool)
    for name, column in chain.rewards.items():
        marks = column.floats == (np.inf if _COST.search(name) else -np.inf)
        allowed &= ~csr.row_any(chain.indptr, marks)
    if not allowed.all():
        for state in np.flatnonzero(~csr.row_any(chain.choices.first, allowed))[:1].tolist():
            raise MarkovGamesError(
                f"every action of state {show(chain.states[state])} is forbidden by an infinite "
                "reward; if it is an ending, leave its rows empty"
            )
        first = csr.keep_entries(chain.choices.first, allowed)
        names = objects(chain.choices.actions)[allowed].tolist()
        choices = Choices(first, chain.choices.player, names)
        chain = chain.with_rows(np.flatnonzero(allowed), choices)
    for name, column in chain.rewards.items():
        require_finite(column, partial(_describe, chain, name))
    return chain, row_actions[allowed]


def _describe(chain: BaseChain, name: str, edge: int) -> str:
    return f"the reward {show(name)} of {chain.describe_edge(edge)}"


def _by_action(
    given: Any, actions: list[Hashable], chain: BaseChain, what: str
) -> list[object] | None:
    """A reward's number, vector or matrix for each action; None if it is the same for all."""
    keys: Any = given.columns if is_frame(given) else given if isinstance(given, Mapping) else ()
    size = len(chain)
    if len(keys) and set(keys) <= set(actions):
        _require_no_state_keys(given, chain, what)
        return [given.get(action, 0) for action in actions]
    if isinstance(given, Mapping) and all(isinstance(row, Mapping) for row in given.values()):
        # {state: {action: reward}}
        for action in {key for row in given.values() for key in row} - set(actions):
            raise unknown(f"action in the {what}", action, actions)
        return [{state: row.get(each, 0) for state, row in given.items()} for each in actions]
    if dimensions(given) == 3 and not isinstance(given, Mapping) and len(given) == len(actions):
        return list(given)
    if dimensions(given) < 2:
        return None
    table = given.toarray() if hasattr(given, "toarray") else given
    table = np.asarray(table) if hasattr(table, "dtype") else np.array(table, object)
    if table.shape != (size, len(actions)) or (is_frame(given) and isinstance(keys[0], str)):
        raise MarkovGamesError(
            f"the {what} must have a row for each of the {size:,} states and a column for each of "
            f"the actions {show(actions)}, but has shape {table.shape}"
        )
    return list(table.T)


def _require_no_state_keys(given: object, chain: BaseChain, what: str) -> None:
    """Where both are numbered, a dict's keys are actions only if its values are by state."""
    if not isinstance(given, Mapping) or any(chain.find(key) is None for key in given):
        return
    if not all(dimensions(e) > 1 or np.shape(e) == (len(chain),) for e in given.values()):
        raise MarkovGamesError(
            f"the keys of the {what} may be states or actions; give an array with a row for "
            "each state and a column for each action"
        )


def _endings(chain: BaseChain) -> Mask:
    """The states that no action leaves, unless staying pays: a toolbox counts that for ever."""
    endings = np.zeros(len(chain), bool)
    endings[stuck(chain, ~endings)] = True
    for name, column in chain.rewards.items():
        paying = endings & csr.row_any(chain.state_indptr, column.floats != 0)
        for state in np.flatnonzero(paying)[:1].tolist():
            warnings.warn(
                f"state {show(chain.states[state])} is never left but pays {show(name)}, so play "
                "goes on there for ever; if it is an ending, make its reward 0 or its rows empty",
                stacklevel=4,
            )
        endings &= ~paying
    return endings
