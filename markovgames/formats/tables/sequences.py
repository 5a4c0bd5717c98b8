"""From a table of observations, paths or a log, to the chain of their moves."""

from itertools import chain as concatenated

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.matrices.sanity import misspellings
from markovgames.chains.matrices.sequences import from_observations, with_gaps
from markovgames.formats.assemble import FileChain
from markovgames.formats.names import ERRORS, numbered_states, require_no_error_value
from markovgames.formats.options import Options
from markovgames.formats.tables.logs import from_log, log_columns
from markovgames.formats.tables.observations import UNOBSERVED, observations
from markovgames.formats.tables.paths import paths_of, weighted
from markovgames.formats.tables.sheet import Sheet


def read(sheet: Sheet, options: Options) -> Chain:
    table, counts = observations(sheet, options), None
    if log := log_columns(table, options):
        names, numbers, indptr = from_log(table, log, options)
    else:
        paths, counts = weighted(table, *paths_of(table, options), options)
        numbers, names = numbered_states(list(concatenated.from_iterable(paths)))
        indptr = csr.offsets(np.array(list(map(len, paths))))
    states, codes = with_gaps(names, numbers, UNOBSERVED.__contains__)
    for name in ERRORS.intersection(names):
        line = next(n for n, row in zip(table.numbers, table.rows) if name in "".join(row))
        require_no_error_value(name, sheet.place(line))
    chain = from_observations(FileChain, states, codes, indptr, options.leak, counts)
    options.remarks += misspellings(chain.states, csr.row_of_each(chain.indptr), chain.indices)
    return chain
