"""`markovgames strategy`."""

from collections.abc import Sequence

import click

from markovgames import files
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import default_start, is_rules
from markovgames.cli import output
from markovgames.cli.advice import Advice
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import Count, force_option, json_option
from markovgames.cli.plot import draw_policy
from markovgames.cli.positions import Turn
from markovgames.cli.subject import Subject
from markovgames.errors import MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry, Keywords
from markovgames.questions.play.optimal import Play
from markovgames.reports.best_play import value_of_play, with_policy
from markovgames.reports.by_state import entry
from markovgames.reports.policy import PolicyTable, action_text
from markovgames.rules.game import Game
from markovgames.rules.states import is_hashable

SHOWN_LINES = 40


@click.command("strategy", short_help="Say how to play best, everywhere or in one state.")
@keyword_options(
    "minimize", "maximize", "policy", "avoid", "horizon", "discount", "exact", "modulus"
)
@click.option("--state", metavar="STATE", help="Advise on this state: what each action is worth.")
@click.option("--roll", "--dice", "rolls", multiple=True, help="What was rolled there: 1,3,3,6.")
@click.option("--rerolls", type=Count(), help="How many rerolls of those dice are left. [all]")
@click.option("--turn", "turns", metavar="STATE", multiple=True, help="The state of its subgame.")
@click.option("--all", "everything", is_flag=True, help="Print the whole policy.")
@click.option(
    "--csv",
    "csv_path",
    metavar="FILE",
    is_flag=False,
    flag_value="-",
    help="Export the policy; without FILE, print it.",
)
@click.option("--plot", "plot_path", metavar="FILE", help="Draw a policy on pairs, as PNG or SVG.")
@force_option
@json_option
@model_command
def command(
    model: Chain | Game,
    state: str | None,
    rolls: Sequence[str],
    rerolls: int | None,
    turns: Sequence[str],
    everything: bool,
    csv_path: str | None,
    plot_path: str | None,
    force: bool,
    as_json: bool,
    options: Keywords,
) -> None:
    """The value of a game of choices under best play, and how to play it.

    With three or more players, each plays for their own payoff.

    \b
      markovgames strategy pig players=1 --plot pig.png
      markovgames strategy pig players=1 --state 40,18
      markovgames strategy yahtzee.py --state "open=ones,large upper=60" --dice 23446 --rerolls 1
    """
    turn = Turn([*rolls], [*turns], rerolls) if rolls or turns or rerolls is not None else None
    if csv_path not in (None, "-"):
        output.require_writable(str(csv_path), force)
    picture = output.Picture(plot_path, force) if plot_path else None
    subject = Subject(model, options, "optimal_play")
    inquiry = subject.inquiry
    position = _position(subject, state, turn)
    if picture:
        picture.save(draw_policy(inquiry))
    if csv_path == "-":
        click.echo(_as_csv(inquiry), nl=False)
        return
    if csv_path:
        with files.atomically(csv_path, force) as temporary:
            temporary.write_text(_as_csv(inquiry), encoding="utf-8", newline="")
    if position is not None:
        Advice(inquiry, position).print(as_json)
    elif as_json:
        output.print_json(play_record(inquiry))
    elif csv_path or picture or not len(inquiry.play.policy):
        output.report([value_of_play(inquiry)])
    else:
        rules = PolicyTable.of(inquiry.play.policy, timed="horizon" in inquiry.keywords)
        most = None if everything else SHOWN_LINES
        output.report([with_policy(value_of_play(inquiry), rules, most)])


def _position(subject: Subject, text: str | None, turn: Turn | None) -> State:
    """The position to advise on, if any. A turn without a state is the game's first."""
    game = subject.model
    state = None if text is None else subject.state(text)
    if not isinstance(game, Game) or not is_rules(game):
        if turn:
            raise MarkovGamesError("only a game with rules has rolls; give the whole --state")
        return state
    if state is None and turn:
        state = default_start(game) if subject.start is None else subject.start
        if not is_hashable(state):
            raise MarkovGamesError("the start is left to chance, so give the --state")
    return None if state is None else (turn or Turn([], [], None)).followed(game, state)


def play_record(inquiry: Inquiry) -> dict[str, object]:
    """Best play for JSON."""
    play = inquiry.play
    record: dict[str, object]
    if isinstance(play, Play):
        result = inquiry.value_of_play
        record = {"value": result.value, "error_bound": result.error_bound, "solver": result.solver}
        record["objective"] = play.objective
    else:
        record = {"values": play.values, "regret": play.regret, "error_bound": play.error_bound}
    return record | {"policy": output.by_name(play.policy)}


def _as_csv(inquiry: Inquiry) -> str:
    """In an equilibrium, a state's value is that of the player who chooses in it."""
    play, rows = inquiry.play, []
    for (state, action), player in zip(play.policy.items(), play.policy.players()):
        value = play[state][player] if inquiry.is_equilibrium else entry(play, state)
        rows.append(
            (state, player, action_text(action) if isinstance(action, dict) else action, value)
        )
    return output.as_csv(["state", "player", "action", "value"], rows)
