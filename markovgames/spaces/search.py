"""Finding all the states of a program, breadth first, and keeping nothing but their keys.

The states that wait are taken a *wave* at a time. A wave is sorted by block, and run a tile at a
time. The keys that the index lacks are set aside, and then numbered in the order of the wave.
"""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, threads
from markovgames.arrays.kernels import Kernel, helper
from markovgames.programs.code import Assembler, Routine
from markovgames.programs.instructions import LANES
from markovgames.programs.keys import FEW_VALUES, WORD_BITS, Layout
from markovgames.programs.machine import NEVER, Machine, run
from markovgames.programs.program import Program
from markovgames.programs.tables import Memory
from markovgames.spaces.index import MISFIT, NEW, Exits, Index, copy_key, find_all, gather_exits

LARGEST_WAVE, MOST_EXITS = 8192, 2**21  # the states of a wave, and all their exits
DIRECT_BITS, DIRECT_SLOTS, DIRECT_NODES = 24, 4, 5000  # the most, for keys that need no hashing
MOST_LOAD = 0.8  # of the index
WORK_A_CALL = 2**22  # exits, after which the kernel returns so that limits are looked at
# Why a state of a wave is not listed yet, in place of its count of exits. MISFIT is one too.
WAITS, NEEDS_BLOCK = -1, -2
FULL, TOO_LARGE = -4, -5  # the kernel's other reasons to return
# How many states have been listed, numbered and put in the index, and how many exits they reach.
DONE, FOUND, INDEXED, EXITS = range(4)
# A wave's states, its fresh keys (-1 until it is finished), and the exits that it has listed.
BEGIN, END, USED, REACHED = range(4)


class _Code(NamedTuple):
    """Routines one after another: first the program's route, and then those of its blocks."""

    code: Indices
    starts: Indices
    routes: Indices  # for each kind of state, the number of its routine, or 0


class _Wave(NamedTuple):
    machine: Machine
    extent: Indices
    counts: Indices  # by state: how many exits it reaches
    firsts: Indices  # by state: where their keys are in `listed`
    listed: Indices
    fresh: Indices  # the keys that may be new, in the order of the states
    numbers: Indices  # for each of those
    links: Indices  # by state: the next one of the same block, or -1
    heads: Indices  # by routine: the first such state
    exits: Exits


class Search:
    """The states found so far. It goes on until the program needs more, or has a limit to check.

    Attributes:
        routines: By state, its block plus 1, or 0 if that is not known yet.
    """

    def __init__(self, program: Program, starts: Indices) -> None:
        self.program = program
        self._values: list[set[int]] = [set() for _ in starts]  # by slot and variant
        self._note_values(starts)
        self.layout = self._fitting_layout()
        self.index = Index(self.layout.pack(starts), np.zeros(0, np.uint32), 0, False)
        self.routines = np.zeros(starts.shape[1], np.uint16)
        self._counts = np.array([0, starts.shape[1], 0, 0])
        self._assembler = Assembler(self.layout)
        self._assembled: dict[int, Routine] = {}  # by block
        self._waves: list[_Wave] = []
        self.make_room(self.found + LARGEST_WAVE)
        self.use(program)

    @property
    def done(self) -> int:
        return int(self._counts[DONE])

    @property
    def found(self) -> int:
        return int(self._counts[FOUND])

    def use(self, program: Program) -> None:
        """Go on with a program that has all the blocks of the last one, and more."""
        self.program, assemble = program, self._assembler.routine
        for number, block in enumerate(program.blocks):
            if number not in self._assembled or self._assembled[number].is_stale(program.tables):
                routine = assemble(program, [block.failed], block.exits, block.step_nodes)
                self._assembled[number] = routine
        routines = [assemble(program, [program.route], ()), *self._assembled.values()]
        starts = np.cumsum([0, *(len(each.code) for each in routines)])
        code = np.concatenate([each.code for each in routines])
        self._code = _Code(code, starts, np.array(program.routes, np.int64) + 1)
        exits = max([1, *(len(block.exits) for block in program.blocks)])
        registers = max(each.registers for each in routines)
        self._size = min(LARGEST_WAVE, max(LANES, MOST_EXITS // exits))
        self._waves = [self._new_wave(registers, exits) for _ in range(2)]

    def fill_tables(self) -> int:
        """Work out the entries that the search waits for. Returns how many there were."""
        tables = self.program.tables
        before, count = tables.surprises, tables.fill()
        if tables.surprises > before:
            self.use(self.program)
        return count

    def _new_wave(self, registers: int, exits: int) -> _Wave:
        counts, firsts, links = np.empty((3, self._size), np.int64)
        listed, fresh = np.empty((2, self._size * exits, self.layout.length), np.int64)
        return _Wave(
            machine=Machine.with_registers(registers),
            extent=np.zeros(4, np.int64),
            counts=counts,
            firsts=firsts,
            listed=listed,
            fresh=fresh,
            numbers=np.empty(len(fresh), np.int64),
            links=links,
            heads=np.full(len(self._code.starts), -1),
            exits=Exits.with_room(exits),
        )

    def advance(self, work: int) -> int:
        """List more states, and at least one wave. Returns 0, or the reason why it cannot go on."""
        if not _is_begun(self._waves[0]):
            self._waves.reverse()
        first, second = self._waves
        if _is_begun(first):
            return self._call(first, True, 0)
        if self.found - self.done < 2 * self._size or self._counts[INDEXED] < self.found:
            return self._call(first, True, work)
        for wave, begin in ((first, self.done), (second, self.done + self._size)):
            wave.extent[:], wave.counts[:] = (begin, begin + self._size, -1, 0), WAITS
        threads.in_parallel(lambda wave: self._call(wave, False, 0), self._waves)
        return self._call(first, True, 0)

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

    def begin_again(self, states: Indices) -> None:
        """Forget all but these states."""
        self.index.keys[: len(states)] = self.index.keys[states]
        self.index.buckets.fill(0)
        self.routines[: self.found] = 0
        self._counts[:] = 0, len(states), 0, 0
        self.try_again()

    @property
    def exits_reached(self) -> int:
        return int(self._counts[EXITS])

    def columns(self, states: Indices) -> Indices:
        """A row for each slot and variant, and a column for each of these states."""
        return self.layout.unpack(self.index.keys[states])

    def room_wanted(self) -> int:
        """The number of states for which `make_room` is to be called, once the search is FULL."""
        return self.found + int(self._waves[0].extent[USED])

    def make_room(self, states: int) -> None:
        """For at least so many states. Memory is taken only as it is written to."""
        old, is_direct = self.index, self.layout.bits <= DIRECT_BITS
        size = 1 << (int(states / MOST_LOAD) * (4 if states < 2**21 else 1)).bit_length()
        # New arrays, unlike resized ones, get the large pages that make scattered reads fast.
        keys = np.empty((int(size * MOST_LOAD), self.layout.length), np.int64)
        routines = np.zeros(len(keys), np.uint16)
        keys[: self.found], routines[: self.found] = (
            old.keys[: self.found],
            self.routines[: self.found],
        )
        buckets = old.buckets
        if not (is_direct and len(buckets)):
            buckets = np.zeros(1 << DIRECT_BITS if is_direct else size, np.uint32)
            self._counts[INDEXED] = 0
        self.index, self.routines = Index(keys, buckets, self.layout.words, is_direct), routines

    def _note_values(self, columns: Indices) -> None:
        """A slot's values are all kept while they are few, and later only the extremes matter.
        None is ever forgotten, or two layouts could take turns."""
        for values, column, low, high in zip(self._values, columns, columns.min(1), columns.max(1)):
            if len(values) <= FEW_VALUES and high - low > 1:
                values.update(np.unique(column)[: FEW_VALUES + 1].tolist())
            values.update((int(low), int(high)))

    def _fitting_layout(self) -> Layout:
        """Short keys are outgrown more often, which is cheap only for a small program."""
        values = self._values
        is_small = len(values) <= 2 * DIRECT_SLOTS and len(self.program.nodes) <= DIRECT_NODES
        bits = DIRECT_BITS if is_small and budget.memory_limit() >= 2**29 else WORD_BITS
        layout = Layout.for_ranges(list(map(min, values)), list(map(max, values)), bits)
        return layout if layout.words == 1 else Layout.with_codes(values)

    def widen(self, examples: Indices) -> None:
        """Change to a layout that also fits these columns."""
        old = self.layout
        if layout := old.with_more_codes(np.unique(examples, axis=1)):
            self.layout = layout
        else:
            self._pack_anew(examples)
        self._assembler, self._assembled = Assembler(self.layout), {}
        self.use(self.program)

    def _pack_anew(self, examples: Indices) -> None:
        old, parts = (
            self.layout,
            np.array_split(self.index.keys[: self.found], 1 + self.found // 2**13),
        )
        for columns in chain([examples], map(old.unpack, parts)):
            self._note_values(columns)
        self.layout = self._fitting_layout()
        keys, begin = np.empty((self.found, self.layout.length), np.int64), 0
        for part in parts:
            keys[begin : (begin := begin + len(part))] = self.layout.pack(old.unpack(part))
        self.index = self.index._replace(keys=keys, buckets=np.zeros(0, np.uint32))
        self.make_room(self.found + LARGEST_WAVE)


def _is_begun(wave: _Wave) -> bool:
    return bool(wave.extent[BEGIN] < wave.extent[END])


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
    while True:
        if counts[INDEXED] < counts[FOUND]:
            keys = index.keys[counts[INDEXED] : counts[FOUND]][: len(wave.numbers)]
        else:
            if extent[BEGIN] == extent[END]:
                if work <= 0 or counts[DONE] == counts[FOUND]:
                    return 0
                extent[BEGIN], extent[USED], extent[REACHED] = counts[DONE], -1, 0
                extent[END] = min(counts[FOUND], counts[DONE] + len(wave.counts))
                wave.counts[: extent[END] - extent[BEGIN]] = WAITS
            why = _finish_wave(index, routines, code, memory, wave, may_write)
            if why or not may_write:
                return why
            if counts[FOUND] + extent[USED] > len(index.keys):
                return FULL
            keys = wave.fresh[: extent[USED]]
            work -= extent[REACHED] + 8 * (extent[END] - extent[BEGIN]) + 256
            counts[DONE] = extent[BEGIN] = extent[END]
            counts[EXITS] += extent[REACHED]
        counts[INDEXED] = find_all(index, keys, wave.numbers[: len(keys)], counts[INDEXED])
        counts[FOUND] = max(counts[FOUND], counts[INDEXED])
        if counts[FOUND] - counts[DONE] >= 2 * len(wave.counts):
            work = 0  # there is enough for two threads


@helper
def _finish_wave(
    index: Index, routines: Indices, code: _Code, memory: Memory, wave: _Wave, may_write: bool
) -> int:
    """List what remains of a wave, and put its keys in order. Returns 0, or why it cannot."""
    if wave.extent[USED] >= 0:
        return 0
    for _ in range(2):  # the first pass finds the states' blocks, and the second runs them
        if not _list_wave(index, routines, code, memory, wave, may_write):
            return TOO_LARGE
    size, why, used = wave.extent[END] - wave.extent[BEGIN], 0, 0
    for state in range(size):
        if wave.counts[state] < 0 and why != WAITS:
            why = wave.counts[state]
    if why:
        return why
    for state in range(size):
        for row in range(wave.firsts[state], wave.firsts[state] + wave.counts[state]):
            copy_key(wave.listed, row, wave.fresh, used)
            used += 1
    if not may_write:  # numbering is for one thread only, so leave it just what the index lacks
        find_all(index, wave.fresh, wave.numbers[:used], NEW)
        listed, used = used, 0
        for row in range(listed):
            copy_key(wave.fresh, row, wave.fresh, used)
            used += wave.numbers[row] == NEW
    wave.extent[USED] = used
    return 0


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
                _set_aside_keys(routines, own, wave, lanes)
            else:
                _note_routes(routines, code.routes, machine.longs[own[2]], wave, lanes)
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
def _set_aside_keys(routines: Indices, own: Indices, wave: _Wave, lanes: int) -> None:
    machine, first, begin = wave.machine, wave.extent[REACHED], 0
    gather_exits(machine, own[3 : 2 + own[1]], lanes, wave.exits, wave.listed[first:])
    for lane in range(lanes):
        state, end = machine.states[lane], wave.exits.ends[lane]
        count = end - begin if end >= 0 else MISFIT
        if machine.stalled[lane] != NEVER:
            count = WAITS
        elif machine.longs[own[2], lane]:
            count, routines[state] = NEEDS_BLOCK, 0
        place = state - wave.extent[BEGIN]
        wave.firsts[place], wave.counts[place] = first + begin, count
        begin = max(end, ~end)
    wave.extent[REACHED] += begin
