"""A game's rules one state at a time, with nested steps flattened and nothing explored."""

from itertools import pairwise

from markovgames.errors import UnknownStateError, show
from markovgames.rules.blame import failure_in
from markovgames.rules.game import Game
from markovgames.rules.reader import (
    InSubgame,
    Level,
    Playing,
    Rest,
    as_move,
    entered,
    is_possible,
    read_level,
)
from markovgames.rules.states import After, State, own_state
from markovgames.rules.subgames import Subgame


class GameReader:
    """Reads what follows any state of a game, also an `After`."""

    def __init__(self, game: Game, seats: int = 2) -> None:
        self.game, self.seats = game, seats
        self._steps: dict[State, object] = {}  # of one of the game's own states, and its Afters
        self._subgames: dict[State, GameReader] = {}  # that are played in those

    def level(self, state: State) -> Level | None:
        """What follows a state, or None at an ending.

        Raises:
            MarkovGamesError: If the rules fail. It names the state and the line.
        """
        try:
            if type(state) is not After and self.game.is_over(state):
                return None
            return read_level(state, self.step(state), self.seats)
        except Exception as error:
            raise failure_in(state, error) from error

    def successors(self, state: State) -> list[State]:
        """The states that one move can lead to, each once. An ending has none."""
        level = self.level(state)
        moves = [as_move(each) for row in level.rows for each in row] if level else []
        targets = [move.state for move in moves if is_possible(move.probability)]
        return list(dict.fromkeys(each.state if type(each) is Rest else each for each in targets))

    def step(self, state: State) -> object:
        """The step of a state that is no ending or, of an `After`, what is left of it."""
        own = own_state(state)
        if own not in self._steps:
            if type(state) is After and self.game.is_over(own):
                raise _unknown(state)
            self._steps, self._subgames = {own: self.game.step(own)}, {}
        levels = [state]
        while type(levels[-1]) is After:
            levels.append(levels[-1].state)
        levels.reverse()
        for outer, inner in pairwise(levels):
            if outer in self._steps and inner not in self._steps:
                self._go_on(outer, inner)
        if state not in self._steps:
            raise _unknown(state)
        return self._steps[state]

    def _go_on(self, outer: State, inner: After) -> None:
        """Learn the steps that come after that of `outer`. In a subgame, only that of `inner`."""
        step = self._steps[outer]
        if type(step) is InSubgame:
            step = entered(outer, step)
        if isinstance(step, Subgame):
            reader = self._subgames.setdefault(outer, GameReader(step.game))
            rest = reader.step(inner.roll) if type(inner.roll) is After else None
            self._steps[inner] = InSubgame(Playing(outer, step), rest)
        else:
            rests = read_level(outer, step, self.seats).rests
            self._steps.update((rest.state, rest.step) for rest in rests)


def _unknown(after: After) -> UnknownStateError:
    return UnknownStateError(f"no step of the game passes through {show(after)}")
