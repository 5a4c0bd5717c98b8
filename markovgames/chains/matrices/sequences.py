"""From observed sequences of states to the chain of the observed shares of moves."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import compress, count, islice

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, csr
from markovgames.chains.base import AnyChain
from markovgames.chains.matrices.leak import unused_name
from markovgames.chains.validation import validated
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import exact_columns as exact
from markovgames.rules.states import State
from markovgames.tables.matrix import is_frame, is_missing, pair_keys
from markovgames.tables.sequences import Sequences

GAP = -1  # in place of a state's number, where an observation is missing
BYTES_PER_OBSERVATION = 100  # at the peak of counting


def numbered_sequences(sequences: object) -> Sequences:
    if hasattr(sequences, "ngroups") and hasattr(sequences, "agg"):  # a column grouped by id
        sequences = sequences.agg(list)
    if is_frame(sequences):
        raise MarkovGamesError(
            "a data frame may hold a sequence in each row, or be a log; pass frame.to_numpy() or, "
            "for a log in order of time, frame.groupby(ID)[STATE].agg(list)"
        )
    if isinstance(sequences, str) or not isinstance(sequences, Iterable):
        raise MarkovGamesError(f"expected a list of sequences, not {show(sequences)}")
    numbers: dict[State, int] = defaultdict(count().__next__)
    codes: list[int] = []
    indptr = [0]
    most = int(min(budget.memory_limit(), sys.maxsize) // BYTES_PER_OBSERVATION)
    for sequence in sequences.values() if isinstance(sequences, Mapping) else sequences:
        if isinstance(sequence, str | set | Mapping) or not isinstance(sequence, Iterable):
            letters = ", and one of letters is list(text)" if isinstance(sequence, str) else ""
            raise MarkovGamesError(
                f"sequence {len(indptr):,} is {show(sequence)}, not a list of states; "
                f"a single sequence needs a list round it{letters}"
            )
        observed = sequence.tolist() if hasattr(sequence, "tolist") else sequence
        try:
            codes += map(numbers.__getitem__, islice(observed, most))
        except TypeError as error:
            raise MarkovGamesError(f"sequence {len(indptr):,}: {error}") from None
        indptr.append(len(codes))
        if (size := len(codes) + len(indptr)) > most:  # an iterator may never end
            budget.check_memory(size * BYTES_PER_OBSERVATION, "counting the sequences' moves")
    if "" in numbers and any(codes[end - 1] == numbers[""] for end in indptr[1:] if end):
        raise MarkovGamesError("a sequence ends in empty text; pad with None, or name that state")
    return Sequences(list(numbers), np.array(codes, np.int64), np.array(indptr))


def from_observations(cls: type[AnyChain], sequences: Sequences, leak: bool) -> AnyChain:
    """The chain in which each edge's weight is how often that move was seen."""
    names, codes, indptr, counts = sequences
    real = ~np.fromiter(map(is_missing, names), bool, len(names))
    states = list(compress(names, real.tolist()))
    codes = np.where(real, np.cumsum(real) - 1, GAP)[codes]
    owners = csr.row_of_each(indptr)
    times = np.ones(len(codes), np.int64) if counts is None else counts[owners]
    seen = np.flatnonzero((codes != GAP) & (times > 0))
    codes, owners, times = codes[seen], owners[seen], times[seen]
    continues = owners[1:] == owners[:-1]
    moves = continues & (np.diff(seen) == 1)  # no move is counted across a gap
    sources, targets, weights = codes[:-1][moves], codes[1:][moves], times[1:][moves]
    if leak and len(codes):
        last = np.flatnonzero(np.append(~continues, True))
        last = last[np.isin(codes[last], sources)]  # the others stop in an ending already
        sources, weights = np.append(sources, codes[last]), np.append(weights, times[last])
        targets = np.append(targets, np.full(len(last), len(states)))
        states = [*states, unused_name(states)] if len(last) else states
    if not len(sources):
        raise MarkovGamesError("no sequence has two states in a row, so no move was observed")
    pairs, which = np.unique(pair_keys(sources, targets), return_inverse=True)
    first = np.append(True, ~continues)
    chain = cls(
        tuple(states),
        csr.offsets(np.bincount(pairs >> 32, minlength=len(states))),
        (pairs & (2**32 - 1)).astype(csr.INDEX),
        exact.integers(np.bincount(which, weights).astype(np.int64)),
        np.zeros(len(states), bool),
        start=_start(states, np.bincount(codes[first], times[first]).astype(np.int64)),
        normalize=True,
    )
    return validated(chain, np.ones(len(states), bool))


def _start(states: Sequence[State], beginnings: Indices) -> State:
    """The state in which every sequence begins, or else the share that begins in each."""
    numbers, total = np.flatnonzero(beginnings).tolist(), int(beginnings.sum())
    if len(numbers) == 1:
        return states[numbers[0]]
    return {states[number]: Fraction(int(beginnings[number]), total) for number in numbers}
