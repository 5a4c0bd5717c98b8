"""Simultaneous states: the best mixes for given values, and the game of turns that fixed mixes
leave. A state in which at most one player chooses counts as a matrix game of one column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, Vector, csr
from markovgames.arrays.kernels import Kernel, helper, read_only
from markovgames.numbers import Number
from markovgames.numbers.floats import SMALLEST_NORMAL
from markovgames.progress import Progress
from markovgames.solvers.matrix_games import MatrixGame, solve_matrix_game
from markovgames.solvers.play.arena import MAX, MIN, Arena
from markovgames.solvers.play.attractors import ActionGraph
from markovgames.solvers.play.problem import Problem

NOISE = 16  # roundings; a change of a value or a gain of a mix this small is not acted on


class Mixes(NamedTuple):
    """A mix for each side in each state. The chance of its k-th action is at the k-th row."""

    maximiser: Vector
    minimiser: Vector

    def of(self, side: int) -> Vector:
        return self.maximiser if side == MAX else self.minimiser


class Guess(NamedTuple):
    """Values by state, and the mixes that go with them."""

    x: Vector
    error: Reals  # proved only in a game without cycles
    mixes: Mixes


@dataclass(frozen=True)
class Mixer:
    """For a problem that has simultaneous states."""

    problem: Problem

    @cached_property
    def simultaneous(self) -> Mask:
        """By state."""
        assert self.problem.columns is not None
        return (self.problem.columns > 0) & ~self.problem.arena.stop

    @cached_property
    def _columns(self) -> Indices:
        assert self.problem.columns is not None
        return np.where(self.simultaneous, self.problem.columns, 1).astype(csr.INDEX)

    @cached_property
    def _slots(self) -> dict[int, Indices]:
        """For each side, by row: where `Mixes` has the chance of its action in that row."""
        arena = self.problem.arena
        first, minimiser_first = arena.first[arena.owners], arena.side[arena.owners] == MIN
        i, j = np.divmod(np.arange(len(first)) - first, self._columns[arena.owners])
        return {
            MAX: first + np.where(minimiser_first, j, i),
            MIN: first + np.where(minimiser_first, i, j),
        }

    def even(self) -> Mixes:
        """Each action is as likely as any other."""
        return Mixes(*(self.normalised(self._actions(side)) for side in (MAX, MIN)))

    def _actions(self, side: int) -> Vector:
        """1 at each place of a side's mixes that is in use."""
        slots = self._slots[side]
        return self.problem.arithmetic.indicator(np.bincount(slots, minlength=len(slots)) > 0)

    def normalised(self, weights: Vector) -> Vector:
        arena = self.problem.arena
        return weights / csr.row_sums(arena.first, weights)[arena.owners]

    def with_every_action(self, side: int, mix: Vector, states: Mask, least: Number) -> Vector:
        """A side's mix, in which every action in these states has at least this chance."""
        floors = np.where(self.problem.arena.by_row(states), least, 0)
        return np.maximum(mix, self._actions(side) * floors)

    def by_row(self, mixes: Mixes) -> tuple[Vector, Vector]:
        """As `Outcome.mixes`."""
        arena = self.problem.arena
        high, low = (self._chances(side, mixes.of(side)) for side in (MAX, MIN))
        swapped = arena.by_row(arena.side == MIN)
        return np.where(swapped, low, high), np.where(swapped, high, low)

    def _chances(self, side: int, mix: Vector) -> Vector:
        """By row: the chance of a side's action, or 1 where the players take turns."""
        one = self.problem.arithmetic.indicator(np.ones(1, bool))
        return np.where(self.problem.arena.by_row(self.simultaneous), mix[self._slots[side]], one)

    def barred(self, infinite: Indices) -> Indices:
        """By row: the sign of the infinite value that one of its actions risks, or 0."""
        arena, signs = self.problem.arena, np.zeros(len(self.problem.rows), np.int8)
        for side in (MAX, MIN):
            risky = np.zeros(len(signs), bool)
            leads_there = csr.row_any(arena.indptr, (infinite == -side)[arena.indices])
            risky[self._slots[side][leads_there]] = True
            signs[risky[self._slots[side]]] = -side
        return signs

    def fixed(self, mixes: dict[int, Vector]) -> Problem:
        """The game of turns that is left when these sides keep to these mixes."""
        problem, arena, arithmetic = self.problem, self.problem.arena, self.problem.arithmetic
        chances = arithmetic.indicator(problem.rows)
        for side, mix in mixes.items():
            chances = chances * self._chances(side, mix)
        free_side = -sum(mixes)  # 0 if both are fixed
        joint = self._slots[free_side] if free_side else arena.first[arena.owners]
        joint = np.where(arena.by_row(self.simultaneous), joint, np.arange(len(joint)))
        rows = np.flatnonzero(chances != arithmetic.zero)
        rows = rows[np.argsort(joint[rows], kind="stable")]
        groups = np.flatnonzero(np.diff(joint[rows], prepend=-1, append=len(joint)))
        indptr, edges = csr.select_rows(arena.indptr, rows)
        factors = chances[rows]
        if not arithmetic.exact:
            factors /= csr.row_sums(indptr, problem.weights[edges]) + arena.stop[arena.owners[rows]]

        def mixed(amounts: Vector) -> Vector:
            return csr.row_sums(groups, arithmetic.multiply(amounts[rows], factors))

        counts = np.bincount(arena.owners[rows[groups[:-1]]], minlength=len(arena))
        sides = np.where(self.simultaneous, free_side * (counts > 1), arena.side).astype(np.int8)
        first, edge_factors = csr.offsets(counts), np.repeat(factors, np.diff(indptr))
        return replace(
            problem,
            arena=Arena.of(first, sides, indptr[groups], arena.indices[edges], arena.stop),
            rows=np.ones(len(groups) - 1, bool),
            free=~csr.row_any(groups, ~problem.free[rows]),
            weights=arithmetic.multiply(problem.weights[edges], edge_factors),
            gains=mixed(problem.gains),
            losses=mixed(problem.losses),
            columns=None,
        )

    def sweep(
        self, guess: Guess, sweeps: int, barred: Indices, components: range | None = None
    ) -> None:
        """Value iteration in place, from the end of the game: up to this many `sweeps` of each
        component. One suits states in no cycle. With none, only the mixes change, to the best for
        the values as they are."""
        problem, arena = self.problem, self.problem.arena
        order, starts = arena.components.order, arena.components.starts
        components = range(len(starts) - 1) if components is None else components
        arrays = (arena.side, self._columns, problem.weights, problem.gains, problem.losses, barred)
        game = _Game(arena.graph, *map(read_only, (*arrays, order, starts)))
        position, work = np.array([components.start, 0, components.stop]), 30 * len(arena.indices)
        with Progress("finding the best mixes", len(starts)) as progress:
            while position[0] < components.stop:
                is_compiled = _sweep_matrix_games.compiles(work) and not problem.arithmetic.exact
                quota = 2_000_000 if is_compiled else 5000
                _sweep_matrix_games(work, game, self._room, guess, position, sweeps, quota)
                _sweep_matrix_games.count(30 * quota * (position[0] < components.stop))
                progress.update(position[0])

    @cached_property
    def _room(self) -> "_Room":
        rows = np.diff(self.problem.arena.first)
        shape = int((rows // self._columns).max()), int(self._columns.max())
        matrix = MatrixGame.with_room_for(*shape, self.problem.arithmetic)
        return _Room(matrix, np.zeros(rows.max()))


class _Game(NamedTuple):
    graph: ActionGraph
    side: Indices
    columns: Indices
    weights: Vector
    gains: Vector
    losses: Vector
    barred: Indices
    order: Indices
    starts: Indices


class _Room(NamedTuple):
    matrix: MatrixGame  # to the player of the rows, and less the state's present value
    errors: Reals  # of its payoffs


@Kernel
def _sweep_matrix_games(
    game: _Game, room: _Room, guess: Guess, position: Indices, sweeps: int, quota: int
) -> None:
    """Go through about `quota` rows. `position` holds the component, the sweeps that it has had,
    and the component to stop at."""
    while quota > 0 and position[0] < position[2]:
        moved = False
        for k in range(game.starts[position[0]], game.starts[position[0] + 1]):
            state = game.order[k]
            if not game.graph.stop[state]:
                moved = _update(game, room, guess, state, sweeps) or moved
            quota += (game.graph.first[state] + 0) - (game.graph.first[state + 1] + 0)
        position[1] += 1
        if not moved or position[1] >= sweeps:
            position[0], position[1] = position[0] + 1, 0


@helper
def _update(game: _Game, room: _Room, guess: Guess, state: int, sweeps: int) -> bool:
    """Solve a state's matrix game. Returns whether its value changed by more than noise.

    In a cycle a side keeps its mix unless another is better, since one that ties may stall.
    """
    first, n, matrix = game.graph.first[state] + 0, game.columns[state] + 0, room.matrix
    m, sign = (game.graph.first[state + 1] - first) // n, -1 if game.side[state] == MIN else 1
    _fill_matrix(game, room, guess, state, sign)
    lower, upper = solve_matrix_game(matrix, m, n)
    change, error = (lower + upper) / 2, 0.0
    for player in (1, -1):  # that of the rows, and then of the columns
        mix = guess.mixes.maximiser if player == sign else guess.mixes.minimiser
        at, count = (0, m) if player > 0 else (m, n)
        noise = NOISE * matrix.unit * abs(change)
        if sweeps == 1 or _assured(room, mix, first, m, n, player, False) < player * change - noise:
            for k in range(count):
                mix[first + k] = matrix.mixes[at + k]
        if matrix.unit:
            error = max(error, player * change - _assured(room, mix, first, m, n, player, True))
    if sweeps == 0:
        return False
    guess.x[state] += sign * change
    if matrix.unit:
        guess.error[state] = error * (1 + 4 * matrix.unit)
    return bool(abs(change) > NOISE * matrix.unit * abs(guess.x[state]))


@helper
def _fill_matrix(game: _Game, room: _Room, guess: Guess, state: int, sign: int) -> None:
    """Each error also allows for the rounding of a sum over the matrix."""
    graph, x, payoffs, unit = game.graph, guess.x, room.matrix.payoffs, room.matrix.unit
    first, end, largest = graph.first[state] + 0, graph.first[state + 1] + 0, 0 * unit
    for row in range(first, end):
        total, size = game.gains[row] - game.losses[row], game.gains[row] + game.losses[row]
        weight, inherited, span = 0 * unit, 0.0, 0.0
        for edge in range(graph.indptr[row], graph.indptr[row + 1]):
            ahead, chance = graph.indices[edge], game.weights[edge]
            total, weight = total + chance * (x[ahead] - x[state]), weight + chance
            if unit:
                size += chance * abs(x[ahead] - x[state])
                inherited += chance * guess.error[ahead]
                span += abs(x[ahead]) + guess.error[ahead]
        payoffs[row - first], largest = sign * total / weight, max(largest, abs(total / weight))
        if unit:
            terms = 8.0 + (graph.indptr[row + 1] - graph.indptr[row]) + (end - first)
            underflow = terms * SMALLEST_NORMAL * (1 + span) if span or size else 0.0
            error = inherited + 2 * terms * unit * (size + inherited) + underflow
            room.errors[row - first] = error / weight
    for row in range(first, end):
        if game.barred[row]:  # worse than anything else, for the side that it is barred to
            payoffs[row - first] = sign * game.barred[row] * (2 * largest + 1)


@helper
def _assured(
    room: _Room, mix: Vector, first: int, m: int, n: int, player: int, with_errors: bool
) -> Number:
    """What a mix gets its player against the worst reply, to itself."""
    actions, stride, replies, reply_stride = (m, n, n, 1) if player > 0 else (n, 1, m, n)
    worst = 0 * room.matrix.unit
    for reply in range(replies):
        total = 0 * room.matrix.unit
        for k in range(actions):
            entry = reply * reply_stride + k * stride
            total += player * mix[first + k] * room.matrix.payoffs[entry]
            if with_errors and mix[first + k]:
                total -= max(
                    mix[first + k] * room.errors[entry], min(room.errors[entry], SMALLEST_NORMAL)
                )
        worst = total if reply == 0 else min(worst, total)
    return worst
