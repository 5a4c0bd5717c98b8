"""A 64-bit digest of a state, which is the same in every process and for all equal states.

Saved play is filed under these, so they must never change.
"""

import dataclasses
import enum
import functools
import hashlib
from collections.abc import Iterable, Sequence
from fractions import Fraction
from numbers import Rational
from typing import TypeVar

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.objects import Objects
from markovgames.programs.slots import Either, Leaf, Parts, Schema, join
from markovgames.rules.states import State
from markovgames.spaces.packed import CHUNK, PackedStates

Digest = TypeVar("Digest", int, Indices)  # one, or an unsigned array of them
BITS = 2**64 - 1


def digest(value: object) -> int:
    """Of numbers, text, tuples, sets and records by their contents; of all else, as it prints."""
    if isinstance(value, tuple):
        return _joined(_named("tuple"), map(digest, value))
    if isinstance(value, float | np.floating) and np.isfinite(value):
        value = Fraction(float(value))
    if isinstance(value, Rational | np.bool_):
        number = Fraction(int(value) if isinstance(value, np.bool_ | np.integer) else value)  # type: ignore[arg-type]
        if number.denominator == 1 and abs(number) < 2**63:
            return _mixed(int(number) & BITS)
        return _named(f"{number.numerator:x}/{number.denominator:x}")
    if isinstance(value, frozenset):
        return _mixed((_named("set") + sum(map(digest, value))) & BITS)
    if dataclasses.is_dataclass(value) and not isinstance(value, type | enum.Enum):
        fields = [getattr(value, each.name) for each in dataclasses.fields(value) if each.compare]
        return _joined(_named(type(value).__name__), map(digest, fields))
    return _named(str.__repr__(value) if isinstance(value, str) else repr(value))


def digests(states: Sequence[State]) -> Indices:
    """Of each state. Packed ones are not unpacked."""
    if not isinstance(states, PackedStates):
        return np.fromiter(map(digest, states), np.uint64, len(states))
    result = np.empty(len(states), np.uint64)
    known: dict[object, int] = {}
    for begin in range(0, len(states), 8 * CHUNK):
        part = slice(begin, begin + 8 * CHUNK)
        result[part] = _of_columns(*states.unpacked(part), known)
    return result


def _of_columns(
    schema: Schema, columns: Indices, objects: Objects, known: dict[object, int]
) -> Indices:
    if isinstance(schema, Leaf) and schema.kind in (int, bool):
        return _mixed(columns[0].astype(np.uint64))
    if isinstance(schema, Parts):
        begins = np.cumsum([0, *(part.width for part in schema.parts)])
        parts = (_of_columns(p, columns[k:], objects, known) for p, k in zip(schema.parts, begins))
        name = "tuple" if issubclass(schema.kind, tuple) else schema.kind.__name__
        return _joined(np.full(columns.shape[1], _named(name), np.uint64), parts)
    if isinstance(schema, Either):
        result = np.empty(columns.shape[1], np.uint64)
        for tag, option in enumerate(schema.options):
            chosen = columns[0] == tag
            result[chosen] = _of_columns(option, columns[1:, chosen], objects, known)
        return result
    distinct, places = np.unique(columns[0], return_inverse=True)
    values = list(join(schema, distinct[None], objects))
    known |= {value: digest(value) for value in values if value not in known}
    return np.array([known[value] for value in values], np.uint64)[places]


def _joined(result: Digest, parts: Iterable[Digest]) -> Digest:
    for part in parts:
        result = _mixed((result * 31 + part) & BITS)
    return result


def _mixed(number: Digest) -> Digest:
    """The output function of the SplitMix64 generator."""
    number = (number + 0x9E3779B97F4A7C15) & BITS
    number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9 & BITS
    number = (number ^ number >> 27) * 0x94D049BB133111EB & BITS
    return number ^ number >> 31


@functools.lru_cache(4096)
def _named(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="backslashreplace")).digest()[:8])
