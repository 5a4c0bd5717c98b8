"""A digest of a game's code and settings, by which stored answers know that they are still its own.

It covers what the rules can see: their bytecode, constants, closures, the globals that they name
and the modules that they import. Comments, line numbers and the rest of the script may change
freely. It does not see files that the rules read as they run.
"""

import contextlib
import dataclasses
import dis
import functools
import hashlib
import inspect
import pickle
import types
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import spell
from markovgames.processes.shipping import CACHED_FUNCTION, is_library
from markovgames.rules.reach import codes_in

# Made by Python, by dataclasses or by pickling, and so no part of the rules.
_INCIDENTAL = frozenset(
    {"__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__", "__getstate__", "__setstate__"}
    | {"__replace__", "__annotate_func__", "_abc_impl", "_value2member_map_"}
)


def fingerprint(value: object, package: str = "") -> str:
    """The digest of a value. Installed code counts by its name alone, but for that in `package`."""
    try:
        return _Digest(package.partition(".")[0]).of(value)
    except RecursionError:
        raise MarkovGamesError(f"{show(value)} is nested too deeply to be recorded") from None


class _Digest:
    def __init__(self, package: str) -> None:
        self._package = package
        self._open: set[int] = set()
        self._code: dict[int, str] = {}  # classes and functions are digested once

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
        is_ours = kind.__module__.partition(".")[0] == "markovgames"
        yield kind.__qualname__
        if kind in (tuple, list):
            yield from map(self.of, value)
        elif kind in (set, frozenset):
            yield from sorted(map(self.of, value))
        elif kind in (dict, types.MappingProxyType) or (is_ours and isinstance(value, Mapping)):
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
        elif is_ours and dataclasses.is_dataclass(value):  # without what it has worked out since
            yield self.of([getattr(value, field.name) for field in dataclasses.fields(value)])
        else:
            yield from self._instance(value)

    def _function(self, function: types.FunctionType) -> Iterator[str]:
        yield function.__qualname__
        cells = [cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell)]
        yield self.of(cells)
        if self._by_name(function.__globals__.get("__name__")):
            yield str(function.__module__)
            return
        yield self.of((function.__code__, function.__defaults__, function.__kwdefaults__))
        codes = list(codes_in(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        yield from self._named(function.__globals__, names, set())
        for module in _imported(codes, function.__globals__):
            if not self._by_name(module.__name__):
                yield from self._named(vars(module), names, {module.__name__})

    def _named(
        self, space: Mapping[str, object], names: list[str], seen: set[str]
    ) -> Iterator[str]:
        """The values of these names, and their attributes of these names if they are modules."""
        for name in names:
            if name in space and name not in ("__name__", "__file__"):
                value = space[name]
                yield name + self.of(value)
                if not isinstance(value, types.ModuleType) or self._by_name(value.__name__):
                    continue
                if value.__name__ not in seen:
                    yield from self._named(vars(value), names, seen | {value.__name__})

    def _class(self, kind: type) -> Iterator[str]:
        yield kind.__qualname__
        if self._by_name(kind.__module__):
            yield kind.__module__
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


def _imported(
    codes: Iterable[types.CodeType], space: dict[str, object]
) -> Iterator[types.ModuleType]:
    """The modules that a function's own `import` statements give, as far as they work."""
    for code in codes:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:]):
            if step.opname == "IMPORT_NAME":
                with contextlib.suppress(Exception):
                    yield __import__(step.argval, space, None, names.argval, level.argval)
