"""Exploring a large game only as far as play can get within a horizon."""

import contextlib
from fractions import Fraction

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask, Reals
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, as_chain, starts_in
from markovgames.chains.plain import Stop
from markovgames.errors import LimitError
from markovgames.questions.posing.derived import durations_of
from markovgames.solvers.stepping.moves import earliest_arrivals

EXPLORED_WHOLE = 250_000  # states; a game this small is answered for all of them at once
GROWTH = 4  # of the states that are expanded, from one try to the next


def chain_within(
    game: Model, start: State, stop: Stop, horizon: Fraction
) -> tuple[Chain, Mask | None]:
    """A chain with every move that can begin by the horizon, and its frontier if it has one.

    The frontier is the states at which the rules were not asked, and which so pass for endings.
    Play from the start comes to them only after the horizon.
    """
    with (
        contextlib.suppress(LimitError),
        budget.limits(max_states=min(EXPLORED_WHOLE, budget.state_limit(0))),
    ):
        return as_chain(game, start, stop), None
    expand = 1
    while True:
        chain = as_chain(game, start, stop, expand=expand)
        if chain.exploration is None or (expanded := chain.exploration.expanded) is None:
            return chain, None
        if Fraction(_earliest(chain)[expanded:].min() * (1 - 1e-9)) > horizon:
            return chain, np.arange(len(chain)) >= expanded
        room = int(budget.state_limit() / GROWTH)  # near the limit, go on in small steps
        expand = max(min(GROWTH * expanded, room), expanded + expanded // 8 + 1)


def _earliest(chain: Chain) -> Reals:
    """The least time in which play can come to each state. A formula counts as no time."""
    times = np.nan_to_num(durations_of(chain).floats)
    starts = np.arange(len(starts_in(chain.start)))
    return np.nan_to_num(earliest_arrivals(chain.state_indptr, chain.indices, times, starts))
