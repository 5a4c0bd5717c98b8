"""A file's bytes, within the size limit, its text, and the format that it is in."""

import gzip
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from markovgames import budget
from markovgames.arrays import csr
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.files import decode
from markovgames.tables.options import option

MAX_BYTES = 2**31
MEMORY_PER_BYTE = 5  # the bytes, the text, and the arrays made of them

_ARCHIVE = b"PK\x03\x04"
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*\{)')
_XML = re.compile(r"\s*<(\?xml|graphml|!--|!DOCTYPE)")
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["'](?![\w.-]*16)([\w.-]+)""")
_FROM_PRISM = "-exportmodel m.all` writes m.tra, which is read"
_FROM_STORM = "load it with stormpy, and export its rows to JSON as {state: {target: probability}}"
# Formats that users bring and that are not read: their extensions, their first bytes, and advice.
_UNSUPPORTED = [
    (".lab .sta .srew .trew .rew", None, "this file goes with a .tra file; read that one instead"),
    (".dot .gv", None, "DOT is written but not read; save the graph as GraphML or JSON"),
    (".gml .gexf", None, "GML and GEXF are not read; save the graph as GraphML or JSON"),
    (".yaml .yml", None, "YAML is not read; save the model as JSON"),
    (".pkl .pickle", None, "a pickle can run code, so it is never read; save a CSV or .npy file"),
    (".rds .rda .rdata", None, "this is an R data file; export it with write.csv(P, 'P.csv')"),
    (".parquet .feather", None, "Parquet and Feather are not read; save the table as CSV"),
    (".pm .nm .sm .prism", None, f"this is a PRISM program; `prism FILE {_FROM_PRISM}"),
    (".pexp", None, f"this is PRISM's combined format; `prism -importmodel FILE {_FROM_PRISM}"),
    (".umb", None, f"this is a binary UMB model; `prism -importmodel FILE {_FROM_PRISM}"),
    (".drn", rb"(//.*\s+)*@type:", f"this is Storm's DRN format; {_FROM_STORM}"),
    (".jani", rb'(?s).{0,9}\{.*"jani-version"', f"this is a JANI model; {_FROM_STORM}"),
    (".mat", rb"MATLAB \d", "this is a MATLAB file; export it with writematrix(P, 'P.csv')"),
    ("", rb"(?s)PK.{28}mimetype", "this is an OpenDocument workbook; save it as xlsx or CSV"),
    ("", rb"\xd0\xcf\x11\xe0", "this is an .xls or encrypted workbook; save it as xlsx or CSV"),
]


class EmptyFileError(MarkovGamesError):
    """Only some of a model's files may be empty."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"the content is larger than the limit of {MAX_BYTES >> 30} GiB")
    budget.check_memory(size * MEMORY_PER_BYTE, "reading the file")


@dataclass(frozen=True)
class Source:
    path: Path
    data: bytes  # unpacked, if the file was gzipped
    encoding: str | None = None

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> "Source":
        try:
            check_size(path.stat().st_size)
            with path.open("rb") as stream:
                data = _drain(stream)
            if data.startswith(b"\x1f\x8b"):
                data = _drain(gzip.GzipFile(fileobj=io.BytesIO(data)))
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise MarkovGamesError(f"cannot read the file: {reason}") from None
        declared = _XML_ENCODING.match(data[:200])
        return cls(path, data, encoding or (declared[1].decode() if declared else None))

    @cached_property
    def text(self) -> str:
        """With "\\n" for every line ending."""
        text = decode(self.data, self.encoding).rstrip("\x1a\0")
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise MarkovGamesError(
                f"this is not text: line {line} has a NUL; remove it, or give the "
                + option("encoding")
            )
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        if "```" in text[:100]:  # pasted with the fence round it
            text = re.sub(r"(?m)^```\w*$", "", text)
        if not text or text.isspace():
            raise EmptyFileError("the file is empty")
        return text

    def format(self, by_name: str | None) -> str:
        """The format that the content shows, where the extension says nothing or is wrong."""
        suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix
        if self.data.startswith(b"\x93NUMPY"):
            return "npy"
        if self.data.startswith(b"%%MatrixMarket"):
            return "mtx"
        for suffixes, beginning, advice in _UNSUPPORTED:
            if suffix in suffixes.split() or (beginning and re.match(beginning, self.data[:2000])):
                raise MarkovGamesError(advice)
        if self.is_archive:
            return "npz" if by_name == "npz" or b".npy" in self.data[:200] else "xlsx"
        if by_name not in (None, "csv", "xlsx"):
            return str(by_name)
        return "json" if _JSON.match(self.text) else "graphml" if _XML.match(self.text) else "csv"

    @property
    def is_archive(self) -> bool:
        return self.data.startswith(_ARCHIVE)

    def archive(self) -> zipfile.ZipFile:
        """The zip archive that a workbook or an .npz is, unless it would expand past the limit."""
        archive = zipfile.ZipFile(io.BytesIO(self.data))
        check_size(sum(member.file_size for member in archive.infolist()))
        return archive

    def require_room(self, states: int, place: str) -> None:
        """A file may claim as many states as it could mention, or as rules may make."""
        most = min(csr.MAX_INDEX, max(budget.state_limit(0), len(self.data)))
        if states > most:
            raise LimitError(
                f"{place}: {states:,} states are more than the limit of {int(most):,} for a file "
                "of this size; raise it with mg.limits(max_states=N) or --max-states"
            )
        budget.check_memory(40 * states, f"a model of {states:,} states")


def _drain(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """Everything in a stream whose length is not known beforehand."""
    pieces, size = [], 0
    while piece := stream.read(2**24):
        check_size(size := size + len(piece))
        pieces.append(piece)
    return b"".join(pieces)
