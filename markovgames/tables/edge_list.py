"""Reading an edge list, which has a row for each move: what each of its columns means."""

import re
from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, Mask, Reals
from markovgames.errors import MarkovGamesError, show
from markovgames.tables import margins
from markovgames.tables.cells import Column, is_number
from markovgames.tables.edge_header import Header
from markovgames.tables.edge_rows import EdgeRows
from markovgames.tables.edges import Edges
from markovgames.tables.headings import TOTALS, VALUES, hint, only, says_percent, words_of
from markovgames.tables.matrix import CLOSE, distance_from, numbered
from markovgames.tables.names import (
    ERRORS,
    distinct_states,
    numbered_states,
    require_no_error_value,
    state_name,
)
from markovgames.tables.options import Options, option
from markovgames.tables.readings import Doubt, Reading
from markovgames.tables.sheet import HEAD, Row, Sheet, in_percent
from markovgames.tables.twins import as_one, folded, one_spelling

Roles = dict[int, str]  # by column; one of `ROLES`, or "source", "target", "rate" or "flag"

_RATE_WORDS = {"rate", "rates", "intensity", "lambda", "hazard"}
_SPAN = re.compile(r"[\d.,]+ ?[a-z]*|\d+(:\d\d)+")  # as in 30 min and 0:30
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "", "falsch", "faux"}
_AS = {
    "duration": "it is how long a move takes",
    "reward": "it is a reward",
    "weight": "it says how likely a move is",
    "probability": "they are probabilities",
    "action": "a player chooses it",
    "done": "it marks the moves that end play",
    "ignore": "it does not matter",
}


def read(sheet: Sheet, header: Header, options: Options) -> Edges:
    if options.transpose:
        raise MarkovGamesError(f"this is an edge list, so reverse it with {option('columns')}")
    headings = [state_name(heading) for heading in header.headings]
    roles = _roles(header, headings, options)
    column = {role: i for i, role in roles.items()}
    value = next((column[role] for role in VALUES if role in column), None)
    heading = "" if value is None else headings[value]
    percent = in_percent(says_percent(heading) and value not in sheet.percent_columns, options)
    rows = EdgeRows(sheet, headings, column["source"], column["target"], value, percent)
    numbers = rows.read(header.first_row)
    edges = _edges(rows, numbers)
    if value is None or "weight" in column:
        edges.called = "weights"
    elif not says_percent(heading) and not _RATE_WORDS.isdisjoint(words_of(heading)):
        edges.called = called_rates(heading, edges.totals, options)
    counted = options.normalize or edges.called == "weights"
    edges = _with_states_settled(edges, headings, counted, options)
    _add_columns(edges, rows, numbers, roles)
    if not options.rates:
        _require_no_unnamed_duration(edges, rows, options)
        _add_actions(edges, rows, numbers, roles, counted, options)
    edges = _with_endings(edges, rows, numbers, roles)
    options.account["layout"] = f"an edge list of {len(numbers):,} rows"
    if value is not None:
        roles[value] = "rate" if options.rates else "weight" if counted else "probability"
    options.describe_columns(headings, {i: role for i, role in roles.items() if role != "ignore"})
    return edges


def _doubt(heading: str, *roles: str) -> Doubt:
    readings = (Reading(_AS[role], {"roles": {heading: role}}) for role in roles)
    return Doubt(f"the column {show(heading)} has more than one reading", *readings)


def _roles(header: Header, headings: Row, options: Options) -> Roles:
    """What each column is: by the options, or else by its heading and its first cells."""
    given = {i: options.role(heading) for i, heading in enumerate(headings) if heading}
    roles = {i: role for i, role in given.items() if role}
    values = VALUES[::-1] if options.rates else VALUES
    for role in ("source", "target", *values, "duration", "action"):
        free = [i for i in header.roles.get(role, ()) if i not in roles]
        if free and set(roles.values()).isdisjoint(VALUES if role in VALUES else [role]):
            names = [headings[i] for i in free]
            roles[free[names.index(only(role, names))]] = role
    if not {"source", "target"} <= set(roles.values()):
        raise MarkovGamesError(f"name the source and the target with {option('columns')}")
    cells = {i: [e[i] for e in header.sample if e[i:] and e[i]] for i in given if i not in roles}
    numeric = [i for i, each in cells.items() if 2 * sum(map(is_number, each)) > len(each)]
    for i, each in cells.items():
        hinted = hint(headings[i])
        if hinted in ("done", "ending") and each and {*map(str.casefold, each)} <= _TRUE | _FALSE:
            roles[i] = "flag"
        elif hinted == "action" and "action" not in roles.values():
            roles[i] = "action"
    if set(roles.values()).isdisjoint(VALUES):
        roles |= _unnamed_value([i for i in numeric if i not in roles], headings, roles, options)
    return {i: roles.get(i, "reward") for i in given}


def _unnamed_value(numeric: list[int], headings: Row, roles: Roles, options: Options) -> Roles:
    """The one column of numbers that is left says how likely a move is. With none, rows count."""
    others = [i for i in numeric if hint(headings[i]) not in ("reward", "duration")]
    if len(numeric) == 1 and not others and options.normalize:
        heading = headings[numeric[0]]
        raise _doubt(heading, "weight", *["duration"] * (hint(heading) == "duration"), "reward")
    if len(others) == 1:
        return {others[0]: "probability"}
    plain = not numeric and "duration" not in roles.values()
    if others or options.leak or options.rates or not (plain or options.normalize):
        raise MarkovGamesError(
            "the edge list has no column named probability, weight or count; name one with "
            + option("columns")
            + f" or, if each row counts once, give {option('normalize', True)}" * (not others)
        )
    return {}


def called_rates(heading: str, totals: Reals, options: Options) -> str:
    """What numbers under a heading such as `rate` are called, given their totals by state."""
    if options.role(heading) or options.rates or options.leak:
        return ""
    as_rates = "they are rates in continuous time"
    if options.normalize:
        raise Doubt(
            f"the heading {show(heading)} speaks of rates",
            Reading(as_rates, {"rates": True, "normalize": False}),
            Reading("they are weights", {"roles": {heading: "weight"}}),
        )
    if distance_from(totals[totals > 0], 1) <= 1e-9:
        raise Doubt(
            f"the numbers under {show(heading)} sum to 1, so they may be read as probabilities",
            Reading(_AS["probability"], {"roles": {heading: "probability"}}),
            Reading(as_rates, {"rates": True}),
        )
    return "rates"


def _edges(rows: EdgeRows, numbers: Indices) -> Edges:
    """The moves that the rows list. Refuses those that were perhaps not meant as they are read."""
    if not len(numbers):
        raise MarkovGamesError("the table has no moves")
    ends, cells = rows.ends.finish()
    codes, states = distinct_states(cells)
    ends, place = codes[ends], rows.sheet.place
    edges = Edges(tuple(states), ends[::2], ends[1::2], rows.weights.finish(), rows.where(numbers))
    state_of = dict(zip(cells, codes.tolist())) if rows.comments else {}
    for source, row in rows.comments.items():
        if source in state_of and source.startswith(("#", "/", "-", "=")):
            raise MarkovGamesError(
                f"{place(row)}: this may be a comment or a move of the state {show(source)}; "
                "put the state's name in quotation marks"
            )
    for name in sorted(ERRORS.intersection(states)):
        require_no_error_value(name, edges.place(int(np.argmax(ends == states.index(name))) // 2))
    _require_chances(edges, rows, edges.sources, numbers)
    if header := rows.repeated_header:
        pairs = edges.sources.astype(np.int64) << 32 | edges.targets
        if (
            rows.value is not None
            and np.isin(pairs[numbers > header], pairs[numbers < header]).any()
        ):
            raise MarkovGamesError(
                f"{place(header)}: a second table seems to begin; keep only one or, if its moves "
                "add to those of the first, remove this row"
            )
    return edges


def _require_chances(edges: Edges, rows: EdgeRows, owners: Indices, numbers: Indices) -> None:
    """An empty cell is 0, unless nothing else is stated for the state or action that owns it."""
    blanks = np.searchsorted(numbers, rows.blanks)
    stated = owners[edges.weights.floats != 0] if rows.blanks else ()
    for edge in blanks[~np.isin(owners[blanks], stated)][:1].tolist():
        state = show(edges.states[edges.sources[edge]])
        whose = f"state {state}" if owners is edges.sources else f"this action of state {state}"
        raise MarkovGamesError(
            f"{rows.where(numbers, rows.value)(edge)}: no move of {whose} has a probability; "
            "write 0 if none can happen"
        )


def _with_states_settled(edges: Edges, headings: Row, counted: bool, options: Options) -> Edges:
    """With one name for each state, and without the totals that a melted crosstab lists."""
    options.require_headings([*headings, *edges.states] if options.roles else ())
    totals = edges.totals  # rows that fall short may be parts of one
    loose = counted or options.rates or options.leak or not np.allclose(totals, totals.round())
    if twins := one_spelling(edges.states, edges.sources, edges.targets, options, loose):
        codes, states = numbered([twins.get(state, state) for state in edges.states])
        sources, targets = codes[edges.sources], codes[edges.targets]
        edges = replace(edges, states=tuple(states), sources=sources, targets=targets)
    for name in options.roles.keys() - set(headings):
        if options.roles[name] == "ignore":
            number = edges.states.index(name)
            kept = (edges.sources != number) & (edges.targets != number)
            edges.weights = replace(edges.weights, floats=edges.weights.floats * kept)
    if counted and not options.roles.keys() - set(headings):
        _require_no_total(edges)
    return edges


def _require_no_total(edges: Edges) -> None:
    """Doubts a target such as `All` that has half of every state's weight."""
    for number in set(edges.targets[edges.sources == edges.sources[0]].tolist()):
        if TOTALS.fullmatch(name := edges.states[number]):
            into = edges.weights.floats * (edges.targets == number)
            if np.allclose(2 * np.bincount(edges.sources, into, len(edges.states)), edges.totals):
                raise margins.no_state(
                    f"{show(name)} is, for each state, the sum of the others", [name]
                )


def _add_columns(edges: Edges, rows: EdgeRows, numbers: Indices, roles: Roles) -> None:
    """Reads the durations and the rewards. A column that holds other things is set aside."""
    for i, cells in rows.others.items():
        # A column whose heading only hints at its role may turn out to be a reward after all.
        hinted = roles[i] == "flag" or (roles[i] == "action" and hint(rows.headings[i]))
        if roles[i] not in ("duration", "reward") and not hinted:
            continue
        name = "duration" if roles[i] == "duration" else rows.headings[i]
        if name in edges.columns:
            raise MarkovGamesError(f"two columns have the heading {show(name)}")
        column = Column(rows.sheet.notation, blank="1" if name == "duration" else "0")
        try:
            column.extend(cells, rows.where(numbers, i))
            edges.columns[name] = column.finish()
        except MarkovGamesError as error:
            if name == "duration":
                raise
            if name.casefold() == "type" and "Undirected" in cells:  # as Gephi has it
                raise MarkovGamesError(
                    "the column 'Type' calls edges undirected, but a row is a move one way; add a "
                    f"row for each way back, and give {option('roles', {name: 'ignore'})}"
                ) from None
            edges.unusable[name] = f"the column {show(name)} is no reward: {error}"
            roles[i] = roles[i] if hinted else "ignore"


def _require_no_unnamed_duration(edges: Edges, rows: EdgeRows, options: Options) -> None:
    """Doubts a column that is headed like a time, unless there are durations or it is all 1."""
    for i, cells in rows.others.items() if "duration" not in edges.columns else ():
        heading = rows.headings[i]
        if hint(heading) != "duration" or options.role(heading):
            continue
        if heading in edges.columns and (edges.columns[heading].floats != 1).any():
            raise _doubt(heading, "duration", "reward")
        if (
            heading in edges.unusable
            and rows.value is not None
            and any(map(_SPAN.fullmatch, cells[:HEAD]))
        ):
            raise Doubt(
                f"{edges.unusable[heading]}; if it is how long a move takes, write plain numbers",
                Reading(_AS["ignore"], {"roles": {heading: "ignore"}}, natural=False),
            )


def _add_actions(
    edges: Edges, rows: EdgeRows, numbers: Indices, roles: Roles, counted: bool, options: Options
) -> None:
    """Actions are a player's choices, unless their rows sum to 1 together and so name outcomes."""
    totals = edges.totals
    unit = 100 if totals.max() > 1.5 and np.allclose(totals[totals > 1.5], 100) else 1
    if not counted and totals.max() <= 1.5 * unit:
        return
    column = next((i for i, role in roles.items() if role == "action"), None)
    if column is None:
        for i, cells in rows.others.items():
            if (
                rows.value is not None
                and roles[i] in ("ignore", "reward")
                and not options.role(rows.headings[i])
            ):
                _doubt_action(edges, rows.headings[i], cells, counted)
        return
    codes, names = numbered_states(rows.others[column])
    usual = {folded(name): name for name in names[::-1]}
    twins = {name: usual[folded(name)] for name in names if name != usual[folded(name)]}
    if counted and as_one(twins, options, "action"):
        merged, names = numbered([twins.get(name, name) for name in names])
        codes = merged[codes]
    if len(names) > 1:
        if any(heading.casefold() == "player" for heading in rows.headings):
            raise MarkovGamesError(
                "a table holds one player's choices; use JSON for a player column"
            )
        _require_chances(edges, rows, edges.sources.astype(np.int64) << 32 | codes, numbers)
        edges.action, edges.action_names = codes, names
        edges.columns.pop(rows.headings[column], None)


def _doubt_action(edges: Edges, heading: str, cells: Row, counted: bool) -> None:
    """Doubts a column that splits a state's rows into groups, each like a table of its own."""
    is_text, weights = heading in edges.unusable, np.nan_to_num(edges.weights.floats)
    are_counts = counted and bool((weights == np.floor(weights)).all())
    if are_counts and not is_text:
        return
    codes, _ = numbered_states(cells)
    _, groups = np.unique(edges.sources.astype(np.int64) << 32 | codes, return_inverse=True)
    if groups.max() + 1 == np.count_nonzero(np.bincount(edges.sources)):
        return
    sums = np.bincount(groups, weights)
    if not are_counts and min(distance_from(sums, 1), distance_from(sums, 100)) <= CLOSE:
        raise Doubt(
            f"the rows sum to 1 for each {show(heading)}, as if {codes.max() + 1} tables were "
            "listed; keep only one",
            Reading(_AS["action"], {"roles": {heading: "action"}}, is_text and not counted),
            Reading("they are to be pooled", {"roles": {heading: "ignore"}}, natural=False),
        )
    pairs = edges.sources.astype(np.int64) << 32 | edges.targets
    may_split = counted and is_text and groups.max() + 1 < len(groups)
    if may_split and _distinct(groups << 32 | edges.targets) > _distinct(pairs):
        raise _doubt(heading, "action", "ignore")


def _distinct(keys: Indices) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys)))) + 1


def _with_endings(edges: Edges, rows: EdgeRows, numbers: Indices, roles: Roles) -> Edges:
    """A column such as `done` marks the moves that end play, though their targets have moves."""
    marked = [i for i, role in roles.items() if role in ("done", "flag")]
    if not marked:
        return edges
    columns = {
        name: edges.columns[name]
        for name in edges.columns
        if name not in [rows.headings[i] for i in marked]
    }
    done = np.any([_flags(rows, numbers, i) for i in marked], axis=0)
    ended = replace(edges, columns=columns).ending_play(done)
    matters = len(ended.states) > len(edges.states)
    for i in marked:
        other = "reward" if rows.headings[i] in edges.columns else "ignore"
        if matters and roles[i] == "flag" and hint(rows.headings[i]) != "done":
            raise _doubt(rows.headings[i], "done", other)
        roles[i] = "done" if matters else other
    return ended if matters else edges


def _flags(rows: EdgeRows, numbers: Indices, column: int) -> Mask:
    codes, cells = numbered(rows.others[column])
    for code, cell in enumerate(cells):
        if cell.casefold() not in _TRUE | _FALSE:
            place = rows.where(numbers, column)(int(np.argmax(codes == code)))
            raise MarkovGamesError(f"{place}: {show(cell, 40)} is neither true nor false")
    return np.array([cell.casefold() in _TRUE for cell in cells])[codes]
