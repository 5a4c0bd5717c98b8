"""Finding the header of an edge list, and telling such a table from a matrix."""

import re
from dataclasses import dataclass
from itertools import chain

from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import parse_number
from markovgames.tables.cells import NOT_FINITE, is_entry, is_number
from markovgames.tables.headings import VALUES, edge_columns, generated, meaning
from markovgames.tables.options import Options, option
from markovgames.tables.sheet import Head, Row, is_comment, is_index, used_width

_WHOLE = re.compile(r"-?\d+([.,]0*)?|\d([.,]\d+)?[eE]\+\d+")


@dataclass(frozen=True)
class Header:
    headings: Row
    roles: dict[str, list[int]]
    first_row: int  # of the moves
    sample: list[Row]  # the first moves
    natural: bool = True  # whether the table may be taken for an edge list unasked
    is_no_matrix: bool = True

    @property
    def is_one_way(self) -> bool:
        """Whether no move of the sample leads to a state that has moves."""
        return {row[0] for row in self.sample}.isdisjoint(row[1] for row in self.sample)

    @property
    def value(self) -> str | None:
        """What the number that says how likely a move is, is called, if there is one."""
        return next((role for role in VALUES if role in self.roles), None)


def named_header(head: Head, options: Options) -> Header | None:
    """The header of an edge list whose headings say which column is the source and the target."""
    found = [(i, row) for i, (_, row) in enumerate(head) if edge_columns(row, options.columns)]
    if not found:
        if options.columns:
            raise MarkovGamesError(f"no row has the headings {show(list(options.columns))}")
        return None
    # A title such as "Moves from one square to the next" may hold the same words.
    below = [row for _, row in head[found[0][0] + 1 :]]
    widths = list(map(used_width, [row for row in below if any(map(is_number, row))] or below))
    usual = max(set(widths), key=widths.count, default=0)
    i, row = min(
        found, key=lambda item: (abs(used_width(item[1]) - usual) > 1, is_comment(item[1][0]))
    )
    if row[0] == "#" and len(row) == usual + 1:  # as NumPy writes a header
        row = row[1:]
    roles = edge_columns(row, options.columns)
    if not roles or not (set(VALUES) & set(roles) or used_width(row) <= usual + 1):
        return None
    if not options.layout and not (options.columns or generated(row)) and _heads_matrix(row, below):
        return None
    for number, above in head[:i]:
        if len(above) == len(row) and _is_edge(above, roles) and not is_comment(above[0]):
            raise MarkovGamesError(
                f"row {number + 1} looks like a move but stands above the header; move it, "
                f"or give {option('skip', head[i][0])}"
            )
    body = [each for _, each in head[i + 1 :]]
    if _has_row_names(row, body):
        row = ["", *row]
        roles = edge_columns(row, options.columns) or roles
    last = i + 1 if _is_units(body, roles) else i
    return Header(row, roles, head[last][0] + 1, body[last - i :])


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """Whether each row begins with its own number, for which R writes no heading."""
    rows, width = [row for row in body if sum(map(bool, row)) > 2], used_width(header)
    numbers = {row[0] for row in rows if len(row) > width and row[0].isdigit()}
    return len(numbers) == len(rows) and any(used_width(row) > width for row in rows)


def _is_units(body: list[Row], roles: dict[str, list[int]]) -> bool:
    """Whether the first row below the header has no number and names no state of the others."""
    if len(body) < 2 or not set(VALUES) & set(roles) or is_comment(body[0][0]):
        return False
    columns = roles["source"][0], roles["target"][0]
    first, *others = ({row[i] for i in columns if i < len(row)} - {""} for row in body)
    faulty = any(cell.lower() in NOT_FINITE or cell.startswith(("#", "=")) for cell in body[0])
    return not (faulty or any(map(is_number, body[0])) or any(first & each for each in others))


def _heads_matrix(header: Row, body: list[Row]) -> bool:
    """Whether words such as `source` and `target` are the names of a matrix's states."""
    body = [row for row in body if any(map(is_number, row))]
    if not all(is_number(cell) for row in body for cell in row[1:] if cell):
        return False
    if any(row[0] and row[0] in header[1:] for row in body):
        return True
    if len(body) != len(header) or any(
        meaning(cell) in ("probability", "weight") for cell in header
    ):
        return False
    try:
        sums = [sum(parse_number(cell or "0") for cell in row) for row in body]
    except ValueError:
        return False
    return all(total == 0 or 0.99 < total < 1.01 for total in sums)


def _is_edge(row: Row, roles: dict[str, list[int]]) -> bool:
    value = roles.get("probability") or roles.get("weight")
    ends = row[roles["source"][0]] and row[roles["target"][0]]
    return bool(value and ends and is_number(row[value[0]]))


def unnamed_header(head: Head, options: Options) -> Header | None:
    """For a table without known headings: source, target and any probability, in that order."""
    rows = [(n, row) for n, row in head if not is_comment(row[0]) and sum(map(bool, row)) > 1]
    while len(rows) > 2 and _is_title(rows[0][1], rows[-1][1]):
        del rows[0]
    if rows and rows[0][1][:3] == ["", "0", "1"] and not is_entry(rows[-1][1][1]):
        rows, indexed = rows[1:], True  # pandas has numbered the rows and the columns
    else:
        indexed = _has_index([row for _, row in rows])
    columns = sorted({i for _, row in rows for i, cell in enumerate(row) if cell and i >= indexed})
    lone = [row for n, row in head if rows and n > rows[0][0] and sum(map(bool, row)) == 1]
    if options.layout is None and (len(columns) not in (2, 3) or any(map(is_number, chain(*lone)))):
        return None
    if len(columns) not in (2, 3):
        columns = [indexed + i for i in range(3)]
    cells = [[row[i] if i < len(row) else "" for i in columns] for _, row in rows]
    headed = _is_headed(cells)
    headings, body = (cells[0], cells[1:]) if headed else ([], cells)
    # Among numbers alone, an empty column may be that of a matrix's state, with its zeros left out.
    spaced = columns and columns[-1] >= indexed + len(columns) and not headed
    if options.layout is None and (
        not _lists_moves(headings, body) or (spaced and all(is_entry(row[1]) for row in body))
    ):
        return None
    if not body:
        raise MarkovGamesError("the table has no moves")
    names = dict(zip(columns, headings or ["from", "to", "probability"]))
    value = meaning(headings[2]) if headings[2:] else None
    kinds = ("source", "target", value if value in ("weight", "rate") else "probability")
    roles = {role: [i] for role, i in zip(kinds, columns)}
    row = [names.get(i, "") for i in range(columns[-1] + 1)]
    natural = _is_natural(headings, body, options)
    is_no_matrix = natural and (len(body) > 4 or not any(map(is_number, chain(*body))))
    return Header(row, roles, rows[headed][0], body, natural, is_no_matrix)


def _is_title(row: Row, move: Row) -> bool:
    return row[0][:1].isalpha() and used_width(row) < used_width(move) and row[0] != move[0]


def _is_headed(cells: list[Row]) -> bool:
    if not cells or not cells[0][0] or not cells[0][-1] or is_number(cells[0][-1]):
        return False
    later = {cell for row in cells[1:] for cell in row}
    return len(cells[0]) == 3 or (len(cells) > 1 and later.isdisjoint(cells[0]))


def _has_index(rows: list[Row]) -> bool:
    """Whether there are three headings and, before them, a column that numbers the rows."""
    headed = len(rows) > 1 and used_width(rows[0]) == 4 and not is_number(rows[0][3])
    return headed and is_index(rows[0][0], [row[0] for row in rows[1:]])


def _lists_moves(headings: Row, body: list[Row]) -> bool:
    """Whether each row has two states, and a number if there is a third cell."""
    if not body or not all(all(row) and all(map(is_number, row[2:])) for row in body):
        return False
    ends = [cell for row in body for cell in row[:2]]
    fractional = any(is_entry(cell) and not _WHOLE.fullmatch(cell) for cell in ends)
    # A row with the only name among the targets, or among all the states, may head a matrix.
    named = [i for i, cell in enumerate(ends) if not is_number(cell)]
    named_first = named == [0] or (len(body) > 1 and 1 in named and 3 not in named)
    heads_matrix = named_first and not headings and len({row[0] for row in body}) == len(body)
    return not (fractional or heads_matrix or set(headings[1:]) & {row[0] for row in body})


def names_a_value(heading: str) -> bool:
    return meaning(heading) in VALUES or heading in ("n", "w", "value")


def _is_natural(headings: Row, body: list[Row], options: Options) -> bool:
    """Whether the rows make sense as moves. It takes more where they have a matrix's shape too."""
    sources, targets = ({row[i] for row in body} for i in (0, 1))
    width = len(body[0])
    valued = any(map(names_a_value, headings[2:]))
    if sources.isdisjoint(targets) and len(sources) > 1:
        return valued  # every move would end the game, as it would in a log
    if not all(map(is_entry, targets)):
        may_be_matrix = len(body) <= 5 and any(all(map(is_number, row)) for row in body)
        return width == 3 or (len(body) > 1 and (_is_connected(body) or not may_be_matrix))
    if (width == 2 and not options.normalize) or (len(body) < 2 and not headings):
        return False
    if not options.normalize and not all(_WHOLE.fullmatch(row[-1]) for row in body):
        return True  # the sums will show
    if headings:  # above a square, they are rather states
        return len(body) > width or valued
    labels_above = len(set(body[0])) == width and _WHOLE.fullmatch(body[0][-1])
    if len(body) > width + bool(labels_above):
        return True
    states, moving = sources | targets, {row[0] for row in body if row[0] != row[1]}
    counting = any(states == set(map(str, range(i, i + len(states)))) for i in (0, 1))
    repeats = len({(row[0], row[1]) for row in body}) < len(body)
    shaped = moving < states or len(states) + repeats < len(body)  # an ending, or few states
    possible = all(row[2:] != ["0"] for row in body)
    return possible and _is_connected(body) and (counting or (width == 3 and shaped))


def _is_connected(moves: list[Row]) -> bool:
    reached = set(moves[0][:2])
    for _ in moves:
        reached.update(*(move[:2] for move in moves if not reached.isdisjoint(move[:2])))
    return all(move[0] in reached for move in moves)
