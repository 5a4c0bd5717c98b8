"""`markovgames strategy`."""

from collections.abc import Sequence

import click

from markovgames import files
from markovgames.chains.chain import Chain, State
from markovgames.cli import output
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import force_option, json_option
from markovgames.cli.plot import draw_policy
from markovgames.cli.subject import Subject
from markovgames.cli.typed_states import read_state
from markovgames.questions.asking.inquiry import Inquiry, Keywords
from markovgames.questions.play.optimal import Play
from markovgames.reports import wording
from markovgames.reports.best_play import value_of_play, with_policy
from markovgames.reports.by_state import entry
from markovgames.reports.policy import Rules, action_text
from markovgames.reports.text import MAIN_DIGITS, OTHER_DIGITS
from markovgames.reports.wording import full_label, plain_label
from markovgames.rules.game import Game
from markovgames.rules.states import After

SHOWN_LINES = 40


@click.command("strategy", short_help="Say how to play best, everywhere or in one state.")
@keyword_options(
    "minimize", "maximize", "policy", "avoid", "horizon", "discount", "exact", "modulus"
)
@click.option("--state", metavar="STATE", help="Advise on this state: what each action is worth.")
@click.option("--roll", "rolls", multiple=True, help="The roll that --state has just had.")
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
    """
    if rolls and state is None:
        raise click.UsageError("--roll needs --state")
    if csv_path not in (None, "-"):
        output.require_writable(str(csv_path), force)
    picture = output.Picture(plot_path, force) if plot_path else None
    subject = Subject(model, options, "optimal_play")
    inquiry = subject.inquiry
    play = inquiry.play
    if picture:
        picture.save(draw_policy(inquiry))
    if csv_path == "-":
        click.echo(_as_csv(inquiry), nl=False)
        return
    if csv_path:
        with files.atomically(csv_path, force) as temporary:
            temporary.write_text(_as_csv(inquiry), encoding="utf-8", newline="")
    if state is not None:
        _advise(inquiry, _decision(subject.state(state), rolls), as_json)
    elif as_json:
        output.print_json(play_record(inquiry))
    elif csv_path or picture or not len(play.policy):
        output.report([value_of_play(inquiry)])
    else:
        rules = Rules(play, timed="horizon" in inquiry.keywords)
        most = None if everything else SHOWN_LINES
        output.report([with_policy(value_of_play(inquiry), rules, most)])


def play_record(inquiry: Inquiry) -> dict[str, object]:
    """Best play for JSON."""
    play = inquiry.play
    chosen = dict(play.policy.items())
    policy = dict(zip(output.keys(list(chosen)), chosen.values()))
    if inquiry.is_equilibrium:
        record = {"values": play.values, "regret": play.regret, "error_bound": play.error_bound}
        return record | {"policy": policy}
    result = inquiry.value_of_play
    record = {"value": result.value, "error_bound": result.error_bound, "solver": result.solver}
    return record | {"objective": play.objective, "policy": policy}


def _as_csv(inquiry: Inquiry) -> str:
    """In an equilibrium, a state's value is that of the player who chooses in it."""
    play, rows = inquiry.play, []
    for (state, action), player in zip(play.policy.items(), play.policy.players()):
        value = play[state][player] if inquiry.is_equilibrium else entry(play, state)
        rows.append(
            (state, player, action_text(action) if isinstance(action, dict) else action, value)
        )
    return output.as_csv(["state", "player", "action", "value"], rows)


def _decision(state: State, rolls: Sequence[str]) -> State:
    for roll in rolls:
        state = After(state, read_state(roll))
    return state


def _advise(inquiry: Inquiry, state: State, as_json: bool) -> None:
    """On the choice in a state or, if a roll comes first, on the choice after each roll."""
    play, horizon = inquiry.play, inquiry.keywords.get("horizon")

    def key(state: State) -> State:
        return state if horizon is None else (state, horizon)

    afters = [] if key(state) in play.policy else _after_each_roll(inquiry, state)
    actions = {each.roll: play.policy[key(each)] for each in afters if key(each) in play.policy}
    if not actions:
        _print_worths(inquiry, key(state), as_json)
    elif as_json:
        by_roll = dict(zip(output.keys(list(actions)), actions.values()))
        output.print_json({"state": state, "value": play[key(state)], "action_by_roll": by_roll})
    else:
        click.echo(f"In {full_label(state)}, the choice comes after a roll.\n")
        output.table(
            ((plain_label(k), action_text(v)) for k, v in actions.items()), ("roll", "action")
        )
        click.echo("\n--roll says what each action is worth after one of them.")


def _after_each_roll(inquiry: Inquiry, state: State) -> list[After]:
    chain = inquiry.chain
    first, last = chain.state_indptr[chain.index(state) :][:2]
    following = map(chain.states.__getitem__, chain.indices[first:last].tolist())
    return [each for each in following if isinstance(each, After) and each.state == state]


def _print_worths(inquiry: Inquiry, state: State, as_json: bool) -> None:
    play = inquiry.play
    values, best = play.action_values(state), play.policy[state]
    if as_json:
        worth = dict(zip(output.keys(list(values)), values.values()))
        output.print_json({"state": state, "action": best, "value": play[state], "actions": worth})
        return
    mixed = isinstance(best, dict)
    verb = "chooses" if mixed else "should choose"
    where = full_label(state)
    if "horizon" in inquiry.keywords:
        where = f"{full_label(state[0])} with {wording.number(state[1])} to go"
    click.echo(f"In {where}, player {play.player(state)} {verb} {action_text(best)}.\n")
    bound = play.worst_error_bound if isinstance(play, Play) else play.error_bound
    digits = wording.supported_digits(bound if bound < 1 else None, MAIN_DIGITS)
    rows = [
        [plain_label(action), wording.number(value, digits)] for action, value in values.items()
    ]
    header = ["action", f"value ({'own payoff' if inquiry.is_equilibrium else play.objective})"]
    if mixed or "modulus" in inquiry.keywords:  # no action is the best, or values have no order
        output.table(rows, header)
        return
    costs = {k: 0 if v == values[best] else abs(v - values[best]) for k, v in values.items()}
    for row, (action, cost) in zip(rows, costs.items()):
        row.append("best" if action == best else wording.number(cost, OTHER_DIGITS))
    output.table(rows, [*header, "cost of choosing it"])
    if any(cost == 0 and action != best for action, cost in costs.items()):
        click.echo(
            "\nThe cost is of choosing an action once. Repeating a free one may stall the game."
        )
