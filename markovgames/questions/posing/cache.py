"""What a chain keeps for the next question: its analysis, and the factors of its systems."""

import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from markovgames import budget
from markovgames.chains.chain import Chain
from markovgames.errors import LimitError

T = TypeVar("T")
MAX_CHAINS = 4
MAX_ENTRIES = 6  # of one chain
MEMORY_SHARE = 1 / 4  # of the memory limit

# Chains and their entries are in the order of their last use. An entry is a value and its `size`.
_kept: "weakref.WeakKeyDictionary[Chain, dict[Hashable, tuple[Any, Callable[[Any], int]]]]"
_kept = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def remembered(chain: Chain, key: Hashable, make: Callable[[], T], size: Callable[[T], int]) -> T:
    """`make()`, unless the chain still has it under this key. It goes when the chain does, so
    it must not refer to the chain. `size` gives its bytes, which may grow with use."""
    key = key, budget.current()  # a question is refused or not, whatever was asked before it
    with _lock:
        _make_room()
        entry = _kept.get(chain, {}).get(key)
    entry = entry or (make(), size)
    with _lock:
        entries = _kept[chain] = _kept.pop(chain, {})
        entries.pop(key, None)
        entries[key] = entry
        if len(entries) > MAX_ENTRIES:
            del entries[next(iter(entries))]
        _make_room()
    return entry[0]


def forget() -> None:
    """Drop all that is kept, so that the next question starts afresh."""
    with _lock:
        _kept.clear()


def _make_room() -> None:
    """Forget what was used longest ago, until the rest fits."""
    for chain in list(_kept)[:-MAX_CHAINS]:
        del _kept[chain]
    oldest_first = [
        (entries, key, size(value))
        for entries in list(_kept.values())
        for key, (value, size) in entries.items()
    ]
    total = sum(taken for _, _, taken in oldest_first)
    for entries, key, taken in oldest_first:
        try:
            return budget.check_memory(total / MEMORY_SHARE, "keeping factors")
        except LimitError:
            del entries[key]
            total -= taken
