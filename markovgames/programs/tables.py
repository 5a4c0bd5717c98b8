"""Python functions as tables, which are filled as new arguments turn up.

A kernel that finds no entry adds one that is `PENDING`, and gives up on that state. `fill` then
calls the functions, and the kernel tries again.
"""

import threading
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.objects import Objects

FAILED, PENDING = 1 - 2**63, 2 - 2**63  # no whole number, object or usable float is either
RESULT, HASH, TABLE, KEY = range(4)  # the parts of an entry
USED, COUNT = range(2)  # what `Memory.counts` holds: words of `entries`, and entries
MOST_AHEAD = 2048
MIXER = 0x2545F4914F6CDD1D


@dataclass(eq=False)
class Table:
    """A function from a few 64-bit values to one."""

    name: str  # Python text, with {} for each value of the key
    function: Callable[[Sequence[int]], int]  # gives FAILED where Python raises
    arity: int
    site: tuple[str, int] | None = None  # the line of the rules that first needed it
    any_int: bool = False  # whether its key is one whole number, for any of which it may be called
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


class Tables:
    """A program's tables. Any thread may read `memory`; one that holds `lock` may add to it."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.tables: list[Table] = []
        self.lock = threading.Lock()
        entries, buckets = np.full(2**14, PENDING), np.zeros(2**12, np.int32)
        self.memory = Memory(entries, buckets, np.array([1, 0]), np.zeros(64, np.int64))
        self._filled = 1
        self._starts = array("q")  # of the entries

    def add(self, table: Table) -> int:
        self.tables.append(table)
        if len(self.tables) > len(ahead := self.memory.ahead):
            self.memory = self.memory._replace(ahead=np.pad(ahead, (0, len(ahead))))
        return len(self.tables) - 1

    def fill(self) -> int:
        """Work out the pending entries, and make room for more. Returns how many there were."""
        entries, first, before = self.memory.entries, self._filled, len(self._starts)
        words = entries[first : self.memory.counts[USED]].tolist()
        at, results, met = 0, [], set()
        while at < len(words):
            table = self.tables[number := words[at + TABLE]]
            results.append(table.at(tuple(words[at + KEY : at + KEY + table.arity])))
            met.add(number)
            self._starts.append(first + at)
            at += KEY + table.arity
        entries[np.array(self._starts[before:], np.int64) + RESULT] = results
        self._filled += len(words)
        for number in met:
            self._look_further(number)
        self._make_room()
        return len(results)

    def _look_further(self, number: int) -> None:
        """On a long track, each state would stop the kernel for one entry. So once a table has
        most whole numbers of some range, their neighbours are filled too."""
        table, ahead = self.tables[number], self.memory.ahead
        if table.any_int and len(table.known) > 16 * max(4, ahead[number]) <= 16 * MOST_AHEAD // 2:
            span = max(table.known)[0] - min(table.known)[0]
            ahead[number] = max(8, 2 * ahead[number]) * (span < 4 * len(table.known))

    def _make_room(self) -> None:
        entries, buckets, counts, ahead = self.memory
        if 2 * counts[USED] > len(entries):
            entries = np.append(entries, np.full(3 * len(entries), PENDING))
        if 4 * counts[COUNT] > len(buckets):
            starts = np.array(self._starts)
            buckets = _placed(starts, entries[starts + HASH], 4 * len(buckets))
        self.memory = Memory(entries, buckets, counts, ahead)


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
    entries, buckets, counts, ahead = memory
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
