"""Signs that a table was misread. Files, frames and nested lists are all checked for them.

A misread table is often still a valid chain, but an odd one: its headings are probabilities, or
one state goes by two names, so that moves lead to endings that were never meant.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from string import ascii_lowercase

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.chains.matrices.advice import ROUNDED
from markovgames.chains.matrices.labels import Alignment, is_numeral
from markovgames.chains.matrices.matrix import is_missing
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import parse_number, to_float
from markovgames.rules.states import State

NEARLY_ALL = 0.9
MAX_TYPED = 100_000  # states; more than these were not typed by hand
_DECORATION = re.compile(r"[\u0300-\u036f]|\x1b\[[\d;]*m|</?\w+>|\*\*|`")  # accents and markup


def require_real_headings(headings: Sequence[State], remedy: str) -> None:
    """Refuses headings that are a row of probabilities. No row may have one as its label."""
    try:
        values = [parse_number(str(heading)) for heading in headings]
    except ValueError:
        return
    counting, total = sorted(values) == list(range(len(values))), to_float(sum(values))
    if len(values) > 1 and not counting and min(abs(total - 1), abs(total / 100 - 1)) <= ROUNDED:
        raise MarkovGamesError(
            f"the headings {show(list(headings), 60)} look like probabilities; {remedy}"
        )


def no_shared_label(found: Alignment, remedy: str) -> str:
    """The message for a table whose rows and columns name different states."""
    row, column = found.states[found.of_row[0]], found.states[found.of_column[0]]
    return (
        f"no row has the label of a column: the first are {show(row)} and {show(column)}; "
        f"spell them alike or, if they are different states, {remedy}"
    )


def ending_at_once(size: int, sources: Indices, targets: Indices, fewest: int) -> int | None:
    """A move that ends the game, if nearly all of at least `fewest` states end it at once."""
    leaves = np.bincount(sources, minlength=size) > 0
    continues = np.bincount(sources[leaves[targets]], minlength=size) > 0
    if leaves.sum() < fewest or continues.sum() > (1 - NEARLY_ALL) * leaves.sum():
        return None
    return int(np.argmax(~continues[sources]))


def label_doubts(found: Alignment) -> list[str]:
    """Remarks on rows and columns that are read as different states, but may be the same."""
    states, of_row, of_column = found.states, found.of_row, found.of_column
    if len(states) == len(of_row) == len(of_column):
        return []
    if found.matrix.keyed or len(states) == len(of_row) + len(of_column):
        return misspellings(states, of_row, of_column)
    if any(map(is_missing, states)):
        return ["a label is missing (NaN), and is read as a state; drop its row or column"]
    remarks = [
        f"row {show(states[row])} and column {show(states[column])} are read as two states; "
        "if they are one, spell them alike"
        for row, column in _likely_pairs(found)[:3]
    ]
    return _counted_apart(found) or remarks or misspellings(states, of_row, of_column)


def _counted_apart(found: Alignment) -> list[str]:
    """One side of a square counts 0, 1, 2, as pandas labels a side that was given no labels."""
    rows, columns = ([str(found.states[i]) for i in e] for e in (found.of_row, found.of_column))
    counted = list(map(str, range(len(rows))))
    square = len(rows) == len(columns) > 1
    if not (square and counted in (rows, columns) and all(map(is_numeral, rows + columns))):
        return []
    return [
        f"the rows count from {rows[0]} and the columns from {columns[0]}, up to {rows[-1]} and "
        f"{columns[-1]}, and are matched by these labels; if they are the same states in the same "
        "order, number them alike"
    ]


def _likely_pairs(found: Alignment) -> list[tuple[int, int]]:
    """Rows without a column, each with a column without a row that seems to be its own.

    A table of observed moves has such rows and columns for good reason: states that only begin
    or only end a sequence. So the rest of the table must suggest that they belong together.
    """
    rows, columns = found.of_row.tolist(), found.of_column.tolist()
    starts, ends = set(rows) - set(columns), set(columns) - set(rows)
    apart = [(row, column) for row, column in zip(rows, columns) if row != column]
    pairs = [(row, column) for row, column in apart if row in starts and column in ends]
    if len(rows) != len(columns):
        return [pair for pair in pairs if _abbreviates(*(str(found.states[i]) for i in pair))]
    if pairs == apart:  # the others line up
        return pairs
    matrix = found.matrix
    moving = csr.row_any(matrix.indptr, matrix.indices != csr.row_of_each(matrix.indptr))
    lists_endings = not moving[found.of_row].all()  # so it means to have a row for every state
    return list(zip(sorted(starts), sorted(ends))) if lists_endings else []


def _abbreviates(*names: str) -> bool:
    """Whether one word is the other with letters left out, as Wk is Weak."""
    short, long = sorted(map(str.casefold, names), key=len)
    letters = iter(long)
    return short.isalpha() and short[0] == long[0] and all(each in letters for each in short)


def misspellings(states: Sequence[State], sources: Indices, targets: Indices) -> list[str]:
    """A misspelt name passes for an ending or a start, so remark on one that is nearly a state."""
    if len(states) > MAX_TYPED:
        return []
    leaves, enters = (np.bincount(ends, minlength=len(states)) > 0 for ends in (sources, targets))
    # Where two are spelt nearly alike, the one that is both left and entered is the usual one.
    moving = np.append(np.flatnonzero(leaves & ~enters), np.flatnonzero(leaves & enters))
    usual = {_folded(states[i]): i for i in moving.tolist()}
    odd, remarks = np.flatnonzero(leaves != enters).tolist(), []
    for i in odd:
        name = _folded(states[i])
        near = [name, *(_slips(name) if len(odd) <= 100 else ())]
        if twins := [usual[each] for each in near if usual.get(each, i) != i]:
            remarks.append(
                f"state {show(states[i])} {'is never entered' if leaves[i] else 'has no moves'}; "
                f"if it is {show(states[twins[0]])}, spell them alike"
            )
    return remarks[:3]


def _slips(word: str) -> Iterator[str]:
    """The word with two letters swapped, or an inner one dropped or added. Related states rather
    differ in a digit or at an end, or are patterns of a few letters such as HTHH."""
    if len(set(word)) > 3 and len(word) <= 40:
        for at in range(1, len(word)):
            before, after = word[:at], word[at:]
            yield from (before + letter + after for letter in ascii_lowercase)
            if len(after) > 1 and after[0].isalpha():
                yield before + after[1:]
                if after[1].isalpha():
                    yield before + after[1] + after[0] + after[2:]


def _folded(name: object) -> str:
    text = "".join(unicodedata.normalize("NFKD", str(name)).casefold().split())
    return _DECORATION.sub("", text).strip("'\"").rstrip(".") or text
