"""Reading a sheet: as an edge list, a matrix or observations, whichever it is."""

from functools import cache, partial

from markovgames.errors import MarkovGamesError
from markovgames.tables import edge_list, matrix_table, sequences
from markovgames.tables.edge_header import Header, named_header, unnamed_header
from markovgames.tables.edges import Edges
from markovgames.tables.layouts import Outline, layout_reading
from markovgames.tables.lines import require_one_table
from markovgames.tables.matrix import Matrix
from markovgames.tables.observations import resemblance
from markovgames.tables.options import Options
from markovgames.tables.readings import Doubt, Reading
from markovgames.tables.sequences import Sequences
from markovgames.tables.sheet import Head, Sheet


class SheetReader:
    """Reads one sheet with any options. Its cells are looked at once for all the readings."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._head = cache(sheet.head)  # these two take the number of rows to skip
        self._outline = cache(partial(Outline, sheet))

    def read(self, options: Options) -> Edges | Matrix | Sequences:
        """What it holds, if the options leave no doubt. Call it by way of `the_one_reading`."""
        sheet = self._sheet
        if options.sequences:
            return sequences.read(sheet, options)
        if options.layout not in (None, "edges"):
            return self._matrix(options)
        head = self._head(options.skip)
        if header := named_header(head, options):
            return edge_list.read(sheet, header, options)
        header = unnamed_header(head, options)
        if header and options.layout:
            return edge_list.read(sheet, header, options)
        readings = [layout_reading("edges", header.natural)] if header else []
        if not (header and header.is_no_matrix):
            outline = self._outline(options.skip)
            readings = outline.readings() + readings
            readings = readings or [layout_reading(outline.likeliest, natural=False)]
        raise _which_layout(sheet, head, header, readings, options)

    def _matrix(self, options: Options) -> Matrix:
        outline = self._outline(options.skip)
        try:
            return matrix_table.read(self._sheet, outline.block(options.layout), options)
        except Doubt:
            raise
        except MarkovGamesError:
            require_one_table(self._sheet, outline.lines)
            raise


def _which_layout(
    sheet: Sheet, head: Head, header: Header | None, readings: list[Reading], options: Options
) -> Doubt:
    """For a table whose headings do not say that it lists moves, given the layouts it may have."""
    settings = {"sequences": True} | ({"normalize": False} if options.normalize else {})
    observed = Reading("it lists what was observed", settings, natural=False)
    if looks := resemblance([row for _, row in head]):
        if options.normalize or (header and header.value is None):  # no sums could confirm it
            readings = [each._replace(natural=False) for each in readings]
        return Doubt(f"the table looks like {looks}", observed, *readings)
    if natural := [each for each in readings if each.natural]:
        return Doubt(f"{sheet.place(head[0][0])}: the table has more than one reading", *natural)
    if header and not header.is_one_way:
        return Doubt("the table may list moves, but has no headings to say so", *readings)
    sign = "no row has the label of a column, so nearly every state ends the game in one move"
    layouts = [each.settings["layout"] for each in readings]
    if layouts in (["columns"], ["none"]):
        sign = "it is not clear which cells are labels"
    elif not header and "rows" in layouts:
        sign = f"the headings look like probabilities or counts, and {sign}"
    return Doubt(sign, *readings, *[observed] * bool(header))
