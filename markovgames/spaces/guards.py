"""What stops rules that run away: too many states, states that grow, or too much memory."""

import dataclasses
import functools
from collections.abc import Iterable
from fractions import Fraction

from markovgames import budget
from markovgames.errors import LimitError, show
from markovgames.rules.states import State

PLAY_INSTEAD = "mg.simulate (markovgames simulate) plays a game without exploring it"
LARGE_STATE = 16_384  # as `size_of` counts
MOST_POSITIONS = 500_000  # within one step, unless max_states is given
BYTES_PER_UNSTORED_STATE = 40  # with its two bounds, once it is solved
MOST_STATES = 2**31 - 2**21  # that can be numbered
_PART = 8
_MOST_COUNTED = 2**26


def too_many_states(game: object, most: float, latest: State = None) -> LimitError:
    example = "" if latest is None else f", the latest being {show(latest)}"
    return LimitError(
        f"the rules of {type(game).__name__} give more than {most:,.0f} states{example}; if the "
        "game is finite, raise the limit with mg.limits(max_states=N) or --max-states. "
        f"{PLAY_INSTEAD}"
    )


def most_unstored_states() -> float:
    """How many states fit in memory if no move is stored."""
    return budget.memory_limit() // BYTES_PER_UNSTORED_STATE


def too_large(game: object, least: float, latest: State = None) -> LimitError:
    """For a game with at least so many states, which do not fit even if no move is stored."""
    example = "" if latest is None else f", such as {show(latest)}"
    if least > MOST_STATES:
        least, remedy = MOST_STATES, "no limit can allow many more"
    else:
        size = least * BYTES_PER_UNSTORED_STATE / budget.GIB
        remedy = (
            f"those alone take {size:.3g} GiB, and there may be far more. If the game is finite "
            "and would fit this machine, raise the limit with mg.limits(max_memory=BYTES) or "
            "--max-memory"
        )
    rounded_down = int(least) - int(least) % 10 ** max(0, len(str(int(least))) - 2)
    return LimitError(
        f"the rules of {type(game).__name__} give at least {rounded_down:,} states{example}; "
        f"{remedy}. {PLAY_INSTEAD}"
    )


def memory_watch(game: object) -> budget.MemoryWatch:
    return budget.MemoryWatch(f"exploring the states of {type(game).__name__}", PLAY_INSTEAD)


def size_of(state: State, most: float) -> int:
    """A state's characters and bits, and 8 for each of its parts. Counting stops past `most`."""
    size, parts = _PART, [state]
    while parts and size <= most:
        part = parts.pop()
        inner: Iterable[object] = ()
        if isinstance(part, int):
            size += part.bit_length()
        elif isinstance(part, str | bytes):
            size += len(part)
        elif isinstance(part, tuple | frozenset):
            inner = part
        elif type(part) is Fraction:
            inner = part.as_integer_ratio()
        elif dataclasses.is_dataclass(part) and not isinstance(part, type):
            inner = [getattr(part, each.name, None) for each in dataclasses.fields(part)]
        count = len(parts)
        parts += inner
        size += _PART * (len(parts) - count)
    return size


class GrowthWatch:
    """Refuses states that keep growing. A state may be large, but not double once it is."""

    def __init__(self) -> None:
        self._first_large: int | None = None

    def check(self, states: Iterable[State]) -> None:
        for state in states:
            most = 2 * self._first_large if self._first_large else _MOST_COUNTED
            size = size_of(state, most)
            if size > most:
                raise endless_growth(state)
            if size > LARGE_STATE and self._first_large is None:
                self._first_large = size


class StepWatch:
    """Refuses a step that goes on without end, as an endless subgame does."""

    due = 8  # the number of positions at which to check next
    moves_due = 2**17  # and of moves, at which to look at the memory

    def __init__(self, state: State) -> None:
        self._state = state

    @functools.cached_property
    def _growth(self) -> GrowthWatch:
        return GrowthWatch()

    @functools.cached_property
    def _memory(self) -> budget.MemoryWatch:
        return budget.MemoryWatch(f"the step of state {show(self._state)}")

    def check(self, positions: int, latest: State) -> None:
        most = budget.current().max_states or MOST_POSITIONS
        if positions > most:
            raise LimitError(
                f"the step of state {show(self._state)} passes through more than {most:,.0f} "
                f"positions, the latest being {show(latest)}; a subgame must have an end, such as "
                "a cap on its total. If it has, raise the limit with mg.limits(max_states=N) or "
                "--max-states"
            )
        self._growth.check([latest])
        self.due = positions + min(positions // 8 + 1, 4096)

    def check_memory(self, moves: int) -> None:
        self._memory.check()
        self.moves_due = moves + StepWatch.moves_due


def endless_growth(state: State) -> LimitError:
    return LimitError(
        f"the states keep growing in size, the latest being a very large {type(state).__name__}; "
        "keep in a state only what decides the future, and cap its numbers, as in min(gold, 1000)"
    )
