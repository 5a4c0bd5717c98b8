"""The ways to a distant tick, and what each would cost."""

import math
from functools import cached_property

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Reals
from markovgames.solvers.stepping.free_moves import FreeCycles
from markovgames.solvers.stepping.moves import Moves, earliest_arrivals
from markovgames.solvers.stepping.powers import CALL_COST, PANEL, Powers, squaring_cost
from markovgames.solvers.stepping.stepper import SOLVE_COST, Stepper
from markovgames.solvers.stepping.unit_chain import UnitChain, nodes_by_state

ALWAYS_STEPPED = 2000  # ticks
LONG_WORK = 3 * 10**8  # of stepping; beyond it, other routes are looked for
LARGEST_SQUARED = 50_000  # nodes


class Routes:
    """All that is built to step `moves`, each part when it is first needed.

    `start` is the state that play begins in, if there is just one.
    """

    def __init__(self, moves: Moves, start: int | None = None) -> None:
        self.moves, self.start, self.cycles = moves, start, FreeCycles(moves)
        self.nodes = float(nodes_by_state(moves).sum(dtype=float))

    @cached_property
    def forwards(self) -> Stepper:
        return Stepper(self.moves, True, self.cycles)

    @cached_property
    def backwards(self) -> Stepper:
        return Stepper(self.moves, False, self.cycles)

    @cached_property
    def unit_chain(self) -> UnitChain:
        return UnitChain(self.moves, self.cycles)

    @cached_property
    def powers(self) -> Powers:
        chain = self.unit_chain
        return Powers(chain.matrix, chain.stops, self.moves.arithmetic, chain.error)

    @cached_property
    def squaring_work(self) -> float:
        """Roughly. A large matrix is full only in its last few squares."""
        moves, size = self.moves, self.nodes - int(self.moves.stops.sum())
        if self.nodes > LARGEST_SQUARED:
            return math.inf
        if moves.in_floats and size > PANEL and self.phases[0] % 2 == 0:
            size /= 2
        squares = 4.5 if moves.in_floats else 20
        work = squares * squaring_cost(int(size), moves.arithmetic) + 40 * CALL_COST
        if not moves.ticks.all():
            work += len(moves) * (SOLVE_COST + 3 * len(moves.ticks))
        return work + (0 if moves.in_floats else squaring_cost(int(self.nodes), moves.arithmetic))

    @property
    def can_square(self) -> bool:
        return self.squaring_work <= budget.current().max_work

    def is_near(self, tick: float, stepper: Stepper) -> bool:
        """Whether stepping to a tick costs so little that no other route is worth a try."""
        if tick <= ALWAYS_STEPPED:
            return True
        return tick <= (self.squaring_work / 16 if self.can_square else LONG_WORK) / stepper.cost

    @cached_property
    def earliest(self) -> Reals:
        """The first tick at which play from the start can arrive at each state."""
        assert self.start is not None
        return earliest_arrivals(
            self.moves.indptr, self.moves.indices, self.moves.ticks, self.start
        )

    @cached_property
    def phases(self) -> tuple[int, Indices]:
        """A period, and for each state the time, modulo that, at which play can arrive there."""
        moves, aperiodic = self.moves, (1, np.zeros(len(self.moves), np.int64))
        if self.start is None or (moves.ticks[moves.sources == moves.indices] == 1).any():
            return aperiodic
        if not self.earliest[~moves.stops].max(initial=0) < 2**53:
            return aperiodic
        times = np.where(moves.stops, 0, self.earliest).astype(np.int64)
        detours = times[moves.sources] + moves.ticks - times[moves.indices]
        period = int(np.gcd.reduce(detours[~moves.stops[moves.indices]], initial=0)) or 1
        return period, times % period
