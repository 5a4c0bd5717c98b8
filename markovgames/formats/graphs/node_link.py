"""Node-link JSON, as networkx reads and writes it."""

import json
from collections.abc import Iterator

from markovgames.chains.chain import Chain
from markovgames.errors import MarkovGamesError, show
from markovgames.formats import spelling
from markovgames.formats.graphs.document import (
    INTERIM,
    Attributes,
    Document,
    from_chain,
    graph_attributes,
)
from markovgames.formats.graphs.to_chain import to_chain
from markovgames.formats.graphs.values import MAX_DEPTH, state_of, truth
from markovgames.formats.writing import Writing
from markovgames.numbers.floats import LARGEST, SMALLEST_NORMAL
from markovgames.rules.states import After, State
from markovgames.tables.headings import meaning
from markovgames.tables.options import Options

# networkx reads no nested list as the end of an edge. Such a node has text as its id, and its
# state in this attribute.
STATE = "markovgames_state"


def read(data: object, options: Options) -> Chain:
    if isinstance(data, list) and data and all(isinstance(each, dict) for each in data):
        data = {"edges": data}
    if not isinstance(data, dict):
        data = {}
    data = {key.lower(): value for key, value in data.items()}
    if ("edges" in data) == ("links" in data):
        raise MarkovGamesError(
            'a model in JSON is an object with one list of "edges" or "links", a matrix as a list '
            "of lists, or an object that maps each state to its {state: probability}"
        )
    graph = data.get("graph") or {}
    if not isinstance(graph, dict):
        raise MarkovGamesError(f'"graph" must be an object, not {show(graph)}')
    if "start" in data:
        graph.setdefault("start", data["start"])
    directed = truth(data.get("directed"))
    if directed not in (True, False, None):
        raise MarkovGamesError(f'"directed" must be true or false, not {show(directed)}')
    document = Document(
        None if directed is None else bool(directed),
        graph_attributes(graph),
        [_node(each, number) for number, each in enumerate(_listed(data, "nodes"))],
        [_edge(each, number) for number, each in enumerate(_listed(data, "edges", "links"), 1)],
    )
    own = {node: state_of(d.pop(STATE), "a state") for node, d in document.nodes if STATE in d}
    return to_chain(document.renamed(own) if own else document, options)


def _listed(data: Attributes, *keys: str) -> list[object]:
    items: object = next((data[key] for key in keys if key in data), [])
    if not isinstance(items, list):
        raise MarkovGamesError(f'"{keys[0]}" must be a list, not {show(items)}')
    return items


def _node(item: object, number: int) -> tuple[State, Attributes]:
    """Without an id, a node is known by its position, as in networkx and D3."""
    data = item if isinstance(item, dict) else {"id": item}
    key = "id" if "id" in data else next((key for key in data if key.lower() == "id"), "id")
    return _name(data.pop(key, number), f"node {number + 1}"), _given(data)


def _edge(data: object, number: int) -> tuple[State, State, Attributes]:
    if not isinstance(data, dict):
        raise MarkovGamesError(f"edge {number} must be an object, not {show(data)}")
    ends = []
    for role in ("source", "target"):
        key = role if role in data else next((key for key in data if meaning(key) == role), None)
        if key is None:
            raise MarkovGamesError(f"edge {number} has no {role}")
        ends.append(_name(data.pop(key), f"the {role} of edge {number}"))
    data.pop("key", None)
    if "action" in data:
        data["action"] = state_of(data["action"], f"the action of edge {number}")
    return ends[0], ends[1], _given(data)


def _given(data: Attributes) -> Attributes:
    """Tables that become JSON have null where an attribute is missing."""
    if None not in data.values():
        return data
    return {key: value for key, value in data.items() if value is not None or key == "action"}


def _name(value: object, what: str) -> State:
    if value is None:
        raise MarkovGamesError(f"{what} is null")
    return state_of(value, what)


def write(chain: Chain, writing: Writing) -> None:
    document = from_chain(chain, writing, reserved=("id", "source", "target", "key", STATE))
    as_text: list[object] = []

    def encode(value: object, depth: int = 0) -> object:
        if depth >= MAX_DEPTH:
            raise writing.cannot_hold(f"a state nested deeper than {MAX_DEPTH}")
        if isinstance(value, tuple | After):
            parts = [encode(each, depth + 1) for each in value]
            return {"after": parts} if isinstance(value, After) else parts
        value = spelling.native(value)
        finite = isinstance(value, float) and (
            value == 0 or SMALLEST_NORMAL <= abs(value) <= LARGEST
        )
        whole = isinstance(value, int) and abs(value) < 10**4000
        if finite or whole or value is None or isinstance(value, str):
            return value
        as_text.append(value)
        return spelling.name(value)

    encoded = {node: encode(node) for node, _ in document.nodes}
    if as_text and len({state_of(each, "a state") for each in encoded.values()}) < len(encoded):
        raise writing.cannot_hold(f"states such as {show(as_text[0])}, which are the same as text")
    document = document.renamed(_ids(document, encoded))
    nodes = [{"id": node, **data} for node, data in document.nodes]
    edges = [{"source": u, "target": v, **data} for u, v, data in document.edges]
    for edge in edges:
        if "action" in edge:
            edge["action"] = encode(edge["action"])
    if as_text:
        writing.remarks.append(f"names such as {show(as_text[0])} are written as text")
    parallel = len({edge[:2] for edge in document.edges}) < len(edges)
    head = {"directed": True, "multigraph": parallel, "graph": document.graph}
    writing.save({writing.path: _lines(head, {"nodes": nodes, "edges": edges})})


def _ids(document: Document, encoded: dict[State, object]) -> dict[State, State]:
    """The id of each node. One that networkx could not read goes among the node's attributes."""
    ids: dict[State, State] = {}
    taken = {value for value in encoded.values() if isinstance(value, str)}
    for node, data in document.nodes:
        value = encoded[node]
        parts = value if isinstance(value, list) else [value]
        if not any(isinstance(part, list | dict) for part in parts):
            ids[node] = tuple(value) if isinstance(value, list) else value
            continue
        ids[node] = spelling.name(node)
        while ids[node] in taken:
            ids[node] += "'"
        taken.add(ids[node])
        if INTERIM not in data:
            data[STATE] = value
    return ids


def _lines(head: Attributes, lists: dict[str, list[Attributes]]) -> Iterator[str]:
    """A line for each node and edge, so that the file can be read and compared."""
    yield json.dumps(head)[:-1]
    for name, items in lists.items():
        yield f',\n"{name}": [\n' + ",\n".join(map(json.dumps, items)) + "\n]"
    yield "}\n"
