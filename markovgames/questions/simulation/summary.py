"""`Simulation`: what many games came to."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from markovgames.arrays import Mask, Reals
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.display import html_table
from markovgames.questions.endings import UNDECIDED, WINNER
from markovgames.questions.simulation.boards import Board
from markovgames.questions.simulation.playing import Moment, sample_game_on
from markovgames.rules.blame import blaming
from markovgames.rules.states import State


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The outcome of many games. It can be copied and pickled.

    Attributes:
        times: The length of each game that reached the target.
        games: How many were played.
        seed: The seed that plays the same games again.
        max_steps: The most moves that a game was given.
        finished: For each game, whether it reached the target.
        cut_off: How many games were still going after `max_steps` moves.
        endings: How many games stopped in each state.
        rewards: For each reward's name, an array of every game's total, so that
            `rewards[name][finished]` lines up with `times`. A game that was cut off has its total
            so far, and one that was caught in a trap has NaN.
        explored: False if the game was played straight from its rules.

    >>> import markovgames as mg
    >>> played = mg.simulate(mg.load("craps"), games=1000, seed=1)
    >>> len(played.times), played.unfinished, sorted(played.endings)
    (1000, 0, ['lose', 'win'])
    """

    times: Reals
    games: int
    seed: int
    max_steps: int
    finished: Mask = field(kw_only=True)
    cut_off: int = field(kw_only=True)
    endings: dict[State, int] = field(kw_only=True)
    rewards: dict[str, Reals] = field(kw_only=True)
    explored: bool = field(kw_only=True)
    _measures: Mapping[str, Callable[[State], Hashable]] = field(kw_only=True)
    _midway: frozenset[State] = field(kw_only=True)  # the `endings` where the game is not over
    _has_chance: bool = field(kw_only=True)
    _sample: Board | list[Moment] = field(kw_only=True)  # rules may change, so theirs is played

    @property
    def unfinished(self) -> int:
        """How many games were cut off at `max_steps`, caught in a trap, or stopped elsewhere."""
        return self.games - len(self.times)

    @property
    def mean(self) -> float:
        """The mean length, which estimates `expected_time`.

        It is infinite if a game missed the target for good, and otherwise NaN if one was cut off,
        as the longest games would be missing from it. `times.mean()` is that of the rest.
        """
        if self.unfinished:
            return math.inf if self.unfinished > self.cut_off else math.nan
        return float(self.times.mean())

    @cached_property
    def measures(self) -> dict[str, dict[Hashable, int]]:
        """For each of the game's measures, how many games stopped with each of its values.

        A `target` or `avoid` may stop a game before it is over. There the winner is "undecided",
        and so is any other measure that fails.

        Raises:
            MarkovGamesError: A measure fails.

        >>> import markovgames as mg
        >>> mg.simulate(mg.load("risk"), games=100, seed=1).measures["winner"].keys()
        dict_keys(['attacker', 'defender'])
        """
        found = {}
        for name in self._measures:
            counts = Counter[Hashable]()
            for state, games in self.endings.items():
                counts[self._measured(name, state)] += games
            found[name] = dict(counts)
            with contextlib.suppress(TypeError):  # not all values have an order
                found[name] = dict(sorted(counts.items()))
        return found

    def _measured(self, name: str, state: State) -> Hashable:
        if state not in self._midway:
            with blaming(f"the measure {name} failed in state {show(state)}"):
                return self._measures[name](state)
        with contextlib.suppress(Exception):
            return UNDECIDED if name == WINNER else self._measures[name](state)
        return UNDECIDED

    def confidence_interval(self, confidence: float = 0.95) -> tuple[float, float]:
        """An interval for the expected length, by Student's t.

        It knows nothing of outcomes too rare to have been seen.

        Args:
            confidence: How often such an interval is to hold the true value.

        Returns:
            Its two ends. The upper one is infinite if a game was cut off, and both are if one
            missed the target for good.

        Raises:
            MarkovGamesError: `confidence` is not between 0 and 1.
        """
        if not isinstance(confidence, float) or not 0 < confidence < 1:
            raise MarkovGamesError(f"confidence must be between 0 and 1, not {show(confidence)}")
        if self.mean == math.inf:
            return math.inf, math.inf
        if len(self.times) < 2:
            return 0.0, math.inf
        from scipy.special import stdtrit

        mean, games = float(self.times.mean()), len(self.times)
        error = self.times.std(ddof=1) / math.sqrt(games)
        half = float(stdtrit(games - 1, (1 + confidence) / 2) * error)
        if np.ptp(self.times) == 0 and self._has_chance:
            half = -math.log1p(-confidence) / games * max(mean, 1)  # the rule of three
        return max(0.0, mean - half), math.inf if self.cut_off else mean + half

    def sample_game(self) -> list[Moment]:
        """One more game from the same seed, move by move.

        Returns:
            A `(time, state)` pair for the start and for each move, `After` states included. Where
            a player chooses, the pair's `.player` and `.action` say who and what.

        >>> import markovgames as mg
        >>> pig = mg.load("pig", goal=2, players=1)
        >>> mg.simulate(pig, policy="random", seed=1).sample_game()
        [(0.0, (0, 0), player=0, action='roll'), (1.0, 'done')]
        """
        if isinstance(self._sample, list):
            return [*self._sample]
        return sample_game_on(self._sample, self.seed, self.max_steps)

    def _fields(self) -> list[tuple[str, object]]:
        names = "games", "mean", "unfinished", *["cut_off"] * bool(self.cut_off), "seed"
        return [(name, getattr(self, name)) for name in names]

    def __repr__(self) -> str:
        return f"Simulation({', '.join(f'{name}={value}' for name, value in self._fields())})"

    def _repr_html_(self) -> str:
        return html_table((), [*self._fields(), ("95%", self.confidence_interval())])
