"""The limits on states, memory and work, past which a question is refused."""

import contextlib
import functools
import math
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

from markovgames.errors import LimitError, MarkovGamesError, show

GIB = 2**30
FEW_STATES = 5_000_000  # so many are allowed by default, however little memory there is
BYTES_PER_STATE = 256  # about what a packed state takes with its moves
_ALWAYS_AVAILABLE = 2**26  # below this the machine is not even asked


@dataclass(frozen=True)
class Limits:
    max_states: float | None = None
    max_memory: float | None = None
    max_work: float = 10**10


_current = ContextVar("limits", default=Limits())  # noqa: B039 (frozen)
current = _current.get


@contextlib.contextmanager
def limits(
    *,
    max_states: float | None = None,
    max_memory: float | None = None,
    max_work: float | None = None,
) -> Iterator[None]:
    """Change the limits inside a `with` block. Work past a limit raises `LimitError`.

    Args:
        max_states: How many states rules may give. By default one for each 256 bytes of
            `max_memory`, and at least 5,000,000. Rules that run in plain Python may by
            default have 5,000,000 states, not counting those in the middle of a step.
        max_memory: The bytes that exploring or solving may take. By default half of what the
            machine gives this process, and at most 8 GiB.
        max_work: Edges times steps for distributions and races, and its equivalent for
            simulations. By default 10**10, some tens of seconds.

    Raises:
        MarkovGamesError: If a limit is not a positive number.

    >>> with limits(max_states=1000):
    ...     state_limit()
    1000
    """
    given = {"max_states": max_states, "max_memory": max_memory, "max_work": max_work}
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        if not isinstance(value, Real) or not value > 0:
            raise MarkovGamesError(f"{name} must be a positive number, not {show(value)}")
        changes[name] = value if isinstance(value, int) else float(value)
    token = _current.set(replace(current(), **changes))
    try:
        yield
    finally:
        _current.reset(token)


def state_limit(count: float = math.inf) -> float:
    """How many states rules may give. If `count` is given, any limit above it may be returned."""
    if (given := current().max_states) is not None:
        return given
    return FEW_STATES if count <= FEW_STATES else max(FEW_STATES, memory_limit() // BYTES_PER_STATE)


def memory_limit() -> float:
    return current().max_memory or _default_memory()


def check_memory(size: float, what: str, alternative: str = "") -> None:
    """Refuse before `size` bytes are taken."""
    if size > (current().max_memory or _ALWAYS_AVAILABLE) and size > memory_limit():
        raise LimitError(
            f"{what} needs more than the memory limit of {memory_limit() / GIB:.3g} GiB; "
            "raise it with mg.limits(max_memory=BYTES) or --max-memory"
            + (f". {alternative}" if alternative else "")
        )


def check_work(work: float, what: str) -> None:
    if work > current().max_work:
        raise LimitError(
            f"{what} needs more than the work limit of {current().max_work:.3g}; "
            "raise it with mg.limits(max_work=N) or --max-work"
        )


class MemoryWatch:
    """Holds work whose size cannot be predicted to the limit, by the growth of the process."""

    def __init__(self, what: str, alternative: str = "") -> None:
        self._what, self._alternative = what, alternative
        self._baseline: int | None = None

    def check(self, coming: float = 0) -> None:
        """Refuse if the growth so far, with `coming` bytes more, is past the limit."""
        import psutil

        resident = psutil.Process().memory_info().rss
        if self._baseline is None:
            self._baseline = resident
        check_memory(resident - self._baseline + coming, self._what, self._alternative)


@functools.cache
def _default_memory() -> float:
    import psutil

    sizes = [psutil.virtual_memory().total, *cgroup_limits()]
    with contextlib.suppress(ImportError):
        import resource

        sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(8 * GIB, min(size for size in sizes if size > 0) / 2)


def cgroup_limits(root: Path = Path("/")) -> list[int]:
    """The memory limits of this process's control group and of each group above it.

    Containers set one at the top of the tree that they show; systemd and Slurm set it further
    down. `root` is where the file system begins.
    """
    groups = {"": "/", "memory": "/"}  # by controller, which version 2 leaves unnamed
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), path)
    sizes = []
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        group = Path(groups[controller].lstrip("/"))
        for folder in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # no such file, or it says "max"
                sizes.append(int((root / "sys/fs/cgroup" / controller / folder / name).read_text()))
    return sizes
