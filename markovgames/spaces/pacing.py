"""When to trace. Tracing must never be a loss, and how large a game is shows only as it goes.

So plain Python explores first, which also tells what a state costs. The states found so far, at
that cost, are the least that plain Python would take in all. Tracing may use a small share of
that, and more only as far as its paths are seen to serve other states. When it has used its
allowance it is paused, plain Python goes on and finds more states, and whichever of the two
finishes first gives the chain.
"""

import random
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from markovgames.chains.chain import Chain
from markovgames.progress import Progress
from markovgames.rules.states import State
from markovgames.rules.trace.explorer import COMPILED, TracedExplorer
from markovgames.rules.trace.replay import replay
from markovgames.rules.trace.symbols import Untraceable
from markovgames.spaces.exploration import SMALL, Exploration
from markovgames.spaces.plain import PlainExplorer

if TYPE_CHECKING:
    from markovgames.rules.game import Game

SHARE = 0.05  # of plain Python's time, which tracing may take with nothing to show for it
PROFIT = 0.7  # of the time that tracing is seen to save, which it may take
TRIALS = 6  # states that are traced whatever it costs
RECENT = 12  # replay begins when half of so many states in a row take known paths
FEW_PATHS = 32  # that are traced whatever it costs, as long as half of them have come up again
TURN = 1.3  # by this factor plain Python's time grows before tracing has its next turn


class _Audition:
    """Traces states drawn at random, to see whether their paths serve other states too."""

    def __init__(self, explorer: TracedExplorer) -> None:
        self._explorer, self._random = explorer, random.Random(0)
        self._drawn: set[int] = set()
        self.repeated: set[int] = set()  # the paths that have come up again
        self.known: list[bool] = []  # whether the path was, for each state drawn that is no ending

    def draw(self, states: Sequence[State], first: int = 0) -> bool:
        """Try a state from `first` on. Returns False if hardly any are left to try."""
        draws = (
            self._random.randrange(min(first, len(states) - 1), len(states)) for _ in range(20)
        )
        number = next((each for each in draws if each not in self._drawn), None)
        if number is None:
            return False
        self._drawn.add(number)
        path = self._explorer.path_of(states[number])
        if path is None:
            self._explorer.learn(states[number])
        if path != 0:
            self.known.append(path is not None)
            self.repeated.update([path] if path else [])
        return True

    @property
    def served(self) -> float:
        """An estimate of the share of states that the paths so far serve.

        A path that has come up again stands for about four draws. It counts no more however often
        it comes up, so that one common path cannot vouch for many that are never taken again.
        """
        return min(1, 4 * len(self.repeated) / max(RECENT, len(self.known)))


class _Race:
    """Plain Python and tracing, taking turns. Times are seconds of the processor."""

    def __init__(self, plain: PlainExplorer, cautious: bool) -> None:
        self.plain = plain
        self.traced = TracedExplorer(plain.game, plain.starts, plain.stop, cautious)
        self._audition = _Audition(self.traced)
        self._spent = self._began = 0.0

    def run(self, progress: Progress) -> Chain | None:
        """The traced chain, or None if plain Python has finished first."""
        while not self.plain.finished:
            self._began = time.thread_time()
            if self._paths_repeat() and self._replay(progress):
                return self.traced.chain()
            self._spent = self._so_far()
            until = self.plain.seconds * TURN
            self.plain.run(progress, lambda until=until: self.plain.seconds > until)  # type: ignore[misc]
        return None

    def _paths_repeat(self) -> bool:
        known = self._audition.known
        enough = 1.5 * len(known) + RECENT
        while len(known) < enough or 2 * sum(known[-RECENT:]) < RECENT:
            if known.count(False) >= TRIALS and not self._may_trace():
                return False
            if not self._audition.draw(self.plain.states, self.traced.done):
                return True
        return True

    def _replay(self, progress: Progress) -> bool:
        if not self.traced.found:
            self._spent = self._so_far()  # loading Numba is not counted: the solver needs it too
            if not replay.compiles(COMPILED):
                raise Untraceable("Numba is switched off")
            self.traced.begin()
            self._began = time.thread_time()
        return self.traced.run(progress, self._may_trace)

    def _may_trace(self) -> bool:
        """The allowance is counted in states of plain Python."""
        if self.traced.paths < min(FEW_PATHS, 2 * len(self._audition.repeated)):
            return True
        found = len(self.plain.states)
        saved = self.traced.done + self._audition.served * found
        allowance = SHARE * max(found, self.traced.found) + PROFIT * saved
        return self._so_far() <= allowance * self.plain.seconds_per_state

    def _so_far(self) -> float:
        return self._spent + time.thread_time() - self._began


def try_tracing(plain: PlainExplorer, progress: Progress) -> tuple[Chain | None, Exploration]:
    """The traced chain, if there is one. Otherwise `plain` has finished, or must go on."""
    cautious = False
    while True:
        race = _Race(plain, cautious)
        try:
            if chain := race.run(progress):
                return chain, Exploration(race.traced.paths)
            raise race.traced.too_many_paths()
        except Untraceable as refusal:
            if not race.traced.may_do_better(refusal):
                return None, Exploration(0, refusal.reason, refusal.site)
            cautious = True


def audition(game: "Game", states: Sequence[State], cautious: bool = False) -> Exploration:
    """What would keep a game that is too small for tracing from it, if it were larger."""
    explorer, until = TracedExplorer(game, (), None, cautious), time.thread_time() + 1
    trial = _Audition(explorer)
    try:
        while len(trial.known) < 400 and time.thread_time() < until and trial.draw(states):
            pass
        if len(trial.known) > RECENT and not trial.served:
            raise explorer.too_many_paths()
    except Untraceable as refusal:
        if explorer.may_do_better(refusal):
            return audition(game, states, cautious=True)
        return Exploration(0, refusal.reason, refusal.site)
    return Exploration(0, SMALL)
