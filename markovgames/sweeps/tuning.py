"""`tune`: finding the value of a parameter at which a game gives a wanted answer."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.display import html_table
from markovgames.numbers.floats import TINY, UNIT
from markovgames.numbers.reading import read_number, to_float
from markovgames.plugins.parameters import alternatives, make, parameters, require_known, write
from markovgames.progress import Progress
from markovgames.questions.asking.columns import Row
from markovgames.questions.result import Result
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game
from markovgames.sweeps.asking import Asked, Asking
from markovgames.sweeps.job import Parameters
from markovgames.sweeps.run import class_of, fixed_parameters

TOLERANCE = 1e-6  # relative; an answer that gets no nearer than this jumps past the wanted one
ROUNDING = 1e-10  # relative; answers this near count as equal
SCANNED = 16  # intervals that a range is cut into, when the answers at its ends lie on one side
ZOOMS = 12  # times that the search then narrows down on the nearest answer
FEW = 64  # whole numbers are all tried, if need be, when there are no more than this


@dataclass(frozen=True, repr=False)
class Tuning:
    """The value that `tune` found.

    Attributes:
        parameter: The name of the parameter.
        value: Its value: an int for a whole parameter, else a float or, with `exact`, a Fraction.
        game: The game with that value.
        result: The question's `Result` for that game.
        tried: The answer at every value that was tried, in the order of the values.

    >>> tuned = tune("coupon_collector", "kinds", (1, 3), to=3)
    >>> tuned.value, tuned.game.kinds, tuned.result.value
    (2, 2, 3.0)
    """

    parameter: str
    value: Number
    game: Game
    result: Result
    tried: Mapping[Number, Number]

    def __repr__(self) -> str:
        return f"Tuning({self.parameter}={write(self.value)}, answer={write(self.result.value)})"

    def _repr_html_(self) -> str:
        return html_table((), [(self.parameter, self.value), ("answer", self.result.value)])


def tune(
    game: str | type[Game] | Game,
    parameter: str,
    between: Sequence[Number],
    to: Number,
    question: Asked = "expected_time",
    **options: object,
) -> Tuning:
    """Find the value of a parameter at which a game has a wanted length, chance or other answer.

    For a whole parameter the answer is the nearer of the two on either side of `to`. If several
    values would do, one of them is found; a narrower range picks another.

    Args:
        game: A name, `file.py`, a class, or an instance, whose other parameters are kept.
        parameter: The name of the parameter to vary. It is whole if its type is `int`.
        between: The least and the greatest value to try.
        to: The wanted answer.
        question: The name of a question or of a column of `sweep`, such as "median" or
            "winner=0"; or a function of the game that returns a `Result` or a number. Any
            choices are made best, unless `policy` says how.
        **options: For the question, such as `target`, `horizon` or `policy`.

    Returns:
        The `.value`, the `.game` that has it, and the question's `.result` there.

    Raises:
        MarkovGamesError: No value in the range was found to give the answer, or the answer jumps
            past it, or the game fails at a value that was tried.

    >>> tuned = tune("coupon_collector", "kinds", (1, 100), to=50)
    >>> tuned.value, round(tuned.result.value, 2)
    (15, 49.77)
    >>> fair = tune("gamblers_ruin", "p", (0.1, 0.9), 0.75, "hitting_probability", target=20)
    >>> round(fair.value, 6)
    0.527438
    """
    kind = class_of(game)
    require_known(kind, [parameter])
    asking = Asking([question] if isinstance(question, str) else question, options)
    return tune_with(kind, fixed_parameters(game, [parameter]), parameter, between, to, asking)


def tune_with(
    kind: type[Game],
    fixed: Parameters,
    parameter: str,
    between: Sequence[Number],
    to: Number,
    asking: Asking,
) -> Tuning:
    """As `tune`, with the other parameters given by name: they need not make a valid game with
    the tuned one's default."""
    require_known(kind, [parameter])
    asking, options = asking.checked(kind), asking.options
    if options.get("modulus") is not None:
        raise MarkovGamesError("tune compares answers by size, which those modulo a prime lack")
    types = alternatives(parameters(kind)[parameter].kind)
    low, high, whole = _range(parameter, types, between)
    with Progress("tuning") as progress:
        trials = _Trials(kind, fixed, asking, parameter, _finite("to", to), progress)
        if whole:
            return trials.tuning(_whole_value(trials, low, high))
        trials.exact, trials.fractions = bool(options.get("exact")), Fraction in types
        return trials.tuning(_real_value(trials, low, high))


def _range(
    name: str, types: list[object], between: Sequence[Number]
) -> tuple[Number, Number, bool]:
    """The ends of the range in order, and whether the parameter takes whole numbers only."""
    if isinstance(between, range) and between:
        between = between[0], between[-1]
    ends = list(between) if isinstance(between, Sequence) or getattr(between, "ndim", 0) else []
    if len(ends) != 2 or isinstance(between, str):
        raise MarkovGamesError(
            f"between is the least and the greatest value, as in (1, 10), not {show(between)}"
        )
    if not {int, float, Fraction, Any} & set(types):
        raise MarkovGamesError(f"{name} is not a number, so it cannot be tuned; sweep it instead")
    low, high = sorted(_finite("an end of the range", end) for end in ends)
    if {float, Fraction} & set(types) or not all(isinstance(end, Integral) for end in ends):
        if int not in types or len(types) > 1:
            return float(low), float(high), False
        if low % 1 or high % 1:
            raise MarkovGamesError(
                f"{name} takes whole numbers, so the ends of its range must be whole; to tune it "
                "finely, annotate it as a float"
            )
    return int(low), int(high), True


def _finite(name: str, value: object) -> Number:
    try:
        number = read_number(value)
        if not math.isfinite(to_float(number)):
            raise ValueError("is not a number that a float can hold")
    except ValueError as reason:
        raise MarkovGamesError(f"{name}, {show(value)}, {reason}") from None
    return number


class _Trials:
    """The answers at the values that have been tried. Only the nearest keeps its whole result."""

    def __init__(
        self,
        kind: type[Game],
        fixed: Parameters,
        asking: Asking,
        name: str,
        to: Number,
        progress: Progress,
    ) -> None:
        self._kind, self._fixed, self._asking, self._progress = kind, fixed, asking, progress
        self.name, self.to = name, to
        self.exact = self.fractions = False  # whether the question and the game want Fractions
        self.answers: dict[Number, Number] = {}
        self._warnings: dict[Number, list[Warning | str]] = {}  # shown for the nearest value only
        self._doubts: dict[Number, str] = {}
        self._kept: tuple[Number, Game, Result] | None = None

    def miss(self, value: Number) -> Number:
        """The answer at this value, less the wanted one."""
        if value not in self.answers:
            game, result = self._solve(value)
            self.answers[value] = result.value
            if self._kept is None or abs(self.miss(value)) <= abs(self.miss(self._kept[0])):
                self._kept = value, game, result
            self._progress.update(len(self.answers))
        return self.answers[value] - self.to

    def nearest(self, values: Sequence[Number]) -> Number:
        return min(values, key=lambda value: abs(self.miss(value)))

    def crossing(self, values: Sequence[Number]) -> tuple[Number, Number] | None:
        """The first two neighbours whose answers have the wanted one between them."""
        if self.miss(values[0]) == 0:
            return values[0], values[0]
        for low, high in pairwise(values):
            if self.miss(high) == 0:
                return high, high
            if (self.miss(low) < 0) != (self.miss(high) < 0):
                return low, high
        return None

    def tuning(self, value: Number) -> Tuning:
        self.miss(value)
        assert self._kept
        game, result = self._kept[1:] if self._kept[0] == value else self._solve(value)
        tried = dict(sorted(self.answers.items()))
        self._warn_of(value)
        return Tuning(self.name, self._given(value) if self.exact else value, game, result, tried)

    def none_found(self, low: Number, high: Number) -> MarkovGamesError:
        best, answers = self.nearest(sorted(self.answers)), self.answers.values()
        self._warn_of(best)
        return MarkovGamesError(
            f"no {self.name} from {_short(low)} to {_short(high)} was found to give "
            f"{_short(self.to)}: the answers at {len(answers)} values run from "
            f"{_short(min(answers))} to {_short(max(answers))}, and the nearest is at "
            f"{self.name}={_short(best)}"
        )

    def _warn_of(self, value: Number) -> None:
        """Give the warnings of this value, unless the whole search was for a misspelt ending."""
        if all(self._doubts.values()):
            raise MarkovGamesError(self._doubts[value])
        for warning in self._warnings[value]:
            warnings.warn(warning, stacklevel=5)

    def _given(self, value: Number) -> Number:
        """The value in the form that the game gets."""
        if self.exact:
            return Fraction(repr(value))
        return Fraction(value) if self.fractions else value

    def _solve(self, value: Number) -> tuple[Game, Result]:
        try:
            game = make(self._kind, {**self._fixed, self.name: self._given(value)})
            with blaming("the question failed"), warnings.catch_warnings(record=True) as caught:
                row = self._asking(game)
                result = _one_result(row)
            self._doubts[value] = "".join(row.doubts.values())
            self._warnings[value] = [each.message for each in caught]
            return game, result
        except MarkovGamesError as error:
            kind = LimitError if isinstance(error, LimitError) else MarkovGamesError
            raise kind(f"at {self.name}={_short(value)}: {error}") from error


def _one_result(row: Row) -> Result:
    if len(row.results) != 1:
        raise MarkovGamesError(
            f"tune needs one number, but the question gave {show(list(row.results))}; name one "
            "of them"
        )
    (result,) = row.results.values()
    if not isinstance(result.value, Real):
        raise MarkovGamesError(f"the answer, {show(result.value)}, is not a plain number")
    if result.value != result.value:
        raise MarkovGamesError("the answer is NaN")
    return result


def _whole_value(trials: _Trials, low: int, high: int) -> int:
    """Climb from the low end in strides that double, since large games are slow; then bisect."""
    strides = [low + 2**k - 1 for k in range((high - low).bit_length())]
    bracket = trials.crossing([*strides, high]) or _scan(trials, low, high, whole=True)
    if bracket is None:
        return _touching(trials, low, high)
    low, high = bracket
    while high - low > 1:
        low, high = trials.crossing([low, (low + high) // 2, high]) or (low, low)
    best = trials.nearest([low, high])
    if math.inf in (abs(trials.miss(low)), abs(trials.miss(high))):
        raise _jump(trials, low, high)
    return best


def _real_value(trials: _Trials, low: float, high: float) -> float:
    from scipy.optimize import brentq

    bracket = trials.crossing([low, high]) or _scan(trials, low, high, whole=False)
    if bracket is None:
        return _touching(trials, low, high)
    low, high = bracket
    if low == high:
        return low
    finite = [abs(miss) for miss in map(trials.miss, bracket) if abs(miss) < math.inf]
    scale = abs(to_float(trials.to)) or to_float(min(finite, default=1))

    def bounded_miss(value: float) -> float:  # so that an infinite answer can be interpolated
        return math.atan(to_float(trials.miss(value)) / scale)

    precision = max(TINY, (high - low) * UNIT**2)
    root = brentq(bounded_miss, low, high, xtol=precision, rtol=16 * UNIT, maxiter=400, disp=False)
    if abs(bounded_miss(root)) > TOLERANCE:
        tried = sorted(value for value in trials.answers if low <= value <= high)
        place = tried.index(root)
        raise _jump(trials, *trials.crossing(tried[max(0, place - 1) : place + 2]) or bracket)
    rounded = float(f"{root:.12g}")  # so that 0.25 is not given as 0.25000000000000006
    is_as_good = low <= rounded <= high and abs(bounded_miss(rounded)) <= ROUNDING / 1000
    return rounded if is_as_good else root


def _scan(trials: _Trials, low: Number, high: Number, whole: bool) -> tuple[Number, Number] | None:
    """Look inside a range whose ends lie on one side, ever more closely round the nearest answer.

    If that is at an end of the range, the answers only lead away from the wanted one.
    """
    ends, parts = (low, high), high - low if whole and high - low <= FEW else SCANNED
    for _ in range(ZOOMS):
        inner = (Fraction(high - low) * k / parts + Fraction(low) for k in range(1, parts))
        values = sorted({low, high, *map(int if whole else float, inner)})
        if bracket := trials.crossing(values):
            return bracket
        place = values.index(trials.nearest(values))
        if values[place] in ends:
            break
        low, high, parts = values[max(0, place - 1)], values[min(place + 1, len(values) - 1)], 6
    return None


def _touching(trials: _Trials, low: Number, high: Number) -> Number:
    """With no crossing, the nearest answer counts only if it is the wanted one but for rounding."""
    best = trials.nearest(sorted(trials.answers))
    if abs(trials.miss(best)) > ROUNDING * abs(trials.to):
        raise trials.none_found(low, high)
    return best


def _jump(trials: _Trials, low: Number, high: Number) -> MarkovGamesError:
    before, after = (_short(trials.answers[value]) for value in (low, high))
    near = _short(low) == _short(high)
    where = f"at {_short(low)}" if near else f"between {_short(low)} and {_short(high)}"
    return MarkovGamesError(
        f"no {trials.name} was found to give {_short(trials.to)}: the answer jumps from {before} "
        f"to {after} with {trials.name} {where}"
    )


def _short(number: Number) -> str:
    return write(number) if isinstance(number, int) else f"{to_float(number):.9g}"
