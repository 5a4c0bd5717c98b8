"""The arrays that the kernel fills, which grow between its calls."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, csr
from markovgames.chains.rows import require_few_moves
from markovgames.rules.trace import operations as op
from markovgames.rules.trace.paths import Shapes
from markovgames.rules.trace.replay import (
    DONE,
    EDGES,
    LABELS,
    ROWS,
    STATES,
    LabelIndex,
    Output,
    StateIndex,
    fill_indexes,
)
from markovgames.rules.trace.symbols import TOO_LARGE, Untraceable
from markovgames.spaces.packed import Field, Layout, PackedStates

LEAST = 4096  # entries of an array
EDGES_PER_CALL = 2**20  # some hundredths of a second, so that Ctrl-C is heard
DIRECT_SLOTS = 64  # for each state at most, if that gives every possible key a slot
DIRECT_BITS = 26
FIELD_BITS = 62
SPARE_BITS = 2  # for each field of a hashed key, if there is room, to put off repacking


def _with_room(array: Indices, size: int) -> Indices:
    """The array, or a longer copy. Memory is taken only as it is written to, so a large array is
    made far longer than it has to be, and is seldom copied."""
    if len(array) >= size:
        return array
    memory = int(budget.memory_limit())
    generous = LEAST if size < LEAST else max(memory // 200, min(4 * size, memory // 16))
    longer = np.empty(max(size + size // 2, generous), array.dtype)
    longer[: len(array)] = array
    return longer


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


class Store:
    """The states found so far, and the rows of those that are done."""

    def __init__(self, shapes: Shapes, work: float) -> None:
        self._shapes, self._work = shapes, work
        self.counts = np.zeros(5, np.int64)
        self._most = np.zeros(5, np.int64)  # of each count, that there is room for
        self._cleared = 0  # the edges before this one have their memory
        self.layout = Layout()
        whole, index = (lambda: np.zeros(1, np.int64)), (lambda: np.zeros(1, csr.INDEX))
        self.states = self._state_index(whole(), index())
        self.labels = LabelIndex(index(), whole(), index())
        players = np.zeros(1, np.int8)
        self.out = Output(index(), players, index(), index(), index(), index(), whole(), index())

    def add_starts(self, starts: Sequence[tuple[int, list[int]]]) -> None:
        """The first states, each as its shape and its fields."""
        for _, fields in starts:
            self.widen(fields)
        keys = np.array(
            [word for _, fields in starts for word in self.layout.pack(fields) or ()], np.int64
        )
        self.states = self._state_index(keys, np.array([shape for shape, _ in starts], csr.INDEX))
        self.counts[STATES] = len(starts)

    def make_room(self, widest: int) -> Indices:
        """Prepare for a call of the kernel, in which one state adds at most `widest` of anything.

        Returns the counts at which it must stop.
        """
        states, _, rows, edges, labels = (self.counts + 2 * widest + 1).tolist()
        require_few_moves(max(states, rows, edges))
        if (self.counts + 2 * widest >= self._most).any() or widest > len(self.out.weights):
            self._grow(states, rows, edges, labels, widest)
        most = self._most - widest
        most[EDGES] = min(most[EDGES], edges + EDGES_PER_CALL)
        return most

    def edges_ahead(self, most: Indices, widest: int) -> list[Indices]:
        """The memory for the edges that follow those of this call, the first time it is asked."""
        beyond = int(most[EDGES]) + widest
        if self.counts[EDGES] < EDGES_PER_CALL or self._cleared > beyond + EDGES_PER_CALL // 2:
            return []
        ahead = slice(max(beyond, self._cleared), beyond + EDGES_PER_CALL)
        self._cleared = ahead.stop
        return [self.out.targets[ahead], self.out.labels[ahead]]

    def _grow(self, states: int, rows: int, edges: int, labels: int, widest: int) -> None:
        old, faces = self.out, self.out.faces
        if len(faces) < 4 * widest:
            faces = np.full(_power_of_two(8 * widest), -1, csr.INDEX)
        self.out = out = Output._make(
            [
                *(_with_room(each, states) for each in (old.first, old.players)),
                *(_with_room(each, rows) for each in (old.indptr, old.actions)),
                *(_with_room(each, edges) for each in (old.targets, old.labels)),
                np.empty(len(faces) // 4, np.int64),
                faces,
            ]
        )
        self.states = self.states._replace(
            keys=_with_room(self.states.keys, states * self.states.words),
            shapes=_with_room(self.states.shapes, states),
        )
        self.labels = self.labels._replace(
            parents=_with_room(self.labels.parents, labels),
            values=_with_room(self.labels.values, labels),
        )
        self._index(states, labels)
        by_state = self.states.shapes, out.first, out.players
        packed = len(self.states.keys) // self.states.words
        self._most[STATES] = min(*map(len, by_state), packed, self._indexable())
        self._most[ROWS] = min(len(out.indptr), len(out.actions))
        self._most[EDGES] = len(out.targets)
        self._most[LABELS] = min(len(self.labels.parents), len(self.labels.slots) // 2)
        self._most[DONE] = csr.MAX_INDEX
        np.minimum(self._most, csr.MAX_INDEX, out=self._most)

    def _indexable(self) -> int:
        return csr.MAX_INDEX if self.states.direct else len(self.states.slots) // 2

    def _index(self, states: int, labels: int) -> None:
        """Replace the hash tables that would be more than half full with so many entries."""
        unlisted_states = unlisted_labels = 0
        if states > self._indexable():
            size, bits = _power_of_two(max(LEAST, 3 * states)), self.layout.bits
            direct = bits <= DIRECT_BITS and 1 << bits <= DIRECT_SLOTS * max(states, LEAST)
            slots = np.zeros(1 << bits if direct else size, csr.INDEX)
            self.states = self.states._replace(slots=slots, direct=direct)
            unlisted_states = int(self.counts[STATES])
        if labels > len(self.labels.slots) // 2:
            slots = np.zeros(_power_of_two(max(LEAST, 4 * labels)), csr.INDEX)
            self.labels = self.labels._replace(slots=slots)
            unlisted_labels = int(self.counts[LABELS])
        if unlisted_states or unlisted_labels:
            fill_indexes(self._work, self.states, unlisted_states, self.labels, unlisted_labels)

    def widen(self, values: Sequence[int]) -> None:
        """Change the layout so that a state with these fields fits, and repack the states."""
        if self.layout.pack(values) is not None:
            return
        ranges = [(field.low, field.bits) for field in self.layout.fields]
        ranges += [(0, 0)] * (len(values) - len(ranges))
        for j, value in enumerate(values):
            low, bits = ranges[j]
            high = max(value, low + (1 << bits) - 1)
            low = low if value >= low else -_power_of_two(-value)
            ranges[j] = low, (high - low).bit_length()
            if ranges[j][1] > FIELD_BITS or abs(value) >= op.LIMIT:
                raise Untraceable(TOO_LARGE)
        tight = Layout.of(ranges)
        roomy = Layout.of([(low, bits + SPARE_BITS * (0 < bits < 32)) for low, bits in ranges])
        self._repack(roomy if tight.bits > DIRECT_BITS and roomy.words == tight.words else tight)

    def _repack(self, layout: Layout) -> None:
        count = int(self.counts[STATES])
        old = self.states.keys[: count * self.layout.words].reshape(count, self.layout.words)
        keys = np.zeros(count * layout.words, np.int64)
        # A state may have more slots than the layout has fields, if the others hold 0.
        fields = zip_longest(self.layout.fields, layout.fields, fillvalue=Field(0, 0, 0, 0))
        for j, (before, after) in enumerate(fields):
            excess = before.read(old) - after.low
            if after.low != before.low:  # a state without this field leaves it at 0
                excess *= (np.array(self._shapes.lengths) > j)[self.states.shapes[:count]]
            keys[after.word :: layout.words] |= excess << after.shift
        self.layout, self._most[STATES] = layout, 0
        self.states = self._state_index(keys, self.states.shapes)

    def _state_index(self, keys: Indices, shapes: Indices) -> StateIndex:
        """With the current layout, and a hash table that is yet to be made."""
        fields = np.zeros((4, op.MAX_FIELDS), np.int64)
        fields[:, : len(self.layout.fields)] = np.array(self.layout.fields).reshape(-1, 4).T
        words, slots = self.layout.words, np.zeros(1, csr.INDEX)
        (low, bits, word, shift), key = fields, np.zeros(words, np.int64)
        return StateIndex(keys, shapes, slots, False, words, low, bits, word, shift, key)

    def packed_states(self) -> PackedStates:
        """The states so far. The table is valid only until the store next changes."""
        count, known = int(self.counts[STATES]), self._shapes
        keys = self.states.keys[: count * self.layout.words].reshape(count, self.layout.words)
        ranges = [(field.low, field.bits) for field in self.layout.fields]
        layout = Layout.of(ranges + [(0, 0)] * (max(known.lengths) - len(ranges)))
        return PackedStates(keys, layout, self.states.shapes[:count], known.shapes, known.families)

    def trim(self) -> None:
        """Free what only the kernel needed. It cannot be called again."""
        states, _, rows, edges, _ = self.counts.tolist()
        narrow: type[np.integer] = np.uint8 if len(self._shapes.shapes) <= 256 else csr.INDEX
        shapes, out = self.states.shapes[:states].astype(narrow), self.out
        self.states = self._state_index(self.states.keys, shapes)
        for array, size in (
            (self.states.keys, states * self.layout.words),
            (out.first, states + 1),
            (out.players, states),
            (out.indptr, rows + 1),
            (out.actions, rows),
            (out.targets, edges),
            (out.labels, edges),
        ):
            array.resize(size, refcheck=False)
