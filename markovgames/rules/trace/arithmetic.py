"""Python's operators on whole numbers, bools and floats, as nodes.

Each function gives NotImplemented for what it leaves to a table.
"""

import operator
from collections.abc import Callable

from markovgames.programs.operations import EXACT_FLOATS, Op
from markovgames.programs.program import FALSE, Node
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.merging import number_kind
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.values import Symbol, Value

Operator = Callable[[Value, Value], Value]

_BITWISE = {operator.and_: Op.AND, operator.or_: Op.OR, operator.xor: Op.XOR}
_ON_FLOATS = {
    operator.add: Op.FLOAT_ADD,
    operator.sub: Op.FLOAT_SUBTRACT,
    operator.mul: Op.FLOAT_MULTIPLY,
    operator.truediv: Op.FLOAT_DIVIDE,
}
COMPARISONS = {operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge}


def on_numbers(run: Paths, function: Operator, a: Value, b: Value) -> Value:
    kinds, graph = {number_kind(a), number_kind(b)}, run.graph
    if None in kinds:
        return NotImplemented
    if float in kinds or function is operator.truediv:
        if any(type(each) is int and abs(each) > EXACT_FLOATS for each in (a, b)):
            return NotImplemented
        return _on_floats(run, function, float_node(graph, a), float_node(graph, b))
    x, y = graph.node_of(a, int), graph.node_of(b, int)
    if function in COMPARISONS:
        return graph.value(_compared(graph, function, x, y), bool)
    if function in _BITWISE:
        if kinds != {bool}:
            return graph.value(graph.node(_BITWISE[function], x, y), int)
        logic = {operator.and_: graph.both, operator.or_: graph.either}.get(function)
        return graph.value(logic(x, y) if logic else graph.negated(graph.equal(x, y)), bool)
    if function is operator.mul:
        return graph.value(_product(graph, a, b), int)
    node = _on_whole_numbers(run, function, x, y)
    return NotImplemented if node is None else graph.value(node, int)


def float_node(graph: Graph, number: Value) -> Node:
    if type(number) is Symbol and number.kind is not float:
        return graph.node(Op.TO_FLOAT, number.node)
    return graph.node_of(number if type(number) is Symbol else float(number), float)


def _compared(graph: Graph, function: Operator, x: Node, y: Node) -> Node:
    if function in (operator.eq, operator.ne):
        holds = graph.equal(x, y)
    else:
        holds = graph.less(x, y) if function in (operator.lt, operator.ge) else graph.less(y, x)
    return graph.negated(holds) if function in (operator.ne, operator.ge, operator.le) else holds


def _product(graph: Graph, a: Value, b: Value) -> Node:
    x, y = graph.node_of(a, int), graph.node_of(b, int)
    for factor, node, other in ((a, x, y), (b, y, x)):
        if number_kind(factor) is bool or graph.known_value(node) in (0, 1):
            return graph.select(node, other, FALSE)
    return graph.node(Op.MULTIPLY, x, y)


def _on_whole_numbers(run: Paths, function: Operator, x: Node, y: Node) -> Node | None:
    graph, fixed = run.graph, run.graph.known_value(y)
    if function is operator.add:
        return graph.add(x, y)
    if function is operator.sub:
        return (
            graph.node(Op.SUBTRACT, x, y) if fixed is None else graph.add(x, graph.constant(-fixed))
        )
    if function in (operator.floordiv, operator.mod):
        run.raise_if(graph.equal(y, FALSE), ZeroDivisionError)
        if fixed is None or fixed < 0 or fixed & fixed - 1:
            return graph.node(Op.REMAINDER if function is operator.mod else Op.QUOTIENT, x, y)
        if function is operator.mod:
            return graph.node(Op.AND, x, graph.constant(fixed - 1))
        return graph.node(Op.SHIFT_RIGHT, x, graph.constant(fixed.bit_length() - 1))
    if function in (operator.lshift, operator.rshift):
        run.raise_if(graph.less(y, FALSE), ValueError)
        if function is operator.rshift:
            return graph.node(Op.SHIFT_RIGHT, x, y)
        if fixed is None:  # so that it does not overflow in a state that does not get here
            y, run.last_guarded = graph.select(run.guard_since(), y, FALSE), run.work
        return graph.node(Op.SHIFT_LEFT, x, y)
    if function is operator.pow and fixed in (2, 3):
        square = graph.node(Op.MULTIPLY, x, x)
        return square if fixed == 2 else graph.node(Op.MULTIPLY, square, x)
    return None


def _on_floats(run: Paths, function: Operator, x: Node, y: Node) -> Value:
    graph = run.graph
    if function in _ON_FLOATS:
        if function is operator.truediv:
            run.raise_if(is_zero(graph, y), ZeroDivisionError)
        return graph.value(graph.node(_ON_FLOATS[function], x, y), float)
    if function not in COMPARISONS:
        return NotImplemented
    equal = graph.node(Op.FLOAT_EQUAL, x, y)
    if function in (operator.eq, operator.ne):
        return graph.value(equal if function is operator.eq else graph.negated(equal), bool)
    less = graph.node(
        Op.FLOAT_LESS, *((x, y) if function in (operator.lt, operator.le) else (y, x))
    )
    return graph.value(
        less if function in (operator.lt, operator.gt) else graph.either(less, equal), bool
    )


def is_zero(graph: Graph, number: Node) -> Node:
    """Of a float."""
    if (bits := graph.known_value(number)) is not None:
        return int(graph.decoded(bits, float) == 0)
    return graph.node(Op.FLOAT_EQUAL, number, FALSE)
