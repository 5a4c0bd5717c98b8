"""How to make the real value again from the nodes that a traced value consists of."""

import copy
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from types import CellType, FunctionType
from typing import TypeAlias

from markovgames.dice import Die
from markovgames.dice.branches import Branch
from markovgames.errors import show
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.programs.records import assemble
from markovgames.rules.trace.merging import settled
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.values import (
    TRACED,
    UNSET,
    Box,
    Cases,
    Closure,
    Entries,
    Items,
    Partial,
    Roll,
    Stream,
    Symbol,
    Value,
)

Key: TypeAlias = Sequence[int]  # a value for each leaf
Builder: TypeAlias = Callable[[Key], Value]


class Template:
    """Describes values by their *leaves*, the nodes in them. Values that are described alike have
    the same `signature`, and so can share a table.

    If `copying`, a list, dict or set that a leaf stands for is copied for each use.
    """

    def __init__(self, run: Paths, copying: bool = False) -> None:
        self._run, self._copying = run, copying
        self.leaves: list[Symbol] = []
        self.boxes: list[Box] = []  # that the values hold or are
        self._guard: Node = TRUE  # of the item that is being described
        self._words: list[Value] = []  # a plain value stands in a list
        self._functions: dict[Closure, list[FunctionType]] = {}

    def signature(self) -> Hashable:
        number = self._run.graph.objects.number
        return tuple(number(*word) if type(word) is list else word for word in self._words)

    def text(self) -> str:
        """The values, with {} for each leaf."""
        return (
            " ".join(_spelled(word) for word in self._words).replace("( ", "(").replace(" )", ")")
        )

    def of(self, value: Value) -> Builder:
        if type(value) not in TRACED:
            self._words.append([value, True])
            return lambda key: value
        return self._described(value)

    def of_each(self, values: Sequence[Value], label: Hashable = "") -> Builder:
        self._words += label, "("
        parts = [self.of(each) for each in values]
        self._words.append(")")
        return lambda key: [part(key) for part in parts]

    def _described(self, value: Value) -> Builder:
        return _DESCRIBERS[type(value)](self, value)

    def _leaf(self, symbol: Symbol) -> Builder:
        graph, place = self._run.graph, len(self.leaves)
        node = graph.select(self._guard, symbol.node, FALSE)  # one key for all absent items
        self.leaves.append(Symbol(node, symbol.kind))
        self._words.append(symbol.kind)
        read = graph.objects.reader(symbol.kind)
        if self._copying and symbol.kind is object:
            return lambda key: _copy_if_mutable(read(key[place]))
        return lambda key: read(key[place])

    def _guarded(self, pairs: Sequence[tuple[Node, Value]], label: Hashable) -> Builder:
        """Builds the list of the items that are there."""
        outer, graph, parts = self._guard, self._run.graph, []
        self._words += label, "("
        for guard, item in pairs:
            graph.require_order(guard)
            present = self.of(graph.value(guard, bool))
            self._guard = graph.both(outer, guard)
            parts.append((present, self.of(item)))
            self._guard = outer
        self._words.append(")")
        return lambda key: [part(key) for present, part in parts if present(key)]

    def _items(self, value: Items) -> Builder:
        kind, names = value.kind, value.names
        label = kind.__name__, id(kind), names
        if value.guards:
            parts = self._guarded(value.guarded(), label)
        else:
            parts = self.of_each(value.items, label)
        if names:
            return lambda key: kind(**dict(zip(names, parts(key))))
        if kind is slice:
            return lambda key: slice(*parts(key))
        if kind in (tuple, list, set):
            return lambda key: kind(parts(key))
        return lambda key: assemble(kind, parts(key))

    def _box(self, box: Box) -> Builder:
        if box in self.boxes:
            raise self._run.untraceable("one list, dict or set is passed on twice")
        self.boxes.append(box)
        content = self._run.read(box, "content")
        if type(content) is Entries:
            kind: Value = functools.partial(defaultdict, box.factory) if box.factory else box.kind
            pairs = [(guard, Items(tuple, (k, v))) for guard, k, v in content.entries]
            entries = self._guarded(pairs, (box.kind.__name__, box.factory))
            return lambda key: kind(dict(entries(key)))
        if type(content) is Symbol and content.kind is frozenset:
            members = self.of_each([content], "set")
            return lambda key: set(*members(key))
        if type(content) in TRACED:
            return self._described(content)
        self._words.append([content, False])
        return lambda key: copy.copy(content) if self._copying else content

    def _cases(self, value: Cases) -> Builder:
        options = self._guarded(value.options, "one of")
        return lambda key: options(key)[0]

    def _stream(self, stream: Stream) -> Builder:
        if stream.maker:
            make = self._partial(stream.maker)
            return lambda key: make(key)()
        items = self._guarded(self._run.take(stream)(), "iter")
        return lambda key: iter(items(key))

    def _roll(self, roll: Roll) -> Builder:
        pairs = [
            (face.guard, Items(tuple, (Items(tuple, face.rolls), face.outcome, face.chance)))
            for face in roll.faces
        ]
        faces = self._guarded(pairs, "Die")

        def build(key: Key) -> Die:
            chances: dict[object, object] = defaultdict(int)
            for rolls, outcome, chance in faces(key):
                chances[Branch(rolls, outcome) if rolls else outcome] += chance
            return Die(chances)

        return build

    def _partial(self, value: Partial) -> Builder:
        names, count = tuple(value.keywords), 1 + len(value.arguments)
        parts = self.of_each([value.function, *value.arguments, *value.keywords.values()], names)

        def build(key: Key) -> object:
            built = parts(key)
            return functools.partial(*built[:count], **dict(zip(names, built[count:])))

        return build

    def _closure(self, closure: Closure) -> Builder:
        """The real function, with copies of the variables that it uses."""
        if closure in self._functions:  # it calls itself
            latest = self._functions[closure]
            self._words.append((closure.definition.code.co_name, closure.definition))
            return lambda key: latest[0]
        code, space = closure.definition.code, closure.frame.function.__globals__
        if closure.definition.rebinds:
            raise self._run.untraceable("a function that uses `nonlocal` is passed on")
        latest = self._functions[closure] = []
        names = tuple(closure.keyword_defaults)
        defaults = self.of_each(closure.defaults, (code.co_name, closure.definition, id(space)))
        keyword_defaults = self.of_each(list(closure.keyword_defaults.values()))
        variables = self.of_each([self._free(closure, name) for name in code.co_freevars])

        def build(key: Key) -> FunctionType:
            cells = tuple(CellType() for _ in code.co_freevars)
            latest[:] = [function := FunctionType(code, space, None, tuple(defaults(key)), cells)]
            function.__kwdefaults__ = dict(zip(names, keyword_defaults(key)))
            for cell, value in zip(cells, variables(key)):
                if value is not UNSET:
                    cell.cell_contents = value
            return function

        return build

    def _free(self, closure: Closure, name: str) -> Value:
        return settled(self._run, self._run.look_up(closure.frame, name))


_DESCRIBERS: dict[type, Callable[[Template, Value], Builder]] = {
    Symbol: Template._leaf,
    Items: Template._items,
    Box: Template._box,
    Cases: Template._cases,
    Stream: Template._stream,
    Roll: Template._roll,
    Partial: Template._partial,
    Closure: Template._closure,
}


def _copy_if_mutable(value: object) -> object:
    return copy.copy(value) if type(value).__hash__ is None else value


def _spelled(word: object) -> str:
    if isinstance(word, type):
        return "{}"
    if type(word) is list:
        text = getattr(word[0], "__name__", None) if callable(word[0]) else None
        return (text or show(word[0], 40)).replace("{", "{{").replace("}", "}}")
    return str(word[0] if word else "") if type(word) is tuple else str(word)
