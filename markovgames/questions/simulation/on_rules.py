"""What any board needs that plays straight from rules: where games begin, end and are decided."""

import numpy as np

from markovgames.arrays import Indices
from markovgames.chains.chain import Chain
from markovgames.chains.models import default_start
from markovgames.dice import Die
from markovgames.errors import OpenChoiceError, show
from markovgames.questions.play.policies import Rules, with_policy
from markovgames.questions.posing import selection
from markovgames.questions.posing.request import Request
from markovgames.questions.simulation.boards import FINISHED, PLAYING, STOPPED
from markovgames.rules.blame import blame
from markovgames.rules.game import Game
from markovgames.rules.states import After, State

KEPT_EDGES = 2_000_000  # beyond these, a board forgets all that it knows of the game


class OnRules:
    def __init__(self, request: Request, policy: Rules) -> None:
        assert isinstance(request.model, Game)
        self._request, self._game, self._policy = request, request.model, policy
        self._is_target, self._is_avoided = (
            None if states is None else selection.predicate(states, request.model)
            for states in (request.target, request.avoid)
        )
        self.work, self.has_chance = 0.0, False
        self.reward_names: dict[str, None] = {}

    def require_plausible_names(self) -> None:
        """Refuse a target that is unlike every state that play came to, or came next to."""
        for role, states in (("target", self._request.target), ("avoid", self._request.avoid)):
            if states is not None:
                selection.require_like_some(self._game, states, role, self._seen())

    def _seen(self) -> list[State]:
        raise NotImplementedError

    def _starts(self, games: int, random: np.random.Generator) -> tuple[list[State], Indices]:
        """The states that play can start in, and which of them each game does."""
        own = default_start(self._game)
        start = own if self._request.start is None else self._request.start
        has_dice_as_states = isinstance(own, Die) and isinstance(start, Die)
        if has_dice_as_states or not selection.is_distribution(start):
            return [start], np.zeros(games, np.intp)
        states, chances = selection.start_chances(dict(start.items()))
        running = np.cumsum(chances.floats / chances.floats.sum())
        return states, np.searchsorted(running[:-1], random.random(games), side="right")

    def _status_of(self, state: State, goes_on: bool = False) -> int:
        """`goes_on` is whether the game is known not to be over in this state."""
        if type(state) is After:
            return PLAYING
        try:
            if self._is_target and self._is_target(state):
                return FINISHED
            if self._is_avoided and self._is_avoided(state):
                return STOPPED
            if not goes_on and self._game.is_over(state):
                return STOPPED if self._is_target else FINISHED
        except Exception as error:
            raise blame(error, f"the rules or the target failed in state {show(state)}") from error
        return PLAYING

    def _with_choices_made(self, piece: Chain) -> Chain:
        if self._policy is not None:
            piece = with_policy(piece, self._policy, lenient=True)
        if piece.choices:
            state = piece.states[piece.choices.first_deciding]
            raise OpenChoiceError(
                f"a player has a choice in state {show(state)}, and the game is too large to "
                'find the best one; give a policy that makes every choice, such as policy="random" '
                "(--policy random)"
            )
        return piece
