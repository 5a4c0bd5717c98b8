"""Tables with an observed path in each row, and perhaps how often it was seen."""

import re
from collections.abc import Sequence

import numpy as np

from markovgames.arrays import Indices
from markovgames.errors import MarkovGamesError, show
from markovgames.tables.cells import ISO_DATE, is_number
from markovgames.tables.observations import NAME_COLUMNS, Observations, role_of
from markovgames.tables.options import Options, option
from markovgames.tables.readings import AmbiguityError, Doubt, Reading
from markovgames.tables.sheet import ARROW, HEAD, Row, used_width


def paths_of(table: Observations, options: Options) -> tuple[list[Row], list[int]]:
    """The path of each row, and the columns that hold it: one with arrows, or a run of them."""
    width = table.width
    single = [table.named(options.columns[0])] if options.columns else table.arrowed
    single = single or (table.with_role("path") if width <= used_width(table.headings) else [])
    if len(single) > 1:
        raise AmbiguityError(f"several columns may hold the paths; {NAME_COLUMNS}")
    if single:
        cells = table.column(single[0])
        options.account["layout"] = f"{len(cells):,} paths, in column {single[0] + 1}"
        return _split(cells), single
    others = {table.named(name) for name in (*(options.endings or ()), options.counts) if name}
    others.update(table.with_role("count"))
    if options.layout == "both" or (not options.layout and _has_ids(table)):
        others.add(0)
    columns = [i for i in range(width) if i not in others]
    paths = [[cell for i, cell in enumerate(row) if i not in others] for row in table.rows]
    first = min(columns, default=0) + 1
    options.account["layout"] = f"{len(paths):,} paths, from column {first} on"
    if options.layout in (None, "both"):
        _require_paths([path[: used_width(path)] for path in paths[:HEAD]], table)
    return paths, columns


def _split(cells: Row) -> list[Row]:
    """The states in cells such as `a > b`, `a,b`, `a b`, `a-b` or `['a', 'b']`."""
    if all(cell.startswith("[") and cell.endswith("]") for cell in cells):
        return [[name.strip().strip("'\"") for name in cell[1:-1].split(",")] for cell in cells]
    joined = "\n".join(cells)
    mark = next((mark for mark in (*",;|", " - ", " ", "-") if mark in joined), " ")
    separator = ARROW if ARROW.search(joined) else re.compile(rf"\s*{re.escape(mark)}\s*")
    return list(map(separator.split, cells))


def _has_ids(table: Observations) -> bool:
    """Whether the first column names the paths, and is no part of them."""
    if table.headings and (not table.headings[0] or role_of(table.headings[0]) == "id"):
        return True
    first = table.column(0)
    later = {cell for row in table.rows for cell in row[1:]}
    if len(set(first)) < max(len(first), 2) or not later.isdisjoint(first):
        return False
    forms, others = ({re.sub(r"\d+", "0", cell) for cell in cells} for cells in (first, later))
    if len(forms) == 1 and forms.isdisjoint(others):  # u1, u2, ... before states of another form
        return True
    if len(first) < 3:
        return False
    raise Doubt(
        "the first column may hold ids, as nothing in it comes again",
        Reading("it does", {"layout": "both"}),
        Reading("it holds states", {"layout": "rows"}),
    )


def _require_paths(paths: list[Row], table: Observations) -> None:
    """Refuses rows whose cells are of different kinds, as those of a log or a count are."""
    paths = list(filter(None, paths))
    columns = list(map(set, zip(*paths)))
    apart = sum(map(len, columns)) == len(set().union(*columns)) and len(columns) > 1
    timed = any(is_number(cell) or ISO_DATE.match(cell) for path in paths for cell in path)
    numeric = [all(map(is_number, column)) for column in columns]
    mixed = any(numeric) and not all(any(map(is_number, column)) for column in columns)
    counted = (is_number(path[-1]) and not any(map(is_number, path[:-1])) for path in paths)
    if len(set(map(len, paths))) == 1 and (mixed or (apart and (table.headings or timed))):
        concern = f"the columns hold different things, so this may be a log; {NAME_COLUMNS}"
    elif paths and all(counted):
        concern = (
            f"the last number of each row may be a count; give it a column, as {option('counts')}"
        )
    else:
        return
    raise AmbiguityError(f"{concern}; if every cell is a state, give {option('layout', 'rows')}")


def _counts(table: Observations, column: int, required: bool = False) -> Indices:
    """A column of counts, in which an empty cell is 0 unless one is `required` in every row."""
    if required and "" in (cells := table.column(column)):
        raise MarkovGamesError(f"{table.place(cells.index(''), column)}: the path has no count")
    values = table.values(column)
    for row in np.flatnonzero((values < 0) | (values > 1e12) | (values != np.floor(values)))[:1]:
        place = table.place(row, column)
        raise MarkovGamesError(f"{place}: a count must be a whole number from 0 to 10^12")
    return values.astype(np.int64)


def _holds_numbers(cells: Row) -> bool:
    """Whether most cells are numbers, so that any other is a fault in a column of numbers."""
    filled = list(filter(None, cells[:HEAD]))
    return 2 * sum(map(is_number, filled)) > len(filled)


def weighted(
    table: Observations, paths: list[Row], columns: Sequence[int], options: Options
) -> tuple[list[Row], Indices | None]:
    """The paths, with their endings if columns count those, and how often each was seen."""
    if options.endings and options.counts:
        raise MarkovGamesError("give counts or endings, not both")
    if options.endings:
        named = list(map(table.named, options.endings))
        ended = [[*p[: used_width(p)], table.heading(i)] for i in named for p in paths]
        return ended, np.concatenate([_counts(table, i) for i in named])
    if options.counts:
        return paths, _counts(table, table.named(options.counts), required=True)
    skipped = {*columns, *table.with_role("id"), *table.with_role("time")}
    counted = table.with_role("count")
    numeric = [
        i
        for i in range(table.width if table.headings else used_width(table.rows[0]))
        if i not in skipped and (i or table.headings[:1] not in ((), ("",)))
        if i in counted or _holds_numbers(table.column(i))
    ]
    if not numeric or options.columns:
        return paths, None
    if numeric == counted[:1]:
        options.account["columns"] = f"{show(table.headings[numeric[0]])}: how often each was seen"
        return paths, _counts(table, numeric[0], required=True)
    names = list(map(table.heading, numeric))
    raise AmbiguityError(
        f"the numbers under {', '.join(map(show, names[:5]))} may be counts or endings; give the "
        f"heading that says how often a path was seen as {option('counts')}, those that say how "
        f"often it ended so as {option('endings')}, or only the paths' as {option('columns')}"
    )
