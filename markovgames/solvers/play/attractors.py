"""The loops behind `Arena`: which states a player can steer into a set, and by which rows."""

from typing import NamedTuple

from markovgames.arrays import Indices, Mask
from markovgames.arrays.kernels import Kernel, helper

PASSES = 8  # over one component, after which following edges backwards is cheaper


class ActionGraph(NamedTuple):
    """State i owns the rows first[i] to first[i + 1], and a row its edges by `indptr`."""

    first: Indices
    indptr: Indices
    indices: Indices
    stop: Mask


class Attractor(NamedTuple):
    """A set that grows. A row *hits* it if it is one of `seed_rows` or may lead into it.

    An eager state joins once one of its playable rows hits, and any other state once all do.
    """

    joined: Mask
    via: Indices  # the row whose hit made the state join
    eager: Mask
    playable: Mask
    seed_rows: Mask  # empty if there are none


class Backwards(NamedTuple):
    """Room for the reversed graph: sources[pointers[j]:pointers[j + 1]] are the rows into j."""

    pointers: Indices
    sources: Indices
    owners: Indices
    waiting: Mask  # the rows that have not hit yet
    needed: Indices  # by state: how many more hits
    queue: Indices


@Kernel
def grow_forwards(
    graph: ActionGraph, order: Indices, starts: Indices, attractor: Attractor
) -> bool:
    """Pass over each component until no state joins. Returns whether that finished the set."""
    added = left = n = len(graph.stop)
    rising = len(order) > 0 and order[0] < order[len(order) - 1]
    while 0 < left <= 2 * added:  # while it pays, go by the order in memory, which is far quicker
        added = left = 0
        for k in range(n):
            state = k if rising else n - 1 - k
            if not attractor.joined[state] and not graph.stop[state]:
                joins = _joins(graph, attractor, state)
                added, left = added + joins, left + (not joins)
    finished = True
    for component in range(len(starts) - 1 if added and left else 0):
        begin, end = starts[component], starts[component + 1]
        for turn in range(PASSES):
            added = left = 0
            for k in range(begin, end):
                state = order[begin + end - 1 - k if turn & 1 else k] + 0
                if not attractor.joined[state] and not graph.stop[state]:
                    joins = _joins(graph, attractor, state)
                    added, left = added + joins, left + (not joins)
            if not (added and left):
                break
        finished = finished and not (added and left)
    return finished


@helper
def _joins(graph: ActionGraph, attractor: Attractor, state: int) -> bool:
    eager, via = attractor.eager[state], -1
    for row in range(graph.first[state], graph.first[state + 1]):
        if attractor.playable[row]:
            if _hits(graph, attractor, row):
                via = row + 0
                if eager:
                    break
            elif not eager:
                return False
    if eager and via < 0:
        return False
    attractor.joined[state], attractor.via[state] = True, via
    return True


@helper
def _hits(graph: ActionGraph, attractor: Attractor, row: int) -> bool:
    for edge in range(graph.indptr[row], graph.indptr[row + 1]):
        if attractor.joined[graph.indices[edge]]:
            return True
    return len(attractor.seed_rows) > 0 and bool(attractor.seed_rows[row])


@Kernel
def grow_backwards(graph: ActionGraph, attractor: Attractor, back: Backwards) -> None:
    """Finish the set in linear time, by following edges backwards from each state that joins."""
    count = _find_waiting_rows(graph, attractor, back)
    _reverse_waiting_rows(graph, back)
    head = 0
    while head < count:
        reached = back.queue[head]
        head += 1
        for k in range(back.pointers[reached], back.pointers[reached + 1]):
            row = back.sources[k]
            if back.waiting[row]:
                back.waiting[row] = False
                state = back.owners[row]
                back.needed[state] -= 1
                if back.needed[state] == 0:
                    attractor.joined[state], attractor.via[state] = True, row
                    back.queue[count] = state
                    count += 1


@helper
def _find_waiting_rows(graph: ActionGraph, attractor: Attractor, back: Backwards) -> int:
    """Mark the rows that have yet to hit. Returns how many states joined on the way."""
    count = 0
    for state in range(len(graph.stop)):
        if attractor.joined[state] or graph.stop[state]:
            continue
        if _joins(graph, attractor, state):
            back.queue[count] = state
            count += 1
            continue
        missing = 0
        for row in range(graph.first[state], graph.first[state + 1]):
            if attractor.playable[row] and not _hits(graph, attractor, row):
                back.waiting[row], back.owners[row] = True, state
                missing += 1
        back.needed[state] = 1 if attractor.eager[state] else missing
    return count


@helper
def _reverse_waiting_rows(graph: ActionGraph, back: Backwards) -> None:
    """A counting sort of their edges by destination."""
    for row in range(len(back.waiting)):
        if back.waiting[row]:
            for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                back.pointers[graph.indices[edge]] += 1
    for state in range(len(graph.stop)):
        back.pointers[state + 1] += back.pointers[state]
    for row in range(len(back.waiting)):
        if back.waiting[row]:
            for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                destination = graph.indices[edge]
                back.pointers[destination] -= 1
                back.sources[back.pointers[destination]] = row


class Walk(NamedTuple):
    """Room for `seal_small_sets`."""

    starts: Indices  # a stack of the states to search from
    stacked: Mask
    seen: Mask  # the states in `Backwards.queue`


@Kernel
def seal_small_sets(
    graph: ActionGraph, back: Backwards, walk: Walk, wanted: Mask, budget: int
) -> None:
    """Unmark the rows in `back.waiting` that lead into a dead end: a set that marked rows never
    leave, with no `wanted` row and no state where play stops.

    Sealing one often makes the next, and finding each by a pass over the whole game would take
    quadratic time. So this searches up to `budget` edges from each state that has lost a row,
    beginning with those that are `walk.stacked`.
    """
    _reverse_waiting_rows(graph, back)
    height = 0
    for state in range(len(graph.stop)):
        if walk.stacked[state]:
            walk.starts[height], height = state, height + 1
    while height:
        height -= 1
        walk.stacked[walk.starts[height]] = False
        count, closed = _walk_from(graph, back, walk, wanted, walk.starts[height], budget)
        for k in range(count if closed else 0):
            for entry in range(back.pointers[back.queue[k]], back.pointers[back.queue[k] + 1]):
                row = back.sources[entry]
                owner = back.owners[row]
                if back.waiting[row] and not walk.seen[owner]:
                    back.waiting[row] = False
                    if not walk.stacked[owner]:
                        walk.starts[height], walk.stacked[owner], height = owner, True, height + 1
        for k in range(count):
            walk.seen[back.queue[k]] = False


@helper
def _walk_from(
    graph: ActionGraph, back: Backwards, walk: Walk, wanted: Mask, start: int, budget: int
) -> tuple[int, bool]:
    """List the states that marked rows lead to. Returns how many, and if they are a dead end."""
    back.queue[0], walk.seen[start] = start, True
    head, count = 0, 1
    while head < count:
        state = back.queue[head]
        head += 1
        if graph.stop[state]:
            return count, False
        for row in range(graph.first[state], graph.first[state + 1]):
            if back.waiting[row]:
                budget += (graph.indptr[row] + 0) - (graph.indptr[row + 1] + 0)
                if budget < 0 or wanted[row]:
                    return count, False
                for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                    ahead = graph.indices[edge]
                    if not walk.seen[ahead]:
                        back.queue[count], walk.seen[ahead], count = ahead, True, count + 1
    return count, True


@Kernel
def keep_rows_within(graph: ActionGraph, labels: Indices, rows: Mask) -> None:
    """Unmark each row that may lead to another label than its state's, or whose state has -1."""
    for state in range(len(labels)):
        label = labels[state]
        for row in range(graph.first[state], graph.first[state + 1]):
            if label < 0:
                rows[row] = False
            elif rows[row]:
                for edge in range(graph.indptr[row], graph.indptr[row + 1]):
                    if labels[graph.indices[edge]] != label:
                        rows[row] = False
                        break


@Kernel
def pick_rows(first: Indices, rows: Mask, policy: Indices) -> None:
    """Switch each state that owns marked rows to the first of them, unless it plays one."""
    for state in range(len(policy)):
        if not rows[policy[state]]:
            for row in range(first[state], first[state + 1]):
                if rows[row]:
                    policy[state] = row
                    break
