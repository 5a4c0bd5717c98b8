"""The ways from the start to a goal, by structure alone: the shortest, the longest, their clock."""

import heapq
import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from markovgames.arrays import Mask, csr
from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.ticks import MOST_TICKS, Grid, clock
from markovgames.solvers.graph.structure import distances
from markovgames.solvers.stepping.moves import earliest_arrivals

LARGE = 50_000  # edges; from here on, SciPy's search saves more time than importing it takes


class Paths:
    """The `goal` is the query's target or, if there is a condition, the states that it gives."""

    def __init__(self, query: Query) -> None:
        self.query, self.start = query, query.require_start()
        self.goal = query.target if query.given is None else query.given
        self.reach = query.reach(self.goal)

    @property
    def can_finish(self) -> bool:
        return bool(self.reach.possible[self.start])

    @property
    def must_finish(self) -> bool:
        """Whether all the games that count reach the goal."""
        return self.query.given is not None or bool(self.reach.certain[self.start])

    @cached_property
    def live(self) -> Mask:
        """The states that play can pass through on its way to the goal."""
        return self.query.reached() & self.reach.possible & ~self.query.stop

    @cached_property
    def clock(self) -> Grid:
        """The durations of the moves from live states, which must be whole numbers."""
        chain = self.query.chain
        if chain.duration is not None and not chain.continuous:
            odd = ~self._whole_durations & np.repeat(self.live, np.diff(chain.indptr))
            if odd.any():
                raise MarkovGamesError(
                    f"the duration of {chain.describe_edge(int(np.argmax(odd)))} is not a whole "
                    "number below 2**53; such durations give only the mean, the spread and the "
                    'shortest game. For decimals, ask reward_distribution(reward="duration")'
                )
        return clock(chain, self.live)

    @cached_property
    def _whole_durations(self) -> Mask:
        duration = self.query.chain.duration
        assert duration is not None
        whole = (duration.floats < MOST_TICKS) & (duration.floats == np.floor(duration.floats))
        if duration.codes is not None:
            in_table = [getattr(value, "denominator", 0) == 1 for value in duration.table]
            whole &= np.array([*in_table, True])[duration.codes]
        return whole

    def shortest(self) -> Number:
        """The least time that reaching the goal can take, as a sum of durations as given."""
        chain, stop = self.query.chain, self.query.stop
        if not self.can_finish:
            return math.inf
        if chain.continuous:
            return 0.0
        if chain.duration is None:
            steps = distances(chain.indptr, chain.indices, np.array([self.start]), stop)[self.goal]
            return int(steps[steps >= 0].min())
        if len(chain.indices) > LARGE and self._whole_durations.all():
            durations = chain.duration.floats
            times = earliest_arrivals(chain.indptr, chain.indices, durations, self.start, stop)
            if (least := times[self.goal].min()) < MOST_TICKS:
                return int(least)
        return self._shortest_of(chain.duration.tolist())

    def _shortest_of(self, durations: list[Number]) -> Number:
        """Dijkstra's search, on numbers of any kind."""
        chain, stop = self.query.chain, self.query.stop
        indptr, indices = chain.indptr.data, chain.indices.data
        queue, done = [(0, self.start)], set()
        while True:
            time, state = heapq.heappop(queue)
            if self.goal[state]:
                return time
            if state not in done and not stop[state]:
                done.add(state)
                for edge in range(indptr[state], indptr[state + 1]):
                    if indices[edge] not in done:
                        heapq.heappush(queue, (time + durations[edge], indices[edge]))

    @cached_property
    def most_ticks(self) -> float:
        """The most that reaching the goal can take: infinite if time passes in any cycle."""
        chain, ticks = self.query.chain, self.clock.ticks
        components = self.reach.components.within(self.live)
        labels, rows = components.labels(len(chain)), csr.row_of_each(chain.indptr)
        useful = self.live[rows] & self.reach.possible[chain.indices]
        repeatable = chain.continuous or labels[rows] == labels[chain.indices]
        if not self.can_finish or (useful & (ticks > 0) & repeatable).any():
            return math.inf
        edges = np.flatnonzero(useful)
        edges = edges[np.argsort(labels[rows[edges]], kind="stable")]
        most = [0] * len(components.starts)  # by component; the last entry stands for the goal
        columns = (labels[rows[edges]], labels[chain.indices[edges]], ticks[edges])
        for source, destination, duration in zip(*(column.tolist() for column in columns)):
            most[source] = max(most[source], duration + most[destination])
        return most[labels[self.start]]

    def all_alike(self) -> bool:
        """Whether every way takes exactly the same time, as it does if that holds at each state."""
        chain, possible = self.query.chain, self.reach.possible.data
        if chain.continuous:
            return self.most_ticks == 0
        durations = None if chain.duration is None else chain.duration.tolist()
        indptr, indices, goal = chain.indptr.data, chain.indices.data, self.goal.data
        queue, times = [] if goal[self.start] else [self.start], {self.start: 0}
        for state in queue:
            for edge in range(indptr[state], indptr[state + 1]):
                if possible[to := indices[edge]]:
                    time = times[state] + (_exact(durations[edge]) if durations else 1)
                    if to not in times and not goal[to]:
                        queue.append(to)
                    if times.setdefault(-1 if goal[to] else to, time) != time:
                        return False
        return True


def _exact(duration: Number) -> Number:
    """Sums of floats would round; a constant formula adds up exactly as it is."""
    return Fraction(duration) if isinstance(duration, float) else duration
