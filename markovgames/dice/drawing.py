"""Drawing without replacement, from a deck or a bag."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

from markovgames.dice import pools
from markovgames.dice.branches import Outcome
from markovgames.dice.die import Die
from markovgames.dice.pools import MAX_DICE, MAX_OUTCOMES, Meter, Weights
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import whole_number


def draw(items: Iterable[Outcome] | Mapping[Outcome, int], count: int) -> Die:
    """The die of `count` items drawn without replacement, as a tuple in the order of `Die.pool`.

    Args:
        items: A list, in which an item may repeat, or a mapping of item to how many there are.
        count: How many are drawn.

    Raises:
        MarkovGamesError: If there are too few items.
        LimitError: If there would be more than a million outcomes.

    >>> draw({"red": 3, "blue": 2}, 2)["blue", "red"]
    Fraction(3, 5)
    """
    stock = _stock(items)
    count = whole_number("the number of items to draw", count, 0, MAX_DICE)
    left = sum(stock.values())
    if count > left:
        raise MarkovGamesError(f"cannot draw {count:,} of {left:,} items")
    meter = Meter()
    full: Weights = {} if count else {(): 1}
    partial: Weights = {(): 1} if count else {}  # the hands that later items can fill
    for item in pools.pool_order(stock):
        copies, hands, partial = stock[item], partial, {}
        left -= copies
        meter.charge(len(hands) * (min(copies, count) + 1) * (1 + count / 20) / 4)
        for hand, ways in hands.items():
            room = count - len(hand)
            for taken in range(min(copies, room), max(0, room - left) - 1, -1):
                into = full if taken == room else partial
                into[hand + (item,) * taken] = ways * math.comb(copies, taken)
        pools.require_size(len(full) + len(partial))
    return Die._of(full)


def _stock(items: Iterable[Outcome] | Mapping[Outcome, int]) -> Mapping[Outcome, int]:
    """How many there are of each item."""
    if isinstance(items, Die) or not isinstance(items, Iterable):
        raise MarkovGamesError(
            f"draw takes a list of items or a mapping of item to how many, not {show(items)}"
        )
    if isinstance(items, Mapping):
        return {
            item: many
            for item, given in items.items()
            if (many := whole_number(f"the number of {show(item)}", given, least=0))
        }
    listed = list(islice(items, MAX_OUTCOMES + 1))
    pools.require_size(len(listed))
    try:
        return Counter(listed)
    except TypeError:
        raise MarkovGamesError(
            "items must be hashable; use tuples, frozensets or frozen dataclasses"
        ) from None
