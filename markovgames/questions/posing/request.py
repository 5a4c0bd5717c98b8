"""`Request`: a question as the user put it, and the way from its model to a chain."""

import copy
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from markovgames.arrays import Mask, Reals, objects
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, States, as_chain, default_start, explored, is_rules
from markovgames.chains.unstored import Unstored
from markovgames.chains.weights import choose_arithmetic
from markovgames.dice import Die
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.arithmetic import Arithmetic
from markovgames.questions.posing import derived, selection
from markovgames.questions.posing.discount import with_discount
from markovgames.questions.posing.near import chain_within
from markovgames.questions.posing.query import Query
from markovgames.rules.game import Game
from markovgames.rules.states import After, own_state
from markovgames.solvers.linear.system import RTOL


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments that questions share. docs/api.md says what each means."""

    model: Model
    start: State = None
    target: States = None
    _: dataclasses.KW_ONLY
    avoid: States = None
    given: States = None
    discount: object = None
    horizon: object = None
    exact: bool = False
    modulus: int | None = None
    rtol: float = RTOL
    explored: Chain | Unstored | None = None  # the rules, if that has been done already
    is_stopped: bool = False  # whether they were explored no further than the target

    def __post_init__(self) -> None:
        if isinstance(self.model, Unstored):
            object.__setattr__(self, "explored", self.model)
            object.__setattr__(self, "model", self.model.game)
        if not isinstance(self.rtol, int | float) or not 0 < self.rtol < 1:
            raise MarkovGamesError(f"rtol must be a number between 0 and 1, not {show(self.rtol)}")
        if isinstance(self.start, list) and not is_rules(self.model):  # the chances, in order
            object.__setattr__(self, "start", objects(self.start))
        for name in ("target", "avoid", "given"):
            states = selection.plain(getattr(self, name), self.model)
            object.__setattr__(self, name, states)
            if selection.is_positional(states) and is_rules(self.model):
                raise _no_order(name)

    @property
    def rules(self) -> Game | None:
        """The model, if it is a game that is explored from its rules."""
        return self.model if isinstance(self.model, Game) and is_rules(self.model) else None

    @property
    def is_plain(self) -> bool:
        """Whether this asks about the game as it stands, but perhaps for the target."""
        variants = self.avoid, self.given, self.discount, self.horizon
        if not isinstance(self.model, Game) or any(each is not None for each in variants):
            return False
        if selection.is_distribution(self.start):
            return False
        return self.start is None or bool(self.start == default_start(self.model))

    def arithmetic(self, *chains: Chain) -> Arithmetic:
        return choose_arithmetic(self.exact, self.modulus, *chains)

    def pose(self, *, choices: bool | None = False, within: Fraction | None = None) -> Query:
        """Build the model's chain, and put the question in terms of it.

        `choices` is whether the model may have them. Rules are explored past the target only
        if it is True, so that the chain of a policy is the whole game. If nothing counts that
        happens later than the time `within`, a large game is explored only that far.
        """
        start = self._start()
        limit = self._limit(choices)
        if self.explored is not None:
            chain, frontier = as_chain(self.explored), None
            limit = limit if self.is_stopped else None
        elif within is not None and is_rules(self.model) and self.given is None:
            chain, frontier = chain_within(self.model, start, limit, within)
        else:
            chain, frontier = as_chain(self.model, start, limit), None
        if choices is False:
            chain.require_no_choices()
        query = self._with_sets(chain, chain.terminal if limit is not None else None)
        chain.require_no_doubt(None if self.target is None else query.target)
        query = replace(query, frontier=frontier)
        if self.discount is not None:
            exact = self.exact or self.modulus is not None
            query = with_discount(query, self.discount, exact)
        return _with_start(query, chain.start if start is None else start)

    def with_game_explored(self, *, choices: bool) -> "Request":
        """Explore rules as `pose` does, but leave the moves of a large game in its Program."""
        if self.explored is not None or self.rules is None:
            return self
        limit, start = self._limit(choices), self._start()
        game = explored(self.rules, own_state(start), limit)
        if type(start) is After and not isinstance(game, Unstored):
            return self  # which has only the states that follow that moment
        return replace(self, explored=game, is_stopped=limit is not None)

    def pose_outline(self) -> tuple[Query, list[int], Reals]:
        """The question in terms of an unstored game's own states; its starts, and their chances."""
        assert isinstance(self.explored, Unstored)
        outline = self.explored.outline
        query = self._with_sets(outline, outline.terminal if self.is_stopped else None)
        start = outline.start if self.start is None else self._start()
        start = own_state(start)
        is_one = not selection.is_distribution(start) or outline.find(start) is not None
        states, chances = selection.start_chances({start: 1} if is_one else start)
        numbers = [selection.number_of_start(outline, state) for state in states]
        return replace(query, start=numbers[0] if is_one else None), numbers, chances.floats

    def _limit(self, choices: bool | None) -> Callable[[State], object] | None:
        stops_early = is_rules(self.model) and not choices
        return selection.stop_at(self.target, self.avoid) if stops_early else None

    def snapshot(self) -> "Request | None":
        """A request that later changes to the game do not affect; None if none can be made."""
        try:
            start = copy.copy(self.start) if selection.is_distribution(self.start) else self.start
            model = self.model if _is_frozen(self.model) else copy.deepcopy(self.model)
        except Exception:  # a game may hold anything, such as an open file
            return None
        return replace(self, model=model, start=start, explored=None, is_stopped=False)

    def _start(self) -> State:
        """A distribution comes as a dict without its impossible states, unless it is a vector."""
        start = self.start
        if isinstance(start, np.ndarray) and is_rules(self.model):
            raise _no_order("start")
        if not selection.is_distribution(start) or isinstance(start, np.ndarray):
            return start
        rules = self.rules
        if isinstance(start, Die) and rules is not None and isinstance(default_start(rules), Die):
            return start  # the game has dice as its states
        start = dict(start.items())
        if is_rules(self.model):
            start = {state: start[state] for state in selection.start_chances(start)[0]}
        return start

    def _with_sets(self, chain: Chain, candidates: Mask | None) -> Query:
        """A predicate is asked only about the `candidates`, if those are known."""
        game = self.rules

        def mask(states: States, role: str, among: Mask | None = candidates) -> Mask:
            return selection.mask_of(chain, states, role, game, among)

        avoid = None if self.avoid is None else mask(self.avoid, "state to avoid")
        if self.target is not None:
            target = mask(self.target, "target")
        else:
            target = chain.terminal if avoid is None else chain.terminal & ~avoid
        given = None if self.given is None else mask(self.given, "given state", target)
        if given is not None and (outside := given & ~target).any():
            raise MarkovGamesError(
                f"given names {show(chain.states[int(np.argmax(outside))])}, which is not "
                "among the states that the time is measured to; pass it as a target too"
            )
        return Query(chain, None, target, avoid, given, self.rtol, from_rules=game is not None)


def _with_start(query: Query, start: State) -> Query:
    chain = query.original
    if start is None:
        return query
    if not selection.is_distribution(start) or chain.find(start) is not None:
        return replace(query, start=selection.number_of_start(chain, start))
    if isinstance(start, np.ndarray):
        if start.shape != (len(chain),):
            raise MarkovGamesError(
                f"the start has shape {start.shape}, but the model has {len(chain):,} states; "
                "give a chance for each of them in order, or {state: chance}"
            )
        start = dict(zip(chain.states, start.tolist()))
    states, chances = selection.start_chances(start)
    numbers = np.array([selection.number_of_start(chain, state) for state in states])
    return derived.with_start_distribution(query, numbers, chances)


def _no_order(role: str) -> MarkovGamesError:
    return MarkovGamesError(
        f"this array for {role}= goes by the order of the states, which rules do not have; ask "
        "the chain of mg.explore(game), or name the states"
    )


def _is_frozen(game: Model) -> bool:
    """Whether this is a frozen dataclass that holds nothing but hashable fields."""
    parameters = getattr(game, "__dataclass_params__", None)
    try:
        hash(tuple(getattr(game, "__dict__", {}).values()))
    except TypeError:
        return False
    return bool(parameters and parameters.frozen)
