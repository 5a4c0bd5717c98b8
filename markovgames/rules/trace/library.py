"""What Python's functions and methods do with traced values, where a table would be too large.

A model gives NotImplemented to leave the call to Python after all. It must then not have used up
an iterator.
"""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable

from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.programs.records import record_fields
from markovgames.rules.trace import containers, sets
from markovgames.rules.trace.arithmetic import COMPARISONS
from markovgames.rules.trace.containers import content_of, items_of, without_gaps
from markovgames.rules.trace.merging import (
    choose,
    in_each_case,
    merge,
    merge_all,
    number_kind,
    options_of,
)
from markovgames.rules.trace.operators import any_of, as_sequence, equal, operate, sequence, truth
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Raised
from markovgames.rules.trace.tabulating import (
    iterator,
    leave_to_python,
    new_box,
)
from markovgames.rules.trace.values import (
    UNSET,
    Box,
    Cases,
    Entries,
    Guarded,
    Items,
    Partial,
    Stream,
    Symbol,
    Value,
    by_parts,
    compound,
    fields_of,
    is_object,
)

Model = Callable[..., Value]
MODELS: dict[object, Model] = {}


def models(*functions: object) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update(dict.fromkeys(functions, model))
        return model

    return register


for _function in (
    *COMPARISONS, operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv,
    operator.mod, operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift,
):  # fmt: skip
    MODELS[_function] = lambda run, a, b, function=_function: operate(run, function, a, b)
MODELS[len], MODELS[operator.getitem] = containers.length, containers.get_item


def is_one_object(run: Paths, value: Value) -> bool:
    """Whether a container is one object, on which a table is the quickest way."""
    return is_object(content_of(run, value))


def _producer(run: Paths, iterable: Value) -> Callable[[], Guarded]:
    return run.take(iterable) if type(iterable) is Stream else lambda: items_of(run, iterable)


def once(run: Paths, produce: Callable[[], Guarded]) -> Stream:
    """A generator. All of it runs when its first item is wanted, so it must change nothing."""
    first = iterator(run, produce)

    def run_through() -> Guarded:
        if first.variables["used"] is not False:
            raise run.untraceable("a loop changes what its generator reads")
        try:
            return run.attempt(run.take(first), pure=True)[0]
        except Raised:  # perhaps in a part that Python would never have got to
            raise run.untraceable("a generator raises an error") from None

    return iterator(run, run_through)


@models(bool, operator.truth)
def _bool(run: Paths, value: Value) -> Value:
    return run.graph.value(truth(run, value), bool)


@models(abs)
def _abs(run: Paths, x: Value) -> Value:
    if number_kind(x) not in (int, bool):
        return NotImplemented
    return run.graph.value(
        run.graph.node(Op.MAX, x.node, operate(run, operator.sub, 0, x).node), int
    )


@models(divmod)
def _divmod(run: Paths, a: Value, b: Value) -> Value:
    if {number_kind(a), number_kind(b)} - {int, bool}:
        return NotImplemented
    return compound(tuple, [operate(run, each, a, b) for each in (operator.floordiv, operator.mod)])


def _rounded(run: Paths, x: Value, upwards: Callable[[Value, Value], Value]) -> Value:
    """A number's floor, plus 1 if `upwards(floor, rest)`."""
    if number_kind(x) is not float:
        return run.graph.value(x.node, int) if number_kind(x) else NotImplemented
    here, run.last_guarded = run.graph.select(run.guard_since(), x.node, FALSE), run.work
    floor = run.graph.value(run.graph.node(Op.FLOOR, here), int)
    return operate(run, operator.add, floor, upwards(floor, operate(run, operator.sub, x, floor)))


@models(math.floor)
def _floor(run: Paths, x: Value) -> Value:
    return _rounded(run, x, lambda floor, rest: 0)


@models(math.ceil)
def _ceil(run: Paths, x: Value) -> Value:
    return _rounded(run, x, lambda floor, rest: operate(run, operator.gt, x, floor))


@models(int, math.trunc)
def _int(run: Paths, x: Value) -> Value:
    def upwards(floor: Value, rest: Value) -> Value:
        tests = operate(run, operator.gt, x, floor), operate(run, operator.lt, x, 0)
        return operate(run, operator.and_, *tests)

    return _rounded(run, x, upwards)


@models(round)
def _round(run: Paths, x: Value) -> Value:
    def upwards(floor: Value, rest: Value) -> Value:
        odd = truth(run, operate(run, operator.and_, floor, 1))
        return merge(
            run.graph, odd, *(operate(run, f, rest, 0.5) for f in (operator.ge, operator.gt))
        )

    return _rounded(run, x, upwards)


@models(type)
def _type(run: Paths, value: Value) -> Value:
    if type(value) is Cases:
        return in_each_case(run, value.options, lambda each: _type(run, each))
    if type(value) in (Symbol, Items, Box) and value.kind is not object:
        return value.kind
    return leave_to_python(run, type, [value])


@models(isinstance)
def _isinstance(run: Paths, value: Value, kinds: Value) -> Value:
    if type(value) is Cases:
        return in_each_case(
            run, value.options, lambda each: run.call(isinstance, (each, kinds), {})
        )
    if type(value) in (Symbol, Items, Box) and value.kind is not object:
        return leave_to_python(run, issubclass, (value.kind, kinds))
    return leave_to_python(run, isinstance, (value, kinds), kind=bool)


@models(functools.partial)
def _partial(run: Paths, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return Partial(function, arguments, keywords)


@models(dataclasses.replace)
def replaced(run: Paths, record: Value, /, **changes: Value) -> Value:
    parts = by_parts(record)
    if not (parts and record_fields(parts.kind) and changes.keys() <= fields_of(parts).keys()):
        return NotImplemented
    return compound(parts.kind, list((fields_of(parts) | changes).values()))


@models(tuple)
def _tuple(run: Paths, iterable: Value) -> Value:
    if is_one_object(run, iterable):
        return NotImplemented
    return as_sequence(run, Items.of(tuple, items_of(run, iterable)))


@models(list)
def _list(run: Paths, iterable: Value) -> Value:
    return new_box(run, list, Items.of(list, items_of(run, iterable)))


@models(frozenset)
def _frozenset(run: Paths, iterable: Value) -> Value:
    if run.graph.objects.ordered_sets or is_one_object(run, iterable):
        return NotImplemented
    bits = sets.bits_of(run, iterable) or sets.gathered(run, items_of(run, iterable))
    return run.graph.value(bits, frozenset)


@models(set)
def _set(run: Paths, iterable: Value) -> Value:
    if (bits := sets.held_bits(run, iterable)) is None:
        return NotImplemented
    return sets.as_set(run, run.graph.value(bits, frozenset))


def in_any_order(run: Paths, items: Guarded) -> Guarded:
    return list(zip(run.in_any_order([guard for guard, _ in items]), (item for _, item in items)))


@models(dict)
def _dict(run: Paths, pairs: Value) -> Value:
    if type(content := content_of(run, pairs)) is Entries:
        return new_box(run, dict, content)
    if is_one_object(run, pairs) or type(pairs) is Cases:
        return NotImplemented
    entries = []
    for guard, pair in items_of(run, pairs):
        if both := run.under(guard, lambda one=pair: containers.unpacked(run, one, 2), None):  # type: ignore[misc]
            entries.append((guard, both[0], both[1]))
    return new_box(run, dict, Entries(tuple(entries)))


@models(range)
def _range(run: Paths, first: Value, stop: Value = UNSET, step: Value = 1) -> Value:
    start, stop = (0, first) if stop is UNSET else (first, stop)
    if type(step) is not int or not step or {number_kind(start), number_kind(stop)} - {int, bool}:
        return NotImplemented
    span = operate(run, operator.sub, *((stop, start) if step > 0 else (start, stop)))
    count = operate(
        run, operator.floordiv, operate(run, operator.add, span, abs(step) - 1), abs(step)
    )

    def produce() -> Guarded:
        guards = enumerate(containers.guards_up_to(run, count))
        return [(guard, operate(run, operator.add, start, k * step)) for k, guard in guards]

    return Stream({}, run.clock, produce, Partial(range, (start, stop, step), {}))


@models(iter)
def _iter(run: Paths, iterable: Value) -> Value:
    return iterator(run, _producer(run, iterable))


@models(reversed)
def _reversed(run: Paths, items: Value) -> Value:
    if not (sequence(run, items) or (type(items) is Stream and not items.variables)):
        return NotImplemented
    before = content_of(run, items)

    def produce() -> Guarded:
        if content_of(run, items) is not before:
            raise run.untraceable("a list is changed while it is reversed")
        return items_of(run, items)[::-1]

    return iterator(run, produce)


@models(enumerate)
def _enumerate(run: Paths, iterable: Value, start: Value = 0) -> Value:
    source = _producer(run, iterable)

    def produce() -> Guarded:
        items = source()
        guards = [guard for guard, _ in items]
        no_gaps = containers.has_no_gaps(run, guards)
        positions = range(len(items)) if no_gaps else containers.positions_of(run, guards)
        return [
            (guard, compound(tuple, (operate(run, operator.add, start, position), item)))
            for (guard, item), position in zip(items, positions)
        ]

    return iterator(run, produce)


@models(zip)
def _zip(run: Paths, *iterables: Value, strict: Value = False) -> Value:
    sources, graph = [_producer(run, each) for each in iterables], run.graph

    def produce() -> Guarded:
        columns = [without_gaps(run, source()) for source in sources]
        lengths = [containers.count_of(run, [guard for guard, _ in each]) for each in columns]
        for other in lengths[1:] if strict is not False else ():
            differs = graph.negated(equal(run, lengths[0], other))
            run.raise_if(graph.both(truth(run, strict), differs), ValueError)
        rows = [tuple(zip(*row)) for row in zip(*columns)]
        return [(functools.reduce(graph.both, g), compound(tuple, items)) for g, items in rows]

    return iterator(run, produce)


def applied(run: Paths, function: Value, items: Guarded, spread: bool = False) -> list[Value]:
    def apply(item: Value) -> Value:
        return run.call(function, containers.all_items(run, item) if spread else (item,), {})

    return [run.under(guard, functools.partial(apply, item), None) for guard, item in items]


@models(map)
def _map(run: Paths, function: Value, first: Value, *others: Value) -> Value:
    source = _producer(run, _zip(run, first, *others) if others else first)

    def produce() -> Guarded:
        items = source()
        return list(zip((g for g, _ in items), applied(run, function, items, bool(others))))

    return once(run, produce)


@models(filter)
def _filter(run: Paths, function: Value, iterable: Value) -> Value:
    source = _producer(run, iterable)

    def produce() -> Guarded:
        items = source()
        tests = applied(run, bool if function is None else function, items)
        return [(run.graph.both(g, truth(run, t)), item) for (g, item), t in zip(items, tests)]

    return once(run, produce)


@models(next)
def _next(run: Paths, stream: Value, default: Value = UNSET) -> Value:
    if type(stream) is not Stream or not stream.variables:
        return NotImplemented
    items = items_of(run, stream)
    if default is UNSET:
        run.raise_if(run.graph.negated(any_of(run, [g for g, _ in items])), StopIteration)
    return merge_all(run.graph, items + [(TRUE, default)] * (default is not UNSET))


def _tests(run: Paths, iterable: Value, wanted: bool) -> Node:
    """Whether the truth of any item is as wanted."""
    graph, found = run.graph, FALSE
    for guard, item in in_any_order(run, items_of(run, iterable)):
        test = run.under(guard, functools.partial(truth, run, item), FALSE)
        found = graph.either(found, graph.both(guard, test if wanted else graph.negated(test)))
    return found


@models(any)
def _any(run: Paths, iterable: Value) -> Value:
    return run.graph.value(_tests(run, iterable, True), bool)


@models(all)
def _all(run: Paths, iterable: Value) -> Value:
    return run.graph.value(run.graph.negated(_tests(run, iterable, False)), bool)


def _fold(
    run: Paths, combine: Callable[[Value, Value], Value], items: Guarded, total: Value
) -> Value:
    for guard, item in items:
        total = choose(run, guard, functools.partial(combine, total, item), lambda t=total: t)  # type: ignore[misc]
    return total


@models(sum)
def _sum(run: Paths, iterable: Value, /, start: Value = 0) -> Value:
    if is_one_object(run, iterable):
        return NotImplemented
    items, graph = items_of(run, iterable), run.graph
    kinds = {number_kind(option) for _, item in items for _, option in options_of(item)}
    if (
        number_kind(start) is int
        and kinds <= {int, bool}
        and Cases not in (type(x) for _, x in items)
    ):
        items = in_any_order(run, items)
        parts = [graph.select(guard, graph.node_of(item, int), FALSE) for guard, item in items]
        total = functools.reduce(graph.add, parts, graph.node_of(start, int))
        return graph.value(total, int) if items else start
    if kinds <= {int, bool} or all(sequence(run, item) for _, item in items):
        return _fold(run, functools.partial(operate, run, operator.add), items, start)
    # From Python 3.12 a sum of floats is not that of `+`.
    return leave_to_python(run, sum, (Items.of(list, items), start))


@models(math.prod)
def _prod(run: Paths, iterable: Value, /, *, start: Value = 1) -> Value:
    return _fold(run, functools.partial(operate, run, operator.mul), items_of(run, iterable), start)


@models(functools.reduce)
def _reduce(run: Paths, function: Value, iterable: Value, initial: Value = UNSET) -> Value:
    items = items_of(run, iterable)
    if initial is UNSET:
        (guard, initial), *items = without_gaps(run, items) or [(FALSE, None)]
        run.raise_if(run.graph.negated(guard), TypeError)
    return _fold(run, lambda total, item: run.call(function, (total, item), {}), items, initial)
