"""Reading an edge list, which has a row for each move: what each of its columns means."""

from dataclasses import replace

import numpy as np

from markovgames.arrays import Reals
from markovgames.errors import MarkovGamesError, show
from markovgames.tables.cells import ISO_DATE, explain, is_number
from markovgames.tables.edge_header import Header
from markovgames.tables.edge_rows import EdgeRows, Roles, value_in
from markovgames.tables.edge_values import (
    are_flags,
    require_chances,
    which_role,
    with_other_columns,
)
from markovgames.tables.edges import Edges
from markovgames.tables.headings import TOTALS, VALUES, hint, only, says_percent, words_of
from markovgames.tables.margins import no_state
from markovgames.tables.matrix import distance_from, numbered, pair_keys
from markovgames.tables.names import ERRORS, distinct_states, require_no_error_value, state_name
from markovgames.tables.options import Options, option
from markovgames.tables.readings import Doubt, Reading
from markovgames.tables.sheet import Row, Sheet, in_percent
from markovgames.tables.twins import one_spelling

_RATE_WORDS = {"rate", "rates", "intensity", "lambda", "hazard"}


def read(sheet: Sheet, header: Header, options: Options) -> Edges:
    if options.transpose:
        raise MarkovGamesError(f"this is an edge list, so reverse it with {option('columns')}")
    headings = [state_name(heading) for heading in header.headings]
    if sheet.may_be_export and not options.columns:  # there, a later `von` is a reward
        header = replace(header, roles=header.roles | {"source": [0], "target": [1]})
    roles = _roles(header, headings, options)
    value = value_in(roles)
    heading = "" if value is None else headings[value]
    percent = in_percent(says_percent(heading) and value not in sheet.percent_columns, options)
    rows = EdgeRows(sheet, headings, roles, percent)
    rows.read(header.first_row)
    edges = _edges(rows)
    if value is None or "weight" in roles.values():
        edges.called = "weights"
    elif not says_percent(heading) and not _RATE_WORDS.isdisjoint(words_of(heading)):
        edges.called = called_rates(heading, edges.totals, options)
    counted = options.normalize or edges.called == "weights"
    edges = _with_states_settled(edges, headings, counted, options)
    edges = with_other_columns(edges, rows, roles, counted, options)
    options.account["layout"] = f"an edge list of {len(rows.numbers):,} rows"
    if value is not None:
        roles[value] = "rate" if options.rates else "weight" if counted else "probability"
    options.describe_columns(headings, {i: role for i, role in roles.items() if role != "ignore"})
    return edges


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
    numeric = [i for i, each in cells.items() if 2 * sum(map(_means_a_number, each)) > len(each)]
    for i, each in cells.items():
        hinted = hint(headings[i])
        if hinted in ("done", "ending") and are_flags(each):
            roles[i] = "flag"
        elif hinted == "action" and "action" not in roles.values():
            may_be_value = i in numeric and len(words_of(headings[i])) > 1 and not header.value
            roles |= {} if may_be_value else {i: "action"}  # as `move share` may be
    if set(roles.values()).isdisjoint(VALUES):
        roles |= _unnamed_value([i for i in numeric if i not in roles], headings, roles, options)
    return {i: roles.get(i, "reward") for i in given}


def _means_a_number(cell: str) -> bool:
    """Whether it is one, or what a slip or a spreadsheet made of one."""
    damaged = cell[0].isdigit() or explain(cell) != "is not a number"
    return is_number(cell) or (damaged and not ISO_DATE.match(cell))


def _unnamed_value(numeric: list[int], headings: Row, roles: Roles, options: Options) -> Roles:
    """The one column of numbers that is left says how likely a move is. With none, rows count."""
    others = [i for i in numeric if hint(headings[i]) not in ("reward", "duration")]
    if len(numeric) == 1 and not others and options.normalize:
        heading = headings[numeric[0]]
        raise which_role(heading, "weight", *["duration"] * (hint(heading) == "duration"), "reward")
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
            Reading("they are probabilities", {"roles": {heading: "probability"}}),
            Reading(as_rates, {"rates": True}),
        )
    return "rates"


def _edges(rows: EdgeRows) -> Edges:
    """The moves that the rows list. Refuses those that were perhaps not meant as they are read."""
    if not len(rows.numbers):
        raise MarkovGamesError("the table has no moves")
    ends, cells = rows.ends.finish()
    codes, states = distinct_states(cells)
    ends, place = codes[ends], rows.sheet.place
    edges = Edges(tuple(states), ends[::2], ends[1::2], rows.weights.finish(), rows.where())
    state_of = dict(zip(cells, codes.tolist())) if rows.comments else {}
    for source, row in rows.comments.items():
        if source in state_of and source.startswith(("#", "/", "-", "=")):
            raise MarkovGamesError(
                f"{place(row)}: this may be a comment or a move of the state {show(source)}; "
                "put the state's name in quotation marks"
            )
    for name in sorted(ERRORS.intersection(states)):
        require_no_error_value(name, edges.place(int(np.argmax(ends == states.index(name))) // 2))
    require_chances(edges, rows, edges.sources)
    if rows.repeated_header and rows.value is not None:
        moves, above = pair_keys(edges.sources, edges.targets), rows.numbers < rows.repeated_header
        if np.isin(moves[~above], moves[above]).any():
            raise MarkovGamesError(
                f"{place(rows.repeated_header)}: a second table seems to begin; keep only one or, "
                "if its moves add to those of the first, remove this row"
            )
    return edges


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
                raise no_state(f"{show(name)} is, for each state, the sum of the others", [name])
