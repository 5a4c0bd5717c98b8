"""A game's parameters: listing them, reading them from text, and making the game.

Text is parsed by the parameter's annotation, or else its default's type, and never evaluated.
"""

import contextlib
import dataclasses
import enum
import inspect
import math
import re
import sys
import types
import typing
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Context
from fractions import Fraction
from typing import Any

from markovgames.dice import Die, d, is_foreign_die
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.numbers import Number
from markovgames.numbers.floats import LARGEST, SMALLEST_NORMAL
from markovgames.numbers.reading import (
    Rounded,
    intended_fraction,
    is_formula,
    parse_number,
    read_number,
    spell,
)
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game

REQUIRED = inspect.Parameter.empty
_POWER = re.compile(r"([0-9]{1,20})(?:\^|\*\*)([0-9]{1,3})([+-][0-9]{1,20})?")
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_COLLECTIONS = (tuple, list, set, frozenset)
_SEQUENCES, _MAPPINGS = (*_COLLECTIONS, Sequence), (dict, Mapping)


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    kind: object  # its type, or `Any` if that is not known
    default: object


def parameters(game: type[Game]) -> dict[str, Parameter]:
    """The arguments of a game's class, by name."""
    fields = getattr(game, "__dataclass_fields__", {})
    found = {}
    for name, each in inspect.signature(game).parameters.items():
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            factory = fields[name].default_factory if name in fields else dataclasses.MISSING
            with blaming(f"the default of {name} failed"):
                default = each.default if factory is dataclasses.MISSING else factory()
            found[name] = Parameter(name, _annotated(game, each) or _kind_of(default), default)
    return found


def _annotated(game: type[Game], parameter: inspect.Parameter) -> object:
    """A parameter's type. Each is resolved alone, so that one unknown name spoils no other."""
    if parameter.annotation is parameter.empty:
        return None
    owners = (each for each in game.__mro__ if parameter.name in inspect.get_annotations(each))
    module = sys.modules.get(next(owners, game).__module__)
    holder = types.SimpleNamespace(__annotations__={"kind": parameter.annotation})
    names = {"Fraction": Fraction, "Die": Die, **getattr(module, "__dict__", {})}
    try:
        kind = typing.get_type_hints(holder, names)["kind"]
    except (NameError, TypeError, AttributeError, SyntaxError):
        return None
    return kind.type if isinstance(kind, dataclasses.InitVar) else kind


def probability(name: str, value: object) -> Number:
    """Check a game's parameter that is a chance, and read it exactly.

    Args:
        name: What to call the parameter in an error.
        value: A number from 0 to 1, text such as "2/5" or "40%", or a SymPy formula.

    Returns:
        A `Fraction` where one is meant, as by 0.4. Any other float, or a formula, stays as it is.

    Raises:
        MarkovGamesError: The value is no number, or is not from 0 to 1.

    >>> probability("p", 0.4), probability("p", "1/6")
    (Fraction(2, 5), Fraction(1, 6))
    """
    try:
        number = read_number(value)
    except ValueError as reason:
        raise MarkovGamesError(f"{name}, {show(value)}, {reason}") from None
    if is_formula(number) and number.free_symbols:
        return number
    if not 0 <= number <= 1:
        raise MarkovGamesError(f"{name} must be from 0 to 1, not {spell(number)[:40]}")
    if isinstance(number, float):
        with contextlib.suppress(ValueError):
            return intended_fraction(number)
    return Fraction(number) if isinstance(number, Fraction) else number


def require_known(game: type[Game], names: Iterable[str]) -> None:
    """Refuse any name that is not one of the game's parameters."""
    known = parameters(game)
    for name in names:
        if not isinstance(name, str) or name not in known:
            error = unknown("parameter", name, known)
            if isinstance(name, str) and hasattr(game, name):
                hint = f"to make {name} one, annotate it and mark the class @dataclass(frozen=True)"
                raise MarkovGamesError(f"{error}; {hint}")
            raise error


def require_given(game: type[Game], names: Collection[str]) -> None:
    """Refuse to leave out a parameter that has no default."""
    required = (name for name, each in parameters(game).items() if each.default is REQUIRED)
    if missing := [name for name in required if name not in names]:
        raise MarkovGamesError(f"{game.__name__} needs a value for {', '.join(missing)}")


def make(game: type[Game], values: Mapping[str, object]) -> Game:
    """The game with these parameters, none of which may be unknown or missing."""
    require_known(game, values)
    require_given(game, values)
    return construct(game, values)


def construct(game: type[Game], values: Mapping[str, object]) -> Game:
    """As `make`, once the names are checked. An error in its own checks is the game's."""
    with blaming(f"{game.__name__} rejected its parameters"):
        return game(**values)


def assignment(word: str) -> tuple[str, str]:
    """The two parts of `name=value`."""
    name, equals, text = word.partition("=")
    if not equals or not name:
        raise MarkovGamesError(f"a parameter is written name=value, not {show(word)}")
    return name, text


def parse_parameters(game: type[Game], texts: Mapping[str, str]) -> dict[str, object]:
    """The values of parameters that were typed as text, each read by its type."""
    known, values = parameters(game), {}
    require_known(game, texts)
    for name, text in texts.items():
        try:
            values[name] = parse(text, known[name].kind)
        except ValueError as reason:
            raise MarkovGamesError(f"parameter {name}={show(text)}: {reason}") from None
    return values


def parse(text: str, kind: Any = Any) -> Any:
    """A value of this type. Commas part items, slashes lists of items, and colons a key from
    its value. Raises ValueError with the reason."""
    origin: Any = typing.get_origin(kind) or kind
    arguments = typing.get_args(kind)
    if origin is str:
        return text
    text = text.strip()
    if origin in (typing.Union, types.UnionType):
        return _parse_union(text, arguments)
    if origin is typing.Literal or (isinstance(origin, type) and issubclass(origin, enum.Enum)):
        options = {str(each): each for each in arguments} or dict(kind.__members__)
        for name, option in sorted(options.items(), key=lambda pair: pair[0] != text):
            if name.lower() == text.lower():
                return option
        raise ValueError(f"{show(text)} is not one of {', '.join(options)}")
    if origin is bool:
        if text.lower() not in (*_WORDS, "0", "1"):
            raise ValueError(f"{show(text)} is neither true nor false")
        return _WORDS.get(text.lower(), text == "1")
    if origin in (int, float, Fraction):
        return _parse_numeric(text, origin)
    if origin is Die:
        return _parse_die(text)
    if origin in _MAPPINGS:
        return _parse_mapping(text, *arguments)
    if origin in _SEQUENCES:
        return _parse_collection(text, origin if origin in _COLLECTIONS else tuple, arguments)
    return _guess(text)


def _parse_union(text: str, options: tuple[object, ...]) -> object:
    if type(None) in options and text.lower() == "none":
        return None
    reasons = []
    for option in sorted(options, key=lambda option: (option is str, option is float)):
        try:
            if option is not type(None):
                return parse(text, option)
        except ValueError as reason:
            reasons.append(reason)
    raise reasons[-1]


def _parse_mapping(text: str, key: object = Any, value: object = Any) -> dict[object, object]:
    text = text[1:-1] if text[:1] + text[-1:] == "{}" else text
    pairs = [item.partition(":") for item in _items(text, ",")]
    if not all(colon for _, colon, _ in pairs):
        raise ValueError("expected pairs such as 4:14,16:6")
    mapping = {parse(left.strip(), key): parse(right.strip(), value) for left, _, right in pairs}
    if len(mapping) < len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def _parse_die(text: str) -> Die:
    """Notation, a number of sides, or a list of faces."""
    try:
        if "d" in text.lower():
            return d(text)
        return d(parse(text, tuple[int, ...] if "," in text else int))
    except MarkovGamesError as error:
        raise ValueError(str(error)) from None


def _parse_numeric(text: str, kind: type) -> object:
    if power := _POWER.fullmatch(text):
        value = Fraction(int(power[1]) ** int(power[2]) + int(power[3] or 0))
    else:
        try:
            value = Fraction(parse_number(re.sub(r"(?<=\d)_(?=\d)", "", text)))
        except ValueError as reason:
            raise ValueError(f"{show(text)} {reason}") from None
    if kind is int and value.denominator != 1:
        raise ValueError(f"{show(text)} is not a whole number")
    if kind is float and value and not SMALLEST_NORMAL <= abs(value) <= LARGEST:
        raise ValueError(f"{show(text)} is outside the range of a float")
    return kind(value)


def _items(text: str, separator: str) -> list[str]:
    text = text.strip().removesuffix(separator)
    return [item.strip() for item in text.split(separator)] if text else []


def alternatives(kind: object) -> list[object]:
    """The types that an annotation allows, other than None."""
    union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    return [each for each in (typing.get_args(kind) if union else [kind]) if each is not type(None)]


def is_collection(kind: object) -> bool:
    """Whether values of this type may be written with commas."""
    origins = (typing.get_origin(each) or each for each in alternatives(kind))
    return any(each in (*_SEQUENCES, *_MAPPINGS) for each in origins)


def _parse_collection(
    text: str, origin: Callable[..., object], arguments: tuple[object, ...]
) -> object:
    inner = [each for each in arguments if each is not ...] or [Any]
    nested = any(map(is_collection, inner))
    if not nested and text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1]
    items = _items(text, ";" if ";" in text and nested else "/" if nested else ",")
    fractional = any({Fraction, float} & set(typing.get_args(each)) for each in inner)
    if nested and fractional and ";" not in text and len({i.count(",") for i in items}) > 1:
        raise ValueError("a slash may be a fraction here; end each list with ; as in 1/2,1/2;1")
    if origin is not tuple or not arguments or ... in arguments:
        inner = inner[:1] * len(items)
    if len(items) != len(inner):
        raise ValueError(f"expected {len(inner)} values, but got {len(items)}")
    return origin(parse(item, kind) for item, kind in zip(items, inner))


def _guess(text: str) -> object:
    """For a parameter of no known type: numbers, truth values and tuples of them, or text."""
    if "," in text:
        nested = "/" in text and all("," in part for part in text.split("/"))
        return tuple(map(_guess, _items(text, "/" if nested else ",")))
    if text.lower() in ("true", "false", "none"):
        return _WORDS.get(text.lower())
    try:
        value = parse_number(text)
    except ValueError:
        return text
    if isinstance(value, Rounded):
        return _parse_numeric(text, float)
    return int(value) if value.denominator == 1 else value


def _kind_of(default: object) -> object:
    if type(default) in _COLLECTIONS and isinstance(default, Iterable) and default:
        kinds = {_kind_of(each) for each in default}
        inner = kinds.pop() if len(kinds) == 1 else Any
        return types.GenericAlias(type(default), (inner, ...) if type(default) is tuple else inner)
    if isinstance(default, Die) or is_foreign_die(default):
        return Die
    return Any if default is None or default is REQUIRED else type(default)


def write(value: object) -> str:
    """A parameter's value as it is typed on the command line."""
    if isinstance(value, Die) or is_foreign_die(value):
        return str(d(value))
    if isinstance(value, Mapping):
        return ",".join(f"{write(key)}:{write(each)}" for key, each in value.items())
    if isinstance(value, _COLLECTIONS):
        nested = any(isinstance(each, _COLLECTIONS) for each in value)
        items = [*map(write, value)]
        items = sorted(items) if isinstance(value, set | frozenset) else items
        if nested and (any("/" in item or "." in item for item in items) or not all(items)):
            return ";".join(items) + ";"
        return ("/" if nested else ",").join(items)
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, float) and math.isfinite(value):
        return repr(float(value))
    if isinstance(value, Fraction) and 10**12 % value.denominator == 0 and abs(value) < 10**12:
        return f"{Context(prec=30).divide(value.numerator, value.denominator):f}"
    return value.name if isinstance(value, enum.Enum) else spell(value)


def describe(kind: object) -> str:
    """A type as help text shows it."""
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin is typing.Literal:
        return " | ".join(map(str, arguments))
    if isinstance(origin, type) and issubclass(origin, enum.Enum):
        return " | ".join(origin.__members__)
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(describe, arguments))
    name = getattr(origin, "__name__", str(origin))
    name = {"Ellipsis": "...", "NoneType": "none"}.get(name, name)
    return f"{name}[{', '.join(map(describe, arguments))}]" if arguments else name
