"""Refusing rules that do not give the same moves each time that they are asked.

A few states are always asked about again. If the rules may have drawn or kept something, as a
harmless memo does too, then many are, in another order, and the whole game is explored again.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import partial
from typing import TypeAlias

import numpy as np

from markovgames.arrays import Array
from markovgames.chains.chain import Chain
from markovgames.chains.from_rules import explore_rules
from markovgames.errors import show
from markovgames.numbers.reading import nearest_float
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reader import Rest, as_move, is_possible
from markovgames.rules.side_effects import NondeterminismError, Snapshot
from markovgames.rules.states import After, State, states_at

FEW_ASKED, MANY_ASKED = 16, 400  # states that are asked about again
MOVES_PER_ASKED = 50  # on average; wider states are asked about less often
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, in no order

# By action and next state: the "chance", and that times the "duration" and each reward.
Moves: TypeAlias = dict[tuple[Hashable, State], dict[str, float]] | None  # None at an ending


def require_repeatable(game: Game, chain: Chain, starts: int, before: Snapshot) -> None:
    """Check a chain that has just been explored from its first states, `starts` in number."""
    drew, in_doubt = before.may_have_drawn(), before.is_in_doubt()
    after = Snapshot(game, chain.states[:starts])  # there may be a new generator or memo
    _ask_again(game, chain, FEW_ASKED)
    if not (in_doubt or after.is_in_doubt()):
        return
    _ask_again(game, chain, MANY_ASKED)
    if drew := drew or after.may_have_drawn():
        after.clear_caches()
    ends = set(states_at(chain.states, np.flatnonzero(chain.terminal)))
    stop = None if all(map(game.is_over, ends)) else ends.__contains__
    again = explore_rules(game, chain.states[:starts], stop, trace=False, expand=len(chain) + 1)
    require_same(chain, again)

    def was_asked(state: State) -> bool:
        return type(state) is not After and (state not in ends or game.is_over(state))

    if drew:
        after.require_no_draws(game, (state for state in again.states if was_asked(state)))


def require_repeatable_steps(game: Game, outline: Chain, before: Snapshot) -> None:
    """For a game that is too large to explore again: check the steps of some of its states."""
    read, drew = np.flatnonzero(~outline.terminal), before.may_have_drawn()
    moves_left = MANY_ASKED * MOVES_PER_ASKED
    for turn in range(MANY_ASKED):
        state = outline.states[int(read[int(len(read) * (turn * _GOLDEN % 1))])]
        step = explore_rules(game, [state], partial(operator.ne, state), trace=False)
        require_repeatable(game, step, 1, before)
        if (moves_left := moves_left - len(step.indices)) < 0:
            break
    if drew:
        raise NondeterminismError(
            outline.states[0], "or those of a later state drew a random number"
        )


def _ask_again(game: Game, chain: Chain, times: int) -> None:
    read, moves_left = np.flatnonzero(~chain.terminal), times * MOVES_PER_ASKED
    for turn in range(1, times + 1) if len(read) else ():
        number = int(read[int(len(read) * (turn * _GOLDEN % 1))])
        recorded = _recorded(chain, number)
        _require_alike(chain.states[number], recorded, _asked(game, chain.states[number]))
        if (moves_left := moves_left - len(recorded or ())) < 0:
            return


def _asked(game: Game, state: State) -> Moves:
    before, level = hash(state), GameReader(game).level(state)
    if hash(state) != before:
        raise NondeterminismError(state, "changed the state, where they must return a new one")
    if level is None:
        return None
    return _totals(
        (
            action,
            move.state.state if type(move.state) is Rest else move.state,
            nearest_float(move.probability),
            {name: nearest_float(amount) for name, amount in move.rewards.items()}
            | {"duration": nearest_float(move.duration)},
        )
        for action, row in zip(level.actions, level.rows)
        for move in map(as_move, row)
        if is_possible(move.probability)
    )


def _recorded(chain: Chain, number: int) -> Moves:
    if chain.terminal[number]:
        return None
    choices, columns = chain.choices, {"duration": chain.duration, **chain.rewards}
    return _totals(
        (
            choices.actions[row] if choices else None,
            chain.states[int(chain.indices[edge])],
            float(chain.weights.floats[edge]),
            {name: 1 if each is None else each.floats[edge] for name, each in columns.items()},
        )
        for row in (range(*choices.first[number : number + 2]) if choices else [number])
        for edge in range(*chain.indptr[row : row + 2])
    )


def _totals(moves: Iterable[tuple[Hashable, State, float, dict[str, float]]]) -> Moves:
    totals: dict[tuple[Hashable, State], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for action, target, chance, amounts in moves:
        kind: type = type(action)
        is_new_each_time = kind.__eq__ is object.__eq__ and kind.__hash__ is object.__hash__
        total = totals[None if is_new_each_time else action, target]
        for name, amount in {**amounts, "chance": 1}.items():
            if amount != 0:
                total[name] += float(chance * amount)
    return totals


def _require_alike(state: State, first: Moves, second: Moves) -> None:
    if first is None or second is None or first.keys() != second.keys():
        if first is not second:
            raise _differing(state, _outcomes(first), _outcomes(second))
        return
    for key, ours in first.items():
        for name in sorted({*ours, *second[key]}, key="chance".__ne__):
            a, b = ours.get(name, 0), second[key].get(name, 0)
            if math.isclose(a, b, rel_tol=1e-12) or (math.isnan(a) and math.isnan(b)):
                continue  # NaN stands for a formula
            if name == "chance":
                raise _differing(state, _outcomes(first), _outcomes(second))
            raise _differing(state, {name: a / ours["chance"]}, {name: b / ours["chance"]})


def _differing(state: State, first: object, second: object) -> NondeterminismError:
    return NondeterminismError(state, f"gave {show(first)} and then {show(second)}")


def _outcomes(moves: Moves) -> object:
    if moves is None:
        return "an ending"
    return {
        state if action is None else (action, state): amounts["chance"]
        for (action, state), amounts in moves.items()
    }


def require_same(first: Chain, second: Chain) -> None:
    """Two explorations must agree, though perhaps not on the order of states and moves."""
    ours, theirs = _arrays(first), _arrays(second)
    if len(ours) == len(theirs) and list(first.states) == list(second.states):
        same = all(np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs))
        if same and (not first.choices or first.choices.actions == second.choices.actions):  # type: ignore[union-attr]
            return
    for number, state in enumerate(first.states):
        if (other := second.find(state)) is None:
            raise NondeterminismError(state, "arrive once, and not when they are asked again")
        _require_alike(state, _recorded(first, number), _recorded(second, other))
        if (values := _own_values(first, number)) != (again := _own_values(second, other)):
            raise _differing(state, values, again)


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
