"""Following both sides of a branch, and merging what they did.

The rules are run once for many states. Where a condition depends on the state, each side runs in
turn, its changes are undone, and afterwards every changed variable holds one value or the other
according to the condition. So branches add up, and do not multiply.

A few *sample* states show what really happens. A side that no sample takes is still traced, but
if that goes wrong it is left out, and the block is marked as `failed` for the states that take it.
"""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import CellType
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.programs.tables import FAILED
from markovgames.rules.trace.effects import Effects
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.signals import Raised, Site, Split, Untraceable
from markovgames.rules.trace.values import (
    UNSET,
    Box,
    Frame,
    Guarded,
    Holder,
    Merged,
    Stream,
    Value,
    is_fixed,
)

T = TypeVar("T")
Changes: TypeAlias = dict[tuple[Holder, str], Value]
MOST_WORK = 20_000_000  # for one block. A unit is about a microsecond


class Lookup(NamedTuple):
    path: list[Node]  # it holds on any path that begins so
    failed: Node
    node: Node
    kind: type


class _Side(NamedTuple):
    result: Value
    changes: Changes
    failed: Node


class Paths:
    """Where in the rules the tracing of one block stands."""

    # The interpreter, which is built on this class, provides these.
    call: Callable[[Value, Sequence[Value], Mapping[str, Value]], Value]
    items_of: Callable[[Value], Guarded]
    operate_on_dice: Callable[[Callable[[Value, Value], Value], Value, Value], Value]
    merge_contents: Callable[[Box, Node, Value, Value], Value]

    def __init__(self, graph: Graph, effects: Effects) -> None:
        self.graph, self.effects = graph, effects
        self.lookups: dict[Hashable, list[Lookup]] = {}  # by function and key
        self.last_guarded = -1  # the `work` when a look-up was last made only for some states
        self.path: list[Node] = []  # the conditions of the branches that have been entered
        self.facts: set[Node] = set()  # guards that they make true
        self.active = graph.lanes(TRUE)  # a bit for each sample that gets here
        self.failed: Node = FALSE  # for a state that enters the innermost branch
        self.assumed: Node = TRUE  # what `pin` has taken for granted
        self.site: Site | None = None
        self.work, self.most_work = 0, MOST_WORK
        self.clock = 0
        self._results: dict[Hashable, tuple[Value, Node, list[Node], Sequence[Value]]] = {}
        self.reads: Changes | None = None  # while wanted: what is read of things that can change
        self._old_values: Changes = {}  # of what has changed in the innermost branch
        self._since = 0  # when that began

    def untraceable(self, reason: str) -> Untraceable:
        return Untraceable(reason, self.site)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self.most_work:
            raise self.untraceable("the rules take too many steps")

    def guard_since(self, depth: int = 0) -> Node:
        """Whether a state gets here, given that it got `depth` branches deep."""
        return functools.reduce(self.graph.both, self.path[depth:], TRUE)

    def decided(self, guard: Node) -> bool | None:
        """The guard's value here, if it is the same in every state that gets here."""
        if guard <= TRUE:
            return guard == TRUE
        if guard in self.facts:
            return True
        return False if self.graph.negated(guard) in self.facts else None

    def active_samples(self, node: Node) -> list[int]:
        """The node's value in each sample that gets here."""
        values = self.graph.samples(node)
        if self.active == self.graph.lanes(TRUE):
            return values.tolist()
        flags = np.frombuffer(self.active.to_bytes(len(values) // 8 + 1, "little"), np.uint8)
        return values[np.unpackbits(flags, count=len(values), bitorder="little") == 1].tolist()

    def write(self, holder: Holder, name: str, value: Value) -> None:
        if holder.born < self._since:
            self._old_values.setdefault((holder, name), holder.variables.get(name, UNSET))
        holder.variables[name] = value

    def read(self, holder: Holder, name: str) -> Value:
        value = holder.variables.get(name, UNSET)
        if self.reads is not None:
            self.reads[holder, name] = value
        return value

    def look_up(self, frame: Frame, name: str) -> Value:
        """What a name stands for in a frame, which may be `Merged` or `UNSET`."""
        owner: Frame | None = frame
        while owner is not None:
            if name in owner.names:
                return self.read(owner, name)
            owner = owner.parent
        function = frame.function
        if name in function.__code__.co_freevars:
            cell = function.__closure__[function.__code__.co_freevars.index(name)]
            return _contents(cell)
        found = function.__globals__.get(name, UNSET)
        return function.__builtins__.get(name, UNSET) if found is UNSET else found

    def take(self, stream: Stream) -> Callable[[], Guarded]:
        """What gives the items of a stream. An iterator can be taken only once."""
        if "used" in stream.variables:
            if stream.variables["used"] is not False:
                raise self.untraceable("an iterator is used more than once")
            self.write(stream, "used", True)
        return stream.produce

    def fail_if(self, guard: Node) -> None:
        """Leave the states in which the guard is true to another block."""
        if self.decided(guard) is not False:
            self.failed = self.graph.either(self.failed, guard)

    def pin(self, node: Node) -> int:
        """The node's value, which the block may then take for granted.

        Raises:
            Split: If the samples differ in it.
        """
        graph = self.graph
        if (value := graph.known_value(node)) is not None:
            return value
        values = set(self.active_samples(node))
        if not values:
            raise self.untraceable("no state is known to get here")
        here = self.guard_since()
        if len(values) > 1:
            raise Split(graph.select(here, node, graph.constant(FAILED)), self.site)
        holds = graph.equal(node, graph.constant(value := values.pop()))
        self.fail_if(graph.negated(holds))
        self.assumed = graph.both(self.assumed, graph.either(graph.negated(here), holds))
        return value

    def raise_if(self, guard: Node, error: Exception) -> None:
        """Python raises this error where the guard is true."""
        if guard == TRUE or (self.graph.lanes(guard) & self.active and self.pin(guard)):
            raise Raised(error)
        self.fail_if(guard)

    def branch(
        self,
        condition: Node,
        if_true: Callable[[], T],
        if_false: Callable[[], T],
        merge: Callable[[Node, T, T], T],
    ) -> T:
        """Run both sides, and merge their changes and their results."""
        if (known := self.decided(condition)) is not None:
            return if_true() if known else if_false()
        self.spend(8)
        graph = self.graph
        yes, no = self._side(condition, if_true), self._side(graph.negated(condition), if_false)
        if yes is None or no is None:
            if (only := yes or no) is None:
                raise self.untraceable("no state is known to get here")
            self.fail_if(condition if yes is None else graph.negated(condition))
            return self._adopt(only)
        self.fail_if(graph.select_guard(condition, yes.failed, no.failed))
        for holder, name in yes.changes | no.changes:
            old = holder.variables.get(name, UNSET)
            a, b = yes.changes.get((holder, name), old), no.changes.get((holder, name), old)
            if type(holder) is Box:
                self.write(holder, name, self.merge_contents(holder, condition, a, b))
            else:
                self.write(holder, name, a if a is b else Merged(condition, a, b))
        return merge(condition, yes.result, no.result)

    def under(self, guard: Node, action: Callable[[], Value], otherwise: Value = UNSET) -> Value:
        """Run an action only where the guard is true. Its result is of no use elsewhere, and is
        `otherwise` if no state is known to have one."""
        if guard == TRUE:
            return action()
        return self.branch(guard, action, lambda: otherwise, lambda _, result, __: result)

    def _side(self, condition: Node, action: Callable[[], Value]) -> _Side | None:
        """None if tracing it went wrong, and no sample takes it."""
        active, facts, changes = self.active, self.facts, {}
        self.active = taking = active & self.graph.lanes(condition) if active else 0
        self.facts = facts | self._implied_by(condition)
        self.path.append(condition)
        try:
            with self.undone(changes):
                return _Side(action(), changes, self.failed)
        except (Untraceable, RecursionError):
            if taking:
                raise
            return None
        except Raised as raised:
            if not taking:
                return None
            error = raised
        finally:
            self.active, self.facts = active, facts
            self.path.pop()
        self.pin(condition)  # an error cannot be merged, so all states must take this side
        self._adopt(_Side(None, changes, self._undone_failed))
        raise error

    def _implied_by(self, condition: Node) -> set[Node]:
        op, operands, _ = self.graph.nodes[condition]
        return {condition, *operands} if op is Op.AND else {condition}

    def _adopt(self, side: _Side) -> Value:
        for (holder, name), value in side.changes.items():
            self.write(holder, name, value)
        self.fail_if(side.failed)
        return side.result

    @contextlib.contextmanager
    def undone(self, changes: Changes) -> Iterator[None]:
        """Undo what the block does to anything older than it, and put the new values in
        `changes`. Inside, `failed` starts afresh."""
        outer = self._old_values, self._since, self.failed
        self.clock += 1
        self._old_values, self._since, self.failed = {}, self.clock, FALSE
        try:
            yield
        finally:
            for (holder, name), old in self._old_values.items():
                changes[holder, name], holder.variables[name] = holder.variables[name], old
            self._undone_failed = self.failed
            self._old_values, self._since, self.failed = outer

    def remembered(self, name: Hashable, given: Sequence[Value], action: Callable[[], T]) -> T:
        """The result of an action that depends on the given values alone. It is traced once."""
        key = name, *(each if type(each) is int else (id(each),) for each in given)
        if known := self._results.get(key):
            result, failed, path, _ = known
            if path == self.path[: len(path)] and not self.graph.lanes(failed) & self.active:
                self.fail_if(failed)
                return result
        began, facts, self.facts = self.work, self.facts, set()
        try:
            result, failed = self.attempt(action)
        finally:
            self.facts = facts
        if is_fixed(result):
            self._results[key] = result, failed, self.path * (self.last_guarded >= began), given
        return result

    def attempt(self, action: Callable[[], T], pure: bool = False) -> tuple[T, Node]:
        """An action's result, and where it fails. If it cannot be traced it leaves no changes.
        A `pure` one must make none to anything older."""
        changes: Changes = {}
        try:
            with self.undone(changes):
                result = action()
        except Raised:
            self._adopt(_Side(None, changes, self._undone_failed))
            raise
        if pure and any(type(holder) is not Stream for holder, _ in changes):
            raise self.untraceable("a generator or a die's function changes a variable")
        failed = self._undone_failed
        return self._adopt(_Side(result, changes, failed)), failed


def _contents(cell: CellType) -> Value:
    try:
        return cell.cell_contents
    except ValueError:
        return UNSET
