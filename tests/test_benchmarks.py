"""The benchmark's scripts still run. What they measure is not judged here."""

import subprocess
import sys
from pathlib import Path

RUN = [sys.executable, Path(__file__).parents[1] / "benchmarks" / "run.py"]


def test_a_case_is_printed_as_a_table_with_its_answer():
    printed = subprocess.check_output([*RUN, "--once", "median-snakes"], text=True)
    assert "| case | answer | seconds |\n|---|---|---|\n| median-snakes | 32 | " in printed


def test_an_unknown_case_is_refused_with_the_known_ones():
    done = subprocess.run([*RUN, "yatzee"], capture_output=True, text=True)
    assert done.returncode == 2 and "solved: yahtzee, farkle" in done.stderr
