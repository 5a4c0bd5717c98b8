"""From a request about an unstored game to the bounds of its states' values."""

import contextlib
import math
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovgames.arrays import Indices, Reals, csr
from markovgames.arrays.kernels import without_collection
from markovgames.chains.unstored import Unstored
from markovgames.errors import AccuracyWarning
from markovgames.numbers.floats import UNIT
from markovgames.questions.answers import Estimate
from markovgames.questions.layered.intervals import Range, Starts
from markovgames.questions.posing.query import Query
from markovgames.rules.states import After
from markovgames.solvers.circuits import backward
from markovgames.solvers.circuits.backward import Bounds, Misordered
from markovgames.solvers.circuits.gates import Unsuitable
from markovgames.solvers.circuits.layers import Layer, find_layers, guess_layers
from markovgames.solvers.circuits.lowering import Aim, Step
from markovgames.solvers.circuits.tiles import Machine
from markovgames.solvers.circuits.turns import Turns

MOVES_PER_GAME = 1000  # for which the slack of a first attempt leaves room within rtol
LEAST_SLACK, MOST_SLACK = 32 * UNIT, 1e-9
FEW_DIGITS = 1e-3  # an answer with a larger error is refused
# What Python spends on a layer, in the time that the stored route takes for a move.
LAYER_COST, CYCLIC_LAYER_COST = 500, 10_000


@dataclass(frozen=True, eq=False)
class Task:
    """A question in the solver's terms."""

    game: Unstored
    query: Query  # of the game's outline
    starts: Starts
    aim: Aim
    paid: str | None  # where play stops: "payoff", "probability", "time" or nothing
    moment: After | None = None  # within the step of its one start, at which play begins

    @cached_property
    def machine(self) -> Machine:
        program, blocks = self.game.space.program, self.game.blocks.items()
        with without_collection():
            steps = {n: Step(program, block, self.aim) for n, block in blocks if block.positions}
            return Machine(self.game.space, self.aim, steps)

    @cached_property
    def final(self) -> Reals:
        """For each state in which play stops."""
        stop, payoff = self.query.stop, self.query.chain.payoff
        if self.paid == "payoff" and payoff is not None:
            return payoff.floats[stop]
        if self.paid == "time":
            return np.where(self.query.target[stop], 0.0, math.inf)
        return np.where(self.query.target[stop], float(self.paid == "probability"), 0.0)

    @cached_property
    def range(self) -> Range:
        """That all values are in."""
        if self.aim.time or self.aim.reward:
            return Range(0.0 if self.aim.time else -math.inf, math.inf)
        return Range(float(self.final.min(initial=0)), float(self.final.max(initial=0)))


@dataclass(frozen=True, eq=False)
class Solution:
    task: Task
    bounds: Bounds

    @cached_property
    def turns(self) -> Turns:
        with without_collection():
            return Turns(self.task.machine, self.bounds)

    @cached_property
    def at_start(self) -> Estimate:
        return self.task.starts.estimate(self.bounds, self.task.range)

    def relative_error(self) -> float:
        """At the start. Where gains and losses cancel, it is measured against the largest value."""
        value, _, error = self.at_start
        if not error:
            return 0.0
        upper, negated = self.bounds.upper, self.bounds.negated
        highest, lowest = (each.max(where=each < math.inf, initial=0) for each in (upper, negated))
        stakes = max(highest, lowest) if highest and lowest else abs(value)
        return float(error / stakes) if stakes else math.inf

    def of_positions(self, states: Indices, positions: Indices) -> tuple[Indices, Bounds]:
        """For these positions of these states: which live row is played, and their bounds."""
        space, stop = self.task.game.space, self.task.query.stop
        counts = np.array([max(1, len(each.positions)) for each in space.program.blocks])
        begins = csr.offsets(counts[space.blocks])
        played, lower, upper = np.zeros(begins[-1], csr.INDEX), *np.zeros((2, begins[-1]))
        for some, tables in self.turns.positions(np.flatnonzero(~stop).astype(csr.INDEX)):
            cells = begins[some, None] + np.arange(tables[0].shape[1])
            played[cells], lower[cells], upper[cells] = tables
        lower[begins[:-1]], upper[begins[:-1]] = self.bounds.of(slice(None))
        cells = begins[states] + positions * ~stop[states]
        return played[cells], Bounds(np.arange(len(cells) + 1), upper[cells], -lower[cells])


def solve(task: Task) -> Solution | None:
    """None if the game's stored moves are needed, or would serve better, and they fit.

    Raises:
        LimitError: They are needed, and do not fit; or not even the layers do.
    """
    game, stop = task.game, task.query.stop
    if stop.all():
        return None
    try:
        if layers := guess_layers(task.machine, stop):
            with contextlib.suppress(Misordered):
                return _if_accurate(_solved(task, layers), len(layers))
        layers = find_layers(task.machine, stop)
        if game.can_be_stored and not game.has_subgames and _overhead(layers) > game.space.moves:
            return None
        return _if_accurate(_solved(task, layers), len(layers))
    except Unsuitable as reason:
        game.require_storable(f"since {reason}, solving")
        return None


def _solved(task: Task, layers: dict[int, Layer]) -> Solution:
    """With much slack, cycles settle sooner. If that leaves too wide a bound, it is cut."""
    machine, rtol, stop = task.machine, task.query.rtol, task.query.stop
    slack = float(np.clip(rtol / MOVES_PER_GAME, LEAST_SLACK, MOST_SLACK))
    solution = Solution(task, backward.solve(machine, layers, stop, task.final, slack))
    is_cyclic = any(layer.cyclic for layer in layers.values())
    if (error := solution.relative_error()) <= rtol or not is_cyclic or slack == LEAST_SLACK:
        return solution
    del solution
    slack = max(LEAST_SLACK, slack * rtol / error / 4)
    return Solution(task, backward.solve(machine, layers, stop, task.final, slack))


def _overhead(layers: dict[int, Layer]) -> float:
    return sum(CYCLIC_LAYER_COST if each.cyclic else LAYER_COST for each in layers.values())


def _if_accurate(solution: Solution, depth: int) -> Solution | None:
    """Each of the `depth` layers may add a few roundings."""
    game, error = solution.task.game, solution.relative_error()
    if error <= max(solution.task.query.rtol, 64 * UNIT * depth):
        return solution
    if not error <= FEW_DIGITS:
        game.require_storable("since no digits can be proved in layers, solving")
    if game.can_be_stored:
        return None
    warnings.warn(
        f"the relative error can only be bounded by {error:.1e}, as the game is too large to store",
        AccuracyWarning,
        stacklevel=2,
    )
    return solution
