"""From the edges that a reader found to a checked `Chain`."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from markovgames.arrays import Indices
from markovgames.chains.chain import Chain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.matrices.checking import checked
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.rows import Rows, build_chain, rows_by_source
from markovgames.numbers.column import Numbers, Where
from markovgames.numbers.reading import spell
from markovgames.rules.states import State


@dataclass(frozen=True, eq=False, repr=False)
class FileChain(Chain):
    """Text does not tell 7 from "7", so here a state is also found by how it is written."""

    aliases: Mapping[str, int] = field(default_factory=dict)  # by `alias`
    account: Mapping[str, str] = field(default_factory=dict)  # how the file was understood

    @classmethod
    def of(cls, chain: Chain, **changes: Any) -> "FileChain":
        given = {each.name: getattr(chain, each.name) for each in fields(chain) if each.init}
        return cls(**given | changes)

    def find(self, state: State) -> int | None:
        found = super().find(state)
        if found is not None or not isinstance(state, str | int | np.integer | tuple):
            return found
        if isinstance(state, str) and state in self.labels:
            return None
        text = spell(state)
        found = super().find(unicodedata.normalize("NFC", text))
        if found is None and text.isascii() and text.isdigit() and len(text) < 19:
            found = super().find(int(text)) if str(int(text)) == text else None
        return self.aliases.get(alias(text)) if found is None else found


def alias(text: str) -> str:
    """A tuple as PRISM writes it, whether it came from there or from Python."""
    return "".join(text.lower().split()).replace(",)", ")") if text.startswith("(") else text


@dataclass
class Edges:
    """Edges in the order of the file. `place` describes where one stands in it."""

    states: Sequence[State]
    sources: Indices
    targets: Indices
    weights: Numbers
    place: Where
    columns: dict[str, Numbers] = field(default_factory=dict)  # the duration and rewards
    action: Indices | None = None  # by edge: a number that tells a state's actions apart
    action_names: Sequence[str] | None = None

    @cached_property
    def rows(self) -> Rows:
        possible, size = self.weights.floats != 0, len(self.states)
        return rows_by_source(
            size, self.sources, keep=possible, action=self.action, names=self.action_names
        )

    def unchecked(self) -> Chain:
        columns = self.targets, self.weights, self.columns
        return build_chain(FileChain, self.states, self.rows, *columns)

    def checked(self, raw: Chain, meaning: Meaning, remarks: list[str]) -> Chain:
        """`raw` is the `unchecked` chain, perhaps with more on its edges and states."""
        order = self.rows.order
        assert order is not None
        has_row = np.bincount(self.sources, minlength=len(raw)) > 0 if meaning.leak else None
        chain = checked(
            raw, meaning, remarks, place=lambda e: self.place(int(order[e])), has_row=has_row
        )
        if not chain.choices:
            return chain
        first = chain.choices.first  # a state that can only stay has no choice to make
        players = np.where(chain.terminal & (np.diff(first) == 1), CHANCE, 0).astype(np.int8)
        return replace(chain, choices=Choices(first, players, chain.choices.actions))
