"""The numbers that users give: floats, fractions, text and formulas, kept without loss."""

import math
import numbers
import re
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from markovgames.arrays import Mask
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.floats import TINY

MAX_DIGITS = 100_000  # of a number written as text
MAX_EXPONENT = 10_000
ROUND_OFF = Fraction(1, 2**48)  # how far a few roundings take a float from the number that it means

_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE]([+-]?[0-9]+))?")
_INTEGER = re.compile(r"[+-]?[0-9]+")
_SHORT_DECIMAL = re.compile(r"-?[0-9]{0,99}\.[0-9]{1,99}(?:[eE][+-]?[0-9]{1,3})?")
SHORT_RATIO = re.compile(r"([0-9]{1,99})(?:/([1-9][0-9]{0,99}))?")


class Rounded(Fraction):
    """A number written in decimals: exact as it stands, but perhaps rounded by its author."""

    __slots__ = ()


def parse_number(text: str) -> Fraction:
    """Read `3`, `1/6`, `.25`, `2.5e-1` or `25%` exactly. Raises ValueError with the reason."""
    if _SHORT_DECIMAL.fullmatch(text):  # the two usual spellings, quickly
        return Rounded(Decimal(text))
    if ratio := SHORT_RATIO.fullmatch(text):
        return Fraction(int(ratio[1]), int(ratio[2] or 1))
    body = text.strip().replace("−", "-")
    if len(body) > MAX_DIGITS:
        raise ValueError(f"is longer than the limit of {MAX_DIGITS:,} digits")
    parts = [part.strip() for part in body.removesuffix("%").split("/")]
    matches = [_DECIMAL.fullmatch(part) for part in parts]
    if len(parts) > 2 or not all(matches):
        raise ValueError("is not a number")
    if any(match and match[1] and abs(float(match[1])) > MAX_EXPONENT for match in matches):
        raise ValueError(f"has an exponent past the limit of {MAX_EXPONENT:,}")
    top, *bottom = (Fraction(Decimal(part)) for part in parts)
    if bottom == [0]:
        raise ValueError("divides by zero")
    value = top / (bottom[0] if bottom else 1) / (100 if body.endswith("%") else 1)
    return value if all(map(_INTEGER.fullmatch, parts)) else Rounded(value)


class Texts(Sequence[Fraction]):
    """Exact values from a file, which stay text until someone looks at them.

    Most questions need only the floats, and parsing millions of fractions is slow.
    """

    def __init__(self, blocks: list[str]) -> None:
        self.blocks = blocks  # each holds one or more numbers, one to a line
        self._length = sum(block.count("\n") + 1 for block in blocks)

    @cached_property
    def _texts(self) -> list[str]:
        return [text for block in self.blocks for text in block.split("\n")]

    @cached_property
    def _values(self) -> list[Fraction]:
        return list(map(parse_number, self._texts))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._values[index] if isinstance(index, slice) else parse_number(self._texts[index])

    def __iter__(self) -> Iterator[Fraction]:
        return iter(self._values)


def in_decimals(table: Sequence[object]) -> Mask:
    """Which of these exact values are `Rounded`."""
    if not isinstance(table, Texts):
        return np.array([isinstance(value, Rounded) for value in table], bool)
    marks: list[bool] = []
    for block in table.blocks:
        if (lines := block.count("\n") + 1) == block.count(".") and "/" not in block:
            marks += [True] * lines
        else:
            marks += ["." in text or "e" in text for text in block.lower().split("\n")]
    return np.array(marks, bool)


def is_formula(value: object) -> bool:
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Expr)


def read_number(value: Any) -> Number:
    """A finite float, a Fraction or a SymPy formula. Raises ValueError with the reason."""
    if (type(value) is float and math.isfinite(value)) or isinstance(value, Fraction):
        return value
    if isinstance(value, str):
        return parse_number(value)
    if isinstance(value, Decimal):
        return parse_number(str(value))
    if isinstance(value, np.bool_):
        return Fraction(int(value))
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if is_formula(value):
        if value.free_symbols or (value.is_real and not value.is_Float):
            return value
        value = float(value) if value.is_real else math.nan
    if not isinstance(value, numbers.Real):
        raise ValueError("is not a number")
    if not math.isfinite(value):
        raise ValueError("is not a finite number")
    return float(value)


def to_float(value: Number) -> float:
    """The nearest float, but never 0 for a number that is not. NaN for a formula with symbols."""
    if is_formula(value) and value.free_symbols:
        return math.nan
    try:
        return float(value) or (0.0 if not value else TINY if value > 0 else -TINY)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


@lru_cache(maxsize=1024, typed=True)
def nearest_float(given: object) -> float:
    """Of a number as rules give it. Remembered, as they give a few chances many times."""
    return to_float(read_number(given))


def intended_fraction(value: float) -> Fraction:
    """What a float stands for in exact mode, as `meant_by` reads it. Raises ValueError."""
    if (meant := meant_by(value)) is None:
        raise ValueError(
            "is neither a decimal of up to 12 digits nor a fraction with a denominator up to "
            "10^6; give it as a Fraction or as text such as '1/6' for exact arithmetic"
        )
    return meant


def intended_or_literal(value: float) -> Fraction:
    """The decimal or fraction that rounds to this very float, and otherwise its binary value."""
    return _typed_as(value) or Fraction(value)


def meant_by(value: float) -> Fraction | None:
    """The short decimal (0.1) or simple fraction (1/6) that a float stands for, if there is one.

    It may have been rounded a few times, as 0.1 + 0.2 and 1 - 0.9999 have. Such a float must be
    near a simpler number, so that hardly any other float passes for one.
    """
    if (typed := _typed_as(value)) is not None:
        return typed
    exact = Fraction(value)
    if exact.denominator == 1 and abs(value) < 2**53:
        return exact
    for near in (Fraction(f"{value:.10g}"), exact.limit_denominator(10**5)):
        if abs(near - exact) <= ROUND_OFF * abs(exact):
            return near
    for near in (Fraction(f"{value:.9f}"), exact.limit_denominator(10**4)):
        if near and abs(near - exact) <= ROUND_OFF / 16:  # it was subtracted from about 1
            return near
    return None


def _typed_as(value: float) -> Fraction | None:
    shortest = Decimal(repr(value))
    if len("".join(map(str, shortest.as_tuple().digits)).rstrip("0")) <= 12:
        return Fraction(shortest)
    simple = Fraction(value).limit_denominator(10**6)
    return simple if float(simple) == value else None


def without_floats(formula: Number) -> Number:
    """A SymPy formula in which each float is replaced by the fraction that it stands for."""
    import sympy

    def fraction(number: Number) -> Fraction:
        value = float(number)
        if sympy.Float(value) != number:  # it has more digits than a float
            return Fraction(str(number))
        meant = meant_by(value)  # but no chance is rounded to certainty
        return Fraction(repr(value)) if meant is None or meant.denominator == 1 else meant

    floats = formula.atoms(sympy.Float)
    return formula.xreplace({each: sympy.Rational(fraction(each)) for each in floats})


def spell(value: Number) -> str:
    """A number in full, past the 4,300 digits at which `str` gives up."""
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        top, bottom = value.numerator, value.denominator
        if max(top.bit_length(), bottom.bit_length()) > 2000:
            from flint import fmpz

            top, bottom = fmpz(top), fmpz(bottom)
        return f"{top}" if bottom == 1 else f"{top}/{bottom}"
    return str(value)


def whole_number(
    name: str, value: object, least: int | None = None, most: int | None = None
) -> int:
    """Check a parameter that must be an integer, as a game does in `__post_init__`.

    Args:
        name: What the error message calls the parameter.
        value: The value to check. NumPy's integers pass; floats and Booleans do not.
        least, most: The bounds, which are allowed themselves.

    Returns:
        The value as an `int`.

    Raises:
        MarkovGamesError: If the value is no integer, or is out of bounds.

    >>> whole_number("sides", 6, least=2)
    6
    """
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise MarkovGamesError(f"{name} must be a whole number, not {show(value)}")
    if least is not None and value < least:
        raise MarkovGamesError(f"{name} must be at least {least:,}, not {show(value)}")
    if most is not None and value > most:
        raise MarkovGamesError(f"{name} must be at most {most:,}, not {show(value)}")
    return int(value)
