"""Strategy iteration, in any arithmetic, a batch of components at a time.

The maximiser improves its strategy against the minimiser's best reply, which policy iteration
finds (Hoffman and Karp, 1966). Every policy is evaluated by the linear solver, and iteration
ends only when no action is better. In fractions that proves the policy best.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.arrays.kernels import Kernel, helper, parts_of, read_only
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Rationals
from markovgames.progress import Progress
from markovgames.solvers.graph.structure import ENDLESS, analyse
from markovgames.solvers.linear.system import System
from markovgames.solvers.play.arena import MAX, MIN
from markovgames.solvers.play.attractors import ActionGraph
from markovgames.solvers.play.problem import Part, Problem, Unbounded

BATCH = 200  # states; small components are taken together, to spread Python's overhead
SPREAD_FROM = 8  # rounds of improvement, after which ties are used to speed it up
FREE_ROUNDS = 100  # in floats; more than these count against the work limit


class Undecided(Exception):
    """Floats cannot tell which action is better."""


class FractionWork:
    """Holds iteration in fractions to the work limit, by the size that its numbers can reach."""

    def __init__(self) -> None:
        self._spent = 0.0

    def charge(self, problem: Problem, policy: Indices) -> None:
        """For evaluating this policy and improving it. Raises LimitError before the work."""
        arena = problem.arena
        pointers, edges = csr.select_rows(arena.indptr, policy[~arena.stop])
        heights = np.array([weight.height_bits() for weight in problem.weights[edges]], int)
        bits = csr.row_reduce(np.maximum, pointers, heights, 0).sum()  # of a determinant, roughly
        bits += max(value.height_bits() for value in problem.final)
        self.spend(len(arena.indices), bits)

    def spend(self, operations: int, bits: float) -> None:
        """For arithmetic on numbers of this size."""
        self._spent += operations * (2000 + 200 * (bits / 64) ** 1.6)
        budget.check_work(self._spent, "exact arithmetic")


def iterate(problem: Problem, policy: Indices, work: FractionWork | None = None) -> Vector:
    """Improve `policy` in place until it is best, in exact arithmetic. Returns its values.

    A state changes its row only for a strictly better one, or to keep play from stalling.
    """
    arena, x = problem.arena, problem.final.copy()
    order, starts = arena.components.order, arena.components.starts
    cuts = np.unique(np.searchsorted(starts, [*range(0, len(order), BATCH), len(order)])).tolist()
    with Progress("finding the best play", len(order)) as progress, parts_of(len(arena.indices)):
        for begin, end in pairwise(cuts):
            part = Part.of(problem, begin, end, x)
            if not len(part.solved):
                continue
            own = part.policy_from(arena, policy)
            try:
                values = StrategyIteration(part.problem, own, work=work).solve()
            except Unbounded as error:
                raise Unbounded(int(part.states[error.args[0]])) from None
            x[part.solved] = values[: len(part.solved)]
            part.store(own, policy)
            progress.update(starts[end])
    return x


def system_of(problem: Problem, policy: Indices, stop: Mask) -> System:
    """The equations of a policy's values.

    Raises:
        Unbounded: if play under the policy may never reach `stop`.
    """
    arena = problem.arena
    indptr, edges = csr.select_rows(arena.indptr, policy)
    indices, last = arena.indices[edges], arena.components.order[-1:].sum()
    components, marks = analyse(indptr, indices, stop, root=int(last))
    if (marks & ENDLESS).any():
        raise Unbounded(int(np.argmax(marks & ENDLESS)))
    return System(indptr, indices, problem.weights[edges], components, problem.arithmetic)


class StrategyIteration:
    """On one game, whose `policy` it improves in place.

    In floats an action has to be better by the relative `tolerance` to be switched to.
    """

    def __init__(
        self,
        problem: Problem,
        policy: Indices,
        tolerance: float = 0.0,
        work: FractionWork | None = None,
    ) -> None:
        # A lone player is best made the minimiser, which needs one loop of iteration, not two.
        self._flipped = not problem.must_end and not (problem.arena.side == MIN).any()
        problem = problem.negated() if self._flipped else problem
        self.problem, self.arena, self.policy = problem, problem.arena, policy
        self.arithmetic, self._work = problem.arithmetic, work
        self._tolerance = self.arithmetic.zero if self.arithmetic.exact else tolerance
        self._rounds, self._next_spread = 0, SPREAD_FROM
        self._costs = problem.gains - problem.losses
        arena = self.arena
        self._can_last = arena.stay(arena.nobody, ~arena.stop, problem.rows)[0].any()

    def solve(self) -> Vector:
        """The values of the policy, once no action is better.

        Raises:
            Undecided: if rounding leads back to a policy that was tried before.
            Unbounded: if a cycle improves the total without limit.
        """
        tried: set[int] = set()
        maximising, nobody = self.arena.side == MAX, self.arena.nobody
        while True:
            self._require_new(tried)
            x = self._best_reply()
            if not maximising.any():
                break
            switched = self._switch(x, self.problem.rows, MAX, nobody, nobody)
            if not switched and not (self._can_last and self._stall(x)):
                break
        return -x if self._flipped else x

    def _require_new(self, tried: set[int], *more: Mask) -> None:
        """Exact improvement never comes back to a policy; rounding can."""
        key = hash(b"".join(each.tobytes() for each in (self.policy, *more)))
        if key in tried and not self.arithmetic.exact:
            raise Undecided
        tried.add(key)

    def _best_reply(self) -> Vector:
        """Policy iteration for the minimiser.

        Where it could keep play going at no cost, it may instead *rest*: stop with 0. With that
        option every policy that is tried ends, unless a cycle lowers the total without limit.
        """
        arena, problem, policy = self.arena, self.problem, self.policy
        deciding = arena.side == MIN
        rows = np.where(deciding[arena.owners], problem.rows, arena.mask(policy))
        may_rest, resting = arena.nobody, arena.nobody
        if self._can_last:
            if not problem.must_end:
                may_rest = arena.stay(arena.nobody, ~arena.stop, rows & problem.free)[0]
            ending = arena.attract(arena.everybody, arena.stop, arena.mask(policy))[0]
            if not ending.all():
                resting = may_rest & ~ending
                via = arena.attract(arena.everybody, ending | resting, rows)[1]
                np.copyto(policy, via, where=via >= 0)
        tried: set[int] = set()
        while True:
            self._require_new(tried, resting)
            x = self._evaluate(resting)
            if not arena.side.any() or not self._switch(x, rows, MIN, may_rest, resting):
                break
        if resting.any():
            arena.pick(policy, arena.inside(may_rest, rows & problem.free) & resting[arena.owners])
        return x

    def _evaluate(self, resting: Mask) -> Vector:
        """Gains and losses are added up apart, since the linear solver subtracts nothing."""
        problem, arithmetic = self.problem, self.arithmetic
        self._charge()
        system = system_of(problem, self.policy, self.arena.stop | resting)
        x, zeros = arithmetic.zeros(len(resting)), arithmetic.zeros(1)
        if arithmetic.exact and not isinstance(arithmetic, Rationals):  # formulas have no sign
            system.substitute(self._costs[self.policy], x := problem.final.copy())
            return x
        for sign, paid in ((1, problem.gains), (-1, problem.losses)):
            final, paid = problem.final if sign > 0 else -problem.final, paid[self.policy]
            total = np.where(final > arithmetic.zero, final, zeros)
            if (total != arithmetic.zero).any() or (paid != arithmetic.zero).any():
                system.substitute(paid, total)
                x = x + total if sign > 0 else x - total
        if not arithmetic.exact and not np.isfinite(x).all():
            raise Undecided
        return x

    def _charge(self) -> None:
        """For one more round."""
        self._rounds += 1
        if self._work:
            self._work.charge(self.problem, self.policy)
        elif not self.arithmetic.exact:
            each = 50 * len(self.arena.indices) + 500_000
            budget.check_work((self._rounds - FREE_ROUNDS) * each, "finding the best play")

    def _switch(self, x: Vector, rows: Mask, side: int, may_rest: Mask, resting: Mask) -> bool:
        """Improve one side's policy, and say whether it changed.

        Where values are level, a gain would spread by only one state a round. So in rounds 8,
        16, 32, ... the side also takes the tying rows that lead to the states that gained.
        """
        arena, own = self.arena, self.arena.side == side
        before = np.where(resting, -1, self.policy)
        changes, ties = self._improve(x, rows, own | may_rest, may_rest, resting)
        if changes and self._rounds >= self._next_spread and not self.arithmetic.exact:
            gained = (self.policy != before) & ~resting
            via = arena.attract(arena.side != -side, gained, ties)[1]
            np.copyto(self.policy, via, where=own & (via >= 0))
            resting &= via < 0
            self._next_spread = 2 * self._rounds
        return changes > 0

    def _improve(
        self, x: Vector, rows: Mask, switching: Mask, may_rest: Mask, resting: Mask
    ) -> tuple[int, Mask]:
        """How many of the `switching` states found a better row, and which rows tie for best."""
        arena, problem = self.arena, self.problem
        arrays = map(read_only, (arena.side, problem.weights, self._costs, rows))
        game = _Game(arena.graph, self._tolerance, self.arithmetic.zero, *arrays)
        choice = _Choice(
            self.policy,
            switching,
            may_rest,
            resting,
            worth=np.empty(len(rows), x.dtype),
            tying=np.zeros(len(rows), bool),
        )
        order = read_only(arena.components.order)
        return _improve(len(arena.indices), game, order, choice, x.copy()), choice.tying

    def _stall(self, x: Vector) -> bool:
        """Among tying actions, the maximiser stalls wherever never ending would pay it more.

        If it can do so nowhere, the minimiser takes the ties that lead on, and this is False.
        """
        arena = self.arena
        worse = ~arena.stop if self.problem.must_end else ~arena.stop & (x < self.arithmetic.zero)
        if not worse.any():
            return False
        nobody = arena.nobody
        _, ties = self._improve(x, self.problem.rows, nobody, nobody, nobody)
        ties |= arena.mask(self.policy)
        stalled, via = arena.stay(arena.side == MIN, worse, ties)
        if stalled.any():
            arena.pick(self.policy, arena.inside(stalled, ties) & arena.by_row(arena.side == MAX))
            return True
        np.copyto(self.policy, via, where=(via >= 0) & (arena.side == MIN))
        return False


class _Game(NamedTuple):
    graph: ActionGraph
    tolerance: Number
    zero: Number
    side: Indices
    weights: Vector
    costs: Vector
    playable: Mask


class _Choice(NamedTuple):
    policy: Indices
    switching: Mask  # the states that may change their row
    may_rest: Mask
    resting: Mask
    worth: Vector  # by row
    tying: Mask  # by row: whether it is as good as its state's best


@Kernel
def _improve(game: _Game, order: Indices, choice: _Choice, x: Vector) -> int:
    """One Gauss-Seidel sweep, so that an improvement travels far. Returns the number of changes."""
    changes = 0
    for state in order:
        if game.graph.stop[state]:
            continue
        best = _best_row(game, choice, x, state)
        value, margin = choice.worth[best], _margin(game, choice, x, best)
        for row in range(game.graph.first[state], game.graph.first[state + 1]):
            choice.tying[row] = game.playable[row] and abs(choice.worth[row] - value) <= margin
        if choice.resting[state]:
            if value < -margin:
                choice.policy[state], choice.resting[state] = best, False
                changes += 1
            else:
                value = game.zero
        elif choice.may_rest[state] and value > margin:
            value, choice.resting[state] = game.zero, True
            changes += 1
        elif choice.switching[state] and not choice.tying[choice.policy[state]]:
            choice.policy[state] = best
            changes += 1
        elif game.tolerance and choice.switching[state]:
            value = choice.worth[choice.policy[state]]  # gains too small to take must not add up
        x[state] = value
    return changes


@helper
def _best_row(game: _Game, choice: _Choice, x: Vector, state: int) -> int:
    """Also fills in each row's worth, played until it leaves the state: rare moves then count."""
    graph, worth = game.graph, choice.worth
    for row in range(graph.first[state], graph.first[state + 1]):
        if game.playable[row]:
            total, leaving = game.costs[row], game.zero
            for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                if graph.indices[edge] != state:
                    total = total + game.weights[edge] * x[graph.indices[edge]]
                    leaving = leaving + game.weights[edge]
            worth[row] = total / leaving if leaving else x[state] + total
    best = choice.policy[state] + 0
    for row in range(graph.first[state], graph.first[state + 1]):
        if game.playable[row] and (
            worth[row] > worth[best] if game.side[state] == MAX else worth[row] < worth[best]
        ):
            best = row + 0
    return best


@helper
def _margin(game: _Game, choice: _Choice, x: Vector, row: int) -> Number:
    """How far from a row's worth another still ties with it."""
    if not game.tolerance:
        return game.zero
    size = abs(choice.worth[row])
    for edge in range(game.graph.indptr[row], game.graph.indptr[row + 1]):
        size = size + game.weights[edge] * abs(x[game.graph.indices[edge]])
    return game.tolerance * size
