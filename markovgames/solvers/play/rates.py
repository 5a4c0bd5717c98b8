"""The best reward per unit of time in the long run, for one player.

In the end, play stops or stays in an end component, all of whose states have the same best rate
(`cycling.py`). What is left is to choose where to stay, which is a game with those rates as its
payoffs.
"""

from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.arrays.kernels import parts_of
from markovgames.solvers.play import turns
from markovgames.solvers.play.arena import MIN, Arena
from markovgames.solvers.play.cycling import Cycling
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import (
    IllPosed,
    Merged,
    NoBestPlay,
    Outcome,
    Problem,
    Timeless,
)


def solve(
    problem: Problem, times: Vector, rtol: float, guess: Indices | None, work: FractionWork | None
) -> Outcome:
    """As `solving.solve`. `times` is the expected duration of each row, scaled like its weights.

    Play that stops has the rate 0. The player may not stall for ever on moves that take no time.
    """
    if (problem.arena.side == MIN).any():
        outcome = solve(problem.negated(), times, rtol, guess, work)
        return outcome._replace(x=-outcome.x)
    arena, timed = problem.arena, times != problem.arithmetic.zero
    policy = (arena.first[:-1] if guess is None else guess).astype(csr.INDEX)
    if not (moving := arena.attract(arena.everybody, arena.stop, problem.rows, timed)[0]).all():
        raise Timeless(int(np.argmin(moving)))
    with np.errstate(all="ignore"), parts_of(10 * len(arena.indices)):
        labels, stalling = arena.end_components(problem.free & ~timed)
        if not stalling.any():
            return _without_stalling(problem, times, rtol, policy, work)
        merged = Merged.of(replace(problem, free=problem.free & ~timed), labels, arena.nobody)
        game, numbers = merged.problem, merged.numbers
        game = replace(game, free=np.append(problem.free, True)[merged.rows])
        times = np.append(times, problem.arithmetic.zeros(1))[merged.rows]
        try:
            found = _without_stalling(game, times, rtol, merged.policy_from(arena, policy), work)
        except NoBestPlay as error:
            raise type(error)(int(np.argmax(numbers == error.args[0]))) from None
    merged.steer(arena, stalling, found.policy, policy)
    return Outcome(found.x[numbers], found.error[numbers], found.infinite[numbers], policy)


def _without_stalling(
    problem: Problem, times: Vector, rtol: float, policy: Indices, work: FractionWork | None
) -> Outcome:
    """For a maximiser who pays or is paid on every cycle that takes no time."""
    arena, arithmetic = problem.arena, problem.arithmetic
    labels, inner = arena.end_components(problem.rows)
    lasting = _sets_with(arena, labels, inner & (times != arithmetic.zero))
    gaining = _sets_with(arena, labels, inner & problem.rows_with(problem.gains))
    if (gaining & ~lasting).any():
        raise IllPosed(int(np.argmax(gaining & ~lasting)))
    arena.pick(policy, inner)
    idle = _go_idle(problem, inner & arena.by_row(lasting & ~gaining), policy)
    rates, errors = arithmetic.zeros(len(arena)), np.zeros(len(arena))
    if (earning := lasting & ~idle).any():
        inside = replace(problem, arena=arena.stopped(~earning), rows=inner & arena.by_row(earning))
        rates, errors = Cycling(inside, times, labels, policy, rtol, work).best_rates()

    nothing = arithmetic.zeros(len(inner))
    unpaid = replace(problem, free=np.ones(len(inner), bool), gains=nothing, losses=nothing)
    merged = Merged.of(unpaid, labels, may_rest=lasting)
    game, inherited = merged.problem, np.zeros(len(merged.problem.arena))
    members = np.flatnonzero(lasting)
    first_ending = len(inherited) - len(merged.rests)
    endings = first_ending + np.searchsorted(merged.rests, merged.numbers[members])
    game.final[endings], inherited[endings] = rates[members], errors[members]
    game = replace(game, must_end=False, may_last=False)
    found = turns.solve(game, rtol, inherited, None, work)
    merged.steer(arena, inner, found.policy, policy)
    numbers = merged.numbers
    return Outcome(found.x[numbers], found.error[numbers], found.infinite[numbers], policy)


def _sets_with(arena: Arena, labels: Indices, rows: Mask) -> Mask:
    """The states of the labelled sets that have any of these rows."""
    found = np.zeros(len(arena) + 1, bool)  # the last is for the label -1
    found[labels[csr.row_any(arena.first, rows)]] = True
    return found[labels]


def _go_idle(problem: Problem, rows: Mask, policy: Indices) -> Mask:
    """Among rows that gain nothing, going round for free is best, and its rate is exactly 0.
    Have the policy do so where it can, and return those states."""
    arena = problem.arena
    if not rows.any():
        return arena.nobody
    labels, circling = arena.end_components(rows & problem.free)
    arena.pick(policy, circling)
    idle, via = arena.attract(arena.everybody, labels >= 0, rows)
    np.copyto(policy, via, where=via >= 0)
    return idle
