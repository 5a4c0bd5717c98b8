"""Records: NamedTuples and frozen dataclasses that are nothing but their fields."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence

# Python calls these unasked, so a class that defines one cannot be taken apart safely.
_IMPLICIT_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *("new", "init", "post_init", "eq", "ne", "hash", "bool", "len", "iter", "reversed"),
        *("getitem", "contains", "getattr", "getattribute", "index", "add", "mul"),
    )
)


def _record_fields(kind: type) -> tuple[str, ...] | None:
    """The names of a record's fields, or None if the class is no record."""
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
    if not (
        dataclasses.is_dataclass(kind)
        and options
        and options.frozen
        and options.eq
        and options.init
    ):
        return None
    fields = dataclasses.fields(kind)
    if all(made_by_dataclass(member) for *_, member in own) and all(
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


def made_by_dataclass(method: object) -> bool:
    code = getattr(method, "__code__", None)
    return code is not None and code.co_qualname.startswith("__create_fn__")


def has_parts(kind: type) -> bool:
    """Whether values of this class are tuples or records."""
    return kind is tuple or record_fields(kind) is not None


def parts_of(record: object) -> Sequence[object]:
    """The entries of a tuple, or the fields of a record."""
    if isinstance(record, tuple):
        return record
    return [getattr(record, name) for name in record_fields(type(record)) or ()]


def assemble(kind: type, parts: Iterable[object]) -> object:
    """The tuple or record with these parts."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    record: object = object.__new__(kind)
    for name, part in zip(record_fields(kind) or (), parts):
        object.__setattr__(record, name, part)
    return record
