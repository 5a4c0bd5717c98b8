"""From a `Chain` to a networkx graph."""

from collections.abc import Mapping

import networkx as nx
import numpy as np

from markovgames.chains.base import BaseChain
from markovgames.chains.choices import BOTH, CHANCE
from markovgames.chains.doubts import TimesInDoubt
from markovgames.chains.matrices.rates import rewards_per_time
from markovgames.chains.validation import stuck
from markovgames.errors import MarkovGamesError
from markovgames.numbers.column import Numbers
from markovgames.numbers.reading import read_number
from markovgames.rules.states import State

Attributes = dict[str, object]


def to_graph(chain: BaseChain) -> "nx.DiGraph":
    """The graph that `from_graph` turns into the same game.

    An action with several outcomes leads, by a free move, to a node `(state, "→", action)`.
    In continuous time, edges have a `rate`, and the rewards of nodes are per unit of time.
    """
    if chain.choices and (chain.choices.player == BOTH).any():
        raise MarkovGamesError(
            "a graph cannot hold simultaneous choices; in optimal_play(model).chain they are made"
        )
    states = list(chain.states)
    links, between = _links(chain, states)
    parallel = len({link[:2] for link in links}) < len(links)
    G = nx.MultiDiGraph() if parallel else nx.DiGraph()
    G.add_nodes_from(zip(states, _nodes(chain)))
    G.add_nodes_from((node, {}) for node in between)
    G.add_edges_from(links)
    if chain.start is not None:
        G.graph["start"] = dict(chain.start) if isinstance(chain.start, dict) else chain.start
    if chain.labels:
        G.graph["labels"] = {name: list(states) for name, states in chain.labels.items()}
    if chain.continuous:
        G.graph["continuous"] = True
    if chain.time_unit != BaseChain.time_unit:
        G.graph["time_unit"] = chain.time_unit
    return G


def _nodes(chain: BaseChain) -> list[Attributes]:
    rewards = rewards_per_time(chain) if chain.continuous else chain.state_rewards
    payoff = {} if chain.payoff is None else {"payoff": chain.payoff}
    nodes = _records(len(chain), {**rewards, **payoff})
    by_seat = [column.tolist() for column in chain.seat_payoffs]
    for number in np.flatnonzero(chain.terminal).tolist():
        nodes[number]["terminal"] = True
        if by_seat:
            nodes[number]["payoff"] = tuple(payoffs[number] for payoffs in by_seat)
    if chain.choices:
        for number in np.flatnonzero((chain.choices.player != CHANCE) & ~chain.terminal).tolist():
            nodes[number]["player"] = int(chain.choices.player[number])
    for number in stuck(chain, ~chain.terminal).tolist():
        nodes[number]["terminal"] = False  # a trap, which a graph would take for an ending
    return nodes


def _links(
    chain: BaseChain, states: list[State]
) -> tuple[list[tuple[State, State, Attributes]], list[State]]:
    """The edges, and the nodes that stand between an action and its outcomes."""
    if chain.continuous and "rate" in chain.rewards:
        raise MarkovGamesError("a graph in continuous time cannot hold a reward named 'rate'")
    edges = _records(len(chain.indices), chain.rewards)
    untimed = chain.continuous or isinstance(chain.duration, TimesInDoubt)
    duration = None if untimed else chain.duration
    durations = [1] * len(edges) if duration is None else duration.tolist()
    weights, pointers = chain.weights.tolist(), chain.indptr.tolist()
    targets = [states[number] for number in chain.indices.tolist()]
    links, between = [], []
    for row, number in enumerate(chain.row_states.tolist()):
        source, span = states[number], range(pointers[row], pointers[row + 1])
        if chain.terminal[number]:
            continue
        if chain.choices and chain.choices.player[number] != CHANCE:
            action = chain.choices.actions[row]
            if len(span) == 1:
                time = {"duration": durations[span[0]]} if durations[span[0]] else {}
                links.append(
                    (source, targets[span[0]], {"action": action, **time, **edges[span[0]]})
                )
                continue
            chosen: tuple[State, ...] = (source, "→", action)
            while chain.find(chosen) is not None:
                chosen += ("→",)
            links.append((source, chosen, {"action": action}))
            between.append(source := chosen)
        shares = chain.normalize and not chain.continuous
        total = sum(read_number(weights[edge]) for edge in span) if shares else None
        for edge in span:
            weight = weights[edge] if total is None else weights[edge] / total
            time = {} if durations[edge] == 1 else {"duration": durations[edge]}
            data = {"rate" if chain.continuous else "probability": weight, **time, **edges[edge]}
            links.append((source, targets[edge], data))
    return links, between


def _records(count: int, columns: Mapping[str, Numbers]) -> list[Attributes]:
    """Attribute dicts. Zeros are left out, unless the name would vanish with them."""
    records: list[Attributes] = [{} for _ in range(count)]
    for name, column in columns.items():
        values = column.tolist()
        for i in np.flatnonzero(column.floats) if column.floats.any() else range(count):
            records[i][name] = values[i]
    return records
