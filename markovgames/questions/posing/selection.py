"""From the ways in which users name states to numbers and masks."""

import math
import warnings
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States, predicate, select
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.numbers.reading import spell
from markovgames.rules.game import Game


def is_positional(states: States) -> bool:
    """Whether these are a mask or an index array, which go by the order of a chain's states."""
    return isinstance(states, np.ndarray) and states.dtype.kind in "biu"


def plain(states: States, model: Model) -> States:
    """A set of states that later changes to the user's own do not affect."""
    if isinstance(states, tuple) and len(states) == 1 and is_positional(states[0]):
        states = states[0]  # as `np.where` gives it
    if _is_series_of_flags(states) and not _is_unlabelled(states, model):
        return states.index[states.to_numpy(bool)].tolist()
    if hasattr(states, "dtype") and np.ndim(states):  # a NumPy array, or a pandas Series or Index
        array = np.array(states)
        return array if is_positional(array) else array.tolist()
    return states.copy() if isinstance(states, set | list) else states


def _is_series_of_flags(states: States) -> bool:
    return hasattr(states, "iloc") and np.ndim(states) == 1 and states.dtype.kind == "b"


def _is_unlabelled(series: States, model: Model) -> bool:
    """Whether a pandas Series has only the default labels 0, 1, 2, ..., which name no states."""
    if isinstance(model, Game) or not np.array_equal(series.index, np.arange(len(series))):
        return False
    if isinstance(model, Chain):
        return model.states == range(len(series)) or None in map(model.find, range(len(series)))
    return not all(label in model for label in range(len(series)))


def union(first: States, second: States) -> States:
    """Two ways to name states as one, for exploring rules no further than either."""
    if first is None or second is None:
        return second if first is None else first
    if callable(first) or callable(second):
        in_first, in_second = predicate(first), predicate(second)
        return lambda state: in_first(state) or in_second(state)
    return [
        state
        for states in (first, second)
        for state in (states if isinstance(states, set | list) else [states])
    ]


def mask_of(
    chain: Chain, states: States, role: str, lenient: bool, among: Mask | None = None
) -> Mask:
    """The mask of the named states. If `lenient`, a state that the chain lacks is no error.

    A predicate is asked only about the states in `among`.
    """
    if _is_list_of_flags(chain, states):
        states = np.array(states)
    if not is_positional(states):
        if hasattr(chain.states, "at_any_time") and not callable(states):  # play with a horizon
            return chain.states.at_any_time(states, role)
        return select(chain, states, role, lenient, among)
    if states.dtype != bool:
        return _at_positions(chain, states.ravel(), role)
    if states.shape != (len(chain),):
        raise MarkovGamesError(
            f"the mask for the {role} has shape {states.shape}, but the model has "
            f"{len(chain):,} states"
        )
    return states


def _is_list_of_flags(chain: Chain, states: States) -> bool:
    """Python takes True for 1, so a list of them would otherwise name the states 0 and 1."""
    if not (isinstance(states, list) and states):
        return False
    if not all(isinstance(each, bool | np.bool_) for each in states):
        return False
    found = (chain.find(flag) for flag in (False, True))
    return not any(i is not None and isinstance(chain.states[i], bool | np.bool_) for i in found)


def _at_positions(chain: Chain, positions: Indices, role: str) -> Mask:
    if (outside := (positions < -len(chain)) | (positions >= len(chain))).any():
        raise MarkovGamesError(
            f"the index array for the {role} holds {positions[outside][0]}, but the model has "
            f"{len(chain):,} states; for states that are named by numbers, pass array.tolist()"
        )
    if len(positions) == len(chain) > 2 and np.isin(positions, (0, 1)).all():
        raise MarkovGamesError(
            f"the array for the {role} has a 0 or a 1 for each state, but integers are read as "
            "positions; for a mask, pass array.astype(bool)"
        )
    mask = np.zeros(len(chain), bool)
    mask[positions] = True
    named = [chain.find(name) for name in positions[:100].tolist()]
    if all(i is not None for i in named) and not all(mask[i] for i in named):
        warnings.warn(
            f"the array for the {role} is read as positions in the model's states; for the "
            "states that are named by these numbers, pass array.tolist()",
            stacklevel=5,
        )
    return mask


def is_distribution(start: State) -> bool:
    return isinstance(start, Mapping) or (hasattr(start, "dtype") and np.ndim(start) > 0)


def number_of_start(chain: Chain, start: State) -> int:
    """A start may also be named by a label that has one state."""
    if chain.find(start) is None and isinstance(start, str):
        labelled = chain.labels.get(start, ())
        start = labelled[0] if len(labelled) == 1 else start
    return chain.index(start, "start")


def start_chances(start: Mapping[State, object]) -> tuple[list[State], Numbers]:
    """The states of a start distribution that can come up, and their chances."""
    states = list(start)

    def where(i: int) -> str:
        return f"the chance of starting in {show(states[i])}"

    chances = Numbers.read(list(start.values()), where)
    if (negative := chances.floats < 0).any():
        raise MarkovGamesError(f"{where(int(np.argmax(negative)))} is negative")
    values = chances.tolist()
    if chances.formulas:
        total = sum(values[1:], values[0]).simplify()
        wrong = total != 1 and not (total - 1).is_zero
    elif all(type(value) in (int, Fraction) for value in values):
        wrong = (total := sum(values)) != 1
    else:
        wrong = not abs((total := math.fsum(chances.floats)) - 1) <= ROW_TOLERANCE
    if wrong:
        raise MarkovGamesError(f"the chances of the start sum to {spell(total)}, not 1")
    possible = np.flatnonzero(chances.floats != 0)
    return [states[i] for i in possible.tolist()], chances.take(possible)
