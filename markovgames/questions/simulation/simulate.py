"""Playing a game out many times, as a check that shares nothing with the solvers."""

import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np

from markovgames import budget
from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.models import Model, States, as_chain, default_start, is_rules, starts_in
from markovgames.errors import LimitError, MarkovGamesError, OpenChoiceError
from markovgames.numbers.reading import whole_number
from markovgames.questions.endings import is_ending
from markovgames.questions.play.equilibrium import equilibrium
from markovgames.questions.play.objective import each_plays_for_themselves
from markovgames.questions.play.optimal import optimal_play
from markovgames.questions.play.policies import Rules, with_policy
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.simulation.boards import (
    FINISHED,
    PLAYING,
    STOPPED,
    TRAPPED,
    Board,
    ChainBoard,
)
from markovgames.questions.simulation.playing import Moment, PlayOuts, play_games, sample_game_on
from markovgames.questions.simulation.rules_board import RulesBoard
from markovgames.questions.simulation.summary import Simulation
from markovgames.rules.game import Game, has_payoff
from markovgames.rules.measures import measures_of
from markovgames.rules.side_effects import Snapshot
from markovgames.rules.states import State

# Rules are explored first if they have no more states than the games might visit anyway.
STATES_PER_GAME, FEWEST_EXPLORED = 25, 20_000
MOVES_TO_AN_ENDING = 100_000  # at most, in a game that is played on to count its seats
CHECKED_FOR_DRAWS = 100  # states of a game with subgames


def simulate(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    games: int = 10_000,
    seed: int | None = None,
    max_steps: int = 100_000,
    policy: Rules = None,
    avoid: States = None,
) -> Simulation:
    """Play a game many times, with random rolls.

    A game that is too large to explore is played straight from its rules.

    Args:
        model: A `Game`, a `Chain` or a networkx graph.
        start: Where play begins: a state, or a dict of state to chance. By default the model's.
        target: Where it is to end: a state, a set of states or a predicate. By default any ending.
        games: How many to play.
        seed: The same seed gives the same games. Without one, a fresh seed is kept in `.seed`.
        max_steps: The number of moves after which a game is cut off.
        policy: How choices are made, as for `optimal_play`: "random", a mapping or function of
            state to action or to `{action: chance}`, or a tuple with one of those for each seat.
            What it leaves open is played best, if the game can be explored.
        avoid: States at which play stops without having reached the target.

    Returns:
        The games' `.times`, `.endings`, `.measures` and `.rewards`, their `.mean` length with a
        `.confidence_interval()`, and a `.sample_game()`.

    Raises:
        MarkovGamesError: The game has choices and there is no policy, or its rules fail.
        LimitError: So many games take more work or memory than `limits` allows.

    >>> import markovgames as mg
    >>> coin = mg.Chain.from_matrix([[0.5, 0.5], [0, 1]])
    >>> low, high = mg.simulate(coin, 0, seed=1).confidence_interval(0.999)
    >>> low < 2 < high
    True
    """
    request = Request(model, start, target, avoid=avoid)
    games, max_steps = whole_number("games", games, 1), whole_number("max_steps", max_steps, 0)
    seed = int(np.random.default_rng().integers(2**32)) if seed is None else seed
    run = Run(request, policy, games, whole_number("seed", seed, 0), max_steps)
    if not is_rules(model):
        return run.on_chain(request.pose(choices=None))
    probe, query = RulesBoard(request, None).probe(), None
    if not probe.has_large_turns:
        most_states = worth_exploring(0 if probe.has_subgames else games)
        with contextlib.suppress(LimitError), budget.limits(max_states=most_states):
            query = request.pose(choices=None)
    return run.on_chain(query) if query else run.on_large_game()


def worth_exploring(games: int) -> float:
    """The most states for which rules are explored before so many games are played."""
    most = max(FEWEST_EXPLORED, STATES_PER_GAME * games)
    return min(most, budget.state_limit(most))


@dataclass(frozen=True)
class Run:
    """What `simulate` was asked to do, and its ways of doing it."""

    request: Request
    policy: Rules
    games: int
    seed: int
    max_steps: int

    def on_chain(self, query: Query) -> Simulation:
        """Play on the chain that the request has been posed on."""
        board = ChainBoard(self._with_choices_made(query))
        played = play_games(board, self.games, self.seed, self.max_steps)
        return self._summary(played, query.original, board)

    def on_large_game(self) -> Simulation:
        """Play straight from the rules, unless the policy leaves choices to be made best."""
        by_seat = len(self.policy) if isinstance(self.policy, tuple | list) else 0
        try:
            return self._on_rules(seats=max(2, by_seat))
        except OpenChoiceError as error:
            if self.policy is None:
                raise _no_policy() from None
            refusal = error
        try:
            query = self._best_played()
        except LimitError:
            raise refusal from None
        except MarkovGamesError:  # the players may each have a payoff of their own
            query = self.request.pose(choices=None)
        return self.on_chain(query)

    def _on_rules(self, seats: int) -> Simulation:
        """Which seat a subgame's player 1 has depends on how many there are, and only play shows
        that. So the games are played again if more seats turn up than were assumed."""
        game, start = self.request.model, self.request.start
        assert isinstance(game, Game)
        board, fresh = (RulesBoard(self.request, self.policy, seats) for _ in range(2))
        before = Snapshot(game, starts_in(default_start(game) if start is None else start))
        played = play_games(board, self.games, self.seed, self.max_steps)
        sample = sample_game_on(fresh, self.seed, self.max_steps)
        if board.reader.met_subgame or fresh.reader.met_subgame:
            if not board.has_ended and has_payoff(game):  # which has an entry for each seat
                self._play_to_an_ending(fresh)
            if (met := max(board.seats_met, fresh.seats_met)) > seats:
                return self._on_rules(met)
            if before.may_have_drawn():
                before.require_no_draws(game, board.states_asked()[:CHECKED_FOR_DRAWS])
        elif before.is_in_doubt() and (asked := dict.fromkeys(board.states_asked(), 1)):
            with budget.limits(max_states=csr.MAX_INDEX):  # exploring refuses rules that vary
                as_chain(game, asked, lambda state: state not in asked, trace=False)
        if self.max_steps:
            board.require_plausible_names()
        return self._summary(played, None, sample)

    def _play_to_an_ending(self, board: RulesBoard) -> None:
        """One game, past `max_steps`. The policy need not cover the moves that it then comes to."""
        with contextlib.suppress(MarkovGamesError):
            play_games(board, 1, self.seed, MOVES_TO_AN_ENDING)

    def _with_choices_made(self, query: Query) -> Query:
        if not query.chain.choices:
            return query
        if self.policy is None:
            raise _no_policy()
        chain = replace(query.chain, explored=query.from_rules or query.chain.explored)
        fixed = with_policy(chain, self.policy, query.stop)
        if not fixed.choices:
            return replace(query, chain=fixed)
        if not each_plays_for_themselves(chain):
            return self._best_played()
        best = equilibrium(self.request.model, self.request.start, policy=self.policy)
        return replace(self.request, model=best.chain).pose()

    def _best_played(self) -> Query:
        request = self.request
        where = request.model, request.start, request.target
        fixes_nothing = type(self.policy) is dict and not self.policy  # so nothing need be stored
        policy = None if fixes_nothing else self.policy
        best = optimal_play(*where, policy=policy, avoid=request.avoid)
        return replace(request, model=best.chain).pose()

    def _summary(
        self, played: PlayOuts, chain: Chain | None, sample: Board | list[Moment]
    ) -> Simulation:
        """`chain` is None if the games were played straight from the rules."""
        board, status = played.board, played.board.status[played.positions]
        stopped = (status == FINISHED) | (status == STOPPED)
        endings, counts = np.unique(played.positions[stopped], return_counts=True)
        for totals in played.rewards.values():
            totals[status == TRAPPED] = math.nan
        request, states = self.request, list(board.states(endings))
        measures = measures_of(request.model) if chain is None else chain.measures
        may_stop_early = measures and (request.target is not None or request.avoid is not None)
        midway = [s for s in states if may_stop_early and not is_ending(request.model, chain, s)]
        return Simulation(
            played.times[status == FINISHED],
            self.games,
            self.seed,
            self.max_steps,
            finished=status == FINISHED,
            cut_off=int((status == PLAYING).sum()),
            endings=dict(zip(states, counts.tolist())),
            rewards=played.rewards,
            explored=isinstance(board, ChainBoard),
            _measures=measures,
            _midway=frozenset(midway),
            _has_chance=board.has_chance,
            _sample=sample,
        )


def _no_policy() -> OpenChoiceError:
    return OpenChoiceError(
        'the game has choices, so say how to make them: policy="random", a policy of your own, '
        "or policy=optimal_play(model).policy"
    )
