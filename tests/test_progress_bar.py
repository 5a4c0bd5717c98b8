"""A progress bar shows only on a terminal and after a while, so it must change nothing else."""

import subprocess
import sys

ON_A_TERMINAL = """
import random, sys
import markovgames as mg
from markovgames import progress

progress.QUIET_SECONDS = -1
sys.stderr.isatty = lambda: True
before = random.getstate()
mg.explore(mg.load("snakes"))
print("rich.progress" in sys.modules, random.getstate() == before)
"""


def test_a_bar_draws_no_random_number():
    """Or the rules would be explored again in plain Python, and a large game refused."""
    done = subprocess.run([sys.executable, "-c", ON_A_TERMINAL], capture_output=True, text=True)
    assert done.stdout == "True True\n"
