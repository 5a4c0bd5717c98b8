"""Python functions as tables, which are filled as new arguments turn up.

A kernel that finds no entry adds one that is `PENDING`, and gives up on that state. `fill` then
calls the functions, and the kernel tries again.
"""

import threading
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.objects import Objects
from markovgames.programs.ranges import ANYTHING, FLAG, SHORT, Range

FAILED, PENDING = 1 - 2**63, 2 - 2**63  # no whole number, object or usable float is either
RESULT, HASH, TABLE, KEY = range(4)  # the parts of an entry
USED, COUNT = range(2)  # what `Memory.counts` holds: words of `entries`, and entries
MOST_AHEAD = 2048
MIXER = 0x2545F4914F6CDD1D
MOST_RECENT = 2**16  # keys from here on are always looked up by their hash
# The ranges that a table's results are taken to have: the first that holds all so far.
OBJECTS = Range(0, SHORT.high)
_RANGES = (FLAG, Range(-1024, 1023), OBJECTS, ANYTHING)


class Results(NamedTuple):
    """What a routine may take for granted of a table's entries."""

    range: Range = FLAG  # of those that are not FAILED
    may_fail: bool = False

    def with_more(self, entries: Collection[int]) -> "Results":
        numbers = [*self.range, *(each for each in entries if each != FAILED)]
        met = Range(min(numbers), max(numbers))
        return Results(next(r for r in _RANGES if r.holds(met)), self.may_fail or FAILED in entries)


@dataclass(eq=False)
class Table:
    """A function from a few 64-bit values to one."""

    name: str  # Python text, with {} for each value of the key
    function: Callable[[Sequence[int]], int]  # gives FAILED where Python raises
    arity: int
    site: tuple[str, int] | None = None  # the line of the rules that first needed it
    any_int: bool = False  # whether its key is one whole number, for any of which it may be called
    results: Results = field(default_factory=Results)  # as they are expected to be
    known: dict[tuple[int, ...], int] = field(default_factory=dict)

    def at(self, key: tuple[int, ...]) -> int:
        if (result := self.known.get(key)) is None:
            result = self.known[key] = self.function(key)
        return result


class Memory(NamedTuple):
    """All the tables' entries as one hash table, for kernels."""

    entries: Indices
    buckets: Indices  # where an entry begins, or 0
    counts: Indices
    ahead: Indices  # by table: how many neighbours of a missing key to ask for with it
    # For each table of one argument, its results by small keys, as kernels have met them. The rest
    # of a table's stretch is PENDING, and so is always its last place.
    recent: Indices
    recent_starts: Indices


class Tables:
    """A program's tables. Any thread may read `memory`; one that holds `lock` may add to it."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.tables: list[Table] = []
        self.lock = threading.Lock()
        entries, buckets = np.full(2**14, PENDING), np.zeros(2**12, np.int32)
        ahead, recent = np.zeros(64, np.int64), (np.full(64, PENDING), np.arange(65))
        self.memory = Memory(entries, buckets, np.array([1, 0]), ahead, *recent)
        self._results: dict[int, Results] = {}
        self.surprises = 0  # how often `fill` has changed what `results_of` gives
        self._filled = 1
        self._starts = array("q")  # of the entries

    def add(self, table: Table) -> int:
        self.tables.append(table)
        if len(self.tables) > len(ahead := self.memory.ahead):
            self.memory = self.memory._replace(ahead=np.pad(ahead, (0, len(ahead))))
            self._resize_recent(np.pad(self._recent_sizes(), (0, len(ahead)), constant_values=1))
        return len(self.tables) - 1

    def results_of(self, number: int) -> Results:
        """They hold for all of a table's entries in `memory`, and change only with `fill`."""
        if number not in self._results:
            table = self.tables[number]
            self._results[number] = table.results.with_more(table.known.values())
        return self._results[number]

    def fill(self) -> int:
        """Work out the pending entries, and make room for more. Returns how many there were."""
        entries, first, before = self.memory.entries, self._filled, len(self._starts)
        words = entries[first : self.memory.counts[USED]].tolist()
        at, results = 0, []
        met: dict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
        while at < len(words):
            table = self.tables[number := words[at + TABLE]]
            key = tuple(words[at + KEY : at + KEY + table.arity])
            met[number][key] = result = table.at(key)
            results.append(result)
            self._starts.append(first + at)
            at += KEY + table.arity
        for number, new in met.items():
            expected = self.results_of(number)
            self._results[number] = expected.with_more(new.values())
            self.surprises += self._results[number] != expected
            self._look_further(number)
        entries[np.array(self._starts[before:], np.int64) + RESULT] = results
        self._filled += len(words)
        self._make_room()
        self._make_room_for_recent(met)
        return len(results)

    def _look_further(self, number: int) -> None:
        """On a long track, each state would stop the kernel for one entry. So once a table has
        most whole numbers of some range, their neighbours are filled too."""
        table, ahead = self.tables[number], self.memory.ahead
        if table.any_int and len(table.known) > 16 * max(4, ahead[number]) <= 16 * MOST_AHEAD // 2:
            span = max(table.known)[0] - min(table.known)[0]
            ahead[number] = max(8, 2 * ahead[number]) * (span < 4 * len(table.known))

    def _make_room(self) -> None:
        entries, buckets, counts = self.memory[:3]
        if 2 * counts[USED] > len(entries):
            entries = np.append(entries, np.full(3 * len(entries), PENDING))
        if 4 * counts[COUNT] > len(buckets):
            starts = np.array(self._starts)
            buckets = _placed(starts, entries[starts + HASH], 4 * len(buckets))
        self.memory = self.memory._replace(entries=entries, buckets=buckets)

    def _make_room_for_recent(self, met: Mapping[int, Iterable[tuple[int, ...]]]) -> None:
        sizes = self._recent_sizes()
        for number, keys in met.items():
            small = [key[0] for key in keys if len(key) == 1 and key[0] < MOST_RECENT]
            if small and max(small) + 1 >= sizes[number]:
                sizes[number] = 2 * max(small) + 64
        if sizes.sum() > len(self.memory.recent):
            self._resize_recent(sizes)

    def _recent_sizes(self) -> Indices:
        return np.diff(self.memory.recent_starts)

    def _resize_recent(self, sizes: Indices) -> None:
        starts = np.append(0, np.cumsum(sizes))
        self.memory = self.memory._replace(
            recent=np.full(starts[-1], PENDING), recent_starts=starts
        )


def _placed(starts: Indices, hashes: Indices, size: int) -> Indices:
    """Buckets in which each entry is at the first free one from its hash on."""
    order = np.argsort(homes := hashes & size - 1)
    ranks = np.arange(len(order))
    places = np.maximum.accumulate(homes[order] - ranks) + ranks
    buckets, inside = np.zeros(size, np.int32), places < size
    buckets[places[inside]] = starts[order[inside]]
    buckets[np.flatnonzero(buckets == 0)[: np.count_nonzero(~inside)]] = starts[order[~inside]]
    return buckets


@helper
def mixed(hashed: int, word: int) -> int:
    """A hash with one more word in it, different for each word. Compiled code lets the products
    wrap round."""
    hashed = (hashed ^ word) * MIXER
    hashed = (hashed ^ hashed >> 32 & 0xFFFFFFFF) * MIXER
    return hashed ^ hashed >> 32 & 0xFFFFFFFF


@helper
def look_up(memory: Memory, table: int, key: Indices, arity: int, may_add: bool) -> int:
    """The entry for the first `arity` words of `key`, or PENDING. The key may be changed."""
    entries, buckets, counts, ahead, _, _ = memory
    more = -1  # of the key's neighbours, that are still to be added after it
    while True:
        hashed = table
        for k in range(arity):
            hashed = mixed(hashed * 31, key[k])
        bucket, same = hashed & len(buckets) - 1, False
        while buckets[bucket] and not same:
            at = buckets[bucket] + 0
            same = entries[at + HASH] == hashed and entries[at + TABLE] == table
            for k in range(arity * same):
                same &= entries[at + KEY + k] == key[k]
            if same and more < 0:
                return entries[at + RESULT]
            bucket = bucket + 1 & len(buckets) - 1
        at = counts[USED]
        if not may_add or at + KEY + arity > len(entries) or 2 * counts[COUNT] >= len(buckets):
            return PENDING
        if not same:
            entries[at + HASH], entries[at + TABLE] = hashed, table
            for k in range(arity):
                entries[at + KEY + k] = key[k]
            buckets[bucket], counts[USED], counts[COUNT] = at, at + KEY + arity, counts[COUNT] + 1
        if more < 0:
            more, key[0] = 2 * ahead[table] + 1, key[0] - ahead[table] - 1
        more, key[0] = more - 1, key[0] + 1
        if more == 0:
            return PENDING
