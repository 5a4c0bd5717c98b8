"""What the moves and rows of a traced game carry: probabilities, durations, rewards and actions.

The kernel writes one whole number for each, its *label*. A path gives a *template*, in which some
numbers may vary with the state. Template t has the label -1 - t. The kernel extends that by each
varying number in turn, and numbers the labels that it so makes from 0.
"""

from collections.abc import Hashable, Iterator, Mapping
from enum import Enum
from itertools import repeat
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.numbers.column import NumberReader, Numbers
from markovgames.rules.trace.symbols import Value
from markovgames.spaces.shapes import Shape, build_many

DEFAULTS = {"probability": 1, "duration": 1}  # and 0 for a reward


class Varying(Enum):
    """A number of a template that the kernel fills in."""

    WHOLE = "a whole number"
    FLOAT = "the bits of a float"
    RATIO = "a denominator and then a numerator"


class Action(NamedTuple):
    """The template of an action: the action itself or, if it has slots, its shape."""

    shape: Shape
    slots: int


class Labels:
    """The templates, and the reading of labels once the kernel has made them."""

    def __init__(self) -> None:
        self.names: dict[str, None] = {"probability": None}  # of all the numbers on moves
        self._templates: list[Mapping[str, Value] | Action] = []
        self._lengths: list[int] = []  # how many numbers the kernel adds to each
        self._known: dict[object, int] = {}

    def add(self, template: Mapping[str, Value] | Action, length: int, key: object = None) -> int:
        """The label of a template. Those with the same `key` share one."""
        if key is not None and key in self._known:
            return self._known[key]
        self._templates.append(template)
        self._lengths.append(length)
        label = self._known[key] = -len(self._templates)
        return label

    def read(
        self, parents: Indices, values: Indices
    ) -> tuple[dict[str, Numbers], dict[int, Hashable]]:
        """Columns of numbers that a label indexes, if negative from the end, and the actions."""
        fixed = [(-1 - t, each) for t, each in enumerate(self._templates) if not self._lengths[t]]
        actions = {label: each.shape for label, each in fixed if isinstance(each, Action)}
        moves = {label: each for label, each in fixed if not isinstance(each, Action)}
        readers = {name: NumberReader() for name in self.names}
        for name, reader in readers.items():
            reader.extend([each.get(name, DEFAULTS.get(name, 0)) for each in moves.values()], str)
        order: list[Indices] = [np.array(list(moves), np.int64)]
        for template, labels, columns in self._varying(parents, values):
            if isinstance(template, Action):
                built = build_many(template.shape, map(np.ndarray.tolist, columns))
                actions.update(zip(labels.tolist(), built))
                continue
            order.append(labels)
            given = iter(columns)
            for name in {**template, **readers}:
                number = template.get(name, DEFAULTS.get(name, 0))
                _extend(readers[name], number, given, len(labels))
        positions = np.zeros(len(parents) + len(self._templates), np.int64)
        labels = np.concatenate(order)
        positions[labels] = np.arange(len(labels))
        positions = positions if len(labels) else positions[:0]
        return {name: reader.finish().take(positions) for name, reader in readers.items()}, actions

    def _varying(
        self, parents: Indices, values: Indices
    ) -> Iterator[tuple[Mapping[str, Value] | Action, Indices, list[Indices]]]:
        """Each template that varies, its complete labels, and a column for each of its numbers."""
        roots, depths = parents.copy(), np.ones(len(parents), np.int32)
        while len(deeper := np.flatnonzero(roots >= 0)):
            roots[deeper] = parents[roots[deeper]]
            depths[deeper] += 1
        complete = np.flatnonzero(depths == np.array(self._lengths)[-1 - roots])
        complete = complete[np.argsort(roots[complete], kind="stable")]
        for labels in np.split(complete, np.flatnonzero(np.diff(roots[complete])) + 1):
            if len(labels):
                columns: list[Indices] = []
                level: Indices = labels
                for _ in range(depths[labels[0]]):
                    columns.append(values[level])
                    level = parents[level]
                yield self._templates[-1 - roots[labels[0]]], labels, columns[::-1]


def _extend(reader: NumberReader, number: Value, columns: Iterator[Indices], count: int) -> None:
    if number is Varying.WHOLE:
        reader.extend(next(columns).tolist(), str)
    elif number is Varying.FLOAT:
        reader.extend(next(columns).view(np.float64).tolist(), str)
    elif number is Varying.RATIO:
        reader.extend_ratios(bottoms=next(columns), tops=next(columns))
    else:
        reader.extend(list(repeat(number, count)), str)
