"""`Query`: a question in terms of a chain, and the way from there to a linear system."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from markovgames.arrays import Indices, Mask
from markovgames.chains.chain import Chain
from markovgames.chains.weights import edge_weights
from markovgames.errors import MarkovGamesError
from markovgames.numbers.arithmetic import Arithmetic, Residues
from markovgames.questions.posing.cache import remembered
from markovgames.solvers.graph.structure import ENDLESS, Components, analyse, distances
from markovgames.solvers.linear.lu import PlainLU
from markovgames.solvers.linear.system import RTOL, System

GOAL, MISS = 1, 2  # marks for the analysis


@dataclass(frozen=True)
class Reach:
    """From which states a goal is reached before play stops elsewhere, by structure alone."""

    components: Components
    possible: Mask
    certain: Mask


@dataclass(frozen=True, eq=False)
class Query:
    """A chain with its start, its target and the states to avoid, as numbers and masks.

    A start distribution or a discount derives `chain` from the user's own, `original`, by adding
    helper states. These come last, so the user's states, rows and edges keep their numbers.
    """

    chain: Chain
    start: int | None
    target: Mask
    avoid: Mask | None = None
    given: Mask | None = None  # the part of the target that the answer is conditioned on
    rtol: float = RTOL
    solver: str = "generic"  # or "lu"
    from_rules: bool = False  # if so, the game may have states that the chain lacks
    derived_from: Chain | None = None
    # Of `original`, if it was explored only as far as a horizon: the states that were not
    # expanded. Answers then hold only for the start, and for what play can come to from it.
    frontier: Mask | None = None

    @property
    def original(self) -> Chain:
        """The chain whose states the user can name."""
        return self.chain if self.derived_from is None else self.derived_from

    @cached_property
    def stop(self) -> Mask:
        """Where play ends: at the target, at a state to avoid, or at any other ending."""
        is_outline = self.target is self.chain.terminal and not len(self.chain.indices)
        stop = self.target if is_outline else self.target | self.chain.terminal  # spares a copy
        return stop if self.avoid is None else stop | self.avoid

    def require_start(self) -> int:
        if self.start is None:
            raise MarkovGamesError("the model has no start state: pass start= (--start)")
        return self.start

    def extended(self, chain: Chain, start: int | None) -> "Query":
        """The same question of a chain with more states, which belong to none of its sets."""

        def padded(mask: Mask) -> Mask:
            return np.append(mask, np.zeros(len(chain) - len(mask), bool))

        return replace(
            self,
            chain=chain,
            start=start,
            target=padded(self.target),
            avoid=None if self.avoid is None else padded(self.avoid),
            given=None if self.given is None else padded(self.given),
            derived_from=self.original,
        )

    def reached(self) -> Mask:
        """The states that play can come to from the start."""
        chain, sources = self.chain, np.array([self.require_start()])
        return distances(chain.state_indptr, chain.indices, sources, self.stop) >= 0

    def reach(self, goal: Mask) -> Reach:
        marks = np.where(goal, np.uint8(GOAL), self.stop.view(np.uint8) * np.uint8(MISS))
        components, reached = self.analyse(marks)
        return Reach(components, reached & GOAL > 0, reached & (MISS | ENDLESS) == 0)

    def analyse(self, marks: Indices | None = None) -> tuple[Components, Indices]:
        """The components where play goes on, and the marks that each state can reach.
        Both are shared with later questions, so do not change them."""
        chain = self.chain
        return remembered(
            chain,
            ("analysis", self._stopping, None if marks is None else marks.tobytes()),
            lambda: analyse(chain.state_indptr, chain.indices, self.stop, marks, self.start),
            lambda analysis: 10 * len(analysis[1]),
        )

    def system(
        self, components: Components, live: Mask, arithmetic: Arithmetic, solves: int = 1
    ) -> System:
        """The factored equations x = b + Q x whose unknowns are the `live` states. Those are
        whole components of `analyse`, from each of which play can get out of them all."""
        chain, live = self.chain, live & ~self.stop

        def factor() -> System:
            rows = chain.indptr, chain.indices, edge_weights(chain, arithmetic)
            if self.solver == "lu":
                return PlainLU(*rows, components.within(live))  # type: ignore[return-value]
            return System(*rows, components.within(live), arithmetic, self.rtol, solves)

        if self.solver == "lu" or chain.formulas:
            return factor()
        modulus = arithmetic.modulus if isinstance(arithmetic, Residues) else None
        numbers = type(arithmetic).__name__, arithmetic.literal, modulus, self.rtol, solves
        key = "system", self._stopping, np.packbits(live).tobytes(), numbers
        return remembered(chain, key, factor, lambda system: system.nbytes)

    @cached_property
    def _stopping(self) -> tuple[bytes, int | None]:
        """All that the order of the components depends on."""
        return np.packbits(self.stop).tobytes(), self.start
