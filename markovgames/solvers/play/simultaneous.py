"""Best play where both players may choose at once.

Without cycles, one pass from the end solves a matrix game in each state. Cycles go to `bracket`.
"""

from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.solvers.play.arena import MAX, MIN
from markovgames.solvers.play.bracket import Bracket
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.mixing import Guess, Mixer
from markovgames.solvers.play.problem import NoBestPlay, NoFraction, Outcome, Part, Problem


def solve(problem: Problem, rtol: float, inherited: Reals, work: FractionWork) -> Outcome:
    """As `solving.solve`."""
    mixer, arena = Mixer(problem), problem.arena
    if problem.arithmetic.exact:
        return _exactly(mixer, work)
    with np.errstate(all="ignore"):
        if arena.has_cycles or problem.infinite is not None:
            return Bracket(mixer, rtol, inherited, work).close()
        guess = Guess(problem.final.copy(), inherited.copy(), mixer.even())
        mixer.sweep(guess, 1, np.zeros(len(problem.rows), np.int8))
    return _outcome(mixer, guess, np.zeros(len(arena), np.int8))


def _outcome(mixer: Mixer, guess: Guess, infinite: Indices) -> Outcome:
    """Where only one player chooses, its mix has best actions alone, and it takes the first."""
    arena, (x, error, mixes) = mixer.problem.arena, guess
    policy = arena.first[:-1].copy()
    own = np.where(arena.by_row(arena.side == MIN), mixes.minimiser, mixes.maximiser)
    arena.pick(policy, own != mixer.problem.arithmetic.zero)
    return Outcome(x, error, infinite, policy, mixer.by_row(mixes))


def _exactly(mixer: Mixer, work: FractionWork) -> Outcome:
    """A component at a time, so that fractions have to be guessed only for the values in cycles."""
    problem, arena = mixer.problem, mixer.problem.arena
    order, starts = arena.components.order, arena.components.starts
    guess = Guess(problem.final.copy(), np.zeros(len(arena)), mixer.even())
    infinite = problem.infinite_signs()
    nothing_barred = np.zeros(len(problem.rows), np.int8)
    for component in range(len(starts) - 1):
        state = order[starts[component]]
        ahead = arena.indices[slice(*arena.indptr[arena.first[state : state + 2]])]
        if starts[component + 1] > starts[component] + 1 or state in ahead or infinite[ahead].any():
            _close_exactly(problem, component, guess, infinite, work)
        else:
            work.spend(5 * len(ahead), max(value.height_bits() for value in guess.x[ahead]))
            mixer.sweep(guess, 1, nothing_barred, range(component, component + 1))
    return _outcome(mixer, guess, infinite)


def _close_exactly(
    problem: Problem, component: int, guess: Guess, infinite: Indices, work: FractionWork
) -> None:
    """Fill in the values and mixes of one component."""
    assert problem.columns is not None
    part = Part.of(problem, component, component + 1, guess.x)
    own = replace(
        part.problem, columns=problem.columns[part.states], infinite=infinite[part.states]
    )
    bracket, count = Bracket(Mixer(own), 0.0, np.zeros(len(own.arena)), work), len(part.solved)
    try:
        outcome = bracket.close()
    except (NoBestPlay, NoFraction) as error:
        raise type(error)(int(part.states[error.args[0]])) from None
    guess.x[part.solved], infinite[part.solved] = outcome.x[:count], outcome.infinite[:count]
    chosen = own.arithmetic.indicator(own.arena.mask(outcome.policy))
    at_once = own.arena.by_row(problem.columns[part.states] > 0)
    for side in (MAX, MIN):
        mix = np.where(at_once, bracket.sides[side].mix, chosen)
        guess.mixes.of(side)[part.rows] = mix[: len(part.rows)]
