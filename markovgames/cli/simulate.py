"""`markovgames simulate`."""

import contextlib
import math
from collections.abc import Hashable, Iterator, Mapping

import click
import numpy as np

from markovgames.chains.chain import Chain
from markovgames.chains.models import Model, default_start, is_rules, starts_in
from markovgames.cli import output
from markovgames.cli.keywords import keyword_options
from markovgames.cli.models import model_command
from markovgames.cli.options import COUNT, json_option
from markovgames.cli.subject import Subject, inquire
from markovgames.errors import LimitError, OpenChoiceError
from markovgames.questions.asking.inquiry import PLAY_KEYWORDS, Inquiry, Keywords
from markovgames.questions.endings import WINNER
from markovgames.questions.simulation.simulate import simulate, worth_exploring
from markovgames.questions.simulation.summary import Simulation
from markovgames.reports import wording
from markovgames.reports.histogram import Listed
from markovgames.reports.outcomes import is_an_amount, value_label
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.steps import CHANCE

SHOWN_ENDINGS = 12
DIGITS = 6
FIRST_MOVES = 10
Counts = Mapping[str, Mapping[Hashable, int]]  # of games, by measure and value


@click.command("simulate")
@click.option("--games", type=COUNT, default=10_000, show_default=True, help="How many to play.")
@click.option("--seed", type=COUNT, help="Repeat the games of an earlier run.")
@click.option("--max-steps", type=COUNT, default=100_000, show_default=True, help="For a game.")
@click.option("--sample", is_flag=True, help="Print one game, move by move, instead.")
@keyword_options("avoid", "minimize", "maximize", "policy")
@json_option
@model_command
def command(
    model: Chain | Game,
    games: int,
    seed: int | None,
    max_steps: int,
    sample: bool,
    as_json: bool,
    options: Keywords,
) -> None:
    """Play the game many times, with random rolls.

    Choices are made best, unless --policy says otherwise. A game that is too large to explore is
    played straight from its rules; if it has choices, that takes --policy random.

    \b
      markovgames simulate zoj3329 n=30 --seed 1 --sample
      markovgames simulate ur pieces=7 --policy random --games 100
    """
    games = 1 if sample else games
    played = _play(model, options, games, seed, max_steps)
    # A measure such as the winner may mean nothing in the middle of a game.
    measures = played.measures if all(map(Inquiry.of(model, {}).is_ending, played.endings)) else {}
    if sample:
        _print_sample(played, as_json)
    elif as_json:
        output.print_json(_record(played, measures))
    else:
        output.table(_rows(played, measures))


def _play(
    model: Chain | Game, options: Keywords, games: int, seed: int | None, max_steps: int
) -> Simulation:
    def play(inquiry: Inquiry, on: Model, policy: str | None = None) -> Simulation:
        where = {name: inquiry.keywords.get(name) for name in ("start", "target", "avoid")}
        return simulate(on, games=games, seed=seed, max_steps=max_steps, policy=policy, **where)

    policy = options.get("policy")
    if policy == "random" or not (options.keys() & PLAY_KEYWORDS or _soon_has_a_choice(model)):
        inquiry = Subject(model, options, most_stored=worth_exploring(games)).inquiry
        with contextlib.suppress(OpenChoiceError):  # there are choices, to be made best
            return play(inquiry, inquiry.explored if inquiry.is_explored else model, policy)
    try:
        inquiry = inquire(model, options, "optimal_play")
        played = inquiry.played
    except LimitError as refusal:
        hint = "best play needs every state, but --policy random does not"
        raise LimitError(f"{refusal}\n{hint}") from None
    return play(inquiry, played)


def _soon_has_a_choice(model: Chain | Game) -> bool:
    """Along one line of play. Knowing it spares exploring once for chance, then for best play."""
    if not isinstance(model, Game) or not is_rules(model):
        return False
    reader, state = GameReader(model), starts_in(default_start(model))[0]
    for _ in range(FIRST_MOVES):
        if state is None or (level := reader.level(state)) is None:
            break
        if level.player != CHANCE:
            return True
        state = next(iter(reader.successors(state)), None)
    return False


def _print_sample(played: Simulation, as_json: bool) -> None:
    moments = played.sample_game()
    chosen = any(each.player is not None for each in moments)
    if as_json:
        actions = {"actions": [each.action for each in moments]} if chosen else {}
        output.print_json({"seed": played.seed, "moves": moments} | actions)
        return
    header = ["time", "state", "player", "action"][: 4 if chosen else 2]
    rows = []
    for each in moments:
        row = [wording.number(each[0], DIGITS * 2), wording.full_label(each[1]), "", ""]
        if each.player is not None:
            row[2:] = str(each.player), wording.plain_label(each.action)
        rows.append(row[: len(header)])
    output.table(rows, header)
    cut = f"; cut off after {played.max_steps:,} moves" if len(moments) > played.max_steps else ""
    click.echo(f"\nseed {played.seed}{cut}")


def _record(played: Simulation, measures: Counts) -> dict[str, object]:
    names = ("games", "seed", "mean", "unfinished", "cut_off")
    record = {name: getattr(played, name) for name in names}
    record |= {
        "confidence_interval": played.confidence_interval(),
        "endings": output.by_name(played.endings),
    }
    if measures:
        record["measures"] = {name: output.by_name(counts) for name, counts in measures.items()}
    if played.rewards:
        record["mean_rewards"] = {
            name: math.nan if _is_incomplete(played) else float(totals.mean())
            for name, totals in played.rewards.items()
        }
    return record


def _rows(played: Simulation, measures: Counts) -> Iterator[tuple[str, str]]:
    how = "" if played.explored else ", played straight from the rules"
    yield "games", f"{played.games:,} (seed {played.seed}){how}"
    yield from _length(played)
    for name, totals in played.rewards.items() if not _is_incomplete(played) else ():
        values, counts = np.unique(totals, return_counts=True)
        yield from _summary(name, dict(zip(values.tolist(), counts.tolist())))
    for name, games in measures.items():
        if name != WINNER and is_an_amount(games) and not _is_incomplete(played):
            yield from _summary(name, games)
        else:
            labels = [f"{wording.words(name)}: {value_label(name, value)}" for value in games]
            yield from _commonest(labels, games, f"{wording.words(name)}: others", played.games)
    if not measures:
        labels = [f"ended in {wording.full_label(state)}" for state in played.endings]
        yield from _commonest(labels, played.endings, "ended elsewhere", played.games)


def _length(played: Simulation) -> Iterator[tuple[str, str]]:
    elsewhere = sum(played.endings.values()) - len(played.times)
    trapped = played.unfinished - elsewhere - played.cut_off
    reasons = {
        "stopped elsewhere": elsewhere,
        "trapped": trapped,
        f"cut off after {played.max_steps:,} moves": played.cut_off,
    }
    if not played.unfinished:
        yield "mean length", _number(played.mean)
        yield "95% interval", " to ".join(map(_number, played.confidence_interval()))
    elif math.isnan(played.mean):
        yield "mean length", "unknown, as the longest games were cut off; raise --max-steps"
    else:
        yield "mean length", "infinite, as some games never get there"
        if len(played.times) and not played.cut_off:
            yield "of those that do", _number(played.times.mean())
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    yield "unfinished", f"{played.unfinished:,} ({why or f'limit {played.max_steps:,} moves'})"


def _is_incomplete(played: Simulation) -> bool:
    """Whether some games never stopped, so that averages over the others would be biased."""
    return sum(played.endings.values()) < played.games


def _summary(name: str, counts: Mapping[Hashable, int]) -> Iterator[tuple[str, str]]:
    values, name = Listed(counts), wording.words(name)
    yield f"{name}: mean", _number(values.mean())
    yield f"{name}: median", _number(values.ppf(0.5))
    yield f"{name}: 95th percentile", _number(values.ppf(0.95))


def _commonest(
    labels: list[str], counts: Mapping[Hashable, int], rest: str, games: int
) -> list[tuple[str, str]]:
    rows = sorted(zip(labels, counts.values()), key=lambda row: -row[1])
    if others := rows[SHOWN_ENDINGS:]:
        rows[SHOWN_ENDINGS:] = [(rest, sum(count for _, count in others))]
    return [(name, f"{count:,} ({wording.plain_chance(count / games)})") for name, count in rows]


def _number(value: object) -> str:
    return wording.number(value, DIGITS)
