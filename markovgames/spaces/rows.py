"""Writing out the rows of a program's states, as those of the flattened game.

Each block is turned into a *plan*: an array that lists its positions, rows and edges. Where the
plan needs a number it has an *operand*, which is either a row of the listing or, as `~k`, the k-th
constant.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, Reals
from markovgames.arrays.kernels import Kernel, helper
from markovgames.programs.instructions import LANES
from markovgames.programs.operations import Op
from markovgames.programs.program import Amount, Block, Edge, Node
from markovgames.programs.tables import PENDING, Memory, Table, look_up
from markovgames.rules.steps import CHANCE
from markovgames.spaces.space import FIRST_SUCCESSOR, FIRST_VALUE, Lister, Listing, Space

# A plan is its number of positions, these for each, and then the rows and the edges.
REACHED, PLAYER, NAME, ROWS, ROW_COUNT, POSITION_SIZE = range(6)
GUARD, ACTION, SIDES, EDGES, EDGE_COUNT, ROW_SIZE = range(6)
TARGET, WEIGHT, AMOUNTS = 1, 2, 3  # after the GUARD of an edge


class Written(NamedTuple):
    """The rows of some states, each followed by the `After` states that its step can reach."""

    owners: Indices  # by position: the game's own state that it is in,
    places: Indices  # its number in the block,
    names: Indices  # its rolls, as an object,
    players: Indices
    counts: Indices  # and how many rows it has
    actions: Indices  # by row, as objects
    lengths: Indices
    targets: Indices  # by edge: one of the game's own states, or `~k` for the k-th position here
    exact: Indices  # by column and edge, as objects
    floats: Reals
    used: Mask  # by column of `exact`: the objects in it


class _Plans(NamedTuple):
    plans: Indices
    starts: Indices  # by block
    constants: Indices
    no_rolls: int  # the object ()
    ratios: int  # the table that gives the object for a numerator and a denominator


class _Scratch(NamedTuple):
    numbers: Indices  # by position in the block: its number here
    seen: Indices  # a hash table, by target, of the faces of the die in hand
    weights: Indices  # by edge of the row in hand: negative if faces were merged into it
    key: Indices
    sizes: Indices  # how many positions, rows and edges have been written


class RowWriter:
    """Writes the rows of any run of a space's states. Threads may share one.

    Attributes:
        columns: "probability", "duration" unless it is always 1, and the rewards. Those that hold
            exact numbers are among the `exact_columns`, and those with floats the `float_columns`.
        sizes: By block, about how much memory a state takes while it is written.
    """

    def __init__(self, space: Space) -> None:
        self.space, program = space, space.program
        blocks = {int(k): program.blocks[k] for k in np.flatnonzero(space.block_sizes)}
        positions = [each for block in blocks.values() for each in block.positions]
        rows = [row for position in positions for row in position.rows]
        self.has_afters = any(len(block.positions) > 1 for block in blocks.values())
        self.has_choices = any(program.constant(each.player) != CHANCE for each in positions)
        self.has_varying_chances = any(program.constant(row.total) is None for row in rows)
        distinct = {id(row.edges): row.edges for row in rows}  # many rows share their edges
        self._find_columns([edge for edges in distinct.values() for edge in edges])
        self._constants: dict[int, int] = {}
        self._most = np.zeros((len(program.blocks), 3), np.int64)  # positions, rows and edges
        self.sizes, starts = np.ones((2, len(program.blocks)), np.int64)
        plans: list[int] = []
        nodes: dict[int, Sequence[Node]] = {}
        for number, block in blocks.items():
            listed: dict[Node, int] = {}
            starts[number] = len(plans)
            plans += self._plan(block, listed)
            nodes[number], row_count = list(listed), sum(len(each.rows) for each in block.positions)
            self._most[number] = max(1, len(block.positions)), max(1, row_count), block.edge_count
            self.sizes[number] = 1 + block.edge_count + len(listed) // 2
        self._lister = Lister(space, nodes)
        self._longest = max((len(row.edges) for row in rows), default=1)
        objects = program.tables.objects
        with program.tables.lock:
            ratios = program.tables.add(
                Table("{} / {}", lambda key: objects.number(Fraction(*key)), 2)
            )
        self._plans = _Plans(
            np.array(plans), starts, np.array([*self._constants, 0]), objects.number(()), ratios
        )

    def _find_columns(self, edges: Sequence[Edge]) -> None:
        program = self.space.program
        amounts = {(name, amount) for edge in edges for name, amount in _amounts(edge).items()}
        durations = {program.constant(each.exact) for name, each in amounts if name == "duration"}
        is_always_one = durations <= {program.tables.objects.number(1)}
        names = sorted({"probability", *(name for name, _ in amounts)})
        self.columns = [name for name in names if name != "duration" or not is_always_one]
        floats = {name for name, amount in amounts if _may_be_float(self.space, amount.exact)}
        exact = {name for name, amount in amounts if amount.exact}
        for paid in {tuple(dict(edge.rewards)) for edge in edges}:  # where it is not paid it is 0
            exact |= {*names} - {*paid, "probability", "duration"}
        self.float_columns = [name for name in self.columns if name in floats or name not in exact]
        self.exact_columns = sorted(
            filter(exact.__contains__, self.columns), key="probability".__ne__
        )

    def _plan(self, block: Block, listed: dict[Node, int]) -> list[int]:
        program, constants = self.space.program, self._constants

        def constant(value: int) -> int:
            return ~constants.setdefault(value, len(constants))

        def operand(node: Node) -> int:
            value = program.constant(node)
            return listed.setdefault(node, len(listed)) if value is None else constant(value)

        nothing = constant(program.tables.objects.number(0)), constant(0)
        plan = [len(block.positions)] + [0] * POSITION_SIZE * len(block.positions)
        places: dict[int, int] = {}  # of each tuple of edges
        for number, position in enumerate(block.positions):
            for row in position.rows:
                if places.setdefault(id(row.edges), len(plan)) == len(plan):
                    for edge in row.edges:
                        amounts = _amounts(edge)
                        plan += operand(edge.guard), edge.target, edge.weight
                        plan += [
                            operand(amounts[n].exact) if n in amounts else nothing[0]
                            for n in self.exact_columns
                        ]
                        plan += [
                            operand(amounts[n].value) if n in amounts else nothing[1]
                            for n in self.float_columns
                        ]
            at = 1 + POSITION_SIZE * number
            about = map(operand, (position.reached, position.player, position.name))
            plan[at : at + POSITION_SIZE] = *about, len(plan), len(position.rows)
            for row in position.rows:
                plan += (
                    operand(row.guard),
                    operand(row.action),
                    row.sides,
                    places[id(row.edges)],
                    len(row.edges),
                )
        return plan

    def write(self, states: range) -> Written:
        blocks = self.space.blocks[states.start : states.stop]
        listing, lanes = self._listed(states, blocks)
        tables, most = self.space.program.tables, self._most[blocks].sum(axis=0)
        written, scratch = self._room(*most)
        write = partial(_write, math.inf, self._plans, listing, lanes, states.start)
        if write(written, scratch, tables.memory, False):  # a table lacks an entry
            with tables.lock:
                while write(written, scratch, tables.memory, True):
                    tables.fill()
                    written, scratch = self._room(*most)
        return _without_spare_room(written, *scratch.sizes)

    def _listed(self, states: range, blocks: Indices) -> tuple[Listing, Indices]:
        """The listing, and for each state its tile times 64, plus its lane."""
        order, counts = np.argsort(blocks, kind="stable"), np.bincount(blocks)
        tiles = -(-counts // LANES)
        gaps = (np.cumsum(tiles) - tiles) * LANES - (np.cumsum(counts) - counts)
        lanes = np.empty(len(blocks), np.int64)
        lanes[order] = np.arange(len(blocks)) + np.repeat(gaps, counts)
        members = np.full((tiles.sum(), LANES), -1)
        members.reshape(-1)[lanes] = np.arange(states.start, states.stop)
        owners = np.repeat(np.arange(len(counts)), tiles)
        return self._lister.list(members, owners, (members >= 0).sum(axis=1)), lanes

    def _room(self, positions: int, rows: int, edges: int) -> tuple[Written, _Scratch]:
        objects = len(self.space.program.tables.objects.values)
        written = Written(
            owners=np.empty(positions, np.int32),
            places=np.empty(positions, np.int32),
            names=np.empty(positions, np.int32),
            players=np.empty(positions, np.int8),
            counts=np.empty(positions, np.int32),
            actions=np.empty(rows, np.int32),
            lengths=np.empty(rows, np.int32),
            targets=np.empty(edges, np.int32),
            exact=np.empty((len(self.exact_columns), edges), np.int32),
            floats=np.empty((len(self.float_columns), edges)),
            used=np.zeros((len(self.exact_columns), objects), bool),
        )
        scratch = _Scratch(
            numbers=np.empty(self._most[:, 0].max(), np.int64),
            seen=np.empty(4 << self._longest.bit_length(), np.int64),
            weights=np.empty(self._longest, np.int64),
            key=np.zeros(2, np.int64),
            sizes=np.zeros(3, np.int64),
        )
        return written, scratch


def _without_spare_room(written: Written, positions: int, rows: int, edges: int) -> Written:
    return written._replace(
        owners=written.owners[:positions],
        places=written.places[:positions],
        names=written.names[:positions],
        players=written.players[:positions],
        counts=written.counts[:positions],
        actions=written.actions[:rows],
        lengths=written.lengths[:rows],
        targets=written.targets[:edges],
        exact=written.exact[:, :edges],
        floats=written.floats[:, :edges],
    )


def _amounts(edge: Edge) -> dict[str, Amount]:
    return {"probability": edge.chance, "duration": edge.duration, **dict(edge.rewards)}


def _may_be_float(space: Space, exact: Node) -> bool:
    """Whether an amount's object may be None. A constant's is not, nor is a table's entry."""
    nodes = space.program.nodes
    op, operands, number = nodes[exact]
    if op is Op.CONSTANT:
        return number == 0
    if op is not Op.SELECT:
        return True
    is_entry = nodes[operands[2]].op is Op.LOOKUP and operands[2] in nodes[operands[0]].operands
    return not is_entry and any(_may_be_float(space, each) for each in operands[1:])


class _Lane(NamedTuple):
    """Where one state's numbers are."""

    values: Indices
    successors: Indices
    constants: Indices
    lane: int


@helper
def _value(at: _Lane, operand: int) -> int:
    return at.values[operand, at.lane] if operand >= 0 else at.constants[~operand]


@Kernel
def _write(
    plans: _Plans,
    listing: Listing,
    lanes: Indices,
    first: int,
    out: Written,
    scratch: _Scratch,
    memory: Memory,
    may_add: bool,
) -> bool:
    """Returns whether it must be called again, once the table of ratios has more entries."""
    sizes, stalled = scratch.sizes, False
    sizes[:], scratch.seen[:] = 0, -1
    for state in range(len(lanes)):
        tile = listing.tiles[lanes[state] // LANES]
        values = listing.values[tile[FIRST_VALUE] :]
        successors = listing.successors[tile[FIRST_SUCCESSOR] :]
        at = _Lane(values, successors, plans.constants, lanes[state] % LANES)
        plan, following = plans.plans[plans.starts[tile[0]] :], sizes[0]
        for place in range(plan[0]):
            scratch.numbers[place] = following
            following += _value(at, plan[1 + POSITION_SIZE * place + REACHED])
        for place in range(max(1, plan[0])):
            about, position, rows = plan[1 + POSITION_SIZE * place :], sizes[0], sizes[1]
            if plan[0] == 0:  # an ending has one empty row
                out.names[position], out.players[position] = plans.no_rolls, CHANCE
                out.actions[rows] = out.lengths[rows] = 0
                sizes[1] += 1
            elif _value(at, about[REACHED]):
                out.names[position] = _value(at, about[NAME])
                out.players[position] = _value(at, about[PLAYER])
                for row in range(about[ROWS], about[ROWS] + ROW_SIZE * about[ROW_COUNT], ROW_SIZE):
                    if _value(at, plan[row + GUARD]):
                        _write_row(plan, row, at, out, scratch)
                        if plan[row + SIDES]:
                            stalled |= _add_up(
                                plan[row + SIDES], out, scratch, plans.ratios, memory, may_add
                            )
            else:
                continue
            out.owners[position], out.places[position] = first + state, place
            out.counts[position], sizes[0] = sizes[1] - rows, position + 1
    for column in range(len(out.exact) * (not stalled)):
        for edge in range(sizes[2]):
            stalled |= out.exact[column, edge] >= out.used.shape[1]  # another thread has made it
            out.used[column, min(out.exact[column, edge], out.used.shape[1] - 1)] = True
    return stalled


@helper
def _write_row(plan: Indices, row: int, at: _Lane, out: Written, scratch: _Scratch) -> None:
    exact, floats, sizes = len(out.exact), len(out.floats), scratch.sizes
    begin, end, mask = sizes[2], sizes[2], len(scratch.seen) - 1
    stride, bits = AMOUNTS + exact + floats, out.floats.view(np.int64)
    for edge in range(
        plan[row + EDGES], plan[row + EDGES] + stride * plan[row + EDGE_COUNT], stride
    ):
        if not _value(at, plan[edge + GUARD]):
            continue
        to, weight = plan[edge + TARGET], plan[edge + WEIGHT]
        target = at.successors[~to, at.lane] + 0 if to < 0 else ~scratch.numbers[to]
        if weight:
            bucket = target * 40503 >> 4 & mask
            while scratch.seen[bucket] >= begin and out.targets[scratch.seen[bucket]] != target:
                bucket = bucket + 1 & mask
            earlier = scratch.seen[bucket] - begin
            if earlier >= 0:
                scratch.weights[earlier] = -abs(scratch.weights[earlier]) - weight
                continue
            scratch.seen[bucket] = end
        out.targets[end], scratch.weights[end - begin] = target, weight
        for column in range(exact):
            out.exact[column, end] = _value(at, plan[edge + AMOUNTS + column])
        for column in range(floats):
            bits[column, end] = _value(at, plan[edge + AMOUNTS + exact + column])
        end += 1
    out.actions[sizes[1]], out.lengths[sizes[1]] = _value(at, plan[row + ACTION]), end - begin
    sizes[1], sizes[2] = sizes[1] + 1, end


@helper
def _add_up(
    sides: int, out: Written, scratch: _Scratch, ratios: int, memory: Memory, may_add: bool
) -> bool:
    """Give each edge of the last row that is several faces their joint chance."""
    length, stalled = out.lengths[scratch.sizes[1] - 1], False
    for edge in range(length):
        if scratch.weights[edge] < 0:
            scratch.key[0], scratch.key[1] = -scratch.weights[edge], sides
            chance = look_up(memory, ratios, scratch.key, 2, may_add)
            out.exact[0, scratch.sizes[2] - length + edge] = chance
            stalled |= chance == PENDING
    return stalled
