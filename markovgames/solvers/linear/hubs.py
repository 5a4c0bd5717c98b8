"""Long games with no sparse order: iterate between hubs, and eliminate among them.

Iteration fails when play lingers in a few basins for very long. With a hub in each basin, the game
from one call at a hub to the next is short, and iteration certifies it. That leaves a small chain
on the hubs, which holds all the stiffness and is solved without subtraction.

Watch the game only at its k hubs. That is a chain with weights W[h,g], for going from hub h to hub
g next, or out of the component. Each column of W takes one certified iteration on the other states,
where play is short. Its error has two parts, since a chance far below a *floor* is not worth
resolving:

- A relative error e changes each of the k rows, and so costs 2ke.

- An absolute error d in W[h,g] changes every entry of the hubs' inverse G by a relative d G[h,h] /
  P(h to g) at most, to first order, where P(h to g) = G[h,g] / G[g,g] is the chance of ever getting
  from h to g, and 1 for the exit. For let f be a column of G. Its derivative at i is G[i,h] (f[g] -
  f[h]). Play may go from i by way of h, so G[i,h] f[h] <= G[h,h] f[i]; and from h by way of g, so
  f[g] <= f[h] / P(h to g). The sum s of these terms is itself made of three entries of G each, so
  while s <= 1/8 the whole effect is under 2s. Floors are lowered until s <= `rtol` / 8.

The hubs' chain is solved by elimination. A right-hand side then takes two more certified
iterations: one for its share at each hub, and one for the other states given the hubs. All these
maps are non-negative, so their relative errors add. The total aims at `rtol`. It can be larger with
many hubs, as no iteration is asked for less than 1e-11 on their account, or where one can certify
only up to 1,000 times `rtol`.
"""

import dataclasses

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr, threads
from markovgames.numbers.floats import SAFE_MAX, SAFE_MIN, UNIT
from markovgames.progress import Progress
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.basins import without
from markovgames.solvers.linear.bicgstab import Bicgstab, Sweep
from markovgames.solvers.linear.block import Block
from markovgames.solvers.linear.frontal import FrontalFactors
from markovgames.solvers.linear.iterative import Iteration, Uncertified
from markovgames.solvers.linear.tree import Tree

# Chances below a floor are found only to an absolute error. It is lowered where that matters.
FIRST_FLOOR = 1e-15
TIGHTEST = 1e-11  # the least tolerance asked of one iteration, however many hubs share `rtol`
LOOSEST = 1000  # times `rtol`: what is accepted of one that cannot certify its share


class Hubs:
    """A block's equations, reduced to its hubs. "Inner" states are all the others.

    Raises:
        Uncertified: The game between hubs is still too long, or leaves the range of floats.
    """

    work = 0.0  # its underflow is part of what it certifies

    def __init__(self, block: Block, sweep: Sweep, is_hub: Mask, steps: int, rtol: float) -> None:
        self._hubs, self._inner = np.flatnonzero(is_hub), np.flatnonzero(~is_hub)
        n, k = len(block), len(self._hubs)
        inner, inner_sweep = without(block, sweep, is_hub)
        self._rtol = rtol
        self._iteration = Iteration(
            inner,
            Bicgstab(inner, inner_sweep),
            steps,
            max(rtol / (4 * k + 8), min(rtol, TIGHTEST)),
            min(LOOSEST * rtol, 1e-3),
        )
        matrix = csr.as_sparse(block.indptr, block.indices, block.weights, n + 1)
        ends = np.append(self._hubs, n)
        self._outward = matrix[self._hubs][:, self._inner]
        self._inward = matrix[:, ends][self._inner].tocsc()  # to each hub, and out of the block
        self._direct = matrix[self._hubs][:, ends].toarray()
        # Of a sum over the edges of a hub, with their input's rounding.
        arriving = np.bincount(block.indices, minlength=n)[self._hubs]
        self._rounding = UNIT * (int(max(np.diff(block.indptr).max(), arriving.max())) + 4)
        self._visits, self._bound = self._reduce()
        self.nbytes = self._iteration.nbytes + inner.nbytes + 16 * k * k + 8 * n

    def _reduce(self) -> tuple[Reals, float]:
        """The inverse of the hubs' own equations, and a bound on the error of its entries."""
        k = len(self._hubs)
        weights, errors = np.empty((k, k + 1)), np.empty(k + 1)
        floors, due = np.full(k + 1, FIRST_FLOOR), np.arange(k + 1)
        outward = self._outward.sum(axis=1)
        while True:
            weights[:, due], errors[due] = self._arrivals(due, floors)
            visits, rounding = _inverse(weights)
            # An error of 1 in the weight from h to g changes every answer by at most a relative
            # visits[h, h] / (the chance of getting from h to g).
            own = np.diag(visits)
            chances = np.column_stack([visits / own, np.ones(k)])
            effects = (errors * floors + SAFE_MIN * UNIT) * ((outward * own) @ (1 / chances))
            effects += SAFE_MIN * UNIT * (own @ (1 / chances))  # of underflow
            excess = effects / (self._rtol / (8 * k + 8))
            due = np.flatnonzero(~(excess <= 1))
            if not len(due):
                each_row = 2 * (errors.max() + 2 * self._rounding)
                return visits, bounds.compound(k * each_row, 2 * effects.sum(), rounding)
            floors[due] = _lowered(floors[due], excess[due])

    def _arrivals(self, ends: Indices, floors: Reals) -> tuple[Reals, Reals]:
        """The weight with which each hub next arrives at each of `ends`, and each end's bound."""
        finished: list[int] = []
        with Progress("iterating between hubs", len(ends)) as progress:

            def column(end: int) -> tuple[Reals, float]:
                b = self._inward[:, [end]].toarray().ravel()
                chances, error = self._iteration.solve(b, False, floors[end])
                finished.append(end)
                progress.update(len(finished))
                return self._direct[:, end] + self._outward @ chances, error

            columns, errors = zip(*threads.in_parallel(column, ends.tolist()))
        return np.column_stack(columns), np.array(errors)

    def solve(self, b: Reals, transposed: bool) -> tuple[Reals, float]:
        """As `BlockSolver.solve`: first for the hubs, then for the inner states given those."""
        x = np.empty(len(b))
        x[self._hubs], hub_error = self._at_hubs(b, transposed)
        from_hubs = self._outward.T if transposed else self._inward[:, :-1]
        inner_b = b[self._inner] + from_hubs @ x[self._hubs]
        last = dataclasses.replace(self._iteration, rtol=self._rtol / 4)
        x[self._inner], inner_error = last.solve(inner_b, transposed)
        if not SAFE_MIN < x.min() <= x.max() < SAFE_MAX:
            raise Uncertified
        return x, bounds.compound(self._bound, hub_error, inner_error, 2 * self._rounding)

    def _at_hubs(self, b: Reals, transposed: bool) -> tuple[Reals, float]:
        """Each hub is credited with the part of b that falls between it and the next call."""
        to_hubs = self._inward[:, :-1].T if transposed else self._outward
        visits = self._visits.T if transposed else self._visits
        iteration = dataclasses.replace(self._iteration, rtol=self._rtol / 8)
        floor = FIRST_FLOOR * float(b.max())
        while True:
            between, error = iteration.solve(b[self._inner], transposed, floor)
            x = visits @ (b[self._hubs] + to_hubs @ between)
            absolute = error * floor * to_hubs.sum(axis=1) + SAFE_MIN * UNIT
            effect = float((visits @ absolute / x).max())
            if effect <= self._rtol / 8:
                return x, error + effect + UNIT * len(x)
            floor = float(_lowered(np.array(floor), np.array(8 * effect / self._rtol)))


def _lowered(floors: Reals, excess: Reals) -> Reals:
    """New floors for errors that are `excess` times too large. If that is unknown or vast, a
    chance that matters has not been seen yet."""
    if not (floors > 2 * SAFE_MIN).all():
        raise Uncertified
    factor = np.fmax(0.01 / excess, np.minimum(floors, FIRST_FLOOR))
    return np.maximum(floors * factor, SAFE_MIN)


def _inverse(weights: Reals) -> tuple[Reals, float]:
    """(D - A)^-1 for a dense block with these weights off its diagonal, and its bound."""
    k = len(weights)
    rows, columns = np.nonzero(~np.eye(k, k + 1, dtype=bool))
    block = Block(csr.offsets(np.full(k, k)), columns.astype(csr.INDEX), weights[rows, columns])
    factors = FrontalFactors(block, Tree.dense(k))
    solved, errors = zip(*(factors.solve(unit, False) for unit in np.eye(k)))
    return np.column_stack(solved), errors[0]
