"""The best rate within each end component: sets in which every state can reach every other.

Suppose that for a rate g and some *bias* h, every row has

    reward - g * time + expected change of h  <=  0.

Adding this up along any play shows that it earns at most g per unit of time. Such g and h are
found by giving each move a tiny bonus, which leaves room for rounding: by value iteration where
play mixes quickly, and else by policy iteration (Howard, 1960).

If the left side is at least -d * time on the policy's rows, the policy earns at least g - d. Where
that is too loose, the first proof bounds the policy's rate from below, when it is given just those
rows with their rewards negated.
"""

import copy
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Reals, Vector, csr
from markovgames.arrays.kernels import Kernel, helper, read_only
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.pairs import Pair
from markovgames.progress import Progress
from markovgames.solvers.graph.anchors import busiest_states
from markovgames.solvers.graph.structure import LEAVES, Components, analyse
from markovgames.solvers.linear.system import System
from markovgames.solvers.play.attractors import ActionGraph
from markovgames.solvers.play.iteration import FractionWork, system_of
from markovgames.solvers.play.pairs import advantages, correction, switched
from markovgames.solvers.play.problem import Problem, Unbounded

BONUS = 0.01  # of rtol, times what a move earns
CLOSE = 0.1  # of rtol: a lower bound this near to the upper one is not improved
DAMPING = 0.9  # of each step of value iteration, so that periodic play converges too
PATIENCE = 12  # sweeps that do not halve the change, after which play is taken to mix slowly
MAX_ROUNDS = 300  # of policy iteration in floats
FREE_ROUNDS = 20  # more than these count against the work limit


class Cycling:
    """For a maximiser whose playable rows stay in their sets, each of which has a row that takes
    time. `labels` names each state's set, and `policy` is improved in place."""

    def __init__(
        self,
        problem: Problem,
        times: Vector,
        labels: Indices,
        policy: Indices,
        rtol: float,
        work: FractionWork | None,
    ) -> None:
        self._problem, self._times, self._policy = problem, times, policy
        self._rtol, self._work, self._arena = rtol, work, problem.arena
        live = np.flatnonzero(~self._arena.stop)[::-1]
        self._order = live[np.argsort(labels[live], kind="stable")].astype(csr.INDEX)
        changes = np.diff(labels[self._order], prepend=-1, append=len(labels))
        self._starts = np.flatnonzero(changes).astype(csr.INDEX)
        self._sets = np.zeros(len(labels), csr.INDEX)  # by state; any number where play stops
        self._sets[self._order] = csr.row_of_each(self._starts)
        zeros = problem.arithmetic.zeros
        self._rates = zeros(len(self._starts) - 1)
        self._bias = Pair(zeros(len(labels)), zeros(len(labels)))

    def best_rates(self) -> tuple[Vector, Reals]:
        """By state, with bounds on their errors that also cover the policy's own rate."""
        live = ~self._arena.stop
        if self._problem.arithmetic.exact:
            self._iterate_policies()
            rates = np.where(live, self._rates[self._sets], self._problem.arithmetic.zeros(1))
            return rates, np.zeros(len(live))
        upper = self._upper_bounds()
        if np.isinf(upper).any():
            return np.zeros(len(live)), np.where(live, math.inf, 0.0)
        lower = upper - self._shortfalls()
        if not (upper - lower <= CLOSE * self._rtol * abs(upper)).all():
            lower = self._lower_bounds()
        rates = np.nan_to_num((lower + upper) / 2, posinf=0, neginf=0)
        errors = np.maximum(upper - rates, rates - lower) * (1 + 4 * UNIT)
        return rates[self._sets] * live, np.where(live, errors[self._sets], 0.0)

    def _upper_bounds(self) -> Reals:
        """By set; inf where nothing is proved."""
        if not self._bias.low.any():
            self._iterate_values()
        if not self._is_proved(*self._excess()).all():
            try:
                self._iterate_policies()
            except Unbounded:
                return np.full(len(self._rates), math.inf)
        return np.where(self._is_proved(*self._excess()), self._rates, math.inf)

    def _shortfalls(self) -> Reals:
        """By set: the most that the policy can earn less than the rate, as the bias stands.
        What a row that takes no time falls short by is charged to the one before it that does."""
        problem, arena, policy = self._problem, self._arena, self._policy
        excess, rounding = self._excess()
        short, times = np.maximum(rounding - excess, 0)[policy], self._times[policy]
        timed = times > SAFE_MIN
        if not timed[self._order].all():
            try:
                free_moves = system_of(problem, policy, arena.stop | timed)
            except Unbounded:
                return np.full(len(self._rates), math.inf)
            ahead = problem.weights * correction(free_moves, short)[arena.indices]
            short = short + csr.row_sums(arena.indptr, ahead)[policy]
        by_state = np.where(timed, short / times, 0)[self._order]
        worst = csr.row_reduce(np.maximum, self._starts, by_state, 0)
        return 1.01 * worst + 4 * UNIT * abs(self._rates)  # with the rounding of these steps

    def _lower_bounds(self) -> Reals:
        """By set: the upper bounds of the policy's own rows, with their rewards negated."""
        if len(self._closed_classes()[0].starts) > len(self._starts):
            self._keep_best_classes(self._excess()[0])
        against = copy.copy(self)
        rows = self._arena.mask(self._policy) & self._problem.rows
        against._problem = replace(self._problem.negated(), rows=rows)
        against._rates, against._bias = -self._rates, Pair(-self._bias.high, -self._bias.low)
        return -against._upper_bounds()

    def _excess(self) -> tuple[Vector, Reals | int]:
        """By row: the left side of the inequality, and a bound on its rounding."""
        problem, arena, bias = self._problem, self._arena, self._bias
        charge = self._rates[self._sets][arena.owners] * self._times
        if problem.arithmetic.exact:
            ahead = problem.weights * bias.high[arena.indices]
            expected = csr.row_sums(arena.indptr, ahead, problem.arithmetic.zero)
            return problem.gains - problem.losses - charge + expected - bias.high[arena.owners], 0
        advantage, rounding = advantages(problem, bias)
        terms = 8 + np.diff(arena.indptr)
        return advantage - charge, rounding + 2 * terms * UNIT * abs(charge)

    def _is_proved(self, excess: Vector, rounding: Reals | int) -> Mask:
        """By set."""
        failing = csr.row_any(self._arena.first, self._problem.rows & ~(excess + rounding <= 0))
        return ~csr.row_any(self._starts, failing[self._order])

    def _stakes(self) -> Reals:
        """By set, where gains and losses cancel: what a move pays on average, either way."""
        problem, first = self._problem, self._arena.first
        gains, losses = (
            csr.row_sums(self._starts, csr.row_sums(first, each * problem.rows)[self._order])
            for each in (problem.gains, problem.losses)
        )
        return np.minimum(gains, losses) / csr.row_sums(self._starts, np.diff(first)[self._order])

    def _iterate_values(self) -> None:
        problem, count = self._problem, len(self._arena)
        arrays = (problem.weights, problem.gains - problem.losses, self._times, problem.rows)
        sets = (self._order, self._starts, self._stakes())
        game = _Game(self._arena.graph, BONUS * self._rtol, *map(read_only, (*arrays, *sets)))
        totals = np.column_stack([self._bias.high, np.zeros(count)]).ravel()
        guess = _Guess(self._rates, totals, self._policy, np.zeros(2, int), np.array([math.inf, 0]))
        work = 20 * len(problem.weights)
        with Progress("finding the best rate") as progress:
            while guess.position[0] < len(self._rates):
                quota = 1_000_000 if _sweep_biases.compiles(work) else 5000
                _sweep_biases(work, game, guess, quota)
                progress.update(0)
        self._rates[~np.isfinite(self._rates)] = 0
        self._bias = Pair.of(np.nan_to_num(totals[::2], posinf=0, neginf=0))

    def _iterate_policies(self) -> None:
        """Each round corrects the rates and the bias for what the policy's rows are off by."""
        problem, arena, policy = self._problem, self._arena, self._policy
        exact, cut, rounds = problem.arithmetic.exact, None, 0
        with Progress("finding the best rate") as progress:
            while exact or rounds < MAX_ROUNDS:
                excess, rounding = self._excess()
                if cut and self._is_proved(excess, rounding).all():
                    return
                bonus = 0 if exact else 2 * rounding + self._least_bonus()
                offer = excess + bonus
                gain = offer - offer[policy][arena.owners]
                better = problem.rows & (4 * gain > bonus)
                self._charge(rounds := rounds + 1)
                if cut is None or better.any():
                    policy[:] = switched(problem, policy, gain, better)
                    cut = self._keep_best_classes(offer)
                step, earned = self._totals(cut, offer)
                rise = (earned / cut.time)[np.argsort(self._sets[cut.anchors])]
                self._rates += rise
                self._bias = self._bias.plus(step - rise[self._sets] * cut.waits)
                progress.update(rounds)

    def _least_bonus(self) -> Reals:
        """By row. A set in which nothing is paid gets none, so that its rate stays exactly 0."""
        mean_time = csr.row_sums(self._starts, self._times[self._policy[self._order]])
        size = abs(self._rates) * mean_time / np.diff(self._starts)
        return (UNIT * size + SAFE_MIN * UNIT * (size > 0))[self._sets][self._arena.owners]

    def _charge(self, rounds: int) -> None:
        if self._work:
            self._work.charge(self._problem, self._policy)
        elif not self._problem.arithmetic.exact:
            each = 50 * len(self._arena.indices) + 500_000
            budget.check_work((rounds - FREE_ROUNDS) * each, "finding the best rate")

    def _keep_best_classes(self, offer: Vector) -> "_Cut":
        """Have the policy lead to one closed class in each set, the best of those that it has."""
        cut = self._cut_open()
        timed = cut.time != self._problem.arithmetic.zero
        if timed.all() and len(cut.anchors) == len(self._rates):
            return cut
        arena, policy, earned = self._arena, self._policy, self._totals(cut, offer)[1]
        if (endless := ~timed & (earned > 0)).any():
            raise Unbounded(int(cut.anchors[np.argmax(endless)]))
        # A set whose classes all take no time is led to any row that does.
        rows = np.flatnonzero(self._problem.rows & (self._times != self._problem.arithmetic.zero))
        ranked = cut.anchors[timed][np.argsort(earned[timed] / cut.time[timed], kind="stable")]
        best, goals = np.zeros(len(self._rates), csr.INDEX), arena.nobody
        for candidates in (rows, policy[ranked]):  # the last of a set stays
            best[self._sets[arena.owners[candidates]]] = candidates
        policy[arena.owners[best]], goals[arena.owners[best]] = best, True
        arriving = arena.attract(arena.everybody, goals, arena.mask(policy))[0]
        via = arena.attract(arena.everybody, arriving, self._problem.rows)[1]
        np.copyto(policy, via, where=via >= 0)
        return self._cut_open()

    def _closed_classes(self) -> tuple[Components, Indices, Indices]:
        """Those of the policy, and its chain: pointers, and edges of the game."""
        arena = self._arena
        indptr, edges = csr.select_rows(arena.indptr, self._policy)
        components, marks = analyse(indptr, arena.indices[edges], arena.stop)
        return components.within(marks & LEAVES == 0), indptr, edges

    def _cut_open(self) -> "_Cut":
        """The policy's equations, if play stopped at one state of each closed class."""
        problem, arena = self._problem, self._arena
        (classes, indptr, edges), stop = self._closed_classes(), arena.stop.copy()
        anchors = classes.order[classes.starts[1:] - 1]
        if not problem.arithmetic.exact:
            anchors = busiest_states(indptr, arena.indices[edges], problem.weights[edges], classes)
        stop[anchors] = True
        cut = _Cut(system_of(problem, self._policy, stop), anchors, self._times, self._times)
        return _Cut(cut.system, anchors, *self._totals(cut, self._times))

    def _totals(self, cut: "_Cut", amounts: Vector) -> tuple[Vector, Vector]:
        """Of these amounts by row: from each state to an anchor, and round from each anchor."""
        problem, arena, rows = self._problem, self._arena, self._policy[cut.anchors]
        totals = correction(cut.system, amounts[self._policy], problem.arithmetic)
        indptr, edges = csr.select_rows(arena.indptr, rows)
        ahead = problem.weights[edges] * totals[arena.indices[edges]]
        return totals, amounts[rows] + csr.row_sums(indptr, ahead)


class _Cut(NamedTuple):
    system: System
    anchors: Indices
    waits: Vector  # by state: the time to an anchor
    time: Vector  # by anchor: the time round


class _Game(NamedTuple):
    graph: ActionGraph
    bonus: float  # as a share of what a move earns
    weights: Reals
    rewards: Reals
    times: Reals
    playable: Mask
    order: Indices  # set k is order[starts[k]:starts[k + 1]]
    starts: Indices
    stakes: Reals


class _Guess(NamedTuple):
    rates: Reals
    totals: Reals  # for each state its bias, and then the time that has gone into it
    policy: Indices
    position: Indices  # the set, and its sweeps since the change last halved
    gauges: Reals  # that change, and the time of a sweep


@Kernel
def _sweep_biases(game: _Game, guess: _Guess, quota: int) -> None:
    """Update about `quota` states. A wrong rate makes the bias drift in step with the time, which
    tells by how much it is wrong."""
    totals, position, gauges = guess.totals, guess.position, guess.gauges
    while quota > 0 and position[0] < len(guess.rates):
        k = position[0]
        begin, end = game.starts[k], game.starts[k + 1]
        bonus = game.bonus * (abs(guess.rates[k]) * gauges[1] + game.stakes[k])
        drift = elapsed = largest = 0.0
        for place in range(begin, end):
            change, time = _update(game, guess, game.order[place], guess.rates[k], bonus)
            drift, elapsed, largest = drift + change, elapsed + time, max(largest, abs(change))
        rise = drift / elapsed if elapsed > 0 else 0.0
        base, base_time = totals[2 * game.order[begin]], totals[2 * game.order[begin] + 1]
        for place in range(begin, end):
            at = 2 * game.order[place]
            totals[at + 1] -= base_time
            totals[at] -= base + rise * totals[at + 1]
        guess.rates[k] += rise
        is_first, quota = gauges[0] == math.inf, quota - (end - begin)
        position[1], gauges[1] = position[1] + 1, max(elapsed, 0.0) / (end - begin)
        if largest < gauges[0] / 2:
            position[1], gauges[0] = 0, largest
        if (8 * largest <= bonus and not is_first) or position[1] > PATIENCE:
            position[0], position[1], gauges[0], gauges[1] = k + 1, 0, math.inf, 0.0


@helper
def _update(
    game: _Game, guess: _Guess, state: int, rate: float, bonus: float
) -> tuple[float, float]:
    """Choose the best row. Returns the changes of the state's bias and of its time."""
    graph, totals = game.graph, guess.totals
    best, best_time = -math.inf, 0.0
    for row in range(graph.first[state], graph.first[state + 1]):
        if game.playable[row]:
            worth, time = game.rewards[row] + bonus - rate * game.times[row], game.times[row]
            for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                ahead = 2 * (graph.indices[edge] + 0)
                worth += game.weights[edge] * (totals[ahead] - totals[2 * state])
                time += game.weights[edge] * (totals[ahead + 1] - totals[2 * state + 1])
            if worth > best:
                best, best_time, guess.policy[state] = worth, time, row
    totals[2 * state] += DAMPING * best
    totals[2 * state + 1] += DAMPING * best_time
    return DAMPING * best, DAMPING * best_time
