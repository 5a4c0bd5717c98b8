"""The door to the solvers of best play."""

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.solvers.linear.system import RTOL
from markovgames.solvers.play import simultaneous, turns
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import Outcome, Problem


def solve(
    problem: Problem,
    rtol: float = RTOL,
    inherited: Reals | None = None,
    guess: Indices | None = None,
    work: FractionWork | None = None,
) -> Outcome:
    """The values and a best policy, in the problem's arithmetic.

    Args:
        problem: The game.
        rtol: In floats, the relative error to aim for.
        inherited: In floats, a bound on the error of what is paid where play stops.
        guess: A policy to start from. In fractions it changes only where that gains.
        work: In fractions, what holds the search to the work limit.

    Raises:
        IllPosed: Some endless play has no agreed total.
        Unbounded: In fractions, a cycle improves the total without limit. In floats the errors
            are then infinite.
        NoFraction: Players choose at once, and best play cannot be given in fractions.
    """
    inherited = np.zeros(len(problem.arena)) if inherited is None else inherited
    if problem.columns is None:
        return turns.solve(problem, rtol, inherited, guess, work)
    return simultaneous.solve(problem, rtol, inherited, work or FractionWork())
