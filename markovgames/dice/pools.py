"""Rolling several dice, on tables of outcome to whole-number weight, within a size limit."""

import contextlib
import math
import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import pairwise
from numbers import Rational
from typing import TypeAlias

from markovgames.dice.branches import Outcome
from markovgames.errors import LimitError, MarkovGamesError, show

Weights: TypeAlias = dict[Outcome, int]

MAX_OUTCOMES = 1_000_000
MAX_DICE = 10_000
MAX_DEPTH = 1000  # of rerolls and explosions
MAX_STEPS = 4_000_000  # of one operation or one piece of notation: a second or two
FEW_PAIRS = 20_000  # below this, importing FLINT costs more than it saves


class Meter:
    """Counts steps before they are taken, so that a die too large is refused and not attempted."""

    def __init__(self) -> None:
        self._steps = 0.0

    def charge(self, steps: float, bits: float = 0) -> None:
        """For steps that multiply numbers of up to this many bits."""
        self._steps += min(steps, 2 * MAX_STEPS) * (1 + (bits / 1000) ** 1.6)
        if self._steps > MAX_STEPS:
            raise LimitError(
                f"these dice take more than the limit of {MAX_STEPS:,} steps to work out; "
                "use fewer dice or faces, or roll them over several moves"
            )


def require_size(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise LimitError(f"a die can have at most {MAX_OUTCOMES:,} outcomes")


def bits_of(die: Weights) -> int:
    return sum(die.values()).bit_length()


def ordered(die: Iterable[Outcome]) -> list[Outcome]:
    try:
        return sorted(die)
    except TypeError as error:
        raise MarkovGamesError(f"these faces have no order: {error}") from None


def pool_order(die: Iterable[Outcome]) -> list[Outcome]:
    """The faces ascending or, if they have no order, as they were listed."""
    faces = list(die)
    with contextlib.suppress(TypeError):
        ascending = sorted(faces)
        if all(a < b for a, b in pairwise(ascending)):  # sets can be compared, but not sorted
            return ascending
    return faces


def divide(a: Outcome, b: Outcome) -> Outcome:
    """True division that keeps whole numbers exact."""
    return Fraction(a, b) if isinstance(a, Rational) and isinstance(b, Rational) else a / b


def combine(
    a: Weights, b: Weights, operation: Callable[[Outcome, Outcome], Outcome], meter: Meter
) -> Weights:
    """`operation` on the outcomes of two independent dice."""
    pairs = len(a) * len(b)
    if pairs > FEW_PAIRS and operation in (operator.add, operator.sub) and _dense(a) and _dense(b):
        b = b if operation is operator.add else {-face: weight for face, weight in b.items()}
        return _convolve([(a, 1), (b, 1)], meter)
    meter.charge(pairs, math.sqrt(bits_of(a) * bits_of(b)))
    result: Weights = {}
    for x, first in a.items():
        for y, second in b.items():
            try:
                outcome = operation(x, y)
                result[outcome] = result.get(outcome, 0) + first * second
            except (ArithmeticError, TypeError) as error:
                raise MarkovGamesError(
                    f"cannot combine the outcomes {show(x)} and {show(y)}: {error}"
                ) from None
        require_size(len(result))
    return result


def total(die: Weights, count: int, meter: Meter) -> Weights:
    """The sum of `count` rolls."""
    if count == 0:
        return {0: 1}
    if (count * len(die)) ** 2 > 2 * FEW_PAIRS and count > 1 and _dense(die):
        return _convolve([(die, count)], meter)
    result = die
    for _ in range(count - 1):
        result = combine(result, die, operator.add, meter)
    return result


def successes(die: Weights, count: int, hits: set[Outcome], meter: Meter) -> Weights:
    """How many of `count` rolls show one of the faces in `hits`."""
    hit = sum(die[face] for face in hits)
    one = {0: sum(die.values()) - hit, 1: hit}
    return total({number: weight for number, weight in one.items() if weight}, count, meter)


def _dense(die: Weights) -> bool:
    return set(map(type, die)) == {int} and max(die) - min(die) < 16 * len(die)


def _convolve(powers: list[tuple[Weights, int]], meter: Meter) -> Weights:
    """A sum of dice, as a product of polynomials."""
    length = 1 + sum(count * (max(die) - min(die)) for die, count in powers)
    require_size(length)
    meter.charge(length * (2 + sum(count * bits_of(die) for die, count in powers) / 100))
    from flint import fmpz_poly

    product, least = fmpz_poly([1]), 0
    for die, count in powers:
        product *= fmpz_poly([die.get(face, 0) for face in range(min(die), max(die) + 1)]) ** count
        least += count * min(die)
    return {face: int(weight) for face, weight in enumerate(product.coeffs(), least) if weight}


def tuples(dice: list[Weights], sort: bool, meter: Meter) -> Weights:
    """One roll of each die, in order or sorted. Sorted tuples are merged as they grow."""
    if not sort:
        size = 1
        for die in dice:
            require_size(size := size * len(die))

    def extend(roll: tuple[Outcome, ...], face: Outcome) -> tuple[Outcome, ...]:
        return tuple(sorted((*roll, face))) if sort else (*roll, face)

    result: Weights = {(): 1}
    for length, die in enumerate(dice):
        meter.charge(len(result) * len(die) * length / 20)
        result = combine(result, die, extend, meter)
    return result


def kept(die: Weights, count: int, keep: int, highest: bool, summed: bool, meter: Meter) -> Weights:
    """The highest or lowest `keep` of `count` rolls, as their sum or as an ascending tuple.

    Goes through the faces from the best, deciding how many dice show each, so no roll is visited.
    `partial[j]` holds what is kept so far when j dice are settled.
    """
    keep = min(keep, count)
    if summed and keep == count:
        return total(die, count, meter)
    if keep == 0:
        return {0 if summed else (): 1}
    if not summed:
        require_size(math.comb(len(die) + keep - 1, keep))
    elif not all(hasattr(face, "__abs__") for face in die):
        if keep > 1:
            raise MarkovGamesError("only numbers add up; pool(n, highest=k) keeps other faces")
        return {roll[0]: w for roll, w in kept(die, count, 1, highest, False, meter).items()}

    def settle(source: Weights, face: Outcome, times: int, ways: int, into: Weights) -> None:
        more = face * times if summed else (face,) * times
        for held, weight in source.items():
            outcome = more + held if highest else held + more
            into[outcome] = into.get(outcome, 0) + weight * ways

    bits, worse = count * bits_of(die), sum(die.values())
    meter.charge(len(die) * keep * keep / 2, bits)
    partial: list[Weights] = [{0 if summed else (): 1}] + [{} for _ in range(keep - 1)]
    result: Weights = {}
    ascending = pool_order(die) if keep == count else ordered(die)
    for face in reversed(ascending) if highest else ascending:
        weight = die[face]
        worse -= weight
        steps = sum((len(each) + 4) * (keep - j) for j, each in enumerate(partial) if each)
        meter.charge(steps * (1 if summed else 1 + keep / 20), bits)
        for j in reversed([j for j in range(keep) if partial[j]]):
            left = count - j
            enough = (weight + worse) ** left - worse**left  # ways to fill every place now
            for times in range(1, keep - j if worse else 0):
                ways = math.comb(left, times) * weight**times
                settle(partial[j], face, times, ways, partial[j + times])
                enough -= ways * worse ** (left - times)
            settle(partial[j], face, keep - j, enough, result)
        require_size(len(result))
    return result


def rerolled(die: Weights, again: set[Outcome], times: int | None, meter: Meter) -> Weights:
    """Faces in `again` are rerolled up to `times` times or, with None, until another shows."""
    whole, bad = sum(die.values()), sum(die[face] for face in again)
    meter.charge(len(die), (times or 0) * bits_of(die))
    if bad == whole and times is None:
        raise MarkovGamesError("every face is rerolled, so the rolling would never stop")
    if times is None:
        return {face: weight for face, weight in die.items() if face not in again}
    if bad == whole:
        return die
    stuck, stopped = bad**times, (whole ** (times + 1) - bad ** (times + 1)) // (whole - bad)
    return {
        f: weight * (stuck if f in again else stopped)
        for f, weight in die.items()
        if stuck or f not in again
    }


def exploded(die: Weights, again: set[Outcome], depth: int, meter: Meter) -> Weights:
    """Faces in `again` add another roll, up to `depth` more. The last one counts as it falls."""
    bursts = {face: weight for face, weight in die.items() if face in again}
    result = die
    for _ in range(depth):
        meter.charge(len(die), bits_of(result))
        scale = sum(result.values())
        result = combine(bursts, result, operator.add, meter)
        for face, weight in die.items():
            if face not in again:
                result[face] = result.get(face, 0) + weight * scale
    require_size(len(result))
    return result
