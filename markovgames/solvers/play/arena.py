"""A game of choice as arrays, and what its structure alone decides."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, csr
from markovgames.arrays.kernels import read_only, unsigned
from markovgames.solvers.graph.structure import Components, analyse
from markovgames.solvers.play import attractors
from markovgames.solvers.play.attractors import ActionGraph, Attractor, Backwards, Walk

MAX, MIN = 1, -1  # who moves in a state; 0 where there is only one row to play
FREE_TURNS = 100  # of a search on structure; more than these count against the work limit


@dataclass(frozen=True)
class Arena:
    """State i owns the rows first[i] to first[i + 1], one for each action and at least one.

    A *policy* is an array that gives each state one of its rows. Methods take `rows`, the mask
    of rows that may be played. `components` covers the states where play does not `stop`, each
    component after those that it leads to; it may also hold states that were stopped later.
    """

    first: Indices
    side: Indices
    indptr: Indices
    indices: Indices
    stop: Mask
    components: Components

    @classmethod
    def of(
        cls, first: Indices, side: Indices, indptr: Indices, indices: Indices, stop: Mask
    ) -> "Arena":
        """The arena with these arrays, whose components are then found."""
        components = analyse(indptr[first], indices, stop, root=0)[0]
        return cls(first, side, indptr, indices, stop, components)

    def __len__(self) -> int:
        return len(self.stop)

    @cached_property
    def owners(self) -> Indices:
        """The state of each row."""
        return csr.row_of_each(self.first)

    @cached_property
    def graph(self) -> ActionGraph:
        """The arrays as kernels take them."""
        pointers = (unsigned(each) for each in (self.first, self.indptr, self.indices))
        return ActionGraph(*map(read_only, (*pointers, self.stop)))

    @cached_property
    def has_cycles(self) -> bool:
        """Whether play can come to a state twice."""
        if len(self.components.starts) <= len(self.components.order):
            return True
        sources = csr.row_of_each(self.indptr[self.first])
        return not self.stop[sources[sources == self.indices]].all()

    @property
    def nobody(self) -> Mask:
        return np.zeros(len(self), bool)

    @property
    def everybody(self) -> Mask:
        return np.ones(len(self), bool)

    def stopped(self, states: Mask) -> "Arena":
        """The same game, in which play stops at these states too."""
        return replace(self, stop=self.stop | states)

    def by_row(self, values: Mask) -> Mask:
        """Each state's value, repeated for its rows."""
        return np.repeat(values, np.diff(self.first))

    def mask(self, policy: Indices) -> Mask:
        """The rows that a policy plays."""
        rows = np.zeros(len(self.indptr) - 1, bool)
        rows[policy] = True
        return rows

    def within(self, labels: Indices, rows: Mask) -> Mask:
        """Those rows that surely lead to the label of their own state, unless that is -1."""
        rows = rows.copy()
        labels = labels.astype(csr.INDEX, copy=False)
        attractors.keep_rows_within(len(self.indices), self.graph, labels, rows)
        return rows

    def inside(self, states: Mask, rows: Mask) -> Mask:
        """Those rows of these states that surely lead to these states."""
        return self.within(np.subtract(states, 1, dtype=csr.INDEX), rows)

    def pick(self, policy: Indices, rows: Mask) -> None:
        """Switch each state that owns some of these rows to the first, unless it plays one."""
        attractors.pick_rows(len(self), self.graph.first, read_only(rows), policy)

    def attract(
        self, eager: Mask, seeds: Mask, rows: Mask, seed_rows: Mask | None = None
    ) -> tuple[Mask, Indices]:
        """The states from which play reaches a seed, or takes a seed row, with some chance, if
        the `eager` states try for that and the others resist.

        Also returns a row for each that brings it nearer, or -1.
        """
        n, work = len(self), len(self.indices)
        seed_rows = np.zeros(0, bool) if seed_rows is None else seed_rows
        inputs = map(read_only, (eager, rows, seed_rows))
        attractor = Attractor(seeds.copy(), np.full(n, -1, csr.INDEX), *inputs)
        order, starts = read_only(self.components.order), read_only(self.components.starts)
        if not attractors.grow_forwards(work, self.graph, order, starts, attractor):
            back = self._room_to_reverse(np.zeros(len(rows), bool))
            attractors.grow_backwards(work, self.graph, attractor, back)
        return attractor.joined, attractor.via

    def _room_to_reverse(self, rows: Mask) -> Backwards:
        return Backwards(
            pointers=np.zeros(len(self) + 1, csr.INDEX),
            sources=np.empty(len(self.indices), csr.INDEX),
            owners=self.owners.copy(),
            waiting=rows,
            needed=np.empty(len(self), csr.INDEX),
            queue=np.empty(len(self), csr.INDEX),
        )

    def _without_dead_ends(self, rows: Mask, lost: Mask, wanted: Mask | None, turn: int) -> Mask:
        """A short cut for a search that drops a few rows each turn. It is taken from the third
        turn, looks further each time, and starts from the states of the `lost` rows."""
        edges = len(self.indices)
        budget.check_work((turn - FREE_TURNS) * (20 * edges + 200_000), "finding the endless play")
        if turn < 2:
            return rows
        back = self._room_to_reverse(rows.copy())
        walk = Walk(np.empty(len(self), csr.INDEX), csr.row_any(self.first, lost), self.nobody)
        wanted = np.zeros(len(rows), bool) if wanted is None else wanted
        reach = int(min(4 ** min(turn, 15), 16 + 4 * edges**0.5))
        attractors.seal_small_sets(4 * edges, self.graph, back, walk, read_only(wanted), reach)
        return back.waiting

    def stay(self, opposing: Mask, region: Mask, rows: Mask) -> tuple[Mask, Indices]:
        """The states from which play can surely be kept in the region, whatever the `opposing`
        states do.

        Also returns the rows by which those get out from the other states, or -1.
        """
        escapes, via = self.attract(opposing, ~region, rows)
        return ~escapes, via

    def almost_surely(
        self, side: int, region: Mask, rows: Mask, goal: Mask, goal_rows: Mask | None = None
    ) -> tuple[Mask, Indices, Indices]:
        """The states from which `side` can stay in the region and, with probability 1, reach a
        goal, where play stops, or take goal rows for ever.

        Also returns its rows for that, and the opponent's rows that prevent it elsewhere, or -1.
        """
        opposing = self.side == -side
        spoiling = np.full(len(self), -1, csr.INDEX)
        # A set in which the opponent moves, or that has a goal, is not taken for a dead end.
        theirs = self.by_row(opposing)
        ways_out = theirs if goal_rows is None else theirs | goal_rows
        safe = rows
        for turn in itertools.count():
            kept, earlier = region, safe
            if not region.all():
                kept, via = self.stay(opposing, region, rows)
                np.copyto(spoiling, via, where=region & ~kept)
                safe = self.inside(kept, rows)
                safe &= self._without_dead_ends(safe, earlier & ~safe, ways_out, turn) | theirs
            region, winning = self.attract(~opposing | ~kept, goal & kept, safe, goal_rows)
            if (region == kept).all():
                break
            avoiding = self.inside(~region, safe)
            found = np.flatnonzero(avoiding if goal_rows is None else avoiding & ~goal_rows)
            spoiling[self.owners[found]] = found
        return region, winning, spoiling

    def end_components(self, rows: Mask) -> tuple[Indices, Mask]:
        """The largest sets in which play could go round for ever, if all players helped.

        Returns a label for each state, which is a state of its set or else -1, and the rows that
        stay in their set.
        """
        rows = self.within(self.components.labels(len(self)), rows)
        labels, states = np.full(len(self), -1, csr.INDEX), np.arange(len(self), dtype=csr.INDEX)
        if not rows.any():
            return labels, rows
        arena, open_rows, turn = self, rows, 0
        while (region := arena.stay(arena.nobody, ~arena.stop, open_rows)[0]).any():
            arena, states = arena._part(region, arena.inside(region, open_rows)), states[region]
            found = arena.components.labels(len(arena))
            open_rows = arena.within(found, np.ones(len(arena.indptr) - 1, bool))
            splitting = np.zeros(len(arena), bool)  # by component: a row of it leads to another
            splitting[found[arena.owners[~open_rows]]] = True
            whole = ~splitting[found]
            leaders = states[arena.components.order[arena.components.starts[:-1]]]
            labels[states[whole]] = leaders[found[whole]]
            arena, turn = arena.stopped(whole), turn + 1
            if not whole.all():
                open_rows = arena._without_dead_ends(open_rows, ~open_rows, None, turn)
        return labels, self.within(labels, rows)

    def _part(self, states: Mask, rows: Mask) -> "Arena":
        """The game on these states and these rows of theirs, which lead to no other state."""
        members, chosen = np.flatnonzero(states), np.flatnonzero(rows)
        indptr, edges = csr.select_rows(self.indptr, chosen)
        numbers = np.empty(len(self), csr.INDEX)
        numbers[members] = np.arange(len(members))
        first = csr.offsets(np.bincount(numbers[self.owners[chosen]], minlength=len(members)))
        indices, stop = numbers[self.indices[edges]], np.zeros(len(members), bool)
        return Arena.of(first, self.side[members], indptr, indices, stop)
