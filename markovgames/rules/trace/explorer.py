"""Exploring by replay, with a pause to trace each new path, and a check against the plain rules."""

from array import array
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, csr
from markovgames.arrays.threads import clearing
from markovgames.chains.chain import Chain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.rows import Rows, build_chain
from markovgames.chains.validation import validated
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.progress import Progress
from markovgames.rules.measures import measure_names
from markovgames.rules.states import State
from markovgames.rules.trace import operations as op
from markovgames.rules.trace import replay as kernel
from markovgames.rules.trace.comparison import agree
from markovgames.rules.trace.paths import Tracer
from markovgames.rules.trace.program import TOO_MANY_PATHS, Program
from markovgames.rules.trace.store import Store
from markovgames.rules.trace.symbols import TOO_LARGE, Retrace, Untraceable
from markovgames.spaces import guards
from markovgames.spaces.packed import Coded
from markovgames.spaces.plain import PlainExplorer, Stop
from markovgames.spaces.shapes import build

if TYPE_CHECKING:
    from markovgames.rules.game import Game

COMPILED = 1e7  # an amount of work for which a kernel is always compiled
SAMPLE_EDGES, SAMPLE_SHARE = 1000, 0.0002  # that are checked: so many, and this share of the rest
ENDINGS_TRIED = 16  # of different shapes, on which the payoff and the measures are traced
_FAILURES = {kernel.OVERFLOW: TOO_LARGE, kernel.NEGATIVE: "a probability is negative"}


class TracedExplorer:
    """Gives the chain that `PlainExplorer` would, or raises `Untraceable`."""

    def __init__(
        self, game: "Game", starts: Sequence[State], stop: Stop, cautious: bool = False
    ) -> None:
        self.game, self.starts, self.stop = game, starts, stop
        self.tracer = Tracer(game, stop, cautious)
        self.program = Program(self.tracer.run.graph)
        self.store = Store(self.tracer.shapes, COMPILED)
        self._memory = guards.memory_watch(game)
        self._ending_shapes: set[int] = set()

    @property
    def done(self) -> int:
        return int(self.store.counts[kernel.DONE])

    @property
    def found(self) -> int:
        return int(self.store.counts[kernel.STATES])

    @property
    def paths(self) -> int:
        return len(self.program.leaves)

    def may_do_better(self, refusal: Untraceable) -> bool:
        """Whether a cautious explorer might succeed. A table that changes is often a memo."""
        run = self.tracer.run
        return not run.cautious and (isinstance(refusal, Retrace) or not run.tables.unchanged())

    def too_many_paths(self) -> Untraceable:
        site = self.program.busiest_fork() or self.tracer.run.default_site
        if site in self.tracer.run.sourceless:
            return Untraceable("the source of this function is not at hand", site)
        return Untraceable(TOO_MANY_PATHS, site)

    def path_of(self, state: State) -> int | None:
        """A number for the state's path, found without Numba: 0 for an ending, None if new."""
        shape, fields = self._split(state)
        program, tables = self.program, self.tracer.run.tables.data
        program.prepare(shape + 1)
        registers = memoryview(program.registers)
        registers[: len(fields)] = array("q", fields)
        floats = registers.cast("B").cast("d")
        buffers: Any = program.code, program.entries, None, registers, floats, tables
        machine = kernel.Machine(*buffers)
        leaf = program.leaves.get(kernel.follow_guards(machine, program.entries[shape]))
        entries = (program.code[segment.address + 1] for segment in leaf.segments) if leaf else ()
        if not leaf or any(kernel.follow_guards(machine, entry) <= 0 for entry in entries):
            return None
        return 0 if leaf.is_ending else leaf.address

    def learn(self, state: State) -> None:
        """Trace a state whose path is new."""
        path = self.tracer.trace(state)
        self.program.add(path)
        if path.player == op.ENDING and path.shape not in self._ending_shapes:
            self._ending_shapes.add(path.shape)
            self._require_equality(state)

    def _require_equality(self, ending: State) -> None:
        """The payoff and the measures will be given copies of the states, so must not use `is`."""
        if len(self._ending_shapes) <= ENDINGS_TRIED:
            tracer = Tracer(self.game, None, cautious=True)
            for name in ("payoff", *measure_names(type(self.game))):
                tracer.refuse_identity(getattr(self.game, name), ending)

    def _split(self, state: State) -> tuple[int, list[int]]:
        try:
            shape, fields = self.tracer.shapes.split(state)
        except RecursionError:
            raise Untraceable("a state is nested too deeply") from None
        if max(map(abs, fields)) >= op.LIMIT:
            raise Untraceable(TOO_LARGE)
        return shape, [int(each) for each in fields]

    def _machine(self) -> kernel.Machine:
        """Views of the program, which cannot grow while they exist."""
        program, shapes = self.program, self.tracer.shapes
        program.prepare(len(shapes.shapes))
        registers = np.asarray(program.registers)
        return kernel.Machine(
            np.asarray(program.code),
            np.asarray(program.entries),
            np.asarray(shapes.lengths),
            registers,
            registers.view(np.float64),
            np.asarray(self.tracer.run.tables.data),
        )

    def begin(self) -> None:
        """Number the starts, and load the kernel."""
        self.store.add_starts([self._split(start) for start in self.starts])
        self._memory.check()
        self._replay(np.zeros_like(self.store.make_room(1)))

    def _replay(self, most: Indices) -> tuple[int, int]:
        store = self.store
        arrays = store.states, store.labels, store.out, store.counts, most
        with clearing(*store.edges_ahead(most, self.program.widest)):
            return kernel.replay(COMPILED, self._machine(), *arrays)

    def run(self, progress: Progress, may_trace: Callable[[], bool] = lambda: True) -> bool:
        """Explore until a new path may not be traced. Returns whether all states are done."""
        store, program, traced = self.store, self.program, -1
        while self.done < self.found:
            why, address = self._replay(store.make_room(program.widest))
            if why == kernel.HEAVY_DIE:
                raise Retrace(TOO_LARGE)
            if why in _FAILURES:
                raise Untraceable(_FAILURES[why], self._site_of_overflow())
            if why == kernel.MISFIT:
                store.widen(self._fields_at(address))
            elif why == kernel.NEW_PATH:
                if not may_trace():
                    return False
                self.learn(self._current_state())
            if why != kernel.NEW_PATH or self.paths > traced + 100:
                traced = self.paths
                self._look_around(progress)
        return True

    def _current_state(self) -> State:
        """The state at which the kernel has stopped. It has left its slots in the registers."""
        shapes, shape = self.tracer.shapes, self.store.states.shapes.item(self.done)
        return build(shapes.shapes[shape], iter(self.program.registers[1 : shapes.lengths[shape]]))

    def _fields_at(self, address: int) -> list[int]:
        """The fields of the state that an instruction has just described."""
        code, registers, shapes = self.program.code, self.program.registers, self.tracer.shapes
        shape, count = code[address + 2 : address + 4]
        fields = [shapes.family[shape], *registers[1 : shapes.lengths[shape]]]
        for place in range(address + 4, address + 4 + 3 * count, 3):
            fields[code[place]] = registers[code[place + 1]] + code[place + 2] - op.BIAS
        return fields

    def _site_of_overflow(self) -> tuple[str, int] | None:
        self.tracer.trace(self._current_state())  # which raises, with the line
        return self.tracer.run.default_site

    def _look_around(self, progress: Progress) -> None:
        if (most := budget.state_limit(self.found)) < self.found:
            self._check(*self._read_labels())
            raise guards.too_many_states(self.game, most, self.store.packed_states()[-1])
        self._memory.check()
        progress.update(self.found)

    def chain(self) -> Chain:
        """The chain once `run` has finished, validated, and without payoffs."""
        store = self.store
        store.trim()
        columns, actions = self._read_labels()
        self._check(columns, actions)
        edge_bytes = sum(8 if each.codes is None else 12 for each in columns.values())
        self._memory.check(coming=edge_bytes * len(store.out.labels))
        chain = self._chain_of(store.packed_states(), store.out, columns, actions)
        timed = columns.get("duration")
        if self.tracer.chances_vary or (timed is not None and (timed.floats < 0).any()):
            return validated(chain)
        return chain  # `_check` has validated a state of each path, and so all of them

    def _read_labels(self) -> tuple[dict[str, Numbers], dict[int, Hashable]]:
        labels, count = self.store.labels, self.store.counts[kernel.LABELS]
        try:
            return self.tracer.labels.read(labels.parents[:count], labels.values[:count])
        except MarkovGamesError:
            raise Untraceable("a move carries something that is not a number") from None

    @staticmethod
    def _chain_of(
        states: Sequence[State],
        out: kernel.Output,
        columns: dict[str, Numbers],
        actions: dict[int, Hashable],
    ) -> Chain:
        choices = None
        if out.players.max() > CHANCE:
            choices = Choices(
                out.first, np.maximum(out.players, CHANCE), Coded(out.actions, actions)
            )
        by_edge = {name: columns[name].take(out.labels) for name in sorted(columns)}
        weights, terminal = by_edge.pop("probability"), out.players == op.ENDING
        rows = Rows(out.indptr, choices)
        return build_chain(Chain, states, rows, out.targets, weights, by_edge, terminal=terminal)

    def _check(self, columns: dict[str, Numbers], actions: dict[int, Hashable]) -> None:
        """Ask the plain rules about the latest state of each path, and a sample of the others."""
        latest = [self.program.code[address + 2] - 1 for address in self.program.leaves]
        share = min(0.01, SAMPLE_EDGES / (1 + self.store.counts[kernel.EDGES]) + SAMPLE_SHARE)
        count = int(share * self.done)
        spread = np.linspace(0, self.done - 1, count).astype(int).tolist()
        sample = np.array(sorted({*latest, *spread} - {-1, self.done}), np.int64)
        if not len(sample):
            return
        states, out = self.store.packed_states(), self.store.out
        first, rows = csr.select_rows(out.first, sample)
        indptr, edges = csr.select_rows(out.indptr, rows)
        part = out._replace(
            first=first, players=out.players[sample], indptr=indptr, actions=out.actions[rows],
            targets=out.targets[edges], labels=out.labels[edges],
        )  # fmt: skip
        try:
            plain = PlainExplorer(self.game, list(states.at(sample)), self.stop).first_moves()
        except MarkovGamesError as error:
            raise Untraceable(f"the rules fail: {show(str(error), 200)}") from None
        if not self.tracer.run.tables.unchanged() or not agree(
            self._chain_of(states, part, columns, actions), plain
        ):
            reason = (
                "the traced and the plain rules disagree, so they depend on more than the state"
            )
            raise Untraceable(reason, self.tracer.run.default_site)
