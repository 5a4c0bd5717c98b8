"""The words that depend on what was asked: a game or a run, turns or hours, within what limit."""

import numpy as np

from markovgames.chains.chain import Chain
from markovgames.numbers.display import plural
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.reports import wording
from markovgames.reports.data import Fact
from markovgames.rules.game import Game


def noun(inquiry: Inquiry) -> str:
    """What to call one play of the model."""
    model = inquiry.model
    has_rules = isinstance(model, Game) or (isinstance(model, Chain) and model.explored)
    return "game" if has_rules else "run"


def time_unit(inquiry: Inquiry) -> str:
    """What the length counts, in the plural."""
    return plural(_unit(inquiry))


def _unit(inquiry: Inquiry) -> str:
    """The model's own name for it, if it has one."""
    if own := wording.own_time_unit(inquiry.model):
        return own
    if inquiry.is_explored:
        chain = inquiry.outline
        timed = chain.duration is not None and not np.isin(chain.duration.floats, (0, 1)).all()
        if chain.continuous or timed:
            return "time unit"
    return "turn" if noun(inquiry) == "game" else "step"


def rate(reward: str, inquiry: Inquiry) -> str:
    """Such as "points per turn"."""
    return f"{wording.words(reward)} per {_unit(inquiry)}"


def manner(inquiry: Inquiry) -> str:
    """How the choices are made, for the end of a sentence."""
    if inquiry.is_all_random:
        return "with random play"
    return "with the play below" if "policy" in inquiry.keywords else "with best play"


def goal(inquiry: Inquiry) -> str:
    """What a chance of success is the chance of."""
    return "reaching the target" if "target" in inquiry.keywords else "ending"


def duration(fact: Fact, inquiry: Inquiry) -> str:
    """Such as "1 turn" or "39.2 rolls"."""
    return f"{fact.figure} {_unit(inquiry) if fact.figure == '1' else time_unit(inquiry)}"


def time_limit(inquiry: Inquiry) -> list[str]:
    """Such as "within 20 turns", if there is a horizon."""
    if "horizon" not in inquiry.keywords:
        return []
    return [f"within {duration(Fact('', inquiry.keywords['horizon']), inquiry)}"]


def limits(inquiry: Inquiry) -> list[str]:
    """Words for the horizon and the discount, which change what a total means."""
    return [*time_limit(inquiry), *["with the discount"] * ("discount" in inquiry.keywords)]


def within_question(inquiry: Inquiry) -> tuple[str, str]:
    """The words around a reader's number, for the chance that play takes no longer."""
    event = "of reaching the target" if "target" in inquiry.keywords else "that it is over"
    condition = ", if it has the given ending" * ("given" in inquiry.keywords)
    return f"Chance {event} within", f"{time_unit(inquiry)}{condition}"
