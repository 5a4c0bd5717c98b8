"""The section on a game's choices: what they are worth, and how to make them."""

from dataclasses import replace
from functools import partial

import numpy as np

from markovgames.chains.chain import Chain
from markovgames.numbers.column import Numbers
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.endings import WINNER
from markovgames.reports import sections, wording
from markovgames.reports.data import Advice, Fact, Headline, Section
from markovgames.reports.effort import Effort
from markovgames.reports.policy import Rules

SHOWN_LINES = 10  # of a policy, in the terminal
STATES_PER_RULE = 8  # a rule takes about as much of a page as this many states that share one
ROUND_OFF = 1e-9  # a smaller regret is nothing to a reader of three digits
SHOWN_WHOLE = 25  # a page lists a policy of up to this many lines
AT_RANDOM = "Every choice is made at random."
AIMLESS = (
    "The rules do not say what to play for, so no choice is better than another. "
    "The figures on this page are for one arbitrary way to play."
)
MORE = "`markovgames strategy` prints it with --all, and advises on one state with --state."


def best_play(inquiry: Inquiry, effort: Effort) -> Section:
    """The value, and as much of the policy as the effort allows."""
    section = _in_plain_words(inquiry) if effort.for_page else value_of_play(inquiry)
    play, decisions = inquiry.play, len(inquiry.play.policy)
    if not decisions or inquiry.keywords.get("policy") == "random":
        return section
    timed = "horizon" in inquiry.keywords
    if not effort.for_page and decisions > effort.advised_states:
        return replace(
            section, note=f"The policy covers {decisions:,} states with a choice. {MORE}"
        )
    if not effort.for_page:
        return with_policy(section, Rules(play, timed), SHOWN_LINES)
    rules = Rules(play, timed) if decisions <= effort.advised_states else None
    if rules is None or len(rules.runs) * STATES_PER_RULE > effort.advised_states:
        note = f"The advice for its {decisions:,} positions is left out, as it is too large."
        return replace(section, note=note)
    advise = partial(rules.advice, *_worth(inquiry))
    advice = effort.attempt(lambda: advise(valued=decisions <= effort.valued_states))
    return replace(
        section,
        advice=advice if isinstance(advice, Advice) else advise(valued=False),
        table=rules.table(None) if len(rules.runs) <= SHOWN_WHOLE else None,
    )


def with_policy(section: Section, rules: Rules, most: int | None) -> Section:
    """With at most this many lines of the policy."""
    note = ""
    if most is not None and len(rules.runs) > most:
        decisions = sum(rule.length for rule in rules.runs)
        note = f"The whole policy covers {decisions:,} states with a choice.\n{MORE}"
    return replace(section, table=rules.table(most), note=note)


def value_of_play(inquiry: Inquiry) -> Section:
    play = inquiry.play
    title = "Playing by the policy" if "policy" in inquiry.keywords else "How to play best"
    if inquiry.is_equilibrium:
        return Section(title, facts=_equilibrium_facts(inquiry))
    objective = Fact("objective", play.objective)
    if not inquiry.has_start:
        return Section(title, facts=[objective])
    worth, as_chance = _worth(inquiry)
    value = Fact.of("value", inquiry.value_of_play, is_chance=as_chance)
    headline = None
    if play.objective.endswith(" payoff") or inquiry.keywords.keys() & {"horizon", "discount"}:
        how = ", ".join([*sections.limits(inquiry), inquiry.manner])
        headline = Headline(wording.capital(worth), value.figure, how)
    return Section(title, headline, facts=[objective, value])


def _in_plain_words(inquiry: Inquiry) -> Section:
    """Like `value_of_play`, with sentences in place of "objective", "value" and "regret"."""
    section, (worth, as_chance) = value_of_play(inquiry), _worth(inquiry)
    if inquiry.is_aimless and "policy" not in inquiry.keywords:
        return Section("How it is played", lead=AIMLESS)
    values = [fact for fact in section.facts if fact.name.startswith("value")]
    is_shown = as_chance and WINNER in inquiry.chain.measures  # under "Who wins"
    if inquiry.keywords.get("policy") == "random":
        facts = [] if is_shown else [replace(value, meaning=worth) for value in values]
        return replace(section, title="Playing at random", lead=AT_RANDOM, facts=facts)
    sentences = _aims(inquiry, worth)
    if not inquiry.is_equilibrium:
        sentences += [f"From the start, that comes to {value.figure}." for value in values]
    if "payoff" in worth:
        sentences.append("A payoff is the score that the rules give to an ending.")
    is_said = is_shown or not inquiry.is_equilibrium
    return replace(section, lead=" ".join(sentences), facts=[] if is_said else values)


def _aims(inquiry: Inquiry, worth: str) -> list[str]:
    """What the players play for."""
    policy = inquiry.keywords.get("policy")
    fixed = [] if policy is None else ["Some choices are fixed by the policy that is named above."]
    if inquiry.is_equilibrium:
        regret = float(inquiry.play.regret)
        gain = f"more than {wording.plain_number(regret)}" if regret > ROUND_OFF else "anything"
        who = "None" if policy is None else "None who is free to choose"
        return [
            *fixed,
            "Each player plays for themselves.",
            f"{who} could gain {gain} by being the only one to play otherwise.",
        ]
    aim = " ".join([worth, *sections.limits(inquiry)])
    best = "highest" if inquiry.play.objective.startswith("max") else "lowest"
    opposed = ", while player 1 works against that" if inquiry.chain.seats > 1 else ""
    return [*fixed, f"Best play aims for the {best} {aim}{opposed}."]


def _equilibrium_facts(inquiry: Inquiry) -> list[Fact]:
    play, (worth, as_chance) = inquiry.play, _worth(inquiry)
    values = [
        Fact(f"value for player {seat}", value, worth, as_chance, error_bound=play.error_bound)
        for seat, value in enumerate(play.values if inquiry.has_start else ())
    ]
    regret = wording.bound(float(play.regret))
    return [*values, Fact("regret", f"at most {regret}" if play.regret else "0")]


def _worth(inquiry: Inquiry) -> tuple[str, bool]:
    """What the value measures, and whether it is a chance."""
    chain = inquiry.chain
    if inquiry.is_equilibrium:
        wins = all(_is_win_or_loss(each, chain) for each in chain.seat_payoffs or ())
        return "the player's chance of a win" if wins else "the player's average payoff", wins
    name = inquiry.play.objective.partition(" ")[2]
    whose = " for player 0" if chain.seats > 1 else ""
    if name == "probability":
        return f"chance of {inquiry.goal}", True
    if name == "time":
        return f"average number of {sections.time_unit(inquiry)} to go", False
    if name != "payoff":
        return f"average {wording.words(name)} to come", False
    if chain.payoff and _is_win_or_loss(chain.payoff, chain) and "discount" not in inquiry.keywords:
        return f"chance of a win{whose}", True
    return f"average payoff{whose}", False


def _is_win_or_loss(payoffs: Numbers, chain: Chain) -> bool:
    return bool(np.isin(payoffs.floats[chain.terminal], (0, 1)).all())
