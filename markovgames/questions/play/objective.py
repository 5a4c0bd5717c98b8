"""What players play for, and the solver's problem that comes of it."""

from dataclasses import dataclass, replace

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, Vector, csr
from markovgames.chains.chain import CHANCE, Chain
from markovgames.chains.choices import BOTH
from markovgames.chains.models import Model
from markovgames.chains.weights import edge_weights
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import UNIT
from markovgames.numbers.values import INFINITE, UNDEFINED, Values, marked
from markovgames.questions.hitting import probabilities
from markovgames.questions.length import times
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.query import Query
from markovgames.questions.reward import difference, totals
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game
from markovgames.solvers.graph.structure import LEAVES
from markovgames.solvers.linear import bounds
from markovgames.solvers.play import solving
from markovgames.solvers.play.arena import MAX, MIN, Arena
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.problem import Outcome, Problem

BUILT_IN = ("time", "probability", "payoff")
CALL_EQUILIBRIUM = "call mg.equilibrium(game), whose policy= also fixes how some of them play"
NO_PAYOFF = (
    "the game has no payoff, so there is nothing to play for; name an objective, such as "
    'minimize="time" (--minimize time), or maximize="probability" with a target'
)


@dataclass(frozen=True)
class Objective:
    """What player 0 plays for, and player 1 against.

    With a `seat`, it is that seat's own payoff, and every choice that is open is made for it.
    """

    name: str
    maximize: bool
    seat: int | None = None

    @classmethod
    def of(cls, chain: Chain, minimize: str | None, maximize: str | None) -> "Objective":
        """The objective that a user named, checked against the chain."""
        if minimize is not None and maximize is not None:
            raise MarkovGamesError("give minimize or maximize, not both")
        objective = cls(minimize or maximize or "payoff", minimize is None)
        if not cls.is_known(chain, objective.name):
            known = {*BUILT_IN, *chain.rewards, *chain.state_rewards}
            raise unknown("objective", objective.name, known)
        if objective.name == "payoff" and chain.seat_payoffs:
            raise MarkovGamesError(
                f"each of the game's {chain.seats} players has a payoff of their own, so there is "
                f"no one best play: {CALL_EQUILIBRIUM}"
            )
        hidden = chain.rewards.get(objective.name) or chain.state_rewards.get(objective.name)
        if objective.name in BUILT_IN and hidden and (hidden.floats != 1).any():
            raise MarkovGamesError(
                f"{show(objective.name)} is both a built-in objective and a reward of this model, "
                "so it is not clear what to play for; give the reward another name"
            )
        return objective

    @staticmethod
    def is_known(chain: Chain, name: str | None) -> bool:
        rewards = [*chain.rewards, *chain.state_rewards, *chain.unusable]
        return name in [None, *BUILT_IN, "duration", *rewards]

    def __str__(self) -> str:
        return f"{'maximize' if self.maximize else 'minimize'} {self.name}"

    def cost(self, chain: Chain) -> Cost | None:
        """What is added up along the way."""
        if self.name in BUILT_IN:
            return Cost.time(chain) if self.name == "time" else None
        return Cost.reward(chain, self.name)

    def problem(self, query: Query, arithmetic: Arithmetic, rows: Mask | None = None) -> Problem:
        """The game in the solver's terms. Only `rows` may be played, if they are given."""
        chain, count = query.chain, len(query.chain.indptr) - 1
        first = chain.choices.first if chain.choices else np.arange(count + 1, dtype=csr.INDEX)
        sides, components = self._sides(query, rows), query.analyse()[0]
        weights, cost = edge_weights(chain, arithmetic), self.cost(chain)
        missed = self._missed(query)
        at_once = chain.choices and (chain.choices.player[~query.stop] == BOTH).any()
        return Problem(
            Arena(first, sides, chain.indptr, chain.indices, query.stop, components),
            np.ones(count, bool) if rows is None else rows,
            ~np.logical_or(*cost.signs()) if cost else np.ones(count, bool),
            weights,
            *self.payments(chain, arithmetic, weights),
            self.final(query, arithmetic),
            must_end=self.name == "time" or not (self.maximize or self.name in BUILT_IN),
            arithmetic=arithmetic,
            infinite=missed.view(np.int8) if missed.any() else None,
            columns=chain.choices.columns if chain.choices and at_once else None,
        )

    def _sides(self, query: Query, rows: Mask | None) -> Indices:
        """MAX or MIN for each state in which there is more than one row to play, else 0."""
        if not (choices := query.chain.choices):
            return np.zeros(len(query.chain), np.int8)
        counts = np.diff(choices.first if rows is None else csr.keep_entries(choices.first, rows))
        deciding = (counts > 1) & ~query.stop & (choices.player != CHANCE)
        first_player = (choices.player == 0) | (choices.player == BOTH)
        maximising = first_player == self.maximize if self.seat is None else True
        return np.where(maximising, np.int8(MAX), np.int8(MIN)) * deciding

    def _missed(self, query: Query) -> Mask:
        """Where play stops short of the target that its time is measured to. Time is only cut off
        at the endings that a discount or a horizon adds."""
        missed = query.stop & ~query.target & (self.name == "time")
        missed[len(query.original) :] = False
        return missed

    def payments(
        self, chain: Chain, arithmetic: Arithmetic, weights: Vector
    ) -> tuple[Vector, Vector]:
        """The expected gain and the expected loss of each row."""
        if cost := self.cost(chain):
            return cost.by_row(arithmetic, weights, 1), cost.by_row(arithmetic, weights, -1)
        nothing = arithmetic.zeros(len(chain.indptr) - 1)
        return nothing, nothing

    def final(self, query: Query, arithmetic: Arithmetic) -> Vector:
        """What is paid where play stops."""
        if self.name == "probability":
            return arithmetic.indicator(query.target)
        chain, final = query.original, arithmetic.zeros(len(query.chain))
        if self.name == "payoff" and (payoff := self._payoff(chain)) is not None:
            ends = np.flatnonzero(chain.terminal)

            def where(i: int) -> str:
                return f"the payoff of state {show(chain.states[ends[i]])}"

            final[ends] = arithmetic.column(payoff.take(ends), where)
        return final

    def _payoff(self, chain: Chain) -> Numbers | None:
        return chain.payoff if self.seat is None else chain.seat_payoffs[self.seat]

    def inherited(self, problem: Problem) -> Reals:
        """A bound on the error of `final`."""
        if self.name != "payoff" or problem.arithmetic.exact:
            return np.zeros(len(problem.final))
        return 2 * UNIT * abs(problem.final)

    def solve(
        self, query: Query, problem: Problem, guess: Indices | None, work: FractionWork | None
    ) -> Outcome:
        """The outcome of the query's `problem`."""
        return solving.solve(problem, query.rtol, self.inherited(problem), guess, work)

    def evaluate(self, query: Query, arithmetic: Arithmetic) -> Values:
        """The objective's values on a chain without choices."""
        if self.name == "time":
            return times(replace(query, target=query.stop & ~self._missed(query)), arithmetic)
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
        nothing, final = arithmetic.zeros(len(marks)), self.final(query, arithmetic)
        if (payoff := self._payoff(query.original)) is None:
            undefined = np.full(len(final), UNDEFINED)
            return Values(nothing, 0.0, special=undefined, why_undefined=NO_PAYOFF)
        system = query.system(components, marks & LEAVES > 0, arithmetic)
        negative = np.pad(payoff.floats < 0, (0, len(final) - len(payoff)))
        values = difference(
            arithmetic,
            system.solve(nothing, np.where(negative, nothing, final)),
            system.solve(nothing, np.where(negative, -final, nothing)) if negative.any() else None,
        )
        return replace(values, bound=bounds.compound(values.bound, 2 * arithmetic.unit))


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
