"""From rules to a `Space`: searching with a program, and tracing more of it where that is stuck."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices
from markovgames.errors import LimitError
from markovgames.programs.tables import Table
from markovgames.progress import Progress
from markovgames.rules.states import State
from markovgames.rules.trace.signals import Untraceable
from markovgames.rules.trace.tracer import Tracer
from markovgames.spaces import guards, scouting, search
from markovgames.spaces.exploration import Exploration
from markovgames.spaces.index import MISFIT
from markovgames.spaces.search import Search
from markovgames.spaces.space import Space

WORK_PER_STOP, WORK_PER_ENTRY = 50, 4  # of the kernel, and of a table, in the tracer's units
MOST_MISFITS = 256  # states of a block from which the next layout is worked out
BYTES_PER_EXIT = 24  # once it is stored as a move
# A game that is too large to store is solved in layers. One with many thousands of them gains
# nothing by that, and is more often endless. So at some time this many states must have waited,
LEAST_WIDTH, MOST_DEPTH = 20_000, 3000  # and the states may be at most so many times as many.
SCOUTING_FROM = 6_000_000  # states; the scouts list about 800,000 more


class TracedExplorer:
    """Finds the states that plain Python would. `stores` is whether all moves must fit too."""

    def __init__(self, tracer: Tracer, starts: Sequence[State], stores: bool = True) -> None:
        self._tracer, self._starts, self._stores = tracer, tracer.columns_of(starts), stores
        self._search: Search | None = None
        self._memory = guards.memory_watch(tracer.game)
        self._width = 0  # the most states that have waited at once
        self._has_scouted = False
        self._times_stuck: Counter[object] = Counter()

    @property
    def done(self) -> int:
        return self._search.done if self._search else 0

    @property
    def found(self) -> int:
        return self._search.found if self._search else 0

    def run(self, progress: Progress, may_go_on: Callable[[], bool] = lambda: True) -> Space | None:
        """All the states, or None if it has to pause. Raises as the tracer does."""
        tracer = self._tracer
        if self._search is None:
            self._search = Search(tracer.program(), self._starts)
            self._memory.check()
        while self.done < self.found:
            if not self._advance(self._search, may_go_on, search.WORK_A_CALL):
                return None
            self._check_limits(self._search)
            self._look_ahead(self._search, may_go_on)
            progress.update(self.found)
        return self._space(self._search)

    def _advance(self, found: Search, may_go_on: Callable[[], bool], work: int) -> bool:
        """List more states, or remove what prevents that. Returns False if it has to pause."""
        while self._trace(found, may_go_on):
            if why := found.advance(work):
                self._remove_obstacle(found, why)
            if why != search.WAITS:
                return True
            if not may_go_on():
                break
        return False

    def _trace(self, found: Search, may_go_on: Callable[[], bool]) -> bool:
        tracer = self._tracer
        while not tracer.is_done:
            if not may_go_on():
                return False
            tracer.trace_next()
        if not tracer.is_as_in(found.program):
            found.use(tracer.program())
        return True

    def _remove_obstacle(self, found: Search, why: int) -> None:
        tracer = self._tracer
        if why == search.WAITS:
            tracer.work += WORK_PER_STOP + WORK_PER_ENTRY * found.fill_tables()
        elif why == search.NEEDS_BLOCK:
            stuck = found.stuck(why)
            self._times_stuck[stuck[0], len(found.program.blocks), found.program.route] += 1
            if self._times_stuck[stuck[0], len(found.program.blocks), found.program.route] > 2:
                raise Untraceable("the rules do not do the same each time")
            tracer.show(found.columns(stuck))
            tracer.work += 10 * WORK_PER_STOP
            found.try_again()
        elif why == MISFIT:
            found.widen(self._next_slots(found, found.stuck(why)))
        elif why == search.FULL:
            states = found.room_wanted()
            self._memory.check(coming=states * 8 * (found.layout.length + 2))
            found.make_room(states)
        else:
            raise Untraceable("a whole number needs over 62 bits, or over 53 as a float")

    def _next_slots(self, found: Search, states: Indices) -> Indices:
        """The slots of what follows these states, as columns."""
        graph, columns = self._tracer.graph, []
        for routine in np.unique(found.routines[states]).tolist():
            graph.look_at(found.columns(states[found.routines[states] == routine][:MOST_MISFITS]))
            for reached, slots in found.program.blocks[routine - 1].exits:
                columns.append(
                    np.array([*map(graph.samples, slots)])[:, graph.samples(reached) != 0]
                )
        return np.hstack(columns)

    def _look_ahead(self, found: Search, may_go_on: Callable[[], bool]) -> None:
        """Once, refuse a game that is far too large, long before its states fill the memory."""
        is_due = found.found >= SCOUTING_FROM and found.found - found.done >= LEAST_WIDTH
        if self._has_scouted or not is_due:
            return
        self._has_scouted = True
        try:
            least = scouting.least_states(found, partial(self._list_first, may_go_on))
        finally:
            found.use(self._tracer.program())  # the tables may have outgrown its routines
            self._times_stuck.clear()
        if least > self._most_states(found):
            raise self._too_many(found, least)

    def _list_first(self, may_go_on: Callable[[], bool], party: Search, count: int) -> bool:
        self._times_stuck.clear()
        while party.done < count:
            if not self._advance(party, may_go_on, work=1):
                return False
        return True

    def _may_be_layered(self, found: Search) -> bool:
        """Whether only the memory limits the states."""
        is_wide = self._width >= max(LEAST_WIDTH, found.found / MOST_DEPTH)
        return is_wide and not self._stores and budget.current().max_states is None

    def _most_states(self, found: Search) -> float:
        most = budget.state_limit(found.found)
        if self._may_be_layered(found):
            most = max(most, guards.most_unstored_states())
        return min(most, guards.MOST_STATES)

    def _too_many(self, found: Search, least: float) -> LimitError:
        latest = self._space(found, is_whole=False).states[found.found - 1]
        if self._may_be_layered(found) or least > guards.MOST_STATES:
            return guards.too_large(self._tracer.game, least, latest)
        return guards.too_many_states(self._tracer.game, self._most_states(found), latest)

    def _check_limits(self, found: Search) -> None:
        self._width = max(self._width, found.found - found.done)
        if found.found > self._most_states(found):
            raise self._too_many(found, found.found)
        if self._stores or self._width < LEAST_WIDTH:
            what = f"exploring the states of {type(self._tracer.game).__name__}"
            budget.check_memory(BYTES_PER_EXIT * found.exits_reached, what, guards.PLAY_INSTEAD)

    def _space(self, found: Search, is_whole: bool = True) -> Space:
        blocks = found.routines
        if is_whole:
            found.index.keys.resize((found.found, found.layout.length), refcheck=False)
            narrowest = np.min_scalar_type(len(found.program.blocks))
            blocks = blocks[: found.found].astype(narrowest) - 1
        how = Exploration(len(set(found.program.routes) - {-1}))
        counts = self._starts.shape[1], found.exits_reached
        return Space(found.program, found.layout, found.index, blocks, how, *counts)


def why_slow(tracer: Tracer, table: Table | None = None) -> Untraceable:
    """The reason why a program that is right does not pay."""
    tables = [each for each in tracer.graph.tables.tables if not each.any_int]
    largest = table or max(tables, key=lambda each: len(each.known), default=None)
    if (
        not table
        and tracer.splits
        and (not largest or 200 * tracer.splits.total() > len(largest.known))
    ):
        return Untraceable(
            "the rules take too many different paths", tracer.splits.most_common(1)[0][0]
        )
    if largest is None:
        return Untraceable("the game is too small for tracing to pay")
    reason = "this line needs Python for nearly every state"
    return Untraceable(*tracer.functions.reasons.get(largest.site, (reason, largest.site)))
