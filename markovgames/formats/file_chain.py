"""`FileChain`: a chain that was read from a file."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from markovgames.chains.chain import Chain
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
