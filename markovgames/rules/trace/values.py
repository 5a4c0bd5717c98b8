"""Values that may hold symbols, at any depth: pinning, comparing and choosing between them."""

import functools
import gc
import operator as py
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from fractions import Fraction
from types import (
    BuiltinMethodType,
    FunctionType,
    GeneratorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)

from markovgames.dice import Die
from markovgames.dice.branches import Branch
from markovgames.rules.steps import Choice, Move
from markovgames.rules.trace import arithmetic
from markovgames.rules.trace.arithmetic import NUMBERS, Operator, calculate, kind_of
from markovgames.rules.trace.operations import LIMIT
from markovgames.rules.trace.symbols import (
    ComparesIdentity,
    NeedsBranch,
    Recorder,
    Symbol,
    Traced,
    Value,
    settled,
)
from markovgames.spaces.shapes import assemble, parts_of, record_fields

ATOMS = frozenset({int, bool, float, Fraction, str, bytes, type(None)})
_STEP_FIELDS = {Move: Move.__slots__, Choice: ("player", "actions"), Branch: Branch.__slots__}
_METHODS = (MethodType, BuiltinMethodType, MethodWrapperType)
_VIEWS = frozenset({type({}.keys()), type({}.values()), type({}.items())})
_UNCHANGING = ATOMS | {Die, frozenset, range, slice, ModuleType, type(functools.cache(abs))}
_LARGE = 64  # entries of a container that is searched for symbols only once


def is_record(value: object) -> bool:
    """Whether this is a tuple, a NamedTuple or a frozen dataclass that can be taken apart."""
    kind = type(value)
    return kind is tuple or record_fields(kind) is not None


def is_tuple(value: object) -> bool:
    """Whether this is a tuple, or a NamedTuple that behaves as one."""
    return isinstance(value, tuple) and is_record(value)


def _is_lazy(value: object) -> bool:
    """Whether this is one of Python's own iterators, which may have symbols yet to give."""
    return isinstance(value, Iterator) and (
        type(value) is GeneratorType or type(value).__module__ in ("builtins", "itertools")
    )


def is_concrete(rec: Recorder, value: Value) -> bool:
    """Whether a value surely holds no symbol, and will be given none."""
    kind = type(value)
    if kind in ATOMS:
        return True
    if isinstance(value, Traced) or id(value) in rec.owned:
        return False
    if kind is tuple or kind is list or kind is dict or record_fields(kind):
        if id(value) in rec.clean:
            return True
        for part in _contents(value):
            if type(part) not in ATOMS and not is_concrete(rec, part):
                return False
        if kind in (tuple, list, dict) and len(value) > _LARGE:
            rec.clean[id(value)] = value
        return True
    if kind is FunctionType:
        return id(value.__code__) not in rec.rewritten
    if kind in _METHODS:
        return is_concrete(rec, value.__self__)
    if kind is functools.partial:
        return is_concrete(rec, (value.func, value.args, value.keywords))
    if kind in _STEP_FIELDS:
        return all(is_concrete(rec, getattr(value, name)) for name in _STEP_FIELDS[kind])
    return not (kind in _VIEWS or _is_lazy(value))


def _contents(value: Value) -> Iterable[Value]:
    if type(value) is dict:
        return [*value, *value.values()]
    return value if type(value) is list else parts_of(value)


def pin(rec: Recorder, value: Value) -> Value:
    """The value with no symbol in it, fit for code that knows nothing of tracing.

    What can be changed is pinned in place and is no longer `owned`, as that code may keep it.
    """
    kind = type(value)
    if kind in ATOMS:
        return value
    if isinstance(value, Traced):
        return value.pin()
    if is_concrete(rec, value):
        return value
    if is_record(value):
        return assemble(kind, [pin(rec, part) for part in parts_of(value)])
    rec.require_no_trial()
    if kind is FunctionType:
        return _pinning(rec, value)
    if kind in _METHODS:
        if type(value.__self__) is GeneratorType and value.__name__ != "__next__":
            rec.give_up(f"a generator's {value.__name__}() is not traced")
            return value
        return getattr(pin(rec, value.__self__), value.__name__)
    if kind is functools.partial:
        return kind(pin(rec, value.func), *pin(rec, value.args), **pin(rec, value.keywords))
    if _is_lazy(value):
        return map(_pinning(rec, lambda each: each), value)
    _pin_in_place(rec, gc.get_referents(value)[0] if kind in _VIEWS else value)
    return value


def _pinning(rec: Recorder, function: Callable[..., Value]) -> Callable[..., Value]:
    """The function with its results pinned.

    Its caller may keep those, as a cache does, so a call in a later scope counts as an effect.
    """

    def pinning(*arguments: Value, **keywords: Value) -> Value:
        rec.note_changed(function)
        return pin(rec, function(*arguments, **keywords))

    function = functools.partial(function)  # a new object, which stands for the caller's memory
    rec.note_made(function)
    return pinning


def _pin_in_place(rec: Recorder, value: Value) -> None:
    rec.changing(value)
    rec.owned.pop(id(value), None)
    if isinstance(value, list):
        value[:] = [pin(rec, each) for each in value]
    elif isinstance(value, dict):
        items = [(pin(rec, key), pin(rec, entry)) for key, entry in value.items()]
        if id(value) in rec.symbolic_keys:
            rec.symbolic_keys.remove(id(value))
            value.clear()
        dict.update(value, items)
    else:
        for name in _STEP_FIELDS[type(value)]:
            setattr(value, name, pin(rec, getattr(value, name)))


def natively(rec: Recorder, function: Callable[..., Value], *arguments: Value) -> Value:
    """Call code that knows nothing of tracing."""
    rec.require_no_trial()
    arguments = pin(rec, arguments)
    note_effects(rec, arguments)
    return function(*arguments)


def note_effects(rec: Recorder, values: Iterable[Value]) -> None:
    """Call this before code that is not rewritten runs. It may change the values it is given."""
    rec.effects += 1
    for value in values if rec.scope else ():
        kind = type(value)
        if kind in _UNCHANGING or isinstance(value, Enum | type) or value is rec.game:
            continue
        if is_record(value):
            note_effects(rec, parts_of(value))
        elif kind in _METHODS:
            note_effects(rec, [value.__self__])
        elif kind is not FunctionType or value.__closure__:
            rec.changing(value)


class _Opaque(Exception):
    """A value has its own idea of equality."""


def equal(rec: Recorder, a: Value, b: Value, operator: Operator = py.eq) -> Value:
    """`a == b` or `a != b`, as a symbol where the state decides it."""
    try:
        result = _equal(rec, a, b)
    except _Opaque:
        return natively(rec, operator, a, b)
    return result if operator is py.eq else arithmetic.negation(rec, result)


def same_entry(rec: Recorder, a: Value, b: Value) -> Value:
    """Whether a container takes the two for equal, which it does if they are one object."""
    return a is b or arithmetic.truth(rec, equal(rec, a, b))


def _equal(rec: Recorder, a: Value, b: Value) -> Value:
    first, second = type(a), type(b)
    if first in ATOMS and second in ATOMS:
        return a == b
    if first in NUMBERS and second in NUMBERS:
        if (result := calculate(rec, py.eq, a, b)) is NotImplemented:
            raise _Opaque
        return result
    ours, theirs = _category(a), _category(b)
    if ours is not theirs:
        return False
    if ours is object:
        return a is b
    left, right = (each if ours is list else parts_of(each) for each in (a, b))
    if len(left) != len(right):
        return False
    return every(rec, (x is y or _equal(rec, x, y) for x, y in zip(left, right)))


def _category(value: object) -> type:
    """Values of different categories are unequal. Those of `object` equal only themselves."""
    kind = type(value)
    if kind in NUMBERS:
        return int
    if kind is list or kind is str or kind is bytes:
        return kind
    if is_record(value):
        return tuple if isinstance(value, tuple) else kind
    if value is None or (isinstance(value, Enum) and kind.__eq__ is object.__eq__):
        return object
    raise _Opaque


def _joined(operator: Operator, decisive: bool, rec: Recorder, truths: Iterable[Value]) -> Value:
    """The truths joined by `&` or `|`. One that is `decisive` settles the result."""
    result: Value = not decisive
    for each in map(settled, truths):
        if each is decisive:
            return decisive
        if type(each) is Symbol:
            result = calculate(rec, operator, result, each) if type(result) is Symbol else each
    return result


# `all` and `any` of bools and of symbols for them, without a branch
every = functools.partial(_joined, py.and_, False)
some = functools.partial(_joined, py.or_, True)


def in_order(rec: Recorder, operator: Operator, a: Value, b: Value) -> Value:
    """`a < b` and the like."""
    result = NotImplemented
    if type(a) in NUMBERS and type(b) in NUMBERS:
        result = calculate(rec, operator, a, b)
    elif type(a) is type(b) and type(a) in (tuple, list):
        for x, y in zip(a, b):
            if not same_entry(rec, x, y):
                return in_order(rec, operator, x, y)
        result = operator(len(a), len(b))
    return natively(rec, operator, a, b) if result is NotImplemented else result


def identical(rec: Recorder, a: Value, b: Value) -> Value:
    """`a is b`. Whether two equal numbers or tuples are one object cannot be replayed."""
    kind = kind_of(a)
    if kind is not kind_of(b):
        return False
    if kind is bool:
        return calculate(rec, py.eq, a, b)
    by_value = kind in ATOMS or kind is frozenset or isinstance(a, Traced) or is_record(a)
    if a is not None and (by_value or isinstance(b, Traced)):
        rec.give_up(f"`is` compares two values of type {kind.__name__}; use ==", ComparesIdentity)
        return pin(rec, a) is pin(rec, b)
    return a is b


def either(rec: Recorder, condition: Symbol, a: Value, b: Value) -> Value:
    """`a if condition else b` without a branch. Raises `NeedsBranch` if their shapes differ."""
    a, b = settled(a), settled(b)
    kind = kind_of(a)
    if a is b or (type(a) is type(b) and type(a) in (int, str) and a == b):
        return a
    if kind is not kind_of(b):
        raise NeedsBranch
    if kind in (int, bool, float):
        if any(type(each) in (int, float) and not abs(each) < LIMIT for each in (a, b)):
            raise NeedsBranch
        return arithmetic.select(rec, condition, a, b)
    if not is_record(a) or (isinstance(a, tuple) and len(a) != len(b)):
        raise NeedsBranch
    return assemble(kind, [either(rec, condition, *pair) for pair in zip(parts_of(a), parts_of(b))])
