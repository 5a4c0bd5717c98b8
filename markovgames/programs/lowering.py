"""From a program's nodes to instructions, for one layout of keys and what the tables hold so far.

The range of each value tells whether a short register will do, and settles many tests at once.
"""

import functools
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from markovgames.programs.instructions import COPY, FIELD, FIT, FORMS, JOIN, WORD, Form
from markovgames.programs.keys import Field, Layout
from markovgames.programs.operations import Op
from markovgames.programs.program import Node, Program
from markovgames.programs.ranges import ANYTHING, FLAG, SHORT, Range, range_of
from markovgames.programs.tables import FAILED, Results

Value = int  # the result of an instruction, by its place in `Lowering.instructions`


class Instruction(NamedTuple):
    form: Form
    operands: tuple[Value, ...]
    detail: int


class Lowering:
    """Equal instructions are made once, for all the routines that need them.

    Attributes:
        values: By node.
        assumed: By table, what its results were taken to be.
    """

    def __init__(self, layout: Layout) -> None:
        self.instructions: list[Instruction] = []
        self.assumed: dict[int, Results] = {}
        self._layout = layout
        self._ranges: list[Range] = []
        self._known: dict[tuple[object, ...], Value] = {}
        self.values: dict[Node, Value] = {}
        places = sorted(
            (word, shift, bits, k) for k, (_, bits, word, shift) in enumerate(layout.fields)
        )
        self._words = [tuple(each[-1] for each in own) for _, own in groupby(places, itemgetter(0))]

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
        values = [self.values[each] for each in slots]
        return [self.sized(self._joined(word, values)[0], "l") for word in self._words]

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
        return self._arithmetic(Op.ADD, excess, self._constant(field.low))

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

    def _joined(self, fields: tuple[int, ...], slots: Sequence[Value]) -> tuple[Value, int]:
        """Some neighbouring fields of a key, and their bits. Halves that exits share are one."""
        key = fields, *map(slots.__getitem__, fields)
        bits = sum(self._layout.fields[each].bits for each in fields)
        if key not in self._known:
            if len(fields) == 1:
                self._known[key] = self._fitted(slots[fields[0]], self._layout.fields[fields[0]])
            else:
                low, shift = self._joined(fields[: len(fields) // 2], slots)
                high, _ = self._joined(fields[len(fields) // 2 :], slots)
                self._known[key] = self._join(low, high, shift, bits)
        return self._known[key], bits

    def _fitted(self, slot: Value, field: Field) -> Value:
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
        form = _form_for(op, SHORT.holds(result), *[SHORT.holds(self._ranges[k]) for k in inputs])
        return self._add(form, tuple(map(self.sized, inputs, form.sizes[1:])), detail, result)

    def _add(self, form: Form, operands: tuple[Value, ...], detail: int, result: Range) -> Value:
        instruction = Instruction(form, operands, detail)
        value = self._known.setdefault(instruction, len(self.instructions))
        if value == len(self.instructions):
            self.instructions.append(instruction)
            self._ranges.append(result)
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
