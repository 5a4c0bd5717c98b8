"""Goofspiel, the game of pure strategy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import markovgames as mg


class Cards(NamedTuple):
    """What the `first` and the `second` player hold, and the `prizes` that are still face down."""

    first: frozenset[int]
    second: frozenset[int]
    prizes: frozenset[int]


@dataclass(frozen=True)
class Goofspiel(mg.Game):
    """Goofspiel: a prize is turned up, both players bid a card at once, and the higher takes it.

    Each player holds the cards 1 to `cards`, and so does the shuffled pile of prizes. Each card is
    bid once, and equal bids leave the prize to nobody. The first player's cards are `edge` higher.
    The value is the first player's `lead`: their prizes, less the second player's.
    """

    cards: int = 5
    edge: int = 0
    time_unit = "round"

    @property
    def start(self) -> Cards:
        suit = frozenset(range(1, self.cards + 1))
        return Cards(frozenset(card + self.edge for card in suit), suit, suit)

    def is_over(self, cards: Cards) -> bool:
        return not cards[2]

    def step(self, cards: Cards) -> mg.Die:
        first, second, prizes = cards

        def bid_for(prize: int) -> mg.Simultaneous:
            def show(a: int, b: int) -> mg.Move:
                left = Cards(first - {a}, second - {b}, prizes - {prize})
                return mg.Move(left, lead=prize * ((a > b) - (a < b)))

            return mg.Simultaneous({(a, b): show(a, b) for a in first for b in second})

        return mg.Die(sorted(prizes)).map(bid_for)

    def default_objective(self) -> Mapping[str, str]:
        return {"maximize": "lead"}

    def __post_init__(self) -> None:
        mg.whole_number("cards", self.cards, 1, 13)
        mg.whole_number("edge", self.edge, -13, 13)
