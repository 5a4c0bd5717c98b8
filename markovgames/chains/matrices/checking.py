"""From numbers as a user gave them to a checked chain. Arrays, frames and files all pass here."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from markovgames.arrays import Mask, Vector, csr
from markovgames.chains.base import AnyChain, BaseChain
from markovgames.chains.matrices.advice import RowSums
from markovgames.chains.matrices.leak import leaking
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.matrices.rates import in_continuous_time, without_diagonal
from markovgames.chains.validation import RowSumError, round_off, validated
from markovgames.errors import MarkovGamesError
from markovgames.numbers.floats import SMALLEST_NORMAL
from markovgames.tables.matrix import missing_in

Place = Callable[[int], str]  # where an edge stands in a file


def checked(
    raw: AnyChain,
    meaning: Meaning,
    *,
    place: Place | None = None,
    row_place: Place | None = None,
    has_row: Mask | None = None,
    undeclared: Mask | None = None,
) -> AnyChain:
    """The chain that these numbers describe.

    Args:
        raw: The states and edges, with whatever numbers were given as the weights.
        meaning: What those numbers are.
        place: Describes where an edge of `raw` stands in a file.
        row_place: The same for a message about the edge's whole row, if that differs.
        has_row: The states that `leak` applies to. By default, those with edges.
        undeclared: The states that end the game if they have no move. By default, all.
    """
    raw = replace(raw, normalize=meaning.normalize or meaning.rates)
    undeclared = np.ones(len(raw), bool) if undeclared is None else undeclared
    if (meaning.leak or meaning.rates) and raw.choices:
        raise MarkovGamesError("leak and rates do not apply to a model with choices")

    def at(edge: int, describe: Place | None = place) -> str:
        return f"{describe(edge)}: " if describe else ""

    with np.errstate(all="ignore"):
        chain = _usable(raw, meaning, at)
        try:
            if meaning.rates:
                return in_continuous_time(validated(without_diagonal(chain, meaning), undeclared))
            if meaning.leak:
                has_row = np.diff(raw.indptr) > 0 if has_row is None else has_row
                return leaking(chain, has_row, undeclared, meaning)
            return _with_sums_checked(chain, meaning, undeclared)
        except RowSumError as error:
            first = min(int(raw.indptr[error.row]), len(raw.indices) - 1)
            error.args = (f"{at(first, row_place or place)}{error}",)
            raise


def _usable(raw: AnyChain, meaning: Meaning, at: Place) -> AnyChain:
    """Refuses numbers that no reading can use, and drops those that stand for 0."""
    values = raw.weights.floats
    if not len(values) or (values.min() >= SMALLEST_NORMAL and values.max() < np.inf):
        return raw
    name = "rate" if meaning.rates else "weight" if meaning.normalize else "probability"
    rows = csr.row_of_each(raw.indptr)
    loops = raw.indices == raw.row_states[rows]
    missing, dust = missing_in(raw.weights), round_off(raw)
    sums = np.bincount(rows, np.where(missing, 0, values), len(raw.indptr) - 1)[rows]

    def refuse(faulty: Mask, fault: str, advice: str = "") -> None:
        for edge in np.flatnonzero(faulty)[:1].tolist():
            move = f"{raw.describe_edge(edge)}, {values[edge]:g}"
            raise MarkovGamesError(f"{at(edge)}the {name} {fault}: {move}{advice}")

    negative = (values < 0) & ~dust & ~(loops & meaning.rates)
    generator = "rates" in meaning.remedies and not (negative & ~loops).any()
    as_rates = f"; if the numbers are rates, {meaning.remedies['rates']}" if generator else ""
    refuse(negative, "is negative", as_rates)
    refuse(np.isinf(values) & (raw.normalize or meaning.leak), "is too large for a float")
    if raw.normalize:
        # Such a number has lost its digits, which dividing would bring to light.
        lost = (values > 0) & (values < SMALLEST_NORMAL) & (sums < 0.5)
        refuse(lost & (raw.weights.codes is not None), "is too small for a float")
    if missing.any():
        _check_missing(raw, missing, sums, meaning, at)
    keep = ~(missing | dust)
    if keep.all():
        return raw
    return raw.with_edges(csr.keep_entries(raw.indptr, keep), np.flatnonzero(keep))


def _check_missing(
    raw: BaseChain, missing: Mask, sums: Vector, meaning: Meaning, at: Place
) -> None:
    """NaN is 0 in a row that is complete without it. `sums` holds each edge's row's sum.

    In a matrix it is also how pandas fills the cells of moves that were never listed, so there
    it is 0 among counts and rates, whose sums prove nothing.
    """
    rows, given = csr.row_of_each(raw.indptr), raw.weights.floats[~missing]
    complete = np.minimum(abs(sums - 1), abs(sums / 100 - 1)) <= meaning.tolerance
    counts = (np.floor(given) == given).all() and (meaning.normalize or sums.max() > 1)
    blank = np.bincount(rows, missing)[rows] == len(raw)
    excused = (blank | counts | meaning.rates | meaning.leak) & meaning.matrix
    for edge in np.flatnonzero(missing & ~complete & ~excused)[:1].tolist():
        raise MarkovGamesError(
            f"{at(edge)}'NaN' or NA is not a finite number, and the numbers of "
            f"{raw.describe_row(rows[edge])} sum to {sums[edge]:g} without it, not 1; "
            "write 0 for a move that cannot happen"
        )


def _with_sums_checked(chain: AnyChain, meaning: Meaning, undeclared: Mask) -> AnyChain:
    try:
        return validated(chain, undeclared, meaning.tolerance)
    except RowSumError as error:
        if chain.weights.formulas or meaning.normalize:
            raise
        sums = RowSums(chain, meaning)
        if sums.are_percentages:
            return validated(replace(chain, normalize=True), undeclared)
        raise sums.explained(error) from None
