"""The sections on a game without choices, or with its choices made: its length and rewards."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.distributions.distribution import Distribution
from markovgames.questions.distributions.finishing import CLOSE
from markovgames.reports import wording
from markovgames.reports.data import Fact, Headline, Histogram, Section
from markovgames.reports.effort import Effort
from markovgames.reports.histogram import Listed, histogram, rough_quantile

MOST_REWARDS = 6


def attempted(name: str, effort: Effort, compute: Callable[[], Fact]) -> Fact:
    """A fact that may turn out slow, or have no answer."""
    return replace(effort.attempt(compute), name=name)


def attempted_answer(
    name: str, inquiry: Inquiry, effort: Effort, question: str, **changes: object
) -> Fact:
    return attempted(name, effort, lambda: Fact.of(name, inquiry.ask(question, **changes)))


def time_unit(inquiry: Inquiry) -> str:
    """What the length counts."""
    if inquiry.is_explored:
        chain = inquiry.chain
        timed = chain.duration is not None and not np.isin(chain.duration.floats, (0, 1)).all()
        if chain.continuous or timed:
            return "time units"
    return "turns" if inquiry.noun == "game" else "steps"


def amount(fact: Fact, unit: str) -> str:
    return f"{fact.figure} {unit.removesuffix('s') if fact.figure == '1' else unit}"


def time_limit(inquiry: Inquiry) -> list[str]:
    """Such as "within 20 turns", if there is a horizon."""
    if "horizon" not in inquiry.keywords:
        return []
    return [f"within {amount(Fact('', inquiry.keywords['horizon']), time_unit(inquiry))}"]


def limits(inquiry: Inquiry) -> list[str]:
    """Words for the horizon and the discount, which change what a total means."""
    return [*time_limit(inquiry), *["with the discount"] * ("discount" in inquiry.keywords)]


def length(
    inquiry: Inquiry, mean: Fact, effort: Effort, detailed: bool, **changes: object
) -> Section:
    """How long play lasts, with its spread if `detailed`. `changes` are to the keywords."""
    unit, game, keywords = time_unit(inquiry), inquiry.noun, {**inquiry.keywords, **changes}
    lead = "Reaching the target takes" if "target" in keywords else f"A {game} lasts"
    condition = "if it has the given ending" if "given" in inquiry.keywords else "if it gets there"
    after = f"on average, {condition}" if "given" in keywords else "on average"
    headline = None if mean.missing else Headline(lead, amount(mean, unit), after)
    mean = replace(mean, meaning=f"the average over many {game}s, in {unit}")
    section = Section("How long it lasts", headline, facts=[mean])
    if not detailed:
        return section
    lengths = inquiry.ask("time_distribution", exact=None, **changes)  # only a mean is a fraction
    std, *quantiles = spread(
        lengths, effort, mean.error_bound or None, f"of {game}s take no longer"
    )
    if std.value == 0:
        always = headline and headline._replace(after=after.replace("on average", "every time"))
        return replace(section, headline=always, facts=[] if effort.for_page else [mean, std])
    shortest = attempted(
        "shortest", effort, lambda: Fact("", lengths.shortest(), f"no {game} can be shorter")
    )
    shortest_if_any = [] if inquiry.chain.continuous else [shortest]
    facts = _without_repeated_reasons([mean, std, *shortest_if_any, *quantiles])
    return replace(section, facts=facts, histogram=bars_of(lengths, f"length in {unit}", effort))


def spread(
    distribution: Distribution | Listed, effort: Effort, error_bound: float | None, at_most: str
) -> list[Fact]:
    """The standard deviation, the median and the 95th percentile. `at_most` ends a sentence that
    begins with a share, such as "half"."""

    def deviation() -> Fact:
        meaning = "the typical distance from the average"
        return Fact("", distribution.std(), meaning, error_bound=error_bound)

    def quantile(level: float, meaning: str) -> Fact:
        value, is_rough = rough_quantile(distribution, level)
        return Fact("", value, meaning, error_bound=1 / CLOSE if is_rough else error_bound)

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


def bars_of(distribution: Distribution | Listed, axis: str, effort: Effort) -> Histogram | None:
    if not effort.for_page:
        return None
    bars = effort.attempt(lambda: histogram(distribution, axis, effort.bars))
    return bars if isinstance(bars, Histogram) and len(bars.chances) > 1 else None


def rewards(inquiry: Inquiry, effort: Effort, detailed: bool) -> Iterator[Section]:
    """The total of the reward that was asked for, or else of each that the model has."""
    if "reward" in inquiry.keywords:
        name = inquiry.keywords["reward"]
        mean = Fact.of(f"expected {wording.words(name)}", inquiry.ask("expected_reward"))
        yield _reward(inquiry, name, mean, effort, detailed)
    elif detailed:
        for name in [*{**inquiry.chain.rewards, **inquiry.chain.state_rewards}][:MOST_REWARDS]:
            mean = attempted_answer(
                f"expected {wording.words(name)}", inquiry, effort, "expected_reward", reward=name
            )
            yield _reward(inquiry, name, mean, effort, detailed)


def _reward(inquiry: Inquiry, name: str, mean: Fact, effort: Effort, detailed: bool) -> Section:
    words = wording.words(name)
    limited = limits(inquiry)
    meaning = ", ".join([f"the average total of a {inquiry.noun}", *limited])
    mean = replace(mean, meaning=meaning)
    section = Section(f"Total {words}", facts=[mean], prefix=f"{words}: ")
    if mean.missing or mean.value in (math.inf, -math.inf):
        return section
    headline = Headline(f"Total {words}", mean.figure, ", ".join(["on average", *limited]))
    section = replace(section, headline=headline)
    if limited or not detailed:
        return section
    totals = effort.attempt(lambda: inquiry.ask("reward_distribution", reward=name, exact=None))
    if isinstance(totals, Fact):
        return replace(section, facts=[mean, replace(totals, name="distribution")])
    facts = [
        mean,
        *spread(totals, effort, mean.error_bound or None, f"of {inquiry.noun}s come to no more"),
    ]
    bars = bars_of(totals, f"total {words}", effort)
    return replace(section, facts=_without_repeated_reasons(facts), histogram=bars)
