"""Writing out the rows of a program's states, as those of the flattened game.

Each block is turned into a *plan*: an array that lists its positions, rows and edges. Where the
plan needs a number it has an *operand*, which is either a row of the listing or, as `~k`, the k-th
constant.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.arrays.kernels import Kernel, helper
from markovgames.programs.instructions import LANES
from markovgames.programs.operations import Op
from markovgames.programs.program import Amount, Block, Edge, Node
from markovgames.rules.steps import CHANCE
from markovgames.spaces.space import BLOCK, FIRST_SUCCESSOR, FIRST_VALUE, Lister, Listing, Space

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
    floats: Indices  # likewise, as the bits of floats


class _Source(NamedTuple):
    plans: Indices
    starts: Indices  # by block
    constants: Indices
    listing: Listing
    lanes: Indices  # for each state its tile times 64, plus its lane


class _Scratch(NamedTuple):
    numbers: Indices  # by position in the block: its number here
    seen: Indices  # a hash table, by target, of the faces of the die in hand
    weights: Indices  # by edge of the row in hand: negative if faces were merged into it
    merged: Indices  # a row for each such edge: its number, its weight, and the die's sides
    merged_count: Indices
    used: Mask  # by column of `exact`, the objects in it


class RowWriter:
    """Writes the rows of any run of a space's states. Threads may share one.

    Attributes:
        columns: "probability", "duration" unless it is always 1, and the rewards. Those that hold
            exact numbers are among the `exact_columns`, and those with floats the `float_columns`.
        used: For each of the `exact_columns`, the objects that have been written in it.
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
            plans += self._plan(block, listed, len(plans))
            nodes[number], row_count = list(listed), sum(len(each.rows) for each in block.positions)
            self._most[number] = max(1, len(block.positions)), max(1, row_count), block.edge_count
            self.sizes[number] = 1 + block.edge_count + len(listed) // 2
        self._lister = Lister(space, nodes)
        self._longest = max((len(row.edges) for row in rows), default=1)
        self._plans = np.array(plans), starts, np.array([*self._constants, 0])
        self.used: list[set[int]] = [set() for _ in self.exact_columns]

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

    def _plan(self, block: Block, listed: dict[Node, int], start: int) -> list[int]:
        program, constants = self.space.program, self._constants

        def constant(value: int) -> int:
            return ~constants.setdefault(value, len(constants))

        def operand(node: Node) -> int:
            value = program.constant(node)
            return listed.setdefault(node, len(listed)) if value is None else constant(value)

        nothing = constant(program.tables.objects.number(0)), constant(0)
        if not (positions := block.positions):  # an ending has one empty row
            about = constant(1), constant(CHANCE), constant(program.tables.objects.number(()))
            return [1, *about, start + 1 + POSITION_SIZE, 1, constant(1), constant(0), 0, 0, 0]
        plan = [len(positions)] + [0] * POSITION_SIZE * len(positions)
        places: dict[int, int] = {}  # of each tuple of edges
        for number, position in enumerate(positions):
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
            own = map(operand, (position.reached, position.player, position.name))
            plan[at : at + POSITION_SIZE] = *own, start + len(plan), len(position.rows)
            for row in position.rows:
                plan += (
                    operand(row.guard),
                    operand(row.action),
                    row.sides,
                    start + places[id(row.edges)],
                    len(row.edges),
                )
        return plan

    def write(self, states: range) -> Written:
        blocks = self.space.blocks[states.start : states.stop]
        source = _Source(*self._plans, *self._listed(states, blocks))
        written, scratch = self._room(*self._most[blocks].sum(axis=0))
        sizes = _write(math.inf, source, states.start, written, scratch)
        with self.space.program.tables.lock:
            for used, marks in zip(self.used, scratch.used):
                used.update(np.flatnonzero(marks).tolist())
        if count := scratch.merged_count[0]:
            edges, weights, sides = scratch.merged[:count].T
            for each in np.unique(sides).tolist():
                own = sides == each
                written.exact[0, edges[own]] = self._joint_chances(weights[own], each)
        return _without_spare_room(written, *sizes)

    def _joint_chances(self, weights: Indices, sides: int) -> Indices:
        """As objects, for faces that have been merged."""
        distinct, tables = np.unique(weights), self.space.program.tables
        with tables.lock:
            chances = [tables.objects.number(Fraction(each, sides)) for each in distinct.tolist()]
            self.used[0].update(chances)
        return np.array(chances)[distinct.searchsorted(weights)]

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
            floats=np.empty((len(self.float_columns), edges), np.int64),
        )
        scratch = _Scratch(
            numbers=np.empty(self._most[:, 0].max(), np.int64),
            seen=np.full(4 << self._longest.bit_length(), -1),
            weights=np.empty(self._longest, np.int64),
            merged=np.empty((edges // 2, 3), np.int64),
            merged_count=np.zeros(1, np.int64),
            used=np.zeros((len(self.exact_columns), objects), bool),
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

    first_value: int
    first_successor: int
    lane: int


@helper
def _value(source: _Source, at: _Lane, place: int) -> int:
    """Of the operand at this place among the plans."""
    operand = source.plans[np.uint64(place)]
    if operand < 0:
        return source.constants[~operand]
    return source.listing.values[np.uint64(at.first_value + operand), np.uint64(at.lane)]


@Kernel
def _write(source: _Source, first: int, out: Written, scratch: _Scratch) -> tuple[int, int, int]:
    """Returns how many positions, rows and edges it has written."""
    plans, tiles, positions, rows, edges = source.plans, source.listing.tiles, 0, 0, 0
    for state in range(len(source.lanes)):
        tile, lane = source.lanes[state] // LANES, source.lanes[state] % LANES
        plan = source.starts[tiles[tile, BLOCK]]
        at = _Lane(tiles[tile, FIRST_VALUE], tiles[tile, FIRST_SUCCESSOR], lane)
        following = positions
        for place in range(plans[plan]):
            scratch.numbers[place] = following
            following += _value(source, at, plan + 1 + POSITION_SIZE * place + REACHED)
        for place in range(plans[plan]):
            about, first_row = plan + 1 + POSITION_SIZE * place, rows
            if not _value(source, at, about + REACHED):
                continue
            for k in range(plans[about + ROW_COUNT]):
                row = plans[about + ROWS] + ROW_SIZE * k
                if _value(source, at, row + GUARD):
                    end = _write_row(source, at, row, edges, out, scratch)
                    out.actions[rows], out.lengths[rows] = (
                        _value(source, at, row + ACTION),
                        end - edges,
                    )
                    rows, edges = rows + 1, end
            out.owners[positions], out.places[positions] = first + state, place
            out.names[positions] = _value(source, at, about + NAME)
            out.players[positions] = _value(source, at, about + PLAYER)
            out.counts[positions] = rows - first_row
            positions += 1
    return positions, rows, edges


@helper
def _write_row(
    source: _Source, at: _Lane, row: int, begin: int, out: Written, scratch: _Scratch
) -> int:
    """Write its edges from `begin` on. Returns where they end."""
    plans, exact, floats, end = source.plans, len(out.exact), len(out.floats), begin
    edge, is_merged = plans[row + EDGES], False
    for _ in range(plans[row + EDGE_COUNT]):
        if _value(source, at, edge + GUARD):
            to, weight = plans[edge + TARGET], plans[edge + WEIGHT]
            if to < 0:
                target = source.listing.successors[at.first_successor + ~to, at.lane] + 0
            else:
                target = ~scratch.numbers[to]
            same = _same_face(out.targets, scratch.seen, begin, end, target) if weight else end
            if same < end:
                scratch.weights[same - begin] = -abs(scratch.weights[same - begin]) - weight
                is_merged = True
            else:
                out.targets[end], scratch.weights[end - begin] = target, weight
                for column in range(exact):
                    amount = out.exact[column, end] = _value(source, at, edge + AMOUNTS + column)
                    if not scratch.used[column, amount]:
                        scratch.used[column, amount] = True
                for column in range(floats):
                    out.floats[column, end] = _value(source, at, edge + AMOUNTS + exact + column)
                end += 1
        edge += AMOUNTS + exact + floats
    for k in range((end - begin) * is_merged):
        if scratch.weights[k] < 0:
            note = scratch.merged[scratch.merged_count[0]]
            note[0], note[1], note[2] = begin + k, -scratch.weights[k], plans[row + SIDES]
            scratch.merged_count[0] += 1
    return end


@helper
def _same_face(targets: Indices, seen: Indices, begin: int, end: int, target: int) -> int:
    """The edge from `begin` on that is a face with this target, or else `end`, which becomes it."""
    bucket = target * 40503 >> 4 & len(seen) - 1
    while seen[bucket] >= begin:
        if targets[seen[bucket]] == target:
            return seen[bucket]
        bucket = bucket + 1 & len(seen) - 1
    seen[bucket] = end
    return end
