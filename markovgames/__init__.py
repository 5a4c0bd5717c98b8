"""How long will this game last, who wins, and how should I play? With error bounds that hold."""

import importlib
from typing import TYPE_CHECKING

from markovgames.budget import limits
from markovgames.chains.chain import Chain
from markovgames.chains.from_graph import random_walk
from markovgames.chains.models import explore
from markovgames.dice import Die, d, draw
from markovgames.errors import AccuracyWarning, LimitError, MarkovGamesError
from markovgames.numbers.reading import whole_number
from markovgames.plugins.contest import ContestInput
from markovgames.plugins.finding import load
from markovgames.plugins.parameters import probability
from markovgames.plugins.solvers import solver
from markovgames.questions import rehearsal as _rehearsal  # noqa: F401 (it registers itself)
from markovgames.questions.answers import Estimate
from markovgames.questions.by_state import ByState
from markovgames.questions.compare import compare
from markovgames.questions.comparison import Comparison
from markovgames.questions.distributions.distribution import Distribution, time_distribution
from markovgames.questions.distributions.race import Race, race
from markovgames.questions.distributions.reward_distribution import reward_distribution
from markovgames.questions.distributions.state_distribution import state_distribution
from markovgames.questions.hitting import hitting_probability
from markovgames.questions.length import expected_time
from markovgames.questions.long_run import stationary_distribution
from markovgames.questions.long_run_reward import long_run_reward
from markovgames.questions.play.equilibrium import Equilibrium, equilibrium
from markovgames.questions.play.optimal import Play, optimal_play
from markovgames.questions.play.policy import Policy
from markovgames.questions.play.saved import open_play
from markovgames.questions.posing.where import where
from markovgames.questions.result import Result
from markovgames.questions.returns import return_time
from markovgames.questions.reward import expected_reward
from markovgames.questions.simulation.simulate import simulate
from markovgames.questions.simulation.summary import Simulation
from markovgames.questions.textbook.canonical import CanonicalForm, canonical_form
from markovgames.questions.textbook.classes import CommunicatingClass, classify
from markovgames.questions.textbook.matrix import StateMatrix
from markovgames.questions.textbook.passages import passage_times
from markovgames.questions.visits import (
    absorption_probabilities,
    expected_visits,
)
from markovgames.rules.game import Game
from markovgames.rules.measures import measure
from markovgames.rules.states import After
from markovgames.rules.steps import Choice, Move, Simultaneous
from markovgames.rules.subgames import subgame
from markovgames.solvers.counter import counter_with_resets

__version__ = "0.2.0"

__all__ = [
    "AccuracyWarning",
    "After",
    "ByState",
    "CanonicalForm",
    "Chain",
    "Choice",
    "CommunicatingClass",
    "Comparison",
    "ContestInput",
    "Die",
    "Distribution",
    "Equilibrium",
    "Estimate",
    "Game",
    "LimitError",
    "MarkovGamesError",
    "Move",
    "Page",
    "Play",
    "Point",
    "Policy",
    "Race",
    "Result",
    "Simulation",
    "Simultaneous",
    "StateMatrix",
    "Sweep",
    "Tuning",
    "absorption_probabilities",
    "canonical_form",
    "classify",
    "compare",
    "counter_with_resets",
    "d",
    "draw",
    "equilibrium",
    "expected_reward",
    "expected_time",
    "expected_visits",
    "explore",
    "hitting_probability",
    "limits",
    "load",
    "long_run_reward",
    "measure",
    "open_play",
    "optimal_play",
    "passage_times",
    "probability",
    "race",
    "random_walk",
    "read",
    "report",
    "return_time",
    "reward_distribution",
    "simulate",
    "solver",
    "state_distribution",
    "stationary_distribution",
    "subgame",
    "sweep",
    "time_distribution",
    "tune",
    "where",
    "whole_number",
    "write",
]


# The names below are imported when they are first used, so that the package starts quickly. Type
# checkers see plain imports and no `__getattr__`, so a misspelt name is an error to them.
if TYPE_CHECKING:
    from markovgames import plots as plots
    from markovgames.formats import read, write
    from markovgames.reports.page import Page
    from markovgames.sweeps import Point, Sweep, Tuning, sweep, tune
    from markovgames.sweeps.sliders import report
else:
    _MODULE_OF = {
        "Page": "reports.page",
        "Point": "sweeps",
        "Sweep": "sweeps",
        "Tuning": "sweeps",
        "read": "formats",
        "report": "sweeps.sliders",
        "sweep": "sweeps",
        "tune": "sweeps",
        "write": "formats",
    }

    def __getattr__(name: str) -> object:
        if name == "plots":
            return importlib.import_module("markovgames.plots")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'markovgames' has no attribute {name!r}")
        return getattr(importlib.import_module(f"markovgames.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
