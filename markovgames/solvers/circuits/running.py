"""The kernels that run circuits. Each instruction is a loop over 64 states, which vectorises."""

import math
from typing import NamedTuple

from markovgames.arrays import Indices, Reals
from markovgames.arrays.kernels import Kernel, helper
from markovgames.numbers.floats import UNIT
from markovgames.programs.instructions import LANES
from markovgames.solvers.circuits.gates import (
    ASSUME,
    BEST,
    DETAIL,
    FAN,
    FILL,
    FLOOR,
    GUARD,
    INPUTS,
    LOAD,
    MARGIN,
    MATRIX,
    NUMBER,
    OP,
    OUT,
    OVER,
    OWN_MARGIN,
    PICK,
    REPEAT,
    SETTLE,
    SUM,
    TIMES,
    WIDTH,
)  # fmt: skip
from markovgames.solvers.matrix_games import MatrixGame, solve_matrix_game

LOOP_SLACK = 64 * UNIT  # the room that an assumption is given
MOST_REPEATS = 5000  # of one loop
FAILED = -1  # in place of an instruction's number

# The columns of a tile: its instructions, the places of its states, and where its data begin.
BEGIN, END, PLACE, COUNT, EXITS, GUARDS, NUMBERS, TILE_WIDTH = range(8)


class Tiles(NamedTuple):
    """Some states, ready to be run. All arrays are flat, and the last three hold rows of LANES."""

    code: Indices
    weights: Reals
    table: Indices  # a row of TILE_WIDTH for each tile
    exits: Indices  # the places of the next states
    guards: Indices
    numbers: Reals


class Sweep(NamedTuple):
    """One run through some tiles. Each result y is stored as y + slack |y| + floor."""

    x: Reals  # by place
    out: Reals  # it may be `x`
    slack: float
    floor: float
    negated: int  # 1 in the negated game
    maximiser: int  # the seat that wants the numbers high
    zero_holds: bool  # whether play may stay for ever among states that are worth 0
    slots: Reals  # room for the instructions' results


@Kernel
def run(tiles: Tiles, chosen: Indices, sweep: Sweep) -> bool:
    """Run the chosen tiles in order. Returns False if a loop did not settle."""
    for k in range(len(chosen)):
        tile = tiles.table[chosen[k] * TILE_WIDTH : (chosen[k] + 1) * TILE_WIDTH]
        if _run_from(tiles, tile, sweep, tile[BEGIN], 0, False)[0] == FAILED:
            return False
        _store(tile, sweep)
    return True


@Kernel
def run_with_matrices(
    tiles: Tiles, chosen: Indices, sweep: Sweep, game: MatrixGame, lines: Indices
) -> bool:
    """The same where players choose at once. That is a kernel of its own as it compiles slowly."""
    for k in range(len(chosen)):
        tile = tiles.table[chosen[k] * TILE_WIDTH : (chosen[k] + 1) * TILE_WIDTH]
        at, repeats, corrected = tile[BEGIN], 0, False
        while at < tile[END]:
            at, repeats, corrected = _run_from(tiles, tile, sweep, at, repeats, corrected)
            if at == FAILED:
                return False
            if at < tile[END]:
                if not _matrix(tiles, tile, sweep, at, game, lines):
                    return False
                at += 1
        _store(tile, sweep)
    return True


@helper
def _max(a: float, b: float) -> float:
    """One vector instruction, which `max` is not, as it looks out for NaN."""
    return a if a > b else b


@helper
def _min(a: float, b: float) -> float:
    return a if a < b else b


@helper
def _raised(value: float, margin: float) -> float:
    above = _max(value * (1 + margin), FLOOR)
    below = value * (1 - margin) if value < -FLOOR else 0.0
    return above if value > 0 else below


@helper
def _run_from(
    tiles: Tiles, tile: Indices, sweep: Sweep, at: int, repeats: int, corrected: bool
) -> tuple[int, int, bool]:
    """Run up to the end or the next matrix. Returns where that is, and the state of the loop."""
    code, weights, v = tiles.code, tiles.weights, sweep.slots
    exits, guards = tiles.exits[tile[EXITS] :], tiles.guards[tile[GUARDS] :]
    numbers = tiles.numbers[tile[NUMBERS] :]
    while at < tile[END] and code[at * WIDTH + OP] != MATRIX:
        own, w = at * WIDTH, at * (FAN + 1)
        op, detail, margin = code[own + OP], code[own + DETAIL], weights[w + OWN_MARGIN]
        out, guard = code[own + OUT] * LANES, code[own + GUARD] * LANES
        a, b = code[own + INPUTS] * LANES, code[own + INPUTS + 1] * LANES
        c, d = code[own + INPUTS + 2] * LANES, code[own + INPUTS + 3] * LANES
        if op == SUM:
            p, q, r, s = weights[w], weights[w + 1], weights[w + 2], weights[w + 3]
            for i in range(LANES):
                total = (p * v[a + i] + q * v[b + i]) + (r * v[c + i] + s * v[d + i])
                v[out + i] = _raised(total, margin)
        elif op == BEST:
            for i in range(LANES):
                most = _max(_max(v[a + i], v[b + i]), _max(v[c + i], v[d + i]))
                least = _min(_min(v[a + i], v[b + i]), _min(v[c + i], v[d + i]))
                v[out + i] = most if guards[guard + i] == sweep.maximiser else least
        elif op == PICK:
            for i in range(LANES):
                chosen, otherwise = v[a + i], v[b + i]
                v[out + i] = chosen if guards[guard + i] else otherwise
        elif op == LOAD:
            for i in range(LANES):
                v[out + i] = sweep.x[exits[detail * LANES + i]]
        elif op == TIMES:
            for i in range(LANES):
                v[out + i] = _raised(v[a + i] * v[b + i], margin)
        elif op == OVER:
            for i in range(LANES):  # a divisor is below 0.5 only where the gate is not used
                v[out + i] = _raised(v[a + i] / _max(v[b + i], 0.5), margin)
        elif op == NUMBER:
            for i in range(LANES):
                v[out + i] = numbers[detail * LANES + i]
        elif op in (FILL, ASSUME):
            value = weights[w + sweep.negated]
            for i in range(LANES):
                v[out + i] = value
        elif op == SETTLE:
            for i in range(tile[COUNT]):
                wanted = with_room(v[b + i], LOOP_SLACK, 0.0)
                is_right = holds(v[a + i], wanted, LOOP_SLACK, 0.0, sweep.zero_holds)
                if guards[guard + i] and not is_right:
                    v[a + i], corrected = wanted, True
        elif op == REPEAT:
            if repeats > MOST_REPEATS:
                return FAILED, repeats, corrected
            at, repeats = (at - detail - 1, repeats + 1) if corrected else (at, 0)
            corrected = False
        at += 1
    return at, repeats, corrected


@helper
def with_room(value: float, slack: float, floor: float) -> float:
    return value * (1 + slack if value > 0 else 1 - slack) + floor


@helper
def holds(assumed: float, wanted: float, slack: float, floor: float, zero_holds: bool) -> bool:
    """Whether a value is so close to a result `with_room` that it is above the result itself."""
    if assumed == wanted:
        return assumed != 0 or zero_holds
    return abs(assumed - wanted) <= 0.7 * (slack * min(abs(wanted), abs(assumed)) + floor)


@helper
def _store(tile: Indices, sweep: Sweep) -> None:
    out, slack, floor = sweep.out[tile[PLACE] :], sweep.slack, sweep.floor
    for i in range(tile[COUNT]):
        out[i] = with_room(sweep.slots[i], slack, floor)


@helper
def _matrix(
    tiles: Tiles, tile: Indices, sweep: Sweep, at: int, game: MatrixGame, lines: Indices
) -> bool:
    """Solve each state's game of the entries whose guards hold. Returns whether all are finite."""
    code, guards = tiles.code, tiles.guards[tile[GUARDS] :]
    first, half = at - code[at * WIDTH + DETAIL], len(lines) // 2
    sign = 1.0 if sweep.maximiser == 0 else -1.0  # player 0 picks the row
    for lane in range(tile[COUNT]):
        if not guards[code[at * WIDTH + GUARD] * LANES + lane]:
            continue
        for k in range(len(lines)):  # the place of each row, then each column, among the live ones
            lines[k] = -1
        m = n = 0
        for entry in range(first, at):
            if guards[code[entry * WIDTH + GUARD] * LANES + lane]:
                i, j = _pair(tiles, entry)
                if lines[i] < 0:
                    lines[i], m = m, m + 1
                if lines[half + j] < 0:
                    lines[half + j], n = n, n + 1
        if m == 0:
            continue
        for entry in range(first, at):
            if guards[code[entry * WIDTH + GUARD] * LANES + lane]:
                i, j = _pair(tiles, entry)
                worth = sweep.slots[code[entry * WIDTH + INPUTS] * LANES + lane]
                if not abs(worth) < math.inf:
                    return False
                game.payoffs[lines[i] * n + lines[half + j]] = sign * worth
        lower, upper = solve_matrix_game(game, m, n)
        value = _raised(upper if sign > 0 else -lower, MARGIN)
        sweep.slots[code[at * WIDTH + OUT] * LANES + lane] = value
    return True


@helper
def _pair(tiles: Tiles, entry: int) -> tuple[int, int]:
    return int(tiles.weights[entry * (FAN + 1)]), int(tiles.weights[entry * (FAN + 1) + 1])
