"""From a chain to the input of stepping: amounts as whole numbers of ticks, and `Moves`."""

import math
from collections.abc import Sequence
from fractions import Fraction
from numbers import Rational, Real
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import Chain
from markovgames.chains.weights import edge_weights
from markovgames.errors import FloatRangeError, MarkovGamesError, show
from markovgames.numbers.arithmetic import Arithmetic, Floats
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.floats import TINY
from markovgames.numbers.reading import is_formula, meant_by
from markovgames.solvers.stepping.continuous import uniformised
from markovgames.solvers.stepping.moves import Moves

MOST_TICKS = 2**53  # in one amount
NOT_RATIONAL = (
    "in continuous time {} involves powers of e, so it is no fraction and has no residue; "
    "leave out exact= and modulus="
)


class ContinuousRangeError(FloatRangeError):
    """Continuous time is stepped in floats alone."""

    def __str__(self) -> str:
        return (
            "a chance on the way to the answer is outside the range of a float, and in continuous "
            "time there is no wider arithmetic"
        )


class Grid(NamedTuple):
    """Amounts as whole multiples of the largest `spacing` that divides them all."""

    ticks: Indices
    spacing: Fraction


def read_amount(value: object, what: str) -> Fraction | float:
    """A time or total that a user asks about: a Fraction, or else infinite."""
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if not isinstance(value, Real) or math.isnan(value):
        raise MarkovGamesError(f"{what} must be a number, not {show(value)}")
    number = float(str(value)) if isinstance(value, np.floating) else float(value)
    return number if math.isinf(number) else meant_by(number) or Fraction(number)


def on_a_grid(columns: Sequence[tuple[Numbers, Where]], used: Mask) -> Grid:
    """The sum of some columns by edge, and 0 on the edges that are not `used`."""
    edges = np.flatnonzero(used)
    found = [_distinct(column, edges, where) for column, where in columns]
    amounts = [amount for distinct, _ in found for amount in distinct]
    denominator = 1
    largest = max(map(abs, amounts), default=0)
    smallest = min((abs(amount) for amount in amounts if amount), default=1)
    for amount in amounts:
        denominator = math.lcm(denominator, amount.denominator)
        if smallest * denominator > MOST_TICKS**2:
            break
    spacing = Fraction(math.gcd(*(int(each * denominator) for each in amounts)) or 1, denominator)
    if largest / spacing * len(columns) >= MOST_TICKS:
        raise MarkovGamesError(
            f"amounts from {float(smallest):.6g} to {float(largest):.6g} are more than 2**53 times "
            "the unit that divides them all, so their totals cannot be counted; round them"
        )
    ticks = np.zeros(len(used), np.int64)
    for distinct, which in found:
        ticks[edges] += np.array([int(each / spacing) for each in distinct], np.int64)[which]
    common = int(np.gcd.reduce(ticks, initial=0)) or 1
    return Grid(ticks // common, spacing * common)


def _distinct(column: Numbers, edges: Indices, where: Where) -> tuple[list[Fraction], Indices]:
    """The different numbers at these edges, and which of them each is."""
    values, codes = column.take(edges).distinct()
    present = np.bincount(codes, minlength=1) > 0
    amounts = []
    for code in np.flatnonzero(present).tolist():
        given = values[code]
        amount = meant_by(given) if isinstance(given, float) else given
        if amount is None or is_formula(amount):
            raise MarkovGamesError(
                f"{where(int(edges[np.argmax(codes == code)]))}, {show(given)}, is neither a "
                "decimal of up to 12 digits nor a simple fraction, so totals cannot be counted in "
                "steps of one unit; round it"
            )
        amounts.append(Fraction(amount))
    return amounts, (np.cumsum(present) - 1)[codes]


def clock(chain: Chain, states: Mask) -> Grid:
    """The durations of the moves from these states. In continuous time, any stay is one tick."""
    if chain.duration is None:
        return Grid(np.ones(len(chain.indices), np.int8), Fraction(1))
    if chain.continuous:
        return Grid((chain.duration.floats != 0).view(np.int8), Fraction(0))
    column = chain.duration, lambda edge: f"the duration of {chain.describe_edge(edge)}"
    return on_a_grid([column], np.repeat(states, np.diff(chain.indptr)))


def moves_among(
    chain: Chain, arithmetic: Arithmetic, grid: Grid, moving: Mask, places: Indices, count: int
) -> tuple[Moves, float]:
    """The moves from the `moving` states, and how many ticks a unit of time has.

    Each state is renumbered to its place among `count`. The moving states keep their order, and
    every other place is a stop. Continuous time is uniformised.
    """
    if chain.continuous and not isinstance(arithmetic, Floats):
        raise ContinuousRangeError
    states = np.flatnonzero(moving)
    indptr, edges = csr.select_rows(chain.indptr, states)
    lengths = np.zeros(count, csr.INDEX)
    lengths[places[states]] = np.diff(indptr)
    chances = edge_weights(chain, arithmetic)[edges]
    if isinstance(arithmetic, Floats):
        chances = np.maximum(chances / np.repeat(chain.totals[states], np.diff(indptr)), TINY)
    error = (int(lengths.max(initial=0)) + 4) * arithmetic.unit
    indices = places[chain.indices[edges]].astype(csr.INDEX, copy=False)
    moves = Moves(csr.offsets(lengths), indices, chances, grid.ticks[edges], arithmetic, error)
    if not chain.continuous:
        return moves, 1 / float(grid.spacing)
    assert chain.duration is not None
    mean_stays = np.zeros(count)
    mean_stays[places[states]] = chain.duration.floats[chain.indptr[states]]
    return uniformised(moves, mean_stays)
