"""Best play for one player, or for two opposed players."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States, default_start
from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.questions import own_solvers
from markovgames.questions.play import policies
from markovgames.questions.play.objective import Objective, default_objective
from markovgames.questions.play.policies import Rules, read_policy
from markovgames.questions.play.policy import Policy
from markovgames.questions.play.search import play_out
from markovgames.questions.play.strategy import Strategy
from markovgames.questions.play.timed_play import TimedStrategy, play_within
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.rules.game import Game
from markovgames.solvers.linear.system import RTOL


@dataclass(frozen=True, eq=False, repr=False)
class Play(Result):
    """The value of a game under best play, with the `policy` that attains it.

    As a `Result`, it has `.value` at the start, `play[state]` elsewhere, and `.error_bound`.

    >>> import markovgames as mg
    >>> play = mg.optimal_play(mg.load("pig", goal=20, players=1))
    >>> play.objective, round(play.value, 6), play.policy[0, 8]
    ('minimize time', 2.663405, 'roll')
    """

    _made: tuple[Strategy, Objective] | None = field(default=None, kw_only=True)

    @property
    def policy(self) -> Policy:
        """A read-only mapping from each state with a choice to the action to take there."""
        return self._solution[0].policy

    @property
    def chain(self) -> Chain:
        """The game as it goes under `policy`. It has no choices, so any question can be asked.

        States to `avoid` are endings in it. It knows nothing of a `target` or a `discount`.
        """
        return self._solution[0].chain

    @property
    def objective(self) -> str:
        """What player 0 plays for, such as "minimize time". Player 1 opposes it."""
        return str(self._solution[1])

    def player(self, state: State) -> int:
        """The seat of the player who chooses in this state.

        Raises:
            MarkovGamesError: There is no such state, or nobody has a choice in it.

        >>> import markovgames as mg
        >>> mg.optimal_play(mg.load("pig", goal=10)).player((1, 0, 4, 0))
        1
        """
        return self._solution[0].player(state)

    def action_values(self, state: State) -> dict[Hashable, Number]:
        """What each action in a state is worth, if play follows `policy` afterwards.

        Returns:
            A dict of action to value, in the same terms as `value`.

        Raises:
            MarkovGamesError: There is no such state, or nobody has a choice in it.

        >>> import markovgames as mg
        >>> mg.optimal_play(mg.load("pig", goal=4, players=1), exact=True).action_values((0, 2))
        {'roll': Fraction(17, 14), 'hold': Fraction(11, 5)}
        """
        strategy, objective = self._solution
        return strategy.action_values(state, objective, self._answers)

    def __getitem__(self, state: State) -> Number:
        """The value when play starts in this state. With a horizon, that is with all of it left,
        and a pair `(state, time_left)` may be given too."""
        strategy = self._made and self._made[0]
        if isinstance(strategy, TimedStrategy) and state not in self:
            value = strategy.value(state)
            return super().__getitem__(state) if value is None else value
        return super().__getitem__(state)

    @cached_property
    def _solution(self) -> tuple[Strategy, Objective]:
        """A game's own solver gives only the value, so the generic one is asked when needed."""
        if self._made:
            return self._made
        generic = self._from(None)
        assert isinstance(generic, Play)
        return generic._solution

    def _fields(self) -> list[tuple[str, object]]:
        return super()._fields() + [("objective", repr(self.objective))] * bool(self._made)


def optimal_play(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    minimize: str | None = None,
    maximize: str | None = None,
    policy: Rules = None,
    avoid: States = None,
    discount: object = None,
    horizon: object = None,
    solver: str = "generic",
    rtol: float = RTOL,
) -> Play:
    """The best that a player can do, alone or against one opponent, and how to play for it.

    Player 0 minimises or maximises the objective, and player 1 opposes. Play that never ends
    pays 0, misses the target and takes infinite time. A least reward is taken over play that
    surely ends. For more players, or a payoff for each, see `equilibrium`.

    Args:
        model: A networkx graph, a `Game` or a `Chain`.
        start: A state, or a distribution `{state: chance}`. By default, the model's own.
        target: Where play stops: a state, a set or list of states, a predicate, or a NumPy mask
            or index array. By default, every ending.
        exact: Answer in fractions.
        modulus: Answer modulo this number, as contests ask.
        minimize: What to make least: "time", "probability" (of reaching the target), "payoff",
            or the name of a reward. By default the game's own objective, or the most payoff.
        maximize: What to make greatest, in the same terms.
        policy: Choices that are fixed beforehand: a mapping or a function that gives each state
            an action or `{action: chance}`; "random"; or a tuple with one of those for each
            player. Whatever it leaves out, or answers with None, is played best.
        avoid: States at which play stops without having reached the target.
        discount: What is paid after a time t counts discount ** t. The first move's reward is
            not discounted.
        horizon: Only moves that end within this time count. The states of the policy, also of
            a function that is passed as `policy`, are then pairs `(state, time_left)`.
        solver: "generic", or the name of one of the game's own solvers, which "auto" prefers.
        rtol: The relative error to prove.

    Returns:
        A `Play`, with `.value`, `.policy` and `.chain`.

    Raises:
        MarkovGamesError: The model or the policy is malformed, the game has more than two
            players, or no play is best because a cycle improves the total without limit.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> class Duel(mg.Game):
    ...     start = "aim"
    ...     def is_over(self, state): return state != "aim"
    ...     def step(self, state): return mg.Choice(0, {
    ...         "steady": {"aim": "1/5", "win": "3/5", "lose": "1/5"},
    ...         "quick": {"win": "1/2", "lose": "1/2"}})
    >>> play = mg.optimal_play(Duel(), target="win", maximize="probability", exact=True)
    >>> play.value, play.policy["aim"]
    (Fraction(3, 4), 'steady')
    """
    request = Request(
        model, start, target, avoid=avoid, discount=discount, horizon=horizon, exact=exact,
        modulus=modulus, rtol=rtol,
    )  # fmt: skip
    return _play(request, minimize, maximize, policy, solver)


def _play(
    request: Request,
    minimize: str | None,
    maximize: str | None,
    policy: Rules,
    solver: str,
    start: State = None,
) -> Play:
    request = request if start is None else replace(request, start=start)
    again = _for_later(request, minimize, maximize, policy)
    as_it_stands = minimize is None and maximize is None and policy is None
    if solver == "lu" or (solver not in ("auto", "generic") and not as_it_stands):
        raise MarkovGamesError(
            f"the solver {solver!r} does not cover this question of best play; leave solver= out"
        )
    if as_it_stands and (own := own_solvers.run_chosen(request, "optimal_play", solver)):
        assert isinstance(request.model, Game)
        name, outcome = own
        return Play(name, None, outcome, default_start(request.model), again, "optimal_play")
    query = request.pose(choices=True)
    objective = Objective.of(query.chain, *default_objective(request.model, minimize, maximize))
    arithmetic = request.arithmetic(query.chain)
    if request.horizon is None:
        return replace(best_play(query, objective, arithmetic, policy), _ask_again=again)
    strategy, answers = play_within(query, request.horizon, objective, arithmetic, policy)
    made = strategy, objective
    return Play("generic", answers, _ask_again=again, question="optimal_play", _made=made)


def _for_later(
    request: Request, minimize: str | None, maximize: str | None, policy: Rules
) -> partial[Play] | None:
    """The same question of copies of the rules and the policy, for states not yet reached."""
    if not isinstance(request.model, Game) or not (snapshot := request.snapshot()):
        return None
    try:
        return partial(_play, snapshot, minimize, maximize, policies.snapshot(policy))
    except Exception:  # a policy may hold anything, such as an open file
        return None


def best_play(
    query: Query, objective: Objective, arithmetic: Arithmetic, policy: Rules = None
) -> Play:
    """Fix what the policy fixes, and search for the best way to make the other choices."""
    plan = read_policy(query.original, policy, query.stop, explored=query.from_rules)
    arithmetic = plan.arithmetic_for(query, arithmetic)
    plan, answers = play_out(query, objective, arithmetic, plan)
    made = Strategy(query, plan, arithmetic), objective
    return Play("generic", answers, question="optimal_play", _made=made)
