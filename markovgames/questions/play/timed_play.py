"""Best play within a horizon, by backward induction."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import zip_longest

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Vector, csr
from markovgames.arrays.kernels import parts_of
from markovgames.chains.chain import Chain, State
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import constant, joined
from markovgames.progress import Progress
from markovgames.questions.answers import Answers
from markovgames.questions.play.objective import Objective
from markovgames.questions.play.plans import MIXED, Plan
from markovgames.questions.play.policies import Rules, depends_on_time_left, read_policy
from markovgames.questions.play.policy import Seats, TimedPolicy
from markovgames.questions.play.search import CycleError, Found, Run, Search, has_open_choices
from markovgames.questions.play.strategy import StoredStrategy, ended, start_of, without
from markovgames.questions.play.unrolling import Clock, TimedStates, unrolled
from markovgames.questions.posing.costs import shares
from markovgames.questions.posing.derived import with_states
from markovgames.questions.posing.query import Query
from markovgames.solvers.play import floats
from markovgames.solvers.play.induction import Induction, Sequels
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import IllPosed

WHAT = "best play within the horizon"
STEP_WORK = 20_000  # Python's overhead for a layer, in the units of the work limit


def play_within(
    query: Query,
    horizon: Fraction,
    objective: Objective,
    arithmetic: Arithmetic,
    policy: Rules,
    lenient: bool,
) -> "TimedStrategy":
    """Fix what the policy fixes, and make the other choices in the best way for each time left."""
    clock = Clock.of(query.chain, horizon)
    edge_work = 2000 if arithmetic.exact else 3
    budget.check_work((clock.steps + 1) * (edge_work * len(query.chain.indices) + STEP_WORK), WHAT)
    fixed = _fixed_plans(query, clock, policy, lenient)
    mixing = [plan for plan in fixed if plan.chances]
    arithmetic = mixing[0].arithmetic_for(query, arithmetic) if mixing else arithmetic

    def solved(query: Query, latest: Indices) -> TimedStrategy:
        layers = _Layers.of(query, objective, clock, fixed, latest)
        return TimedStrategy(query, layers, *layers.solve(arithmetic, layers.last, clock.steps))

    if query.frontier is None:
        try:
            return solved(query, np.full(len(query.chain), clock.steps))
        except CycleError:  # which matters only if play can come to the cycle in time
            if query.start is None:
                raise
    latest = clock.latest(query.chain, query.require_start(), query.stop)
    return solved(without(query, (latest < 0) & ~query.stop), latest)


def _fixed_plans(query: Query, clock: Clock, policy: Rules, lenient: bool) -> list[Plan]:
    """What a user's policy fixes with 0, 1, 2, ... ticks left."""
    chain = query.original
    if not (chain.choices and depends_on_time_left(chain, policy)):
        plan = read_policy(chain, policy, query.stop, lenient, query.from_rules)
        return [plan] * (clock.steps + 1)
    n, rows = len(chain), len(chain.indptr) - 1
    stop = TimedStates(chain, clock).repeated(query.stop[:n])
    stop[:n] |= ~clock.has_free_move(chain)
    whole = read_policy(unrolled(chain, clock), policy, stop, lenient, explored=True)
    plans: list[Plan] = []
    for step in range(clock.steps + 1):
        own = whole.rows[step * n : (step + 1) * n]
        plan = Plan(np.where(own < 0, own, own - step * rows))
        if own.min() <= MIXED:
            own_rows = step * rows + np.arange(rows)
            plan = replace(plan, chances=tuple(each.take(own_rows) for each in whole.chances))
        plans.append(plans[-1] if plans and plan.is_like(plans[-1]) else plan)
    return plans


@dataclass(frozen=True)
class _Deadline(Objective):
    """An objective on a layer. A move into a `late` state does not fit: it pays no reward, and
    takes only the time that is left."""

    late: Mask = field(kw_only=True)
    time_left: Number = field(kw_only=True)

    def payments(
        self, chain: Chain, arithmetic: Arithmetic, weights: Vector
    ) -> tuple[Vector, Vector]:
        if not (cost := self.cost(chain)):
            return super().payments(chain, arithmetic, weights)

        def by_row(sign: int) -> Vector:
            amounts = cost.by_edge(arithmetic, sign).copy()
            instead = self.time_left if self.name == "time" and sign > 0 else 0
            amounts[self.late[chain.indices]] = arithmetic.number(instead)
            products = shares(chain, arithmetic, weights, amounts)
            return csr.row_sums(chain.indptr, products, arithmetic.zero)

        return by_row(1), by_row(-1)


@dataclass(frozen=True, eq=False)
class _Layers:
    """The game at each time left. In `query`, every move that takes time leads to a sequel."""

    query: Query
    sequels: Sequels
    objective: Objective
    clock: Clock
    fixed: Sequence[Plan]  # by step
    latest: Indices  # by state: the last step that has an answer

    @classmethod
    def of(
        cls,
        query: Query,
        objective: Objective,
        clock: Clock,
        fixed: Sequence[Plan],
        latest: Indices,
    ) -> "_Layers":
        chain, n = query.chain, len(query.chain)
        timed = slice(None) if clock.ticks.all() else clock.ticks > 0
        ticks, sequel_of_edge = clock.ticks[timed], chain.indices[timed]
        if len(ticks) and ticks.min() == ticks.max():  # one for each state, with no sorting
            keys = int(ticks[0]) * n + np.arange(n)
        else:
            keys, sequel_of_edge = np.unique(
                ticks * np.int64(n) + sequel_of_edge, return_inverse=True
            )
        indices, no_moves = chain.indices.copy(), np.zeros(0, csr.INDEX)
        indices[timed] = n + sequel_of_edge
        lengths, weights = np.zeros(len(keys), int), Numbers(np.zeros(0))
        layer = with_states(replace(chain, indices=indices), "<later>", lengths, no_moves, weights)
        sequels = Sequels(keys % n, keys // n)
        return cls(query.extended(layer, query.start), sequels, objective, clock, fixed, latest)

    def deadline(self, step: int) -> _Deadline:
        late = np.append(np.zeros(len(self.latest), bool), self.sequels.ticks > step)
        return _Deadline(**asdict(self.objective), late=late, time_left=self.clock.time_left(step))

    def solve(self, arithmetic: Arithmetic, run: Run, step: int) -> tuple[Sequence[Plan], Answers]:
        return Search(self.objective, run, self.latest < step).solve(self.query, arithmetic)

    def last(self, arithmetic: Arithmetic, work: FractionWork | None) -> Found:
        """With the whole horizon left."""
        return deque(self.each(arithmetic, work), maxlen=1)[0]

    def recalled(
        self,
        runs: dict[type, list[Found]],
        step: int,
        arithmetic: Arithmetic,
        work: FractionWork | None,
    ) -> Found:
        """With this many ticks left. All steps are found at once, and kept in `runs`."""
        if type(arithmetic) not in runs:
            size = 21 * len(self.fixed) * len(self.query.chain)
            budget.check_memory(size, "the values at each time")
            runs[type(arithmetic)] = list(map(_with_own_values, self.each(arithmetic, work)))
        return runs[type(arithmetic)][step]

    def each(self, arithmetic: Arithmetic, work: FractionWork | None) -> Iterator[Found]:
        """With 0, 1, 2, ... ticks left. Each may write over the values of the one before."""
        query, steps, kept = self.query, self.clock.steps, 0
        plans: list[Plan] = []
        chosen = b""  # the policy of the last plan, as bytes are quick to compare
        lengths = set(np.unique(self.sequels.ticks).tolist())
        # Payments change as longer moves come to fit and, for time, while some move does not.
        changes = range(max(lengths, default=0) + 1) if self.objective.name == "time" else lengths
        with (
            Progress("working backwards", steps) as bar,
            parts_of(4 * steps * len(query.chain.indices)),
        ):
            for step, fixed in enumerate(self.fixed):
                if is_new := step == 0 or fixed is not self.fixed[step - 1]:
                    played = fixed.applied_to(query, arithmetic)
                    has_open_choices(played, self.objective, arithmetic)
                    problem = self.deadline(step).problem(played, arithmetic)
                elif step in changes:
                    paid = self.deadline(step).payments(played.chain, arithmetic, problem.weights)
                    problem = replace(problem, gains=paid[0], losses=paid[1])
                if step == 0:
                    inherited = self.objective.inherited(problem)
                    induction = Induction(arithmetic, self.sequels, inherited, query.rtol, work)
                outcome = induction.solve_next(problem)
                if query.chain.formulas and not problem.must_end and outcome.infinite.any():
                    raise IllPosed(int(np.argmax(outcome.infinite)))  # a formula has no sign
                if is_new or outcome.mixes or outcome.policy.tobytes() != chosen:
                    policy, mixes, chosen = outcome.policy, outcome.mixes, outcome.policy.tobytes()
                    plan = fixed.completed(query.chain, played.chain, policy, mixes, arithmetic)
                    kept += plan.rows.nbytes + 12 * sum(map(len, plan.chances))
                    budget.check_memory(kept, WHAT)
                plans.append(plan)
                bar.update(step)
                rtol = floats.attainable(problem, query.rtol, step + 1)
                yield Found(problem, outcome, plans, rtol)


def _with_own_values(found: Found) -> Found:
    outcome = found.outcome
    return found._replace(outcome=outcome._replace(x=outcome.x.copy(), error=outcome.error.copy()))


@dataclass(frozen=True, eq=False)
class TimedStrategy:
    """A plan for each step. The values with less time left are found again when first asked for."""

    query: Query
    layers: _Layers
    plans: Sequence[Plan]
    answers: Answers

    @property
    def objective(self) -> Objective:
        return self.layers.objective

    @cached_property
    def policy(self) -> TimedPolicy:
        query, layers = self.query, self.layers
        return TimedPolicy(query.original, query.stop, self.plans, layers.clock, layers.latest)

    @cached_property
    def chain(self) -> Chain:
        query, clock, rows = self.query, self.layers.clock, len(self.query.original.indptr) - 1
        own = replace(query.original, explored=query.original.explored or query.from_rules)
        timed, time = unrolled(own, clock), clock.time_left(clock.steps)
        chosen = [np.where(p.rows < 0, p.rows, p.rows + k * rows) for k, p in enumerate(self.plans)]
        certain = constant(1, rows)
        columns = zip_longest(*(plan.chances for plan in self.plans), fillvalue=certain)
        plan = Plan(np.concatenate(chosen), tuple(joined(*each) for each in columns))
        stop = self.policy._states.repeated(query.stop[: len(query.original)])
        played, start = ended(plan.applied(timed, self.answers.arithmetic), stop), start_of(query)
        if isinstance(start, dict):
            return replace(played, start={(state, time): p for state, p in start.items()})
        return replace(played, start=None if start is None else (start, time))

    def player(self, state: State) -> Seats:
        return self.policy._player(state)

    def action_values(self, state: State) -> dict[Hashable, Number]:
        self.policy._locate(state)
        return self._at(self.policy._states.parts(state)[1]).action_values(state[0])

    def value(self, state: State) -> Number:
        if self.policy._states.find(state) is None or not isinstance(state, tuple):
            return None
        number, step = self.policy._states.parts(state)
        return self._at(step).answers.value(number) if step <= self.layers.latest[number] else None

    def _at(self, step: int) -> StoredStrategy:
        """The layer with this many ticks left."""
        kept, layers = vars(self).setdefault("_kept_layers", {}), self.layers
        runs = vars(self).setdefault("_kept_runs", {})
        if step not in kept:
            run = partial(layers.recalled, runs, step)
            answers = layers.solve(self.answers.arithmetic, run, step)[1]
            deadline, plan = layers.deadline(step), self.plans[step]
            kept[step] = StoredStrategy(layers.query, deadline, plan, answers)
        return kept[step]

    def __reduce__(self) -> tuple[object, ...]:
        """What was worked out from the fields is not kept."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))
