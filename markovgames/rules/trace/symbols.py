"""Stand-ins for values that depend on the state, and the record of what is done to them."""

import operator
import struct
import sys
from collections.abc import Callable, Hashable
from types import CodeType
from typing import Any, NamedTuple, NoReturn, TypeAlias

from markovgames.rules.trace.operations import LIMIT, MAX_FIELDS, UNEQUAL

# What the rules compute with while they are traced: a stand-in, or an object of the user's, of any
# type, which may hold stand-ins.
Value: TypeAlias = Any
Site = tuple[str, int]  # a file of the user's, and a line in it
TOO_LARGE = "a number needs more than 62 bits"
FACES_INTERACT = "one face of a die affects the others"
MAX_NODES = 2_000_000
MAX_GUARDS = 20_000  # on one path


class Untraceable(BaseException):
    """The rules must run in plain Python. It is no `Exception`, so that they cannot catch it."""

    def __init__(self, reason: str, site: Site | None = None) -> None:
        super().__init__(reason)
        self.reason, self.site = reason, site


class Retrace(Untraceable):
    """A shortcut has proved wrong for these rules. They may yet be traced `cautious`ly."""


class ComparesIdentity(Untraceable):
    """The rules ask whether two equal values are one object, which a packed state cannot tell."""


class NeedsBranch(BaseException):
    """Both arms of a condition were being tried, and one of them needs a guard or has effects."""


class _Wholes(dict[int, int]):
    """The node of each whole constant."""

    def __init__(self, make: Callable[[int], int]) -> None:
        self._make = make

    def __missing__(self, value: int) -> int:
        if not -LIMIT < value < LIMIT:
            raise Untraceable(TOO_LARGE)
        node = self[value] = self._make(int(value))
        return node


class Graph:
    """The expressions of all paths. Equal ones are one *node*, whose number is its register.

    The first nodes are the fields of the state.
    """

    def __init__(self) -> None:
        # By node: an operation and its operands, or None for a field or a constant.
        self.nodes: list[tuple[int, ...] | None] = [None] * MAX_FIELDS
        self.new_constants: list[tuple[int, int]] = []  # registers yet to be set, and their values
        self._numbers: dict[Hashable, int] = {}
        self.wholes = _Wholes(self.raw_constant)

    def node(self, expression: tuple[int, ...]) -> int:
        number = self._numbers.get(expression)
        if number is None:
            number = self._numbers[expression] = len(self.nodes)
            self.nodes.append(expression)
            if number > MAX_NODES:
                raise Untraceable("the rules do too much arithmetic to record")
        return number

    def constant(self, value: Value) -> int:
        return self.raw_constant(bits_of(value)) if type(value) is float else self.wholes[value]

    def raw_constant(self, bits: int) -> int:
        number = self._numbers.get(bits)
        if number is None:
            number = self._numbers[bits] = len(self.nodes)
            self.nodes.append(None)
            self.new_constants.append((number, bits))
        return number


def bits_of(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little", signed=True)


class Traced:
    """A stand-in for a value of the type `kind` that depends on the state."""

    __slots__ = ()
    __hash__ = object.__hash__  # a dict can hold it, though not find an equal one
    kind: Any

    def pin(self) -> Value:
        """The value itself, after guards which ensure that it is so in every state of the path."""
        raise NotImplementedError

    def __bool__(self) -> bool:
        return bool(self.pin())

    def __index__(self) -> int:
        return operator.index(self.pin())

    def __eq__(self, other: object) -> Value:
        return self.pin() == other


class Symbol(Traced):
    """An int, bool or float. It may be known to be another symbol, its `base`, plus a constant."""

    __slots__ = ("base", "kind", "known", "node", "recorder", "value")
    __hash__ = object.__hash__

    def __init__(self, recorder: "Recorder", node: int, value: Value) -> None:
        self.recorder, self.node, self.value, self.kind = recorder, node, value, type(value)
        self.known = False  # whether the guards so far leave it no other value
        self.base: Symbol | None = None

    def pin(self) -> Value:
        symbol = self if self.base is None else self.base
        if not symbol.known:
            self.recorder.guard(symbol)
        return self.value

    def __bool__(self) -> bool:
        if self.kind is not int or settled(self) is not self:
            return bool(self.recorder.truth(self) if self.kind is float else self.pin())
        return bool(self.recorder.record(UNEQUAL, self.value != 0, self, 0).pin())

    def __eq__(self, other: object) -> bool:
        """Only `match` comes here. The rewritten `==` does not branch."""
        return bool(self.recorder.equal(self, other))


def settled(value: Value) -> Value:
    """The number in place of a symbol whose value is known."""
    if type(value) is Symbol and (value.known if value.base is None else value.base.known):
        return value.value
    return value


class Guard(NamedTuple):
    node: int
    value: int  # which it has on this path
    is_bool: bool
    site: Site | None


class Scope:
    """A stretch of a path whose guards hold only for the value that it works out.

    That is right only if it changes nothing that was there before it.
    """

    __slots__ = ("_mark", "_outer", "_recorder", "_results", "guards", "required", "symbols")

    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = recorder
        self.guards: list[Guard] = []
        self.symbols: list[Symbol] = []  # that are guarded
        self.required: list[int] = []

    def __enter__(self) -> "Scope":
        rec = self._recorder
        self._outer = rec.guards, rec.required
        self._results, self._mark = len(rec.results), rec.mark()
        rec.guards, rec.required, rec.scope = self.guards, self.required, self
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        rec = self._recorder
        (rec.guards, rec.required), rec.scope = self._outer, None
        if not self.guards:
            rec.required += self.required
            return
        for symbol in self.symbols:
            symbol.known = False
        while len(rec.results) > self._results:
            rec.results.popitem()
        if issubclass(kind, Exception) if kind else rec.has_effects_since(self._mark):
            rec.give_up(FACES_INTERACT, Retrace)


class Recorder:
    """The record of the path that is being traced. `Runtime` adds the meaning of operations."""

    game: object
    truth: Callable[[Value], Value]
    equal: Callable[[Value, Value], Value]

    def __init__(self, cautious: bool) -> None:
        self.cautious = cautious  # whether to do without scopes, and without copies of tables
        self.failure: Untraceable | None = None  # to be raised once the rules have returned
        self.effects = 0  # how often something may have been changed, by any code
        self.scope: Scope | None = None
        self.unchecked: dict[Scope, None] = {}  # those whose guards the program does not yet have
        self.graph = Graph()
        self.rewritten: set[int] = set()  # the ids of the code objects that call this recorder
        self.guards: list[Guard] = []
        self.required: list[int] = []  # nodes to work out even if nothing uses them
        self.made: list[int] = []  # the ids of the objects made inside scopes, in order,
        self.changed: list[int] = []  # and of those that may have been changed there
        self.trying = 0  # how many conditions have both of their arms being tried
        # By id, the lists and dicts made on this path. Only they may be given symbols to hold.
        self.owned: dict[int, object] = {}
        self.symbolic_keys: set[int] = set()  # the dicts among them that have symbols in keys
        self.clean: dict[int, object] = {}  # by id, large containers that hold no symbol
        self.default_site: Site | None = None
        self._symbols: dict[tuple[int, type], Symbol] = {}
        self.results: dict[Hashable, Value] = {}  # of operations on this path, which often repeat

    def end_path(self) -> None:
        """Forget the path. A symbol that outlives it, in a closure, is from then on a constant."""
        for symbol in self._symbols.values():
            symbol.known = True
        self.guards, self.required, self.made, self.changed = [], [], [], []
        self.trying, self._symbols = 0, {}
        self.results.clear()
        self.unchecked.clear()
        self.owned.clear()
        self.symbolic_keys.clear()

    def symbol(self, node: int, value: Value) -> Symbol:
        key = node, type(value)
        symbol = self._symbols.get(key)
        if symbol is None:
            symbol = self._symbols[key] = Symbol(self, node, value)
            if not -LIMIT < value < LIMIT and (type(value) is int or value - value != 0):
                self.give_up(TOO_LARGE if type(value) is int else "a float is not finite")
                symbol.known = True
        return symbol

    def node_of(self, value: Value) -> int:
        return value.node if type(value) is Symbol else self.graph.constant(value)

    def record(self, operation: int, value: Value, a: Value, b: Value = 0, *c: Value) -> Symbol:
        """The symbol for an operation on symbols and constants that here gives `value`."""
        expression = operation, self.node_of(a), self.node_of(b), *map(self.node_of, c)
        return self.symbol(self.graph.node(expression), value)

    def guard(self, symbol: Symbol) -> None:
        self.require_no_trial()
        if len(self.guards) > MAX_GUARDS:
            self.give_up("one step takes too many branches")
        value = bits_of(symbol.value) if symbol.kind is float else int(symbol.value)
        self.guards.append(Guard(symbol.node, value, symbol.kind is bool, self.site()))
        symbol.known = True
        if self.scope:
            self.scope.symbols.append(symbol)

    def require(self, symbol: Symbol) -> Symbol:
        """Have the kernel work a symbol out even if nothing uses it, so that an overflow shows."""
        self.required.append(symbol.node)
        return symbol

    def adopt(self, scope: Scope) -> None:
        """Make the guards of a scope that has ended hold here."""
        self.required += scope.required
        for symbol, guard in zip(scope.symbols, scope.guards):
            if not symbol.known:
                self.guard(symbol)
                self.guards[-1] = guard  # with the line that it came from

    def changing(self, value: object = None) -> None:
        """Call this before a container is changed or, without one, before any other effect."""
        self.effects += id(value) not in self.owned
        self.note_changed(value)

    def note_made(self, value: object) -> None:
        if self.scope:
            self.made.append(id(value))

    def note_changed(self, value: object) -> None:
        if self.scope:
            self.changed.append(id(value))

    def mark(self) -> tuple[int, int]:
        """This moment, for `has_effects_since`."""
        return len(self.made), len(self.changed)

    def has_effects_since(self, mark: tuple[int, int]) -> bool:
        """Whether scopes have since changed something that was there before."""
        return not set(self.made[mark[0] :]).issuperset(self.changed[mark[1] :])

    def require_no_trial(self) -> None:
        """Call this before anything that the arm of a condition may do only if it is taken."""
        if self.trying:
            raise NeedsBranch

    def site(self) -> Site | None:
        """The user's line that is running."""
        frame: Any = sys._getframe(1)
        while frame is not None:
            code: CodeType = frame.f_code
            if id(code) in self.rewritten:
                return code.co_filename, frame.f_lineno
            frame = frame.f_back
        return self.default_site

    def give_up(self, reason: str, kind: type[Untraceable] = Untraceable) -> None:
        """Refuse, but let the rules finish first: they may have changes of their own to undo."""
        self.failure = self.failure or kind(reason, self.site())

    def refuse(self, reason: str) -> NoReturn:
        raise Untraceable(reason, self.site())

    def own(self, container: Value) -> Value:
        self.owned[id(container)] = container
        self.note_made(container)
        return container
