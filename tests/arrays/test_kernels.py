"""Kernels give the same answers plain and compiled, and survive what happens to Numba's cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

from markovgames.arrays import kernels, objects
from markovgames.arrays.kernels import Kernel, helper, read_only
from markovgames.processes import SHARE


class Terms(NamedTuple):
    values: np.ndarray
    chosen: np.ndarray


class Scaled(NamedTuple):
    terms: Terms
    factor: object


@helper
def term(terms, i):
    return terms.values[terms.chosen[i]]


def scale(scaled, out):
    for i in range(len(out)):
        out[i] = scaled.factor * term(scaled.terms, i)


def test_structures_and_helpers_from_several_threads(either_path):
    kernel = Kernel(scale)

    def run(factor):
        values, out = np.array([1.0, 2.0]), np.empty(2)
        terms = Terms(read_only(values) if factor % 2 else values, np.array([1, 0]))
        kernel(2, Scaled(terms, float(factor)), out)
        return out.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [[2 * k, k] for k in range(8)]


def test_exact_numbers_inside_a_structure_run_plain(monkeypatch):
    monkeypatch.setattr(kernels, "COMPILE_FROM", 0)
    terms, out = Terms(objects([Fraction(1, 3)]), np.array([0])), objects([None])
    Kernel(scale)(10**9, Scaled(terms, Fraction(1, 2)), out)
    assert out[0] == Fraction(1, 6)


HELPER = """
from markovgames.arrays.kernels import helper
from markovgames.processes import SHARE
STEP = {step}
@helper
def advance(x):
    return x {operator} STEP
"""
PROGRAM = """
import sys
from markovgames.arrays.kernels import Kernel
from markovgames.processes import SHARE
import other

@Kernel
def walk(steps):
    x = 0
    for _ in range(steps):
        x = other.advance(x)
    return x

work, calls, steps = map(int, sys.argv[1:])
answers = {walk(work, steps) for _ in range(calls)}
print(*answers, "numba" in sys.modules, walk.compiles(0))
"""


@pytest.fixture
def program(tmp_path):
    """Runs a kernel in a new process: its answer, whether Numba loaded, whether it compiled."""
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(work, calls=1, steps=5, step=1, operator="+", **variables):
        (tmp_path / "other.py").write_text(HELPER.format(step=step, operator=operator))
        command = [sys.executable, "-B", tmp_path / "program.py", *map(str, (work, calls, steps))]
        environment = {
            **os.environ,
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            SHARE: "1",
            **variables,
        }
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def test_small_work_does_not_import_numba(program):
    assert program(5) == "5 False False"


def test_disabling_numba_runs_plain(program):
    assert program(10**9, NUMBA_DISABLE_JIT="1") == "5 True False"


def test_the_cache_follows_helpers_and_mends_itself(program, tmp_path):
    assert program(10**9) == "5 True True"
    assert program(5000, calls=600) == "5 True True"  # small calls add up
    for pattern, kept in (("*.nbi", 0), ("*.nbc", 100)):
        (file,) = (tmp_path / "cache").rglob(pattern)
        file.write_bytes(file.read_bytes()[:kept])
        assert program(10**9) == "5 True True"
        assert file.stat().st_size > kept
    assert program(10**9, step=2) == "10 True True"
    assert program(10**9, operator="-") == "-5 True True"


REHEARSED = """
import pathlib, time
from markovgames.arrays import kernels

@kernels.Kernel
def first(x): return x + 1

@kernels.Kernel
def later(x): return x + 2

def rehearse(): later(1, 1)

def main():
    kernels._rehearsals[:] = [rehearse]
    first(10**9, 1)
    while not any(pathlib.Path().rglob("*.later_*.nbc")):
        time.sleep(0.1)
    print(later(kernels.WORTH_LOADING, 1), later.compiles(0))
"""


def test_a_second_process_compiles_ahead(tmp_path):
    (tmp_path / "rehearsed.py").write_text(REHEARSED)
    command = [sys.executable, "-c", "import rehearsed; rehearsed.main()"]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path), SHARE: "2"}
    done = subprocess.run(
        command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr.count("\n")) == ("3 True\n", 1)
