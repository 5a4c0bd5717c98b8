"""A game with a horizon as a chain of its own, whose states are `(state, time_left)`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import CHANCE, Chain, Choices, State
from markovgames.chains.models import States
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers
from markovgames.questions.horizons import read_time
from markovgames.questions.play.plans import SomeActions
from markovgames.questions.posing.derived import distinct, durations_of
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.selection import mask_of
from markovgames.questions.posing.ticks import read_amount
from markovgames.rules.states import StateTable, own_state

OUT_OF_TIME = "out of time"  # the ending of a move that would pass the horizon
MAX_STEPS = 2**31 - 2


@dataclass(frozen=True)
class Clock:
    """Time in ticks, the largest unit that measures every duration within the horizon."""

    tick: Fraction
    steps: int  # whole ticks in the horizon
    remainder: Fraction  # of the horizon, which no move can use
    ticks: Indices  # by edge; steps + 1 stands for any move that is too long

    @classmethod
    def of(cls, chain: Chain, horizon: object) -> "Clock":
        """The clock of a chain's durations and a user's horizon."""
        if chain.continuous:
            raise MarkovGamesError(
                "best play within a horizon needs moves of fixed durations, and in continuous "
                "time they are random, so that the best action changes at any moment; fix a "
                "policy, and ask play.chain for hitting_probability(horizon=)"
            )
        limit = read_time(horizon, "horizon")
        kinds: Indices = np.zeros(len(chain.indices), np.int8)
        lengths = [Fraction(1)]
        if chain.duration is not None:
            durations, kinds = distinct(chain.duration)
            lengths = [read_time(each, "with a horizon, a duration") for each in durations]
        fitting = [length for length in lengths if 0 < length <= limit] or [limit + 1]
        denominator = math.lcm(*(length.denominator for length in fitting))
        tick = Fraction(math.gcd(*(int(length * denominator) for length in fitting)), denominator)
        steps, remainder = divmod(limit, tick)
        budget.check_work(
            math.inf if steps > MAX_STEPS else steps, f"a horizon of {show(steps, 20)} ticks"
        )
        ticks = [steps + 1 if length > limit else int(length / tick) for length in lengths]
        return cls(tick, steps, remainder, np.array(ticks, csr.INDEX)[kinds])

    def time_left(self, step: int) -> int | Fraction:
        time = self.remainder + step * self.tick
        return int(time) if time.denominator == 1 else time

    def step_of(self, time_left: object) -> int | None:
        """The inverse of `time_left`."""
        try:
            step, rest = divmod(read_time(time_left, "time") - self.remainder, self.tick)
        except MarkovGamesError:
            return None
        return step if not rest and 0 <= step <= self.steps else None

    def has_free_move(self, chain: Chain) -> Mask:
        """The states in which something can still happen with no tick left."""
        return csr.row_any(chain.state_indptr, self.ticks[: len(chain.indices)] == 0)


class TimedStates(StateTable):
    """OUT_OF_TIME, and then each state of a chain with 0, 1, 2, ... ticks left."""

    def __init__(self, chain: Chain, clock: Clock) -> None:
        self._chain, self._clock = replace(chain, measures={}), clock

    def number(self, state: Any, step: Any) -> Any:
        """Of the state with this number and this many ticks left. Either may be an array."""
        return 1 + state * (self._clock.steps + 1) + step

    def find(self, state: State) -> int | None:
        if not (isinstance(state, tuple) and len(state) == 2):
            return 0 if isinstance(state, str) and state == OUT_OF_TIME else None
        number, step = self._chain.find(state[0]), self._clock.step_of(state[1])
        return None if number is None or step is None else self.number(number, step)

    def at_any_time(self, states: States, role: str) -> Mask:
        """A mask of the pairs that are named, and of the game's own states with any time left."""
        named = list(states) if isinstance(states, set | list) else [states]
        numbers = list(map(self.find, named))
        own = [state for state, number in zip(named, numbers) if number is None]
        mask = self.repeated(mask_of(self._chain, own, role))
        mask[[number for number in numbers if number is not None]] = True
        return mask

    def repeated(self, mask: Mask) -> Mask:
        """From a mask of the game's own states, that of these with any time left."""
        return np.append(False, np.repeat(mask, self._clock.steps + 1))

    def __len__(self) -> int:
        return self.number(len(self._chain), 0)

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        if isinstance(number, range):
            return tuple(map(self.__getitem__, number))
        state, step = divmod(number - 1, self._clock.steps + 1)
        return (self._chain.states[state], self._clock.time_left(step)) if number else OUT_OF_TIME


def unrolled_query(query: Query, clock: Clock) -> tuple[Query, Indices]:
    """The same query of the unrolled chain, and the row that each of its rows is a copy of.

    The user's states come before any helper states here too, and keep their numbers.
    """
    own = replace(query.original, explored=query.original.explored or query.from_rules)
    original, rows = unrolled(own, clock)
    chain, rows = (
        (original, rows) if query.chain is query.original else unrolled(query.chain, clock)
    )
    repeated = TimedStates(query.chain, clock).repeated
    start = None if query.start is None else (query.start + 1) * (clock.steps + 1)
    avoid = None if query.avoid is None else repeated(query.avoid)
    return replace(
        query,
        chain=chain,
        derived_from=original,
        start=start,
        target=repeated(query.target),
        avoid=avoid,
    ), rows


def unrolled(chain: Chain, clock: Clock) -> tuple[Chain, Indices]:
    """The chain with a copy of each state for each time left, and the origin of each row.

    A move that does not fit pays no reward, takes the time that is left, and ends OUT_OF_TIME.
    """
    layers = clock.steps + 1
    size = layers * (len(chain.indices) + len(chain))
    budget.check_memory(math.inf if size > csr.MAX_INDEX else 80 * size, "the game at each time")
    first = chain.choices.first if chain.choices else np.arange(len(chain) + 1)
    states, steps = np.divmod(np.arange(layers * len(chain)), layers)
    idle = (steps == 0) & ~clock.has_free_move(chain)[states]  # its choice can change nothing
    counts = np.where(idle, 1, np.diff(first)[states])
    new_first = csr.offsets(counts)
    rows = np.repeat(first[states] - new_first[:-1], counts) + np.arange(new_first[-1])
    indptr, edges = csr.select_rows(chain.indptr, rows)
    before = np.repeat(steps, np.diff(indptr[new_first]))
    after, table = before - clock.ticks[edges], TimedStates(chain, clock)
    ending = np.repeat(chain.terminal[states], np.diff(indptr[new_first]))
    after[ending] = before[ending]
    late, rows = after < 0, np.append(0, rows)

    def by_state(column: Numbers) -> Numbers:
        return _changed(column.take(np.append(0, states)), np.arange(len(table)) == 0, [0], 0)

    times = [clock.time_left(step) for step in range(before[late].max(initial=0) + 1)]
    rewards = {
        name: _changed(each.take(edges), late, [0], 0) for name, each in chain.rewards.items()
    }
    choices = chain.choices and Choices(
        np.append(csr.INDEX(0), new_first + 1),
        np.append(CHANCE, np.where(idle, CHANCE, chain.choices.player[states])).astype(np.int8),
        SomeActions(chain.choices.actions, rows),
    )
    return Chain(
        table,
        np.append(csr.INDEX(0), indptr),
        np.where(late, 0, table.number(chain.indices[edges].astype(int), after)).astype(csr.INDEX),
        chain.weights.take(edges),
        np.append(True, chain.terminal[states]),
        duration=_changed(durations_of(chain).take(edges), late, times, before[late]),
        rewards=rewards | _state_rewards_on_edges(chain, edges, late),
        payoff=chain.payoff and by_state(chain.payoff),
        choices=choices,
        normalize=chain.normalize,
        unusable=chain.unusable,
        measures={
            name: partial(without_clock, each, OUT_OF_TIME) for name, each in chain.measures.items()
        },
    ), rows


def _state_rewards_on_edges(chain: Chain, edges: Indices, late: Mask) -> dict[str, Numbers]:
    """Whether a state's reward is paid depends on the move, so it is added to the move's."""
    rewards, sources = {}, csr.row_of_each(chain.state_indptr)
    for name, column in chain.state_rewards.items():
        column = column.take(sources)
        if name in chain.rewards:
            pairs = zip(column.tolist(), chain.rewards[name].tolist())
            column = Numbers.read([_rational(a) + _rational(b) for a, b in pairs], str)
        rewards[name] = _changed(column.take(edges), late, [0], 0)
    return rewards


def _rational(number: Number) -> Number:
    """A float as the fraction that it stands for, so that sums are exact."""
    return read_amount(number, "a reward") if isinstance(number, float) else number


def _changed(column: Numbers, where: Mask, values: Sequence[object], which: Any) -> Numbers:
    """The column with `values[which]` in the marked places."""
    new = Numbers.read(values, str)
    assert new.codes is not None
    codes = np.full(len(column), -1, np.int32) if column.codes is None else column.codes.copy()
    floats = column.floats.copy()
    codes[where], floats[where] = len(column.table) + new.codes[which], new.floats[which]
    return Numbers(floats, codes, [*column.table, *new.table])


def without_clock(function: Callable[[State], object], if_late: object, timed: State) -> Any:
    """A function of the game's own states, asked of a pair; `if_late` for OUT_OF_TIME."""
    return function(own_state(timed[0])) if isinstance(timed, tuple) else if_late
