"""Sending a function to another process, with any of the user's code that it could not import."""

import contextlib
import dataclasses
import functools
import io
import marshal
import os
import pickle
import sys
import sysconfig
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, Future
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Generic, TypeVar

import cloudpickle

from markovgames.errors import MarkovGamesError

T = TypeVar("T")
CACHED_FUNCTION = type(functools.cache(len))
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    f"{Path(__file__).parents[1]}{os.sep}",
)
# For each class that was pickled with its code, the id of its own process; None for a copy.
_homes: "weakref.WeakKeyDictionary[type, int | None]" = weakref.WeakKeyDictionary()


class CannotShip(MarkovGamesError):
    """The function or its argument holds something that cannot be pickled, such as an open file."""


class Shipment(Generic[T]):
    """A function that is packed once, and unpacked once in each process that calls it.

    Code in `__main__`, in a loose file or in an uninstalled module beside the module `home` goes
    by value: a worker may lack those files, or find them edited since.
    """

    def __init__(self, function: Callable[..., T], home: str) -> None:
        loose = [module for module in [*sys.modules.values()] if _is_loose(module)]
        self._modules = [*loose, *_neighbours(home)]
        with contextlib.suppress(CannotShip):
            self._function = self._pack(function)
            return
        self._modules = loose  # the workers must import the neighbours
        self._function = self._pack(function)

    def submit(self, executor: Executor, *arguments: object) -> Future[T]:
        """Have the executor call the function."""
        return executor.submit(_call, self._function, self._pack(arguments))

    def _pack(self, value: object) -> bytes:
        already = cloudpickle.list_registry_pickle_by_value()
        added = {module for module in self._modules if module.__name__ not in already}
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            return dumps(value)
        except Exception as error:
            raise CannotShip(
                f"the game or a parameter cannot be sent to another process ({error}); "
                "workers=0 (--workers 0) keeps the work in this one"
            ) from error
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


_unpack_once = functools.lru_cache(maxsize=1)(pickle.loads)


def _call(function: bytes, arguments: bytes) -> Any:
    return _unpack_once(function)(*pickle.loads(arguments))


def _is_loose(module: object) -> bool:
    """Whether a module was run from a file without being imported."""
    spec = vars(module).get("__spec__") if type(module) is ModuleType else None
    return spec is not None and spec.loader is None and str(spec.origin).lower().endswith(".py")


def _neighbours(name: str) -> list[ModuleType]:
    """The user's modules that are imported from the same folder as this one."""
    if is_library(name):
        return []
    home = _import_folder(name) or Path.cwd()
    return [
        module
        for key, module in [*sys.modules.items()]
        if key == getattr(module, "__name__", "") and _import_folder(key) == home
    ]


def _import_folder(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    if not isinstance(file, str) or not file.endswith(".py") or is_library(name):
        return None
    folders, depth = Path(file).resolve().parents, name.count(".") + file.endswith("__init__.py")
    return folders[min(depth, len(folders) - 1)]


def is_library(name: str | None) -> bool:
    """Whether a module is installed, as against a user's work in progress."""
    if name is None or name == "__main__" or name not in sys.modules:
        return False
    file = getattr(sys.modules[name], "__file__", None)
    return file is None or is_library_file(file) or name.startswith("markovgames_games")


def is_library_file(path: str) -> bool:
    """Whether a file is part of Python, of an installed package, or of this one."""
    return path.startswith(_LIBRARIES) or "-packages" in path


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
            return _cached_function, (value.__wrapped__, *value.cache_parameters().values())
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


def _cached_function(function: Callable[..., object], maxsize: int | None, typed: bool) -> object:
    return functools.lru_cache(maxsize, typed)(function)
