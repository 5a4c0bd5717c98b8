"""Best play for a reward per unit of time."""

import math
from dataclasses import dataclass

from markovgames.arrays import Indices
from markovgames.chains.choices import BOTH
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import Values
from markovgames.questions.answers import Answers
from markovgames.questions.long_run_reward import rates
from markovgames.questions.play.objective import BUILT_IN, Objective
from markovgames.questions.play.plans import Plan
from markovgames.questions.play.strategy import StoredStrategy, best_strategy
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.solvers.play import rates as solver
from markovgames.solvers.play.arena import MAX, MIN
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import Outcome, Problem


def play_for_ever(
    query: Query, objective: Objective, arithmetic: Arithmetic, fixed: Plan
) -> StoredStrategy:
    """Make the choices that a plan leaves open for the best rate of the objective's reward."""
    if objective.name in BUILT_IN:
        rewards = ", ".join(map(show, sorted({*query.chain.rewards, *query.chain.state_rewards})))
        raise MarkovGamesError(
            f"long_run=True plays for a reward per unit of time, and {show(objective.name)} is "
            f"none: name one with maximize= or minimize=. The model has {rewards or 'none'}"
        )
    best = best_strategy(query, _Rate(objective.name, objective.maximize), arithmetic, fixed)
    return _LongRunStrategy(best.query, best.objective, best.plan, best.answers)


@dataclass(frozen=True)
class _Rate(Objective):
    def __str__(self) -> str:
        return f"{super().__str__()} in the long run"

    def evaluate(self, query: Query, arithmetic: Arithmetic) -> Values:
        return rates(query, arithmetic, self.name)

    def solve(
        self, query: Query, problem: Problem, guess: Indices | None, work: FractionWork | None
    ) -> Outcome:
        choices, sides = query.chain.choices, problem.arena.side
        at_once = choices and (sides[choices.player == BOTH] != 0).any()
        if at_once or ((sides == MAX).any() and (sides == MIN).any()):
            raise MarkovGamesError(
                "the best rate in the long run is for one player, and here two have choices: fix "
                "one player's with policy=, or give a discount= in place of long_run="
            )
        times = Cost.time(query.chain).by_row(problem.arithmetic, problem.weights)
        return solver.solve(problem, times, query.rtol, guess, work)


class _LongRunStrategy(StoredStrategy):
    def _value_of_action(self, row: int) -> Number:
        """One move changes no rate, so this is the rate if its state always plays the row."""
        chain, arithmetic = self.query.chain, self.answers.arithmetic
        played = self.plan.with_row(chain, row).applied_to(self.query, arithmetic)
        try:
            return Answers(played, arithmetic, self.objective.evaluate).value(chain.row_states[row])
        except LimitError:
            raise
        except MarkovGamesError:  # it stalls the game
            return math.nan
