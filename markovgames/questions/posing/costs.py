"""What moves add up, time or a reward, as the right-hand side of a system."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import compress

import numpy as np

from markovgames.arrays import Mask, Vector, csr
from markovgames.chains.chain import Chain
from markovgames.chains.weights import row_totals
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers.arithmetic import Arithmetic, Floats
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.floats import SMALLEST_NORMAL
from markovgames.numbers.reading import to_float
from markovgames.rules.states import is_hashable


@dataclass(frozen=True)
class Cost:
    """What each move adds up: time or a reward, from edges and from the states that they leave."""

    chain: Chain
    name: str
    on_edges: Numbers | None
    on_states: Numbers | None

    @classmethod
    def reward(cls, chain: Chain, name: str) -> "Cost":
        if not is_hashable(name):
            raise MarkovGamesError(f"reward is the name of one reward, not {show(name)}")
        if name == "duration":
            return cls.time(chain)
        cost = cls(chain, name, chain.rewards.get(name), chain.state_rewards.get(name))
        if name in chain.unusable:
            raise MarkovGamesError(chain.unusable[name])
        at_endings = name == "payoff" and chain.payoff is not None
        if cost.on_states is not None:
            paid = cost.on_states.floats != 0
            at_endings = bool(paid.any() and not (paid & ~chain.terminal).any())
        if cost.on_edges is None and at_endings:
            raise MarkovGamesError(
                f"{show(name)} is found only on terminal states, from which no step is taken; "
                "call the attribute payoff, and ask optimal_play(model).value for its expectation"
            )
        if cost.on_edges is None and cost.on_states is None:
            if not len(chain.indices):  # rules that are over at once never name their rewards
                return cls(chain, name, Numbers(np.zeros(0)), None)
            raise unknown("reward", name, {*chain.rewards, *chain.state_rewards})
        return cost

    @classmethod
    def time(cls, chain: Chain) -> "Cost":
        return cls(chain, "duration", chain.duration, None)

    def by_row(self, arithmetic: Arithmetic, weights: Vector, sign: int = 1) -> Vector:
        """The expected gain (sign 1) or loss (sign -1) of each row's move, as a non-negative
        number. A formula counts as a gain."""
        chain = self.chain
        if self.on_edges is None and self.on_states is None and sign > 0:  # each move takes 1
            return row_totals(chain, arithmetic)
        total = arithmetic.zeros(len(chain.indptr) - 1)
        if self.on_edges is not None and not (sign < 0 <= self.on_edges.floats.min(initial=0)):
            amounts = part(arithmetic, self.on_edges, sign, self._on_edge)
            gains = shares(chain, arithmetic, weights, amounts)
            total = csr.row_sums(chain.indptr, gains, arithmetic.zero)
        if self.on_states is not None:
            amounts = part(arithmetic, self.on_states, sign, self._on_state)[chain.row_states]
            total = total + arithmetic.multiply(row_totals(chain, arithmetic), amounts)
        return total

    def signs(self) -> tuple[Mask, Mask]:
        """The rows on which something may be gained, and those on which something may be lost."""
        chain = self.chain
        gains = np.full(len(chain.indptr) - 1, self.on_edges is None and self.on_states is None)
        losses = np.zeros(len(gains), bool)
        if self.on_edges is not None:
            gains |= _rows_with(chain, ~(self.on_edges.floats <= 0))
            losses |= _rows_with(chain, ~(self.on_edges.floats >= 0))
        if self.on_states is not None:
            gains |= ~(self.on_states.floats <= 0)[chain.row_states]
            losses |= ~(self.on_states.floats >= 0)[chain.row_states]
        return gains, losses

    def by_edge(self, arithmetic: Arithmetic, sign: int = 1) -> Vector:
        """The gain (sign 1) or loss (sign -1) on each edge, with that of the state it leaves."""
        chain = self.chain
        if self.on_edges is None and self.on_states is None:
            return arithmetic.indicator(np.full(len(chain.indices), sign > 0))
        amounts = arithmetic.zeros(len(chain.indices))
        if self.on_edges is not None:
            amounts = part(arithmetic, self.on_edges, sign, self._on_edge)
        if self.on_states is not None:
            by_state = part(arithmetic, self.on_states, sign, self._on_state)
            amounts = amounts + np.repeat(by_state, np.diff(chain.state_indptr))
        return amounts

    def _on_edge(self, edge: int) -> str:
        return f"the {self.name} of {self.chain.describe_edge(edge)}"

    def _on_state(self, state: int) -> str:
        return f"the {self.name} of state {show(self.chain.states[state])}"


def _rows_with(chain: Chain, edges: Mask) -> Mask:
    """The rows that have any of these edges. Most rewards are paid on few."""
    if 10 * np.count_nonzero(edges) > len(edges):
        return csr.row_any(chain.indptr, edges)
    rows = np.zeros(len(chain.indptr) - 1, bool)
    marked = np.flatnonzero(edges).astype(chain.indptr.dtype)
    rows[np.searchsorted(chain.indptr, marked, side="right") - 1] = True
    return rows


def shares(chain: Chain, arithmetic: Arithmetic, weights: Vector, amounts: Vector) -> Vector:
    """Each edge's probability times its amount. A probability that floats hold only roughly is
    multiplied as it was given, since a large amount would enlarge its error."""
    products = arithmetic.multiply(weights, amounts)
    if not isinstance(arithmetic, Floats) or weights.min(initial=1) >= SMALLEST_NORMAL:
        return products
    rough = (weights < SMALLEST_NORMAL) & (amounts > 1) & (amounts < np.inf)
    for row in np.flatnonzero(csr.row_any(chain.indptr, rough)):
        edges = np.arange(*chain.indptr[row : row + 2])
        given = [Fraction(weight) for weight in chain.weights.take(edges).tolist()]
        total = sum(given) if chain.normalize else 1
        for edge, weight in compress(zip(edges, given), rough[edges]):
            products[edge] = to_float(weight / total * Fraction(amounts[edge]))
    return products


def part(arithmetic: Arithmetic, numbers: Numbers, sign: int, where: Where) -> Vector:
    """The positive or the negative part of a column, as `Cost.by_row` splits it."""
    values = arithmetic.column(numbers, where)
    if sign > 0 and numbers.floats.min(initial=0) >= 0:
        return values
    with_sign = (numbers.floats < 0) == (sign < 0)
    return np.where(with_sign, values if sign > 0 else -values, arithmetic.zeros(1))
