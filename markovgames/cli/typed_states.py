"""States as they are typed on the command line. The text is parsed, and never run."""

import ast
import contextlib
import dataclasses
import enum
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import islice, repeat

from markovgames.errors import MarkovGamesError, show
from markovgames.reports.wording import bare_label, field_names, fields_of, full_label
from markovgames.rules.game import Game, prepare
from markovgames.rules.game_reader import GameReader
from markovgames.rules.states import After, State, is_hashable

MAX_STATE_TEXT = 10_000
FIRST_STATES = 100
_UNREADABLE = (ValueError, SyntaxError, TypeError, KeyError, MemoryError, RecursionError)
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_TRUTH = {"yes": True, "no": False, "true": True, "false": False}


def read_state(text: str, example: State = None, module: str = "") -> State:
    """The state that is written so, or else the text itself.

    Args:
        text: A number, a word, quoted text, a `{set}` or a tuple, with or without brackets. Where
            states have named fields, also `Name(hero=2, ogre=3)`, or `ogre=3` for the example
            with that field changed.
        example: A state of the same game, whose classes the text may name or leave out.
        module: Where the game is defined, for the classes of its other states.

    >>> read_state("40, 18"), read_state("'7'"), read_state("come out")
    ((40, 18), '7', 'come out')
    """
    candidates = [*getattr(sys.modules.get(module), "__dict__", {}).values(), *_classes(example)]
    classes = {each.__name__: each for each in [After, *candidates] if _is_state_class(each)}
    try:
        state = _Reader(classes).value(text, example) if len(text) <= MAX_STATE_TEXT else None
    except _UNREADABLE:
        return text
    return state if state is not None and is_hashable(state) else text


@dataclasses.dataclass(frozen=True)
class _Reader:
    """Reads each part of a state by the same part of an example."""

    classes: Mapping[str, type]

    def value(self, text: str, example: State) -> State:
        text, outline = text.strip(), _outline(text.strip())
        if changed := self._changed(text, example):
            return type(example)(**fields_of(example) | changed)
        if call := re.fullmatch(r"(\w*)\(_*\)", outline):
            return self._made(call[1], text[len(call[1]) + 1 : -1], example)
        if re.fullmatch(r"\{_*\}", outline):
            return self._set(text[1:-1], example)
        if isinstance(example, frozenset):
            return self._set(text, example)
        if "," in outline or not text:
            return self._tuple(text, example)
        return self._word(text, example)

    def _changed(self, text: str, example: State) -> dict[str, State]:
        """The fields that `name=value name=value` sets. A set also takes `+=` and `-=`."""
        names = {_key(name): name for name in field_names(type(example))}
        either = "|".join(re.escape(name).replace("_", "[_ ]") for name in names.values())
        heads = [*re.finditer(rf"(?:^|[,;\s]+)({either})\s*([+-]?)=", _outline(text))]
        if not (names and heads and heads[0].start() == 0):
            return {}
        changed = {}
        for head, end in zip(heads, [*(each.start() for each in heads[1:]), None]):
            before = getattr(example, name := names[_key(head[1])])
            value = self._part(text[head.end() : end], before)
            if head[2] == "-" and not value <= before:
                raise ValueError(text)
            changed[name] = (
                before - value if head[2] == "-" else before | value if head[2] else value
            )
        return changed

    def _part(self, text: str, example: State) -> State:
        """Where the example is a tuple, one item needs no comma."""
        value = self.value(text, example)
        return (value,) if type(example) is tuple and not isinstance(value, tuple) else value

    def _made(self, name: str, inside: str, example: State) -> State:
        """What `(inside)` or `Name(inside)` stands for."""
        if name == "frozenset":
            return self.value(inside, example if isinstance(example, frozenset) else frozenset())
        if not name:
            return self._part(inside, example)
        kind, values = self.classes[name], {}
        known = fields_of(example) if type(example) is kind else {}
        for field, part in zip(field_names(kind), _parts(inside), strict=False):
            named = re.fullmatch(r"\s*(\w+)\s*=(.*)", part)
            field, part = named.groups() if named else (field, part)
            values[field] = self.value(part, known.get(field))
        if len(values) < len(_parts(inside)):
            raise ValueError(inside)
        return kind(**values)

    def _tuple(self, text: str, example: State) -> State:
        """It takes the example's class, as rules may read its fields by name."""
        fields, parts = fields_of(example), _parts(text)
        examples = [*fields.values()] if fields else example if isinstance(example, tuple) else ()
        if len(examples) != len(parts):
            return tuple(map(self.value, parts, repeat(examples[0] if examples else None)))
        values = tuple(map(self.value, parts, examples))
        return type(example)(**dict(zip(fields, values))) if fields else values

    def _set(self, text: str, example: State) -> frozenset[State]:
        known = example if isinstance(example, frozenset) else ()
        parts = [] if _key(text) == "none" else _parts(text)
        return frozenset(
            next(_spelt(part, known), None) or self.value(part, next(iter(known), None))
            for part in parts
        )

    def _word(self, text: str, example: State) -> State:
        if "=" in _outline(text):
            raise ValueError(text)  # such as a misspelt name of a field
        owner, _, member = text.partition(".")
        if isinstance(kind := self.classes.get(owner), enum.EnumType):
            return kind[member]
        if isinstance(example, enum.Enum):
            return next(_spelt(text, type(example)), text)
        if isinstance(example, bool) and _key(text) in _TRUTH:
            return _TRUTH[_key(text)]
        if isinstance(example, Fraction) and re.fullmatch(r"-?\d+/[1-9]\d*", text):
            return Fraction(text)
        with contextlib.suppress(*_UNREADABLE):
            return ast.literal_eval(text)
        return text


def _outline(text: str) -> str:
    """The text with a `_` for each character that is inside brackets or quotes."""
    outline, depth = [], 0
    for character in _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text):
        depth -= character in ")}]"
        outline.append("_" if depth else character)
        depth += character in "({["
    return "".join(outline)


def _parts(text: str) -> list[str]:
    return [text[slice(*part.span())] for part in re.finditer(r"[^,\s][^,]*", _outline(text))]


def _key(word: str) -> str:
    return word.strip().replace("_", " ").casefold()


def _spelt(text: str, known: Iterable[State]) -> Iterator[State]:
    """The known words and members of enums that the text spells, in any letter case."""
    words = (each for each in known if isinstance(each, str | enum.Enum))
    alike = [each for each in words if _key(bare_label(each)) == _key(text)]
    return iter(sorted(alike, key=lambda each: bare_label(each) != text.strip()))


def read_start(text: str, game: Game, own_start: State) -> State:
    """A start for rules, which may be any state, whether play reaches it or not.

    Where the game's own start is text, "4" may be the text or the number. The first states that
    play reaches settle that.
    """
    module = type(game).__module__
    state = read_state(text, own_start, module)
    require_fields(text, state, own_start)
    if not isinstance(own_start, str) or isinstance(state, str):
        return state
    seen = _first_states(game, own_start)
    kinds = tuple if isinstance(state, tuple) else type(state)
    alike = [each for each in seen if isinstance(each, kinds)]
    return text if text in seen or not alike else read_state(text, alike[0], module)


def require_fields(text: str, state: State, example: State) -> None:
    """Refuse text that was meant to give the example's fields, but was not read as them."""
    fields = field_names(type(example))
    if fields and (type(state) is tuple or (state == text and "=" in text)):
        raise MarkovGamesError(
            f"cannot read the state {show(text)}: a state has the fields {', '.join(fields)}, "
            f"as in {full_label(example)}"
        )


def _first_states(game: Game, start: State) -> list[State]:
    """Some states in which play goes on, the nearest to the start first."""
    prepare(game)
    reader, queue, going_on = GameReader(game), [start], []
    for state in islice(queue, FIRST_STATES):
        if following := reader.successors(state):
            going_on.append(state)
            known = set(queue)
            queue += [each for each in following if each not in known]
    return going_on


def _is_state_class(candidate: object) -> bool:
    return isinstance(candidate, type) and (
        issubclass(candidate, enum.Enum) or bool(field_names(candidate))
    )


def _classes(state: State) -> Iterator[type]:
    yield type(state)
    for part in state if isinstance(state, tuple | frozenset) else fields_of(state).values():
        yield from _classes(part)


def with_chance(text: str) -> tuple[str, str]:
    """The two parts of `STATE=CHANCE`."""
    state, equals, chance = text.rpartition("=")
    if not (state and equals):
        raise MarkovGamesError(
            f"each of several starts needs its chance, as in --start A=1/2, but got {show(text)}"
        )
    return state.strip(), chance.strip()
