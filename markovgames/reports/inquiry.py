"""`Inquiry`: many questions about one model, which is explored once for them all."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

from markovgames.chains.chain import Chain, State
from markovgames.chains.models import Model, as_chain, explore, is_rules
from markovgames.errors import MarkovGamesError, unknown
from markovgames.plugins import finding
from markovgames.questions.compare import compare_solvers
from markovgames.questions.comparison import Comparison
from markovgames.questions.endings import WINNER, is_ending, winner_if_over
from markovgames.questions.own_solvers import BUILT_IN, applicable, run_chosen
from markovgames.questions.play.objective import default_objective, each_plays_for_themselves
from markovgames.questions.play.unrolling import OUT_OF_TIME, TimedStates
from markovgames.questions.posing.request import Request
from markovgames.questions.posing.selection import union
from markovgames.questions.result import Result, start_only
from markovgames.questions.table import QUESTIONS, Question, find_question
from markovgames.reports.timed import for_timed_chain
from markovgames.rules.game import Game
from markovgames.rules.states import states_at

PLAY_KEYWORDS = ("minimize", "maximize", "policy")  # these say how choices are made
_OBJECTIVE_KEYWORDS = ("minimize", "maximize", "horizon", "discount")
_REPORT_KEYWORDS = (
    "start", "target", "avoid", "given", "reward", "by", "solver", "exact", "modulus", "rtol",
    *PLAY_KEYWORDS,
)  # fmt: skip
_SETS = ("target", "avoid", "given")  # the keywords that name states
_REQUEST_KEYWORDS = ("start", "target", "avoid", "given", "discount", "horizon", "exact", "modulus")


@dataclass
class Inquiry:
    """A model, and the keywords of which each question gets those that it takes."""

    model: Model
    keywords: Mapping[str, Any]  # such as start, target and exact; only those that were given
    explore: Callable[[], Chain]  # called at most once, and only if a question needs the chain
    main_question: str = "expected_time"  # the one that the keyword `solver` is for
    typed: Mapping[str, str] = field(default_factory=dict)  # keywords as the user wrote them

    @classmethod
    def of(
        cls, model: Model, keywords: Mapping[str, object], main_question: str = "expected_time"
    ) -> "Inquiry":
        """With keywords as Python's functions take them, where None means not given."""
        given = {name: value for name, value in keywords.items() if value is not None}
        return cls(model, given, partial(explore_for, model, given), main_question)

    @cached_property
    def chain(self) -> Chain:
        return self.explore()

    @property
    def is_explored(self) -> bool:
        return "chain" in vars(self)

    @property
    def noun(self) -> str:
        """What to call one play of the model."""
        from_rules = isinstance(self.model, Chain) and self.model.explored
        return "game" if isinstance(self.model, Game) or from_rules else "run"

    @property
    def is_exact(self) -> bool:
        return bool(self.keywords.get("exact")) or "modulus" in self.keywords

    @property
    def has_start(self) -> bool:
        return bool(self.keywords.keys() & {"start", "state"}) or self.chain.start is not None

    @property
    def has_choices(self) -> bool:
        """Whether the main question is how to play. An own solver may tell without exploring."""
        if any(name in self.keywords for name in PLAY_KEYWORDS):
            return True
        if QUESTIONS[self.main_question].makes_choices:
            return True
        return not self._has_own_solver(self.main_question, self.keywords) and bool(
            self.chain.choices
        )

    @property
    def is_equilibrium(self) -> bool:
        """Whether each player has a payoff of their own, and not just the other's loss."""
        named = self.main_question == "equilibrium"
        return named or each_plays_for_themselves(self.chain)

    @property
    def is_aimless(self) -> bool:
        """Whether the choices are made for a payoff that the game does not have."""
        if not self.has_choices or self.is_equilibrium:
            return False
        return self.play.objective.endswith(" payoff") and self.chain.payoff is None

    @property
    def manner(self) -> str:
        """How the choices are made, for the end of a sentence."""
        if self._is_all_random:
            return "with random play"
        is_best = "policy" not in self.keywords and not self.is_aimless
        return "with best play" if is_best else "with the play below"

    @property
    def goal(self) -> str:
        """What a chance of success is the chance of."""
        return "reaching the target" if "target" in self.keywords else "ending"

    @property
    def play_question(self) -> Question:
        return find_question("equilibrium" if self.is_equilibrium else "optimal_play")

    @cached_property
    def play(self) -> Any:
        """The result of `optimal_play` or, where each has their own payoff, of `equilibrium`."""
        question, main = self.play_question, QUESTIONS[self.main_question]
        keywords = {name: each for name, each in self.keywords.items() if name != "solver"}
        if not main.makes_choices:  # a horizon, say, then belongs to what is asked of this play
            keywords |= dict.fromkeys({"horizon", "discount"} & set(main.takes))
        if ignored := [
            k
            for k in _OBJECTIVE_KEYWORDS
            if keywords.get(k) is not None and k not in question.takes
        ]:
            raise MarkovGamesError(
                f"each player of this game plays for their own payoff, so {ignored[0]} "
                f"(--{ignored[0]}) does not apply"
            )
        objective = self._objective
        if keywords.get("horizon") is not None and "target" in keywords and "payoff" in objective:
            warnings.warn(
                "this is the payoff; for the chance of reaching the target within the horizon, "
                'add maximize="probability" (--maximize probability)',
                stacklevel=1,
            )
        if self._is_all_random and objective[1] == "payoff" and self.chain.payoff is None:
            objective = "time", None  # nothing is played for, and every game has a length
        keywords |= zip(("minimize", "maximize"), objective)
        return question.ask(self.chain, **_taken(question, keywords))

    @property
    def value_of_play(self) -> Result:
        """By the game's own solver if one was named, and else that of `play`."""
        solver = self.keywords.get("solver", "auto")
        if solver in ("auto", "generic"):
            return self.play
        fixed = any(name in self.keywords for name in PLAY_KEYWORDS)
        own = [] if fixed else applicable(self._request(self.keywords), "optimal_play")
        if solver not in (names := [each.name for each in own]):
            raise unknown("solver for best play:", solver, ["auto", "generic", *names])
        chosen = run_chosen(self._request(self.keywords), "optimal_play", solver)
        assert chosen
        return start_only(*chosen)

    @property
    def played(self) -> Chain:
        """The chain with its choices made, if it has any."""
        return self.play.chain if self.chain.choices else self.chain

    def beyond_the_report(self) -> list[str]:
        """The keywords that the usual report has no use for."""
        others = [name for name in self.keywords if name not in _REPORT_KEYWORDS]
        has_objective = self.keywords.keys() & {"minimize", "maximize"}
        if (
            self._is_all_random
            and not has_objective
            and self.keywords.keys() & {"horizon", "reward"}
        ):
            return others
        if others and self.has_choices:
            return [name for name in others if name not in self.play_question.takes]
        return others

    def about(self, question: Question) -> "Inquiry":
        """With another main question."""
        keywords = dict(self.keywords)
        if "state" in question.takes and "start" in keywords:
            keywords.setdefault("state", keywords["start"])
        if "reward" in question.takes and "reward" not in keywords:
            rewards = {*self.chain.rewards, *self.chain.state_rewards}
            keywords |= {"reward": rewards.pop()} if len(rewards) == 1 else {}
        return replace(self, keywords=keywords, main_question=question.name)

    def ask(self, name: str, **changes: object) -> Any:
        """The answer to a question of the table. A change to None leaves a keyword out.

        A game's own solver answers if it can. Otherwise the question is put to the chain, with
        its choices made.
        """
        question = QUESTIONS[name]
        if question.makes_choices:
            return self.play
        keywords = _taken(question, {**self.keywords, **changes})
        limits = sorted(keywords.keys() & {"horizon", "discount"})
        if limits and name == self.main_question and self._has_open_choices:
            if self._is_played_for(name):
                others = {k: v for k, v in self.keywords.items() if k != "reward"}
                return Inquiry(self.model, others, lambda: self.chain, "optimal_play").play
            self._warn_of_unheeded(limits[0], name)
        named = keywords.get("solver", "auto") not in ("auto", *BUILT_IN)
        if self.has_choices or (changes and named) or name != self.main_question:
            keywords.pop("solver", None)
        elif named or self._has_own_solver(name, {**self.keywords, **changes}):
            return question.ask(self.model, **keywords)
        if keywords.get("by") == WINNER and WINNER in self.chain.measures:
            keywords["by"] = winner_if_over(self.model, self.chain)
        if self._is_timed:
            sets = {k: v for k, v in self.keywords.items() if k in _SETS}
            query = Request(self.chain, **sets).pose(choices=None)
            keywords = for_timed_chain(self.played, question, keywords, query)
            keywords |= {k: v for k, v in changes.items() if k in _SETS}
        return question.ask(self.played, **keywords)

    def is_ending(self, state: State) -> bool:
        """Whether the game is over in this state, or its time is up."""
        is_late = self._is_timed and state == OUT_OF_TIME
        return is_late or is_ending(self.model, self.chain, state)

    def compare(self) -> Comparison:
        """Every solver's answer to the main question."""
        minimize, maximize = map(self.keywords.get, ("minimize", "maximize"))
        return compare_solvers(self._request(self.keywords), self.chain, None, minimize, maximize)

    @property
    def _is_timed(self) -> bool:
        """Whether the states of `played` are pairs `(state, time_left)`."""
        return "horizon" in self.keywords and isinstance(self.played.states, TimedStates)

    @property
    def _is_all_random(self) -> bool:
        policy = self.keywords.get("policy")
        return all(each == "random" for each in (policy if isinstance(policy, tuple) else [policy]))

    @property
    def _has_open_choices(self) -> bool:
        return self.has_choices and bool(self.chain.choices) and not self._is_all_random

    def _warn_of_unheeded(self, limit: str, question: str) -> None:
        reason = (
            "as each plays for their own payoff"
            if self.is_equilibrium
            else f"as {question} is not their objective; --minimize or --maximize makes it so"
        )
        warnings.warn(f"the players do not play for the {limit}, {reason}", stacklevel=1)

    @property
    def _objective(self) -> tuple[str | None, str | None]:
        """What is minimised, and what is maximised. One of the two is None."""
        return default_objective(self.model, *map(self.keywords.get, ("minimize", "maximize")))

    def _is_played_for(self, question: str) -> bool:
        """Whether the answer to this question is the value of the game."""
        if self.is_equilibrium or "given" in self.keywords:
            return False
        measured = {
            "hitting_probability": "probability",
            "expected_reward": self.keywords.get("reward"),
        }
        return measured.get(question) is not None and measured[question] in self._objective

    def _has_own_solver(self, question: str, keywords: Mapping[str, object]) -> bool:
        if not isinstance(self.model, Game) or keywords.get("solver") in BUILT_IN:
            return False
        return bool(applicable(self._request(keywords), question))

    def _request(self, keywords: Mapping[str, Any]) -> Request:
        return Request(self.model, **{k: v for k, v in keywords.items() if k in _REQUEST_KEYWORDS})


Inquire: TypeAlias = Callable[[Model], Inquiry]


def is_game(name: str) -> bool:
    """Whether a model's name is that of a game, and not of a data file."""
    looks_like_file = os.path.isfile(name) or any(mark in name for mark in "./\\")
    return finding.is_python_file(name) or not looks_like_file or name in finding.registered()


def explore_for(model: Model, keywords: Mapping[str, object]) -> Chain:
    """The chain that serves every question with these keywords.

    Rules need not ever end past the target, so they are explored no further. A policy, though,
    covers the whole game.
    """
    start, stop = keywords.get("start"), union(keywords.get("target"), keywords.get("avoid"))
    if not is_rules(model):
        return explore(model)
    if stop is None or any(name in keywords for name in PLAY_KEYWORDS):
        return explore(model, start)
    chain = as_chain(model, start, stop)
    stops = states_at(chain.states, chain.terminal.nonzero()[0])
    if chain.choices and not all(is_ending(model, chain, state) for state in stops):
        return explore(model, start)
    return replace(chain, explored=True)


def _taken(question: Question, keywords: Mapping[str, object]) -> dict[str, object]:
    return {k: v for k, v in keywords.items() if k in question.takes and v is not None}
