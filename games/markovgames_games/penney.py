"""Penney's game, and waiting for a pattern."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from math import prod

import markovgames as mg


@dataclass(frozen=True)
class PatternRace(mg.Game):
    """Penney's game: flip or roll until one of some patterns appears.

    Each character of `faces` is equally likely, so "HHT" is a coin with two chances in three of
    heads and "123456" is a die. The game ends in the first of `patterns` to appear. Until then,
    the state is the longest run of the latest flips that begins a pattern.
    """

    patterns: tuple[str, ...] = ("HTT", "TTT")
    faces: str = "HT"
    start = ""

    def __post_init__(self) -> None:
        patterns = (self.patterns,) if isinstance(self.patterns, str) else tuple(self.patterns)
        object.__setattr__(self, "patterns", patterns)
        mg.whole_number("the number of patterns", len(patterns), 1, 100)
        for pattern in patterns:
            if not isinstance(pattern, str) or not set(pattern) <= set(self.faces):
                raise mg.MarkovGamesError(
                    f"pattern {pattern!r} is not made of faces {self.faces!r}"
                )
            mg.whole_number("the length of a pattern", len(pattern), 1, 1000)
        for long, short in permutations(patterns, 2):
            if long.endswith(short):
                raise mg.MarkovGamesError(f"patterns {long!r} and {short!r} could tie")

    @property
    def time_unit(self) -> str:  # type: ignore[override]
        return "flip" if len(set(self.faces)) == 2 else "roll"

    def is_over(self, run: str) -> bool:
        return run in self.patterns

    def step(self, run: str) -> mg.Die:
        return mg.Die(list(self.faces)).map(lambda face: self.trim(run + face))

    @mg.measure
    def winner(self, run: str) -> str | None:
        """The pattern that came first."""
        return run if self.is_over(run) else None

    def trim(self, run: str) -> str:
        for pattern in self.patterns:
            if run.endswith(pattern):
                return pattern
        while not any(pattern.startswith(run) for pattern in self.patterns):
            run = run[1:]
        return run

    @mg.solver("overlaps")
    def overlaps(self, *, exact: bool, modulus: int | None) -> object:
        """For one pattern: the sum of 1 / P(prefix) over the prefixes that it also ends with."""
        if len(self.patterns) > 1:
            return NotImplemented
        pattern, die = self.patterns[0], mg.Die(list(self.faces))
        prefixes = (pattern[: i + 1] for i in range(len(pattern)))
        waits = (1 / prod(die[face] for face in run) for run in prefixes if pattern.endswith(run))
        return sum(waits, Fraction()), 0
