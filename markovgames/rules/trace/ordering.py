"""`min`, `max` and `sorted` of traced values: models, as in `library`."""

import functools
import operator
from collections.abc import Callable, Sequence

from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.rules.trace import sets
from markovgames.rules.trace.containers import content_of, items_of
from markovgames.rules.trace.library import Model, applied, in_any_order, is_one_object
from markovgames.rules.trace.merging import (
    merge,
    number_kind,
)
from markovgames.rules.trace.operators import operate, truth
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.tabulating import (
    leave_to_python,
    new_box,
)
from markovgames.rules.trace.values import (
    TRACED,
    UNSET,
    Guarded,
    Items,
    Symbol,
    Value,
    all_plain,
)

MOST_SORTED = 24


def _extreme(
    better: Callable[[Value, Value], Value], op: Op, run: Paths, /, *arguments: Value,
    key: Value = None, default: Value = UNSET,
) -> Value:  # fmt: skip
    if len(arguments) == 1 and key is None and type(content_of(run, arguments[0])) is Symbol:
        return NotImplemented
    graph = run.graph
    items = items_of(run, arguments[0]) if len(arguments) == 1 else [(TRUE, x) for x in arguments]
    if key is None and {(guard, number_kind(item)) for guard, item in items} == {(TRUE, int)}:
        nodes = [graph.node_of(item, int) for _, item in items]
        return graph.value(functools.reduce(functools.partial(graph.extreme, op), nodes), int)
    if key is None and {number_kind(item) for _, item in items} == {int}:
        items = in_any_order(run, items)
    graph.require_order(*(guard for guard, _ in items))
    keys = [item for _, item in items] if key is None else applied(run, key, items)
    found, best, best_key = FALSE, None, None
    for (guard, item), rank in zip(items, keys):
        compare = functools.partial(_holds, run, better, rank, best_key)
        beats = run.under(graph.both(guard, found), compare, FALSE)
        takes = graph.select_guard(found, graph.both(guard, beats), TRUE)
        best, best_key = merge(graph, takes, item, best), merge(graph, takes, rank, best_key)
        found = graph.either(found, guard)
    if default is not UNSET:
        return merge(graph, found, best, default)
    run.raise_if(graph.negated(found), ValueError)
    return best


def _holds(run: Paths, function: Callable[[Value, Value], Value], a: Value, b: Value) -> Node:
    return truth(run, operate(run, function, a, b))


def _sorted(run: Paths, iterable: Value, /, *, key: Value = None, reverse: Value = False) -> Value:
    if type(reverse) in TRACED or (key is None and is_one_object(run, iterable)):
        return NotImplemented
    if key is None and (bits := sets.held_bits(run, iterable)) is not None:
        if not sets.has_plain_order(run, bits):
            return NotImplemented
        items = in_any_order(run, sets.items_of(run, bits))
        return new_box(run, list, Items.of(list, items[:: -1 if reverse else 1]))
    items = items_of(run, iterable)[:: -1 if reverse else 1]
    if key is None and {number_kind(item) or type(item) for _, item in items} in ({int}, {str}):
        items = in_any_order(run, items)
    run.graph.require_order(*(guard for guard, _ in items))
    keys = [item for _, item in items] if key is None else applied(run, key, items)
    if all_plain(keys):
        order = items_of(run, leave_to_python(run, _sorting_order, [tuple(keys)]))
        items = [items[position] for _, position in order]
    elif len(items) > MOST_SORTED:
        raise run.untraceable("a long list that depends on the state is sorted")
    elif key is None and {(guard, number_kind(item)) for guard, item in items} == {(TRUE, int)}:
        items = _sorted_numbers(run, [run.graph.node_of(item, int) for item in keys])
    else:
        items = _sorted_by_swaps(run, items, keys)
    return new_box(run, list, Items.of(list, items[:: -1 if reverse else 1]))


def _sorting_order(keys: Sequence[Value]) -> tuple[int, ...]:
    return tuple(sorted(range(len(keys)), key=keys.__getitem__))


def _sorted_numbers(run: Paths, nodes: list[Node]) -> Guarded:
    """Insertion sort with no early exit, in which every comparison is a least and a greatest."""
    graph = run.graph
    for end in range(1, len(nodes)):
        for k in range(end, 0, -1):
            pair = nodes[k - 1 : k + 1]
            nodes[k - 1 : k + 1] = graph.extreme(Op.MIN, *pair), graph.extreme(Op.MAX, *pair)
    return [(TRUE, graph.value(node, int)) for node in nodes]


def _sorted_by_swaps(run: Paths, items: Guarded, keys: list[Value]) -> Guarded:
    """The same for any keys. Absent items move to the end."""
    graph, rows = run.graph, [(guard, item, key) for (guard, item), key in zip(items, keys)]
    for end in range(1, len(rows)):
        for k in range(end, 0, -1):
            (first, a, x), (second, b, y) = rows[k - 1 : k + 1]
            compare = functools.partial(_holds, run, operator.lt, y, x)
            less = run.under(graph.both(first, second), compare, FALSE)
            swap = graph.both(second, graph.either(graph.negated(first), less))
            rows[k - 1] = (
                graph.either(first, second),
                merge(graph, swap, b, a),
                merge(graph, swap, y, x),
            )
            rows[k] = graph.both(first, second), merge(graph, swap, a, b), merge(graph, swap, x, y)
    return [(guard, item) for guard, item, _ in rows]


MODELS: dict[object, Model] = {
    min: functools.partial(_extreme, operator.lt, Op.MIN),
    max: functools.partial(_extreme, operator.gt, Op.MAX),
    sorted: _sorted,
}
