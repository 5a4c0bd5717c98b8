"""Answers from every state, for a model that has no start."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from markovgames.chains.chain import State
from markovgames.errors import FloatRangeError, MarkovGamesError
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.reports import wording
from markovgames.reports.data import Section, Table
from markovgames.reports.effort import Effort
from markovgames.reports.policy import action_text
from markovgames.reports.sections import time_unit
from markovgames.reports.text import MAIN_DIGITS

MOST_ROWS, MOST_ENDINGS = 200, 6  # on a page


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


def main_columns(inquiry: Inquiry) -> dict[str, Any]:
    """What `solve` gives for each state, under the names that its JSON and CSV use."""
    if inquiry.has_choices:
        play, horizon = inquiry.play, inquiry.keywords.get("horizon")
        actions = {
            "action": play.policy if horizon is None else _FirstActions(play.policy, horizon)
        }
        if not inquiry.is_equilibrium:
            return {"value": play} | actions
        seats = range(len(play[play.states[0]]))
        return {**{f"value_{seat}": _Seat(play, seat) for seat in seats}, **actions}
    asked = ["expected_time", *["expected_reward"] * ("reward" in inquiry.keywords)]
    return {name: inquiry.ask(name) for name in asked}


def entry(column: Any, state: State) -> object:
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
        return listing(columns)
    endings = [] if "target" in inquiry.keywords else inquiry.chain.terminal.nonzero()[0].tolist()
    chances = {
        f"ends in {wording.label(state)}": inquiry.ask("hitting_probability", target=[state])
        for state in map(inquiry.chain.states.__getitem__, endings)
        if 1 < len(endings) <= MOST_ENDINGS
    }
    if "target" in inquiry.keywords:
        chances = {"reaches the target": inquiry.ask("hitting_probability")}
    rows = [
        [
            wording.label(state),
            *(_plain(entry(column, state), name) for name, column in columns.items()),
            *(wording.plain_chance(entry(column, state)) for column in chances.values()),
        ]
        for state in islice(inquiry.chain.states, MOST_ROWS)
    ]
    note = "No starting state was given. With one (--start), the report has charts too."
    if len(inquiry.chain) > MOST_ROWS:
        note = f"These are the first {MOST_ROWS} of {len(inquiry.chain):,} states. {note}"
    plain = {"expected_time": f"average length in {time_unit(inquiry)}", "action": "best choice"}
    header = ["from state", *(plain.get(name, wording.words(name)) for name in columns), *chances]
    return Section("From each state", table=Table(header, rows), note=note)


def listing(columns: Mapping[str, Any]) -> Section:
    """Every state of the first column's result, with the digits that the bounds support."""
    results = [each for name, each in columns.items() if name != "action"]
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


def _plain(value: object, column: str) -> str:
    if value is None:
        return ""
    return action_text(value) if column == "action" else wording.plain_number(value)
