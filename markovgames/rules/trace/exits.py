"""Between a traced state and its slots: the state that a block starts from, and the next ones."""

import contextlib
from dataclasses import dataclass
from functools import partial
from types import NoneType

from markovgames.programs.objects import Objects
from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, Node
from markovgames.programs.slots import Either, Leaf, Misfit, Parts, Schema, split
from markovgames.rules.trace import containers
from markovgames.rules.trace.merging import number_kind
from markovgames.rules.trace.operators import first_equal, opened
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Raised, Restart
from markovgames.rules.trace.tabulating import leave_to_python, object_node
from markovgames.rules.trace.templates import Template
from markovgames.rules.trace.values import TRACED, Cases, Items, Symbol, Value, compound, is_object

Slots = list[tuple[Node, Node]]  # each with its variant


def state_in(run: Paths, schema: Schema, first: int, width: int) -> Value:
    """The value whose slots begin at `first`, of `width` in all. Its form is pinned."""
    graph = run.graph
    slot = graph.node(Op.SLOT, detail=first)
    if isinstance(schema, Either):
        if schema.forms[tag := run.pin(slot)] is NoneType:
            return None
        return state_in(run, schema.options[tag], first + 1, width)
    if isinstance(schema, Leaf):
        if schema.kind is object:
            slot = graph.node(Op.XOR, slot, graph.node(Op.SLOT, detail=width + first))
        return graph.value(slot, schema.kind)
    parts = []
    for part in schema.parts:
        parts.append(state_in(run, part, first, width))
        first += part.width
    return compound(schema.kind, parts)


def slots_for(run: Paths, schema: Schema, state: Value) -> tuple[Node, ...]:
    """The slots of a next state, and then their variants.

    Raises:
        Restart: If the schema has no place for it.
    """

    def find() -> tuple[Node, ...]:
        slots, variants = zip(*_slots(run, schema, state))
        return slots + variants

    try:
        return run.remembered(slots_for, [state], find)
    except (Misfit, Raised) as problem:
        if isinstance(problem, Raised) and not issubclass(problem.kind, Misfit):
            raise
        raise Restart(*_examples(run, state)) from None


def _examples(run: Paths, state: Value) -> list[object]:
    template, examples = Template(run), []
    build = template.of(state)
    columns = [
        run.active_samples(leaf.node) or run.graph.samples(leaf.node).tolist()
        for leaf in template.leaves
    ]
    for key in set(zip(*columns)) or [()]:
        with contextlib.suppress(Exception):  # it may be of a state that does not get here
            hash(example := build(key))
            examples.append(example)
    if not examples:
        raise run.untraceable("a move leads to something that is not hashable")
    return examples


def _slots(run: Paths, schema: Schema, value: Value) -> Slots:
    graph = run.graph
    if type(value) not in TRACED:
        try:
            nodes = list(map(graph.constant, split(schema, value, graph.objects)))
        except TypeError:
            raise Misfit from None
        return list(zip(nodes, nodes[schema.width :]))
    if type(value) is Cases:
        return _one_of(run, schema, value.options)
    if isinstance(schema, Leaf) and schema.kind is object:
        whole = graph.value(object_node(run, value), object)
        if type(whole) is not Symbol:
            return _slots(run, schema, whole)
        return [(key := first_equal(run, whole), graph.node(Op.XOR, key, whole.node))]
    if is_object(value := opened(run, value)):
        slot = partial(leave_to_python, run, arguments=[value], kind=int)
        nodes = [slot(_Slot(schema, k, graph.objects)).node for k in range(2 * schema.width)]
        return list(zip(nodes, nodes[schema.width :]))
    if type(value) is Items and value.guards:
        return _one_of(run, schema, _by_length(run, value))
    if isinstance(schema, Either):
        if (form := _form_of(value)) not in schema.forms:
            raise Misfit
        slots = _slots(run, schema.options[tag := schema.forms.index(form)], value)
        return [(graph.constant(tag), FALSE), *slots] + [(FALSE, FALSE)] * (
            schema.width - 1 - len(slots)
        )
    if type(value) not in (Symbol, Items) or value.kind is not schema.kind:
        raise Misfit
    if isinstance(schema, Leaf):
        return [(value.node, FALSE)]
    if len(value.items) != len(schema.parts):
        raise Misfit
    return [slot for pair in zip(schema.parts, value.items) for slot in _slots(run, *pair)]


def _one_of(run: Paths, schema: Schema, options: list[tuple[Node, Value]]) -> Slots:
    graph, slots = run.graph, [(FALSE, FALSE)] * schema.width
    for guard, option in options:
        found = run.under(guard, partial(_slots_if_likely, run, schema, option), slots)
        slots = [
            (graph.select(guard, new[0], old[0]), graph.select(guard, new[1], old[1]))
            for new, old in zip(found, slots)
        ]
    return slots


def _slots_if_likely(run: Paths, schema: Schema, value: Value) -> Slots:
    try:
        return _slots(run, schema, value)
    except Misfit:
        if run.active:
            raise
        raise run.untraceable("no state is known to get here") from None


def _by_length(run: Paths, value: Items) -> list[tuple[Node, Value]]:
    graph, items = run.graph, containers.without_gaps(run, value.guarded())
    length = graph.node_of(containers.count_of(run, value.guards or ()), int)
    return [
        (graph.equal(length, graph.constant(n)), compound(tuple, [item for _, item in items[:n]]))
        for n in range(len(items) + 1)
    ]


def _form_of(value: Value) -> object:
    if type(value) is not Items:
        return int if number_kind(value) else None
    return (tuple, len(value.items)) if issubclass(value.kind, tuple) else value.kind


@dataclass(frozen=True)
class _Slot:
    """Gives one slot of a value."""

    schema: Leaf | Parts | Either
    number: int
    objects: Objects

    def __call__(self, value: object) -> int:
        return split(self.schema, value, self.objects)[self.number]
