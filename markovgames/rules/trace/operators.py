"""Truth, comparison and the binary operators, on any values."""

import functools
import operator
from collections.abc import Sequence

from markovgames.dice import Die
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.programs.records import has_parts, made_by_dataclass, parts_of
from markovgames.rules.trace import sets
from markovgames.rules.trace.arithmetic import COMPARISONS, Operator, is_zero, on_numbers
from markovgames.rules.trace.merging import choose, in_each_case, number_kind
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Raised
from markovgames.rules.trace.tabulating import (
    leave_to_python,
    new_box,
    pinned,
    quick,
    sample_values,
)
from markovgames.rules.trace.values import (
    TRACED,
    Box,
    Cases,
    Entries,
    Items,
    Roll,
    Symbol,
    Value,
    by_parts,
    compound,
    is_object,
)

_ATOMS = frozenset({int, bool, str, type(None)})


def truth(run: Paths, value: Value) -> Node:
    """The guard for `if value`."""
    kind, graph = type(value), run.graph
    if kind is bool:
        return int(value)
    if kind is Box and (bits := sets.held_bits(run, value)) is not None:
        return graph.negated(sets.is_empty(run, bits))
    if kind is Symbol and value.kind is not object:
        if value.kind is bool:
            return value.node
        zero = is_zero(graph, value.node) if value.kind is float else graph.equal(value.node, FALSE)
        return graph.negated(zero)
    if kind is Cases:
        each = in_each_case(run, value.options, lambda one: graph.value(truth(run, one), bool))
        return truth(run, each)
    content = run.read(value, "content") if kind is Box else value
    if type(content) is Entries:
        return any_of(run, [guard for guard, _, _ in content.entries])
    if type(content) is Items and (kind is Box or issubclass(content.kind, tuple)):
        return any_of(run, [guard for guard, _ in content.guarded()])
    return truth(run, leave_to_python(run, operator.truth, [value], kind=bool))


def any_of(run: Paths, guards: Sequence[Node]) -> Node:
    return functools.reduce(run.graph.either, run.in_any_order(guards), FALSE)


@quick
def _whole_number(value: object) -> int:
    if type(value) is not int:
        raise TypeError
    return value


@quick
def _part(value: object, kind: type, length: int, position: int) -> object:
    if type(value) is not kind or len(parts := parts_of(value)) != length:
        raise TypeError
    return parts[position]


def opened(run: Paths, value: Value) -> Value:
    """An object as a whole number, or as a tuple or record of parts, if all samples have it so."""
    if (
        not is_object(value)
        or len(kinds := set(map(type, found := sample_values(run, value)))) != 1
    ):
        return value
    (kind,) = kinds
    if kind is int:
        return leave_to_python(run, _whole_number, [value])
    if not has_parts(kind) or len(lengths := {len(parts_of(each)) for each in found}) != 1:
        return value
    (length,) = lengths
    parts = [leave_to_python(run, _part, [value, kind, length, k]) for k in range(length)]
    return Items(kind, tuple(parts)) if parts else value


def sequence(run: Paths, value: Value) -> Items | None:
    """A tuple or a list by its items, unless it is an object or something else."""
    if type(value) is Box:
        content = run.read(value, "content")
        return content if value.kind is list and type(content) is Items else None
    if type(value) is list:
        return Items(list, tuple(value))
    parts = by_parts(value)
    return parts if parts and issubclass(parts.kind, tuple) else None


def as_sequence(run: Paths, items: Items) -> Value:
    """A new list, or a tuple."""
    if items.kind is list:
        return new_box(run, list, items)
    return Items(tuple, items.items, items.guards) if items.guards else compound(tuple, items.items)


def operate(run: Paths, function: Operator, a: Value, b: Value) -> Value:
    """`function(a, b)`, for a binary function of the module `operator`."""
    if type(a) not in TRACED and type(b) not in TRACED:
        if not (number_kind(a) and number_kind(b)):
            return leave_to_python(run, function, (a, b))
        try:
            return function(a, b)
        except Exception as error:
            raise Raised(type(error)) from None
    if (result := on_numbers(run, function, a, b)) is not NotImplemented:
        return result
    if type(a) is Cases:
        return in_each_case(run, a.options, lambda each: operate(run, function, each, b))
    if type(b) is Cases:
        return in_each_case(run, b.options, lambda each: operate(run, function, a, each))
    result = _without_a_table(run, function, a, b)
    return leave_to_python(run, function, (a, b)) if result is NotImplemented else result


def _is_a_die(run: Paths, value: Value) -> bool:
    return is_object(value) and Die in map(type, sample_values(run, value))


def _without_a_table(run: Paths, function: Operator, a: Value, b: Value) -> Value:
    if _is_a_die(run, a) or _is_a_die(run, b):
        return operate(run, function, *(pinned(run, x) if _is_a_die(run, x) else x for x in (a, b)))
    if sets.held_bits(run, a) is not None or sets.held_bits(run, b) is not None:
        return sets.operate(run, function, a, b)
    if is_object(a) != is_object(b) and _has_numbers(b if is_object(a) else a):
        both = opened(run, a), opened(run, b)
        if not any(map(is_object, both)):
            return operate(run, function, *both)
    if function in (operator.eq, operator.ne):
        result = _equality(run, a, b)
        if result is NotImplemented or function is operator.eq:
            return result
        return run.graph.value(run.graph.negated(truth(run, result)), bool)
    if {Roll, Die} & {type(a), type(b)}:
        return run.operate_on_dice(function, a, b)
    return _on_sequences(run, function, a, b)


def _has_numbers(value: Value) -> bool:
    if type(value) is Items:
        return len(value.items) > 1 and any(map(_has_numbers, value.items))
    return type(value) is Symbol and number_kind(value) is not None


def equal(run: Paths, a: Value, b: Value) -> Node:
    """The guard for `a == b`, as containers compare their items."""
    if type(a) in _ATOMS and type(b) in _ATOMS:
        return int(a == b)
    members = run.graph.members
    are_two = type(a) is type(b) is Symbol and a is not b
    if are_two and members.get(a.node, -1) == members.get(b.node):
        return FALSE
    return TRUE if a is b else truth(run, operate(run, operator.eq, a, b))


def _equality(run: Paths, a: Value, b: Value) -> Value:
    graph = run.graph
    if is_object(a) and is_object(b):
        if not all(_has_plain_equality(each) for v in (a, b) for each in sample_values(run, v)):
            return NotImplemented
        return graph.value(graph.equal(first_equal(run, a), first_equal(run, b)), bool)
    x, y = (sequence(run, each) or by_parts(each) for each in (a, b))
    if x and y and not (x.guards or y.guards or x.names or y.names):
        tuples = issubclass(x.kind, tuple) and issubclass(y.kind, tuple)
        same = TRUE if len(x.items) == len(y.items) and (tuples or x.kind is y.kind) else FALSE
        for first, second in zip(x.items, y.items):
            same = same and graph.both(same, equal(run, first, second))
        return graph.value(same, bool)
    forms = [Items if each else int if number_kind(v) else None for v, each in ((a, x), (b, y))]
    known = all(form or type(each) in (str, type(None)) for form, each in zip(forms, (a, b)))
    return False if known and forms[0] is not forms[1] else NotImplemented


def _has_plain_equality(value: object) -> bool:
    return type(value) in (str, frozenset, tuple) or has_parts(type(value))


def first_equal(run: Paths, value: Symbol) -> Node:
    """A node that is the same for objects that are equal."""
    return run.graph.node_of(leave_to_python(run, run.graph.first_equal, [value], kind=int), int)


def _on_sequences(run: Paths, function: Operator, a: Value, b: Value) -> Value:
    x, y = sequence(run, a), sequence(run, b)
    if any(each and _has_own_operators(each.kind) for each in (x, y)):
        return NotImplemented
    if function is operator.mul and (x or y) and int in (type(a), type(b)):
        items, times = (x, b) if x else (y, a)
        assert items
        return as_sequence(run, Items.of(items.kind, items.guarded() * times))
    if not (x and y and (x.kind is list) == (y.kind is list)):
        x, y = _ordered_records(function, a, b)
        if not (x and y):
            return NotImplemented
    elif function is operator.add:
        return as_sequence(run, Items.of(x.kind, x.guarded() + y.guarded()))
    if function not in COMPARISONS or x.guards or y.guards:
        return NotImplemented
    return _in_order(run, function, x.items, y.items)


@functools.lru_cache(maxsize=256)
def _has_own_operators(kind: type) -> bool:
    names = {"__lt__", "__le__", "__gt__", "__ge__", "__radd__", "__rmul__"}
    return any(
        names & vars(each).keys() for each in kind.__mro__ if each not in (tuple, list, object)
    )


def _ordered_records(function: Operator, a: Value, b: Value) -> tuple[Items | None, Items | None]:
    x, y = by_parts(a), by_parts(b)
    method = x and getattr(x.kind, f"__{function.__name__}__", None)
    return (x, y) if x and y and x.kind is y.kind and made_by_dataclass(method) else (None, None)


def _in_order(run: Paths, function: Operator, a: Sequence[Value], b: Sequence[Value]) -> Value:
    """The first items that differ decide, and else the lengths."""
    if not (a and b):
        return function(len(a), len(b))
    return choose(
        run,
        equal(run, a[0], b[0]),
        lambda: _in_order(run, function, a[1:], b[1:]),
        lambda: operate(run, function, a[0], b[0]),
    )


def identical(run: Paths, a: Value, b: Value) -> Value:
    """`a is b`. Rules are traced only if one of the two is None, a bool, an enum or the like."""
    for value, other in ((a, b), (b, a)):
        if type(value) is Cases:
            return in_each_case(run, value.options, lambda one, b=other: identical(run, one, b))  # type: ignore[misc]
    for value, other in ((a, b), (b, a)):
        if is_object(value) and (type(other) not in TRACED or type(other) is Symbol):
            return leave_to_python(run, operator.is_, (a, b), kind=bool)
    if number_kind(a) is bool and number_kind(b) is bool:
        return operate(run, operator.eq, a, b)
    return a is b
