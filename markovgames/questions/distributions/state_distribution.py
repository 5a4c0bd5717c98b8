"""Where play is at a given time."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from markovgames.arrays import Indices
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import Values
from markovgames.questions.by_state import ByState, Measure, by_state
from markovgames.questions.horizons import Course, read_time, require_answerable, without_time
from markovgames.questions.overloads import gives_mapping
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.rules.states import After, own_state
from markovgames.solvers.stepping.moves import sum_by


@gives_mapping
def state_distribution(
    model: Model,
    time: float | Fraction,
    start: State = None,
    *,
    target: States = None,
    exact: bool = False,
    modulus: int | None = None,
    avoid: States = None,
    by: Measure = None,
) -> ByState:
    """The chance of being in each state at a time, such as after ten turns.

    A game that has ended stays in its ending. The free moves that are due at that time have been
    made, and a move that is under way counts as the state that it left.

    Args:
        model, start, exact, modulus: As for `expected_time`.
        time: 0 or more, in the units of the durations: by default, the number of moves.
        target, avoid: States in which play stops, besides the endings.
        by: The name of a measure, or a function of the state. States that it maps alike add up.

    Returns:
        A read-only mapping with an entry for every state. Rules with more than 250,000 states are
        explored only as far as play can get by then, and the others are left out.

    Raises:
        MarkovGamesError: The model is malformed, a player has a choice, free moves may go on for
            ever, or an exact answer is asked for in continuous time.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> weather = mg.Chain.from_matrix([["9/10", "1/10"], ["1/2", "1/2"]], ["sun", "rain"])
    >>> mg.state_distribution(weather, 2, "sun", exact=True)
    {'sun': 43/50, 'rain': 7/50}
    """
    moment = read_time(time, "time")
    request = Request(model, start, target, avoid=avoid, exact=exact, modulus=modulus)
    query = request.pose(within=moment)
    arithmetic = request.arithmetic(query.chain)
    require_answerable(query.chain, arithmetic, "the chance of a state at a time")
    owners = _owners(query.original)
    solve = partial(_chances, time=moment, owners=owners)
    return by_state("probability", query, arithmetic, solve, owners == np.arange(len(owners)), by)


def _owners(chain: Chain) -> Indices:
    """For a state inside a nested step, the state where the step began; for any other, itself."""
    owners = np.arange(len(chain))
    if chain.duration is not None and not isinstance(chain.states, range):
        for number, state in enumerate(chain.states):
            if isinstance(state, After) and (owner := chain.find(own_state(state))) is not None:
                owners[number] = owner
    return owners


def _chances(query: Query, arithmetic: Arithmetic, time: Fraction, owners: Indices) -> Values:
    chain, moving = query.chain, query.reached() & ~query.stop
    timeless = without_time(chain, moving)
    course = Course(query, arithmetic, moving & ~timeless, time)
    if timeless.any() and course.may_reach(timeless)[query.start]:
        raise MarkovGamesError(
            f"from state {show(chain.states[int(np.argmax(timeless))])} free moves go on for "
            "ever, so time stands still there; give one of them a duration"
        )
    values = course.chances()
    inner = np.flatnonzero(owners != np.arange(len(owners)))
    if not len(inner):
        return values
    x, lost = values.x + sum_by(owners[inner], values.x[inner], len(chain), arithmetic), values.lost
    if lost is not None:
        lost[owners[inner[lost[inner]]]] = True
    rounding = arithmetic.unit * int(np.bincount(owners).max())
    return replace(values, x=x, bound=values.bound + rounding, lost=lost)
