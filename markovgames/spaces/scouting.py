"""Telling early that a game has far too many states, by capture and recapture.

Two parties of scouts set out, independently, from the states that wait in a search. Each takes all
the moves of its states, and goes on from a random choice of what those lead to. If a party comes
to state s with chance p(s), then it sees A = Σ p(s) states, and both see B = Σ p(s)² on average.
By the Cauchy-Schwarz inequality the game has at least A² / B states, however uneven p is. That
holds for any stretch of their way, and is best where the game is widest.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from markovgames.arrays import Indices
from markovgames.spaces.search import Search

SCOUTS, MOVES = 4096, 100  # in a party, and how far it goes
STRETCHES = 5  # into which that way is cut
# Against bad luck, so many more states count as seen by both, and the estimate is divided by this.
LUCK, MARGIN = 10, 3

# Has a search list its first so many states. Returns False if it had to give up.
Lists = Callable[[Search, int], bool]


def least_states(search: Search, lists: Lists) -> float:
    """A number of states that the game is all but sure to have. It is the same in every run."""
    ways = [_seen_by_a_party(search, lists, seed) for seed in range(2)]
    cuts, least = np.linspace(0, min(map(len, ways)), STRETCHES + 1).astype(int), 0.0
    for begin, end in combinations(np.unique(cuts), 2):
        first, second = (np.unique(np.concatenate(way[begin:end])) for way in ways)
        both = len(np.intersect1d(first, second, assume_unique=True))
        least = max(least, len(first) * len(second) / (both + LUCK) / MARGIN)
    return least


def _seen_by_a_party(search: Search, lists: Lists, seed: int) -> list[Indices]:
    """After each move, a hash of each state. Two with one hash can only lower the estimate."""
    random = np.random.default_rng(seed)

    def some(begin: int, end: int) -> Indices:
        """One state from each of many runs, so that few scouts' lines die out."""
        cuts = np.linspace(begin, end, min(SCOUTS, end - begin) + 1).round().astype(int)
        return random.integers(cuts[:-1], cuts[1:])

    columns = search.columns(some(search.done, search.found))
    factors = np.random.default_rng(0).integers(2**62, size=len(columns)) | 1
    party, seen = Search(search.program, columns), [factors @ columns]
    for _ in range(MOVES):
        count = party.found
        if not lists(party, count) or party.found == count:
            break
        chosen = some(count, party.found)
        seen.append(factors @ party.columns(chosen))
        party.begin_again(chosen)
    return seen
