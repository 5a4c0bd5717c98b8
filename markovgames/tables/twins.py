"""Names that are nearly alike. A misspelt name would pass for an ending or a start."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_lowercase

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.errors import show
from markovgames.rules.states import State
from markovgames.tables.matrix import numbered
from markovgames.tables.options import Options
from markovgames.tables.readings import Doubt, Reading

MAX_TYPED = 100_000  # states; more than these were not typed by hand
_DECORATION = re.compile(r"[\u0300-\u036f]|\x1b\[[\d;]*m|</?\w+>|\*\*|`")  # accents and markup
_SPACING = re.compile(r"(?<=[^\W\d_]{2})[\s_-]+(?=[^\W\d_]{2})|(?<=[^\W\d_]{3})\s+")
_ROMAN = re.compile(r"[ _-][IVX]+$", re.IGNORECASE)


def as_one(twins: Mapping[State, State], options: Options, what: str = "state") -> bool:
    """Whether each of these names is a spelling of its twin. Only `names` can say."""
    if not twins or options.names:
        return bool(twins) and options.names == "alike"
    pairs = "; ".join(f"{show(a, 40)} and {show(b, 40)}" for a, b in list(twins.items())[:3])
    more = f" (and {len(twins) - 3:,} more pairs)" if len(twins) > 3 else ""
    raise Doubt(
        f"{pairs}{more} may be one {what} under two names",
        Reading("they differ", {"names": "exact"}),
        Reading("they are one", {"names": "alike"}),
    )


def one_spelling(
    states: Sequence[State], sources: Indices, targets: Indices, options: Options, counted: bool
) -> dict[State, State]:
    """The names to replace, each with the usual spelling of its state.

    Unless the numbers are `counted`, a state's row is complete, so two with rows are two states.
    """
    if options.names == "exact" or len(states) > MAX_TYPED:
        return {}
    leaves, enters = (np.bincount(ends, minlength=len(states)) > 0 for ends in (sources, targets))
    suspect = leaves != enters if counted else ~leaves
    spellings: dict[str, list[int]] = defaultdict(list)
    for i in np.lexsort((~enters, ~leaves)).tolist():  # the usual one is both left and entered
        if isinstance(states[i], str):
            spellings[folded(states[i])].append(i)
    found: dict[int, int] = {}
    for key in [key for key, group in spellings.items() if len(group) > 1]:
        usual, *others = spellings[key]
        if not is_pattern(key):
            found |= {i: usual for i in others if counted or suspect[i]}
        elif not _share_a_source([usual, *others], sources, targets):
            found |= {i: usual for i in others if suspect[i] and leaves[usual]}
    if suspect.sum() <= 100:
        found = _misspelt(states, suspect, leaves, spellings) | found
    twins = {states[i]: states[found.get(usual, usual)] for i, usual in found.items()}
    return twins if as_one(twins, options) else {}


def one_case(names: Sequence[str], options: Options, what: str) -> dict[State, State]:
    """As `one_spelling`, for names that are no states. The first spelling is the usual one."""
    first: dict[str, State] = {}
    usual = {name: first.setdefault(folded(name), name) for name in names}
    twins: dict[State, State] = {name: each for name, each in usual.items() if name != each}
    return twins if as_one(twins, options, what) else {}


def renamed(
    codes: Indices, names: Sequence[State], twins: Mapping[State, State]
) -> tuple[Indices, list[State]]:
    """Numbered names, once each twin has given way to its usual spelling."""
    if not twins:
        return codes, list(names)
    numbers, merged = numbered([twins.get(name, name) for name in names])
    return numbers[codes], merged


def folded(name: State) -> str:
    """A name without its case, accents, markup, and the spaces and dashes between its words."""
    text = str(name)
    if text.isascii() and text.isalnum():
        return text.lower()
    with contextlib.suppress(UnicodeError):  # as cafÃ© is what Windows makes of café in UTF-8
        text = text.encode("cp1252").decode()
    text = unicodedata.normalize("NFKD", text).casefold().strip()
    return _SPACING.sub("", _DECORATION.sub("", text)).strip("'\"").removesuffix(".") or text


def is_pattern(name: str) -> bool:
    """Whether case is likely to carry meaning, as in the genotypes Aa and aa."""
    letters = list(filter(str.isalpha, name))
    return len(name) == 1 or 2 * len(set(letters)) <= len(letters)


def _share_a_source(group: list[int], sources: Indices, targets: Indices) -> bool:
    """Whether some state has moves to two of these, and so tells them apart."""
    entering = [set(sources[targets == state].tolist()) for state in group]
    return sum(map(len, entering)) > len(set().union(*entering))


def _misspelt(
    states: Sequence[State], suspect: Mask, leaves: Mask, spellings: Mapping[str, list[int]]
) -> dict[int, int]:
    """The suspects that are one slip of the finger away from a state that has moves."""
    found: dict[int, int] = {}
    for i in np.flatnonzero(suspect).tolist():
        if isinstance(states[i], str) and not _ROMAN.search(states[i]):
            near = (spellings[slip][0] for slip in _slips(folded(states[i])) if slip in spellings)
            for usual in near:
                if usual != i and leaves[usual] and usual not in found:
                    found[i] = usual
    return found


def _slips(word: str) -> Iterator[str]:
    """The word with two letters swapped, or an inner one dropped or added. Related states rather
    differ in a digit or at an end, or are patterns of a few letters such as HTHH."""
    if len(set(filter(str.isalpha, word))) > 2 and len(set(word)) > 3 and len(word) <= 40:
        for at in range(1, len(word)):
            before, after = word[:at], word[at:]
            yield from (before + letter + after for letter in ascii_lowercase)
            if len(after) > 1 and after[0].isalpha():
                yield before + after[1:]
                if after[1].isalpha():
                    yield before + after[1] + after[0] + after[2:]
