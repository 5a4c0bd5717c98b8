"""The kernel that runs a program for state after state, and numbers the states that it reaches.

It is the same for every game, so it is compiled once and then comes from Numba's cache.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.arrays.kernels import Kernel, helper
from markovgames.chains.validation import ROUND_OFF
from markovgames.rules.trace import operations as op

# Why the kernel has returned
PAUSED = 0  # it has done all the states, or as many as it has room or leave for
NEW_PATH = 1  # the next state needs tracing
MISFIT = 2  # a state does not fit the layout; the address is that of its instruction
OVERFLOW = 3  # a number has left the range in which the kernel computes as Python does
NEGATIVE = 4  # a probability is negative
HEAVY_DIE = 5  # the weights of a die have no common denominator within that range

# The positions of the counts
STATES, DONE, ROWS, EDGES, LABELS = range(5)

_GOLDEN = 0x1E3779B97F4A7C15  # the fractional part of the golden ratio, less its top bit
_UNLABELLED = 2**31 - 1


class Machine(NamedTuple):
    code: Indices
    entries: Indices  # by shape
    lengths: Indices  # by shape, its number of fields
    registers: Indices
    floats: Reals  # the same memory as the registers
    tables: Indices


class StateIndex(NamedTuple):
    """The packed states, and a hash table of their numbers."""

    keys: Indices  # `words` for each state
    shapes: Indices
    slots: Indices  # 0, or 1 more than the number of a state
    direct: bool  # whether there is a slot for every key, so that the key is its own hash
    words: int
    low: Indices  # these four are by field, as in `packed.Field`
    bits: Indices
    word: Indices
    shift: Indices
    key: Indices  # the one that is being looked up


class LabelIndex(NamedTuple):
    parents: Indices
    values: Indices
    slots: Indices  # 0, or 1 more than a label


class Output(NamedTuple):
    first: Indices  # by state, its first row
    players: Indices  # by state
    indptr: Indices  # by row
    actions: Indices  # by row, a label
    targets: Indices  # by edge
    labels: Indices  # by edge
    weights: Indices  # by edge of the current row, if it is a die's
    faces: Indices  # a hash table of those edges, by target. It is never cleared


@helper
def _at(entries: Indices, position: int) -> int:
    """An entry, without compiled code's test for a negative position."""
    return entries[np.uint64(position)]


@helper
def _mix(number: int) -> int:
    """A hash of 31 bits."""
    return (number ^ number >> 31) * _GOLDEN >> 32 & 0x7FFFFFFF


@helper
def _slot_of(states: StateIndex, first: int, rest: Indices, begin: int) -> int:
    """The slot that holds a key, or the empty one where it belongs.

    The key is its `first` word, which is most often all of it, and what follows `rest[begin]`.
    """
    if states.direct:
        return first
    mixed, words, mask = _mix(first), states.words, len(states.slots) - 1
    for w in range(1, words):
        mixed = _mix(_at(rest, begin + w) ^ mixed)
    slot = mixed & mask
    while _at(states.slots, slot):
        other, w = (_at(states.slots, slot) - 1) * words, 1
        if _at(states.keys, other) == first:
            while w < words and _at(states.keys, other + w) == _at(rest, begin + w):
                w += 1
            if w == words:
                break
        slot = slot + 1 & mask
    return slot


@helper
def _number(machine: Machine, pc: int, current: int, states: StateIndex, counts: Indices) -> int:
    """The number of the state that an instruction describes, or -1 if it does not fit."""
    code, registers, key, words = machine.code, machine.registers, states.key, states.words
    shape, count = _at(code, pc + 2), _at(code, pc + 3)
    kept = shape == _at(states.shapes, current)
    if kept and not count:
        return current
    first = _at(states.keys, current * words) if kept else 0
    if words > 1:
        for w in range(1, words):
            key[w] = states.keys[current * words + w] if kept else 0
    for change in range(count):
        place = pc + 4 + 3 * change
        j = _at(code, place)
        value = registers[_at(code, place + 1)] + _at(code, place + 2) - op.BIAS
        if (value - states.low[j]) >> states.bits[j]:
            return -1
        difference = (value - (registers[j] if kept else states.low[j])) << states.shift[j]
        if states.word[j]:
            key[states.word[j]] += difference
        else:
            first += difference
    slot = np.uint64(_slot_of(states, first, key, 0))
    number = states.slots[slot] - 1
    if number < 0:
        number = counts[STATES]
        states.keys[np.uint64(number * words)], states.shapes[np.uint64(number)] = first, shape
        if words > 1:
            for w in range(1, words):
                states.keys[number * words + w] = key[w]
        states.slots[slot] = counts[STATES] = number + 1
    return number


@helper
def _label_slot(labels: LabelIndex, parent: int, value: int) -> int:
    mask = len(labels.slots) - 1
    slot = _mix(value ^ parent << 20) & mask
    while _at(labels.slots, slot):
        label = _at(labels.slots, slot) - 1
        if _at(labels.values, label) == value and _at(labels.parents, label) == parent:
            break
        slot = slot + 1 & mask
    return slot


@helper
def _label(labels: LabelIndex, parent: int, value: int, counts: Indices) -> int:
    slot = np.uint64(_label_slot(labels, parent, value))
    if not labels.slots[slot]:
        new = counts[LABELS]
        labels.parents[new], labels.values[new] = parent, value
        labels.slots[slot] = counts[LABELS] = new + 1
    return labels.slots[slot] - 1


@helper
def _search(tables: Indices, address: int, key: int) -> int:
    low, high = 1, tables[address]
    while low < high:
        middle = low + high >> 1
        if tables[address + middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if tables[address + low] == key else 0


@helper
def _whole(machine: Machine, operation: int, a: int, b: int) -> int:
    """An operation on whole numbers. A result too large comes out at LIMIT or more in size."""
    if operation <= op.SUBTRACT:
        return a + b if operation == op.ADD else a - b
    if operation <= op.MODULO:
        if operation == op.MULTIPLY:
            return a * b if abs(float(a) * float(b)) < op.LIMIT else op.LIMIT
        return a // b if operation == op.DIVIDE else a % b
    if operation <= op.XOR:
        return a & b if operation == op.AND else a | b if operation == op.OR else a ^ b
    if operation <= op.SHIFT_RIGHT:
        if operation == op.SHIFT_RIGHT:
            return a >> min(b, 63)
        return a << b if b < 62 and abs(a) < op.LIMIT >> b else op.LIMIT
    if operation <= op.AT_MOST:
        return int(a < b) if operation == op.LESS else int(a <= b)
    if operation <= op.UNEQUAL:
        return int(a == b) if operation == op.EQUAL else int(a != b)
    if operation <= op.MAX:
        return min(a, b) if operation == op.MIN else max(a, b)
    if operation == op.LOAD:
        return machine.tables[a]
    if operation == op.SEARCH:
        return _search(machine.tables, b, a)
    ones = 0  # BIT_COUNT
    while a:
        a, ones = a & a - 1, ones + 1
    return ones


@helper
def _float(machine: Machine, operation: int, result: int, a: int, b: int) -> bool:
    """An operation with floats, on registers. Returns whether it is as Python would do it."""
    registers, floats = machine.registers, machine.floats
    if operation <= op.TO_FLOAT:
        floats[result] = float(registers[a])
        return abs(registers[a]) <= op.EXACT_IN_FLOAT
    x, y = floats[a], floats[b]
    if operation <= op.FLOAT_SUBTRACT:
        floats[result] = x + y if operation == op.FLOAT_ADD else x - y
    elif operation <= op.FLOAT_DIVIDE:
        floats[result] = x * y if operation == op.FLOAT_MULTIPLY else x / y
    elif operation <= op.FLOAT_EQUAL:
        less, equal = x < y and operation != op.FLOAT_EQUAL, x == y and operation != op.FLOAT_LESS
        registers[result] = int(less or equal)
        return True
    elif abs(x) < op.LIMIT:
        registers[result] = math.floor(x) if operation == op.FLOOR else int(np.rint(x))
        return True
    else:
        return False
    return math.isfinite(floats[result])


@helper
def _compute(machine: Machine, pc: int) -> int:
    """Run an instruction of arithmetic. Returns the next address, or -1 on overflow."""
    code, registers = machine.code, machine.registers
    operation, result, a, b = _at(code, pc), _at(code, pc + 1), _at(code, pc + 2), _at(code, pc + 3)
    if operation < op.SELECT:
        value = registers[result] = _whole(machine, operation, registers[a], registers[b])
        return pc + 4 if -op.LIMIT < value < op.LIMIT or operation == op.LOAD else -1
    if operation > op.SELECT:
        return pc + 4 if _float(machine, operation, result, a, b) else -1
    registers[result] = registers[b if registers[a] else _at(code, pc + 4)]
    return pc + 5


@helper
def _fork(machine: Machine, pc: int) -> int:
    """The address to which a BRANCH or a CASE leads."""
    code, value = machine.code, machine.registers[_at(machine.code, pc + 1)]
    if _at(code, pc) == op.BRANCH:
        return _at(code, pc + 3 if value else pc + 2) + 0
    if value == machine.registers[_at(code, pc + 2)]:
        return _at(code, pc + 4) + 0
    return _at(code, pc + 5 + (value >> _at(code, pc + 3) & 1)) + 0


def follow_guards(machine: Machine, pc: int) -> int:
    """In plain Python, go down a tree to a leaf. Returns 0 where there is none, -1 on overflow."""
    while pc > 0 and (operation := machine.code[pc]) != op.JUMP:
        pc = _fork(machine, pc) if operation <= op.CASE else _compute(machine, pc)
    return pc


@helper
def _add_edge(machine: Machine, pc: int, out: Output, edges: int) -> int:
    """Run an EDGE. Returns the count of edges."""
    out.targets[np.uint64(edges)] = machine.registers[_at(machine.code, pc + 1)]
    out.labels[np.uint64(edges)] = machine.registers[_at(machine.code, pc + 2)]
    return edges + 1


@helper
def _add_face(out: Output, begin: int, edges: int, target: int, weight: int) -> int:
    """Add a die's face to the row whose edges start at `begin`. Returns the count of edges."""
    mask = len(out.faces) - 1
    slot = _mix(target) & mask
    while begin <= _at(out.faces, slot) < edges:
        edge = _at(out.faces, slot)
        if _at(out.targets, edge) == target and _at(out.labels, edge) == _UNLABELLED:
            out.weights[np.uint64(edge - begin)] += weight
            return edges
        slot = slot + 1 & mask
    out.faces[np.uint64(slot)], out.weights[np.uint64(edges - begin)] = edges, weight
    out.targets[np.uint64(edges)], out.labels[np.uint64(edges)] = target, _UNLABELLED
    return edges + 1


@helper
def _widened(out: Output, count: int, common: int, divisor: int) -> int:
    """Bring the die's weights so far from a common denominator to one that has this divisor."""
    a, b = divisor, common % divisor
    while b:
        a, b = b, a % b
    factor = divisor // a
    if float(common) * float(factor) >= op.LIMIT:
        return 0
    if factor > 1:
        for edge in range(count):
            out.weights[edge] *= factor
    return common * factor


@helper
def _close_die(
    out: Output, begin: int, end: int, labels: LabelIndex, total: int, counts: Indices
) -> None:
    """Extend the label `total`, which holds the sum of the weights, by each edge's weight."""
    weight = label = 0
    for edge in range(begin, end):
        if _at(out.labels, edge) == _UNLABELLED:
            if _at(out.weights, edge - begin) != weight:
                weight = _at(out.weights, edge - begin)
                label = _label(labels, total, weight, counts)
            out.labels[np.uint64(edge)] = label


@helper
def _expand(
    machine: Machine, pc: int, states: StateIndex, labels: LabelIndex, out: Output, counts: Indices
) -> tuple[int, int]:
    """Run the program for one state. Unless it gets to the end, its rows and edges do not count."""
    code, registers = machine.code, machine.registers
    done, rows, edges = counts[DONE], counts[ROWS], counts[EDGES]
    begin, common, scale = edges, 1, 1  # the row's first edge, and a die's denominator
    while True:
        while _at(code, pc) > op.LABEL:
            pc = _compute(machine, pc)
            if pc < 0:
                return OVERFLOW, 0
        operation, a, b = _at(code, pc), _at(code, pc + 1), _at(code, pc + 2)
        if operation > op.STATE:  # LABEL
            registers[a] = _label(labels, registers[b], registers[_at(code, pc + 3)], counts)
            pc += 4
        elif operation > op.EDGE:  # STATE
            number = registers[a] = _number(machine, pc, done, states, counts)
            if number < 0:
                return MISFIT, pc
            pc += 4 + 3 * _at(code, pc + 3)
            if _at(code, pc) == op.EDGE:  # as it often is, which then needs no round of its own
                edges, pc = _add_edge(machine, pc, out, edges), pc + 3
        elif operation > op.FACE:  # EDGE
            edges, pc = _add_edge(machine, pc, out, edges), pc + 3
        elif operation > op.SKIP_FLOAT_ZERO:  # FACE
            edges, pc = _add_face(out, begin, edges, registers[a], registers[b] * scale), pc + 3
        elif operation >= op.SKIP_ZERO:
            chance = float(registers[a]) if operation == op.SKIP_ZERO else machine.floats[a]
            if chance < -ROUND_OFF:
                return NEGATIVE, 0
            pc = pc + 3 if chance > 0 else b + 0
        elif operation <= op.CASE:
            if operation == op.UNKNOWN:
                return NEW_PATH, 0
            pc = _fork(machine, pc)
        elif operation <= op.JUMP:
            code[np.uint64(pc + 2)], pc = done + 1, a + 0
        elif operation <= op.DONE:
            out.players[done], out.first[done + 1] = a + op.ENDING, rows
            counts[DONE], counts[ROWS], counts[EDGES] = done + 1, rows, edges
            return PAUSED, 0
        elif operation <= op.ROW:
            out.actions[rows], out.indptr[rows + 1] = registers[a], edges
            rows, begin, common, scale, pc = rows + 1, edges, 1, 1, pc + 2
        elif operation == op.PART:
            common = _widened(out, edges - begin, common, registers[a])
            if not common:
                return HEAVY_DIE, 0
            scale, pc = common // registers[a], pc + 2
        else:  # CLOSE_DIE
            if float(registers[b]) * float(common) >= op.LIMIT:
                return HEAVY_DIE, 0
            total = _label(labels, registers[a], registers[b] * common, counts)
            _close_die(out, begin, edges, labels, total, counts)
            pc += 3


@Kernel
def replay(
    machine: Machine,
    states: StateIndex,
    labels: LabelIndex,
    out: Output,
    counts: Indices,
    most: Indices,
) -> tuple[int, int]:
    """Expand states in order until one of the `counts` reaches its `most`.

    Returns why it has stopped, and an address.
    """
    while counts[DONE] < counts[STATES]:
        if counts[STATES] >= most[STATES] or counts[LABELS] >= most[LABELS]:
            break
        if counts[ROWS] >= most[ROWS] or counts[EDGES] >= most[EDGES]:
            break
        state = counts[DONE]
        shape = states.shapes[state]
        for j in range(1, machine.lengths[shape]):
            packed = _at(states.keys, state * states.words + states.word[j]) >> states.shift[j]
            machine.registers[j] = (packed & ~(-1 << states.bits[j])) + states.low[j]
        why, pc = _expand(machine, machine.entries[shape] + 0, states, labels, out, counts)
        if why != PAUSED:
            return why, pc
    return PAUSED, 0


@Kernel
def fill_indexes(
    states: StateIndex, state_count: int, labels: LabelIndex, label_count: int
) -> None:
    """Enter so many states and labels into their hash tables, which are empty."""
    for state in range(state_count):
        begin = state * states.words
        states.slots[_slot_of(states, states.keys[begin], states.keys, begin)] = state + 1
    for label in range(label_count):
        labels.slots[_label_slot(labels, labels.parents[label] + 0, labels.values[label])] = (
            label + 1
        )
