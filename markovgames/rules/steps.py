"""The words that rules are written in, and how the answer of `step` is read as moves.

A step may nest: wherever a next state can stand, so can a `Move`, a `Choice` or more outcomes.
`flatten` turns one level into plain moves, which lead to `After` states where more is to come.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from markovgames import budget
from markovgames.arrays import csr
from markovgames.dice import Die, is_foreign_die
from markovgames.dice.branches import Branch, Step, is_step
from markovgames.errors import MarkovGamesError, UnknownStateError, show
from markovgames.rules.blame import blame
from markovgames.rules.states import After, State, own_state

if TYPE_CHECKING:
    from markovgames.rules.game import Game

CHANCE = -1  # in place of a player, where nobody decides
BOTH = -2  # in place of a player, where players 0 and 1 choose at once
MAX_SEAT = 127

EXPECTED = "a Die, a mapping of state to probability, (state, probability) pairs or Moves"


class Move(Step):
    """One outcome of a step, with the time that it takes and the rewards that it pays.

    Args:
        state: Where the move leads. It may also be a `Choice`, which is then made after the move.
        probability: Its chance. By default it is certain, as the answer of `die.map` must be.
        duration: The time that it takes. 0 is a free move.
        **rewards: Amounts by name, such as `gold=3`.

    >>> Move("home", gold=3)
    Move('home', 1, duration=1, gold=3)
    """

    __slots__ = ("duration", "probability", "rewards", "state")

    def __init__(
        self, state: State, probability: Any = 1, duration: Any = 1, **rewards: Any
    ) -> None:
        self.state = state
        self.probability = probability
        self.duration = duration
        self.rewards = rewards

    def __repr__(self) -> str:
        rewards = "".join(f", {name}={value!r}" for name, value in self.rewards.items())
        return f"Move({self.state!r}, {self.probability!r}, duration={self.duration!r}{rewards})"


@dataclass(slots=True)
class Choice(Step):
    """A decision: a player picks one of several actions.

    Args:
        player: The seat of the player who decides, counted from 0.
        actions: The name of each action, and what follows it in any form that `step` may return.

    >>> list(Choice(0, {"hold": Move("banked"), "roll": {"bust": 0.5, "on": 0.5}}).actions)
    ['hold', 'roll']
    """

    player: int
    actions: Mapping[Any, Any]

    __hash__ = object.__hash__  # so that a choice can be a key in a mapping of outcomes


@dataclass(slots=True, eq=False)
class Simultaneous(Step):
    """A decision that players 0 and 1 make at once, neither seeing the other's action.

    Args:
        actions: For each pair of player 0's action and player 1's, what follows, in any form that
            `step` may return. No pair may be missing.

    >>> sides = "heads", "tails"
    >>> toss = Simultaneous({(a, b): "match" if a == b else "miss" for a in sides for b in sides})
    >>> toss.actions["heads", "tails"]
    'miss'
    """

    actions: Mapping[Any, object]


Nested: TypeAlias = dict[After, Any]  # the rest of the step, for each state in the middle of one


def outcomes_of(result: Any) -> Iterable[Any]:
    """The pairs or Moves in any of the forms, other than a `Choice`, that `step` may return."""
    if isinstance(result, Die):
        return zip(result.outcomes, result.probabilities)
    if is_foreign_die(result):
        return outcomes_of(Die(result))
    if isinstance(result, Mapping):
        return result.items()
    if isinstance(result, Step):
        return (result,)
    if isinstance(result, str | bytes) or not isinstance(result, Iterable):
        raise MarkovGamesError(f"expected {EXPECTED}, but got {show(result)}")
    most = int(min(budget.current().max_states or budget.FEW_STATES, csr.MAX_INDEX))
    outcomes = list(islice(result, most + 1))
    if len(outcomes) > most:
        raise MarkovGamesError(f"one step has more outcomes than max_states, {most:,}")
    return outcomes


def checked_player(choice: Choice) -> int:
    """The seat of a well-formed choice."""
    player, actions = choice.player, choice.actions
    if not isinstance(player, int | np.integer) or not 0 <= player <= MAX_SEAT:
        raise MarkovGamesError(
            f"the player of a Choice must be a seat from 0 to {MAX_SEAT}, not {show(player)}"
        )
    if not isinstance(actions, Mapping) or not actions:
        raise MarkovGamesError("a Choice needs a mapping with at least one action")
    return int(player)


def goes_on(value: object) -> bool:
    """Whether what stands in the place of a next state is more of the step.

    A die of plain outcomes is not: a game may well have dice as its states.
    """
    if type(value) in (int, tuple, str):
        return False
    if isinstance(value, Die):
        return any(isinstance(outcome, Step) for outcome in value)
    return is_step(value)


def flatten(state: State, result: object, nested: Nested) -> list[Move] | Choice:
    """One level of a step as a list of moves, or as a `Choice` among such lists.

    Adds to `nested` each `After` state that the moves lead to.
    """
    if not isinstance(result, Choice):
        return moves_of(state, result, nested)
    player, actions = checked_player(result), {}
    for action, outcomes in result.actions.items():
        chosen = After(state, action)
        if isinstance(outcomes, Choice):
            nested[chosen], actions[action] = outcomes, [Move(chosen, 1, 0)]
        else:
            actions[action] = moves_of(chosen, outcomes, nested)
    return Choice(player, actions)


def moves_of(state: State, result: object, nested: Nested) -> list[Move]:
    """As `flatten`, for a result that is no `Choice`."""
    moves, later = [], []
    for position, outcome in enumerate(outcomes_of(result)):
        if isinstance(outcome, Move):
            move, rolls = outcome, (position,)
        elif isinstance(outcome, tuple | list) and len(outcome) == 2:
            target, probability = outcome
            target, rolls = (
                (target.step, target.rolls) if type(target) is Branch else (target, (position,))
            )
            move = weighted_move(target, probability)
        else:
            raise MarkovGamesError(f"expected {EXPECTED}, but an outcome is {show(outcome)}")
        if goes_on(move.state):
            later.append((position, rolls))
        moves.append(move)
    distinct = len({rolls for _, rolls in later}) == len(later)  # not so if dice were put together
    for position, rolls in later:
        after, move = state, moves[position]
        for roll in rolls if distinct else (position,):
            after = After(after, roll)
        nested[after] = move.state
        moves[position] = Move(after, move.probability, move.duration, **move.rewards)
    return moves


def weighted_move(target: object, probability: object) -> Move:
    """The move that a pair stands for. It is free if the step goes on, unless it is a `Move`."""
    if isinstance(target, Move) and type(target.probability) is int and target.probability == 1:
        return Move(target.state, probability, target.duration, **target.rewards)
    return Move(target, probability, 0 if goes_on(target) else 1)


class Rules:
    """A game's rules one state at a time, with nested steps flattened and nothing explored."""

    def __init__(self, game: "Game") -> None:
        self.game = game
        self._nested: Nested = {}  # of the last of the game's own states that was asked about

    def moves(self, state: State) -> list[Move] | Choice | None:
        """What follows a state, which may be an `After`: None at an ending, and else as `flatten`.

        The numbers are as the rules gave them, unchecked.

        Raises:
            MarkovGamesError: If the rules fail. It names the state and the line.
        """
        try:
            if type(state) is After:
                return flatten(state, rest_of_step(self.game, state, self._nested), self._nested)
            if self.game.is_over(state):
                return None
            self._nested = {}
            return flatten(state, self.game.step(state), self._nested)
        except Exception as error:
            raise blame(error, f"the rules failed in state {show(state)}") from error


def rest_of_step(game: "Game", after: After, nested: Nested) -> Any:
    """What is left of a step in an `After` state. Unless `nested` has it, the rules are asked."""
    if after not in nested:
        levels: list[Hashable] = [after]
        while type(level := levels[-1]) is After:
            levels.append(level.state)
        known: Nested = {}
        if not game.is_over(own := own_state(after)):
            flatten(own, game.step(own), known)
        for level in reversed(levels[1:-1]):
            if level in known:
                flatten(level, known[level], known)  # type: ignore[index]
        if after not in known:
            raise UnknownStateError(f"no step of the game passes through {show(after)}")
        nested[after] = known[after]
    return nested[after]
