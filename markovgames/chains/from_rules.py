"""From rules to a checked `Chain`."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from markovgames.arrays import kernels
from markovgames.chains.chain import Chain
from markovgames.chains.validation import validated
from markovgames.errors import MarkovGamesError, show
from markovgames.progress import Progress
from markovgames.rules.states import State, is_hashable
from markovgames.spaces.endings import payoffs
from markovgames.spaces.exploration import SMALL, Exploration
from markovgames.spaces.plain import PlainExplorer, Stop

if TYPE_CHECKING:
    from markovgames.rules.game import Game

# Tracing is tried once the states found would take plain Python this many seconds,
WORTH_LOADING, WORTH_TRACING = 0.5, 0.02  # before Numba has been loaded, and after
LEAST_STATES = 1000


def explore_rules(
    game: "Game", starts: Sequence[State], stop: Stop = None, *, pays: bool, trace: bool = True
) -> Chain:
    """The states that the rules reach from `starts`, which are numbered first.

    States for which `stop` is true count as terminal, so a chain made with `stop` serves only
    questions that end there. `pays` is whether the game has a `payoff` of its own.
    """
    for start in starts:
        if start is None:
            name = type(game).__name__
            raise MarkovGamesError(f"{name} has no start: define one, or pass start=")
        if not is_hashable(start):
            raise MarkovGamesError(f"the start, {show(start)}, is not hashable")
    with kernels.without_collection():
        with Progress("exploring states") as progress:
            chain, how = _search(PlainExplorer(game, starts, stop), progress, trace)
        paid = payoffs(game, chain, stop is not None) if pays else {}
    return replace(chain, start=starts[0], exploration=how, **paid)


def _search(plain: PlainExplorer, progress: Progress, trace: bool) -> tuple[Chain, Exploration]:
    how = Exploration(reason=SMALL if trace else "tracing is switched off")
    if trace and math.inf > kernels.COMPILE_FROM:
        plain.run(progress, lambda: _is_large(plain))
        if not plain.finished:
            from markovgames.spaces.pacing import try_tracing  # a small game never loads it

            chain, how = try_tracing(plain, progress)
            if chain is not None:
                return chain, how
    plain.run(progress)
    return validated(plain.chain()), how


def _is_large(plain: PlainExplorer) -> bool:
    found, worth = len(plain.states), WORTH_TRACING if "numba" in sys.modules else WORTH_LOADING
    return found >= LEAST_STATES and found * plain.seconds_per_state >= worth
