"""GraphML, as networkx, igraph, Gephi and yEd write it."""

import json
import re
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from markovgames.budget import check_memory
from markovgames.chains.chain import Chain
from markovgames.errors import MarkovGamesError, show
from markovgames.formats import spelling
from markovgames.formats.graphs.document import (
    STRUCTURED,
    VERSION_KEY,
    Attributes,
    Document,
    from_chain,
    graph_attributes,
)
from markovgames.formats.graphs.to_chain import to_chain
from markovgames.formats.graphs.values import float_or_text, parse, truth
from markovgames.formats.source import Source
from markovgames.formats.writing import Writing
from markovgames.tables.options import Options

_DIRECTIONS = {"directed": True, "undirected": False}
_NOT_XML = re.compile("^\n|[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class _Key:
    name: str
    type: str
    domain: str
    default: str | None


def read(source: Source, options: Options) -> Chain:
    """Walks the XML itself: networkx's reader drops defaults, nested graphs and repeated ids."""
    root = _parse(source.text)
    found = root.findall("{*}graph")
    if len(found) != 1:
        raise MarkovGamesError(f"a GraphML file must hold one graph, and this has {len(found)}")
    top = found[0]
    if top.find(".//{*}hyperedge") is not None:
        raise MarkovGamesError("the graph has hyperedges, which are not supported")
    keys = {
        key.get("id"): _Key(
            key.get("attr.name") or key.get("id") or "",
            key.get("attr.type", "string").lower(),
            key.get("for", "all").lower(),
            key.findtext("{*}default"),
        )
        for key in root.findall("{*}key")
    }
    defaults = {
        domain: {
            key.name: _value(key, key.default)
            for key in keys.values()
            if key.domain in (domain, "all") and key.default and key.default.strip()
        }
        for domain in ("graph", "node", "edge")
    }
    nodes = [
        (_required(node, "id", number), defaults["node"] | _data(node, keys))
        for number, node in enumerate(top.iterfind(".//{*}node"), 1)
        if node.get("yfiles.foldertype") is None  # a frame round other nodes
    ]
    edges = []
    for number, edge in enumerate(top.iterfind(".//{*}edge"), 1):
        ends = _required(edge, "source", number), _required(edge, "target", number)
        edges.append((*ends, defaults["edge"] | _data(edge, keys)))
    _require_no_edge_to_a_group(top, {end for edge in edges for end in edge[:2]})
    graph = defaults["graph"] | _data(top, keys)
    if VERSION_KEY in graph:  # what is no single value is written as JSON
        for name in STRUCTURED:
            if isinstance(text := graph.get(name), str):
                graph[name] = parse(text)
        for _, data in nodes:
            if str(data.get("payoff")).startswith("["):
                data["payoff"] = parse(str(data["payoff"]))
    return to_chain(Document(_directed(top), graph_attributes(graph), nodes, edges), options)


def _require_no_edge_to_a_group(top: Element, ends: set[str]) -> None:
    for node in top.iterfind(".//{*}node[@yfiles.foldertype]"):
        if node.get("id") in ends:
            raise MarkovGamesError(
                f"an edge joins the group {show(node.get('id'))}, which is no state; "
                "join it to a node inside the group"
            )


def _directed(top: Element) -> bool | None:
    """Whether the edges are directed, if the file says. A nested graph has its own default."""
    found = set()
    pending: list[tuple[Element, bool | None]] = [(top, None)]
    while pending:
        element, usual = pending.pop()
        usual = _DIRECTIONS.get(element.get("edgedefault", "").lower(), usual)
        if element.tag.rpartition("}")[2] == "edge":
            found.add(truth(element.get("directed", usual)))
        pending += [(child, usual) for child in element]
    if len(found) > 1 or not found <= {True, False, None}:
        raise MarkovGamesError("the edges must be all directed or all undirected")
    return None if None in found else False not in found


def _parse(text: str) -> Element:
    if "<!ENTITY" in text:
        line = text.count("\n", 0, text.index("<!ENTITY")) + 1
        raise MarkovGamesError(f"line {line}: XML entities are not read, since they can expand")
    check_memory(20 * len(text), "reading the file")
    try:  # the text is decoded already, so the declaration has no more to say
        return ElementTree.fromstring(re.sub(r"\A(\s*)<\?xml[^>]*>", r"\1", text))
    except (ElementTree.ParseError, ValueError) as error:
        raise MarkovGamesError(f"this is not well-formed XML: {error}") from None


def _required(element: Element, name: str, number: int) -> str:
    value = element.get(name)
    if value is None:
        raise MarkovGamesError(f"{element.tag.rpartition('}')[2]} {number} has no {name}")
    return value


def _data(element: Element, keys: dict[str | None, _Key]) -> Attributes:
    values: Attributes = {}
    for data in element:
        if data.tag.rpartition("}")[2] != "data":
            continue
        key = keys.get(data.get("key")) or _Key(data.get("key", ""), "string", "all", None)
        if len(data):  # a drawing, whose label is all that is of use
            if label := data.findtext(".//{*}NodeLabel"):
                values.setdefault("label", label.strip())
        elif data.text and (data.text.strip() or key.type == "string"):
            value = _value(key, data.text)
            if values.setdefault(key.name, value) not in (value,):
                raise MarkovGamesError(f"an element has two different values for {show(key.name)}")
    return values


def _value(key: _Key, text: str) -> object:
    """What does not fit its type stays text, to be refused only if it is used as a number."""
    try:
        if key.type in ("int", "long", "integer"):
            return int(text)
        if key.type in ("float", "double"):
            return float_or_text(text.strip())
    except ValueError:
        return text
    if key.type == "boolean":
        return truth(text)
    return text.strip() if text.startswith("\n") else text


def write(chain: Chain, writing: Writing) -> None:
    document = from_chain(chain, writing)
    spelling.state_texts(chain, writing)
    states = [node for node, _ in document.nodes]
    names = dict(zip(states, spelling.distinct_names(states, writing)))
    document = document.renamed(names)
    for data in (document.graph, *(data for _, data in document.nodes)):
        data |= {key: json.dumps(v) for key, v in data.items() if isinstance(v, list | dict)}
    edges = [data for *_, data in document.edges]
    actions = list(dict.fromkeys(data["action"] for data in edges if "action" in data))
    if not all(type(action) is int and abs(action) < 2**63 for action in actions):
        texts = dict(zip(actions, spelling.distinct_names(actions, writing, "actions")))
        for data in edges:
            if "action" in data:
                data["action"] = texts[data["action"]]
        if odd := [action for action in actions if not isinstance(action, str)]:
            writing.remarks.append(f"actions such as {show(odd[0])} are written as text")
        if "" in actions:
            raise writing.cannot_hold("an action whose name is empty")
    for text in (*names.values(), *map(str, actions), *chain.rewards, *chain.state_rewards):
        if _NOT_XML.search(text):
            raise writing.cannot_hold(f"the control character in {show(text)}")
    G = nx.MultiDiGraph()
    G.graph.update(document.graph)
    G.add_nodes_from(document.nodes)
    G.add_edges_from((u, v, f"e{i}", data) for i, (u, v, data) in enumerate(document.edges))
    # An attribute has one type in GraphML: text, if any of its values is a fraction.
    writer = nx.GraphMLWriter(G, infer_numeric_types=True)
    writing.save({writing.path: ['<?xml version="1.0" encoding="UTF-8"?>\n', str(writer)]})
