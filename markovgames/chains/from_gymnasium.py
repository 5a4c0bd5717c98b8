"""From the table `P` of a Gymnasium environment to a chain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from markovgames.chains.base import AnyChain
from markovgames.chains.from_edges import from_edges
from markovgames.chains.matrices.meaning import Meaning
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.rules.states import State
from markovgames.tables.edges import Edges
from markovgames.tables.matrix import numbered

_SHAPE = "{state: {action: [(probability, next state, reward, terminated), ...]}}"


def from_gymnasium(kind: type[AnyChain], env: object) -> AnyChain:
    inner = getattr(env, "unwrapped", env)
    table = inner if isinstance(inner, Mapping | Sequence) else getattr(inner, "P", None)
    if table is None:
        raise MarkovGamesError(f"{show(inner, 60)} has no table P, which is {_SHAPE}")
    if getattr(inner, "fickle_passenger", False):
        raise MarkovGamesError("the table P leaves out the fickle passenger; turn that option off")
    listed = [state for state, _ in _items(table)]
    moves = list(_moves(table))
    if not moves:
        raise MarkovGamesError(f"the table has no moves; it must be {_SHAPE}")
    sources, actions, chances, targets, rewards, done = zip(*moves)
    codes, states = numbered([*listed, *sources, *targets])

    def place(move: int) -> str:
        return f"P[{show(sources[move])}][{show(actions[move])}]"

    edges = Edges(
        states,
        codes[len(listed) : -len(moves)],
        codes[-len(moves) :],
        Numbers.read(chances, lambda move: f"a probability in {place(move)}"),
        place,
        {"reward": Numbers.read(rewards, lambda move: f"a reward in {place(move)}")},
        *numbered(actions),
    )
    start = _start(getattr(inner, "initial_state_distrib", None), listed)
    starts = [i for i, state in enumerate(listed) if state in start] if start else None
    chain = from_edges(kind, edges.ending_play(np.array(done, bool), starts), Meaning())
    return replace(
        chain,
        start=start if len(start) > 1 else next(iter(start), None),
        objective={"maximize": "reward"},
    )


def _items(level: object) -> list[tuple[State, object]]:
    if not isinstance(level, Mapping | Sequence) or isinstance(level, str):
        raise MarkovGamesError(f"the table must be {_SHAPE}, but holds {show(level, 60)}")
    pairs = level.items() if isinstance(level, Mapping) else enumerate(level)
    return [(_plain(key), value) for key, value in pairs]


def _moves(table: object) -> Iterator[tuple[State, ...]]:
    """Each outcome, after its state and its action."""
    for state, actions in _items(table):
        for action, outcomes in _items(actions):
            for _, outcome in _items(outcomes):
                if (
                    not isinstance(outcome, Sequence)
                    or len(outcome) != 4
                    or outcome[3] not in (0, 1)
                ):
                    raise MarkovGamesError(
                        f"P[{show(state)}][{show(action)}] holds {show(outcome, 60)}; the table "
                        f"must be {_SHAPE}"
                    )
                yield state, action, *map(_plain, outcome)


def _plain(value: State) -> State:
    return value.item() if isinstance(value, np.generic) else value


def _start(chances: object, states: list[State]) -> dict[State, float]:
    """The states in which an episode may begin, with their chances."""
    if chances is None:
        return {}
    pairs = (
        chances.items()
        if isinstance(chances, Mapping)
        else zip(sorted(states), np.asarray(chances).ravel())
    )
    return {_plain(state): _plain(chance) for state, chance in pairs if chance}
