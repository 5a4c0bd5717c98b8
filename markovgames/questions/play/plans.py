"""`Plan`: a policy as arrays, and the chain of a game that is played by it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import partial
from typing import Self

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import CHANCE, Chain, Choices
from markovgames.chains.weights import choose_arithmetic, edge_weights
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import SMALLEST_NORMAL
from markovgames.questions.posing.query import Query
from markovgames.rules.states import states_at

OPEN, MIXED = -1, -2  # in place of a row: the choice is not made, or is left to chance


@dataclass(frozen=True, eq=False, repr=False)
class PlayedChain(Chain):
    """The chain of a game under a policy, which remembers the action behind each move."""

    offered: Choices | None = None  # in the game as it was
    origins: Indices | None = None  # by edge, its row in that game

    def action_of(self, edge: int) -> tuple[int, Hashable] | None:
        """Who chose this move and by which action; None if it is chance's."""
        if self.offered is None or self.origins is None or edge >= len(self.origins):
            return None
        row = int(self.origins[edge])
        player = int(self.offered.player[csr.row_of(self.offered.first, row)])
        return None if player == CHANCE else (player, self.offered.actions[row])

    def with_edges(self, indptr: Indices, edges: Indices, **changes: object) -> Self:
        """As for any chain. Moves that were added since, such as a start's, have no action."""
        known = self.origins is not None and len(self.origins) == len(self.indices)
        origins = self.origins[edges] if known else None  # type: ignore[index]
        return super().with_edges(indptr, edges, **{"origins": origins, **changes})


@dataclass(frozen=True)
class Plan:
    """What a policy does, for a chain's states or for the first of them.

    Any further states are helpers, which have a single row.
    """

    rows: Indices  # by state: the row that it plays, or OPEN, or MIXED
    chances: Numbers | None = None  # by row, if any state is MIXED; 1 in the other states
    fixes_nothing: bool = False  # whether every choice that matters is known to be open

    def is_like(self, other: "Plan") -> bool:
        """Whether the two are plainly the same."""
        return self.chances is other.chances and np.array_equal(self.rows, other.rows)

    def arithmetic_for(self, query: Query, asked: Arithmetic) -> Arithmetic:
        """The arithmetic that was asked for, with any formulas that mixing brings into the game."""
        if not self.chances or not (self.chances.formulas or query.chain.formulas):
            return asked
        modulus = asked.modulus if isinstance(asked, Residues) else None
        choose = partial(choose_arithmetic, asked.exact and not modulus, modulus)
        inputs = query.original, query.chain, replace(query.chain, weights=self.chances)
        return choose(*inputs, self.applied(query.chain, choose(*inputs)))

    def applied_to(self, query: Query, arithmetic: Arithmetic) -> Query:
        """The same query of the chain that is left."""
        if not query.chain.choices or self.fixes_nothing:
            return query
        chain = self.applied(query.chain, arithmetic)
        return replace(query, chain=chain, derived_from=query.original)

    def completed(self, whole: Chain, played: Chain, chosen: Indices) -> "Plan":
        """The plan for `whole` with its open choices made: `chosen` gives each state's row of
        `played`, the chain that this plan left."""
        if not whole.choices or not played.choices:
            return self
        count = len(self.rows)
        rows = chosen[:count]
        if played.choices.first is not whole.choices.first:
            rows = rows + (whole.choices.first[:count] - played.choices.first[:count])
        return Plan(np.where(self.rows == OPEN, rows, self.rows), self.chances)

    def applied(self, chain: Chain, arithmetic: Arithmetic = FLOATS) -> PlayedChain:
        """The chain that is left. States keep their numbers, and open choices stay choices.

        A mixed state gets one row, with the moves of all its actions. Their chances are exact
        if the `arithmetic` is, or if the numbers were given so.
        """
        members = {each.name: getattr(chain, each.name) for each in fields(Chain) if each.init}
        played = PlayedChain(**members, offered=chain.choices)
        if not chain.choices:
            return played
        first = chain.choices.first
        plan = np.append(self.rows, first[len(self.rows) : -1])
        kept = np.repeat(plan < 0, np.diff(first))
        kept[plan[plan >= 0]] = True
        if self.chances:
            kept[: len(self.chances)] &= self.chances.floats != 0
        rows: Indices = np.flatnonzero(kept).astype(csr.INDEX)
        indptr, edges = csr.select_rows(chain.indptr, rows)
        origins = np.repeat(rows, np.diff(indptr))
        result = played.with_edges(indptr, edges, choices=None, origins=origins)
        if self.chances:
            # So that a message about a probability names its action.
            named = _remaining(chain.choices, chain.choices.player != CHANCE, rows)
            entries = np.minimum(rows, len(self.chances))
            weights = _weighed(replace(result, choices=named), self.chances, entries, arithmetic)
            owners = chain.row_states[rows]
            leading = (plan[owners] != MIXED) | (np.diff(owners, prepend=-1) != 0)
            indptr, rows = indptr[np.append(leading, True)], rows[leading]
            result = replace(result, indptr=indptr, weights=weights, normalize=True)
        if (plan == OPEN).any():
            result = replace(result, choices=_remaining(chain.choices, plan == OPEN, rows))
        return result


class SomeActions(Sequence[Hashable]):
    """The actions of some rows, which are looked up only when they are read."""

    def __init__(self, actions: Sequence[Hashable], rows: Indices) -> None:
        self._actions, self._rows = actions, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice) -> Hashable:  # type: ignore[override]
        if isinstance(index, slice):
            return tuple(states_at(self._actions, self._rows[index]))
        return self._actions[int(self._rows[index])]


def _remaining(choices: Choices, still_open: Mask, rows: Indices) -> Choices:
    first = np.searchsorted(rows, choices.first).astype(csr.INDEX)
    player = np.where(still_open, choices.player, CHANCE).astype(choices.player.dtype)
    return Choices(first, player, SomeActions(choices.actions, rows))


def _weighed(chain: Chain, chances: Numbers, entries: Indices, arithmetic: Arithmetic) -> Numbers:
    """Each edge's probability, times the chance that `entries` gives its row; 1 past the last."""
    lengths, weights = np.diff(chain.indptr), chain.weights
    if _is_exact(weights) and _is_exact(chances) and not chain.normalize:
        return _products(weights, chances, np.repeat(entries, lengths))
    if not arithmetic.exact:
        factors = np.append(chances.floats, 1.0)[entries]
        products = (
            chain.probabilities * np.repeat(factors, lengths) / np.repeat(chain.totals, lengths)
        )
        if products.min(initial=1) >= SMALLEST_NORMAL:
            return Numbers(products)
        arithmetic = Rationals(literal=True)
    arithmetic = Rationals() if isinstance(arithmetic, Residues) else arithmetic
    factors = np.append(arithmetic.column(chances, lambda _: "a policy's chance"), arithmetic.one)
    products = edge_weights(chain, arithmetic) * np.repeat(factors[entries], lengths)
    return Numbers.read(list(map(arithmetic.export, products)), str)


def _is_exact(column: Numbers) -> bool:
    """Whether no number was given as a float, nor as a rounded decimal."""
    if column.codes is None or (column.codes < 0).any():
        return False
    return all(type(each) is Fraction or not isinstance(each, Fraction) for each in column.table)


def _products(weights: Numbers, chances: Numbers, entries: Indices) -> Numbers:
    """For exact columns. Each distinct pair of numbers is multiplied once."""
    assert weights.codes is not None and chances.codes is not None
    factors = [*chances.table, 1]
    codes = np.append(chances.codes, len(chances.table))[entries]
    keys = weights.codes.astype(np.int64) * len(factors) + codes
    pairs, kinds = np.unique(keys, return_inverse=True)
    products = [
        weights.table[k // len(factors)] * factors[k % len(factors)] for k in pairs.tolist()
    ]
    return Numbers.read(products, str).take(kinds)
