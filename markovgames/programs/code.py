"""Some of a program's nodes as a routine: their instructions in order, each with a register."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.instructions import ARITHMETIC, FORMS, SIZE, WORD, Form
from markovgames.programs.keys import Layout
from markovgames.programs.lowering import Lowering, Value
from markovgames.programs.operations import MAY_OVERFLOW, Op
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

    def routine(
        self,
        program: Program,
        wanted: Sequence[Node],
        exits: Sequence[Exit],
        checked: Sequence[Node] = (),
    ) -> Routine:
        """Its outputs are the wanted nodes and then, for each exit, whether it is reached and the
        words of its key. Only whether it is reached is in a short register. It also notices if
        a number grows too large on the way to a `checked` node."""
        if _is_stale(self._lowering.assumed, program.tables):
            self._lowering = Lowering(self._layout)
        lowering = self._lowering
        roots = [*wanted, *(node for exit in exits for node in (exit.reached, *exit.slots))]
        risky = [
            n for n in needed_for(program.nodes, checked) if program.nodes[n].op in MAY_OVERFLOW
        ]
        checks = lowering.lower(program, needed_for(program.nodes, dict.fromkeys(roots + risky)))
        checks += filter(lowering.may_overflow, map(lowering.values.__getitem__, risky))
        outputs = [lowering.sized(lowering.values[node], "l") for node in wanted]
        for reached, slots in exits:
            outputs += lowering.sized(lowering.values[reached], "s"), *lowering.key_of(slots)
        return _encoded(lowering, outputs, checks)


def _encoded(lowering: Lowering, outputs: list[Value], checks: list[Value]) -> Routine:
    """The `checks` run even if nothing reads them. Each look-up checks its table's range."""
    instructions = lowering.instructions
    order = _in_runs(lowering, needed_for(instructions, outputs + checks))
    register_of = _registers(lowering, order, outputs)
    code: list[int] = []
    assumed: dict[int, Results] = {}
    count_at = 0  # where the latest run of arithmetic has its count, if nothing has followed it
    for value in order:
        form, operands, detail = instructions[value]
        out, inputs = register_of[value], map(register_of.__getitem__, operands)
        if form.op == WORD:
            code += WORD, out, detail
            count_at = 0
        elif form.op is Op.LOOKUP:
            (low, high), may_fail = assumed[detail] = lowering.assumed[detail]
            code += form.op, out, detail, lowering.depths[value], low, high, may_fail
            code += len(operands) - 1, *inputs
            count_at = 0
        else:
            if not count_at:
                code += ARITHMETIC, 0
                count_at = len(code) - 1
            code += (_NUMBERS[form], out, *inputs, detail, detail, detail)[:SIZE]
            code[count_at] += 1
    head = [2 + len(outputs) + len(code), len(outputs), *map(register_of.__getitem__, outputs)]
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
    """Going backwards, a value takes a free register where it is last read, and frees it where it
    is made. So it never shares one with its own operands."""
    instructions, register_of = lowering.instructions, {}
    free = {size: list(range(len(order)))[::-1] for size in "sl"}
    for value in outputs:
        if value not in register_of:
            register_of[value] = free[instructions[value].form.sizes[0]].pop()
    for value in reversed(order):
        form, operands, _ = instructions[value]
        if value not in register_of:  # a check
            register_of[value] = free[form.sizes[0]].pop()
        for operand in operands:
            if operand not in register_of:
                register_of[operand] = free[instructions[operand].form.sizes[0]].pop()
        free[form.sizes[0]].append(register_of[value])
    return register_of
