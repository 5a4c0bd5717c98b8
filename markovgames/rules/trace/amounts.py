"""The numbers on a move or an ending: chances, durations, rewards and payoffs."""

import math
from collections.abc import Sequence
from fractions import Fraction

from markovgames.errors import show
from markovgames.numbers.floats import ROUND_OFF, ROW_TOLERANCE
from markovgames.numbers.reading import read_number, to_float
from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Amount, Edge, Node
from markovgames.rules.trace.arithmetic import float_node
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.merging import number_kind
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.tabulating import leave_to_python, object_node, quick
from markovgames.rules.trace.values import TRACED, Cases, Value


@quick
def _nearest(number: object) -> float:
    if not math.isfinite(nearest := to_float(read_number(number))):
        raise ValueError("is a formula, which is not traced")
    return nearest


def _nearest_now(run: Paths, number: object) -> float:
    try:
        return _nearest(number)
    except ValueError as reason:
        raise run.untraceable(f"{show(number)} {reason}") from None


class Amounts:
    """Reads numbers for one block. The rules give a few of them many times."""

    def __init__(self, run: Paths) -> None:
        self._run, self._graph = run, run.graph
        self._plain: dict[tuple[type, object], Amount] = {}
        self._positive: set[Amount] = set()
        self.zero, self.one = self.of(0), self.of(1)

    def of(self, number: Value) -> Amount:
        run, graph, kind = self._run, self._graph, type(number)
        if kind not in TRACED:
            key = (
                kind,
                number.as_integer_ratio()
                if kind is Fraction
                else id(number)
                if kind.__hash__ is None
                else number,
            )
            if (amount := self._plain.get(key)) is None:
                value = graph.node_of(_nearest_now(run, number), float)
                exact = FALSE if kind is float else graph.node_of(number, object)
                amount = self._plain[key] = Amount(value, exact)
            return amount
        if kind is Cases:
            amount = self.zero
            for guard, option in number.options:
                one = run.under(guard, lambda each=option: self.of(each), amount)  # type: ignore[misc]
                amount = Amount(*(graph.select(guard, *pair) for pair in zip(one, amount)))
            return amount
        if number_kind(number) is float:
            run.raise_if(
                graph.negated(_between(graph, -math.inf, number.node, math.inf)), ValueError
            )
            return Amount(number.node, FALSE)
        if number_kind(number):
            return Amount(float_node(graph, number), object_node(run, number))
        value = leave_to_python(run, _nearest, [number], kind=float)
        return Amount(graph.node_of(value, float), object_node(run, number))

    def duration(self, number: Value) -> Amount:
        amount = self.of(number)
        if amount not in (self.zero, self.one):
            self._run.raise_if(_less(self._graph, amount.value, FALSE), ValueError)
        return amount

    def chance(self, number: Value) -> tuple[Amount, Node]:
        """With the guard for whether it is above 0. A float such as 1 - .8 - .2 is just below."""
        graph, amount = self._graph, self.of(number)
        if amount in self._positive:
            return amount, TRUE
        least = graph.node_of(-ROUND_OFF if amount.exact == FALSE else 0.0, float)
        self._run.raise_if(_less(graph, amount.value, least), ValueError)
        if (possible := _less(graph, FALSE, amount.value)) == TRUE:
            self._positive.add(amount)
        return amount, possible

    def total(self, edges: Sequence[Edge]) -> Node:
        """The sum of a row's chances, from left to right, which must be 1."""
        graph = self._graph
        if len(edges) == 1 and edges[0][:2] == (TRUE, self.one):
            return self.one.value
        terms = [graph.select(edge.guard, edge.chance.value, FALSE) for edge in edges]
        if None in (known := list(map(graph.known_value, terms))):
            total = terms[0]
            for term in terms[1:]:
                total = graph.node(Op.FLOAT_ADD, total, term)
        else:
            total = graph.node_of(self._plain_total(edges, known), float)
        is_one = _between(graph, 1 - ROW_TOLERANCE, total, 1 + ROW_TOLERANCE)
        self._run.raise_if(graph.negated(is_one), ValueError)
        return total

    def _plain_total(self, edges: Sequence[Edge], bits: list[int | None]) -> float:
        graph = self._graph
        exact = [graph.known_value(edge.chance.exact) for edge in edges if edge.guard]
        numbers = [graph.objects.values[each or 0] for each in exact]
        if {int, Fraction}.issuperset(map(type, numbers)):
            return 1.0 if sum(numbers) == 1 else 0.0
        return math.fsum(graph.decoded(each or 0, float) for each in bits)


def _less(graph: Graph, a: Node, b: Node) -> Node:
    x, y = graph.known_value(a), graph.known_value(b)
    if x is None or y is None:
        return graph.node(Op.FLOAT_LESS, a, b)
    return TRUE if graph.decoded(x, float) < graph.decoded(y, float) else FALSE


def _between(graph: Graph, low: float, node: Node, high: float) -> Node:
    above = _less(graph, graph.node_of(low, float), node)
    return graph.both(above, _less(graph, node, graph.node_of(high, float)))
