"""How a state is taken apart into whole numbers, its *slots*.

A game's `Schema` is a tree. `("roll", 3, (True, 7))` might have the four slots of
`Parts(tuple, (OBJECT, INT, Parts(tuple, (BOOL, INT))))`. Two states are equal exactly if their
slots are. As equal objects may differ in form, such as 1 and 1.0, each slot has a *variant* too,
which is 0 but for an object that differs from the first one that was equal to it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from numbers import Number
from typing import Any, TypeAlias

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.objects import Objects
from markovgames.programs.operations import LIMIT
from markovgames.programs.records import assemble, has_parts, parts_of

MOST_SLOTS = 512


class Misfit(Exception):
    """A state has a form for which the schema has no place."""


@dataclass(frozen=True)
class Leaf:
    """One slot: an `int`, a `bool`, a `frozenset` as bits, or the number of an `object`."""

    kind: type
    width = 1


@dataclass(frozen=True)
class Parts:
    """A tuple or a record, with the slots of each part in turn."""

    kind: type
    parts: tuple["Schema", ...]
    width: int


@dataclass(frozen=True)
class Either:
    """Values of several forms, never equal. The first slot says which, and they share the rest."""

    forms: tuple[Hashable, ...]  # as `form_of` gives them
    options: tuple["Schema", ...]
    width: int


Schema: TypeAlias = Leaf | Parts | Either
INT, SET, OBJECT = Leaf(int), Leaf(frozenset), Leaf(object)


def form_of(value: Any) -> Hashable:
    """Values of different forms are never equal."""
    if isinstance(value, tuple):
        return tuple, len(value)
    if isinstance(value, Number | np.bool_):
        return int
    kind: type = type(value)
    return kind if value is None or has_parts(kind) else object


def schema_for(examples: Sequence[Any], objects: Objects, is_part: bool = False) -> Schema:
    """A schema that fits these values. A part that varies in form but takes few values, such as
    the dice in hand, is one object."""
    by_form = defaultdict(list)
    for example in examples:
        by_form[form_of(example)].append(example)
    if len(by_form) > 1:
        if is_part and int not in by_form and len(set(examples)) <= max(0.85 * len(examples), 32):
            return OBJECT
        options = tuple(schema_for(each, objects, is_part) for each in by_form.values())
        return Either(tuple(by_form), options, 1 + max(each.width for each in options))
    kind, *others = set(map(type, examples))
    if kind is frozenset and not others:
        return OBJECT if None in map(objects.bits_of, examples) else SET
    if others or not (kind in (int, bool) or has_parts(kind)) or examples[0] == ():
        return OBJECT
    if kind in (int, bool):
        return Leaf(kind) if max(map(abs, examples)) < LIMIT else OBJECT
    parts = tuple(schema_for(column, objects, True) for column in zip(*map(parts_of, examples)))
    width = sum(each.width for each in parts)
    return Parts(kind, parts, width) if width <= MOST_SLOTS else OBJECT


def split(schema: Schema, state: object, objects: Objects) -> list[int]:
    """A state's slots, and then their variants.

    Raises:
        Misfit: If it does not fit the schema.
    """
    slots, variants = [], []
    for leaf, value in _leaves(schema, state, strict=True):
        if leaf is OBJECT:
            slots.append(objects.first_equal(value))
            variants.append(slots[-1] ^ objects.number(value))
            continue
        fits = type(value) is leaf.kind
        if not fits:
            raise Misfit
        slot = objects.bits_of(value) if leaf.kind is frozenset else int(value)
        if slot is None or abs(slot) >= LIMIT:
            raise Misfit
        slots.append(slot)
        variants.append(0)
    return slots + variants


def slots_of_equal(schema: Schema, state: object, objects: Objects) -> list[int] | None:
    """The slots of any state that equals this one, or None if there can be none."""
    slots = []
    try:
        for leaf, value in _leaves(schema, state, strict=False):
            if leaf.kind is frozenset:
                slot = objects.bits_of(value, False) if isinstance(value, frozenset) else None
            else:
                slot = objects.find(value) if leaf is OBJECT else _equal_int(value)
            if slot is None:
                return None
            slots.append(slot)
    except (Misfit, TypeError):
        return None
    return slots


def _equal_int(value: Any) -> int | None:
    try:
        whole = int(getattr(value, "real", value)) if form_of(value) is int else None
    except (OverflowError, ValueError):  # it is not finite
        return None
    return whole if whole == value else None


def _leaves(schema: Schema, value: Any, strict: bool) -> Iterator[tuple[Leaf, Any]]:
    if isinstance(schema, Leaf):
        yield OBJECT if schema.kind is object else schema, value
    elif isinstance(schema, Parts):
        any_tuple = not strict and isinstance(value, tuple) and issubclass(schema.kind, tuple)
        if not (any_tuple or type(value) is schema.kind):
            raise Misfit
        if len(parts := parts_of(value)) != len(schema.parts):
            raise Misfit
        for part, entry in zip(schema.parts, parts):
            yield from _leaves(part, entry, strict)
    else:
        if (form := form_of(value)) not in schema.forms:
            raise Misfit
        option = schema.options[tag := schema.forms.index(form)]
        yield INT, tag
        yield from _leaves(option, value, strict)
        yield from repeat((INT, 0), schema.width - 1 - option.width)


def join(schema: Schema, columns: Indices, objects: Objects) -> Iterator[Any]:
    """The states, given a row of `columns` for each slot, with the variants already applied."""
    if isinstance(schema, Leaf):
        numbers = columns[0].tolist()
        return iter(numbers) if schema.kind is int else map(objects.reader(schema.kind), numbers)
    if isinstance(schema, Either):
        tags = columns[0]
        options = {
            tag: join(schema.options[tag], columns[1:, tags == tag], objects)
            for tag in np.unique(tags).tolist()
        }
        return map(next, map(options.__getitem__, tags.tolist()))
    parts, first = [], 0
    for part in schema.parts:
        parts.append(join(part, columns[first:], objects))
        first += part.width
    make: Any = tuple.__new__ if issubclass(schema.kind, tuple) else assemble
    return zip(*parts) if schema.kind is tuple else map(make, repeat(schema.kind), zip(*parts))


def join_one(schema: Schema, slots: Sequence[int], objects: Objects) -> object:
    """As `join`, for one state."""
    if isinstance(schema, Leaf):
        return objects.reader(schema.kind)(slots[0])
    if isinstance(schema, Either):
        return join_one(schema.options[slots[0]], slots[1:], objects)
    parts, first = [], 0
    for part in schema.parts:
        parts.append(join_one(part, slots[first:], objects))
        first += part.width
    return assemble(schema.kind, parts)
