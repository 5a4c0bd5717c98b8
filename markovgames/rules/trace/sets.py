"""Small sets as bits.

Python lists a set's items in an order that depends on how the set was made, which bits forget. So
the items of a loop over one have guards that are marked as `unordered`. Whatever would depend on
their order starts the tracing again, with sets kept as the objects that they are.
"""

import operator
from collections.abc import Sequence

from markovgames.programs.objects import Objects
from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, Node
from markovgames.rules.trace.arithmetic import Operator
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Raised, Restart
from markovgames.rules.trace.tabulating import leave_to_python, new_box, quick
from markovgames.rules.trace.values import TRACED, Box, Guarded, Items, Symbol, Value

_BY_NAME = {
    "union": operator.or_, "intersection": operator.and_, "difference": operator.sub,
    "symmetric_difference": operator.xor, "issubset": operator.le, "issuperset": operator.ge,
}  # fmt: skip


def held_bits(run: Paths, value: Value) -> Node | None:
    """The node of a set that is held as bits."""
    content = run.read(value, "content") if type(value) is Box else value
    return content.node if type(content) is Symbol and content.kind is frozenset else None


def bits_of(run: Paths, value: Value) -> Node | None:
    """The bits of any set that can have them."""
    content = run.read(value, "content") if type(value) is Box else value
    if type(content) is Items and content.kind is set:
        return gathered(run, content.guarded())
    if type(content) not in (set, frozenset):
        return held_bits(run, value)
    bits = run.graph.objects.bits_of(content)
    return None if bits is None else run.graph.constant(bits)


def gathered(run: Paths, items: Guarded) -> Node:
    """The bits of the set of these items."""
    graph, bits = run.graph, FALSE
    for guard, item in items:
        bit = graph.select(guard, run.under(guard, lambda one=item: bit_of(run, one), FALSE), FALSE)  # type: ignore[misc]
        bits = _bitwise(run, operator.or_, bits, bit)
    return bits


def bit_of(run: Paths, item: Value) -> Node:
    graph = run.graph
    try:
        if type(item) not in TRACED:
            return graph.constant(_bit(graph.objects, item))
        return graph.node_of(leave_to_python(run, _bit, (graph.objects, item), kind=int), int)
    except (Raised, ValueError):
        raise Restart(ordered_sets=True) from None


@quick
def _bit(objects: Objects, item: object) -> int:
    if type(item).__hash__ is None or (bit := objects.bits_of([item])) is None:
        raise ValueError
    return bit


def _bitwise(run: Paths, function: Operator, a: Node, b: Node) -> Node:
    graph = run.graph
    x, y = graph.known_value(a), graph.known_value(b)
    if function is operator.sub:
        others = graph.node(Op.XOR, b, graph.constant(-1)) if y is None else graph.constant(~y)
        return _bitwise(run, operator.and_, a, others)
    if x is not None and y is not None:
        return graph.constant(function(x, y))
    if function is not operator.and_ and FALSE in (a, b):
        return a or b
    return graph.node({operator.or_: Op.OR, operator.and_: Op.AND}.get(function, Op.XOR), a, b)


def is_empty(run: Paths, bits: Node) -> Node:
    return run.graph.equal(bits, FALSE)


def has(run: Paths, bits: Node, item: Value) -> Node:
    return run.graph.negated(is_empty(run, _bitwise(run, operator.and_, bits, bit_of(run, item))))


def operate(run: Paths, function: Operator, a: Value, b: Value) -> Value:
    """An operator on two sets, of which at least one is held as bits."""
    if (x := bits_of(run, a)) is None or (y := bits_of(run, b)) is None:
        return NotImplemented
    graph = run.graph
    if function in (operator.or_, operator.and_, operator.sub, operator.xor):
        result = graph.value(_bitwise(run, function, x, y), frozenset)
        return as_set(run, result) if type(a) in (Box, set) else result
    if function in (operator.le, operator.ge):
        rest = _bitwise(run, operator.sub, *((x, y) if function is operator.le else (y, x)))
        return graph.value(is_empty(run, rest), bool)
    if function in (operator.eq, operator.ne):
        same = graph.equal(x, y)
        return graph.value(same if function is operator.eq else graph.negated(same), bool)
    return NotImplemented


def as_set(run: Paths, value: Value) -> Box:
    return new_box(run, set, value if type(value) is Symbol else set(value))


def call_method(run: Paths, name: str, receiver: Value, argument: Value) -> Value:
    """A method with one argument, of a set that is held as bits."""
    graph, bits = run.graph, held_bits(run, receiver)
    assert bits is not None
    if name in ("add", "discard", "remove") and type(receiver) is Box and not receiver.copied:
        if name == "remove":
            run.raise_if(graph.negated(has(run, bits, argument)), KeyError)
        bits = _bitwise(
            run, operator.or_ if name == "add" else operator.sub, bits, bit_of(run, argument)
        )
        return run.write(receiver, "content", graph.value(bits, frozenset))
    if name not in _BY_NAME and name != "isdisjoint":
        return NotImplemented
    other = graph.value(bits_of(run, argument) or gathered(run, run.items_of(argument)), frozenset)
    if name != "isdisjoint":
        return operate(run, _BY_NAME[name], receiver, other)
    shared = _bitwise(run, operator.and_, bits, graph.node_of(other, frozenset))
    return graph.value(is_empty(run, shared), bool)


def items_of(run: Paths, bits: Node) -> Guarded:
    """In ascending order, if they have one. If a sample has nearly all the items that any has,
    those are plain, each with its guard. Otherwise they are the first, the second and so on."""
    graph = run.graph
    samples = set(run.active_samples(bits) or graph.samples(bits).tolist())
    known = 0
    for each in samples:
        known |= each
    longest = max(each.bit_count() for each in samples)
    if longest >= 0.9 * known.bit_count():
        others = _bitwise(run, operator.sub, bits, graph.constant(known))
        run.fail_if(graph.negated(is_empty(run, others)))
        items = _in_order(graph.objects.set_of(known))
        return [(graph.in_no_order(has(run, bits, item)), item) for item in items]
    length, value, found = graph.node(Op.BIT_COUNT, bits), graph.value(bits, frozenset), []
    run.fail_if(graph.less(graph.constant(longest), length))
    for k in range(longest):
        guard = graph.less(graph.constant(k), length)
        item = run.under(guard, lambda k=k: leave_to_python(run, _member, (value, k)), None)  # type: ignore[misc]
        graph.members |= {item.node: bits} if type(item) is Symbol else {}
        found.append((graph.in_no_order(guard), item))
    return found


def _in_order(items: frozenset[object]) -> Sequence[object]:
    try:
        return sorted(items)  # type: ignore[type-var]
    except TypeError:
        return sorted(items, key=repr)


@quick
def _member(items: frozenset[object], position: int) -> object:
    return _in_order(items)[position]


def has_plain_order(run: Paths, bits: Node) -> bool:
    """Whether `items_of` gives what `sorted` would, as it does for whole numbers or for text.
    Other items fail the block."""
    graph, members = run.graph, run.graph.objects.members
    samples = [graph.objects.set_of(each) for each in set(graph.samples(bits).tolist())]
    if (kinds := {type(item) for each in samples for item in each}) not in ({int}, {str}):
        return False
    alike = sum(1 << k for k, item in enumerate(members) if type(item) in kinds)
    run.fail_if(
        graph.negated(is_empty(run, _bitwise(run, operator.sub, bits, graph.constant(alike))))
    )
    return True
