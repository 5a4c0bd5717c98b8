"""From the nodes and edges of a JSON or GraphML file to a checked chain."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import networkx as nx
import numpy as np

from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.from_graph import NODE_KEYS, USE_WEIGHTS, unchecked
from markovgames.chains.matrices.checking import checked
from markovgames.chains.matrices.meaning import Meaning
from markovgames.errors import MarkovGamesError, show
from markovgames.formats.file_chain import FileChain, alias
from markovgames.formats.graphs.document import INTERIM, VERSION_KEY, Attributes, Document
from markovgames.formats.graphs.values import truth
from markovgames.numbers.column import Numbers
from markovgames.rules.states import State
from markovgames.tables.edge_list import called_rates
from markovgames.tables.headings import meaning, only
from markovgames.tables.matrix import numbered
from markovgames.tables.options import Options, option
from markovgames.tables.twins import as_one, folded, one_spelling

_MOST_PAIRS = 100_000  # of names that are compared; a larger graph was not typed by hand
_OPTIONAL = NODE_KEYS | {"duration"}


def to_chain(document: Document, options: Options) -> Chain:
    interim = {node for node, data in document.nodes if data.pop(INTERIM, False)}
    if VERSION_KEY not in document.graph:
        _standardise([data for _, data in document.nodes], [data for *_, data in document.edges])
        document = _spelt_alike(_with_composed_accents(document), options)
    chain = _checked(document, options)
    chain = FileChain.of(_without_interim(chain, interim) if interim else chain)
    chain = replace(chain, aliases=_aliases(chain, document))

    def state(name: State, role: str = "start") -> State:
        return chain.states[chain.index(name, role)]

    graph = document.graph
    start = None if graph.get("start") is None else state(graph["start"])
    if pairs := graph.get("start_chances"):
        chances = Numbers.read([p for _, p in pairs], lambda i: f"the chance of start {i + 1}")
        start = {state(name): p for (name, _), p in zip(pairs, chances.tolist())}
    labels = {
        key: [state(s, "state") for s in each] for key, each in graph.get("labels", {}).items()
    }
    return replace(chain, start=start, labels=labels, objective=graph.get("objective"))


def _checked(document: Document, options: Options) -> Chain:
    """Finds the attribute that says how likely a move is, and what kind of number it holds."""
    options = replace(options, rates=options.rates or "continuous" in document.graph)
    keys = sorted({key for *_, data in document.edges for key in data})
    rates = [key for key in keys if meaning(key) == "rate"]
    usual = [key for key in ("probability", "weight") if key in keys]
    preferred = rates + usual if options.rates else usual or rates
    key = next(iter(preferred), "weight" if options.normalize else "probability")
    if key in rates:
        key = only("rate", rates)
    called = "weights" if "weight" in (key, options.role(key)) else ""
    numbers = Meaning.in_file(options, called)
    options.account["layout"] = f"a graph of {len(document.edges):,} edges, each with its {key}"
    G = _graph(document, options)
    try:
        raw, undeclared = unchecked(G, key, walk=key == "weight" and numbers.normalize)
    except MarkovGamesError as error:
        fault, hint, _ = str(error).partition(f"; {USE_WEIGHTS}")
        if not hint:
            raise
        remedy = f"; give every edge one, or {option('normalize', True)} to make all equally likely"
        raise MarkovGamesError(
            fault.replace("state ", "", 1) + remedy * (key not in keys)
        ) from None
    if key in rates:
        totals = csr.row_sums(raw.indptr, raw.weights.floats)
        numbers = Meaning.in_file(options, called_rates(key, totals, options) or called)
    return checked(raw, numbers, undeclared=undeclared)


def _spelt_alike(document: Document, options: Options) -> Document:
    """A name that only edges have may be a slip. The names of listed nodes were meant."""
    listed = {node for node, _ in document.nodes}
    codes, names = numbered([end for edge in document.edges for end in edge[:2]])
    if listed.issuperset(names):
        return document
    counted = not any("probability" in data for *_, data in document.edges)
    twins = one_spelling(names, codes[::2], codes[1::2], options, counted)
    twins = {name: usual for name, usual in twins.items() if name not in listed}
    # A listed node that no edge enters, or that none leaves, may be the one that was meant.
    sources, targets = ({edge[end] for edge in document.edges} for end in (0, 1))
    loose = {folded(node): node for node in listed - (sources & targets) if isinstance(node, str)}
    strays = [
        name for name in names if name not in listed and (name in sources) != (name in targets)
    ]
    near = {
        name: loose[match]
        for name in (strays if len(strays) * len(loose) <= _MOST_PAIRS else ())
        for match in difflib.get_close_matches(folded(name), sorted(loose), 1, 0.75)
        if isinstance(name, str) and re.findall(r"\d+", match) == re.findall(r"\d+", name)
    }
    return document.renamed(near | twins if as_one(near, options) else twins)


def _with_composed_accents(document: Document) -> Document:
    """Unicode has two ways to store é. They are one name, as in a table."""
    ends = {end for edge in document.edges for end in edge[:2]}
    texts = (name for name in ends.union(n for n, _ in document.nodes) if isinstance(name, str))
    accented = {name: unicodedata.normalize("NFC", name) for name in texts if not name.isascii()}
    return document.renamed(accented) if accented else document


def _standardise(nodes: list[Attributes], edges: list[Attributes]) -> None:
    """Give attributes such as `Prob` and `Terminal` the names and types that a graph has."""
    keys = sorted({key for data in edges for key in data})
    renamed: dict[str, str] = {}
    for role in ("probability", "weight", "duration", "action"):
        if role == "weight" and "probability" in renamed.values():
            continue  # then a count is a reward like any other
        if found := [key for key in keys if meaning(key) == role]:
            alike = [key for key in found if key.strip().lower() == found[0].strip().lower()]
            renamed |= dict.fromkeys(alike if alike == found else [only(role, found)], role)
    _rename(edges, renamed)
    keys = sorted({key for data in nodes for key in data})
    _rename(nodes, {key: key.lower() for key in keys if key.lower() in NODE_KEYS})
    for data in (*nodes, *edges):  # igraph and pandas write NaN for an attribute that is not set
        for key in data.keys() & _OPTIONAL:
            if str(data[key]).lower() == "nan":
                del data[key]
    for data in nodes:
        if "terminal" in data:
            data["terminal"] = truth(data["terminal"])
        player = str(data.get("player")).removesuffix(".0")  # igraph has only doubles
        if player.isdecimal() and len(player) < 9:
            data["player"] = int(player)


def _rename(records: Iterable[Attributes], names: dict[str, str]) -> None:
    for old, new in names.items():
        for data in records if old != new else ():
            if old in data and data.setdefault(new, value := data.pop(old)) != value:
                raise MarkovGamesError(f"{show(old)} and {show(new)} are both given, and differ")


def _graph(document: Document, options: Options) -> "nx.MultiGraph":
    """Always a multigraph, so that a repeated edge adds up instead of replacing the first."""
    chances = any(data.keys() & {"probability", "action", "rate"} for *_, data in document.edges)
    if document.directed is None and not chances and document.edges:
        raise MarkovGamesError(
            "the file does not say whether its edges are directed, and they have no "
            'probabilities; add "directed": true or false, or edgedefault in GraphML'
        )
    if document.directed is False and not options.normalize:
        raise MarkovGamesError(
            "the graph is undirected; mark it as directed in the file, or give "
            f"{option('normalize', True)} for a random walk along its edges"
        )
    G = nx.MultiGraph() if document.directed is False else nx.MultiDiGraph()
    G.graph["time_unit"] = document.graph.get("time_unit")
    for node, data in document.nodes:
        if node in G and G.nodes[node] != data:
            raise MarkovGamesError(f"the node {show(node)} is listed twice")
        G.add_nodes_from([(node, data)])
    names = _endpoints(document, options)
    G.add_edges_from(
        (names.get(source, source), names.get(target, target), number, data)
        for number, (source, target, data) in enumerate(document.edges)
    )
    return G


def _endpoints(document: Document, options: Options) -> dict[State, State]:
    """The nodes meant by those ends of edges that are not listed as they stand."""
    nodes = [node for node, _ in document.nodes]
    listed, by_text = set(nodes), {str(node): node for node in nodes}
    ends = dict.fromkeys(end for edge in document.edges for end in edge[:2])
    names = {end: by_text[str(end)] for end in ends if end not in listed and str(end) in by_text}
    missing = [end for end in ends if end not in listed and end not in names]
    if missing and all(type(end) is int and 0 <= end < len(nodes) for end in ends):
        if len(missing) == len(ends):  # D3, and networkx before 2.0, give a node's position
            return {end: nodes[end] for end in ends}
        raise MarkovGamesError(
            f"an edge names {missing[0]}, which is no node's id but may be a node's position; "
            "list that node, or let the edges name ids"
        )
    if missing and nodes:
        options.remarks.append(f"{show(missing[0])} is not among the nodes, and is added to them")
    return names


def _aliases(chain: Chain, document: Document) -> dict[str, int]:
    """Gephi, yEd and igraph number their nodes, and keep the user's names in an attribute."""
    for key in ("name", "label"):
        names = {
            alias(unicodedata.normalize("NFC", data[key])): chain.find(node)
            for node, data in document.nodes
            if isinstance(data.get(key), str)
        }
        if len(names) == len(chain):
            return {name: number for name, number in names.items() if number is not None}
    return {}


def _without_interim(chain: Chain, interim: set[State]) -> Chain:
    """Give each action the row of its outcomes again, if the file still allows that."""
    if not chain.choices or chain.duration is None:
        return chain
    marked = np.array([state in interim for state in chain.states])
    entering = np.flatnonzero(marked[chain.indices])
    actions = csr.row_of_each(chain.indptr)[entering]
    carried = [column.floats[entering] for column in (chain.duration, *chain.rewards.values())]
    carried += [column.floats[marked] for column in chain.state_rewards.values()]
    if (
        any(column.any() for column in carried)
        or (chain.choices.player[chain.row_states[actions]] == CHANCE).any()
        or (marked & (chain.terminal | (chain.choices.player != CHANCE))).any()
    ):
        return chain
    rows = np.arange(len(chain.indptr) - 1)
    rows[actions] = chain.choices.first[chain.indices[entering]]
    own, kept = np.flatnonzero(~marked[chain.row_states]), np.flatnonzero(~marked)
    choices = Choices(
        csr.offsets(np.diff(chain.choices.first)[kept]),
        chain.choices.player[kept],
        [chain.choices.actions[row] for row in own.tolist()],
    )
    joined = chain.with_rows(rows[own], choices)
    return replace(
        joined,
        states=tuple(chain.states[number] for number in kept.tolist()),
        indices=csr.offsets(~marked)[joined.indices],
        terminal=chain.terminal[kept],
        state_rewards={name: column.take(kept) for name, column in chain.state_rewards.items()},
        payoff=None if chain.payoff is None else chain.payoff.take(kept),
        seat_payoffs=tuple(column.take(kept) for column in chain.seat_payoffs),
    )
