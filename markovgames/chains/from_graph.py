"""From a networkx graph to a `Chain`."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from itertools import chain as concatenated
from itertools import repeat
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import Chain
from markovgames.chains.matrices.checking import checked
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.rows import Decisions, Rows, build_chain, rows_in_order
from markovgames.chains.validation import require_player, validated
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers, Where
from markovgames.rules.states import State

if TYPE_CHECKING:
    import networkx as nx

Attributes = Mapping[Any, Any]  # of a node or an edge
EDGE_KEYS = frozenset({"probability", "duration", "action"})
NODE_KEYS = frozenset({"terminal", "player", "payoff"})
USE_WEIGHTS = "give every edge one, or call mg.random_walk(G) to use weights"
_flatten = concatenated.from_iterable


def from_graph(G: "nx.Graph") -> Chain:
    """The chain of a graph whose edges have a `probability` or, if it is `continuous`, a `rate`."""
    if not G.is_directed():
        raise MarkovGamesError(
            "the graph is undirected; use a DiGraph, or mg.random_walk(G) for a walk on it"
        )
    if G.graph.get("continuous") is True:
        chain, undeclared = unchecked(G, "rate")
        return checked(chain, Meaning(rates=True), undeclared=undeclared)
    return validated(*unchecked(G, "probability"))


def random_walk(G: "nx.Graph", weight: str | None = "weight") -> Chain:
    """The walk that leaves a node by an edge with a chance in proportion to its weight.

    An undirected edge leads both ways; a self-loop counts once.

    Args:
        G: Any networkx graph.
        weight: The attribute that holds the weights. An edge without it weighs 1, and so does
            every edge if this is None.

    Returns:
        The walk as a chain. A node that cannot be left ends it.

    Raises:
        MarkovGamesError: If a weight is negative or no number.

    >>> import networkx as nx, markovgames as mg
    >>> mg.expected_time(mg.random_walk(nx.cycle_graph(6)), 0, 3, exact=True).value
    Fraction(9, 1)
    """
    if not hasattr(G, "adjacency"):
        raise MarkovGamesError(f"random_walk needs a networkx graph, not {type(G).__name__}")
    return validated(*unchecked(G, weight, walk=True))


def unchecked(G: "nx.Graph", weight: str | None, walk: bool = False) -> tuple[Chain, Mask]:
    """The chain with this attribute as its weights, and the states that leave `terminal` unsaid.

    In a `walk`, an edge without the attribute weighs 1.
    """
    conversion = _Conversion(G, weight, walk)
    return conversion.chain(), conversion.undeclared


class _Conversion:
    """Lays the graph's attribute dicts out in row order, then reads them a column at a time."""

    def __init__(self, G: "nx.Graph", weight: str | None, walk: bool) -> None:
        self.graph, self.weight, self.walk = G, weight, walk
        self.states = list(G)
        self.numbers = dict(zip(self.states, range(len(self.states))))
        self.nodes = list(map(itemgetter(1), G.nodes(data=True)))
        self.node_keys = set(_flatten(self.nodes))
        self.terminal = np.zeros(len(self.states), bool)
        self.undeclared = np.ones(len(self.states), bool)
        self.unusable: dict[str, str] = {}
        neighbours: list[Attributes] = list(map(itemgetter(1), G.adjacency()))
        if self.states != list(map(itemgetter(0), G.adjacency())):  # a view may reorder them
            neighbours = [G.adj[state] for state in self.states]
        if "terminal" in self.node_keys:
            self._read_terminals(neighbours)
        self.indptr = csr.offsets(_lengths(neighbours))
        self.indices = np.fromiter(map(self.numbers.__getitem__, _flatten(neighbours)), csr.INDEX)
        self.edges: list[Attributes] = list(_values(neighbours))
        if G.is_multigraph():
            counts = _lengths(self.edges)
            self.indptr = csr.offsets(counts)[self.indptr]
            self.indices = np.repeat(self.indices, counts)
            self.edges = list(_values(self.edges))

    def chain(self) -> Chain:
        edge_keys = set(_flatten(self.edges))
        rows = self._read_choices() if "player" in self.node_keys else Rows(self.indptr)
        weights = self._read_weights()
        columns = self._rewards(edge_keys - EDGE_KEYS - {self.weight}, self.edges, self._edge)
        if "duration" in edge_keys or rows.choices:
            columns["duration"] = _column(self.edges, "duration", 1, self._edge)
        return build_chain(
            Chain,
            tuple(self.states),
            rows,
            self.indices,
            weights,
            columns,
            terminal=self.terminal,
            start=self.graph.graph.get("start"),
            time_unit=_time_unit(self.graph.graph.get("time_unit")),
            state_rewards=self._rewards(self.node_keys - NODE_KEYS, self.nodes, self._node),
            normalize=self.walk,
            unusable=self.unusable,
            **(self._read_payoffs() if "payoff" in self.node_keys else {}),
        )

    def _node(self, number: int) -> str:
        return f"state {show(self.states[number])}"

    def _edge(self, edge: int) -> str:
        source = self._node(csr.row_of(self.indptr, edge))
        return f"the move from {source} to {show(self.states[self.indices[edge]])}"

    def _read_terminals(self, neighbours: list[Attributes]) -> None:
        for number, node in enumerate(self.nodes):
            if (declared := node.get("terminal")) is not None:
                if declared not in (True, False):
                    raise MarkovGamesError(
                        f"terminal must be True or False in {self._node(number)}, "
                        f"not {show(declared)}"
                    )
                self.undeclared[number] = False
                if declared:
                    self.terminal[number], neighbours[number] = True, {}

    def _read_weights(self) -> Numbers:
        if self.walk:
            return _column(self.edges, self.weight, 1, self._edge)
        try:
            values = list(map(itemgetter(self.weight), self.edges))
        except KeyError:
            edge = next(i for i, data in enumerate(self.edges) if self.weight not in data)
            remedy = ""
            if "action" in self.edges[edge]:
                remedy = "; if its action is a choice, give the state a player"
            elif self.weight == "probability":
                remedy = f"; {USE_WEIGHTS}"
            raise MarkovGamesError(f"{self._edge(edge)} has no {self.weight}{remedy}") from None
        return Numbers.read(values, lambda edge: f"the {self.weight} of {self._edge(edge)}")

    def _read_payoffs(self) -> dict[str, object]:
        """A number is what player 0 wins. A tuple has an entry for each seat."""
        given = {i: node["payoff"] for i, node in enumerate(self.nodes) if "payoff" in node}
        seats = next((len(each) for each in given.values() if isinstance(each, tuple | list)), 0)
        if not seats:
            return {"payoff": _column(self.nodes, "payoff", 0, self._node)}
        for number, payoff in given.items():
            if not isinstance(payoff, tuple | list) or len(payoff) != seats:
                raise MarkovGamesError(
                    f"the payoff of {self._node(number)}, {show(payoff)}, must have {seats} "
                    "entries, as others have"
                )
        by_seat = zip(*(given.get(number, [0] * seats) for number in range(len(self.nodes))))
        columns = (Numbers.read(each, lambda i: f"a payoff of {self._node(i)}") for each in by_seat)
        return {"seat_payoffs": tuple(columns)}

    def _rewards(
        self, names: set[str], items: list[Attributes], where: Where
    ) -> dict[str, Numbers]:
        """Every other attribute that holds numbers. Labels, colours and the like are set aside."""
        columns = {}
        for name in sorted(names, key=str):
            try:
                columns[name] = _column(items, name, 0, where)
            except MarkovGamesError as error:
                self.unusable[name] = str(error)
        return columns

    def _read_choices(self) -> Rows:
        """Give each edge of a player's state a row of its own, in which it is certain."""
        starts: list[int] = []
        deciders, players, counts, actions = [], [], [], []
        for number, (node, begin, end) in enumerate(zip(self.nodes, self.indptr, self.indptr[1:])):
            if node.get("player") is None or begin == end:
                starts.append(begin)
                continue
            deciders.append(number)
            players.append(require_player(node["player"], self._node(number)))
            counts.append(end - begin)
            starts.extend(range(begin, end))
            actions.extend(self._read_actions(number, range(begin, end)))
        decisions = Decisions(deciders, players, counts, actions)
        return rows_in_order(len(self.states), np.array([*starts, len(self.edges)]), decisions)

    def _read_actions(self, number: int, edges: range) -> list[State]:
        actions: dict[State, None] = {}
        for edge in edges:
            data = self.edges[edge]
            if "action" not in data:
                raise MarkovGamesError(f"{self._edge(edge)} is a player's, but has no action")
            if data.get("probability", 1) not in (1, "1"):
                raise MarkovGamesError(
                    f"{self._edge(edge)} is a player's, so it cannot have a probability; "
                    "let the action lead to a state of its own in which chance moves"
                )
            try:
                repeated = data["action"] in actions
            except TypeError:
                raise MarkovGamesError(f"the action of {self._edge(edge)} is unhashable") from None
            if repeated:
                raise MarkovGamesError(
                    f"{self._node(number)} has two edges with the action {show(data['action'])}"
                )
            actions[data["action"]] = None
            self.edges[edge] = {"duration": 0, **data, self.weight: 1}
        return list(actions)


def _time_unit(given: object) -> str:
    is_word = isinstance(given, str) and given.isprintable() and 0 < len(given.strip()) <= 40
    return str(given) if is_word else Chain.time_unit


def _lengths(groups: Sequence[Sized]) -> Indices:
    return np.fromiter(map(len, groups), csr.INDEX, len(groups))


def _values(groups: Sequence[Attributes]) -> Iterable[Attributes]:
    plain = set(map(type, groups)) <= {dict}
    values: Any = dict.values if plain else methodcaller("values")
    return _flatten(map(values, groups))


def _column(items: Sequence[Any], name: object, default: int, where: Where) -> Numbers:
    plain = set(map(type, items)) <= {dict}
    if plain:
        values = list(map(dict.get, items, repeat(name), repeat(default)))
    else:
        values = [item.get(name, default) for item in items]
    return Numbers.read(values, lambda i: f"the {name} of {where(i)}")
