"""A game with all its choices made, and what users ask about that."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from markovgames.arrays import Mask, Vector, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.weights import edge_weights
from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues
from markovgames.numbers.retry import Inconclusive
from markovgames.numbers.values import INFINITE, MINUS_INFINITE, Values
from markovgames.questions.answers import Answers
from markovgames.questions.play.objective import Objective
from markovgames.questions.play.plans import Plan
from markovgames.questions.play.policy import Policy, Seats
from markovgames.questions.play.search import CycleError, Found, Search, has_open_choices
from markovgames.questions.posing.query import Query
from markovgames.solvers.play import floats
from markovgames.solvers.play.arena import MIN
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import Problem


class Strategy(Protocol):
    """What a `Play` reads. Its members have the meaning that they have there."""

    @property
    def objective(self) -> Objective: ...
    @property
    def policy(self) -> Policy: ...
    @property
    def chain(self) -> Chain: ...
    def player(self, state: State) -> Seats: ...
    def action_values(self, state: State) -> dict[Hashable, Number]: ...
    def value(self, state: State) -> Number:
        """From a position that is no state of the answers; None if it is no position either."""


@dataclass(frozen=True, eq=False)
class StoredStrategy:
    """A plan that is played on a query whose chain still has all its actions, and its values."""

    query: Query
    objective: Objective
    plan: Plan
    answers: Answers

    @cached_property
    def policy(self) -> Policy:
        return Policy(self.query.original, self.query.stop, self.plan)

    @cached_property
    def chain(self) -> Chain:
        query = self.query
        played = ended(self.plan.applied(query.original, self.answers.arithmetic), query.stop)
        return replace(played, start=start_of(query), explored=played.explored or query.from_rules)

    def player(self, state: State) -> Seats:
        return self.policy._player(state)

    def value(self, state: State) -> None:
        return None

    def action_values(self, state: State) -> dict[Hashable, Number]:
        number, choices = self.policy._locate(state)[0], self.policy._choices
        rows = range(*choices.first[number : number + 2])
        return {choices.actions[row]: self._value_of_action(row) for row in rows}

    def _value_of_action(self, row: int) -> Number:
        return self.answers.read(partial(self._one_move_ahead, row))

    def _one_move_ahead(self, row: int, values: Values, used: Arithmetic) -> Number:
        chain = self.query.chain
        edges = np.arange(*chain.indptr[row : row + 2])
        ahead = chain.indices[edges]
        if values.special is not None and (kind := np.bitwise_or.reduce(values.special[ahead])):
            return {INFINITE: math.inf, MINUS_INFINITE: -math.inf}.get(int(kind), math.nan)
        if isinstance(used, Residues) or any(map(values.is_lost, ahead)):
            raise Inconclusive
        weights, costs = self._moves(used)
        chances = weights[edges]
        worth = (costs[row] + (chances * values.x[ahead]).sum()) / chances.sum()
        return self.answers.arithmetic.adopt(used.export(worth))

    def _moves(self, arithmetic: Arithmetic) -> tuple[Vector, Vector]:
        """The probabilities of the edges and the costs of the rows, kept for the next state."""
        kept = vars(self).setdefault("_kept_moves", {})
        if type(arithmetic) not in kept:
            weights = edge_weights(self.query.chain, arithmetic)
            gains, losses = self.objective.payments(self.query.chain, arithmetic, weights)
            kept[type(arithmetic)] = weights, gains - losses
        return kept[type(arithmetic)]

    def __reduce__(self) -> tuple[object, ...]:
        """What was worked out from the fields is not kept."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))


def best_strategy(
    query: Query, objective: Objective, arithmetic: Arithmetic, fixed: Plan
) -> StoredStrategy:
    """Make the choices that a plan leaves open in the best way."""
    arithmetic = fixed.arithmetic_for(query, arithmetic)
    played = fixed.applied_to(query, arithmetic)
    if not has_open_choices(played, objective, arithmetic):
        if choices := played.chain.choices:
            fixed = fixed.completed(query.chain, played.chain, choices.first[:-1])
            played = fixed.applied_to(query, arithmetic)
        answers = Answers(played, arithmetic, objective.evaluate)
        return StoredStrategy(query, objective, fixed, answers)
    run = partial(_run, query, objective, fixed)
    try:
        plans, answers = Search(objective, partial(run, played)).solve(played, arithmetic)
    except CycleError:  # which matters only if play can come to the cycle
        if query.start is None or not (left_out := ~played.reached() & ~played.stop).any():
            raise
        query, played = without(query, left_out), without(played, left_out)
        plans, answers = Search(objective, partial(run, played), left_out).solve(played, arithmetic)
    return StoredStrategy(query, objective, plans[0], answers)


def _run(
    query: Query,
    objective: Objective,
    fixed: Plan,
    played: Query,
    arithmetic: Arithmetic,
    work: FractionWork | None,
) -> Found:
    """Fractions start from the policy that floats find."""
    with FLOATS.active():
        problem = objective.problem(played, FLOATS)
        outcome = objective.solve(played, problem, None, None)
    if outcome.infinite.any():
        _require_a_finite_way(played, objective, problem, outcome.infinite != 0)
    if isinstance(arithmetic, Rationals):
        problem = objective.problem(played, arithmetic)
        outcome = objective.solve(played, problem, outcome.policy, work)
    plan = fixed.completed(
        query.chain, played.chain, outcome.policy, outcome.mixes, problem.arithmetic
    )
    return Found(problem, outcome, [plan], floats.attainable(problem, query.rtol))


def _require_a_finite_way(
    query: Query, objective: Objective, problem: Problem, infinite: Mask
) -> None:
    """Where no play is sure to end and a reward adds up for ever, policies tie at infinity, and
    one that earns little would pass for the best."""
    arena, start = problem.arena, query.start
    if objective.name == "time" or not (start is None or infinite[start]):
        return
    if problem.must_end:  # a least total is infinite also where play only may fail to end
        finite = arena.attract(arena.everybody, arena.stop, problem.rows)[0]
        finite |= ~arena.attract(arena.everybody, arena.nobody, problem.rows, ~problem.free)[0]
    else:
        together = replace(arena, side=np.full_like(arena.side, MIN))
        can_end = together.almost_surely(MIN, arena.everybody, problem.rows, arena.stop)[0]
        finite = can_end | ~infinite
    choosing = (arena.side != 0) & (True if start is None else query.reached())
    if choosing.any() and not (finite[choosing].any() if start is None else finite[start]):
        raise MarkovGamesError(
            f"cannot {objective}: however the game is played it may go on for ever, and the total "
            "is infinite, which tells no policy from another. Play for the reward per unit of time "
            "with long_run=True (--long-run), count the future less with discount=, or stop at a "
            "horizon="
        )


def without(query: Query, states: Mask) -> Query:
    """The query in which play also stops at these states."""
    return replace(query, avoid=states if query.avoid is None else query.avoid | states)


def ended(chain: Chain, stop: Mask) -> Chain:
    """The chain, which has no choices, with an ending wherever play is to stop."""
    cut = stop[: len(chain)] & ~chain.terminal
    if not cut.any():
        return chain
    kept = np.repeat(~cut, np.diff(chain.indptr))
    indptr = csr.keep_entries(chain.indptr, kept)
    return chain.with_edges(indptr, np.flatnonzero(kept), terminal=chain.terminal | cut)


def start_of(query: Query) -> State:
    """The query's start as users give it: a state, a distribution, or None."""
    chain, start = query.chain, query.start
    if start is None or start < len(query.original):
        return None if start is None else chain.states[start]
    edges = np.arange(*chain.state_indptr[start : start + 2])
    states = (chain.states[number] for number in chain.indices[edges].tolist())
    return dict(zip(states, chain.weights.take(edges).tolist()))
