"""`Plan`: a policy as arrays, and the chain of a game that is played by it."""

import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import partial
from typing import Self, cast

import numpy as np

from markovgames.arrays import Indices, Vector, csr
from markovgames.chains.chain import CHANCE, Chain, Choices
from markovgames.chains.choices import BOTH
from markovgames.chains.weights import choose_arithmetic, edge_weights
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import combined, constant, flags, joined, patched
from markovgames.numbers.floats import SMALLEST_NORMAL
from markovgames.questions.posing.query import Query

OPEN, MIXED = -1, -2  # in place of a row: the choice is not made, or is left to chance
OPEN_TO = (-3, -4)  # by seat: where both choose, only the other's mix is fixed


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

    rows: Indices  # by state: the row that it plays, or one of the codes above
    # By row, if any state is mixed: the chance of its action, or 1 if that is not left to chance.
    # Where both players choose this is player 0's action, and a second column has player 1's.
    chances: tuple[Numbers, ...] = ()
    fixes_nothing: bool = False  # whether every choice that matters is known to be open

    def is_like(self, other: "Plan") -> bool:
        """Whether the two are plainly the same."""
        return self.chances is other.chances and np.array_equal(self.rows, other.rows)

    def arithmetic_for(self, query: Query, asked: Arithmetic) -> Arithmetic:
        """The arithmetic that was asked for, with any formulas that mixing brings into the game."""
        if not self.chances or not (query.chain.formulas or any(c.formulas for c in self.chances)):
            return asked
        modulus = asked.modulus if isinstance(asked, Residues) else None
        choose = partial(choose_arithmetic, asked.exact and not modulus, modulus)
        with_chances = (replace(query.chain, weights=column) for column in self.chances)
        inputs = query.original, query.chain, *with_chances
        return choose(*inputs, self.applied(query.chain, choose(*inputs)))

    def applied_to(self, query: Query, arithmetic: Arithmetic) -> Query:
        """The same query of the chain that is left."""
        if not query.chain.choices or self.fixes_nothing:
            return query
        chain = self.applied(query.chain, arithmetic)
        return replace(query, chain=chain, derived_from=query.original)

    def with_row(self, chain: Chain, row: int) -> "Plan":
        """The plan in which a row's state plays that row."""
        state, rows = chain.row_states[row], self.rows.copy()
        rows[state] = row
        own = chain.row_states[: len(self.chances[0]) if self.chances else 0] == state
        return Plan(
            rows, tuple(patched(each, own, constant(1, own.sum())) for each in self.chances)
        )

    def completed(
        self,
        whole: Chain,
        played: Chain,
        chosen: Indices,
        mixes: tuple[Vector, Vector] | None = None,
        arithmetic: Arithmetic = FLOATS,
    ) -> "Plan":
        """The plan for `whole` with its open choices made. `chosen` and `mixes` are as in an
        `Outcome` for `played`, the chain that this plan left."""
        if not whole.choices or not played.choices:
            return self
        first, count = whole.choices.first, len(self.rows)
        places = chosen[:count] - played.choices.first[:count]
        rows = np.where(self.rows == OPEN, first[:count] + places, self.rows)
        if mixes is None and rows.min() >= MIXED:
            return Plan(rows, self.chances)
        owners = whole.row_states[: first[count]]
        both_open = (self.rows == OPEN) & (whole.choices.player[:count] == BOTH) & bool(mixes)
        solved_rows = np.repeat(played.choices.player == BOTH, np.diff(played.choices.first))
        chances = []
        for seat in (0, 1):
            column = self.chances[seat] if seat < len(self.chances) else constant(1, len(owners))
            replying = (self.rows == OPEN_TO[seat])[owners]
            taken = whole.choices.places[seat][: len(owners)] == places[owners]
            column = patched(column, replying, flags(taken[replying]))
            if mixes:
                found = _numbers(mixes[seat][solved_rows], arithmetic)
                column = patched(column, both_open[owners], found)
            chances.append(column)
        return Plan(np.where(both_open | (rows < MIXED), MIXED, rows), tuple(chances))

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
        for column in self.chances:
            kept[: len(column)] &= column.floats != 0
        rows: Indices = np.flatnonzero(kept).astype(csr.INDEX)
        if self.chances:
            joint = _joint_rows(chain, plan, rows)
            order = np.argsort(joint, kind="stable")
            rows, joint = rows[order], joint[order]
        indptr, edges = csr.select_rows(chain.indptr, rows)
        origins = np.repeat(rows, np.diff(indptr))
        result = played.with_edges(indptr, edges, choices=None, origins=origins)
        if self.chances:
            # So that a message about a probability names its action.
            all_open = np.full(len(plan), OPEN)
            named = replace(result, choices=_remaining(chain.choices, all_open, rows))
            weights = _weighed(named, self._chances_of(rows, arithmetic), arithmetic)
            leading = np.diff(joint, prepend=-1) != 0
            indptr, rows = indptr[np.append(leading, True)], rows[leading]
            result = replace(result, indptr=indptr, weights=weights, normalize=True)
        if ((plan < 0) & (plan != MIXED)).any():
            result = replace(result, choices=_remaining(chain.choices, plan, rows))
        return result

    def _chances_of(self, rows: Indices, arithmetic: Arithmetic) -> Numbers:
        """Of playing each of these rows; 1 for those of helpers."""
        entries, one = np.minimum(rows, len(self.chances[0])), constant(1, 1)
        first, *second = (joined(column, one).take(entries) for column in self.chances)
        return _products(first, second[0], arithmetic) if second else first


def _numbers(values: Vector, arithmetic: Arithmetic) -> Numbers:
    if not arithmetic.exact:
        return Numbers(values)
    return Numbers.read(list(map(arithmetic.export, values)), str)


def _joint_rows(chain: Chain, plan: Indices, rows: Indices) -> Indices:
    """A number for each of these rows, which is the same for those that mixing joins."""
    assert chain.choices
    owners = chain.row_states[rows]
    codes, first = plan[owners], chain.choices.first[owners]
    joint = np.where(codes == MIXED, first, rows)
    for seat, code in enumerate(OPEN_TO):
        if (replying := codes == code).any():
            joint = np.where(replying, first + chain.choices.places[seat][rows], joint)
    return joint


class SomeActions(Sequence[Hashable]):
    """The actions of some rows, which are looked up only when they are read.

    Where `seats` has a 0 or a 1, the action is that player's part of a pair.
    """

    def __init__(
        self, actions: Sequence[Hashable], rows: Indices, seats: Indices | None = None
    ) -> None:
        self._actions, self._rows, self._seats = actions, rows, seats

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice) -> Hashable:  # type: ignore[override]
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(len(self))[index]))
        action = self._actions[int(self._rows[index])]
        if self._seats is None or self._seats[index] < 0:
            return action
        return cast(tuple[Hashable, Hashable], action)[self._seats[index]]


def _remaining(choices: Choices, plan: Indices, rows: Indices) -> Choices:
    """The choices that a plan leaves, which has kept these rows."""
    first = np.searchsorted(rows, choices.first).astype(csr.INDEX)
    replying = np.select([plan == code for code in OPEN_TO], [0, 1], CHANCE).astype(np.int8)
    player = np.where(plan == OPEN, choices.player, replying)
    actions = SomeActions(choices.actions, rows, np.repeat(replying, np.diff(first)))
    return Choices(first, player, actions)


def _weighed(chain: Chain, chances: Numbers, arithmetic: Arithmetic) -> Numbers:
    """Each edge's probability, times the chance of its row."""
    weights, rows = chain.weights, csr.row_of_each(chain.indptr)
    if not (_is_exact(weights) and _is_exact(chances)) or chain.normalize:
        weights = Numbers(chain.probabilities / chain.totals[rows])
        tiny = not (weights.floats * chances.floats[rows]).min(initial=1) >= SMALLEST_NORMAL
        if arithmetic.exact or tiny:
            arithmetic = _without_rounding(arithmetic)
            weights = _numbers(edge_weights(chain, arithmetic), arithmetic)
    return _products(weights, chances.take(rows), arithmetic)


def _without_rounding(arithmetic: Arithmetic) -> Arithmetic:
    if not arithmetic.exact:
        return Rationals(literal=True)
    return Rationals() if isinstance(arithmetic, Residues) else arithmetic


def _is_exact(column: Numbers) -> bool:
    """Whether no number was given as a float, nor as a rounded decimal."""
    if column.codes is None or (column.codes < 0).any():
        return False
    return all(type(each) is Fraction or not isinstance(each, Fraction) for each in column.table)


def _products(first: Numbers, second: Numbers, arithmetic: Arithmetic) -> Numbers:
    """Exact if the arithmetic is, or if both columns are: each distinct pair is multiplied once."""
    if _is_exact(first) and _is_exact(second):
        return combined(operator.mul, first, second)
    floats = first.floats * second.floats
    if not arithmetic.exact and floats.min(initial=1) >= SMALLEST_NORMAL:
        return Numbers(floats)
    exact = _without_rounding(arithmetic)
    a, b = (exact.column(each, lambda _: "a policy's chance") for each in (first, second))
    return _numbers(a * b, exact)
