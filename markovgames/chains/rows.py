"""The one builder of rows: rules, graphs and files all become a chain through `build_chain`.

A chain has a row of edges for each state or, where a player decides, for each action. Rules
give their edges row by row, and describe the rows with `rows_in_order`. Graphs and files give
edges in any order, and `rows_by_source` sorts them.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, csr, objects
from markovgames.chains.base import AnyChain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.errors import LimitError
from markovgames.numbers.column import Numbers
from markovgames.rules.states import State


class Rows(NamedTuple):
    """How edges are laid out in rows."""

    indptr: Indices  # where the edges of each row begin
    choices: Choices | None = None
    order: Indices | None = None  # the given edges row by row; None if they are so already


class Decisions(NamedTuple):
    """The states in which a player decides, in ascending order."""

    states: Sequence[int] | Indices
    players: Sequence[int] | Indices
    counts: Sequence[int] | Indices  # how many actions each has
    actions: Sequence[Hashable]  # of all these states, one after another

    def first_rows(self, size: int) -> Indices:
        """The first row of each of `size` states, of which the others have one row each."""
        counts = np.ones(size, csr.INDEX)
        counts[self.states] = self.counts
        return csr.offsets(counts)


def require_few_moves(count: int) -> None:
    if count > csr.MAX_INDEX:
        raise LimitError(f"a chain can have at most {csr.MAX_INDEX:,} moves")


def rows_in_order(size: int, indptr: Indices, decisions: Decisions | None = None) -> Rows:
    """The rows of `size` states whose edges are given row by row."""
    require_few_moves(int(indptr[-1]))
    indptr = np.asarray(indptr, csr.INDEX)
    if decisions is None or not len(decisions.states):
        return Rows(indptr)
    first = decisions.first_rows(size)
    players = np.full(size, CHANCE, np.int8)
    players[decisions.states] = decisions.players
    actions = np.full(first[-1], None, object)
    actions[np.repeat(players != CHANCE, np.diff(first))] = objects(decisions.actions)
    return Rows(indptr, Choices(first, players, actions.tolist()))


def rows_by_source(
    size: int,
    sources: Indices,
    *,
    keep: Mask | None = None,
    action: Indices | None = None,
    players: Indices | None = None,
    names: Sequence[Hashable] | None = None,
) -> Rows:
    """The rows of `size` states whose edges are given in any order, which each row keeps.

    Args:
        size: The number of states.
        sources: By edge, the state that it leaves.
        keep: By edge, whether to use it. By default all are used.
        action: By edge, a number from 0 that tells the actions of its source apart, and orders
            them. It must be the same for all the edges of a state in which nobody decides.
        players: By state, a seat or CHANCE. By default player 0 decides in every state that has
            edges, unless no state has two actions.
        names: The name of each number in `action`. By default it is the number.
    """
    require_few_moves(len(sources))
    order = np.arange(len(sources)) if keep is None else np.flatnonzero(keep)
    keys = (
        sources[order] if action is None else sources[order].astype(np.int64) << 32 | action[order]
    )
    if not (keys[1:] >= keys[:-1]).all():
        if action is None:  # as the stable sort below, only faster
            order = np.sort(keys.astype(np.int64) << 32 | order) & (2**32 - 1)
        else:
            ascending = np.argsort(keys, kind="stable")
            order, keys = order[ascending], keys[ascending]
    sources = sources[order]
    by_state = Rows(csr.offsets(np.bincount(sources, minlength=size)), None, order)
    if action is None:
        return by_state

    starts = np.flatnonzero(np.diff(keys, prepend=-1))  # of the rows that have edges
    owners = sources[starts]
    counts = np.bincount(owners, minlength=size)
    if players is None:
        players = np.full(size, 0 if counts.max(initial=0) > 1 else CHANCE)
    deciding = (players != CHANCE) & (counts > 0)
    if not deciding.any():
        return by_state
    rows = np.maximum(counts, 1)  # a state without edges has one empty row
    lengths = np.zeros(rows.sum(), csr.INDEX)
    lengths[np.repeat(counts > 0, rows)] = np.diff(starts, append=len(sources))
    numbers = action[order[starts[deciding[owners]]]].tolist()
    actions = numbers if names is None else [names[number] for number in numbers]
    decisions = Decisions(np.flatnonzero(deciding), players[deciding], counts[deciding], actions)
    return rows_in_order(size, csr.offsets(lengths), decisions)._replace(order=order)


def build_chain(
    kind: type[AnyChain],
    states: Sequence[State],
    rows: Rows,
    targets: Indices,
    weights: Numbers,
    columns: Mapping[str, Numbers] | None = None,
    *,
    terminal: Mask | None = None,
    **fields: Any,
) -> AnyChain:
    """Put edges into their rows. The caller passes the result to `validated`.

    Args:
        kind: `Chain` or a subclass.
        states: The states, in the order of their numbers.
        rows: The layout of the edges.
        targets: By edge as given, the state that it leads to.
        weights: By edge as given, its probability.
        columns: By edge as given, its "duration" and its rewards.
        terminal: By state, whether the game ends there. By default it ends nowhere.
        **fields: Other fields of the chain.
    """
    columns = dict(columns or {})
    if rows.order is not None:
        targets, weights = targets[rows.order], weights.take(rows.order)
        columns = {name: column.take(rows.order) for name, column in columns.items()}
    return kind(
        states,
        rows.indptr,
        targets.astype(csr.INDEX, copy=False),
        weights,
        np.zeros(len(states), bool) if terminal is None else terminal,
        duration=columns.pop("duration", None),
        rewards=columns,
        choices=rows.choices,
        **fields,
    )
