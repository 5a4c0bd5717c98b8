"""Kernels: loops that run as plain Python at first, and compiled by Numba once that pays.

A kernel takes numbers, arrays, and NamedTuples of those. It may call functions that are marked
`@helper`, from any file. It allocates nothing, and returns nothing, a number or a tuple of numbers.
The same source runs on exact numbers in object arrays, always as plain Python.

In a plain run each array of machine numbers arrives as a memoryview, so a kernel may only index
an array, slice it and take its `len`. Numba is not imported until a kernel is to be compiled.

>>> from typing import NamedTuple
>>> class Line(NamedTuple):
...     slope: float
...     xs: np.ndarray
>>> @helper
... def height(line, i):
...     return line.slope * line.xs[i]
>>> @Kernel
... def total_height(line):
...     total = 0.0
...     for i in range(len(line.xs)):
...         total += height(line, i)
...     return total
>>> total_height(3, Line(2.0, np.arange(3.0)))  # the first argument is the amount of work
6.0
"""

import atexit
import contextlib
import functools
import gc
import math
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from markovgames.arrays import Array
from markovgames.processes import cores

if TYPE_CHECKING:
    from markovgames.arrays.compiling import Build

F = TypeVar("F", bound=Callable[..., object])

# A kernel runs as plain Python until that has cost about as much as the alternative would. This
# much work, in all kernels together, pays for importing Numba. Tests set it to 0 to compile every
# kernel, or to infinity to compile none.
COMPILE_FROM: float = 2_500_000
WORTH_LOADING = 10_000  # of one kernel's work, to load it from Numba's cache
WORTH_COMPILING = 500_000  # and to compile it, which also serves later runs
_CALLS_TO_COME = 5  # a call is seldom the last of its size

_lock = threading.RLock()
_helpers: set[Callable[..., object]] = set()
_rehearsals: list[Callable[[], None]] = []
_whole = ContextVar("whole", default=0.0)


def helper(function: F) -> F:
    """Mark a function that kernels may call. It stays an ordinary function, and is inlined."""
    _helpers.add(function)
    return function


def rehearsal(function: Callable[[], None]) -> Callable[[], None]:
    """Mark a function whose kernels another process compiles ahead, if the cache is found empty."""
    _rehearsals.append(function)
    return function


@contextlib.contextmanager
def parts_of(work: float) -> Iterator[None]:
    """Treat the calls inside as parts of this much work: they compile if the whole would."""
    token = _whole.set(max(work, _whole.get()))
    try:
        yield
    finally:
        _whole.reset(token)


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """For work that makes very many lasting objects, which Python would search for garbage."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def unsigned(indices: Array) -> Array:
    """A view of 32-bit indices that spares compiled loops the test for a negative index.

    Numba turns a sum of two unsigned numbers, met with a signed one, into a float, so use these
    only to index, or add 0 to make them signed.
    """
    return indices.view(np.uint32)


def read_only(array: Array) -> Array:
    """A view that cannot be written to.

    Numba compiles a kernel anew when an array is read-only that was writable before. Pass an
    input that comes in both kinds through this, and one compilation serves both.
    """
    view = array.view()
    view.flags.writeable = False
    return view


class Kernel:
    """A decorator for a loop. Call the result with the amount of work, then the loop's arguments.

    A unit of work is up to a microsecond of plain Python, such as one edge. A loop whose work
    cannot be foreseen should return now and then to be called again, and `count` what it did.
    That also lets Ctrl-C through. Compiled runs release the GIL.
    """

    _all_plain_work = 0.0

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._plain_work = 0.0
        # By the types of the arguments:
        self._builds: dict[Hashable, Build] = {}
        self._compiled: dict[Hashable, Callable[..., object]] = {}

    def __call__(self, work: float, *arguments: object) -> Any:
        types = _types(arguments)
        if types is not None and math.inf > COMPILE_FROM:
            if types not in self._compiled and self._is_worth(WORTH_LOADING, work):
                self._compile_if_it_pays(work, types, arguments)
            if types in self._compiled:
                return self._compiled[types](arguments)
            self.count(work)
        return self._function(*map(_plain, arguments))

    def count(self, work: float) -> None:
        """Add work that a call did beyond what was foreseen."""
        self._plain_work += work
        Kernel._all_plain_work += work

    def compiles(self, work: float) -> bool:
        """Whether a call with this much work, on machine numbers, is sure to run compiled."""
        is_ready = bool(self._compiled) and math.inf > COMPILE_FROM
        return is_ready or self._is_worth(WORTH_COMPILING, work)

    def _is_worth(self, cost: float, work: float) -> bool:
        coming = max(work, _whole.get())
        if COMPILE_FROM and self._plain_work + coming < cost:
            return False
        if not (
            Kernel._all_plain_work + _CALLS_TO_COME * coming >= COMPILE_FROM or _is_numba_loaded()
        ):
            return False
        with without_collection():
            from markovgames.arrays.compiling import is_enabled
        return math.inf > COMPILE_FROM and is_enabled()

    def _compile_if_it_pays(
        self, work: float, types: Hashable, arguments: tuple[object, ...]
    ) -> None:
        from markovgames.arrays.compiling import Build

        with _lock, without_collection():
            if types not in self._builds:
                self._builds[types] = Build(self._function, arguments, _helpers)
            build = self._builds[types]
            if types not in self._compiled and (build.is_cached or self.compiles(work)):
                if COMPILE_FROM and not build.is_cached:
                    _begin_first_run(build.can_be_cached)
                self._compiled[types] = build.finish()


@functools.cache
def _begin_first_run(can_be_cached: bool) -> None:
    """Say why there is a wait, and have another core fill the cache while this process lives."""
    if sys.stderr:
        print("markovgames: compiling the solver for large chains (once)...", file=sys.stderr)
    if can_be_cached and cores() > 1:
        from markovgames.processes.pool import Pool

        pool = Pool(1)
        pool.submit(_start_rehearsing, _rehearsals)
        atexit.register(pool.shutdown)


def _start_rehearsing(rehearsals: list[Callable[[], None]]) -> None:
    """Runs in the other process. It returns at once, as Python would wait for it at exit."""
    global COMPILE_FROM
    COMPILE_FROM = 0

    def rehearse() -> None:
        try:
            for each in rehearsals:
                each()
        finally:
            os._exit(0)

    threading.Thread(target=rehearse, daemon=True).start()


def _is_numba_loaded() -> bool:
    return "markovgames.arrays.compiling" in sys.modules


def _types(value: object) -> Hashable:
    """All that Numba tells apart in an argument, or None if it holds exact numbers."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        kind = (value.dtype.char, value.ndim, flags.c_contiguous, flags.writeable)
        return None if kind[0] == "O" else kind
    if isinstance(value, tuple):
        members = tuple(map(_types, value))
        return None if None in members else (type(value), getattr(value, "_fields", ()), members)
    return _SAME_SCALARS.get(type(value), type(value))


_SAME_SCALARS: dict[type, type] = {np.int64: int, np.float64: float, np.bool_: bool}


def _plain(value: object) -> object:
    """A memoryview yields Python's own numbers, which are faster here than NumPy's scalars."""
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind == "O" else value.data
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value
