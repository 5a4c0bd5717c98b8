"""The whole distribution of a cost or a score: the time that a derived chain takes."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers, Where
from markovgames.questions.distributions.distribution import Distribution, Scale
from markovgames.questions.distributions.paths import Paths
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.posing.ticks import MOST_TICKS, Grid, on_a_grid
from markovgames.solvers.graph.structure import LEAVES
from markovgames.solvers.linear.system import RTOL
from markovgames.solvers.stepping.potentials import least_totals


class RewardDistribution(Distribution):
    """The distribution of a reward's total."""


def reward_distribution(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    reward: str = "reward",
    exact: bool = False,
    modulus: int | None = None,
    given: States = None,
    avoid: States = None,
    rtol: float = RTOL,
) -> RewardDistribution:
    """The distribution of a reward's total, such as a cost, until the target or any ending.

    The total is the one whose mean `expected_reward` gives. Amounts may be whole numbers,
    decimals such as 1.98, or fractions. They may have both signs if the totals have a least or a
    greatest value, as the winnings of a gambler with a limited purse do.

    Args:
        model, start, target, exact, modulus, given, avoid, rtol: As for `expected_time`.
        reward: The name of an attribute of the graph, or of a keyword of the rules' `Move`s.

    Returns:
        A `Distribution`. Its `never` is the chance of endless play that keeps paying.

    Raises:
        MarkovGamesError: The totals have no bound on either side, the amounts have no common
            unit, or the reward flows with continuous time; and as for `time_distribution`.

    >>> import networkx as nx, markovgames as mg
    >>> pulls = nx.DiGraph(start="trying")
    >>> pulls.add_edge("trying", "trying", probability=0.9, price=1.98)
    >>> pulls.add_edge("trying", "got it", probability=0.1, price=1.98)
    >>> cost = mg.reward_distribution(pulls, reward="price")
    >>> cost.median(), round(cost.sf(50), 4)
    (13.86, 0.0718)
    """
    request = Request(
        model, start, target, given=given, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol
    )
    query = request.pose()
    arithmetic, cost = request.arithmetic(query.chain), Cost.reward(query.chain, reward)
    if query.chain.continuous and (reward == "duration" or cost.on_states is not None):
        raise MarkovGamesError(
            f"{show(reward)} flows while play stays in a state, and in continuous time a stay is "
            "random, so its total has no steps to count; ask expected_reward for its mean, or "
            "time_distribution for the length"
        )
    passed = query.reached() & ~query.stop
    if query.given is not None:
        passed &= query.reach(query.given).possible
    ticks, spacing = _amounts(cost, np.repeat(passed, np.diff(query.chain.indptr)))
    query, endless = _until_nothing_more_is_paid(query, ticks != 0)
    sign, least, ticks = _never_negative(query, ticks, endless, reward)
    distinct, codes = np.unique(ticks, return_inverse=True)
    durations = Numbers(ticks.astype(float), codes, [Fraction(each) for each in distinct.tolist()])
    timed = replace(query, chain=replace(query.chain, duration=durations, continuous=False))
    scale = Scale(sign * least * spacing, sign * spacing)
    return RewardDistribution(timed, arithmetic, reward, scale)


def _amounts(cost: Cost, used: Mask) -> Grid:
    """What each of the `used` edges pays, with what the state that it leaves does."""
    chain, name = cost.chain, cost.name
    columns: list[tuple[Numbers, Where]] = []
    if cost.on_edges is not None:
        columns.append((cost.on_edges, lambda edge: f"the {name} of {chain.describe_edge(edge)}"))
    if cost.on_states is not None:
        rows = csr.row_of_each(chain.indptr)
        by_edge = cost.on_states.take(rows)
        columns.append((by_edge, lambda edge: f"the {name} of {chain.describe_row(rows[edge])}"))
    return on_a_grid(columns, used) if columns else Grid(used.astype(np.int64), Fraction(1))


def _until_nothing_more_is_paid(query: Query, paying: Mask) -> tuple[Query, Mask]:
    """The query whose target is every stop, and every trap that pays nothing; and the states of
    the traps that keep paying."""
    if query.given is not None:
        return query, np.zeros(len(query.chain), bool)
    marks = csr.row_any(query.chain.indptr, paying).view(np.uint8)
    reached = query.analyse(marks)[1]
    trapped, pays = (reached & LEAVES == 0) & ~query.stop, reached & 1 > 0
    return replace(query, target=query.stop | trapped & ~pays, avoid=None), trapped & pays


def _never_negative(
    query: Query, amounts: Indices, endless: Mask, name: str
) -> tuple[int, int, Indices]:
    """A sign, a number and ticks by edge, such that a total is sign * (number + its ticks)."""
    chain, paths = query.chain, Paths(query)
    sources = csr.row_of_each(chain.indptr)
    useful = paths.live[sources] & paths.reach.possible[chain.indices]
    in_traps = endless[sources]
    amounts = np.where(useful | in_traps, amounts, 0)
    for sign in (1, -1):
        if (sign * amounts >= 0).all():
            return sign, 0, sign * amounts * useful
    if float(abs(amounts).max()) * len(chain) >= 2**62:
        raise _too_fine(name)
    reasons = []
    for sign, change in ((1, "lose"), (-1, "gain")):
        if (against := in_traps & (sign * amounts < 0)).any():
            reasons.append(f"{change} for ever in {_state(chain, sources[np.argmax(against)])}")
            continue
        rows = csr.keep_entries(chain.indptr, useful), chain.indices[useful]
        least = least_totals(*rows, sign * amounts[useful], ~paths.live)
        if isinstance(least, int):
            reasons.append(f"{change} on every round of a cycle through {_state(chain, least)}")
            continue
        ticks = (sign * amounts + least[chain.indices] - least[sources]) * useful
        if ticks.max() >= MOST_TICKS:
            raise _too_fine(name)
        return sign, int(least[paths.start]), ticks
    raise MarkovGamesError(
        f"the totals of {show(name)} are unbounded in both directions, so there is no first one to "
        f"count from: play can {reasons[0]}, and {reasons[1]}. expected_reward gives the mean; for "
        "the distribution, keep gains and losses as two rewards, or end the game at a limit"
    )


def _state(chain: Chain, number: int) -> str:
    return f"state {show(chain.states[number])}"


def _too_fine(name: str) -> MarkovGamesError:
    return MarkovGamesError(
        f"the totals of {show(name)} are too many times the unit that divides all its amounts to "
        "be counted; round the amounts"
    )
