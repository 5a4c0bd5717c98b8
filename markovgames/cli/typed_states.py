"""States as they are typed on the command line. The text is parsed, and never run."""

import ast
import dataclasses
import enum
import sys
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from markovgames.chains.chain import State
from markovgames.errors import MarkovGamesError, show
from markovgames.rules.game import Game, prepare
from markovgames.rules.states import After, is_hashable
from markovgames.rules.steps import Choice, Rules

MAX_STATE_TEXT = 10_000
FIRST_STATES = 100
_UNREADABLE = (ValueError, SyntaxError, TypeError, KeyError, MemoryError, RecursionError)


def read_state(text: str, example: State = None, module: str = "") -> State:
    """The state that is written so, or else the text itself.

    Args:
        text: A number, quoted text, or a tuple of such, with or without brackets. Where states
            have named fields, also `Name(hero=2, ogre=3)`, or `ogre=3` for the example with
            that field changed.
        example: A state of the same game, whose classes the text may name or leave out.
        module: Where the game is defined, for the classes of its other states.

    >>> read_state("40, 18"), read_state("'7'"), read_state("come out")
    ((40, 18), '7', 'come out')
    """
    if len(text) > MAX_STATE_TEXT:
        return text
    candidates = [*getattr(sys.modules.get(module), "__dict__", {}).values(), *_classes(example)]
    classes = {each.__name__: each for each in [After, *candidates] if _is_state_class(each)}
    state: State
    try:
        if text.partition("=")[0].strip() in fields_of(example):
            state = _changed(example, text, classes)
        else:
            node = ast.parse(text.strip(), mode="eval").body
            state = text if isinstance(node, ast.Name) else _value(node, classes)
        state = _shaped_like(example, state)
    except _UNREADABLE:
        return text
    return state if state is not None and is_hashable(state) else text


def read_start(text: str, game: Game, own_start: State) -> State:
    """A start for rules, which may be any state, whether play reaches it or not.

    Where the game's own start is text, "4" may be the text or the number. The first states that
    play reaches settle that.
    """
    module = type(game).__module__
    state = read_state(text, own_start, module)
    if not isinstance(own_start, str) or isinstance(state, str):
        return state
    seen = _first_states(game, own_start)
    kinds = tuple if isinstance(state, tuple) else type(state)
    alike = [each for each in seen if isinstance(each, kinds)]
    return text if text in seen or not alike else read_state(text, alike[0], module)


def _first_states(game: Game, start: State) -> list[State]:
    """Some states in which play goes on, the nearest to the start first."""
    prepare(game)
    rules, queue, going_on = Rules(game), [start], []
    for state in islice(queue, FIRST_STATES):
        if (moves := rules.moves(state)) is not None:
            going_on.append(state)
            rows = moves.actions.values() if isinstance(moves, Choice) else [moves]
            known = set(queue)
            queue += {move.state: None for row in rows for move in row if move.state not in known}
    return going_on


def fields_of(state: object) -> tuple[str, ...]:
    """The names of the fields of a NamedTuple or a dataclass; none for other states."""
    if dataclasses.is_dataclass(state):
        return tuple(each.name for each in dataclasses.fields(state) if each.init)
    return getattr(state, "_fields", ())


def _is_state_class(candidate: object) -> bool:
    return isinstance(candidate, type) and (
        issubclass(candidate, enum.Enum) or bool(fields_of(candidate))
    )


def _classes(state: State) -> Iterator[type]:
    yield type(state)
    parts = state if isinstance(state, tuple) else [getattr(state, k) for k in fields_of(state)]
    for part in parts:
        yield from _classes(part)


def _changed(example: State, text: str, classes: Mapping[str, object]) -> tuple[object, ...]:
    """The example's fields, with those that `name=value, ...` sets."""
    values = {name: getattr(example, name) for name in fields_of(example)}
    match ast.parse(f"fields({text})", mode="eval").body:
        case ast.Call(ast.Name(), [], keywords) if all(each.arg in values for each in keywords):
            values |= {str(each.arg): _value(each.value, classes) for each in keywords}
            return tuple(values.values())
    raise ValueError(text)


def _value(node: ast.expr, classes: Mapping[str, Any]) -> Any:
    match node:
        case ast.Tuple(items):
            return tuple(_value(each, classes) for each in items)
        case ast.Name(word):
            return word
        case ast.Attribute(ast.Name(name), member):
            return classes[name][member]
        case ast.Call(ast.Name("frozenset"), arguments, []):
            return frozenset(*map(ast.literal_eval, arguments))
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(each.arg): _value(each.value, classes) for each in keywords}
            return classes[name](*(_value(each, classes) for each in arguments), **named)
        case ast.Set():
            return frozenset(ast.literal_eval(node))
    return ast.literal_eval(node)


def _shaped_like(example: State, state: State) -> State:
    """A plain tuple becomes the example's class, as rules may read its fields by name."""
    if isinstance(example, enum.Enum) and isinstance(state, str):
        return type(example).__members__.get(state, state)
    names = fields_of(example)
    parts = [getattr(example, name) for name in names] if names else example
    if type(state) is not tuple or not isinstance(parts, list | tuple) or len(parts) != len(state):
        return state
    shaped = [_shaped_like(part, value) for part, value in zip(parts, state)]
    return type(example)(*shaped) if names else tuple(shaped)


def with_chance(text: str) -> tuple[str, str]:
    """The two parts of `STATE=CHANCE`."""
    state, equals, chance = text.rpartition("=")
    if not (state and equals):
        raise MarkovGamesError(
            f"each of several starts needs its chance, as in --start A=1/2, but got {show(text)}"
        )
    return state.strip(), chance.strip()
