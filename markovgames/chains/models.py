"""From any model, a graph, a `Game` or a `Chain`, to a chain and the states that a user names."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, ValuesView
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask
from markovgames.chains.chain import Chain
from markovgames.chains.from_graph import from_graph
from markovgames.chains.from_rules import explore_rules
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import read_number, spell, to_float
from markovgames.rules.blame import blame, blaming
from markovgames.rules.game import Game, has_payoff, has_rules, prepare
from markovgames.rules.measures import measures_of
from markovgames.rules.states import After, State, is_hashable, states_at
from markovgames.spaces import determinism, guards
from markovgames.spaces.endings import payoffs
from markovgames.spaces.exploration import SMALL, Exploration

if TYPE_CHECKING:
    import networkx as nx

Model: TypeAlias = "Chain | Game | nx.DiGraph"
States: TypeAlias = Any  # one state or label, a set or list of them, or a predicate


def is_rules(model: Model) -> bool:
    return isinstance(model, Game) and has_rules(model)


def default_start(game: Game) -> State:
    with blaming(f"the start of {type(game).__name__} failed"):
        return game.start if hasattr(type(game), "start") else getattr(game, "start", None)


def explore(game: Model, start: State = None, *, trace: bool = True) -> Chain:
    """Explore a game's rules once, for any number of questions.

    Every question explores the game that it is given. Pass it this chain instead, and it calls no
    rules. The chain keeps the game's measures and its default objective.

    Args:
        game: A `Game`. A graph or a `Chain` is accepted too.
        start: The state to explore from, or a dict of state to chance. By default the game's own.
        trace: Whether the rules of a large game may be traced and replayed in compiled code.
            The chain is the same either way.

    Returns:
        The chain of all the states that play can reach, in breadth-first order.

    Raises:
        MarkovGamesError: If the rules fail or are malformed. It names the state.
        LimitError: If there are too many states. `simulate` plays such a game without exploring.

    >>> import markovgames as mg
    >>> chain = explore(mg.load("craps"))
    >>> mg.expected_time(chain, exact=True).value
    Fraction(557, 165)
    """
    chain = as_chain(game, start, trace=trace)
    if start is not None and not is_rules(game):
        for each in starts_in(start):
            chain.index(each, "start")
        chain = replace(chain, start=start)
    if not isinstance(game, Game):
        return chain
    with blaming(f"{type(game).__name__}.default_objective failed"):
        objective = dict(game.default_objective())
    return replace(chain, objective=objective, explored=has_rules(game))


def how_explored(game: Game, chain: Chain) -> Exploration | None:
    """How `chain` was explored from the game's rules, or None if the game is a graph.

    A game that is too small for tracing is tried, to find what would keep it from being traced.
    """
    if chain.exploration is None or chain.exploration.reason != SMALL:
        return chain.exploration
    from markovgames.spaces.pacing import audition

    return audition(game, chain.states)


def starts_in(start: State) -> list[State]:
    """The states that `start` names: the keys of a dict of state to chance, or else itself."""
    return list(start) if isinstance(start, Mapping) and not is_hashable(start) else [start]


def as_chain(
    model: Model, start: State = None, stop: States = None, *, trace: bool = True
) -> Chain:
    """The model's chain. Rules are explored from `start`, and no further than `stop`.

    If `start` is a dict of state to chance, its keys are the first states of the chain.
    """
    if isinstance(model, Chain):
        return model
    if isinstance(model, Game):
        prepare(model)
        chain = (
            _from_rules(model, start, stop, trace) if has_rules(model) else _from_own_graph(model)
        )
        measures = measures_of(model)
        return replace(chain, measures=measures) if measures else chain
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(model, networkx.Graph):
        return from_graph(model)
    if isinstance(model, type) and issubclass(model, Game):
        raise MarkovGamesError(f"pass a game, {model.__name__}(), and not its class")
    raise MarkovGamesError(
        f"a model is a networkx graph, a Game or a Chain, not {type(model).__name__}; "
        "Chain.from_matrix takes a matrix, mg.load a game's name and mg.read a file"
    )


def _from_rules(game: Game, start: State, stop: States, trace: bool) -> Chain:
    most = _most_states(game, whole=start is None and stop is None)
    if start is None and not _is_chances(start := default_start(game)):
        starts = [start]  # if it is a dict, it was meant as one state, which is an error
    else:
        starts = starts_in(start)
    if not starts:
        raise MarkovGamesError("start is empty; give a state, or a dict of state to chance")
    before, stops = determinism.generator_states(), None if stop is None else predicate(stop)
    with budget.limits(max_states=most):
        chain = explore_rules(game, starts, stops, pays=has_payoff(game), trace=trace)
    if determinism.generator_states() != before:  # or another thread drew, so make sure
        determinism.probe(game, starts[0], stops)
    return chain if starts[0] is start else replace(chain, start=dict(start))


def _most_states(game: Game, whole: bool) -> float | None:
    """A bundled game may know that it is too large. It is then refused at once or, as a part of it
    may be small, once that has the states that any game is allowed."""
    fewest = vars(type(game)).get("_fewest_states", lambda _: 1)(game)  # not for a subclass's rules
    if fewest <= (most := budget.state_limit(fewest)):
        return None
    if whole:
        raise guards.too_many_states(game, most)
    return budget.current().max_states or budget.FEW_STATES


def _is_chances(start: State) -> bool:
    try:
        return abs(math.fsum(to_float(read_number(each)) for each in start.values()) - 1) < 0.01
    except (AttributeError, ValueError):
        return False


def _from_own_graph(game: Game) -> Chain:
    with blaming(f"{type(game).__name__}.graph failed"):
        graph = game.graph()
    if not hasattr(graph, "adjacency"):
        raise MarkovGamesError(f"{type(game).__name__}.graph returned {show(graph)}, not a graph")
    chain, start = from_graph(graph), default_start(game)
    if chain.payoff is None and not chain.seat_payoffs and has_payoff(game):
        chain = replace(chain, **payoffs(game, chain))
    return chain if start is None else replace(chain, start=start)


def predicate(states: States) -> Callable[[State], object]:
    if callable(states):
        return states
    if isinstance(states, range | Iterator | ValuesView):  # as one state, no game reaches these
        name = str(states) if isinstance(states, range) else "..."
        raise MarkovGamesError(f"for the states in {show(states, 60)}, pass set({name})")
    try:
        return (set(states) if isinstance(states, set | list) else {states}).__contains__
    except TypeError:
        raise MarkovGamesError(
            f"{show(states)} is not a state, a set or list of states, or a predicate"
        ) from None


def select(
    chain: Chain, states: States, role: str, lenient: bool, among: Mask | None = None
) -> Mask:
    """A mask of the named states. If `lenient`, a state that the chain lacks is no error.

    A predicate is asked only about the states in `among`, and never about an `After`.
    """
    mask = np.zeros(len(chain), bool)
    if callable(states):
        state = None
        try:
            numbers = np.arange(len(chain)) if among is None else np.flatnonzero(among)
            answers = []
            for state in states_at(chain.states, numbers):
                answers.append(type(state) is not After and bool(states(state)))
            mask[numbers] = answers
        except Exception as error:
            raise blame(error, f"the {role} predicate failed in state {show(state)}") from error
        return mask
    predicate(states)
    named = list(states) if isinstance(states, set | list) else [states]
    numbered = chain.states == range(len(chain)) and set(map(type, named)) == {int}
    if numbered and min(named) >= 0 and max(named) < len(chain):
        mask[named] = True
        return mask
    found = list(map(chain.find, named))
    mask[[number for number in found if number is not None]] = True
    for state in [state for state, number in zip(named, found) if number is None]:
        if state in chain.labels:
            mask[[chain.index(each) for each in chain.labels[state]]] = True
        elif not (lenient or chain.explored):
            chain.index(state, role)
        elif hint := _meant(chain, state):
            warnings.warn(f"the rules never reach the {role} {show(state)}; {hint}", stacklevel=4)
    return mask


def _meant(chain: Chain, missing: State) -> str:
    """A state that rules never reach is no error, but may be a slip for one that they do."""
    parts = missing if isinstance(missing, tuple | frozenset) else ()
    if parts and all(chain.find(part) is not None for part in parts):
        return "it is one state, and a set or a list is several"
    if len(chain) <= 100_000 and isinstance(missing, str | int):
        spelling = "".join(spell(missing).casefold().split())
        for state in chain.states:
            if "".join(show(state).strip("'").casefold().split()) == spelling:
                return f"did you mean {show(state)}?"
    return ""
