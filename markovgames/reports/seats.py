"""What a page calls the players: "first player", "second player", and so on throughout."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from statistics import fmean

import numpy as np

from markovgames.chains.chain import Chain, State
from markovgames.questions.endings import WINNER
from markovgames.reports import wording
from markovgames.rules.states import states_at

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
SAMPLED_ENDINGS = 2000


def seat_name(seat: int) -> str:
    """
    >>> seat_name(0), seat_name(20)
    ('first player', '21st player')
    """
    if seat < len(ORDINALS):
        return f"{ORDINALS[seat]} player"
    suffixes = {} if 10 <= seat % 100 <= 12 else {0: "st", 1: "nd", 2: "rd"}
    return f"{seat + 1}{suffixes.get(seat % 10, 'th')} player"


def winner_names(chain: Chain, winners: Collection[Hashable]) -> dict[Hashable, str]:
    """For values of the measure `winner`. A name of the game's own is given with its seat."""
    seats = _seats_of_winners(chain)
    numbers = [each for each in winners if type(each) is int and each >= 0]
    if not any(each in seats for each in numbers) and (0 in numbers or chain.seats > 1):
        seats |= {each: each for each in numbers}
    names: dict[Hashable, str] = {None: "nobody"}
    for winner in winners:
        own = f"player {winner}" if winner in numbers else wording.plain_label(winner)
        if winner not in seats:
            names.setdefault(winner, own)
        else:
            seat = seat_name(seats[winner])
            names[winner] = seat if winner in numbers or own in seat else f"{own} ({seat})"
    return names


def _seats_of_winners(chain: Chain) -> dict[Hashable, int]:
    """For each seat, the value of the measure `winner` at which the payoff is best for it."""
    if WINNER not in chain.measures or chain.seats < 2 or not (chain.seat_payoffs or chain.payoff):
        return {}
    by_winner = {k: v for k, v in endings_by_winner(chain).items() if k is not None}
    payoffs = [each.floats for each in chain.seat_payoffs]
    payoffs = payoffs or [sign * chain.payoff.floats for sign in (1, -1) if chain.payoff]
    seats: dict[Hashable, int] = {}
    for seat, payoff in enumerate(payoffs):
        means = {winner: fmean(payoff[numbers]) for winner, numbers in by_winner.items()}
        best = [winner for winner, mean in means.items() if mean == max(means.values())]
        if len(best) != 1 or best[0] in seats:
            return {}
        seats[best[0]] = seat
    return seats


def endings_by_winner(chain: Chain) -> dict[Hashable, list[int]]:
    """The numbers of the endings, or of an even sample of many, by the measure `winner`."""
    endings = np.flatnonzero(chain.terminal)
    endings = endings[:: len(endings) // SAMPLED_ENDINGS + 1]
    by_winner = defaultdict(list)
    for number, state in zip(endings.tolist(), states_at(chain.states, endings)):
        by_winner[chain.measures[WINNER](state)].append(number)
    return by_winner


def winner_by_payoff(chain: Chain) -> Callable[[State], int | None] | None:
    """A measure for two players whose endings pay 1, 0 or a half for a draw; else None."""
    if chain.seats != 2 or chain.payoff is None:
        return None
    payoffs, seats = chain.payoff.floats, {1: 0, 0: 1, 0.5: None}
    if not np.isin(payoffs[chain.terminal], list(seats)).all():
        return None

    def winner(state: State) -> int | None:
        return seats[payoffs[chain.index(state)]]

    return winner
