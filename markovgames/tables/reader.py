"""Reading a sheet: as an edge list, a matrix or observations, whichever it is."""

from itertools import islice

from markovgames.errors import MarkovGamesError
from markovgames.tables import edge_list, matrix_table, sequences
from markovgames.tables.blocks import block_of
from markovgames.tables.edge_header import Head, named_header, unnamed_header
from markovgames.tables.edges import Edges
from markovgames.tables.layouts import Outline, layout_reading
from markovgames.tables.lines import require_one_table, table_lines
from markovgames.tables.matrix import Matrix
from markovgames.tables.observations import resemblance
from markovgames.tables.options import Options
from markovgames.tables.readings import Doubt, Reading
from markovgames.tables.sequences import Sequences
from markovgames.tables.sheet import HEAD, Sheet


def read_sheet(sheet: Sheet, options: Options) -> Edges | Matrix | Sequences:
    """What the sheet holds, if the options leave no doubt. Call it by way of `the_one_reading`."""
    if options.sequences:
        return sequences.read(sheet, options)
    head = list(islice(sheet.filled(options.skip), HEAD))
    if options.layout in (None, "edges") and (header := named_header(head, options)):
        return edge_list.read(sheet, header, options)
    if options.layout is None:
        raise _which_layout(sheet, head, options)
    if options.layout == "edges":
        header = unnamed_header(head, options)
        assert header is not None
        return edge_list.read(sheet, header, options)
    lines = table_lines(sheet, options)
    try:
        return matrix_table.read(sheet, block_of(sheet, lines, options.layout), options)
    except Doubt:
        raise
    except MarkovGamesError:
        require_one_table(sheet, lines)
        raise


def _which_layout(sheet: Sheet, head: Head, options: Options) -> MarkovGamesError:
    """The layouts that a table may have, if its headings do not say that it lists moves."""
    header = unnamed_header(head, options)
    readings = [layout_reading("edges", header.natural)] if header else []
    if not (header and header.is_no_matrix):
        outline = Outline(sheet, table_lines(sheet, options))
        readings = outline.readings() + readings or [
            layout_reading(outline.likeliest, natural=False)
        ]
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
