"""From the ways in which users name states to numbers and masks."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, ValuesView
from fractions import Fraction

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States, as_chain, is_rules
from markovgames.chains.unstored import Unstored
from markovgames.errors import MarkovGamesError, UnknownStateError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.numbers.reading import spell
from markovgames.questions.endings import is_ending
from markovgames.questions.posing import slips
from markovgames.questions.posing.where import Where
from markovgames.rules.blame import blame
from markovgames.rules.game import Game
from markovgames.rules.identity import require_equality
from markovgames.rules.measures import measures_of
from markovgames.rules.states import After, states_at


def is_positional(states: States) -> bool:
    """Whether these go by the order of a chain's states: a mask, or what `np.where` gives."""
    if isinstance(states, tuple):
        return len(states) == 1 and isinstance(states[0], np.ndarray)
    return isinstance(states, np.ndarray) and states.dtype == bool


def plain(states: States, model: Model) -> States:
    """A set of states that later changes to the user's own do not affect."""
    if isinstance(states, tuple) and is_positional(states):
        return (states[0].copy(),)
    if _is_series_of_flags(states) and not _is_unlabelled(states, model):
        return states.index[states.to_numpy(bool)].tolist()
    if not (hasattr(states, "dtype") and np.ndim(states)):  # NumPy's arrays, and pandas' Series
        return states.copy() if isinstance(states, set | list) else states
    array = np.array(states)
    if is_positional(array):
        return array
    if array.ndim == 2 and array.shape[1] > 1:
        return list(map(tuple, array.tolist()))
    whole = array.dtype.kind in "iu" and not is_rules(model)
    return array.ravel() if whole else array.ravel().tolist()


def _is_series_of_flags(states: States) -> bool:
    return hasattr(states, "iloc") and np.ndim(states) == 1 and states.dtype.kind == "b"


def _is_unlabelled(series: States, model: Model) -> bool:
    """Whether a pandas Series has only the default labels 0, 1, 2, ..., which name no states."""
    has_default_labels = np.array_equal(series.index, np.arange(len(series)))
    if isinstance(model, Game | Unstored) or not has_default_labels:
        return False
    if isinstance(model, Chain):
        return model.states == range(len(series)) or None in map(model.find, range(len(series)))
    return not all(label in model for label in range(len(series)))


def listed(states: States) -> list[State]:
    """The states, labels and `where`s that are named, which must all be hashable."""
    if isinstance(states, range | Iterator | ValuesView):  # as one state, no game reaches these
        name = str(states) if isinstance(states, range) else "..."
        raise MarkovGamesError(f"for the states in {show(states, 60)}, pass set({name})")
    named = list(states) if isinstance(states, set | list) else [states]
    try:
        hash(tuple(named))
    except TypeError:
        raise MarkovGamesError(
            f"{show(states)} is not a state, a set or list of states, or a predicate"
        ) from None
    return named


def predicate(states: States, game: Game) -> Callable[[State], object]:
    """The function that tells whether a state of the game's rules is among these."""
    if callable(states):
        return states
    named = set(listed(states))
    tests = [each.test(measures_of(game)) for each in named if isinstance(each, Where)]
    if not tests:
        return named.__contains__
    return lambda state: (
        state in named or (is_ending(game, None, state) and any(test(state) for test in tests))
    )


def stop_at(*sets: States) -> Callable[[State], object] | None:
    """The test for exploring rules no further than any of these. Endings need none."""
    tests = [states for states in sets if callable(states)]
    named = {
        state
        for states in sets
        if states is not None and not callable(states)
        for state in listed(states)
        if not isinstance(state, Where)
    }
    tests += [named.__contains__] if named else []
    if len(tests) < 2:
        return tests[0] if tests else None
    first, second = tests
    return lambda state: first(state) or second(state)


def mask_of(
    chain: Chain, states: States, role: str, game: Game | None = None, among: Mask | None = None
) -> Mask:
    """The mask of the named states.

    Args:
        chain, states: The model's chain, and any of the ways to name some of its states.
        role: What messages call them, such as "target".
        game: The rules that the chain was explored from, perhaps only in part.
        among: The only states that a predicate is asked about.
    """
    if callable(states):
        require_equality(states, chain.states, role)
        return _passing(chain, states, f"the {role} predicate", among)
    if _is_list_of_flags(chain, states):
        states = np.array(states)
    if isinstance(states, np.ndarray) and not is_positional(states):
        return _by_whole_numbers(chain, states, role)
    if not is_positional(states):
        return _by_name(chain, listed(states), role, game)
    if isinstance(states, tuple):
        return _at_positions(chain, states[0], role)
    if states.shape != (len(chain),):
        raise MarkovGamesError(
            f"the mask for the {role} has shape {states.shape}, but the model has "
            f"{len(chain):,} states"
        )
    return states


def _passing(chain: Chain, test: Callable[[State], object], what: str, among: Mask | None) -> Mask:
    """The test is never asked about an `After`."""
    numbers = np.arange(len(chain)) if among is None else np.flatnonzero(among)
    mask, answers, state = np.zeros(len(chain), bool), [], None
    try:
        for state in states_at(chain.states, numbers):
            answers.append(type(state) is not After and bool(test(state)))
    except Exception as error:
        raise blame(error, f"{what} failed in state {show(state)}") from error
    mask[numbers] = answers
    return mask


def _by_name(chain: Chain, named: list[State], role: str, game: Game | None) -> Mask:
    mask = np.zeros(len(chain), bool)
    numbered = chain.states == range(len(chain)) and set(map(type, named)) == {int}
    if numbered and min(named) >= 0 and max(named) < len(chain):
        mask[named] = True
        return mask
    for each in named:
        if isinstance(each, Where):
            mask |= _endings_where(chain, each, role, game)
    named = [each for each in named if not isinstance(each, Where)]
    if hasattr(chain.states, "at_any_time"):  # play with a horizon
        return mask | chain.states.at_any_time(named, role)
    found = list(map(chain.find, named))
    mask[[number for number in found if number is not None]] = True
    missing = [state for state, number in zip(named, found) if number is None]
    for label in missing:
        mask[[chain.index(each) for each in chain.labels.get(label, ())]] = True
    _require_plausible(chain, [each for each in missing if each not in chain.labels], role, game)
    return mask


def _require_plausible(chain: Chain, missing: list[State], role: str, game: Game | None) -> None:
    """Only rules can have a state that their chain lacks, and it must be made as others are."""
    if missing and not (game or chain.explored):
        chain.index(missing[0], role)
    odd = slips.unlike_any(missing, chain.states)
    if odd and game:
        odd = [name for name in odd if not _is_named_ending(game, name)]
    if odd and game and (whole := _whole_game(game)):  # it may lie before the start, or past a stop
        chain, odd = whole, slips.unlike_any(odd, whole.states)
    if odd:
        endings = states_at(chain.states, np.flatnonzero(chain.terminal))
        measures = ", ".join(f"{name}=..." for name in chain.measures)
        advice = measures and f"to name endings by a measure, pass mg.where({measures})"
        raise slips.unknown_state(odd[0], role, chain.states, endings, advice)


def require_like_some(game: Game, states: States, role: str, seen: list[State]) -> None:
    """As `_require_plausible`, where only some of the game's states have been seen."""
    named = [] if states is None or callable(states) else listed(states)
    for name in slips.unlike_any([each for each in named if not isinstance(each, Where)], seen):
        if not _is_named_ending(game, name):
            endings = (state for state in dict.fromkeys(seen) if is_ending(game, None, state))
            advice = "if it is merely rare, pass a function that tests for it"
            raise slips.unknown_state(name, role, seen, endings, advice)


def _is_named_ending(game: Game, name: State) -> bool:
    """Whether `is_over` knows this very text, though these parameters may never lead to it."""
    if not isinstance(name, str):
        return False
    others = {f"{name}?", f"?{name}", f"{name[:-1]}?", f"?{name[1:]}", name.swapcase()} - {name}
    with contextlib.suppress(Exception):  # rules need not cope with what is no state of theirs
        return bool(game.is_over(name)) and not any(map(game.is_over, others))
    return False


def _whole_game(game: Game) -> Chain | None:
    """All that the game's own start leads to, unless it has none or that is too much."""
    with contextlib.suppress(MarkovGamesError):
        return as_chain(game)
    return None


def _endings_where(chain: Chain, where: Where, role: str, game: Game | None) -> Mask:
    test, endings = where.test(chain.measures), _endings(chain, game)
    mask = _passing(chain, test, f"a measure of {where!r}", endings)
    for name, values in where.wanted:
        odd = slips.unlike_any(values, _measured(chain, name, endings))
        if odd and game and (whole := _whole_game(game)):
            chain, endings, game = whole, whole.terminal, None
            odd = slips.unlike_any(odd, _measured(chain, name, endings))
        if odd:
            known = slips.listed(dict.fromkeys(_measured(chain, name, endings)))
            raise UnknownStateError(
                f"unknown {role} {where!r}: at the endings that play can reach, {name} is never "
                f"{show(odd[0])}" + (f", only {known}" if known else "")
            )
    return mask


def _endings(chain: Chain, game: Game | None) -> Mask:
    """Without the states at which rules were merely explored no further."""
    if game is None:
        return chain.terminal
    return _passing(chain, game.is_over, f"{type(game).__name__}.is_over", chain.terminal)


def _measured(chain: Chain, name: str, endings: Mask) -> Iterator[Hashable]:
    return map(chain.measures[name], states_at(chain.states, np.flatnonzero(endings)))


def _is_list_of_flags(chain: Chain, states: States) -> bool:
    """Python takes True for 1, so a list of them would otherwise name the states 0 and 1."""
    if not (isinstance(states, list) and states):
        return False
    if not all(isinstance(each, bool | np.bool_) for each in states):
        return False
    found = (chain.find(flag) for flag in (False, True))
    return not any(i is not None and isinstance(chain.states[i], bool | np.bool_) for i in found)


def _by_whole_numbers(chain: Chain, numbers: Indices, role: str) -> Mask:
    """They name states, as in a list. Where no state is a number, they can only be positions."""
    if len(numbers) == len(chain) > 2 and np.isin(numbers, (0, 1)).all():
        raise MarkovGamesError(
            f"the array for the {role} has a 0 or a 1 for each state, but whole numbers name "
            "states; for a mask, pass array.astype(bool)"
        )
    if slips.unlike_any([0], chain.states):
        return _at_positions(chain, numbers, role)
    return _by_name(chain, numbers.tolist(), role, None)


def _at_positions(chain: Chain, positions: Indices, role: str) -> Mask:
    if (outside := (positions < -len(chain)) | (positions >= len(chain))).any():
        raise MarkovGamesError(
            f"the positions for the {role} hold {positions[outside][0]}, but the model has "
            f"{len(chain):,} states"
        )
    mask = np.zeros(len(chain), bool)
    mask[positions] = True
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
