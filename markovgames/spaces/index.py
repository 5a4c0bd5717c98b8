"""The number of each state, by its key: a hash table that takes 5 to 11 bytes a state.

A bucket holds a state's number plus 1 in as many bits as the table's size needs, and part of the
key's hash in the others, so that few wrong keys are ever fetched.
"""

from typing import NamedTuple

import numpy as np

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.instructions import LANES
from markovgames.programs.machine import Machine, vectors
from markovgames.programs.tables import mixed

NOT_REACHED, NEW, MISFIT = -1, -2, -3  # in place of the number of a next state
AHEAD = 12  # keys, between asking for some memory and reading it


class Index(NamedTuple):
    keys: Indices  # a row of words for each state, and spare rows
    buckets: Indices  # unsigned, of 32 bits
    words: int  # how many of a key's words tell states apart
    is_direct: bool  # whether keys are so short that each has a bucket of its own


class Exits(NamedTuple):
    """Room for the exits that the states of one tile reach."""

    places: Indices  # each one's number in the block times 64, plus its lane
    keys: Indices
    numbers: Indices  # of the next states

    @classmethod
    def with_room(cls, exits: int, length: int) -> "Exits":
        places, numbers = np.empty((2, exits * LANES + 1), np.int64)
        return cls(places, np.empty((exits * LANES, length), np.int64), numbers)


@helper
def gather_exits(machine: Machine, outputs: Indices, lanes: int, exits: Exits) -> int:
    """Note the places and keys of the exits with these output registers. Returns how many."""
    places, keys, _ = exits
    count, length = np.uint64(0), keys.shape[1]
    for exit in range(len(outputs) // (1 + length)):
        first, reached = count, machine.shorts[outputs[exit * (1 + length)]]
        for lane in range(lanes):
            places[count] = exit * LANES + lane
            count += np.uint64(reached[lane])
        for word in range(length):
            words = machine.longs[outputs[exit * (1 + length) + 1 + word]]
            for k in range(first, count):
                keys[k, word] = words[places[k] & LANES - 1]
    return np.int64(count)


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
            hashed = keys[first, 0] if is_direct else 0
            for word in range(0 if is_direct else words):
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
            same = buckets[hashed & mask] & ~mask == _tag(hashed, mask)
            for word in range(words * same):
                same &= known[held - 1, word] == keys[k, word]
            if same:
                break
            hashed = hashed & ~mask | hashed + 1 & mask
            held = buckets[hashed & mask] & mask
        if not held and next_number != NEW:
            for word in range(length):
                known[next_number, word] = keys[k, word]
            held = next_number = next_number + 1
            buckets[hashed & mask] = _tag(hashed, mask) | held
        numbers[k] = held - 1 if held else NEW
    return next_number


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
