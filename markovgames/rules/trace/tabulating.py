"""Leaving a call to Python: now if its arguments are plain, and else as a table of them.

This is what gives every operation Python's own meaning. The rest of the tracer only spares the
tables whose keys would be as many as the states.
"""

import copy
import dataclasses
import functools
import math
import operator
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from fractions import Fraction
from itertools import groupby, islice
from typing import TypeVar

from markovgames.programs.operations import LIMIT, Op, bits_of
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.programs.records import has_parts, parts_of
from markovgames.programs.tables import FAILED, OBJECTS, PENDING, Results, Table
from markovgames.rules.trace.effects import may_change
from markovgames.rules.trace.graph import Graph, Tabulated
from markovgames.rules.trace.merging import choose, options_of, settled
from markovgames.rules.trace.paths import Changes, Lookup, Paths
from markovgames.rules.trace.signals import Raised, Restart, Untraceable
from markovgames.rules.trace.templates import Key, Template
from markovgames.rules.trace.values import (
    CONTAINERS,
    MAPPINGS,
    TRACED,
    Box,
    Cases,
    Closure,
    Entries,
    Items,
    Stream,
    Symbol,
    Value,
    all_plain,
    is_object,
)

F = TypeVar("F", bound=Callable[..., object])
MOST_ITEMS = 100_000  # of an iterator
MOST_LEAVES = 512
MOST_CALLS_WITH_THE_STATE = 4  # tables in one block that have an entry for each state
# The methods that change a list, dict, set or deque: those that loop over an argument, and all.
GATHERING = frozenset(
    {"extend", "extendleft", "update", "subtract"}
    | {"difference_update", "intersection_update", "symmetric_difference_update"}
)
CHANGING = GATHERING.union(
    ("append", "appendleft", "insert", "remove", "pop", "popleft", "popitem", "clear", "sort"),
    ("reverse", "rotate", "add", "discard", "setdefault"),
)
NO_KEYWORDS: Mapping[str, Value] = {}


@dataclasses.dataclass(frozen=True)
class Method:
    """Calls a method of its first argument. If it `changes` that, it does so to a copy, and gives
    the copy or else the method's result."""

    name: str
    changes: bool = False
    gives_copy: bool = False

    @property
    def __name__(self) -> str:
        return f".{self.name}"

    def __call__(self, receiver: object, *arguments: object, **keywords: object) -> object:
        receiver = copy.copy(receiver) if self.changes else receiver
        result = getattr(receiver, self.name)(*arguments, **keywords)
        return receiver if self.gives_copy else result


def itself(value: object) -> object:
    return value


# These change nothing, and end soon whatever they are given. So their tables are looked up in
# every state, also one that does not get there, and all the uses of one key can share a node.
_BLIND_TO_ORDER = {
    *(operator.getitem, operator.contains, operator.truth, operator.is_, getattr, len, type),
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge, isinstance),
    *(operator.or_, operator.and_, operator.sub, operator.xor, operator.add, operator.truediv),
    *(itself, set, frozenset, Fraction, abs, int, float),
}
_QUICK = {*_BLIND_TO_ORDER, tuple, list, dict, Counter, sorted, min, max, sum, operator.mod}
_SET_METHODS = {name for name in dir(set) if name[0] != "_"} - {"pop"}
_BUILT_IN = {*CONTAINERS, tuple, frozenset, str, int, bool}


def quick(function: F, sees_order: bool = False) -> F:
    """Marks a function of the tracer's as one of those."""
    (_QUICK if sees_order else _BLIND_TO_ORDER).add(function)
    return function


class _Listed(tuple[object, ...]):
    """What an iterator gave."""


class _Call:
    """A call, as a function of the leaves of its arguments."""

    def __init__(
        self, run: Paths, function: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
    ) -> None:
        self.is_quick = self._blind = False
        if type(function) is Method:
            is_safe = function.changes or function.name not in CHANGING
            self.is_quick = is_safe and _is_built_in(run, arguments[0])
            self._blind = function.name in _SET_METHODS
        elif type(function).__hash__ is not None and "key" not in keywords:
            blind = function in _BLIND_TO_ORDER or function is run.graph.first_equal
            self.is_quick = blind or function in _QUICK
            self._blind = blind or function in (sorted, min, max)
        self.template = Template(run, copying=not self.is_quick)
        self._function, self._names = self.template.of(function), tuple(keywords)
        self._arguments = self.template.of_each([*arguments, *keywords.values()], self._names)
        self._effects, self._objects = run.effects, run.graph.objects

    def __call__(self, key: Key) -> Value:
        """The result, or the `Raised` that stands for an error."""
        try:
            if not (self._blind or self._objects.ordered_sets):
                self._require_no_sets(key)
            function, given = self._function(key), self._arguments(key)
            count = len(given) - len(self._names)
            named = dict(zip(self._names, given[count:]))
            result = function(*given[:count], **named)
            if _is_lazy(result.__class__):
                result = listed(result)
            elif _has_own_state(result) and result is not function(*given[:count], **named):
                raise Untraceable("an object that can change is made from the state")
        except (Untraceable, Restart):
            raise
        except Exception as error:
            result, given = Raised(type(error)), None
        if not self.is_quick:
            self._effects.require_none()
            if given and any(map(_has_changed, given, self._arguments(key))):
                raise Untraceable("a function that is not traced changes its argument")
        return result

    def _require_no_sets(self, key: Key) -> None:
        for leaf, number in zip(self.template.leaves, key):
            if leaf.kind is frozenset or (
                leaf.kind is object and _holds_set(self._objects.values[number])
            ):
                raise Restart(ordered_sets=True)


def _has_own_state(value: object) -> bool:
    """Reading a defaultdict changes it, too."""
    return may_change(value) or type(value) is defaultdict


def listed(iterator: Iterator[object]) -> tuple[object, ...]:
    if type(iterator) is groupby:
        raise Untraceable("an iterator gives iterators")
    if len(items := _Listed(islice(iterator, MOST_ITEMS))) == MOST_ITEMS:
        raise Untraceable("an iterator may never end")
    if any(map(_is_lazy, set(map(type, items)))):
        raise Untraceable("an iterator gives iterators")
    return items


def _is_built_in(run: Paths, receiver: Value) -> bool:
    if is_object(receiver):
        values = [run.graph.objects.values[each] for each in run.active_samples(receiver.node)]
        return bool(values) and _BUILT_IN.issuperset(map(type, values))
    return type(receiver) in _BUILT_IN or type(receiver) in (Box, Items, Symbol)


def _holds_set(value: object) -> bool:
    kind = type(value)
    if kind is frozenset or kind is set:
        return True
    if kind in MAPPINGS:
        return any(map(_holds_set, value.items()))  # type: ignore[attr-defined]
    parts = value if kind in (list, deque) else parts_of(value) if has_parts(kind) else ()
    return any(map(_holds_set, parts))  # type: ignore[call-overload]


def _has_changed(used: Value, fresh: Value) -> bool:
    if type(used) is tuple:
        return any(map(_has_changed, used, fresh))
    return type(used) in CONTAINERS and used is not fresh and used != fresh


def leave_to_python(
    run: Paths,
    function: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value] = NO_KEYWORDS,
    kind: type | None = None,
) -> Value:
    """`function(*arguments, **keywords)`. The `kind` of its result is by default as in samples."""
    if all_plain((function, *arguments, *keywords.values())):
        run.spend(4)
        return adopted(run, lambda: _called_now(run, function, arguments, keywords))
    run.spend(20)
    call, reads = run.with_reads(lambda: _Call(run, function, arguments, keywords))
    leaves, boxes = call.template.leaves, call.template.boxes
    if not leaves:
        result = adopted(run, lambda: call(()))
    elif len(leaves) == 1 and leaves[0].kind is bool and not boxes:
        yes, no = (
            (lambda: adopted(run, lambda: call((1,)))),
            lambda: adopted(run, lambda: call((0,))),
        )
        result = choose(run, leaves[0].node, yes, no)
    else:
        result = _look_up(run, call, kind)
    if boxes and not _is_unchanging(run, result):
        if not all(any(box is each for each in arguments) for box in boxes):
            raise run.untraceable("a list, dict or set is passed on inside something else")
        for box in boxes if not (type(result) is Box and call.is_quick) else ():
            box.copied = True
    if type(result) is Stream:
        return _unless_changed(run, result, reads)
    if function is defaultdict and getattr(getattr(result, "factory", None), "__closure__", None):
        raise run.untraceable("a defaultdict's function uses a variable")
    return result


def _unless_changed(run: Paths, stream: Stream, reads: Changes) -> Stream:
    """Python's iterator has been run already, with its function's variables as they were."""

    def produce() -> list[tuple[Node, Value]]:
        if run.has_changed(reads):
            raise run.untraceable("a variable changes while an iterator uses it")
        return stream.produce()

    return iterator(run, produce)


def _called_now(
    run: Paths, function: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    if any(_is_lazy(each.__class__) for each in arguments):
        raise run.untraceable("the rules use an iterator that outlives the step")
    try:
        result = function(*arguments, **keywords)
        result = listed(result) if _is_lazy(result.__class__) else result
    except (Untraceable, Restart):
        raise
    except Exception as error:
        result = Raised(type(error))
    run.effects.require_none()
    return result


@functools.lru_cache(maxsize=256)
def _is_lazy(kind: type) -> bool:
    return issubclass(kind, Iterator)


def _is_unchanging(run: Paths, value: Value) -> bool:
    if type(value) is Symbol:
        values = sample_values(run, value) if value.kind is object else []
    else:
        values = [value]
    try:
        hash(tuple(values))
    except TypeError:
        return False
    return not any(
        type(each) in TRACED or callable(each) or isinstance(each, MappingView) for each in values
    )


def adopted(run: Paths, call: Callable[[], Value]) -> Value:
    """The result of a plain call. A list, dict or set is the step's own, to change, if the call
    makes a new one each time."""
    result = call()
    if type(result) is Raised:
        raise Raised(result.kind)
    if type(result) is _Listed:
        return iterator(run, lambda: [(TRUE, item) for item in result])
    if type(result) in CONTAINERS or (type(result) is tuple and _holds_containers(result)):
        return _owned(run, result, call(), {})
    if may_change(result) and call() is not result:
        run.effects.watch(result)
    return result


def _holds_containers(items: Sequence[object]) -> bool:
    return not CONTAINERS.isdisjoint(map(type, items))


def _owned(run: Paths, value: Value, again: Value, boxes: dict[int, Box]) -> Value:
    kind = type(value)
    if value is again or kind is not type(again) or not (kind in CONTAINERS or kind is tuple):
        return value
    if id(value) in boxes:
        return boxes[id(value)]
    if kind in (set, deque):
        return boxes.setdefault(id(value), new_box(run, kind, value))
    parts, others = (value.values(), again.values()) if kind in MAPPINGS else (value, again)
    if _holds_containers(parts):
        parts = [_owned(run, part, other, boxes) for part, other in zip(parts, others)]
    if kind is tuple:
        return Items(tuple, tuple(parts)) if Box in map(type, parts) else value
    if kind is list:
        return boxes.setdefault(id(value), new_box(run, list, Items(list, tuple(parts))))
    entries = Entries(tuple((TRUE, key, part) for key, part in zip(value, parts)))
    box = boxes[id(value)] = new_box(run, kind, entries)
    box.factory = getattr(value, "default_factory", None)
    return box


def new_box(run: Paths, kind: type, content: Value) -> Box:
    return Box({"content": content}, run.clock, kind)


def iterator(run: Paths, produce: Callable[[], list[tuple[Node, Value]]]) -> Stream:
    return Stream({"used": False}, run.clock, produce)


def _look_up(run: Paths, call: _Call, kind: type | None) -> Value:
    graph, leaves = run.graph, tuple(leaf.node for leaf in call.template.leaves)
    if len(leaves) > MOST_LEAVES:
        raise run.untraceable("too much that depends on the state is passed to one function")
    signature = call.template.signature()
    earlier = run.lookups.setdefault((signature, leaves), [])
    for lookup in earlier:
        if run.implies(lookup.path) and not graph.lanes(lookup.failed) & run.active:
            break
    else:
        function = graph.functions.setdefault(signature, Tabulated(call))
        earlier.append(lookup := _new_lookup(run, call, function, kind))
    if graph.lanes(lookup.failed):
        run.fail_if(lookup.failed)
    else:  # most tables never fail, and one test for the whole block costs least
        run.failed_anywhere.add(lookup.failed)
    if lookup.path:
        run.last_guarded = run.work
    if lookup.kind in (int, bool, float, frozenset, object):
        return graph.value(lookup.node, lookup.kind)
    result = graph.value(lookup.node, object)
    if lookup.kind is _Listed:
        return iterator(run, lambda: run.items_of(result))
    return new_box(run, lookup.kind, result)


def _new_lookup(run: Paths, call: _Call, function: Tabulated, kind: type | None) -> Lookup:
    graph, leaves = run.graph, [leaf.node for leaf in call.template.leaves]
    keys = set(zip(*map(run.active_samples, leaves)))
    if everywhere := call.is_quick:
        keys = keys or set(zip(*(graph.samples(leaf).tolist() for leaf in leaves)))
    run.spend(20 + 4 * len(keys))
    if (
        not call.is_quick
        and len(leaves) >= run.width
        and len(keys) > max(16, 0.9 * run.active.bit_count())
    ):
        run.calls_with_the_state += 1
        if run.calls_with_the_state > MOST_CALLS_WITH_THE_STATE:
            raise run.untraceable("this line needs Python for nearly every state")
    for key in keys - function.results.keys():
        function.results[key] = function.compute(key)
    kind = kind or _kind_of_results(graph, function, keys)
    table = _table_for(run, call, function, kind)
    for key in keys:
        graph.tables.tables[table].known.setdefault(
            key, _encoded(graph, function.results[key], kind)
        )
    needed = TRUE if everywhere else graph.both(run.assumed, run.guard_since())
    entry = graph.node(Op.LOOKUP, needed, *leaves, detail=table)
    failed = graph.equal(entry, graph.constant(FAILED))
    if graph.lanes(failed) & run.active:
        errors = {each.kind for key in keys if type(each := function.results[key]) is Raised}
        if len(errors) != 1:
            raise run.untraceable("the rules raise errors of several kinds")
        run.raise_if(failed, errors.pop())
    return Lookup(
        [] if everywhere else [*run.path], failed, graph.select(failed, FALSE, entry), kind
    )


def _kind_of_results(graph: Graph, function: Tabulated, keys: set[tuple[int, ...]]) -> type:
    results = {key: each for key in keys if type(each := function.results[key]) is not Raised}
    kinds = set(map(type, results.values()))
    if len(kinds) != 1:
        return object if kinds else next(iter(function.tables), object)
    (kind,) = kinds
    if kind in CONTAINERS and kind is not defaultdict:
        key, result = next(iter(results.items()))
        return object if function.compute(key) is result else kind
    if kind is frozenset:
        return object if None in map(graph.objects.bits_of, results.values()) else frozenset
    if kind is int:
        return int if max(map(abs, results.values())) < LIMIT else object
    return kind if kind in (bool, float, _Listed) else object


def _table_for(run: Paths, call: _Call, function: Tabulated, kind: type) -> int:
    graph, compute, leaves = run.graph, function.compute, call.template.leaves

    def entry(key: Key) -> int:
        try:
            return _encoded(graph, compute(key), kind)
        except Untraceable:  # tracing the state will meet it again, and say where
            return FAILED

    if kind not in function.tables:
        any_int = call.is_quick and [leaf.kind for leaf in leaves] == [int]
        table = Table(call.template.text(), entry, len(leaves), run.site, any_int)
        if kind not in (int, bool, float, frozenset):
            table.results = Results(OBJECTS)
        function.tables[kind] = graph.tables.add(table)
    return function.tables[kind]


def _encoded(graph: Graph, result: Value, kind: type) -> int:
    found = type(result)
    if found is not kind and (kind is not object or found in (Raised, _Listed)):
        return FAILED
    if kind is float:
        return FAILED if (bits := bits_of(result)) == PENDING or math.isnan(result) else bits
    if kind is frozenset:
        return FAILED if (members := graph.objects.bits_of(result)) is None else members
    if kind is int or kind is bool:
        return int(result) if abs(result) < LIMIT else FAILED
    return graph.objects.number(tuple(result) if kind is _Listed else result)


def object_node(run: Paths, value: Value) -> Node:
    """The node for the number of a value as an object. It costs nothing unless it is used."""
    graph = run.graph
    if type(value) not in TRACED or is_object(value):
        return graph.node_of(value, object)
    if type(value) is Cases:
        node = FALSE
        for guard, option in options_of(value):
            node = graph.select(guard, object_node(run, option), node)
        return node
    call = _Call(run, itself, [value], NO_KEYWORDS)
    if not (leaves := [leaf.node for leaf in call.template.leaves]):
        return graph.constant(graph.objects.number(call(())))
    function = graph.functions.setdefault(call.template.signature(), Tabulated(call))
    entry = graph.node(Op.LOOKUP, TRUE, *leaves, detail=_table_for(run, call, function, object))
    return graph.select(graph.equal(entry, graph.constant(FAILED)), FALSE, entry)


def sample_values(run: Paths, symbol: Symbol) -> list[Value]:
    """The different values that a symbol has in the samples that get here."""
    numbers = dict.fromkeys(run.active_samples(symbol.node))
    return [run.graph.decoded(number, symbol.kind) for number in numbers]


def pinned(run: Paths, value: Value) -> Value:
    """The plain value, which the block may then take for granted. It is not to be changed."""
    if type(value) is Symbol:
        return run.graph.decoded(run.pin(value.node), value.kind)
    template = Template(run)
    build = template.of(value)
    return build([run.pin(leaf.node) for leaf in template.leaves])


def plain_function(run: Paths, function: Value) -> Value | None:
    """The real function, unless it is a closure that uses something traced."""
    if type(function) is not Closure:
        return None if type(function) in TRACED else function
    closures = [function]
    for closure in closures:
        names = closure.definition.code.co_freevars
        used = [settled(run, run.look_up(closure.frame, name)) for name in names]
        for value in (*used, *closure.defaults, *closure.keyword_defaults.values()):
            if type(value) is Closure and value not in closures:
                closures.append(value)
            elif type(value) in TRACED and type(value) is not Closure:
                return None
        if closure.definition.rebinds:
            return None
    return Template(run).of(function)(())


def takes_many_values(run: Paths, values: Sequence[Value]) -> bool:
    """Whether a table over these values might have an entry for nearly every state."""
    template = Template(run)
    template.of_each(values)
    keys = list(zip(*(run.active_samples(leaf.node) for leaf in template.leaves)))
    return len(keys) >= 8 and len(set(keys)) > 0.9 * len(keys)
