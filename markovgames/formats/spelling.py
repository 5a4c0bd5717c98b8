"""What writers share: a chain's numbers and names as text."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from markovgames.chains.chain import Chain
from markovgames.chains.validation import edge_sources
from markovgames.errors import MarkovGamesError, show
from markovgames.formats.writing import Writing
from markovgames.numbers.floats import LARGEST, SMALLEST_NORMAL
from markovgames.numbers.reading import MAX_DIGITS, Rounded, spell, to_float
from markovgames.rules.states import After, State

Number = int | float | Fraction  # what a chain without formulas holds

_SHORT = 20  # decimal places


def text(value: Number, decimals: bool = False) -> str:
    """A number without loss: in decimals if they are few or were given, else as a fraction."""
    if isinstance(value, float):
        return repr(value)
    if decimals:
        if not SMALLEST_NORMAL <= abs(rounded := to_float(value)) <= LARGEST and value:
            raise MarkovGamesError(f"{show(spell(value), 40)} is outside the range of a float")
        return repr(rounded).removesuffix(".0")
    return exact_text(value, _SHORT)


def exact_text(value: int | Fraction, places: int = 0) -> str:
    """A fraction as such, unless it was given in decimals or needs no more than `places`."""
    top, bottom = value.numerator, value.denominator
    places = bottom.bit_length() if isinstance(value, Rounded) else places
    if bottom > 1 and places < 10_000 and 10**places % bottom == 0:
        sign, digits, _ = Decimal(top * (10**places // bottom)).as_tuple()
        return f"{Decimal((sign, digits, -places)):f}".rstrip("0")
    spelled = spell(value)
    if len(spelled) > MAX_DIGITS:
        raise MarkovGamesError(f"a number is longer than a file's limit of {MAX_DIGITS:,} digits")
    return spelled


def texts(values: Sequence[Number], decimals: bool = False) -> list[str]:
    """Games repeat a few objects many times, so each is spelled once."""
    distinct = dict(zip(map(id, values), values))
    spelled = {key: text(value, decimals) for key, value in distinct.items()}
    return list(map(spelled.__getitem__, map(id, values)))


def chances(chain: Chain) -> list[Number]:
    """By edge, its probability or, in continuous time, its rate."""
    weights = chain.weights.tolist()
    if chain.normalize and not chain.continuous:
        pointers = chain.indptr.tolist()
        for begin, end in pairwise(pointers):
            total = sum(weights[begin:end], Fraction())
            weights[begin:end] = [weight / total for weight in weights[begin:end]]
    return weights


def rewards_by_edge(chain: Chain) -> dict[str, list[Number]]:
    """Each reward, with a state's paid on every move from it."""
    rewards = {name: column.tolist() for name, column in chain.rewards.items()}
    sources = edge_sources(chain)
    for name, column in chain.state_rewards.items():
        paid = column.take(sources).tolist()
        rewards[name] = [a + b for a, b in zip(paid, rewards[name])] if name in rewards else paid
    return rewards


def name(state: State) -> str:
    return spell(native(state)) if not isinstance(state, str) else str.__str__(state)


def native(state: State) -> State:
    """The same state without NumPy's scalars and named tuples, which print otherwise."""
    if isinstance(state, After):
        return After(native(state.state), native(state.roll))
    if isinstance(state, tuple):
        return tuple(map(native, state))
    return state.item() if isinstance(state, np.generic) else state


def distinct_names(states: Sequence[State], writing: Writing, kind: str = "states") -> list[str]:
    names = list(map(name, states))
    if len(set(names)) < len(names):
        seen: dict[str, State] = {}
        for state, written in zip(states, names):
            if seen.setdefault(written, state) is not state:
                raise writing.cannot_hold(
                    f"both of the {kind} {show(seen[written])} and {show(state)}, "
                    "which are the same as text"
                )
    return names


def state_texts(chain: Chain, writing: Writing) -> list[str]:
    """The states for a format in which every name is text."""
    other = next((s for s in chain.states if not isinstance(s, str | int | np.integer)), None)
    if other is not None:
        writing.remarks.append(f"states such as {show(other)} are written as text")
    return distinct_names(chain.states, writing)
