"""The sections on a game without choices, or with its choices made: its length and rewards."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.distributions.distribution import Distribution
from markovgames.reports import phrases, wording
from markovgames.reports.curve import curve
from markovgames.reports.data import Chart, Fact, Headline, Section
from markovgames.reports.effort import Effort
from markovgames.reports.histogram import Listed

MOST_REWARDS = 6


def attempted(name: str, effort: Effort, compute: Callable[[], Fact]) -> Fact:
    """A fact that may turn out slow, or have no answer."""
    return replace(effort.attempt(compute), name=name)


def attempted_answer(
    name: str, inquiry: Inquiry, effort: Effort, question: str, **changes: object
) -> Fact:
    return attempted(name, effort, lambda: Fact.of(name, inquiry.number(question, **changes)))


def length(
    inquiry: Inquiry, mean: Fact, effort: Effort, detailed: bool, **changes: object
) -> Section:
    """How long play lasts, with its spread if `detailed`. `changes` are to the keywords."""
    unit, game = phrases.time_unit(inquiry), phrases.noun(inquiry)
    keywords = {**inquiry.keywords, **changes}
    lead = "Reaching the target takes" if "target" in keywords else f"A {game} lasts"
    condition = "if it has the given ending" if "given" in inquiry.keywords else "if it gets there"
    after = f"on average, {condition}" if "given" in keywords else "on average"
    headline = None
    if not mean.missing:
        headline = Headline(lead, phrases.duration(mean, inquiry), after, mean)
    mean = replace(mean, meaning=f"the average over many {game}s, in {unit}")
    section = Section("How long it lasts", headline, facts=[mean])
    if not detailed:
        return section
    lengths = inquiry.distribution("time_distribution", exact=None, **changes)  # in floats
    at_most = f"of {game}s take no longer"
    std, *quantiles = spread(lengths, effort, mean.error_bound or None, at_most)
    # Where play may miss its target, the chance of getting there in time is asked of all games.
    question = () if "given" in changes else phrases.within_question(inquiry)
    section = with_chart(section, lengths, effort, f"length in {unit}", question)
    if std.value == 0:
        always = headline and headline._replace(after=after.replace("on average", "every time"))
        return replace(section, headline=always, facts=[] if effort.for_page else [mean, std])
    shortest = attempted(
        "shortest", effort, lambda: Fact("", lengths.shortest(), f"no {game} can be shorter")
    )
    shortest_if_any = [] if inquiry.outline.continuous else [shortest]
    facts = _without_repeated_reasons([mean, std, *shortest_if_any, *quantiles])
    return replace(section, facts=facts)


def spread(
    distribution: Distribution | Listed, effort: Effort, error_bound: float | None, at_most: str
) -> list[Fact]:
    """The standard deviation, the median and the 95th percentile. `at_most` ends a sentence that
    begins with a share, such as "half"."""

    def deviation() -> Fact:
        meaning = "the typical distance from the average"
        return Fact("", distribution.std(), meaning, error_bound=error_bound)

    def quantile(level: float, meaning: str) -> Fact:
        value, bound, _ = distribution.quantile(level)
        return Fact("", value, meaning, error_bound=bound or error_bound)

    return [
        attempted("standard deviation", effort, deviation),
        attempted("median", effort, partial(quantile, 0.5, f"half {at_most}")),
        attempted("95th percentile", effort, partial(quantile, 0.95, f"95% {at_most}")),
    ]


def _without_repeated_reasons(facts: Sequence[Fact]) -> list[Fact]:
    reasons = [fact.missing for fact in facts]
    return [
        replace(fact, missing="none, for the same reason")
        if fact.missing.startswith("none") and fact.missing in reasons[:i]
        else fact
        for i, fact in enumerate(facts)
    ]


def with_chart(
    section: Section,
    distribution: Distribution | Listed,
    effort: Effort,
    axis: str,
    question: Sequence[str] = (),
) -> Section:
    """On a page, the section with a chart of the distribution, or with why it has none."""
    if not effort.for_page:
        return section

    def compute() -> Chart:
        mean = wording.as_float(distribution.mean())
        return Chart(curve(distribution, effort.curve_entries), axis, mean, question)

    if isinstance(chart := effort.attempt(compute), Fact):
        return section.noting(f"The chart: {chart.missing}.")
    return replace(section, chart=chart)


def rewards(inquiry: Inquiry, effort: Effort, detailed: bool) -> Iterator[Section]:
    """The total of the reward that was asked for, or else of each that the model has."""
    asked = inquiry.keywords.get("reward")
    if not (asked or detailed or effort.aim):  # the rules may be too large to explore
        return
    for name in [asked] if asked else inquiry.rewards[:MOST_REWARDS]:
        if name == effort.aim:
            with effort.for_aim() as more:
                section = _reward(inquiry, name, more, detailed=True)
            yield section
        elif asked or detailed:
            yield _reward(inquiry, name, effort, detailed)


def rates(inquiry: Inquiry, effort: Effort) -> Iterator[Section]:
    """For play that never ends, what it earns of each reward in a unit of time."""
    names = [inquiry.keywords["reward"]] if "reward" in inquiry.keywords else inquiry.rewards
    for name in names[:MOST_REWARDS]:
        words = phrases.rate(name, inquiry)
        rate = attempted_answer(words, inquiry, effort, "long_run_reward", reward=name)
        title = wording.capital(words)
        if rate.missing or not effort.for_page:
            yield Section(title, facts=[rate])
        else:
            yield Section(title, Headline.of(title, rate, "in the long run"))


def reward_title(name: str) -> str:
    return f"Total {wording.words(name)}"


def _reward(inquiry: Inquiry, name: str, effort: Effort, detailed: bool) -> Section:
    words = wording.words(name)
    expected = f"expected {words}"
    if "reward" in inquiry.keywords:  # a main answer, whose failure is an error
        mean = Fact.of(expected, inquiry.number("expected_reward"))
    else:
        mean = attempted_answer(expected, inquiry, effort, "expected_reward", reward=name)
    limited = phrases.limits(inquiry)
    meaning = ", ".join([f"the average total of a {phrases.noun(inquiry)}", *limited])
    mean = replace(mean, meaning=meaning)
    section = Section(reward_title(name), facts=[mean], prefix=f"{words}: ")
    if mean.missing or mean.value in (math.inf, -math.inf):
        return section
    headline = Headline.of(section.title, mean, ", ".join(["on average", *limited]))
    section = replace(section, headline=headline)
    if limited or not detailed:
        return section
    totals = effort.attempt(
        lambda: inquiry.distribution("reward_distribution", reward=name, exact=None)
    )
    if isinstance(totals, Fact):
        return replace(section, facts=[mean, replace(totals, name="distribution")])
    at_most = f"of {phrases.noun(inquiry)}s come to no more"
    facts = [mean, *spread(totals, effort, mean.error_bound or None, at_most)]
    section = replace(section, facts=_without_repeated_reasons(facts))
    question = "Chance of a total of", "or less"
    return with_chart(section, totals, effort, f"total {words}", question)
