"""What the value of play measures, for the first player and for the one who opposes them."""

from typing import NamedTuple

import numpy as np

from markovgames.chains.chain import Chain
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.endings import WINNER
from markovgames.questions.play.optimal import Play
from markovgames.reports import phrases, wording
from markovgames.reports.seats import endings_by_winner
from markovgames.rules.game import Game


class Worth(NamedTuple):
    """One player's view of the value."""

    name: str
    is_chance: bool = False
    more_is_better: bool = True
    shared: int | None = None  # if given, this player gets what the value leaves of it

    def of(self, value: Number) -> Number:
        return value if self.shared is None else self.shared - value


def played_for(inquiry: Inquiry) -> str:
    """The name of a reward, or else "time", "probability" or "payoff"."""
    play = inquiry.play
    if not isinstance(play, Play):
        return "payoff"
    return play.objective.partition(" ")[2].removesuffix(" in the long run")


def worth_of_play(inquiry: Inquiry) -> Worth:
    """For the first player or, where each has a payoff of their own, for any."""
    chain, play = inquiry.outline, inquiry.play
    if not isinstance(play, Play):
        wins = all(_pays_only(each, inquiry, 0, 1) for each in chain.seat_payoffs)
        return Worth("chance of a win" if wins else "average payoff", wins)
    name, more = played_for(inquiry), play.objective.startswith("maximize")
    if inquiry.keywords.get("long_run"):
        return Worth(f"{phrases.rate(name, inquiry)} in the long run", False, more)
    if name == "probability":
        return Worth(f"chance of {phrases.goal(inquiry)}", True, more)
    if name == "time":
        return Worth(f"average number of {phrases.time_unit(inquiry)} to go", False, more)
    if name != "payoff":
        return Worth(f"average {wording.words(name)} to come", False, more)
    wins = more and _pays_only(chain.payoff, inquiry, 0, 1) and "discount" not in inquiry.keywords
    return Worth("chance of a win" if wins else "average payoff", wins, more)


def worth_to(seat: int, inquiry: Inquiry) -> Worth:
    """As the player in this seat sees it, so that their best choice has the best worth."""
    first, chain = worth_of_play(inquiry), inquiry.outline
    if seat == 0 or inquiry.is_equilibrium:
        return first
    name = played_for(inquiry)
    if name == "time" or not first.more_is_better:  # the same amount, wanted the other way
        return first._replace(more_is_better=not first.more_is_better)
    if name == "probability":
        return Worth(f"chance of not {phrases.goal(inquiry)}", True, shared=1)
    is_cut_short = bool(inquiry.keywords.keys() & {"horizon", "discount", "target", "avoid"})
    if first.is_chance:
        is_decided = not is_cut_short and not _has_draws(chain)
        return Worth(first.name if is_decided else "chance of not losing", True, shared=1)
    is_whole_payoff = name == "payoff" and not is_cut_short
    are_shares = is_whole_payoff and _pays_only(chain.payoff, inquiry, 0, 0.5, 1)
    return first._replace(name=f"{first.name} for the second player", shared=int(are_shares))


def _pays_only(payoffs: Numbers | None, inquiry: Inquiry, *amounts: float) -> bool:
    if payoffs is None or isinstance(inquiry.explored, Game):  # whose endings are not all known
        return False
    return bool(np.isin(payoffs.floats[inquiry.outline.terminal], amounts).all())


def _has_draws(chain: Chain) -> bool:
    """Whether the measure `winner` tells of endings that neither of two players wins."""
    winners = endings_by_winner(chain) if WINNER in chain.measures else {}
    return None in winners or len(winners) > 2
