"""`Strategy`: a game with all its choices made, and what users ask about that."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np

from markovgames.arrays import Vector, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.weights import edge_weights
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic, Residues
from markovgames.numbers.retry import Inconclusive
from markovgames.numbers.values import INFINITE, MINUS_INFINITE, Values
from markovgames.questions.answers import Answers
from markovgames.questions.play.objective import Objective
from markovgames.questions.play.plans import Plan
from markovgames.questions.play.policy import Policy
from markovgames.questions.posing.query import Query


@dataclass(frozen=True, eq=False)
class Strategy:
    """The query, whose chain still has all its actions, and the plan that is played on it."""

    query: Query
    plan: Plan
    arithmetic: Arithmetic

    @cached_property
    def policy(self) -> Policy:
        return Policy(self.query.original, self.query.stop, self.plan)

    @cached_property
    def chain(self) -> Chain:
        """The user's own chain, played by the plan, from the query's start. It ends at the
        states to avoid, but goes on past the target."""
        query = self.query
        played: Chain = self.plan.applied(query.original, self.arithmetic)
        if query.avoid is not None:
            avoided = (query.avoid & ~query.target)[: len(played)]
            kept = np.repeat(~avoided, np.diff(played.indptr))
            indptr, terminal = csr.keep_entries(played.indptr, kept), played.terminal | avoided
            played = played.with_edges(indptr, np.flatnonzero(kept), terminal=terminal)
        return replace(played, start=start_of(query), explored=played.explored or query.from_rules)

    def player(self, state: State) -> int:
        number, choices = self.policy.number(state), self.query.chain.choices
        assert choices
        return int(choices.player[number])

    def action_values(
        self, state: State, objective: Objective, answers: Answers
    ) -> dict[Hashable, Number]:
        """What each action is worth for an objective, given its values under the plan."""
        number, choices = self.policy.number(state), self.query.chain.choices
        assert choices
        return {
            choices.actions[row]: answers.read(partial(self._worth, row, objective, answers))
            for row in range(*choices.first[number : number + 2])
        }

    def _worth(
        self, row: int, objective: Objective, answers: Answers, values: Values, used: Arithmetic
    ) -> Number:
        chain = self.query.chain
        edges = np.arange(*chain.indptr[row : row + 2])
        ahead = chain.indices[edges]
        if values.special is not None and (kind := np.bitwise_or.reduce(values.special[ahead])):
            return {INFINITE: math.inf, MINUS_INFINITE: -math.inf}.get(int(kind), math.nan)
        if isinstance(used, Residues) or any(map(values.is_lost, ahead)):
            raise Inconclusive
        weights, costs = self._moves(objective, used)
        chances = weights[edges]
        worth = (costs[row] + (chances * values.x[ahead]).sum()) / chances.sum()
        return answers.arithmetic.adopt(used.export(worth))

    def _moves(self, objective: Objective, arithmetic: Arithmetic) -> tuple[Vector, Vector]:
        """The probabilities of the edges and the costs of the rows, kept for the next state."""
        kept = vars(self).setdefault("_kept_moves", {})
        if (key := (objective.name, type(arithmetic), arithmetic.literal)) not in kept:
            chain, cost = self.query.chain, objective.cost(self.query.chain)
            weights, costs = (
                edge_weights(chain, arithmetic),
                arithmetic.zeros(len(chain.indptr) - 1),
            )
            if cost:
                costs = cost.by_row(arithmetic, weights, 1) - cost.by_row(arithmetic, weights, -1)
            kept[key] = weights, costs
        return kept[key]

    def __reduce__(self) -> tuple[object, ...]:
        """What was worked out from the fields is not kept."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))


def start_of(query: Query) -> State:
    """The query's start as users give it: a state, a distribution, or None."""
    chain, start = query.chain, query.start
    if start is None or start < len(query.original):
        return None if start is None else chain.states[start]
    edges = np.arange(*chain.state_indptr[start : start + 2])
    states = (chain.states[number] for number in chain.indices[edges].tolist())
    return dict(zip(states, chain.weights.take(edges).tolist()))
