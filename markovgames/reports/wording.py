"""Numbers and states as people read them."""

import dataclasses
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from enum import Enum
from fractions import Fraction

from markovgames.chains.chain import State
from markovgames.errors import printable, show
from markovgames.numbers.display import plural
from markovgames.numbers.floats import LARGEST
from markovgames.numbers.reading import spell
from markovgames.rules.game import Game
from markovgames.rules.states import After

PLAIN_DIGITS = 3
SMALLEST_PERCENTAGE = 1e-4  # a smaller chance is not written as a percentage
ROUND_OFF = Decimal("1e-9")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: object, digits: int = 15) -> str:
    """Exact values in full, and floats to this many digits."""
    if isinstance(value, float):
        return f"{value:.{digits}g}".replace("e+", "e")
    return spell(value)


def bound(value: float | None) -> str:
    """An error bound to two digits, rounded up so that it still holds."""
    if value is None:
        return "not stated"
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    return f"{value * 1.05:.1e}".replace("e+", "e")


def supported_digits(error_bound: float | None, most: int) -> int:
    """How many digits a relative error bound supports: the last is off by less than one.

    >>> supported_digits(3e-7, 12), supported_digits(0, 12)
    (6, 12)
    """
    if not error_bound:
        return most
    return max(1, min(most, math.floor(-math.log10(2 * min(error_bound, 1)))))


def chance(value: object, digits: int = 6) -> str:
    """A probability: a float as a percentage, unless it is tiny. Only 1 is written as 100%."""
    if not isinstance(value, float) or value < SMALLEST_PERCENTAGE:
        return number(value, digits)
    percentage = f"{float(f'{100 * value:.{digits}g}'):.15g}"
    return "almost 100%" if percentage == "100" and value < 1 else f"{percentage}%"


def plain_number(value: object, digits: int = PLAIN_DIGITS) -> str:
    """A number for a sentence: whole numbers in full, and others to about this many digits.

    >>> [plain_number(x) for x in (53.938897, 12027351.53, 1.587e21, 0.00012345, 1250)]
    ['53.9', '12.0 million', '1.59 × 10²¹', '0.000123', '1,250']
    """
    if not isinstance(value, int | float | Fraction):
        return spell(value)
    if abs(value) == math.inf or value != value:
        return "undefined" if value != value else "infinite" if value > 0 else "minus infinite"
    top, bottom = value.as_integer_ratio()
    exact = Decimal(top) / Decimal(bottom)
    if 10**digits <= abs(exact) < 10**6 or (bottom == 1 and abs(top) < 10**6):
        return f"{exact:,.0f}"
    rounded = Decimal(f"{exact:.{digits - 1}e}")
    if abs(rounded - exact) <= abs(exact) * ROUND_OFF:  # 9 is not 9.00, but 8.997 is
        rounded = rounded.normalize()
    power = rounded.adjusted()
    if -5 <= power < 6:
        return f"{rounded:,f}"
    if 6 <= power < 15:
        name = ("million", "billion", "trillion")[power // 3 - 2]
        return f"{rounded.scaleb(-3 * (power // 3)):f} {name}"
    return f"{rounded.scaleb(-power):f} × 10{str(power).translate(_SUPERSCRIPTS)}"


def plain_chance(value: object, digits: int = PLAIN_DIGITS) -> str:
    """A probability for a sentence. Only what is certain reads 100%, and only the impossible 0%.

    >>> [plain_chance(p) for p in (0.56759, 0.99999, 2e-6, 1, 0)]
    ['56.8%', 'over 99.9%', '1 in 500,000', '100%', '0%']
    """
    if not isinstance(value, int | float | Fraction):
        return spell(value)
    if 0 < value < SMALLEST_PERCENTAGE:
        return f"1 in {plain_number(1 / Fraction(value), digits)}"
    percentage = plain_number(100 * value, digits)
    if percentage == "100" and value < 1:
        return "over 99.9%" if value > 0.999 else "almost 100%"
    return f"{percentage}%"


def label(state: State) -> str:
    """A state or an action on one line, free of control characters."""
    return printable(state) if isinstance(state, str) and state.strip() else show(state, 200)


def fields_of(state: State) -> dict[str, object]:
    """The fields of a `NamedTuple` or a dataclass, by name. Anything else has none."""
    return {name: getattr(state, name) for name in field_names(type(state))}


def field_names(kind: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(each.name for each in dataclasses.fields(kind) if each.compare)
    return getattr(kind, "_fields", ())


def bare_label(value: object) -> str:
    """Like `label`, with no names of classes or fields, no quotes, and sets in order.

    >>> bare_label((frozenset({10, 9}), "up", (True,)))
    '({9, 10}, up, (yes))'
    """
    if isinstance(value, After):
        return f"{bare_label(value.state)}: {bare_label(value.roll)}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Enum):
        return words(value.name or str(value.value))
    if isinstance(value, Fraction):
        return spell(value)
    if isinstance(value, frozenset | set):
        return f"{{{', '.join(sorted(map(bare_label, value), key=reading_order))}}}"
    if isinstance(value, tuple) or field_names(type(value)):
        parts = value if isinstance(value, tuple) else fields_of(value).values()
        return f"({', '.join(map(bare_label, parts))})"
    return label(value)


def full_label(state: State) -> str:
    """A state in a sentence, with the names of its fields and the roll that it follows."""
    if isinstance(state, After):
        write = full_label if fields_of(state.roll) else plain_label
        return f"{full_label(state.state)} after {write(state.roll)}"
    if fields := fields_of(state):
        named = (f"{words(name)}={bare_label(each)}" for name, each in fields.items())
        return f"({', '.join(named)})"
    return bare_label(state)


def plain_label(value: object) -> str:
    """Like `bare_label`, without the outer brackets: "1, 2" for a tuple or a set."""
    if type(value) in (tuple, frozenset):
        return bare_label(value)[1:-1] or "none"
    return bare_label(value)


def short_label(state: State, width: int = 30) -> str:
    """`bare_label`, cut to a width."""
    text = bare_label(state)
    return text if len(text) <= width else text[: width - 1] + "…"


def listing(items: Sequence[object]) -> str:
    """
    >>> listing([1, 1, 5])
    '1, 1 and 5'
    """
    *others, last = map(bare_label, items)
    return f"{', '.join(others)} and {last}" if others else last


def reading_order(text: str) -> list[tuple[float, str]]:
    """A key that sorts by the alphabet, but with 9 before 10."""
    parts = re.findall(r"(-?\d+\.?\d*)|(.)", text, re.ASCII)
    return [(float(digits) if digits else math.inf, letter) for digits, letter in parts]


def words(name: str) -> str:
    """A name from code as words: "hit points" for hit_points."""
    return printable(name.replace("_", " ").strip())


def capital(text: str) -> str:
    """With a capital first, and the other letters as they are: "HP left" stays so."""
    return text[:1].upper() + text[1:]


def in_own_units(quantity: str, owner: object) -> str:
    """Such as "length, in rolls", if the owner has a unit of time of its own."""
    unit = own_time_unit(owner)
    return f"{quantity}, in {plural(unit)}" if unit else quantity


def own_time_unit(owner: object) -> str | None:
    """What a game, a chain or an answer calls its unit of time, unless that is the default."""
    unit = getattr(owner, "time_unit", Game.time_unit)
    return None if unit == Game.time_unit else printable(str(unit))


def count(many: int, noun: str) -> str:
    return f"{many:,} {noun if many == 1 else plural(noun)}"


def title(class_name: str) -> str:
    """A class's name as a heading.

    >>> title("SnakesAndLadders")
    'Snakes and Ladders'
    """
    first, *others = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words(class_name)).split(" ")
    return " ".join([first, *(w.lower() if w in ("And", "Of", "The") else w for w in others)])


def as_float(value: object) -> float | None:
    """None for text, a formula, NaN, or a number too large for a float."""
    if isinstance(value, int | float | Fraction) and -LARGEST <= value <= LARGEST:
        return float(value)
    return None
