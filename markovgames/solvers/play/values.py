"""Value iteration with a proved bound, a component at a time, from the end of the game.

That the values have stopped changing proves nothing. So a second iteration looks for an `error`
such that no row of the maximiser gains on x + error, no row of the minimiser on x - error, and
no chosen row on either. `_least_error` checks that, rounding included, and is all that has to
be trusted. The game must have no cycle on which play can stay for ever at no cost.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals
from markovgames.arrays.kernels import Kernel, helper, read_only, unsigned
from markovgames.numbers.floats import SAFE_MIN, SMALLEST_NORMAL, UNIT
from markovgames.solvers.play.attractors import ActionGraph
from markovgames.solvers.play.local import History, Local, mix, reorder, run_block
from markovgames.solvers.play.problem import Problem

SETTLED = 8 * UNIT  # a relative change over a block of sweeps at which values have converged
NOISE = 256 * UNIT  # or at which they have, if it no longer falls
SLACK = 4 * UNIT  # relative to a value: the room that its inequality is given at each move
HOPELESS = 1e-8  # a row that falls short by this share of the value cannot decide an error

DONE, PAUSED, TOO_SLOW = range(3)  # why work on a component, or on the game, has stopped


class Solution(NamedTuple):
    """By state. The game's value is within `error` of `x`, and so is what each player can
    guarantee by keeping to `policy`."""

    x: Reals
    error: Reals
    policy: Indices


class _Game(NamedTuple):
    graph: ActionGraph
    lowest: float  # no value is outside these: each is 0 or infinite
    highest: float
    side: Indices
    weights: Reals
    gains: Reals
    losses: Reals
    playable: Mask


class _Bookmark(NamedTuple):
    """Where the work stands. The kernel returns between blocks of sweeps, so that Ctrl-C is heard,
    and so each of these is an array of one entry."""

    component: Indices  # the first that is not solved
    size: Indices  # its states in `local`; 0 before work on it begins
    has_values: Mask  # whether the iteration has gone on to the errors
    reordered: Mask
    blocks: Indices  # since the equations were loaded
    idle: Indices  # blocks since the change last halved, to `least_change`
    least_change: Reals
    stake: Reals  # where gains and losses cancel, the size of what leaving the component pays


class _Run(NamedTuple):
    order: Indices
    starts: Indices
    excluded: Mask  # states whose components are left to the caller
    place: Indices  # each state's number in `local`, plus 1; 0 if it is not there
    local: Local
    history: History
    at: _Bookmark
    rtol: float


class ValueIteration:
    """Fills in a `Solution` that is known where play stops, in the order of the components."""

    def __init__(self, problem: Problem, solution: Solution, excluded: Mask, rtol: float) -> None:
        arena, components = problem.arena, problem.arena.components
        rises = (problem.final > 0).any() or (problem.pays and problem.gains.any())
        falls = (problem.final < 0).any() or (problem.pays and problem.losses.any())
        arrays = (arena.side, problem.weights, problem.gains, problem.losses, problem.rows)
        lowest, highest = -math.inf if falls else 0.0, math.inf if rises else 0.0
        self._game = _Game(arena.graph, lowest, highest, *map(read_only, arrays))
        widest = int(np.diff(components.starts).max(initial=0))
        room = (widest, len(problem.rows), len(arena.indices)) if widest > 1 else (0, 0, 0)
        self._solution = solution
        self._run = _Run(
            read_only(unsigned(components.order)),
            read_only(components.starts),
            excluded,
            np.zeros(len(arena), np.uint32),
            Local.with_room_for(*room),
            History.with_room_for(widest),
            _Bookmark(
                *(np.zeros(1, kind) for kind in (int, int, bool, bool, int, int, float, float))
            ),
            rtol,
        )

    @property
    def component(self) -> int:
        """The first that is not solved yet."""
        return int(self._run.at.component[0])

    def advance(self) -> int:
        """Work for a moment. Returns DONE, PAUSED, or TOO_SLOW on `component`."""
        work = 2 * len(self._game.weights)
        quota = 20_000_000 if _advance.compiles(work) else 50_000
        status = int(_advance(work, self._game, self._run, self._solution, quota))
        _advance.count(quota * (status == PAUSED))
        return status

    def resume_at(self, component: int) -> None:
        """Go on from here, the caller having solved the components before it."""
        self._run.at.component[0] = component


@Kernel
def _advance(game: _Game, run: _Run, solution: Solution, quota: int) -> int:
    at, local = run.at, run.local
    while at.component[0] < len(run.starts) - 1:
        if quota < 0:
            return PAUSED
        begin, end = run.starts[at.component[0]], run.starts[at.component[0] + 1]
        if end - begin == 1:
            state = run.order[begin]
            if not game.graph.stop[state]:
                solution.x[state] = _choose(game, solution, state)
                solution.error[state] = _least_error(game, solution, state)
            status, quota = DONE, quota - 20
        elif at.size[0] == 0 and not _gather(game.graph, run, solution, begin, end):
            status = TOO_SLOW
        else:
            status = _iterate(game, run, solution, end)
            quota -= 2 * (local.indptr[local.first[at.size[0]]] + 4 * at.size[0])
        if status != PAUSED:
            for i in range(at.size[0]):
                run.place[local.states[i]] = 0
            at.size[0] = 0
            if status == TOO_SLOW:
                return TOO_SLOW
            at.component[0] += 1
    return DONE


@helper
def _gather(graph: ActionGraph, run: _Run, solution: Solution, begin: int, end: int) -> bool:
    """Number the component's states. Returns whether value iteration may solve it."""
    at, size, allowed = run.at, 0, True
    for k in range(begin, end):
        state = run.order[k]
        if not graph.stop[state]:
            run.local.states[size], run.place[state] = state, size + 1
            solution.x[state] = solution.error[state] = 0.0
            allowed = allowed and not run.excluded[state]
            size += 1
    at.size[0], at.has_values[0], at.reordered[0], at.blocks[0] = size, False, False, 0
    return allowed


@helper
def _iterate(game: _Game, run: _Run, solution: Solution, end: int) -> int:
    """One block of sweeps: over the values until they have converged, and then over the errors."""
    at, size, of_values = run.at, run.at.size[0], not run.at.has_values[0]
    if at.blocks[0] == 0:
        _load(game, run, solution, of_values)
    change = run_block(run.local, run.history, size, 1.0 if of_values else 0.0, at.blocks[0])
    at.blocks[0], at.idle[0] = at.blocks[0] + 1, at.idle[0] + 1
    if change < at.least_change[0] / 2:
        at.least_change[0], at.idle[0] = change, 0
    stuck = at.idle[0] > 40 + math.sqrt(size) / 2
    if not of_values:
        if change <= SLACK / 2 and _errors_hold(game, run, solution):
            return DONE if _errors_are_small(run, end) else TOO_SLOW
    elif stuck or change <= (NOISE if at.idle[0] > 3 else SETTLED):
        _adopt_values(game, run, solution)
    elif at.blocks[0] == 8 and change > 1e-5 and not at.reordered[0]:
        _start_again_in_a_better_order(run)
    if at.blocks[0]:
        lowest, highest = (game.lowest, game.highest) if of_values else (0.0, math.inf)
        mix(run.local, run.history, size, lowest, highest)
    return TOO_SLOW if stuck else PAUSED


@helper
def _adopt_values(game: _Game, run: _Run, solution: Solution) -> None:
    """Put the values and their best rows in the solution, and turn to the errors."""
    local, size = run.local, run.at.size[0]
    for i in range(size):
        solution.x[local.states[i]] = local.x[i]
    for i in range(size):
        _choose(game, solution, local.states[i])
    run.at.has_values[0], run.at.blocks[0] = True, 0


@helper
def _start_again_in_a_better_order(run: _Run) -> None:
    """If there is one."""
    if reorder(run.local, run.history, run.at.size[0]):
        for i in range(run.at.size[0]):
            run.place[run.local.states[i]] = i + 1
        run.at.reordered[0], run.at.blocks[0] = True, 0


@helper
def _load(game: _Game, run: _Run, solution: Solution, of_values: bool) -> None:
    """Copy out the equations of the component's values, or those of their errors.

    The entries of `solution` that are being solved for are 0, so a sum over all of a row's edges
    gives what comes from outside the component.
    """
    graph, local = game.graph, run.local
    rows = edges = 0
    for i in range(run.at.size[0]):
        state = local.states[i]
        size = abs(solution.x[state]) + run.at.stake[0]
        sign, leaving = -1.0 if of_values and game.side[state] < 0 else 1.0, -math.inf
        for row in range(graph.first[state], graph.first[state + 1]):
            if not game.playable[row]:
                continue
            if of_values:
                constant, moving = _value_of_row(game, solution.x, state, row)
            else:
                constant, moving = _row_error(game, solution, state, row)
                constant += SLACK * size
                if constant < -HOPELESS * size:
                    continue
            inner = _copy_edges(game, run, state, row, moving, edges)
            if inner == edges:
                leaving = max(leaving, sign * constant)
            else:
                local.constants[rows], local.indptr[rows + 1] = constant, inner
                rows, edges = rows + 1, inner
        local.sign[i], local.leaving[i], local.first[i + 1] = sign, leaving, rows
        local.x[i], local.unit[i] = 0.0, size
    run.at.idle[0], run.at.least_change[0] = 0, math.inf
    if of_values:
        _start_values(run, game.lowest < 0 < game.highest)


@helper
def _start_values(run: _Run, signed: bool) -> None:
    """Start from the mean worth of leaving the component, or from where the last order got to."""
    local, size = run.local, run.at.size[0]
    total = weight = stake = 0.0
    for i in range(size):
        if local.leaving[i] > -math.inf:
            total, weight = total + local.sign[i] * local.leaving[i], weight + 1
            stake = max(stake, abs(local.leaving[i]))
    for row in range(local.first[size]):
        share = 1.0
        for edge in range(local.indptr[row], local.indptr[row + 1]):
            share -= local.shares[edge]
        stake = max(stake, abs(local.constants[row]))
        if share > 1e-9:
            total, weight = total + local.constants[row], weight + share
    # Where gains and losses cancel, accuracy can only be relative to the stakes.
    run.at.stake[0] = stake if signed else 0.0
    mean = total / weight if weight else 0.0
    for i in range(size):
        local.x[i] = run.history.result[i] if run.at.reordered[0] else mean
        local.unit[i] = run.at.stake[0]


@helper
def _copy_edges(game: _Game, run: _Run, state: int, row: int, moving: float, at: int) -> int:
    """Copy a row's edges to other states of the component. Returns where the copies end."""
    for edge in range(game.graph.indptr[row], game.graph.indptr[row + 1]):
        destination = game.graph.indices[edge]
        if run.place[destination] and destination != state:
            run.local.indices[at] = run.place[destination] - 1
            run.local.shares[at] = game.weights[edge] / moving
            at += 1
    return at


@helper
def _errors_hold(game: _Game, run: _Run, solution: Solution) -> bool:
    local, size = run.local, run.at.size[0]
    for i in range(size):
        solution.error[local.states[i]] = local.x[i]
    for i in range(size):  # noqa: SIM110 (a kernel has no generators)
        if not _least_error(game, solution, local.states[i]) <= local.x[i]:
            return False
    return True


@helper
def _errors_are_small(run: _Run, solved: int) -> bool:
    """Errors add up from the end of the game, so the first components get only part of rtol."""
    allowed = run.rtol * (0.3 + 0.6 * solved / len(run.order))
    for i in range(run.at.size[0]):
        if run.local.x[i] > allowed * run.local.unit[i] + SAFE_MIN:
            return False
    return True


@helper
def _value_of_row(game: _Game, x: Reals, state: int, row: int) -> tuple[float, float]:
    """What a row is worth if it is played until it leaves the state, and its weight of leaving."""
    graph = game.graph
    total, moving = game.gains[row] - game.losses[row], 0.0
    least, most = math.inf, -math.inf
    for edge in range(graph.indptr[row], graph.indptr[row + 1]):
        if graph.indices[edge] != state:
            ahead = x[graph.indices[edge]]
            total += game.weights[edge] * ahead
            moving += game.weights[edge]
            least, most = min(least, ahead), max(most, ahead)
    if not moving:
        return math.copysign(math.inf, total), 0.0
    if least == most and game.gains[row] == game.losses[row]:
        return least, moving
    return total / moving, moving


@helper
def _choose(game: _Game, solution: Solution, state: int) -> float:
    """Choose the best row, or the first of those that rounding cannot tell apart. Returns its
    worth."""
    sign, best, chosen = -1.0 if game.side[state] < 0 else 1.0, -math.inf, -1
    for row in range(game.graph.first[state], game.graph.first[state + 1]):
        if game.playable[row]:
            worth = sign * _value_of_row(game, solution.x, state, row)[0]
            if chosen < 0 or worth - 2 * UNIT * min(abs(worth), abs(best)) > best:
                best, chosen = worth, row + 0
    solution.policy[state] = chosen
    return sign * best


@helper
def _least_error(game: _Game, solution: Solution, state: int) -> float:
    """An error at this state for which its inequalities hold, given the errors elsewhere."""
    least = 0.0
    for row in range(game.graph.first[state], game.graph.first[state + 1]):
        if game.playable[row]:
            error = _row_error(game, solution, state, row)[0]
            if not error <= least:
                least = error if error < math.inf else math.inf  # and so also for NaN
    return least


@helper
def _row_error(game: _Game, solution: Solution, state: int, row: int) -> tuple[float, float]:
    """The same for one row's inequality, and the row's weight of leaving the state.

    Differences of values are summed, not values, so that rounding is in proportion to how much
    the row changes them, and a free row among equal values is exact.
    """
    graph, x = game.graph, solution.x
    paid = game.gains[row] + game.losses[row]
    advantage = game.gains[row] - game.losses[row]
    size, inherited, moving, span = paid, 0.0, 0.0, 0.0
    for edge in range(graph.indptr[row], graph.indptr[row + 1]):
        ahead, weight = graph.indices[edge], game.weights[edge]
        if ahead != state:
            difference = x[ahead] - x[state]
            advantage += weight * difference
            size += weight * abs(difference)
            inherited += weight * solution.error[ahead]
            moving += weight
            span += abs(difference) + solution.error[ahead]
    offered = abs(advantage) if row == solution.policy[state] else advantage * game.side[state]
    terms = 8.0 + (graph.indptr[row + 1] - graph.indptr[row])
    underflow = terms * SMALLEST_NORMAL * (1 + span) if span or paid else 0.0
    excess = offered + inherited + 2 * terms * UNIT * (size + inherited) + underflow
    if not moving or (excess > 0 and moving < SAFE_MIN):
        return (-math.inf if excess < 0 else math.inf), moving
    return excess / moving * (1 + 2 * terms * UNIT if excess > 0 else 0.5), moving
