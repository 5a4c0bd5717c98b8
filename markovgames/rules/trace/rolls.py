"""Dice whose faces hold symbols.

If the function given to `die.map` branches, its branches for all the faces would multiply. So it
runs for each face in a `Scope`, which keeps that face's guards apart. If the step returns the die,
each scope becomes a segment of the program. Any other use of the die adds the guards to the path.
"""

import functools
import gc
import operator as py
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from markovgames.dice import Die
from markovgames.dice.branches import Branch, is_step
from markovgames.dice.pools import FEW_PAIRS
from markovgames.rules.trace.arithmetic import Operator, kind_of
from markovgames.rules.trace.symbols import (
    FACES_INTERACT,
    Recorder,
    Retrace,
    Scope,
    Traced,
    Value,
)
from markovgames.rules.trace.values import is_concrete, is_record, pin, same_entry
from markovgames.spaces.shapes import parts_of

# Those that a die applies to each face as they are. Its division and equality are its own.
FACEWISE = frozenset(
    {py.add, py.sub, py.mul, py.floordiv, py.mod, py.and_, py.or_, py.lt, py.le, py.gt, py.ge}
)
_CERTAIN = Die([0])


class Part(NamedTuple):
    """What one face of a die was mapped to, which holds under the guards of its scope."""

    face: Value
    weight: int
    result: Value
    scope: Scope

    def as_die(self) -> Die:
        return _CERTAIN.with_faces([self.face]).map(lambda _: self.result)


class TracedDie(Traced):
    """A die of which some faces may be equal in some states. The kernel adds those up."""

    __slots__ = ("_faces", "parts", "recorder")
    kind = Die

    def __init__(self, recorder: Recorder, faces: Die, parts: list[Part] | None = None) -> None:
        self.recorder, self._faces, self.parts = recorder, faces, parts

    @property
    def faces(self) -> Die:
        for part in self.parts or ():
            self.recorder.adopt(part.scope)
        return self._faces

    def pin(self) -> Die:
        return self.faces.with_faces([pin(self.recorder, face) for face in self.faces])

    def distinct(self) -> Die:
        """The die with its equal faces added up, under guards that say which those are."""
        rec, faces = self.recorder, self.faces
        found: list[Value] = []
        for face in faces:
            others = () if type(face) is Branch else dict.fromkeys(found)
            same = (o for o in others if type(o) is not Branch and same_entry(rec, o, face))
            found.append(next(same, face))
        return faces.with_faces(found)

    def __iter__(self) -> Iterator[Value]:
        return iter(self.distinct())

    def __len__(self) -> int:
        return len(self.distinct())


DICE = frozenset({Die, TracedDie})


def traced_die(rec: Recorder, faces: Die) -> Die | TracedDie:
    return faces if all(is_concrete(rec, face) for face in faces) else TracedDie(rec, faces)


def mapped(
    rec: Recorder, die: Die | TracedDie, function: Callable[[Value], Value]
) -> Die | TracedDie:
    """`die.map(function)`, for a function that can take symbols."""
    if isinstance(die, Die):
        return _map_faces(rec, die, function)
    # Equal faces need not be added up first, as they give equal results. That fails if they
    # differ in type, if the function has effects, or if it gives steps, which remember each roll.
    faces, mark = die.faces, rec.mark()
    if len(set(map(_types, faces))) == 1 and not _may_interact(rec, function):
        result = _map_faces(rec, faces, function)
        if rec.has_effects_since(mark):
            rec.give_up(FACES_INTERACT, Retrace)
            return result
        if isinstance(result, Die) or Branch not in map(type, result._faces):
            return result
        if result.parts:
            rec.give_up("a die of states is mapped to steps", Retrace)
    return _map_faces(rec, die.distinct(), function)


def _map_faces(rec: Recorder, faces: Die, function: Callable[[Value], Value]) -> Die | TracedDie:
    def unwrapped(face: Value) -> Value:
        result = function(face)
        return result.faces if type(result) is TracedDie else result

    if rec.scope or _may_interact(rec, function):
        return traced_die(rec, faces.map(unwrapped))
    parts = []
    for face, weight in faces.weights.items():
        with Scope(rec) as scope:
            parts.append(Part(face, weight, unwrapped(face), scope))
    results = (part.result for part in parts)
    whole = faces.map(lambda _: next(results))
    guarded = [part.scope for part in parts if part.scope.guards]
    rec.unchecked.update(dict.fromkeys(guarded))
    return TracedDie(rec, whole, parts) if guarded else traced_die(rec, whole)


def _may_interact(rec: Recorder, function: Callable[[Value], Value]) -> bool:
    """Whether one face may affect the next in a way that a scope would not notice."""
    return rec.cautious or _reaches_iterator(function, set())


def _reaches_iterator(value: Value, seen: set[int]) -> bool:
    """Whether a function could use an iterator up, by which one face would affect the next."""
    if id(value) in seen:
        return False
    seen.add(id(value))
    inner: list[Value] = []
    if type(value) is FunctionType:
        inner = [*gc.get_referents(*value.__closure__ or ()), *(value.__defaults__ or ())]
    elif type(value) is functools.partial:
        inner = [value.func, *value.args, *value.keywords.values()]
    elif type(value) is MethodType:
        inner = [value.__func__, value.__self__]
    elif isinstance(value, tuple | list | dict) and len(value) < 100:
        inner = [*(value.values() if isinstance(value, dict) else value)]
    return isinstance(value, Iterator) or any(_reaches_iterator(each, seen) for each in inner)


def _types(face: object) -> object:
    return (type(face), *map(_types, parts_of(face))) if is_record(face) else kind_of(face)


def combined(rec: Recorder, operator: Operator, a: Any, b: Any) -> Value:
    """`operator(a, b)` for two values of which one or both are dice, or NotImplemented."""
    sizes = [len(getattr(each, "faces", each)) if type(each) in DICE else 1 for each in (a, b)]
    if sizes[0] * sizes[1] > FEW_PAIRS:  # such sums come out in another order
        return NotImplemented
    try:
        if type(a) in DICE:
            return mapped(rec, a, lambda face: operator(face, b))
        return mapped(rec, b, lambda face: operator(a, face))
    except Exception:  # a die raises errors of its own
        return NotImplemented


def from_faces(rec: Recorder, faces: Value) -> Value:
    """`Die(faces)` for a list, tuple or dict, or NotImplemented."""
    if type(faces) not in (list, tuple, dict):
        return NotImplemented
    if any(issubclass(kind_of(face), Die) or is_step(face) for face in faces):
        return NotImplemented
    if type(faces) is dict:
        faces = {face: pin(rec, weight) for face, weight in faces.items()}
    return traced_die(rec, Die(faces))
