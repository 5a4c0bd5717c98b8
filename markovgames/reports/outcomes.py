"""The sections on where play ends or, if it never does, where it spends its time."""

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.by_state import ByState
from markovgames.questions.endings import WINNER
from markovgames.reports import phrases, wording
from markovgames.reports.data import Fact, Headline, Section
from markovgames.reports.effort import Effort
from markovgames.reports.histogram import Listed
from markovgames.reports.seats import winner_by_payoff, winner_names
from markovgames.reports.sections import attempted, spread, with_chart
from markovgames.reports.worth import played_for, worth_of_play
from markovgames.rules.states import State

ENDINGS = "How it ends"
FEW_VALUES = 8  # a numeric measure with more values than this is summed up, not listed
MOST_TIED = 3  # that a headline names
BESIDE_A_CHART = 5  # how many of the likeliest states are listed where a chart shows them all


def endings(inquiry: Inquiry, effort: Effort, never: Fact | None = None) -> list[Section]:
    """How play ends, by each measure or else by state. `never` is the chance that it does not."""
    first, *others = _sections(inquiry, effort, long_run=False, is_whole=never is None)
    shares = [*first.shares, never] if never else first.shares
    if effort.for_page and first.title == ENDINGS and [each.value for each in shares] == [1]:
        lead = f"Every {phrases.noun(inquiry)} ends in the same state: {shares[0].name}."
        return [Section(ENDINGS, lead=lead), *others]
    return [replace(first, shares=shares), *others]


def long_run(inquiry: Inquiry, effort: Effort) -> list[Section]:
    """The shares of time, by each measure or else by state."""
    return _sections(inquiry, effort, long_run=True, is_whole=True)


def value_label(measure: str, value: Hashable) -> str:
    """A measure's value as people read it or, for the measure "state", a state."""
    if measure == WINNER and (value is None or type(value) is int):
        return "nobody" if value is None else f"player {value}"
    return wording.full_label(value) if measure == "state" else wording.plain_label(value)


def measures_in_order(inquiry: Inquiry) -> list[str]:
    """The names of the game's measures, with the winner first."""
    return sorted(inquiry.outline.measures, key=lambda name: name != WINNER)


def is_an_amount(values: Collection[Hashable]) -> bool:
    """Whether a measure's values are numbers, and so many that a summary says more than a list."""
    return len(values) > FEW_VALUES and all(wording.as_float(each) is not None for each in values)


def _sections(inquiry: Inquiry, effort: Effort, long_run: bool, is_whole: bool) -> list[Section]:
    question = "stationary_distribution" if long_run else "absorption_probabilities"
    named = [inquiry.keywords["by"]] if "by" in inquiry.keywords else measures_in_order(inquiry)
    if "by" not in inquiry.keywords and named and _stops_early(inquiry, effort):
        named = []  # a measure such as the winner may mean nothing in the middle of a game
    sections = []
    for by in named or [_stand_in_measure(inquiry, effort)]:
        chances = effort.attempt(partial(inquiry.mapping, question, by=by))
        if isinstance(chances, Fact):
            name = by if isinstance(by, str) else "long run" if long_run else "endings"
            title = wording.capital(wording.words(name))
            sections.append(Section(title, facts=[replace(chances, name=name)]))
        else:
            sections.append(_Outcomes(chances, inquiry, effort, long_run, is_whole).section())
    return sections


def _stand_in_measure(inquiry: Inquiry, effort: Effort) -> Callable[[State], int | None] | None:
    """A page tells who wins even if the game has no measure for it."""
    if not effort.for_page or inquiry.keywords.keys() & {"target", "avoid", "horizon"}:
        return None
    is_for_payoff = inquiry.has_choices and played_for(inquiry) == "payoff"
    if is_for_payoff and worth_of_play(inquiry).more_is_better:
        return winner_by_payoff(inquiry.outline)
    return None


def _stops_early(inquiry: Inquiry, effort: Effort) -> bool:
    """Whether the target, or a state to avoid, is no ending of the game."""
    if not inquiry.keywords.keys() & {"target", "avoid"}:
        return False
    stops = effort.attempt(partial(inquiry.mapping, "absorption_probabilities"))
    return not isinstance(stops, Fact) and not all(map(inquiry.is_ending, stops))


@dataclass
class _Outcomes:
    chances: ByState
    inquiry: Inquiry
    effort: Effort
    long_run: bool
    is_whole: bool  # whether the chances add up to 1, as they do unless play may go on for ever

    def section(self) -> Section:
        """The likeliest entries or, for a measure with many numeric values, a summary of them."""
        if self.chances.by == "state":
            title = "Where it spends its time" if self.long_run else ENDINGS
            prefix = "long-run share of " if self.long_run else "ends in "
        else:
            title = "Who wins" if self.name == WINNER else self._measure_title
            prefix = f"long-run {self.name}: " if self.long_run else f"{self.name}: "
        if self._is_an_amount():
            prefix = prefix if self.is_whole else f"if it ends, {prefix}"
            return replace(self._summary(), title=title, prefix=prefix)
        is_board = self._is_a_board()
        shares = self._shares(BESIDE_A_CHART if is_board else self.effort.listed)
        section = Section(title, self._headline(shares), self._lead, shares=shares, prefix=prefix)
        if not is_board:
            return section
        section = with_chart(section, self._listed(), self.effort, self.name)
        return replace(section, chart=section.chart and section.chart._replace(mean=None))

    @property
    def _lead(self) -> str:
        if self.chances.by != "state":
            return ""
        if self.long_run:
            return "The share of the time that play spends in each state, in the long run."
        return "The chance that play stops in each state."

    @property
    def name(self) -> str:
        return wording.words(self.chances.by)

    @property
    def _measure_title(self) -> str:
        when = "in the long run" if self.long_run else "at the end"
        return f"{wording.capital(self.name)} {when}"

    @property
    def _kind(self) -> str:
        """What one key is."""
        if self.chances.by != "state":
            return "value"
        return "state" if self.long_run else "ending"

    @property
    def _whole(self) -> str:
        return "of the time" if self.long_run else f"of {phrases.noun(self.inquiry)}s"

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

    def _is_a_board(self) -> bool:
        """Whether the keys are numbered states, too many to list, that a chart can show."""
        if len(self.possible) <= self.effort.listed or not self.effort.for_page:
            return False
        are_numbers = all(type(key) is int for key in self.possible)
        return are_numbers and self._has_plain_chances and self.is_whole

    def _listed(self) -> Listed:
        return Listed({key: self.chances[key] for key in self.possible})

    def _names(self, keys: list[Hashable]) -> dict[Hashable, str]:
        if self.chances.by == WINNER and self.effort.for_page:
            return winner_names(self.inquiry.outline, keys)
        return {key: value_label(self.chances.by, key) for key in keys}

    def _shares(self, most: float) -> list[Fact]:
        shown = self.possible[: int(min(len(self.possible), most))]
        names = self._names(shown)
        shares = [self._share(names[key], [key]) for key in shown]
        if hidden := self.possible[len(shown) :]:
            name = wording.count(len(hidden), f"other {self._kind}")
            shares.append(replace(self._share(name, hidden), is_rest=True))
        return shares

    def _share(self, name: str, keys: list[Hashable]) -> Fact:
        def compute() -> Fact:
            total = sum(self.chances[key] for key in keys)
            if isinstance(total, float):  # whatever the rounding, only a sole outcome is certain
                is_certain = self.is_whole and len(self.possible) == 1
                total = 1.0 if is_certain else min(total, math.nextafter(1, 0))
            return Fact("", total, is_chance=True, error_bound=self.chances.error_bound)

        return attempted(name, self.effort, compute)

    def _headline(self, shares: list[Fact]) -> Headline | None:
        """The likeliest entry, unless it is just one of many raw states."""
        by_state = self.chances.by == "state"
        if len(shares) < 2 or shares[0].missing or (by_state and len(self.possible) > FEW_VALUES):
            return None
        if not by_state and all(type(key) is bool for key in self.possible):
            yes = shares[self.possible.index(True)]
            return Headline.of(self._measure_title, yes, self._whole)
        kind, figure = self._kind if by_state else self.name, shares[0].figure
        tied = [each.name for each in shares if each.figure == figure and not each.is_rest]
        if len(tied) == 1:
            return Headline.of(f"Most likely {kind}: {tied[0]}", shares[0], self._whole)
        names = " or ".join(tied) if len(tied) <= MOST_TIED else f"any of {len(tied)}"
        return Headline.of(f"Most likely {kind}: {names}", shares[0], f"{self._whole} each")

    def _summary(self) -> Section:
        values = self._listed()
        largest = max(abs(values.values[0]), abs(values.values[-1]))
        absolute = 3 * self.chances.error_bound * largest  # as gains and losses may cancel
        bound = absolute and absolute / max(abs(float(values.mean())), absolute)
        mean = Fact("mean", values.mean(), "the average", error_bound=bound)
        at_most = "it is no more" if self.long_run else "end with no more"
        facts = spread(values, self.effort, self.chances.error_bound, f"{self._whole} {at_most}")
        after, lead = "on average", ""
        if not self.is_whole:
            after, lead = (
                "on average, if it ends",
                f"These figures are of the {phrases.noun(self.inquiry)}s that end.",
            )
        section = Section("", Headline.of(self._measure_title, mean, after), lead, [mean, *facts])
        return with_chart(section, values, self.effort, self.name, ("Chance of", "or less"))
