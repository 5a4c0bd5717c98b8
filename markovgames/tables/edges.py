"""`Edges`: moves in the order in which they were listed, not yet checked."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from markovgames.arrays import Indices, Mask, Reals
from markovgames.numbers.column import Numbers, Where
from markovgames.rules.states import State


@dataclass
class Edges:
    states: Sequence[State]
    sources: Indices
    targets: Indices
    weights: Numbers
    place: Where  # of an edge in its file
    columns: dict[str, Numbers] = field(default_factory=dict)  # the duration and rewards
    action: Indices | None = None  # by edge: a number that tells a state's actions apart
    action_names: Sequence[Hashable] | None = None
    called: str = ""  # what the source calls the weights: "weights", "rates" or nothing
    unusable: dict[str, str] = field(default_factory=dict)  # why a column is no reward
    endless: Mask | None = None  # the states that are no endings, even if they are never left

    @property
    def totals(self) -> Reals:
        """By state, the sum of its weights."""
        weights = np.nan_to_num(self.weights.floats)
        return np.bincount(self.sources, weights, len(self.states)).astype(float)

    def ending_play(self, done: Mask, starts: Sequence[int] | None = None) -> "Edges":
        """With play ending after each move that is `done`, wherever that leads.

        If play can go on from its target, the move leads to a new ending that is named after it.
        A state that only such moves enter, and that is none of the `starts`, is itself an ending.
        """
        size, possible = len(self.states), self.weights.floats != 0
        active = self.sources != self.targets
        for name, column in self.columns.items():
            active |= (column.floats != 0) & (name != "duration")
        goes_on = np.bincount(self.sources[active & possible], minlength=size) > 0
        weights = self.weights
        if starts is not None:
            entered = np.bincount(self.targets[done & possible], minlength=size) > 0
            entered[self.targets[~done & possible]] = entered[starts] = False
            goes_on &= ~entered
            weights = replace(weights, floats=np.where(entered[self.sources], 0, weights.floats))
        moved = done & goes_on[self.targets]
        originals, numbers = np.unique(self.targets[moved], return_inverse=True)
        names = (self.states[i] for i in originals.tolist())
        endings = [f"{name} (done)" if isinstance(name, str) else (name, "done") for name in names]
        targets = self.targets.copy()
        targets[moved] = size + numbers
        endless = np.append(goes_on, np.zeros(len(endings), bool))
        states = (*self.states, *endings)
        return replace(self, states=states, targets=targets, weights=weights, endless=endless)
