"""Answers from every state, for a model that has no start."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Protocol

from markovgames.chains.chain import State
from markovgames.errors import FloatRangeError, MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.result import Result
from markovgames.questions.table import QUESTIONS
from markovgames.reports import phrases, wording
from markovgames.reports.advice import Adviser
from markovgames.reports.data import Section, Table
from markovgames.reports.effort import Effort
from markovgames.reports.policy import PolicyTable, action_text
from markovgames.reports.seats import seat_name
from markovgames.reports.text import MAIN_DIGITS
from markovgames.reports.worth import worth_of_play
from markovgames.rules.states import states_at

MOST_ROWS, MOST_ENDINGS = 200, 6  # on a page
_LIMITS = {"horizon", "discount", "given"}  # each of which only some questions heed


class Column(Protocol):
    """Anything that gives an entry for a state: a result, a policy, or one player's values."""

    def __getitem__(self, state: State, /) -> object: ...


@dataclass(frozen=True)
class _Seat:
    """One player's values in an equilibrium, read like a `Result`."""

    equilibrium: Equilibrium
    seat: int

    @property
    def states(self) -> Sequence[State]:
        return self.equilibrium.states

    @property
    def worst_error_bound(self) -> float:
        return self.equilibrium.error_bound

    def __getitem__(self, state: State) -> object:
        return self.equilibrium[state][self.seat]


@dataclass(frozen=True)
class _FirstActions:
    """A policy for a horizon, read with all of that time left."""

    policy: Mapping[State, Hashable]
    horizon: object

    def __getitem__(self, state: State) -> Hashable:
        return self.policy[state, self.horizon]


def main_columns(inquiry: Inquiry) -> dict[str, Column]:
    """What `solve` gives for each state, under the names that its JSON and CSV use."""
    if inquiry.has_choices:
        play, horizon = inquiry.play, inquiry.keywords.get("horizon")
        actions = play.policy if horizon is None else _FirstActions(play.policy, horizon)
        if not isinstance(play, Equilibrium):
            return {"value": play, "action": actions}
        seats = range(len(play[play.states[0]]))
        return {**{f"value_{seat}": _Seat(play, seat) for seat in seats}, "action": actions}
    asked = ["expected_time", *["expected_reward"] * ("reward" in inquiry.keywords)]
    return {name: inquiry.number(name) for name in asked}


def entry(column: Column, state: State) -> object:
    """One state's entry of a result or a policy: None if it has none."""
    try:
        return column[state]
    except FloatRangeError:
        return "outside the range of a float"
    except MarkovGamesError:
        return None


def from_each_state(inquiry: Inquiry, effort: Effort) -> Section:
    columns = main_columns(inquiry)
    if not effort.for_page:
        section = listing(columns)
        if not inquiry.keywords.keys() & _LIMITS:
            return section
        meanings = (f"{wording.words(name)}: {_heading(inquiry, name)}" for name in columns)
        return replace(section, note="\n".join([*meanings, section.note]))
    chances, states = _chances(inquiry), list(islice(inquiry.chain.states, MOST_ROWS))
    if "action" in columns:
        columns["action"] = _choices(inquiry, states)
    as_chance = inquiry.has_choices and worth_of_play(inquiry).is_chance
    rows = [
        [
            wording.bare_label(state),
            *(_plain(entry(each, state), as_chance) for each in columns.values()),
            *(_plain(entry(each, state), True) for each in chances.values()),
        ]
        for state in states
    ]
    note = "No starting state was given, so there are no charts."
    if len(inquiry.chain) > MOST_ROWS:
        note = f"These are the first {MOST_ROWS} of {len(inquiry.chain):,} states. {note}"
    header = ["from state", *(_heading(inquiry, name) for name in columns), *chances]
    return Section("From each state", table=Table(header, rows), note=note)


def _choices(inquiry: Inquiry, states: Sequence[State]) -> dict[State, str | None]:
    """In a reader's words. Where there is a horizon, all of it is left."""
    horizon = inquiry.keywords.get("horizon")
    positions = {state: state if horizon is None else (state, horizon) for state in states}
    positions = {state: each for state, each in positions.items() if each in inquiry.play.policy}
    choices: dict[State, str | None] = dict.fromkeys(states)
    if positions:
        adviser = Adviser(inquiry, PolicyTable.at(inquiry.play, list(positions.values())))
        choices |= {state: adviser.choice(number) for number, state in enumerate(positions)}
    return choices


def _chances(inquiry: Inquiry) -> dict[str, Result]:
    """By their headings, the chance of the target, or else of each of a few endings."""
    if inquiry.has_choices and "horizon" in inquiry.keywords:  # that play depends on the clock
        return {}
    counted = _what_counts(inquiry, "hitting_probability")
    if "target" in inquiry.keywords:
        return {f"chance of reaching the target{counted}": inquiry.number("hitting_probability")}
    endings = list(states_at(inquiry.chain.states, inquiry.chain.terminal.nonzero()[0]))
    chance = partial(inquiry.number, "hitting_probability")
    if 1 < len(endings) <= MOST_ENDINGS:
        names = (f"chance of ending in {wording.bare_label(state)}{counted}" for state in endings)
        return {name: chance(target=[state]) for name, state in zip(names, endings)}
    return {f"chance of ending{counted}": chance()} if "horizon" in inquiry.keywords else {}


def _heading(inquiry: Inquiry, column: str) -> str:
    """What one of the `main_columns` counts."""
    if column == "expected_time":
        return f"average length in {phrases.time_unit(inquiry)}{_what_counts(inquiry, column)}"
    if column == "expected_reward":
        reward = wording.words(inquiry.keywords["reward"])
        return f"average total {reward}{_what_counts(inquiry, column)}"
    if column == "action":
        choice = "choice" if "policy" in inquiry.keywords else "best choice"
        return choice + ", with all the time left" * ("horizon" in inquiry.keywords)
    whose = f" for the {seat_name(int(column.removeprefix('value_')))}" if "_" in column else ""
    return worth_of_play(inquiry).name + whose + _what_counts(inquiry, "optimal_play")


def _what_counts(inquiry: Inquiry, question: str) -> str:
    """Words for each limit that was given: that this question heeds it, or that it does not."""
    words = {
        "horizon": ("".join(phrases.time_limit(inquiry)), "with no time limit"),
        "discount": ("with the discount", "with no discount"),
        "given": ("if it has the given ending", f"over all {phrases.noun(inquiry)}s"),
    }
    return "".join(
        f", {heeded if name in QUESTIONS[question].takes else ignored}"
        for name, (heeded, ignored) in words.items()
        if name in inquiry.keywords
    )


def listing(columns: Mapping[str, Column]) -> Section:
    """Every state of the first column's result, with the digits that the bounds support."""
    results = [each for each in columns.values() if isinstance(each, Result | _Seat)]
    worst = max(each.worst_error_bound for each in results)
    digits = wording.supported_digits(worst if worst < math.inf else None, MAIN_DIGITS)

    def text(name: str, value: object) -> str:
        if value is None:
            return ""
        return action_text(value) if name == "action" else wording.number(value, digits)

    rows = [
        [wording.label(state), *(text(k, entry(column, state)) for k, column in columns.items())]
        for state in results[0].states
    ]
    note = f"relative error at most {wording.bound(worst)}; --start STATE gives a full report"
    return Section("", table=Table(["state", *map(wording.words, columns)], rows), note=note)


def _plain(value: object, as_chance: bool) -> str:
    if value is None:
        return "–"
    if isinstance(value, str):
        return value
    return wording.plain_chance(value) if as_chance else wording.plain_number(value)
