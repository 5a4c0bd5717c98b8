"""Compiling a kernel with Numba, or loading it from Numba's cache."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.cpu import CPUContext
from numba.extending import intrinsic, register_jitable

from markovgames.arrays.references import by_reference
from markovgames.progress import interruptibly

Helpers = set[Callable[..., object]]

# Without Numba's reference counts (`_nrt`), a structure of arrays costs nothing to pass.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}


class _HelperLibrary(JITCodeLibrary):
    """A helper is only ever inlined. Numba would optimise it and make machine code of it at each
    depth of calls, which is a third of all its work."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()  # which callers link in
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _HelperCompiler(Compiler):
    def __init__(self, typing: object, target: CPUContext, _: None, *rest: object) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *rest)


_inline = functools.cache(
    register_jitable(forceinline=True, pipeline_class=_HelperCompiler, **_OPTIONS)
)


kernel: Callable[..., object]  # each copy of `_entry` has its own


def _entry(arguments: tuple[object, ...]) -> object:
    return kernel(*by_reference(arguments))  # noqa: F821


class Build:
    """One kernel for one set of argument types."""

    def __init__(
        self, function: Callable[..., object], arguments: tuple[object, ...], helpers: Helpers
    ) -> None:
        self._signature = (numba.typeof(arguments),)
        self._helpers = {function, *helpers}
        # Numba notices only changes to the kernel's own file, and processes that compile for
        # different types at once can mix up its index. A name of their own prevents both.
        sources = sorted(map(_source, _modules_used(function, helpers)))
        digest = hashlib.sha256(repr((sources, self._signature, _OPTIONS)).encode())
        renamed = FunctionType(_entry.__code__, globals() | {"kernel": function})
        renamed.__qualname__ = self._name = f"{function.__name__}_{digest.hexdigest()[:16]}"
        self._dispatcher = numba.njit(nogil=True, **_OPTIONS)(renamed)
        with contextlib.suppress(RuntimeError):  # there is nowhere to write
            self._dispatcher.enable_caching()

    @property
    def can_be_cached(self) -> bool:
        return self._dispatcher.stats.cache_path is not None

    @functools.cached_property
    def is_cached(self) -> bool:
        folder = self._dispatcher.stats.cache_path
        return self.can_be_cached and any(Path(folder).glob(f"*.{self._name}-*.nbc"))

    def finish(self) -> Callable[..., object]:
        """Another thread does the work, as Ctrl-C is lost if it lands in a callback of LLVM's."""
        interruptibly("compiling", self._compile)
        self._dispatcher.disable_compile()
        return self._dispatcher

    def _compile(self) -> None:
        for function in list(self._helpers):
            _inline(function)
        with self._turn():
            try:
                self._dispatcher.compile(self._signature)
            except numba.core.errors.NumbaError:
                raise
            except Exception:  # unpickling a damaged cache file can raise nearly anything
                self._dispatcher.recompile()  # which empties the cache
                self._dispatcher.compile(self._signature)

    def _turn(self) -> contextlib.AbstractContextManager[object]:
        """If another process is compiling this kernel, wait and then load it."""
        if self.is_cached or not self.can_be_cached:
            return contextlib.nullcontext()
        from filelock import FileLock

        return FileLock(Path(self._dispatcher.stats.cache_path, f"{self._name}.lock"))


def is_enabled() -> bool:
    return not numba.config.DISABLE_JIT


def _modules_used(function: Callable[..., object], helpers: Helpers) -> list[ModuleType]:
    """A kernel's module, and those with helpers or intrinsics that it imports, directly or not."""
    homes = {id(each): sys.modules[each.__module__] for each in list(helpers)}
    homes |= {id(module): module for module in homes.values()}
    modules = [sys.modules[function.__module__]]
    for module in modules:  # which grows
        named = list(vars(module).values())
        imported = {homes[id(each)] for each in named if id(each) in homes}
        imported.update(filter(_has_intrinsics, named))
        modules += imported.difference(modules)
    return modules


def _has_intrinsics(value: object) -> bool:
    return isinstance(value, ModuleType) and vars(value).get("intrinsic") is intrinsic


@functools.cache
def _source(module: ModuleType) -> str:
    """With the values of its constants, which may come from elsewhere."""
    constants = {
        name: value
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, int | float | list)
    }
    return f"{inspect.getsource(module)}{constants}"
