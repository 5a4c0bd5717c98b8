"""The sections on where play ends or, if it never does, where it spends its time."""

import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.by_state import ByState
from markovgames.questions.endings import WINNER
from markovgames.reports import wording
from markovgames.reports.data import Fact, Headline, Histogram, Section
from markovgames.reports.effort import Effort
from markovgames.reports.histogram import Listed
from markovgames.reports.sections import attempted, bars_of, spread

ENDINGS = "How it ends"
FEW_VALUES = 8  # a numeric measure with more values than this is summed up, not listed
MOST_TIED = 3  # that a headline names
BESIDE_A_CHART = 5  # how many of the likeliest states are listed where a chart shows them all


def endings(inquiry: Inquiry, effort: Effort, never: Fact | None = None) -> list[Section]:
    """How play ends, by each measure or else by state. `never` is the chance that it does not."""
    first, *others = _sections(inquiry, effort, long_run=False)
    shares = [*first.shares, never] if never else first.shares
    if len(shares) == 1 and isinstance(shares[0].value, float):
        shares = [replace(shares[0], value=1.0)]  # certain, whatever the rounding
    if effort.for_page and first.title == ENDINGS and [each.value for each in shares] == [1]:
        lead = f"Every {inquiry.noun} ends in the same state: {shares[0].name}."
        return [Section(ENDINGS, lead=lead), *others]
    return [replace(first, shares=shares), *others]


def long_run(inquiry: Inquiry, effort: Effort) -> list[Section]:
    """The shares of time, by each measure or else by state."""
    return _sections(inquiry, effort, long_run=True)


def value_label(measure: str, value: Hashable) -> str:
    """A measure's value as people read it or, for the measure "state", a state."""
    if measure == WINNER and (value is None or type(value) is int):
        return "nobody" if value is None else f"player {value}"
    return wording.full_label(value) if measure == "state" else wording.plain_label(value)


def measures_in_order(inquiry: Inquiry) -> list[str]:
    """The names of the game's measures, with the winner first."""
    return sorted(inquiry.chain.measures, key=lambda name: name != WINNER)


def is_an_amount(values: Collection[Hashable]) -> bool:
    """Whether a measure's values are numbers, and so many that a summary says more than a list."""
    return len(values) > FEW_VALUES and all(wording.as_float(each) is not None for each in values)


def _sections(inquiry: Inquiry, effort: Effort, long_run: bool) -> list[Section]:
    question = "stationary_distribution" if long_run else "absorption_probabilities"
    named = [inquiry.keywords["by"]] if "by" in inquiry.keywords else measures_in_order(inquiry)
    if "by" not in inquiry.keywords and named and _stops_early(inquiry, effort):
        named = []  # a measure such as the winner may mean nothing in the middle of a game
    sections = []
    for by in named or [None]:
        chances = effort.attempt(partial(inquiry.ask, question, by=by))
        if isinstance(chances, Fact):
            name = by if isinstance(by, str) else "long run" if long_run else "endings"
            sections.append(
                Section(wording.capital(wording.words(name)), facts=[replace(chances, name=name)])
            )
        else:
            sections.append(_Outcomes(chances, effort, long_run, inquiry.noun).section())
    return sections


def _stops_early(inquiry: Inquiry, effort: Effort) -> bool:
    """Whether the target, or a state to avoid, is no ending of the game."""
    if not inquiry.keywords.keys() & {"target", "avoid"}:
        return False
    stops = effort.attempt(partial(inquiry.ask, "absorption_probabilities"))
    return not isinstance(stops, Fact) and not all(map(inquiry.is_ending, stops))


@dataclass
class _Outcomes:
    chances: ByState
    effort: Effort
    long_run: bool
    noun: str

    def section(self) -> Section:
        """The likeliest entries or, for a measure with many numeric values, a summary of them."""
        if self.chances.by == "state":
            title = "Where it spends its time" if self.long_run else ENDINGS
            prefix = "long-run share of " if self.long_run else "ends in "
        else:
            title = "Who wins" if self.name == WINNER else self._measure_title
            prefix = f"long-run {self.name}: " if self.long_run else f"{self.name}: "
        if self._is_an_amount():
            prefix = prefix if self._is_whole else f"if it ends, {prefix}"
            return replace(self._summary(), title=title, prefix=prefix)
        chart = self._chart_of_states()
        shares = self._shares(BESIDE_A_CHART if chart else self.effort.listed)
        return Section(
            title, self._headline(shares), self._lead, shares=shares, prefix=prefix, histogram=chart
        )

    @property
    def _lead(self) -> str:
        if self.chances.by == "state" and self.long_run:
            return "The share of the time that play spends in each state, in the long run."
        if self.chances.by == "state":
            return "The chance that play stops in each state."
        has_seats = self.name == WINNER and any(type(key) is int for key in self.possible)
        return "Players are numbered from 0." if has_seats else ""

    @property
    def name(self) -> str:
        return wording.words(self.chances.by)

    @property
    def _measure_title(self) -> str:
        return (
            f"{wording.capital(self.name)} {'in the long run' if self.long_run else 'at the end'}"
        )

    @property
    def _kind(self) -> str:
        """What one key is."""
        if self.chances.by != "state":
            return "value"
        return "state" if self.long_run else "ending"

    @property
    def _whole(self) -> str:
        return "of the time" if self.long_run else f"of {self.noun}s"

    @cached_property
    def possible(self) -> list[Hashable]:
        """The keys that can happen, the likeliest first. Formulas have no order."""
        floats, keys = np.nan_to_num(self.chances.to_numpy(float), nan=-1), self.chances.states
        return [keys[i] for i in np.argsort(-floats, kind="stable").tolist() if floats[i] != 0]

    def _is_an_amount(self) -> bool:
        is_measured = self.chances.by not in ("state", WINNER)
        return is_measured and is_an_amount(self.possible) and self._has_plain_chances

    @property
    def _has_plain_chances(self) -> bool:
        """Whether they are neither residues nor formulas."""
        return isinstance(self.chances[self.possible[0]], float | Fraction)

    @property
    def _is_whole(self) -> bool:
        """Whether the chances add up to 1. Play may also go on for ever."""
        return math.isclose(self.chances.to_numpy(float).sum(), 1)

    def _chart_of_states(self) -> Histogram | None:
        """Numbered states that are too many to list, such as the squares of a board."""
        if len(self.possible) <= self.effort.listed or not self.effort.for_page:
            return None
        if any(type(key) is not int for key in self.possible) or not self._has_plain_chances:
            return None
        if not self._is_whole:
            return None
        chances = {key: self.chances[key] for key in self.possible}
        bars = bars_of(Listed(chances), self.name, self.effort)
        return bars and replace(bars, mean=None)

    def _shares(self, most: float) -> list[Fact]:
        shown = int(min(len(self.possible), most))
        shares = [
            self._share(value_label(self.chances.by, key), [key]) for key in self.possible[:shown]
        ]
        if hidden := self.possible[shown:]:
            name = wording.count(len(hidden), f"other {self._kind}")
            shares.append(replace(self._share(name, hidden), is_rest=True))
        return shares

    def _share(self, name: str, keys: list[Hashable]) -> Fact:
        def compute() -> Fact:
            total = sum(self.chances[key] for key in keys)
            return Fact("", total, is_chance=True, error_bound=self.chances.error_bound)

        return attempted(name, self.effort, compute)

    def _headline(self, shares: list[Fact]) -> Headline | None:
        """The likeliest entry, unless it is just one of many raw states."""
        by_state = self.chances.by == "state"
        if len(shares) < 2 or shares[0].missing or (by_state and len(self.possible) > FEW_VALUES):
            return None
        if not by_state and all(type(key) is bool for key in self.possible):
            yes = shares[self.possible.index(True)]
            return Headline(self._measure_title, yes.figure, self._whole)
        kind, figure = self._kind if by_state else self.name, shares[0].figure
        tied = [each.name for each in shares if each.figure == figure and not each.is_rest]
        if len(tied) == 1:
            return Headline(f"Most likely {kind}: {tied[0]}", figure, self._whole)
        names = " or ".join(tied) if len(tied) <= MOST_TIED else f"any of {len(tied)}"
        return Headline(f"Most likely {kind}: {names}", figure, f"{self._whole} each")

    def _summary(self) -> Section:
        values = Listed({key: self.chances[key] for key in self.possible})
        largest = max(abs(values.values[0]), abs(values.values[-1]))
        absolute = 3 * self.chances.error_bound * largest  # as gains and losses may cancel
        bound = absolute and absolute / max(abs(float(values.mean())), absolute)
        mean = Fact("mean", values.mean(), "the average", error_bound=bound)
        at_most = (
            "of the time it is no more" if self.long_run else f"{self._whole} end with no more"
        )
        lead = "" if self._is_whole else f"These figures are of the {self.noun}s that end."
        return Section(
            "",
            Headline(self._measure_title, mean.figure, "on average" + ", if it ends" * bool(lead)),
            lead,
            facts=[mean, *spread(values, self.effort, self.chances.error_bound, at_most)],
            histogram=bars_of(values, self.name, self.effort),
        )
