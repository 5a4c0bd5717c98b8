"""What the tracer makes of a game, for `markovgames info`."""

from collections.abc import Sequence

from markovgames.chains.pacing import new_tracer, sample_of
from markovgames.errors import MarkovGamesError
from markovgames.programs.printing import text_of
from markovgames.rules.game import Game
from markovgames.rules.states import State, own_state
from markovgames.rules.trace.signals import Restart, Untraceable
from markovgames.rules.trace.tracer import Tracer
from markovgames.spaces.exploration import SMALL, Exploration
from markovgames.spaces.exploring import why_slow

FEW_BLOCKS = 20


def program_text(game: Game, states: Sequence[State]) -> str:
    """The program for a sample of these states of the game, which begin with its start.

    Raises:
        MarkovGamesError: If the rules cannot be traced. It names the line.
    """
    try:
        return text_of(_traced(game, _own_sample(states)).program())
    except Untraceable as refusal:
        how = Exploration(0, refusal.reason, refusal.site)
        raise MarkovGamesError(f"these rules have no program, as they run {how}") from None


def explained(game: Game, states: Sequence[State], how: Exploration) -> Exploration:
    """How a game was explored. One that is too small for tracing is tried, to find what would
    keep a larger one from it."""
    if how.reason != SMALL:
        return how
    sample = _own_sample(states)
    try:
        tracer = _traced(game, sample)
        if len(set(tracer.program().routes)) > max(FEW_BLOCKS, 0.9 * len(sample)):
            raise why_slow(tracer)
    except Untraceable as refusal:
        return Exploration(0, refusal.reason, refusal.site)
    return how


def _own_sample(states: Sequence[State]) -> list[State]:
    sample = sample_of(states)
    return list(dict.fromkeys(map(own_state, sample)))


def _traced(game: Game, sample: list[State]) -> Tracer:
    tracer = new_tracer(game, sample)
    while True:
        try:
            tracer.show(tracer.columns_of(sample))
            while not tracer.is_done:
                tracer.trace_next()
            return tracer
        except Restart as restart:
            tracer = tracer.after(restart)
