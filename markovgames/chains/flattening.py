"""Storing a traced game: the `Chain` that plain Python would give, from its `Space`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from markovgames.arrays import Array, Indices, csr, threads
from markovgames.chains.chain import Chain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.payoffs import payoffs
from markovgames.chains.pieces import breadth_first
from markovgames.chains.rows import Rows, build_chain, require_few_moves
from markovgames.chains.validation import validated
from markovgames.numbers.column import Numbers
from markovgames.progress import Progress
from markovgames.rules.game import Game, has_payoff
from markovgames.rules.states import StateTable
from markovgames.spaces import guards
from markovgames.spaces.packed import Coded, FlattenedStates
from markovgames.spaces.rows import RowWriter, Written
from markovgames.spaces.space import Space

MOST_AT_ONCE = 2**19  # edges and listed values, in one piece of work
BYTES_PER_MOVE = 24


def flattened(game: Game, space: Space) -> Chain:
    """The checked chain, with a state for every `After` that play can reach."""
    writer, memory = RowWriter(space), guards.memory_watch(game)
    memory.check(coming=BYTES_PER_MOVE * space.moves / 2)
    whole, pieces = _Gathered(writer), list(_pieces(space, writer))
    with Progress("storing moves", len(space)) as progress:
        for piece, written in zip(pieces, threads.as_they_come(writer.write, pieces)):
            whole.add(written)
            memory.check()
            progress.update(piece.stop)
    chain = whole.chain()
    if writer.has_varying_chances:
        chain = validated(chain)
    is_stopped = any(block.stopped for block in space.program.blocks)
    paid = payoffs(game, chain, is_stopped) if has_payoff(game) else {}
    return replace(chain, start=space.states[0], exploration=space.exploration, **paid)


def _pieces(space: Space, writer: RowWriter) -> Iterator[range]:
    """Runs of states that are of a size to be written at once."""
    begin = 0
    while begin < len(space):
        sizes = np.cumsum(writer.sizes[space.blocks[begin : begin + MOST_AT_ONCE // 16]])
        yield range(begin, begin := begin + max(1, int(sizes.searchsorted(MOST_AT_ONCE))))


class _Gathered:
    """All the pieces, one after another. A *position* is a state of the flattened game."""

    def __init__(self, writer: RowWriter) -> None:
        self._writer, self._space = writer, writer.space
        self._arrays: dict[object, Array] = {}
        self._lengths: Counter[object] = Counter()  # how much of each is in use
        self._positions = self._edges = 0

    def add(self, written: Written) -> None:
        targets = written.targets
        if self._writer.has_afters:
            targets = np.where(targets < 0, targets - self._positions, targets)
        self._positions += len(written.players)
        self._edges += len(targets)
        require_few_moves(self._edges)
        parts: dict[object, Array] = {"targets": targets, "lengths": written.lengths}
        for column, objects in zip(self._writer.exact_columns, written.exact):
            parts["exact", column] = objects
        for column, floats in zip(self._writer.float_columns, written.floats):
            parts["float", column] = floats.view(np.float64)
        if self._writer.has_choices:
            parts |= {
                "players": written.players,
                "counts": written.counts,
                "actions": written.actions,
            }
        if self._writer.has_afters:
            parts |= {"owners": written.owners, "places": written.places, "names": written.names}
        for name, part in parts.items():
            self._append(name, part, len(self._space) / (int(written.owners[-1]) + 1))

    def _append(self, name: object, part: Array, growth: float) -> None:
        """An array is made as long as it promises to grow. What is not written takes no memory."""
        array, begin = self._arrays.get(name, part[:0]), self._lengths[name]
        end = self._lengths[name] = begin + len(part)
        if end > len(array):
            array, earlier = np.empty(int(1.25 * min(growth, 64) * end), part.dtype), array
            array[:begin] = earlier[:begin]
        self._arrays[name], array[begin:end] = array, part

    def chain(self) -> Chain:
        self._arrays = {name: each[: self._lengths[name]] for name, each in self._arrays.items()}
        space, arrays = self._space, self._arrays
        terminal = np.array([not block.positions for block in space.program.blocks])[space.blocks]
        indptr = csr.offsets(arrays.pop("lengths"))
        first = csr.offsets(arrays.pop("counts")) if "counts" in arrays else None
        targets, starts = arrays.pop("targets"), np.arange(space.starts, dtype=csr.INDEX)
        if "places" in arrays:
            own = np.flatnonzero(arrays["places"] == 0).astype(csr.INDEX)
            targets = np.where(targets < 0, ~targets, own[np.maximum(targets, 0)])
            starts = own[starts]
        pointers = indptr if first is None else indptr[first]
        order = breadth_first(pointers, targets, np.zeros(len(targets), bool), starts)
        states: StateTable = space.states
        rows: Indices | slice = slice(None)
        if "places" in arrays or (order[1:] < order[:-1]).any():
            rows = order
            if first is not None:
                first, rows = csr.select_rows(first, order)
            indptr, edges = csr.select_rows(indptr, rows)
            numbers = np.empty(len(order), csr.INDEX)
            numbers[order] = np.arange(len(order))
            states = reordered = self._states_in(order)
            targets, terminal = numbers[targets[edges]], terminal[reordered.owners]
            arrays |= {key: each[edges] for key, each in arrays.items() if type(key) is tuple}
        choices = None
        if first is not None and (arrays["players"] != CHANCE).any():
            choices = Choices(first, arrays["players"][order], self._coded(arrays["actions"][rows]))
        columns = {name: self._column(name) for name in self._writer.columns}
        weights = columns.pop("probability")
        return build_chain(
            Chain, states, Rows(indptr, choices), targets, weights, columns, terminal=terminal
        )

    def _states_in(self, order: Indices) -> FlattenedStates:
        own, arrays = self._space.states, self._arrays
        if "places" not in arrays:
            zeros = np.zeros(len(order), np.uint8)
            return FlattenedStates(own, order, zeros, Coded(zeros, {0: ()}))
        owners, places, names = (arrays.pop(name)[order] for name in ("owners", "places", "names"))
        return FlattenedStates(own, owners, places, self._coded(names))

    def _coded(self, codes: Indices) -> Coded:
        used, objects = np.zeros(codes.max() + 1, bool), self._space.program.tables.objects.values
        used[codes] = True
        return Coded(codes, {code: objects[code] for code in np.flatnonzero(used).tolist()})

    def _column(self, name: str) -> Numbers:
        if ("exact", name) not in self._arrays:
            return Numbers(self._arrays.pop(("float", name)))
        exact, floats = self._arrays.pop(("exact", name)), self._arrays.pop(("float", name), None)
        objects = self._space.program.tables.objects.values
        used = sorted(self._writer.used[self._writer.exact_columns.index(name)] - {0})
        places = np.zeros(max(used, default=0) + 1, csr.INDEX)
        places[used] = np.arange(1, len(used) + 1)
        read = Numbers.read([0.0, *map(objects.__getitem__, used)], str).take(places).take(exact)
        if floats is None:
            return read
        return replace(read, floats=np.where(exact == 0, floats, read.floats))
