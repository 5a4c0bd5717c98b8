"""Any number of players, each playing for their own payoff."""

# mypy: disable-error-code="overload-overlap"

import math
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Generic, Literal, NamedTuple, Protocol, cast, overload

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices
from markovgames.arrays.threads import in_parallel
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model
from markovgames.errors import AccuracyWarning, MarkovGamesError
from markovgames.numbers import Number, NumberT_co
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals
from markovgames.numbers.column import Numbers
from markovgames.numbers.display import html_table
from markovgames.numbers.floats import UNIT
from markovgames.numbers.reading import spell
from markovgames.numbers.values import Values
from markovgames.questions.answers import Answers
from markovgames.questions.overloads import P
from markovgames.questions.play.objective import Objective
from markovgames.questions.play.policies import Rules, read_policy
from markovgames.questions.play.policy import Policy, Seats
from markovgames.questions.play.search import bounded_values, has_open_choices
from markovgames.questions.play.strategy import StoredStrategy
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.solvers.linear.system import RTOL
from markovgames.solvers.play.problem import Outcome
from markovgames.solvers.play.replies import guess_equilibrium

MAX_ROUNDS = 100  # of best replies
PATIENCE = 8  # rounds that bring no smaller regret, after which the replies are taken to cycle
ROUND_WORK = 200  # of one player's reply, for each edge, in the units of the work limit
FOR_TWO_THREADS = 100_000  # states, from which two replies are found at once
BYTES_FOR_TWO = 600  # for each state, the chain's included


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium(Generic[NumberT_co]):
    """A way for all players to play, what each gets from it, and how stable it is.

    `result[state]` gives the values from any state of `states`. It can be pickled.

    Attributes:
        regret: A proved bound on what any one free player could gain, from any state, by playing
            otherwise while the others keep to `policy`. It is in the units of the payoff, and
            exact if the values are. At an equilibrium it is 0, up to rounding.

    >>> import markovgames as mg
    >>> result = mg.equilibrium(mg.load("pig", players=3, goal=6))
    >>> [round(value, 4) for value in result.values], result.regret < 1e-12
    ([0.7264, 0.2119, 0.0618], True)
    """

    regret: NumberT_co
    _seats: tuple[StoredStrategy, ...]

    @property
    def values(self) -> tuple[NumberT_co, ...]:
        """Each seat's expected payoff from the start, when all keep to `policy`."""
        return tuple(seat.answers.at_start().value for seat in self._seats)

    @property
    def error_bound(self) -> float:
        """A proved bound on the relative error of each of the `values`."""
        return max(seat.answers.at_start().error_bound or 0.0 for seat in self._seats)

    @property
    def absolute_error_bound(self) -> float:
        """The most that any of the `values` is off by."""
        return max(seat.answers.at_start().absolute_error_bound or 0.0 for seat in self._seats)

    @property
    def policy(self) -> Policy:
        """A read-only mapping from each state with a choice to the action that is taken there."""
        return self._seats[0].policy

    @property
    def chain(self) -> Chain:
        """The game as it goes under `policy`. It has no choices, so any question can be asked."""
        return self._seats[0].chain

    @property
    def states(self) -> Sequence[State]:
        """The model's states; of rules, those that play can reach from the start."""
        return self._seats[0].query.original.states

    def __getitem__(self, state: State) -> tuple[NumberT_co, ...]:
        number = self._seats[0].query.original.index(state)
        return tuple(seat.answers.value(number) for seat in self._seats)

    def __contains__(self, state: State) -> bool:
        return self._seats[0].query.original.find(state) is not None

    __iter__ = None

    def player(self, state: State) -> Seats:
        """The seat of the player who chooses in this state.

        Raises:
            MarkovGamesError: There is no such state, or nobody has a choice in it.
        """
        return self._seats[0].player(state)

    def action_values(self, state: State) -> dict[Hashable, NumberT_co]:
        """What each action is worth to the player who chooses, if all follow `policy` afterwards.
        Where both choose at once, it is what each pair is worth to player 0.

        Raises:
            MarkovGamesError: There is no such state, or nobody has a choice in it.
        """
        seat = self.player(state)
        return self._seats[seat if isinstance(seat, int) else 0].action_values(state)

    def _fields(self) -> list[tuple[str, str]]:
        try:
            values = "(" + ", ".join(map(spell, self.values)) + ")"
        except MarkovGamesError as error:
            values = f"<{error}>"
        return [("values", values), ("regret", spell(self.regret))]

    def __repr__(self) -> str:
        return f"Equilibrium({', '.join(f'{name}={text}' for name, text in self._fields())})"

    def _repr_html_(self) -> str:
        return html_table((), self._fields())


class _GivesEquilibrium(Protocol[P]):
    """To type checkers, the type of the answer follows `exact=` and `modulus=`."""

    __name__: str

    @overload
    def __call__(
        self, *args: object, exact: Literal[True], **more: object
    ) -> Equilibrium[Fraction]: ...
    @overload
    def __call__(
        self, *args: object, modulus: int, **more: object
    ) -> Equilibrium[int | Fraction]: ...
    @overload
    def __call__(self, *args: P.args, **more: P.kwargs) -> Equilibrium[float]: ...


def _gives_equilibrium(question: Callable[P, Equilibrium[Number]]) -> _GivesEquilibrium[P]:
    return cast(_GivesEquilibrium[P], question)


@_gives_equilibrium
def equilibrium(
    model: Model,
    start: State = None,
    *,
    policy: Rules = None,
    exact: bool = False,
    modulus: int | None = None,
    discount: object = None,
    rtol: float = RTOL,
) -> Equilibrium[Number]:
    """What each player gets when all play for their own payoff, or some by a fixed policy.

    The game's `payoff` is a tuple with an entry for each seat; a single number is the first
    player's, and the second gets its negative. Play that never ends pays 0.

    The search is for play in which no free player can gain by changing alone, from any state.
    A game may have several such equilibria, and this one breaks ties by order: of actions that
    are equally good for the player who chooses, the first listed is taken, unless that would
    stall the game. A game may also have none without mixing. The players' best replies then go
    round in a circle, and the play with the least `regret` is returned, with a warning.

    Args:
        model: A `Game` or a `Chain`.
        start: A state, or a distribution `{state: chance}`. By default, the model's own.
        policy: Choices that are fixed, as for `optimal_play`: a mapping, a function, "random", or
            a tuple with one of those for each seat. Players whose entry is None are free.
        exact: Answer in fractions.
        modulus: Give the values modulo this number.
        discount: A payoff at time t counts discount ** t.
        rtol: The regret to aim for, as a share of the largest payoff.

    Returns:
        An `Equilibrium`, with `.values`, `.policy`, `.chain` and `.regret`.

    Raises:
        MarkovGamesError: The model or the policy is malformed, or a player has no payoff.
        LimitError: The work would pass one of the `limits`.

    Warns:
        AccuracyWarning: The regret is larger than `rtol` asks.

    >>> import markovgames as mg
    >>> game = mg.load("pig", players=3, goal=6)
    >>> careless = mg.equilibrium(game, policy=("random", None, None))
    >>> careless.values[0] < mg.equilibrium(game).values[0]
    True
    """
    request = Request(model, start, discount=discount, exact=exact, modulus=modulus, rtol=rtol)
    query = _with_seat_payoffs(request.pose(choices=True))
    plan = read_policy(query.original, policy, query.stop, explored=query.from_rules)
    arithmetic = plan.arithmetic_for(query, request.arithmetic(query.original, query.chain))
    played = plan.applied_to(query, arithmetic)
    seats, choices = range(len(query.original.seat_payoffs)), played.chain.choices
    regret: Number = Fraction(0) if arithmetic.exact else 0.0
    if has_open_choices(played, _own_payoff(0), arithmetic):
        chosen, regret, values = _Replies(played).settle(arithmetic)
    else:
        chosen, values = choices.first[:-1] if choices else plan.rows, [None for _ in seats]
    plan = plan.completed(query.chain, played.chain, chosen)

    def for_seat(seat: int) -> StoredStrategy:
        answers = Answers(played, arithmetic, partial(_values_of, seat, values[seat], chosen))
        return StoredStrategy(query, _own_payoff(seat), plan, answers)

    return Equilibrium(regret, tuple(map(for_seat, seats)))


def _own_payoff(seat: int) -> Objective:
    return Objective("payoff", maximize=True, seat=seat)


def _values_of(
    seat: int, known: Values | None, policy: Indices, query: Query, arithmetic: Arithmetic
) -> Values:
    """One seat's values under the policy, unless the search has left them."""
    if known and arithmetic is FLOATS:
        return known
    if query.chain.choices:
        query = replace(query, chain=query.chain.with_rows(policy), derived_from=query.original)
    return _own_payoff(seat).evaluate(query, arithmetic)


def _with_seat_payoffs(query: Query) -> Query:
    """The query, of a chain that has a payoff for each seat."""
    chain = query.original
    payoffs = chain.seat_payoffs
    if chain.payoff is not None and chain.seats <= 2:
        negative = [-each for each in chain.payoff.table]
        payoffs = (chain.payoff, Numbers(-chain.payoff.floats, chain.payoff.codes, negative))
        payoffs = payoffs[: max(chain.seats, 1)]
    if not payoffs or len(payoffs) < chain.seats:
        count = f"{chain.seats} " if chain.seats > 1 else ""
        raise MarkovGamesError(
            "an equilibrium needs a payoff for each player: have the game's payoff(state) return "
            f"a tuple of {count}numbers, one for each seat"
        )
    if payoffs is chain.seat_payoffs:
        return query
    return replace(query, derived_from=replace(chain, seat_payoffs=payoffs))


class _Reply(NamedTuple):
    """One seat's best reply to a policy."""

    gain: Number  # a bound on what it gains from any state
    policy: Indices  # with the reply in it
    values: Values | None = None  # in floats, the seat's own under the policy as it was


class _Round(NamedTuple):
    """A policy, tried against each player's best reply."""

    regret: Number
    policy: Indices
    values: list[Values | None]  # by seat, for the free players, in floats
    improved: Indices  # the policy in which the first player who can gain has changed


class _Replies:
    """The search: a guess by value iteration, and then best replies in turn."""

    def __init__(self, query: Query) -> None:
        assert query.chain.choices
        self._query, self._choices = query, query.chain.choices
        self._seats = range(len(query.original.seat_payoffs))
        deciding = (np.diff(self._choices.first) > 1) & ~query.stop
        self._free = np.unique(self._choices.player[deciding]).tolist()
        self._stakes = max(abs(each.floats).max() for each in query.original.seat_payoffs)
        self._turn = 0  # the place among the free players of the one who may change next

    def settle(self, arithmetic: Arithmetic) -> tuple[Indices, Number, list[Values | None]]:
        """The policy with the least regret that was found, that regret, and any float values."""
        query, allowed = self._query, self._query.rtol * self._stakes
        best = self._search(self._guess(), FLOATS, allowed)
        if arithmetic.exact:
            best = self._search(best.policy, Rationals(), 0)
        if not best.regret <= allowed:
            warnings.warn(
                f"no equilibrium was found: a player may gain up to {float(best.regret):.2g} by "
                f"deviating, which is more than rtol={query.rtol:g} allows. The best replies go "
                "round in a circle, as they do where only mixed play is stable; the values are "
                "those of the play with the least regret",
                AccuracyWarning,
                stacklevel=3,
            )
        return best.policy, best.regret, best.values

    def _guess(self) -> Indices:
        query = self._query
        payoffs = np.column_stack([_own_payoff(seat).final(query, FLOATS) for seat in self._seats])
        arena = _own_payoff(0).problem(query, FLOATS).arena
        return guess_equilibrium(arena, self._choices.player, query.chain.probabilities, payoffs)

    def _search(self, policy: Indices, arithmetic: Arithmetic, allowed: float) -> _Round:
        """Let one player at a time change, until none gains, or play comes round again."""
        work = ROUND_WORK * len(self._query.chain.indices) * len(self._seats)
        rounds = int(np.clip(budget.current().max_work / work, 2, MAX_ROUNDS))
        tried: set[int] = set()
        best, idle = None, 0
        while hash(policy.tobytes()) not in tried and len(tried) < rounds:
            tried.add(hash(policy.tobytes()))
            latest = self._try(policy, arithmetic, allowed)
            best, idle = (best, idle + 1) if best and best.regret <= latest.regret else (latest, 0)
            if best.regret <= allowed or idle > PATIENCE * len(self._free):
                break
            policy = latest.improved
        assert best
        return best

    def _try(self, policy: Indices, arithmetic: Arithmetic, allowed: float) -> _Round:
        values: list[Values | None] = [None for _ in self._seats]
        seats = self._free[self._turn :] + self._free[: self._turn]
        replies: Sequence[_Reply]
        if arithmetic.exact:
            replies = [self._exact_reply(seat, policy) for seat in seats]
        else:
            reply_of = partial(self._float_reply, policy=policy, allowed=allowed)
            replies = in_parallel(reply_of, seats) if self._two_fit else list(map(reply_of, seats))
        improved = policy
        for seat, reply in zip(seats, replies):
            values[seat] = reply.values
            if improved is policy and reply.gain > allowed and (reply.policy != policy).any():
                improved, self._turn = reply.policy, self._free.index(seat) + 1
        return _Round(max(reply.gain for reply in replies), policy, values, improved)

    @property
    def _two_fit(self) -> bool:
        """Whether the game is large enough for two threads, and small enough for their memory."""
        states = len(self._query.chain)
        return states > FOR_TWO_THREADS and BYTES_FOR_TWO * states < budget.memory_limit()

    def _solved(self, seat: int, policy: Indices, arithmetic: Arithmetic, free: bool) -> Outcome:
        """A seat's values when all keep to the policy or, if it is `free`, all but itself."""
        first, objective = self._choices.first, _own_payoff(seat)
        rows = np.repeat((self._choices.player == seat) & free, np.diff(first))
        rows[policy] = True
        problem = objective.problem(self._query, arithmetic, rows)
        guess = policy if arithmetic.exact else None
        return objective.solve(self._query, problem, guess, None)

    def _float_reply(self, seat: int, policy: Indices, allowed: float) -> _Reply:
        """The seat changes its rows only where that gains much."""
        query = self._query
        own = reply = self._solved(seat, policy, FLOATS, free=True)
        if ((reply.policy != policy) & ~query.stop).any():
            own = self._solved(seat, policy, FLOATS, free=False)
        with FLOATS.active():
            gain = reply.x - own.x
            bound = float((gain + 4 * UNIT * abs(gain) + reply.error + own.error).max())
        bound = bound * (1 + 4 * UNIT) if bound < math.inf else math.inf
        paid = query.original.seat_payoffs[seat].floats
        stakes = float(abs(paid).max()) if paid.min() < 0 < paid.max() else np.abs(own.x)
        values = bounded_values(own.x + 0.0, own.error, stakes, query.rtol)
        return _Reply(bound, np.where(gain > allowed / 4, reply.policy, policy), values)

    def _exact_reply(self, seat: int, policy: Indices) -> _Reply:
        fractions = Rationals()
        reply = self._solved(seat, policy, fractions, free=True)
        if (reply.policy == policy).all():
            return _Reply(Fraction(0), policy)
        gain = reply.x - self._solved(seat, policy, fractions, free=False).x
        return _Reply(fractions.export(gain.max()), np.where(gain > 0, reply.policy, policy))
