"""`markovgames plot`."""

import math
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import click

from markovgames import plots
from markovgames.chains.chain import Chain, State
from markovgames.cli import output
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import force_option
from markovgames.cli.subject import inquire
from markovgames.errors import MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry, Keywords
from markovgames.questions.table import Question, find_question
from markovgames.reports.outcomes import measures_in_order
from markovgames.rules.game import Game

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ANSWERS = {  # the kinds that draw the answer to a question
    "length": "time_distribution",
    "reward": "reward_distribution",
    "endings": "absorption_probabilities",
    "states": "expected_time",
    "policy": "optimal_play",
}


@click.command("plot", short_help="Draw the length, the endings, the policy or the states.")
@click.option("-o", "--output", "path", required=True, metavar="FILE", help="A .png, .svg or .pdf.")
@click.option(
    "--kind", type=click.Choice([*ANSWERS, "graph", "solvers"]), help="What to draw. [length]"
)
@click.option("--question", metavar="NAME", help="Draw the answer to any question of solve.")
@click.option("--vary", metavar="NAME=RANGE", help="The parameter to draw the solvers against.")
@click.option("--label", metavar="TEXT", help="What to call the data in the picture.")
@keyword_options()
@force_option
@model_command
def command(
    model: Chain | Game,
    path: str,
    kind: str | None,
    question: str | None,
    vary: str | None,
    label: str | None,
    force: bool,
    options: Keywords,
) -> None:
    """Draw the distribution of the length or of a reward, the endings, the expected time by
    state, the best policy, the state graph, or each solver's error and time against a parameter.

    \b
      markovgames plot zoj3329 n=100 -o length.png
      markovgames plot snakes --time 10 -o after_ten_turns.png
      markovgames plot zoj3329 faces=2,2,2 --vary n=100..2000:100 -o solvers.svg
    """
    if question and (kind or vary):
        raise MarkovGamesError("give --question or --kind, not both")
    picture, kind = output.Picture(path, force), kind or ("solvers" if vary else None)
    if (kind == "solvers") != bool(vary):
        raise MarkovGamesError("--vary NAME=RANGE goes with --kind solvers, and with no other")
    if vary:
        axes = _solvers(model, vary, label)
    elif kind == "graph":
        axes = plots.state_graph(inquire(model, options).chain, label=label)
    else:
        name = question or ANSWERS.get(kind or "")
        inquiry = inquire(model, options, name)
        asked = find_question(name) if name else _usual_question(inquiry)
        axes = _draw(inquiry.about(asked), asked, label)
    picture.save(axes)


def _usual_question(inquiry: Inquiry) -> Question:
    if inquiry.beyond_the_report():
        return inquiry.fitting_question()
    given = inquiry.keywords
    kind = "reward" if "reward" in given else "endings" if "by" in given else "length"
    return find_question(ANSWERS[kind])


def _draw(inquiry: Inquiry, question: Question, label: str | None) -> "Axes":
    if question.makes_choices:
        return draw_policy(inquiry, label)
    if question.name == ANSWERS["endings"]:
        return _draw_endings(inquiry, label)
    if question.gives == "distribution":
        return plots.distribution(inquiry.distribution(question.name), label=label)
    ask = inquiry.number if question.gives == "number" else inquiry.mapping
    return plots.by_state(ask(question.name, solver="generic"), label=label)


def _draw_endings(inquiry: Inquiry, label: str | None) -> "Axes":
    """By the measure that `solve` shows first, unless --by names one or play stops midway."""
    is_open = not inquiry.keywords.keys() & {"by", "target", "avoid"}
    measures = measures_in_order(inquiry)
    changes = {"by": measures[0]} if is_open and measures else {}
    chances = inquiry.mapping(ANSWERS["endings"], **changes)
    is_an_amount = chances.by != "state" and all(type(key) is int for key in chances)
    is_whole = math.isclose(chances.to_numpy(float).sum(), 1)  # play may also go on for ever
    draw = plots.distribution if is_an_amount and is_whole else plots.by_state
    return draw(chances, label=label)


class _Timed(NamedTuple):
    state: State
    time_left: object


def draw_policy(inquiry: Inquiry, label: str | None = None) -> "Axes":
    """With a horizon, numbers are drawn against the time left, and pairs with all of it left."""
    horizon = inquiry.keywords.get("horizon")

    def position(pair: tuple[State, object]) -> object:
        if isinstance(pair[0], Real):
            return _Timed(*pair)
        return pair[0] if pair[1] == horizon else None

    return plots.policy(inquiry.play, position=None if horizon is None else position, label=label)


def _solvers(model: Chain | Game, vary: str, label: str | None) -> "Axes":
    from markovgames.sweeps.grid import parse_grid

    if not isinstance(model, Game):
        raise MarkovGamesError("--vary needs a game with parameters, not a data file")
    ((name, values),) = parse_grid(type(model), [vary]).items()
    return plots.solvers(model, name, values, label=label)[0]
