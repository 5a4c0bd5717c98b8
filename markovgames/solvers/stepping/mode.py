"""The likeliest total.

Stepping backwards gives the pmf from every state. Given that play finishes, each later value is
an average of the present ones. So their largest is a *ceiling*, and the search ends when that
falls to the highest chance so far.
"""

import math

import numpy as np

from markovgames.arrays import Indices, Vector
from markovgames.numbers import Number
from markovgames.progress import Progress
from markovgames.solvers.stepping.routes import ALWAYS_STEPPED
from markovgames.solvers.stepping.totals import Totals

WHAT = "finding the mode"
TIE = 1e-13  # floats this close count as equally likely, so that a mode lands where exact ones do


class Peak:
    """The highest `chance` so far, and the first `tick` that has it or, if `last`, the last."""

    def __init__(self, totals: Totals, last: bool) -> None:
        arithmetic = totals.moves.arithmetic
        self.tick, self.chance, self._last = 0, arithmetic.zero, last
        self._tie = arithmetic.one
        if not arithmetic.exact:
            self._tie += type(arithmetic.one)(TIE)

    def add(self, ticks: Indices, pmf: Vector) -> None:
        if not len(pmf) or not (top := pmf.max()):
            return
        tied = np.flatnonzero(pmf * self._tie >= max(top, self.chance))
        if self._last and len(tied):
            self.tick, self.chance = int(ticks[tied[-1]]), max(top, self.chance)
        elif top > self.chance * self._tie:
            self.tick, self.chance = int(ticks[tied[0]]), top

    def is_final(self, ceiling: Number, tick: float) -> bool:
        if self._last and tick < ALWAYS_STEPPED:
            return bool(ceiling * self._tie < self.chance)
        return bool(ceiling <= self.chance * self._tie)

    def likely_search(self, ceiling: Number, tick: float) -> float:
        """Where the search may end, as the ceiling of a slow game falls about as 1 / tick."""
        return tick * (int(min(ceiling / self.chance, 2**62)) + 1) if self.chance else math.inf


def find_mode(totals: Totals, last: bool) -> Peak:
    """In floats, fractions or wide floats."""
    moves, stepper, peak = totals.moves, totals.routes.backwards, Peak(totals, last)
    hopeful = np.flatnonzero(totals.finishing)
    impulse = moves.arithmetic.zeros(len(moves))
    impulse[totals.goal] = moves.scale
    stretch = stepper.begin(impulse)
    with Progress(WHAT) as progress:
        while True:
            ticks, rows = stretch.new_rows()
            peak.add(ticks, rows[:, totals.start] / moves.scale)
            if stretch.end == math.inf:
                return peak
            highest = stretch.values[stretch.unread[-1] :].max(axis=0)[hopeful]
            given_finishing = (highest / totals.finishing[hopeful]).max() / moves.scale
            ceiling = given_finishing * totals.finishing[totals.start]
            if peak.is_final(ceiling, stretch.end):
                return peak
            if not totals.is_stepped_to(stretch.end) and _is_falling(totals, peak, stretch.end):
                return peak
            aim = peak.likely_search(ceiling, stretch.end)
            stepper.foresee(stretch, aim, lambda: totals.outlook.typical / 4)
            stretch = stepper.advance(stretch)
            progress.update(stretch.steps)


def _is_falling(totals: Totals, peak: Peak, tick: float) -> bool:
    """On a plateau, rounding can keep the ceiling just above the peak. A geometric tail falls."""
    return bool(peak.chance) and totals.geometric_tail(int(tick)) is not None
