"""Some of a program's nodes as a routine: their instructions in order, each with a register."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.instructions import ARITHMETIC, FORMS, SIZE, WORD, Form
from markovgames.programs.keys import Layout
from markovgames.programs.lowering import Lowering, Value
from markovgames.programs.operations import Op
from markovgames.programs.program import Exit, Node, Program, needed_for
from markovgames.programs.tables import Results, Tables

OPEN_RUNS = 64  # with more, so many registers are in use at once that they outgrow the cache
_NUMBERS = {form: number for number, form in enumerate(FORMS)}


class Routine(NamedTuple):
    code: Indices
    registers: int  # how many it uses of each size, at most
    assumed: dict[int, Results]  # by table. An entry outside these stalls the routine

    def is_stale(self, tables: Tables) -> bool:
        return _is_stale(self.assumed, tables)


def _is_stale(assumed: dict[int, Results], tables: Tables) -> bool:
    return any(tables.results_of(table) != results for table, results in assumed.items())


class Assembler:
    """Makes routines for one layout, of a program and of those that grow from it."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._lowering = layout, Lowering(layout)

    def routine(self, program: Program, wanted: Sequence[Node], exits: Sequence[Exit]) -> Routine:
        """Its outputs are the wanted nodes and then, for each exit, whether it is reached and the
        words of its key. Only whether it is reached is in a short register."""
        if _is_stale(self._lowering.assumed, program.tables):
            self._lowering = Lowering(self._layout)
        lowering = self._lowering
        roots = [*wanted, *(node for exit in exits for node in (exit.reached, *exit.slots))]
        look_ups = lowering.lower(program, needed_for(program.nodes, dict.fromkeys(roots)))
        outputs = [lowering.sized(lowering.values[node], "l") for node in wanted]
        for reached, slots in exits:
            outputs += lowering.sized(lowering.values[reached], "s"), *lowering.key_of(slots)
        return _encoded(lowering, outputs, look_ups)


def _encoded(lowering: Lowering, outputs: list[Value], look_ups: list[Value]) -> Routine:
    """A look-up is made even if nothing reads it, as it checks what is assumed of its table."""
    instructions = lowering.instructions
    order = _in_runs(lowering, needed_for(instructions, outputs + look_ups))
    register_of = _registers(lowering, order, outputs)
    code: list[int] = []
    assumed: dict[int, Results] = {}
    depth: dict[Value, int] = {}  # the longest run of look-ups that leads to a value
    count_at = 0  # where the latest run of arithmetic has its count, if nothing has followed it
    for value in order:
        form, operands, detail = instructions[value]
        out, inputs = register_of[value], [register_of[each] for each in operands]
        depth[value] = max(map(depth.__getitem__, operands), default=0) + (form.op == Op.LOOKUP)
        if form.op == WORD:
            code += WORD, out, detail
            count_at = 0
        elif form.op == Op.LOOKUP:
            (low, high), may_fail = assumed[detail] = lowering.assumed[detail]
            code += form.op, out, detail, depth[value], low, high, may_fail, len(inputs) - 1
            code += inputs
            count_at = 0
        else:
            if not count_at:
                code += ARITHMETIC, 0
                count_at = len(code) - 1
            code += (_NUMBERS[form], out, *inputs, detail, detail, detail)[:SIZE]
            code[count_at] += 1
    head = [2 + len(outputs) + len(code), len(outputs), *map(register_of.get, outputs)]
    return Routine(
        np.array(head + code, np.int64), max(register_of.values(), default=0) + 1, assumed
    )


def _in_runs(lowering: Lowering, order: list[Value]) -> list[Value]:
    """Instructions of one form are brought together, since the processor guesses that the next is
    like the last. Each joins the first of the latest runs that comes after its operands."""
    runs: list[list[Value]] = []
    run_of: dict[Value, int] = {}
    runs_by_form: dict[Form, list[int]] = defaultdict(list)
    for value in order:
        form, operands, _ = lowering.instructions[value]
        earliest, own = (
            max([len(runs) - OPEN_RUNS, *map(run_of.__getitem__, operands)]),
            runs_by_form[form],
        )
        if not own or own[-1] < earliest:
            own.append(len(runs))
            runs.append([])
        run = run_of[value] = own[bisect_left(own, earliest)]
        runs[run].append(value)
    return [value for run in runs for value in run]


def _registers(lowering: Lowering, order: list[Value], outputs: list[Value]) -> dict[Value, int]:
    """A register is used again once its value has been read for the last time."""
    instructions, register_of = lowering.instructions, {}
    uses = Counter(outputs)  # which are never used up
    uses.update(operand for value in order for operand in instructions[value].operands)
    free: dict[str, list[int]] = {"s": [], "l": []}
    counts = {"s": 0, "l": 0}
    for value in order:
        (_, sizes), operands, _ = instructions[value]
        if not free[sizes[0]]:
            free[sizes[0]].append(counts[sizes[0]])
            counts[sizes[0]] += 1
        register_of[value] = free[sizes[0]].pop()
        for operand, size in zip(operands, sizes[1:]):
            uses[operand] -= 1
            if not uses[operand]:
                free[size].append(register_of[operand])
    return register_of
