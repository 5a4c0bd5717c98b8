"""`markovgames strategy`."""

from collections.abc import Sequence

import click

from markovgames import files
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import default_start
from markovgames.chains.unstored import Unstored
from markovgames.cli import output
from markovgames.cli.advice import Advice
from markovgames.cli.answers import accuracy
from markovgames.cli.keeping import Keeper, keeping_option
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import COUNT, force_option, json_option
from markovgames.cli.plot import draw_policy
from markovgames.cli.positions import Turn
from markovgames.cli.subject import Subject
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry, Keywords
from markovgames.questions.play.optimal import Play
from markovgames.reports.best_play import TOO_LONG, value_of_play, with_policy
from markovgames.reports.by_state import entry
from markovgames.reports.policy import PolicyTable, action_text
from markovgames.rules.game import Game
from markovgames.rules.states import is_hashable

SHOWN_LINES = 40
LISTED_UNASKED, MOST_LISTED = 100_000, 5_000_000  # positions of a game that is not stored


@click.command("strategy", short_help="Say how to play best, everywhere or in one state.")
@keyword_options(
    "minimize", "maximize", "policy", "avoid", "horizon", "discount", "long_run", "exact", "modulus"
)
@click.option("--state", metavar="STATE", help="Advise on this state: what each action is worth.")
@click.option("--roll", "--dice", "rolls", multiple=True, help="What was rolled there: 1,3,3,6.")
@click.option("--rerolls", type=COUNT, help="How many rerolls of those dice are left. [all]")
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
@keeping_option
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
    keeper: Keeper,
) -> None:
    """The value of a game of choices under best play, and how to play it.

    With three or more players, each plays for their own payoff.

    \b
      markovgames strategy pig players=1 --plot pig.png
      markovgames strategy pig players=1 --state 40,18
      markovgames strategy yahtzee_full --state "open=ones,large upper=60" --dice 23446
    """
    turn = Turn([*rolls], [*turns], rerolls) if rolls or turns or rerolls is not None else None
    if csv_path not in (None, "-"):
        output.require_writable(str(csv_path), force)
    picture = output.Picture(plot_path, force) if plot_path else None
    subject = Subject(model, options, "optimal_play")
    is_advice_only = (state is not None or turn) and not (csv_path or picture)
    if is_advice_only and (kept := keeper.opened(subject.start)) is not None:
        position = _position(subject, None if state is None else subject.any_state(state), turn)
        Advice(model, options, kept, position).print(as_json)
        return
    inquiry = subject.inquiry
    position = _position(subject, None if state is None else subject.state(state), turn)
    play = inquiry.play
    keeper.keep(inquiry)
    if picture:
        require_listable(inquiry)
        picture.save(draw_policy(inquiry))
    if csv_path == "-":
        click.echo(_as_csv(inquiry), nl=False)
        return
    if csv_path:
        with files.atomically(csv_path, force) as temporary:
            temporary.write_text(_as_csv(inquiry), encoding="utf-8", newline="")
    if position is not None:
        Advice(model, options, play, position).print(as_json)
    elif as_json:
        output.print_json(play_record(inquiry))
    elif csv_path or picture or not play.policy:
        output.report([value_of_play(inquiry)])
    elif _is_too_long(inquiry) and not everything:
        output.report([value_of_play(inquiry).noting(TOO_LONG)])
    else:
        require_listable(inquiry)
        rules = PolicyTable.of(play.policy, timed="horizon" in inquiry.keywords)
        most = None if everything else SHOWN_LINES
        output.report([with_policy(value_of_play(inquiry), rules, most)])


def _position(subject: Subject, state: State, turn: Turn | None) -> State:
    """The position to advise on, if any. A turn without a state is the game's first."""
    if (game := subject.rules) is None:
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
        record = {"value": result.value, **accuracy(result), "objective": play.objective}
    else:
        record = {"values": play.values, "regret": play.regret, "error_bound": play.error_bound}
    return record | {"policy": None if _is_too_long(inquiry) else output.by_name(play.policy)}


def _is_too_long(inquiry: Inquiry, most: int = LISTED_UNASKED) -> bool:
    """The policy of a game that is not stored is worked out turn by turn, which is slow."""
    return isinstance(inquiry.explored, Unstored) and len(inquiry.play.policy) > most


def require_listable(inquiry: Inquiry) -> None:
    if _is_too_long(inquiry, MOST_LISTED):
        raise LimitError(
            f"the policy has {len(inquiry.play.policy):,} positions, and at most {MOST_LISTED:,} "
            "are listed; --state advises on one, and --start leaves only those that follow it"
        )


def _as_csv(inquiry: Inquiry) -> str:
    """In an equilibrium, a state's value is that of the player who chooses in it."""
    require_listable(inquiry)
    play, rows = inquiry.play, []
    for (state, action), player in zip(play.policy.items(), play.policy.players()):
        is_both = isinstance(player, tuple)
        value = entry(play, state)
        if isinstance(value, tuple) and isinstance(player, int):
            value = value[player]
        text = action_text(action) if is_both or isinstance(action, dict) else action
        rows.append((state, "both" if is_both else player, text, value))
    return output.as_csv(["state", "player", "action", "value"], rows)
