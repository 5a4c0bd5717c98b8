"""Following both sides of a branch, and merging what they did.

The rules are run once for many states. Where a condition depends on the state, each side runs in
turn, its changes are undone, and afterwards every changed variable holds one value or the other
according to the condition. So branches add up, and do not multiply.

A few *sample* states show what really happens. A side that no sample takes is still traced, but
if that goes wrong it is left out, and the block is marked as `failed` for the states that take it.
"""

import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import CellType
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.programs.tables import FAILED
from markovgames.progress import Progress
from markovgames.rules.trace.effects import Effects
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.signals import OutOfWork, Raised, Site, Split, Untraceable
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
MOST_WORK = 10_000_000  # for one block. A unit is about two microseconds


class Lookup(NamedTuple):
    path: list[Node]  # it holds on any path that implies this one
    failed: Node
    node: Node
    kind: type


class _Side(NamedTuple):
    result: Value
    changes: Changes
    failed: Node


_NOTHING = _Side(None, {}, FALSE)


class Paths:
    """Where in the rules the tracing of one block stands."""

    # The interpreter, which is built on this class, provides these.
    call: Callable[[Value, Sequence[Value], Mapping[str, Value]], Value]
    items_of: Callable[[Value], Guarded]
    operate_on_dice: Callable[[Callable[[Value, Value], Value], Value, Value], Value]
    merge_contents: Callable[[Box, Node, Value, Value], Value]

    def __init__(self, graph: Graph, effects: Effects, progress: Progress) -> None:
        self.graph, self.effects = graph, effects
        self.lookups: dict[Hashable, list[Lookup]] = {}  # by function and key
        self.last_guarded = -1  # the `work` when a look-up was last made only for some states
        self.path: list[Node] = []  # the conditions of the branches that have been entered
        self.facts: set[Node] = set()  # guards that they make true
        self.active = graph.lanes(TRUE)  # a bit for each sample that gets here
        self.failed: Node = FALSE  # for a state that enters the innermost branch
        self.failed_anywhere: set[Node] = set()  # guards that count whatever branch is taken
        self.assumed: Node = TRUE  # what `pin` has taken for granted
        self.certain: set[Node] = set()  # guards that this makes true on every path
        self.site: Site | None = None
        self.work, self.most_work = 0, MOST_WORK  # the limit is lower within a helper
        self.allowed = math.inf  # by the caller, who may allow more another time
        self.is_one_of_many = False  # whether the game has so many blocks that each should be small
        self.width, self.calls_with_the_state = graph.width, 0
        self._progress, self._shown = progress, 0
        self.clock = 0
        self._results: dict[Hashable, tuple[Value, Node, list[Node], Sequence[Value]]] = {}
        self.reads: Changes | None = None  # while wanted: what is read of things that can change
        self._old_values: Changes = {}  # of what has changed in the innermost branch
        self._since = 0  # when that began

    def untraceable(self, reason: str) -> Untraceable:
        return Untraceable(reason, self.site)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self._shown + 20_000:
            self._shown = self.work
            self._progress.update(0)
        if self.work > self.allowed:
            raise OutOfWork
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

    def with_reads(self, action: Callable[[], T]) -> tuple[T, Changes]:
        """An action's result, and what it read of older things that can change."""
        outer, self.reads, self.clock = self.reads, {}, self.clock + 1
        began = self.clock
        try:
            result = action()
            return result, {key: old for key, old in self.reads.items() if key[0].born < began}
        finally:
            self.reads = None if outer is None else outer | self.reads

    def has_changed(self, reads: Changes) -> bool:
        return any(self.read(*key) is not old for key, old in reads.items())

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

    def all_failures(self) -> Node:
        """Where the block does not hold, once it has been traced. Look-ups are made only where
        all is as `assumed`, also by a helper that was then left to a table."""
        guards = [*sorted(self.failed_anywhere), self.graph.negated(self.assumed)]
        return functools.reduce(self.graph.either, guards, self.failed)

    def fail_if(self, guard: Node) -> None:
        """Leave the states in which the guard is true to another block."""
        if self.decided(guard) is not False:
            self.failed = self.graph.either(self.failed, guard)

    def pin_guard(self, guard: Node) -> bool:
        self.graph.require_order(guard)
        return bool(self.pin(guard, is_guard=True))

    def pin(self, node: Node, is_guard: bool = False) -> int:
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
        value = values.pop()
        holds = (
            graph.equal(node, graph.constant(value))
            if not is_guard
            else node
            if value
            else graph.negated(node)
        )
        self.fail_if(graph.negated(holds))
        self.assumed = graph.both(self.assumed, graph.either(graph.negated(here), holds))
        if here == TRUE:
            self._note_certain(holds)
        return value

    def _note_certain(self, guard: Node) -> None:
        graph, waiting = self.graph, [guard]
        while waiting:
            if (guard := waiting.pop()) not in self.certain:
                self.certain.add(guard)
                own, opposite = graph.nodes[guard], graph.nodes[graph.negated(guard)]
                waiting += own.operands if own.op is Op.AND else ()
                waiting += map(graph.negated, opposite.operands) if opposite.op is Op.OR else ()

    def implies(self, path: Sequence[Node]) -> bool:
        """Whether every state that gets here meets these conditions."""
        return all(each in self.path or each in self.certain for each in path)

    def raise_if(self, guard: Node, kind: type[BaseException]) -> None:
        """Python raises such an error where the guard is true."""
        if guard == FALSE:
            return
        if guard == TRUE or (self.graph.lanes(guard) & self.active and self.pin_guard(guard)):
            raise Raised(kind)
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
        opposite = self.graph.negated(condition)
        yes, no = self._side(condition, if_true), self._side(opposite, if_false)
        if yes and no:
            self._join(condition, yes, no)
            return merge(condition, yes.result, no.result)
        if (only := yes or no) is None:
            raise self.untraceable("no state is known to get here")
        self.fail_if(opposite if yes else condition)
        return self._adopt(only)

    def under(self, guard: Node, action: Callable[[], Value], otherwise: Value = UNSET) -> Value:
        """Run an action only where the guard is true. Its result is of no use elsewhere, and is
        `otherwise` if no state is known to have one."""
        if guard == TRUE or (known := self.decided(guard)):
            return action()
        if known is None and (side := self._side(guard, action)):
            self._join(guard, side, _NOTHING)
            return side.result
        self.fail_if(guard)
        return otherwise

    def _join(self, condition: Node, yes: _Side, no: _Side) -> None:
        if yes.failed or no.failed:
            self.fail_if(self.graph.select_guard(condition, yes.failed, no.failed))
        for holder, name in yes.changes | no.changes:
            old = holder.variables.get(name, UNSET)
            a, b = yes.changes.get((holder, name), old), no.changes.get((holder, name), old)
            if type(holder) is Box:
                self.write(holder, name, self.merge_contents(holder, condition, a, b))
            else:
                self.write(holder, name, a if a is b else Merged(condition, a, b))

    def _side(self, condition: Node, action: Callable[[], Value]) -> _Side | None:
        """None if tracing it went wrong, and no sample takes it."""
        self.spend(6)
        active, facts = self.active, self.facts
        self.active = taking = active and active & self.graph.lanes(condition)
        op, operands, _ = self.graph.nodes[condition]
        self.facts = {*facts, condition, *operands} if op is Op.AND else {*facts, condition}
        self.path.append(condition)
        try:
            side = self._undone(action)
        except (Untraceable, RecursionError):
            if taking:
                raise
            return None
        finally:
            self.active, self.facts = active, facts
            self.path.pop()
        if type(side.result) is not Raised:
            return side
        if not taking:
            return None
        self.pin_guard(condition)  # an error cannot be merged, so all states must take this side
        raise Raised(self._adopt(side).kind)

    def _adopt(self, side: _Side) -> Value:
        for (holder, name), value in side.changes.items():
            self.write(holder, name, value)
        if side.failed:
            self.fail_if(side.failed)
        return side.result

    def _undone(self, action: Callable[[], Value]) -> _Side:
        """Run an action, and undo what it did to anything older. Its result may be a `Raised`."""
        outer, changes = (self._old_values, self._since, self.failed), Changes()
        self.clock += 1
        self._old_values, self._since, self.failed = {}, self.clock, FALSE
        try:
            return _Side(action(), changes, self.failed)
        except Raised as raised:
            return _Side(Raised(raised.kind), changes, self.failed)
        finally:
            for (holder, name), old in self._old_values.items():
                changes[holder, name], holder.variables[name] = holder.variables[name], old
            self._old_values, self._since, self.failed = outer

    def in_any_order(self, guards: Sequence[Node]) -> list[Node]:
        """The guards of items whose order will not matter. Within a loop over a set it does, as
        they may be of what its earlier rounds have gathered."""
        graph = self.graph
        if graph.unordered.isdisjoint(guards):
            return list(guards)
        graph.require_order(*self.path)
        return [
            graph.node(Op.MAX, each, FALSE) if each in graph.unordered else each for each in guards
        ]

    def remembered(self, name: Hashable, given: Sequence[Value], action: Callable[[], T]) -> T:
        """The result of an action that depends on the given values alone. It is traced once."""
        key = name, *(each if type(each) is int else (id(each),) for each in given)
        if known := self._results.get(key):
            result, failed, path, _ = known
            if path == self.path[: len(path)] and not self.graph.lanes(failed) & self.active:
                self.fail_if(failed)
                self.last_guarded = self.work if path else self.last_guarded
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
        side = self._undone(action)
        if pure and any(type(holder) is not Stream for holder, _ in side.changes):
            raise self.untraceable("a generator or a die's function changes a variable")
        if type(result := self._adopt(side)) is Raised:
            raise Raised(result.kind)
        return result, side.failed


def _contents(cell: CellType) -> Value:
    try:
        return cell.cell_contents
    except ValueError:
        return UNSET
