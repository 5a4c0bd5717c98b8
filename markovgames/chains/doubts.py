"""What a file left open, kept with its chain so that only the questions it bears on are refused."""

from dataclasses import dataclass
from typing import Self

from markovgames.arrays import Array
from markovgames.errors import MarkovGamesError
from markovgames.numbers.column import Numbers


@dataclass(frozen=True)
class MovesInDoubt:
    """Where some moves lead. A question settles it by having all the `endings` as its targets."""

    reason: str
    endings: tuple[int, ...]  # states that only one reading has


class TimesInDoubt(Numbers):
    """Stands in for the durations, so that whatever looks at them is refused."""

    reason: str

    def __init__(self, reason: str) -> None:
        object.__setattr__(self, "reason", reason)

    @property
    def floats(self) -> Array:  # type: ignore[override]
        raise MarkovGamesError(self.reason)

    def read_only(self) -> Self:
        return self

    def take(self, selection: Array) -> Self:
        return self
