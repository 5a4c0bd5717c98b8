"""The communicating classes of a chain, and their periods."""

from dataclasses import dataclass

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model
from markovgames.questions.posing.derived import durations_of
from markovgames.questions.posing.request import Request
from markovgames.rules.states import states_at
from markovgames.solvers.graph.structure import LEAVES, analyse
from markovgames.solvers.stepping.moves import earliest_arrivals


@dataclass(frozen=True)
class CommunicatingClass:
    """States of which each can reach every other.

    Attributes:
        states: Its states.
        closed: Whether play never leaves it. Its states are then recurrent, and else transient.
        period: The largest number that divides the number of moves of every way back to a state.
            It is 0 if there is no way back, and 1 for an ending. Moves that take no time do not
            count, and in continuous time there is no period above 1.

    >>> import markovgames as mg
    >>> mg.classify(mg.Chain.from_matrix([[0, 1], [1, 0]]))
    (CommunicatingClass(states=frozenset({0, 1}), closed=True, period=2),)
    """

    states: frozenset[State]
    closed: bool
    period: int


def classify(model: Model) -> tuple[CommunicatingClass, ...]:
    """The communicating classes, with whether each is closed, and its period.

    Args:
        model: A networkx graph, a `Game` or a `Chain`.

    Returns:
        A `CommunicatingClass` for each, in the order of their first states in the model.

    Raises:
        MarkovGamesError: The model is malformed, or a player has a choice.

    >>> import markovgames as mg
    >>> classes = mg.classify(mg.load("gamblers_ruin", stake=1, goal=4))
    >>> sorted((sorted(each.states), each.closed, each.period) for each in classes)
    [([0], True, 1), ([1, 2, 3], False, 2), ([4], True, 1)]
    """
    chain = Request(model).pose().original
    components, marks = analyse(chain.indptr, chain.indices, np.zeros(len(chain), bool))
    starts, order = components.starts, components.order
    firsts = np.minimum.reduceat(order, starts[:-1])
    periods = _periods(chain, components.labels(len(chain)), firsts).tolist()
    closed: Mask = (marks[firsts] & LEAVES == 0) | chain.terminal[firsts]
    states = list(states_at(chain.states, order))
    return tuple(
        CommunicatingClass(
            frozenset(states[starts[c] : starts[c + 1]]), bool(closed[c]), periods[c]
        )
        for c in np.argsort(firsts).tolist()
    )


def _periods(chain: Chain, labels: Indices, firsts: Indices) -> Indices:
    """With d the fewest moves from a class's first state, a cycle's moves are the sum of
    d[from] + 1 - d[to] over its edges. The period is the greatest common divisor of those."""
    sources = csr.row_of_each(chain.indptr)
    inside = labels[sources] == labels[chain.indices]
    sources, targets = sources[inside], chain.indices[inside]
    moves = (durations_of(chain).floats[inside] != 0).astype(float)
    d = earliest_arrivals(csr.keep_entries(chain.indptr, inside), targets, moves, firsts)
    periods = chain.terminal[firsts].astype(np.int64)
    np.gcd.at(periods, labels[sources], (d[sources] + moves - d[targets]).astype(np.int64))
    return np.minimum(periods, 1) if chain.continuous else periods
