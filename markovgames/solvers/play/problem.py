"""A game with its numbers, and the smaller games that are made from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, Vector, csr
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.solvers.graph.structure import Components
from markovgames.solvers.play.arena import Arena


class NoBestPlay(Exception):
    """Because of a cycle through the state `args[0]`."""


class IllPosed(NoBestPlay):
    """Play can go round it in a way that the objective cannot rank."""


class Unbounded(NoBestPlay):
    """The minimiser can lower the total without limit by going round it."""


class Timeless(NoBestPlay):
    """Play can neither leave it nor take any time on it, and so has no rate."""


class NoFraction(Exception):
    """No fractions were found for the value and the best mixes of the state `args[0]`."""


class Outcome(NamedTuple):
    """By state. The game's value is within `error` of `x`, and so is what each player can
    guarantee by keeping to `policy`."""

    x: Vector
    error: Reals
    infinite: Indices  # 1 or -1 where the value is infinite, and x is 0; else 0
    policy: Indices
    # By row, if the game has simultaneous states: the chance of its first action and of its second.
    mixes: tuple[Vector, Vector] | None = None


@dataclass(frozen=True)
class Problem:
    """Play is worth the total of `gains` less `losses` on its rows, and `final` where it stops.

    If `must_end`, play that never ends is worth +inf; otherwise it adds nothing more. A row's
    probabilities are its weights over their sum, and its gains and losses are scaled like its
    weights. Past `solving.solve`, every value is finite: play stops where it would not be.
    """

    arena: Arena
    rows: Mask  # that may be played
    free: Mask  # rows on which nothing is ever paid
    weights: Vector
    gains: Vector
    losses: Vector
    final: Vector  # 0 where play goes on
    must_end: bool
    arithmetic: Arithmetic
    may_last: bool = True  # False if it is known that all play ends
    infinite: Indices | None = None  # 1 or -1 where play stops and is worth +inf or -inf
    # By state, if any is simultaneous: how many actions the opponent of `arena.side` has there,
    # and 0 in other states. Its rows are the pairs of actions, in row-major order.
    columns: Indices | None = None

    @cached_property
    def pays(self) -> bool:
        """Whether any row may pay something."""
        return not self.free.all()

    def infinite_signs(self) -> Indices:
        """A new array of `infinite`, also if that is None."""
        return np.zeros(len(self.arena), np.int8) if self.infinite is None else self.infinite.copy()

    def rows_with(self, amounts: Vector) -> Mask:
        """The rows on which the `gains`, or the `losses`, are not 0."""
        return ~self.free & (amounts != self.arithmetic.zero)

    def stakes(self, x: Vector) -> Vector | Number:
        """What the errors of these values are relative to: each value or, where gains and losses
        cancel or a value may only be approached, the largest value or amount."""
        rises = (self.final > 0).any() or (self.pays and self.gains.any())
        falls = (self.final < 0).any() or (self.pays and self.losses.any())
        if not (rises and falls) and self.columns is None:
            return abs(x)
        finite = x if self.arithmetic.exact else x[np.isfinite(x)]
        return max(abs(finite).max(initial=0), self.gains.max(), self.losses.max())

    def negated(self) -> "Problem":
        """The game as the other player sees it. If `must_end`, endless play is then worth -inf,
        which the result cannot say: its callers have to see to that."""
        arena = replace(self.arena, side=-self.arena.side)
        return replace(self, arena=arena, gains=self.losses, losses=self.gains, final=-self.final)

    def _of_rows(self, arena: Arena, rows: Indices, edges: Indices, final: Vector) -> "Problem":
        """The game in a new arena. A row or edge numbered -1 is a new one, free and certain."""

        def taken(values: Vector, chosen: Indices, filler: object) -> Vector:
            result = values.take(chosen) if len(values) else np.empty(len(chosen), values.dtype)
            result[chosen < 0] = filler
            return result

        zero, one = self.arithmetic.zero, self.arithmetic.one
        pays, nothing = self.pays, self.arithmetic.zeros(len(rows))
        return replace(
            self,
            arena=arena,
            rows=taken(self.rows, rows, True),
            free=taken(self.free, rows, True) if pays else np.ones(len(rows), bool),
            weights=taken(self.weights, edges, one),
            gains=taken(self.gains, rows, zero) if pays else nothing,
            losses=taken(self.losses, rows, zero) if pays else nothing,
            final=final,
            infinite=None,
            columns=None,
        )


@dataclass(frozen=True)
class Part:
    """The game on some components of a whole. Its states are those of theirs where play goes on,
    in order, followed by the solved states that they lead to, at which it stops."""

    problem: Problem
    states: Indices  # the number in the whole of each state
    rows: Indices  # and of each row of the states that it solves

    @classmethod
    def of(cls, whole: Problem, begin: int, end: int, x: Vector) -> "Part":
        """Components `begin` to `end`, given the values `x` of those before them."""
        arena, components = whole.arena, whole.arena.components
        starts = components.starts[begin : end + 1]
        inner = components.order[starts[0] : starts[-1]]
        live = ~arena.stop[inner]
        inner, starts = inner[live], csr.keep_entries(starts - starts[0], live)
        starts = starts[np.diff(starts, prepend=-1) > 0]
        first, rows = csr.select_rows(arena.first, inner)
        indptr, edges = csr.select_rows(arena.indptr, rows)
        states, indices = _renumbered(arena.indices[edges], inner, len(arena))
        more = np.ones(len(states) - len(inner), csr.INDEX)
        stop = np.arange(len(states)) >= len(inner)
        own = np.arange(len(inner), dtype=csr.INDEX)
        part = Arena(
            np.append(first, first[-1] + np.cumsum(more, dtype=csr.INDEX)),
            arena.side[states] * ~stop,
            np.append(indptr, indptr[-1] * more),
            indices,
            stop,
            Components(own, starts, components.depth),
        )
        final = np.where(stop, x[states], whole.arithmetic.zeros(1))
        return cls(whole._of_rows(part, np.append(rows, -more), edges, final), states, rows)

    @property
    def solved(self) -> Indices:
        """The states of the whole that this part solves."""
        return self.states[: len(self.problem.arena.components.order)]

    def policy_from(self, whole: Arena, policy: Indices) -> Indices:
        """A policy of the whole, in the part's numbers."""
        own, solved = self.problem.arena.first[:-1].copy(), self.solved
        own[: len(solved)] += policy[solved] - whole.first[solved]
        return own

    def store(self, own: Indices, policy: Indices) -> None:
        """Write a policy of the part into one of the whole."""
        policy[self.solved] = self.rows[own[: len(self.solved)]]


def _renumbered(destinations: Indices, inner: Indices, count: int) -> tuple[Indices, Indices]:
    """The `inner` states followed by the other destinations, and each destination's place there.
    The work does not grow with the `count` of all states."""
    numbers = np.zeros(count, csr.INDEX)  # each place, plus 1
    numbers[inner] = np.arange(1, len(inner) + 1, dtype=csr.INDEX)
    places = numbers[destinations]
    leaving = np.flatnonzero(places == 0)
    outside = destinations[leaving]
    numbers[outside] = entries = np.arange(len(outside), dtype=csr.INDEX)
    outer = outside[numbers[outside] == entries]  # one entry of each state has stayed
    numbers[outer] = np.arange(len(inner) + 1, len(inner) + len(outer) + 1, dtype=csr.INDEX)
    places[leaving] = numbers[outside]
    places -= 1
    return np.append(inner, outer), places


@dataclass(frozen=True)
class Merged:
    """A game in which each of some sets of states has become one state.

    That state has the rows of all its members, but for the free ones that stay in the set.
    It may also have a row that *rests*: it ends play with 0, as going round for ever would.
    """

    problem: Problem
    numbers: Indices  # the new number of each old state
    rows: Indices  # the old number of each new row, or -1 for one that rests or stops
    rests: Indices  # the states that may rest; each has an ending of its own, and those come last

    @classmethod
    def of(cls, problem: Problem, labels: Indices, may_rest: Mask) -> "Merged":
        """Merge the states that share a label, which is one of them; -1 leaves a state alone.
        At most one side may choose in a set, and it may rest if a member is in `may_rest`."""
        arena = problem.arena
        leaders = np.where(labels < 0, np.arange(len(arena), dtype=csr.INDEX), labels)
        kept = np.flatnonzero(leaders == np.arange(len(arena)))
        numbers = np.empty(len(arena), csr.INDEX)
        numbers[kept] = np.arange(len(kept))
        numbers = numbers[leaders]
        rests = np.unique(numbers[may_rest])
        stop = np.append(arena.stop[kept], np.ones(1 + len(rests), bool))
        dropped = arena.within(labels, problem.free) | arena.by_row(arena.stop)
        old = np.flatnonzero(problem.rows & ~dropped).astype(csr.INDEX)
        resting = stop.copy()
        resting[rests] = True
        owners = np.append(numbers[arena.owners[old]], np.flatnonzero(resting))
        rows = np.append(old, np.full(len(owners) - len(old), -1, csr.INDEX))
        rows = rows[np.argsort(owners, kind="stable")]
        # Row -1 is taken to have one edge, past the last.
        pointers = np.append(arena.indptr, arena.indptr[-1] + csr.INDEX(1))
        indptr, edges = csr.select_rows(pointers, np.where(rows < 0, len(problem.rows), rows))
        indices = np.append(numbers[arena.indices], csr.INDEX(len(kept)))[edges]
        edges[edges == len(arena.indices)] = -1
        side, choosing = np.zeros(len(stop), np.int8), np.flatnonzero(arena.side)
        side[numbers[choosing]] = arena.side[choosing]
        first = csr.offsets(np.bincount(owners, minlength=len(stop)))
        indices[indptr[first[rests + 1] - 1]] = len(kept) + 1 + np.arange(len(rests))
        merged = Arena.of(first, side, indptr, indices, stop)
        final = np.append(problem.final[kept], problem.arithmetic.zeros(1 + len(rests)))
        return cls(problem._of_rows(merged, rows, edges, final), numbers, rows, rests)

    def policy_from(self, old: Arena, policy: Indices) -> Indices:
        """A policy of the merged game that plays the old policy's rows where it has them."""
        own = self.problem.arena.first[:-1].copy()
        self.problem.arena.pick(own, old.mask(policy)[self.rows] & (self.rows >= 0))
        return own

    def steer(self, old: Arena, circling: Mask, chosen: Indices, policy: Indices) -> None:
        """Write a policy of the merged game into one of the old. The rest of each set walks to
        the row that it chose on `circling` rows, and a set that rests goes round on them."""
        leaving = self.rows[chosen]
        leaving = leaving[leaving >= 0]
        exits = old.nobody
        exits[old.owners[leaving]] = True
        old.pick(policy, circling)
        via = old.attract(old.everybody, exits, circling)[1]
        np.copyto(policy, via, where=via >= 0)
        policy[old.owners[leaving]] = leaving
