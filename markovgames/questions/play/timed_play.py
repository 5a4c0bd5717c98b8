"""Best play within a horizon."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from markovgames.arrays import Indices, Vector, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.weights import edge_weights
from markovgames.errors import LimitError, UnknownStateError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues
from markovgames.numbers.floats import UNIT
from markovgames.numbers.retry import Inconclusive, Retry
from markovgames.numbers.values import Values
from markovgames.questions.answers import Answers
from markovgames.questions.play.objective import Objective
from markovgames.questions.play.plans import OPEN, Plan
from markovgames.questions.play.policies import Rules, read_policy
from markovgames.questions.play.policy import Policy, deciding_states
from markovgames.questions.play.search import (
    as_they_are,
    bounded_values,
    play_out,
    require_two_players,
    sides,
    unproved,
)
from markovgames.questions.play.strategy import Strategy
from markovgames.questions.play.unrolling import Clock, TimedStates, unrolled_query
from markovgames.questions.posing.costs import shares
from markovgames.questions.posing.query import Query
from markovgames.rules.states import states_at
from markovgames.solvers.play.endless import IllPosed, settle
from markovgames.solvers.play.induction import Induction, layer_of
from markovgames.solvers.play.iteration import ExactWork, Unbounded
from markovgames.solvers.play.problem import Problem


class NeedsUnrolling(Exception):
    """Some value is infinite, and which ones are may depend on the time that is left."""


def play_within(
    query: Query, horizon: object, objective: Objective, arithmetic: Arithmetic, policy: Rules
) -> tuple["TimedStrategy", Answers]:
    """By backward induction where that applies, and otherwise on the unrolled chain."""
    clock = Clock.of(query.chain, horizon)
    if not _reads_the_clock(query.original, policy):
        plan = read_policy(query.original, policy, query.stop, explored=query.from_rules)
        arithmetic = plan.arithmetic_for(query, arithmetic)
        played = plan.applied_to(query, arithmetic)
        require_two_players(played)
        try:
            layers = _Layers(played, Clock.of(played.chain, horizon), objective)
            answers = Answers(played, arithmetic, layers.solve)
            answers.read(lambda *_: None)  # so that the actions are known
            return TimedStrategy(
                query, plan, arithmetic, clock, objective, False, *layers.actions
            ), answers
        except (NeedsUnrolling, IllPosed, Unbounded):
            strategy = TimedStrategy(query, plan, arithmetic, clock, objective)
    else:
        timed = unrolled_query(query, clock)[0]
        plan = read_policy(timed.original, policy, timed.stop, explored=True)
        arithmetic = plan.arithmetic_for(timed, arithmetic)
        strategy = TimedStrategy(query, plan, arithmetic, clock, objective, is_unrolled=True)
    return strategy, Answers(query, arithmetic, strategy.at_horizon)


def _reads_the_clock(chain: Chain, policy: Rules) -> bool:
    """Whether the policy is one of pairs `(state, time_left)`, as a function is taken to be."""
    if isinstance(policy, tuple | list):
        return any(_reads_the_clock(chain, rule) for rule in policy)
    if isinstance(policy, Policy):
        return policy._is_timed
    if isinstance(policy, Mapping):
        pairs = (key for key in policy if isinstance(key, tuple) and len(key) == 2)
        return any(chain.find(key) is None and chain.find(key[0]) is not None for key in pairs)
    return callable(policy)


class _Layers:
    """A query with a clock, as the layers that `Induction` solves."""

    def __init__(self, query: Query, clock: Clock, objective: Objective) -> None:
        chain = query.chain
        if any(formula.free_symbols for formula in chain.formulas):
            raise NeedsUnrolling
        self._query, self._clock, self._objective = query, clock, objective
        self._cost = objective.cost(chain)
        first = chain.choices.first if chain.choices else np.arange(len(chain) + 1, dtype=csr.INDEX)
        side = sides(query, objective) if chain.choices else np.zeros(len(chain), np.int8)
        arena, self._gates = layer_of(
            first, side, chain.indptr, chain.indices, query.stop, clock.ticks
        )
        nothing, gates = np.zeros(len(chain.indptr) - 1, bool), len(self._gates.ticks)
        signs = self._cost.signs() if self._cost else (nothing, nothing)
        gains, losses = (np.pad(mask, (0, gates)) for mask in signs)
        self._free, goal = ~(gains | losses), objective.goal(query)
        goal = None if goal is None else np.pad(goal, (0, gates), constant_values=True)
        self._settled = settle(arena, np.ones(len(gains), bool), gains, losses, goal)
        if self._settled.infinite.any():
            raise NeedsUnrolling
        self._sign = -1 if self._settled.flipped else 1
        self._in_floats: Values | None = None
        self.actions: tuple[Indices, ...] = ()  # the states that choose, and by step what

    def solve(self, query: Query, arithmetic: Arithmetic) -> Values:
        """The values with the whole horizon left."""
        if arithmetic is FLOATS:
            self._in_floats = self._in_floats or self._solve_in_floats()
            return self._in_floats
        if not isinstance(arithmetic, Rationals):
            if arithmetic.exact and not isinstance(arithmetic, Residues):
                raise NeedsUnrolling
            raise Inconclusive
        try:
            induction = Induction(self._problem(arithmetic), self._gates, self._clock.steps)
            payments = partial(self._payments, arithmetic)
            work = ExactWork() if self._in_floats else None
            induction.run_exactly(payments, self._settled.policy, work)
        except LimitError as refusal:
            raise unproved(self._in_floats, refusal) if self._in_floats else refusal from None
        self.actions = self.actions or (induction.choosing, induction.actions)
        return Values(self._sign * induction.x[: len(query.chain)], 0.0)

    def _solve_in_floats(self) -> Values:
        problem, query, steps = self._problem(FLOATS), self._query, self._clock.steps
        induction = Induction(problem, self._gates, steps)
        inherited = self._objective.rounding(FLOATS) * abs(problem.final)
        payments = partial(self._payments, FLOATS)
        induction.run_in_floats(payments, self._settled.policy, inherited, query.rtol)
        self.actions = induction.choosing, induction.actions
        x, error = (each[: len(query.chain)] for each in (induction.x, induction.error))
        gains, losses = self._cost.signs() if self._cost else (problem.final > 0, problem.final < 0)
        # Where gains and losses cancel, accuracy can only be relative to the stakes.
        signed = gains.any() and losses.any()
        stakes = max(abs(x).max(), *(each.max() for each in self._paid(FLOATS, steps)))
        rtol = max(query.rtol, 64 * UNIT * (steps + 1) * problem.arena.components.depth)
        values = bounded_values(self._sign * x + 0.0, error, stakes if signed else np.abs(x), rtol)
        return values if values.lost is None else as_they_are(values, rtol)

    def _problem(self, arithmetic: Arithmetic) -> Problem:
        query, objective, settled = self._query, self._objective, self._settled
        final = objective.final(query, arithmetic, 1) - objective.final(query, arithmetic, -1)
        final = np.append(self._sign * final, arithmetic.zeros(len(self._gates.ticks)))
        weights, nothing = edge_weights(query.chain, arithmetic), arithmetic.zeros(len(self._free))
        must_end = objective.goal(query) is not None
        return Problem(
            settled.arena, settled.rows, self._free, weights, nothing, nothing, final, must_end,
            arithmetic, settled.may_last,
        )  # fmt: skip

    def _payments(self, arithmetic: Arithmetic, step: int) -> tuple[Vector, Vector] | None:
        """They change only as longer moves come to fit, or for time, while some do not."""
        lengths = self._lengths
        cut_short = self._objective.name == "time" and step <= max(lengths, default=0)
        if self._cost and (step == 0 or step in lengths or cut_short):
            return self._paid(arithmetic, step)
        return None

    @cached_property
    def _lengths(self) -> set[int]:
        return set(np.unique(self._gates.ticks).tolist())

    def _paid(self, arithmetic: Arithmetic, step: int) -> tuple[Vector, Vector]:
        """The gains and the losses of the rows, with this many ticks left."""
        chain, cost, zeros = self._query.chain, self._cost, arithmetic.zeros
        if not cost:
            return zeros(1), zeros(1)
        weights, late = edge_weights(chain, arithmetic), self._clock.ticks > step
        time_left = self._clock.time_left(step) if self._objective.name == "time" else 0

        def by_row(sign: int) -> Vector:
            amounts = cost.by_edge(arithmetic, sign).copy()
            amounts[late] = arithmetic.number(time_left if sign > 0 else 0)
            products = shares(chain, arithmetic, weights, amounts)
            totals = csr.row_sums(chain.indptr, products, arithmetic.zero)
            return np.append(totals, zeros(len(self._gates.ticks)))

        return by_row(self._sign), by_row(-self._sign)


@dataclass(frozen=True, eq=False)
class TimedStrategy(Strategy):
    """`plan` is what the user fixed. The rest is in `actions`, or found on the unrolled chain.

    That chain is built only when something is asked that needs the values at every time.
    """

    clock: Clock
    objective: Objective
    is_unrolled: bool = False  # whether `plan` is for the unrolled chain
    choosing: Indices | None = None  # states, in order
    actions: Indices | None = None  # by ticks left and by those: the position of the row

    @cached_property
    def unrolled(self) -> tuple[Strategy, Answers]:
        """The same play as an ordinary one, of the game whose states include the time left."""
        query, origins = unrolled_query(self.query, self.clock)
        plan = self.plan if self.is_unrolled else self._plan_for(query.original, origins)
        objective = replace(self.objective, timed=True)
        plan, answers = play_out(query, objective, self.arithmetic, plan)
        return Strategy(query, plan, self.arithmetic), answers

    @cached_property
    def policy(self) -> Policy:
        if self.actions is None:
            return self.unrolled[0].policy
        return TimedPolicy(self)

    @cached_property
    def chain(self) -> Chain:
        return self.unrolled[0].chain

    def action_values(
        self, state: State, objective: Objective, answers: Answers
    ) -> dict[Hashable, Number]:
        self.policy.number(state)
        strategy, answers = self.unrolled
        return strategy.action_values(state, objective, answers)

    def player(self, state: State) -> int:
        self.policy.number(state)
        chain = self.query.original
        assert chain.choices
        return int(chain.choices.player[chain.index(state[0])])

    def value(self, state: State) -> Number:
        """From a pair `(state, time_left)`; None if this is no such pair."""
        number = TimedStates(self.query.original, self.clock).find(state)
        return None if number is None else self.unrolled[1].value(number)

    def at_horizon(self, query: Query, arithmetic: Arithmetic) -> Values:
        """The unrolled chain's values with the whole horizon left."""
        retry: Retry[Values] = self.unrolled[1]
        while type(retry.arithmetic) is not type(arithmetic):
            retry = retry.wider
        if (values := retry.work) is None:
            raise Inconclusive
        last = slice(self.clock.steps + 1, None, self.clock.steps + 1)
        arrays: dict[str, Any] = {
            name: each[last] for name, each in vars(values).items() if isinstance(each, np.ndarray)
        }
        return replace(values, **arrays)

    def _plan_for(self, timed: Chain, origins: Indices) -> Plan:
        chain, plan, layers = self.query.original, self.plan, self.clock.steps + 1
        if not timed.choices or not chain.choices:
            return Plan(np.arange(len(timed)))
        offsets = np.where(plan.rows < 0, plan.rows, plan.rows - chain.choices.first[:-1])
        offsets = np.repeat(offsets, layers).reshape(-1, layers)
        if self.actions is not None:
            offsets[offsets == OPEN] = 0
            offsets[self.choosing] = self.actions.T
        offsets = np.append(0, offsets)
        offsets[np.diff(timed.choices.first) == 1] = 0
        rows = np.where(offsets < 0, offsets, timed.choices.first[:-1] + offsets)
        origins = origins[: len(timed.row_states)]
        mixed = np.flatnonzero(np.isin(origins, plan.mixed) & (offsets < OPEN)[timed.row_states])
        return Plan(rows, mixed, plan.chances.take(np.searchsorted(plan.mixed, origins[mixed])))


class TimedPolicy(Policy):
    """A policy whose states are pairs `(state, time_left)`."""

    _is_timed = True

    def __init__(self, strategy: TimedStrategy) -> None:
        chain, stop = strategy.query.original, strategy.query.stop
        super().__init__(chain, stop, strategy.plan)
        assert strategy.choosing is not None and strategy.actions is not None
        self._clock, self._choosing = strategy.clock, strategy.choosing
        self._actions, self._states = strategy.actions, TimedStates(chain, strategy.clock)
        self._to_the_last = deciding_states(chain, stop) & self._clock.has_free_move(chain)

    def number(self, state: State) -> int:
        """The position of a pair among the states of the game at each time."""
        if not (number := self._states.find(state)):
            raise UnknownStateError(
                f"with a horizon the policy's states are pairs (state, time_left), and "
                f"{show(state)} is none of this game's"
            )
        own, step = divmod(number - 1, self._clock.steps + 1)
        if not (self._deciding if step else self._to_the_last)[own]:
            raise UnknownStateError(f"no player has a choice in state {show(state)}")
        return number

    def __getitem__(self, state: State) -> Any:
        own, step = divmod(self.number(state) - 1, self._clock.steps + 1)
        return self._action(own, self._rows(own, slice(step, step + 1))[0])

    def players(self) -> list[int]:
        """The seat of the player who chooses, for each of the policy's states in order."""
        counts = self._clock.steps + self._to_the_last[self._deciding]
        return np.repeat(np.array(super().players(), int), counts).tolist()

    def _all_actions(self) -> Iterator[object]:
        for number in np.flatnonzero(self._deciding).tolist():
            rows = self._rows(number, slice(int(not self._to_the_last[number]), None))
            yield from self._actions_of(np.full(len(rows), number), rows)

    def _rows(self, number: int, steps: slice) -> Indices:
        """What one of the game's own states plays with these numbers of ticks left."""
        assert self._chain.choices
        row, first = self._plan.rows[number], self._chain.choices.first[number]
        slot = np.searchsorted(self._choosing, number)
        if slot < len(self._choosing) and self._choosing[slot] == number:
            return first + self._actions[steps, slot]
        return np.full(len(self._actions[steps]), first if row == OPEN else row)

    def __iter__(self) -> Iterator[State]:
        numbers = np.flatnonzero(self._deciding)
        times = [self._clock.time_left(step) for step in range(self._clock.steps + 1)]
        for number, state in zip(numbers.tolist(), states_at(self._chain.states, numbers)):
            yield from ((state, time) for time in times[not self._to_the_last[number] :])

    def __len__(self) -> int:
        return super().__len__() * self._clock.steps + int(self._to_the_last.sum())
