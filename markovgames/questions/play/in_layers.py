"""Best play in a game whose moves are not stored: its strategy, and a policy that is looked up."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from markovgames.chains.chain import Chain, State
from markovgames.chains.choices import BOTH, CHANCE
from markovgames.chains.unstored import Unstored
from markovgames.errors import MarkovGamesError, UnknownStateError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS
from markovgames.numbers.retry import keeping
from markovgames.questions.layered.answers import LayeredAnswers
from markovgames.questions.layered.between_turns import between_turns, has_whole_moves
from markovgames.questions.layered.solution import Task, solve
from markovgames.questions.layered.tasks import Total, task_for
from markovgames.questions.layered.turn import Turn
from markovgames.questions.play.objective import BUILT_IN, NO_PAYOFF, Objective
from markovgames.questions.play.plans import OPEN, Plan
from markovgames.questions.play.policies import RANDOM, Rules, read_policy
from markovgames.questions.play.policy import Policy, Seats
from markovgames.questions.play.strategy import StoredStrategy, best_strategy
from markovgames.questions.posing.request import Request
from markovgames.rules.states import own_state

MANY_LOOKUPS = 5000  # after which the flattened game answers sooner, if it fits


def best_in_layers(
    request: Request, aim: tuple[str | None, str | None], policy: Rules
) -> "LayeredStrategy | None":
    """For what to minimise and what to maximise. None if the game's moves are to be stored."""
    if not isinstance(game := request.explored, Unstored):
        return None
    objective = Objective.of(game.outline, *aim)
    task = _task(request, game, objective, policy)
    solution = solve(task) if task else None
    return LayeredStrategy(objective, LayeredAnswers(solution)) if solution else None


def _task(request: Request, game: Unstored, objective: Objective, policy: Rules) -> Task | None:
    rules = (
        list(policy) if isinstance(policy, tuple | list) else [policy] * max(game.outline.seats, 1)
    )
    random_seats = tuple(
        seat for seat, rule in enumerate(rules) if isinstance(rule, str) and rule == RANDOM
    )
    if len(random_seats) < sum(rule is not None for rule in rules):
        game.require_storable("a policy of your own")
        return None
    is_odd = game.outline.seats > 2 or not game.outline.seats <= len(rules) <= 2
    if is_odd or (objective.name in BUILT_IN and objective.name in game.rewards):
        return None
    if objective.name == "payoff" and game.outline.payoff is None:
        if len(random_seats) < game.outline.seats:
            raise MarkovGamesError(NO_PAYOFF)
        return None
    return task_for(request, Total(objective.name, objective.maximize), random_seats=random_seats)


class LayeredStrategy:
    """Its members have the meaning that they have in `Play`."""

    def __init__(self, objective: Objective, answers: LayeredAnswers) -> None:
        self.objective, self.answers = objective, answers
        self._task = answers.solution.task

    @cached_property
    def policy(self) -> Policy:
        return LayeredPolicy(self)

    @cached_property
    def chain(self) -> Chain:
        solution, game = self.answers.solution, self._task.game
        with keeping(self.answers.limits):
            is_flat = self.answers.lists_positions or self._task.moment
            if not is_flat and has_whole_moves(solution):
                return between_turns(solution)
            return replace(self.flattened.chain, start=self._task.moment or game.start)

    @cached_property
    def flattened(self) -> StoredStrategy:
        """The same play in the flattened game. Where both choose at once, that is solved again."""
        answers, played = self.answers.flattened
        query, seats = answers.query, self._task.aim.random_seats
        rules = tuple(RANDOM if seat in seats else None for seat in range(2))
        plan = read_policy(query.chain, rules, query.stop)
        if BOTH in self._task.game.players:
            if self._task.aim.discount != 1:
                raise MarkovGamesError("a discounted game with simultaneous choices has no chain")
            return best_strategy(query, self.objective, FLOATS, plan)
        if choices := query.chain.choices:
            plan = Plan(
                np.where(plan.rows == OPEN, choices.first[:-1] + played, plan.rows), plan.chances
            )
        return StoredStrategy(query, self.objective, plan, answers)

    def player(self, state: State) -> Seats:
        turn, position = self.decision(state)
        return turn.seats(position)

    def action_values(self, state: State) -> dict[Hashable, Number]:
        turn, position = self.decision(state)
        return turn.action_values(position)

    def value(self, state: State) -> None:
        return None

    def decision(self, state: State) -> tuple[Turn, int]:
        """The turn and the position of a state in which a player has a choice."""
        found = self.answers.turns.find(state)
        if found and found[0].player(found[1]) != CHANCE:
            return found
        self._task.query.chain.index(own_state(state))
        if found or own_state(state) is state:
            raise UnknownStateError(f"no player has a choice in state {show(state)}")
        first = next(self.policy.within(own_state(state)), None)
        such_as = (
            "" if first is None else f"; its choices are made in states like {show(first, 300)}"
        )
        raise UnknownStateError(f"the step does not pass through {show(state, 300)}{such_as}")

    def __reduce__(self) -> tuple[object, ...]:
        return self.as_stored().__reduce__()

    def as_stored(self) -> StoredStrategy:
        """For a copy, as a Program cannot be pickled."""
        if not self.answers.lists_positions:
            raise TypeError("play that was solved in layers cannot be pickled; use play.save(path)")
        return self.flattened


class LayeredPolicy(Policy):
    """It works each turn out when it is asked, so listing all of it takes long."""

    def __init__(self, strategy: LayeredStrategy) -> None:
        self._strategy, self._answers, self._lookups = strategy, strategy.answers, 0

    def __getitem__(self, state: State) -> object:
        self._lookups += 1
        if self._lookups > MANY_LOOKUPS and self._stored is not None:
            return self._stored[state]
        turn, position = self._strategy.decision(state)
        return turn.choice(position)

    def within(self, state: State) -> Iterator[State]:
        found = self._answers.turns.find(state)
        return (found[0].name(state, each) for each in found[0].deciding()) if found else iter(())

    @cached_property
    def _stored(self) -> Policy | None:
        """The same policy as arrays, if the game fits in them."""
        is_same = self._answers.lists_positions and BOTH not in self._game.players
        return self._strategy.flattened.policy if is_same else None

    @property
    def _game(self) -> Unstored:
        return self._answers.solution.task.game

    def _decisions(self) -> Iterator[tuple[int, Turn, int]]:
        for number in map(int, np.flatnonzero(~self._answers.query.stop)):
            turn = self._answers.turns.at(number)
            yield from ((number, turn, position) for position in turn.deciding())

    def __iter__(self) -> Iterator[State]:
        if self._stored is not None:
            return iter(self._stored)
        states = self._answers.query.chain.states
        return (turn.name(states[number], each) for number, turn, each in self._decisions())

    def __len__(self) -> int:
        return self._count

    def __bool__(self) -> bool:
        return bool(self._game.players)

    @cached_property
    def _count(self) -> int:
        return self._game.count_decisions(~self._answers.query.stop)

    def players(self) -> list[Seats]:
        """The seat of the player who chooses, for each of the policy's states in order."""
        if self._stored is not None:
            return self._stored.players()
        return [turn.seats(position) for _, turn, position in self._decisions()]

    def _all_actions(self) -> Iterator[object]:
        if self._stored is not None:
            return self._stored._all_actions()
        return (turn.choice(position) for _, turn, position in self._decisions())

    def __reduce__(self) -> tuple[object, ...]:
        stored = self._strategy.as_stored()
        return Policy, (replace(stored.query.original, measures={}), stored.query.stop, stored.plan)
