"""From `Edges`, which a file or a table of Gymnasium's lists, to a checked chain."""

from dataclasses import replace

import numpy as np

from markovgames.chains.base import AnyChain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.matrices.checking import checked
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.rows import build_chain, rows_by_source
from markovgames.tables.edges import Edges


class Assembly:
    """The edges in their rows. A caller may add to the `unchecked` chain before it is `checked`."""

    def __init__(self, edges: Edges) -> None:
        self.edges = edges
        self.rows = rows_by_source(
            len(edges.states),
            edges.sources,
            keep=edges.weights.floats != 0,
            action=edges.action,
            names=edges.action_names,
        )

    def unchecked(self, kind: type[AnyChain]) -> AnyChain:
        edges = self.edges
        columns = edges.targets, edges.weights, edges.columns
        return build_chain(kind, edges.states, self.rows, *columns, unusable=edges.unusable)

    def checked(self, raw: AnyChain, meaning: Meaning) -> AnyChain:
        edges, order = self.edges, self.rows.order
        assert order is not None
        chain = checked(
            raw,
            meaning,
            place=lambda edge: edges.place(int(order[edge])),
            has_row=np.bincount(edges.sources, minlength=len(raw)) > 0 if meaning.leak else None,
            undeclared=None if edges.endless is None else ~edges.endless,
        )
        if not chain.choices:
            return chain
        first = chain.choices.first  # a state that can only stay has no choice to make
        players = np.where(chain.terminal & (np.diff(first) == 1), CHANCE, 0).astype(np.int8)
        return replace(chain, choices=Choices(first, players, chain.choices.actions))


def from_edges(kind: type[AnyChain], edges: Edges, meaning: Meaning) -> AnyChain:
    assembly = Assembly(edges)
    return assembly.checked(assembly.unchecked(kind), meaning)
