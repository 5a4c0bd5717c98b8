"""The course of play from the start: which of the sections apply, and which are affordable."""

import math
from dataclasses import replace

from markovgames.chains.chain import Chain
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.reports import outcomes, phrases, sections
from markovgames.reports.data import Fact, Headline, Section
from markovgames.reports.effort import EXACT_COST, Effort

NEVER_ENDS = Headline("Play", "never ends", "as no ending can be reached")


def endless(effort: Effort) -> Section:
    facts = [] if effort.for_page else [Fact("expected length", "inf  (play never ends)")]
    return Section("How long it lasts", NEVER_ENDS, facts=facts)


def course_of_play(inquiry: Inquiry, mean: Fact, effort: Effort) -> list[Section]:
    """The length, the endings and the rewards of play from the start."""
    brief = "modulus" in inquiry.keywords and effort.is_limited  # a contest wants the one number
    size = None if brief else effort.attempt(lambda: _moves(inquiry))
    if isinstance(size, int) and inquiry.is_exact and size * EXACT_COST > effort.moves:
        size = Fact("", missing=effort.excuse or "")
    if not isinstance(size, int):
        length = sections.length(inquiry, mean, effort, detailed=False)
        facts = [*length.facts, *([replace(size, name="spread, endings")] if size else [])]
        return [replace(length, facts=facts), *sections.rewards(inquiry, effort, detailed=False)]
    # Formulas and residues have no order, and so no quantiles.
    ordered = not inquiry.outline.formulas and "modulus" not in inquiry.keywords
    detailed = ordered and size <= effort.moves
    if mean.value == math.inf:
        return _may_not_end(inquiry, mean, effort, detailed)
    length = sections.length(inquiry, mean, effort, detailed)
    if ordered and not detailed:
        length = replace(length, facts=[*length.facts, Fact("spread", missing=effort.excuse or "")])
    never = None
    if "given" in inquiry.keywords:
        never = _never(inquiry, effort)
        note = (
            "Lengths and totals are of the games with the given ending; chances are of all games."
        )
        length = length.noting(note)
    if "horizon" in inquiry.keywords and inquiry.has_choices:
        length = length.noting("Play is cut off at the horizon.")
    endings = outcomes.endings(inquiry, effort, never)
    return [length, *endings, *sections.rewards(inquiry, effort, detailed)]


def _moves(inquiry: Inquiry) -> int:
    """Of the chain that distributions are found on. Play may be small where its game is not."""
    played = inquiry.explored if inquiry.is_stored else inquiry.played
    return len((played if isinstance(played, Chain) else inquiry.chain).indices)


def _may_not_end(inquiry: Inquiry, mean: Fact, effort: Effort, detailed: bool) -> list[Section]:
    """An infinite mean says little, so add the chance of getting there and how long that takes."""
    goal = phrases.goal(inquiry)
    reach = sections.attempted_answer(
        f"chance of {goal}", inquiry, effort, "hitting_probability", horizon=None
    )
    reach = replace(reach, is_chance=True)
    never = _never(inquiry, effort)
    rewards = [*sections.rewards(inquiry, effort, detailed and reach.value != 0)]
    if reach.value == 0 and not inquiry.keywords.keys() & {"target", "avoid"}:
        finite = [each for each in rewards if each.headline]  # as with a discount
        rates = sections.rates(inquiry, effort)
        return [endless(effort), *rates, *outcomes.long_run(inquiry, effort), *finite]
    mean = replace(mean, meaning=f"as not every {phrases.noun(inquiry)} gets there")
    headline = Headline.of(f"The chance of {goal} is", reach)
    facts = [mean, reach]
    found = [Section("Whether it gets there", None if reach.missing else headline, facts=facts)]
    if reach.value and detailed and effort.for_page:
        lengths = inquiry.distribution("time_distribution", exact=None)
        question = phrases.within_question(inquiry)
        found = [sections.with_chart(found[0], lengths, effort, "", question)]
    if reach.value:
        given = sections.attempted_answer(
            "expected length", inquiry, effort, "expected_time", given=_anywhere
        )
        length = sections.length(
            inquiry, replace(given, solver=""), effort, detailed, given=_anywhere
        )
        found.append(replace(length, title="How long it takes, if it does", prefix="if it does, "))
    return [*found, *outcomes.endings(inquiry, effort, never), *rewards]


def _anywhere(state: object) -> bool:
    return True


def _never(inquiry: Inquiry, effort: Effort) -> Fact | None:
    """The chance that play stops nowhere: not at the target, nor at any other ending."""

    def compute() -> Fact:
        stops = list(inquiry.mapping("absorption_probabilities", by=None))
        lengths = inquiry.distribution("time_distribution", target=stops, given=None, avoid=None)
        return Fact("", lengths.never, is_chance=True)

    never = sections.attempted("never ends", effort, compute)
    return None if never.value == 0 else replace(never, is_rest=True)


def within_horizon(inquiry: Inquiry) -> list[Section]:
    if "horizon" not in inquiry.keywords:
        return []
    chance = Fact("", inquiry.number("hitting_probability").value, is_chance=True)
    before = f"The chance of {phrases.goal(inquiry)} is"
    headline = Headline.of(before, chance, *phrases.time_limit(inquiry))
    return [Section("Within the horizon", headline)]
