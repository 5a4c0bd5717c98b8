"""A policy as a table that people can read."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias, TypeGuard

import numpy as np

from markovgames.chains.chain import State
from markovgames.numbers import Number
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.play.optimal import Play
from markovgames.questions.play.policy import Policy
from markovgames.reports import wording
from markovgames.reports.data import Table
from markovgames.reports.fields import Field, take_apart
from markovgames.rules.states import is_hashable
from markovgames.rules.steps import BOTH

Mix: TypeAlias = Mapping[Hashable, Number]  # the chance of each action
TIME_LEFT = "time left"


class Run(NamedTuple):
    """Positions with one action, which differ only by counting up in their last field."""

    first: int  # among the table's positions
    length: int


class PolicyTable:
    """Positions, each with who chooses in it and what, and taken apart into fields."""

    def __init__(
        self,
        positions: Sequence[State],
        movers: Sequence[int | tuple[int, ...]],
        actions: Sequence[object],
        timed: bool = False,
    ) -> None:
        """If `timed`, each position is a pair of a state and the time that is left."""
        self.positions, self.actions = positions, actions
        self.movers = np.array([each if isinstance(each, int) else BOTH for each in movers])
        self.fields = take_apart([each[0] for each in positions] if timed else positions)
        if timed:
            self.fields.append(Field(TIME_LEFT, [each[1] for each in positions]))
        self.named = {field.name: field for field in self.fields}

    def hide_constant_fields(self) -> None:
        """They stay among the `named` ones."""
        self.fields = [field for field in self.fields if len(field.values) > 1] or self.fields

    @classmethod
    def of(cls, policy: Policy, timed: bool = False) -> Self:
        return cls(list(policy), policy.players(), list(policy.values()), timed)

    @classmethod
    def at(cls, play: Play | Equilibrium, positions: Sequence[State]) -> Self:
        """For some of the positions only."""
        pairs = [(play.player(each), play.policy[each]) for each in positions]
        return cls(positions, [mover for mover, _ in pairs], [action for _, action in pairs])

    @cached_property
    def has_several_players(self) -> bool:
        return len(np.unique(self.movers)) > 1 or BOTH in self.movers

    @cached_property
    def mover_field(self) -> Field | None:
        """The field that says whose turn it is, if there is one."""
        for field in self.fields if self.has_several_players else ():
            are_numbers = all(type(each) is int for each in field.values)
            if are_numbers and np.array_equal(np.array(field.values)[field.codes], self.movers):
                return field
        return None

    @cached_property
    def runs(self) -> list[Run]:
        """All the positions, in the order of their fields."""
        return self.runs_of([x if is_hashable(x) else action_text(x) for x in self.actions])

    def runs_of(self, actions: Sequence[Hashable]) -> list[Run]:
        """As `runs`, with the actions told apart in this way."""
        *heads, last = self.fields
        order = np.lexsort([field.codes for field in reversed(self.fields)])
        goes_on = np.diff(last.codes[order]) == 1
        goes_on &= np.array(_counts_up(last.values))[last.codes[order[1:]]]
        for codes in [self.movers, Field("", actions).codes, *(field.codes for field in heads)]:
            goes_on &= np.diff(codes[order]) == 0
        starts = np.flatnonzero(np.concatenate([[True], ~goes_on]))
        lengths = np.diff(starts, append=len(order))
        return list(map(Run, order[starts].tolist(), lengths.tolist()))

    def parts(self, position: int) -> list[str]:
        """The text of each field."""
        return [field.texts[field.codes[position]] for field in self.fields]

    def table(self, most: int | None) -> Table:
        """The first lines of the policy."""
        header = [field.name for field in self.fields]
        seats = self.has_several_players and "player" not in header
        rows = [
            [
                *spanning(self.parts(first), length),
                *["both" if self.movers[first] == BOTH else str(self.movers[first])] * seats,
                action_text(self.actions[first]),
            ]
            for first, length in self.runs[:most]
        ]
        return Table([*header, *["player"] * seats, "action"], rows)


def action_text(action: object) -> str:
    """An action or, in mixed play, each action with its chance."""
    if is_pair_of_mixes(action):
        return " against ".join(map(action_text, action))
    if isinstance(action, Mapping):
        return ", ".join(
            f"{wording.plain_label(k)} {wording.plain_chance(p)}" for k, p in action.items()
        )
    return wording.plain_label(action)


def is_pair_of_mixes(action: object) -> TypeGuard[tuple[Mix, Mix]]:
    """Whether it is what two players do who choose at once."""
    return type(action) is tuple and len(action) == 2 and isinstance(action[0], Mapping)


def worths_against(
    mix: Mix, seat: int, values: Mapping[Hashable, Number]
) -> dict[Hashable, Number]:
    """What each of a seat's actions is worth against the other's mix, from those of the pairs."""
    worths: dict[Hashable, Number] = {}
    for pair, value in values.items():
        assert isinstance(pair, tuple)
        if chance := mix.get(pair[1 - seat]):
            worths[pair[seat]] = worths.get(pair[seat], 0) + chance * value
    return worths


def spanning(parts: Sequence[str], length: int) -> list[str]:
    """The cells of a run's line, such as "0" and "2 to 19"."""
    *head, last = (each or "-" for each in parts)
    return [*head, last if length == 1 else f"{last} to {int(last) + length - 1}"]


def _counts_up(values: Sequence[Hashable]) -> list[bool]:
    """For each value, whether it is the whole number after the one before it."""
    pairs = zip([None, *values], values)
    return [type(a) is int and type(b) is int and b == a + 1 for a, b in pairs]
