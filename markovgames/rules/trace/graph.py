"""The nodes of a program as it is being traced, and their values in a few sample states."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.objects import Objects
from markovgames.programs.operations import LIMIT, ON_ARRAYS, Op, bits_of
from markovgames.programs.program import FALSE, TRUE, Expression, Node, needed_for
from markovgames.programs.tables import Tables
from markovgames.rules.trace.signals import Restart
from markovgames.rules.trace.values import Symbol, Value

_SYMMETRIC = {Op.ADD, Op.MULTIPLY, Op.AND, Op.OR, Op.XOR, Op.EQUAL, Op.MIN, Op.MAX}
_MAY_WARN = {Op.QUOTIENT, Op.REMAINDER, *(op for op in Op if op >= Op.FLOOR)}  # and those on floats


@dataclass
class Tabulated:
    """A call with some parts left open. It has a table for each kind of result."""

    compute: Callable[[Sequence[int]], Value]
    tables: dict[type, int] = field(default_factory=dict)
    results: dict[tuple[int, ...], Value] = field(default_factory=dict)  # for sample states


class Graph:
    """Equal expressions are one node, and what can be worked out at once is."""

    def __init__(self, ordered_sets: bool) -> None:
        self.objects = Objects(ordered_sets)
        self.tables = Tables(self.objects)
        self.first_equal = self.objects.first_equal  # one object, so that its uses share a table
        self.functions: dict[Hashable, Tabulated] = {}  # by the signature of their template
        self.members: dict[Node, Node] = {}  # the items of one set, which are known to differ
        self.unordered: set[Node] = set()
        self._negations = {FALSE: TRUE, TRUE: FALSE}
        self.nodes: list[Expression] = []
        self._known: dict[tuple[Op, tuple[Node, ...], int], Node] = {}
        self._symbols: dict[tuple[Node, type], Symbol] = {}
        self.constant(FALSE), self.constant(TRUE)
        self.look_at(np.zeros((0, 1), np.int64))

    def node(self, op: Op, *operands: Node, detail: int = 0) -> Node:
        if op in _SYMMETRIC and operands[0] > operands[1]:
            operands = operands[::-1]
        if (node := self._known.get(key := (op, operands, detail))) is None:
            node = self._known[key] = len(self.nodes)
            self.nodes.append(Expression(*key))
        return node

    def constant(self, value: int) -> Node:
        return self.node(Op.CONSTANT, detail=value)

    def known_value(self, node: Node) -> int | None:
        op, _, value = self.nodes[node]
        return value if op is Op.CONSTANT else None

    def negated(self, guard: Node) -> Node:
        if (node := self._negations.get(guard)) is None:
            node = self._negations[guard] = self.node(Op.XOR, TRUE, guard)
            self._negations[node] = guard
        return node

    def both(self, a: Node, b: Node) -> Node:
        a, b = (a, b) if a < b else (b, a)
        if a <= TRUE or a == b:
            return b if a else FALSE
        if self._negations.get(a) == b:
            return FALSE
        node = self.node(Op.AND, a, b)
        if a in self.unordered or b in self.unordered:
            self.unordered.add(node)
        return node

    def in_no_order(self, guard: Node) -> Node:
        """An equal guard, for an item of a set, whose place among the others is not known."""
        self.unordered.add(node := self.node(Op.MIN, guard, TRUE))
        return node

    def require_order(self, *guards: Node) -> None:
        """Call this where the order of the items with these guards matters."""
        if self.unordered and not self.unordered.isdisjoint(guards):
            raise Restart(ordered_sets=True)

    def either(self, a: Node, b: Node) -> Node:
        a, b = (a, b) if a < b else (b, a)
        if a <= TRUE or a == b:
            return TRUE if a == TRUE else b
        op, operands, _ = self.nodes[b]
        if a in operands and op in (Op.OR, Op.AND):
            return b if op is Op.OR else a
        return TRUE if self._negations.get(a) == b else self.node(Op.OR, a, b)

    def select(self, guard: Node, a: Node, b: Node) -> Node:
        if guard <= TRUE or a == b:
            return a if guard else b
        if (a, b) == (TRUE, FALSE):
            return guard
        if self._negations.get(guard, guard) < guard:
            return self.select(self._negations[guard], b, a)
        return self.negated(guard) if (b, a) == (TRUE, FALSE) else self.node(Op.SELECT, guard, a, b)

    def select_guard(self, guard: Node, a: Node, b: Node) -> Node:
        """As `select`, among guards."""
        if a == b or min(a, b) > TRUE:
            return self.select(guard, a, b)
        if b <= TRUE:
            return self.either(self.negated(guard), a) if b else self.both(guard, a)
        return self.either(guard, b) if a else self.both(self.negated(guard), b)

    def equal(self, a: Node, b: Node) -> Node:
        if a == b:
            return TRUE
        differ = self.known_value(a) is not None and self.known_value(b) is not None
        return FALSE if differ else self.node(Op.EQUAL, a, b)

    def less(self, a: Node, b: Node) -> Node:
        x, y = self.known_value(a), self.known_value(b)
        if x is not None and y is not None:
            return int(x < y)
        return FALSE if a == b else self.node(Op.LESS, a, b)

    def extreme(self, op: Op, a: Node, b: Node) -> Node:
        """The `Op.MIN` or the `Op.MAX` of two whole numbers."""
        if a == b or None not in (self.known_value(a), self.known_value(b)):
            return a if (op is Op.MIN) == self.less(a, b) else b
        return self.node(op, a, b)

    def add(self, a: Node, b: Node) -> Node:
        """Constants are gathered, so that `(x + 1) + 2` is the same node as `x + 3`."""
        a, b = (b, a) if self.known_value(a) is not None else (a, b)
        if (amount := self.known_value(b)) is None:
            return self.node(Op.ADD, a, b)
        op, operands, detail = self.nodes[a]
        if op is Op.CONSTANT and abs(detail + amount) < LIMIT:
            return self.constant(detail + amount)
        for inner, other in (operands, operands[::-1]) if op is Op.ADD else ():
            if (more := self.known_value(other)) is not None and abs(more + amount) < LIMIT:
                a, amount = inner, amount + more
                break
        return self.node(Op.ADD, a, self.constant(amount)) if amount else a

    def value(self, node: Node, kind: type) -> Value:
        """The node as a value of the rules: a plain one if it is constant."""
        if (number := self.known_value(node)) is not None:
            return self.decoded(number, kind)
        return self._symbols.setdefault((node, kind), Symbol(node, kind))

    def decoded(self, number: int, kind: type) -> Value:
        return self.objects.reader(kind)(number)

    def node_of(self, value: Value, kind: type) -> Node:
        """The reverse of `value`."""
        if type(value) is Symbol:
            return value.node
        if kind is frozenset:
            return self.constant(self.objects.bits_of(value) or 0)
        if kind is object:
            return self.constant(self.objects.number(value, shared=True))
        return self.constant(bits_of(value) if kind is float else int(value))

    def look_at(self, samples: Indices) -> None:
        """From now on the sample states are these, given as a row for each slot."""
        self._samples, self.width = samples, len(samples) // 2
        self._values: dict[Node, Indices] = {}
        self._lanes = {FALSE: 0, TRUE: (1 << samples.shape[1]) - 1}

    def samples(self, node: Node) -> Indices:
        """The node's value in each sample state."""
        if node not in self._values:
            for each in needed_for(self.nodes, [node], known=self._values):
                self._values[each] = self._evaluate(self.nodes[each])
        return self._values[node]

    def lanes(self, guard: Node) -> int:
        """A bit for each sample state in which the guard is true."""
        if (bits := self._lanes.get(guard)) is None:
            packed = np.packbits(self.samples(guard), bitorder="little")
            bits = self._lanes[guard] = int.from_bytes(packed.tobytes(), "little")
        return bits

    def _evaluate(self, expression: Expression) -> Indices:
        op, operands, detail = expression
        if op is Op.CONSTANT:
            return np.full(self._samples.shape[1], detail)
        if op is Op.SLOT:
            return self._samples[detail]
        columns = [self._values[each] for each in operands]
        if op in _MAY_WARN:
            with np.errstate(all="ignore"):
                return ON_ARRAYS[op](*columns)
        if op is not Op.LOOKUP:
            return ON_ARRAYS[op](*columns)
        entry, (needed, *key) = self.tables.tables[detail].at, columns
        results, lanes = np.zeros(len(needed), np.int64), np.flatnonzero(needed)
        keys = list(zip(*(column[lanes].tolist() for column in key)))
        known = {each: entry(each) for each in dict.fromkeys(keys)}
        results[lanes] = list(map(known.__getitem__, keys))
        return results
