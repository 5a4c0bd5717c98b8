"""Noticing that a call which was left to Python has changed something that outlives it.

Such a change cannot be undone for the other side of a branch, or be made again by a table. A dict
or an object may gain entries, though, as a memo does.
"""

import dis
import functools
from collections import deque
from collections.abc import Callable, MappingView, MutableMapping
from itertools import islice
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from markovgames.dice.branches import Step
from markovgames.rules.reach import CONSTRUCTORS, Reach, codes_in, names_in
from markovgames.rules.trace.signals import Untraceable
from markovgames.rules.trace.values import CONTAINERS

_UNCHANGING = (
    *(
        type(None),
        type,
        super,
        slice,
        MappingView,
        Step,
        CellType,
        FunctionType,
        ModuleType,
        functools.partial,
    ),
    *(property, staticmethod, classmethod, functools.cached_property),
)
LARGE = 1000  # items. Of a larger container only the length is looked at after every call
_CHANGED = "the rules change something that outlives the step"


def may_change(value: object) -> bool:
    """Whether a value, or an item of a tuple, may have a state of its own, as a deck or a random
    generator has. Python's containers are dealt with elsewhere."""
    if type(value) is tuple:
        return any(map(_is_changeable, set(map(type, value))))
    kind: type = type(value)
    return _is_changeable(kind)


@functools.lru_cache(maxsize=1024)
def _is_changeable(kind: type) -> bool:
    if issubclass(kind, _UNCHANGING) or kind in CONTAINERS:
        return False
    return kind.__hash__ is None or kind.__hash__ is object.__hash__


class Effects:
    """Watches all that some code can reach."""

    def __init__(self, *roots: object) -> None:
        self._watched: list[tuple[Callable[[], Any], Callable[[Any], object], Any]] = []
        self._fixed: set[int] = set()  # the places of those that are no memos
        self._seen: dict[int, object] = {}
        self._watch(Reach(*roots))

    def watch(self, made: object) -> None:
        """Watch an object that the step has made. It may not even gain attributes."""
        reach, known = Reach(made), len(self._watched)
        new = [each for each in reach.values if id(each) not in self._seen and may_change(each)]
        watchable = {id(each) for each in reach.namespaces if hasattr(each, "__dict__")}
        if any(id(each) not in watchable and type(each) is not np.ndarray for each in new):
            raise Untraceable("the step makes an object whose changes cannot be seen")
        self._watch(reach)
        self._fixed.update(range(known, len(self._watched)))

    def _watch(self, reach: Reach) -> None:
        stores = {
            each.opname
            for function in reach.functions
            if function.__name__ not in CONSTRUCTORS
            for code in codes_in(function.__code__)
            for each in dis.get_instructions(code)
        }
        self._sets_globals = not stores.isdisjoint({"STORE_GLOBAL", "DELETE_GLOBAL"})
        for function in reach.functions:
            self._add(function, function.__globals__, names_in(function.__code__))
        for owner in reach.namespaces:
            if isinstance(space := getattr(owner, "__dict__", None), dict):
                self._add(owner, space)
        for value in reach.values:
            self._add(value, value)

    def _add(self, owner: object, value: Any, names: tuple[str, ...] | None = None) -> None:
        if id(owner) in self._seen:
            return
        self._seen[id(owner)] = owner
        restore: Callable[[Any], object]
        if isinstance(value, MutableMapping):
            keys = [name for name in names if name in value] if names is not None else None
            read, restore = _reader_of(value, keys), value.update
        elif isinstance(value, list | set | deque | np.ndarray):
            read, restore = _contents(value), _restorer_of(value)
        elif type(value) is CellType and value != CellType():
            read, restore = (lambda: [value.cell_contents]), _restorer_of(value)
        else:
            return
        if names is None or self._sets_globals:
            self._watched.append((read, restore, read()))

    def require_none(self) -> None:
        """If anything has changed, put it back and refuse."""
        for place, (read, restore, before) in enumerate(self._watched):
            if _differs(now := read(), before):
                if (
                    type(now) is dict
                    and place not in self._fixed
                    and not _differs(dict(islice(now.items(), len(before))), before)
                ):
                    self._watched[place] = read, restore, now
                    continue
                if not isinstance(before, int):
                    restore(before)
                raise Untraceable(_CHANGED)


def _reader_of(mapping: Any, keys: list[str] | None) -> Callable[[], object]:
    if keys is None:
        return lambda: dict(islice(mapping.items(), LARGE))
    return lambda: {key: mapping.get(key) for key in keys}


def _contents(value: Any) -> Callable[[], object]:
    if isinstance(value, np.ndarray):
        return lambda: value.tobytes() if value.size <= 100 * LARGE else value.size
    return lambda: list(value) if len(value) <= LARGE else len(value)


def _restorer_of(value: Any) -> Callable[[Any], object]:
    def restore(before: Any) -> None:
        if type(value) is CellType:
            (value.cell_contents,) = before
        elif isinstance(value, np.ndarray):
            value[...] = np.frombuffer(before, value.dtype).reshape(value.shape)
        else:
            value.clear()
            (value.update if isinstance(value, set) else value.extend)(before)

    return restore


def _differs(now: object, before: object) -> bool:
    try:
        return bool(now != before)
    except Exception:  # an item has been replaced by one that cannot be compared with it
        return True
