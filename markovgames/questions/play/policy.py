"""`Policy`: the action to take in each state, as users read it."""

from collections.abc import Hashable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from dataclasses import replace
from itertools import islice
from typing import Any, TypeAlias, cast

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.chains.chain import CHANCE, Chain, Choices, State
from markovgames.chains.choices import BOTH
from markovgames.errors import UnknownStateError, show
from markovgames.numbers import Number
from markovgames.numbers.display import SHOWN_ROWS, html_table
from markovgames.questions.play.plans import Plan
from markovgames.questions.play.search import LEFT_OUT
from markovgames.questions.play.unrolling import Clock, TimedStates
from markovgames.rules.states import After, states_at

Seats: TypeAlias = int | tuple[int, int]  # who chooses: one player, or (0, 1) at once


def _seats(player: int) -> Seats:
    return (0, 1) if player == BOTH else player


class Policy(Mapping[State, Any]):
    """The action to take in each state where a player chooses, as a read-only mapping.

    Where play is mixed, the entry is a dict `{action: chance}`. Where both players choose at
    once, it is a pair of such dicts. A policy can be pickled, and passed as `policy=` to any
    question about the same game.

    >>> import markovgames as mg
    >>> policy = mg.optimal_play(mg.load("pig", goal=10, players=1)).policy
    >>> policy[0, 6], len(policy)
    ('roll', 38)
    """

    def __init__(self, chain: Chain, stop: Mask, plan: Plan) -> None:
        self._chain, self._plan = replace(chain, measures={}), plan
        self._deciding = deciding_states(chain, stop)

    def _locate(self, state: State) -> tuple[int, Plan]:
        """The number of a state in which a player has a choice, and the plan that holds there."""
        number = self._chain.index(state)
        if not self._deciding[number]:
            raise UnknownStateError(f"no player has a choice in state {show(state)}")
        return number, self._plan

    @property
    def _choices(self) -> Choices:
        assert self._chain.choices, "or no state would be in the policy"
        return self._chain.choices

    def __getitem__(self, state: State) -> Any:
        return self._action(*self._locate(state))

    def _action(self, number: int, plan: Plan) -> object:
        choices, row = self._choices, plan.rows[number]
        begin, end = choices.first[number : number + 2].tolist()
        if choices.player[number] != BOTH:
            if row >= 0:
                return choices.actions[row]
            return self._mix(plan, np.arange(begin, end), None)
        if row >= 0:
            return tuple({action: 1} for action in cast(tuple[Hashable, ...], choices.actions[row]))
        width = choices.columns[number]
        first_column, first_row = np.arange(begin, end, width), begin + np.arange(width)
        return self._mix(plan, first_column, 0), self._mix(plan, first_row, 1)

    def _mix(self, plan: Plan, rows: Indices, seat: int | None) -> dict[Hashable, Number]:
        """The chances of the actions of these rows, or of one seat's part of them."""
        chances = plan.chances[seat or 0]
        rows = rows[chances.floats[rows] != 0]
        actions = states_at(self._choices.actions, rows)
        names = actions if seat is None else (pair[seat] for pair in actions)
        return dict(zip(names, chances.take(rows).tolist()))

    def _player(self, state: State) -> Seats:
        return _seats(int(self._choices.player[self._locate(state)[0]]))

    def __iter__(self) -> Iterator[State]:
        return states_at(self._chain.states, np.flatnonzero(self._deciding))

    def __len__(self) -> int:
        return int(self._deciding.sum())

    def within(self, state: State) -> Iterator[State]:
        """The policy's states within one step: the state itself if it has a choice, and then its
        `After`s. In a very large game, this is the way to list some."""
        chain, indptr = self._chain, self._chain.state_indptr
        found = [chain.index(state)]
        seen = set(found)
        for number in found:
            for ahead in chain.indices[indptr[number] : indptr[number + 1]].tolist():
                if ahead not in seen and type(chain.states[ahead]) is After:
                    seen.add(ahead)
                    found.append(ahead)
        return (chain.states[number] for number in found if self._deciding[number])

    def values(self) -> ValuesView[Any]:
        """The actions, in the order of the states."""
        return _Actions(self)

    def items(self) -> ItemsView[State, Any]:
        """The pairs of state and action."""
        return _Items(self)

    def players(self) -> list[Seats]:
        """The seat of the player who chooses, for each of the policy's states in order."""
        if not self._chain.choices:
            return []
        return list(map(_seats, self._choices.player[self._deciding].tolist()))

    def _all_actions(self) -> Iterator[object]:
        """In order, with no search for any state."""
        numbers = np.flatnonzero(self._deciding)
        if not len(numbers) or self._plan.chances or self._choices.player.min() == BOTH:
            return (self._action(number, self._plan) for number in numbers.tolist())
        return states_at(self._choices.actions, self._plan.rows[numbers])

    def _first_rows(self) -> list[tuple[str, str]]:
        rows = [(show(state), show(self[state])) for state in islice(self, SHOWN_ROWS)]
        return rows + [("...", f"{len(self) - SHOWN_ROWS:,} more")] * (len(self) > SHOWN_ROWS)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{state}: {action}" for state, action in self._first_rows()) + "}"

    def _repr_html_(self) -> str:
        return html_table(("state", "action"), self._first_rows())


class TimedPolicy(Policy):
    """A policy whose states are pairs `(state, time_left)`, with a plan for each step.

    `latest` is the last step at which each state is in it.
    """

    def __init__(
        self, chain: Chain, stop: Mask, plans: Sequence[Plan], clock: Clock, latest: Indices
    ) -> None:
        super().__init__(chain, stop, plans[-1])
        self._plans, self._clock, self._states = plans, clock, TimedStates(chain, clock)
        # With no tick left, a choice can change nothing unless it has a free move.
        self._begin, self._end = 1 - clock.has_free_move(chain), latest[: len(chain)] + 1
        self._deciding &= self._begin < self._end

    def _locate(self, state: State) -> tuple[int, Plan]:
        number, step = self._states.parts(state)
        if step >= self._end[number]:
            raise UnknownStateError(f"from state {show(state)}, {LEFT_OUT}")
        if not self._deciding[number] or step < self._begin[number]:
            raise UnknownStateError(f"no player has a choice in state {show(state)}")
        return number, self._plans[step]

    def _steps(self) -> Iterator[tuple[int, range]]:
        numbers = np.flatnonzero(self._deciding)
        return zip(numbers.tolist(), map(range, self._begin[numbers], self._end[numbers]))

    def __iter__(self) -> Iterator[State]:
        times = [self._clock.time_left(step) for step in range(len(self._plans))]
        for state, (_, steps) in zip(super().__iter__(), self._steps()):
            yield from ((state, times[step]) for step in steps)

    def __len__(self) -> int:
        return int((self._end - self._begin)[self._deciding].sum())

    def players(self) -> list[Seats]:
        """The seat of the player who chooses, for each of the policy's states in order."""
        seats = zip(super().players(), self._steps())
        return [seat for seat, (_, steps) in seats for _ in steps]

    def _all_actions(self) -> Iterator[object]:
        for number, steps in self._steps():
            yield from (self._action(number, self._plans[step]) for step in steps)


class _Actions(ValuesView[object]):
    _mapping: Policy

    def __iter__(self) -> Iterator[object]:
        return self._mapping._all_actions()


class _Items(ItemsView[State, object]):
    _mapping: Policy

    def __iter__(self) -> Iterator[tuple[State, object]]:
        return zip(self._mapping, self._mapping._all_actions())


def deciding_states(chain: Chain, stop: Mask) -> Mask:
    """Where a player chooses and play goes on. `stop` may also cover helper states."""
    if not chain.choices:
        return np.zeros(len(chain), bool)
    return (chain.choices.player != CHANCE) & ~stop[: len(chain)]
