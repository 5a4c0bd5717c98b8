"""What the endings of an explored game pay."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.rules.blame import blame
from markovgames.rules.game import Game
from markovgames.rules.states import State, states_at


def payoffs(game: Game, chain: Chain, stopped: bool = False) -> dict[str, Any]:
    """The chain's field `payoff`, or `seat_payoffs` if the game pays each seat its own amount.

    If `stopped`, some of the chain's terminal states are no endings of the game, and pay nothing.
    """
    numbers = np.flatnonzero(chain.terminal)
    values, unfinished = _ask(game, states_at(chain.states, numbers), stopped)
    numbers = np.delete(numbers, unfinished)
    slots = np.zeros(len(chain), csr.INDEX)
    slots[numbers] = np.arange(1, len(numbers) + 1)

    def name(position: int) -> str:
        return f"state {show(chain.states[int(numbers[position])])}"

    def column(amounts: Iterable[object]) -> Numbers:
        return Numbers.read([0, *amounts], lambda i: f"the payoff of {name(i - 1)}").take(slots)

    if not any(issubclass(kind, tuple | list) for kind in set(map(type, values))):
        return {"payoff": column(values)}
    _require_every_seat(chain, values, name)
    return {"seat_payoffs": tuple(map(column, zip(*values)))}


def _ask(game: Game, states: Iterable[State], stopped: bool) -> tuple[list[Any], list[int]]:
    """The payoff of each ending, and the positions of the states that are none."""
    values, unfinished, state = [], [], None
    try:
        for position, state in enumerate(states):
            if stopped and not game.is_over(state):
                unfinished.append(position)
            else:
                values.append(game.payoff(state))
    except Exception as error:
        raise blame(error, f"payoff failed in state {show(state)}") from error
    return values, unfinished


def _require_every_seat(chain: Chain, values: list[object], name: Callable[[int], str]) -> None:
    lengths = [len(value) if isinstance(value, tuple | list) else 0 for value in values]
    seats = max(*lengths, 1, int(chain.choices.player.max()) + 1 if chain.choices else 0)
    if min(lengths) < seats:
        short = lengths.index(min(lengths))
        raise MarkovGamesError(
            f"the payoff of {name(short)} is {show(values[short])}, but the game has {seats} "
            f"seat{'s' * (seats > 1)}; give a tuple with an amount for each, at every ending"
        )
