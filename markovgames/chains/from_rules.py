"""From rules to a checked `Chain`, or to a `Space` that stores no moves."""

import contextlib
import sys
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
from markovgames.rules.reach import Reach
from markovgames.rules.reader import Rest, read_level
from markovgames.rules.states import After, State, is_hashable
from markovgames.spaces.exploration import SMALL, Exploration
from markovgames.spaces.search import can_search
from markovgames.spaces.space import Space

# Tracing is tried once the states found have this many moves: before Numba is loaded, and after.
WORTH_LOADING, WORTH_TRACING = 250_000, 8_000
LARGE_TURN = 10_000  # moves in the first step
LEAST_STATES = 300  # of the game's own, unless it has subgames
# A traced game is left unstored from this many moves if its steps have positions within them,
UNSTORED_WITH_POSITIONS, ALWAYS_UNSTORED = 400_000, 40_000_000  # and from this many in any case.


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
    chain = _explore(game, starts, stop, trace and expand is None, expand, seats, stores=True)
    assert isinstance(chain, Chain)
    return chain


def explore_large(game: Game, starts: Sequence[State], stop: Stop = None) -> Chain | Space:
    """As `explore_rules`, but does not store a game that is better solved from its program."""
    return _explore(game, starts, stop, True, None, 2, stores=False)


def _explore(
    game: Game,
    starts: Sequence[State],
    stop: Stop,
    trace: bool,
    expand: int | None,
    seats: int,
    stores: bool,
) -> Chain | Space:
    for start in starts:
        if start is None:
            name = type(game).__name__
            raise MarkovGamesError(f"{name} has no start: define one, or pass start=")
        if not is_hashable(start):
            raise MarkovGamesError(f"the start, {show(start)}, is not hashable")
    plain = PlainExplorer(game, starts, stop, seats)
    with kernels.without_collection():
        with contextlib.closing(plain), Progress("exploring states") as progress:
            found = _try_tracing(plain, progress, seats, stores) if trace else _SWITCHED_OFF
            if isinstance(found, Exploration):
                plain.run(progress, None if expand is None else lambda: plain.done >= expand)
        if isinstance(found, Space):
            from markovgames.chains.flattening import flattened

            if not stores and _is_better_unstored(found):
                return found
            chain = flattened(game, found)
        else:
            chain = _plain_chain(plain, found)
    has_subgame = plain.met_subgame or (isinstance(found, Space) and found.program.has_subgame)
    if has_subgame and chain.seats > seats:  # a subgame's player 1 may sit elsewhere
        return _explore(game, starts, stop, trace, expand, chain.seats, stores)
    return replace(chain, start=starts[0])


_SWITCHED_OFF = Exploration(reason="tracing is switched off")


def _try_tracing(
    plain: PlainExplorer, progress: Progress, seats: int, stores: bool
) -> Space | Exploration:
    """The traced game, or else why it is left to plain Python."""
    if not _has_large_turn(plain.game, plain.starts[0]):
        plain.run(progress, lambda: is_large(plain))
    if plain.finished:
        return Exploration(reason=SMALL)
    if not can_search():
        return Exploration(reason="Numba is switched off")
    from markovgames.chains.pacing import trace_or_finish  # a small game never loads the tracer
    from markovgames.rules.trace.signals import Untraceable

    try:
        return trace_or_finish(plain, progress, seats, stores)
    except Untraceable as refusal:
        return Exploration(0, refusal.reason, refusal.site)


def is_large(plain: PlainExplorer) -> bool:
    found, worth = len(plain.states), WORTH_TRACING if "numba" in sys.modules else WORTH_LOADING
    moves = found * (plain.moves + 2 * plain.done) / plain.own_done
    return moves >= worth and (
        found >= LEAST_STATES or (plain.met_subgame and moves >= 100 * worth)
    )


def _has_large_turn(game: Game, start: State) -> bool:
    """Whether the first step plays a subgame so large that even one is better traced."""
    if type(start) is After or Reach(game).names.isdisjoint({"subgame", "keep_and_reroll"}):
        return False
    moves, seen = 0, set()
    with contextlib.suppress(Exception):  # exploring will report it, with the state
        waiting = [] if game.is_over(start) else [Rest(start, game.step(start))]
        for rest in waiting:  # which grows
            if rest.state not in seen and moves < LARGE_TURN:
                seen.add(rest.state)
                level = read_level(rest.state, rest.step)
                moves += sum(map(len, level.rows))
                waiting += level.rests
    return moves >= LARGE_TURN


def _is_better_unstored(space: Space) -> bool:
    has_positions = any(len(block.positions) > 1 for block in space.program.blocks)
    return space.moves >= (UNSTORED_WITH_POSITIONS if has_positions else ALWAYS_UNSTORED)


def _plain_chain(plain: PlainExplorer, how: Exploration) -> Chain:
    chain = validated(plain.chain())
    if not plain.finished:
        how = replace(how, expanded=len(chain) - (len(plain.states) - plain.own_done))
    stopped = plain.stop is not None or not plain.finished
    paid = payoffs(plain.game, chain, stopped) if has_payoff(plain.game) else {}
    return replace(chain, exploration=how, **paid)
