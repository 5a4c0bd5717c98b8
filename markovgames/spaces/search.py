"""Finding all the states of a program, breadth first, and keeping nothing but their keys.

The states that wait are taken a *wave* at a time. A wave is sorted by block, and run a tile at a
time. The keys that the index lacks are set aside, and then numbered in the order of the wave.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, threads
from markovgames.arrays.kernels import Kernel, helper
from markovgames.programs.code import Routine, assemble
from markovgames.programs.keys import WORD_BITS, Layout
from markovgames.programs.machine import LANES, NEVER, Machine, run
from markovgames.programs.program import Program
from markovgames.programs.tables import Memory
from markovgames.spaces.index import (
    MISFIT,
    NEW,
    NOT_REACHED,
    Index,
    find,
    find_exits,
    prefetch_bucket,
)

LARGEST_WAVE, MOST_EXITS = 8192, 2**21  # the states of a wave, and all their exits
DIRECT_BITS, DIRECT_SLOTS, DIRECT_NODES = 24, 4, 5000  # the most, for keys that need no hashing
AHEAD = 16  # keys, whose buckets are fetched before they are needed
WORK_A_CALL = 2**22  # exits, after which the kernel returns so that limits are looked at
# Why a state of a wave is not listed yet, in place of its count of new keys. MISFIT is one too.
WAITS, NEEDS_BLOCK = -1, -2
FULL, TOO_LARGE = -4, -5  # the kernel's other reasons to return
# How many states have been listed, numbered and put in the index, and how many exits they reach.
DONE, FOUND, INDEXED, EXITS = range(4)
BEGIN, END, USED, REACHED = range(4)  # a wave's states, the keys that it has set aside, its exits


class _Code(NamedTuple):
    """Routines one after another: first the program's route, and then those of its blocks."""

    code: Indices
    starts: Indices
    routes: Indices  # for each kind of state, the number of its routine, or 0


class _Wave(NamedTuple):
    machine: Machine
    extent: Indices
    counts: Indices  # by state: how many of its exits have keys that are new
    firsts: Indices  # by state: where those are in `fresh`
    fresh: Indices
    links: Indices  # by state: the next one of the same block, or -1
    heads: Indices  # by routine: the first such state
    found: Indices  # by exit and lane


class Search:
    """The states found so far. It goes on until the program needs more, or has a limit to check.

    Attributes:
        routines: By state, its block plus 1, or 0 if that is not known yet.
    """

    def __init__(self, program: Program, starts: Indices) -> None:
        self.program = program
        self.layout = self._layout_for(starts.min(1), starts.max(1))
        self.index = Index(self.layout.pack(starts), np.zeros(0, np.uint32), 0, False)
        self.routines = np.zeros(starts.shape[1], np.uint16)
        self._counts = np.array([0, starts.shape[1], 0, 0])
        self._assembled: list[Routine] = []
        self._waves: list[_Wave] = []
        self._is_smooth = False  # whether the latest waves needed nothing from Python
        self.make_room(LARGEST_WAVE, is_new=True)
        self.use(program)

    @property
    def done(self) -> int:
        return int(self._counts[DONE])

    @property
    def found(self) -> int:
        return int(self._counts[FOUND])

    def use(self, program: Program) -> None:
        """Go on with a program that has all the blocks of the last one, and more."""
        self.program, layout = program, self.layout
        for block in program.blocks[len(self._assembled) :]:
            self._assembled.append(assemble(program, layout, [block.failed], block.exits))
        routines = [assemble(program, layout, [program.route]), *self._assembled]
        starts = np.cumsum([0, *(len(each.code) for each in routines)])
        code = np.concatenate([each.code for each in routines])
        self._code = _Code(code, starts, np.array(program.routes, np.int64) + 1)
        exits = max([1, *(len(block.exits) for block in program.blocks)])
        registers = max(each.registers for each in routines)
        self._size = min(LARGEST_WAVE, max(LANES, MOST_EXITS // exits))
        self._waves = [self._new_wave(registers, exits) for _ in range(2)]

    def _new_wave(self, registers: int, exits: int) -> _Wave:
        counts, firsts, links = np.empty((3, self._size), np.int64)
        fresh = np.empty((self._size * exits, self.layout.length), np.int64)
        heads, found = np.full(len(self._code.starts), -1), np.empty((exits, LANES), np.int32)
        machine = Machine.with_registers(registers)
        return _Wave(machine, np.zeros(4, np.int64), counts, firsts, fresh, links, heads, found)

    def advance(self) -> int:
        """List more states. Returns 0, or the reason why it cannot go on."""
        first, second = self._waves
        if first.extent[BEGIN] == first.extent[END]:
            self._waves.reverse()
            first, second = second, first
        is_idle = first.extent[BEGIN] == first.extent[END]
        if is_idle and self._is_smooth and self.found - self.done >= 2 * self._size:
            for wave, begin in ((first, self.done), (second, self.done + self._size)):
                wave.extent[:], wave.counts[:] = (begin, begin + self._size, 0, 0), WAITS
            threads.in_parallel(lambda wave: self._call(wave, False, 0), self._waves)
        is_last = second.extent[BEGIN] == second.extent[END]
        is_narrow = self.found - self.done < 2 * self._size
        why = self._call(
            first, True, (WORK_A_CALL if is_narrow else 1) if is_last and is_idle else 0
        )
        self._is_smooth = why in (0, FULL) and (self._is_smooth or is_idle)
        return why

    def _call(self, wave: _Wave, may_write: bool, work: int) -> int:
        arguments = self.index, self.routines, self._counts, self._code, self.program.tables.memory
        return _search(math.inf, *arguments, wave, may_write, work)

    def stuck(self, why: int) -> Indices:
        """The states of the wave in hand that cannot be listed for this reason."""
        wave = self._waves[0]
        begin, end = wave.extent[:2]
        return begin + np.flatnonzero(wave.counts[: end - begin] == why)

    def try_again(self) -> None:
        """Forget the waves in hand."""
        for wave in self._waves:
            wave.extent[:] = 0

    @property
    def exits_reached(self) -> int:
        return int(self._counts[EXITS])

    def columns(self, states: Indices) -> Indices:
        """A row for each slot and variant, and a column for each of these states."""
        return self.layout.unpack(self.index.keys[states])

    def room_wanted(self) -> int:
        """The number of states for which `make_room` is to be called, once the search is FULL."""
        return (self.found + int(self._waves[0].extent[USED])) * 5 // 4

    def make_room(self, states: int, is_new: bool = False) -> None:
        """For so many states. If the layout `is_new`, the index is made again in any case."""
        keys, buckets, is_direct = (
            self.index.keys,
            self.index.buckets,
            self.layout.bits <= DIRECT_BITS,
        )
        states = max(states, len(keys))
        keys.resize((states, keys.shape[1]), refcheck=False)
        self.routines.resize(states, refcheck=False)
        if is_new or (not is_direct and 8 * states > 7 * len(buckets)):
            size = 8 * states // 7 * (4 if states < 2**21 else 1)  # a small one grows faster
            buckets = np.zeros(1 << (DIRECT_BITS if is_direct else size.bit_length()), np.uint32)
            self._counts[INDEXED] = 0
        self.index = Index(keys, buckets, self.layout.words, is_direct)

    def _layout_for(self, lows: Indices, highs: Indices) -> Layout:
        """Short keys are outgrown more often, which is cheap only for a small program."""
        self._ranges = lows, highs
        is_small = len(lows) <= 2 * DIRECT_SLOTS and len(self.program.nodes) <= DIRECT_NODES
        bits = DIRECT_BITS if is_small and budget.memory_limit() >= 2**29 else WORD_BITS
        return Layout.for_ranges(lows.tolist(), highs.tolist(), bits)

    def widen(self, examples: Indices) -> None:
        """Pack all keys anew, in a layout that also fits these columns."""
        examples = np.column_stack([examples, *self._ranges])  # or two layouts could take turns
        lows, highs = examples.min(1), examples.max(1)
        parts = np.array_split(self.index.keys[: self.found], 1 + self.found // 2**16)
        for columns in map(self.layout.unpack, parts):
            lows, highs = np.minimum(lows, columns.min(1)), np.maximum(highs, columns.max(1))
        old, self.layout = self.layout, self._layout_for(lows, highs)
        keys, begin = np.zeros((len(self.index.keys), self.layout.length), np.int64), 0
        for part in parts:
            keys[begin : (begin := begin + len(part))] = self.layout.pack(old.unpack(part))
        self.index, self._assembled = self.index._replace(keys=keys), []
        self.make_room(len(keys), is_new=True)
        self.use(self.program)


def can_search() -> bool:
    """Whether there is a compiler, without which the kernel would be slower than the rules."""
    return _search.compiles(math.inf)


@Kernel
def _search(
    index: Index,
    routines: Indices,
    counts: Indices,
    code: _Code,
    memory: Memory,
    wave: _Wave,
    may_write: bool,
    work: int,
) -> int:
    """Finish the wave in hand, and then take further ones for about this much work. Unless it
    `may_write`, it only lists the wave, and several threads can do so."""
    extent = wave.extent
    while counts[INDEXED] < counts[FOUND]:
        prefetch_bucket(index, index.keys[min(counts[INDEXED] + AHEAD, counts[FOUND] - 1)])
        find(index, index.keys[counts[INDEXED]], counts[INDEXED])
        counts[INDEXED] += 1
    while extent[BEGIN] < extent[END] or (work > 0 and counts[DONE] < counts[FOUND]):
        if extent[BEGIN] == extent[END]:
            extent[BEGIN], extent[USED], extent[REACHED] = counts[DONE], 0, 0
            extent[END] = min(counts[FOUND], counts[DONE] + len(wave.counts))
            wave.counts[: extent[END] - extent[BEGIN]] = WAITS
        size, why = extent[END] - extent[BEGIN], 0
        for _ in range(2):  # the first pass finds the states' blocks, and the second runs them
            if not _list_wave(index, routines, code, memory, wave, may_write):
                return TOO_LARGE
        for state in range(size):
            if wave.counts[state] < 0 and why != WAITS:
                why = wave.counts[state]
        if why or not may_write:
            return why
        if counts[FOUND] + extent[USED] > len(index.keys):
            return FULL
        _number_new_keys(index, counts, wave)
        counts[DONE] = extent[BEGIN] = extent[END]
        counts[EXITS] += extent[REACHED]
        work -= (size + 8) * (len(wave.found) + 8)
        if counts[FOUND] - counts[DONE] >= 2 * len(wave.counts):
            break
    return 0


@helper
def _number_new_keys(index: Index, counts: Indices, wave: _Wave) -> None:
    found = counts[FOUND]
    for state in range(wave.extent[END] - wave.extent[BEGIN]):
        for at in range(wave.firsts[state], wave.firsts[state] + wave.counts[state]):
            prefetch_bucket(index, wave.fresh[min(at + AHEAD, len(wave.fresh) - 1)])
            if find(index, wave.fresh[at], found) == found:
                for word in range(index.keys.shape[1]):
                    index.keys[found, word] = wave.fresh[at, word]
                found += 1
    counts[FOUND] = counts[INDEXED] = found


@helper
def _list_wave(
    index: Index, routines: Indices, code: _Code, memory: Memory, wave: _Wave, may_write: bool
) -> bool:
    """Run the routine of each state that waits. Returns False if a number grew too large."""
    begin, size, machine = wave.extent[BEGIN], wave.extent[END] - wave.extent[BEGIN], wave.machine
    for state in range(size - 1, -1, -1):
        wave.links[state] = -2
        if wave.counts[state] == WAITS:
            routine = routines[begin + state]
            wave.links[state], wave.heads[routine] = wave.heads[routine], state
    for first in range(size):
        routine, state = routines[begin + first] + 0, first
        while state >= 0 and wave.links[state] != -2:
            lanes, wave.heads[routine] = 0, -1
            while state >= 0 and lanes < LANES:
                machine.states[lanes], following = begin + state, wave.links[state]
                lanes, wave.links[state], state = lanes + 1, -2, following
            own = code.code[code.starts[routine] :]
            if not run(machine, own, index.keys, lanes, memory, may_write):
                return False
            if routine:
                _set_aside_new_keys(index, routines, own, wave, lanes)
            else:
                _note_routes(routines, code.routes, machine.registers[own[2]], wave, lanes)
    return True


@helper
def _note_routes(
    routines: Indices, routes: Indices, kinds: Indices, wave: _Wave, lanes: int
) -> None:
    for lane in range(lanes):
        if wave.machine.stalled[lane] == NEVER:
            state = wave.machine.states[lane]
            routines[state] = routes[kinds[lane]] if kinds[lane] < len(routes) else 0
            if not routines[state]:
                wave.counts[state - wave.extent[BEGIN]] = NEEDS_BLOCK


@helper
def _set_aside_new_keys(
    index: Index, routines: Indices, own: Indices, wave: _Wave, lanes: int
) -> None:
    machine, stride = wave.machine, 1 + index.keys.shape[1]
    exits, used = (own[1] - 1) // stride, wave.extent[USED]
    find_exits(index, machine, own[3:], lanes, wave.found[:exits])
    for lane in range(lanes):
        state, first, why, reached = machine.states[lane] - wave.extent[BEGIN], used, 0, 0
        for exit in range(exits):
            reached += wave.found[exit, lane] != NOT_REACHED
            if wave.found[exit, lane] == NEW:
                for word in range(stride - 1):
                    wave.fresh[used, word] = machine.registers[own[4 + exit * stride + word], lane]
                used += 1
            elif wave.found[exit, lane] == MISFIT:
                why = MISFIT
        if machine.stalled[lane] != NEVER:
            why = WAITS
        elif machine.registers[own[2], lane]:
            why, routines[machine.states[lane]] = NEEDS_BLOCK, 0
        wave.firsts[state], wave.counts[state] = first, why or used - first
        used = first if why else used
        wave.extent[REACHED] += 0 if why else reached
    wave.extent[USED] = used
