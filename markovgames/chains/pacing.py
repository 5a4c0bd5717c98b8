"""When to trace. Tracing must never be a loss, and how large a game is shows only as it goes.

So plain Python explores first. The states that it has found are the least that it would have to
read in all. Tracing may use a small share of that work, and more only as far as it is seen to
serve other states. When it has used its allowance it is paused, plain Python finds more states,
and whichever of the two finishes first gives the game. All work is counted, and never timed.
"""

import contextlib
import math
import random
from collections.abc import Sequence

from markovgames.arrays import Indices
from markovgames.chains.plain import PlainExplorer
from markovgames.programs.tables import Table
from markovgames.progress import Progress
from markovgames.rules.game import Game
from markovgames.rules.identity import compares_identity
from markovgames.rules.states import After, State
from markovgames.rules.trace.signals import OutOfWork, Restart, Untraceable
from markovgames.rules.trace.tracer import Stop, Tracer
from markovgames.spaces.exploring import TracedExplorer, why_slow
from markovgames.spaces.space import Space

SAMPLES = 400  # states that the tracer is shown at a time
# Shares of plain Python's work. A unit of the tracer's takes about twice as long as one of those.
SHARE = 0.04  # which tracing may take with nothing to show for it
ONE_BLOCK = 0.2  # which a block may take, however much it promises
PROFIT = 0.6  # of the work that tracing is seen to save, which it may take
STEPS_PER_BLOCK = 100  # that plain Python reads while a block is traced and assembled
MOST_GROWTH = 4  # while most states found have not been read, so many times as many are expected
LEAST = 15_000  # work that tracing may always take
WORK_PER_ENTRY = 8  # of a table


def trace_or_finish(plain: PlainExplorer, progress: Progress, seats: int, stores: bool) -> Space:
    """The states of a game that plain Python has begun on. `stores` is whether its moves must fit.

    Raises:
        Untraceable: Plain Python has finished, or has to.
    """
    tracer = new_tracer(plain.game, plain.states, plain.stop, seats)
    tracer.keeps_order = stores
    while True:
        try:
            return _Race(plain, tracer, stores).run(progress)
        except Restart as restart:
            tracer = tracer.after(restart)


def traced_space(game: Game, stop: Stop = None, keeps_order: bool = True) -> Space:
    """The states of a game, however small, with no help from plain Python.

    Raises:
        Untraceable: If its rules have no program.
    """
    tracer = new_tracer(game, [game.start], stop)
    tracer.keeps_order = keeps_order
    while True:
        try:
            with Progress("exploring states") as progress:
                space = TracedExplorer(tracer, [game.start]).run(progress)
            assert space is not None
            return space
        except Restart as restart:
            tracer = tracer.after(restart)


def new_tracer(game: Game, states: Sequence[State], stop: Stop = None, seats: int = 2) -> Tracer:
    if site := compares_identity(game, stop, states[0], states[-1]):
        raise Untraceable("`is` or `id` could tell a state from an equal copy", site)
    if type(states[0]) is After:
        raise Untraceable("play starts in the middle of a step")
    return Tracer(game, sample_of(states), stop, seats)


def sample_of(states: Sequence[State]) -> list[State]:
    numbers = random.Random(0).sample(range(1, len(states)), min(SAMPLES, len(states) - 1))
    return [states[number] for number in (0, *numbers)]


class _Race:
    """Plain Python and tracing, taking turns."""

    def __init__(self, plain: PlainExplorer, tracer: Tracer, stores: bool) -> None:
        self._plain, self._tracer = plain, tracer
        self._traced = TracedExplorer(tracer, plain.starts, stores)
        self._sample: Indices | None = None
        self._has_served = False  # whether all of that has blocks
        self._served = 0.0  # the share of the states that the blocks so far are thought to serve
        self._costly: Table | None = None  # one that, by the last sample, makes tracing a loss

    def run(self, progress: Progress) -> Space:
        plain = self._plain
        while not plain.finished:
            self._tracer.most_for_a_block = (
                LEAST + ONE_BLOCK * self._expected * self._work_per_state
            )
            with contextlib.suppress(OutOfWork):
                if self._serves_a_sample() and (
                    space := self._traced.run(progress, self._may_go_on)
                ):
                    return space
            self._double_the_sample(progress)
        raise why_slow(self._tracer, self._costly)

    def _double_the_sample(self, progress: Progress) -> None:
        enough = 2 * len(self._plain.states)
        self._plain.run(progress, lambda: len(self._plain.states) >= enough)

    def _serves_a_sample(self) -> bool:
        """Trace blocks for some of the states found. Each but the first that a block serves
        stands for its share of the others."""
        tracer = self._tracer
        if self._sample is None or self._has_served:
            self._sample = tracer.columns_of(sample_of(self._plain.states))
            if self._costly and self._has_costly_table(self._sample):
                return False
            tracer.show(self._sample)
        sample, served = self._sample, 0 if self._has_served else self._served
        self._has_served = False
        while not tracer.is_done:
            if not self._may_go_on((tracer.next_count - 1) / sample.shape[1]):
                return False
            served += max(0, tracer.trace_next() - 1) / sample.shape[1]
            self._served = min(1, max(self._served, served))
        self._has_served = True
        return not self._has_costly_table(sample)

    def _has_costly_table(self, sample: Indices) -> bool:
        """A later sample may show otherwise, as at first only a part of the state has varied."""
        tables = [each for each in self._tracer.tables_of_whole_states(sample) if not each.any_int]
        is_loss = WORK_PER_ENTRY * len(tables) > PROFIT * self._work_per_state / 2
        self._costly = tables[0] if is_loss or len(tables) > 8 else None
        return self._costly is not None

    @property
    def _work_per_state(self) -> float:
        """Of plain Python, in the tracer's units. If it has not begun, a single step is large."""
        plain = self._plain
        return (3 * plain.done + 1.5 * plain.moves) / plain.own_done if plain.own_done else math.inf

    @property
    def _expected(self) -> float:
        """How many states the game is thought to have at least."""
        plain = self._plain
        growth = (len(plain.states) - plain.own_done) / max(1, plain.own_done)
        return max(len(plain.states) * min(MOST_GROWTH, max(1, growth)), self._traced.found)

    def _may_go_on(self, hoped: float = 0) -> bool:
        """`hoped` is the share of the states that the next block would serve."""
        saved = self._traced.done + min(1, self._served + hoped) * self._expected
        saved = min(saved, self._expected)
        pays = saved >= STEPS_PER_BLOCK * self._tracer.block_count
        allowance = SHARE * self._expected + PROFIT * saved * pays
        return self._tracer.work <= LEAST + allowance * self._work_per_state
