"""How much work goes into the parts of a report that nobody asked for by name."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from markovgames import budget
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.reports.data import Fact
from markovgames.reports.reasons import reason

T = TypeVar("T")
EXACT_COST = 50  # of a move in exact arithmetic, against floats


@dataclass(frozen=True)
class Effort:
    """The sizes past which a part is left out, with a word to say so."""

    excuse: str | None  # that word; None repeats the refusal of the limit that was reached
    states: float  # to explore, where the main answer did without
    work: float  # for each part, in the units of the work limit
    moves: float  # of a chain whose distributions are found
    listed: float  # endings, or other states
    advised_states: float  # with a choice, for the policy to be shown
    curve_entries: int = 0  # of a distribution's table. This and the following are 0 but on a page.
    drawn_moves: int = 0  # of a state graph
    valued_states: int = 0  # for which the advice also says what each action is worth
    opening_states: int = 0  # of the first turn, for advice where the whole policy is too long
    aim: str = ""  # the reward that is played for, whose total is what a reader comes for
    work_for_aim: float = 0  # for that total, in place of `work` and of the default work limit
    compared_moves: int = 0  # of a chain on which the solvers are compared

    @property
    def for_page(self) -> bool:
        return self.curve_entries > 0

    @property
    def is_limited(self) -> bool:
        return self.excuse is not None

    def shared_by(self, settings: int) -> "Effort":
        """For each of many settings on one page, so that the whole stays quick and small."""
        if settings == 1:
            return self
        return replace(
            self,
            work=max(self.work / settings, TERMINAL.work),
            curve_entries=min(self.curve_entries, max(200, 500_000 // settings)),
            drawn_moves=min(self.drawn_moves, 12_000 // settings),
            advised_states=self.advised_states // settings,
            valued_states=self.valued_states // settings,
            opening_states=max(self.opening_states // settings, 1),
            work_for_aim=0,
            compared_moves=self.compared_moves // settings,
        )

    @contextlib.contextmanager
    def for_aim(self) -> Iterator["Effort"]:
        """The effort for the total that is played for. A limit that the user has set holds."""
        is_default = budget.current().max_work == budget.Limits().max_work
        with budget.limits(max_work=self.work_for_aim if is_default else None):
            yield replace(self, work=self.work_for_aim)

    def limits(self) -> contextlib.AbstractContextManager[None]:
        now = budget.current()
        states = None if self.states == math.inf else min(self.states, now.max_states or math.inf)
        return budget.limits(max_states=states, max_work=min(self.work, now.max_work))

    def attempt(self, compute: Callable[[], T]) -> T | Fact:
        """The result or, as a fact without a name, why there is none."""
        try:
            with self.limits():
                return compute()
        except LimitError as refusal:
            return Fact("", missing=self.excuse or f"skipped: {refusal}")
        except MarkovGamesError as error:
            return Fact("", missing=f"none: {reason(error) if self.for_page else error}")


TERMINAL = Effort(
    "skipped as slow; --full asks for it",
    states=20_000,
    work=2e8,
    moves=200_000,
    listed=12,
    advised_states=50_000,
)
FULL = Effort(None, math.inf, math.inf, math.inf, math.inf, math.inf)
PAGE = Effort(
    "left out, as it would take long to work out",
    states=300_000,
    work=2e9,
    moves=25_000_000,
    listed=20,
    curve_entries=2_500,
    drawn_moves=200,
    advised_states=1_200_000,
    valued_states=8_000,
    opening_states=30_000,
    work_for_aim=4e10,  # Yahtzee's score takes about a third of this
    compared_moves=400_000,
)
