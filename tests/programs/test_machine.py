"""Routines compute what Python does, whatever the sizes of their numbers."""

import operator

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from markovgames.programs.keys import Layout
from markovgames.programs.operations import LIMIT, Op
from markovgames.programs.program import FALSE, TRUE, Block, Program
from markovgames.programs.slots import INT
from markovgames.programs.tables import Table
from markovgames.rules.trace.graph import Graph
from markovgames.spaces.exploration import Exploration
from markovgames.spaces.index import Index
from markovgames.spaces.space import Space

MEANINGS = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.QUOTIENT: operator.floordiv,
    Op.REMAINDER: operator.mod,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.SHIFT_LEFT: lambda a, b: a << min(b, 70),
    Op.SHIFT_RIGHT: operator.rshift,
    Op.EQUAL: operator.eq,
    Op.LESS: operator.lt,
    Op.MIN: min,
    Op.MAX: max,
    Op.SELECT: lambda guard, a, b: a if guard else b,
    Op.BIT_COUNT: int.bit_count,
}
ARITY = {Op.SELECT: 3, Op.BIT_COUNT: 1}
EDGES = [
    sign * (2**bits + step) for bits in (7, 14, 15, 31) for step in (-1, 0) for sign in (1, -1)
]
numbers = st.integers(-3, 9) | st.sampled_from(EDGES)
slots = st.sampled_from([st.integers(0, 1), st.integers(-9, 9), st.integers(0, 2047), numbers])


def computed(graph, layout, columns, nodes):
    """By node, its value in each of the states with these slots."""
    program = Program(graph.nodes, FALSE, (0,), (Block(FALSE),), INT, graph.tables)
    index = Index(layout.pack(columns), np.zeros(8, np.uint32), layout.words, False)
    count = columns.shape[1]
    space = Space(program, layout, index, np.zeros(count, np.uint16), Exploration(1), 1, 0)
    values, _ = space.evaluator(0, nodes)(np.arange(count))
    return dict(zip(nodes, np.hstack(values)[:, :count].tolist()))


def with_slots(rows):
    """A graph with a node for each slot, those nodes' values, and the states as columns."""
    graph = Graph(ordered_sets=False)
    known = {graph.node(Op.SLOT, detail=k): row for k, row in enumerate(rows)}
    return graph, known, np.vstack([rows, np.zeros_like(rows)])


@given(st.data())
def test_whole_numbers(data):
    rows = [data.draw(st.lists(data.draw(slots), min_size=9, max_size=9)) for _ in range(3)]
    graph, known, columns = with_slots(rows)
    for number in data.draw(st.lists(numbers, max_size=4)):
        known[graph.constant(number)] = [number] * 9
    for op in data.draw(st.lists(st.sampled_from(list(MEANINGS)), min_size=10, max_size=40)):
        operands = [data.draw(st.sampled_from(list(known))) for _ in range(ARITY.get(op, 2))]
        try:
            values = list(map(int, map(MEANINGS[op], *map(known.get, operands))))
        except (ZeroDivisionError, ValueError):
            continue
        if max(map(abs, values)) < LIMIT:
            known[graph.node(op, *operands)] = values
    layout = Layout.for_ranges(columns.min(1).tolist(), columns.max(1).tolist())
    assert computed(graph, layout, columns, list(known)) == known


def test_a_table_whose_entries_outgrow_what_was_assumed():
    graph, known, columns = with_slots([list(range(200))])
    table = graph.tables.add(Table("{} ** 5", lambda key: (-key[0]) ** 5, 1))
    graph.tables.tables[table].at((0,))
    entry = graph.node(Op.LOOKUP, TRUE, *known, detail=table)
    nodes = [graph.add(entry, TRUE), graph.less(entry, FALSE)]
    found = computed(graph, Layout.for_ranges([0, 0], [199, 0]), columns, nodes)
    assert [*found.values()] == [[1 - x**5 for x in range(200)], [0] + [1] * 199]


def test_slots_with_a_few_large_values_are_given_codes():
    rows = np.random.default_rng(0).choice([0, 2, 64, 2048, 2**20], (9, 40)).tolist()
    graph, known, columns = with_slots(rows)
    layout = Layout.with_codes([set(each) for each in columns.tolist()])
    assert layout.length == 1
    assert computed(graph, layout, columns, list(known)) == known
    assert layout.unpack(layout.pack(columns)).tolist() == columns.tolist()
    assert layout.unpack_one(layout.pack(columns)[3].tolist()) == columns[:, 3].tolist()
