"""What node-link JSON and GraphML share: nodes and edges with attributes, and a chain as such."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from markovgames.chains.chain import Chain
from markovgames.chains.from_graph import EDGE_KEYS, NODE_KEYS
from markovgames.errors import MarkovGamesError, show
from markovgames.formats import spelling
from markovgames.formats.graphs.values import state_of, truth
from markovgames.formats.writing import Writing
from markovgames.numbers.reading import read_number
from markovgames.rules.states import State

VERSION = 1  # of what is written. Readers go on accepting every earlier one.
VERSION_KEY = "markovgames_format"
INTERIM = "markovgames_interim"  # marks the node between an action and its outcomes
STRUCTURED = ("labels", "start_chances", "objective")  # graph attributes that are no single value

Attributes = dict[str, Any]


@dataclass
class Document:
    directed: bool | None  # None if the file does not say
    graph: Attributes
    nodes: list[tuple[State, Attributes]]
    edges: list[tuple[State, State, Attributes]]

    def renamed(self, names: Mapping[State, State]) -> "Document":
        """With these new names for some nodes, wherever they are mentioned."""

        def name(node: State) -> State:
            return names.get(node, node)

        graph = dict(self.graph)
        if "start" in graph:
            graph["start"] = name(graph["start"])
        if VERSION_KEY in graph and "labels" in graph:
            graph["labels"] = {key: list(map(name, each)) for key, each in graph["labels"].items()}
        if VERSION_KEY in graph and "start_chances" in graph:
            graph["start_chances"] = [(name(node), p) for node, p in graph["start_chances"]]
        nodes = [(name(node), data) for node, data in self.nodes]
        edges = [(name(source), name(target), data) for source, target, data in self.edges]
        return Document(self.directed, graph, nodes, edges)


def graph_attributes(given: Attributes) -> Attributes:
    """Any graph's start and time, and the other attributes of one that was written here."""
    start = next((value for key, value in given.items() if key.lower() == "start"), None)
    if isinstance(start, float) and start.is_integer():  # igraph has only doubles
        start = int(start)
    graph: Attributes = {} if start is None else {"start": state_of(start, "the start")}
    if truth(given.get("continuous")) is True:
        graph["continuous"] = True
    if "time_unit" in given:
        graph["time_unit"] = given["time_unit"]
    if (version := given.get(VERSION_KEY)) is None:
        return graph
    if version not in range(1, VERSION + 1):
        raise MarkovGamesError(
            f"the file is in format version {show(version)}, and this release reads up to "
            f"{VERSION}; upgrade markovgames"
        )
    graph[VERSION_KEY] = version
    if isinstance(labels := given.get("labels"), dict):
        listed = {name: each if isinstance(each, list) else [each] for name, each in labels.items()}
        graph["labels"] = {name: state_of(each, "a label") for name, each in listed.items()}
    if isinstance(objective := given.get("objective"), dict):
        graph["objective"] = objective
    if "start_chances" in given:
        pairs = graph["start_chances"] = state_of(given["start_chances"], "the start")
        if not (type(pairs) is tuple and all(type(p) is tuple and len(p) == 2 for p in pairs)):
            raise MarkovGamesError("start_chances must be a list of [state, chance] pairs")
    return graph


def from_chain(chain: Chain, writing: Writing, reserved: Iterable[str] = ()) -> Document:
    """The chain's graph, with each number as an int, a float or text such as "1/6"."""
    for names, taken in ((chain.rewards, EDGE_KEYS), (chain.state_rewards, NODE_KEYS)):
        for name in names:
            if not isinstance(name, str) or name in {*taken, *reserved, INTERIM}:
                raise writing.cannot_hold(f"a reward named {show(name)}")
    G = chain.graph()
    nodes, edges = list(G.nodes(data=True)), list(G.edges(data=True))
    known: dict[int, tuple[object, object]] = {}  # holds each object, so that its id is not reused
    for *_, data in [*nodes, *edges]:
        for key, value in data.items():
            if key not in ("action", "terminal"):
                if id(value) not in known:
                    known[id(value)] = value, _plain(value, writing.decimals)
                data[key] = known[id(value)][1]
    for _, data in nodes[len(chain) :]:
        data[INTERIM] = True
    graph = dict(G.graph)
    if isinstance(graph.get("start"), dict):
        graph["start_chances"] = [
            (chain.states[chain.index(state, "start")], _plain(read_number(p), writing.decimals))
            for state, p in graph.pop("start").items()
        ]
    elif "start" in graph:
        graph["start"] = chain.states[chain.index(graph["start"], "start")]
    if chain.objective and chain.choices:
        graph["objective"] = dict(chain.objective)
    return Document(True, {VERSION_KEY: VERSION, **graph}, nodes, edges)


def _plain(value: spelling.Number | tuple[spelling.Number, ...], decimals: bool) -> object:
    if isinstance(value, tuple):  # a payoff for each seat
        return [_plain(each, decimals) for each in value]
    if isinstance(value, float):
        return value
    if value.denominator == 1 and -(2**53) < value < 2**53:
        return int(value)
    if decimals:
        return float(spelling.text(value, decimals))
    return spelling.exact_text(value)
