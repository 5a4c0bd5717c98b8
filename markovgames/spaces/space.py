"""`Space`: all the states of a traced game, and listing what follows any of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.arrays.kernels import Kernel
from markovgames.programs.code import Assembler, Routine
from markovgames.programs.instructions import LANES
from markovgames.programs.keys import Layout
from markovgames.programs.machine import NEVER, Machine, run
from markovgames.programs.program import Node, Program
from markovgames.programs.tables import Memory
from markovgames.spaces.exploration import Exploration
from markovgames.spaces.index import NEW, NOT_REACHED, Exits, Index, find_all, gather_exits
from markovgames.spaces.packed import PackedStates

AT_ONCE = 2**16  # nodes times states that are evaluated together


@dataclass(frozen=True, eq=False)
class Space:
    """A game's own states in breadth-first order, with no moves: its program gives those."""

    program: Program
    layout: Layout
    index: Index
    blocks: Indices  # by state
    exploration: Exploration
    starts: int  # how many of the first states are
    exits_reached: int  # by all the states together

    def __len__(self) -> int:
        return len(self.blocks)

    @cached_property
    def states(self) -> PackedStates:
        program = self.program
        return PackedStates(self.index.keys, self.layout, program.schema, program.tables.objects)

    @cached_property
    def assembler(self) -> Assembler:
        return Assembler(self.layout)

    @property
    def nbytes(self) -> int:
        return self.index.keys.nbytes + self.index.buckets.nbytes + self.blocks.nbytes

    @cached_property
    def block_sizes(self) -> Indices:
        """How many states each block has."""
        parts = np.array_split(self.blocks, 1 + len(self) // 2**20)
        return np.sum([np.bincount(each, minlength=len(self.program.blocks)) for each in parts], 0)

    @cached_property
    def moves(self) -> float:
        """An estimate of the moves of the flattened game, by the share of exits that is reached."""
        sizes = np.array([(each.edge_count, len(each.exits)) for each in self.program.blocks])
        edges, exits = (self.block_sizes @ sizes).tolist()
        return edges * (self.exits_reached / exits if exits else 1)

    def evaluator(self, block: int, nodes: Sequence[Node]) -> "Evaluator":
        """What lists these nodes, and the exits, for states of one block."""
        return Evaluator(Lister(self, {block: nodes}), block)

    def evaluated(self, block: int, nodes: Sequence[Node]) -> Iterator[tuple[Indices, Indices]]:
        """Some of a block's states at a time, with a row of their values for each node."""
        if not nodes:
            return
        evaluate, size = self.evaluator(block, nodes), LANES + AT_ONCE // len(nodes)
        states = np.flatnonzero(self.blocks == block).astype(csr.INDEX)
        for some in np.split(states, range(size, len(states), size)):
            by_node = evaluate(some)[0].swapaxes(0, 1).reshape(len(nodes), -1)
            yield some, by_node[:, : len(some)].copy()


class Listing(NamedTuple):
    """What follows some states. Each has a lane in a tile of up to 64 states of its block."""

    values: Indices  # for one tile after another, a row of lanes for each node
    successors: Indices  # likewise for each exit: the number of its state, or -1 if not reached
    tiles: Indices  # for each: its block, its lanes, and its first row of `values` and `successors`


BLOCK, USED_LANES, FIRST_VALUE, FIRST_SUCCESSOR = range(4)


class _Code(NamedTuple):
    code: Indices
    starts: Indices  # by block
    registers: int


class _Room(NamedTuple):
    """For the work on one tile."""

    machine: Machine
    exits: Exits
    keys: Indices
    numbers: Indices


class Lister:
    """Lists some nodes of each of some blocks, and their exits. Threads may share one."""

    def __init__(self, space: Space, nodes: dict[int, Sequence[Node]]) -> None:
        self._space, self._nodes, blocks = space, nodes, space.program.blocks
        self._shapes = np.zeros((len(blocks), 2), np.int64)  # nodes and exits
        for block, wanted in nodes.items():
            self._shapes[block] = len(wanted), len(blocks[block].exits)
        self._routines: dict[int, Routine] = {}
        with space.program.tables.lock:
            self._assemble()

    def _assemble(self) -> None:
        """Make the routines that are missing, or that a table's entries have outgrown."""
        program, routines = self._space.program, self._routines
        for block, wanted in self._nodes.items():
            if block not in routines or routines[block].is_stale(program.tables):
                exits = program.blocks[block].exits
                routines[block] = self._space.assembler.routine(program, wanted, exits)
        lengths, starts = (
            [len(each.code) for each in routines.values()],
            np.zeros_like(self._shapes[:, 0]),
        )
        starts[list(routines)] = np.cumsum(lengths) - lengths
        code = np.concatenate([each.code for each in routines.values()])
        self._code = _Code(code, starts, max(each.registers for each in routines.values()))

    def list(self, states: Indices, blocks: Indices, lanes: Indices) -> Listing:
        """For tiles, given by a row of states each, their blocks, and how many lanes they use."""
        rows = np.zeros((len(blocks) + 1, 2), np.int64)
        np.cumsum(self._shapes[blocks], 0, out=rows[1:])
        tiles = np.column_stack([blocks, lanes, rows[:-1]])
        values = np.empty((rows[-1, 0], LANES), np.int64)
        listing = Listing(values, np.full((rows[-1, 1], LANES), NOT_REACHED, np.int32), tiles)
        waiting, tables = np.ones(len(blocks), bool), self._space.program.tables
        if self._list(states, listing, waiting, may_add=False):
            with tables.lock:
                self._assemble()
                while self._list(states, listing, waiting, may_add=True):
                    tables.fill()
                    self._assemble()
        return listing

    def _list(self, states: Indices, listing: Listing, waiting: Mask, may_add: bool) -> bool:
        space, code = self._space, self._code
        machine = Machine.with_registers(code.registers)
        exits = Exits.with_room(self._shapes[:, 1].max())
        keys = np.empty((len(exits.places), space.layout.length), np.int64)
        room = _Room(machine, exits, keys, np.empty_like(exits.places))
        fixed = space.index, code, self._shapes, space.program.tables.memory
        return _list(math.inf, *fixed, room, states, listing, waiting, may_add)

    def shape_of(self, block: int) -> tuple[int, int]:
        """How many nodes and exits are listed for a block."""
        nodes, exits = self._shapes[block].tolist()
        return nodes, exits


@dataclass(frozen=True)
class Evaluator:
    """Lists states of one block. Threads may share one."""

    lister: Lister
    block: int

    def __call__(self, states: Indices) -> tuple[Indices, Indices]:
        """`values[tile, node, lane]`, and `successors[tile, exit, lane]`. Lanes to spare repeat
        the last state."""
        count = -(-len(states) // LANES)
        padded = np.full(count * LANES, states[-1] if count else 0, np.int64)
        padded[: len(states)] = states
        blocks, lanes = np.full(count, self.block), np.full(count, LANES)
        values, successors, _ = self.lister.list(padded.reshape(count, LANES), blocks, lanes)
        nodes, exits = self.lister.shape_of(self.block)
        return values.reshape(count, nodes, LANES), successors.reshape(count, exits, LANES)


@Kernel
def _list(
    index: Index,
    code: _Code,
    shapes: Indices,
    memory: Memory,
    room: _Room,
    states: Indices,
    listing: Listing,
    waiting: Mask,
    may_add: bool,
) -> bool:
    """List the tiles that wait. Returns whether any still does, for an entry of a table."""
    machine, exits, keys, numbers = room
    stalled = False
    for tile in range(len(waiting)):
        if not waiting[tile]:
            continue
        about = listing.tiles[tile]
        block, lanes = about[BLOCK], about[USED_LANES]
        own, nodes = code.code[code.starts[block] :], shapes[block, 0]
        for lane in range(lanes):
            machine.states[lane] = states[tile, lane]
        run(machine, own, index.keys, lanes, memory, may_add)
        waiting[tile] = False
        for lane in range(lanes):
            waiting[tile] |= machine.stalled[lane] != NEVER
        stalled |= waiting[tile]
        if waiting[tile]:
            continue
        for node in range(nodes):
            row, register = listing.values[about[FIRST_VALUE] + node], machine.longs[own[2 + node]]
            for lane in range(lanes):
                row[lane] = register[lane]
        count = gather_exits(machine, own[2 + nodes : 2 + own[1]], lanes, exits, keys)
        find_all(index, keys, numbers[:count], NEW)
        first = about[FIRST_SUCCESSOR]
        for k in range(count):
            listing.successors[first + (exits.places[k] >> 6), exits.places[k] & 63] = numbers[k]
    return stalled
