"""Best play from a file. It holds each state's value, and a turn is worked out from those."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from operator import ne

import numpy as np

from markovgames.chains.chain import Chain, State
from markovgames.chains.models import as_chain, is_rules
from markovgames.errors import MarkovGamesError, UnknownStateError, show
from markovgames.numbers import Number
from markovgames.numbers.arithmetic import FLOATS
from markovgames.numbers.column import Numbers
from markovgames.questions.answers import Answers, Estimate
from markovgames.questions.layered.answers import BoundedAnswers
from markovgames.questions.layered.intervals import Range
from markovgames.questions.layered.turn import KEPT_TURNS
from markovgames.questions.play import saving
from markovgames.questions.play.objective import BUILT_IN, Objective
from markovgames.questions.play.optimal import Play, optimal_play
from markovgames.questions.play.policies import RANDOM, Rules, read_policy
from markovgames.questions.play.policy import Policy, Seats
from markovgames.questions.play.saving import AVOID, STOP, TARGET, Contents, FilePath
from markovgames.questions.play.strategy import StoredStrategy
from markovgames.questions.posing.request import Request
from markovgames.rules.game import Game, time_unit_of
from markovgames.rules.states import After, own_state, states_at
from markovgames.solvers.circuits.backward import Bounds
from markovgames.solvers.play.solving import solve
from markovgames.spaces.digests import digest

ANY_NUMBER = Range(-math.inf, math.inf)


def open_play(path: FilePath, game: Game, start: State = None) -> Play[float]:
    """The play that `play.save(path)` kept. Its values and advice need no exploring or solving.

    Its `chain`, its `states` and a list of its whole policy solve the game again. So does opening
    it if the rules' code, Python or this library is another, and no change in the game is plain:
    it is then refused if the value differs.

    Args:
        path: The file.
        game: The game that was solved.
        start: The start that it was solved from, if that was not its own.

    Raises:
        MarkovGamesError: The file is no saved play, or the rules or the start have changed.

    >>> import tempfile, markovgames as mg
    >>> game = mg.load("pig", goal=20, players=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.optimal_play(game).save(f"{folder}/pig.play")
    ...     play = mg.open_play(f"{folder}/pig.play", game)
    >>> round(play.value, 6), play.policy[0, 8]
    (2.663405, 'roll')
    """
    if not is_rules(game):
        raise MarkovGamesError(f"a saved play is opened with its Game, not with {show(game)}")
    saved = SavedStrategy(str(path), saving.read(path), game, start)
    header = saved.contents.header
    is_comparable = header.software == saving.software()
    if is_comparable and header.sample != saving.sample_of(game, start):
        raise saved.changed()
    if not is_comparable or header.code != saving.code_of(game):
        return saved.whole
    return SavedPlay("generic", _known=saved.estimate, question="optimal_play", _made=saved)


class SavedStrategy:
    """Its public members have the meaning that they have in `Play`."""

    def __init__(self, path: str, contents: Contents, game: Game, start: State) -> None:
        header = contents.header
        self.contents, self.game, self._path, self._start = contents, game, path, start
        self.objective = Objective(header.objective, header.maximize)
        self.estimate = Estimate(*header.estimate)
        self.policy: Policy = SavedPolicy(self)
        self._discount = None if header.discount == "1" else Fraction(header.discount)
        self._rules: Rules = tuple(RANDOM if k in header.random_seats else None for k in range(2))
        self._turn_of = lru_cache(KEPT_TURNS)(self._solved_turn)

    @property
    def chain(self) -> Chain:
        return self.whole.chain

    def player(self, state: State) -> Seats:
        return self.turn(state).player(state)

    def action_values(self, state: State) -> dict[Hashable, Number]:
        return self.turn(state).action_values(state)

    def value(self, state: State) -> Number:
        if (number := self.contents.find(state)) is not None:
            return ANY_NUMBER.estimate(self.contents.lower[number], self.contents.upper[number])[0]
        if type(state) is not After or not self.goes_on(own_state(state)):
            return None
        answers = self.turn(state).answers
        number = answers.query.original.find(state)
        return None if number is None else answers.value(number)

    def goes_on(self, state: State) -> bool:
        return self.contents.find(state) is not None and not self._is_marked(STOP, state)

    def turn(self, state: State) -> StoredStrategy:
        """The step that a state, or an `After`, is in, as a game that ends with the step."""
        if self.contents.find(own := own_state(state)) is None:
            raise UnknownStateError(f"unknown state {show(own)}; the saved play never reaches it")
        if not self.goes_on(own):
            raise UnknownStateError(f"no player has a choice in state {show(state)}")
        return self._turn_of(own)

    def _solved_turn(self, state: State) -> StoredStrategy:
        chain = as_chain(self.game, state, partial(ne, state), trace=False)
        if (name := self.objective.name) not in (*BUILT_IN, "duration", *chain.rewards):
            chain = replace(chain, rewards={name: Numbers(np.zeros(len(chain.indices)))})
        query = Request(chain, discount=self._discount).pose(choices=True)
        ends = np.flatnonzero(chain.terminal)
        found = [self.contents.find(each) for each in states_at(chain.states, ends)]
        if None in found:
            raise self.changed()
        entries, (final, error) = np.array(found, np.intp), np.zeros((2, len(query.chain)))
        lower, upper = self.contents.lower[entries], self.contents.upper[entries]
        final[ends], error[ends] = ANY_NUMBER.middle(lower, upper)
        fixed = read_policy(chain, self._rules, query.stop, lenient=True)
        played = fixed.applied_to(query, FLOATS)
        infinite = (np.isinf(final) * np.sign(final)).astype(np.int8)
        with FLOATS.active():
            problem = replace(
                self.objective.problem(played, FLOATS),
                final=np.where(infinite, 0.0, final),
                infinite=infinite if infinite.any() else None,
            )
            outcome = solve(problem, inherited=error)
        plan = fixed.completed(query.chain, played.chain, outcome.policy, outcome.mixes, FLOATS)
        x = np.where(outcome.infinite, np.copysign(math.inf, outcome.infinite), outcome.x)
        bounds = Bounds(np.arange(len(x) + 1), x, -x)
        answers = BoundedAnswers(query, bounds, ANY_NUMBER, self.estimate)
        return StoredStrategy(query, self.objective, plan, answers)

    @cached_property
    def whole(self) -> Play[float]:
        """The game, solved again."""
        play = self.asked_again(self._start)
        allowed = (play.absolute_error_bound or 0) + (self.estimate.absolute_error_bound or 0)
        saved = self.estimate.value
        if not (play.value == saved or abs(play.value - saved) <= allowed):
            raise self.changed()
        return play

    def asked_again(self, start: State) -> Play[float]:
        marks, name = self.contents.marks, self.objective.name
        return optimal_play(
            self.game,
            start,
            partial(self._is_marked, TARGET) if self.contents.header.has_sets else None,
            avoid=partial(self._is_marked, AVOID) if (marks & AVOID).any() else None,
            maximize=name if self.objective.maximize else None,
            minimize=None if self.objective.maximize else name,
            policy=self._rules if self.contents.header.random_seats else None,
            discount=self._discount,
            rtol=self.contents.header.rtol,
        )

    def _is_marked(self, mark: int, state: State) -> bool:
        number = self.contents.find(state)
        return number is not None and bool(self.contents.marks[number] & mark)

    def changed(self) -> MarkovGamesError:
        saved, now = self.contents.header.game, show(self.game, 200)
        other = "whose rules or start have changed since" if now == saved else f"not for {now}"
        return MarkovGamesError(f"{self._path} holds play for {saved}, {other}; solve it again")


class SavedPolicy(Policy):
    def __init__(self, strategy: SavedStrategy) -> None:
        self._strategy = strategy

    def __getitem__(self, state: State) -> object:
        """Only a whole game shows which of two equal actions would stall it. Where that can be,
        the game's moves were stored, and the file has the action."""
        contents, turn = self._strategy.contents, self._strategy.turn(state)
        if contents.actions is not None and (number := contents.find(state)) is not None:
            for action in turn.action_values(state):
                if digest(action) == contents.actions[number]:
                    return action
        return turn.policy[state]

    def within(self, state: State) -> Iterator[State]:
        strategy = self._strategy
        return strategy.turn(state).policy.within(state) if strategy.goes_on(state) else iter(())

    def __iter__(self) -> Iterator[State]:
        return iter(self._strategy.whole.policy)

    def __len__(self) -> int:
        return len(self._strategy.whole.policy)

    def __bool__(self) -> bool:
        return True

    def players(self) -> list[Seats]:
        """The seat of the player who chooses, for each of the policy's states in order."""
        return self._strategy.whole.policy.players()

    def _all_actions(self) -> Iterator[object]:
        return self._strategy.whole.policy._all_actions()

    def _first_rows(self) -> list[tuple[str, str]]:
        return [("...", "worked out when asked")]


@dataclass(frozen=True, eq=False, repr=False)
class SavedPlay(Play[float]):
    @property
    def _saved(self) -> SavedStrategy:
        assert isinstance(self._made, SavedStrategy)
        return self._made

    @property
    def time_unit(self) -> str:
        return time_unit_of(self._saved.game)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        saving.write_contents(path, self._saved.contents, overwrite)

    def __getitem__(self, state: State) -> float:
        if (value := self._saved.value(state)) is not None:
            return float(value)
        if self._saved.contents.header.has_sets:
            raise UnknownStateError(f"unknown state {show(state)}; the saved play never reaches it")
        return self._saved.asked_again(state).value

    def __contains__(self, state: State) -> bool:
        return self._saved.value(state) is not None

    @cached_property
    def _answers(self) -> Answers:
        return self._saved.whole._answers
