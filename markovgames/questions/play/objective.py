"""What players play for: as a problem for strategy iteration, and as the value of a policy."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from markovgames.arrays import Mask, Vector
from markovgames.chains.chain import Chain
from markovgames.chains.models import Model
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.values import INFINITE, Values, marked
from markovgames.questions.hitting import probabilities
from markovgames.questions.length import times
from markovgames.questions.posing.costs import Cost, part
from markovgames.questions.posing.query import Query
from markovgames.questions.reward import difference, totals
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game
from markovgames.solvers.graph.structure import LEAVES
from markovgames.solvers.linear import bounds

BUILT_IN = ("time", "probability", "payoff")
CALL_EQUILIBRIUM = "call mg.equilibrium(game), whose policy= also fixes how some of them play"


@dataclass(frozen=True)
class Objective:
    """What player 0 plays for, and player 1 against.

    With a `seat`, it is that seat's own payoff, and every choice that is open is made for it.
    """

    name: str
    maximize: bool
    seat: int | None = None
    timed: bool = False  # whether the chain is unrolled, so that time runs out in its first state

    @classmethod
    def of(cls, chain: Chain, minimize: str | None, maximize: str | None) -> "Objective":
        """The objective that a user named, checked against the chain."""
        if minimize is not None and maximize is not None:
            raise MarkovGamesError("give minimize or maximize, not both")
        objective = cls(minimize or maximize or "payoff", minimize is None)
        known = [*BUILT_IN, *chain.rewards, *chain.state_rewards]
        if objective.name not in [*known, "duration", *chain.unusable]:
            raise unknown("objective", objective.name, set(known))
        if objective.name == "payoff" and chain.seat_payoffs:
            raise MarkovGamesError(
                f"each of the game's {chain.seats} players has a payoff of their own, so there is "
                f"no one best play: {CALL_EQUILIBRIUM}"
            )
        hidden = chain.rewards.get(objective.name) or chain.state_rewards.get(objective.name)
        if objective.name in BUILT_IN and hidden and (hidden.floats != 1).any():
            warnings.warn(
                f"{show(objective.name)} is a built-in objective, so the reward of that name is "
                "ignored; rename the reward to play for it",
                stacklevel=4,
            )
        elif objective.name == "payoff" and chain.payoff is None:
            warnings.warn(
                "the game has no payoff, so all play is worth 0; name an objective, such as "
                'minimize="time" (--minimize time)',
                stacklevel=4,
            )
        return objective

    def __str__(self) -> str:
        return f"{'maximize' if self.maximize else 'minimize'} {self.name}"

    def cost(self, chain: Chain) -> Cost | None:
        """What is added up along the way."""
        if self.name in BUILT_IN:
            return Cost.time(chain) if self.name == "time" else None
        return Cost.reward(chain, self.name)

    def goal(self, query: Query) -> Mask | None:
        """The states that the minimiser must surely reach, if it has to."""
        if self.name == "time":  # which a discount or a horizon cuts off
            goal, count = query.target.copy(), len(query.original)
            goal[count:] |= query.chain.terminal[count:]
            goal[0] |= self.timed
            return goal
        return None if self.maximize or self.name in BUILT_IN else query.stop

    def final(self, query: Query, arithmetic: Arithmetic, sign: int) -> Vector:
        """The positive (sign 1) or negative (sign -1) part of what is paid where play stops."""
        if self.name == "probability" and sign > 0:
            return arithmetic.indicator(query.target)
        chain, final = query.original, arithmetic.zeros(len(query.chain))
        payoff = chain.payoff if self.seat is None else chain.seat_payoffs[self.seat]
        if self.name == "payoff" and payoff is not None:
            ends = np.flatnonzero(chain.terminal)

            def where(i: int) -> str:
                return f"the payoff of state {show(chain.states[ends[i]])}"

            final[ends] = part(arithmetic, payoff.take(ends), sign, where)
        return final

    def rounding(self, arithmetic: Arithmetic) -> float:
        """A bound on the relative error of `final`."""
        return 2 * arithmetic.unit if self.name == "payoff" else 0.0

    def evaluate(self, query: Query, arithmetic: Arithmetic) -> Values:
        """The objective's values on a chain without choices."""
        if (goal := self.goal(query)) is not None and self.name == "time":
            return times(replace(query, target=goal), arithmetic)
        if self.name == "probability":
            return probabilities(query, arithmetic)
        if self.name == "payoff":
            return self._payoffs(query, arithmetic)
        values = totals(query, arithmetic, self.name)
        if self.maximize:
            return values
        return replace(values, special=marked(~query.reach(query.stop).certain, INFINITE))

    def _payoffs(self, query: Query, arithmetic: Arithmetic) -> Values:
        components, marks = query.analyse()
        nothing = arithmetic.zeros(len(marks))
        system = query.system(components, marks & LEAVES > 0, arithmetic)
        won, lost = (self.final(query, arithmetic, sign) for sign in (1, -1))
        values = difference(
            arithmetic,
            system.solve(nothing, won),
            system.solve(nothing, lost) if (lost != arithmetic.zero).any() else None,
        )
        return replace(values, bound=bounds.compound(values.bound, self.rounding(arithmetic)))


def each_plays_for_themselves(chain: Chain) -> bool:
    """Whether play is a matter for `equilibrium`, as no player's gain is just the other's loss."""
    return chain.seats > 2 or bool(chain.seat_payoffs)


def default_objective(
    model: Model, minimize: str | None, maximize: str | None
) -> tuple[str | None, str | None]:
    """`minimize` and `maximize` as they were given, or else the game's own."""
    if minimize is not None or maximize is not None:
        return minimize, maximize
    if not isinstance(model, Game):
        default = getattr(model, "objective", None) or {}
        return default.get("minimize"), default.get("maximize")
    with blaming(f"{type(model).__name__}.default_objective failed"):
        default = model.default_objective()
        return default.get("minimize"), default.get("maximize")
