"""From any model, a graph, a `Game` or a `Chain`, to a chain and the states that a user names."""

import math
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from markovgames import budget
from markovgames.chains.chain import Chain
from markovgames.chains.determinism import require_repeatable, require_repeatable_steps
from markovgames.chains.from_graph import from_graph
from markovgames.chains.from_rules import explore_large, explore_rules
from markovgames.chains.payoffs import payoffs
from markovgames.chains.plain import Stop
from markovgames.chains.unstored import Unstored
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import read_number, to_float
from markovgames.rules.blame import blaming
from markovgames.rules.game import (
    Game,
    graph_of_rules,
    has_payoff,
    has_rules,
    prepare,
    time_unit_of,
)
from markovgames.rules.measures import measures_of
from markovgames.rules.side_effects import Snapshot
from markovgames.rules.states import State, is_hashable
from markovgames.spaces import guards
from markovgames.spaces.space import Space

if TYPE_CHECKING:
    import networkx as nx

Model: TypeAlias = "Chain | Game | Unstored | nx.DiGraph"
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


def starts_in(start: State) -> list[State]:
    """The states that `start` names: the keys of a dict of state to chance, or else itself."""
    return list(start) if isinstance(start, Mapping) and not is_hashable(start) else [start]


def as_chain(
    model: Model,
    start: State = None,
    stop: Stop = None,
    *,
    trace: bool = True,
    expand: int | None = None,
) -> Chain:
    """The model's chain. Rules are explored from `start`, and no further than `stop`.

    If `start` is a dict of state to chance, its keys are the first states of the chain.
    `expand` cuts exploring short, as `explore_rules` says.
    """
    if isinstance(model, Chain):
        return model
    if isinstance(model, Unstored):
        return model.chain()
    if isinstance(model, Game):
        prepare(model)
        chain = (
            _from_rules(model, start, stop, trace, expand)
            if has_rules(model)
            else _from_own_graph(model)
        )
        return replace(chain, measures=measures_of(model), time_unit=time_unit_of(model))
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(model, networkx.Graph):
        return from_graph(model)
    if isinstance(model, type) and issubclass(model, Game):
        raise MarkovGamesError(f"pass a game, {model.__name__}(), and not its class")
    raise MarkovGamesError(
        f"a model is a networkx graph, a Game or a Chain, not {type(model).__name__}; "
        "Chain.from_matrix takes a matrix, mg.load a game's name and mg.read a file"
    )


def explored(game: Game, start: State = None, stop: Stop = None) -> Chain | Unstored:
    """As `as_chain` for rules, but the moves of a large traced game are left in its Program."""
    prepare(game)
    most = _most_states(game, whole=start is None and stop is None, stored=False)
    start, starts = _starts(game, start)
    with budget.limits(max_states=most):
        before = Snapshot(game, starts)
        found = explore_large(game, starts, stop)
        if isinstance(found, Space):
            unstored = Unstored(game, found, start)
            if not before.is_in_doubt():
                return unstored
            if not unstored.can_be_stored:
                require_repeatable_steps(game, unstored.outline, before)
                return unstored
            found = unstored.chain()
        require_repeatable(game, found, len(starts), before)
    return replace(found, start=start, measures=measures_of(game), time_unit=time_unit_of(game))


@graph_of_rules.register(Game)
def _(game: Game) -> "nx.DiGraph":
    return _from_rules(game, None, None, True, None).graph()


def _from_rules(game: Game, start: State, stop: Stop, trace: bool, expand: int | None) -> Chain:
    most = _most_states(game, whole=start is None and stop is None and expand is None)
    start, starts = _starts(game, start)
    with budget.limits(max_states=most):
        before = Snapshot(game, starts)
        chain = explore_rules(game, starts, stop, trace=trace, expand=expand)
        require_repeatable(game, chain, len(starts), before)
    return chain if starts[0] is start else replace(chain, start=start)


def _starts(game: Game, start: State) -> tuple[State, list[State]]:
    """The start as a state or a dict of state to chance, and the states that it names."""
    if start is None and not _is_chances(start := default_start(game)):
        return start, [start]  # if it is a dict, it was meant as one state, which is an error
    if not (starts := starts_in(start)):
        raise MarkovGamesError("start is empty; give a state, or a dict of state to chance")
    return start if starts[0] is start else dict(start), starts


def _most_states(game: Game, whole: bool, stored: bool = True) -> float | None:
    """A bundled game may know that it is too large. It is then refused at once or, as a part of it
    may be small, once that has the states that any game is allowed."""
    fewest = vars(type(game)).get("_fewest_states", lambda _: 1)(game)  # not for a subclass's rules
    most = budget.state_limit(fewest)
    may_be_layered = not stored and budget.current().max_states is None
    if fewest > most and may_be_layered:
        most = max(most, guards.most_unstored_states())
    if fewest <= most:
        return None
    if whole and may_be_layered:
        raise guards.too_large(game, fewest)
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
