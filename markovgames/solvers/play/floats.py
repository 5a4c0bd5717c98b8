"""Best play in floats, with a bound on the error of every value.

1. Values that structure decides are set: 0, and the highest or lowest payoff.
2. Each set in which one player could go round for ever at no cost becomes a single state.
3. The components are solved from the end of the game, by value iteration where that is quick
   and by strategy iteration where it is not.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Reals
from markovgames.arrays.kernels import parts_of
from markovgames.numbers.floats import UNIT
from markovgames.progress import Progress
from markovgames.solvers.play import proof
from markovgames.solvers.play.arena import MAX, MIN, Arena
from markovgames.solvers.play.problem import Merged, Part, Problem
from markovgames.solvers.play.values import DONE, TOO_SLOW, Solution, ValueIteration

Solver = Callable[[Problem, Reals, Indices, float], Solution]

SMALL = 1000  # edges; up to here, a few eliminations are quicker than sweeps in plain Python
LARGE = 10_000  # states; a component this large does not fit in the cache
BATCH = 2000  # states that strategy iteration takes together, to spread Python's overhead


def solve(problem: Problem, inherited: Reals, policy: Indices, rtol: float) -> Solution:
    """The values, their errors and a policy. An error is inf where nothing could be proved.

    `inherited` bounds the error of what is paid where play stops, and is 0 elsewhere.
    `policy` is a first guess, which stands where play stops. Both become part of the result.
    """
    arena = problem.arena
    widest = int(np.diff(arena.components.starts).max(initial=0))
    budget.check_memory(60 * len(arena) + 200 * widest, "best play")
    with np.errstate(all="ignore"), parts_of(2 * len(arena.indices)):
        problem = _stop_where_worthless(problem, inherited, policy)
        if not _is_worth_copying(problem.arena):
            return _solve_merged(problem, inherited, policy, rtol)
        solution = Solution(problem.final.copy(), inherited, policy)
        _solve_part(problem, 0, len(arena.components.starts) - 1, _solve_merged, solution, rtol)
        return solution


def _is_worth_copying(arena: Arena) -> bool:
    """Whether to copy out the states where play goes on, in the order in which they are solved.

    That pays if they are few, or if many lie in large components, which are read several times.
    """
    live, sizes = np.count_nonzero(~arena.stop), np.diff(arena.components.starts)
    return bool(3 * live < len(arena) or 3 * sizes.sum(where=sizes > LARGE) > live)


def attainable(problem: Problem, rtol: float, times: int = 1) -> float:
    """The relative error that can be asked for, if the game is played this many times in a row:
    each state on a path adds a few roundings."""
    return max(rtol, 64 * UNIT * problem.arena.components.depth * times)


def _stop_where_worthless(problem: Problem, inherited: Reals, policy: Indices) -> Problem:
    """Stop play where it is worth 0, because one side is never paid and the other cannot be."""
    if problem.must_end:
        return problem
    arena, paying = problem.arena, ~problem.free if problem.pays else None
    rises = (problem.final > -inherited).any() or (paying is not None and problem.gains.any())
    falls = (problem.final < inherited).any() or (paying is not None and problem.losses.any())
    resisting = arena.nobody if rises and falls else arena.side == (MAX if falls else MIN)
    paid_endings = (problem.final != 0) | (inherited != 0)
    paid = arena.attract(~resisting, paid_endings, problem.rows, paying)[0]
    if (paid | arena.stop).all():
        return problem
    arena.pick(policy, arena.inside(~paid, problem.rows & problem.free) & ~arena.by_row(arena.stop))
    return replace(problem, arena=arena.stopped(~paid))


def _solve_merged(problem: Problem, inherited: Reals, policy: Indices, rtol: float) -> Solution:
    """Solve the game in which each set where one player can go round for nothing is one state."""
    arena = problem.arena
    if not problem.may_last or not problem.free.any():
        return _solve_components(problem, inherited, policy, arena.nobody, rtol)
    labels, circling = arena.end_components(problem.rows & problem.free)
    contested = _contested(arena, labels)
    labels[contested] = -1
    if not (merging := labels >= 0).any():
        return _solve_components(problem, inherited, policy, contested, rtol)
    merged = Merged.of(problem, labels, may_rest=merging & (not problem.must_end))
    numbers, count = merged.numbers, len(merged.problem.arena)
    errors, excluded = np.zeros(count), np.zeros(count, bool)
    errors[numbers], excluded[numbers] = inherited, contested
    first = merged.policy_from(arena, policy)
    x, errors, chosen = _solve_components(merged.problem, errors, first, excluded, rtol)
    merged.steer(arena, circling & arena.by_row(merging), chosen, policy)
    return Solution(x[numbers], errors[numbers], policy)


def _stop_where_certain(problem: Problem, solution: Solution, excluded: Mask) -> Problem:
    """Stop play where a side can make sure of the best payoff that the game has for it.

    No play may last for ever outside `excluded`, so it need only keep away from the others.
    """
    if problem.pays:
        return problem
    for side in (MAX, MIN):
        arena, final = problem.arena, problem.final
        best = float(final.max() if side == MAX else final.min())
        if side * best <= 0:
            continue
        region = np.where(arena.stop, final == best, ~excluded)
        sure = arena.stay(arena.side != side, region, problem.rows)[0]
        if (new := sure & ~arena.stop).any():
            arena.pick(solution.policy, arena.inside(sure, problem.rows) & arena.by_row(new))
            # A payoff that is rounded to less than the best may in truth be the best.
            rounded = (side * (final - best) + solution.error).max()
            solution.x[new], solution.error[new] = best, rounded * (1 + 4 * UNIT)
            problem = replace(problem, arena=arena.stopped(new), final=solution.x.copy())
    return problem


def _contested(arena: Arena, labels: Indices) -> Mask:
    """The states of the labelled sets in which both players choose."""
    members = np.flatnonzero(labels >= 0)
    chooses = np.zeros((2, len(arena)), bool)
    for row, side in enumerate((MAX, MIN)):
        chooses[row, labels[members[arena.side[members] == side]]] = True
    contested = arena.nobody
    contested[members] = chooses[:, labels[members]].all(axis=0)
    return contested


def _solve_components(
    problem: Problem, inherited: Reals, policy: Indices, excluded: Mask, rtol: float
) -> Solution:
    """For a game in which play can last for ever at no cost only among `excluded` states."""
    solution = Solution(problem.final.copy(), inherited, policy)
    problem = _stop_where_certain(problem, solution, excluded)
    arena = problem.arena
    order, starts = arena.components.order, arena.components.starts
    if len(starts) <= len(order) and arena.stop[order].mean() > 0.02:  # components may have split
        arena = Arena.of(arena.first, arena.side, arena.indptr, arena.indices, arena.stop)
        problem, starts = replace(problem, arena=arena), arena.components.starts
    rtol = attainable(problem, rtol)
    excluded = excluded | (len(arena.indices) <= SMALL)
    iteration = ValueIteration(problem, solution, excluded, rtol)
    with Progress("finding the best play", starts[-1]) as progress:
        while (status := iteration.advance()) != DONE:
            begin = iteration.component
            if status == TOO_SLOW:
                end = min(np.searchsorted(starts, starts[begin] + BATCH), len(starts) - 1)
                _solve_part(problem, begin, end, proof.solve, solution, rtol)
                iteration.resume_at(end)
            progress.update(starts[iteration.component])
    return solution


def _solve_part(
    problem: Problem, begin: int, end: int, solver: Solver, solution: Solution, rtol: float
) -> None:
    """Fill in the solution for these components, by solving them as a game of their own."""
    part = Part.of(problem, begin, end, solution.x)
    if count := len(part.solved):
        inherited = np.where(part.problem.arena.stop, solution.error[part.states], 0.0)
        guess = part.policy_from(problem.arena, solution.policy)
        x, error, policy = solver(part.problem, inherited, guess, rtol)
        solution.x[part.solved], solution.error[part.solved] = x[:count], error[:count]
        part.store(policy, solution.policy)
