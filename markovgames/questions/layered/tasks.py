"""Which requests can be answered in layers, and as what task."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from markovgames.chains.unstored import Unstored
from markovgames.errors import unknown
from markovgames.questions.layered.answers import LayeredAnswers
from markovgames.questions.layered.intervals import Starts
from markovgames.questions.layered.solution import Task, solve
from markovgames.questions.posing.discount import read_discount
from markovgames.questions.posing.request import Request
from markovgames.rules.states import After
from markovgames.solvers.circuits.lowering import Aim

AT_STOPS = ("time", "probability", "payoff")  # the objectives that pay something where play stops


class Total(NamedTuple):
    """What a question adds up: an objective of `optimal_play`, or else a reward of any name."""

    name: str
    maximize: bool = True
    is_reward: bool = False


def task_for(
    request: Request,
    total: Total,
    *,
    random_seats: tuple[int, ...] = (),
) -> Task | None:
    """For a request whose game has been explored; None if the game's moves should be stored."""
    game, (objective, maximize, is_reward) = request.explored, total
    if not isinstance(game, Unstored):
        return None
    if type(request.start) is After and not game.has_subgames and game.can_be_stored:
        return None
    if request.exact or request.modulus is not None or request.given is not None:
        game.require_storable("an exact answer" if request.given is None else "given=")
        return None
    paid = objective if objective in AT_STOPS and not is_reward else None
    is_time = paid == "time" or objective == "duration"
    reward = None if paid or is_time else objective
    if reward is not None and reward not in game.rewards:
        raise unknown("reward", reward, game.rewards)
    discount = 1 if request.discount is None else read_discount(request.discount, exact=False)
    if discount != 1:
        if paid == "time" or not isinstance(discount, Fraction | float):
            game.require_storable("this discount")
            return None
        if game.can_be_stored and not game.has_subgames:
            return None
    must_end = paid == "time" or not (maximize or paid)
    aim = Aim(maximize, reward, is_time, must_end, Fraction(discount), random_seats)
    query, states, chances = request.pose_outline()
    moment = request.start if type(request.start) is After else None
    return Task(game, query, Starts(np.array(states), chances), aim, paid, moment)


def layered_answers(request: Request, total: Total) -> LayeredAnswers | None:
    """For a game without choices."""
    if isinstance(request.explored, Unstored):
        request.explored.outline.require_no_choices()
    task = task_for(request, total)
    solution = solve(task) if task else None
    return LayeredAnswers(solution) if solution else None
