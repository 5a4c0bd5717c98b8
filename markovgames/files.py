"""Decoding text, writing files without losing any, and cells that a spreadsheet leaves as text."""

import contextlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from markovgames.errors import MarkovGamesError, show

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-inf")
# What shows that a file in one of these encodings has had lines in UTF-8 added to it.
_IN_UTF_8 = {
    "windows-1252": re.compile(rb"[\xc2\xc3\xc5][\x80-\xbf]|\xe2[\x80\x82][\x80-\xbf]"),
    "utf-16le": re.compile(rb"[,;\t][\d./]+\r?\n(?!\0)"),
}


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text of a file or of standard input: by default UTF-8, UTF-16, UTF-32 or Windows-1252."""
    if encoding is not None:
        try:
            return data.decode(encoding).lstrip("\ufeff")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise MarkovGamesError(f"line {line} is not {encoding} text") from None
        except (LookupError, TypeError, ValueError):
            raise MarkovGamesError(f"unknown encoding {show(encoding)}") from None
    if data.isascii() and b"\0" not in data:  # spares most runs the time that bs4 takes to load
        return data.decode()
    from bs4 import UnicodeDammit

    read = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252"])
    sign = _IN_UTF_8.get(read.original_encoding or "")
    if letter := sign and sign.search(data):
        line = data.count(b"\n", 0, letter.start()) + 1
        raise MarkovGamesError(
            f"line {line} is in UTF-8, but other lines are not; retype the letters that look "
            "wrong, and save it as UTF-8"
        )
    known = (read.original_encoding or "utf-8").startswith(("utf-", "windows-1252"))
    if read.unicode_markup is None or read.contains_replacement_characters or not known:
        raise MarkovGamesError(
            "this is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 or, for a data "
            "file, give the encoding= (--encoding)"
        )
    return read.unicode_markup.lstrip("\ufeff")


def require_free(path: str | os.PathLike[str], overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise MarkovGamesError(f"{path} exists; overwrite=True (--force) replaces it")


@contextlib.contextmanager
def atomically(path: str | os.PathLike[str], overwrite: bool = False) -> Iterator[Path]:
    """Yields a temporary path, which becomes `path` only if the block succeeds."""
    require_free(path, overwrite)
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".{secrets.token_hex(6)}.tmp{final.suffix}")
    try:
        yield temporary
        require_free(path, overwrite)
        if final.is_file():
            shutil.copymode(final, temporary)
        os.replace(temporary, final)
    except OSError as error:
        raise MarkovGamesError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def text_cell(text: str) -> str:
    """A CSV cell that no spreadsheet takes for a formula: such text gets a leading apostrophe.

    Text that already looks escaped gets one more, so `plain_text` can undo this exactly.
    """
    return "'" + text if _is_formula(text.lstrip("'")) else text


def plain_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell.lstrip("'")) else cell


def _is_formula(text: str) -> bool:
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return risky and not _NUMBER.fullmatch(text)
