"""How a game was explored, for `markovgames info`."""

import linecache
from dataclasses import dataclass

from markovgames.errors import printable

SMALL = "the game is too small for tracing to pay"


@dataclass(frozen=True)
class Exploration:
    """Whether rules were traced or ran in plain Python and, if the latter, why.

    Attributes:
        blocks: How many blocks the rules' program has; 0 for plain Python.
        reason: Why the rules ran in plain Python.
        site: The file and the number of the user's line that is the cause, if one is.
        expanded: If exploring was cut short, how many states were read. The others come last.
    """

    blocks: int = 0
    reason: str = ""
    site: tuple[str, int] | None = None
    expanded: int | None = None

    @property
    def traced(self) -> bool:
        return self.blocks > 0

    def __str__(self) -> str:
        if self.traced:
            return f"traced to a program of {self.blocks:,} block{'s' * (self.blocks > 1)}"
        text = f"in plain Python: {self.reason}"
        if self.site:
            text += f"\n  {printable(self.site[0])}, line {self.site[1]}"
            source = linecache.getline(*self.site).strip()
            text += f"\n    {printable(source)}" if source else ""
        return text
