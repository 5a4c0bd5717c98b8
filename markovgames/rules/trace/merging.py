"""One value for two: what a variable holds after a branch."""

from collections.abc import Callable, Hashable
from functools import partial

from markovgames.dice import Die
from markovgames.dice.branches import Step
from markovgames.programs.operations import LIMIT
from markovgames.programs.program import FALSE, Node
from markovgames.rules.steps import Move
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.values import (
    TRACED,
    UNSET,
    Cases,
    Guarded,
    Items,
    Merged,
    Symbol,
    Value,
    by_parts,
)


def number_kind(value: Value) -> type | None:
    """int, bool or float, for a number that a node can hold."""
    kind = type(value)
    if kind is Symbol:
        return None if value.kind is object or value.kind is frozenset else value.kind
    return kind if kind is bool or kind is float or (kind is int and abs(value) < LIMIT) else None


def merge(graph: Graph, condition: Node, a: Value, b: Value) -> Value:
    """The value that is `a` where the condition is true, and else `b`."""
    if a is b or condition <= 1:
        return a if condition else b
    graph.require_order(condition)
    form = _form(graph, a)
    if form is None or form != _form(graph, b):
        return _cases(graph, condition, a, b)
    if isinstance(form, type):
        select = graph.select_guard if form is bool else graph.select
        return graph.value(select(condition, graph.node_of(a, form), graph.node_of(b, form)), form)
    first, second = by_parts(a), by_parts(b)
    assert first and second
    parts = tuple(map(partial(merge, graph, condition), first.items, second.items))
    if all(part is each for part, each in zip(parts, first.items)):
        return a
    return Items(first.kind, parts, None, first.names)


def _form(graph: Graph, value: Value) -> Hashable:
    """Values of one form merge into one of that form. None merges with nothing."""
    kind = type(value)
    if kind is Symbol:
        return value.kind
    if number := number_kind(value):
        return number
    if kind is frozenset and len(value) < 32 and graph.objects.bits_of(value) is not None:
        return frozenset
    if parts := by_parts(value):
        mergeable = parts.guards is None and (parts.kind is Move or parts.names is None)
        return (parts.kind, len(parts.items), parts.names) if mergeable else None
    special = kind in TRACED or kind.__hash__ is None or isinstance(value, Die | Step)
    return None if special or callable(value) or value is UNSET else object


def _cases(graph: Graph, condition: Node, a: Value, b: Value) -> Value:
    """Options of one form are merged, so that there are few."""
    options: dict[Hashable, tuple[Node, Value]] = {}
    for side, value in ((condition, a), (graph.negated(condition), b)):
        for guard, option in options_of(value):
            if (guard := graph.both(side, guard)) == FALSE:
                continue
            if (key := _form(graph, option) or id(option)) in options:
                earlier, other = options[key]
                guard, option = graph.either(earlier, guard), merge(graph, earlier, other, option)
            options[key] = guard, option
    merged = list(options.values())
    return merged[0][1] if len(merged) == 1 else Cases(merged)


def options_of(value: Value) -> Guarded:
    return value.options if type(value) is Cases else [(1, value)]


def merge_all(graph: Graph, options: Guarded) -> Value:
    """The first value whose guard is true, or else the last."""
    result = options[-1][1]
    for guard, value in reversed(options[:-1]):
        result = merge(graph, guard, value, result)
    return result


def settled(run: Paths, value: Value) -> Value:
    """A variable's value, with no `Merged` left."""
    while type(value) is Merged and (known := run.decided(value.condition)) is not None:
        value = value.if_true if known else value.if_false
    return _worked_out(run.graph, value)


def _worked_out(graph: Graph, value: Value) -> Value:
    if type(value) is not Merged:
        return value
    if value.value is UNSET:
        sides = _worked_out(graph, value.if_true), _worked_out(graph, value.if_false)
        value.value = merge(graph, value.condition, *sides)
    return value.value


def choose(
    run: Paths, condition: Node, if_true: Callable[[], Value], if_false: Callable[[], Value]
) -> Value:
    """`if_true() if condition else if_false()`."""
    return run.branch(condition, if_true, if_false, partial(merge, run.graph))


def in_each_case(run: Paths, options: Guarded, action: Callable[[Value], Value]) -> Value:
    """The action on whichever option holds."""
    (guard, value), *rest = options
    if not rest:
        return action(value)
    return choose(run, guard, lambda: action(value), lambda: in_each_case(run, rest, action))
