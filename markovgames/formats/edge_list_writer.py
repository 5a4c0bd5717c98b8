"""Writing an edge list, as CSV or TSV."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.validation import stuck
from markovgames.errors import show
from markovgames.files import text_cell
from markovgames.formats import spelling
from markovgames.formats.writing import Writing
from markovgames.tables.headings import hint, meaning
from markovgames.tables.names import ERRORS, distinct_states, state_name
from markovgames.tables.options import Options, option
from markovgames.tables.twins import one_spelling


def write(chain: Chain, writing: Writing) -> None:
    """An ending is a state without rows. A state's reward is paid on each of its moves."""
    if chain.choices:
        raise writing.cannot_hold("a player's choices")
    for trap in stuck(chain, ~chain.terminal)[:1]:
        name = show(chain.states[trap])
        raise writing.cannot_hold(f"that state {name} loops for ever without ending the game")
    if chain.continuous and chain.state_rewards:
        raise writing.cannot_hold("a reward that is paid per unit of time")
    rewards = spelling.rewards_by_edge(chain)
    for name, amounts in rewards.items():
        if not _can_head_a_reward(name, amounts, chain.continuous):
            raise writing.cannot_hold(f"a reward named {show(name)}")
    names = [text_cell(name) for name in spelling.state_texts(chain, writing)]
    for name in names:
        if not _can_name_a_state(name):
            raise writing.cannot_hold(f"a state named {show(name)}")
    if len(distinct_states(names)[1]) < len(names):
        raise writing.cannot_hold("states whose names differ only in how they are written")
    if chain.start is not None:
        writing.leaves_out(f"the start, {show(chain.start)}")
    if chain.labels:
        writing.leaves_out("the labels")
    if chain.payoff or chain.seat_payoffs:
        writing.leaves_out("the payoffs")
    columns = {"rate" if chain.continuous else "probability": spelling.chances(chain)}
    if chain.continuous:
        writing.remarks.append(f"this file holds rates, so read it with {option('rates', True)}")
    elif chain.duration is not None:
        columns["duration"] = chain.duration.tolist()
    elif "duration" in map(hint, rewards):  # so that a reward such as `hours` is taken for none
        columns["duration"] = [1] * len(chain.indices)
    columns |= rewards
    encoding = "utf-8" if "".join([*names, *columns]).isascii() else "utf-8-sig"  # for Excel
    writing.save({writing.path: _lines(chain, names, columns, writing)}, encoding)


def _can_head_a_reward(name: object, amounts: list[spelling.Number], continuous: bool) -> bool:
    """Whether a reader would take the column for a reward of just this name."""
    if not isinstance(name, str) or name in ("", "probability") or name != name.strip():
        return False
    reserved = ("source", "target", "duration", "action", "rate" if continuous else "")
    return meaning(name) not in reserved and not (hint(name) == "done" and {*amounts} <= {0, 1})


def _can_name_a_state(name: str) -> bool:
    """Whether a reader would take the cell for a state of just this name."""
    is_unwrapped = state_name(name) != state_name(name + " ")[:-1]  # as ="01" is
    has_unseen = re.search("[\0\r\ufeff\u200b]", name)
    return bool(name.strip()) and not (name in ERRORS or is_unwrapped or has_unseen)


def _lines(
    chain: Chain, names: list[str], columns: dict[str, list[spelling.Number]], writing: Writing
) -> Iterator[str]:
    delimiter = "\t" if writing.format == "tsv" else ","
    cells = list(map(quoted, names))
    yield delimiter.join(["from", "to", *map(quoted, map(text_cell, columns))]) + "\n"
    texts = [spelling.texts(values, writing.decimals) for values in columns.values()]
    sources = map(cells.__getitem__, csr.row_of_each(chain.indptr).tolist())
    targets = map(cells.__getitem__, chain.indices.tolist())
    for row in zip(sources, targets, *texts):
        yield delimiter.join(row) + "\n"
    mentioned = np.diff(chain.indptr) > 0
    if not slips(chain, names):
        mentioned[chain.indices] = True
    loop = ["0" if chain.continuous else "1", *["0"] * (len(texts) - 1)]
    for lone in np.flatnonzero(~mentioned).tolist():
        yield delimiter.join([cells[lone], cells[lone], *loop]) + "\n"


def slips(chain: Chain, names: Sequence[str]) -> list[str]:
    """The endings that would pass for a slip in another's name, unless they have a row."""
    moves = csr.row_of_each(chain.indptr), chain.indices
    return list(one_spelling(names, *moves, Options(names="alike"), counted=False))


def quoted(name: str) -> str:
    """Quotes every name that some spreadsheet might split, or a reader trim or skip."""
    return name if re.fullmatch(r"-?[^\W_][\w.]*", name) else '"' + name.replace('"', '""') + '"'
