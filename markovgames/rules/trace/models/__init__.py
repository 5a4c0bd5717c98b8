"""What Python's own functions and methods do when they are given symbols.

Each *model* takes the runtime and the arguments of the call. It returns `NotImplemented`, before
it has had any effect, for a case that it leaves to the real function with pinned arguments.
"""

from markovgames.rules.trace.models import (  # noqa: F401  they fill the tables
    containers,
    inspection,
    iteration,
    numbers,
    ordering,
)
from markovgames.rules.trace.models.numbers import TracedBinary
from markovgames.rules.trace.models.registry import FUNCTIONS, METHODS

__all__ = ["FUNCTIONS", "METHODS", "TracedBinary"]
