"""A chain as stepping sees it, and what stepping costs in each arithmetic."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from markovgames.arrays import Indices, Mask, Reals, Vector, csr
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic, Floats, Rationals, Residues
from markovgames.numbers.floats import HEADROOM, TINY
from markovgames.solvers.graph.structure import Components, analyse

Matrix = Any  # a SciPy sparse array of floats, or a dense array of exact numbers

OBJECT_COST = 100  # of multiplying and adding small exact numbers, in units of the work limit
FORMULA_COST = 5000
NEGLIGIBLE = TINY * HEADROOM / 2**20  # scaled floats below this become 0, as subnormals are slow


class Accuracy(NamedTuple):
    """A result x is within `relative` * x + `absolute` of the truth."""

    relative: float = 0.0
    absolute: float = 0.0


@dataclass(frozen=True)
class Moves:
    """Compressed rows of chances that sum to 1, each with a duration in whole ticks.

    A move of 0 ticks is *free*. Play stops at a state with an empty row. From every state, free
    moves must lead to a stop or to a move that takes time.
    """

    indptr: Indices
    indices: Indices
    chances: Vector
    ticks: Indices
    arithmetic: Arithmetic
    input_error: float = 0.0  # the relative error of each chance

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def sources(self) -> Indices:
        return csr.row_of_each(self.indptr)

    @cached_property
    def stops(self) -> Mask:
        return self.indptr[1:] == self.indptr[:-1]

    def free_components(self) -> Components:
        """Those of the graph of the free moves."""
        free = self.ticks == 0
        indptr = csr.keep_entries(self.indptr, free)
        return analyse(indptr, self.indices[free], np.zeros(len(self), bool))[0]

    @property
    def in_floats(self) -> bool:
        return isinstance(self.arithmetic, Floats)

    @property
    def scale(self) -> Number:
        """Floats are stepped this much too large, to stay accurate to the end of their range."""
        return HEADROOM if self.in_floats else self.arithmetic.one


def earliest_arrivals(
    indptr: Indices,
    indices: Indices,
    durations: Vector,
    sources: ArrayLike,
    stop: Mask | None = None,
) -> Reals:
    """The least time from any of the sources to each state, without going on from a `stop`."""
    from scipy.sparse.csgraph import dijkstra

    lengths = durations.astype(float)
    if stop is not None:
        lengths[np.repeat(stop, np.diff(indptr))] = math.inf
    graph = csr.as_sparse(indptr.copy(), indices.copy(), lengths, len(indptr) - 1)
    return dijkstra(graph, indices=sources, min_only=True)


def operation_cost(arithmetic: Arithmetic, values: Vector) -> float:
    """The work of one multiplication and addition on numbers as long as these."""
    if isinstance(arithmetic, Floats):
        return 1.0
    if isinstance(arithmetic, Rationals):
        bits = max((value.height_bits() for value in values.tolist()), default=0)
        return OBJECT_COST + 8 * (bits / 64) ** 1.5
    if isinstance(arithmetic, Residues):
        return OBJECT_COST + arithmetic.modulus.bit_length()
    return FORMULA_COST if arithmetic.exact else OBJECT_COST


def sum_of_rows(rows: Vector) -> Vector:
    """Of at least one row. On many short rows of floats, BLAS is far quicker than NumPy's sum."""
    return rows.sum(axis=0) if rows.dtype == object else np.ones(len(rows)) @ rows


def sum_by(groups: Indices, values: Vector, count: int, arithmetic: Arithmetic) -> Vector:
    """The sum of the values in each of `count` groups."""
    if isinstance(arithmetic, Floats):
        return np.bincount(groups, values, count).astype(float, copy=False)
    sums = arithmetic.zeros(count)
    np.add.at(sums, groups, values)
    return sums
