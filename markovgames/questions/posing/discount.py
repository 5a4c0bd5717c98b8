"""A discount as a chance that play stops counting, so that the same solver answers it."""

import decimal
from dataclasses import replace
from fractions import Fraction

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.chains.chain import Chain
from markovgames.chains.weights import choose_arithmetic
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import joined
from markovgames.numbers.floats import SAFE_MIN
from markovgames.numbers.reading import (
    intended_fraction,
    intended_or_literal,
    is_formula,
    read_number,
)
from markovgames.questions.posing.derived import durations_of, with_states
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.ticks import NOT_RATIONAL

HELPER = "<discount>"
FEW_DURATIONS = 1000  # for more different ones than this, the chances are worked out in floats
# Powers of a float's discount are held to 50 digits, and to a size that no reward makes up for.
_DECIMALS = decimal.Context(prec=50, Emin=-5000, traps=[])


def with_discount(query: Query, discount: object, exact: bool) -> Query:
    """After a move that takes time d, play goes on counting only with the chance discount ** d.

    The move leads to a gate, one for each destination and duration. From there a free move
    leads on, or to where nothing counts any more.
    """
    factor, chain = read_discount(discount, exact), query.chain
    if factor == 1:
        return query
    if chain.continuous:
        _require_a_rate(chain, factor, exact)
    kinds, chances = _chances(chain, factor, exact)
    if chain.continuous:
        chain = _cut_short(chain, chances.floats[2 * kinds])

    timed = np.flatnonzero(durations_of(chain).floats != 0)
    keys = chain.indices[timed].astype(np.int64) * len(chances) + 2 * kinds[timed]
    gates, gate_of_edge = np.unique(keys, return_inverse=True)
    destinations, entries = np.divmod(gates, len(chances))
    extended, uncounted = _with_uncounted_play(query.extended(chain, query.start))

    indices = extended.chain.indices.copy()
    indices[timed] = len(extended.chain) + gate_of_edge
    weights = chances.take(np.column_stack([entries, entries + 1]).ravel())
    possible = weights.floats != 0
    discounted = with_states(
        replace(extended.chain, indices=indices),
        HELPER,
        possible.reshape(-1, 2).sum(axis=1),
        np.column_stack([destinations, uncounted[destinations]]).ravel()[possible],
        weights.take(possible),
    )
    return extended.extended(discounted, query.start)


def _with_uncounted_play(query: Query) -> tuple[Query, Indices]:
    """The query with states in which nothing counts, and the one that stands in for each state.

    That is one more ending. If the answer depends on how the game would have ended, as with
    `given`, it is a copy of the whole chain that pays nothing.
    """
    chain, count = query.chain, len(query.chain)
    if query.given is None:
        no_moves = np.zeros(0, csr.INDEX), Numbers(np.zeros(0))
        ended = with_states(chain, HELPER, np.array([0]), *no_moves)
        return query.extended(ended, query.start), np.full(count, count)

    def twice(mask: Mask) -> Mask:
        return np.tile(mask, 2)

    both = with_states(chain, HELPER, np.diff(chain.indptr), chain.indices + count, chain.weights)
    doubled = replace(
        query,
        chain=replace(both, terminal=twice(chain.terminal)),
        target=twice(query.target),
        avoid=None if query.avoid is None else twice(query.avoid),
        given=twice(query.given),
    )
    return doubled, np.arange(count) + count


def _cut_short(chain: Chain, survival: Reals) -> Chain:
    """In continuous time the discount acts during a stay, as one more rate of leaving. So the
    mean stay, and all that it pays, shrink by the chance that the stay ends in a move first."""
    by_state = np.ones(len(chain))
    by_state[csr.row_of_each(chain.indptr)] = survival

    def shrunk(column: Numbers, factors: Reals) -> Numbers:
        return Numbers(np.copysign(FLOATS.multiply(abs(column.floats), factors), column.floats))

    return replace(
        chain,
        duration=shrunk(durations_of(chain), survival),
        rewards={name: shrunk(each, survival) for name, each in chain.rewards.items()},
        state_rewards={name: shrunk(each, by_state) for name, each in chain.state_rewards.items()},
    )


def _require_a_rate(chain: Chain, factor: Number, exact: bool) -> None:
    if exact:
        raise MarkovGamesError(NOT_RATIONAL.format("a discount"))
    choose_arithmetic(False, None, chain)  # which refuses formulas
    if is_formula(factor) or factor == 0:
        raise MarkovGamesError(
            f"in continuous time the discount must be a number above 0, not {show(factor)}; to "
            "discount at the rate r, give exp(-r)"
        )


def read_discount(discount: object, exact: bool) -> Number:
    try:
        factor = read_number(discount)
        if is_formula(factor):
            return factor
        if not 0 <= factor <= 1:
            raise ValueError("is not between 0 and 1")
        if not isinstance(factor, float):
            return Fraction(factor)
        # 0.999 means 999/1000: in 1 - discount, its rounding would grow a thousandfold.
        meant = intended_fraction(factor) if exact else intended_or_literal(factor)
        return Fraction(factor) if meant == 1 else meant  # no discount is rounded away
    except ValueError as reason:
        raise MarkovGamesError(f"the discount, {show(discount)}, {reason}") from None


def _chances(chain: Chain, factor: Number, exact: bool) -> tuple[Indices, Numbers]:
    """By edge, its kind of duration k. Then, at 2k and 2k + 1, the chances that play still counts
    after such a move, and that it does not."""
    column = durations_of(chain)
    durations, kinds = column.distinct()
    pairs = np.zeros((len(durations), 2))
    if len(durations) > FEW_DURATIONS and not (exact or is_formula(factor) or factor == 0):
        floats = np.zeros(len(durations))
        floats[kinds] = column.floats
        pairs = _chances_in_floats(_rate(factor), floats, chain.continuous)
    others = np.flatnonzero(~(pairs.min(axis=1) >= SAFE_MIN))
    survival = [
        1 / (1 + Fraction(_rate(factor)) * _mean_stay(durations[kind]))
        if chain.continuous
        else _power(factor, durations[kind], exact)
        for kind in others.tolist()
    ]
    one_by_one = Numbers.read([part for each in survival for part in (each, 1 - each)], str)
    places = np.arange(pairs.size).reshape(-1, 2)
    places[others] = pairs.size + np.arange(len(one_by_one)).reshape(-1, 2)
    return kinds, joined(Numbers(pairs.ravel()), one_by_one).take(places.ravel())


def _chances_in_floats(rate: decimal.Decimal, durations: Reals, continuous: bool) -> Reals:
    """Both chances for each duration, in extended precision so that each is rounded only once."""
    with np.errstate(all="ignore"):
        decay = np.longdouble(str(rate)) * durations.astype(np.longdouble)
        if continuous:
            return np.column_stack([1 / (1 + decay), decay / (1 + decay)]).astype(float)
        return np.column_stack([np.exp(-decay), -np.expm1(-decay)]).astype(float)


def _rate(factor: Fraction) -> decimal.Decimal:
    """The r for which the discount is exp(-r)."""
    return _DECIMALS.minus(_DECIMALS.ln(_DECIMALS.divide(*factor.as_integer_ratio())))


def _mean_stay(duration: Number) -> Fraction:
    return Fraction(float(duration) if is_formula(duration) else duration)


def _power(factor: Number, duration: Number, exact: bool) -> Number:
    if is_formula(factor) or is_formula(duration):
        return factor**duration
    duration = Fraction(duration)
    if duration in (0, 1) or not factor:
        return factor if duration else 1
    if not exact:
        base, exponent = (_DECIMALS.divide(*x.as_integer_ratio()) for x in (factor, duration))
        return Fraction(_DECIMALS.power(base, exponent) or _DECIMALS.next_plus(0))
    if duration.denominator != 1:
        raise MarkovGamesError(
            f"a discount over a duration of {float(duration):g} is no fraction, so there is no "
            "exact answer; ask in floats, or give durations in whole numbers"
        )
    bits = min(int(duration), 10**12) * factor.denominator.bit_length()
    budget.check_work(bits**2 / 100, f"an exact discount over a duration of {show(int(duration))}")
    return factor ** int(duration)
