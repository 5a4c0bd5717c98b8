"""From rules to a `Chain`, by breadth-first search and with no graph in between.

Python bytecode runs once for each state. Whatever is done for each edge is done by `map` over
a batch of states, which is several times faster.
"""

import gc
import itertools
import struct
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from markovgames import budget
from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.rows import Decisions, build_chain, rows_in_order
from markovgames.chains.validation import ROUND_OFF, validated
from markovgames.dice import Die
from markovgames.dice.branches import Step
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import NumberReader
from markovgames.numbers.reading import nearest_float, spell
from markovgames.progress import Progress
from markovgames.rules.blame import blame
from markovgames.rules.states import After, State, is_hashable
from markovgames.rules.steps import (
    EXPECTED,
    Choice,
    Move,
    Nested,
    checked_player,
    flatten,
    goes_on,
    outcomes_of,
    rest_of_step,
)
from markovgames.spaces import guards

if TYPE_CHECKING:
    from markovgames.rules.game import Game

BATCH_EDGES = 4096
PATIENCE = 20  # seconds, after which the default limit on states no longer follows the memory
CHECK_SECONDS = 0.05  # between looks at the memory and at the size of the states
EARLY_BATCHES = 32  # after each of which states are measured, as they may grow very fast
NARROW = 32  # states that wait; a batch of so few would be mostly overhead
_second = itemgetter(1)

Stop = Callable[[State], object] | None


class _StepsNest(Exception):
    """A step was found in the place of a state."""


class PlainExplorer:
    """Explores by calling the rules in every state. It can be paused, and then goes on."""

    def __init__(self, game: "Game", starts: Sequence[State], stop: Stop) -> None:
        self.game, self.starts, self.stop = game, starts, stop
        self._memory, self._growth = guards.memory_watch(game), guards.GrowthWatch()
        self._batches = 0
        self.seconds = 0.0  # of the processor, as of the last time that a pause was offered
        self._first_batch = (0.0, 0)  # its seconds and its states
        self._own_kinds: set[type] = set()  # types of state that are never steps
        self._due = time.monotonic() + CHECK_SECONDS
        self._begin(nesting=After in map(type, starts))

    def _begin(self, nesting: bool) -> None:
        """Steps are taken to be flat, which is much quicker to read, until one is seen to nest."""
        self.nested: Nested | None = {} if nesting else None
        self.numbers: dict[State, int] = defaultdict(itertools.count().__next__)
        self.states = list(self.starts)
        for start in self.starts:
            self.numbers[start]
        self.done = 0  # states expanded so far
        self.indptr, self.indices = array("q", [0]), array("i")
        self.weights = NumberReader()
        self.columns: dict[str, NumberReader] = {}  # the duration and the rewards
        self.terminal: list[int] = []
        self.deciders: list[int] = []  # with players and counts, one entry for each Choice
        self.players: list[int] = []
        self.counts: list[int] = []
        self.actions: list[Any] = []
        self._rounded = False  # whether a probability was negative by round-off

    @property
    def finished(self) -> bool:
        return self.done == len(self.states)

    @property
    def seconds_per_state(self) -> float:
        """Of the processor. The first batch is left out if it can be, as it fills caches."""
        seconds, done = self._first_batch if self.done > self._first_batch[1] else (0.0, 0)
        return (self.seconds - seconds) / max(1, self.done - done)

    def run(self, progress: Progress, pause: Callable[[], bool] | None = None) -> None:
        """Explore to the end, or until `pause`, which is asked now and then, says so."""
        began, most = time.thread_time() - self.seconds, budget.state_limit(0)
        while self.done < len(self.states):
            self._batch()
            if len(self.states) > most:
                most = self._raised_limit(time.thread_time() - began)
            self._batches += 1
            if self._batches <= EARLY_BATCHES:
                self._growth.check(self.states[-1:])
            if time.monotonic() > self._due:
                self._look_around(progress)
            if pause and (self._batches < 256 or not self._batches % 16):
                self.seconds = time.thread_time() - began
                if self._batches == 1:
                    self._first_batch = self.seconds, self.done
                if pause():
                    return

    def first_moves(self) -> Chain:
        """The validated chain of the starts' own moves, in which all other states are terminal."""
        while self.done < len(self.starts):
            self._batch(len(self.starts))
        self.terminal += range(self.done, len(self.states))
        self.indptr.extend([len(self.indices)] * (len(self.states) - self.done))
        return validated(self.chain())

    def _batch(self, end: int | None = None) -> None:
        try:
            self._record(self._expand(end))
        except _StepsNest:
            self._begin(nesting=True)
        except RecursionError:  # in hashing or comparing states
            raise guards.endless_growth(self.states[-1]) from None

    def _raised_limit(self, seconds: float) -> float:
        """Endless rules must be refused soon, so slow ones get only `FEW_STATES` by default."""
        count = len(self.states)
        most = budget.state_limit(count)
        if budget.current().max_states is None and seconds > PATIENCE:
            most = count - 1
        if count > most:
            raise guards.too_many_states(self.game, most, self.states[-1])
        return min(most, count + BATCH_EDGES)

    def _look_around(self, progress: Progress) -> None:
        waiting = len(self.states) - self.done
        self._growth.check(self.states[: self.done - 1 : -max(1, waiting // 7)])
        gc.collect(0)
        self._memory.check()
        progress.update(len(self.states))
        self._due = time.monotonic() + CHECK_SECONDS

    def _next_states(self, end: int | None, outcomes: list[Any]) -> Iterable[int]:
        """The numbers of a batch's states. With an `end`, they all come before it."""
        waiting = (len(self.states) if end is None else end) - self.done
        if end is None and waiting < NARROW and self._batches > EARLY_BATCHES:
            return self._as_they_are_found(outcomes)
        return range(self.done, self.done + min(waiting, BATCH_EDGES))

    def _as_they_are_found(self, outcomes: list[Any]) -> Iterator[int]:
        """Whenever no state waits, number those that the batch's outcomes so far lead to.

        It stops at anything unusual, which `_record` then deals with.
        """
        states, numbers, read = self.states, self.numbers, 0
        for number in itertools.count(self.done):
            if number == len(states) and time.monotonic() < self._due:
                try:
                    for each in outcomes[read:]:
                        state, p = each if type(each) is tuple else (each.state, each.probability)
                        if state in numbers:
                            continue
                        if self.nested is None and type(state) not in self._own_kinds:
                            return
                        if p.numerator > 0 if type(p) is Fraction else not nearest_float(p) <= 0:
                            numbers[state]
                            states.append(state)
                except (AttributeError, TypeError, ValueError):
                    return
                read = len(outcomes)
            if number == len(states):
                return
            yield number

    def _expand(self, end: int | None) -> list[Any]:
        """Call the rules on a batch of states. Returns their outcomes, and ends their rows."""
        is_over, step, stop, states = self.game.is_over, self.game.step, self.stop, self.states
        outcomes: list[Any] = []
        end_row, base = self.indptr.append, len(self.indices)
        state, flat = None, self.nested is None
        try:
            for number in self._next_states(end, outcomes):
                state = states[number]
                own = flat or type(state) is not After
                if own and (is_over(state) or (stop is not None and stop(state))):
                    self.terminal.append(number)
                else:
                    result: Any = step(state) if flat else self._flattened_step(state)
                    kind = type(result)
                    if kind is list:
                        outcomes += result
                    elif kind is dict:
                        outcomes += result.items()
                    elif isinstance(result, Choice):
                        self._choose(number, result, outcomes)
                    else:
                        outcomes += outcomes_of(result)
                end_row(base + len(outcomes))
                if len(outcomes) > BATCH_EDGES:
                    break
        except Exception as error:
            raise blame(error, f"the rules failed in state {show(state)}") from error
        self.done = number + 1
        return outcomes

    def _flattened_step(self, state: State) -> list[Move] | Choice:
        assert self.nested is not None
        if type(state) is After:
            result = rest_of_step(self.game, state, self.nested)
            del self.nested[state]
        else:
            result = self.game.step(state)
        return flatten(state, result, self.nested)

    def _choose(self, number: int, choice: Choice, outcomes: list[Any]) -> None:
        """Add a row for each action, leaving the last one to be ended like any state's."""
        player, actions = choice.player, choice.actions
        if not (type(player) is int and 0 <= player <= 1 and type(actions) is dict and actions):
            player = checked_player(choice)
        base = len(self.indices)
        for result in actions.values():
            kind = type(result)
            outcomes += (
                result if kind is list else result.items() if kind is dict else outcomes_of(result)
            )
            self.indptr.append(base + len(outcomes))
        self.indptr.pop()
        self.deciders.append(number)
        self.players.append(player)
        self.counts.append(len(actions))
        self.actions += actions

    def _record(self, outcomes: list[Any]) -> None:
        """Read a batch's numbers, and number its new states."""
        if not outcomes:
            return
        try:
            if set(map(type, outcomes)) != {tuple}:
                raise ValueError
            states, weights = [state for state, _ in outcomes], list(map(_second, outcomes))
        except ValueError:
            states, weights = self._record_moves(outcomes)
        floats = self.weights.extend(weights, lambda i: f"a probability in {self._source(i)}")
        if floats and not min(floats) >= 0:
            self._require_round_off(states, weights, floats)
        known = len(self.numbers)
        if floats:  # an outcome of probability 0 is often no valid state: put the start there
            start = self.starts[0]
            states = [start if p <= 0 else state for state, p in zip(states, floats)]
        try:
            found = list(map(self.numbers.__getitem__, states))
        except TypeError as error:
            i = next((i for i, state in enumerate(states) if not is_hashable(state)), 0)
            if goes_on(states[i]):
                raise _StepsNest from None
            raise MarkovGamesError(
                f"{self._source(i)} leads to {show(states[i])}, which is not hashable; "
                "use tuples, frozensets or frozen dataclasses as states"
            ) from error
        new = list(islice(reversed(self.numbers), len(self.numbers) - known))[::-1]
        if self.nested is None and not set(map(type, new)) <= self._own_kinds:
            self._require_flat(new)
        self.indices.frombytes(struct.pack(f"{len(found)}i", *found))
        self.states += new

    def _require_round_off(
        self, states: list[State], weights: list[Any], floats: Sequence[float]
    ) -> None:
        """A float such as 1 - .8 - .2 may be just below 0. No other probability may."""
        for i, nearest in enumerate(floats):
            if nearest < 0:
                if nearest < -ROUND_OFF or not isinstance(weights[i], float):
                    raise MarkovGamesError(
                        f"the probability of the move from {self._source(i)} to "
                        f"{show(states[i])}, {spell(weights[i])}, is negative"
                    )
                self._rounded = True

    def _require_flat(self, new: list[State]) -> None:
        if any(type(state) is After or goes_on(state) for state in new):
            raise _StepsNest
        self._own_kinds |= {kind for kind in map(type, new) if not issubclass(kind, Die | Step)}

    def _record_moves(self, outcomes: list[Any]) -> tuple[list[State], list[Any]]:
        moves = outcomes
        if set(map(type, outcomes)) != {Move}:
            moves = [self._move(i, outcome) for i, outcome in enumerate(outcomes)]
        rewards = [move.rewards for move in moves]
        names = sorted(set().union(*filter(None, rewards)))
        columns = {name: [paid.get(name, 0) for paid in rewards] for name in names}
        columns["duration"] = [move.duration for move in moves]
        for name, values in columns.items():
            reader = self.columns.setdefault(name, NumberReader())
            reader.pad(len(self.indices), int(name == "duration"))
            reader.extend(values, lambda i, name=name: f"a {name} in {self._source(i)}")  # type: ignore[misc]
        return [move.state for move in moves], [move.probability for move in moves]

    def _move(self, i: int, outcome: Any) -> Move:
        if isinstance(outcome, Move):
            return outcome
        if isinstance(outcome, tuple | list) and len(outcome) == 2:
            return Move(*outcome)
        if isinstance(outcome, Choice):
            raise _StepsNest
        raise MarkovGamesError(
            f"step must return {EXPECTED}, but in {self._source(i)} an outcome is {show(outcome)}"
        )

    def _source(self, i: int) -> str:
        """The state that the batch's outcome i comes from."""
        row = csr.row_of(np.array(self.indptr), len(self.indices) + i)
        first = self._decisions().first_rows(len(self.states))
        return f"state {show(self.states[csr.row_of(first, row)])}"

    def _decisions(self) -> Decisions:
        return Decisions(self.deciders, self.players, self.counts, self.actions)

    def chain(self) -> Chain:
        """The chain once exploring has finished, not yet validated and without payoffs."""
        self.numbers.clear()
        rows = rows_in_order(len(self.states), np.asarray(self.indptr), self._decisions())
        terminal = np.zeros(len(self.states), bool)
        terminal[self.terminal] = True
        for name, reader in self.columns.items():
            reader.pad(len(self.indices), int(name == "duration"))
        columns = {name: self.columns[name].finish() for name in sorted(self.columns)}
        targets, weights = np.frombuffer(self.indices, csr.INDEX), self.weights.finish()
        if self._rounded:
            weights = replace(weights, floats=np.maximum(weights.floats, 0))
        return build_chain(Chain, self.states, rows, targets, weights, columns, terminal=terminal)
