"""`Policy`: the action to take in each state, as users read it."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.chains.chain import CHANCE, Chain, State
from markovgames.errors import UnknownStateError, show
from markovgames.questions.display import SHOWN_ROWS, html_table
from markovgames.questions.play.plans import MIXED, Plan
from markovgames.questions.play.unrolling import TimedStates
from markovgames.rules.states import states_at


class Policy(Mapping[State, Any]):
    """The action to take in each state where a player chooses, as a read-only mapping.

    Where play is mixed, the entry is a dict `{action: chance}`. A policy can be pickled, and
    passed as `policy=` to any question about the same game.

    >>> import markovgames as mg
    >>> policy = mg.optimal_play(mg.load("pig", goal=10, players=1)).policy
    >>> policy[0, 6], len(policy)
    ('roll', 38)
    """

    def __init__(self, chain: Chain, stop: Mask, plan: Plan) -> None:
        self._chain, self._plan = replace(chain, measures={}), plan
        self._deciding = deciding_states(chain, stop)

    @property
    def _is_timed(self) -> bool:
        """Whether its states are pairs `(state, time_left)`."""
        return isinstance(self._chain.states, TimedStates)

    def number(self, state: State) -> int:
        """The position of a state among the model's.

        Raises:
            UnknownStateError: There is no such state, or no player has a choice in it.
        """
        number = self._chain.index(state)
        if not self._deciding[number]:
            raise UnknownStateError(f"no player has a choice in state {show(state)}")
        return number

    def __getitem__(self, state: State) -> Any:
        number = self.number(state)
        return self._action(number, self._plan.rows[number])

    def _action(self, number: int, row: int) -> object:
        choices = self._chain.choices
        assert choices
        if row != MIXED:
            return choices.actions[row]
        entries = np.arange(*np.searchsorted(self._plan.mixed, choices.first[number : number + 2]))
        actions = [choices.actions[row] for row in self._plan.mixed[entries].tolist()]
        return dict(zip(actions, self._plan.chances.take(entries).tolist()))

    def __iter__(self) -> Iterator[State]:
        return states_at(self._chain.states, np.flatnonzero(self._deciding))

    def __len__(self) -> int:
        return int(self._deciding.sum())

    def values(self) -> ValuesView[Any]:
        """The actions, in the order of the states."""
        return _Actions(self)

    def items(self) -> ItemsView[State, Any]:
        """The pairs of state and action."""
        return _Items(self)

    def players(self) -> list[int]:
        """The seat of the player who chooses, for each of the policy's states in order."""
        choices = self._chain.choices
        return choices.player[self._deciding].tolist() if choices else []

    def _all_actions(self) -> Iterator[object]:
        """In order, with no search for any state."""
        numbers = np.flatnonzero(self._deciding)
        for begin in range(0, len(numbers), 10_000):
            some = numbers[begin : begin + 10_000]
            yield from self._actions_of(some, self._plan.rows[some])

    def _actions_of(self, numbers: Indices, rows: Indices) -> Iterator[object]:
        """Of the states with these numbers, which play these rows."""
        assert self._chain.choices
        if (rows == MIXED).any():
            return map(self._action, numbers.tolist(), rows.tolist())
        actions = self._chain.choices.actions
        return (
            iter(actions.at(rows))
            if hasattr(actions, "at")
            else (actions[r] for r in rows.tolist())
        )

    def _first_rows(self) -> list[tuple[str, str]]:
        rows = [(show(state), show(self[state])) for state in islice(self, SHOWN_ROWS)]
        return rows + [("...", f"{len(self) - SHOWN_ROWS:,} more")] * (len(self) > SHOWN_ROWS)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{state}: {action}" for state, action in self._first_rows()) + "}"

    def _repr_html_(self) -> str:
        return html_table(("state", "action"), self._first_rows())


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
