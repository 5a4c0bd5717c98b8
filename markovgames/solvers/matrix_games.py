"""The value of a matrix game and a best mix for each player, as helpers for kernels to call.

The maximiser picks a row and the minimiser a column. Without a saddle point, the payoffs A are
shifted and scaled so that the value v lies between 1 and 2, and the simplex method solves

    maximise sum(y)  such that  A y <= 1, y >= 0.

Then v = 1 / sum(y), the minimiser's mix is v y, and the maximiser's is v times the dual solution.
The simplex method need not be trusted: the bounds are what each mix guarantees on A itself.
"""

import math
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Vector
from markovgames.arrays.kernels import helper
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic
from markovgames.numbers.floats import SMALLEST_NORMAL, UNIT

# In units of one rounding, and so all 0 in fractions:
NOISE = 16  # a gain or a shortfall this small is not acted on
TIGHT = 128  # bounds this close, for the size of the payoffs, need no further attempt
# Nearly equal payoffs make for tiny pivots, which magnify rounding. So each attempt has its own
# allowance by which a pivot may break a constraint for a while, in order to be a larger one.
ALLOWANCES = (NOISE, 2**30, 2**40, 2**20, 2**47, 2**10)


class MatrixGame(NamedTuple):
    """Room for one game at a time. For a game of m rows and n columns:

    >>> game = MatrixGame.with_room_for(2, 2)
    >>> game.payoffs[:4] = 3, -1, -2, 1
    >>> lower, upper = solve_matrix_game(game, 2, 2)
    >>> bool(lower <= 1 / 7 <= upper), (7 * game.mixes).round(9)
    (True, array([3., 4., 2., 5.]))
    """

    payoffs: Vector  # the caller puts that of row i and column j at i * n + j
    mixes: Vector  # the answer: the chances of the m rows, and then those of the n columns
    trial: Vector  # one attempt's mixes
    tableau: Vector  # m + 1 rows of n + 1 entries; the last are the objective and the right side
    labels: Indices  # the variable of each row, then each column, numbered by its place in `mixes`
    unit: Number  # the relative error of one operation: 0 in fractions

    @classmethod
    def with_room_for(
        cls, rows: int, columns: int, arithmetic: Arithmetic = FLOATS
    ) -> "MatrixGame":
        """For games of up to this size. Each thread needs its own."""
        return cls(
            payoffs=arithmetic.zeros(rows * columns),
            mixes=arithmetic.zeros(rows + columns),
            trial=arithmetic.zeros(rows + columns),
            tableau=arithmetic.zeros((rows + 1) * (columns + 1)),
            labels=np.zeros(rows + columns, np.int64),
            unit=arithmetic.zero if arithmetic.exact else UNIT,
        )


@helper
def solve_matrix_game(game: MatrixGame, m: int, n: int) -> tuple[Number, Number]:
    """Fill in `mixes`, and return a lower and an upper bound on the value.

    The maximiser's mix gets at least the first against any column, and the minimiser's gives
    away at most the second. Rounding is allowed for, a mix being its entries over their sum.
    The bounds are equal at a saddle point and in fractions.
    """
    floor, ceiling = _play_safe(game, m, n)
    if floor == ceiling:
        return floor, ceiling
    lower, upper, spread = floor, ceiling, ceiling - floor
    for allowance in ALLOWANCES:
        _fill_tableau(game, m, n, floor, spread)
        _run_simplex(game, m, n, allowance * game.unit)
        lower = _keep_if_better(game, m, n, 1, floor, lower)
        upper = _keep_if_better(game, m, n, -1, floor, upper)
        if upper - lower <= TIGHT * game.unit * (ceiling - floor + abs(floor)):
            break
        for k in range(m * n):  # the first scale suits payoffs of unlike sizes, and this the rest
            spread = max(spread, abs(game.payoffs[k] - floor))
    return lower, upper


@helper
def _play_safe(game: MatrixGame, m: int, n: int) -> tuple[Number, Number]:
    """Give each player the one action whose worst case is best, and return those worst cases."""
    payoffs = game.payoffs
    floor = ceiling = payoffs[0]
    row = column = 0
    for i in range(m):
        least = payoffs[i * n]
        for j in range(1, n):
            least = min(least, payoffs[i * n + j])
        if i == 0 or least > floor:
            floor, row = least, i
    for j in range(n):
        most = payoffs[j]
        for i in range(1, m):
            most = max(most, payoffs[i * n + j])
        if j == 0 or most < ceiling:
            ceiling, column = most, j
    for k in range(m + n):
        game.mixes[k] = 0 * game.unit
    game.mixes[row] = game.mixes[m + column] = 0 * game.unit + 1
    return floor, ceiling


@helper
def _fill_tableau(game: MatrixGame, m: int, n: int, floor: Number, spread: Number) -> None:
    """At y = 0, where each row's variable is its slack."""
    tableau, width, zero = game.tableau, n + 1, 0 * game.unit
    for i in range(m):
        for j in range(n):
            tableau[i * width + j] = (game.payoffs[i * n + j] - floor) / spread + 1
        tableau[i * width + n] = zero + 1
    for j in range(n):
        tableau[m * width + j] = zero - 1
    tableau[m * width + n] = zero
    for k in range(m + n):
        game.labels[k] = k


@helper
def _run_simplex(game: MatrixGame, m: int, n: int, allowance: Number) -> None:
    """Raise the objective while a column can, and mend by dual steps what rounding has broken.

    If that takes long it may be going round in a circle, and goes on by Bland's rule, which in
    fractions is sure to end.
    """
    width, pivots, patience = n + 1, 0, 5 * (m + n)
    objective, right_side = _Line(m * width, 1, n, m), _Line(n, width, m, 0)
    while not game.unit or pivots < 3 * patience:
        by_label = pivots > patience
        column = _most_negative(game, objective, by_label)
        if column >= 0:
            row = _first_to_block(game, right_side, column, 1, allowance, by_label)
        else:
            row = _most_negative(game, right_side, by_label)
            if row >= 0:
                column = _first_to_block(game, objective, row * width, -1, allowance, by_label)
        if row < 0 or column < 0:
            return
        _pivot(game, m, n, row, column)
        pivots += 1


class _Line(NamedTuple):
    """A row or a column of the tableau."""

    start: int
    stride: int
    length: int
    labels: int  # where the labels of its entries start


@helper
def _most_negative(game: MatrixGame, line: _Line, by_label: bool) -> int:
    """The place of such an entry, or of the negative one with the least label; -1 if none is."""
    found, least = -1, -NOISE * game.unit
    for k in range(line.length):
        entry = game.tableau[line.start + k * line.stride]
        if entry < least:
            if not by_label:
                found, least = k, entry
            elif found < 0 or game.labels[line.labels + k] < game.labels[line.labels + found]:
                found = k
    return found


@helper
def _first_to_block(
    game: MatrixGame, line: _Line, pivots: int, sign: int, allowance: Number, by_label: bool
) -> int:
    """The place where a line first reaches 0, as `sign` times the parallel line that starts at
    `pivots` is taken from it; -1 if it never does. Of the places that do so within the
    allowance, this is the one with the largest pivot (Harris, 1973), or the least label."""
    tableau, noise = game.tableau, NOISE * game.unit
    found, step, largest = -1, noise, noise
    for k in range(line.length):
        pivot = sign * tableau[pivots + k * line.stride]
        if pivot > noise:
            room = (max(tableau[line.start + k * line.stride], 0 * noise) + allowance) / pivot
            if found < 0 or room < step:
                found, step, largest = k, room, pivot
    for k in range(line.length):
        pivot = sign * tableau[pivots + k * line.stride]
        if pivot > noise and tableau[line.start + k * line.stride] <= step * pivot:
            earlier = game.labels[line.labels + k] < game.labels[line.labels + found]
            if earlier if by_label else pivot > largest:
                found, largest = k, pivot
    return found


@helper
def _pivot(game: MatrixGame, m: int, n: int, row: int, column: int) -> None:
    """Exchange the variables of a row and a column."""
    tableau, width = game.tableau, n + 1
    at = row * width
    inverse = 1 / tableau[at + column]
    for j in range(width):
        tableau[at + j] *= inverse
    tableau[at + column] = inverse
    for i in range(m + 1):
        if i != row:
            factor = tableau[i * width + column]
            tableau[i * width + column] = 0 * game.unit
            for j in range(width):
                tableau[i * width + j] -= factor * tableau[at + j]
    game.labels[row], game.labels[m + column] = game.labels[m + column], game.labels[row]


@helper
def _keep_if_better(
    game: MatrixGame, m: int, n: int, side: int, centre: Number, known: Number
) -> Number:
    """Read the mix of the maximiser (side 1) or the minimiser (side -1) from the tableau. If it
    guarantees more than is `known`, it goes into `mixes`. Returns the better guarantee."""
    line = _Line(m * (n + 1), 1, n, m) if side > 0 else _Line(n, n + 1, m, 0)
    begin, end = (0, m) if side > 0 else (m, m + n)
    trial, total = game.trial, 0 * game.unit
    for k in range(begin, end):
        trial[k] = total
    for k in range(line.length):
        label, entry = game.labels[line.labels + k], game.tableau[line.start + k * line.stride]
        if begin <= label < end and entry > 0:
            trial[label], total = entry, total + entry
    if not 1 < 4 * total < 8:  # it should be 1 / v; and so also for NaN
        return known
    for k in range(begin, end):
        trial[k] /= total
    guarantee = _guarantee(game, m, n, side, centre)
    if not side * guarantee > side * known:
        return known
    for k in range(begin, end):
        game.mixes[k] = trial[k]
    return guarantee


@helper
def _guarantee(game: MatrixGame, m: int, n: int, side: int, centre: Number) -> Number:
    """What a side's trial mix is sure of, against the worst reply and with rounding against it.
    The sums run over differences from `centre`, which round less than the payoffs would."""
    mix, actions, stride = (0, m, n) if side > 0 else (m, n, 1)
    replies, reply_stride = (n, 1) if side > 0 else (m, n)
    worst = centre
    for reply in range(replies):
        total = size = 0 * game.unit
        for k in range(actions):
            term = game.trial[mix + k] * (game.payoffs[reply * reply_stride + k * stride] - centre)
            total, size = total + term, size + abs(term)
        worth = side * (centre + total)
        if game.unit:
            worth -= game.unit * (2 * (actions + 4) * size + 3 * abs(worth)) + SMALLEST_NORMAL
            worth = worth if worth > -math.inf else -math.inf  # and so also for NaN
        worst = worth if reply == 0 else min(worst, worth)
    return side * worst
