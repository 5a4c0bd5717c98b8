"""The table of expected times from each state to each."""

from fractions import Fraction
from typing import Literal, overload

import numpy as np

from markovgames.chains.display import length_in
from markovgames.chains.models import Model
from markovgames.chains.weights import edge_weights
from markovgames.errors import LimitError
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import Values
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.textbook.matrix import Pairs, StateMatrix, entries_of, weights_between
from markovgames.solvers.linear import passages

ONE_COLUMN = "expected_time(model, target=state) gives one column of it"


@overload
def passage_times(model: Model, *, exact: Literal[False] = False) -> StateMatrix[float]: ...
@overload
def passage_times(model: Model, *, exact: Literal[True]) -> StateMatrix[Fraction]: ...
@overload
def passage_times(model: Model, *, exact: bool) -> StateMatrix[float | Fraction]: ...
def passage_times(model: Model, *, exact: bool = False) -> StateMatrix[Number]:
    """The expected time from each state until play is first in each other state.

    Args:
        model, exact: As for `expected_time`.

    Returns:
        A `StateMatrix`, with `math.inf` where play may never get there, and 0 on the diagonal.
        For the time to come back to a state, see `return_time`.

    Raises:
        MarkovGamesError: The model is malformed, or a player has a choice.
        LimitError: The matrix would pass one of the `limits`.

    >>> import markovgames as mg
    >>> weather = mg.Chain.from_matrix([["9/10", "1/10"], ["1/2", "1/2"]], ["sun", "rain"])
    >>> mg.passage_times(weather, exact=True)
          sun  rain
    sun     0    10
    rain    2     0
    """
    request = Request(model, exact=exact)
    chain = request.pose().original
    query, states = Query(chain, None, chain.terminal), np.arange(len(chain))
    pairs = Pairs(chain.states, states, states)
    entries = entries_of(query, request.arithmetic(chain), _times_between, pairs, ONE_COLUMN)
    return StateMatrix(f"expected {length_in(chain)}", entries)


def _times_between(query: Query, arithmetic: Arithmetic) -> Values:
    chain, states = query.chain, np.arange(len(query.chain))
    weights = weights_between(chain, arithmetic, states, states)
    times = Cost.time(chain).by_row(arithmetic, edge_weights(chain, arithmetic))
    rows = np.column_stack([weights, arithmetic.zeros(len(chain)), times])
    try:
        return passages.passage_times(rows, len(chain.indices), arithmetic)
    except LimitError as error:
        raise LimitError(f"{error}. {ONE_COLUMN}") from None
