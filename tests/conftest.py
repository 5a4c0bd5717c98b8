import math
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from markovgames.arrays import kernels
from markovgames.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["plain", "compiled"])
def either_path(request, monkeypatch):
    """Runs a test with the kernels as plain Python, and again compiled."""
    monkeypatch.setattr(kernels, "COMPILE_FROM", math.inf if request.param == "plain" else 0)


@pytest.fixture
def run(tmp_path, tmp_path_factory, monkeypatch):
    """Runs a command line in an empty folder, with no answers kept from before."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)

    def invoke(line, *more, stdin=None):
        return CliRunner().invoke(main, [*line.split(), *more], stdin, catch_exceptions=False)

    return invoke


@pytest.fixture(autouse=True)
def close_figures():
    """Matplotlib keeps each figure until it is closed, and warns once there are twenty."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
