"""Races between players who do not affect each other."""

import math
from dataclasses import dataclass, field
from functools import partial

from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.chains.weights import choose_arithmetic
from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues
from markovgames.numbers.display import html_table
from markovgames.numbers.floats import SAFE_MIN, UNIT
from markovgames.numbers.reading import whole_number
from markovgames.numbers.retry import Inconclusive, Retry
from markovgames.questions.distributions.finishing import Finishing
from markovgames.questions.distributions.paths import Paths
from markovgames.questions.posing.request import Request
from markovgames.solvers.stepping import races
from markovgames.solvers.stepping.moves import Accuracy
from markovgames.solvers.stepping.races import Player, Sums
from markovgames.solvers.stepping.recurrence import PRIMES

MAX_PLAYERS = 1000
SMALL_ORDER = 100  # a race that floats cannot sum is summed exactly, if its order is this low


@dataclass(frozen=True)
class Race:
    """Who wins a race, and how long it takes.

    Attributes:
        win_probabilities: By player. What they lack of 1 is the chance that nobody finishes.
        expected_moves: By all the players together.
        expected_rounds: Counting the last one, in which some players may not move.
        error_bound: A proved bound on the relative error of each of these; 0 if exact.

    >>> import markovgames as mg
    >>> race = mg.race(mg.load("snakes"), players=2)
    >>> round(race.win_probabilities[0], 4), round(race.expected_moves, 2)
    (0.5079, 52.15)
    """

    win_probabilities: tuple[Number, ...]
    expected_moves: Number
    expected_rounds: Number
    error_bound: float = field(default=0.0, repr=False, compare=False)

    def _repr_html_(self) -> str:
        wins = [(f"player {i} wins", p) for i, p in enumerate(self.win_probabilities)]
        lengths = [
            ("expected moves", self.expected_moves),
            ("expected rounds", self.expected_rounds),
        ]
        return html_table((), wins + lengths)


def race(
    *models: Model,
    players: int | None = None,
    start: State = None,
    target: States = None,
    exact: bool = False,
    modulus: int | None = None,
    avoid: States = None,
) -> Race:
    """Players take turns of one unit of time, in the order given; the first to finish wins.

    Args:
        models: A model for each player, or one that all of them play.
        players: How many play, if there is one model.
        start, target, exact, modulus, avoid: As for `expected_time`, for every player.

    Returns:
        A `Race`. Its lengths are infinite if every player may miss the target.

    Raises:
        MarkovGamesError: A model is malformed, has choices or continuous time, or has a duration
            that is no whole number.
        LimitError: The work would pass one of the `limits`.

    >>> import markovgames as mg
    >>> coin = mg.Chain.from_matrix([[0.5, 0.5], [0, 1]])
    >>> mg.race(coin, players=2, start=0, exact=True).win_probabilities
    (Fraction(2, 3), Fraction(1, 3))
    """
    count = whole_number("players", len(models) if players is None else players, 1, MAX_PLAYERS)
    if len(models) not in (1, count):
        raise MarkovGamesError(f"a race of {count} players needs 1 or {count} models")
    distinct = {id(model): model for model in models}
    paths = {
        key: Paths(Request(model, start, target, avoid=avoid).pose())
        for key, model in distinct.items()
    }
    chains = [each.query.chain for each in paths.values()]
    if any(chain.continuous for chain in chains):
        raise MarkovGamesError(
            "a race is played in turns, and a chain in continuous time has none; compare the "
            "players' time_distribution, or put them in one chain of rates"
        )
    entrants = [paths[id(model)] for model in models] * (count // len(models))
    arithmetic = choose_arithmetic(exact, modulus, *chains)
    if not arithmetic.exact:
        with FLOATS.active():
            return _race(count, *_in_floats(entrants))
    edges = sum(len(chain.indices) for chain in chains)
    values = Retry(arithmetic, partial(_exactly, entrants), edges).read(
        lambda sums, used: [arithmetic.adopt(used.export(value)) for value in sums.values]
    )
    return _race(count, values, 0.0)


def _race(count: int, values: list[Number], bound: float) -> Race:
    moves, rounds = values[count:] or (math.inf, math.inf)
    return Race(tuple(values[:count]), moves, rounds, bound)


def _finishing(entrants: list[Paths], arithmetic: Arithmetic) -> list[Finishing]:
    made = {paths: Finishing(paths, arithmetic, unit_ticks=True) for paths in set(entrants)}
    return [made[paths] for paths in entrants]


def _players(entrants: list[Finishing]) -> list[Player]:
    made = {e: Player(e.totals, e.never, e.paths.must_finish) for e in set(entrants)}
    return [made[entrant] for entrant in entrants]


def _longest(paths: Paths) -> float:
    most = paths.most_ticks if paths.must_finish else math.inf
    return most * int(paths.clock.spacing)


def _exactly(entrants: list[Paths], arithmetic: Arithmetic) -> Sums:
    """A modulus can cancel a factor of a recurrence, and its share of the sum with it. So the
    recurrences must be as long as they are modulo an unrelated, large prime."""
    longest = min(map(_longest, set(entrants)))
    sums = races.exact_sums(_players(_finishing(entrants, arithmetic)), longest)
    if isinstance(arithmetic, Residues) and sums.orders:
        witness = Residues(next(prime for prime in PRIMES if prime != arithmetic.modulus))
        if races.exact_sums(_players(_finishing(entrants, witness)), longest).orders != sums.orders:
            raise Inconclusive
    return sums


def _in_floats(entrants: list[Paths]) -> tuple[list[float], float]:
    """The sums, and their error bound."""
    try:
        finishing = _finishing(entrants, FLOATS)
    except Inconclusive:
        raise FloatRangeError("a player's chance of finishing") from None
    players = _players(finishing)
    outlooks = [player.totals.outlook for player in set(players) if player.finishes]
    try:
        if min((outlook.longest_mean for outlook in outlooks), default=0) == math.inf:
            raise FloatRangeError("a player's expected time")
        return _checked(finishing, races.float_sums(players))
    except (LimitError, FloatRangeError):
        if races.joint_order(players, {p: races.own_order(p) for p in players}) > SMALL_ORDER:
            raise
    fractions = Rationals(literal=True)
    return [FLOATS.adopt(fractions.export(v)) for v in _exactly(entrants, fractions).values], UNIT


def _checked(finishing: list[Finishing], sums: Sums) -> tuple[list[float], float]:
    """Refuses a sum that overflow or underflow may have spoilt."""
    relative, absolute = sums.accuracy
    for each in finishing:
        relative, absolute = each.accuracy(Accuracy(relative, absolute))
    count, entrants = len(finishing), [each.paths for each in finishing]
    if not all(map(math.isfinite, sums.values)) or not absolute < 1:
        raise FloatRangeError("the length of the race")
    for seat, chance in enumerate(sums.values[:count]):
        if chance < max(absolute / UNIT, SAFE_MIN) and _can_win(entrants, seat):
            raise FloatRangeError(f"the chance that player {seat} wins")
    return [min(chance, 1.0) for chance in sums.values[:count]] + sums.values[count:], relative


def _can_win(entrants: list[Paths], seat: int) -> bool:
    best = entrants[seat].shortest()
    return best < math.inf and all(
        _longest(other) >= best + (i < seat) for i, other in enumerate(entrants) if i != seat
    )
