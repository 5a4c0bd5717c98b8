"""From a block's positions to gates: what its step is worth, given what its exits are worth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np

from markovgames.arrays import csr
from markovgames.numbers.floats import UNIT
from markovgames.programs.program import FALSE, TRUE, Amount, Block, Edge, Node, Program, Row
from markovgames.solvers.circuits import gates
from markovgames.solvers.circuits.gates import MARGIN, Gate, Gates, Unsuitable
from markovgames.solvers.graph.structure import Components, analyse

CHANCE, BOTH = -1, -2  # as a position's player


@dataclass(frozen=True)
class Aim:
    """What player 0 plays for, and player 1 against, besides what is paid where play stops."""

    maximize: bool = True
    reward: str | None = None  # that is added up
    time: bool = False  # whether durations are added up instead
    must_end: bool = False  # whether play that never ends is worth +inf, or adds nothing more
    discount: Fraction = Fraction(1)
    random_seats: tuple[int, ...] = ()  # who pick evenly among their actions

    def amount_of(self, edge: Edge) -> Amount | None:
        if self.time:
            return edge.duration
        return dict(edge.rewards).get(self.reward) if self.reward else None


class Step:
    """A block as gates. These read the listed nodes, of which the guards are 1 or something else.

    Attributes:
        may_lose: Whether a move may pay less than 0.
        is_opposed: Whether player 1 may have a choice.
        has_cycle: Whether some positions lead back to each other.
    """

    def __init__(self, program: Program, block: Block, aim: Aim) -> None:
        self.block, self.gates = block, Gates()
        self.guards: dict[Node, int] = {TRUE: 0}
        self.numbers: dict[Node, int] = {}
        self.may_lose = self.is_opposed = self.has_cycle = False
        self._program, self._aim = program, aim
        self._positions: dict[int, int] = {}  # the gate of each
        self._rows: dict[int, int] = {}  # by the identity of their edges, and then by value
        self._choosers: dict[Node, list[Node]] = {}
        self._outcomes: dict[tuple[int, Amount | None, Amount], int] = {}
        order, starts = self.components.order.tolist(), self.components.starts.tolist()
        for begin, end in pairwise(starts):
            self._lower_component(order[begin:end])
        self.result = self._positions[0]

    def gate_of_position(self, position: int) -> int:
        return self._positions[position]

    def gate_of_row(self, row: Row) -> int:
        if id(row.edges) not in self._rows:
            self._rows[id(row.edges)] = self._lower_row(row)
        return self._rows[id(row.edges)]

    @cached_property
    def components(self) -> Components:
        """Of the positions."""
        indptr = csr.offsets(np.array([len(each) for each in self._targets]))
        indices = np.array([target for each in self._targets for target in each], csr.INDEX)
        return analyse(indptr, indices, np.zeros(len(self._targets), bool), root=0)[0]

    @cached_property
    def _targets(self) -> list[set[int]]:
        """The positions that each position leads to."""
        return [
            {edge.target for row in position.rows for edge in row.edges if edge.target >= 0}
            for position in self.block.positions
        ]

    def _lower_component(self, members: list[int]) -> None:
        """Where positions lead back, their worth is assumed, and corrected until it is right."""
        if len(members) == 1 and members[0] not in self._targets[members[0]]:
            self._positions[members[0]] = self._lower_position(members[0])
            return
        assumed: dict[int, int] = {}
        waiting, self.has_cycle = set(members), True
        for member in members:
            for target in sorted(self._targets[member] & waiting - assumed.keys()):
                assumed[target] = self.gates.append(Gate(gates.ASSUME))
            waiting.remove(member)
        self._positions |= assumed
        begin = len(self.gates.all)
        for member in members:
            self._positions[member] = self._lower_position(member)
        for member, gate in assumed.items():
            reached = self._guard(self.block.positions[member].reached)
            self.gates.append(Gate(gates.SETTLE, (gate, self._positions[member]), guard=reached))
        self.gates.append(Gate(gates.REPEAT, detail=begin))

    def _lower_position(self, number: int) -> int:
        _, player, rows, reached = self.block.positions[number]
        rows = tuple(row for row in rows if row.guard != FALSE)
        if len(rows) <= 1:
            return self.gate_of_row(rows[0]) if rows else self.gates.zero
        if player not in self._choosers:  # where nobody chooses, any seat takes the one live row
            nodes = self._program.alternatives(player)
            self._choosers[player] = [n for n in nodes if self._program.constant(n) != CHANCE]
        if not (choosers := self._choosers[player]):
            return self._live_row(self.gate_of_row(rows[0]), rows[1:])
        player = choosers[0] if len(choosers) == 1 else player
        if (seat := self._program.constant(player)) == BOTH:
            matrix = self._matrix([row for row in rows if row.pair], reached)
            return self._live_row(matrix, [row for row in rows if not row.pair])
        self.is_opposed |= seat != 0

        def played_by(seat: int) -> int:
            return self._mean(rows) if seat in self._aim.random_seats else self._best(player, rows)

        if seat is not None:
            self._guard(player)  # so that a third player is noticed
            return played_by(seat)
        return self.gates.pick(self._guard(player), played_by(1), played_by(0))

    def _live_row(self, gate: int, rows: Sequence[Row]) -> int:
        """The one of these rows that is live, or else the gate."""
        for row in rows:
            gate = self._guarded(row.guard, self.gate_of_row(row), gate)
        return gate

    def _best(self, player: Node, rows: Sequence[Row]) -> int:
        options = {self.gate_of_row(row) for row in rows if row.guard == TRUE}
        if guarded := [row for row in rows if row.guard != TRUE]:
            worst = self._worst_for(player)
            sure = frozenset(options)
            for row in guarded:
                if (gate := self.gate_of_row(row)) not in sure:
                    options.add(self._guarded(row.guard, gate, worst))
        return self.gates.best(self._guard(player), frozenset(options))

    def _worst_for(self, player: Node) -> int:
        worst = -math.inf if self._aim.maximize else math.inf
        first, second = (Gate(gates.FILL, weights=(each, -each)) for each in (worst, -worst))
        if (seat := self._program.constant(player)) is not None:
            return self.gates.add(second if seat else first)
        return self.gates.pick(self._guard(player), self.gates.add(second), self.gates.add(first))

    def _mean(self, rows: Sequence[Row]) -> int:
        zero, one = self.gates.zero, self.gates.plain(1.0)
        if all(row.guard == TRUE for row in rows):
            return self.gates.sum([(self.gate_of_row(row), 1 / len(rows)) for row in rows])
        worths = [(self._guarded(row.guard, self.gate_of_row(row), zero), 1.0) for row in rows]
        count = self.gates.sum([(self._guarded(row.guard, one, zero), 1.0) for row in rows], 0.0)
        return self.gates.add(Gate(gates.OVER, (self.gates.sum(worths), count)))

    def _matrix(self, rows: Sequence[Row], reached: Node) -> int:
        if self._aim.random_seats:
            raise Unsuitable("a player picks at random where both choose at once")
        self.is_opposed = True
        entries = [
            Gate(gates.ENTRY, (self.gate_of_row(row),), row.pair or (), self._guard(row.guard))
            for row in rows
        ]
        listed = tuple(map(self.gates.append, entries))
        matrix = Gate(gates.MATRIX, listed, guard=self._guard(reached), detail=len(listed))
        return self.gates.append(matrix)

    def _lower_row(self, row: Row) -> int:
        edges = [edge for edge in row.edges if edge.guard != FALSE]
        chances = [self._program.constant_float(edge.chance.value) for edge in edges]
        if len(edges) == 1:
            return self._outcome(edges[0])
        known = [each for each, edge in zip(chances, edges) if each and edge.guard == TRUE]
        if len(known) == len(edges):
            total = math.fsum(known)
            return self.gates.sum([(self._outcome(e), p / total) for e, p in zip(edges, known)])
        by_chance: dict[Node, list[tuple[int, float]]] = {}
        for edge in edges:
            outcome = self._guarded(edge.guard, self._outcome(edge), self.gates.zero)
            by_chance.setdefault(edge.chance.value, []).append((outcome, 1.0))
        gate = self.gates.sum([term for each in by_chance.items() for term in self._times(*each)])
        is_exact = all(edge.chance.exact != FALSE for edge in edges)
        if is_exact and self._program.constant_float(row.total) == 1:
            return gate
        margin = MARGIN + 2 * len(edges) * UNIT  # the total was added up in floats
        return self.gates.add(Gate(gates.OVER, (gate, self._number(row.total)), margin=margin))

    def _times(self, chance: Node, terms: list[tuple[int, float]]) -> list[tuple[int, float]]:
        if (known := self._program.constant_float(chance)) is not None:
            return [(gate, known) for gate, _ in terms]
        return [
            (self.gates.add(Gate(gates.TIMES, (self.gates.sum(terms), self._number(chance)))), 1)
        ]

    def _outcome(self, edge: Edge) -> int:
        """What the edge pays, and what follows it."""
        if edge.target >= 0:
            ahead = self._positions[edge.target]
        else:
            ahead = self.gates.add(Gate(gates.LOAD, detail=~edge.target))
        amount = self._aim.amount_of(edge)
        if amount is None and self._aim.discount == 1:
            return ahead
        key = ahead, amount, edge.duration
        if key not in self._outcomes:
            paid = self.gates.zero if amount is None else self._paid(amount.value)
            self._outcomes[key] = self.gates.sum([(paid, 1.0), (ahead, self._discount(edge))])
        return self._outcomes[key]

    def _paid(self, node: Node) -> int:
        known = self._program.constant_float(node)
        self.may_lose |= not self._aim.time and (known is None or known < 0)
        if known is not None:
            return self.gates.amount(known)
        sign = self.gates.add(Gate(gates.FILL, weights=(1.0, -1.0)))
        return self.gates.add(Gate(gates.TIMES, (sign, self._number(node))))

    def _discount(self, edge: Edge) -> float:
        if self._aim.discount == 1:
            return 1.0
        duration = self._program.constant_float(edge.duration.value)
        if duration is None or not duration.is_integer() or duration > 1000:
            raise Unsuitable("it is discounted over durations that are not small, fixed and whole")
        power = self._aim.discount ** int(duration)
        return max(float(power), gates.FLOOR) if power else 0.0

    def _guarded(self, node: Node, gate: int, otherwise: int) -> int:
        return gate if node == TRUE else self.gates.pick(self._guard(node), gate, otherwise)

    def _guard(self, node: Node) -> int:
        return self.guards.setdefault(node, len(self.guards))

    def _number(self, node: Node) -> int:
        row = self.numbers.setdefault(node, len(self.numbers))
        return self.gates.add(Gate(gates.NUMBER, detail=row))
