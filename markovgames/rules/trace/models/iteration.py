"""Models of functions that make or read iterators."""

import functools
import itertools
import operator as py
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from markovgames.rules.steps import Choice, Move
from markovgames.rules.trace.arithmetic import is_whole
from markovgames.rules.trace.models.registry import model_each, models
from markovgames.rules.trace.symbols import Symbol, Traced, Value, settled
from markovgames.rules.trace.values import every, some

if TYPE_CHECKING:
    from markovgames.rules.trace.runtime import Runtime


def _pass_along(function: Value, run: "Runtime", /, *arguments: Value, **keywords: Value) -> Value:
    return function(*arguments, **keywords)


# These never look at the values that they are given.
model_each(_pass_along, len, tuple, zip, enumerate, reversed, next)
model_each(_pass_along, functools.partial, Move, Choice)
model_each(_pass_along, itertools.chain, itertools.islice, itertools.pairwise, itertools.repeat)
model_each(_pass_along, itertools.product, itertools.permutations, itertools.zip_longest)
model_each(_pass_along, itertools.combinations, itertools.combinations_with_replacement)


@models(functools.reduce)
def _reduce(run: "Runtime", function: Value, *arguments: Value, **keywords: Value) -> Value:
    return functools.reduce(functools.partial(run.call, function), *arguments, **keywords)


@models(itertools.accumulate)
def _accumulate(run: "Runtime", values: Value, func: Value = None, **keywords: Value) -> Value:
    step = functools.partial(run.call, py.add if func is None else func)
    return itertools.accumulate(values, step, **keywords)


@models(all)
def _all(run: "Runtime", values: Iterable[Value]) -> Value:
    return every(run, map(run.truth, values)) if type(values) in (list, tuple) else all(values)


@models(any)
def _any(run: "Runtime", values: Iterable[Value]) -> Value:
    return some(run, map(run.truth, values)) if type(values) in (list, tuple) else any(values)


@models(iter)
def _iter(run: "Runtime", *arguments: Value) -> Value:
    return iter(arguments[0]) if len(arguments) == 1 else NotImplemented


@models(map)
def _map(run: "Runtime", function: Value, *iterables: Value, **strict: Value) -> Value:
    return map(functools.partial(run.call, function), *iterables, **strict)


@models(filter)
def _filter(run: "Runtime", function: Value, values: Iterable[Value]) -> Value:
    return filter(None if function is None else functools.partial(run.call, function), values)


class TracedRange(Traced):
    """A range of known length whose first number is a symbol."""

    __slots__ = ("first", "offsets", "run")
    kind = range

    def __init__(self, run: "Runtime", first: Symbol, offsets: range) -> None:
        self.run, self.first, self.offsets = run, first, offsets

    def pin(self) -> range:
        first, offsets = self.first.pin(), self.offsets
        return range(first, first + offsets.stop, offsets.step)

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[Value]:
        return (self.run.add(self.first, offset) for offset in self.offsets)

    def __reversed__(self) -> Iterator[Value]:
        return (self.run.add(self.first, offset) for offset in reversed(self.offsets))


@models(range)
def _range(run: "Runtime", *ends: Value) -> Value:
    if len(ends) < 2 or type(settled(ends[0])) is not Symbol or not all(map(is_whole, ends)):
        return NotImplemented
    return TracedRange(run, ends[0], range(0, run.sub(ends[1], ends[0]), *ends[2:]))
