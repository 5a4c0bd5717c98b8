"""What the caller asked of a reader, and what that has to tell the caller."""

import shlex
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from markovgames.errors import MarkovGamesError, printable, show, unknown

LAYOUTS = ("edges", "both", "columns", "rows", "none")
ROLES = ("probability", "weight", "duration", "reward", "action", "done", "time", "state", "ignore")
NAMES = ("exact", "alike")
TIES = ("top", "bottom")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_TABLE = {"layout", "columns", "skip", "decimal", "transpose", "by_row", "percent"}
_TABLE |= {"sequences", "counts", "endings", "times", "ties"}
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
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{name.replace('_', '-')})"
    if isinstance(value, dict):
        flags = " ".join("--role " + shlex.quote(f"{key}={role}") for key, role in value.items())
        return printable(f"{name}={value!r} ({flags})")
    return f"{name}={value!r} (--{name} {shlex.quote(str(value))})"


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
    roles: Mapping[str, str] = field(default_factory=dict)
    names: str | None = None
    percent: bool | None = None
    times: str | None = None
    ties: str | None = None
    by_row: bool = False
    states: Sequence[Hashable] | None = None  # as given with a table in memory
    remarks: list[str] = field(default_factory=list)  # become warnings
    account: dict[str, str] = field(default_factory=dict)  # how the file was understood

    def __post_init__(self) -> None:
        for name, known in {"layout": LAYOUTS, "names": NAMES, "ties": TIES}.items():
            if getattr(self, name) not in (None, *known):
                raise unknown(name, getattr(self, name), known)
        if not isinstance(self.roles, Mapping):
            raise MarkovGamesError(f"roles must map headings to roles, not be {show(self.roles)}")
        for role in self.roles.values():
            if role not in ROLES:
                raise unknown("role", role, ROLES)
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
        self.columns = _headings("columns", self.columns)
        self.endings = _headings("endings", self.endings)
        if self.transpose:
            self._forbid("by_row", f"together with {option('transpose', True)}")
        if self.sequences:
            self._forbid(
                "normalize rates transpose percent", f"together with {option('sequences', True)}"
            )
        else:
            self._forbid("counts endings times ties", f"without {option('sequences', True)}")
            if self.columns is not None and len(self.columns) != 3:
                raise MarkovGamesError(
                    "columns must be three headings: source, target, probability"
                )

    def changed(self, settings: Mapping[str, Any]) -> "Options":
        """A copy with these options too, and with remarks and an account of its own."""
        roles = {**self.roles, **settings.get("roles", {})}
        return replace(self, **{**settings, "roles": roles}, remarks=[], account=dict(self.account))

    def role(self, heading: object) -> str | None:
        """The role that `roles` gives to the column with this heading."""
        return self.roles.get(_key(heading))

    def require_headings(self, headings: Iterable[object]) -> None:
        """A heading in `roles` that the table lacks is a mistake."""
        known = list(headings)
        for heading in self.roles:
            if heading not in map(_key, known):
                raise unknown("column", heading, filter(None, known))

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


def _key(heading: object) -> str:
    return str(heading).strip("\0 ")


def _headings(name: str, given: object) -> Sequence[str] | None:
    if given is not None and not isinstance(given, Sequence):
        raise MarkovGamesError(f"{name} must be a list of headings, not {show(given)}")
    return given.split(",") if isinstance(given, str) else given
