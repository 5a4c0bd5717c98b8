"""Working out one point, wherever that happens."""

import dataclasses
import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from markovgames import budget
from markovgames.errors import MarkovGamesError
from markovgames.plugins.parameters import construct, write
from markovgames.reports.reasons import reason
from markovgames.rules.blame import blame
from markovgames.rules.game import Game
from markovgames.sweeps.provenance import contents, inputs_read

T = TypeVar("T")
Parameters: TypeAlias = Mapping[str, object]
Caught: TypeAlias = tuple[type[Warning], str]  # a warning's category and message


class Outcome(NamedTuple, Generic[T]):
    """What a worker sends back: what the job's function returned, or else why it failed."""

    value: T | None = None
    error: str | None = None
    reason: str = "it could not be worked out"  # the error, in words for the reader of a page
    warnings: tuple[Caught, ...] = ()
    files: tuple[tuple[str, str], ...] = ()  # that it read, each with a digest


def name_of(point: Parameters) -> str:
    return " ".join(f"{name}={write(value)}" for name, value in point.items())


@dataclass(frozen=True)
class Job(Generic[T]):
    """All that the points of a sweep share."""

    game: type[Game]
    fixed: Parameters  # those that the grid leaves alone
    function: Callable[[Game], T]
    limits: budget.Limits
    notes_files: bool = False  # whether outcomes list the files that were read

    def solve(self, point: Parameters) -> Outcome[T]:
        if not self.notes_files:
            return self._with_warnings(point)
        with inputs_read(self.game) as names:
            outcome = self._with_warnings(point)
        return outcome._replace(files=tuple(contents(sorted(names))))

    def _with_warnings(self, point: Parameters) -> Outcome[T]:
        """They are for the sweep to give with the point's name. Python catches them for
        all threads at once, so in any but the main one they are given as they come."""
        if threading.current_thread() is not threading.main_thread():
            return self._outcome(point)
        with warnings.catch_warnings(record=True) as caught:
            outcome = self._outcome(point)
        found = ((each.category, str(each.message)) for each in caught)
        return outcome._replace(warnings=tuple(dict.fromkeys(found)))

    def _outcome(self, point: Parameters) -> Outcome[T]:
        try:
            with budget.limits(**dataclasses.asdict(self.limits)):
                return Outcome(self.function(construct(self.game, {**self.fixed, **point})))
        except MarkovGamesError as error:
            return Outcome(error=str(error), reason=reason(error))
        except MemoryError:
            return Outcome(error="out of memory")
        except (Exception, SystemExit) as error:
            return Outcome(error=str(blame(error, "the question failed")))
