"""The section on a game's choices: what they are worth, and how to make them."""

from dataclasses import replace
from itertools import chain, islice

import numpy as np

from markovgames.chains.models import starts_in
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.endings import WINNER
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.reports import phrases, wording
from markovgames.reports.advice import Adviser
from markovgames.reports.data import Fact, Headline, Section
from markovgames.reports.effort import Effort
from markovgames.reports.fields import ROLL, levels, take_apart
from markovgames.reports.policy import PolicyTable
from markovgames.reports.seats import seat_name
from markovgames.reports.worth import played_for, worth_of_play
from markovgames.rules.states import State

SHOWN_LINES = 10  # of a policy, in the terminal
STATES_PER_RULE = 8  # a rule takes about as much of a page as this many states that share one
MOST_WORKED_OUT = 8_000  # positions of a policy that is not stored
LONG_RUN_COST = 40  # of a position's worths, each of which then takes a solve
ROUND_OFF = 1e-9  # a smaller regret is nothing to a reader of three digits
SHOWN_WHOLE = 25  # a page lists a policy of up to this many lines
AT_RANDOM = "Every choice is made at random."
NO_WORTHS = (
    "What each choice is worth is left out{}, as there are too many positions. "
    "Without worths, another choice may be just as good as the one that is shown."
)
OPENING = "The advice here is for the opening turn, as the whole game has too many positions."
TOO_LONG = "The policy is too long to print. `markovgames strategy --state` advises on one state."
MORE = "`markovgames strategy` prints it with --all, and advises on one state with --state."


def best_play(inquiry: Inquiry, effort: Effort) -> Section:
    """The value, and as much of the policy as the effort allows."""
    section = _in_plain_words(inquiry) if effort.for_page else value_of_play(inquiry)
    if inquiry.keywords.get("policy") == "random" or not inquiry.play.policy:
        return section
    table = _whole_policy(inquiry, effort)
    if not effort.for_page:
        return with_policy(section, table, SHOWN_LINES) if table else section.noting(TOO_LONG)
    if table and len(table.runs) * STATES_PER_RULE <= effort.advised_states:
        return _with_advice(section, inquiry, table, effort)
    if opening := _opening_turn(inquiry):
        return _with_opening_advice(section, inquiry, opening, effort)
    return section.noting("The advice is left out, as there are too many positions.")


def _whole_policy(inquiry: Inquiry, effort: Effort) -> PolicyTable | None:
    """Unless it is too long. That of a game which is not stored is worked out turn by turn."""
    policy, timed = inquiry.play.policy, "horizon" in inquiry.keywords
    if inquiry.is_stored or timed:
        return PolicyTable.of(policy, timed) if len(policy) <= effort.advised_states else None
    most = min(effort.advised_states, MOST_WORKED_OUT)
    everywhere = chain.from_iterable(map(policy.within, inquiry.outline.states))
    positions = list(islice(everywhere, int(most) + 1))
    return PolicyTable.at(inquiry.play, positions) if 0 < len(positions) <= most else None


def _opening_turn(inquiry: Inquiry) -> list[State]:
    """The positions within the first step, if there are several, with the likeliest to be asked
    about first: those that are no deeper in it than the first, and then those of low numbers."""
    starts = starts_in(inquiry.keywords.get("start", inquiry.outline.start))
    if "horizon" in inquiry.keywords or len(starts) != 1:
        return []
    positions = list(inquiry.play.policy.within(starts[0]))
    if len(positions) < 2:
        return []
    first_depth = len(levels(positions[0]))
    ranks = sum(field.codes for field in take_apart(positions) if field.name != ROLL)
    ranks = ranks * np.array([len(levels(each)) > first_depth for each in positions])
    return [positions[i] for i in np.argsort(ranks, kind="stable")]


def _with_advice(section: Section, inquiry: Inquiry, table: PolicyTable, effort: Effort) -> Section:
    adviser = Adviser(inquiry, table)

    def advised(valued: bool) -> Section:
        whole = adviser.table(valued) if len(table.runs) <= SHOWN_WHOLE else None
        return replace(section, advice=adviser.advice(len(table.positions) * valued), table=whole)

    cost = LONG_RUN_COST if inquiry.keywords.get("long_run") else 1
    is_small = len(table.positions) * cost <= effort.valued_states
    if is_small and isinstance(found := effort.attempt(lambda: advised(True)), Section):
        return found
    return advised(False).noting(NO_WORTHS.format(""))


def _with_opening_advice(
    section: Section, inquiry: Inquiry, positions: list[State], effort: Effort
) -> Section:
    table = PolicyTable.at(inquiry.play, positions[: effort.opening_states])
    table.hide_constant_fields()
    advice = Adviser(inquiry, table).advice(valued=effort.valued_states)
    advice = advice._replace(is_whole=len(positions) <= effort.opening_states)
    section = replace(section, lead=f"{section.lead} {OPENING}", advice=advice)
    is_valued = len(positions) <= effort.valued_states
    return section if is_valued else section.noting(NO_WORTHS.format(" late in the turn"))


def with_policy(section: Section, policy: PolicyTable, most: int | None) -> Section:
    """With at most this many lines of the policy."""
    note = ""
    if most is not None and len(policy.runs) > most:
        note = f"The whole policy covers {len(policy.positions):,} states with a choice.\n{MORE}"
    return replace(section, table=policy.table(most), note=note)


def value_of_play(inquiry: Inquiry) -> Section:
    """For the terminal, in the terms that rules and options use."""
    play, title = inquiry.play, _title(inquiry)
    if isinstance(play, Equilibrium):
        values = [replace(v, name=f"value for player {i}") for i, v in enumerate(_values(inquiry))]
        regret = f"at most {wording.bound(float(play.regret))}" if play.regret else "0"
        return Section(title, facts=[*values, Fact("regret", regret)])
    return Section(title, facts=[Fact("objective", play.objective), *_values(inquiry)])


def _title(inquiry: Inquiry) -> str:
    return "Playing by the policy" if "policy" in inquiry.keywords else "How to play best"


def _values(inquiry: Inquiry) -> list[Fact]:
    """From the start: the one value, or each player's own."""
    play, worth = inquiry.play, worth_of_play(inquiry)
    if not inquiry.has_start:
        return []
    if not isinstance(play, Equilibrium):
        return [Fact.of("value", inquiry.value_of_play, _whose(inquiry), worth.is_chance)]
    return [
        Fact(seat_name(seat), value, worth.name, worth.is_chance, error_bound=play.error_bound)
        for seat, value in enumerate(play.values)
    ]


def _whose(inquiry: Inquiry) -> str:
    """What the value measures and, if it matters, for whom."""
    is_personal = inquiry.outline.seats > 1 and played_for(inquiry) == "payoff"
    return worth_of_play(inquiry).name + f" for the {seat_name(0)}" * is_personal


def _in_plain_words(inquiry: Inquiry) -> Section:
    """Like `value_of_play`, with sentences in place of "objective", "value" and "regret"."""
    worth, values = worth_of_play(inquiry), _values(inquiry)
    is_shown = worth.is_chance and WINNER in inquiry.outline.measures  # under "Who wins"
    section = Section(_title(inquiry), _headline(inquiry, values))
    if inquiry.keywords.get("policy") == "random":
        facts = [] if is_shown else values
        return replace(section, title="Playing at random", lead=AT_RANDOM, facts=facts)
    sentences = _aims(inquiry)
    if not inquiry.is_equilibrium:
        sentences += [f"From the start, that comes to {value.figure}." for value in values]
    if "payoff" in worth.name:
        sentences.append("A payoff is the score that the rules give to an ending.")
    is_said = is_shown or not inquiry.is_equilibrium
    return replace(section, lead=" ".join(sentences), facts=[] if is_said else values)


def _headline(inquiry: Inquiry, values: list[Fact]) -> Headline | None:
    """Unless another section gives the same figure, as those of the length and the totals do."""
    if inquiry.is_equilibrium or not values:
        return None
    if played_for(inquiry) != "payoff" and not phrases.limits(inquiry):
        return None
    how = ", ".join([*phrases.limits(inquiry), phrases.manner(inquiry)])
    return Headline.of(wording.capital(values[0].meaning), values[0], how)


def _aims(inquiry: Inquiry) -> list[str]:
    """What the players play for."""
    policy = inquiry.keywords.get("policy")
    fixed = [] if policy is None else ["Some choices are fixed by the policy that is named above."]
    if isinstance(inquiry.play, Equilibrium):
        regret = float(inquiry.play.regret)
        gain = f"more than {wording.plain_number(regret)}" if regret > ROUND_OFF else "anything"
        who = "None" if policy is None else "None who is free to choose"
        return [
            *fixed,
            "Each player plays for themselves.",
            f"{who} could gain {gain} by being the only one to play otherwise.",
        ]
    worth = worth_of_play(inquiry)
    best = "highest" if worth.more_is_better else "lowest"
    aim = " ".join([f"the {best} {worth.name}", *phrases.limits(inquiry)])
    if inquiry.outline.seats > 1:
        return [*fixed, f"The {seat_name(0)} plays for {aim}, and the second against that."]
    return [*fixed, f"Best play aims for {aim}."]
