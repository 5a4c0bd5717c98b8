"""From rules to a checked `Chain`."""

from collections.abc import Sequence
from dataclasses import replace

from markovgames.arrays import kernels
from markovgames.chains.chain import Chain
from markovgames.chains.payoffs import payoffs
from markovgames.chains.plain import PlainExplorer, Stop
from markovgames.chains.validation import validated
from markovgames.errors import MarkovGamesError, show
from markovgames.progress import Progress
from markovgames.rules.game import Game, has_payoff
from markovgames.rules.states import State, is_hashable
from markovgames.spaces.exploration import SMALL, Exploration


def explore_rules(
    game: Game,
    starts: Sequence[State],
    stop: Stop = None,
    *,
    trace: bool = True,
    expand: int | None = None,
    seats: int = 2,
) -> Chain:
    """The states that the rules reach from `starts`, which are numbered first.

    States for which `stop` is true count as terminal, so a chain made with `stop` serves only
    questions that end there. With `expand`, exploring ends once that many states have been read;
    the rest are terminal and come last, after `chain.exploration.expanded` others.
    """
    for start in starts:
        if start is None:
            name = type(game).__name__
            raise MarkovGamesError(f"{name} has no start: define one, or pass start=")
        if not is_hashable(start):
            raise MarkovGamesError(f"the start, {show(start)}, is not hashable")
    how = Exploration(reason=SMALL if trace else "tracing is switched off")
    plain = PlainExplorer(game, starts, stop, seats)
    with kernels.without_collection():
        with Progress("exploring states") as progress:
            plain.run(progress, None if expand is None else lambda: plain.done >= expand)
        chain = validated(plain.chain())
        if not plain.finished:
            how = replace(how, expanded=len(chain) - (len(plain.states) - plain.own_done))
        stopped = stop is not None or not plain.finished
        paid = payoffs(game, chain, stopped) if has_payoff(game) else {}
    chain = replace(chain, start=starts[0], exploration=how, **paid)
    if plain.met_subgame and chain.seats > seats:  # a subgame's player 1 may sit elsewhere
        return explore_rules(game, starts, stop, trace=trace, expand=expand, seats=chain.seats)
    return chain
