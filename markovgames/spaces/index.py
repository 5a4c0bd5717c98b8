"""The number of each state, by its key: a hash table that takes 5 to 10 bytes a state.

A bucket holds a state's number plus 1 in as many bits as the table's size needs, and part of the
key's hash in the others, so that few wrong keys are ever fetched.
"""

from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.instructions import LANES
from markovgames.programs.machine import NEVER, Machine, vectors
from markovgames.programs.tables import mixed

NOT_REACHED, NEW, MISFIT = -1, -2, -3  # in place of the number of a next state
AHEAD = 12  # keys, between asking for some memory and reading it


class Index(NamedTuple):
    keys: Indices  # a row of words for each state, and spare rows
    buckets: Indices  # unsigned, of 32 bits
    words: int  # how many of a key's words tell states apart
    is_direct: bool  # whether keys are so short that each has a bucket of its own


class Exits(NamedTuple):
    """Room to sort out the exits that the states of one tile reach."""

    bits: Indices  # for each 64 exits and each lane, a bit for each exit that is reached
    ends: Indices  # by lane, where its keys end; as `~end` if one of them does not fit
    places: Indices  # by key, the number of its exit times 64, plus its lane

    @classmethod
    def with_room(cls, exits: int) -> "Exits":
        bits = np.empty((exits // 64 + 1, LANES), np.int64)
        return cls(bits, np.empty(LANES, np.int64), np.empty(exits * LANES, np.int64))


@helper
def gather_exits(
    machine: Machine, outputs: Indices, lanes: int, exits: Exits, keys: Indices
) -> int:
    """Put the keys of the exits with these output registers in `keys`, a lane after another.
    A lane that has stalled has none. Returns how many there are."""
    bits, ends, places = exits
    stride = 1 + keys.shape[1]
    groups, count = (len(outputs) // stride + 63) // 64, 0
    for exit in range(len(outputs) // stride):
        row, reached = bits[exit >> 6], machine.shorts[outputs[exit * stride]]
        for lane in range(lanes):
            row[lane] = (row[lane] if exit & 63 else 0) | reached[lane] << (exit & 63)
    for lane in range(lanes):
        signs = 0
        for group in range(groups):
            left = bits[group, lane] if machine.stalled[lane] == NEVER else 0
            while left:
                exit, left = 64 * group + vectors.lowest_bit(left), left & left - 1
                places[count] = exit * LANES + lane
                keys[count, 0] = machine.longs[outputs[exit * stride + 1], lane]
                signs |= keys[count, 0]
                for word in range(1, stride - 1):
                    keys[count, word] = machine.longs[outputs[exit * stride + 1 + word], lane]
                    signs |= keys[count, word]
                count += 1
        ends[lane] = count if signs >= 0 else ~count
    return count


@helper
def find_all(index: Index, keys: Indices, numbers: Indices, next_number: int) -> int:
    """Fill in the number of the state with each key, or NEW. Unless `next_number` is NEW too, the
    new keys are entered from that number on. Returns the next number after them.

    Most keys miss the processor's cache twice, for the bucket and for the key in it. So one key's
    bucket is asked for while an earlier one's key is, and a still earlier one is looked up.
    """
    known, buckets, words, is_direct = index
    count, mask, length = len(numbers), len(buckets) - 1, known.shape[1]
    for first in range(count + 2 * AHEAD):
        second, k = first - AHEAD, first - 2 * AHEAD
        if first < count:
            hashed = keys[first, 0] if is_direct else mixed(0, keys[first, 0])
            for word in range(1, words):
                hashed = mixed(hashed, keys[first, word])
            numbers[first] = hashed
            vectors.prefetch(buckets, hashed & mask)
        if 0 <= second < count and not is_direct:
            numbers[second] = _probed(buckets, numbers[second])
            vectors.prefetch(known, ((buckets[numbers[second] & mask] & mask) - 1) * length)
        if k < 0:
            continue
        hashed = numbers[k]
        held = buckets[hashed & mask] & mask
        while held and not is_direct:
            word = 0
            while word < words and known[held - 1, word] == keys[k, word]:
                word += 1
            if word == words:
                break
            hashed = _probed(buckets, hashed & ~mask | hashed + 1 & mask)
            held = buckets[hashed & mask] & mask
        if not held and next_number != NEW:
            copy_key(keys, k, known, next_number)
            held = next_number = next_number + 1
            buckets[hashed & mask] = _tag(hashed, mask) | held
        numbers[k] = held - 1 if held else NEW
    return next_number


@helper
def copy_key(source: Indices, row: int, target: Indices, place: int) -> None:
    """Most keys have one word, and skip the loop."""
    target[place, 0] = source[row, 0]
    for word in range(1, source.shape[1]):
        target[place, word] = source[row, word]


@helper
def _tag(hashed: int, mask: int) -> int:
    return hashed >> 32 & 0xFFFFFFFF & ~mask


@helper
def _probed(buckets: Indices, hashed: int) -> int:
    """The hash, with its low bits moved on to the first bucket that is empty or has its tag."""
    mask = len(buckets) - 1
    while buckets[hashed & mask] and buckets[hashed & mask] & ~mask != _tag(hashed, mask):
        hashed = hashed & ~mask | hashed + 1 & mask
    return hashed
