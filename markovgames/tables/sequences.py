"""From a table of observations, paths or a log, to sequences of numbered states."""

from itertools import chain as concatenated
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.rules.states import State
from markovgames.tables.logs import from_log, log_columns
from markovgames.tables.matrix import numbered
from markovgames.tables.names import ERRORS, numbered_states, require_no_error_value
from markovgames.tables.observations import UNOBSERVED, observations
from markovgames.tables.options import Options
from markovgames.tables.paths import paths_of, weighted
from markovgames.tables.sheet import Sheet
from markovgames.tables.twins import one_spelling


class Sequences(NamedTuple):
    """Sequence i is `codes[indptr[i]:indptr[i + 1]]`, and was seen `counts[i]` times."""

    states: list[State]  # with None or NaN for a missing observation
    codes: Indices
    indptr: Indices
    counts: Indices | None = None

    def spelt_alike(self, options: Options) -> "Sequences":
        within = np.diff(csr.row_of_each(self.indptr)) == 0
        within &= np.array([state is not None for state in self.states], bool)[self.codes[1:]]
        moves = self.codes[:-1][within], self.codes[1:][within]
        twins = one_spelling(self.states, *moves, options, counted=True)
        numbers, states = numbered([twins.get(state, state) for state in self.states])
        return self._replace(states=states, codes=numbers[self.codes])


def read(sheet: Sheet, options: Options) -> Sequences:
    table, counts = observations(sheet, options), None
    options.require_headings(table.headings)
    if log := log_columns(table, options):
        names, codes, indptr = from_log(table, log, options)
    else:
        paths, counts = weighted(table, *paths_of(table, options), options)
        codes, names = numbered_states(list(concatenated.from_iterable(paths)))
        indptr = csr.offsets(np.array(list(map(len, paths))))
    for name in ERRORS.intersection(names):
        line = next(n for n, row in zip(table.numbers, table.rows) if name in "".join(row))
        require_no_error_value(name, sheet.place(line))
    states = [None if name in UNOBSERVED else name for name in names]
    return Sequences(states, codes, indptr, counts).spelt_alike(options)
