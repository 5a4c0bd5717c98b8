"""Making a `Program`: sorting sample states into kinds, and tracing a block for each kind."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from markovgames.arrays import Indices
from markovgames.programs.operations import Op
from markovgames.programs.program import FALSE, TRUE, Block, Node, Program, needed_for
from markovgames.programs.slots import Misfit, schema_for, split
from markovgames.programs.tables import OBJECTS, Results, Table
from markovgames.progress import Progress
from markovgames.rules.game import Game, has_payoff
from markovgames.rules.states import State
from markovgames.rules.trace.amounts import Amounts
from markovgames.rules.trace.blocks import BlockBuilder
from markovgames.rules.trace.containers import all_items
from markovgames.rules.trace.effects import Effects
from markovgames.rules.trace.exits import state_in
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.interpreter import Functions, Interpreter
from markovgames.rules.trace.operators import truth
from markovgames.rules.trace.signals import (
    OutOfWork,
    Raised,
    Restart,
    Site,
    Split,
    SubgameVaries,
    Untraceable,
)
from markovgames.rules.trace.tabulating import pinned
from markovgames.rules.trace.values import Value

Stop = Callable[[State], object] | None
MOST_SAMPLES = 64  # that a block is first traced with
MOST_CHECKED = 512  # against a block at one time
MOST_MORE = 16  # that are added each time that it proves too narrow
MANY_KINDS = 40
MOST_BLOCKS = 30_000


@dataclass
class _Kind:
    """The states that `Program.route` sends one way. States are columns of slots."""

    samples: Indices  # that its block was traced with
    waiting: list[Indices] = field(default_factory=list)  # those that may have no block
    block: int = -1


class Tracer:
    """Traces a game's rules for the states that it is shown.

    Its methods raise `Untraceable`, or `Restart` to be replaced by `after(restart)`.

    Attributes:
        work: What it has done, in units of about a microsecond.
        splits: How many kinds of state each line of the rules has told apart.
    """

    def __init__(
        self,
        game: Game,
        examples: Sequence[State],
        stop: Stop = None,
        seats: int = 2,
        ordered_sets: bool = False,
        functions: Functions | None = None,
    ) -> None:
        self.game, self.stop, self.seats, self._examples = game, stop, seats, examples
        self.graph = Graph(ordered_sets)
        self.schema = schema_for(examples, self.graph.objects)
        self.keeps_order = True  # whether moves must be listed in plain Python's very order
        self.functions = functions or Functions(game, stop, examples[0], examples[-1])
        self.work, self.most_for_a_block = 0, math.inf
        self.splits: Counter[Site | None] = Counter()
        self._effects = Effects(game, stop, examples[0])
        self._blocks: list[Block] = []
        self._kinds: list[_Kind] = []
        self._waiting: dict[int, int] = {}  # how many states wait, by kind
        self._route: Node = FALSE
        self._plain_subgames = False
        self._new_kind()

    def after(self, restart: Restart) -> "Tracer":
        examples = [*self._examples, *restart.examples]
        ordered = restart.ordered_sets or self.graph.objects.ordered_sets
        tracer = Tracer(self.game, examples, self.stop, self.seats, ordered, self.functions)
        if restart.examples and tracer.schema == self.schema:
            if ordered:
                raise Untraceable("the states have a form that cannot be packed")
            return self.after(Restart(*restart.examples, ordered_sets=True))
        tracer.work, tracer.keeps_order = self.work, self.keeps_order
        return tracer

    def program(self) -> Program:
        """The program as it is now."""
        routes = tuple(kind.block for kind in self._kinds)
        nodes, blocks = tuple(self.graph.nodes), tuple(self._blocks)
        return Program(nodes, self._route, routes, blocks, self.schema, self.graph.tables)

    def is_as_in(self, program: Program) -> bool:
        """Whether nothing has been traced, and no kind of state met, since that program."""
        sizes = len(program.blocks), len(program.routes), program.route
        return sizes == (len(self._blocks), len(self._kinds), self._route)

    def columns_of(self, states: Sequence[State]) -> Indices:
        """A row for each slot and variant, and a column for each state."""
        rows = []
        for state in states:
            try:
                rows.append(split(self.schema, state, self.graph.objects))
            except Misfit:
                raise Restart(state) from None
        return np.array(rows, np.int64).T

    def show(self, states: Indices) -> None:
        """Ask for blocks for these states, given as columns."""
        self.graph.look_at(states)
        kinds = self.graph.samples(self._route)
        for number in np.unique(kinds).tolist():
            self._kinds[number].waiting.append(own := states[:, kinds == number])
            self._waiting[number] = self._waiting.get(number, 0) + own.shape[1]

    @property
    def is_done(self) -> bool:
        """Whether every state that was shown has a block."""
        return not self._waiting

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    @property
    def next_count(self) -> int:
        """How many states `trace_next` hopes to serve."""
        return max(self._waiting.values(), default=0)

    def trace_next(self) -> int:
        """Do some of that work, for the most common kind. Returns how many states it has served.

        Raises:
            OutOfWork: If that takes more than `most_for_a_block`. It can be tried again.
        """
        number = max(self._waiting, key=self._waiting.__getitem__)
        kind, count = self._kinds[number], self._waiting.pop(number)
        states, kind.waiting = np.hstack(kind.waiting), []
        states = self._unserved(kind, _spread(states, MOST_CHECKED))  # the others will come again
        if states.shape[1]:
            most = MOST_SAMPLES if kind.block < 0 else MOST_MORE
            samples = np.hstack([kind.samples, _spread(states, most)])
            try:
                self._blocks.append(self._block_for(samples))
            except OutOfWork:
                self.show(states)
                raise
            except Split as parting:
                self._split(number, parting.node, parting.site, states)
                return 0
            kind.samples, kind.block = samples, len(self._blocks) - 1
            self.show(states := self._unserved(kind, states))
        return count - states.shape[1]

    def tables_of_whole_states(self, states: Indices) -> list[Table]:
        """The tables that seem to need an entry for each state, to judge by these states."""
        graph = self.graph
        graph.look_at(states)
        kinds, found = graph.samples(self._route), []
        graph.look_at(states := states[:, kinds == (common := np.bincount(kinds).argmax())])
        if states.shape[1] < MOST_MORE or self._kinds[common].block < 0:
            return []
        varying = set(np.flatnonzero(np.ptp(states, axis=1)[: self.schema.width]).tolist())
        slots: dict[Node, set[int]] = {}  # that each node depends on
        for node in needed_for(graph.nodes, [self._blocks[self._kinds[common].block].failed]):
            op, operands, detail = graph.nodes[node]
            key = operands[op is Op.LOOKUP :]
            slots[node] = {detail} if op is Op.SLOT else set().union(*map(slots.__getitem__, key))
            if op is Op.LOOKUP and slots[node] >= varying:
                keys = set(zip(*(graph.samples(each).tolist() for each in key)))
                found += [graph.tables.tables[detail]] * (len(keys) > 0.9 * states.shape[1])
        return found

    def _unserved(self, kind: _Kind, states: Indices) -> Indices:
        if kind.block < 0:
            return states
        self.graph.look_at(states)
        return states[:, self.graph.samples(self._blocks[kind.block].failed) != 0]

    def _new_kind(self) -> int:
        self._kinds.append(_Kind(np.zeros((2 * self.schema.width, 0), np.int64)))
        return len(self._kinds) - 1

    def _split(self, number: int, node: Node, site: Site | None, states: Indices) -> None:
        """Send the states of a kind on to one new kind for each value of a node."""
        graph, old = self.graph, self._kinds[number]

        def new_kind(key: Sequence[int]) -> int:
            self.splits[site] += 1
            return self._new_kind()

        table = graph.tables.add(
            Table("kind of state {}", new_kind, 1, site, results=Results(OBJECTS))
        )
        is_here = graph.equal(self._route, graph.constant(number))
        onward = graph.node(Op.LOOKUP, is_here, node, detail=table)
        self._route = graph.select(is_here, onward, self._route)
        graph.look_at(old.samples)
        for each in np.unique(kinds := graph.samples(self._route)).tolist():
            self._kinds[each].samples, self._kinds[each].block = (
                old.samples[:, kinds == each],
                old.block,
            )
        old.block = -1
        self.show(states)

    def _block_for(self, samples: Indices) -> Block:
        if len(self._blocks) >= MOST_BLOCKS:
            raise Untraceable("the rules take too many different paths")
        self.graph.look_at(samples)
        progress = Progress("tracing the rules")
        run, nodes = (
            Interpreter(self.graph, self._effects, self.functions, progress),
            len(self.graph.nodes),
        )
        run.allowed = self.most_for_a_block / 2
        run.is_one_of_many = len(self._kinds) > MANY_KINDS
        try:
            with progress:
                block = _on_a_roomy_stack(lambda: self._traced(run))
        except SubgameVaries:
            if self._plain_subgames:
                raise run.untraceable("a subgame's states depend on the outer state") from None
            self._plain_subgames = True
            return self._block_for(samples)
        except Raised as raised:
            raise run.untraceable(f"the rules fail with {raised.kind.__name__}") from None
        except RecursionError:
            raise run.untraceable("the rules nest too deeply") from None
        finally:
            self.work += 400 + 2 * run.work + 4 * (len(self.graph.nodes) - nodes)
        if self.graph.lanes(block.failed):
            raise run.untraceable("a number is too large, or the rules are erratic")
        return block

    def _traced(self, run: Interpreter) -> Block:
        game, state = self.game, state_in(run, self.schema, 0, self.schema.width)
        if run.pin_guard(truth(run, run.call(game.is_over, (state,), {}))):
            paid = run.call(game.payoff, (state,), {}) if has_payoff(game) else 0
            return _ending(run, paid)
        if self.stop and run.pin_guard(truth(run, run.call(self.stop, (state,), {}))):
            return Block(run.all_failures(), assumed=run.assumed, stopped=TRUE)
        step = run.step_of(game, state)
        builder = BlockBuilder(run, self.schema, self.seats, self._plain_subgames, self.keeps_order)
        return builder.block(step)


def _on_a_roomy_stack(trace: Callable[[], Block]) -> Block:
    """CPython asks the system for memory whenever calls cross the end of a small stretch of its
    stack, which can double the time of tracing. A large frame makes it take one long stretch."""
    return trace()


_on_a_roomy_stack.__code__ = _on_a_roomy_stack.__code__.replace(co_stacksize=2**15)


def _spread(states: Indices, most: int) -> Indices:
    return states[:, :: -(-states.shape[1] // most)]


def _ending(run: Interpreter, paid: Value) -> Block:
    by_seat = pinned(run, run.call(isinstance, (paid, tuple | list), {}))
    payoffs = tuple(map(Amounts(run).of, all_items(run, paid) if by_seat else [paid]))
    return Block(
        run.all_failures(), assumed=run.assumed, over=TRUE, payoffs=payoffs, by_seat=by_seat
    )
