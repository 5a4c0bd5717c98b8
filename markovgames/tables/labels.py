"""Which of a matrix's columns are the states of which rows, however the labels are spelt."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from markovgames.arrays import csr
from markovgames.rules.states import State
from markovgames.tables.matrix import MISSING, Matrix, is_missing, numbered
from markovgames.tables.options import Options
from markovgames.tables.twins import as_one, is_pattern, one_spelling

Labels = list[State]

_PREFIX = re.compile(r"^(from|to)[ _.:-]+(.+)", re.IGNORECASE | re.DOTALL)
_AFFIXES = [  # round the `name` in To_Idle, next_Idle and Idle (%)
    re.compile(r"(?P<affix>[^\W\d_]+[ _.:-]+|To(?=[A-Z]))(?P<name>.+)"),
    re.compile(r"(?P<name>.+)(?P<affix>\([^()]+\)|\[[^\[\]]+\]|%|_[^\W\d_]+)"),
]
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def matched(rows: Labels, columns: Labels) -> tuple[Labels, Labels]:
    """The labels with one spelling for a state, where a tool or a typist used two."""
    if set(rows) >= set(columns) or not all(isinstance(e, str | int | float) for e in columns):
        return rows, columns
    rows = _without_affix(rows, columns, "from")
    columns = _without_affix(columns, rows, "to")
    if not all(isinstance(row, str) for row in rows):
        rows, columns = _read_alike(rows, columns)
    respelled = _respelled(_in_case_of_rows(columns, rows), rows, _as_r_name)
    apart = len(rows) == len(columns) and set(rows).isdisjoint(columns) and {*respelled} != {*rows}
    if apart and (labels := _only_real_labels(rows, columns)):
        return labels, labels
    return rows, respelled


def _read_alike(rows: Labels, columns: Labels) -> tuple[Labels, Labels]:
    """pandas reads a file's header as text, but its index as numbers, and NA there as NaN."""
    lost = [column for column in columns if str(column).lower() in MISSING]
    if len(lost) == 1:
        rows = [lost[0] if is_missing(row) else row for row in rows]
    if all(type(row) is int for row in rows) and all(map(_INTEGER.fullmatch, map(str, columns))):
        return rows, list(map(int, columns))
    return rows, _respelled(columns, rows, _as_number)


def _only_real_labels(rows: Labels, columns: Labels) -> Labels | None:
    """The labels of one side of a square, if those of the other were made up by a tool."""
    if _is_made_up(rows) and rows[0] == "[1,]":  # as R prints a matrix
        return [str(i + 1) for i in range(len(rows))] if columns[0] == "[,1]" else columns
    numbered_rows, numbered_columns = (any(map(_is_numeral, side)) for side in (rows, columns))
    if _is_made_up(columns) and (not (numbered_rows and numbered_columns) or columns[0] == 0):
        return rows
    return columns if _is_made_up(rows) and not numbered_columns else None


def _without_affix(labels: Labels, others: Labels, word: str) -> Labels:
    """The labels without what all of them begin or end with, if the other side then has one.

    That may be `word`, "from" or "to". Headings may have any affix, unless the rows only count.
    """
    if {*map(_folded, labels)} & {*map(_folded, others)}:
        return labels
    known = {_folded(_PREFIX.sub(r"\2", str(other))) for other in others}
    for pattern in _AFFIXES:
        matches = [match for label in labels if (match := pattern.fullmatch(str(label)[:1000]))]
        affixes = {match["affix"].lower().strip(" _.:-") for match in matches}
        fits = affixes == {word} or (word == "to" and len(affixes) == 1 and not _is_made_up(others))
        names = [match["name"].strip() for match in matches]
        if fits and len(names) == len(labels) and known & set(map(_folded, names)):
            return list(names)
    return labels


def _is_numeral(label: State) -> bool:
    return bool(re.fullmatch(r"[-+]?[.,\d]+%?", str(label)))


def _is_made_up(labels: Labels) -> bool:
    """Whether the labels only count, as those do that pandas and R give to a side without any."""
    texts = list(map(str, labels))
    patterns = [("{}", 0), *((p, 1) for p in ("{}", "V{}", "X{}", "Var{}", "[{},]", "[,{}]"))]
    return any(
        all(text == pattern.format(i) for i, text in enumerate(texts, first))
        for pattern, first in patterns
    )


def _in_case_of_rows(columns: Labels, rows: Labels) -> Labels:
    """Case means nothing, but in names such as Aa and AA. Those are one state only if the whole
    header differs from the rows in the same way."""
    respelled = _respelled(columns, rows, _folded)
    changed = [(str(old), str(new)) for old, new in zip(columns, respelled) if old != new]
    for style in (str.lower, str.upper) if len(changed) > 1 else ():
        if any(all(style(pair[i]) == pair[1 - i] for pair in changed) for i in (0, 1)):
            return respelled
    return [old if _case_may_matter(old) else new for old, new in zip(columns, respelled)]


def _case_may_matter(label: State) -> bool:
    text = str(label)
    return len(text) > 1 and text.isalpha() and is_pattern(text.lower())


def _respelled(columns: Labels, rows: Labels, key: Callable[[State], object]) -> Labels:
    """Gives a column the label of the row with the same key, where that leaves no doubt."""
    known, by_key = set(rows), {key(row): row for row in rows}
    if len(by_key) < len(rows) or len(set(map(key, columns))) < len(columns):
        return columns
    return [
        column
        if column in known or (key is _as_r_name and key(column) != column)
        else by_key.get(key(column), column)
        for column in columns
    ]


def _folded(label: State) -> str:
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return " ".join(unicodedata.normalize("NFC", str(label)).casefold().replace("_", " ").split())


def _as_number(label: State) -> State:
    try:
        return float(str(label))
    except ValueError:
        return label


def _as_r_name(label: State) -> str:
    """What R's data frames make of a label when it heads a column."""
    text = str(label)
    return re.sub(r"[^\w.]", ".", text if text[:1].isalpha() else "X" + text)


def one_name_each(
    rows: Labels, columns: Labels, matrix: Matrix, tallied: bool, options: Options
) -> tuple[Labels, Labels]:
    """The labels, once it is settled whether a row and a column are one state under two names.

    A table of observed moves has rows without columns, and columns without rows, for good reason.
    It may be `tallied` so by a tool, which sorts the labels and names them in the corner.
    """
    if set(rows) == set(columns) or set(rows).isdisjoint(columns):
        return rows, columns
    pairs = _lone_pairs(rows, columns, matrix)
    if tallied and _is_sorted(rows) and _is_sorted(columns):
        pairs = {column: row for column, row in pairs.items() if _abbreviates(column, row)}
    if as_one(pairs, options):
        columns = [pairs.get(column, column) for column in columns]
    return rows, spelt_alike(rows, columns, matrix, options)


def spelt_alike(rows: Labels, columns: Labels, matrix: Matrix, options: Options) -> Labels:
    """The columns' labels, each with the spelling of its row if it is nearly that row's."""
    codes, states = numbered(rows + columns)
    own = codes[: len(rows)]  # as loops, since an empty row is a row too
    sources = np.append(csr.row_of_each(matrix.indptr), own)
    targets = np.append(codes[len(rows) + matrix.indices], own)
    twins = one_spelling(states, sources, targets, options, counted=False)
    return [twins.get(column, column) for column in columns]


def _lone_pairs(rows: Labels, columns: Labels, matrix: Matrix) -> dict[State, State]:
    """The columns that seem to be those of rows with other labels."""
    starts, ends = set(rows) - set(columns), set(columns) - set(rows)
    apart = {column: row for row, column in zip(rows, columns) if row != column}
    pairs = {column: row for column, row in apart.items() if row in starts and column in ends}
    if len(rows) != len(columns):
        return {column: row for column, row in pairs.items() if _abbreviates(column, row)}
    counted = list(map(str, range(len(rows))))  # as pandas labels a side that was given no labels
    if pairs == apart or counted in (list(map(str, rows)), list(map(str, columns))):
        return apart
    own = np.array([columns.index(row) if row not in starts else -1 for row in rows])
    moving = csr.row_any(matrix.indptr, matrix.indices != own[csr.row_of_each(matrix.indptr)])
    if moving.all():
        return {}
    # It has a row for an ending, so it means to have one for every state.
    return dict(zip((c for c in columns if c in ends), (r for r in rows if r in starts)))


def _is_sorted(labels: Labels) -> bool:
    keys = list(map(_as_number, map(str, labels)))
    return len(set(map(type, keys))) == 1 and keys == sorted(keys)


def _abbreviates(*names: State) -> bool:
    """Whether one word is the other with letters left out, as Wk is Weak."""
    short, long = sorted((str(name).casefold() for name in names), key=len)
    letters = iter(long)
    return short.isalpha() and short[0] == long[0] and all(each in letters for each in short)
