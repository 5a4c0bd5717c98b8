"""The ways in which tracing a step can stop short."""

from typing import TypeAlias

from markovgames.programs.program import Node

Site: TypeAlias = tuple[str, int]  # a file and a line of the user's


class Untraceable(Exception):
    """The rules do something that a program cannot."""

    def __init__(self, reason: str, site: Site | None = None) -> None:
        super().__init__(reason)
        self.reason, self.site = reason, site


class Raised(Exception):
    """The rules raise an error of this kind in all the sample states that get here.

    One that is kept must be a copy that is never raised. A traceback would hold on to the frames
    of all the callers, and so to a whole game's arrays.
    """

    def __init__(self, kind: type[BaseException]) -> None:
        self.kind = kind


class Split(Exception):
    """The sample states need different blocks: one for each value of `node`."""

    def __init__(self, node: Node, site: Site | None) -> None:
        self.node, self.site = node, site


class Restart(Exception):
    """All that was traced has assumed too much about the states, and must be done again."""

    def __init__(self, *examples: object, ordered_sets: bool = False) -> None:
        self.examples = examples  # of states that the schema has no place for
        self.ordered_sets = ordered_sets  # whether the rules look at the order of a set's items


class SubgameVaries(Exception):
    """A subgame's states, or its cycles, depend on the outer state. So it must be pinned."""


class OutOfWork(Exception):
    """Tracing one block has taken all the work that it was allowed."""
