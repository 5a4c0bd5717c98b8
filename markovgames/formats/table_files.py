"""Tables in text files and workbooks, as chains."""

from markovgames.chains.chain import Chain
from markovgames.chains.from_edges import from_edges
from markovgames.chains.matrices.advice import misgiving
from markovgames.chains.matrices.alignment import aligned
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.matrices.sequences import from_observations
from markovgames.chains.matrices.transitions import chain_of, is_same
from markovgames.formats.file_chain import FileChain
from markovgames.formats.source import Source
from markovgames.tables.edges import Edges
from markovgames.tables.matrix import Matrix
from markovgames.tables.options import Options
from markovgames.tables.reader import read_sheet
from markovgames.tables.readings import the_one_reading
from markovgames.tables.sequences import Sequences
from markovgames.tables.sheet import Delimited, Sheet


def read(source: Source, options: Options) -> Chain:
    if not source.is_archive:
        return from_sheet(Delimited(source.text, options), options)
    from markovgames.formats.workbook import open_sheet

    return from_sheet(open_sheet(source, options), options)


def from_sheet(sheet: Sheet, options: Options) -> Chain:
    return the_one_reading(lambda each: as_chain(read_sheet(sheet, each), each), options, is_same)


def as_chain(table: Edges | Matrix | Sequences, options: Options) -> Chain:
    if isinstance(table, Sequences):
        return from_observations(FileChain, table, options.leak)
    if isinstance(table, Edges):
        meaning = Meaning.in_file(options, table.called)
        chain = from_edges(FileChain, table, meaning)
    else:
        meaning = Meaning.in_file(options, matrix=True)
        found = aligned(table, options.states)
        chain = chain_of(FileChain, found, meaning, options.transpose)
    if not meaning.called and (remark := misgiving(chain, meaning)):
        options.remarks.append(remark)
    return chain
