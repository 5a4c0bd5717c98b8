"""Reading an attribute of any value."""

import functools
import inspect
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType

from markovgames.dice import Die
from markovgames.rules.trace.merging import in_each_case
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Raised
from markovgames.rules.trace.tabulating import Method, leave_to_python, pinned, sample_values
from markovgames.rules.trace.values import (
    TRACED,
    UNSET,
    Box,
    Cases,
    Items,
    Partial,
    Roll,
    Symbol,
    Value,
    fields_of,
    is_object,
)


def get_attribute(run: Paths, owner: Value, name: str) -> Value:
    if name.startswith("__") and not name.endswith("__"):
        raise run.untraceable("a name that begins with two underscores is not traced")
    kind = type(owner)
    if kind not in TRACED:
        return _of_plain(run, owner, name)
    if kind is Cases:
        return in_each_case(run, owner.options, lambda each: get_attribute(run, each, name))
    if kind is Items and (value := fields_of(owner).get(name, UNSET)) is not UNSET:
        return value
    if is_object(owner):
        return _of_object(run, owner, name)
    if kind in (Items, Symbol, Box, Roll):
        return _of_class(run, Die if kind is Roll else owner.kind, owner, name)
    raise run.untraceable(f"the attribute {name} of a function or an iterator is not traced")


def _of_plain(run: Paths, owner: object, name: str) -> Value:
    member = getattr(type(owner), name, None)
    if type(member) is property and type(member.fget) is FunctionType:
        return run.call(member.fget, (owner,), {})
    try:
        return getattr(owner, name)
    except Exception as error:
        raise Raised(type(error)) from None


def _of_class(run: Paths, kind: type, owner: Value, name: str) -> Value:
    """What the owner gets from its class."""
    member = inspect.getattr_static(kind, name, UNSET)
    if isinstance(member, property | functools.cached_property):
        function = member.fget if isinstance(member, property) else member.func
        if type(function) is FunctionType:
            return run.call(function, (owner,), {})
    if isinstance(member, staticmethod | classmethod):
        return getattr(kind, name)
    if name != "_replace" and (type(member) is FunctionType or hasattr(member, "cache_info")):
        return Partial(member, (owner,), {})
    if callable(member) and hasattr(member, "__get__"):
        return Partial(Method(name), (owner,), {})
    if member is not UNSET and not hasattr(member, "__get__") and not is_object(owner):
        return member
    return leave_to_python(run, getattr, (owner, name))


def _of_object(run: Paths, owner: Symbol, name: str) -> Value:
    """A method needs the object's class, which is then pinned."""
    samples = sample_values(run, owner)
    if not samples and name in _BUILT_IN_METHODS:
        return Partial(Method(name), (owner,), {})
    members = [inspect.getattr_static(each, name, None) for each in samples]
    if not any(callable(each) and hasattr(each, "__get__") for each in members):
        return leave_to_python(run, getattr, (owner, name))
    if name == "_replace" or not all(type(each) is FunctionType for each in members):
        return Partial(Method(name), (owner,), {})
    if isinstance(samples[0], Die):
        return getattr(pinned(run, owner), name)
    return _of_class(run, pinned(run, leave_to_python(run, type, [owner])), owner, name)


_BUILT_IN_METHODS = frozenset(
    name for kind in (tuple, frozenset, str, dict) for name in dir(kind) if name[0] != "_"
)


def unbound(function: Value) -> Partial | None:
    """A plain method or partial function, as a function and its first arguments."""
    kind = type(function)
    if kind is MethodType and function.__name__ != "_replace":
        return Partial(function.__func__, (function.__self__,), {})
    if kind is functools.partial:
        return Partial(function.func, function.args, function.keywords)
    is_method = kind in (MethodType, BuiltinMethodType)
    if is_method and not isinstance(function.__self__, ModuleType | type | None):
        return Partial(Method(function.__name__), (function.__self__,), {})
    return None
