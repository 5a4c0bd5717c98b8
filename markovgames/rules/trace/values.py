"""What stands for a Python value that depends on the state, or that the rules may change.

Any other value is *plain*: it is the very object that Python would have. A plain tuple never
holds one of these, so one look at the type tells the two apart.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from markovgames.programs.program import TRUE, Node
from markovgames.programs.records import assemble, has_parts, parts_of, record_fields
from markovgames.rules.steps import Move
from markovgames.rules.trace.source import Definition

Value: TypeAlias = Any  # plain, or one of the classes below
Guarded: TypeAlias = list[tuple[Node, Value]]  # items, each there only if its guard is true

MAPPINGS = (dict, Counter, defaultdict)
CONTAINERS = frozenset({list, set, deque, *MAPPINGS})
UNSET = object()  # the value of a variable that has none


@dataclass(eq=False, slots=True)
class Symbol:
    """The value of a node. Its `kind` is int, bool, float, or object for any other."""

    node: Node
    kind: type


@dataclass(eq=False, slots=True)
class Items:
    """A tuple, a record or a step, by its parts. Or what is in a list, or was added to a set."""

    kind: type
    items: tuple[Value, ...]
    guards: tuple[Node, ...] | None = None  # None if all the items are there
    names: tuple[str, ...] | None = None  # of a step: the arguments of its class

    def guarded(self) -> Guarded:
        return list(zip(self.guards or (TRUE,) * len(self.items), self.items))

    @classmethod
    def of(cls, kind: type, pairs: Guarded) -> "Items":
        guards = tuple(guard for guard, _ in pairs)
        certain = guards.count(TRUE) == len(guards)
        return cls(kind, tuple(item for _, item in pairs), None if certain else guards)


@dataclass(eq=False, slots=True)
class Entries:
    """What was put into a dict, in order: guards, keys and values. Keys may be equal."""

    entries: tuple[tuple[Node, Value, Value], ...]


@dataclass(eq=False, slots=True)
class Cases:
    """One of several values that are too unlike to merge. Exactly one of the guards is true."""

    options: Guarded


@dataclass(eq=False, slots=True)
class Merged:
    """A variable's value after a branch. It is worked out only if it is read."""

    condition: Node
    if_true: Value
    if_false: Value
    value: Value = UNSET


@dataclass(eq=False, slots=True)
class Holder:
    """Something that the rules may change. `Paths` makes the changes, so as to undo them."""

    variables: dict[str, Value]
    born: int  # by the clock of `Paths`


@dataclass(eq=False, slots=True)
class Box(Holder):
    """A list, dict or set that the step has made. Its variable "content" is an `Items`, an
    `Entries`, a `Symbol`, or a plain container that is never changed."""

    kind: type
    factory: Callable[[], object] | None = None  # of a defaultdict
    copied: bool = False  # whether something holds a copy, which would miss a change


@dataclass(eq=False, slots=True)
class Stream(Holder):
    """A generator or another iterator or, if it has no variable "used", a view or a range."""

    produce: Callable[[], Guarded]
    maker: "Partial | None" = None  # of a view or a range: the call that gives the real one


@dataclass(eq=False, slots=True)
class Frame(Holder):
    """The variables of one call, or of one comprehension."""

    names: frozenset[str]
    parent: "Frame | None"
    function: Any  # the plain function that is being called, or in which this one was defined
    definition: Definition


@dataclass(eq=False, slots=True)
class Closure:
    """A function that the step has defined."""

    definition: Definition
    frame: Frame
    defaults: tuple[Value, ...]
    keyword_defaults: dict[str, Value]


@dataclass(eq=False, slots=True)
class Partial:
    """A function with its first arguments, such as a method with its receiver."""

    function: Value
    arguments: tuple[Value, ...]
    keywords: dict[str, Value]


class Face(NamedTuple):
    guard: Node
    chance: Fraction
    outcome: Value
    rolls: tuple[Value, ...] = ()  # if the outcome is more of the step: how the dice fell


@dataclass(eq=False, slots=True)
class Roll:
    """A die whose faces depend on the state. Unless they are `distinct`, some may be equal."""

    faces: list[Face]
    distinct: bool = False


TRACED = frozenset({Symbol, Items, Entries, Cases, Merged, Box, Stream, Closure, Partial, Roll})


def all_plain(values: Iterable[Value]) -> bool:
    return TRACED.isdisjoint(map(type, values))


def is_object(value: Value) -> bool:
    return type(value) is Symbol and value.kind is object


def compound(kind: type, parts: Sequence[Value]) -> Value:
    """The tuple or record with these parts."""
    return assemble(kind, parts) if all_plain(parts) else Items(kind, tuple(parts))


def by_parts(value: Value) -> Items | None:
    """A tuple, record or `Move` as `Items`, even if it is plain. None for anything else."""
    kind = type(value)
    if kind is Items:
        return value
    if kind is Move:
        parts = (value.state, value.probability, value.duration, *value.rewards.values())
        return Items(Move, parts, None, ("state", "probability", "duration", *value.rewards))
    return Items(kind, tuple(parts_of(value))) if has_parts(kind) else None


def fields_of(record: Items) -> dict[str, Value]:
    return dict(zip(record.names or record_fields(record.kind) or (), record.items))


def is_fixed(value: Value) -> bool:
    """Whether nothing can change the value, or what it does."""
    kind = type(value)
    if kind is Items:
        return all(map(is_fixed, value.items))
    if kind is Cases:
        return all(is_fixed(option) for _, option in value.options)
    if kind is Roll:
        return all(is_fixed(face.outcome) for face in value.faces)
    return kind is Symbol or kind not in TRACED
