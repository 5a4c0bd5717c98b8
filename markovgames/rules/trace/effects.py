"""Noticing that a call which was left to Python has changed something that outlives it.

Such a change cannot be undone for the other side of a branch, or be made again by a table. A dict
or an object may gain entries, though, as a memo does.
"""

import dis
from collections import deque
from collections.abc import Callable, MutableMapping
from itertools import islice
from types import CellType
from typing import Any

import numpy as np

from markovgames.rules.reach import CONSTRUCTORS, Reach, codes_in, names_in
from markovgames.rules.trace.signals import Untraceable

LARGE = 1000  # items. Of a larger container only the length is looked at after every call
_CHANGED = "the rules change something that outlives the step"


class Effects:
    """Watches all that some code can reach."""

    def __init__(self, *roots: object) -> None:
        self._watched: list[tuple[Callable[[], Any], Callable[[Any], object], Any]] = []
        self._seen: dict[int, object] = {}
        self._watch(Reach(*roots))

    def watch_if_new(self, value: object) -> None:
        """An object that the step has made may be changed by its methods."""
        if not (hasattr(value, "__dict__") or type(value) is np.ndarray):
            return
        options = getattr(value, "__dataclass_params__", None)
        may_change = not (options and options.frozen)
        if may_change and id(value) not in self._seen:
            self._watch(Reach(value))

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
                if type(now) is dict and not _differs(
                    dict(islice(now.items(), len(before))), before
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
