"""From a program's nodes to instructions, for one layout of keys and what the tables hold so far.

The range of each value tells whether a short register will do, and settles many tests at once.
"""

import functools
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from markovgames.programs.instructions import COPY, FIELD, FIT, FORMS, JOIN, WORD, Form
from markovgames.programs.keys import Field, Layout
from markovgames.programs.operations import EXACT_FLOATS, Op
from markovgames.programs.program import Node, Program
from markovgames.programs.ranges import ANYTHING, FLAG, SHORT, Range, range_of
from markovgames.programs.tables import FAILED, Results

Value = int  # the result of an instruction, by its place in `Lowering.instructions`


class Instruction(NamedTuple):
    form: Form
    operands: tuple[Value, ...]
    detail: int


class _Part:
    """Some neighbouring fields in one word of a key, from its low end."""

    def __init__(self, slots: list[int], layout: Layout) -> None:
        self.first, self.nodes_of = slots[0], itemgetter(*slots)
        self.bits = sum(layout.fields[each].bits for each in slots)
        self.known: dict[object, Value] = {}
        # Fields without bits come first, and are best kept together.
        middle = sum(not layout.fields[each].bits for each in slots) % len(slots) or len(slots) // 2
        self.halves = [_Part(each, layout) for each in (slots[:middle], slots[middle:]) if middle]


class Lowering:
    """Equal instructions are made once, for all the routines that need them.

    Attributes:
        values: By node.
        depths: By value, the longest run of look-ups that leads to it.
        assumed: By table, what its results were taken to be.
    """

    def __init__(self, layout: Layout) -> None:
        self.instructions: list[Instruction] = []
        self.depths: list[int] = []
        self.assumed: dict[int, Results] = {}
        self._layout = layout
        self._ranges: list[Range] = []
        self._known: dict[tuple[object, ...], Value] = {}
        self.values: dict[Node, Value] = {}
        fields = layout.fields
        slots = sorted(range(len(fields)), key=lambda k: (fields[k].shift, fields[k].bits))
        self._words = [
            _Part([k for k in slots if fields[k].word == word], layout)
            for word in range(layout.length)
        ]

    def lower(self, program: Program, nodes: Sequence[Node]) -> list[Value]:
        """Give `values` to nodes that come after their operands. Returns those of the look-ups."""
        values = self.values
        for node in nodes:
            if node in values:
                continue
            op, operands, detail = program.nodes[node]
            inputs = tuple(map(values.__getitem__, operands))
            if op is Op.CONSTANT:
                values[node] = self._constant(detail)
            elif op is Op.SLOT:
                values[node] = self._slot(self._layout.fields[detail])
            elif op is Op.LOOKUP:
                results = self.assumed.setdefault(detail, program.tables.results_of(detail))
                values[node] = self._look_up(detail, results, inputs)
            else:
                values[node] = self._arithmetic(op, *inputs)
        return [values[node] for node in nodes if program.nodes[node].op is Op.LOOKUP]

    def key_of(self, slots: Sequence[Node]) -> list[Value]:
        """The words of a key, in long registers. One is negative if a slot does not fit."""
        return [self.sized(self._packed(word, slots), "l") for word in self._words]

    def may_overflow(self, value: Value) -> bool:
        form, operands, _ = self.instructions[value]
        if form.op is Op.TO_FLOAT:
            return not Range(-EXACT_FLOATS, EXACT_FLOATS).holds(self._ranges[operands[0]])
        return self._ranges[value] == ANYTHING

    def sized(self, value: Value, size: str) -> Value:
        """The same number in a short register, "s", or a long one, "l"."""
        form, operands, detail = self.instructions[value]
        if form.sizes[0] == size:
            return value
        if form.op == COPY:
            return operands[0]
        if form.op == Op.CONSTANT:
            return self._add(Form(Op.CONSTANT, size), (), detail, self._ranges[value])
        return self._add(Form(COPY, size + form.sizes[0]), (value,), 0, self._ranges[value])

    def _constant(self, number: int) -> Value:
        return self._fastest(Op.CONSTANT, (), number, Range(number, number))

    def _slot(self, field: Field) -> Value:
        word = self._add(Form(WORD, "l"), (), field.word, ANYTHING)
        where, most = 64 * field.bits + field.shift, 2**field.bits - 1
        excess = self._fastest(FIELD, (word,), where, Range(0, most))
        if field.is_coded:
            first, *others = self._layout.coded
            return self._translated(excess, dict(enumerate(others, 1)), first)
        return self._arithmetic(Op.ADD, excess, self._constant(field.low))

    def _translated(self, value: Value, meanings: dict[int, int], otherwise: int) -> Value:
        result = self._constant(otherwise)
        for number, meaning in meanings.items():
            is_it = self._arithmetic(Op.EQUAL, value, self._constant(number))
            result = self._arithmetic(Op.SELECT, is_it, self._constant(meaning), result)
        return result

    def _look_up(self, table: int, results: Results, inputs: tuple[Value, ...]) -> Value:
        form = Form(Op.LOOKUP, "l" * (1 + len(inputs)))
        inputs = tuple(self.sized(each, "l") for each in inputs)
        if not results.may_fail:
            return self._add(form, inputs, table, results.range)
        entry = self._add(form, inputs, table, ANYTHING)
        # The tracer reads an entry as "0 if it is FAILED", which has the table's own range.
        failed = self._arithmetic(Op.EQUAL, entry, self._constant(FAILED))
        self._ranges[self._arithmetic(Op.SELECT, failed, self._constant(0), entry)] = results.range
        return entry

    def _arithmetic(self, op: Op, *inputs: Value) -> Value:
        if op is Op.EQUAL and inputs[0] > inputs[1]:
            inputs = inputs[::-1]
        if (value := self._known.get((op, inputs))) is None:
            ranges = [self._ranges[each] for each in inputs]
            if (same := _operand_that_it_equals(op, ranges)) is not None:
                return inputs[same]
            value = self._known[op, inputs] = self._fastest(op, inputs, 0, range_of(op, *ranges))
        return value

    def _packed(self, part: _Part, slots: Sequence[Node]) -> Value:
        """Exits that agree in a part share the work on it."""
        if (value := part.known.get(nodes := part.nodes_of(slots))) is None:
            if part.halves:
                low, high = part.halves
                packed = self._packed(low, slots), self._packed(high, slots)
                value = self._join(*packed, low.bits, part.bits)
            else:
                value = self._fitted(
                    self.values[slots[part.first]], self._layout.fields[part.first]
                )
            part.known[nodes] = value
        return value

    def _fitted(self, slot: Value, field: Field) -> Value:
        if field.is_coded:
            codes = {number: code for code, number in enumerate(self._layout.coded)}
            return self._translated(slot, codes, -1)
        excess = self._arithmetic(Op.ADD, slot, self._constant(-field.low))
        most = 2**field.bits - 1
        if Range(0, most).holds(self._ranges[excess]):
            return excess
        if field.bits > SHORT.high.bit_length():
            return self._add(Form(FIT, "ll"), (self.sized(excess, "l"),), field.bits, ANYTHING)
        return self._fastest(FIT, (excess,), field.bits, Range(-1, most))

    def _join(self, low: Value, high: Value, shift: int, bits: int) -> Value:
        if self._ranges[high] == (0, 0):
            return low
        if self._ranges[low] == (0, 0) and not shift:
            return high
        return self._fastest(JOIN, (low, high), shift, Range(-(2**bits), 2**bits - 1))

    def _fastest(self, op: int, inputs: tuple[Value, ...], detail: int, result: Range) -> Value:
        if result.low == result.high and op != Op.CONSTANT:
            return self._constant(result.low)
        ranges = result, *map(self._ranges.__getitem__, inputs)
        form = _form_for(op, *[SHORT.low <= low and high <= SHORT.high for low, high in ranges])
        return self._add(form, tuple(map(self.sized, inputs, form.sizes[1:])), detail, result)

    def _add(self, form: Form, operands: tuple[Value, ...], detail: int, result: Range) -> Value:
        instruction = Instruction(form, operands, detail)
        value = self._known.setdefault(instruction, len(self.instructions))
        if value == len(self.instructions):
            self.instructions.append(instruction)
            self._ranges.append(result)
            depth = max(map(self.depths.__getitem__, operands)) if operands else 0
            self.depths.append(depth + (form.op is Op.LOOKUP))
        return value


@functools.cache
def _form_for(op: int, *may_be_short: bool) -> Form:
    forms = (form for form in FORMS if form.op == op)
    return next(f for f in forms if all(may or n == "l" for may, n in zip(may_be_short, f.sizes)))


def _operand_that_it_equals(op: Op, ranges: Sequence[Range]) -> int | None:
    """Its place, if the result is always one of the operands."""
    if op is Op.SELECT:
        return None if ranges[0].low < ranges[0].high else 1 if ranges[0].low else 2
    if op in (Op.ADD, Op.OR, Op.XOR) and (0, 0) in ranges:
        return 1 - ranges.index(Range(0, 0))
    if op is Op.AND and (1, 1) in ranges and FLAG.holds(ranges[other := int(ranges[0] == (1, 1))]):
        return other
    return None
