"""`Space`: all the states of a traced game, and listing what follows any of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import Kernel
from markovgames.programs.code import assemble
from markovgames.programs.keys import Layout
from markovgames.programs.machine import LANES, NEVER, Machine, run
from markovgames.programs.program import Node, Program
from markovgames.programs.tables import Memory
from markovgames.spaces.exploration import Exploration
from markovgames.spaces.index import Index, find_exits
from markovgames.spaces.packed import PackedStates

BYTES_PER_UNSTORED_STATE = 40  # with its two bounds, once it is solved


@dataclass(frozen=True, eq=False)
class Space:
    """A game's own states in breadth-first order, with no moves: its program gives those."""

    program: Program
    layout: Layout
    index: Index
    blocks: Indices  # by state
    exploration: Exploration
    starts: int  # how many of the first states are

    def __len__(self) -> int:
        return len(self.blocks)

    @cached_property
    def states(self) -> PackedStates:
        program = self.program
        return PackedStates(self.index.keys, self.layout, program.schema, program.tables.objects)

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
        """An estimate of the moves of the flattened game, by the exits that a few states reach."""
        most = np.array([block.edge_count for block in self.program.blocks]) * self.block_sizes
        number = int(most.argmax())
        spread = np.arange(0, len(self), 1 + len(self) // 4096)
        _, successors = self.evaluator(number, [])(spread[self.blocks[spread] == number][:LANES])
        return float(most.sum() * (np.mean(successors >= 0) if successors.size else 1))

    def evaluator(self, block: int, nodes: Sequence[Node]) -> "Evaluator":
        """What lists these nodes, and the exits, for states of one block."""
        return Evaluator(Lister(self, {block: nodes}), block)


class Listing(NamedTuple):
    """What follows some states. Each has a lane in a tile of up to 64 states of its block."""

    values: Indices  # for one tile after another, a row of lanes for each node
    successors: Indices  # likewise for each exit: the number of its state, or -1 if not reached
    tiles: Indices  # for each: its block, its lanes, and its first row of `values` and `successors`


BLOCK, USED_LANES, FIRST_VALUE, FIRST_SUCCESSOR = range(4)


class Lister:
    """Lists some nodes of each of some blocks, and their exits. Threads may share one."""

    def __init__(self, space: Space, nodes: dict[int, Sequence[Node]]) -> None:
        self._space, program = space, space.program
        self._sizes = np.zeros((len(program.blocks), 3), np.int64)  # start, nodes and exits
        code, start, self._registers = [], 0, 0
        for block, wanted in nodes.items():
            routine = assemble(program, space.layout, wanted, exits := program.blocks[block].exits)
            self._sizes[block] = start, len(wanted), len(exits)
            code.append(routine.code)
            start, self._registers = (
                start + len(routine.code),
                max(self._registers, routine.registers),
            )
        self._code = np.concatenate(code)

    def list(self, states: Indices, blocks: Indices, lanes: Indices) -> Listing:
        """For tiles, given by a row of states each, their blocks, and how many lanes they use."""
        rows = np.zeros((len(blocks) + 1, 2), np.int64)
        np.cumsum(self._sizes[blocks, 1:], 0, out=rows[1:])
        tiles = np.column_stack([blocks, lanes, rows[:-1]])
        values = np.empty((rows[-1, 0], LANES), np.int64)
        listing = Listing(values, np.empty((rows[-1, 1], LANES), np.int32), tiles)
        machine, tables = Machine.with_registers(self._registers), self._space.program.tables
        fixed = self._space.index, self._code, self._sizes, machine, states, listing
        waiting = np.ones(len(blocks), bool)
        if _list(math.inf, *fixed, waiting, tables.memory, False):
            with tables.lock:
                while _list(math.inf, *fixed, waiting, tables.memory, True):
                    tables.fill()
        return listing

    def shape_of(self, block: int) -> tuple[int, int]:
        """How many nodes and exits are listed for a block."""
        nodes, exits = self._sizes[block, 1:].tolist()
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
    code: Indices,
    sizes: Indices,
    machine: Machine,
    states: Indices,
    listing: Listing,
    waiting: Indices,
    memory: Memory,
    may_add: bool,
) -> bool:
    """List the tiles that wait. Returns whether any still does, for an entry of a table."""
    stalled = False
    for tile in range(len(waiting)):
        if not waiting[tile]:
            continue
        about = listing.tiles[tile]
        block, lanes = about[BLOCK], about[USED_LANES]
        own, nodes, exits = code[sizes[block, 0] :], sizes[block, 1], sizes[block, 2]
        for lane in range(lanes):
            machine.states[lane] = states[tile, lane]
        run(machine, own, index.keys, lanes, memory, may_add)
        waiting[tile] = False
        for lane in range(lanes):
            waiting[tile] |= machine.stalled[lane] != NEVER
        stalled |= waiting[tile]
        for node in range(nodes):
            row, register = (
                listing.values[about[FIRST_VALUE] + node],
                machine.registers[own[2 + node]],
            )
            for lane in range(lanes):
                row[lane] = register[lane]
        found = listing.successors[about[FIRST_SUCCESSOR] : about[FIRST_SUCCESSOR] + exits]
        find_exits(index, machine, own[2 + nodes :], lanes, found)
    return stalled
