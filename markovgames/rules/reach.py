"""Everything that a user's rules can reach: their functions, and the values that those name.

Nothing is run. A method, or a member of a module, counts once some reached code has its name.
The code and the objects of libraries are listed, and not looked into.
"""

import collections
import dis
import functools
import gc
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)

from markovgames.dice.branches import Step
from markovgames.rules.blame import library_folders
from markovgames.rules.game import Game
from markovgames.rules.measures import Measure, measure_names

RULES = ("is_over", "step", "payoff")
CACHED_FUNCTION = type(functools.cache(len))
CONTAINERS = (tuple, list, set, frozenset, dict, collections.deque, MappingProxyType)
MOST_ITEMS = 1000  # that are looked into in one container, besides its functions

_ATOMS = frozenset({int, float, complex, bool, str, bytes, range, type(None)})
_WRAPPERS = (
    *(CellType, MethodType, property, staticmethod, classmethod, SimpleNamespace, Measure, Step),
    *(functools.partial, functools.partialmethod, functools.cached_property),
    *(collections.UserDict, collections.UserList, collections.ChainMap),
)
_ANY_NAME = frozenset({"getattr", "vars", "globals", "eval", "exec", "attrgetter", "methodcaller"})
CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__new__"})
_OURS = f"{Path(__file__).parents[1]}{os.sep}"


class Reach:
    """What can be reached from functions, or from the rules of games.

    Attributes:
        values: All that was found, but for numbers and text.
        functions: The user's own among them.
        namespaces: The user's own modules, classes and instances among them.
        names: The globals and attributes that those functions name.
    """

    def __init__(self, *roots: object, measures: bool = False) -> None:
        self.values: list[object] = []
        self.functions: list[FunctionType] = []
        self.namespaces: list[object] = []
        self._packages = {package for root in roots for package in _packages_of(root)}
        self.names: set[str] = set()
        self._unnamed: dict[str, list[object]] = collections.defaultdict(list)
        self._libraries: list[ModuleType] = []
        self._seen: set[int] = set()
        for root in roots:
            if measures and isinstance(root, Game):
                self._name(measure_names(type(root)))
        self._add(roots)
        for value in self.values:  # which grows
            self._look_into(value)

    def _add(self, values: Iterable[object]) -> None:
        for value in values:
            if type(value) not in _ATOMS and id(value) not in self._seen:
                self._seen.add(id(value))
                self.values.append(value)

    def _name(self, names: Iterable[str]) -> None:
        new = [name for name in names if name not in self.names]
        self.names.update(new)
        for name in [*self._unnamed] if _ANY_NAME.intersection(new) else new:
            self._add(self._unnamed.pop(name, ()))
        for module in self._libraries:
            self._look_into_library(module, new)

    def _look_into(self, value: object) -> None:
        if type(value) is FunctionType:
            self._look_into_function(value)
        elif type(value) is CACHED_FUNCTION:
            self._add([value.__wrapped__])
        elif isinstance(value, BuiltinMethodType | MethodWrapperType):
            self._add([] if isinstance(value.__self__, ModuleType) else [value.__self__])
        elif isinstance(value, ModuleType):
            if self._is_users(value.__name__):
                self._look_into_namespace(value)
            else:
                self._libraries.append(value)
                self._look_into_library(value, self.names)
        elif isinstance(value, type):
            if self._is_users(value.__module__):
                self._look_into_namespace(value)
                self._add(value.__bases__)
        else:
            self._look_into_instance(value)

    def _look_into_function(self, function: FunctionType) -> None:
        self._add([*(function.__closure__ or ()), *vars(function).values()])
        if not self._is_users(function.__globals__.get("__name__"), function.__code__.co_filename):
            return
        self.functions.append(function)
        names = names_in(function.__code__)
        self._add([function.__defaults__, function.__kwdefaults__])
        self._add(map(function.__globals__.get, names))
        self._add(map(sys.modules.get, _imported_by(function.__code__)))
        self._name(names)

    def _look_into_library(self, module: ModuleType, names: Iterable[str]) -> None:
        self._add(map(vars(module).get, names))

    def _look_into_namespace(self, owner: type | ModuleType) -> None:
        self.namespaces.append(owner)
        is_game = isinstance(owner, type) and issubclass(owner, Game)
        for name, member in vars(owner).items():
            if name.startswith("__") and name.endswith("__"):
                runs_unnamed = isinstance(owner, type) and not (is_game and name in CONSTRUCTORS)
                if runs_unnamed and isinstance(member, FunctionType | staticmethod):
                    self._add([member])
            elif name in self.names or (is_game and name in RULES) or self.names & _ANY_NAME:
                self._add([member])
            else:
                self._unnamed[name].append(member)

    def _look_into_instance(self, value: object) -> None:
        if self._is_users(type(value).__module__):
            self.namespaces.append(value)
            self._add([type(value)])
            if hasattr(value, "__dict__"):
                self._seen.add(id(vars(value)))  # it counts as the instance, and not as a dict
                self._add(vars(value).values())
        elif not isinstance(value, CONTAINERS + _WRAPPERS):
            return
        parts = gc.get_referents(value)
        if not _ATOMS.issuperset(map(type, parts)):
            self._add(parts[:: len(parts) // MOST_ITEMS | 1])
            self._add(filter(callable, parts))

    def _is_users(self, module: str | None, file: str | None = None) -> bool:
        """An installed package is the user's own if one of the roots comes from it."""
        package = str(module).partition(".")[0]
        file = file or getattr(sys.modules.get(str(module)), "__file__", None) or ""
        is_built_in = not file and package in sys.stdlib_module_names
        if is_built_in or file.startswith((_OURS, "<frozen")):
            return False
        installed = file.startswith(library_folders()) or "-packages" in file
        return not installed or package in self._packages


def _packages_of(root: object) -> list[str]:
    owners = type(root).__mro__ if isinstance(root, Game) else [root]
    return [str(getattr(owner, "__module__", "")).partition(".")[0] for owner in owners]


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def instructions_in(code: CodeType) -> Iterator[dis.Instruction]:
    return (each for part in codes_in(code) for each in dis.get_instructions(part))


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function names."""
    return tuple(dict.fromkeys(name for each in codes_in(code) for name in each.co_names))


@functools.lru_cache(maxsize=1024)
def _imported_by(code: CodeType) -> tuple[str, ...]:
    return tuple(each.argval for each in instructions_in(code) if each.opname == "IMPORT_NAME")
