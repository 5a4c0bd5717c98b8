"""The syntax tree of a user's function, found only if its source compiles to the running code."""

import __future__

import ast
import copy
import functools
import linecache
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_lock = threading.Lock()


@dataclass(eq=False)
class Definition:
    """A `def` or a `lambda`, and what Python has compiled it to."""

    syntax: ast.FunctionDef | ast.Lambda
    code: CodeType
    others: dict[ast.AST, "Definition"] = field(repr=False)  # of the same top-level statement

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """Its own variables."""
        return frozenset(self.code.co_varnames + self.code.co_cellvars) - {*self.code.co_freevars}

    @functools.cached_property
    def rebinds(self) -> bool:
        """Whether it may assign to a variable of a function round it."""
        return any(isinstance(each, ast.Nonlocal) for each in ast.walk(self.syntax))


def definition_of(code: CodeType) -> Definition | None:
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
                if inside and (found := _definitions(source, file, flags, position).get(code)):
                    return found
    except (SyntaxError, ValueError, RecursionError):
        pass
    return None


@functools.lru_cache(maxsize=8)
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


@functools.lru_cache(maxsize=64)
def _definitions(source: str, file: str, flags: int, position: int) -> dict[CodeType, Definition]:
    """Those in one top-level statement, by their code.

    To learn which code comes from which `lambda`, a twin of the statement is compiled too, in
    which each function has a last parameter that names its place.
    """
    body = _parsed(source).body
    own, twin = body[position], copy.deepcopy(body[position])
    functions: dict[str, ast.FunctionDef | ast.Lambda] = {}
    for original, marked in zip(ast.walk(own), list(ast.walk(twin))):
        if isinstance(original, _FUNCTIONS) and isinstance(marked, _FUNCTIONS):
            functions[mark := f"place {len(functions)}"] = original
            marked.args.kwonlyargs.append(ast.copy_location(ast.arg(mark), marked))
            marked.args.kw_defaults.append(None)

    def compiled(statements: list[ast.stmt]) -> list[CodeType]:
        return list(_codes(compile(ast.Module(statements, []), file, "exec", flags, True)))

    # Python compiles `name.method()` in another way if the file imports `name`. A notebook
    # compiles each statement by itself.
    rest = [each for each in body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    twins, found = compiled([twin]), {}
    for context in ([own], [own, *(each for each in rest if each is not own)]):
        others: dict[ast.AST, Definition] = {}
        for code, marked_code in zip(compiled(context), twins):
            for mark in functions.keys() & marked_code.co_varnames:
                if code.co_qualname == marked_code.co_qualname:
                    syntax = functions[mark]
                    found[code] = others[syntax] = Definition(syntax, code, others)
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _codes(each)
