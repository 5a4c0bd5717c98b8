"""Reading an edge list: a row for each move."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain as concatenated
from itertools import count, islice

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.chains.chain import Chain
from markovgames.chains.matrices.labels import TOTALS
from markovgames.chains.matrices.sanity import misspellings
from markovgames.errors import MarkovGamesError, show
from markovgames.formats.assemble import Edges
from markovgames.formats.cells import Column, is_number
from markovgames.formats.headings import VALUES, only, words_of
from markovgames.formats.names import (
    ERRORS,
    NameColumn,
    distinct_states,
    require_no_error_value,
    state_name,
)
from markovgames.formats.options import Options, option
from markovgames.formats.tables import sanity
from markovgames.formats.tables.edge_header import Header
from markovgames.formats.tables.sheet import BATCH, Row, Sheet, is_comment, may_hold_comment
from markovgames.numbers.column import Where
from markovgames.progress import Progress

_RATE_WORDS = {"rate", "rates", "intensity", "lambda", "hazard"}
_OTHER_SEPARATOR = re.compile(r"[^,;\t|]+[,;\t|][^,;\t|]+[,;\t|] ?[\d.,/%]+|\S+ +\S+ +[01][.,/]\d+")


def read(sheet: Sheet, header: Header, options: Options) -> Chain:
    if options.transpose:
        raise MarkovGamesError(f"this is an edge list, so reverse it with {option('columns')}")
    sheet.unmerge(header.first_row)
    reader = _Reader(sheet, header, options)
    rows, start = islice(sheet.rows(), header.first_row, None), header.first_row
    with Progress("Reading moves") as progress:
        while batch := list(islice(rows, BATCH)):
            reader.add(batch, start)
            progress.update(start := start + len(batch))
    edges = reader.edges()
    if not header.guessed:
        return reader.chain(edges)
    with sanity.plausible(edges.states, edges.sources, edges.targets, "edges", options):
        return reader.chain(edges)


class _Reader:
    """Takes a batch a column at a time, and looks at single rows only where one is unusual."""

    def __init__(self, sheet: Sheet, header: Header, options: Options) -> None:
        self.sheet, self.options = sheet, options
        self.headings = [state_name(heading) for heading in header.headings]
        self.roles = header.roles
        self.source, self.target = self._column("source"), self._column("target")
        self.action = self._column("action") if "action" in self.roles else None
        taken = (self.source, self.target, self.action)
        others = [i for i, heading in enumerate(self.headings) if heading and i not in taken]
        self.value = self._value_column(others)
        heading = "" if self.value is None else self.headings[self.value]
        self.percent = bool(re.search("%|percent|pct", heading, re.IGNORECASE))
        are_rates = not self.percent and not _RATE_WORDS.isdisjoint(words_of(heading))
        are_weights = self.value in self.roles.get("weight", ())
        self.meaning = options.meaning("weights" if are_weights else "rates" if are_rates else "")
        self.percent &= not self.meaning.normalize and self.value not in sheet.percent_columns
        self.weights = Column(sheet.notation, missing=True)
        self.extras = self._extra_columns([i for i in others if i != self.value])
        self.unusable: dict[str, str] = {}
        self.actions: dict[str, int] = defaultdict(count().__next__)
        self.ends = NameColumn()  # source and target by turns
        self.choices: list[Indices] = []
        self.rows: list[Indices] = []
        self.note: int | None = None  # the row of the first footnote
        self.comments: dict[str, int] = {}  # rows by their first cell
        self.headers: list[int] = []  # the rows in which the header is repeated
        self.blanks: dict[str, int] = {}  # rows without a probability, by their source

    def _column(self, role: str) -> int:
        headings = [self.headings[column] for column in self.roles[role]]
        return self.roles[role][headings.index(only(role, headings))]

    def _value_column(self, others: list[int]) -> int | None:
        for role in VALUES[::-1] if self.options.rates else VALUES:
            if role in self.roles:
                return self._column(role)
        others = [i for i in others if i not in self.roles.get("duration", ())]
        if len(others) > 1 or not (others or self.options.normalize):
            raise MarkovGamesError(
                f"the edge list has no column named probability, weight or count; name one with "
                f"{option('columns')} or, if each row counts once, keep only from and to and "
                f"give {option('normalize', True)}"
            )
        return others[0] if others else None

    def _extra_columns(self, others: list[int]) -> dict[str, tuple[int, Column]]:
        duration = self._column("duration") if "duration" in self.roles else None
        extras: dict[str, tuple[int, Column]] = {}
        for i in others:
            name = "duration" if i == duration else self.headings[i]
            if name in extras:
                raise MarkovGamesError(f"two columns have the heading {show(name)}")
            extras[name] = i, Column(self.sheet.notation, blank="1" if i == duration else "0")
        return extras

    def add(self, batch: list[Row], start: int) -> None:
        rows = np.arange(start, start + len(batch))
        if not all(batch):
            rows, batch = rows[list(map(bool, batch))], list(filter(None, batch))
        columns = self._regular(batch)
        if columns is None:
            kept = [
                (n, move) for n, row in zip(rows.tolist(), batch) if (move := self._move(n, row))
            ]
            if not kept:
                return
            rows, columns = np.array([n for n, _ in kept]), list(zip(*(move for _, move in kept)))
        ends = [""] * (2 * len(rows))
        ends[::2], ends[1::2] = columns[self.source], columns[self.target]
        self.ends.extend(ends)
        self.rows.append(rows)
        if self.action is not None:
            actions = map(self.actions.__getitem__, columns[self.action])
            self.choices.append(np.fromiter(actions, csr.INDEX, len(rows)))
        values = ["1"] * len(rows) if self.value is None else columns[self.value]
        if self.percent:
            values = [cell + "%" if cell[-1:].isdigit() else cell for cell in values]
        self.weights.extend(values, self._where(rows, self.value))
        for name, (column, numbers) in list(self.extras.items()):
            try:
                numbers.extend(columns[column], self._where(rows, column))
            except MarkovGamesError as error:
                if name == "duration":
                    raise
                if name.casefold() == "type" and "Undirected" in columns[column]:  # as Gephi has it
                    self.options.remarks.append(
                        "the column 'Type' calls edges undirected, but each row is read as a move "
                        "one way; add a row for each way back"
                    )
                self.unusable[name] = f"the column {show(name)} is no reward: {error}"
                del self.extras[name]

    def _where(self, rows: Indices, column: int | None) -> Where:
        return lambda i: self.sheet.place(int(rows[i]), column)

    def _regular(self, batch: list[Row]) -> list[Sequence[str]] | None:
        """The trimmed columns, if every row of the batch is plainly a move."""
        batch_widths, width = set(map(len, batch)), len(self.headings)
        if self.note is not None or len(batch_widths) != 1 or min(batch_widths) < width:
            return None
        cells, width = list(concatenated.from_iterable(batch)), len(batch[0])
        if (joined := "".join(cells)).split(maxsplit=1) != [joined]:
            cells = list(map(str.strip, cells))
        columns: list[Sequence[str]] = [cells[i::width] for i in range(width)]
        needed = [columns[i] for i in (self.source, self.target, self.value) if i is not None]
        usual = (
            all(map(all, needed))
            and not any(map(any, columns[self._width :]))
            and self.headings[self.source] not in columns[self.source]
            and not may_hold_comment(columns[0])
        )
        return columns if usual else None

    @property
    def _width(self) -> int:
        return max(i for i, heading in enumerate(self.headings) if heading) + 1

    def _move(self, number: int, row: Row) -> Row | None:
        """The row as a move, or None if it is empty, a comment, a total or the header again."""
        width = len(self.headings)
        cells = [cell.strip() for cell in row] + [""] * (width - len(row))
        filled = [cell for cell in cells if cell]
        source, target = cells[self.source], cells[self.target]
        value = "1" if self.value is None else cells[self.value]
        if not filled:
            return None
        if is_comment(filled[0]) or (filled[0][0] == "#" and not is_number(value)):
            self.comments.setdefault(source, number)
            return None
        if not (source and target):
            if len(filled) == 1 and not _OTHER_SEPARATOR.fullmatch(filled[0][:1000]):
                self.note = number if self.note is None else self.note
                return None
            if TOTALS.fullmatch(filled[0]):
                return None
            missing = "target" if source else "source"
            raise MarkovGamesError(
                f"{self.sheet.place(number)}: the move has no {missing}; every row needs "
                "both states, and the same separator as the header"
            )
        if state_name(source) == self.headings[self.source] and not is_number(value):
            self.headers.append(number)
            return None
        if self.note is not None and not value:
            return None
        if self.note is not None:
            raise MarkovGamesError(
                f"{self.sheet.place(self.note)}: a row among the moves has only one cell; "
                "complete it, or begin it with '# ' if it is a comment"
            )
        if not self.headings[-1] or len(cells) > width:
            self._require_nothing_beyond(number, cells)
        if not value:
            self.blanks.setdefault(source, number)
        return cells[:width]

    def _require_nothing_beyond(self, number: int, cells: Row) -> None:
        beyond = next((cell for cell in cells[self._width :] if cell), "")
        if beyond and not beyond.startswith("#"):
            raise MarkovGamesError(
                f"{self.sheet.place(number)}: {show(beyond, 40)} stands under no heading; "
                "a name or a number that holds the separator needs quotation marks"
            )

    def _remark_on(self, edges: Edges, rows: Indices) -> None:
        for name in sorted(ERRORS.intersection(edges.states)):
            number = edges.states.index(name)
            edge = int(np.argmax((edges.sources == number) | (edges.targets == number)))
            require_no_error_value(name, edges.place(edge))
        self.options.remarks.extend(misspellings(edges.states, edges.sources, edges.targets))
        for header in self.headers[:1]:
            pairs = edges.sources.astype(np.int64) << 32 | edges.targets
            if np.isin(pairs[rows > header], pairs[rows < header]).any():
                self.options.remarks.append(
                    f"{self.sheet.place(header)}: a second table seems to begin, and its moves "
                    "are added to those of the first; if it is another model, keep only one"
                )
        for name in () if "duration" in self.extras else self.extras:
            if re.fullmatch(r"time\b.*", name, re.IGNORECASE):
                self.options.remarks.append(
                    f"the column {show(name)} is read as a reward; "
                    "name it duration if it is how long a move takes"
                )

    def edges(self) -> Edges:
        if not self.rows:
            raise MarkovGamesError("the table has no moves")
        ends, cells = self.ends.finish()
        codes, states = distinct_states(cells)
        numbers = dict(zip(cells, codes.tolist())) if self.comments or self.blanks else {}
        for source, row in self.comments.items():
            if source in numbers and source.startswith(("#", "/", "-", "=")):
                raise MarkovGamesError(
                    f"{self.sheet.place(row)}: this may be a comment or a move of the state "
                    f"{show(source)}; put the state's name in quotation marks"
                )
        ends, rows = codes[ends], np.concatenate(self.rows)
        edges = Edges(
            tuple(states),
            ends[::2],
            ends[1::2],
            self.weights.finish(),
            lambda edge: self.sheet.place(int(rows[edge])),
            {name: column.finish() for name, (_, column) in self.extras.items()},
        )
        self._remark_on(edges, rows)
        totals = np.bincount(edges.sources, np.nan_to_num(edges.weights.floats), len(states))
        if (
            self.percent
            and np.allclose(totals[totals > 0], 0.01, 1e-9, 0)
            and not self.options.leak
        ):
            # Under a heading with a %, the cells were shares all the same.
            self.meaning = self.options.meaning("weights")
        # Actions whose rows sum to 1 together only name the outcomes.
        unit = 100 if np.allclose(totals[totals > 1.5], 100) and totals.max() > 1.5 else 1
        has_choices = (self.meaning.normalize and not self.percent) or totals.max() > 1.5 * unit
        if len(self.actions) > 1 and has_choices and not self.meaning.rates:
            edges.action = np.concatenate(self.choices)
            edges.action_names = list(map(state_name, self.actions))
        for source, row in self.blanks.items():
            if not totals[numbers[source]]:
                raise MarkovGamesError(
                    f"{self.sheet.place(row, self.value)}: no move of state "
                    f"{show(state_name(source))} has a probability; write 0 if none can happen"
                )
        self._give_account()
        return edges

    def _give_account(self) -> None:
        roles = {self.source: "source", self.target: "target", self.action: "action"}
        weight = "weight" if self.meaning.normalize else "probability"
        roles |= {self.value: "rate" if self.meaning.rates else weight}
        for name, (column, _) in self.extras.items():
            roles[column] = "duration" if name == "duration" else "reward"
        self.options.account["layout"] = f"an edge list of {sum(map(len, self.rows)):,} rows"
        self.options.describe_columns(self.headings, roles)

    def chain(self, edges: Edges) -> Chain:
        raw = replace(edges.unchecked(), unusable=self.unusable)
        if raw.choices and any(name.casefold() == "player" for name in self.extras):
            raise MarkovGamesError(
                "a table holds one player's choices; use JSON for a player column"
            )
        return edges.checked(raw, self.meaning, self.options.remarks)
