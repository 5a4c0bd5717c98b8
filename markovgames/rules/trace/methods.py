"""The methods of tuples, lists, dicts and sets that hold traced values."""

from collections import Counter
from collections.abc import Mapping, Sequence

from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE
from markovgames.rules.trace import containers, sets
from markovgames.rules.trace.containers import content_of, items_of, refill
from markovgames.rules.trace.library import replaced
from markovgames.rules.trace.merging import (
    merge_all,
    number_kind,
)
from markovgames.rules.trace.operators import any_of, equal, sequence
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.tabulating import (
    CHANGING,
    GATHERING,
    Method,
    leave_to_python,
)
from markovgames.rules.trace.values import (
    Box,
    Entries,
    Guarded,
    Items,
    Partial,
    Stream,
    Value,
    compound,
)


def call_method(
    run: Paths,
    name: str,
    receiver: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """A method of one of Python's own types."""
    if name.startswith(("__i", "__set", "__del")):  # such as __iadd__, which change it
        raise run.untraceable(f"a call of {name} is not traced")
    if name == "__contains__" and len(arguments) == 1:
        return run.graph.value(containers.contains(run, receiver, arguments[0]), bool)
    if name in GATHERING:
        arguments = [containers.apart_from(run, receiver, each) for each in arguments]
    content = content_of(run, receiver)
    result: Value = NotImplemented
    if name == "_replace" and not arguments:
        result = replaced(run, receiver, **keywords)
    elif name == "sort" and type(content) is Items and not arguments:
        return refill(run, receiver, content_of(run, run.call(sorted, [receiver], keywords)))
    elif name == "bit_count" and number_kind(receiver) is int:
        result = run.graph.value(run.graph.node(Op.BIT_COUNT, receiver.node), int)
    elif name == "copy" and type(receiver) is Box and receiver.kind is not set:
        result = Box({"content": content}, run.clock, receiver.kind, receiver.factory)
    elif sets.held_bits(run, receiver) is not None and len(arguments) == 1 and not keywords:
        result = sets.call_method(run, name, receiver, *arguments)
    elif type(content) is Entries and not keywords:
        result = _dict_method(run, name, receiver, *arguments)
    elif type(content) is Items and content.kind is set and name == "add" and arguments:
        return refill(run, receiver, Items.of(set, [*content.guarded(), (TRUE, arguments[0])]))
    elif type(receiver) is not list and (items := sequence(run, receiver)) and not keywords:
        result = _sequence_method(run, name, receiver, items.guarded(), *arguments)
    if result is not NotImplemented:
        return result
    if name in CHANGING and (type(receiver) is Box or type(receiver).__hash__ is None):
        return containers.change(run, receiver, name, arguments, keywords)
    return leave_to_python(run, Method(name), (receiver, *arguments), keywords)


def _dict_method(run: Paths, name: str, box: Box, *arguments: Value) -> Value:
    if name in ("keys", "values", "items") and not arguments:

        def produce() -> Guarded:
            entries = containers.entries_of(run, run.read(box, "content"))
            if name == "items":
                return [(guard, compound(tuple, entry)) for guard, *entry in entries]
            return [(guard, key if name == "keys" else value) for guard, key, value in entries]

        return Stream({}, run.clock, produce, Partial(Method(name), (box,), {}))
    if name in ("get", "setdefault") and len(arguments) in (1, 2):
        key, default = (*arguments, None)[:2]

        def missing() -> Value:
            if name == "setdefault":
                containers.set_item(run, box, key, default)
            return default

        return containers.get_entry(run, run.read(box, "content"), key, missing)
    if name == "update" and len(arguments) == 1 and box.kind is not Counter:
        other = content_of(run, run.call(dict, arguments, {}))
        if type(other) is not Entries:
            raise run.untraceable("a dict is updated from one that depends on the state")
        return refill(run, box, Entries(run.read(box, "content").entries + other.entries))
    return NotImplemented


def _sequence_method(run: Paths, name: str, box: Value, items: Guarded, *arguments: Value) -> Value:
    graph = run.graph
    if name in ("count", "index", "remove") and len(arguments) == 1:
        matches = [graph.both(guard, equal(run, item, *arguments)) for guard, item in items]
        if name == "count":
            return containers.count_of(run, matches)
        run.raise_if(graph.negated(any_of(run, matches)), ValueError)
        positions = containers.positions_of(run, [guard for guard, _ in items])
        first = merge_all(graph, list(zip(matches, positions)))
        if name == "remove":
            _sequence_method(run, "pop", box, items, first)
        return first if name == "index" else None
    if name == "append" and len(arguments) == 1:
        return refill(run, box, Items.of(list, [*items, (TRUE, *arguments)]))
    if name == "extend" and len(arguments) == 1:
        return refill(run, box, Items.of(list, items + items_of(run, *arguments)))
    if name == "reverse" and not arguments:
        return refill(run, box, Items.of(list, items[::-1]))
    if name == "pop" and number_kind(index := (*arguments, -1)[0]) is int and len(arguments) < 2:
        item = containers.get_item(run, box, index)
        positions, wanted = containers.locate(run, Items.of(list, items), index)
        kept = [graph.negated(graph.equal(position, wanted)) for position in positions]
        rest = [(graph.both(guard, keep), each) for (guard, each), keep in zip(items, kept)]
        refill(run, box, Items.of(list, [pair for pair in rest if pair[0] != FALSE]))
        return item
    return NotImplemented
