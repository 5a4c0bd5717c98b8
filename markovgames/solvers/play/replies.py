"""A guess at an equilibrium: value iteration in which each player looks to their own payoff.

It need not converge, and proves nothing. The caller checks the result against best replies.
"""

from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.arrays.kernels import Kernel, helper, read_only
from markovgames.numbers.floats import UNIT
from markovgames.progress import Progress
from markovgames.solvers.play.arena import Arena
from markovgames.solvers.play.attractors import ActionGraph

MAX_SWEEPS = 1000  # of one component
SETTLED = 16 * UNIT  # a change of values, relative to the largest payoff, at which sweeps end
TIE = 256 * UNIT  # actions this close, in the same terms, count as equally good


class _Game(NamedTuple):
    graph: ActionGraph
    player: Indices
    weights: Reals
    order: Indices
    starts: Indices
    units: Reals  # by seat: the size of its largest payoff


class _Guess(NamedTuple):
    values: Reals  # by state, and within that by seat
    changes: Reals  # in the last sweep, likewise by state of the current component
    policy: Indices


def guess_equilibrium(arena: Arena, player: Indices, weights: Reals, payoffs: Reals) -> Indices:
    """A policy. `payoffs` has a row for each state, 0 where play goes on, and a column a seat.

    Among actions that are equally good for the player who chooses, the first is taken.
    """
    components, units = arena.components, abs(payoffs).max(axis=0)
    arrays = (player, weights, components.order, components.starts, units)
    game = _Game(arena.graph, *map(read_only, arrays))
    room = int(np.diff(components.starts).max(initial=0)) * len(units)
    guess = _Guess(payoffs.flatten(), np.zeros(room), arena.first[:-1].copy())
    position, work = np.zeros(2, np.int64), 20 * len(weights)
    with Progress("looking for an equilibrium", len(components.starts)) as progress:
        while position[0] < len(components.starts) - 1:
            quota = 5_000_000 if _sweep_payoffs.compiles(work) else 10_000
            _sweep_payoffs(work, game, guess, position, quota)
            _sweep_payoffs.count(20 * quota * (position[0] < len(components.starts) - 1))
            progress.update(position[0])
    return guess.policy


@Kernel
def _sweep_payoffs(game: _Game, guess: _Guess, position: Indices, quota: int) -> None:
    """Update about `quota` states. `position` is the component, and the sweeps that it has had."""
    seats, values, changes = len(game.units), guess.values, guess.changes
    while quota > 0 and position[0] < len(game.starts) - 1:
        begin, end = game.starts[position[0]], game.starts[position[0] + 1]
        moved, old, both, new = False, 0.0, 0.0, 0.0  # products of the last two sweeps' changes
        for k in range(begin, end):
            state = game.order[k]
            guess.policy[state] = row = _own_best(game, values, state)
            for seat in range(seats):
                at, slot = state * seats + seat, (k - begin) * seats + seat
                value, last = _payoff_of_row(game, values, state, row, seat), changes[slot]
                changes[slot] = change = value - values[at]
                old, both, new = old + last * last, both + last * change, new + change * change
                moved, values[at] = moved or abs(change) > SETTLED * game.units[seat], value
        quota -= end - begin
        position[1] += 1
        if not moved or end - begin == 1 or position[1] == MAX_SWEEPS:
            position[0], position[1] = position[0] + 1, 0
        elif position[1] % 3 == 0 and 0 < both < old and both * both > 0.999 * old * new:
            _extrapolate(game, guess, begin, end, both / old)


@helper
def _extrapolate(game: _Game, guess: _Guess, begin: int, end: int, ratio: float) -> None:
    """The changes shrink by a steady ratio, so add all that are still to come (Aitken)."""
    seats = len(game.units)
    for k in range(begin, end):
        for seat in range(seats):
            change = guess.changes[(k - begin) * seats + seat]
            guess.values[game.order[k] * seats + seat] += change * ratio / (1 - ratio)


@helper
def _own_best(game: _Game, values: Reals, state: int) -> int:
    first, end = game.graph.first[state] + 0, game.graph.first[state + 1] + 0
    if end - first == 1:
        return first
    seat = game.player[state] + 0
    chosen, best = first, _payoff_of_row(game, values, state, first, seat)
    for row in range(first + 1, end):
        worth = _payoff_of_row(game, values, state, row, seat)
        if worth > best + TIE * game.units[seat]:
            chosen, best = row, worth
    return chosen


@helper
def _payoff_of_row(game: _Game, values: Reals, state: int, row: int, seat: int) -> float:
    """To one seat, if the row is played until it leaves the state. Staying for ever pays 0."""
    total = moving = 0.0
    for edge in range(game.graph.indptr[row], game.graph.indptr[row + 1]):
        if game.graph.indices[edge] != state:
            total += game.weights[edge] * values[game.graph.indices[edge] * len(game.units) + seat]
            moving += game.weights[edge]
    return total / moving if moving else 0.0
