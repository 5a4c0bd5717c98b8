"""Tables in text files and workbooks, as chains."""

from dataclasses import replace

from markovgames.chains.chain import Chain
from markovgames.chains.doubts import MovesInDoubt, TimesInDoubt
from markovgames.chains.from_edges import from_edges
from markovgames.chains.matrices.advice import misgiving
from markovgames.chains.matrices.alignment import aligned
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.matrices.sequences import from_observations
from markovgames.chains.matrices.transitions import chain_of, is_same
from markovgames.errors import printable
from markovgames.formats.edge_list_writer import quoted, slips
from markovgames.formats.file_chain import FileChain
from markovgames.formats.source import Source
from markovgames.tables.edges import Edges
from markovgames.tables.matrix import Matrix
from markovgames.tables.options import Options
from markovgames.tables.reader import SheetReader
from markovgames.tables.readings import AmbiguityError, Reading, the_one_reading
from markovgames.tables.sequences import Sequences
from markovgames.tables.sheet import Delimited, Sheet


def read(source: Source, options: Options) -> Chain:
    if not source.is_archive:
        sheet = Delimited(source.text, options)
        if sheet.may_be_export and not (options.sequences or options.normalize or options.leak):
            return _as_exported(source, sheet, options)
        return from_sheet(sheet, options)
    from markovgames.formats.workbook import open_sheet

    return from_sheet(open_sheet(source, options), options)


def from_sheet(sheet: Sheet, options: Options) -> Chain:
    reader = SheetReader(sheet)
    return the_one_reading(lambda each: as_chain(reader.read(each), each), options, is_same)


def _as_exported(source: Source, sheet: Sheet, options: Options) -> Chain:
    """What was exported must open, though a typed table can have the same bytes and mean otherwise.

    So it is read as `write` means it, and a doubt is kept for the questions that it bears on.
    """
    try:
        return from_sheet(sheet, options)
    except AmbiguityError as error:
        written = [each.settings for each in error.readings if _is_as_written(each)]
        if not written:
            raise
        doubtful = error
    trial = options.changed(written[0])
    chain = _as_exported(source, sheet, trial)
    if chain.choices or chain.unusable:  # no export has those
        raise doubtful
    options.account |= trial.account
    headings = list(trial.roles.keys() - options.roles.keys())
    endings = [] if headings else slips(chain, chain.states)
    names = headings or endings
    # Only `write` quotes a name for a space or a dash in it, and leaves `from` and `to` bare.
    if names and all(quoted(e) != e and "," not in e and quoted(e) in source.text for e in names):
        return chain
    options.account["in doubt"] = str(doubtful)
    reason = f"{printable(str(source.path))}: {doubtful}"
    if any("duration" in each.roles for each in doubtful.readings):
        return replace(chain, duration=TimesInDoubt(reason))
    doubt = MovesInDoubt(reason, tuple(map(chain.index, endings)))
    return replace(chain, doubts=(doubt, *chain.doubts))


def _is_as_written(reading: Reading) -> bool:
    return reading.settings.get("names") == "exact" or "reward" in reading.roles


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
