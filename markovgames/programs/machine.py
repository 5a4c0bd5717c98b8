"""Running a routine on a *tile* of up to 64 states, each in its own *lane* of every register.

One instruction is one short loop over the lanes, which the compiler turns into vector
instructions. So this one precompiled loop serves every game at nearly the speed of its own code.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.arrays.kernels import helper
from markovgames.programs.code import DETAILS, PACK
from markovgames.programs.operations import EXACT_FLOATS, LIMIT, Op
from markovgames.programs.tables import COUNT, PENDING, Memory, look_up

LANES = 64
MOST_OPERANDS = 1024
NEVER = 2**30
(
    CONSTANT, SLOT, LOOKUP, SELECT, ADD, SUBTRACT, MULTIPLY, QUOTIENT, REMAINDER, AND, OR, XOR,
    SHIFT_LEFT, SHIFT_RIGHT, EQUAL, LESS, MIN, MAX, BIT_COUNT, TO_FLOAT, FLOOR, FLOAT_ADD,
    FLOAT_SUBTRACT, FLOAT_MULTIPLY, FLOAT_DIVIDE, FLOAT_EQUAL, FLOAT_LESS,
) = map(int, Op)  # fmt: skip


class Machine(NamedTuple):
    """What one thread runs routines with."""

    registers: Indices  # a row of lanes for each
    floats: Reals  # the same memory
    states: Indices  # by lane, the number of its state
    stalled: Indices  # by lane, the least depth at which an entry was pending, or NEVER
    key: Indices  # room for the key of one look-up
    spare: Indices  # two more rows of lanes

    @classmethod
    def with_registers(cls, count: int) -> "Machine":
        registers = np.zeros((max(1, count), LANES), np.int64)
        states, stalled = np.zeros((2, LANES), np.int64)
        key = np.zeros(MOST_OPERANDS, np.int64)
        return cls(
            registers,
            registers.view(np.float64),
            states,
            stalled,
            key,
            np.zeros((2, LANES), np.int64),
        )


@helper
def run(
    machine: Machine, code: Indices, keys: Indices, lanes: int, memory: Memory, may_add: bool
) -> bool:
    """Run the routine at the start of `code` on the states in the first `lanes` lanes. Returns
    False if a number grew too large. The outputs are of no use in a lane that has stalled."""
    registers, spill = machine.registers, 0
    for lane in range(lanes):
        machine.stalled[lane] = NEVER
    at = 2 + code[1]
    while at < code[0]:
        op, out, details = code[at], registers[code[at + 1]], at + 3 + code[at + 2]
        if op == CONSTANT:
            value = code[details]
            for lane in range(lanes):
                out[lane] = value
        elif op == SLOT:
            low, mask = code[details], (1 << code[details + 1]) - 1
            word, shift = code[details + 2], code[details + 3]
            for lane in range(lanes):
                out[lane] = (keys[machine.states[lane], word] >> shift & mask) + low
        elif op == LOOKUP:
            _look_up_lanes(machine, code, at, lanes, memory, may_add)
        else:
            second = code[at + 4] if code[at + 2] > 1 else code[at + 3]
            a, b = registers[code[at + 3]], registers[second]
            if op == SELECT:
                c = registers[code[at + 5]]
                for lane in range(lanes):
                    out[lane] = c[lane] ^ (b[lane] ^ c[lane]) & -a[lane]
            elif op == PACK:
                low, bits, shift = code[details], code[details + 1], code[details + 3]
                for lane in range(lanes):
                    excess = b[lane] - low
                    out[lane] = a[lane] | (excess << shift if excess >> bits == 0 else -1)
            elif op < TO_FLOAT:
                spill |= _on_whole_numbers(op, out, a, b, lanes)
            else:
                spill |= _on_floats(machine, op, code[at + 1], code[at + 3], second, lanes)
        at = details + DETAILS
    return spill >= 0


@helper
def _on_whole_numbers(op: int, out: Indices, a: Indices, b: Indices, lanes: int) -> int:
    """Returns a negative number if a result is too large."""
    spill = 0
    if op == AND:
        for lane in range(lanes):
            out[lane] = a[lane] & b[lane]
    elif op == OR:
        for lane in range(lanes):
            out[lane] = a[lane] | b[lane]
    elif op == XOR:
        for lane in range(lanes):
            out[lane] = a[lane] ^ b[lane]
    elif op == EQUAL:
        for lane in range(lanes):
            out[lane] = a[lane] == b[lane]
    elif op == LESS:
        for lane in range(lanes):
            out[lane] = a[lane] < b[lane]
    elif op == MIN:
        for lane in range(lanes):
            out[lane] = min(a[lane], b[lane])
    elif op == MAX:
        for lane in range(lanes):
            out[lane] = max(a[lane], b[lane])
    elif op == ADD:
        for lane in range(lanes):
            out[lane] = total = a[lane] + b[lane]
            spill |= total + LIMIT
    elif op == SUBTRACT:
        for lane in range(lanes):
            out[lane] = total = a[lane] - b[lane]
            spill |= total + LIMIT
    else:
        for lane in range(lanes):
            out[lane] = result = _one_at_a_time(op, a[lane], b[lane])
            spill |= result + LIMIT
    return spill


@helper
def _one_at_a_time(op: int, a: int, b: int) -> int:
    """The operations that have no vector instruction. Gives LIMIT for a result too large."""
    if op == MULTIPLY:
        return a * b if abs(float(a) * float(b)) < LIMIT else LIMIT
    if op == SHIFT_RIGHT:
        return a >> min(max(b, 0), 63)
    if op == SHIFT_LEFT:
        b = min(max(b, 0), 63)
        return a << b if (a << b) >> b == a else LIMIT
    if op == BIT_COUNT:
        count, a = 0, abs(a)
        while a:
            count, a = count + 1, a & a - 1
        return count
    if b == 0:
        return 0
    return a // b if op == QUOTIENT else a % b


@helper
def _on_floats(machine: Machine, op: int, result: int, first: int, second: int, lanes: int) -> int:
    """Returns a negative number if a whole number is too large for a float, or the reverse."""
    out, a, b = machine.floats[result], machine.floats[first], machine.floats[second]
    whole, spill = machine.registers[result], 0
    if op == FLOAT_ADD:
        for lane in range(lanes):
            out[lane] = a[lane] + b[lane]
    elif op == FLOAT_LESS:
        for lane in range(lanes):
            whole[lane] = a[lane] < b[lane]
    else:
        for lane in range(lanes):
            if op == TO_FLOAT:
                out[lane] = number = machine.registers[first, lane]
                spill |= EXACT_FLOATS - abs(number)
            elif op == FLOOR:
                fits = abs(a[lane]) < LIMIT
                whole[lane] = math.floor(a[lane]) if fits else 0
                spill |= fits - 1
            elif op == FLOAT_EQUAL:
                whole[lane] = a[lane] == b[lane]
            elif op == FLOAT_SUBTRACT:
                out[lane] = a[lane] - b[lane]
            else:
                out[lane] = a[lane] * b[lane] if op == FLOAT_MULTIPLY else a[lane] / b[lane]
    return spill


@helper
def _look_up_lanes(
    machine: Machine, code: Indices, at: int, lanes: int, memory: Memory, may_add: bool
) -> None:
    """A lane that has stalled may still ask for entries whose keys do not depend on the gap."""
    registers, key = machine.registers, machine.key
    out, needed, arity = registers[code[at + 1]], registers[code[at + 3]], code[at + 2] - 1
    table, depth = code[at + 4 + arity], code[at + 5 + arity]
    result = PENDING
    for lane in range(lanes):
        out[lane] = 0
        if needed[lane] and machine.stalled[lane] >= depth:
            differs = result == PENDING  # neighbours often have the same key
            for k in range(arity):
                word = registers[code[at + 4 + k], lane]
                differs |= word != key[k]
                key[k] = word
            before = memory.counts[COUNT]
            if differs:
                result = look_up(memory, table, key, arity, may_add)
            if result == PENDING:
                machine.stalled[lane] = depth
                ahead = memory.ahead[table] * (may_add and memory.counts[COUNT] > before)
                for neighbour in range(key[0] - ahead, key[0] + ahead):
                    key[0] = neighbour
                    look_up(memory, table, key, arity, may_add)
            else:
                out[lane] = result
