"""Where to cut a closed class open: at a state that play comes back to often."""

import numpy as np

from markovgames.arrays import Indices, Reals, csr
from markovgames.solvers.graph.structure import Components


def busiest_states(
    indptr: Indices, indices: Indices, chances: Reals, classes: Components, steps: int = 16
) -> Indices:
    """For each closed class, the state in which a short run from all its states gathers most.

    Between two visits to a rare state, counts can overflow and differences of them lose digits.
    """
    count, order = len(indptr) - 1, classes.order
    matrix = csr.as_sparse(indptr, indices, chances, count).T
    mass = np.bincount(order, minlength=count).astype(float)
    for _ in range(steps):
        mass = (mass + matrix @ mass) / 2
    most = csr.row_reduce(np.maximum, classes.starts, mass[order], 0)
    places = np.flatnonzero(mass[order] == np.repeat(most, np.diff(classes.starts)))
    return order[places[np.searchsorted(places, classes.starts[1:]) - 1]]
