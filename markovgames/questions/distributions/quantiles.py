"""Quantiles, with the near ties that rounding cannot decide settled in a wider arithmetic."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from numbers import Rational, Real
from typing import NamedTuple, TypeVar

import numpy as np

from markovgames import budget
from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError
from markovgames.numbers.arithmetic import FLOATS, Arithmetic
from markovgames.numbers.reading import intended_or_literal
from markovgames.numbers.retry import WIDE_COST, Retry
from markovgames.questions.distributions.finishing import (
    CLOSE,
    Certainty,
    Finishing,
    Kind,
    Quantile,
)
from markovgames.questions.distributions.paths import Paths

T = TypeVar("T")
# The share of the work limit for a wider arithmetic, if floats have given six digits and if not.
LITTLE_WORK, MUCH_WORK = 0.02, 0.3
FLOAT_TIE, WIDE_TIE = Fraction(1, 10**13), Fraction(1, 10**30)  # a cdf this near q looks equal
ROUND_SHARE = 10**6  # a q with a smaller denominator was typed, and not computed by `cdf`


class Located(NamedTuple):
    """The likeliest `tick` of a quantile, which is proved to lie from `low` to `high`."""

    tick: float
    low: float
    high: float


def in_wider_arithmetics(
    retry: Retry[Finishing],
    read: Callable[[Finishing, Arithmetic], T],
    edges: int,
    work: float,
) -> Iterator[T]:
    """What `read` gives in each wider arithmetic in turn, as far as that is affordable."""
    while not retry.arithmetic.exact:
        try:
            retry = retry.wider
            with budget.limits(max_work=budget.current().max_work * work):
                budget.check_work(WIDE_COST * edges, "wide arithmetic")
                answer = retry.read(read)
        except (LimitError, FloatRangeError):
            return
        yield answer


class Quantiles:
    """Of the ticks that `paths` take or, if `descending`, of a total that falls with each tick."""

    def __init__(self, paths: Paths, finishing: Retry[Finishing], descending: bool) -> None:
        self._paths, self._finishing, self._descending = paths, finishing, descending

    def locate(self, q: Real) -> Located:
        """The tick of the quantile q, which is between 0 and 1."""
        share = _share(q)
        wanted = 1 - share if self._descending else share
        found = self._finishing.read(partial(self._search, wanted))
        if self._may_be_a_reading(q, share):
            read = partial(self._reading, float(q), found)
            if (tick := self._finishing.read(read)) is not None:
                return Located(tick, tick, tick)
        if found.certainty is Certainty.DECIDED:
            return Located(found.tick, found.tick, found.tick)
        return self._settle(wanted, found)

    def _search(self, share: Fraction, work: Finishing, _: Arithmetic) -> Quantile:
        return work.quantile(share, strict=self._descending)

    def _may_be_a_reading(self, q: Real, share: Fraction) -> bool:
        """Whether q may be what `cdf` returned. A round q of an exact model means itself."""
        chain = self._paths.query.chain
        if self._finishing.arithmetic.exact or isinstance(q, Rational) or chain.continuous:
            return False
        return share.denominator > ROUND_SHARE or self._as_meant is None

    def _reading(self, q: float, near: Quantile, work: Finishing, _: Arithmetic) -> float | None:
        kind: Kind = "sf" if self._descending else "cdf"
        if near.certainty is Certainty.DECIDED and not any(
            work.chance(kind, tick).value == q for tick in (near.tick - 1, near.tick)
        ):
            return None
        return work.first_reading(kind, q)

    def _settle(self, share: Fraction, found: Quantile) -> Located:
        retry, tie = self._as_meant or self._finishing, FLOAT_TIE
        work = LITTLE_WORK if found.certainty is Certainty.CLOSE else MUCH_WORK
        search, edges = partial(self._search, share), len(self._paths.query.chain.indices)
        for found in in_wider_arithmetics(retry, search, edges, work):
            if found.certainty is Certainty.DECIDED:
                return Located(found.tick, found.tick, found.tick)
            tie = WIDE_TIE
        if found.certainty is Certainty.CLOSE:
            margin = found.tick // CLOSE
            return Located(found.tick, found.tick - margin, found.tick + margin)
        nudged = share + tie * min(share, 1 - share) * (1 if self._descending else -1)
        if tie == WIDE_TIE:
            tick = retry.wider.read(partial(self._search, nudged)).tick
            return Located(tick, tick, tick)
        low, high = retry.read(lambda work, _: work.bracket(share))
        tick = retry.read(partial(self._search, nudged)).tick
        return Located(min(max(tick, low), high), low, high)

    @cached_property
    def _as_meant(self) -> Retry[Finishing] | None:
        """The same question with each float chance read as `exact=True` reads it, if it can be."""
        query = self._paths.query
        weights = query.chain.weights
        if weights.codes is not None and (weights.codes >= 0).all():
            return self._finishing
        try:
            chain = replace(query.chain, weights=weights.as_meant(str), normalize=True)
        except MarkovGamesError:
            return None
        paths = Paths(replace(query, chain=chain))
        return Retry(FLOATS, partial(Finishing, paths), len(chain.indices))


def _share(q: Real) -> Fraction:
    """What q means: a float is a short decimal or a simple fraction, if it can be."""
    if isinstance(q, Rational):
        return Fraction(int(q.numerator), int(q.denominator))
    return intended_or_literal(float(str(q)) if isinstance(q, np.floating) else float(q))
