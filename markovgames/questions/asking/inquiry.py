"""`Inquiry`: many questions about one model, which is explored once for them all."""

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

from markovgames import budget
from markovgames.chains.chain import Chain
from markovgames.chains.models import Model, States, as_chain, explore, explored, is_rules
from markovgames.chains.unstored import Unstored
from markovgames.errors import LimitError, MarkovGamesError, unknown
from markovgames.questions.asking.timed import for_timed_chain
from markovgames.questions.by_state import ByState
from markovgames.questions.compare import compare_solvers
from markovgames.questions.comparison import Comparison
from markovgames.questions.distributions.distribution import Distribution
from markovgames.questions.endings import WINNER, is_ending, winner_if_over
from markovgames.questions.own_solvers import BUILT_IN, applicable, run_chosen
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.play.objective import default_objective, each_plays_for_themselves
from markovgames.questions.play.optimal import Play
from markovgames.questions.play.unrolling import OUT_OF_TIME, TimedStates
from markovgames.questions.posing.near import EXPLORED_WHOLE
from markovgames.questions.posing.request import Request
from markovgames.questions.posing.selection import mask_of, plain, stop_at
from markovgames.questions.result import Result, start_only
from markovgames.questions.table import QUESTIONS, Answer, Question, find_question
from markovgames.rules.game import Game, has_payoff
from markovgames.rules.states import State, is_hashable, states_at

Keywords: TypeAlias = Mapping[str, Any]  # as the functions in the table of questions take them

PLAY_KEYWORDS = ("minimize", "maximize", "policy")  # these say how choices are made
_OF_THE_LONG_RUN = ("long_run_reward", "stationary_distribution")
OUTLINED_STATES = 1000
STORED_ANYWAY = 3_000_000  # moves, up to which a game without subgames gets its tables by state
_SETS = ("target", "avoid", "given")  # the keywords that name states
_REQUEST_KEYWORDS = ("start", *_SETS, "discount", "horizon", "exact", "modulus")
_REPORT_KEYWORDS = ("start", *_SETS, "reward", "by", "solver", "exact", "modulus", "rtol")


@dataclass(frozen=True)
class Inquiry:
    """A model, and the keywords of which each question gets those that it takes.

    The model is explored when a question first needs it, its choices are made once, and each
    answer is kept.

    >>> import markovgames as mg
    >>> inquiry = Inquiry.of(mg.load("pig", goal=2), {"exact": True})
    >>> inquiry.number("expected_time").value
    Fraction(6, 5)
    >>> inquiry.mapping("absorption_probabilities", by="winner")[0]
    Fraction(6, 7)
    """

    model: Model
    keywords: Keywords  # such as start, target and exact; only those that were given
    main_question: str = "expected_time"  # the one that the keyword `solver` is for
    typed: Mapping[str, str] = field(default_factory=dict)  # keywords as a command line had them
    most_stored: float | None = None  # rules with more states than this get no chain
    _explored: list[Model] = field(default_factory=list)  # shared with what `replace` makes

    @classmethod
    def of(cls, model: Model, keywords: Keywords) -> Self:
        """With keywords as Python's functions take them, where None means not given."""
        return cls(model, {name: value for name, value in keywords.items() if value is not None})

    # Which question is meant

    def usual_question(self) -> Question:
        """The question that the keywords or the game call for."""
        if self.has_choices and not self._unused_by(self.play_question):
            return self.play_question
        return self.fitting_question()

    def fitting_question(self) -> Question:
        """The first question of the table that takes all the keywords, and needs no other."""
        for question in QUESTIONS.values():
            is_complete = set(question.requires) <= self.keywords.keys()
            if is_complete and not self._unused_by(question) and not question.makes_choices:
                return question
        raise MarkovGamesError(
            f"no question takes all of {self._spelled(self.keywords)}; leave some out"
        )

    def beyond_the_report(self) -> list[str]:
        """The keywords that the usual report has no use for."""
        others = [name for name in self.keywords if name not in (*_REPORT_KEYWORDS, *PLAY_KEYWORDS)]
        is_for_nothing = self.is_all_random and not self._has_objective
        if not others or (is_for_nothing and self.keywords.keys() & {"horizon", "reward"}):
            return others
        takes = self.play_question.takes if self.has_choices else ()
        return [name for name in others if name not in takes]

    def about(self, question: Question) -> Self:
        """With another main question, which must take every keyword and lack none."""
        self.require_used_by(question)
        keywords = self._with_reward(question)
        if "state" in question.takes and "start" in keywords:
            keywords.setdefault("state", keywords["start"])
        if missing := [name for name in question.requires if name not in keywords]:
            raise MarkovGamesError(f"{question.name} needs {self._spelled(missing)}")
        return replace(self, keywords=keywords, main_question=question.name)

    def _with_reward(self, question: Question) -> dict[str, object]:
        """The keywords. A model's only reward need not be named."""
        is_missing = "reward" in question.takes and "reward" not in self.keywords
        only = {"reward": self.rewards[0]} if is_missing and len(self.rewards) == 1 else {}
        return {**self.keywords, **only}

    def require_used_by(self, question: Question, besides: Collection[str] = ()) -> None:
        """Refuse keywords that the question would ignore."""
        if unused := [name for name in self._unused_by(question) if name not in besides]:
            raise MarkovGamesError(f"{question.name} takes no {self._spelled(unused)}")

    def _unused_by(self, question: Question) -> list[str]:
        """Any question may be asked of best play. A start says which rules to explore, at least."""
        used = {*question.takes, *PLAY_KEYWORDS, "start"}
        if self.keywords.get("solver") in ("auto", "generic"):
            used.add("solver")
        if question.name in _OF_THE_LONG_RUN:
            used.add("long_run")
        return [name for name in self.keywords if name not in used]

    def _spelled(self, names: Iterable[str]) -> str:
        return ", ".join("--" + name.replace("_", "-") if self.typed else name for name in names)

    # The model

    @property
    def explored(self) -> Model:
        """What the questions are put to: the model's chain, an `Unstored`, or else the game."""
        if not self._explored:
            self._explored.append(self._stored_if_small())
        return self._explored[0]

    @property
    def is_stored(self) -> bool:
        return isinstance(self.explored, Chain)

    @cached_property
    def chain(self) -> Chain:
        """The chain that serves every question with these keywords, whatever its size."""
        return as_chain(self._explore() if isinstance(self.explored, Game) else self.explored)

    @cached_property
    def outline(self) -> Chain:
        """The chain or, if that is not stored, enough of it to show the players, rewards, measures
        and unit of time."""
        if isinstance(self.explored, Chain):
            return self.explored
        if isinstance(self.explored, Unstored):
            return self.explored.outline
        with budget.limits(max_states=budget.FEW_STATES):  # as it is small, whatever the limit
            return as_chain(self.model, self.keywords.get("start"), expand=OUTLINED_STATES)

    def _stored_if_small(self) -> Model:
        """A question with a horizon explores a large game only as far as it needs to."""
        most = EXPLORED_WHOLE if self.keywords.keys() & {"horizon", "time"} else self.most_stored
        if most is None or not is_rules(self.model):
            return self._explore()
        try:
            with budget.limits(max_states=min(most, budget.state_limit(most))):
                return self._explore()
        except LimitError:
            return self.model

    def _explore(self) -> Chain | Unstored:
        """Rules need not ever end past the target, so they are explored no further. A policy,
        though, covers the whole game."""
        if not (isinstance(self.model, Game) and is_rules(self.model)):
            return explore(self.model)
        start = self.keywords.get("start")
        stop = stop_at(*(plain(self.keywords.get(k), self.model) for k in ("target", "avoid")))
        if stop is not None and not self._is_told_to_play:
            found = explored(self.model, start, stop)
            chain = found if isinstance(found, Chain) else found.outline
            stops = states_at(chain.states, chain.terminal.nonzero()[0])
            if not chain.choices or all(is_ending(self.model, chain, state) for state in stops):
                return _stored_if_simple(found)
        return _stored_if_simple(explored(self.model, start))

    @cached_property
    def _sets(self) -> dict[str, States]:
        """The keywords that name states, for the chain. It cannot tell, as rules can, whether a
        state that it lacks is misspelt or whether play is over where it stops."""
        sets = {name: self.keywords[name] for name in _SETS if name in self.keywords}
        for name, states in sets.items() if sets and self.is_stored else ():
            if isinstance(self.model, Game) and is_rules(self.model) and not callable(states):
                mask = mask_of(self.chain, plain(states, self.model), name, self.model)
                sets[name] = list(states_at(self.chain.states, mask.nonzero()[0]))
        return sets

    @property
    def is_explored(self) -> bool:
        return bool(self._explored)

    @property
    def rewards(self) -> list[str]:
        return sorted({*self.outline.rewards, *self.outline.state_rewards})

    @property
    def is_exact(self) -> bool:
        return bool(self.keywords.get("exact")) or "modulus" in self.keywords

    @property
    def has_start(self) -> bool:
        """Rules have one, and so has a game that its own solver has answered for."""
        if is_rules(self.model) or (self._answers and not self.is_explored):
            return True
        return bool(self.keywords.keys() & {"start", "state"}) or self.outline.start is not None

    def is_ending(self, state: State) -> bool:
        """Whether the game is over in this state, or its time is up. It is not where play is
        merely stopped by a target."""
        if state == OUT_OF_TIME and self._is_timed:
            return True
        return is_ending(self.model, None if is_rules(self.model) else self.chain, state)

    # Its choices

    @property
    def has_choices(self) -> bool:
        """Whether the main question is how to play. An own solver may tell without exploring."""
        if self._is_told_to_play:
            return True
        is_known = self._has_own_solver(self.main_question, self.keywords)
        return not is_known and bool(self.outline.choices)

    @property
    def is_equilibrium(self) -> bool:
        """Whether each player has a payoff of their own, and not just the other's loss."""
        return self.main_question == "equilibrium" or each_plays_for_themselves(self.outline)

    @property
    def is_all_random(self) -> bool:
        policy = self.keywords.get("policy")
        return all(each == "random" for each in (policy if isinstance(policy, tuple) else [policy]))

    @property
    def play_question(self) -> Question:
        return find_question("equilibrium" if self.is_equilibrium else "optimal_play")

    @cached_property
    def play(self) -> Play | Equilibrium:
        """The result of `optimal_play` or, where each has their own payoff, of `equilibrium`."""
        question, main = self.play_question, QUESTIONS[self.main_question]
        # A horizon, say, that the main question takes belongs to what is asked of this play.
        left_out = {"solver"}
        if not main.makes_choices:
            left_out |= {"horizon", "discount"} & {*main.takes}
        keywords = {name: each for name, each in self.keywords.items() if name not in left_out}
        for name in ("minimize", "maximize", "horizon", "discount", "long_run"):
            if name in keywords and name not in question.takes:
                raise MarkovGamesError(
                    f"each player of this game plays for their own payoff, so "
                    f"{self._spelled([name])} does not apply"
                )
        if main.name == "long_run_reward" and not self.is_equilibrium:
            keywords["long_run"] = True
        objective = self._objective
        if {"horizon", "target"} <= keywords.keys() and "payoff" in objective:
            self._require_objective()
        if self.is_all_random and objective[1] == "payoff" and not self._has_payoff:
            objective = "time", None  # nothing is played for, and every game has a length
        keywords |= zip(("minimize", "maximize"), objective)
        play = question.ask(self.explored, **_taken(question, keywords | self._sets))
        assert isinstance(play, Play | Equilibrium)
        return play

    def _require_objective(self) -> None:
        if not self._has_objective:
            raise MarkovGamesError(
                "say what to play for within the horizon: the chance of reaching the target, "
                'with maximize="probability" (--maximize probability), or else "payoff"'
            )

    @property
    def value_of_play(self) -> Result:
        """By the game's own solver if one was named, and else that of `play`."""
        solver = self.keywords.get("solver", "auto")
        if solver in ("auto", "generic"):
            if not isinstance(self.play, Play):
                raise MarkovGamesError(
                    "each player of this game has their own payoff: ask for equilibrium"
                )
            return self.play
        request = self._request(self.keywords)
        own = [] if self.keywords.keys() & PLAY_KEYWORDS else applicable(request, "optimal_play")
        if solver not in (names := [each.name for each in own]):
            raise unknown("solver for best play:", solver, ["auto", "generic", *names])
        chosen = run_chosen(request, "optimal_play", solver)
        assert chosen
        return start_only(*chosen)

    @property
    def played(self) -> Model:
        """What is `explored`, with its choices made if it has any."""
        return self.play.chain if self.outline.choices else self.explored

    @property
    def _has_payoff(self) -> bool:
        if isinstance(self.explored, Game):
            return has_payoff(self.explored)
        return self.outline.payoff is not None

    @property
    def _is_told_to_play(self) -> bool:
        is_asked = QUESTIONS[self.main_question].makes_choices
        return is_asked or bool(self.keywords.keys() & PLAY_KEYWORDS)

    @property
    def _has_objective(self) -> bool:
        return "minimize" in self.keywords or "maximize" in self.keywords

    @property
    def _objective(self) -> tuple[str | None, str | None]:
        """What is minimised, and what is maximised. One of the two is None."""
        return default_objective(self.model, *map(self.keywords.get, ("minimize", "maximize")))

    @property
    def _is_timed(self) -> bool:
        """Whether the states of `played` are pairs `(state, time_left)`."""
        has_horizon = "horizon" in self.keywords and bool(self.outline.choices)
        return has_horizon and isinstance(self.play.chain.states, TimedStates)

    # Answers

    def number(self, name: str, **changes: object) -> Result:
        """As `ask`, for a question that gives a number."""
        answer = self.ask(name, **changes)
        assert isinstance(answer, Result)
        return answer

    def mapping(self, name: str, **changes: object) -> ByState:
        """As `ask`, for a question that gives a number for each state or value."""
        answer = self.ask(name, **changes)
        assert isinstance(answer, ByState)
        return answer

    def distribution(self, name: str, **changes: object) -> Distribution:
        """As `ask`, for a question that gives a distribution."""
        answer = self.ask(name, **changes)
        assert isinstance(answer, Distribution)
        return answer

    def ask(self, name: str, **changes: object) -> Answer:
        """The answer to a question of the table. A change to None leaves a keyword out.

        A game's own solver answers if it can. Otherwise the question is put to the chain, with
        its choices made.
        """
        if not is_hashable(key := (name, *changes.items())):
            return self._work_out(QUESTIONS[name], changes)
        if key not in self._answers:
            self._answers[key] = self._work_out(QUESTIONS[name], changes)
        return self._answers[key]

    def compare(self) -> Comparison:
        """Every solver's answer to the main question."""
        minimize, maximize = map(self.keywords.get, ("minimize", "maximize"))
        return compare_solvers(self._request(self.keywords), self.chain, None, minimize, maximize)

    @cached_property
    def _answers(self) -> dict[tuple[object, ...], Answer]:
        return {}

    def _work_out(self, question: Question, changes: Keywords) -> Answer:
        if question.makes_choices:
            return self.value_of_play if question.gives == "number" else self.play
        keywords = _taken(question, {**self._with_reward(question), **changes})
        is_main = question.name == self.main_question
        limits = sorted(keywords.keys() & {"horizon", "discount"})
        if limits and is_main and self._has_open_choices:
            if self._is_played_for(question):
                others = {k: v for k, v in self.keywords.items() if k != "reward"}
                return replace(self, keywords=others, main_question="optimal_play").play
            self._note_unheeded(limits[0], question)
        is_own = keywords.get("solver", "auto") not in ("auto", *BUILT_IN)
        if self.has_choices or (changes and is_own) or not is_main:
            keywords.pop("solver", None)
        elif is_own or self._has_own_solver(question.name, {**self.keywords, **changes}):
            return question.ask(self.model, **keywords)
        keywords |= _taken(question, {k: v for k, v in self._sets.items() if k not in changes})
        if keywords.get("by") == WINNER and WINNER in self.outline.measures:
            keywords["by"] = winner_if_over(self.model, self.outline)
        if self._is_timed:
            query = Request(self.chain, **self._sets).pose(choices=None)
            keywords = for_timed_chain(self.play.chain, question, keywords, query)
            keywords |= {k: v for k, v in changes.items() if k in _SETS}
        return question.ask(self.played, **keywords)

    @property
    def _has_open_choices(self) -> bool:
        return self.has_choices and bool(self.outline.choices) and not self.is_all_random

    def _is_played_for(self, question: Question) -> bool:
        """Whether the answer to this question is the value of the game."""
        if self.is_equilibrium or "given" in self.keywords:
            return False
        measured = {
            "hitting_probability": "probability",
            "expected_reward": self.keywords.get("reward"),
        }.get(question.name)
        return measured is not None and measured in self._objective

    def _note_unheeded(self, limit: str, question: Question) -> None:
        """The answer is right for best play of the game itself, which may not be what was meant."""
        reason = (
            "as each plays for their own payoff"
            if self.is_equilibrium
            else f"as {question.name} is not their objective; --minimize or --maximize makes it so"
        )
        warnings.warn(f"the players do not play for the {limit}, {reason}", stacklevel=1)

    def _has_own_solver(self, question: str, keywords: Keywords) -> bool:
        if not isinstance(self.model, Game) or keywords.get("solver") in BUILT_IN:
            return False
        return bool(applicable(self._request(keywords), question))

    def _request(self, keywords: Keywords) -> Request:
        return Request(self.model, **{k: v for k, v in keywords.items() if k in _REQUEST_KEYWORDS})


Inquire: TypeAlias = Callable[[Model], Inquiry]


def _stored_if_simple(found: Chain | Unstored) -> Chain | Unstored:
    if isinstance(found, Unstored):
        is_simple = not found.has_subgames and found.space.moves <= STORED_ANYWAY
        if not (is_simple and found.can_be_stored):
            return found
    return replace(as_chain(found), explored=True)


def _taken(question: Question, keywords: Keywords) -> dict[str, object]:
    return {k: v for k, v in keywords.items() if k in question.takes and v is not None}
