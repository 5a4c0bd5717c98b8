"""Pickling a game with its code, for a process that cannot import its class."""

import dataclasses
import functools
import io
import marshal
import os
import sys
import sysconfig
import weakref
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import cloudpickle

CACHED_FUNCTION = type(functools.cache(len))
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# For each class that was pickled with its code, the id of its own process; None for a copy.
_homes: "weakref.WeakKeyDictionary[type, int | None]" = weakref.WeakKeyDictionary()


def is_library(name: str | None) -> bool:
    """Whether a module is installed, as against a user's work in progress."""
    if name is None or name == "__main__" or name not in sys.modules:
        return False
    file = getattr(sys.modules[name], "__file__", None)
    installed = file is None or file.startswith(_LIBRARIES) or "-packages" in file
    return installed or name.partition(".")[0] in ("markovgames", "markovgames_games")


def dumps(value: object) -> bytes:
    """As `pickle.dumps`, with the code of whatever cannot be imported by name."""
    _Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Adds what rules often hold, and cloudpickle cannot send by value."""

    def reducer_override(self, value: object) -> Any:
        if type(value) is functools.cached_property:
            return _cached_property, (value.func, value.attrname)
        if type(value) is CACHED_FUNCTION and not is_library(value.__module__):
            return _cached_function, (value.__wrapped__, value.cache_parameters())
        if type(value) is CodeType:  # with its file's name, for errors to point to
            return marshal.loads, (marshal.dumps(value),)
        if value is dataclasses.MISSING:
            return getattr, (dataclasses, "MISSING")
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) == 6:
            _homes.setdefault(value, os.getpid())
            return *reduced[:5], functools.partial(_fill_in, reduced[5])  # the state's setter
        return reduced


def _fill_in(set_members: Callable[[type, object], None], kind: type, members: object) -> None:
    """Give an unpickled class its members, unless it is the original.

    Where a class came from, cloudpickle finds it again and would replace its methods with copies,
    which no longer see changes to the user's globals.
    """
    if _homes.get(kind) != os.getpid():
        _homes[kind] = None
        set_members(kind, members)


def _cached_property(function: Callable[..., object], name: str) -> object:
    made = functools.cached_property(function)
    made.attrname = name
    return made


def _cached_function(function: Callable[..., object], settings: Mapping[str, Any]) -> object:
    return functools.lru_cache(**settings)(function)
