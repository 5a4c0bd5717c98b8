"""The rows and columns of a labelled matrix that are no states: totals, sample sizes and such."""

import re
from itertools import combinations

import numpy as np

from markovgames.arrays import Reals
from markovgames.errors import show
from markovgames.tables.headings import TOTALS
from markovgames.tables.labels import Labels
from markovgames.tables.matrix import CLOSE, distance_from
from markovgames.tables.options import Options
from markovgames.tables.readings import Doubt, Reading

_NO_STATE = re.compile(  # headings of what tables of counts often have beside their states
    r"n|#|(n|no|num|number)[ _.].+|obs(ervations)?|(row )?counts?|(sample )?size|cases|year|id"
    r"|unnamed: 0|total .+|.*gesamt.*",
    re.IGNORECASE,
)


def without_totals(cells: Reals, rows: Labels, columns: Labels) -> tuple[list[int], list[int]]:
    """The rows and columns to keep: all but a first or last one that holds totals."""
    row, column = _named_total(rows), _named_total(columns)
    kept_rows, kept_columns = list(range(len(rows))), list(range(len(columns)))
    sums = cells.sum(axis=1)
    if np.allclose(sums[sums != 0], 1):  # it is complete, so a state may be called Total or All
        row, column = (row if row and not set(rows).isdisjoint(columns) else None), None
    elif row is None and column is None and rows[-1] == columns[-1] and _ends_in_sums(cells):
        return kept_rows[:-1], kept_columns[:-1]
    body = cells if row is None else np.delete(cells, row, axis=0)
    if column is not None and _is_sum(body, column, 0.02):
        del kept_columns[column]
    is_state = row is not None and rows[row] in [columns[i] for i in kept_columns]
    if row is not None and not is_state and (row or _is_sum(cells[:, kept_columns].T, 0, 0.02)):
        del kept_rows[row]
    return kept_rows, kept_columns


def _ends_in_sums(cells: Reals) -> bool:
    """Whether the last row and column, whatever their label, are the sums of the others."""
    may_be = min(cells.shape) > 2 and cells[-1].sum() > 1.5
    return may_be and _is_sum(cells, -1, 1e-9) and _is_sum(cells.T, -1, 1e-9)


def _named_total(labels: Labels) -> int | None:
    if len(labels) > 1 and TOTALS.fullmatch(str(labels[-1])):
        return len(labels) - 1
    return 0 if len(labels) > 2 and TOTALS.fullmatch(str(labels[0])) else None


def _is_sum(cells: Reals, column: int, rtol: float) -> bool:
    """Whether, in every row, the entry in this column is the sum of the others."""
    return np.allclose(cells[:, column], cells.sum(axis=1) - cells[:, column], rtol, 0)


def require_only_states(
    cells: Reals, rows: Labels, columns: Labels, has_total: bool, options: Options
) -> None:
    """Doubts a column that has no row, and so would be an ending, but holds something else."""
    cells = cells[np.count_nonzero(cells, axis=1) > 1]  # without the rows of endings
    sums, known = cells.sum(axis=1), set(rows)
    if not len(cells) or min(distance_from(sums, 1), distance_from(sums, 100)) <= CLOSE:
        return
    full = np.flatnonzero((cells > 0).all(axis=0)).tolist()
    lone = [i for i in full if columns[i] not in known and not options.role(columns[i])]
    lone = lone if len(lone) <= 10 else lone[:5] + lone[-5:]
    whole = bool((cells == np.floor(cells)).all())
    for group in (each for count in (1, 2, 3) for each in combinations(lone, count)):
        rest = sums - cells[:, group].sum(axis=1)
        # In a single row of counts, such a sum may be chance.
        for unit in (1, 100) if not whole else (100,) if len(cells) > 1 else ():
            if distance_from(rest, unit) <= CLOSE:
                names = [str(columns[i]) for i in group]
                listed = " and ".join(map(show, names))
                raise no_state(f"every row sums to {unit} without the column {listed}", names)
    for i in lone:
        name = str(columns[i])
        headed = TOTALS.fullmatch(name) or _NO_STATE.fullmatch(name)
        if (headed or len(cells) > 1) and not has_total and _is_sum(cells, i, 1e-3):
            raise no_state(f"the column {show(name)} is the sum of the others in every row", [name])
        if headed and len(cells) > 1 and not (options.leak or options.rates):
            raise no_state(f"the column {show(name)} is headed like a count of cases", [name])


def no_state(sign: str, names: list[str]) -> Doubt:
    return Doubt(
        sign,
        Reading("it is no state", {"roles": dict.fromkeys(names, "ignore")}, natural=False),
        Reading("it is one", {"roles": dict.fromkeys(names, "state")}, natural=False),
    )
