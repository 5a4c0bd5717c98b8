"""What a sweep's rows were worked out from: its settings, the game's code, and its inputs.

Inputs are the files and the environment variables that the rules read.
Each row bears a stamp of these. A row whose stamp cannot be made again may be from other rules.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from fractions import Fraction
from pathlib import Path

from markovgames.files import atomically
from markovgames.processes.shipping import is_library, is_library_file
from markovgames.rules.fingerprint import fingerprint
from markovgames.rules.game import Game

_NO_DATA = ("/proc/", "/sys/", "/dev/")
_KERNELS = (".nbi", ".nbc")  # Numba's cache
_VARIABLE = "environment variable "  # before its name; alone, it stands for all of them
_reading = ContextVar[tuple[set[str], str] | None]("reading", default=None)  # names, and package


class Provenance:
    """The stamps of one sweep: a digest of its plain settings, a dot, and a digest of the rest.

    Each input that the rules turn out to read gives a new stamp, made from the last one and the
    input's contents. The inputs' names are kept in a hidden file beside the CSV.
    """

    def __init__(self, csv: Path, game: type[Game], settings: Mapping[str, object]) -> None:
        plain = {k: v for k, v in settings.items() if type(v) in (bool, int, float, Fraction, str)}
        self._settings = _digest(repr([game.__name__, sorted(plain.items())]))[:4]
        code = fingerprint([game, sorted(settings.items())], game.__module__)
        self._digests = [_digest(code, importlib.metadata.version("markovgames"))]
        self._home = str(getattr(sys.modules.get(game.__module__), "__file__", ""))
        self._list = csv.parent / f".{csv.name}.reads"
        self._files: dict[tuple[str, str], None] = {}  # each name and digest, in order

    @property
    def stamp(self) -> str:
        """For a row that is finished now."""
        return f"{self._settings}.{self._digests[-1]}"

    def is_current(self, stamp: str) -> bool:
        """Whether nothing that the row is known to depend on has changed."""
        return stamp.partition(".")[2] in self._digests

    def has_other_settings(self, stamp: str) -> bool:
        """The stamps of version 0.1.0 have no dot, and do not say."""
        return "." in stamp and not stamp.startswith(f"{self._settings}.")

    def recall(self) -> None:
        """Take in, as they are now, the inputs that earlier runs read."""
        with contextlib.suppress(OSError, ValueError, TypeError):  # their rows are then checked
            self._extend(contents(dict.fromkeys(json.loads(self._list.read_bytes()))))

    def note(self, files: Iterable[tuple[str, str]]) -> None:
        """Take in the inputs that a point has read."""
        if new := [file for file in dict.fromkeys(files) if file not in self._files]:
            self._extend(new)
            with atomically(self._list, overwrite=True) as temporary:
                temporary.write_text(json.dumps([name for name, _ in self._files]))

    def _extend(self, files: Iterable[tuple[str, str]]) -> None:
        for file in files:  # a copy of the game in another folder reads other files, so say where
            self._files[file] = None
            self._digests.append(_digest(self._digests[-1], self._home, *file))


def _digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]


def contents(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each name with a digest of that input, which is empty if there is none to read."""
    for name in names:
        digest = ""
        if name.startswith(_VARIABLE):
            variable = name.removeprefix(_VARIABLE)
            digest = _digest(repr(os.getenv(variable) if variable else sorted(os.environ.items())))
        elif os.path.isfile(name):
            with contextlib.suppress(OSError), open(name, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        yield name, digest


@contextlib.contextmanager
def inputs_read(game: type) -> Iterator[set[str]]:
    """Yields a set that gets the name of each input that the block reads."""
    _start_listening()
    token = _reading.set((names := set[str](), game.__module__.partition(".")[0]))
    try:
        yield names
    finally:
        _reading.reset(token)


@functools.cache
def _start_listening() -> None:
    """Python has an audit event for opening a file, but none for reading the environment."""
    sys.addaudithook(_listen)
    for method in ("__getitem__", "__iter__"):
        setattr(type(os.environ), method, _noting_variable(getattr(type(os.environ), method)))


def _noting_variable(method: Callable[..., object]) -> Callable[..., object]:
    def noted(environment: object, *key: str | bytes) -> object:
        if (reading := _reading.get()) and _is_for_rules(reading[1]):
            reading[0].add(_VARIABLE + "".join(map(os.fsdecode, key)))
        return method(environment, *key)

    return noted


def _is_for_rules(package: str) -> bool:
    """Whether the caller of `noted` is the game's code, or a library that the game called."""
    for frame, _ in traceback.walk_stack(sys._getframe(2)):
        owner = frame.f_globals.get("__name__", "").partition(".")[0]
        if owner == "markovgames":
            return False
        if owner == package or not is_library(owner):
            return True
    return False


def _listen(event: str, arguments: tuple[object, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or (reading := _reading.get()) is None:
        return
    path, flags = arguments[0], arguments[-1]
    is_written = isinstance(flags, int) and flags & os.O_WRONLY
    if is_written or not isinstance(path, str | bytes | os.PathLike):
        return
    name = os.fsdecode(path)
    with contextlib.suppress(ValueError):  # unless it is a module's cached bytecode
        name = importlib.util.source_from_cache(name)
    if not (is_library_file(name) or name.startswith(_NO_DATA) or name.endswith(_KERNELS)):
        reading[0].add(name)
