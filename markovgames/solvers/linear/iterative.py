"""Iteration, refined until its error is certified."""

import math
from dataclasses import dataclass

import numpy as np

from markovgames.arrays import Reals
from markovgames.numbers.floats import SAFE_MAX, SAFE_MIN, UNIT
from markovgames.numbers.pairs import Pair
from markovgames.progress import Progress
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.bicgstab import Bicgstab
from markovgames.solvers.linear.block import Block
from markovgames.solvers.linear.residuals import Residuals, TransposedResiduals

MAX_ROUNDS = 40
RANGE_PER_ROUND = 1e-8  # a round resolves entries down to this fraction of the last one's scale


class Uncertified(Exception):
    """The iteration could not prove that it had reached the tolerance."""


@dataclass(frozen=True)
class Iteration:
    """Certified solutions of a block's equations."""

    block: Block
    method: Bicgstab
    steps: int  # the most in one run of the method
    rtol: float  # the bound to aim for
    acceptable: float = 0.0  # a larger one that will do, if no more can be certified

    work = 0.0  # its underflow is part of what it certifies

    @property
    def nbytes(self) -> int:
        """As `BlockSolver.nbytes`."""
        return self.method.nbytes

    def solve(self, b: Reals, transposed: bool, floor: float = 0.0) -> tuple[Reals, float]:
        """x, and a bound such that no entry is off by more than bound * max(x, floor).

        Raises:
            Uncertified: No bound within the tolerance could be proved.
        """
        largest = float(b.max())
        if largest == 0:
            return b.copy(), 0.0
        if not SAFE_MIN < largest < SAFE_MAX:
            raise Uncertified
        size = 2.0 ** math.frexp(largest)[1]
        with Progress("iterating") as progress:
            refinement = _Refinement(self, b / size, transposed, floor / size, progress)
            if transposed:
                refinement.run(TransposedResiduals(self.block, counted=False))
                if not refinement.is_done:
                    refinement.run(TransposedResiduals(self.block, counted=True))
            else:
                refinement.run(Residuals(self.block))
        x, bound, counted = refinement.best
        if not (refinement.is_done or bound <= self.acceptable):
            raise Uncertified
        return x * size, bounds.compound(bound, counted, 2 * UNIT)


class _Refinement:
    """One solve. Each round solves for the residual in units of the solution so far, so that
    small entries become as accurate as large ones. The solution is kept as two floats."""

    def __init__(
        self, iteration: Iteration, b: Reals, transposed: bool, floor: float, progress: Progress
    ) -> None:
        self._iteration, self._b, self._transposed, self._floor = iteration, b, transposed, floor
        self._goal = 0.99 * iteration.rtol - 2 * UNIT  # x is returned as one float
        self._progress, self._steps_taken = progress, 0
        self._high = self._approximate(b, None, max(iteration.rtol / 16, UNIT))
        self._low: Reals | None = None
        self._scale: Reals | float = float(abs(self._high).max())
        self._witness: Reals | None = None
        self.best = self._high, math.inf, 0.0  # x, its certified bound and its counted one

    @property
    def is_done(self) -> bool:
        return self.best[1] <= self._goal

    def run(self, residuals: Residuals) -> None:
        """Refine until the goal is certified, or the residual no longer shrinks."""
        previous = math.inf
        for _ in range(MAX_ROUNDS):
            residual, excess = residuals(self._b, self._high, self._low)
            # A residual within a fraction of b leaves x within the same fraction of itself.
            self._record(float((excess / self._b).max()), residuals)
            if self.is_done:
                return
            size = np.maximum(self._high, self._floor)
            resolved = bool((size > RANGE_PER_ROUND * self._scale).all())
            self._scale = scale = np.maximum(
                np.maximum(abs(self._high), self._floor), RANGE_PER_ROUND * self._scale
            )
            unsettled = float((excess / (scale * self._iteration.block.diagonal)).max())
            stalled = resolved and unsettled > previous / 2
            if resolved and (stalled or unsettled < self._goal / 100):
                self._certify(residuals, excess, size, stalled)
            if self.is_done or stalled or not math.isfinite(unsettled):
                return
            previous = unsettled if resolved else math.inf
            self._add(self._approximate(residual, scale, 1e-6 if resolved else 1e-12))

    def _record(self, bound: float, residuals: Residuals) -> None:
        if 0 <= bound < self.best[1]:
            self.best = np.maximum(self._high, 0), bound, residuals.counted

    def _add(self, step: Reals) -> None:
        pair = Pair.of(self._high) if self._low is None else Pair(self._high, self._low)
        self._high, self._low = pair.plus(step)

    def _certify(self, residuals: Residuals, excess: Reals, size: Reals, stalled: bool) -> None:
        """First with a witness for a residual that is even over the rows. If the excess lies in a
        few rows, that would charge it to all, so the last resort is a witness fitted to it."""
        flows = size * self._iteration.block.diagonal
        if self._witness is None:
            self._witness = self._approximate(flows, size, 0.02 / math.sqrt(len(size)))
        self._record(float((residuals.certify(excess, self._witness) / size).max()), residuals)
        if stalled and not self.is_done and self._goal > 0:
            # A little of the even witness covers the error of the fitted one.
            share = self._goal / 4 / float((self._witness / size).max())
            accuracy = share / math.sqrt(np.square(excess / flows).sum()) / 20
            fitted = self._approximate(excess, size, float(np.clip(accuracy, 1e-11, 1e-2)))
            errors = residuals.certify(excess, fitted + share * self._witness)
            self._record(float((errors / size).max()), residuals)

    def _approximate(self, b: Reals, scale: Reals | None, rtol: float) -> Reals:
        method, steps = self._iteration.method, self._iteration.steps
        x, ended = method.solve(b, self._transposed, scale, rtol, steps, self._report)
        if not ended:
            raise Uncertified
        return x

    def _report(self, steps: int) -> None:
        self._steps_taken += steps
        self._progress.update(self._steps_taken)
