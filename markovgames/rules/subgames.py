"""Subgames: a step that plays another game to its end."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from markovgames.dice import Die, is_foreign_die
from markovgames.dice.branches import Step, is_step
from markovgames.errors import MarkovGamesError, show
from markovgames.rules.game import Game, has_rules
from markovgames.rules.states import State, is_hashable
from markovgames.rules.steps import Move


@dataclass(frozen=True, slots=True, eq=False)
class Subgame(Step):
    """A step that plays `game` to its end, and gives the ending to each function of `then`."""

    game: Game
    player: int = 0
    then: tuple[Callable[[State], object], ...] = ()

    def map(self, function: Callable[[State], object]) -> "Subgame":
        """The subgame that goes on with `function(ending)`, which is read as by `Die.map`."""
        return replace(self, then=(*self.then, function))

    def opening(self) -> object:
        """The step that leads to the game's start, which may be a dict of state to chance."""
        start = getattr(self.game, "start", None)
        if start is None:
            raise MarkovGamesError(f"the subgame {type(self.game).__name__} has no start")
        return start if isinstance(start, dict) and not is_hashable(start) else Move(start)

    def following(self, ending: State) -> object:
        """The step that the outer game takes at an ending."""
        result = ending
        for function in self.then:
            if isinstance(result, Die | Subgame):
                result = result.map(function)
            elif is_step(result):
                raise MarkovGamesError(
                    f"a subgame is mapped to {show(result)} and then mapped again; "
                    "only the last function may give a Move, a Choice or outcomes"
                )
            else:
                result = function(result)
            if is_foreign_die(result):
                result = Die(result)
        return result if isinstance(result, Die) or is_step(result) else Move(result)


def subgame(game: Game, player: int = 0) -> Subgame:
    """A step that plays another game to its end, such as a turn with decisions of its own.

    It counts as one move: its own durations are ignored, and its rewards add to the move's. A
    decision in it is made in `After(state, inner)`, where `inner` is its own state or `After`.

    Args:
        game: The game to play, given by `start`, `is_over` and `step`.
        player: The seat of its player 0. Its player 1 has the next seat. Both play for the outer
            game's objective.

    Returns:
        The step. Its `.map(f)` takes the ending to what follows, as `Die.map` takes a roll.

    >>> import markovgames as mg
    >>> class Streak(mg.Game):  # count heads, up to three
    ...     start = 0, False
    ...     def is_over(self, state): return state[1] or state[0] == 3
    ...     def step(self, state): return mg.Die([(state[0] + 1, False), (state[0], True)])
    >>> class Race(mg.Game):
    ...     start = 0
    ...     def is_over(self, square): return square >= 1
    ...     def step(self, square): return subgame(Streak()).map(lambda end: square + end[0])
    >>> mg.expected_time(Race(), exact=True).value
    Fraction(2, 1)
    """
    if isinstance(game, type) and issubclass(game, Game):
        raise MarkovGamesError(f"pass subgame a game, {game.__name__}(), and not its class")
    if not isinstance(game, Game) or not has_rules(game):
        raise MarkovGamesError(f"a subgame is a Game with is_over and step, not {show(game)}")
    return Subgame(game, player)
