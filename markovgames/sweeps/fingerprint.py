"""A digest of a game's code and settings, by which a resumed sweep knows its own rows.

It covers what the rules can see: their bytecode, constants, closures and the globals that they
name. Comments, line numbers and the rest of the script may change freely.
"""

import dataclasses
import functools
import hashlib
import inspect
import pickle
import types
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from markovgames.dice import Die
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import spell
from markovgames.processes.shipping import CACHED_FUNCTION, is_library
from markovgames.questions.by_state import ByState
from markovgames.questions.play.policy import Policy
from markovgames.questions.result import Result
from markovgames.rules.measures import Measure
from markovgames.sweeps.released import module_of

# Made by Python, by dataclasses or by pickling, and so no part of the rules.
_INCIDENTAL = frozenset(
    {"__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__", "__getstate__", "__setstate__"}
    | {"__replace__", "__annotate_func__", "_abc_impl", "_value2member_map_"}
)


def fingerprint(value: object, package: str = "", known: Mapping[type, str] | None = None) -> str:
    """The digest of a value.

    Installed code counts by its name alone, except for that in `package`. A class in `known`
    counts as the digest given there.
    """
    try:
        return _Digest(package.partition(".")[0], known or {}).of(value)
    except RecursionError:
        raise MarkovGamesError(f"{show(value)} is nested too deeply to be recorded") from None


class _Digest:
    def __init__(self, package: str, known: Mapping[type, str]) -> None:
        self._package = package
        self._open: set[int] = set()
        # Classes and functions are digested once.
        self._code = {id(kind): digest for kind, digest in known.items()}

    def of(self, value: object) -> str:
        if isinstance(value, int | Fraction) and type(value) in (int, Fraction):
            return f"{type(value).__name__} {spell(value)}"
        if value is None or type(value) in (bool, float, complex, str, bytes, range):
            return repr(value)
        if id(value) in self._open or id(value) in self._code:
            return self._code.get(id(value), "itself")
        self._open.add(id(value))
        text = "\0".join(self._parts(value))
        self._open.remove(id(value))
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
        if isinstance(value, type | types.FunctionType):
            self._code[id(value)] = digest
        return digest

    def _by_name(self, module: str | None) -> bool:
        return is_library(module) and (module or "").partition(".")[0] != self._package

    def _parts(self, value: Any) -> Iterator[str]:
        kind = type(value)
        yield kind.__qualname__
        if kind in (tuple, list):
            yield from map(self.of, value)
        elif kind in (set, frozenset):
            yield from sorted(map(self.of, value))
        elif kind in (dict, types.MappingProxyType) or isinstance(value, Die | Policy | ByState):
            yield from (self.of(key) + self.of(each) for key, each in value.items())
        elif isinstance(value, types.ModuleType):
            yield value.__name__
        elif isinstance(value, types.CodeType):
            yield self.of((value.co_code, value.co_consts, value.co_names, value.co_varnames))
        elif isinstance(value, types.FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, property | functools.cached_property):
            yield self.of(value.fget if isinstance(value, property) else value.func)
        elif kind in (staticmethod, classmethod, CACHED_FUNCTION):
            yield self.of(value.__wrapped__)
        elif isinstance(value, types.MethodType):
            yield self.of((value.__func__, value.__self__))
        elif isinstance(value, Measure | Result):  # their pickles differ from run to run
            yield self.of([getattr(value, field.name) for field in dataclasses.fields(value)])
        else:
            yield from self._instance(value)

    def _function(self, function: types.FunctionType) -> Iterator[str]:
        yield function.__qualname__
        cells = [cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell)]
        yield self.of(cells)
        if self._by_name(function.__globals__.get("__name__")):
            yield module_of(function)
            return
        yield self.of((function.__code__, function.__defaults__, function.__kwdefaults__))
        yield from self._named(function.__globals__, sorted(_names(function.__code__)), set())

    def _named(self, space: Mapping[str, Any], names: list[str], seen: set[str]) -> Iterator[str]:
        """The values of these names, and their attributes of these names if they are modules."""
        for name in names:
            if name in space and name not in ("__name__", "__file__"):
                value = space[name]
                yield name + self.of(value)
                own = isinstance(value, types.ModuleType) and not self._by_name(value.__name__)
                if own and value.__name__ not in seen:
                    yield from self._named(vars(value), names, seen | {value.__name__})

    def _class(self, kind: type) -> Iterator[str]:
        yield kind.__qualname__
        if self._by_name(kind.__module__):
            yield module_of(kind)
            return
        yield self.of(kind.__bases__)
        if dataclasses.is_dataclass(kind):
            for field in dataclasses.fields(kind):
                yield self.of((field.name, field.default, field.default_factory))
        for name, member in sorted(vars(kind).items()):
            special = name.startswith("__") and not inspect.isfunction(member)
            if not (special or name in _INCIDENTAL or inspect.ismemberdescriptor(member)):
                yield name + self.of(member)

    def _instance(self, value: Any) -> Iterator[str]:
        if hasattr(value, "adjacency") and hasattr(value, "nodes"):  # a graph, without its caches
            nodes, edges = list(value.nodes(data=True)), list(value.edges(data=True))
            yield self.of((type(value), value.graph, nodes, edges))
            return
        try:
            recipe = value.__reduce_ex__(4)
        except (TypeError, pickle.PicklingError):  # such as a lock or a file
            return
        parts = [recipe] if isinstance(recipe, str) else recipe
        yield from (self.of(list(p) if isinstance(p, Iterator) else p) for p in parts)


def _is_filled(cell: types.CellType) -> bool:
    return cell != types.CellType()


def _names(code: types.CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*map(_names, inner))
