"""Values with a proved bound for a game that is too slow or too stiff for value iteration.

Strategy iteration finds a policy. Gains too small for a float to see can add up over a long
game, so that no action looks better proves nothing, and one of two proofs has to follow:

- every other action is worse by more than the errors of the policy's values can explain; or
- each player's best reply to the other's policy is bounded from above, by `upper_bound`.

docs/best-play-method.md has both arguments.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.pairs import Pair
from markovgames.solvers.graph.structure import LEAVES, analyse
from markovgames.solvers.play.arena import MAX, MIN
from markovgames.solvers.play.iteration import StrategyIteration, Undecided, system_of
from markovgames.solvers.play.pairs import MAX_ROUNDS, advantages, correction, switched, worst_error
from markovgames.solvers.play.problem import Problem, Unbounded
from markovgames.solvers.play.upper_bound import Attempt, upper_bounds
from markovgames.solvers.play.values import Solution

# All of these are relative to a state's stake: the size of what its value is a sum of.
TOLERANCES = (1e-13, 1e-10)  # by which an action must be better in plain floats
WORTHWHILE = 1e-19  # and in pairs of floats

# To try in turn, until a bound is small enough.
ATTEMPTS = [
    Attempt(1e-17, 1e-20, share=0.01),
    Attempt(1e-17, 1e-26),
    Attempt(1e-14, 1e-26),
    Attempt(0.0, 1e-28),
]
WITHOUT_CHOICES = [Attempt(0.0, 1e-26), Attempt(1e-17, 1e-26)]  # merging would give it choices


class Evaluation(NamedTuple):
    """The values of one policy."""

    x: Reals
    error: Reals
    stakes: Reals  # the expected total of the sizes of all that is paid
    idle: Mask  # where play under the policy goes round for ever


def solve(problem: Problem, inherited: Reals, policy: Indices, rtol: float) -> Solution:
    """Solve a game in floats, starting from `policy`. The error is inf if nothing is proved.

    `inherited` bounds the error of what is paid where play stops.
    """
    unproved = Solution(problem.final, np.where(problem.arena.stop, inherited, math.inf), policy)
    if not _improve_in_floats(problem, policy):
        return unproved
    found = _evaluate(problem, inherited, policy)
    if found is None:
        return unproved
    clear = _is_clear(problem, policy, found)
    fallback = Solution(found.x, found.error if clear else unproved.error, policy)
    if clear and (found.error <= 0.1 * rtol * found.stakes).all():
        return fallback
    bounded = _bound_replies(problem, inherited, policy.copy(), found, rtol)
    worst = (worst_error(each.error, found.stakes) for each in (bounded, fallback))
    return bounded if next(worst) <= next(worst) else fallback


def _improve_in_floats(problem: Problem, policy: Indices) -> bool:
    for tolerance in TOLERANCES:
        try:
            StrategyIteration(problem, policy, tolerance).solve()
        except (Undecided, Unbounded):
            continue
        return True
    return False


def _evaluate(problem: Problem, inherited: Reals, policy: Indices) -> Evaluation | None:
    """The policy's values by the linear solver, or None if they are not all finite."""
    arena = problem.arena
    indptr, edges = csr.select_rows(arena.indptr, policy)
    idle = ~arena.stop & (analyse(indptr, arena.indices[edges], arena.stop)[1] & LEAVES == 0)
    if idle.any() and (problem.must_end or not problem.free[policy[idle]].all()):
        return None
    system, nothing = system_of(problem, policy, arena.stop | idle), np.zeros(len(arena))

    def total(paid: Reals, final: Reals) -> tuple[Reals, Reals]:
        if not (paid.any() or final.any()):
            return nothing, nothing
        values = system.solve(paid, final)
        error = (values.bound + 4 * UNIT) * values.x * ~arena.stop
        return values.x, error if values.lost is None else np.where(values.lost, math.inf, error)

    won, won_error = total(problem.gains[policy], np.maximum(problem.final, 0))
    lost, lost_error = total(problem.losses[policy], np.maximum(-problem.final, 0))
    error = won_error + lost_error + sum(total(nothing, inherited))
    stakes = won + lost
    return Evaluation(won - lost, error, stakes, idle) if np.isfinite(stakes).all() else None


def _is_clear(problem: Problem, policy: Indices, found: Evaluation) -> bool:
    """Whether every other row is worse than the chosen one, whatever the errors of its values."""
    arena = problem.arena
    others = problem.rows & ~arena.mask(policy) & ~arena.stop[arena.owners]
    advantage, rounding = advantages(problem, Pair.of(found.x))
    sources = np.repeat(arena.owners, np.diff(arena.indptr))
    errors = (found.error[arena.indices] + found.error[sources]) * (arena.indices != sources)
    uncertainty = rounding + 2 * csr.row_sums(arena.indptr, problem.weights * errors)
    return bool((advantage * arena.side[arena.owners] + uncertainty < -SAFE_MIN)[others].all())


def _bound_replies(
    problem: Problem, inherited: Reals, policy: Indices, found: Evaluation, rtol: float
) -> Solution:
    """Polish the policy, then bound how far each player can get against the other's part of it."""
    arena = problem.arena
    values, polished = _polish(problem, policy, found)
    if polished is not policy and (again := _evaluate(problem, inherited, polished)):
        policy, found = polished, again
    elif polished is not policy:
        values = Pair.of(found.x)
    x, error = values.high, np.zeros(len(arena))
    unavoidable = worst_error(inherited, abs(problem.final))
    enough = min(max(0.1 * rtol, unavoidable + 0.02 * rtol), rtol)
    for side in (MAX, MIN):
        replying = arena.side == side
        rows = np.where(replying[arena.owners], problem.rows, arena.mask(policy))
        game = replace(
            problem, rows=rows, arena=replace(arena, side=np.full_like(arena.side, side))
        )
        game = game if side == MAX else game.negated()
        guess = Pair(side * x, np.where(arena.stop, inherited, side * values.low))
        gap, attempts = np.full(len(arena), math.inf), ATTEMPTS
        if not replying.any():
            gap, attempts = (found.error + abs(found.x - x)) * (1 + 4 * UNIT), WITHOUT_CHOICES
        bounds = upper_bounds(game, side == MAX, policy, guess, found.stakes, attempts, rtol)
        while not (gap <= enough * found.stakes + SAFE_MIN)[~arena.stop].all():
            if (bound := next(bounds, None)) is None:
                break
            gap = np.minimum(gap, bound.above(side * x))
        error = np.maximum(error, gap)
    return Solution(x, error, policy)


def _polish(problem: Problem, policy: Indices, found: Evaluation) -> tuple[Pair, Indices]:
    """Go on with strategy iteration in pairs of floats, for as long as that converges.

    Each round corrects the values by solving for their residual. The policy that is returned is
    a new array if it has changed.
    """
    arena, stop = problem.arena, problem.arena.stop | found.idle
    values = Pair.of(found.x)
    system, trusted, since = system_of(problem, policy, stop), (values, policy), 0
    sides = arena.side[arena.owners]
    for _ in range(MAX_ROUNDS):
        advantage, rounding = advantages(problem, values)
        residual = np.where(stop, 0, abs(advantage[policy]))
        noise = 2 * rounding[policy] + WORTHWHILE * found.stakes + SAFE_MIN
        if (residual <= noise).all():
            trusted, since = (values, policy), 0
            gain = (advantage - advantage[policy][arena.owners]) * sides - rounding
            better = problem.rows & (gain > noise[arena.owners]) & ~stop[arena.owners]
            better &= sides == (MIN if (better & (sides == MIN)).any() else MAX)
            if not better.any():
                break
            policy = switched(problem, policy, gain, better)
            try:
                system = system_of(problem, policy, stop)
            except Unbounded:
                break
        if (since := since + 1) > 4:
            break
        values = values.plus(correction(system, advantage[policy] * ~stop))
    return trusted
