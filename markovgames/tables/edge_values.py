"""An edge list's other columns: durations, rewards, actions, and marks on moves that end play."""

import re
from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.errors import MarkovGamesError, show
from markovgames.tables.cells import Column
from markovgames.tables.edge_rows import EdgeRows, Roles
from markovgames.tables.edges import Edges
from markovgames.tables.headings import hint, words_of
from markovgames.tables.matrix import CLOSE, distance_from, numbered, pair_keys
from markovgames.tables.names import numbered_states
from markovgames.tables.options import Options, option
from markovgames.tables.readings import Doubt, Reading
from markovgames.tables.sheet import HEAD, Row
from markovgames.tables.twins import one_case, renamed

_SPAN = re.compile(r"[\d.,]+ ?[a-z]*|\d+(:\d\d)+")  # as in 30 min and 0:30
_NOTE = re.compile("note|comment|remark|label|descr|name|colou?r", re.IGNORECASE)
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "", "falsch", "faux"}
_AS = {
    "duration": "it is how long a move takes",
    "reward": "it is a reward",
    "weight": "it says how likely a move is",
    "action": "a player chooses it",
    "done": "it marks the moves that end play",
    "ignore": "it does not matter",
}


def with_other_columns(
    edges: Edges, rows: EdgeRows, roles: Roles, counted: bool, options: Options
) -> Edges:
    """The edges with all that they carry. `roles` is updated by what the cells show."""
    _add_columns(edges, rows, roles)
    if not options.rates:
        _require_no_unnamed_duration(edges, rows, options)
        _add_actions(edges, rows, roles, counted, options)
    return _with_endings(edges, rows, roles)


def which_role(heading: str, *roles: str) -> Doubt:
    readings = (Reading(_AS[role], {"roles": {heading: role}}) for role in roles)
    return Doubt(f"the column {show(heading)} has more than one reading", *readings)


def _add_columns(edges: Edges, rows: EdgeRows, roles: Roles) -> None:
    """Reads the durations and the rewards. A column that holds other things is set aside."""
    for i, cells in rows.others.items():
        # A column whose heading only hints at its role may turn out to be a reward after all.
        may_be_amount = hint(rows.headings[i]) or "actions" in words_of(rows.headings[i])
        hinted = roles[i] == "flag" or (roles[i] == "action" and may_be_amount)
        if roles[i] not in ("duration", "reward") and not hinted:
            continue
        name = "duration" if roles[i] == "duration" else rows.headings[i]
        if name in edges.columns:
            raise MarkovGamesError(f"two columns have the heading {show(name)}")
        column = Column(rows.sheet.notation, blank="1" if name == "duration" else "0")
        try:
            column.extend(cells, rows.where(i))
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
    for i, cells in rows.others.items():
        heading = rows.headings[i]
        if "duration" in edges.columns or hint(heading) != "duration" or options.role(heading):
            continue
        if heading in edges.columns and (edges.columns[heading].floats != 1).any():
            raise which_role(heading, "duration", "reward")
        has_units = heading in edges.unusable and any(map(_SPAN.fullmatch, cells[:HEAD]))
        if has_units and rows.value is not None:
            raise Doubt(
                f"{edges.unusable[heading]}; if it is how long a move takes, write plain numbers",
                Reading(_AS["ignore"], {"roles": {heading: "ignore"}}, natural=False),
            )


def _add_actions(
    edges: Edges, rows: EdgeRows, roles: Roles, counted: bool, options: Options
) -> None:
    """Actions are a player's choices, unless their rows sum to 1 together and so name outcomes."""
    totals = edges.totals
    unit = 100 if totals.max() > 1.5 and np.allclose(totals[totals > 1.5], 100) else 1
    if not counted and totals.max() <= 1.5 * unit:
        return
    column = next((i for i, role in roles.items() if role == "action"), None)
    if column is None:
        for i, cells in rows.others.items():
            is_unexplained = roles[i] in ("ignore", "reward") and not options.role(rows.headings[i])
            if is_unexplained and rows.value is not None:
                _doubt_action(edges, rows.headings[i], cells, counted, leading=i < rows.value)
        return
    codes, names = numbered_states(rows.others[column])
    if counted:
        codes, names = renamed(codes, names, one_case(names, options, "action"))
    if len(names) > 1:
        if any(heading.casefold() == "player" for heading in rows.headings):
            raise MarkovGamesError(
                "a table holds one player's choices; use JSON for a player column"
            )
        require_chances(edges, rows, pair_keys(edges.sources, codes))
        edges.action, edges.action_names = codes, names
        edges.columns.pop(rows.headings[column], None)


def _doubt_action(edges: Edges, heading: str, cells: Row, counted: bool, leading: bool) -> None:
    """Doubts a column that splits a state's rows into groups, each like a table of its own.

    A column is `leading` if it stands before the weights, as labels do and rewards seldom do.
    """
    is_text, weights = heading in edges.unusable, np.nan_to_num(edges.weights.floats)
    are_counts = counted and bool((weights == np.floor(weights)).all())
    may_be_labels = is_text or hint(heading) not in ("reward", "duration")
    if are_counts and not may_be_labels:
        return
    codes, names = numbered_states(cells)
    _, groups, sizes = np.unique(
        pair_keys(edges.sources, codes), return_inverse=True, return_counts=True
    )
    if len(sizes) == _distinct(edges.sources):
        return
    sums = np.bincount(groups, weights)
    if not are_counts and min(distance_from(sums, 1), distance_from(sums, 100)) <= CLOSE:
        raise Doubt(
            f"the rows sum to 1 for each {show(heading)}, as if {len(names)} tables were "
            "listed; keep only one",
            Reading(_AS["action"], {"roles": {heading: "action"}}, is_text and not counted),
            Reading("they are to be pooled", {"roles": {heading: "ignore"}}, natural=False),
        )
    if not (counted and may_be_labels and len(names) < len(codes)):
        return
    # Sums prove nothing among counts, so these are the signs of an action there.
    moves = _distinct(pair_keys(edges.sources, edges.targets))
    repeats_moves = _distinct(pair_keys(groups, edges.targets)) > moves
    describes_targets = _distinct(pair_keys(edges.targets, codes)) == _distinct(edges.targets)
    has_outcomes = (sizes > 1).mean() > (0 if is_text else 0.5) and not describes_targets
    if repeats_moves or ((leading or has_outcomes) and not _NOTE.search(heading)):
        raise which_role(heading, "action", "ignore" if is_text else "reward")


def are_flags(cells: Row) -> bool:
    return bool(cells) and {*map(str.casefold, cells)} <= _TRUE | _FALSE


def _distinct(keys: Indices) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys)))) + 1


def _with_endings(edges: Edges, rows: EdgeRows, roles: Roles) -> Edges:
    """A column such as `done` marks the moves that end play, though their targets have moves."""
    marked = [i for i, role in roles.items() if role in ("done", "flag")]
    if not marked:
        return edges
    marks = {rows.headings[i] for i in marked}
    columns = {name: column for name, column in edges.columns.items() if name not in marks}
    done = np.any([_flags(rows, i) for i in marked], axis=0)
    ended = replace(edges, columns=columns).ending_play(done)
    matters = len(ended.states) > len(edges.states)
    for i in marked:
        other = "reward" if rows.headings[i] in edges.columns else "ignore"
        exported = rows.sheet.may_be_export and other == "reward"
        if matters and roles[i] == "flag" and (exported or hint(rows.headings[i]) != "done"):
            raise which_role(rows.headings[i], "done", other)
        roles[i] = "done" if matters else other
    return ended if matters else edges


def _flags(rows: EdgeRows, column: int) -> Mask:
    codes, cells = numbered(rows.others[column])
    for code, cell in enumerate(cells):
        if cell.casefold() not in _TRUE | _FALSE:
            place = rows.where(column)(int(np.argmax(codes == code)))
            raise MarkovGamesError(f"{place}: {show(cell, 40)} is neither true nor false")
    return np.array([cell.casefold() in _TRUE for cell in cells])[codes]


def require_chances(edges: Edges, rows: EdgeRows, owners: Indices) -> None:
    """An empty cell is 0, unless nothing else is stated for the state or action that owns it."""
    blanks = np.searchsorted(rows.numbers, rows.blanks)
    stated = owners[edges.weights.floats != 0] if rows.blanks else ()
    for edge in blanks[~np.isin(owners[blanks], stated)][:1].tolist():
        state = show(edges.states[edges.sources[edge]])
        whose = f"state {state}" if owners is edges.sources else f"this action of state {state}"
        raise MarkovGamesError(
            f"{rows.where(rows.value)(edge)}: no move of {whose} has a probability; "
            "write 0 if none can happen"
        )
