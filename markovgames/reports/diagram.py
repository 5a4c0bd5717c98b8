"""The state graph of a small chain, ready to draw."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from markovgames.chains.chain import Chain, State
from markovgames.chains.layout import lay_out
from markovgames.chains.models import starts_in
from markovgames.numbers import Number
from markovgames.reports import wording
from markovgames.reports.data import Diagram

MOST_LABELS = 120  # with more arrows than this, none is labelled
CROWDED = 30  # with more arrows than this, a label that most of them have is said only once
LINE_LENGTH = 20  # longer names and labels are wrapped


def diagram(chain: Chain, start: State = None) -> Diagram:
    """A node for each state, and an arrow with its probability, rate or action for each move."""
    graph, starts = chain.graph(), starts_in(chain.start if start is None else start)
    numbers = {state: number for number, state in enumerate(graph)}
    moves = defaultdict(list)
    for source, destination, data in graph.edges(data=True):
        moves[numbers[source], numbers[destination]].append(data)
    as_decimals = _are_decimals(data for *_, data in graph.edges(data=True))
    labels, usual = _thinned({ends: _label(each, as_decimals) for ends, each in moves.items()})
    # The graph has a nameless node for the roll that follows an action.
    states = [state for state in graph if chain.find(state) is not None]
    short = {state: _wrapped(wording.bare_label(state)) for state in states}
    return Diagram(
        lay_out([short.get(state, "") for state in graph], labels, numbers.get(starts[0], 0)),
        [_kind(data, state in starts) for state, data in graph.nodes(data=True)],
        [wording.full_label(state) if state in short else "" for state in graph],
        usual,
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, LINE_LENGTH)


def _thinned(labels: Mapping[tuple[int, int], str]) -> tuple[dict[tuple[int, int], str], str]:
    """The labels to draw, and the one that is left off most arrows, if any."""
    usual = ""
    if len(labels) > CROWDED:
        ((commonest, count),) = Counter(labels.values()).most_common(1)
        usual = commonest if 2 * count > len(labels) else ""
    drawn = {k: _wrapped(v) for k, v in labels.items() if v != usual}
    if len(drawn) > MOST_LABELS:
        drawn, usual = {}, ""
    return {ends: drawn.get(ends, "") for ends in labels}, usual


def _weight(data: Mapping[str, object]) -> Number:
    return data.get("rate", data.get("probability"))


def _are_decimals(edges: Iterable[Mapping[str, object]]) -> bool:
    """Whether 0.35 and 0.4 say it better than 7/20 and 2/5. Those of dice and coins stay."""
    bottoms = {each.denominator for each in map(_weight, edges) if isinstance(each, Fraction)}
    return all(10_000 % each == 0 for each in bottoms) and any(each % 5 == 0 for each in bottoms)


def _label(moves: Sequence[Mapping[str, object]], as_decimal: bool) -> str:
    """For all the moves between two states: their actions, or the sum of their chances."""
    if "action" in moves[0]:
        return " or ".join(wording.plain_label(each["action"]) for each in moves)
    value = sum(map(_weight, moves))
    if as_decimal and isinstance(value, Fraction):
        return wording.number(float(value))
    text = wording.number(value, 3)
    return wording.plain_number(value) if len(text) > 7 else text


def _kind(data: Mapping[str, object], is_start: bool) -> str:
    if data.get("terminal") or is_start:
        return "start" if is_start else "ending"
    return "choice" if "player" in data else "chance"
