"""`BaseChain`: a chain's fields, for the code that `Chain`'s own methods are built on."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from markovgames.arrays import Indices, Mask, Reals, csr
from markovgames.arrays.kernels import read_only
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.doubts import MovesInDoubt
from markovgames.errors import MarkovGamesError, OpenChoiceError, UnknownStateError, show
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import SAFE_MAX, SAFE_MIN, TINY
from markovgames.numbers.reading import to_float
from markovgames.rules.states import ObjectStates, State
from markovgames.spaces.exploration import Exploration


class ReadOnlyDict(dict[Hashable, object]):
    """A dict that cannot be changed and, unlike a mapping proxy, can be pickled."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a chain is read-only")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return ReadOnlyDict, (dict(self),)


def _frozen(value: object) -> object:
    """A field of a chain, or an entry of one, in a form that cannot be changed."""
    if isinstance(value, np.ndarray):
        return read_only(value) if value.flags.writeable else value
    if isinstance(value, Numbers):
        return value.read_only()
    if type(value) is dict:
        return ReadOnlyDict({key: _frozen(entry) for key, entry in value.items()})
    return tuple(value) if type(value) is list else value


def _restored(kind: type["BaseChain"], values: dict[str, Any]) -> "BaseChain":
    return kind(**values)


@dataclass(frozen=True, eq=False, repr=False)
class BaseChain:
    """Compressed rows of edges, and the names of the states.

    There is a row for each state or, with choices, for each action. Parallel edges stay
    apart, no edge has probability 0, and a terminal state has no edge to another state.
    """

    states: Sequence[State]
    indptr: Indices
    indices: Indices
    weights: Numbers  # by edge; a row's probabilities are its weights over their sum
    terminal: Mask
    start: State = None
    duration: Numbers | None = None  # by edge; None means 1 throughout
    rewards: Mapping[str, Numbers] = field(default_factory=dict)  # by edge
    state_rewards: Mapping[str, Numbers] = field(default_factory=dict)
    payoff: Numbers | None = None  # by state
    choices: Choices | None = None
    labels: Mapping[str, Sequence[State]] = field(default_factory=dict)  # named sets of states
    normalize: bool = False  # whether a row may have any positive sum
    unusable: Mapping[str, str] = field(default_factory=dict)  # why an attribute is no reward
    # In continuous time a move's duration is the mean of an exponential stay in its state.
    continuous: bool = False
    measures: Mapping[str, Callable[[State], Hashable]] = field(default_factory=dict)
    objective: Mapping[str, str] | None = None  # what `optimal_play` plays for unless told
    seat_payoffs: tuple[Numbers, ...] = ()  # in place of `payoff`, if each seat has its own
    # Made by `explore`: as for the game itself, a state that it lacks is one never reached.
    explored: bool = False
    exploration: Exploration | None = None  # how it was made, if from rules
    time_unit: str = "turn"  # what one unit of time is called
    doubts: tuple[MovesInDoubt, ...] = ()

    def __post_init__(self) -> None:
        if type(self.states) in (tuple, list):
            object.__setattr__(self, "states", ObjectStates(self.states))
        object.__setattr__(self, "seat_payoffs", tuple(map(_frozen, self.seat_payoffs)))
        for each in fields(self):
            object.__setattr__(self, each.name, _frozen(getattr(self, each.name)))

    def __reduce__(self) -> tuple[object, ...]:
        """Only the fields are kept, and not what was worked out from them."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        thawed = {k: dict(v) if type(v) is ReadOnlyDict else v for k, v in values.items()}
        return _restored, (type(self), thawed)

    @property
    def seats(self) -> int:
        """How many players there are, by who decides and who is paid."""
        return max(len(self.seat_payoffs), self.choices.seats if self.choices else 0)

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        choices = ", with choices" if self.choices else ""
        return f"<Chain: {len(self):,} states, {len(self.indices):,} moves{choices}>"

    def find(self, state: State) -> int | None:
        """The number of a state, if there is such a state."""
        try:
            if type(self.states) is range:
                return self.states.index(operator.index(state))
            return getattr(self.states, "find", self._find)(state)
        except (TypeError, ValueError):
            return None

    def index(self, state: State, role: str = "state") -> int:
        """The number of a state. If there is none, the error calls it by its `role`."""
        number = self.find(state)
        if number is None:
            some = ", ".join(show(each, 30) for each in self.states[:6])
            more = ", ..." if len(self) > 6 else ""
            named = f"; its labels are {', '.join(map(show, self.labels))}" if self.labels else ""
            raise UnknownStateError(
                f"unknown {role} {show(state)}; the model's states are {some}{more}{named}"
            )
        return number

    def _find(self, state: State) -> int | None:
        return self._numbers.get(state)

    @cached_property
    def _numbers(self) -> dict[State, int]:
        return dict(zip(self.states, range(len(self))))

    @cached_property
    def probabilities(self) -> Reals:
        """By edge, as floats. Each row sums to 1 within 1e-9; `totals` holds the sums."""
        weights = self.weights.floats
        if not self.normalize:
            return weights
        with np.errstate(all="ignore"):
            sums = np.repeat(csr.row_sums(self.indptr, weights), np.diff(self.indptr))
            shares = np.maximum(weights / sums, TINY)
        extreme = csr.row_any(self.indptr, (weights < SAFE_MIN) | (weights > SAFE_MAX))
        for row in np.flatnonzero(extreme):  # floats may not hold these weights, or their sum
            edges = np.arange(*self.indptr[row : row + 2])
            exact = [Fraction(weight) for weight in self.weights.take(edges).tolist()]
            total = sum(exact)
            shares[edges] = [to_float(weight / total) for weight in exact]
        return read_only(shares)

    @cached_property
    def totals(self) -> Reals:
        """The sum of each row's `probabilities`."""
        if len(self) < 100_000:
            return read_only(csr.row_sums(self.indptr, self.probabilities))
        # On short rows SciPy's product is several times faster than NumPy's reduction.
        matrix = csr.as_sparse(self.indptr, self.indices, self.probabilities, len(self))
        return read_only(matrix @ np.ones(len(self)))

    @cached_property
    def row_states(self) -> Indices:
        """The state that owns each row."""
        if self.choices:
            return read_only(csr.row_of_each(self.choices.first))
        return read_only(np.arange(len(self), dtype=csr.INDEX))

    @property
    def state_indptr(self) -> Indices:
        """Where the edges of each state begin, with those of all its actions together."""
        return read_only(self.indptr[self.choices.first]) if self.choices else self.indptr

    @cached_property
    def formulas(self) -> list[Number]:
        columns = [self.weights, self.duration, self.payoff, *self.seat_payoffs]
        columns += [*self.rewards.values(), *self.state_rewards.values()]
        return [formula for column in columns if column is not None for formula in column.formulas]

    def describe_row(self, row: int) -> str:
        number = int(self.row_states[row]) if self.choices else row
        name = f"state {show(self.states[number])}"
        if self.choices and self.choices.player[number] != CHANCE:
            return f"action {show(self.choices.actions[row])} of {name}"
        return name

    def describe_edge(self, edge: int) -> str:
        source = self.describe_row(csr.row_of(self.indptr, edge))
        return f"the move from {source} to {show(self.states[self.indices[edge]])}"

    def with_edges(self, indptr: Indices, edges: Indices, **changes: Any) -> Self:
        """A chain whose rows consist of these edges, each with all that it carries."""
        return replace(
            self,
            indptr=indptr,
            indices=self.indices[edges],
            weights=self.weights.take(edges),
            duration=None if self.duration is None else self.duration.take(edges),
            rewards={name: column.take(edges) for name, column in self.rewards.items()},
            **changes,
        )

    def with_rows(self, rows: Indices, choices: Choices | None = None) -> Self:
        """The chain that is left when only these actions are ever taken."""
        return self.with_edges(*csr.select_rows(self.indptr, rows), choices=choices)

    def require_no_doubt(self, target: Mask | None = None) -> None:
        """Refuses what its file left open, unless a `target` that the user named settles it."""
        for doubt in self.doubts:
            if target is None or not doubt.endings or not target[list(doubt.endings)].all():
                raise MarkovGamesError(doubt.reason)

    def require_no_choices(self) -> None:
        if self.choices:
            state = self.states[self.choices.first_deciding]
            raise OpenChoiceError(
                f"a player has a choice in state {show(state)}, so the answer depends on how "
                "they play: call optimal_play(model), and ask this of its .chain; "
                "optimal_play(model, policy=...) fixes a policy of your own"
            )


AnyChain = TypeVar("AnyChain", bound=BaseChain)
