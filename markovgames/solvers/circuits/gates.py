"""Gates, of which equal ones are made once, and their order and memory as a `Circuit`."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from markovgames.arrays import Indices, Reals
from markovgames.numbers.floats import UNIT

Item = TypeVar("Item")

# What a gate gives, of its inputs a, b, c and d.
LOAD = 0  # the value of the state at exit number `detail`
NUMBER = 1  # the state's own number at `detail`
FILL = 2  # weights[0], or in the negated game weights[1]
SUM = 3  # the inputs times their weights
TIMES = 4  # a * b
OVER = 5  # a / b
PICK = 6  # a if the guard holds, or else b
BEST = 7  # the input that is best for the player; the guard tells whether that is seat 1
ASSUME = 8  # what a position on a cycle is assumed to be worth; 0 at first
SETTLE = 9  # corrects the assumption a, if b shows that it is wrong and the guard holds
REPEAT = 10  # goes back to gate number `detail` if an assumption was corrected
ENTRY = 11  # a is the next matrix's entry, if the guard holds, in row and column weights[:2]
MATRIX = 12  # the value of the game of the `detail` entries before it, if the guard holds

FAN = 4  # the most inputs of a gate; more make a tree
# The columns of an instruction, and the one after the weights.
OP, OUT, INPUTS, GUARD, DETAIL, WIDTH = 0, 1, 2, 6, 7, 8
OWN_MARGIN = FAN

# Each result is raised by this share, which pays in advance for the gate that reads it: up to
# five roundings in a weight, one in the product, two in the sum, and two in raising that.
MARGIN = 12 * UNIT
# A smaller positive result is raised to this, and a negative one to 0. So no product underflows.
FLOOR = 1e-250
LEAST_WEIGHT = 1e-50


class Unsuitable(Exception):
    """No bound can be proved without the game's stored moves. The message says why."""


class Gate(NamedTuple):
    op: int
    inputs: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    guard: int = 0
    detail: int = 0
    margin: float = MARGIN


class Circuit(NamedTuple):
    """Instructions. Each reads and writes *slots*, and the last leaves its result in slot 0."""

    code: Indices  # a row of WIDTH for each
    weights: Reals  # a row of FAN + 1 for each
    slots: int


class Gates:
    """A growing list of gates, each after its inputs. A gate is known by its place."""

    def __init__(self) -> None:
        self.all: list[Gate] = []
        self._known: dict[Gate, int] = {}
        self._best: dict[tuple[int, frozenset[int]], int] = {}
        self.zero = self.plain(0.0)

    def append(self, gate: Gate) -> int:
        """Add a gate that is never shared."""
        self.all.append(gate)
        return len(self.all) - 1

    def add(self, gate: Gate) -> int:
        if gate not in self._known:
            self._known[gate] = self.append(gate)
        return self._known[gate]

    def plain(self, number: float) -> int:
        """A number that is the same in the negated game, such as a count."""
        return self.add(Gate(FILL, weights=(number, number)))

    def amount(self, amount: float) -> int:
        """What is paid, to within one rounding."""
        up, down = rounded_up(np.array([amount, -amount])).tolist()
        return self.add(Gate(FILL, weights=(up, down)))

    def pick(self, guard: int, chosen: int, otherwise: int) -> int:
        if chosen == otherwise:
            return chosen
        return self.add(Gate(PICK, (chosen, otherwise), guard=guard))

    def sum(self, terms: Sequence[tuple[int, float]], margin: float = MARGIN) -> int:
        """Of gates, each with its weight."""
        shares: dict[int, list[float]] = {}
        for gate, weight in terms:
            if gate != self.zero and weight:
                shares.setdefault(gate, []).append(weight)
        merged = [(gate, math.fsum(shares[gate])) for gate in sorted(shares)]
        if any(weight < LEAST_WEIGHT for _, weight in merged):
            raise Unsuitable(f"a move has a chance below {LEAST_WEIGHT:g}")

        def joined(some: Sequence[tuple[int, float]]) -> tuple[int, float]:
            if len(some) == 1 and some[0][1] == 1:
                return some[0]
            # The padding is 0, since no weight would cancel an infinite input.
            inputs, weights = zip(*some, *[(self.zero, 0.0)] * (FAN - len(some)))
            return self.add(Gate(SUM, inputs, weights, margin=margin)), 1.0

        return _tree(merged, joined)[0] if merged else self.zero

    def best(self, seat: int, options: frozenset[int]) -> int:
        """For the player whom the guard `seat` names."""

        def joined(some: Sequence[int]) -> int:
            return some[0] if len(some) == 1 else self.add(Gate(BEST, tuple(some), guard=seat))

        if (seat, options) not in self._best:
            self._best[seat, options] = _tree(sorted(options), joined)
        return self._best[seat, options]

    def circuit(self, result: int) -> Circuit:
        """The gates that the result needs. A slot is used again once its value has been read."""
        order = self._needed_for(result)
        last_reader = self._last_readers(order) | {result: len(self.all)}
        freed_after: dict[int, list[int]] = {}
        free: list[int] = []
        slot_of, count = {result: 0}, 1
        for number in order:
            if number != result:
                if not free:
                    free, count = [count], count + 1
                slot_of[number] = free.pop()
                freed_after.setdefault(last_reader.get(number, number), []).append(slot_of[number])
            free += freed_after.pop(number, ())
        return self._encoded(order, slot_of, count)

    def whole_circuit(self) -> Circuit:
        """Every gate, with its own number as its slot, so that all can be read afterwards."""
        order = range(len(self.all))
        return self._encoded(order, dict(zip(order, order)), len(order))

    def _needed_for(self, result: int) -> list[int]:
        needed = [gate.op in (SETTLE, REPEAT) for gate in self.all]
        needed[result] = True
        for number in reversed(range(len(self.all))):
            if needed[number]:
                for each in self.all[number].inputs:
                    needed[each] = True
        return [number for number, is_needed in enumerate(needed) if is_needed]

    def _last_readers(self, order: Sequence[int]) -> dict[int, int]:
        """A matrix reads what its entries name, and a loop reads its inputs until it is over."""
        last: dict[int, int] = {}
        for number in order:
            gate = self.all[number]
            last.update(dict.fromkeys(gate.inputs, number))
            if gate.op in (MATRIX, REPEAT):
                begin = gate.detail if gate.op == REPEAT else number - gate.detail
                for inner in self.all[begin:number]:
                    last.update({each: number for each in inner.inputs if each < begin})
        return last

    def _encoded(self, order: Sequence[int], slot_of: dict[int, int], slots: int) -> Circuit:
        code, weights = [], []
        for place, number in enumerate(order):
            op, inputs, own_weights, guard, detail, margin = self.all[number]
            reads = [slot_of[each] for each in inputs[:FAN]] or [0]
            reads += reads[:1] * (FAN - len(reads))
            if op == REPEAT:
                detail = place - int(np.searchsorted(order, detail))  # how far back
            code.append((op, slot_of[number], *reads, guard, detail))
            weights.append((*own_weights, *[0.0] * (FAN - len(own_weights)), margin))
        return Circuit(np.array(code, np.uint32), np.array(weights), slots)


def rounded_up(amounts: Reals) -> Reals:
    """Amounts that are right to one rounding, raised as a gate raises its result."""
    lowered = np.where(amounts > -FLOOR, 0.0, amounts * (1 - MARGIN))
    return np.where(amounts > 0, np.maximum(amounts * (1 + MARGIN), FLOOR), lowered)


def _tree(items: Sequence[Item], joined: Callable[[Sequence[Item]], Item]) -> Item:
    """Join the items FAN at a time, until one is left."""
    waiting, done = list(items), 0
    while len(waiting) - done > FAN:
        waiting.append(joined(waiting[done : done + FAN]))
        done += FAN
    return joined(waiting[done:])
