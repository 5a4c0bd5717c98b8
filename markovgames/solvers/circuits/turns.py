"""What a solved game does within one state's step, which is worked out again when it is asked."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from markovgames.arrays import Indices, Reals, csr
from markovgames.arrays.kernels import Kernel, helper, parts_of
from markovgames.arrays.threads import in_parallel
from markovgames.numbers.floats import TINY
from markovgames.programs.machine import LANES
from markovgames.programs.program import FALSE, Amount, Edge, Node
from markovgames.progress import Progress
from markovgames.solvers.circuits.backward import Bounds
from markovgames.solvers.circuits.lowering import Step
from markovgames.solvers.circuits.tiles import Machine, runs_of

Found = TypeVar("Found")
TILES_AT_ONCE = 32  # for one core
GROUP = 64  # positions that are passed over together if play comes to none of them


class Outcome(NamedTuple):
    """How a step may end."""

    exit: int
    duration: Amount
    rewards: tuple[tuple[str, Amount], ...]


class Moves(NamedTuple):
    """From some states to the next ones, in compressed rows."""

    lengths: Indices
    targets: Indices
    chances: Reals
    amounts: Reals  # a row of durations, and one for each reward


class _Paths(NamedTuple):
    """A block's positions, each before those that it leads to, as arrays. Nodes are given by their
    row among the evaluated ones. The *targets* are the positions, and then the outcomes."""

    player: Indices  # by position
    first: Indices
    row_guard: Indices  # by row
    row_gate: Indices
    row_edges: Indices  # the number of its tuple of edges
    indptr: Indices  # by tuple
    edge_guard: Indices  # by edge
    edge_chance: Indices
    edge_target: Indices


class _Tile(NamedTuple):
    """What is known of up to LANES states. The arrays are flat, in rows of LANES."""

    count: int
    nodes: Indices
    floats: Reals  # the same, read as floats
    upper: Reals  # by gate
    negated: Reals
    maximiser: int
    random_seats: int  # as bits


class _Listing(NamedTuple):
    paths: _Paths
    order: Indices  # the block's own number of each position
    outcomes: list[Outcome]
    nodes: dict[Node, int]


class Turns:
    """Runs the circuits again from the final bounds, and keeps the result of every gate.

    The maximiser chooses by the lower bounds and the minimiser by the upper ones, as that is what
    the bounds were proved for. Of equal rows the first is taken.
    """

    def __init__(self, machine: Machine, bounds: Bounds) -> None:
        self._machine = Machine(machine.space, machine.aim, machine.steps, whole=True)
        self._space, self._bounds = machine.space, bounds
        self._listing = cache(lambda block: _listed(machine.steps[block]))

    def gates(self, state: int) -> tuple[Reals, Reals]:
        """For one state, each gate's upper bound, and that of the negated game."""
        upper, negated = next(self._run(np.array([state], csr.INDEX)))
        return upper[::LANES].copy(), negated[::LANES].copy()

    def moves(self, states: Indices, rewards: list[str]) -> Iterator[tuple[Indices, Moves]]:
        """The moves of some of the states at a time. Their steps must have no cycle, and must pay
        and take time only as they end."""

        def follow(some: Indices, listing: _Listing, tile: _Tile, successors: Indices) -> Moves:
            size = len(listing.order) + len(listing.outcomes)
            flow, touched = np.zeros(size), np.zeros(size // GROUP + 1, bool)
            lengths, room = np.empty(len(some), np.int64), len(some) * len(listing.outcomes)
            ends, chances = np.empty(room, np.int64), np.empty(room)
            count = _follow(size, listing.paths, tile, flow, touched, lengths, ends, chances)
            lanes = np.repeat(np.arange(len(some)), lengths)
            exits, *amounts = columns(int(self._space.blocks[some[0]]))[:, ends[:count]]
            cells = np.array(amounts) * LANES + lanes
            return Moves(
                lengths, successors[exits, lanes], chances[:count].copy(), tile.floats[cells]
            )

        @cache
        def columns(block: int) -> Indices:
            """By outcome: its exit, and the nodes of its duration and of each reward."""
            _, _, outcomes, nodes = self._listing(block)
            paid = [{name: amount.value for name, amount in each.rewards} for each in outcomes]
            return np.array([
                [each.exit for each in outcomes],
                [nodes[each.duration.value] for each in outcomes],
                *([nodes[each.get(name, FALSE)] for each in paid] for name in rewards),
            ])  # fmt: skip

        return self._of_tiles(states, follow)

    def positions(self, states: Indices) -> Iterator[tuple[Indices, tuple[Indices, Reals, Reals]]]:
        """For some of the states at a time, by state and position: which of its live rows is
        played, or -1 for all evenly; and its lower and its upper bound."""

        @cache
        def gates_of(block: int) -> Indices:
            step = self._machine.steps[block]
            return np.array([step.gate_of_position(k) for k in range(len(step.block.positions))])

        def read(
            some: Indices, listing: _Listing, tile: _Tile, _: Indices
        ) -> tuple[Indices, Reals, Reals]:
            played = np.empty((len(some), len(listing.order)), csr.INDEX)
            _rank_choices(played.size, listing.paths, tile, listing.order, played.ravel())
            gates = gates_of(int(self._space.blocks[some[0]]))
            upper, negated = (
                each[: len(each) // LANES * LANES].reshape(-1, LANES)[gates, : len(some)].T
                for each in (tile.upper, tile.negated)
            )
            return played, 0.0 - negated, upper

        return self._of_tiles(states, read)

    def _of_tiles(
        self, states: Indices, read: Callable[[Indices, _Listing, _Tile, Indices], Found]
    ) -> Iterator[tuple[Indices, Found]]:
        aim, size = self._machine.aim, TILES_AT_ONCE * LANES
        seats = int(not aim.maximize), sum(1 << seat for seat in aim.random_seats)
        states = states[np.argsort(self._space.blocks[states], kind="stable")]
        evaluator = cache(lambda block: self._space.evaluator(block, [*self._listing(block).nodes]))

        def work(part: Indices) -> list[tuple[Indices, Found]]:
            block, found = int(self._space.blocks[part[0]]), []
            for begin, gates in zip(range(0, len(part), LANES), self._run(part)):
                some = part[begin : begin + LANES]
                nodes, successors = (each[0] for each in evaluator(block)(some))
                tile = _Tile(len(some), nodes.ravel(), nodes.ravel().view(float), *gates, *seats)
                found.append((some, read(some, self._listing(block), tile, successors)))
            return found

        parts = []
        for begin, end in runs_of(self._space.blocks[states]):
            evaluator(int(self._space.blocks[states[begin]]))  # before two threads want it
            parts += [states[at : min(at + size, end)] for at in range(begin, end, size)]
        with Progress("following the policy", len(parts)) as progress:
            for begin in range(0, len(parts), 4):
                with parts_of(len(states) * self._machine.costs.max()):
                    found = in_parallel(work, parts[begin : begin + 4])
                yield from (each for some in found for each in some)
                progress.update(begin)

    def _run(self, states: Indices) -> Iterator[tuple[Reals, Reals]]:
        """The slots of each tile in turn, in the game and in the negated game."""
        tiles, unused = self._machine.load(states, 0, self._bounds.places), np.empty(len(states))
        upper, negated = (
            self._machine.sweep(x, sign)._replace(out=unused)
            for sign, x in enumerate((self._bounds.upper, self._bounds.negated))
        )
        for tile in range(-(-len(states) // LANES)):
            for sweep in (upper, negated):
                self._machine.run(tiles, sweep, np.array([tile]))
            yield upper.slots, negated.slots


def _listed(step: Step) -> _Listing:
    order = step.components.order[::-1]
    place = np.argsort(order).tolist()
    nodes: dict[Node, int] = {FALSE: 0}
    outcomes: dict[Outcome, int] = {}
    tuples: dict[int, int] = {}
    players, counts, rows, lengths, edges = [], [], [], [], []

    def node(each: Node) -> int:
        return nodes.setdefault(each, len(nodes))

    def target(edge: Edge) -> int:
        if edge.target >= 0:
            return place[edge.target]
        outcome = Outcome(~edge.target, edge.duration, edge.rewards)
        return len(order) + outcomes.setdefault(outcome, len(outcomes))

    for number in order.tolist():
        position = step.block.positions[number]
        live = [row for row in position.rows if row.guard != FALSE]
        players.append(node(position.player))
        counts.append(len(live))
        for row in live:
            if id(row.edges) not in tuples:
                tuples[id(row.edges)] = len(lengths)
                lengths.append(len(row.edges))
                edges += [(node(e.guard), node(e.chance.value), target(e)) for e in row.edges]
            rows.append((node(row.guard), step.gate_of_row(row), tuples[id(row.edges)]))
    for outcome in outcomes:
        for amount in (outcome.duration, *dict(outcome.rewards).values()):
            node(amount.value)
    arrays = (
        players, csr.offsets(np.array(counts)), *zip(*rows), csr.offsets(np.array(lengths)),
        *zip(*edges),
    )  # fmt: skip
    paths = _Paths(*(np.array(each, np.uint32) for each in arrays))
    return _Listing(paths, order.astype(np.int64), list(outcomes), nodes)


@helper
def _choice(paths: _Paths, tile: _Tile, lane: int, position: int) -> tuple[int, int, int]:
    """The row that is played or -1 for all evenly, its rank among the live ones, their count."""
    seat = tile.nodes[paths.player[position] * LANES + lane]
    costs = tile.negated if seat == tile.maximiser else tile.upper
    best, rank, count, least = -1, 0, 0, 0.0
    for row in range(paths.first[position] + 0, paths.first[position + 1] + 0):
        if tile.nodes[paths.row_guard[row] * LANES + lane]:
            cost = costs[paths.row_gate[row] * LANES + lane]
            if count == 0 or cost < least:
                best, rank, least = row, count, cost
            count += 1
    if count > 1 and seat >= 0 and tile.random_seats >> seat & 1:
        return -1, -1, count
    return best, rank, count


@Kernel
def _rank_choices(paths: _Paths, tile: _Tile, order: Indices, played: Indices) -> None:
    for lane in range(tile.count):
        for position in range(len(order)):
            played[lane * len(order) + order[position]] = _choice(paths, tile, lane, position)[1]


@Kernel
def _follow(
    paths: _Paths, tile: _Tile, flow: Reals, touched: Indices, lengths: Indices, ends: Indices,
    chances: Reals,
) -> int:  # fmt: skip
    """Pass each state's chance of 1 on from position to position, and list where it ends up."""
    count, positions = 0, len(paths.player)
    for lane in range(tile.count):
        begin, flow[0], touched[0] = count, 1.0, True
        for group in range(len(touched)):
            for target in range(
                group * GROUP, min(len(flow), (group + 1) * GROUP) * touched[group]
            ):
                chance, flow[target] = flow[target], 0.0
                if chance and target >= positions:
                    ends[count], chances[count] = target - positions, chance
                    count += 1
                elif chance:
                    _pass_on(paths, tile, lane, target, chance, flow, touched)
            touched[group] = False
        lengths[lane] = count - begin
    return count


@helper
def _pass_on(
    paths: _Paths,
    tile: _Tile,
    lane: int,
    position: int,
    chance: float,
    flow: Reals,
    touched: Indices,
) -> None:
    best, _, count = _choice(paths, tile, lane, position)
    begin, end = paths.first[position] + 0, paths.first[position + 1] + 0
    for row in range(best, best + 1) if best >= 0 else range(begin, end):
        if not tile.nodes[paths.row_guard[row] * LANES + lane]:
            continue
        edges = range(paths.indptr[paths.row_edges[row]], paths.indptr[paths.row_edges[row] + 1])
        total = 0.0
        for edge in edges:
            if tile.nodes[paths.edge_guard[edge] * LANES + lane]:
                total += tile.floats[paths.edge_chance[edge] * LANES + lane]
        share = chance / total / (1 if best >= 0 else count)
        for edge in edges:
            if tile.nodes[paths.edge_guard[edge] * LANES + lane]:
                target = paths.edge_target[edge]
                flow[target] += max(
                    share * tile.floats[paths.edge_chance[edge] * LANES + lane], TINY
                )
                touched[target // GROUP] = True
