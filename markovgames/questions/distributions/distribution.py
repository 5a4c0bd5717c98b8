"""The whole distribution of a game's length, or of any other total."""

import contextlib
import dataclasses
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from markovgames import budget
from markovgames.arrays import objects
from markovgames.chains.chain import State
from markovgames.chains.models import Model, States
from markovgames.errors import AccuracyWarning, LimitError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Rationals, Residues, Wide
from markovgames.numbers.display import html_table
from markovgames.numbers.floats import ACCURATE_CHANCE, UNIT
from markovgames.numbers.reading import is_formula, spell
from markovgames.numbers.retry import Inconclusive, Retry, keeping
from markovgames.numbers.values import Values
from markovgames.questions.answers import Answers, Estimate
from markovgames.questions.distributions.finishing import (
    CLOSE,
    Chance,
    Finishing,
    Kind,
    chances_of_missing,
)
from markovgames.questions.distributions.moments import variance
from markovgames.questions.distributions.paths import Paths
from markovgames.questions.distributions.quantiles import (
    LITTLE_WORK,
    Quantiles,
    in_wider_arithmetics,
)
from markovgames.questions.length import times
from markovgames.questions.posing.conditioning import IMPOSSIBLE
from markovgames.questions.posing.query import Query
from markovgames.questions.posing.request import Request
from markovgames.questions.posing.ticks import NOT_RATIONAL, read_amount
from markovgames.solvers.linear import bounds
from markovgames.solvers.linear.system import RTOL
from markovgames.solvers.stepping.moves import Accuracy

TIGHTEST_BOUND, LOOSEST_BOUND = 1e-10, 1e-3  # that `error_bound` promises for stepping
SUMMARY_WORK = 10**8  # for each figure of a repr
ENTRY_WORK, ENTRY_BYTES = 1000, 400  # for each total in an array that is asked about


def time_distribution(
    model: Model,
    start: State = None,
    target: States = None,
    *,
    exact: bool = False,
    modulus: int | None = None,
    given: States = None,
    avoid: States = None,
    rtol: float = RTOL,
) -> "TimeDistribution":
    """The distribution of the time until play reaches the target: how long the game may last.

    Args:
        model, start, target, exact, modulus, given, avoid, rtol: As for `expected_time`.

    Returns:
        A `Distribution`, which computes what it is asked for. A game that misses the target
        takes infinite time.

    Raises:
        MarkovGamesError: The model is malformed, a state is unknown, a player has a choice, or
            the game cannot end in the `given` states.

    >>> import markovgames as mg
    >>> flips = mg.time_distribution(mg.Chain.from_matrix([[0.5, 0.5], [0, 1]]), 0, exact=True)
    >>> flips.var(), flips.sf(10), flips.ppf(0.95)
    (Fraction(2, 1), Fraction(1, 1024), 5)
    """
    request = Request(
        model, start, target, given=given, avoid=avoid, exact=exact, modulus=modulus, rtol=rtol
    )
    query = request.pose()
    return TimeDistribution(query, request.arithmetic(query.chain))


class Scale(NamedTuple):
    """A total is `offset + unit * time`, for the time that the query's chain takes."""

    offset: Fraction = Fraction(0)
    unit: Fraction = Fraction(1)


class Distribution:
    """The distribution of a total, with methods named as in `scipy.stats`.

    `pmf`, `pdf`, `cdf`, `sf` and `ppf` take a number or an array. They raise a `LimitError` if
    the work would pass the `limits` that were in force when the distribution was made, or new
    ones. A distribution can be shared between threads, interrupted, copied and pickled.

    Attributes:
        name: What is added up: "time", or the name of a reward.

    >>> import markovgames as mg
    >>> rolls = mg.time_distribution(mg.Chain.from_matrix([["5/6", "1/6"], [0, 1]]), 0)
    >>> rolls.median(), rolls.ppf([0.9, 0.99]), round(rolls.sf(20), 4)
    (4, array([13., 26.]), 0.0261)
    """

    def __init__(
        self,
        query: Query,
        arithmetic: Arithmetic,
        name: str = "time",
        scale: Scale | None = None,
        limits: budget.Limits | None = None,
    ) -> None:
        self.name, self._query, self._arithmetic = name, query, arithmetic
        self._scale, self._limits = scale or Scale(), limits or budget.current()
        self._paths, self._lock = Paths(query), threading.RLock()
        with budget.limits(**dataclasses.asdict(self._limits)):  # which a retry keeps
            compute = partial(Finishing, self._paths)
            self._finishing = Retry(arithmetic, compute, len(query.chain.indices))
        if query.given is not None and not self._paths.can_finish:
            start = show(query.chain.states[self._paths.start])
            raise MarkovGamesError(f"from state {start}, {IMPOSSIBLE}")

    @property
    def time_unit(self) -> str:
        """What the model calls one unit of time, such as "roll"."""
        return self._query.original.time_unit

    @property
    def never(self) -> Number:
        """The chance that the total is infinite, as the time is if play misses the target."""
        if self._paths.must_finish:
            return self._arithmetic.export(self._arithmetic.zero)
        with self._turn():
            return self._misses.at_start().value

    @property
    def spacing(self) -> int | Fraction:
        """A number of which every possible total is a whole multiple; 0 in continuous time."""
        offset, step = self._scale.offset, self._step
        denominator = math.lcm(offset.denominator, step.denominator)
        return _plain(
            Fraction(math.gcd(int(offset * denominator), int(step * denominator)), denominator)
        )

    @property
    def error_bound(self) -> float:
        """A proved bound on the relative error of every chance above 1e-200; 0 if exact.

        It is generous, as it covers the farthest tail: see `error_bound_at`. The rare chance that
        cannot be proved to meet it is refused.
        """
        with self._turn():
            return 0.0 if self._arithmetic.exact else self._promised_bound

    def error_bound_at(self, total: ArrayLike | Fraction) -> Any:
        """A proved bound on the relative error of the pmf or pdf, cdf and sf at this total.

        >>> import markovgames as mg
        >>> flips = mg.time_distribution(mg.Chain.from_matrix([[0.5, 0.5], [0, 1]]), 0)
        >>> flips.error_bound_at(10) < 1e-11
        True
        """

        def worst(totals: list[object]) -> list[float]:
            columns = [self._read(kind, totals) for kind in ("pmf", "cdf", "sf")]
            return [max(chance.error_bound for chance in row) for row in zip(*columns)]

        return self._elementwise(worst, total)

    def mean(self) -> Number:
        """The expected total, which is infinite if `never` is not 0."""
        with self._turn():
            mean = self._means.at_start().value
        if self._scale == Scale():
            return mean
        if mean == math.inf:
            return mean * (1 if self._scale.unit > 0 else -1)
        mean = mean if is_formula(mean) else Fraction(mean)
        return self._arithmetic.adopt(self._scale.offset + self._scale.unit * mean)

    def var(self) -> Number:
        """The variance. In floats it is good to about 9 digits, and 0 only if nothing varies."""
        if not self._paths.must_finish:
            return math.inf
        with self._turn():
            return Wide().export(self._variance) if self._arithmetic is FLOATS else self._variance

    def std(self) -> Number:
        """The standard deviation: a float, or a formula if the variance is one.

        Raises:
            MarkovGamesError: The distribution has a modulus.
        """
        if isinstance(self._arithmetic, Residues):
            raise MarkovGamesError("a standard deviation has no value modulo a number; use var()")
        if not self._paths.must_finish:
            return math.inf
        with self._turn():
            value = self._variance
        if is_formula(value):
            return value ** Fraction(1, 2)
        wide = Wide()
        with wide.active():
            return wide.export((value if isinstance(value, Decimal) else wide.number(value)).sqrt())

    def pmf(self, k: ArrayLike | Fraction) -> Any:
        """The chance that the total is exactly k.

        Raises:
            MarkovGamesError: Time is continuous, or a duration is no whole number.
        """
        if self._query.chain.continuous:
            raise MarkovGamesError(
                "in continuous time no single length has a chance of its own; ask pdf() for the "
                "density, or cdf() for the chance of finishing by a time"
            )
        return self._chances("pmf", k)

    def pdf(self, t: ArrayLike | Fraction) -> Any:
        """In continuous time, the density of the length at t.

        Raises:
            MarkovGamesError: Time is not continuous, or the distribution is exact.
        """
        if not self._query.chain.continuous:
            raise MarkovGamesError("only continuous time has a density; ask pmf() for a chance")
        return self._chances("pmf", t)

    def cdf(self, k: ArrayLike | Fraction) -> Any:
        """The chance that the total is at most k."""
        return self._chances("cdf", k)

    def sf(self, k: ArrayLike | Fraction) -> Any:
        """The chance that the total is more than k. Unlike 1 - cdf(k), it is accurate when tiny."""
        return self._chances("sf", k)

    def ppf(self, q: ArrayLike | Fraction) -> Any:
        """The quantile: the least total k with cdf(k) >= q, which may be infinite.

        For q = 0 it is the least possible total. Where floats cannot tell cdf(k) from q, a wider
        arithmetic does; and a float that `cdf(k)` returned leads back to k.

        Raises:
            MarkovGamesError: q is not from 0 to 1, or the distribution has a modulus or formulas.
            LimitError: Within the limits, the quantile cannot be proved even to six digits.
        """
        return self._elementwise(lambda each: list(map(self._sharp_quantile, each)), q)

    def quantile(self, q: float | Fraction) -> Estimate:
        """`ppf(q)` with proved bounds on its error, however wide those are.

        The bounds are 0 unless the model is too large to tell the quantile from its neighbours.
        In continuous time they are None.

        >>> import markovgames as mg
        >>> mg.time_distribution(mg.load("snakes")).quantile(0.5)
        Estimate(value=32, error_bound=0.0, absolute_error_bound=0.0)
        """
        with self._turn():
            value, *ends = self._quantile(q)
        if self._query.chain.continuous:
            return Estimate(value, None, None)
        error = max((float(abs(end - value)) for end in ends if end != value), default=0.0)
        return Estimate(value, bounds.relative(value, error), error)

    def median(self) -> Number:
        """The least total k with cdf(k) >= 1/2."""
        return self.ppf(Fraction(1, 2))

    def mode(self) -> Number:
        """The likeliest finite total; the least, if several are.

        Raises:
            MarkovGamesError: Time is continuous, or the distribution has a modulus or formulas.
        """
        if self._query.chain.continuous:
            raise MarkovGamesError(
                "in continuous time no single length is the likeliest; ask median(), or pdf()"
            )
        self._require_order("the mode")
        if not self._paths.can_finish:
            return self._total(math.inf)
        with self._turn():
            return self._total(self._finishing.read(lambda work, _: work.mode(self._descends)))

    def shortest(self) -> Number:
        """The least possible total, such as the length of the shortest game."""
        if self._descends:
            return self._total(self._most_ticks)
        least = self._paths.shortest()
        if self._scale == Scale() or least == math.inf:
            return least
        return self._total(least / self._paths.clock.spacing)

    # Totals and ticks

    @cached_property
    def _step(self) -> Fraction:
        """What a tick adds to the total."""
        return self._scale.unit * self._paths.clock.spacing

    @property
    def _descends(self) -> bool:
        """Whether the total falls as the ticks go on, so that the two tails change places."""
        return self._scale.unit < 0

    @property
    def _most_ticks(self) -> float:
        return self._paths.most_ticks if self._paths.must_finish else math.inf

    def _total(self, ticks: Number) -> Number:
        if ticks == math.inf:
            return -math.inf if self._descends else math.inf
        if self._query.chain.continuous:
            return float(ticks)
        total = self._scale.offset + self._step * ticks
        if isinstance(self.spacing, int):
            return int(total)
        return total if self._arithmetic.exact else float(total)

    def _chances(self, kind: Kind, totals: object) -> Any:
        def values(each: list[object]) -> list[Number]:
            chances = self._read(kind, each)
            for total, chance in zip(each, chances):
                if not self._is_sharp(chance):
                    raise LimitError(
                        f"the {kind} at {show(total)} is too far ahead to be proved accurate "
                        "within the work limit; raise it with mg.limits(max_work=N) or --max-work"
                    )
            return [chance.value for chance in chances]

        return self._elementwise(values, totals)

    def _read(self, kind: Kind, totals: list[object]) -> list[Chance]:
        """All at once if the arithmetic that was asked for will do, and otherwise one by one."""
        asked = [self._in_ticks(kind, total) for total in totals]

        def read_all(work: Finishing, used: Arithmetic) -> list[Chance] | None:
            if used is self._arithmetic:
                with contextlib.suppress(Inconclusive):
                    return [work.chance(*each) for each in asked]
            return None

        chances = self._finishing.read(read_all) or [
            self._finishing.read(partial(self._read_one, *each)) for each in asked
        ]
        return [
            chance if self._is_sharp(chance) else self._sharpened(chance, *each)
            for chance, each in zip(chances, asked)
        ]

    def _in_ticks(self, kind: Kind, total: object) -> tuple[Kind, Number]:
        """The chance of the ticks that is this chance of the total."""
        amount = read_amount(total, "a time" if self.name == "time" else "a total")
        if self._query.chain.continuous:
            self._require_floats("a chance by a time")
            return kind, amount
        ticks: Number
        rest: Number
        if isinstance(amount, Fraction):
            ticks, rest = divmod(amount - self._scale.offset, self._step)
        else:
            ticks, rest = -amount if self._descends else amount, 0
        if kind == "pmf":
            return kind, -1 if rest else ticks
        if self._descends:
            return "sf" if kind == "cdf" else "cdf", ticks if rest else ticks - 1
        return kind, ticks

    def _read_one(self, kind: Kind, tick: Number, work: Finishing, used: Arithmetic) -> Chance:
        value, bound = work.chance(kind, tick)
        if used.exact and not self._arithmetic.exact:
            return Chance(float(value), UNIT)
        return Chance(self._arithmetic.adopt(value), bound)

    def _is_sharp(self, chance: Chance) -> bool:
        if chance.error_bound <= TIGHTEST_BOUND or chance.value < ACCURATE_CHANCE:
            return True
        return chance.error_bound <= self._promised_bound

    def _sharpened(self, chance: Chance, kind: Kind, tick: Number) -> Chance:
        read, edges = partial(self._read_one, kind, tick), len(self._query.chain.indices)
        for chance in in_wider_arithmetics(self._finishing, read, edges, LITTLE_WORK):
            if self._is_sharp(chance):
                return chance
        return chance

    def _sharp_quantile(self, q: object) -> Number:
        value, low, high = self._quantile(q)
        if low == high:
            return value
        if not abs(high - low) * CLOSE <= 3 * abs(value) < math.inf:
            raise LimitError(
                f"the quantile {spell(q)} lies between {low} and {high}, where the cdf is within "
                "rounding of it, and settling that needs more than the work limit; ask "
                f"quantile({spell(q)}) for the likelier one with its bound, or raise the limit "
                "with mg.limits(max_work=N) or --max-work"
            )
        warnings.warn(
            "this quantile is proved to six digits, and not to the last; quantile(q) gives it "
            "with its bound",
            AccuracyWarning,
            stacklevel=5,
        )
        return value

    def _quantile(self, q: object) -> list[Number]:
        """The quantile, and two totals between which it is proved to lie."""
        self._require_order("a quantile")
        if not isinstance(q, Real) or not 0 <= q <= 1:  # type: ignore[operator]
            raise MarkovGamesError(f"a quantile must be between 0 and 1, not {show(q)}")
        if q == 0:
            return [self.shortest()] * 3
        if q == 1 and self._descends:
            return [self._total(self._paths.shortest() / self._paths.clock.spacing)] * 3
        if q == 1:
            return [self._total(self._most_ticks)] * 3
        if self._query.chain.continuous:
            self._require_floats("a quantile")
        return list(map(self._total, self._quantiles.locate(q)))

    # What is computed once, during a turn

    @cached_property
    def _quantiles(self) -> Quantiles:
        return Quantiles(self._paths, self._finishing, self._descends)

    @cached_property
    def _promised_bound(self) -> float:
        return self._finishing.read(_bound_for_all_ticks)

    @cached_property
    def _means(self) -> Answers:
        return Answers(self._query, self._arithmetic, times)

    @cached_property
    def _misses(self) -> Answers:
        return Answers(self._query, self._arithmetic, _misses)

    @cached_property
    def _variance(self) -> Number:
        value, square = variance(self._paths, self._arithmetic), self._scale.unit**2
        if square == 1:
            return value
        if isinstance(value, Decimal):
            with (wide := Wide()).active():
                return value * wide.number(square)
        return self._arithmetic.adopt(value * square)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """One thread at a time, under the limits that this was made with unless there are new."""
        with self._lock, keeping(self._limits):
            yield

    def _elementwise(
        self, function: Callable[[list[object]], list[Number]], argument: object
    ) -> Any:
        """Apply a function of lists to a number, or to an array of any shape."""
        with self._turn():
            if isinstance(argument, Real):
                return function([argument])[0]
            count = _entries(argument)
            budget.check_memory(ENTRY_BYTES * count, what := f"answering for {count:,} totals")
            budget.check_work(ENTRY_WORK * count, what)
            array = np.asarray(argument, dtype=None if isinstance(argument, np.ndarray) else object)
            values = function(list(array.ravel()))
        kept = objects(values) if self._arithmetic.exact else np.array(values, dtype=float)
        return kept.reshape(array.shape)[()]

    def _require_order(self, what: str) -> None:
        if self._arithmetic.exact and not isinstance(self._arithmetic, Rationals):
            raise MarkovGamesError(f"{what} needs floats or fractions, which can be compared")

    def _require_floats(self, what: str) -> None:
        if self._arithmetic.exact:
            raise MarkovGamesError(NOT_RATIONAL.format(what))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._query, self._arithmetic, self.name, self._scale, self._limits)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _summary(self) -> list[tuple[str, Number]]:
        """The figures that are quick to find."""
        rows = []
        for name in ("mean", "std", "shortest", "median"):
            with contextlib.suppress(MarkovGamesError), budget.limits(max_work=SUMMARY_WORK):
                rows.append((name, getattr(self, name)()))
        return rows if self._paths.must_finish else [*rows, ("never", self.never)]

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={spell(value)}" for name, value in self._summary())
        return f"{type(self).__name__}({figures})"

    def _repr_html_(self) -> str:
        return html_table((), self._summary())


class TimeDistribution(Distribution):
    """The distribution of the time until the target."""


def _entries(argument: object) -> int:
    """How many numbers an array would have, without making it."""
    if isinstance(argument, range):
        return max(0, -((argument.start - argument.stop) // argument.step))
    if isinstance(argument, list | tuple) and argument:
        return len(argument) * _entries(argument[0])
    return getattr(argument, "size", 1)


def _plain(number: Fraction) -> int | Fraction:
    return int(number) if number.denominator == 1 else number


def _misses(query: Query, arithmetic: Arithmetic) -> Values:
    return chances_of_missing(Paths(query), arithmetic)


def _bound_for_all_ticks(work: Finishing, _: Arithmetic) -> float:
    stepping = min(max(work.totals.error_bound(), TIGHTEST_BOUND), LOOSEST_BOUND)
    return work.accuracy(Accuracy(stepping)).relative
