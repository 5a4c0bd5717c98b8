"""Who decides in a traced `Choice` or `Simultaneous`, and among which actions."""

import operator
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markovgames.programs.program import TRUE, Node
from markovgames.rules.steps import MAX_SEAT
from markovgames.rules.trace import containers
from markovgames.rules.trace.merging import number_kind
from markovgames.rules.trace.operators import any_of, equal, opened, operate, truth
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.tabulating import pinned
from markovgames.rules.trace.values import TRACED, Entries, Items, Symbol, Value, compound


class Action(NamedTuple):
    guard: Node
    name: Value  # as the step has it
    shown: Value  # and as the whole game does, in which the seats may be the other way round
    step: Value
    pair: tuple[int, int] | None = None


def entries_of(run: Paths, mapping: Value) -> Sequence[tuple[Node, Value, Value]]:
    if type(content := containers.content_of(run, mapping)) is Entries:
        return containers.entries_of(run, content)
    if not isinstance(
        mapping := pinned(run, mapping) if type(mapping) in TRACED else mapping, Mapping
    ):
        raise run.untraceable("the actions of a choice are no mapping")
    return [(TRUE, *entry) for entry in mapping.items()]


def seat(run: Paths, player: Value) -> Node:
    if number_kind(player := opened(run, player)) not in (int, bool):
        player = operator.index(pinned(run, player))
    if type(player) is not int or not 0 <= player <= MAX_SEAT:
        for test, limit in ((operator.lt, 0), (operator.gt, MAX_SEAT)):
            run.raise_if(truth(run, operate(run, test, player, limit)), ValueError)
    return run.graph.node_of(player, int)


def actions_of(run: Paths, mapping: Value) -> list[Action]:
    actions = [Action(guard, name, name, step) for guard, name, step in entries_of(run, mapping)]
    run.raise_if(run.graph.negated(any_of(run, [each.guard for each in actions])), ValueError)
    return actions


def as_matrix(run: Paths, actions: list[Action], transposed: bool) -> list[Action]:
    """The pairs of actions of a `Simultaneous`, row by row. None may be missing."""
    graph, sides, cells = run.graph, (_Side(), _Side()), {}
    for action in actions:
        pair = containers.unpacked(run, action.name, 2)[:: -1 if transposed else 1]
        place = sides[0].place(pair[0], action.guard), sides[1].place(pair[1], action.guard)
        if place in cells:
            raise run.untraceable("a pair of actions is given twice")
        cells[place] = action._replace(shown=compound(tuple, pair), pair=place)
    rows, columns = (side.guards(run) for side in sides)
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            given = cells[i, j].guard if (i, j) in cells else 0
            run.raise_if(graph.both(graph.both(row, column), graph.negated(given)), ValueError)
    return [cells[place] for place in sorted(cells)]


class _Side:
    """One player's actions, in the order in which they first appear."""

    def __init__(self) -> None:
        self._places: dict[object, int] = {}
        self._actions: list[tuple[Value, list[Node]]] = []

    def place(self, action: Value, guard: Node) -> int:
        place = self._places.setdefault(_identity(action), len(self._places))
        if place == len(self._actions):
            self._actions.append((action, []))
        self._actions[place][1].append(guard)
        return place

    def guards(self, run: Paths) -> list[Node]:
        """Whether each action is open. Two that are open must differ."""
        graph, guards = run.graph, [any_of(run, each) for _, each in self._actions]
        for later, (action, _) in enumerate(self._actions):
            for earlier, (other, _) in enumerate(self._actions[:later]):
                both = graph.both(guards[earlier], guards[later])
                run.raise_if(graph.both(both, equal(run, action, other)), ValueError)
        return guards


def _identity(value: Value) -> object:
    if type(value) is Items:
        return value.kind, value.guards, *map(_identity, value.items)
    return (Symbol, value.node) if type(value) is Symbol else value
