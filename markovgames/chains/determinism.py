"""Telling whether rules give the same moves each time that they are asked."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from markovgames.arrays import Array
from markovgames.chains.chain import Chain
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reader import Rest, as_move
from markovgames.rules.states import After, State, is_hashable
from markovgames.spaces.guards import GrowthWatch

PROBED_STATES = 300


class NondeterminismError(MarkovGamesError):
    """The rules gave two different answers for one state."""

    def __init__(self, state: State, first: object, second: object) -> None:
        super().__init__(
            f"in state {show(state)} the rules gave {show(first)} and then {show(second)}. Rules "
            "must list every outcome, not draw one, and must change nothing; states must compare "
            "by value, as tuples and frozen dataclasses do"
        )


def probe(game: Game, start: State, stop: Callable[[State], object] | None = None) -> None:
    """Catch random rules, and states that equal no copy, before they fill the memory."""
    if start is None or not is_hashable(start):
        return  # exploring explains these
    queue, seen, growth = [start], {start}, GrowthWatch()
    for state in queue:
        growth.check([state])
        if stop and type(state) is not After and stop(state):
            continue
        before = hash(state)
        try:
            first, second = _moves(game, state), _moves(game, state)
        except _Malformed:
            return
        if hash(state) != before:
            raise MarkovGamesError(f"the rules changed state {show(state)}; return a new one")
        if not _alike(first, second):
            raise NondeterminismError(state, *(_outcomes(each) for each in (first, second)))
        for _, following in first or ():
            if following not in seen and len(queue) < PROBED_STATES:
                seen.add(following)
                queue.append(following)


class _Malformed(Exception):
    """A step that the explorer will reject in better words."""


Moves = (
    dict[tuple[Hashable, State], list[float]] | None
)  # by action and next state; None at an ending


def _moves(game: Game, state: State) -> Moves:
    if (level := GameReader(game).level(state)) is None:
        return None
    moves: dict[tuple[Hashable, State], list[float]] = {}
    try:
        for action, row in zip(level.actions, level.rows):
            for move in map(as_move, row):
                chance = Numbers.read([move.probability], str).floats[0]
                target = move.state.state if type(move.state) is Rest else move.state
                if not chance <= 0:  # a formula counts
                    moves.setdefault((action, target), [0.0])[0] += float(chance)
    except Exception:
        raise _Malformed from None
    return moves


def _alike(first: Moves, second: Moves) -> bool:
    if first is None or second is None:
        return first is second
    return first.keys() == second.keys() and all(
        np.allclose(first[key], second[key], rtol=1e-12, atol=0, equal_nan=True) for key in first
    )


def _outcomes(moves: Moves) -> Any:
    if moves is None:
        return "an ending"
    return {
        state if action is None else (action, state): amounts[0] if len(amounts) == 1 else amounts
        for (action, state), amounts in moves.items()
    }


def require_same(first: Chain, second: Chain) -> None:
    """Two explorations must agree, though perhaps not on the order of states and moves."""
    if first.start != second.start:
        raise NondeterminismError(first.start, first.start, second.start)
    ours, theirs = _arrays(first), _arrays(second)
    if first.states == second.states and len(ours) == len(theirs):
        same = all(np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs))
        if same and (not first.choices or first.choices.actions == second.choices.actions):  # type: ignore[union-attr]
            return
    for number, state in enumerate(first.states):
        other = second.find(state)
        moves = _row(first, number), None if other is None else _row(second, other)
        if other is None or not _alike(*moves):
            later = "no such state" if other is None else _outcomes(moves[1])
            raise NondeterminismError(state, _outcomes(moves[0]), later)
        if (values := _own_values(first, number)) != (again := _own_values(second, other)):
            raise NondeterminismError(state, values, again)


def _edge_columns(chain: Chain) -> list[Array]:
    columns = [chain.duration, *(chain.rewards[name] for name in sorted(chain.rewards))]
    return [column.floats for column in columns if column is not None]


def _state_columns(chain: Chain) -> dict[str, Array]:
    named = {"payoff": chain.payoff, **chain.state_rewards}
    named |= {f"payoff {seat}": paid for seat, paid in enumerate(chain.seat_payoffs)}
    columns = {name: column.floats for name, column in named.items() if column is not None}
    return columns | ({"player": chain.choices.player} if chain.choices else {})


def _arrays(chain: Chain) -> list[Array]:
    structure = [chain.indptr, chain.indices, chain.terminal, chain.weights.floats]
    return [*structure, *_edge_columns(chain), *_state_columns(chain).values()]


def _own_values(chain: Chain, number: int) -> dict[str, str]:
    return {name: str(column[number]) for name, column in _state_columns(chain).items()}


def _row(chain: Chain, number: int) -> Moves:
    """Each move's probability, then that times its duration and each reward."""
    if chain.terminal[number]:
        return None
    choices, columns = chain.choices, _edge_columns(chain)
    moves: dict[Any, Any] = defaultdict(float)
    for row in range(*choices.first[number : number + 2]) if choices else [number]:
        for edge in range(*chain.indptr[row : row + 2]):
            key = choices.actions[row] if choices else None, chain.states[chain.indices[edge]]
            moves[key] += chain.probabilities[edge] * np.array([1, *(c[edge] for c in columns)])
    return {key: amounts.tolist() for key, amounts in moves.items()}
