"""The guard for whether a state's step gets to each of its positions and exits."""

import functools
from collections.abc import Sequence

from markovgames.programs.program import FALSE, TRUE, Edge, Node, Position
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.signals import SubgameVaries

MOST_ROUNDS = 4  # that cycles may need before no guard changes


def reached(
    graph: Graph, positions: Sequence[Position], exits: int
) -> tuple[tuple[Position, ...], list[Node]]:
    """The positions with their guards filled in, and the guard of each exit."""
    order, has_cycle = _in_order(positions)
    # By target, so that exits count from the end: the guards of the ways there.
    ways: list[set[Node]] = [set() for _ in range(len(positions) + exits)]
    guards = [FALSE] * len(ways)
    ways[0].add(TRUE)
    followed: set[tuple[int, Node]] = set()

    def any_way(target: int) -> Node:
        found, ways[target] = ways[target], set()
        return (
            TRUE if TRUE in found else functools.reduce(graph.either, sorted(found), guards[target])
        )

    for _ in range(MOST_ROUNDS):
        before = list(guards)
        for number in order:
            here = guards[number] = any_way(number)
            for row in positions[number].rows:
                guard = here if row.guard == TRUE else graph.both(here, row.guard)
                if (key := (id(row.edges), guard)) not in followed:
                    followed.add(key)
                    for edge in row.edges:
                        ways[edge.target].add(
                            guard if edge.guard == TRUE else graph.both(guard, edge.guard)
                        )
        if not has_cycle or guards == before:
            filled = tuple(Position(*each[:3], guard) for each, guard in zip(positions, guards))
            return filled, [any_way(~number) for number in range(exits)]
    raise SubgameVaries


def _in_order(positions: Sequence[Position]) -> tuple[list[int], bool]:
    """The positions, each before those it leads to but for cycles, and whether there are any."""
    finished: list[int] = []
    state = bytearray(len(positions))  # 0 new, 1 begun, 2 finished
    waiting, has_cycle = [0], False
    clear: set[int] = set()  # shared edges whose targets are all finished

    def targets(edges: tuple[Edge, ...]) -> list[int]:
        if id(edges) in clear:
            return []
        found = [edge.target for edge in edges if edge.target >= 0 and state[edge.target] < 2]
        if not found:
            clear.add(id(edges))
        return found

    while waiting:
        if (number := waiting.pop()) < 0:
            state[~number] = 2
            finished.append(~number)
        elif not state[number]:
            state[number] = 1
            following = [each for row in positions[number].rows for each in targets(row.edges)]
            has_cycle = has_cycle or any(map(state.__getitem__, following))
            waiting += ~number, *following
    return finished[::-1], has_cycle
