"""The sanity check of a table in a file, worded with the options that settle a layout."""

import contextlib
from collections.abc import Iterator, Sequence

from markovgames.arrays import Indices
from markovgames.chains.matrices.sanity import ending_at_once
from markovgames.errors import MarkovGamesError, show
from markovgames.formats.options import Options, option
from markovgames.rules.states import State


@contextlib.contextmanager
def plausible(
    states: Sequence[State],
    sources: Indices,
    targets: Indices,
    layout: str,
    options: Options,
    headless: bool = False,
) -> Iterator[None]:
    """Guards the making of a chain from these moves, in a layout that was only guessed.

    If nearly every state would end the game at once, that is a warning, and it is the likelier
    cause of any error in the block. If `headless`, the header may be a row of entries too.
    """
    edge = ending_at_once(len(states), sources, targets, fewest=1 if headless else 2)
    if options.layout or edge is None:
        yield
        return
    if headless:
        other = f"the first row is a state's too, give {option('layout', 'rows')}"
    else:
        other = f"the table lists what was observed, give {option('sequences', True)}"
    concern = (
        f"read as {options.account['layout']}, nearly every state ends the game in one move, as "
        f"{show(states[sources[edge]], 40)} does in {show(states[targets[edge]], 40)}; if that is "
        f"right, give {option('layout', layout)}; if {other}"
    )
    try:
        yield
    except MarkovGamesError as error:
        fault = str(error).partition(";")[0]  # its advice would be for the wrong table
        raise MarkovGamesError(f"{concern}. As it is read, {fault}") from None
    options.remarks.append(concern)
