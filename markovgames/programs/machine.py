"""Running a routine on a *tile* of up to 64 states, each in its own lane of every register.

One instruction is a few vector instructions of the processor. So this one precompiled kernel
serves every game at nearly the speed of code of its own.
"""

import importlib.util
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.instructions import ARITHMETIC, LANES, SIZE, WIDTH, WORD
from markovgames.programs.tables import FAILED, PENDING, Memory, look_up

# That module needs Numba, and so is loaded only when a kernel that uses it is compiled.
_SPEC = importlib.util.find_spec("markovgames.programs.vectors")
assert _SPEC and _SPEC.loader
vectors = importlib.util.module_from_spec(_SPEC)
importlib.util.LazyLoader(_SPEC.loader).exec_module(vectors)

MOST_OPERANDS = 1024
NEVER = 2**30
OUT, TABLE, DEPTH, LOW, HIGH, MAY_FAIL, ARITY, NEEDED, KEY = range(1, 10)  # in a look-up


class Machine(NamedTuple):
    """What one thread runs routines with."""

    longs: Indices  # a row of lanes for each register
    shorts: Indices
    states: Indices  # by lane, the number of its state
    stalled: Indices  # by lane, the least depth at which an entry was lacking, or NEVER
    key: Indices  # room for the key of one look-up

    @classmethod
    def with_registers(cls, count: int) -> "Machine":
        states, stalled = np.zeros((2, LANES), np.int64)
        longs, shorts = _aligned_rows(count, np.int64), _aligned_rows(count, np.int16)
        return cls(longs, shorts, states, stalled, np.zeros(MOST_OPERANDS, np.int64))


def _aligned_rows(count: int, kind: type[np.integer]) -> Indices:
    """Each begins on a line of the processor's cache."""
    memory = np.zeros((count + 1) * LANES, kind)
    return memory[-memory.ctypes.data % 64 // memory.itemsize :][: count * LANES].reshape(-1, LANES)


@helper
def run(
    machine: Machine, code: Indices, keys: Indices, lanes: int, memory: Memory, may_add: bool
) -> bool:
    """Run the routine at the start of `code` on the states in the first `lanes` lanes. Returns
    False if a number grew too large. The outputs are of no use in a lane that has stalled."""
    longs, shorts, states, stalled, _ = machine
    padded, fits, at = (lanes + WIDTH - 1) & -WIDTH, True, 2 + code[1]
    for lane in range(padded):
        states[lane], stalled[lane] = states[min(lane, lanes - 1)], NEVER
    while at < code[0]:
        if code[at] == ARITHMETIC:
            end = at + 2 + SIZE * code[at + 1]
            fits &= vectors.compute(longs, shorts, code, at + 2, end, lanes)
            at = end
        elif code[at] == WORD:
            out, word = longs[code[at + 1]], code[at + 2]
            for lane in range(padded):
                out[lane] = keys[states[lane], word]
            at += 3
        else:
            if not _read_recent(machine, code[at:], padded, memory):
                _look_up(machine, code[at:], padded, memory, may_add)
            at += KEY + code[at + ARITY]
    return fits


@helper
def _read_recent(machine: Machine, own: Indices, lanes: int, memory: Memory) -> bool:
    """Most keys are one small number that has been met before. Returns whether all were."""
    begin, end = memory.recent_starts[own[TABLE]], memory.recent_starts[own[TABLE] + 1]
    recent, low, high = memory.recent[begin:end], max(own[LOW], PENDING + 1), own[HIGH]
    out, needed, keys = machine.longs[own[OUT]], machine.longs[own[NEEDED]], machine.longs[own[KEY]]
    failed, last, lacks = FAILED if own[MAY_FAIL] else 0, np.uint64(len(recent) - 1), False
    for lane in range(lanes):
        result = recent[min(np.uint64(keys[lane]), last)] * (needed[lane] != 0)
        lacks |= ((result < low) | (result > high)) & (result != failed)
        out[lane] = result
    return not lacks


@helper
def _look_up(machine: Machine, own: Indices, lanes: int, memory: Memory, may_add: bool) -> None:
    """A lane that has stalled still asks for the entries whose keys do not depend on the gap."""
    longs, key, table, arity = machine.longs, machine.key, own[TABLE], own[ARITY]
    recent = memory.recent[memory.recent_starts[table] : memory.recent_starts[table + 1]]
    result = PENDING
    for lane in range(lanes):
        longs[own[OUT], lane] = 0
        if not longs[own[NEEDED], lane] or machine.stalled[lane] < own[DEPTH]:
            continue
        differs = result == PENDING  # neighbours often have the same key
        for k in range(arity):
            differs |= key[k] != longs[own[KEY + k], lane]
            key[k] = longs[own[KEY + k], lane]
        if differs:
            result = look_up(memory, table, key, arity, may_add)
        is_foreseen = own[LOW] <= result <= own[HIGH] or (result == FAILED and own[MAY_FAIL])
        if result == PENDING or not is_foreseen:
            machine.stalled[lane] = own[DEPTH]
            continue
        longs[own[OUT], lane] = result
        if 0 <= key[0] < len(recent) - 1:
            recent[key[0]] = result
