"""Questions about play within a horizon, whose chain has the states `(state, time_left)`."""

from markovgames.chains.chain import Chain, State
from markovgames.questions.play.unrolling import OUT_OF_TIME, TimedStates, without_clock
from markovgames.questions.posing.query import Query
from markovgames.questions.table import Question
from markovgames.rules.states import own_state


def for_timed_chain(
    timed: Chain, question: Question, keywords: dict[str, object], query: Query
) -> dict[str, object]:
    """Keywords that speak of the game's own states, in terms of the timed chain.

    `query` has their target, states to avoid and given states on the game's own chain.
    """
    assert isinstance(timed.states, TimedStates)
    keywords = {k: v for k, v in keywords.items() if k != "start"}  # the chain has its start
    sets = {"avoid": query.avoid, "given": query.given}
    # Where play may miss its target, running out of time is one more way to miss it.
    if "target" in keywords or query.avoid is not None:
        sets["target"] = query.target
    for name, mask in sets.items():
        if mask is not None and name in question.takes:
            keywords[name] = timed.states.repeated(mask[: len(query.original)])

    by = keywords.get("by")
    if "by" in question.takes and (by is None or callable(by)):  # the chain has the named measures

        def whatever_the_time(pair: State) -> object:
            return without_clock(by or own_state, OUT_OF_TIME, pair)

        whatever_the_time.__name__ = getattr(by, "__name__", "") if by else "state"
        keywords["by"] = whatever_the_time
    return keywords
