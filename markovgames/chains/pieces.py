"""Putting the pieces that plain rules gave together, as one chain in breadth-first order."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from markovgames.arrays import Indices, Mask, Vector, csr, objects
from markovgames.arrays.kernels import Kernel
from markovgames.chains.chain import Chain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.rows import Rows, build_chain, require_few_moves
from markovgames.numbers.column import Numbers
from markovgames.rules.states import After, CopiedStates, ObjectStates, State
from markovgames.spaces.unfolding import Piece


class Pieces:
    """The steps of a game's own states, which come in the order of those states' numbers."""

    def __init__(self) -> None:
        self.nodes = self.moves = 0
        self._pieces: list[Piece] = []

    def add(self, piece: Piece, numbers: Indices) -> None:
        """Add a piece, with the number of each state that it reaches."""
        own = piece.targets >= 0
        targets = piece.targets - self.nodes  # where it is ~node
        targets[own] = numbers[piece.targets[own]]
        roots, terminal = piece.roots + self.nodes, piece.terminal + self.nodes
        self._pieces.append(
            replace(piece, roots=roots, terminal=terminal, targets=targets, reached=[])
        )
        self.nodes += len(piece.players)
        self.moves += len(targets)
        require_few_moves(self.moves)

    def chain(self, own: Sequence[State], starts: int, are_copies: bool) -> Chain:
        """The chain of these own states. Those whose steps have not come are terminal, and last."""
        read = self._joined("roots")
        waiting = np.arange(len(own) - len(read), dtype=csr.INDEX) + self.nodes
        roots, size = np.concatenate([read, waiting]), self.nodes + len(waiting)
        states, is_after = np.empty(size, object), np.ones(size, bool)
        is_after[roots] = False
        states[roots] = objects(own)
        states[is_after] = objects([after for piece in self._pieces for after in piece.afters])
        terminal = np.zeros(size, bool)
        terminal[self._joined("terminal")] = terminal[waiting] = True

        targets = self._joined("targets")
        targets = np.where(targets < 0, ~targets, roots[np.maximum(targets, 0)])
        if After in map(type, own[:starts]):
            targets = _first_copies(states, roots[:starts])[targets]
        first = csr.offsets(self._joined("row_counts", len(waiting), 1))
        indptr = csr.offsets(self._joined("row_lengths", len(waiting), 0))
        columns = self._columns()
        weights = columns.pop("probability")

        order: Indices = np.arange(size, dtype=csr.INDEX)
        row_order: Indices | slice = slice(None)
        rows = Rows(indptr)
        if is_after.any():
            order = breadth_first(indptr[first], targets, weights.floats <= 0, roots[:starts])
            order = np.concatenate([order[order < self.nodes], order[order >= self.nodes]])
            numbers = np.zeros(size, csr.INDEX)
            numbers[order] = np.arange(len(order))
            first, row_order = csr.select_rows(first, order)
            indptr, move_order = csr.select_rows(indptr, row_order)
            targets, rows = numbers[targets], Rows(indptr, None, move_order)
        players = self._joined("players", len(waiting), CHANCE)[order]
        if (players != CHANCE).any():
            actions = objects(self._actions() + [None] * len(waiting))[row_order]
            rows = rows._replace(choices=Choices(first, players, actions.tolist()))
        table = (CopiedStates if are_copies else ObjectStates)(states[order].tolist())
        return build_chain(Chain, table, rows, targets, weights, columns, terminal=terminal[order])

    def _joined(self, name: str, more: int = 0, value: int = 0) -> Indices:
        parts = [getattr(piece, name) for piece in self._pieces]
        return np.concatenate([*parts, np.full(more, value, parts[0].dtype)])

    def _actions(self) -> list[Hashable]:
        return [action for piece in self._pieces for action in piece.actions]

    def _columns(self) -> dict[str, Numbers]:
        """Where a piece lacks a column, its moves take one turn and pay nothing."""

        def column(piece: Piece, name: str) -> Numbers:
            if name in piece.columns:
                return piece.columns[name]
            default = Numbers.read([int(name == "duration")], str)
            return default.take(np.zeros(len(piece.targets), csr.INDEX))

        names = sorted({name for piece in self._pieces for name in piece.columns})
        return {name: _join([column(piece, name) for piece in self._pieces]) for name in names}


def _join(parts: list[Numbers]) -> Numbers:
    floats = np.concatenate([part.floats for part in parts])
    exact = Numbers.read([value for part in parts for value in part.table], str)
    if exact.codes is None:
        return Numbers(floats)
    codes, used = [], 0
    for part in parts:
        new_codes = np.append(exact.codes[used : used + len(part.table)], csr.INDEX(-1))
        codes.append(new_codes[np.full(len(part), -1) if part.codes is None else part.codes])
        used += len(part.table)
    return Numbers(floats, np.concatenate(codes), exact.table)


def _first_copies(states: Vector, starts: Indices) -> Indices:
    """By node, the one that stands for it. A start in the middle of a step may come up again."""
    first = {states[start]: start for start in starts.tolist()}
    return np.array([first.setdefault(state, node) for node, state in enumerate(states)], csr.INDEX)


def breadth_first(indptr: Indices, targets: Indices, barred: Mask, starts: Indices) -> Indices:
    """The nodes that can be reached without the barred moves, the nearest to the starts first."""
    order, seen = np.empty(len(indptr) - 1, csr.INDEX), np.zeros(len(indptr) - 1, bool)
    order[: len(starts)], seen[starts] = starts, True
    return order[: _search(len(targets) / 4, indptr, targets, barred, seen, order, len(starts))]


@Kernel
def _search(
    indptr: Indices, targets: Indices, barred: Mask, seen: Mask, order: Indices, found: int
) -> int:
    done = 0
    while done < found:
        for move in range(indptr[order[done]], indptr[order[done] + 1]):
            if not (barred[move] or seen[targets[move]]):
                seen[targets[move]] = True
                order[found] = targets[move]
                found += 1
        done += 1
    return found
