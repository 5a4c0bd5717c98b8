"""What the caller asked of a writer, and what that has to tell the caller."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from markovgames.errors import MarkovGamesError, printable, show
from markovgames.files import atomically


@dataclass
class Writing:
    """The arguments of `write`."""

    path: Path
    format: str
    overwrite: bool
    decimals: bool
    remarks: list[str] = field(default_factory=list)  # become warnings
    written: list[Path] = field(default_factory=list)

    def leaves_out(self, what: str) -> None:
        self.remarks.append(f"this {self.format} file does not hold {printable(what)}")

    def cannot_hold(self, what: str) -> MarkovGamesError:
        remedy = "" if self.format == "json" else "; write a .json file instead"
        return MarkovGamesError(f"a {self.format} file cannot hold {what}{remedy}")

    def save(self, files: Mapping[Path, Iterable[str]], encoding: str = "utf-8") -> None:
        """Write every file in full before any takes its name."""
        with contextlib.ExitStack() as stack:
            for path, pieces in files.items():
                if path.is_dir():
                    raise MarkovGamesError(f"cannot write {path}: it is a folder")
                temporary = stack.enter_context(atomically(path, self.overwrite))
                try:
                    with temporary.open("w", encoding=encoding, newline="") as stream:
                        stream.writelines(pieces)
                except UnicodeEncodeError as error:
                    raise self.cannot_hold(show(error.object[error.start])) from None
        self.written.extend(files)
