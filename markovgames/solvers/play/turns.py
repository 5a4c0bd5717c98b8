"""Games of turns: settle endless play on structure, and then solve what is finite."""

from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.solvers.play import floats
from markovgames.solvers.play.arena import MAX, MIN, Arena
from markovgames.solvers.play.iteration import FractionWork, iterate
from markovgames.solvers.play.problem import IllPosed, Outcome, Problem


def solve(
    problem: Problem,
    rtol: float,
    inherited: Reals,
    guess: Indices | None,
    work: FractionWork | None,
) -> Outcome:
    """As `solving.solve`, for a game in which at most one player chooses in each state."""
    finite, sign, infinite, policy = settle(problem)
    if guess is not None:
        np.copyto(policy, guess, where=finite.rows[guess] & ~infinite)
    if problem.arithmetic.exact:
        x, error = iterate(finite, policy, work), inherited
    else:
        x, error, policy = floats.solve(finite, inherited.copy(), policy, rtol)
    return Outcome(x if sign > 0 else -x, error, sign * infinite.view(np.int8), policy)


def settle(problem: Problem) -> tuple[Problem, int, Mask, Indices]:
    """The finite part of a game, in which play stops where the value is infinite.

    The sides may have to swap to make that +inf. So this also returns the sign to give the values,
    the infinite states, and a policy that is final in those.
    """
    arena, rows, sign = problem.arena, problem.rows, 1
    policy = arena.first[:-1].astype(csr.INDEX)
    arena.pick(policy, rows)
    given = problem.infinite_signs()
    opposed = (arena.side == MAX).any() and (arena.side == MIN).any()
    problem, finite = replace(problem, infinite=None), given == 0
    if problem.must_end:
        goal = arena.stop & finite
        finite, _, spoiling = arena.almost_surely(MIN, finite, rows, goal)
        np.copyto(policy, spoiling, where=(spoiling >= 0) & (arena.side == MAX))
        if opposed and (losses := problem.rows_with(problem.losses)).any():
            _refuse(arena, arena.end_components(arena.inside(finite, rows))[1] & losses)
    elif problem.pays or not finite.all():
        lasting = arena.end_components(rows)[1]
        losing = lasting & problem.rows_with(problem.losses)
        rises = (lasting & problem.rows_with(problem.gains)).any() or (given > 0).any()
        falls = losing.any() or (given < 0).any()
        if rises and falls and opposed:
            _refuse(arena, losing)
        if falls and not (rises and (arena.side == MIN).any()):
            problem, sign = problem.negated(), -1
        problem = replace(problem, may_last=bool(lasting.any()))
        if rises or falls:
            finite = _finitely_paid(problem, ~finite, policy)
        if rises and falls:
            _refuse(arena, arena.by_row(~finite))
    if not finite.all():
        rows = arena.inside(finite, rows) | arena.by_row(~finite)
        arena.pick(policy, rows)
        problem = replace(problem, arena=problem.arena.stopped(~finite), rows=rows)
    return problem, sign, ~finite, policy


def _refuse(arena: Arena, rows: Mask) -> None:
    if rows.any():
        raise IllPosed(int(arena.owners[np.argmax(rows)]))


def _finitely_paid(problem: Problem, infinite: Mask, policy: Indices) -> Mask:
    """The states from which the maximiser has no chance of being paid for ever, or of coming to
    an `infinite` state. Its way to do so from the others goes into `policy`."""
    arena, rows = problem.arena, problem.rows
    while True:
        infinite, via = arena.attract(arena.side != MIN, infinite, rows)
        np.copyto(policy, via, where=via >= 0)
        region, open_rows = ~infinite & ~arena.stop, arena.inside(~infinite, rows)
        paid, winning, _ = arena.almost_surely(MAX, region, open_rows, arena.nobody, ~problem.free)
        if not paid.any():
            return ~infinite
        np.copyto(policy, winning, where=paid)
        infinite |= paid
