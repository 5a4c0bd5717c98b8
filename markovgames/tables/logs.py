"""Logs: a row for each observed state, with an id and a time."""

import contextlib
import re
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Array, Indices, csr
from markovgames.errors import MarkovGamesError, show
from markovgames.tables import times
from markovgames.tables.headings import edge_columns, hint, words_of
from markovgames.tables.names import ERRORS, numbered_states
from markovgames.tables.observations import DWELL, NAME_COLUMNS, UNOBSERVED, Observations
from markovgames.tables.options import Options, option
from markovgames.tables.readings import AmbiguityError, Doubt, Reading
from markovgames.tables.sheet import Row
from markovgames.tables.twins import one_case, renamed


class Log(NamedTuple):
    """The columns of a log. Several times, such as a date and an hour, run from coarse to fine."""

    id: int | None
    state: int
    times: list[int]


def log_columns(table: Observations, options: Options) -> Log | None:
    """The columns of the id, the state and the time, if the table is a log."""
    if options.columns and len(options.columns) > 1:
        who, state, *when = (table.named(name) if name else None for name in options.columns)
        if state is None:
            raise MarkovGamesError(NAME_COLUMNS)
        return Log(who, state, [column for column in when if column is not None])
    if table.arrowed or table.with_role("path"):
        return None
    if table.width == 1:
        return Log(None, 0, [])  # one sequence, down the only column
    return None if options.columns or options.layout else _by_headings(table)


def _by_headings(table: Observations) -> Log | None:
    words = [words_of(heading) for heading in table.headings]
    ids, times, states = (table.with_role(role) for role in ("id", "time", "state"))
    if not (ids or times or (len(states) == 1 and not edge_columns(table.headings))):
        return None
    others = [i for i, each in enumerate(table.headings) if each and i not in ids + times]
    states = [i for i in states if "id" not in words[i]] or states or others  # not the event_id
    steps = {re.sub(r"\d+", "", table.headings[i]) for i in times + states}
    if len(times + states) > 1 and len(steps) == 1:
        return None  # step1, step2, ... head the states of paths
    one_time = len(times) < 2 or [words[i] for i in times] == [["date"], ["time"]]
    if len(states) != 1 or len(ids) > 1 or not one_time or (others != states and not ids):
        headings = show(list(table.headings))
        raise AmbiguityError(f"the headings {headings} leave a doubt; {NAME_COLUMNS}")
    return Log(ids[0] if ids else None, states[0], times)


def from_log(table: Observations, log: Log, options: Options) -> tuple[Row, Indices, Indices]:
    """The states, the number of each observed one by id and time, and where each id's begin."""
    if options.counts or options.endings:
        raise MarkovGamesError("counts and endings apply to paths, and this table is a log")
    ids = np.zeros(len(table.rows), csr.INDEX) if log.id is None else _ids(table, log.id, options)
    if not log.times and not options.columns:
        _require_no_unused_time(table, log, ids)
    clocks = [times.settled(table, column, ids, column == log.times[0]) for column in log.times]
    order = _in_order(table, ids, clocks, options)
    codes, states = numbered_states(table.column(log.state))
    roles = {log.id: "id", log.state: "state"}
    roles |= dict.fromkeys(log.times, "time, which only orders the rows")
    options.account["layout"] = f"a log of {len(ids):,} rows, for {ids.max() + 1:,} sequences"
    options.describe_columns(table.headings, roles)
    return states, codes[order], csr.offsets(np.bincount(ids))


def _ids(table: Observations, column: int, options: Options) -> Indices:
    """The number of each row's sequence. Rows without an id would pass for one sequence."""
    ids, names = numbered_states(table.column(column))
    for name in sorted((UNOBSERVED | ERRORS).intersection(names)):
        place = table.place(np.argmax(ids == names.index(name)), column)
        if not name or name in ERRORS:
            raise MarkovGamesError(f"{place}: no id")
        if options.names != "exact":
            raise MarkovGamesError(
                f"{place}: the id is missing; remove such rows or, if {name} is an id, give "
                + option("names", "exact")
            )
    return renamed(ids, names, one_case(names, options, "id"))[0]


def _in_order(table: Observations, ids: Indices, clocks: list[Array], options: Options) -> Indices:
    """The rows by id and time. Those of one time keep their order, if the file runs forwards."""
    rows = np.arange(len(ids))
    order = np.lexsort((-rows if options.ties == "bottom" else rows, *clocks[::-1], ids))
    if options.ties or not clocks:
        return order
    same_id = np.diff(ids[order]) == 0
    tied = same_id & np.all([np.diff(each[order]) == 0 for each in clocks], axis=0)
    backwards = (np.diff(clocks[0]) <= 0).all() and clocks[0][0] > clocks[0][-1]
    if tied.any() and (backwards or (same_id & (np.diff(order) < 0)).any()):
        first = int(np.argmax(tied))
        raise Doubt(
            f"{table.place(order[first])} and {table.place(order[first + 1])} have the same id and "
            "time, and the log does not run forwards",
            Reading("of such rows the upper came first", {"ties": "top"}),
            Reading("the lower did", {"ties": "bottom"}),
        )
    return order


def _require_no_unused_time(table: Observations, log: Log, ids: Indices) -> None:
    """In a log without a known time, doubts a column that would put the rows in another order."""
    for column, heading in enumerate(table.headings):
        known = table.options.role(heading) or hint(heading) == "reward" or DWELL.search(heading)
        if not heading or known or column in (log.id, log.state):
            continue
        clocks = {}
        with contextlib.suppress(MarkovGamesError):
            clocks = times.readings(table, column, ids)
        if not all(times.runs_forwards(each, ids) for each in clocks.values()):
            raise Doubt(
                f"the column {show(heading)} may be the time",
                Reading("it is", {"roles": {heading: "time"}}),
                Reading("the rows are in order", {"roles": {heading: "ignore"}}),
            )
