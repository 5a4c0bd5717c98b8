"""A race between players who do not affect each other, from their separate distributions.

Player i wins in round k if they finish at time k, those before them have not finished by k, and
those after them have not by k - 1. Each answer is a sum of such products over the rounds.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Reals, Vector
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import Rationals
from markovgames.numbers.floats import UNIT
from markovgames.progress import Progress
from markovgames.solvers.stepping import recurrence
from markovgames.solvers.stepping.moves import Accuracy, operation_cost
from markovgames.solvers.stepping.routes import ALWAYS_STEPPED, LONG_WORK
from markovgames.solvers.stepping.rows import NEVER
from markovgames.solvers.stepping.totals import Totals

WHAT = "the race"
LEFT_OUT = 1e-15  # the most that the rounds left out may add, relative to each answer
TERM_COST = 15  # of one player in one round, in units of the work limit
BLOCK = 2**21  # players times rounds that are summed at once


@dataclass(frozen=True, eq=False)
class Player:
    """`totals` counts in rounds. `never` is the chance of not finishing, and 0 if `finishes`."""

    totals: Totals
    never: Number
    finishes: bool


class Sums(NamedTuple):
    """Each player's chance to win and then, if some player must finish, the expected moves and
    rounds. `orders` are those of the recurrences that were summed, if any."""

    values: list[Number]
    accuracy: Accuracy = Accuracy()
    orders: tuple[int, ...] = ()


class _Rounds(NamedTuple):
    terms: list[Vector]  # of each sum, by round
    going: Number  # the chance that the race goes on after the last of these rounds
    tails: dict[Player, Number]  # each player's chance of finishing after it
    accuracy: Accuracy


def _rounds(players: list[Player], begin: int, end: int) -> _Rounds:
    arithmetic = players[0].totals.moves.arithmetic
    ones = arithmetic.indicator(np.ones(end - begin, bool))
    points = {each: each.totals.between(max(begin - 1, 0), end) for each in set(players)}
    survival = {  # from the round before the first on
        each: np.append(ones[: int(begin == 0)], point.tail + np.full(1, each.never, ones.dtype))
        for each, point in points.items()
    }
    later = [ones]  # that those still to move had not finished before this round
    for player in reversed(players):
        later.append(later[-1] * survival[player][:-1])
    earlier, moves, terms = ones, arithmetic.zeros(len(ones)), []
    for player in players:
        moves = moves + earlier * later.pop()
        terms.append(earlier * points[player].pmf[-len(ones) :] * later[-1])
        earlier = earlier * survival[player][1:]
    if begin == 0:
        moves[0] = arithmetic.zero
    if any(player.finishes for player in players):
        terms += [moves, earlier]
    accuracy = Accuracy(*map(sum, zip(*(points[player].accuracy for player in players))))
    tails = {player: point.tail[-1] for player, point in points.items()}
    return _Rounds(terms, earlier[-1], tails, accuracy)


# In exact numbers


def exact_sums(players: list[Player], longest: float) -> Sums:
    """Every sequence of terms obeys a linear recurrence, which gives its sum. No race lasts more
    than `longest` rounds."""
    arithmetic = players[0].totals.moves.arithmetic
    if longest < math.inf:
        _check_rounds(players, longest + 1)
        return Sums([terms.sum() for terms in _rounds(players, 0, int(longest) + 1).terms])
    orders = {}
    for player in set(players):
        order = own_order(player)
        budget.check_work(recurrence.recurrence_cost(order, 0), recurrence.WHAT)
        tails = player.totals.between(0, 2 * order + 2).tail
        survival = tails + np.full(1, player.never, tails.dtype)
        orders[player] = len(recurrence.denominator(survival, arithmetic)) - 1
    order = joint_order(players, orders)
    cost = recurrence.recurrence_cost(min(order, NEVER), _bits_after(players, 2 * order))
    budget.check_work(cost * (len(players) + 2), recurrence.WHAT)
    _check_rounds(players, 2 * order)
    sequences = _rounds(players, 0, 2 * order).terms
    bottoms = [recurrence.denominator(terms, arithmetic) for terms in sequences]
    sums = [recurrence.series_sum(*each, arithmetic) for each in zip(sequences, bottoms)]
    return Sums(sums, orders=tuple(map(len, bottoms)))


def own_order(player: Player) -> int:
    """At least that of the recurrence that the player's survival function obeys."""
    return int(player.totals.routes.nodes) - 1


def joint_order(players: list[Player], orders: dict[Player, int]) -> int:
    """A product of recurrent sequences is recurrent, and repeated factors add less order."""
    copies = Counter(players).items()
    return 2 + math.prod(math.comb(orders[p] + k - 1, k) for p, k in copies if orders[p])


def _bits_after(players: list[Player], rounds: float) -> float:
    """About how long the fractions of the terms are by then, from the first few rounds."""
    if not isinstance(players[0].totals.moves.arithmetic, Rationals):
        return 0.0
    bits = 0.0
    for player, copies in Counter(players).items():
        sample = int(min(rounds, 2 * own_order(player) + 2))
        point = player.totals.at(sample)
        bits += copies * max(point.tail.height_bits(), point.pmf.height_bits()) / sample
    return bits * min(rounds, NEVER)


def _check_rounds(players: list[Player], rounds: float) -> None:
    arithmetic = players[0].totals.moves.arithmetic
    each = operation_cost(arithmetic, arithmetic.zeros(0))
    budget.check_work(each * rounds * len(players), WHAT)
    budget.check_work((_bits_after(players, rounds) / 64) ** 1.5 * 8 * rounds * len(players), WHAT)


# In floats


def float_sums(players: list[Player]) -> Sums:
    """Add rounds until all that the rest could contribute is negligible. Where that would take
    long, sum geometric tails by formula."""
    finishers = [player for player in players if player.finishes]
    stay = min((player.totals.outlook.longest_mean for player in finishers), default=0.0)
    totals, begin, end, work, excess = np.zeros(1), 0, 64, 0.0, math.inf
    with Progress("following the race") as progress:
        while True:
            rounds = _rounds(players, begin, end)
            totals = totals + [terms.sum() for terms in rounds.terms]
            last_excess, excess = excess, _excess(players, rounds, totals, stay)
            accuracy = _with_sums(rounds.accuracy, len(players), end)
            if excess <= 1:
                return Sums(totals.tolist(), accuracy)
            work += _work(players, end) * (end - begin)
            if end > ALWAYS_STEPPED:
                pace = math.log(last_excess / excess) / (end - begin) if excess < math.inf else 0
                more = min(math.log(excess) / pace if pace > 0 else NEVER, 40 * stay or NEVER)
                ahead = _work(players, end + more) * more
                so_far = Sums(totals.tolist(), accuracy)
                if ahead > LONG_WORK and (whole := _by_geometric_tails(players, so_far, end)):
                    return whole
                foreseen = work > budget.current().max_work / 20
                budget.check_work(work + ahead / 2 * foreseen, WHAT)
            begin, end = end, end + min(end // 2, BLOCK // len(players))
            progress.update(begin)


def _work(players: list[Player], time: float) -> float:
    """Of one round at about this time."""
    stepping = sum(player.totals.cost_between(int(time)) for player in set(players))
    return stepping + TERM_COST * len(players)


def _with_sums(accuracy: Accuracy, players: int, rounds: int) -> Accuracy:
    roundings = 4 * players + 100 + rounds * players / BLOCK
    return Accuracy(accuracy.relative + roundings * UNIT + LEFT_OUT, accuracy.absolute * rounds)


def _excess(players: list[Player], rounds: _Rounds, totals: Reals, stay: float) -> float:
    """How many times too much the later rounds could still add to one of the totals. No more than
    `stay` rounds can be expected to remain."""
    tails = np.array([rounds.tails[player] for player in players])
    chances = np.where(tails > 0, tails / (tails + [player.never for player in players]), 0)
    lengths = [(stay + 1) * len(players), stay][: len(totals) - len(players)]
    rest = rounds.going * np.append(chances, lengths)
    return float(np.where(rest > 0, rest / totals / LEFT_OUT, 0).max())


def _by_geometric_tails(players: list[Player], so_far: Sums, begin: int) -> Sums | None:
    """Once every tail is geometric, each period of rounds is a fixed share of the one before."""
    tails = []
    for player in players:
        tail = player.totals.geometric_tail(NEVER) if player.finishes else None
        if tail is None or tail.begin >= begin:
            return None
        tails.append(tail)
    period = math.lcm(*(len(tail.hazards) for tail in tails))
    if period * len(players) > BLOCK:
        return None
    rate = sum(tail.rate for tail in tails)
    rounds = _rounds(players, begin, begin + period)
    rest = [terms.sum() / -math.expm1(-period * rate) for terms in rounds.terms]
    relative = so_far.accuracy.relative + rounds.accuracy.relative
    relative += sum(tail.accuracy(1).relative for tail in tails)
    absolute = so_far.accuracy.absolute + sum(tail.lost for tail in tails) / rate
    return Sums(np.add(so_far.values, rest).tolist(), Accuracy(relative, absolute))
