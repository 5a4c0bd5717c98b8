"""Time in ticks, and a game with a horizon as a chain whose states are `(state, time_left)`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import CHANCE, Chain, Choices, State
from markovgames.chains.models import States
from markovgames.errors import MarkovGamesError, UnknownStateError, show
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import coded, constant, patched
from markovgames.questions.horizons import read_time
from markovgames.questions.play.plans import SomeActions
from markovgames.questions.posing.derived import durations_of
from markovgames.questions.posing.selection import mask_of
from markovgames.questions.posing.ticks import read_amount
from markovgames.rules.states import StateTable, own_state
from markovgames.solvers.stepping.moves import earliest_arrivals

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
    def of(cls, chain: Chain, limit: Fraction) -> "Clock":
        """The clock of a chain's durations and a horizon."""
        if chain.continuous:
            raise MarkovGamesError(
                "best play within a horizon needs moves of fixed durations, and in continuous "
                "time they are random, so that the best action changes at any moment; fix a "
                "policy, and ask play.chain for hitting_probability(horizon=)"
            )
        kinds: Indices = np.zeros(len(chain.indices), np.int8)
        lengths = [Fraction(1)]
        if chain.duration is not None:
            durations, kinds = chain.duration.distinct()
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
        if self.tick.denominator == self.remainder.denominator == 1:  # much quicker in integers
            return self.remainder.numerator + step * self.tick.numerator
        time = self.remainder + step * self.tick
        return int(time) if time.denominator == 1 else time

    def step_of(self, time_left: object) -> int | None:
        """The inverse of `time_left`."""
        try:
            step, rest = divmod(read_time(time_left, "time") - self.remainder, self.tick)
        except MarkovGamesError:
            return None
        return step if not rest and 0 <= step <= self.steps else None

    def latest(self, chain: Chain, start: int, stop: Mask) -> Indices:
        """The most ticks that can be left when play comes to each state; -1 if it cannot."""
        earliest = earliest_arrivals(chain.state_indptr, chain.indices, self.ticks, start, stop)
        return np.maximum(self.steps - earliest, -1).astype(csr.INDEX)

    def has_free_move(self, chain: Chain) -> Mask:
        """The states in which something can still happen with no tick left."""
        return csr.row_any(chain.state_indptr, self.ticks[: len(chain.indices)] == 0)


class TimedStates(StateTable):
    """The states of a chain with no tick left, then with 1, 2, ..., and last OUT_OF_TIME."""

    def __init__(self, chain: Chain, clock: Clock) -> None:
        self._chain, self._clock = replace(chain, measures={}), clock
        self.are_copies = isinstance(chain.states, StateTable) and chain.states.are_copies

    def find(self, state: State) -> int | None:
        if not (isinstance(state, tuple) and len(state) == 2):
            return len(self) - 1 if isinstance(state, str) and state == OUT_OF_TIME else None
        number, step = self._chain.find(state[0]), self._clock.step_of(state[1])
        return None if number is None or step is None else step * len(self._chain) + number

    def parts(self, pair: State) -> tuple[int, int]:
        """The number of a pair's state in the game, and its ticks left."""
        if (found := self.find(pair)) is None or found == len(self) - 1:
            raise UnknownStateError(
                f"with a horizon the policy's states are pairs (state, time_left), and "
                f"{show(pair)} is none of this game's"
            )
        return found % len(self._chain), found // len(self._chain)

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
        return np.append(np.tile(mask, self._clock.steps + 1), False)

    def __len__(self) -> int:
        return len(self._chain) * (self._clock.steps + 1) + 1

    def __getitem__(self, index: int | slice) -> State:
        number = range(len(self))[index]
        if isinstance(number, range):
            return tuple(map(self.__getitem__, number))
        step, state = divmod(number, len(self._chain))
        if step > self._clock.steps:
            return OUT_OF_TIME
        return self._chain.states[state], self._clock.time_left(step)


def unrolled(chain: Chain, clock: Clock) -> Chain:
    """A copy of the chain, rows and all, for each time left.

    A move that does not fit pays no reward, takes the time that is left, and ends OUT_OF_TIME.
    """
    copies, table = clock.steps + 1, TimedStates(chain, clock)
    size = copies * (len(chain.indices) + len(chain))
    budget.check_memory(math.inf if size > csr.MAX_INDEX else 80 * size, "the game at each time")
    before, edges = np.divmod(np.arange(copies * len(chain.indices)), len(chain.indices) or 1)
    goes_on = ~chain.terminal[csr.row_of_each(chain.state_indptr)]
    after = before - clock.ticks[edges] * goes_on[edges]
    late, out_of_time = after < 0, np.arange(len(table)) == len(table) - 1
    indices = np.where(late, len(table) - 1, after * len(chain) + chain.indices[edges])
    times = [clock.time_left(step) for step in range(before[late].max(initial=0) + 1)]
    rewards = {name: _zeroed(each.take(edges), late) for name, each in chain.rewards.items()}

    def pointers(own: Indices, last: int) -> Indices:
        return csr.offsets(np.append(np.tile(np.diff(own), copies), last))

    choices = chain.choices and Choices(
        pointers(chain.choices.first, 1),
        np.append(np.tile(chain.choices.player, copies), np.int8(CHANCE)),
        SomeActions(chain.choices.actions, _cycle(len(chain.indptr) - 1, copies)),
    )
    return Chain(
        table,
        pointers(chain.indptr, 0),
        indices.astype(csr.INDEX),
        chain.weights.take(edges),
        table.repeated(chain.terminal) | out_of_time,
        duration=patched(durations_of(chain).take(edges), late, coded(before[late], times)),
        rewards=rewards | _state_rewards_on_edges(chain, edges, late),
        payoff=chain.payoff and _zeroed(chain.payoff.take(_cycle(len(chain), copies)), out_of_time),
        choices=choices,
        normalize=chain.normalize,
        unusable=chain.unusable,
        time_unit=chain.time_unit,
        measures={
            name: partial(without_clock, each, OUT_OF_TIME) for name, each in chain.measures.items()
        },
    )


def _cycle(count: int, copies: int) -> Indices:
    """What each state or row is a copy of. That of OUT_OF_TIME does not matter."""
    return np.arange(count * copies + 1) % count


def _state_rewards_on_edges(chain: Chain, edges: Indices, late: Mask) -> dict[str, Numbers]:
    """Whether a state's reward is paid depends on the move, so it is added to the move's."""
    rewards, sources = {}, csr.row_of_each(chain.state_indptr)
    for name, column in chain.state_rewards.items():
        column = column.take(sources)
        if name in chain.rewards:
            pairs = zip(column.tolist(), chain.rewards[name].tolist())
            column = Numbers.read([_rational(a) + _rational(b) for a, b in pairs], str)
        rewards[name] = _zeroed(column.take(edges), late)
    return rewards


def _rational(number: Number) -> Number:
    """A float as the fraction that it stands for, so that sums are exact."""
    return read_amount(number, "a reward") if isinstance(number, float) else number


def _zeroed(column: Numbers, where: Mask) -> Numbers:
    return patched(column, where, constant(0, int(where.sum())))


def without_clock(function: Callable[[State], object], if_late: object, timed: State) -> object:
    """A function of the game's own states, asked of a pair; `if_late` for OUT_OF_TIME."""
    return function(own_state(timed[0])) if isinstance(timed, tuple) else if_late
