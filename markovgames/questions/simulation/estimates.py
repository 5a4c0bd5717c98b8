"""Play-outs as one more solver, for `compare` to set beside the others."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from markovgames.errors import MarkovGamesError
from markovgames.numbers.arithmetic import FLOATS
from markovgames.questions.answers import Answers, Estimate
from markovgames.questions.length import times
from markovgames.questions.posing.query import Query
from markovgames.questions.simulation.boards import ChainBoard
from markovgames.questions.simulation.playing import play_games
from markovgames.solvers.linear import bounds

SIMULATED_STEPS = 10**8
CONFIDENCE = 1 - 1e-6  # so that a disagreement is no accident


def simulated(query: Query, objective: str | None) -> Estimate:
    """The mean "time", "probability" or "payoff" of seeded play-outs, with the half-width of a
    confidence interval for a bound. That allows for an outcome too rare to have been seen."""
    chain = query.chain
    chain.require_no_choices()
    counting = replace(query, chain=replace(chain, duration=None), target=query.stop)
    steps = Answers(counting, FLOATS, times).at_start().value
    if not steps * 2000 <= SIMULATED_STEPS:
        raise MarkovGamesError(f"a game takes {steps:.3g} moves, too long to play out")
    games = int(min(100_000, SIMULATED_STEPS / (steps + 1)))
    played = play_games(ChainBoard(query), games, 0, int(100 * steps) + 10_000)
    finished = query.target[played.positions]
    if objective == "time" and finished.all():
        sample, extreme = played.times, max(float(played.times.max()), _longest(query))
    elif objective == "probability":
        sample, extreme = finished.astype(float), 1.0
    elif objective == "payoff" and chain.payoff is not None:
        payoffs = chain.payoff.floats * chain.terminal
        sample, extreme = payoffs[played.positions], float(np.ptp(payoffs))
    else:
        raise MarkovGamesError(
            f"play-outs cannot estimate the {objective or 'answer'} of this game"
        )
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    half = float(z * sample.std(ddof=1) / math.sqrt(len(sample)) + z * z * extreme / len(sample))
    return Estimate(float(sample.mean()), bounds.relative(float(sample.mean()), half), half)


def _longest(query: Query) -> float:
    """The most that any move, and the game after it, is expected to take."""
    ahead = Answers(query, FLOATS, times).floats()
    move = 1 if query.chain.duration is None else query.chain.duration.floats.max(initial=0)
    return float(move + ahead.max(where=np.isfinite(ahead), initial=0))
