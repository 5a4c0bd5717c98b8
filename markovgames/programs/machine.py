"""Running a routine on a *tile* of up to 64 states, each in its own *lane* of every register.

One instruction is one short loop of vector instructions. So this one precompiled kernel serves
every game at nearly the speed of code of its own.
"""

import importlib.util
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.code import ARITHMETIC, SIZE, WIDTH
from markovgames.programs.operations import Op
from markovgames.programs.tables import HASH, PENDING, RESULT, TABLE, Memory, look_up, mixed

# That module needs Numba, and so is loaded only when a kernel that uses it is compiled.
_SPEC = importlib.util.find_spec("markovgames.programs.vectors")
assert _SPEC and _SPEC.loader
vectors = importlib.util.module_from_spec(_SPEC)
importlib.util.LazyLoader(_SPEC.loader).exec_module(vectors)

LANES = 64
MOST_OPERANDS = 1024
NEVER = 2**30
SLOT = int(Op.SLOT)


class Machine(NamedTuple):
    """What one thread runs routines with."""

    registers: Indices  # a row of lanes for each
    states: Indices  # by lane, the number of its state
    stalled: Indices  # by lane, the least depth at which an entry was pending, or NEVER
    key: Indices  # room for the key of one look-up
    spare: Indices  # and for whatever the caller needs

    @classmethod
    def with_registers(cls, count: int) -> "Machine":
        memory = np.zeros((count + 2) * LANES, np.int64)
        aligned = memory[-memory.ctypes.data % 64 // 8 :][: (count + 1) * LANES]
        states, stalled = np.zeros((2, LANES), np.int64)
        return cls(
            aligned.reshape(-1, LANES), states, stalled, *np.zeros((2, MOST_OPERANDS), np.int64)
        )


@helper
def run(
    machine: Machine, code: Indices, keys: Indices, lanes: int, memory: Memory, may_add: bool
) -> bool:
    """Run the routine at the start of `code` on the states in the first `lanes` lanes. Returns
    False if a number grew too large. The outputs are of no use in a lane that has stalled.

    A lane that has stalled still asks for the entries whose keys do not depend on the gap.
    """
    registers, states, stalled, key, _ = machine
    entries, buckets = memory.entries, memory.buckets
    padded, fits, at = (lanes + WIDTH - 1) & -WIDTH, True, 2 + code[1]
    for lane in range(padded):
        states[lane], stalled[lane] = states[min(lane, lanes - 1)], NEVER
    while at < code[0]:
        op, out = code[at], code[at + 1]
        if op == ARITHMETIC:
            fits &= vectors.compute(registers, code, at + 2, at + 2 + SIZE * out, lanes)
            at += 2 + SIZE * out
        elif op == SLOT:
            low, mask, word, shift = (
                code[at + 2],
                (1 << code[at + 3]) - 1,
                code[at + 4],
                code[at + 5],
            )
            for lane in range(padded):
                registers[out, lane] = (keys[states[lane], word] >> shift & mask) + low
            at += 6
        else:
            table, depth, arity, needed = code[at + 2], code[at + 3], code[at + 4], code[at + 5]
            result = PENDING
            for lane in range(padded):
                registers[out, lane] = 0
                if not registers[needed, lane] or stalled[lane] < depth:
                    continue
                if arity == 1:  # the most common case, in which the hash stands for the key
                    hashed = mixed(table * 31, registers[code[at + 6], lane])
                    entry = buckets[hashed & len(buckets) - 1]
                    is_it = (entries[entry + HASH] == hashed) & (entries[entry + TABLE] == table)
                    if is_it and entries[entry + RESULT] != PENDING:
                        registers[out, lane] = entries[entry + RESULT]
                        continue
                differs = result == PENDING  # neighbours often have the same key
                for k in range(arity):
                    differs |= key[k] != registers[code[at + 6 + k], lane]
                    key[k] = registers[code[at + 6 + k], lane]
                if differs:
                    result = look_up(memory, table, key, arity, may_add)
                if result == PENDING:
                    stalled[lane] = depth
                else:
                    registers[out, lane] = result
            at += 6 + arity
    return fits
