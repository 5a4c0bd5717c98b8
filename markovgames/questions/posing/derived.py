"""Variants of a question as chains of their own, so that the same solver answers them.

Each adds helper states after the user's. Nothing in the user's rows is multiplied or rounded, so
a variant has every arithmetic and the error bound with no further work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.chains.chain import CHANCE, Chain, Choices, State
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import constant, joined
from markovgames.questions.posing.query import Query


def with_start_distribution(query: Query, states: Indices, chances: Numbers) -> Query:
    """Play begins in one more state, whose free move leads to these with these chances."""
    chain = with_states(query.chain, "<start>", np.array([len(states)]), states, chances)
    return query.extended(chain, len(query.chain))


def with_return(query: Query) -> Query:
    """Play begins in a copy of the start, and the start itself becomes the target."""
    chain, state = query.chain, query.require_start()
    edges = np.arange(chain.indptr[state], chain.indptr[state + 1])
    copied = with_states(
        chain,
        chain.states[state],
        np.array([len(edges)]),
        chain.indices[edges],
        chain.weights.take(edges),
        durations_of(chain).take(edges),
    )
    home = replace(query, target=np.arange(len(chain)) == state)
    return home.extended(copied, len(chain))


class _WithHelpers(Sequence[State]):
    """A chain's states, followed by helper states that share one name; or their actions."""

    def __init__(self, states: Sequence[State], name: State, count: int) -> None:
        self._states, self._name, self._length = states, name, len(states) + count

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int | slice) -> State:
        number = range(self._length)[index]
        if isinstance(number, range):
            return tuple(map(self.__getitem__, number))
        return self._states[number] if number < len(self._states) else self._name


def with_states(
    chain: Chain,
    name: State,
    lengths: Indices,
    destinations: Indices,
    weights: Numbers,
    durations: Numbers | None = None,
) -> Chain:
    """The chain with more states, each with a row of this length. Their moves are free unless
    they have `durations`, and pay nothing. One with no move is an ending."""
    states, edges = len(lengths), len(destinations)

    def padded(columns: Mapping[str, Numbers], count: int) -> dict[str, Numbers]:
        return {key: joined(column, constant(0, count)) for key, column in columns.items()}

    choices = chain.choices and Choices(
        _continued(chain.choices.first, np.ones(states, int)),
        np.append(chain.choices.player, np.full(states, CHANCE, chain.choices.player.dtype)),
        _WithHelpers(chain.choices.actions, None, states),
    )
    duration = chain.duration
    if edges:
        duration = joined(durations_of(chain), durations or constant(0, edges))
    return replace(
        chain,
        states=_WithHelpers(chain.states, name, states),
        indptr=_continued(chain.indptr, lengths),
        indices=np.append(chain.indices, destinations.astype(csr.INDEX)),
        weights=joined(chain.weights, weights),
        terminal=np.append(chain.terminal, lengths == 0),
        duration=duration,
        rewards=padded(chain.rewards, edges),
        state_rewards=padded(chain.state_rewards, states),
        payoff=chain.payoff and joined(chain.payoff, constant(0, states)),
        choices=choices,
    )


def _continued(indptr: Indices, lengths: Indices) -> Indices:
    return np.append(indptr, indptr[-1] + csr.offsets(lengths)[1:])


def durations_of(chain: Chain) -> Numbers:
    """By edge."""
    return constant(1, len(chain.indices)) if chain.duration is None else chain.duration
