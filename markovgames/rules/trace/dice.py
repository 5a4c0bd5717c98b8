"""Dice whose faces depend on the state."""

import operator
from collections.abc import Callable, Iterator
from fractions import Fraction

from markovgames.dice import Die, is_foreign_die, pools
from markovgames.dice.branches import Branch, is_step
from markovgames.programs.program import TRUE, Node
from markovgames.rules.trace.arithmetic import Operator
from markovgames.rules.trace.containers import content_of, count_of, items_of
from markovgames.rules.trace.merging import number_kind, options_of
from markovgames.rules.trace.operators import equal, operate
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.tabulating import leave_to_python, pinned, plain_function, quick
from markovgames.rules.trace.values import (
    MAPPINGS,
    TRACED,
    Box,
    Entries,
    Face,
    Items,
    Roll,
    Stream,
    Value,
    all_plain,
    is_object,
)


@quick
def _is_outcome(value: object) -> bool:
    """Whether a value can only be a state or a face, and never a die or more of a step."""
    return type(value).__hash__ is not None and not (
        value is None or isinstance(value, Die) or is_step(value) or is_foreign_die(value)
    )


def cases_of(run: Paths, value: Value) -> Iterator[tuple[Node, Value]]:
    """The options of a value that may be a step. An object that is one is pinned."""
    for guard, option in options_of(value):
        if is_object(content_of(run, option)):
            option = run.under(guard, lambda one=option: _pinned_if_step(run, one), option)  # type: ignore[misc]
        yield guard, option


def _pinned_if_step(run: Paths, value: Value) -> Value:
    is_outcome = type(value) is not Box and leave_to_python(run, _is_outcome, [value], kind=bool)
    if is_outcome is not False and not run.active:
        run.fail_if(run.graph.negated(run.graph.node_of(is_outcome, bool)))
    elif not pinned(run, is_outcome):
        return pinned(run, value)
    return value


def goes_on(value: Value) -> bool:
    """Whether what stands in the place of a next state is more of the step."""
    kind = type(value)
    if kind is Items:
        return value.names is not None
    if kind is Box:
        return value.kind is list or value.kind in MAPPINGS
    if kind is Roll:
        return any(face.rolls for face in value.faces)
    if kind in TRACED or kind is int or kind is tuple:
        return False
    return any(type(each) is Branch for each in value) if isinstance(value, Die) else is_step(value)


def faces_of(die: Die | Roll) -> list[Face]:
    if isinstance(die, Roll):
        return die.faces
    return [
        Face(TRUE, chance, *((face.step, face.rolls) if type(face) is Branch else (face,)))
        for face, chance in zip(die.outcomes, die.probabilities)
    ]


def map_die(run: Paths, die: Value, function: Value) -> Value:
    """`die.map(function)`."""
    if type(die) is not Roll and (real := plain_function(run, function)):
        return leave_to_python(run, Die.map, (die, real))
    return _mapped(run, die, lambda outcome: run.call(function, (outcome,), {}))


def _mapped(run: Paths, die: Value, function: Callable[[Value], Value]) -> Die | Roll:
    may_repeat = type(die) is Roll and not die.distinct
    if may_repeat and len({number_kind(face.outcome) for face in die.faces} - {None}) > 1:
        return _mapped(run, _with_distinct_faces(run, die), function)  # as 1 and True are one face
    faces: list[Face] = []
    for face in faces_of(die):
        if face.rolls:
            raise run.untraceable("a die of moves or choices is mapped again")

        def apply(face: Face = face) -> list[Face]:
            return _spread(run, face, function(face.outcome))

        faces += run.under(
            face.guard, (lambda: run.attempt(apply, True)[0]) if may_repeat else apply, []
        )
    if may_repeat and any(face.rolls for face in faces):  # each roll names its own `After`
        return _mapped(run, _with_distinct_faces(run, die), function)
    if all(
        face.guard == TRUE and not face.rolls and type(face.outcome) not in TRACED for face in faces
    ):
        return leave_to_python(run, _plain_die, [tuple(faces)])
    return Roll(faces)


def _plain_die(faces: tuple[Face, ...]) -> Die:
    chances: dict[object, Fraction] = {}
    for face in faces:
        chances[face.outcome] = chances.get(face.outcome, 0) + face.chance
    return Die(chances)


def _spread(run: Paths, rolled: Face, result: Value) -> list[Face]:
    """The faces that take the place of one, given what it was mapped to."""
    faces = []
    for case, option in cases_of(run, result):
        guard = run.graph.both(rolled.guard, case)
        if type(option) is Roll or isinstance(option, Die) or is_foreign_die(option):
            faces += [
                Face(
                    run.graph.both(guard, face.guard),
                    rolled.chance * face.chance,
                    face.outcome,
                    face.rolls and (rolled.outcome, *face.rolls),
                )
                for face in faces_of(option if isinstance(option, Roll | Die) else Die(option))
            ]
        elif type(option) is Stream or (type(option) not in TRACED and type(option) is Branch):
            raise run.untraceable("a die's function gives something unusual")
        else:
            faces.append(Face(guard, rolled.chance, option, (rolled.outcome,) * goes_on(option)))
    return faces


def _with_distinct_faces(run: Paths, die: Roll) -> Roll:
    """Which faces are there, and which are equal, is pinned."""
    faces: list[Face] = []
    for face in [each for each in die.faces if run.pin_guard(each.guard)]:
        for place, other in enumerate(faces):
            if run.pin_guard(equal(run, face.outcome, other.outcome)):
                faces[place] = other._replace(chance=other.chance + face.chance)
                break
        else:
            faces.append(face._replace(guard=TRUE))
    return Roll(faces, distinct=True)


def operate_on_dice(run: Paths, function: Operator, a: Value, b: Value) -> Value:
    """An operator of which one operand or both are dice."""
    if function in (
        operator.matmul,
        operator.truediv,
        pools.divide,
        operator.lshift,
        operator.rshift,
    ):
        return NotImplemented
    first, second = (type(each) is Roll or type(each) is Die for each in (a, b))
    other = b if first else a
    if not (first and second) and number_kind(other) is None:
        return NotImplemented
    if first:
        result = _mapped(run, a, lambda x: operate(run, function, x, b))
    else:
        result = _mapped(run, b, lambda y: operate(run, function, a, y))
    if function in (operator.add, operator.sub) and first != second and type(result) is Roll:
        die = a if first else b
        whole = {number_kind(each) for each in (other, *(f.outcome for f in faces_of(die)))} == {
            int
        }
        result.distinct = whole and (type(die) is Die or die.distinct)
    return result


def make_die(run: Paths, faces: Value) -> Value:
    """`Die(faces)`, if they are all there and their weights are plain."""
    content = content_of(run, faces)
    if type(content) is Entries:
        pairs = [(guard, key) for guard, key, _ in content.entries]
        weights = [weight for _, _, weight in content.entries]
        if any(
            run.pin_guard(equal(run, a[1], b[1])) for i, a in enumerate(pairs) for b in pairs[:i]
        ):
            return NotImplemented
    elif (type(content) is Items and content.kind is not set) or type(faces) is Stream:
        pairs = items_of(run, faces)
        weights = [1] * len(pairs)
    else:
        return NotImplemented
    if not all_plain(weights):
        return NotImplemented
    run.pin(run.graph.node_of(count_of(run, [guard for guard, _ in pairs]), int))
    shares = {k: weights[k] for k, (guard, _) in enumerate(pairs) if run.pin_guard(guard)}
    die = _mapped(run, leave_to_python(run, Die, [shares]), lambda k: pairs[k][1])
    if goes_on(die):
        raise run.untraceable("a die is made of moves or choices")
    return die
