"""`Program`: a game's rules as arithmetic on a state's slots, ending in a step.

A program has no loops and no jumps. Its *nodes* each compute one number from earlier nodes. A
branch of the rules becomes a *guard*, a node that is 0 or 1, on each row or edge that depends on
it. States whose steps are too unlike to share nodes have different *blocks*.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

from markovgames.programs.operations import Op, float_of
from markovgames.programs.slots import Schema
from markovgames.programs.tables import Tables

Node: TypeAlias = int  # a position in `Program.nodes`
FALSE, TRUE = 0, 1  # the first two nodes of every program are the constants 0 and 1


class Expression(NamedTuple):
    """What a node computes. `detail` is a constant's value, or the number of a slot or table."""

    op: Op
    operands: tuple[Node, ...] = ()
    detail: int = 0


class Amount(NamedTuple):
    """A chance, duration, reward or payoff."""

    value: Node  # the nearest float
    exact: Node  # the object that it is, or None (object 0) if the rules gave a float


class Edge(NamedTuple):
    """One outcome. If its chance is 0, so is its guard."""

    guard: Node
    chance: Amount
    duration: Amount
    rewards: tuple[tuple[str, Amount], ...]
    target: int  # the number of a position or, if negative, `~target` is that of an exit
    # A die's faces that show the same state are one move. Such a face has its weight here, and
    # any other edge has 0.
    weight: int = 0


class Row(NamedTuple):
    """One action or, where nobody chooses, what happens. Equal `edges` are one tuple."""

    guard: Node
    action: Node  # an object
    edges: tuple[Edge, ...]
    total: Node  # a float within 1e-9 of 1: the sum of the chances, which are divided by it
    pair: tuple[int, int] | None = None  # if both choose at once, its row and column in the matrix
    sides: int = 0  # of a die: the weight that stands for certainty


class Position(NamedTuple):
    """The state itself, or a moment within its step. Its guards assume that it is reached."""

    name: Node  # an object: the rolls, outermost first, that make its `After` from the state
    player: Node  # a seat, -1 if nobody chooses, or -2 if both do
    rows: tuple[Row, ...]
    reached: Node


class Exit(NamedTuple):
    """A next state. Several exits may turn out to be the same state."""

    reached: Node
    slots: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Block:
    """The step of some states. An ending has no positions, and nor has a state to stop at."""

    failed: Node  # true in a state for which this block does not hold
    positions: tuple[Position, ...] = ()  # the first is the state itself
    exits: tuple[Exit, ...] = ()
    over: Node = FALSE  # constant: whether the game has ended
    stopped: Node = FALSE  # constant: whether it has not, but the question stops here
    payoffs: tuple[Amount, ...] = ()  # at an ending: one, or with `by_seat` one for each seat
    by_seat: bool = False
    has_subgame: bool = False
    assumed: Node = TRUE  # what sets its states apart. `failed` is true also where the rules raise

    @cached_property
    def edge_count(self) -> int:
        """The most moves that one state's step can have, once flattened."""
        return sum(len(row.edges) for position in self.positions for row in position.rows)

    @cached_property
    def step_nodes(self) -> list[Node]:
        """All that its positions and payoffs name."""
        rows = [row for position in self.positions for row in position.rows]
        edges = [
            edge for each in {id(row.edges): row.edges for row in rows}.values() for edge in each
        ]
        amounts = {*self.payoffs, *(amount for edge in edges for _, amount in edge.rewards)}
        amounts.update(amount for edge in edges for amount in (edge.chance, edge.duration))
        nodes = {node for amount in amounts for node in amount} | {edge.guard for edge in edges}
        nodes.update(node for row in rows for node in (row.guard, row.action, row.total))
        nodes.update(node for at in self.positions for node in (at.name, at.player, at.reached))
        return sorted(nodes)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A game's rules, for the states met so far. Meeting a new kind of state makes a new program.

    `tables` only remembers what Python functions returned, and never changes an entry.
    """

    nodes: Sequence[Expression]
    route: Node  # sorts states into kinds
    routes: tuple[int, ...]  # the block for each kind. A kind that has -1, or is not here, is new
    blocks: tuple[Block, ...]
    schema: Schema
    tables: Tables

    @property
    def has_subgame(self) -> bool:
        return any(block.has_subgame for block in self.blocks)

    def constant(self, node: Node) -> int | None:
        """The value of a node that is the same in every state."""
        op, _, value = self.nodes[node]
        return value if op is Op.CONSTANT else None

    def constant_float(self, node: Node) -> float | None:
        """The same for a node that holds a float."""
        bits = self.constant(node)
        return None if bits is None else float_of(bits)

    def alternatives(self, node: Node) -> set[Node]:
        """The nodes among which this one selects, or else itself."""
        op, operands, _ = self.nodes[node]
        return set().union(*map(self.alternatives, operands[1:])) if op is Op.SELECT else {node}

    def object(self, number: int) -> object:
        """The Python value for a number that an object node has given."""
        return self.tables.objects.values[number]

    def __repr__(self) -> str:
        return f"<Program: {len(self.nodes):,} nodes, {len(self.blocks):,} blocks>"


class _HasOperands(Protocol):
    @property
    def operands(self) -> tuple[Node, ...]: ...


def needed_for(
    nodes: Sequence[_HasOperands], wanted: Iterable[Node], known: Container[Node] = ()
) -> list[Node]:
    """The wanted nodes and all that they are computed from, in an order to compute them. What is
    `known` is left out."""
    ordered, seen = [], set()
    waiting = list(wanted)[::-1]
    while waiting:
        if (node := waiting.pop()) < 0:  # its operands are done
            ordered.append(~node)
        elif node not in seen and node not in known:
            seen.add(node)
            waiting += ~node, *nodes[node].operands[::-1]
    return ordered
