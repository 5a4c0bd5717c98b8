"""What a solved game does within one state's step, which is worked out again when it is asked."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from markovgames.arrays import Indices, Reals, csr
from markovgames.arrays.kernels import Kernel, helper, parts_of
from markovgames.arrays.threads import in_parallel
from markovgames.numbers.floats import TINY
from markovgames.programs.instructions import LANES
from markovgames.programs.program import FALSE, Amount, Edge, Node
from markovgames.progress import Progress
from markovgames.solvers.circuits.backward import Bounds
from markovgames.solvers.circuits.lowering import Step
from markovgames.solvers.circuits.tiles import Machine, runs_of

Found = TypeVar("Found")
TILES_AT_ONCE = 32  # for one core
POSITION, EDGES, OUTCOME = range(3)
GROUP = 64  # stations that are passed over together if play comes to none of them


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
    """A block as arrays. Nodes and gates are given by their place in a `_Tile`.

    Chance flows through *stations*: the positions, the rows' distinct tuples of edges, and the
    outcomes. They are numbered so that it only flows on.
    """

    kind: Indices  # by station: POSITION, EDGES or OUTCOME
    number: Indices  # by station: which one of its kind it is
    player: Indices  # by position
    first: Indices
    row_guard: Indices  # by row
    row_gate: Indices
    row_station: Indices
    indptr: Indices  # by tuple of edges
    edge_guard: Indices  # by edge
    edge_chance: Indices
    edge_station: Indices


class _Tile(NamedTuple):
    """What is known of up to LANES states. The arrays have a row for each."""

    nodes: Indices
    floats: Reals  # the same, read as floats
    upper: Reals  # by gate
    negated: Reals
    maximiser: int
    random_seats: int  # as bits


class _Listing(NamedTuple):
    paths: _Paths
    outcomes: list[Outcome]
    nodes: dict[Node, int]
    gates: Indices  # those of the positions, and then any others of rows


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
        return upper[:, 0].copy(), negated[:, 0].copy()

    def moves(self, states: Indices, rewards: list[str]) -> Iterator[tuple[Indices, Moves]]:
        """The moves of some of the states at a time. Their steps must have no cycle, and must pay
        and take time only as they end."""

        def follow(some: Indices, listing: _Listing, tile: _Tile, successors: Indices) -> Moves:
            size = len(listing.paths.kind)
            flow, touched = np.zeros(size), np.zeros(size // GROUP + 1, bool)
            lengths, room = np.empty(len(some), np.int64), len(some) * len(listing.outcomes)
            ends, chances = np.empty(room, np.int64), np.empty(room)
            count = _follow(
                size * len(some), listing.paths, tile, flow, touched, lengths, ends, chances
            )
            lanes = np.repeat(np.arange(len(some)), lengths)
            exits, *amounts = columns(int(self._space.blocks[some[0]]))[:, ends[:count]]
            paid = tile.floats[lanes, np.array(amounts)]
            return Moves(lengths, successors[exits, lanes], chances[:count].copy(), paid)

        @cache
        def columns(block: int) -> Indices:
            """By outcome: its exit, and the nodes of its duration and of each reward."""
            _, outcomes, nodes, _ = self._listing(block)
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

        def read(
            some: Indices, listing: _Listing, tile: _Tile, _: Indices
        ) -> tuple[Indices, Reals, Reals]:
            count = len(listing.paths.player)
            played = np.empty((len(some), count), csr.INDEX)
            _rank_choices(played.size, listing.paths, tile, played)
            return played, 0.0 - tile.negated[:, :count], tile.upper[:, :count]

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
                listing = self._listing(block)
                nodes = nodes.T[: len(some)].copy()
                bounds = (each[listing.gates].T[: len(some)].copy() for each in gates)
                tile = _Tile(nodes, nodes.view(float), *bounds, *seats)  # type: ignore[call-arg, arg-type]
                found.append((some, read(some, listing, tile, successors)))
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
            yield upper.slots.reshape(-1, LANES), negated.slots.reshape(-1, LANES)


def _listed(step: Step) -> _Listing:
    positions = step.block.positions
    nodes: dict[Node, int] = {FALSE: 0}
    gates = [step.gate_of_position(number) for number in range(len(positions))]
    place_of_gate = {gate: place for place, gate in enumerate(gates)}
    outcomes: dict[Outcome, int] = {}
    tuples: dict[int, int] = {}
    lengths: list[int] = []
    counts, rows, edges = [], [], []

    def node(each: Node) -> int:
        return nodes.setdefault(each, len(nodes))

    def target(edge: Edge) -> int:
        if edge.target >= 0:
            return edge.target
        outcome = Outcome(~edge.target, edge.duration, edge.rewards)
        return len(positions) + outcomes.setdefault(outcome, len(outcomes))

    for position in positions:
        live = [row for row in position.rows if row.guard != FALSE]
        counts.append(len(live))
        for row in live:
            if id(row.edges) not in tuples:
                tuples[id(row.edges)] = len(lengths)
                lengths.append(len(row.edges))
                edges += [(node(e.guard), node(e.chance.value), target(e)) for e in row.edges]
            if place_of_gate.setdefault(gate := step.gate_of_row(row), len(gates)) == len(gates):
                gates.append(gate)
            rows.append((node(row.guard), place_of_gate[gate], tuples[id(row.edges)]))
    for outcome in outcomes:
        for amount in (outcome.duration, *dict(outcome.rewards).values()):
            node(amount.value)
    row_guard, row_gate, row_tuple = np.array(rows).T
    edge_guard, edge_chance, targets = np.array(edges).T
    first, indptr = csr.offsets(np.array(counts)), csr.offsets(np.array(lengths))
    kind, number, station = _stations(step, len(outcomes), indptr, targets)
    arrays = (
        kind, number, [node(each.player) for each in positions], first, row_guard, row_gate,
        station[len(positions) + len(outcomes) + row_tuple], indptr, edge_guard, edge_chance,
        station[targets],
    )  # fmt: skip
    paths = _Paths(*(np.array(each, np.uint32) for each in arrays))
    return _Listing(paths, list(outcomes), nodes, np.array(gates))


def _stations(
    step: Step, outcomes: int, indptr: Indices, targets: Indices
) -> tuple[Indices, Indices, Indices]:
    """Each station's kind and number; and the station of each position, outcome and tuple.

    A tuple of edges comes just before the first that it leads to, and so after all its rows.
    """
    ranks = np.argsort(step.components.order[::-1])
    ranks = 2 * np.append(ranks, np.full(outcomes, len(ranks)))
    ranks[0] = -2  # the state itself
    order = np.argsort(np.append(ranks, csr.row_reduce(np.minimum, indptr, ranks[targets], 0) - 1))
    sizes = len(ranks) - outcomes, outcomes, len(indptr) - 1
    kinds, numbers = (
        np.repeat([POSITION, OUTCOME, EDGES], sizes),
        np.hstack([*map(np.arange, sizes)]),
    )
    return kinds[order], numbers[order], np.argsort(order)


@helper
def _choice(paths: _Paths, tile: _Tile, lane: int, position: int) -> tuple[int, int, int]:
    """The row that is played or -1 for all evenly, its rank among the live ones, their count."""
    seat = tile.nodes[lane, paths.player[position]]
    costs = tile.negated if seat == tile.maximiser else tile.upper
    best, rank, count, least = -1, 0, 0, 0.0
    for row in range(paths.first[position] + 0, paths.first[position + 1] + 0):
        cost, is_live = costs[lane, paths.row_gate[row]], tile.nodes[lane, paths.row_guard[row]]
        is_better = (is_live != 0) & ((count == 0) | (cost < least))  # with no branch to foresee
        best, rank = row if is_better else best, count if is_better else rank
        least, count = cost if is_better else least, count + is_live
    if count > 1 and seat >= 0 and tile.random_seats >> seat & 1:
        return -1, -1, count
    return best, rank, count


@Kernel
def _rank_choices(paths: _Paths, tile: _Tile, played: Indices) -> None:
    for lane in range(len(tile.nodes)):
        for position in range(len(paths.player)):
            played[lane, position] = _choice(paths, tile, lane, position)[1]


@Kernel
def _follow(
    paths: _Paths, tile: _Tile, flow: Reals, touched: Indices, lengths: Indices, ends: Indices,
    chances: Reals,
) -> int:  # fmt: skip
    """Pass each state's chance of 1 on from station to station, and list where it ends up."""
    count = 0
    for lane in range(len(tile.nodes)):
        begin, flow[0], touched[0] = count, 1.0, True
        for group in range(len(touched)):
            for at in range(group * GROUP, min(len(flow), (group + 1) * GROUP) * touched[group]):
                chance, flow[at], number = flow[at], 0.0, paths.number[at]
                if not chance:
                    continue
                if paths.kind[at] == POSITION:
                    _choose(paths, tile, lane, number, chance, flow, touched)
                elif paths.kind[at] == EDGES:
                    _roll(paths, tile, lane, number, chance, flow, touched)
                else:
                    ends[count], chances[count] = number, chance
                    count += 1
            touched[group] = False
        lengths[lane] = count - begin
    return count


@helper
def _choose(
    paths: _Paths, tile: _Tile, lane: int, number: int, chance: float, flow: Reals, touched: Indices
) -> None:
    best, _, count = _choice(paths, tile, lane, number)
    begin, end = paths.first[number] + 0, paths.first[number + 1] + 0
    for row in range(best, best + 1) if best >= 0 else range(begin, end):
        if tile.nodes[lane, paths.row_guard[row]]:
            flow[paths.row_station[row]] += chance if best >= 0 else max(chance / count, TINY)
            touched[paths.row_station[row] // GROUP] = True


@helper
def _roll(
    paths: _Paths, tile: _Tile, lane: int, number: int, chance: float, flow: Reals, touched: Indices
) -> None:
    edges, total = range(paths.indptr[number], paths.indptr[number + 1]), 0.0
    for edge in edges:
        if tile.nodes[lane, paths.edge_guard[edge]]:
            total += tile.floats[lane, paths.edge_chance[edge]]
    share = chance / total
    for edge in edges:
        if tile.nodes[lane, paths.edge_guard[edge]]:
            station = paths.edge_station[edge]
            flow[station] += max(share * tile.floats[lane, paths.edge_chance[edge]], TINY)
            touched[station // GROUP] = True
