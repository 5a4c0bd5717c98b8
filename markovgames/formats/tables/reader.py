"""Tables, in text or in a workbook: telling an edge list from a matrix and from a log."""

from itertools import islice

from markovgames.chains.chain import Chain
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.formats.options import Options, option
from markovgames.formats.source import Source
from markovgames.formats.tables import edge_list, matrix, sequences
from markovgames.formats.tables.edge_header import named_header, three_columns
from markovgames.formats.tables.observations import resemblance
from markovgames.formats.tables.sheet import HEAD, Delimited, Sheet


def read(source: Source, options: Options) -> Chain:
    if not source.is_archive:
        return read_sheet(Delimited(source.text, options), options)
    from markovgames.formats.tables.workbook import open_sheet

    return read_sheet(open_sheet(source, options), options)


def read_sheet(sheet: Sheet, options: Options) -> Chain:
    if options.sequences:
        return sequences.read(sheet, options)
    head = list(islice(sheet.filled(options.skip), HEAD))
    may_list_edges = options.layout in (None, "edges")
    if may_list_edges and (header := named_header(head, options)):
        return edge_list.read(sheet, header, options)
    header = three_columns(head, options) if may_list_edges else None
    observations = "" if options.layout else resemblance([row for _, row in head])
    try:
        chain = edge_list.read(sheet, header, options) if header else matrix.read(sheet, options)
        # A log has numbers that could be weights, so their sums confirm nothing.
        doubtful = options.remarks or (header and chain.normalize and "log" in observations)
        if not (observations and doubtful):
            return chain
    except MarkovGamesError as error:
        if not observations or isinstance(error, LimitError):
            raise
    options.remarks.clear()
    raise MarkovGamesError(
        f"this looks like {observations}; to count its moves, give {option('sequences', True)}; "
        f"if it is an edge list or a matrix, give {option('layout')}"
    )
