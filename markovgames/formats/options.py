"""What the caller asked of a reader or a writer, and what these have to tell the caller."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markovgames.chains.matrices.meaning import Meaning
from markovgames.errors import MarkovGamesError, printable, show, unknown
from markovgames.files import atomically

LAYOUTS = ("edges", "both", "columns", "rows", "none")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_TABLE = {"layout", "columns", "skip", "decimal", "counts", "endings", "sequences", "transpose"}
_FITTING = {  # the options that apply to only some formats
    "csv": _TABLE | {"delimiter"},
    "xlsx": _TABLE | {"sheet"},
    "json list": _TABLE,
    "json matrix": {"transpose"},
    "npy": {"transpose", "sequences"},
    "npz": {"transpose", "sheet"},
    "mtx": {"transpose"},
}


def option(name: str, value: object = None) -> str:
    """An option as Python and the command line spell it, for a message."""
    if value is None:
        return f"{name}= (--{name})"
    return f"{name}=True (--{name})" if value is True else f"{name}={value!r} (--{name} {value})"


@dataclass
class Options:
    """The arguments of `read`."""

    normalize: bool = False
    transpose: bool = False
    layout: str | None = None
    columns: Sequence[str] | None = None
    skip: int = 0
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    leak: bool = False
    rates: bool = False
    sequences: bool = False
    counts: str | None = None
    endings: Sequence[str] | None = None
    remarks: list[str] = field(default_factory=list)  # become warnings
    account: dict[str, str] = field(default_factory=dict)  # how the file was understood

    def __post_init__(self) -> None:
        if self.layout is not None and self.layout not in LAYOUTS:
            raise unknown("layout", self.layout, LAYOUTS)
        if self.decimal not in (None, ".", ","):
            raise MarkovGamesError(f"decimal must be '.' or ',', not {show(self.decimal)}")
        if not isinstance(self.skip, int) or not 0 <= self.skip < 2**31:
            raise MarkovGamesError(f"skip must be a number of rows, not {show(self.skip)}")
        if self.delimiter is not None:
            self.delimiter = _DELIMITERS.get(str(self.delimiter), str(self.delimiter))
            if len(self.delimiter) != 1 or self.delimiter in '"\r\n\0':
                raise MarkovGamesError(
                    f"delimiter must be one character, tab or space, not {show(self.delimiter)}"
                )
        self.columns, self.endings = (
            _headings("columns", self.columns),
            _headings("endings", self.endings),
        )
        if self.sequences:
            self._forbid("normalize rates transpose", f"together with {option('sequences', True)}")
        else:
            self._forbid("counts endings", f"without {option('sequences', True)}")
            if self.columns is not None and len(self.columns) != 3:
                raise MarkovGamesError(
                    "columns must be three headings: source, target, probability"
                )

    def require_fit(self, format: str) -> None:
        """An option that the format would ignore is a mistake."""
        unfit = set().union(*_FITTING.values()) - _FITTING.get(format, set())
        self._forbid(" ".join(sorted(unfit)), f"to a {format} file")

    def _forbid(self, names: str, circumstance: str) -> None:
        for name in names.split():
            if getattr(self, name):
                raise MarkovGamesError(f"{option(name)} does not apply {circumstance}")

    def describe_columns(self, headings: Sequence[str], roles: Mapping[int | None, str]) -> None:
        """Adds to the account what each column with a heading is read as."""
        self.account["columns"] = ", ".join(
            f"{show(heading, 40)}: {roles.get(i, 'not used')}"
            for i, heading in enumerate(headings)
            if heading
        )

    def meaning(self, called: str = "", matrix: bool = False) -> Meaning:
        """What the numbers are, if the file calls them "weights" or "rates", or says nothing."""
        names = ["normalize", "leak", "rates", *["transpose"] * (matrix and not self.transpose)]
        remedies = {name: f"give {option(name, True)}" for name in names}
        normalize = self.normalize or (called == "weights" and not (self.leak or self.rates))
        return Meaning(normalize, self.leak, self.rates, remedies=remedies, called=called)


def _headings(name: str, given: object) -> Sequence[str] | None:
    if given is not None and not isinstance(given, Sequence):
        raise MarkovGamesError(f"{name} must be a list of headings, not {show(given)}")
    return given.split(",") if isinstance(given, str) else given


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
