"""Expectations over only those games that end in a given set of states."""

from collections.abc import Callable

import numpy as np

from markovgames.arrays import Mask, Vector, csr
from markovgames.chains.weights import edge_weights
from markovgames.errors import MarkovGamesError
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.floats import HEADROOM, TINY, UNIT
from markovgames.numbers.values import UNDEFINED, Values, either, marked, out_of_range
from markovgames.questions.posing.costs import shares
from markovgames.questions.posing.query import Query
from markovgames.solvers.linear import bounds

IMPOSSIBLE = "the game cannot end in the given states, so there is nothing to condition on"


class Conditioned:
    """With h the chance of ending in `goal`, a total counts only where play ends there if each
    move's amount is weighted by h of the state that it leads to. Divided by h, that is the
    expectation given the goal."""

    def __init__(self, query: Query, goal: Mask, arithmetic: Arithmetic) -> None:
        self._chain, self._arithmetic = query.chain, arithmetic
        self._weights = edge_weights(query.chain, arithmetic)
        self.reach = reach = query.reach(goal)
        self.system = query.system(reach.components, reach.possible, arithmetic)
        self.chance = Values(arithmetic.indicator(reach.certain), 0.0)
        if (reach.possible != reach.certain).any():
            self.chance = self.system.solve(arithmetic.zeros(len(goal)), arithmetic.indicator(goal))
        if query.solver == "lu" and not (self.chance.x[reach.possible] > 0).all():
            raise MarkovGamesError(
                "sparse LU lost the chance of the given states to rounding; use the generic solver"
            )

    def expect(self, amounts: Vector, collect: Callable[[Vector], Values] | None = None) -> Values:
        """The expected total of non-negative amounts on the edges, given the goal.

        `collect` adds up amounts by edge, if that is to stop before play does.
        """
        arithmetic, chance, possible = self._arithmetic, self.chance, self.reach.possible
        if collect is None:
            amounts, collect = shares(self._chain, arithmetic, self._weights, amounts), self._total

        def weighted_by(ahead: Vector) -> Values:
            return collect(arithmetic.multiply(amounts, ahead[self._chain.indices]))

        h = chance.x
        if chance.lost is not None:
            h = np.where(chance.lost, np.maximum(h, TINY), h)
        total = weighted_by(h)
        x = total.x / np.where(possible, h, arithmetic.zeros(1) + arithmetic.one)
        bound = bounds.compound(total.bound, 2 * chance.bound, 6 * arithmetic.unit)
        lost = None
        if x.dtype != object:
            lost = either(total.lost, chance.lost, out_of_range(x) & (total.x != 0))
        if chance.lost is not None:  # a lost chance spoils the totals that it could add to
            error = weighted_by(np.where(chance.lost, chance.underflow, 0.0) * HEADROOM)
            lost = either(lost, ~(error.x <= UNIT * HEADROOM * total.x))
        undefined = marked(~possible, UNDEFINED)
        return Values(x, bound, lost, special=undefined, why_undefined=IMPOSSIBLE)

    def _total(self, gains: Vector) -> Values:
        return self.system.solve(csr.row_sums(self._chain.indptr, gains, self._arithmetic.zero))
