"""The hooks that rewritten rules call in place of Python's operations."""

import functools
import operator as py
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any

from markovgames.rules.trace import access, arithmetic, calls, rolls, values
from markovgames.rules.trace.arithmetic import NUMBERS, Operator, calculate
from markovgames.rules.trace.lookups import Tables
from markovgames.rules.trace.rewriting import Rewriter
from markovgames.rules.trace.symbols import (
    NeedsBranch,
    Recorder,
    Site,
    Symbol,
    Traced,
    Value,
    settled,
)
from markovgames.rules.trace.values import ATOMS, is_concrete, natively, pin

Thunk = Callable[[], Value]

_SEQUENCES = (tuple, list)
_REPEATS = [{sequence, count} for sequence in _SEQUENCES for count in (int, Symbol)]
# The hooks raise these exactly where Python would. Another error may be the tracer's own.
_FAITHFUL = (LookupError, ZeroDivisionError, StopIteration, ValueError)


def _binary(operator: Operator) -> Callable[..., Value]:
    def hook(self: "Runtime", a: Value, b: Value) -> Value:
        first, second = type(a), type(b)
        if first in ATOMS and second in ATOMS:
            return operator(a, b)
        if first in NUMBERS and second in NUMBERS:
            result = calculate(self, operator, a, b)
        else:
            result = self._on_containers(hook, operator, a, b)
        return natively(self, operator, a, b) if result is NotImplemented else result

    return hook


class Runtime(Recorder):
    """Runs rules on a state that holds symbols. Each public method is a hook."""

    def __init__(self, game: object, cautious: bool) -> None:
        super().__init__(cautious)
        self.game, self.tables = game, Tables(self)
        self.rewriter = Rewriter(self, game)
        self.sourceless: set[Site | None] = set()  # functions that could not be rewritten

    pin = values.pin
    truth = arithmetic.truth
    not_ = arithmetic.negation
    equal = eq = values.equal
    is_ = values.identical
    is_in, position = access.is_in, access.position
    item, attribute = access.item, access.attribute
    mapping, pairs = access.mapping, access.pairs
    call, callable_for = calls.call, calls.callable_for

    # Operators

    add, sub, mul, matmul = map(_binary, (py.add, py.sub, py.mul, py.matmul))
    truediv, floordiv, mod, pow = map(_binary, (py.truediv, py.floordiv, py.mod, py.pow))
    and_, or_, xor, lshift, rshift = map(_binary, (py.and_, py.or_, py.xor, py.lshift, py.rshift))
    lt, le, gt, ge = map(_binary, (py.lt, py.le, py.gt, py.ge))

    def _on_containers(
        self, hook: Callable[..., Value], operator: Operator, a: Value, b: Value
    ) -> Value:
        first, second = type(a), type(b)
        if first in rolls.DICE or second in rolls.DICE:
            if operator not in rolls.FACEWISE or not {first, second} <= rolls.DICE | NUMBERS:
                return NotImplemented
            if not (isinstance(a, Traced) or isinstance(b, Traced)):
                return NotImplemented
            self.require_no_trial()
            return rolls.combined(self, MethodType(hook, self), a, b)
        if operator in arithmetic.COMPARISONS:
            return values.in_order(self, operator, a, b)
        joined = operator is py.add and _joins(a) is _joins(b) is not None
        repeated = operator is py.mul and {first, second} in _REPEATS
        if not (joined or repeated):
            return NotImplemented
        result = operator(a, b)
        return self.own(result) if type(result) is list else result

    def in_place(self, name: str, a: Value, b: Value) -> Value:
        """`a += b` and the like. `name` is that of the operator's hook."""
        if name == "add" and type(a) is list and id(a) in self.owned:
            self.changing(a)
            a += b if type(b) in _SEQUENCES else list(b)
            return a
        special = f"i{name.rstrip('_')}"
        if hasattr(type(a), f"__{special}__"):
            return natively(self, getattr(py, special), a, b)
        return getattr(self, name)(a, b)

    def neg(self, value: Value) -> Value:
        if type(value) in NUMBERS:
            return arithmetic.negative(self, value)
        return natively(self, py.neg, value)

    def pos(self, value: Value) -> Value:
        return self.mul(value, 1) if type(value) is Symbol else natively(self, py.pos, value)

    def invert(self, value: Value) -> Value:
        if arithmetic.kind_of(value) is int:
            return self.sub(-1, value)
        return natively(self, py.invert, value)

    def ne(self, a: Value, b: Value) -> Value:
        return values.equal(self, a, b, py.ne)

    def is_not(self, a: Value, b: Value) -> Value:
        return self.not_(self.is_(a, b))

    def not_in(self, value: Value, container: Value) -> Value:
        return self.not_(self.is_in(value, container))

    # Conditions. Where they can, these work out both arms, and select one without a branch.

    def choose(self, test: Value, if_true: Thunk, if_false: Thunk) -> Value:
        """`a if test else b`."""
        condition = settled(test if type(test) is bool else self.truth(test))
        if type(condition) is Symbol:
            self.trying += 1
            try:
                return values.either(self, condition, if_true(), if_false())
            except (NeedsBranch, Exception):
                pass  # so branch, and work out only the arm that is taken
            finally:
                self.trying -= 1
        return if_true() if condition else if_false()

    def both(self, first: Value, second: Thunk) -> Value:
        """`first and second`."""
        falsy = False if type(first) is Symbol and first.kind is bool else first
        return self.choose(first, second, lambda: falsy)

    def one_of(self, first: Value, second: Thunk) -> Value:
        """`first or second`."""
        truthy = True if type(first) is Symbol and first.kind is bool else first
        return self.choose(first, lambda: truthy, second)

    def chained(self, names: tuple[str, ...], left: Value, right: Value, *later: Thunk) -> Value:
        """`left < right < ...`."""
        result = getattr(self, names[0])(left, right)
        if not later:
            return result
        return self.both(result, lambda: self.chained(names[1:], right, later[0](), *later[1:]))

    def subject(self, value: Value) -> Value:
        """The subject of a `match` whose patterns only unpack and compare."""
        if values.is_tuple(value):
            return tuple.__new__(type(value), map(self.subject, value))
        return value if type(value) is Symbol else pin(self, value)

    def named_in_pattern(self, owner: Value) -> None:
        """The `owner` in `case owner.name`, which Python reads without a hook."""
        if not is_concrete(self, owner):
            self.give_up("a pattern names an attribute of the state; compare it in an `if`")

    def caught(self, named: bool) -> None:
        """The start of an `except` clause, which may give the error a name to look at it by."""
        error = sys.exception()
        if error is not None and not isinstance(error, Exception):
            raise error
        if not isinstance(error, _FAITHFUL) or (named and not _is_as_in_python(self, error)):
            self.give_up(f"the rules catch a {type(error).__name__}")

    # Slices, stores and decorators

    def slice(self, *ends: Value) -> slice:
        return slice(*pin(self, ends))

    def outer(self, value: Value) -> Value:
        """What is stored in a global or nonlocal name, and so may outlive the path."""
        self.changing()
        return pin(self, value)

    def target(self, owner: Value) -> access.Target:
        return access.Target(self, owner)

    def decorator(self, function: Value) -> Callable[[Value], Value]:
        return functools.partial(self.call, function)


def _is_as_in_python(run: Runtime, error: Exception) -> bool:
    """Whether an error may be looked at. A failed lookup leaves its key out, or holds symbols."""
    return bool(error.args) and is_concrete(run, error.args)


def _joins(value: object) -> type | None:
    """The type of sequence that `+` joins this one with, if it does just that."""
    kind: Any = type(value)
    if isinstance(value, tuple) and kind.__add__ is tuple.__add__ and not hasattr(kind, "__radd__"):
        return tuple
    return list if kind is list else None
