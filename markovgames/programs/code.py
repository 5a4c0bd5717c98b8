"""Some of a program's nodes as a *routine*: instructions on registers, which `machine` runs.

A routine is an array of whole numbers: its length, its number of outputs, the register of each
output, and then any number of these:

    SLOT, out, low, bits, word, shift
    LOOKUP, out, table, depth, arity, needed, key...
    ARITHMETIC, count, and that many of: operation, out, three operands, four details
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.keys import Layout
from markovgames.programs.operations import Op
from markovgames.programs.program import Exit, Expression, Node, Program, needed_for

PACK = max(Op) + 1  # adds a slot to a word of a key, or sets the word's sign if it does not fit
ARITHMETIC = PACK + 1
WIDTH = 8  # lanes in a vector
SIZE = 9  # of an arithmetic instruction


class Routine(NamedTuple):
    code: Indices
    registers: int  # how many it uses


def assemble(
    program: Program, layout: Layout, wanted: Sequence[Node], exits: Sequence[Exit] = ()
) -> Routine:
    """The routine whose outputs are the wanted nodes and then, for each exit, whether it is
    reached and the words of its key."""
    packing = _Packing(program, layout)
    outputs = list(wanted)
    for exit in exits:
        outputs += exit.reached, *packing.key_of(exit)
    nodes = packing.nodes
    order = needed_for(nodes, outputs)  # type: ignore[arg-type]
    uses = Counter(outputs)  # which are never used up
    uses.update(operand for node in order for operand in nodes[node].operands)
    code: list[int] = []
    register_of: dict[Node, int] = {}
    free: list[int] = []
    depth: dict[Node, int] = {}  # the longest run of look-ups that leads to a node
    count = 0  # of registers
    run_at = 0  # where the latest run of arithmetic begins
    for node in order:
        op, operands, detail = nodes[node]
        depth[node] = max(map(depth.__getitem__, operands), default=0) + (op == Op.LOOKUP)
        register_of[node], count = (free.pop(), count) if free else (count, count + 1)
        out, inputs = register_of[node], [register_of[each] for each in operands]
        if op == Op.SLOT:
            code += op, out, *layout.fields[detail]
        elif op == Op.LOOKUP:
            code += op, out, detail, depth[node], len(inputs) - 1, *inputs
        else:
            if not _ends_with_run(code, run_at):
                run_at = len(code)
                code += ARITHMETIC, 0
            details = layout.fields[detail] if op == PACK else (detail, 0, 0, 0)
            code += op, out, *(*inputs, out, out, out)[:3], *details
            code[run_at + 1] += 1
        for operand in operands:
            uses[operand] -= 1
            if not uses[operand]:
                free.append(register_of[operand])
    head = [2 + len(outputs) + len(code), len(outputs), *map(register_of.get, outputs)]
    return Routine(np.array(head + code, np.int64), count)


def _ends_with_run(code: Sequence[int], at: int) -> bool:
    """Whether a run of arithmetic begins here, and nothing follows it."""
    return bool(code) and code[at] == ARITHMETIC and len(code) == at + 2 + SIZE * code[at + 1]


class _Nodes(dict[Node, Expression]):
    """A program's nodes, and some more with negative numbers."""

    def __init__(self, program: Program) -> None:
        self._own = program.nodes

    def __missing__(self, node: Node) -> Expression:
        return self._own[node]


class _Packing:
    """Makes the further nodes that pack the keys of exits. Exits share the work on equal slots."""

    def __init__(self, program: Program, layout: Layout) -> None:
        self._program, self._layout = program, layout
        self.nodes = _Nodes(program)
        self._known: dict[Expression, Node] = {}

    def key_of(self, exit: Exit) -> list[Node]:
        fixed, varying = [0] * self._layout.length, []
        for number, (slot, field) in enumerate(zip(exit.slots, self._layout.fields)):
            value = self._program.constant(slot)
            if value is not None and (value - field.low) >> field.bits == 0:
                fixed[field.word] |= (value - field.low) << field.shift
            else:
                varying.append((slot, number, field.word))
        words = [self._node(Expression(Op.CONSTANT, (), each)) for each in fixed]
        for slot, number, word in sorted(varying):  # early nodes are the most often shared
            words[word] = self._node(Expression(PACK, (words[word], slot), number))  # type: ignore[arg-type]
        return words

    def _node(self, expression: Expression) -> Node:
        node = self._known.setdefault(expression, -1 - len(self._known))
        self.nodes[node] = expression
        return node
