"""Telling the end of a game from a state at which a question merely stops play."""

from collections.abc import Callable, Hashable

from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, is_rules
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game
from markovgames.rules.states import After

WINNER = "winner"  # the measure that says who wins
UNDECIDED = "undecided"  # its value where play is stopped before the game is over


def is_ending(model: Model, chain: Chain | None, state: State) -> bool:
    """Whether the game is over in this state. Rules say so themselves, since their chain also
    ends wherever they were explored no further; any other model needs its `chain`."""
    if isinstance(model, Game) and is_rules(model):
        with blaming(f"{type(model).__name__}.is_over failed"):
            return type(state) is not After and bool(model.is_over(state))
    assert chain is not None
    return bool(chain.terminal[chain.index(state)])


def winner_if_over(model: Model, chain: Chain) -> Callable[[State], Hashable]:
    """The chain's measure `winner`, asked of endings only."""

    def winner(state: State) -> Hashable:
        return chain.measures[WINNER](state) if is_ending(model, chain, state) else UNDECIDED

    return winner
