"""Models of `min`, `max`, `bisect` and sorting."""

import bisect
import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from markovgames.rules.trace.arithmetic import SIMPLE, calculate, is_whole
from markovgames.rules.trace.models.registry import method, model_each, models
from markovgames.rules.trace.symbols import NeedsBranch, Symbol, Value, settled
from markovgames.rules.trace.values import either, is_concrete

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime

_NETWORK = 16  # whole numbers that are sorted without a branch


class _Ordered:
    """A key for Python's own sorting, whose comparisons become guards."""

    def __init__(self, run: "Runtime", key: Value, value: Value) -> None:
        self.run, self.value = run, value if key is None else run.call(key, value)

    def __lt__(self, other: "_Ordered") -> bool:
        return bool(self.run.lt(self.value, other.value))

    def __gt__(self, other: "_Ordered") -> bool:
        return bool(self.run.gt(self.value, other.value))


def _extreme(
    pick: Callable[..., Value], run: "Runtime", *values: Value, key: Value = None, **default: Value
) -> Value:
    if len(values) == 2 and key is None and not default:
        known = run.results.get((pick, *values)) if SIMPLE.issuperset(map(type, values)) else None
        if known is not None:
            return known
    if len(values) == 1:
        values = tuple(values[0])
    elif default or not values:
        return NotImplemented
    if key is not None or not values:
        return pick(values, key=functools.partial(_Ordered, run, key), **default)
    best = values[0]
    for value in values[1:]:
        if is_whole(best) and is_whole(value):
            best = calculate(run, pick, best, value)
            continue
        better = settled((run.lt if pick is min else run.gt)(value, best))
        try:
            if type(better) is not Symbol:
                raise NeedsBranch
            best = either(run, better, value, best)
        except NeedsBranch:
            best = value if better else best
    return best


model_each(_extreme, min, max)


def _bisect(search: Value, run: "Runtime", *arguments: Value, **keywords: Value) -> Value:
    if len(arguments) != 2 or keywords or type(arguments[0]) not in (list, tuple):
        return NotImplemented
    ordered = functools.partial(_Ordered, run, None)
    return search(arguments[0], ordered(arguments[1]), key=ordered)


model_each(_bisect, bisect.bisect_left, bisect.bisect_right)


@models(sorted)
def _sorted(
    run: "Runtime", values: Iterable[Value], /, key: Value = None, reverse: Value = False
) -> Value:
    entries = [settled(each) for each in values]
    if key is None and all(is_concrete(run, each) for each in entries):
        entries.sort(reverse=reverse)
    elif key is None and len(entries) <= _NETWORK and all(map(is_whole, entries)):
        for end in range(1, len(entries)):  # an insertion sort that makes every comparison
            for i in range(end, 0, -1):
                pair = entries[i - 1 : i + 1]
                entries[i - 1 : i + 1] = calculate(run, min, *pair), calculate(run, max, *pair)
        if reverse:
            entries.reverse()
    else:
        entries.sort(key=functools.partial(_Ordered, run, key), reverse=reverse)
    return run.own(entries)


@method("sort", list)
def _sort(run: "Runtime", entries: list[Value], **options: Value) -> Value:
    if id(entries) not in run.owned:
        return NotImplemented
    entries[:] = _sorted(run, entries, **options)
    return None
