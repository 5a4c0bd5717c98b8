"""An upper bound on what the maximiser can get in a game that only it plays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.pairs import Pair
from markovgames.solvers.graph.structure import analyse
from markovgames.solvers.play.iteration import system_of
from markovgames.solvers.play.pairs import MAX_ROUNDS, advantages, correction, switched, worst_error
from markovgames.solvers.play.problem import Merged, Problem, Unbounded

SLOW_FROM = 3  # rounds


class Attempt(NamedTuple):
    """The settings of one try. The first two are relative to a state's stake."""

    tie: float  # neighbours whose values are this close are merged
    bonus: float  # for each move
    share: float = 0.0  # of rtol, up to which bonuses may be raised if the search is slow


def upper_bounds(
    game: Problem,
    endless_wins: bool,
    policy: Indices,
    guess: Pair,
    stakes: Reals,
    attempts: Sequence[Attempt],
    rtol: float,
) -> Iterator[Pair]:
    """Values that no play in a game of the maximiser alone can beat, from each try that works.

    They are the values of a more generous game, in which each move earns a `bonus` and the player
    may jump among neighbours whose guessed values are within `tie`. Jumps take away the places
    where play could linger so long that bonuses would add up. Where play stops, `guess` must be an
    upper bound itself. If the game `must_end`, endless play is worth +inf if `endless_wins`,
    and else -inf.
    """
    cycles = game.arena.end_components(game.rows & game.free)[0]
    if game.must_end and endless_wins and (cycles >= 0).any():
        return
    may_rest = (cycles >= 0) & (not game.must_end)
    for attempt in attempts:
        labels = _plateaus(game, guess, attempt.tie * stakes) if attempt.tie else cycles
        merged, own, numbers = _with_jumps(game, policy, labels, may_rest)
        *values, sizes = (_scattered(each, numbers, len(own)) for each in (*guess, stakes))
        for room in (attempt.share * rtol, 0.0):
            bound, raised = _outbid(merged, own, Pair(*values), sizes, attempt.bonus, room)
            if bound is not None:
                yield Pair(bound.high[numbers], bound.low[numbers])
            if not raised:  # so it would go the same way with no room to raise the bonus
                break


def _with_jumps(
    game: Problem, policy: Indices, labels: Indices, may_rest: Mask
) -> tuple[Problem, Indices, Indices]:
    """The game with the labelled sets merged, and any free cycles that this makes. Also returns
    the policy for it, and the new number of each state."""
    numbers: Indices = np.arange(len(policy))
    while (labels >= 0).any():
        merged = Merged.of(game, labels, may_rest)
        policy, game = merged.policy_from(game.arena, policy), merged.problem
        numbers, may_rest = merged.numbers[numbers], game.arena.nobody
        labels = game.arena.end_components(game.free)[0]
    return game, policy, numbers


def _scattered(values: Reals, numbers: Indices, count: int) -> Reals:
    """For each merged state, the value of its last member."""
    result = np.zeros(count)
    result[numbers] = values
    return result


def _plateaus(game: Problem, values: Pair, tie: Reals) -> Indices:
    """Label the sets of states that free moves join in both directions, with nearly no change of
    value. A label is a state of its set; -1 marks a state that is in none."""
    arena = game.arena
    lengths = np.diff(arena.indptr)
    sources, ends = np.repeat(arena.owners, lengths), arena.indices
    change = (values.high[ends] - values.high[sources]) + (values.low[ends] - values.low[sources])
    level = np.repeat(game.rows & game.free, lengths) & (abs(change) <= tie[sources])
    indptr = csr.keep_entries(arena.indptr, level)[arena.first]
    sets = analyse(indptr, ends[level], arena.stop)[0]
    labels = np.full(len(arena), -1, csr.INDEX)
    labels[sets.order] = np.repeat(sets.order[sets.starts[:-1]], np.diff(sets.starts))
    return labels


def _outbid(
    game: Problem, policy: Indices, values: Pair, stakes: Reals, bonus: float, room: float
) -> tuple[Pair | None, bool]:
    """Policy iteration with a bonus on each move, until no row gains on the values without it.

    Where many actions tie, it can take hundreds of rounds to chase gains as small as rounding.
    A larger bonus covers those, so it is then raised until a game's bonuses add up to `room`.
    Returns the values, or None, and whether the bonus was raised.
    """
    arena, owners = game.arena, game.arena.owners
    playable = game.rows & ~arena.stop[owners]
    advantage, rounding = advantages(game, values)
    # States that are worth exactly 0 get no bonus, so that their bound stays 0.
    near = playable & (advantage + rounding > -SAFE_MIN)
    inexact = arena.attract(arena.everybody, (stakes > 0) | (values.low > 0), near, ~game.free)[0]
    bonuses = (bonus * stakes + SAFE_MIN * UNIT * inexact)[owners]
    policy, system, since, raised = policy.copy(), None, 0, False
    ending = arena.attract(arena.everybody, arena.stop, arena.mask(policy))[0]
    via = arena.attract(arena.everybody, ending, playable)[1]
    np.copyto(policy, via, where=via >= 0)
    for rounds in range(MAX_ROUNDS):
        if (advantage + rounding <= 0)[playable].all():
            return values, raised
        if room and system and rounds == SLOW_FROM:
            earned = worst_error(correction(system, bonuses[policy] * ~arena.stop), stakes)
            if raised := room > max(earned, bonus):
                bonuses = bonuses * (room / max(earned, bonus))
        offer = advantage + 2 * rounding + bonuses
        gain = offer - offer[policy][owners]
        better = playable & (gain > bonuses / 4 + rounding / 2)
        if system is None or better.any():
            policy, since = switched(game, policy, gain, better), 0
            try:
                system = system_of(game, policy, arena.stop)
            except Unbounded:
                break
        step = correction(system, offer[policy] * ~arena.stop)
        if (since := since + 1) > 5 or not (abs(step) <= 1e-3 * stakes.max() + SAFE_MIN).all():
            break
        values = values.plus(step)
        advantage, rounding = advantages(game, values)
    return None, raised
