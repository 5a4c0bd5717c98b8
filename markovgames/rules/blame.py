"""Reporting an exception in a user's code by their own line."""

import contextlib
import functools
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

from markovgames.dice import Die
from markovgames.errors import LimitError, MarkovGamesError, printable, show

_OURS = Path(__file__).resolve().parents[1]


def blame(error: BaseException, doing: str) -> MarkovGamesError:
    """An error that says what was being done, what went wrong, and on which of the user's lines."""
    kind = "" if isinstance(error, MarkovGamesError) else f"{type(error).__name__}: "
    message = f"{doing}: {kind}{printable(str(error))}"
    if (frame := users_frame(error)) and not isinstance(error, SyntaxError):
        message += f"\n  {frame.filename}, line {frame.lineno}, in {frame.name}"
        message += f"\n    {printable(frame.line)}" if frame.line else ""
    return LimitError(message) if isinstance(error, LimitError) else MarkovGamesError(message)


def failure_in(state: object, error: BaseException) -> MarkovGamesError:
    unrolled = (
        ""
        if not holds_a_die(state)
        else (", which holds a die: only die.map(lambda roll: ...) rolls one within a move")
    )
    return blame(error, f"the rules failed in state {show(state)}{unrolled}")


def holds_a_die(state: object) -> bool:
    """A state may hold a die on purpose, but more often it was meant to be rolled."""
    return any(isinstance(part, Die) for part in (state if isinstance(state, tuple) else [state]))


def users_frame(error: BaseException) -> traceback.FrameSummary | None:
    """The innermost frame outside any library or, for an installed plugin, the outermost one."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if _OURS not in Path(frame.filename).resolve().parents
        and not frame.filename.startswith("<frozen")
        and frame.name != "__exit__"
        and (frame.filename, frame.name) != ("<string>", "__init__")  # of a dataclass
    ]
    own = [frame for frame in frames if not frame.filename.startswith(library_folders())]
    return own[-1] if own else frames[0] if frames else None


@functools.cache
def library_folders() -> tuple[str, ...]:
    return tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@contextlib.contextmanager
def blaming(doing: str) -> Iterator[None]:
    """Run a user's code; the library's own errors pass through as they are."""
    try:
        yield
    except MarkovGamesError:
        raise
    except Exception as error:
        raise blame(error, doing) from error
