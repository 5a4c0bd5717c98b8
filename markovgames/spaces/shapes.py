"""Splitting a state into its whole numbers, the *slots*, and all the rest, its *shape*.

The state `("roll", 3, (True, 7))` has the slots 3, 1 and 7. Its shape is a nested tuple that says
how to put it together again: `(tuple, "roll", int, (tuple, bool, int))`. A shape is one of

- `int` or `bool`, for a slot;
- a string or None, for itself;
- `(kind, *parts)` for a tuple or a *record*: a NamedTuple or a frozen dataclass;
- a `Constant`, for any other value.

States of different shapes can be equal, as `(1, 0)` and `(True, 0.0)` are. Such shapes have the
same *family*, and two states are equal exactly if their families and their slots are.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum
from fractions import Fraction
from itertools import repeat
from numbers import Number, Real
from typing import Any, TypeAlias

import numpy as np

from markovgames.rules.states import After, State

Shape: TypeAlias = Any

# Python calls these unasked, so a class that defines one cannot be taken apart safely.
_IMPLICIT_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *("new", "init", "post_init", "eq", "ne", "hash", "bool", "len", "iter", "reversed"),
        *("getitem", "contains", "getattr", "getattribute", "index"),
    )
)


@dataclasses.dataclass(frozen=True)
class Constant:
    """A part of a shape. Its type and text tell it from equal values, such as 0.0 from -0.0."""

    value: Hashable
    kind: type
    text: str
    whole: int | None  # the whole number that it equals, which then takes a slot

    @classmethod
    def of(cls, value: object) -> "Constant | None":
        """None for a value of which an equal one might behave differently."""
        if isinstance(value, tuple) or not _is_plain(value):  # as an enum, it would lack its slots
            return None
        text = repr(value) if isinstance(value, frozenset | Real) else ""
        return cls(value, type(value), text, _whole(value))


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind in (frozenset, tuple) or (isinstance(value, tuple) and record_fields(kind)):
        return all(map(_is_plain, value))
    if kind in (int, bool, float, Fraction) or isinstance(
        value, np.integer | np.floating | np.bool_
    ):
        return bool(value == value)
    by_identity = kind.__eq__ is object.__eq__ and kind.__hash__ is object.__hash__
    return kind in (str, bytes) or value is None or isinstance(value, Enum) or by_identity


def _whole(value: Any) -> int | None:
    """The int that a number of any type equals, if there is one."""
    is_number: bool = isinstance(value, Number | np.bool_)
    try:
        whole = int(getattr(value, "real", value)) if is_number else None
    except (OverflowError, ValueError):  # it is not finite
        return None
    return whole if is_number and whole == value else None


def _record_fields(kind: object) -> tuple[str, ...] | None:
    """The fields of a NamedTuple or frozen dataclass that is nothing but its fields."""
    if kind is After:
        return "state", "roll"
    if type(kind) is not type:
        return None
    own = [
        (owner, name, member)
        for owner in kind.__mro__
        if owner not in (tuple, object)
        for name, member in vars(owner).items()
        if name in _IMPLICIT_METHODS
    ]
    if issubclass(kind, tuple):
        generated = all(name == "__new__" and "_fields" in vars(owner) for owner, name, _ in own)
        return _if_stored(kind, getattr(kind, "_fields", None)) if generated else None
    options = vars(kind).get("__dataclass_params__")
    if not (options and options.frozen and options.eq and options.init):
        return None
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    if all(_made_by_dataclass(member) for *_, member in own) and all(
        each.init and each.compare for each in fields
    ):
        return _if_stored(kind, tuple(each.name for each in fields) or None)
    return None


record_fields: Callable[[type], tuple[str, ...] | None] = functools.lru_cache(1024)(_record_fields)


def _if_stored(kind: type, fields: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """The fields, unless a property or another descriptor runs code when one is read or set."""
    for name in fields or ():
        member = inspect.getattr_static(kind, name, None)
        setter = getattr(type(member), "__set__", None)
        if isinstance(member, property) or inspect.isfunction(setter):
            return None
    return fields


def _made_by_dataclass(method: object) -> bool:
    code = getattr(method, "__code__", None)
    return code is not None and code.co_qualname.startswith("__create_fn__")


def parts_of(record: object) -> Sequence[Any]:
    """The entries of a tuple, or the fields of a record."""
    if isinstance(record, tuple):
        return record
    return [getattr(record, name) for name in record_fields(type(record)) or ()]


def assemble(kind: type, parts: Iterable[object]) -> Any:
    """The tuple or record with these parts."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    record: object = object.__new__(kind)
    for name, part in zip(record_fields(kind) or (), parts):
        object.__setattr__(record, name, part)
    return record


def build(shape: Shape, slots: Iterator[object]) -> State:
    """The state with this shape and the next few slots."""
    if shape is int:
        return next(slots)
    if type(shape) is tuple:
        return assemble(shape[0], [build(part, slots) for part in shape[1:]])
    if shape is bool:
        return bool(next(slots))
    if type(shape) is not Constant:
        return shape
    if shape.whole is not None:
        next(slots)
    return shape.value


def build_many(shape: Shape, columns: Iterator[list[int]]) -> Iterator[State]:
    """As `build`, for many states at once, from a column for each slot. It may never end."""
    if shape is int:
        return iter(next(columns))
    if shape is bool:
        return map(bool, next(columns))
    if type(shape) is tuple and len(shape) > 1:
        parts = zip(*[build_many(part, columns) for part in shape[1:]])
        maker: Any = tuple.__new__ if issubclass(shape[0], tuple) else assemble
        return parts if shape[0] is tuple else map(maker, repeat(shape[0]), parts)
    return repeat(build(shape, columns))


def family_of(state: State, slots: list[int]) -> Hashable:
    """What the state shares with all states equal to it. Its slots are added to `slots`."""
    kind = type(state)
    if kind is int:
        slots.append(state)
        return int
    if isinstance(state, tuple):
        return (tuple, *[family_of(part, slots) for part in state])
    if record_fields(kind):
        return (kind, *[family_of(part, slots) for part in parts_of(state)])
    if (whole := _whole(state)) is None:
        return None, state
    slots.append(whole)
    return int
