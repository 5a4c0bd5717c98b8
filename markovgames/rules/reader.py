"""The one reader of what a step returns.

A step may nest: wherever a next state can stand, so can a `Move`, a `Choice`, a subgame or more
outcomes. `read_level` turns the outermost level into rows of plain moves. Where more is to come,
a move leads to a `Rest`, which is read in the same way.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, MappingView, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import TypeAlias

import numpy as np

from markovgames import budget
from markovgames.dice import Die, is_foreign_die
from markovgames.dice.branches import Branch, Step, is_step
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.reading import nearest_float
from markovgames.rules.states import After, State, is_hashable, unhashable_state
from markovgames.rules.steps import BOTH, CHANCE, MAX_SEAT, Choice, Move, Simultaneous
from markovgames.rules.subgames import Subgame

# A pair of next state and chance is a move that takes one turn and pays nothing.
Outcome: TypeAlias = Move | tuple[State, object]

_EXPECTED = (
    "a state, a Die, a mapping of state to probability, or a list of (state, probability) pairs "
    "or of Moves"
)
_NO_ACTION = (None,)
_OWN_LEVEL = (Choice, Simultaneous, Subgame)  # steps that cannot be a row of another
_PAIRS = (tuple, list)
_WHOLE = (int, np.integer)
_state_types: set[type] = {int, str, tuple}  # grows: types whose values are never steps
_bare_types: set[type] = {int, str}  # and those of them that cannot be outcomes either


@dataclass(slots=True, eq=False)
class Rest:
    """What is left of a step, and the state in which it goes on.

    All the moves of one step that lead to the same state have the same `Rest`.
    """

    state: After
    step: object


@dataclass(slots=True, eq=False)
class InSubgame(Step):
    """The step of `After(state, inner)` in a subgame.

    `step` is what is left of the subgame's own step if `inner` is an `After`, and else None.
    """

    playing: "Playing"
    step: object = None


@dataclass(slots=True)
class Level:
    """What follows one state. The numbers are as the rules gave them, unchecked."""

    player: int  # a seat, CHANCE or BOTH
    actions: Sequence[Hashable]  # by row; the one row of chance has None
    rows: list[list[Outcome]]
    rests: list[Rest]  # those that the rows lead to with a chance above 0


def read_level(state: State, step: object, seats: int = 2) -> Level:
    """The outermost level of the step that is taken in `state`.

    `seats` is the number of players, which decides the seat that comes after the last.
    """
    if type(step) is InSubgame:
        step = entered(state, step)
        if type(step) is InSubgame:
            return step.playing.level(state.roll, step.step, seats)
    rests: list[Rest] = []
    if not isinstance(step, _OWN_LEVEL):
        return Level(CHANCE, _NO_ACTION, [_row(state, step, rests)], rests)
    if isinstance(step, Subgame):
        return Playing(state, step).level(None, step.opening(), seats)
    player, actions = decision_of(step)
    rows: list[list[Outcome]] = []
    for action, outcomes in actions.items():
        if type(outcomes) is Move and type(outcomes.state) in _state_types:
            rows.append([outcomes])
        elif type(outcomes) in _bare_types:
            rows.append([(outcomes, 1)])
        elif isinstance(outcomes, _OWN_LEVEL):
            rests.append(Rest(After(state, action), outcomes))
            rows.append([Move(rests[-1], 1, 0)])
        else:
            rows.append(_row(After(state, action), outcomes, rests))
    return Level(player, list(actions), rows, rests)


def decision_of(step: Choice | Simultaneous) -> tuple[int, Mapping[Hashable, object]]:
    """Who decides, and the actions in the order of their rows."""
    actions = step.actions
    if (type(actions) is not dict and not isinstance(actions, Mapping)) or not actions:
        raise MarkovGamesError(f"a {type(step).__name__} needs a mapping with at least one action")
    if isinstance(step, Choice):
        return seat_of(step), actions
    for pair in actions:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise MarkovGamesError(
                "each key of a Simultaneous is a pair of player 0's action and player 1's, "
                f"but one is {show(pair)}"
            )
    first, second = (dict.fromkeys(side) for side in zip(*actions))
    pairs = [(a, b) for a in first for b in second]
    if len(pairs) > len(actions):
        missing = next(pair for pair in pairs if pair not in actions)
        raise MarkovGamesError(f"a Simultaneous lacks the pair of actions {show(missing)}")
    return BOTH, {pair: actions[pair] for pair in pairs}


def seat_of(step: Choice | Subgame) -> int:
    player = step.player
    if not isinstance(player, _WHOLE) or not 0 <= player <= MAX_SEAT:
        raise MarkovGamesError(
            f"the player of a {type(step).__name__} must be a seat from 0 to {MAX_SEAT}, "
            f"not {show(player)}"
        )
    return int(player)


def outcomes_of(step: object) -> list[Outcome]:
    """The pairs or Moves, not yet checked, of a step in which nobody decides."""
    if type(step) is list:
        return step
    if type(step) is dict:
        return list(step.items())
    if isinstance(step, Move):
        return [step]
    if type(step) in _bare_types or (type(step) is tuple and is_bare_state(step)):
        return [(step, 1)]
    if isinstance(step, Die):
        return list(zip(step.outcomes, step.probabilities))
    if is_foreign_die(step):
        return outcomes_of(Die(step))
    if isinstance(step, Mapping):
        return list(step.items())
    if is_bare_state(step):
        if type(step) is not frozenset and not goes_on(step):
            _bare_types.add(type(step))
        return [(step, 1)]
    if not isinstance(step, Iterable):
        raise MarkovGamesError(f"expected {_EXPECTED}, but got {show(step)}")
    most = int(min(budget.current().max_states or budget.FEW_STATES, 2**31))
    outcomes = list(islice(step, most + 1))
    if len(outcomes) > most:
        raise MarkovGamesError(f"one step has more outcomes than max_states, {most:,}")
    return outcomes


def is_bare_state(step: object) -> bool:
    """Whether a step that is no `Step`, die or mapping is a state, as against its outcomes."""
    if type(step) is tuple or type(step) is frozenset:
        first = next(iter(step), None)
        if type(first) is not tuple:
            return not isinstance(first, Step)
        if _look_like_outcomes(step):
            raise MarkovGamesError(
                f"{show(step)} could be one state or several outcomes; write "
                f"mg.Move({show(step)}) for the state, or {show(list(step))} for the outcomes"
            )
        return not any(isinstance(each, Step) for each in step)
    return step is not None and not isinstance(step, Iterator | MappingView) and is_hashable(step)


def _look_like_outcomes(items: Iterable[object]) -> bool:
    """Whether these are pairs of a state and a chance. Chances of 0 and 1 must add up to 1."""
    chances = []
    for item in items:
        if type(item) is not tuple or len(item) != 2 or isinstance(item[1], bool):
            return False
        try:
            chances.append(nearest_float(item[1]))
        except (TypeError, ValueError):
            return False
    if any(chance < -1e-9 or chance > 1 for chance in chances):  # a formula is NaN, and passes
        return False
    return math.fsum(chances) == 1 or not set(chances) <= {0, 1}


def _row(state: State, step: object, rests: list[Rest]) -> list[Outcome]:
    """The moves of a step in which nobody decides. Adds to `rests`."""
    outcomes = outcomes_of(step)
    for each in outcomes:
        if type(each) is tuple and len(each) == 2:
            if type(each[0]) not in _state_types:
                break
        elif type(each) is not Move or type(each.state) not in _state_types:
            break
    else:
        return outcomes
    return _nested_row(state, outcomes, rests)


def _nested_row(state: State, outcomes: list[Outcome], rests: list[Rest]) -> list[Outcome]:
    """An outcome that goes on is named by its rolls or, if they are not distinct, its position."""
    moves: list[Outcome] = []
    going_on: list[tuple[int, Move]] = []
    names: list[tuple[Hashable, ...]] = []
    for position, outcome in enumerate(outcomes):
        rolls: tuple[Hashable, ...] = (position,)
        if isinstance(outcome, Move):
            move = Move(outcome.state, outcome.probability, outcome.duration, **outcome.rewards)
        elif isinstance(outcome, _PAIRS) and len(outcome) == 2:
            target, chance = outcome
            if type(target) is Branch:
                rolls, target = target.rolls, target.step
            move = (
                Move(target, chance, 0) if type(target) is Choice else weighted_move(target, chance)
            )
        else:
            raise MarkovGamesError(f"expected {_EXPECTED}, but an outcome is {show(outcome)}")
        if type(move.state) is Choice or goes_on(move.state):
            going_on.append((position, move))
            names.append(rolls)
        moves.append(move)
    if len(set(names)) < len(names):
        names = [(position,) for position, _ in going_on]
    for (_, move), rolls in zip(going_on, names):
        after = state
        for roll in rolls:
            after = After(after, roll)
        move.state = Rest(after, move.state)
        if is_possible(move.probability):
            rests.append(move.state)
    return moves


def weighted_move(target: object, chance: object) -> Move:
    """The move that a pair stands for. It is free if the step goes on, unless it is a `Move`."""
    if isinstance(target, Move) and type(target.probability) is int and target.probability == 1:
        return Move(target.state, chance, target.duration, **target.rewards)
    return Move(target, chance, 0 if goes_on(target) else 1)


def goes_on(target: object) -> bool:
    """Whether what stands in the place of a next state is more of the step.

    A die of plain outcomes is not: a game may well have dice as its states.
    """
    if type(target) in _state_types:
        return False
    if is_step(target):
        return True
    if isinstance(target, Die):
        return any(isinstance(outcome, Step) for outcome in target)
    if type(target) is After:
        raise MarkovGamesError(f"a move leads to {show(target)}, but only the library makes those")
    if not isinstance(target, list):
        _state_types.add(type(target))
    return False


def is_possible(chance: object) -> bool:
    """Whether a chance is above 0, or a formula. What is no number is refused elsewhere."""
    if type(chance) is Fraction or type(chance) is int:
        return chance.numerator > 0
    try:
        return not nearest_float(chance) <= 0
    except (TypeError, ValueError):
        return False


def as_move(outcome: Outcome) -> Move:
    return Move(*outcome) if isinstance(outcome, tuple) else outcome


def entered(state: After, inside: InSubgame) -> object:
    """The step of a state in a subgame, now with the subgame's own step filled in or, at one of
    its endings, what follows in the outer game."""
    subgame, inner = inside.playing.subgame, state.roll
    if inside.step is not None:
        return inside
    if subgame.game.is_over(inner):
        return subgame.following(inner)
    if (step := subgame.game.step(inner)) is None:
        raise MarkovGamesError(f"expected {_EXPECTED}, but got None")
    return InSubgame(inside.playing, step)


class Playing:
    """A subgame as it is played in one state of the outer game."""

    def __init__(self, state: State, subgame: Subgame) -> None:
        self.state, self.subgame = state, subgame
        self._rests: dict[State, Rest] = {}  # by the target of an inner move
        self._rows: dict[int, tuple[Die, list[Outcome], list[Rest]]] = {}  # by the id of a die

    def level(self, inner: State, step: object, seats: int) -> Level:
        """A level of the subgame as one of the outer game."""
        try:
            level = read_level(inner, step)
        except RecursionError:
            raise LimitError("subgames nest without end") from None
        rests: list[Rest] = []
        is_flat_choice = type(step) is Choice and not level.rests
        for number, row in enumerate(level.rows):
            die = step.actions[level.actions[number]] if is_flat_choice else None  # type: ignore[attr-defined]
            if id(die) in self._rows:  # as when the same dice are kept from different rolls
                _, level.rows[number], reached = self._rows[id(die)]
            else:
                reached = []
                level.rows[number] = [self._move(each, reached) for each in row]
                if type(die) is Die:
                    self._rows[id(die)] = die, level.rows[number], reached
            rests += reached
        return Level(*seated(level, seat_of(self.subgame), seats), rests)

    def _move(self, outcome: Outcome, reached: list[Rest]) -> Move:
        if isinstance(outcome, tuple):
            move = Move(outcome[0], outcome[1], 0)
        else:
            move = Move(outcome.state, outcome.probability, 0)
            move.rewards = outcome.rewards
        if is_possible(move.probability):
            move.state = self._rest_of(move.state)
            reached.append(move.state)
        return move

    def _rest_of(self, target: State) -> Rest:
        try:
            rest = self._rests.get(target)
        except TypeError:
            raise unhashable_state("a subgame", target) from None
        if rest is None:
            inner, step = (target.state, target.step) if type(target) is Rest else (target, None)
            rest = Rest(After(self.state, inner), InSubgame(self, step))
            if step is None or type(step) is InSubgame:  # one move alone leads to any other
                self._rests[target] = rest
        return rest


def seated(
    inner: Level, first: int, seats: int
) -> tuple[int, Sequence[Hashable], list[list[Outcome]]]:
    """The player, actions and rows of a level once its player 0 has the seat `first`."""
    players = {CHANCE: CHANCE, 0: first, 1: first + 1 if first + 1 < seats else 0}
    if inner.player in players:
        return players[inner.player], inner.actions, inner.rows
    if inner.player != BOTH:
        raise MarkovGamesError(f"a subgame has the players 0 and 1, and no player {inner.player}")
    if {players[0], players[1]} != {0, 1}:
        raise MarkovGamesError("only the seats 0 and 1 can play a Simultaneous")
    if first == 0:
        return BOTH, inner.actions, inner.rows
    swapped = {pair[::-1]: row for pair, row in zip(inner.actions, inner.rows)}  # type: ignore[index]
    _, rows = decision_of(Simultaneous(swapped))
    return BOTH, list(rows), [swapped[pair] for pair in rows]
