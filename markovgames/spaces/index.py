"""The number of each state, by its key: a hash table that takes 5 to 11 bytes a state.

A bucket holds a state's number plus 1 in as many bits as the table's size needs, and part of the
key's hash in the others, so that few wrong keys are ever fetched.
"""

from typing import NamedTuple

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.machine import LANES, Machine, vectors
from markovgames.programs.tables import mixed

NOT_REACHED, NEW, MISFIT = -1, -2, -3  # in place of the number of a next state


class Index(NamedTuple):
    keys: Indices  # a row of words for each state, and spare rows
    buckets: Indices  # unsigned, of 32 bits
    words: int  # how many of a key's words tell states apart
    is_direct: bool  # whether keys are so short that each has a bucket of its own


@helper
def find(index: Index, key: Indices, number: int) -> int:
    """The number of the state with this key. If there is none, the key gets this `number`,
    unless that is NEW."""
    keys, buckets, words, is_direct = index
    if is_direct:
        if not buckets[key[0]] and number != NEW:
            buckets[key[0]] = number + 1
        return buckets[key[0]] - 1 if buckets[key[0]] else NEW
    hashed, mask = 0, len(buckets) - 1
    for word in range(words):
        hashed = mixed(hashed, key[word])
    bucket, tag = hashed & mask, hashed >> 32 & 0xFFFFFFFF & ~mask
    while buckets[bucket]:
        known, same = (buckets[bucket] & mask) - 1, buckets[bucket] & ~mask == tag
        for word in range(words * same):
            same &= keys[known, word] == key[word]
        if same:
            return known
        bucket = bucket + 1 & mask
    if number != NEW:
        buckets[bucket] = tag | number + 1
    return number


@helper
def prefetch_bucket(index: Index, key: Indices) -> None:
    """For a key that will soon be entered. It helps only if that has one word."""
    bucket = key[0] if index.is_direct else mixed(0, key[0])
    vectors.prefetch(index.buckets, bucket & len(index.buckets) - 1)


@helper
def find_exits(
    index: Index, machine: Machine, outputs: Indices, lanes: int, found: Indices
) -> None:
    """For each exit and lane, the number of the next state. `outputs` has the exits' registers.

    Most of them miss the processor's cache twice, for the bucket and for the key. So each of the
    first two loops asks for one of those for all, and the waits overlap.
    """
    keys, buckets, words, is_direct = index
    registers, pending = machine.registers, machine.spare
    length, mask, count = keys.shape[1], len(buckets) - 1, 0
    for exit in range(len(found)):
        at = exit * (1 + length)
        if is_direct:
            for lane in range(lanes):
                key, is_reached = registers[outputs[at + 1], lane], registers[outputs[at], lane]
                number = buckets[max(key, 0) * is_reached] - 1
                number = MISFIT if key < 0 else NEW if number < 0 else number
                found[exit, lane] = number if is_reached else NOT_REACHED
            continue
        for lane in range(lanes):
            found[exit, lane], pending[count] = NOT_REACHED, exit * LANES + lane
            count += registers[outputs[at], lane]
        if count < len(pending) // 2 - LANES and exit < len(found) - 1:
            continue
        for k in range(count):
            at, lane, hashed = (pending[k] >> 6) * (1 + length) + 1, pending[k] & 63, 0
            for word in range(words):
                hashed = mixed(hashed, registers[outputs[at + word], lane])
            pending[count + k] = hashed
            vectors.prefetch(buckets, hashed & mask)
        for k in range(count):
            vectors.prefetch(keys, ((buckets[pending[count + k] & mask] & mask) - 1) * length)
        for k in range(count):
            at, lane, signs = (pending[k] >> 6) * (1 + length) + 1, pending[k] & 63, 0
            for word in range(length):
                machine.key[word] = registers[outputs[at + word], lane]
                signs |= machine.key[word]
            found[pending[k] >> 6, lane] = MISFIT if signs < 0 else find(index, machine.key, NEW)
        count = 0
