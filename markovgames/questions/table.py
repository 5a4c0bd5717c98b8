"""The table of questions. The command line, `compare`, `sweep`, `tune` and `check` read it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from markovgames.errors import unknown
from markovgames.questions.answers import Solve
from markovgames.questions.by_state import ByState
from markovgames.questions.distributions.distribution import Distribution, time_distribution
from markovgames.questions.distributions.reward_distribution import reward_distribution
from markovgames.questions.distributions.state_distribution import state_distribution
from markovgames.questions.hitting import hitting_probability, probabilities
from markovgames.questions.length import expected_time, times
from markovgames.questions.long_run import stationary_distribution
from markovgames.questions.long_run_reward import long_run_reward
from markovgames.questions.play.equilibrium import Equilibrium, equilibrium
from markovgames.questions.play.optimal import optimal_play
from markovgames.questions.result import Result
from markovgames.questions.returns import return_time
from markovgames.questions.reward import expected_reward
from markovgames.questions.visits import absorption_probabilities, expected_visits

Answer: TypeAlias = Result | ByState | Distribution | Equilibrium


@dataclass(frozen=True)
class Question:
    """What a question takes and gives."""

    ask: Callable[..., Answer]  # the public function, whose name and keywords are the question's
    title: str  # of the answer, in a report or on an axis
    gives: Literal["number", "mapping", "distribution", "equilibrium"]  # a number is a `Result`
    solve: Solve | None = None  # if given, `compare` can put it to each solver
    sampled: str | None = None  # what play-outs average to estimate it: "time" or "probability"
    makes_choices: bool = False  # any other question needs the choices made beforehand

    @property
    def name(self) -> str:
        return self.ask.__name__

    @cached_property
    def takes(self) -> tuple[str, ...]:
        """The names of its arguments after the model."""
        return tuple(inspect.signature(self.ask).parameters)[1:]

    @cached_property
    def requires(self) -> tuple[str, ...]:
        """Those of them that have no default."""
        parameters = inspect.signature(self.ask).parameters
        return tuple(
            name for name in self.takes if parameters[name].default is inspect.Parameter.empty
        )

    @property
    def comparable(self) -> bool:
        """Whether a game may bring its own solver for it, to compare with the generic one."""
        return self.gives == "number" and (self.solve is not None or self.makes_choices)


QUESTIONS = {
    question.name: question
    for question in (
        Question(expected_time, "expected length", "number", times, "time"),
        Question(hitting_probability, "probability", "number", probabilities, "probability"),
        Question(expected_reward, "expected reward", "number"),
        Question(long_run_reward, "long-run reward per unit of time", "number"),
        Question(return_time, "expected time to return", "number"),
        Question(optimal_play, "value under best play", "number", makes_choices=True),
        Question(equilibrium, "value to each player", "equilibrium", makes_choices=True),
        Question(absorption_probabilities, "chance of each ending", "mapping"),
        Question(expected_visits, "expected visits", "mapping"),
        Question(stationary_distribution, "long-run share of time", "mapping"),
        Question(state_distribution, "chance of each state", "mapping"),
        Question(reward_distribution, "total reward", "distribution"),
        Question(time_distribution, "length", "distribution"),
    )
}


def find_question(name: str, among: Callable[[Question], bool] = lambda _: True) -> Question:
    """The question of this name, which must be one of those that `among` accepts."""
    known = [each.name for each in QUESTIONS.values() if among(each)]
    if name.replace("-", "_") not in known:
        raise unknown("question", name, known)
    return QUESTIONS[name.replace("-", "_")]
