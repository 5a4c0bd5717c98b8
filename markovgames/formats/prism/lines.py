"""The lines of PRISM's and Storm's explicit files: some state numbers, then a value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from sys import intern

import numpy as np

from markovgames.arrays import Indices
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Where
from markovgames.progress import Progress
from markovgames.tables.cells import Column, Written
from markovgames.tables.sheet import blocks

_FIRST_LINE = re.compile(r"^[^\S\n]*+[^#\s].*", re.MULTILINE)
_COMMENT = re.compile("#.*")


@dataclass(frozen=True)
class Head:
    """A file split round its first line that is not a comment."""

    comments: str
    words: list[str]
    line: int
    rest: str  # begins with the end of that line

    @classmethod
    def of(cls, text: str) -> "Head":
        first = _FIRST_LINE.search(text)
        if not first:
            return cls(text, [], text.count("\n") + 1, "")
        comments = text[: first.start()]
        words = first[0].partition("#")[0].split()
        return cls(comments, words, comments.count("\n") + 1, text[first.end() :])

    def counts(self, *names: str) -> list[int]:
        if len(self.words) != len(names) or not all(map(is_index, self.words)):
            raise MarkovGamesError(
                f"line {self.line}: expected the numbers of {' and '.join(names)}, "
                f"not {show(' '.join(self.words), 60)}"
            )
        return list(map(int, self.words))


@dataclass(frozen=True)
class Lines:
    indices: list[Indices]  # a column for each number before the value
    values: Written
    actions: list[str]  # "" where a line has none; empty unless asked for
    numbers: Indices  # of the lines

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, entry: int) -> str:
        return f"line {self.numbers[entry]}"

    def require_below(self, size: int, *columns: Indices) -> None:
        for column in columns:
            if (outside := column >= size).any():
                entry = int(np.argmax(outside))
                raise MarkovGamesError(
                    f"{self.place(entry)}: there is no state {column[entry]}; "
                    f"the {size:,} states count from 0"
                )

    def require_count(self, count: int, line: int) -> None:
        if len(self) != count:
            raise MarkovGamesError(
                f"line {line} announces {count:,} lines, but {len(self):,} follow; "
                "is the file cut short?"
            )


def is_index(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 19


def read_lines(text: str, line: int, fields: list[str], actions: bool = False) -> Lines:
    """Lines of these fields, of which the last is the value. An action's name may follow."""
    size = len(fields) - 1
    indices: list[list[Indices]] = [[np.zeros(0, np.int64)] for _ in range(size)]
    numbers: list[Indices] = [np.zeros(0, np.int32)]
    values, names = Column(), []
    with Progress("Reading moves") as progress:
        for rows, places in _batches(text, line):
            widths = set(map(len, rows))
            _require_shape(rows, places, widths, fields)
            for i in range(size):
                indices[i].append(_indices(list(map(itemgetter(i), rows)), places, fields[i]))
            values.extend(list(map(itemgetter(size), rows)), _where(places))
            if actions:
                names += [intern(row[-1]) if len(row) > size + 1 else "" for row in rows]
            numbers.append(places)
            progress.update(int(places[-1]))
    return Lines(
        list(map(np.concatenate, indices)), values.finish(), names, np.concatenate(numbers)
    )


def _where(places: Indices) -> Where:
    return lambda i: f"line {places[i]}"


def _batches(text: str, line: int) -> Iterator[tuple[list[list[str]], Indices]]:
    for block in blocks(text, 2**14):
        lines = (_COMMENT.sub("", block) if "#" in block else block).removesuffix("\n").split("\n")
        rows = list(map(str.split, lines))
        places = np.arange(line, line := line + len(rows), dtype=np.int32)
        if not all(rows):
            places, rows = places[list(map(bool, rows))], list(filter(None, rows))
        if rows:
            yield rows, places


def _require_shape(
    rows: list[list[str]], places: Indices, widths: set[int], fields: list[str]
) -> None:
    """A number where an action's name would stand shows that the line is of another kind."""
    size = len(fields)
    if widths == {size}:
        return
    extras = {row[-1] for row in rows if len(row) > size}
    numbers = {word for word in extras if word[0] in "0123456789.[" or word[-1] == "]"}
    if numbers or not widths <= {size, size + 1}:
        for row, place in zip(rows, places):
            if len(row) not in (size, size + 1) or (len(row) > size and row[-1] in numbers):
                interval = "; intervals are not supported" if "[" in "".join(row) else ""
                raise MarkovGamesError(
                    f"line {place}: expected '{' '.join(fields)}', "
                    f"not {show(' '.join(row), 60)}{interval}"
                )


def _indices(words: list[str], places: Indices, field: str) -> Indices:
    joined = "".join(words)
    if not (joined.isascii() and joined.isdigit() and max(map(len, words)) < 19):
        i = next(i for i, word in enumerate(words) if not is_index(word))
        raise MarkovGamesError(
            f"line {places[i]}: the {field} must be a number from 0, not {show(words[i], 40)}"
        )
    return np.fromstring(" ".join(words), np.int64, sep=" ")
