"""Matrices as NumPy and SciPy save them: .npy, .npz and Matrix Market. Nothing is unpickled."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, cast

import numpy as np

from markovgames.arrays import Array
from markovgames.budget import check_memory
from markovgames.chains.chain import Chain
from markovgames.chains.matrices.arrays import as_matrix
from markovgames.chains.matrices.sequences import numbered_sequences
from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.formats.source import Source, check_size
from markovgames.formats.table_files import as_chain
from markovgames.rules.states import State
from markovgames.tables.matrix import Matrix
from markovgames.tables.options import Options, option


def read(source: Source, options: Options) -> Chain:
    kind = options.account["format"]
    states = None
    try:
        if kind == "npz":
            table, states = _from_archive(source, options)
        else:
            table = _array(io.BytesIO(source.data)) if kind == "npy" else _matrix_market(source)
    except (MarkovGamesError, MemoryError):
        raise
    except Exception as error:  # the libraries let through whatever their parsers raise
        raise MarkovGamesError(f"this is not a readable .{kind} file: {show(error)}") from None
    if options.sequences:  # a path in each row
        return from_paths(np.atleast_2d(cast(Array, table)), options)
    return from_matrix(as_matrix(table, "probability", options), replace(options, states=states))


def from_paths(paths: object, options: Options) -> Chain:
    """The chain of any sequences that `Chain.from_sequences` takes."""
    sequences = numbered_sequences(paths).spelt_alike(options)
    options.account["layout"] = f"{len(sequences.indptr) - 1:,} paths"
    return as_chain(sequences, options)


def from_matrix(matrix: Matrix, options: Options) -> Chain:
    options.account["layout"] = f"a matrix of {matrix.shape[0]:,} by {matrix.width:,}"
    return as_chain(matrix, options)


def _array(stream: IO[bytes]) -> np.ndarray:
    """Looks at the header first, since a small file can claim a large shape."""
    npy = np.lib.format
    version = npy.read_magic(stream)
    header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise MarkovGamesError(
            "the array holds pickled objects, which are never read; save numbers with "
            ".astype(float), names with .astype(str), and a sparse matrix with "
            "scipy.sparse.save_npz"
        )
    check_size(math.prod(max(size, 1) for size in shape) * max(dtype.itemsize, 1))
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _from_archive(source: Source, options: Options) -> tuple[object, Sequence[State] | None]:
    """A sparse matrix, or one of several arrays. An array called `states` names the states."""
    import scipy.sparse

    with source.archive() as archive:
        arrays = {
            name.removesuffix(".npy"): _array(archive.open(name)) for name in archive.namelist()
        }
    if {"format", "shape", "data"} <= set(arrays):
        source.require_room(int(arrays["shape"].max()), "the shape")
        matrix = scipy.sparse.load_npz(io.BytesIO(source.data))
        if hasattr(matrix, "check_format"):  # converting a malformed one could crash
            matrix.check_format(full_check=True)
        return matrix, None
    names = next((arrays.pop(key) for key in ("states", "labels", "names") if key in arrays), None)
    if names is not None and names.dtype.kind == "S":
        names = np.char.decode(names, "utf-8")
    states = None if names is None else names.tolist()
    if options.sheet is not None:
        if options.sheet not in arrays:
            raise unknown("array", options.sheet, arrays)
        return arrays[options.sheet], states
    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    if not matrices:
        raise MarkovGamesError("it holds no matrix; save a sparse one with scipy.sparse.save_npz")
    if len(matrices) != 1:
        listed = ", ".join(map(show, matrices))
        raise MarkovGamesError(f"its matrices are {listed}; give one as {option('sheet')}")
    return arrays[matrices[0]], states


def _matrix_market(source: Source) -> object:
    import scipy.io

    data = source.text.encode() + b"\n"
    rows, columns, entries, _, field, _ = scipy.io.mminfo(io.BytesIO(data))
    source.require_room(max(rows, columns), "the size line")
    if entries > 2 * len(data):  # a symmetric array lists about half of its entries
        raise MarkovGamesError(
            f"the size line announces {entries:,} entries; is the file cut short?"
        )
    check_memory(40 * entries, "reading the file")
    _require_plain_numbers(source.text, field)
    return scipy.io.mmread(io.BytesIO(data), spmatrix=False)


def _require_plain_numbers(text: str, field: str) -> None:
    """SciPy reads a number up to the first sign that does not fit, so that 1/3 would be 1."""
    unfit = re.compile(r"%.*|([^\s\d+-])" if "integer" in field else r"%.*|([^\s\d.eE+-])")
    if fault := next((match for match in unfit.finditer(text) if match[1]), None):
        before = text[: fault.start()].split("\n")
        word = before[-1].rpartition(" ")[2] + text[fault.start() : fault.end() + 40].split()[0]
        raise MarkovGamesError(f"line {len(before)}: {show(word, 40)} is no plain {field} number")
