"""Tracing one state: the guards that it passes, and the instructions that write its rows."""

import contextlib
import math
from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import count, repeat
from typing import TYPE_CHECKING, NamedTuple

from markovgames.chains.choices import CHANCE
from markovgames.chains.validation import ROUND_OFF
from markovgames.dice import Die
from markovgames.dice.branches import Branch, Step
from markovgames.errors import printable, show
from markovgames.numbers.reading import nearest_float
from markovgames.rules.blame import users_frame
from markovgames.rules.states import After, State
from markovgames.rules.steps import (
    Choice,
    Move,
    Nested,
    checked_player,
    goes_on,
    moves_of,
    outcomes_of,
)
from markovgames.rules.trace import operations as op
from markovgames.rules.trace.arithmetic import Ratio
from markovgames.rules.trace.labels import Action, Labels, Varying
from markovgames.rules.trace.rolls import Part, TracedDie
from markovgames.rules.trace.runtime import Runtime
from markovgames.rules.trace.symbols import (
    ComparesIdentity,
    Guard,
    Retrace,
    Scope,
    Symbol,
    Traced,
    Untraceable,
    Value,
    settled,
)
from markovgames.rules.trace.values import is_concrete, is_record, same_entry
from markovgames.spaces.plain import Stop
from markovgames.spaces.shapes import (
    Constant,
    Shape,
    assemble,
    build,
    family_of,
    parts_of,
    record_fields,
)

if TYPE_CHECKING:
    from markovgames.rules.game import Game

Instruction = tuple[int, ...]  # an operation and the nodes that it reads


class Segment(NamedTuple):
    """The edges for one face of a die, and the guards under which they hold."""

    guards: list[Guard]
    required: list[int]  # as in the `Recorder`
    output: list["Instruction | Segment"]


class Path(NamedTuple):
    shape: int
    guards: list[Guard]
    required: list[int]
    output: list[Instruction | Segment]
    player: int  # or CHANCE or ENDING


class Shapes:
    """Numbers the shapes of states, and their families."""

    def __init__(self, run: Runtime) -> None:
        self._run = run
        self.shapes: list[Shape] = []
        self.families: dict[Hashable, int] = {}
        self.family: list[int] = []  # by shape
        self.lengths = array("q")  # by shape: its number of fields, the family's included
        self._numbers: dict[Shape, int] = {}

    def split(self, state: State) -> tuple[int, list[Value]]:
        """The number of a state's shape, and its fields: that of its family, and its slots."""
        fields: list[Value] = [0]
        shape = self.describe(state, fields)
        number = self._numbers.get(shape)
        if number is None:
            if len(fields) > op.MAX_FIELDS:
                self._run.refuse(f"a state holds more than {op.MAX_FIELDS - 1} numbers")
            number = self._numbers[shape] = len(self.shapes)
            family = family_of(build(shape, repeat(0)), [])
            self.shapes.append(shape)
            self.family.append(self.families.setdefault(family, len(self.families)))
            self.lengths.append(len(fields))
        fields[0] = self.family[number]
        return number, fields

    def describe(self, value: Value, slots: list[Value]) -> Shape:
        """The shape of a value. Its slots, which may be symbols, are added to `slots`."""
        kind = type(value)
        if kind is int or kind is bool or (kind is Symbol and value.kind is not float):
            slots.append(value)
            return value.kind if kind is Symbol else kind
        if kind is str or value is None:
            return value
        if kind is tuple or record_fields(kind):
            shape: list[Shape] = [kind]
            for part in value if isinstance(value, tuple) else parts_of(value):
                if type(part) is int or (type(part) is Symbol and part.kind is int):
                    slots.append(part)  # as above, without the cost of a call
                    shape.append(int)
                else:
                    shape.append(self.describe(part, slots))
            return tuple(shape)
        constant = Constant.of(value := self._run.pin(value))
        if constant is None:
            self._run.refuse(f"a state holds {show(value, 40)}, which cannot be packed")
        if constant.whole is not None:
            slots.append(constant.whole)
        return constant


def with_symbols(shape: Shape, slots: Iterator[Value], run: Runtime, nodes: Iterator[int]) -> State:
    """As `shapes.build`, with the symbol of a field in each slot."""
    if shape is int or shape is bool:
        return run.symbol(next(nodes), shape(next(slots)))
    if type(shape) is tuple:
        return assemble(shape[0], [with_symbols(part, slots, run, nodes) for part in shape[1:]])
    if type(shape) is Constant and shape.whole is not None:
        next(nodes)
    return build(shape, slots)


class Tracer:
    """Traces a game's rules, a state at a time."""

    def __init__(self, game: "Game", stop: Stop, cautious: bool) -> None:
        self.game, self.stop = game, stop
        self.run = Runtime(game, cautious)
        self.shapes, self.labels = Shapes(self.run), Labels()
        self.chances_vary = False  # whether any path leaves it open if its rows sum to 1
        self._output: list[Instruction | Segment] = []
        self._shape = 0  # of the state that is being traced

    def trace(self, state: State) -> Path:
        """Raises `Untraceable` for whatever goes wrong: plain Python then has the last word."""
        run, self._output = self.run, []
        try:
            player = self._step(self._stand_in(state))
            for scope in () if type(state) is After else list(run.unchecked):
                run.adopt(scope)  # in another state, its die might fail
            if run.failure:
                raise run.failure
            return Path(self._shape, run.guards, run.required, self._output, player)
        except Exception as error:
            frame, text = users_frame(error), printable(f"{type(error).__name__}: {error}")
            site = (frame.filename, frame.lineno or 0) if frame else run.default_site
            raise run.failure or Untraceable(
                f"tracing the rules raised {text[:200]}", site
            ) from None
        finally:
            run.end_path()

    def refuse_identity(self, rule: Callable[[State], Value], state: State) -> None:
        """Raise `ComparesIdentity` if a rule could tell this state from an equal copy."""
        with contextlib.suppress(Exception, Untraceable):  # it will be asked in plain Python
            self._ask(rule, self._stand_in(state))
        failure, self.run.failure = self.run.failure, None
        self.run.end_path()
        if isinstance(failure, ComparesIdentity):
            raise failure

    def _stand_in(self, state: State) -> State:
        """The state with a symbol in each slot. Its shape becomes the current one."""
        self._shape, fields = self.shapes.split(state)
        state = with_symbols(self.shapes.shapes[self._shape], iter(fields[1:]), self.run, count(1))
        # It is a copy even if it has no slots, so the rules must run rewritten for `is` to show.
        return self.run.own(state) if is_record(state) and parts_of(state) else state

    def _ask(self, rule: Callable[[State], Value], state: State) -> Value:
        if code := getattr(rule, "__code__", None):
            self.run.default_site = code.co_filename, code.co_firstlineno
        return self.run.call(rule, state)

    def _step(self, state: State) -> int:
        if type(state) is After:
            result = self._rest_of_step(state)
        elif self._ask(self.game.is_over, state) or (self.stop and self._ask(self.stop, state)):
            self._end_row(None)
            return op.ENDING
        else:
            result = self._ask(self.game.step, state)
        if not isinstance(result, Choice):
            self._write(state, result, {})
            self._end_row(None)
            return CHANCE
        player = checked_player(Choice(self.run.pin(result.player), result.actions))
        for action, outcomes in result.actions.items():
            self._write(After(state, action), outcomes, {})
            self._end_row(action)
        return player

    def _rest_of_step(self, after: After) -> Value:
        """As `steps.rest_of_step`, with guards to tell which `After` this is."""
        levels: list[State] = [after]
        while type(levels[-1]) is After:
            levels.append(levels[-1].state)
        state = levels.pop()
        result = self._ask(self.game.step, state)
        while state is not after:
            nested: Nested = {}
            if isinstance(result, Choice):
                level = levels[-1]
                action = next(a for a in result.actions if same_entry(self.run, a, level.roll))
                self._moves(level, self._rolled(result.actions[action], levels[-2:-1]), nested)
            else:
                self._moves(state, self._rolled(result, levels[-1:]), nested)
            state, result = next(
                (level, rest)
                for level in reversed(levels)
                for key, rest in nested.items()
                if same_entry(self.run, key, level)
            )
            del levels[[level is state for level in levels].index(True) :]
        return result

    def _rolled(self, outcomes: Value, levels: list[After]) -> Value:
        """Of a die with parts, only the part that leads to the level, if one is given."""
        if not (levels and type(outcomes) is TracedDie and outcomes.parts):
            return outcomes
        part = next(p for p in outcomes.parts if same_entry(self.run, p.face, levels[0].roll))
        self.run.adopt(part.scope)
        return part.as_die()

    def _moves(self, state: State, outcomes: Value, nested: Nested) -> list[Move]:
        """One move for each outcome, or for each face of a `TracedDie` even if some are equal."""
        if isinstance(outcomes, Choice):
            nested[state] = outcomes
            return [Move(state, 1, 0)]
        if type(outcomes) is TracedDie:
            outcomes = outcomes.faces
        return moves_of(state, [self._readable(each) for each in outcomes_of(outcomes)], nested)

    def _readable(self, outcome: Value) -> Value:
        """An outcome without those symbols that `moves_of` would look at."""
        is_move = isinstance(outcome, Move)
        target = outcome.state if is_move else outcome[0]
        inner = target.step if type(target) is Branch else target
        if isinstance(inner, Move):
            if isinstance(inner.probability, Traced):
                self.run.changing()
                inner.probability = inner.probability.pin()
            inner = inner.state
        if type(inner) is TracedDie:
            self.run.refuse("a die stands in the place of a state")
        return outcome

    def _write(self, state: State, outcomes: Value, nested: Nested) -> None:
        """Write the edges of one row."""
        if type(outcomes) is TracedDie and outcomes.parts:
            return self._write_parts(state, outcomes.parts)
        if type(outcomes) is TracedDie:
            common = math.gcd(*outcomes.faces.weights.values())
            weights = [weight // common for weight in outcomes.faces.weights.values()]
            if sum(weights) < op.LIMIT:
                self._write_faces(state, outcomes.faces, weights, sum(weights))
                return self._close_die(sum(weights))
            outcomes = outcomes.distinct()
        if not isinstance(outcomes, Step | Traced | Die | dict | list | tuple):
            outcomes = outcomes_of(outcomes)  # a generator is read only once
        plain = isinstance(outcomes, Die | dict) or (
            isinstance(outcomes, list | tuple)
            and not any(isinstance(each, Move) for each in outcomes)
        )
        for move in self._moves(state, outcomes, nested):
            self._write_move(move, plain)

    def _write_parts(self, state: State, parts: list[Part]) -> None:
        """Write a die of which each face that has guards of its own is a segment."""
        total = sum(part.weight for part in parts)
        for part in parts:
            if not part.scope.guards:
                self._write_part(state, part, total)
                continue
            outer, self._output = self._output, []
            with Scope(self.run) as scope:
                self.run.adopt(part.scope)
                self._write_part(state, part, total)
            outer.append(Segment(scope.guards, scope.required, self._output))
            self._output = outer
            self.run.unchecked.pop(part.scope, None)
        self._close_die(total)

    def _write_part(self, state: State, part: Part, total: int) -> None:
        die = part.as_die()
        common = math.gcd(*die.weights.values())
        divisor = sum(die.weights.values()) // common
        steps = [face for face in die if goes_on(face)]
        # Steps that a die does not tell apart are named by their places in the whole die.
        named = {face.rolls for face in steps if type(face) is Branch}
        if total * divisor >= op.LIMIT or len(named) < len(steps):
            raise Retrace("a die cannot be written face by face")
        self._output.append((op.PART, self.run.graph.wholes[divisor]))
        weights = [part.weight * weight // common for weight in die.weights.values()]
        self._write_faces(state, die, weights, total * divisor)

    def _write_faces(self, state: State, die: Die, weights: Sequence[int], total: int) -> None:
        moves = self._moves(state, die, {}) if any(map(goes_on, die)) else []
        for position, (face, weight) in enumerate(zip(die, weights)):
            if moves and goes_on(face):
                moves[position].probability = Fraction(weight, total)
                self._write_move(moves[position], False)
            else:
                self._output.append((op.FACE, self._state(face), self.run.graph.wholes[weight]))

    def _close_die(self, total: int) -> None:
        label = self.labels.add({"probability": Varying.RATIO}, 2, Die)
        wholes = self.run.graph.wholes
        self._output.append((op.CLOSE_DIE, wholes[label], wholes[total]))

    def _write_move(self, move: Move, plain: bool) -> None:
        """`plain` is whether the rules gave a pair and no `Move`."""
        numbers = {"probability": settled(move.probability)}
        if not (plain and type(move.duration) is int and move.duration == 1 and not move.rewards):
            numbers |= {"duration": move.duration, **move.rewards}
            self.labels.names |= dict.fromkeys(numbers)
        chance = numbers["probability"]
        if not isinstance(chance, Traced):
            if self._is_possible(chance):
                self._output.append((op.EDGE, self._state(move.state), self._label(numbers)))
            return
        self.chances_vary = True
        skip = op.SKIP_FLOAT_ZERO if chance.kind is float else op.SKIP_ZERO
        tested = self.run.node_of(chance.top if type(chance) is Ratio else chance)
        self._output.append((skip, tested, self._state(move.state), self._label(numbers)))

    def _is_possible(self, chance: Value) -> bool:
        nearest = nearest_float(chance)
        if nearest < 0 and (nearest < -ROUND_OFF or not isinstance(chance, float)):
            self.run.refuse("a probability is negative")
        return not nearest <= 0

    def _state(self, state: State) -> int:
        shape, fields = self.shapes.split(state)
        graph, kept = self.run.graph, shape == self._shape
        changes: list[int] = []
        for j, value in enumerate(fields):
            if type(value) is not Symbol:
                if j or not kept:
                    changes += j, graph.wholes[value], op.BIAS
            elif value.base is not None and abs(amount := value.value - value.base.value) < op.BIAS:
                changes += j, value.base.node, op.BIAS + amount
            elif value.node != j or not kept:
                changes += j, value.node, op.BIAS
        return graph.node((op.STATE, shape, len(changes) // 3, *changes))

    def _label(self, numbers: dict[str, Value]) -> int:
        template, varying = {}, []
        for name, number in numbers.items():
            if type(number := settled(number)) is Symbol:
                varying.append(number)
                number = Varying.FLOAT if number.kind is float else Varying.WHOLE
            elif type(number) is Ratio:
                varying += number.bottom, number.top
                number = Varying.RATIO
            template[name] = number
        key = tuple((name, type(number), number) for name, number in template.items())
        return self._extended(self.labels.add(template, len(varying), key), varying)

    def _extended(self, label: int, numbers: Sequence[Value]) -> int:
        node = self.run.graph.constant(label)
        for number in numbers:
            node = self.run.graph.node((op.LABEL, node, self.run.node_of(number)))
        return node

    def _end_row(self, action: Value) -> None:
        slots: list[Value] = []
        shape = action if is_concrete(self.run, action) else self.shapes.describe(action, slots)
        if slots or action is None:
            label = self.labels.add(Action(shape, len(slots)), len(slots), (Action, shape))
        else:
            label = self.labels.add(Action(self.run.pin(action), 0), 0)
        self._output.append((op.ROW, self._extended(label, slots)))
