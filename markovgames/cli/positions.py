"""From a state to the place within its turn that `--roll`, `--rerolls` and `--turn` describe."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from markovgames.chains.models import starts_in
from markovgames.cli.typed_states import read_start, read_state
from markovgames.errors import MarkovGamesError, show
from markovgames.questions.posing.slips import listed
from markovgames.reports.wording import plain_label
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.rerolls import KeepAndReroll
from markovgames.rules.states import After, State
from markovgames.rules.subgames import Subgame


@dataclass
class Turn:
    """What has happened since a state, as typed. Following it uses it up."""

    rolls: list[str]
    subgame_states: list[str]  # the outermost first
    rerolls: int | None

    def followed(self, game: Game, state: State) -> State:
        """The state or `After` that it leads to.

        Raises:
            MarkovGamesError: It does not fit the rules.
        """
        state = self._onward(GameReader(game), state)
        if self.rolls:
            raise MarkovGamesError(f"no choice follows the roll {show(self.rolls[0])}")
        if self.subgame_states:
            raise MarkovGamesError("--turn is a state of a subgame, and none is played there")
        if self.rerolls is not None:
            raise MarkovGamesError("--rerolls goes with the --roll of dice that may be rerolled")
        return state

    def _onward(self, reader: GameReader, state: State) -> State:
        while level := reader.level(state):
            step = reader.step(state)
            if isinstance(step, Subgame):
                state = After(state, self._inside(step.game))
            elif self.rolls and level.rests:
                state = self._rolled(state, [rest.state for rest in level.rests])
            else:
                break
        return state

    def _inside(self, game: Game) -> State:
        if isinstance(game, KeepAndReroll) and self.rolls:
            return self._dice(game)
        start = starts_in(game.start)[0]
        if self.subgame_states:
            start = read_start(self.subgame_states.pop(0), game, start)
        return self._onward(GameReader(game), start)

    def _dice(self, game: KeepAndReroll) -> State:
        text, faces = self.rolls.pop(0), [face for face, _ in game.faces]
        spellings = {plain_label(face).casefold(): face for face in faces}
        words = _words(text, spellings)
        if len(words) != game.count or not set(words) <= spellings.keys():
            raise MarkovGamesError(
                f"the roll {show(text)} is not {game.count} dice with the faces {listed(faces)}"
            )
        left, self.rerolls = game.rolls - 1 if self.rerolls is None else self.rerolls, None
        if not 0 <= left < game.rolls:
            raise MarkovGamesError(f"--rerolls must be from 0 to {game.rolls - 1}, not {left}")
        dice = tuple(sorted(map(spellings.__getitem__, words), key=faces.index))
        return (dice, left) if left else dice

    def _rolled(self, state: State, following: Sequence[After]) -> After:
        """An action that comes before the roll may be left out, if it is the only one to."""
        text = self.rolls.pop(0)
        found = _matching(text, following)
        actions = [each.state for each in following if each.state != state]
        if not found and self.rolls and (chosen := _matching(text, actions)):
            return self._rolled(state, [each for each in following if each.state in chosen])
        if not found:
            rolls = listed(dict.fromkeys(each.roll for each in following))
            raise MarkovGamesError(f"no choice follows the roll {show(text)}; one follows {rolls}")
        if len({each.state for each in found}) > 1:
            raise MarkovGamesError(
                f"several actions can lead to the roll {show(text)}; name one first, as in "
                f"--roll {show(plain_label(found[0].state.roll))} --roll {show(text)}"
            )
        return found[0]


def _matching(text: str, following: Sequence[After]) -> list[After]:
    """Those whose roll is written so. Failing that, several dice may come in any order."""
    roll = read_state(text, following[0].roll) if following else None
    if found := [each for each in following if each.roll in (roll, text)]:
        return found
    faces = {
        each: sorted(plain_label(face).casefold() for face in _faces(each.roll))
        for each in following
    }
    words = sorted(_words(text, {face for each in faces.values() for face in each}))
    found = [each for each in following if faces[each] == words]
    return found if len({each.roll for each in found}) == 1 else []


def _faces(roll: Hashable) -> tuple[Hashable, ...]:
    return roll if isinstance(roll, tuple) else (roll,)


def _words(text: str, faces: Iterable[str]) -> list[str]:
    """The faces in "1,2,2" or "1 2 2" or, if none has two characters, in "122"."""
    text = text.strip("()[] ").casefold()
    if all(len(face) == 1 for face in faces):
        return [character for character in text if character not in ", "]
    return [word.strip() for word in (text.split(",") if "," in text else text.split())]
