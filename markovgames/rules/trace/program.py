"""The paths traced so far, merged into a tree of instructions for each shape of state.

A leaf of the tree writes a state's rows. On the way it may run through *segments*: smaller trees,
one for each face of a die whose function branches, which all lead back to the leaf.
"""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from markovgames.rules.trace import operations as op
from markovgames.rules.trace.paths import Instruction, Path, Segment
from markovgames.rules.trace.symbols import Graph, Guard, Site, Untraceable

MAX_WORDS = 2**25
TOO_MANY_PATHS = "the rules take too many different paths"
_ERRATIC = "the rules do not take the same steps each time"


@dataclass(slots=True)
class _Fork:
    """A guard in a tree or, without one, a place that points to the root of a tree."""

    guard: Guard | None
    address: int  # for the root of a shape's tree, the number of the shape
    computed: Sequence[int] = ()  # the nodes worked out since the fork before
    onward: dict[int, "_Fork | Leaf"] = field(default_factory=dict)  # by the guard's value


@dataclass(slots=True)
class Leaf:
    address: int  # of the JUMP with which it begins
    is_ending: bool = False
    segments: list[_Fork] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)  # the most that each segment adds
    width: int = 0  # the edges, rows and labels that it adds outside them


class Program:
    """An expression is worked out just before its first use on a path, or if it is required."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.code = array("I", [op.UNKNOWN, 0, 0])
        self.entries = array("I")  # by shape, where its tree begins
        self.registers = array("q")
        self.leaves: dict[int, Leaf] = {}  # by address, those of segments included
        self.widest = 1  # the most edges, rows or labels that one state can add
        self._forks: Counter[Site | None] = Counter()  # where new paths have left the known ones
        self._roots: dict[int, _Fork] = {}

    def add(self, path: Path) -> None:
        """Add a path that is new, or has a new way through one of its segments."""
        known, ready = len(self.leaves), set[int]()
        self.prepare(path.shape + 1)
        root = self._roots.setdefault(path.shape, _Fork(None, -1 - path.shape))
        leaf, is_new = self._leaf(root, path.guards, ready)
        if is_new:
            leaf.is_ending = path.player == op.ENDING
            self._write_output(leaf, path, set(ready))
            self.code.extend((op.DONE, path.player - op.ENDING, 0))
        segments = [each for each in path.output if isinstance(each, Segment)]
        if len(segments) != len(leaf.segments):
            raise Untraceable(_ERRATIC)
        for number, (segment, entry) in enumerate(zip(segments, leaf.segments)):
            inner, is_new = self._leaf(entry, segment.guards, inside := set(ready))
            if is_new:
                self._write_output(inner, segment, inside)
                self.code.extend((op.JUMP, entry.address + 3, 0))
                leaf.widths[number] = max(leaf.widths[number], inner.width)
        self.widest = max(self.widest, leaf.width + sum(leaf.widths))
        if len(self.leaves) == known:
            raise Untraceable(_ERRATIC)
        if len(self.code) > MAX_WORDS:
            raise Untraceable(TOO_MANY_PATHS, self.busiest_fork())

    def busiest_fork(self) -> Site | None:
        """The line at which most paths have parted from those before."""
        return max(self._forks, key=self._forks.__getitem__, default=None)

    def prepare(self, shapes: int) -> None:
        """Make the registers and entries that the latest paths need."""
        self.entries.frombytes(bytes(self.entries.itemsize * max(0, shapes - len(self.entries))))
        self.registers.frombytes(bytes(8 * (len(self._graph.nodes) - len(self.registers))))
        for register, value in self._graph.new_constants:
            self.registers[register] = value
        self._graph.new_constants.clear()

    def _leaf(self, fork: _Fork, guards: Sequence[Guard], ready: set[int]) -> tuple[Leaf, bool]:
        """The leaf that these guards lead to, and whether it is new, and so yet to be written.

        Adds to `ready` the nodes that are worked out on the way.
        """
        value, depth = 0, 0
        while (following := fork.onward.get(value)) is not None:
            if isinstance(following, Leaf) and depth == len(guards):
                return following, False
            expected = following.guard if isinstance(following, _Fork) else None
            if not (expected and depth < len(guards) and expected[::2] == guards[depth][::2]):
                raise Untraceable(_ERRATIC, expected.site if expected else None)
            assert isinstance(following, _Fork)
            ready.update(following.computed)
            fork, value, depth = following, guards[depth].value, depth + 1
        if fork.guard:
            self._forks[fork.guard.site] += 1
        for guard in guards[depth:]:
            self._link(fork, value)
            computed = self._compute(guard.node, ready)
            fork.onward[value] = following = _Fork(guard, len(self.code), computed)
            if guard.is_bool:
                self.code.extend((op.BRANCH, guard.node, 0, 0))
            else:
                self._write_case(guard.node, guard.value, 0)
            fork, value = following, guard.value
        self._link(fork, value)
        leaf = fork.onward[value] = self.leaves[len(self.code)] = Leaf(len(self.code))
        self.code.extend((op.JUMP, leaf.address + 3, 0))
        return leaf, True

    def _link(self, fork: _Fork, value: int) -> None:
        """Send play that has this value at the fork to the next instruction."""
        code = self.code
        if fork.address < 0:
            self.entries[-1 - fork.address] = len(code)
        elif fork.guard is None:
            code[fork.address + 1] = len(code)
        elif fork.guard.is_bool:
            code[fork.address + 2 + value] = len(code)
        elif value == fork.guard.value:
            code[fork.address + 4] = len(code)
        else:  # the cases form a tree of their own, which is searched by the value's bits
            case = fork.address
            while following := code[pointer := case + 5 + (value >> code[case + 3] & 1)]:
                case = following
            code[pointer] = len(code)
            self._write_case(fork.guard.node, value, min(code[case + 3] + 1, 63))
            code[code[pointer] + 4] = len(code)

    def _write_case(self, node: int, value: int, bit: int) -> None:
        self.code.extend((op.CASE, node, self._graph.raw_constant(value), bit, 0, 0, 0))

    def _compute(self, wanted: int, ready: set[int]) -> list[int]:
        """Write the instructions for a node and all that it needs. Returns the nodes."""
        nodes, computed, waiting = self._graph.nodes, [], [wanted]
        while waiting:
            node = waiting.pop()
            if node in ready or (expression := nodes[node]) is None:
                continue
            depth = len(waiting)
            for operand in expression[4::3] if expression[0] == op.STATE else expression[1:]:
                if nodes[operand] and operand not in ready:
                    waiting += (node, operand) if len(waiting) == depth else (operand,)
            if len(waiting) > depth:
                continue
            self.code.extend((expression[0], node, *expression[1:]))
            ready.add(node)
            computed.append(node)
        return computed

    def _write_output(self, leaf: Leaf, path: Path | Segment, ready: set[int]) -> None:
        for node in path.required:
            self._compute(node, ready)
        code, nodes, begin = self.code, self._graph.nodes, len(self.code)
        for instruction in path.output:
            if isinstance(instruction, Segment):
                leaf.segments.append(_Fork(None, len(code)))
                leaf.widths.append(0)
                code.extend((op.JUMP, 0, 0))
            elif instruction[0] in (op.SKIP_ZERO, op.SKIP_FLOAT_ZERO):
                self._write_unless_zero(instruction, ready)
            else:
                for node in instruction[1:]:
                    if nodes[node] and node not in ready:
                        self._compute(node, ready)
                code.extend(instruction)
        # No instruction is shorter than two words, or adds more than one of anything.
        leaf.width = (len(code) - begin) // 2 + 1

    def _write_unless_zero(self, instruction: Instruction, ready: set[int]) -> None:
        """An edge of probability 0 is left out, and so its state is not numbered."""
        skip, chance, state, label = instruction
        self._compute(chance, ready)
        self.code.extend((skip, chance, 0))
        pointer = len(self.code) - 1
        skipped = self._compute(state, ready) + self._compute(label, ready)
        self.code.extend((op.EDGE, state, label))
        self.code[pointer] = len(self.code)
        ready.difference_update(skipped)
