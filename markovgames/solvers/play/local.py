"""Value iteration on one component, copied out so that its sweeps stay in the cache.

A block of Gauss-Seidel sweeps is a map G, whose fixed point is wanted. Anderson's method (1965)
starts each block from the mix of the last few results whose changes G(x) - x cancel best. That
removes the slowest modes, which plain sweeps need thousands of rounds for. Nothing here has to
be trusted: `values` checks the result against the game itself.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.arrays.kernels import helper
from markovgames.numbers.floats import SAFE_MIN

MEMORY = 4  # earlier blocks that are mixed; the sums over them are written out
LARGE = 500  # states; from here on a block is two sweeps and not one, to halve the cost of mixing


class Local(NamedTuple):
    """x[i] = sign[i] * max(leaving[i], max over its rows of sign[i] * (constant + shares @ x)).

    Rows that leave the component at once are folded into `leaving`. The arrays have room for
    the largest component, and the first `size` states are in use.
    """

    states: Indices  # the number of each in the whole game
    sign: Reals
    leaving: Reals
    first: Indices
    constants: Reals
    indptr: Indices
    indices: Indices
    shares: Reals
    x: Reals
    unit: Reals  # a change of x[i] counts in units of this, plus `relative` times x[i]
    rank: Indices  # room for `reorder`
    queue: Indices

    @classmethod
    def with_room_for(cls, states: int, rows: int, edges: int) -> "Local":
        return cls(
            states=np.empty(states, np.uint32),
            sign=np.empty(states),
            leaving=np.empty(states),
            first=np.zeros(states + 1, np.uint32),
            constants=np.empty(rows + 1),
            indptr=np.zeros(rows + 2, np.uint32),
            indices=np.empty(edges, np.uint32),
            shares=np.empty(edges),
            x=np.empty(states),
            unit=np.empty(states),
            rank=np.empty(states, np.int32),
            queue=np.empty(states, np.int32),
        )


class History(NamedTuple):
    """What Anderson's method remembers. The last two hold MEMORY entries for each state."""

    start: Reals  # of the current block
    result: Reals  # of the last block
    change: Reals  # over the last block
    result_steps: Reals  # differences between successive results
    change_steps: Reals  # and between successive changes
    normal: Reals  # the normal equations, with their right-hand side as a last column

    @classmethod
    def with_room_for(cls, states: int) -> "History":
        lengths = (states, states, states, MEMORY * states, MEMORY * states, MEMORY * (MEMORY + 1))
        return cls(*map(np.zeros, lengths))


@helper
def reorder(local: Local, history: History, size: int) -> bool:
    """Put `states` in reversed breadth-first order, if a sweep then reads clearly fewer values
    that it has yet to update. Their values go to `history.result`; all else must be loaded anew.

    Depth-first order suits games that mostly move on, and this one those that wander to and fro.
    """
    rank, queue = local.rank, local.queue
    for i in range(size):
        rank[i] = -1
    count, before, after = 0, 0.0, 0.0
    for head in range(size):
        if head == count:  # states that have been stopped may have cut the component apart
            root = size - 1 if head == 0 else queue[head - 1] + 0
            while rank[root] >= 0:
                root = root - 1 if root else size - 1
            rank[root], queue[count], count = count, root, count + 1
        i = queue[head]
        for edge in range(local.indptr[local.first[i]], local.indptr[local.first[i + 1]]):
            j = local.indices[edge]
            if rank[j] < 0:
                rank[j], queue[count], count = count, j, count + 1
            before += local.shares[edge] if j > i else 0.0
            after += local.shares[edge] if rank[j] < head else 0.0
    if after > 0.8 * before:
        return False
    for i in range(size):
        queue[size - 1 - rank[i]], history.result[size - 1 - rank[i]] = local.states[i], local.x[i]
    for i in range(size):
        local.states[i] = queue[i]
    return True


@helper
def run_block(local: Local, history: History, size: int, relative: float, block: int) -> float:
    """Run block number `block` from `local.x`. Returns the largest change, in its units."""
    x, unit = local.x, local.unit
    start, results, changes, result_steps, change_steps, normal = history
    for i in range(size):
        start[i] = x[i]
    for i in range(MEMORY * size if block == 0 else 0):
        result_steps[i] = change_steps[i] = 0.0
    for _ in range(1 if size < LARGE else 2):
        _sweep(local, size)
    # The weighted products of the four steps a to d, with each other and with the change f.
    aa = ab = ac = ad = af = bb = bc = bd = bf = cc = cd = cf = dd = df = largest = 0.0
    for i in range(size):
        result, change, at = x[i], x[i] - start[i], i * MEMORY
        if block:
            result_steps[at + block % MEMORY] = result - results[i]
            change_steps[at + block % MEMORY] = change - changes[i]
        results[i], changes[i] = result, change
        weight = 1 / (unit[i] + relative * max(abs(result), abs(start[i])) + SAFE_MIN)
        a, b = change_steps[at] * weight, change_steps[at + 1] * weight
        c, d, f = change_steps[at + 2] * weight, change_steps[at + 3] * weight, change * weight
        aa, ab, ac, ad, af = aa + a * a, ab + a * b, ac + a * c, ad + a * d, af + a * f
        bb, bc, bd, bf = bb + b * b, bc + b * c, bd + b * d, bf + b * f
        cc, cd, cf, dd, df = cc + c * c, cd + c * d, cf + c * f, dd + d * d, df + d * f
        if not abs(f) <= largest:
            largest = abs(f) if abs(f) < math.inf else math.inf  # and so also for NaN
    equations = (aa, ab, ac, ad, af, ab, bb, bc, bd, bf, ac, bc, cc, cd, cf, ad, bd, cd, dd, df)
    for k in range(len(normal)):
        normal[k] = equations[k]
    return largest


@helper
def _sweep(local: Local, size: int) -> None:
    x, first, indptr, indices = local.x, local.first, local.indptr, local.indices
    signs, leaving, constants, shares = local.sign, local.leaving, local.constants, local.shares
    for i in range(size):
        sign, best = signs[i], leaving[i]
        for row in range(first[i], first[i + 1]):
            total = constants[row]
            for edge in range(indptr[row], indptr[row + 1]):
                total += shares[edge] * x[indices[edge]]
            total *= sign
            best = total if total > best else best
        x[i] = sign * best


@helper
def mix(local: Local, history: History, size: int, lowest: float, highest: float) -> None:
    """Move `local.x` to the best mix of the last results, within the range that values have."""
    x, normal, steps = local.x, history.normal, history.result_steps
    if not solve_normal_equations(normal):
        return
    a, b, c, d = normal[4], normal[9], normal[14], normal[19]  # the last column
    for i in range(size):
        at = i * MEMORY
        value = x[i] - (a * steps[at] + b * steps[at + 1] + c * steps[at + 2] + d * steps[at + 3])
        if lowest <= value <= highest:
            x[i] = value


@helper
def solve_normal_equations(normal: Reals) -> bool:
    """Gauss-Jordan elimination. The last column becomes the solution.

    A little is added to the diagonal, since successive steps are nearly parallel.
    """
    width = MEMORY + 1
    for j in range(MEMORY):
        normal[j * width + j] = normal[j * width + j] * (1 + 1e-12) + SAFE_MIN
    for j in range(MEMORY):
        pivot = normal[j * width + j]
        if not 0 < pivot < math.inf:
            return False
        for k in range(j, width):
            normal[j * width + k] /= pivot
        for other in range(MEMORY):
            factor = normal[other * width + j] if other != j else 0.0
            for k in range(j, width):
                normal[other * width + k] -= factor * normal[j * width + k]
    return True
