"""Copies of the user's functions, changed as `syntax` says, which can be given symbols.

The user's own functions are never changed. A copy is made from the source, and only if that
compiles to the very code that is running.
"""

import __future__

import ast
import copy
import functools
import linecache
import os
import sys
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

from markovgames.rules.blame import library_folders
from markovgames.rules.trace.symbols import Recorder
from markovgames.rules.trace.syntax import RUNTIME, THUNK, Transformer

_OURS = str(Path(__file__).parents[3]) + os.sep
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_lock = threading.Lock()


class Rewriter:
    """Makes the copies that call one runtime."""

    def __init__(self, runtime: Recorder, game: object) -> None:
        self._runtime = runtime
        self._packages = {kind.__module__.partition(".")[0] for kind in type(game).__mro__}
        self._copies: dict[int, tuple[CodeType, CodeType | None]] = {}

    def copy_of(self, function: FunctionType) -> FunctionType | None:
        """None for a library's function, and for one whose source is not at hand."""
        original = function.__code__
        if id(original) not in self._copies:
            code = _rewritten(original) if self._is_users(function) else None
            self._copies[id(original)] = original, code and self._bound(code)
        code = self._copies[id(original)][1]
        if code is None:
            return None
        result = FunctionType(
            code, function.__globals__, None, function.__defaults__, function.__closure__
        )
        result.__kwdefaults__ = function.__kwdefaults__
        return result

    def _is_users(self, function: FunctionType) -> bool:
        file = function.__code__.co_filename
        if file.startswith((_OURS, "<frozen")):
            return False
        package = str(function.__globals__.get("__name__")).partition(".")[0]
        return package in self._packages or not file.startswith(library_folders())

    def _bound(self, code: CodeType) -> CodeType:
        constants = [
            self._bound(each)
            if isinstance(each, CodeType)
            else self._runtime
            if type(each) is str and each == RUNTIME
            else each
            for each in code.co_consts
        ]
        code = code.replace(co_consts=tuple(constants))
        self._runtime.rewritten.add(id(code))
        return code


def _rewritten(code: CodeType) -> CodeType | None:
    file = code.co_filename
    linecache.checkcache(file)
    source = "".join(linecache.getlines(file))
    if not source and file == "<string>" and "-c" in sys.orig_argv[:-1]:
        source = sys.orig_argv[sys.orig_argv.index("-c") + 1]
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        # Python has warned of this source before. Two threads would restore each other's filters.
        with _lock, warnings.catch_warnings(action="ignore"):
            for position, statement in enumerate(_parsed(source).body):
                decorators = getattr(statement, "decorator_list", ())
                first = min(each.lineno for each in [statement, *decorators])
                inside = first <= code.co_firstlineno <= (statement.end_lineno or first)
                if inside and (found := _copies(source, file, flags, position).get(code)):
                    return found
    except (SyntaxError, ValueError, RecursionError):
        pass
    return None


@functools.lru_cache(maxsize=8)
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


@functools.lru_cache(maxsize=64)
def _copies(source: str, file: str, flags: int, position: int) -> dict[CodeType, CodeType]:
    """The copy of each function in one top-level statement, by the code of the original."""

    def compiled(statements: list[ast.stmt]) -> dict[object, list[CodeType]]:
        module = compile(ast.Module(statements, []), file, "exec", flags, dont_inherit=True)
        groups: dict[object, list[CodeType]] = defaultdict(list)
        for code in _functions(module):
            if THUNK not in code.co_varnames:
                groups[code.co_qualname, code.co_firstlineno, code.co_freevars].append(code)
        return groups

    body = _parsed(source).body
    changed = Transformer().visit(ast.Module([copy.deepcopy(body[position])], []))
    copies = compiled(ast.fix_missing_locations(changed).body)
    pairs: dict[CodeType, CodeType] = {}
    # Python compiles `name.method()` in another way if the file imports `name`. A notebook
    # compiles each statement by itself.
    own = body[position]
    with_imports = [each for each in body if each is own or not isinstance(each, _DEFINITIONS)]
    for context in (with_imports, [own]):
        for key, originals in compiled(context).items():
            if len(originals) == len(copies.get(key, ())):
                pairs.update(zip(originals, copies[key]))
    return pairs


def _functions(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _functions(each)
