"""From what the rules return to a `Block`. It is to traced steps what `reader` is to plain ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from markovgames.dice import Die
from markovgames.programs.program import FALSE, TRUE, Block, Edge, Exit, Node, Position, Row
from markovgames.programs.slots import Schema
from markovgames.rules import reader
from markovgames.rules.states import After
from markovgames.rules.steps import BOTH, CHANCE, Choice, Move, Simultaneous
from markovgames.rules.subgames import Subgame
from markovgames.rules.trace import containers, decisions, dice
from markovgames.rules.trace.amounts import Amounts
from markovgames.rules.trace.attributes import get_attribute
from markovgames.rules.trace.exits import slots_for
from markovgames.rules.trace.merging import in_each_case, options_of
from markovgames.rules.trace.operators import truth
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.reaching import reached
from markovgames.rules.trace.signals import SubgameVaries
from markovgames.rules.trace.tabulating import leave_to_python, object_node, pinned
from markovgames.rules.trace.values import (
    MAPPINGS,
    TRACED,
    Box,
    Guarded,
    Items,
    Roll,
    Stream,
    Value,
    all_plain,
    by_parts,
    compound,
    fields_of,
    is_fixed,
    is_object,
)

MOST_POSITIONS = 500_000
HEAVIEST = 2**62  # of a die's weights
_DECISIONS = (Choice, Simultaneous, Subgame)


class _Place(NamedTuple):
    """Where a step is taken: after some rolls in the game's own state, or in one of a subgame."""

    turn: "_Turn | None" = None
    state: object = None
    rolls: tuple[Value, ...] = ()

    def after(self, *rolls: Value) -> "_Place":
        return _Place(self.turn, self.state, self.rolls + rolls)

    def name(self) -> tuple[Value, ...]:
        if self.turn is None:
            return self.rolls
        inner = self.state
        for roll in self.rolls:
            is_plain = type(inner) not in TRACED and type(roll) not in TRACED
            inner = (
                After(inner, roll)
                if is_plain
                else Items(After, (inner, roll), None, ("state", "roll"))
            )
        return self.turn.place.after(inner).name()


@dataclass(eq=False)
class _Turn:
    """One playing of a subgame. Its states must be plain, but its parameters need not be."""

    place: _Place
    game: Value
    player: Node
    then: Sequence[Value]
    positions: dict[object, int] = field(default_factory=dict)
    waiting: list[object] = field(default_factory=list)


class _Edges(NamedTuple):
    edges: tuple[Edge, ...]
    total: Node
    sides: int = 0


class BlockBuilder:
    """Lays out one step. With `plain_subgames`, each subgame is pinned before it is played.

    If it `keeps_order`, the moves are to be listed exactly as plain Python lists them.
    """

    def __init__(
        self, run: Paths, schema: Schema, seats: int, plain_subgames: bool, keeps_order: bool
    ) -> None:
        self._run, self._graph, self._schema = run, run.graph, schema
        self._seats, self._plain_subgames = seats, plain_subgames
        self._keeps_order = keeps_order
        self._amounts = Amounts(run)
        self._positions: list[Position] = []
        self._exits: dict[tuple[Node, ...], int] = {}
        self._shared: dict[object, tuple[_Edges, object]] = {}  # with the step, to keep it
        self._named_positions = 0  # those that are named after their place, and so cannot be shared
        self._has_subgame = False
        self._nobody = self._graph.constant(CHANCE)

    def block(self, step: Value) -> Block:
        self._position(_Place(), step)
        positions, exits = reached(self._graph, self._positions, len(self._exits))
        for position in positions if self._keeps_order and self._graph.unordered else ():
            for row in position.rows:
                self._graph.require_order(row.guard, *(edge.guard for edge in row.edges))
        ways_out = tuple(map(Exit, exits, self._exits))
        failed, assumed = self._run.all_failures(), self._run.assumed
        return Block(failed, positions, ways_out, has_subgame=self._has_subgame, assumed=assumed)

    def _new_position(self, place: _Place) -> int:
        if len(self._positions) >= MOST_POSITIONS:
            raise self._run.untraceable("one step has too many positions")
        graph, name = self._graph, place.name()
        if all_plain(name):
            node = graph.constant(graph.objects.add(name))
        else:
            node = object_node(self._run, compound(tuple, name))
        self._positions.append(Position(node, self._nobody, (), FALSE))
        return len(self._positions) - 1

    def _position(self, place: _Place, step: Value) -> int:
        self._named_positions += 1
        number = self._new_position(place)
        self._fill(number, TRUE, place, step)
        return number

    def _fill(self, number: int, guard: Node, place: _Place, step: Value) -> None:
        """Give a position the rows of a step, which it has where the guard is true."""
        graph = self._graph
        for case, option in dice.cases_of(self._run, step):
            if level := self._run.under(case, partial(self._level, place, option), None):
                (player, rows), old, case = level, self._positions[number], graph.both(guard, case)
                if case != TRUE:
                    player = graph.select(case, player, old.player) if old.rows else player
                    rows = [Row(graph.both(case, row[0]), *row[1:]) for row in rows]
                self._positions[number] = Position(old.name, player, (*old.rows, *rows), FALSE)

    def _level(self, place: _Place, step: Value) -> tuple[Node, list[Row]]:
        """Who decides, and the rows."""
        run, kind = self._run, step.kind if type(step) is Items else type(step)
        if kind not in _DECISIONS or kind is Subgame:
            edges = self._played(place, step) if kind is Subgame else self._edges(place, step)
            return self._nobody, [Row(TRUE, FALSE, edges.edges, edges.total, None, edges.sides)]
        actions = decisions.actions_of(run, get_attribute(run, step, "actions"))
        if kind is Choice:
            seat = decisions.seat(run, get_attribute(run, step, "player"))
            player = self._seated(place.turn, seat)
        else:
            seats = [run.pin(self._seated(place.turn, each)) for each in (FALSE, TRUE)]
            if sorted(seats) != [0, 1]:
                raise run.untraceable("only the seats 0 and 1 can play a Simultaneous")
            player = self._graph.constant(BOTH)
            actions = decisions.as_matrix(run, actions, transposed=seats[0] == 1)
        rows: list[Row] = []
        for action in actions:
            rows += run.under(action.guard, partial(self._rows, place, action), ())
        return player, rows

    def _rows(self, place: _Place, action: decisions.Action) -> list[Row]:
        """An action has a row for each form that its step may take."""
        run, rows, name = self._run, [], object_node(self._run, action.shown)
        for case, step in dice.cases_of(run, action.step):
            if edges := run.under(case, partial(self._action, place, action.name, step), None):
                guard = self._graph.both(action.guard, case)
                rows.append(Row(guard, name, edges.edges, edges.total, action.pair, edges.sides))
        return rows

    def _seated(self, turn: _Turn | None, player: Node) -> Node:
        """The seat in the whole game of a subgame's player."""
        graph = self._graph
        while turn is not None:
            self._run.raise_if(graph.less(TRUE, player), ValueError)
            if player != FALSE:
                following = graph.add(turn.player, TRUE)
                seats = graph.constant(2 if turn.place.turn else self._seats)
                following = graph.select(graph.less(following, seats), following, FALSE)
                player = graph.select(player, following, turn.player)
            else:
                player = turn.player
            turn = turn.place.turn
        return player

    def _action(self, place: _Place, name: Value, step: Value) -> _Edges:
        if shared := self._shared.get(_sharing_key(place, step)):
            return shared[0]
        place = place.after(name)
        if (step.kind if type(step) is Items else type(step)) in _DECISIONS:
            return self._certain(self._position(place, step), self._amounts.zero)
        return self._edges(place, step)

    def _certain(self, target: int, duration: object) -> _Edges:
        one = self._amounts.one
        return _Edges((Edge(TRUE, one, duration, (), target),), one.value)  # type: ignore[arg-type]

    def _edges(self, place: _Place, step: Value) -> _Edges:
        """The edges of a step in which nobody decides."""
        if shared := self._shared.get(key := _sharing_key(place, step)):
            return shared[0]
        run, positions = self._run, self._named_positions
        facts, run.facts = run.facts, set()
        try:
            edges, failed = run.attempt(partial(self._read, place, step))
        finally:
            run.facts = facts
        holds_anywhere = not failed and (run.last_guarded < 0 or type(step) not in TRACED)
        if self._named_positions == positions and holds_anywhere and is_fixed(step):
            self._shared[key] = edges, step
        return edges

    def _read(self, place: _Place, step: Value) -> _Edges:
        if type(step) is Roll or isinstance(step, Die):
            return self._rolled(place, step)
        if type(step) is Items and step.kind is Move:
            edges = self._moved(place.after(0), TRUE, step)
            return _Edges(tuple(edges), self._amounts.total(edges))
        if type(step) in TRACED:
            return self._listed(place, self._outcomes(step))
        outcomes = leave_to_python(self._run, _outcomes_of, [step])
        return self._listed(place, [(TRUE, each) for each in outcomes])

    def _outcomes(self, step: Value) -> Guarded:
        run = self._run
        if type(step) is Box and step.kind in MAPPINGS:
            return [
                (guard, compound(tuple, pair)) for guard, *pair in decisions.entries_of(run, step)
            ]
        is_list = type(step) is Items and step.kind is tuple and any(map(dice.goes_on, step.items))
        is_range = type(step) is Stream and step.maker and step.maker.function is range
        if is_list or (type(step) in (Box, Stream) and not is_range):
            return containers.items_of(run, step)
        return [
            (TRUE, step if type(step) is Items and step.kind is Move else Items(tuple, (step, 1)))
        ]

    def _listed(self, place: _Place, outcomes: Guarded) -> _Edges:
        """The edges for pairs of a next state and a chance, or for `Move`s."""
        run, graph, edges = self._run, self._graph, []

        def add(guard: Node, position: Value, outcome: Value) -> None:
            for case, option in options_of(outcome):
                here = graph.both(guard, case)
                edges.extend(run.under(here, partial(read, here, position, option), ()))

        def read(guard: Node, position: Value, outcome: Value) -> list[Edge]:
            if (move := by_parts(outcome)) and move.kind is Move:
                return self._moved(place.after(position), guard, move)
            if type(outcome) in TRACED and by_parts(outcome) is None and not dice.goes_on(outcome):
                outcome = pinned(run, outcome)
                return read(guard, position, outcome)
            return self._weighted(
                place.after(position), guard, *containers.unpacked(run, outcome, 2)
            )

        guards = [guard for guard, _ in outcomes]
        may_go_on = any(
            _may_go_on(each) for _, each in outcomes
        )  # and is then named by its position
        positions = containers.positions_of(run, guards) if may_go_on else [None] * len(guards)
        for (guard, outcome), position in zip(outcomes, positions):
            add(guard, position, outcome)
        return _Edges(tuple(edges), self._amounts.total(edges))

    def _rolled(self, place: _Place, die: Die | Roll) -> _Edges:
        faces, edges = dice.faces_of(die), []
        may_repeat = type(die) is Roll and not die.distinct
        sides = math.lcm(*(face.chance.denominator for face in faces)) if may_repeat else 0
        if sides >= HEAVIEST:
            if self._keeps_order:
                raise self._run.untraceable("a die's weights are too large")
            sides = 0  # equal faces stay apart, which changes no value
        names = [face.rolls for face in faces if face.rolls]
        by_position = type(die) is not Roll and len(set(names)) < len(names)
        for position, (guard, chance, outcome, rolls) in enumerate(faces):
            after = place.after(*((position,) if by_position else rolls))
            weight = 0 if rolls else int(chance * sides)
            read = partial(self._weighted, after, guard, outcome, chance, weight)
            edges += self._run.under(guard, read, ())
        return _Edges(tuple(edges), self._amounts.one.value, sides)

    def _weighted(
        self, place: _Place, guard: Node, target: Value, chance: Value, weight: int = 0
    ) -> list[Edge]:
        """The edges that a pair stands for, as in `reader.weighted_move`."""
        edges: list[Edge] = []
        for case, option in dice.cases_of(self._run, target):
            move = by_parts(option) if dice.goes_on(option) else None
            if move and move.kind is Move and type(move.items[1]) is int and move.items[1] == 1:
                move = Items(Move, (move.items[0], chance, *move.items[2:]), None, move.names)
            elif move and move.kind is Move and type(move.items[1]) in TRACED:
                raise self._run.untraceable("a move with a chance of its own is given another")
            else:
                move = Items(Move, (option, chance, int(not dice.goes_on(option))), None, ())
            read = partial(self._moved, place, self._graph.both(guard, case), move, weight)
            edges += self._run.under(case, read, ())
        return edges

    def _moved(self, place: _Place, guard: Node, move: Items, weight: int = 0) -> list[Edge]:
        run, graph, amounts = self._run, self._graph, self._amounts
        target, probability, time, *paid = move.items
        chance, possible = amounts.chance(probability)
        duration = amounts.zero if place.turn else amounts.duration(time)
        rewards = tuple(zip((move.names or ())[3:], map(amounts.of, paid)))

        def edges() -> list[Edge]:
            found = []
            for case, option in _grouped(run, target):
                if (
                    number := run.under(case, partial(self._target, place, option), None)
                ) is not None:
                    here = graph.both(graph.both(guard, possible), case)
                    found.append(Edge(here, chance, duration, rewards, number, weight))
            return found

        return run.under(possible, edges, [])

    def _target(self, place: _Place, target: Value) -> int:
        if dice.goes_on(target):
            return self._position(place, target)
        if (turn := place.turn) is None:
            slots = slots_for(self._run, self._schema, target)
            return ~self._exits.setdefault(slots, len(self._exits))
        if type(target) in TRACED:
            raise SubgameVaries
        if (number := turn.positions.get(target)) is None:
            number = turn.positions[target] = self._new_position(_Place(turn, target))
            turn.waiting.append(target)
        return number

    def _played(self, place: _Place, step: Value) -> _Edges:
        """Lay out all of a subgame, and give the edges to its start."""
        run, self._has_subgame = self._run, True
        parts = (
            fields_of(step)
            if type(step) is Items
            else {n: getattr(step, n) for n in ("game", "player", "then")}
        )
        game = pinned(run, parts["game"]) if self._plain_subgames else parts["game"]
        then = containers.all_items(run, parts["then"])
        turn = _Turn(place, game, decisions.seat(run, parts["player"]), then)
        if type(start := get_attribute(run, game, "start")) in TRACED and type(start) is not Box:
            raise SubgameVaries
        opening = self._edges(_Place(turn), start if dice.goes_on(start) else Move(start))
        for state in turn.waiting:  # which grows
            self._play_from(turn, state)
        return opening

    def _play_from(self, turn: _Turn, state: object) -> None:
        run, graph, number = self._run, self._graph, turn.positions[state]
        over = truth(run, run.call(get_attribute(run, turn.game, "is_over"), (state,), {}))

        def end() -> None:
            self._fill(number, over, turn.place.after(state), _following(run, turn.then, state))

        def go_on() -> None:
            if over != FALSE and not run.active:
                raise run.untraceable("no state is known to get here")
            step = run.call(get_attribute(run, turn.game, "step"), (state,), {})
            self._fill(number, graph.negated(over), _Place(turn, state), step)

        run.branch(over, end, go_on, lambda *_: None)


def _grouped(run: Paths, target: Value) -> Guarded:
    """The options of what a move leads to. If all are states they stay one value."""
    options = list(dice.cases_of(run, target))
    if len(options) > 1 and not any(dice.goes_on(option) for _, option in options):
        return [(TRUE, target)]
    return options


def _may_go_on(outcome: Value) -> bool:
    parts = by_parts(outcome)
    if not (parts and parts.items):
        return True
    return any(dice.goes_on(each) or is_object(each) for _, each in options_of(parts.items[0]))


def _outcomes_of(step: object) -> tuple[object, ...]:
    return _Plain(reader.outcomes_of(step))


class _Plain(tuple[object, ...]):
    """Outcomes that stay as they are, though there may be lists among them."""


def _sharing_key(place: _Place, step: Value) -> object:
    """Steps with one key have the same edges. A subgame's equal states are one state."""
    is_state = place.turn and isinstance(step, tuple | int | str) and reader.is_hashable(step)
    return place.turn, (step,) if is_state else id(step)


def _following(run: Paths, then: Sequence[Value], result: Value) -> Value:
    """As `Subgame.following`."""

    def passed_on(value: Value) -> Value:
        is_roll = type(value) is Roll or isinstance(value, Die)
        if not then:
            is_step = is_roll or dice.goes_on(value)
            return (
                value
                if is_step
                else Items(Move, (value, 1, 1), None, ("state", "probability", "duration"))
            )
        if is_roll or (value.kind if type(value) is Items else type(value)) is Subgame:
            return _following(
                run, then[1:], run.call(get_attribute(run, value, "map"), then[:1], {})
            )
        if dice.goes_on(value):
            raise run.untraceable("a subgame is mapped to a step, and then mapped again")
        return _following(run, then[1:], run.call(then[0], (value,), {}))

    return in_each_case(run, list(dice.cases_of(run, result)), passed_on)
