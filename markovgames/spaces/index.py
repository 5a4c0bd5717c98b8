"""The number of each state, by its key: a hash table that takes 5 to 11 bytes a state.

A bucket holds a state's number plus 1 in as many bits as the table's size needs, and part of the
key's hash in the others, so that few wrong keys are ever fetched.
"""

from typing import NamedTuple

from markovgames.arrays import Indices
from markovgames.arrays.kernels import helper
from markovgames.programs.machine import Machine
from markovgames.programs.tables import mixed

NOT_REACHED, NEW, MISFIT = -1, -2, -3  # in place of the number of a next state


class Index(NamedTuple):
    keys: Indices  # a row of words for each state, and spare rows
    buckets: Indices  # unsigned, of 32 bits
    words: int  # how many of a key's words tell states apart


@helper
def hash_of(index: Index, key: Indices) -> int:
    hashed = 0
    for word in range(index.words):
        hashed = mixed(hashed, key[word])
    return hashed


@helper
def find(index: Index, key: Indices, hashed: int) -> int:
    """The number of the state with this key or, if there is none, `~bucket` for a free bucket."""
    mask = len(index.buckets) - 1
    bucket, tag = hashed & mask, hashed >> 32 & 0xFFFFFFFF & ~mask
    while index.buckets[bucket]:
        entry = index.buckets[bucket] + 0
        if entry & ~mask == tag:
            number, same = (entry & mask) - 1, True
            for word in range(index.words):
                same &= index.keys[number, word] == key[word]
            if same:
                return number
        bucket = bucket + 1 & mask
    return ~bucket


@helper
def enter(index: Index, key: Indices, number: int) -> bool:
    """Give a key this number, unless it has one. Returns whether it was new."""
    hashed = hash_of(index, key)
    found = find(index, key, hashed)
    if found < 0:
        index.buckets[~found] = hashed >> 32 & 0xFFFFFFFF & -len(index.buckets) | number + 1
    return found < 0


@helper
def find_exit(index: Index, machine: Machine, outputs: Indices, lanes: int, found: Indices) -> None:
    """For each lane, the number of an exit's state. `outputs` begins with the exit's registers.

    Most lanes miss the processor's cache twice. The first two loops have no branches, so that
    many such waits overlap.
    """
    registers, key, mask = machine.registers, machine.key, len(index.buckets) - 1
    reached, first = registers[outputs[0]], registers[outputs[1]]
    hashes, guesses = machine.spare[0], machine.spare[1]
    for lane in range(lanes):
        hashed = mixed(0, first[lane])
        for word in range(1, index.words):
            hashed = mixed(hashed, registers[outputs[1 + word], lane])
        hashes[lane] = hashed
        guesses[lane] = index.buckets[hashed & mask & -reached[lane]]
    for lane in range(lanes):
        entry, tag = guesses[lane], hashes[lane] >> 32 & 0xFFFFFFFF & ~mask
        number = max(0, (entry & mask) - 1) * (entry & ~mask == tag) & -reached[lane]
        is_it = (index.keys[number, 0] == first[lane]) & (index.keys.shape[1] == 1)
        found[lane] = (number if is_it else NEW) if reached[lane] else NOT_REACHED
    for lane in range(lanes):
        if found[lane] == NEW:
            signs = 0
            for word in range(index.keys.shape[1]):
                key[word] = registers[outputs[1 + word], lane]
                signs |= key[word]
            number = find(index, key, hashes[lane])
            found[lane] = MISFIT if signs < 0 else number if number >= 0 else NEW
