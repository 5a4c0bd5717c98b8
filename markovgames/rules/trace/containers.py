"""Tuples, lists, dicts and sets: their items, reading them and changing them."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations

from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.rules.trace import sets
from markovgames.rules.trace.merging import choose, in_each_case, merge, merge_all, number_kind
from markovgames.rules.trace.operators import (
    any_of,
    as_sequence,
    equal,
    opened,
    operate,
    sequence,
    truth,
)
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Restart
from markovgames.rules.trace.tabulating import (
    Method,
    iterator,
    leave_to_python,
    listed,
    object_node,
    quick,
    sample_values,
)
from markovgames.rules.trace.values import (
    MAPPINGS,
    TRACED,
    Box,
    Cases,
    Entries,
    Guarded,
    Items,
    Stream,
    Symbol,
    Value,
    all_plain,
    is_object,
)

MOST_VARYING = 256  # items of a container whose length depends on the state
FEW = 8


def content_of(run: Paths, value: Value) -> Value:
    return run.read(value, "content") if type(value) is Box else value


def items_of(run: Paths, value: Value) -> Guarded:
    """What a loop over the value would get."""
    kind, content = type(value), content_of(run, value)
    if kind is tuple or kind is list:
        return [(TRUE, item) for item in value]
    if parts := sequence(run, value):
        return parts.guarded()
    if kind is Stream:
        return run.take(value)()
    if kind is Cases:
        return [
            (run.graph.both(case, guard), item)
            for case, option in value.options
            for guard, item in run.under(case, lambda one=option: items_of(run, one), [])  # type: ignore[misc]
        ]
    if type(content) is Entries:
        return [(guard, key) for guard, key, _ in entries_of(run, content)]
    if type(content) is Symbol and content.kind is frozenset:
        return sets.items_of(run, content.node)
    if isinstance(value, Iterator):
        raise run.untraceable("the rules use an iterator that outlives the step")
    samples = sample_values(run, content) if is_object(content) else []
    kinds = set(map(type, samples))
    if (
        kinds
        and all(map(_has_no_repeats, samples))
        and (tuple not in kinds or max(map(len, samples)) > FEW)
    ):
        members = leave_to_python(run, _members, [value])
        items = _by_position(run, members)
        run.graph.members |= {item.node: members.node for _, item in items if type(item) is Symbol}
        return items
    if kinds != {tuple}:
        value = leave_to_python(run, _as_tuple, [value])
    elif type(parts := opened(run, value)) is Items:
        return parts.guarded()
    return _by_position(run, value) if type(value) is Symbol else items_of(run, value)


def _as_tuple(iterable: Value) -> tuple[object, ...]:
    return tuple(listed(iter(iterable)))


def _members(items: frozenset[object]) -> tuple[object, ...]:
    """Items that all differ, which spares comparing them as the keys of a dict."""
    if not _has_no_repeats(items):
        raise TypeError
    return tuple(items)


def _has_no_repeats(items: Value) -> bool:
    try:
        return type(items) in (set, frozenset, list, tuple) and len(set(items)) == len(items)
    except TypeError:
        return False


quick(_as_tuple, sees_order=True)
quick(_members, sees_order=True)


@quick
def _item(items: tuple[object, ...], position: int) -> object:
    return items[position]


def _by_position(run: Paths, items: Symbol) -> Guarded:
    guards = guards_up_to(run, leave_to_python(run, len, [items], kind=int))
    return [
        (guard, run.under(guard, lambda k=k: leave_to_python(run, _item, [items, k]), None))  # type: ignore[misc]
        for k, guard in enumerate(guards)
    ]


def guards_up_to(run: Paths, length: Value) -> list[Node]:
    """For each position, whether it is below the length. The samples say how many to allow for."""
    graph, node = run.graph, run.graph.node_of(length, int)
    most = max(run.active_samples(node) or graph.samples(node).tolist())
    most = max(0, most) if most <= FEW else 1 << (most - 1).bit_length()
    if most > MOST_VARYING:
        raise run.untraceable("a loop is long, and its length depends on the state")
    run.fail_if(graph.less(graph.constant(most), node))
    return [graph.less(graph.constant(k), node) for k in range(most)]


def each_item(run: Paths, value: Value) -> Iterator[tuple[Node, Value]]:
    """As `items_of`, for a loop whose body may change what it runs over."""
    produce = run.take(value) if type(value) is Stream else lambda: items_of(run, value)
    items, reads = run.with_reads(produce)
    for position in range(len(items)):
        yield items[position]
        if run.has_changed(reads):
            guards, (items, reads) = [guard for guard, _ in items], run.with_reads(produce)
            if guards != [guard for guard, _ in items]:
                raise run.untraceable("a loop adds to what it runs over, or takes from it")


def entries_of(run: Paths, content: Entries) -> Sequence[tuple[Node, Value, Value]]:
    """A dict's entries, with no key twice. Equal keys have the first place and the last value."""
    graph, entries = run.graph, content.entries
    keys = [key for _, key, _ in entries]
    if all_plain(keys) and len(set(keys)) == len(keys):
        return entries
    run.spend(len(keys) ** 2)
    guards, values = [guard for guard, _, _ in entries], [value for _, _, value in entries]
    for later, (present, key, value) in enumerate(entries):
        for earlier, (guard, other, _) in enumerate(entries[:later]):
            if (both := graph.both(present, guard)) and (same := equal(run, key, other)):
                replaces = graph.both(both, same)
                if {present, guard} <= graph.unordered:
                    _require_never(run, replaces)
                    continue
                if len(keys) > FEW and run.active and not graph.lanes(replaces) & run.active:
                    run.fail_if(replaces)
                    continue
                (replaces,) = run.in_any_order([replaces])
                guards[later] = graph.both(guards[later], graph.negated(graph.both(guard, same)))
                values[earlier] = merge(graph, replaces, value, values[earlier])
    return [entry for entry in zip(guards, keys, values) if entry[0] != FALSE]


def count_of(run: Paths, guards: Sequence[Node]) -> Value:
    """How many of the guards are true."""
    return positions_of(run, run.in_any_order(guards))[-1]


def positions_of(run: Paths, guards: Sequence[Node]) -> list[Value]:
    """How many of the guards before each are true, and then of all."""
    run.graph.require_order(*guards)
    counts = [FALSE]
    for guard in guards:
        counts.append(run.graph.add(counts[-1], guard))
    return [run.graph.value(count, int) for count in counts]


def _position_nodes(run: Paths, guards: Sequence[Node]) -> list[Node]:
    return [run.graph.node_of(each, int) for each in positions_of(run, guards)]


def _from_the_start(run: Paths, index: Value, length: Node) -> Node:
    """The position that an index stands for: a negative one counts from the end."""
    graph, node = run.graph, run.graph.node_of(index, int)
    return graph.select(graph.less(node, FALSE), graph.add(node, length), node)


def has_no_gaps(run: Paths, guards: Sequence[Node]) -> bool:
    """Whether the guards are all true, or as `guards_up_to` gives them."""
    if set(guards) <= {TRUE}:
        return True
    graph, length = run.graph, run.graph.nodes[guards[0]].operands[1:]
    expected = [(Op.LESS, (graph.constant(k), *length)) for k in range(len(guards))]
    return [graph.nodes[guard][:2] for guard in guards] == expected


def all_items(run: Paths, value: Value) -> list[Value]:
    """The items that are there, which is pinned."""
    return [item for guard, item in items_of(run, value) if run.pin_guard(guard)]


def without_gaps(run: Paths, items: Guarded) -> Guarded:
    """The same items, moved up so that any absent ones come last."""
    graph, guards = run.graph, [guard for guard, _ in items]
    if has_no_gaps(run, guards):
        return items
    run.spend(len(items) ** 2)
    *positions, length = _position_nodes(run, guards)
    return [
        (
            TRUE if set(guards[: k + 1]) == {TRUE} else graph.less(graph.constant(k), length),
            _at(run, items[k:], positions[k:], graph.constant(k)),
        )
        for k in range(len(items))
    ]


def _at(run: Paths, items: Guarded, positions: Sequence[Node], wanted: Node) -> Value:
    graph = run.graph
    options = [
        (graph.both(guard, graph.equal(position, wanted)), item)
        for (guard, item), position in zip(items, positions)
    ]
    return merge_all(graph, [each for each in options if each[0] != FALSE] or options)


def locate(run: Paths, items: Items, index: Value) -> tuple[list[Node], Node]:
    """The position of each item, and the one that an index stands for."""
    graph, guards = run.graph, [guard for guard, _ in items.guarded()]
    *positions, length = _position_nodes(run, guards)
    wanted = _from_the_start(run, index, length)
    inside = graph.both(graph.negated(graph.less(wanted, FALSE)), graph.less(wanted, length))
    run.raise_if(graph.negated(inside), IndexError)
    return positions, wanted


def get_item(run: Paths, container: Value, key: Value) -> Value:
    """`container[key]`."""
    if type(container) is Cases:
        return in_each_case(run, container.options, lambda each: get_item(run, each, key))
    if type(key) is Cases:
        return in_each_case(run, key.options, lambda each: get_item(run, container, each))
    if type(container) is tuple and type(key) is int and -len(container) <= key < len(container):
        return container[key]
    if type(content := content_of(run, container)) is Entries:
        return _entry(run, container, key)
    is_slice = type(key) is slice or (type(key) is Items and key.kind is slice)
    small = type(content) in TRACED or (type(content) is tuple and len(content) <= FEW)
    if (small or is_slice) and (items := sequence(run, container)):
        if is_slice:
            if (part := _slice(run, items, key)) is not None:
                return as_sequence(run, part)
        elif type(key) is int and not items.guards and -len(items.items) <= key < len(items.items):
            return items.items[key]
        elif number_kind(index := opened(run, key)) in (int, bool):
            return _at(run, items.guarded(), *locate(run, items, index))
    return leave_to_python(run, operator.getitem, (container, key))


def _slice(run: Paths, items: Items, key: Value) -> Items | None:
    if type(key) is slice and not items.guards:
        return Items(items.kind, items.items[key])
    start, stop, step = (key.start, key.stop, key.step) if type(key) is slice else key.items
    if (start, stop, step) == (None, None, -1):
        return Items.of(items.kind, items.guarded()[::-1])
    if step is not None or any(
        number_kind(end) is not int for end in (start, stop) if end is not None
    ):
        return None
    graph, pairs = run.graph, items.guarded()
    guards = [guard for guard, _ in pairs]
    *positions, length = _position_nodes(run, guards)
    for end, keeps_below in ((start, False), (stop, True)):
        if end is not None:
            node = _from_the_start(run, end, length)
            below = [graph.less(position, node) for position in positions]
            kept = below if keeps_below else map(graph.negated, below)
            guards = list(map(graph.both, guards, kept))
    return Items.of(items.kind, [pair for pair in zip(guards, items.items) if pair[0] != FALSE])


def _require_never(run: Paths, guard: Node) -> None:
    if run.graph.lanes(guard) & run.active:
        raise Restart(ordered_sets=True)
    run.fail_if(guard)


def _matches(run: Paths, content: Entries, key: Value) -> Guarded:
    """The values that may be those of a key, the latest first."""
    options = []
    for guard, other, value in reversed(content.entries):
        if (match := run.graph.both(guard, equal(run, key, other))) != FALSE:
            options.append((match, value))
            if match == TRUE:
                break
    return options


def get_entry(run: Paths, content: Entries, key: Value, missing: Callable[[], Value]) -> Value:
    if not (options := _matches(run, content, key)):
        return missing()
    guards = run.in_any_order([guard for guard, _ in options])
    unordered = [new for new, (old, _) in zip(guards, options) if new != old]
    for first, second in combinations(unordered, 2):  # it is not known which would be the later
        _require_never(run, run.graph.both(first, second))
    options, found = list(zip(guards, (value for _, value in options))), any_of(run, guards)
    return choose(run, found, lambda: merge_all(run.graph, options), missing)


def _entry(run: Paths, box: Box, key: Value) -> Value:
    def missing() -> Value:
        if box.kind is Counter:
            return 0
        if box.factory is None:
            run.raise_if(TRUE, KeyError)
        set_item(run, box, key, default := run.call(box.factory, (), {}))
        return default

    return get_entry(run, run.read(box, "content"), key, missing)


def contains(run: Paths, container: Value, item: Value) -> Node:
    """The guard for `item in container`."""
    graph, content = run.graph, content_of(run, container)
    if type(container) is Cases:
        action = lambda each: graph.value(contains(run, each, item), bool)  # noqa: E731
        return truth(run, in_each_case(run, container.options, action))
    if type(content) is Entries:
        return any_of(run, [guard for guard, _ in _matches(run, content, item)])
    if (bits := sets.held_bits(run, container)) is not None:
        return sets.has(run, bits, item)
    is_few = type(content) in (tuple, list, set, frozenset) and len(content) <= FEW
    if type(content) is Items and content.kind is set:
        members = content.guarded()
    elif (
        (is_few and type(item) in TRACED)
        or type(content) is Stream
        or (type(content) is Items and sequence(run, container))
    ):
        members = items_of(run, container)
    else:
        return truth(run, leave_to_python(run, operator.contains, (container, item), kind=bool))
    return any_of(run, [graph.both(guard, equal(run, item, each)) for guard, each in members])


def length(run: Paths, value: Value) -> Value:
    content = content_of(run, value)
    if type(value) is Cases:
        return in_each_case(run, value.options, lambda each: length(run, each))
    if (bits := sets.held_bits(run, value)) is not None:
        return run.graph.value(run.graph.node(Op.BIT_COUNT, bits), int)
    is_view = type(value) is Stream and "used" not in value.variables
    if is_view or type(content) is Entries or sequence(run, value):
        return count_of(run, [guard for guard, _ in items_of(run, value)])
    return leave_to_python(run, len, [value], kind=int)


def refill(run: Paths, box: Value, content: Value) -> None:
    if type(box) is not Box:
        raise run.untraceable("the rules change something that outlives the step")
    if box.copied:
        raise run.untraceable("a list, dict or set is changed after it was passed on")
    run.write(box, "content", content)


def set_item(run: Paths, box: Value, key: Value, value: Value) -> None:
    """`box[key] = value`."""
    graph, content = run.graph, content_of(run, box)
    if type(box) is Cases:
        in_each_case(run, box.options, lambda each: set_item(run, each, key, value))
    elif type(content) is Entries:
        entries = list(content.entries)
        for place, (guard, other, _) in reversed(list(enumerate(entries))):
            if same := equal(run, key, other):
                if guard == same == TRUE:
                    entries[place] = TRUE, other, value
                    return refill(run, box, Entries(tuple(entries)))
                break
        refill(run, box, Entries((*entries, (TRUE, key, value))))
    elif type(box) is Box and (items := sequence(run, box)) and number_kind(key) in (int, bool):
        positions, wanted = locate(run, items, key)
        changed = [
            merge(graph, graph.equal(position, wanted), value, old)
            for position, old in zip(positions, items.items)
        ]
        refill(run, box, Items(list, tuple(changed), items.guards))
    else:
        change(run, box, "__setitem__", (key, value), {})


def apart_from(run: Paths, box: Value, argument: Value) -> Value:
    """An argument of a method that changes the box. A generator must not read that meanwhile."""
    if type(argument) is not Stream:
        return argument
    items, reads = run.with_reads(run.take(argument))
    if any(holder is box for holder, _ in reads):
        raise run.untraceable("a generator reads what it is added to")
    return iterator(run, lambda: items)


def change(
    run: Paths, box: Value, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Call a method that changes a list, dict or set, on a copy which then takes its place."""
    if type(box) is not Box:
        refill(run, box, None)
    result = None
    if name.startswith(("pop", "setdefault")):
        result = leave_to_python(run, Method(name, True), (box, *arguments), keywords)
    after = leave_to_python(run, Method(name, True, True), (box, *arguments), keywords)
    refill(run, box, content_of(run, after))
    return result


def merge_contents(run: Paths, box: Box, condition: Node, a: Value, b: Value) -> Value:
    """What a box holds after a branch. What each side has added is guarded by that side."""
    graph, sides = run.graph, (condition, run.graph.negated(condition))
    if a is b:
        return a
    if type(a) is type(b) is Symbol and a.kind is b.kind:
        return merge(graph, condition, a, b)
    if type(a) is type(b) is Items:
        first, second = ([(g, None, item) for g, item in each.guarded()] for each in (a, b))
    elif type(a) is type(b) is Entries:
        first, second = list(a.entries), list(b.entries)
    else:
        graph.require_order(condition)
        boxes = (Box({"content": each}, run.clock, box.kind, box.factory) for each in (a, b))
        return graph.value(graph.select(condition, *(object_node(run, x) for x in boxes)), object)
    merged = []
    for (guard, key, x), (other, other_key, y) in zip(first, second):
        if guard != other or key is not other_key:
            break
        merged.append((guard, key, merge(graph, condition, x, y)))
    shared = len(merged)
    for side, entries in zip(sides, (first, second)):
        merged += [(graph.both(side, guard), key, x) for guard, key, x in entries[shared:]]
    if box.kind in MAPPINGS:
        return Entries(tuple(merged))
    return Items.of(a.kind, [(guard, item) for guard, _, item in merged])


def unpacked(run: Paths, value: Value, count: int, starred: int | None = None) -> list[Value]:
    """The values for `count` targets, of which the one at `starred` takes a list of the rest."""
    if type(value) is Cases and starred is None:
        parts = in_each_case(
            run, value.options, lambda v: Items(tuple, (*unpacked(run, v, count),))
        )
        return list(parts.items)
    items = Items.of(list, items_of(run, value))
    found = count_of(run, [guard for guard, _ in items.guarded()])
    misfit = operator.ne if starred is None else operator.lt
    run.raise_if(truth(run, operate(run, misfit, found, count - (starred is not None))), ValueError)
    if starred is None and not items.guards:
        return list(items.items)
    whole, after = as_sequence(run, items), 0 if starred is None else count - starred - 1
    keys: list[Value] = list(range(count if starred is None else starred))
    if starred is not None:
        keys += slice(starred, -after or None), *range(-after, 0)
    return [get_item(run, whole, key) for key in keys]
