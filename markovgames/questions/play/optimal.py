"""Best play for one player, or for two opposed players."""

# mypy: disable-error-code="overload-overlap"

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Literal, Protocol, cast, overload

from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States, default_start, is_rules
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.numbers import Number, NumberT_co
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.questions import own_solvers
from markovgames.questions.horizons import read_time
from markovgames.questions.overloads import P
from markovgames.questions.play import policies, saving
from markovgames.questions.play.in_layers import best_in_layers
from markovgames.questions.play.long_run import play_for_ever
from markovgames.questions.play.objective import Objective, default_objective
from markovgames.questions.play.policies import Rules, read_policy
from markovgames.questions.play.policy import Policy, Seats
from markovgames.questions.play.strategy import StoredStrategy, Strategy, best_strategy
from markovgames.questions.play.timed_play import TimedStrategy, play_within
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.result import Result
from markovgames.rules.game import Game
from markovgames.solvers.linear.system import RTOL


@dataclass(frozen=True, eq=False, repr=False)
class Play(Result[NumberT_co]):
    """The value of a game under best play, with the `policy` that attains it.

    As a `Result`, it has `.value` at the start, `play[state]` elsewhere, and `.error_bound`.

    >>> import markovgames as mg
    >>> play = mg.optimal_play(mg.load("pig", goal=20, players=1))
    >>> play.objective, round(play.value, 6), play.policy[0, 8]
    ('minimize time', 2.663405, 'roll')
    """

    _made: Strategy | None = field(default=None, kw_only=True)
    _code: str | None = field(default=None, kw_only=True)  # of a large game's rules, when solved

    @property
    def policy(self) -> Policy:
        """A read-only mapping from each state with a choice to the action to take there."""
        return self._strategy.policy

    @property
    def chain(self) -> Chain:
        """The game as it goes under `policy`. It has no choices, so any question can be asked.

        It ends where this play ended: at the `target`, and at the states to `avoid`.
        """
        return self._strategy.chain

    @property
    def objective(self) -> str:
        """What player 0 plays for, such as "minimize time". Player 1 opposes it."""
        return str(self._strategy.objective)

    def player(self, state: State) -> Seats:
        """The seat of the player who chooses in this state, or (0, 1) if both do at once.

        Raises:
            MarkovGamesError: There is no such state, or nobody has a choice in it.

        >>> import markovgames as mg
        >>> mg.optimal_play(mg.load("pig", goal=10)).player((1, 0, 4, 0))
        1
        """
        return self._strategy.player(state)

    def action_values(self, state: State) -> dict[Hashable, NumberT_co]:
        """What each action in a state is worth, if play follows `policy` afterwards.

        Returns:
            A dict of action to value, in the same terms as `value`. Where both players choose at
            once, the keys are the pairs of actions.

        Raises:
            MarkovGamesError: There is no such state, or nobody has a choice in it.

        >>> import markovgames as mg
        >>> mg.optimal_play(mg.load("pig", goal=4, players=1), exact=True).action_values((0, 2))
        {'roll': Fraction(17, 14), 'hold': Fraction(11, 5)}
        """
        return self._strategy.action_values(state)

    def save(self, path: saving.FilePath, *, overwrite: bool = False) -> None:
        """Keep this play in a file, for `open_play`. It is written whole or not at all.

        Raises:
            MarkovGamesError: The file exists or cannot be written, the model is no `Game` with
                rules, or the play is exact, or has a horizon or a policy of your own.
        """
        if not (isinstance(self._ask_again, partial) and is_rules(self._ask_again.args[0].model)):
            raise MarkovGamesError("only play that was asked of a Game with rules can be saved")
        request, _, _, policy = self._ask_again.args[:4]
        if self._code is None:
            self._from(None)  # which makes sure that the rules still give this answer
        saving.write(path, self._strategy, request, policy, self._code, overwrite)

    def __getitem__(self, state: State) -> NumberT_co:
        """The value when play starts in this state. With a horizon, that is with all of it left,
        and a pair `(state, time_left)` may be given too."""
        if self._made and state not in self:
            if (value := self._made.value(state)) is not None:
                return value
            if self._answers.query.frontier is not None and self._is_pair(state):
                return self._from(state[0])[state]
        return super().__getitem__(state)

    def _is_pair(self, state: State) -> bool:
        return isinstance(state, tuple) and len(state) == 2 and state[0] in self

    @cached_property
    def _strategy(self) -> Strategy:
        """A game's own solver gives only the value, so the generic one is asked when needed."""
        if self._made:
            return self._made
        generic = self._from(None)
        assert isinstance(generic, Play)
        return generic._strategy

    def _fields(self) -> list[tuple[str, object]]:
        return super()._fields() + [("objective", repr(self.objective))] * bool(self._made)


class _GivesPlay(Protocol[P]):
    """To type checkers, the type of the answer follows `exact=` and `modulus=`."""

    __name__: str

    @overload
    def __call__(self, *args: object, exact: Literal[True], **more: object) -> Play[Fraction]: ...
    @overload
    def __call__(self, *args: object, modulus: int, **more: object) -> Play[int]: ...
    @overload
    def __call__(self, *args: P.args, **more: P.kwargs) -> Play[float]: ...


def _gives_play(question: Callable[P, Play[Number]]) -> _GivesPlay[P]:
    return cast(_GivesPlay[P], question)


@_gives_play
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
    long_run: bool = False,
    solver: str = "generic",
    rtol: float = RTOL,
) -> Play[Number]:
    """The best that a player can do, alone or against one opponent, and how to play for it.

    Player 0 minimises or maximises the objective, and player 1 opposes. Play that never ends
    pays 0, misses the target and takes infinite time. A least reward is taken over play that
    surely ends. Where both choose at once, each gets a mix of actions. For more players, or a
    payoff for each, see `equilibrium`.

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
        long_run: Play for the reward per unit of time in the long run, as `long_run_reward`
            measures it. This is for one player.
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
    if long_run and not (discount is None and horizon is None):
        raise MarkovGamesError(
            "long_run=True counts all time alike, so give no discount or horizon"
        )
    return _play(request, minimize, maximize, policy, long_run, solver)


def _play(
    request: Request,
    minimize: str | None,
    maximize: str | None,
    policy: Rules,
    long_run: bool,
    solver: str,
    start: State = None,
) -> Play[Number]:
    request = request if start is None else replace(request, start=start)
    again = _for_later(request, minimize, maximize, policy, long_run)
    as_it_stands = minimize is None and maximize is None and policy is None and not long_run
    if solver == "lu" or (solver not in ("auto", "generic") and not as_it_stands):
        raise MarkovGamesError(
            f"the solver {solver!r} does not cover this question of best play; leave solver= out"
        )
    if as_it_stands and (own := own_solvers.run_chosen(request, "optimal_play", solver)):
        assert isinstance(request.model, Game)
        name, outcome = own
        first = default_start(request.model)
        return Play(name, _known=outcome, _start=first, _ask_again=again, question="optimal_play")
    aim = default_objective(request.model, minimize, maximize)
    horizon = None if request.horizon is None else read_time(request.horizon, "horizon")
    if horizon is None and not long_run:
        request = request.with_game_explored(choices=True)
        if layered := best_in_layers(request, aim, policy):
            play = Play[Number]("generic", layered.answers, question="optimal_play", _made=layered)
            return replace(play, _ask_again=again, _code=saving.code_if_large(request))
    query = request.pose(choices=True, within=horizon)
    if query.frontier is not None and not Objective.is_known(query.chain, aim[0] or aim[1]):
        with contextlib.suppress(LimitError):  # the reward may be first paid past the horizon
            query = request.pose(choices=True)
    objective = Objective.of(query.chain, *aim)
    arithmetic = request.arithmetic(query.chain)
    # A policy need not name any state that play from another start comes to.
    play = best_play(query, objective, arithmetic, policy, horizon, long_run, start is not None)
    return replace(play, _ask_again=again, _code=saving.code_if_large(request))


def _for_later(
    request: Request, minimize: str | None, maximize: str | None, policy: Rules, long_run: bool
) -> partial[Play[Number]] | None:
    """The same question of copies of the rules and the policy, for states not yet reached."""
    if not isinstance(request.model, Game) or not (snapshot := request.snapshot()):
        return None
    try:
        return partial(_play, snapshot, minimize, maximize, policies.snapshot(policy), long_run)
    except Exception:  # a policy may hold anything, such as an open file
        return None


def best_play(
    query: Query,
    objective: Objective,
    arithmetic: Arithmetic,
    policy: Rules = None,
    horizon: Fraction | None = None,
    long_run: bool = False,
    lenient: bool = False,
) -> Play[Number]:
    """Fix what the policy fixes, and search for the best way to make the other choices."""
    made: StoredStrategy | TimedStrategy
    if horizon is None:
        fixed = read_policy(query.original, policy, query.stop, lenient, query.from_rules)
        made = (play_for_ever if long_run else best_strategy)(query, objective, arithmetic, fixed)
    else:
        made = play_within(query, horizon, objective, arithmetic, policy, lenient)
    return Play("generic", made.answers, question="optimal_play", _made=made)
