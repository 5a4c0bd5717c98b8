import contextlib

import pytest

from markovgames.arrays import kernels
from markovgames.chains import models
from markovgames.chains.pacing import new_tracer
from markovgames.progress import Progress
from markovgames.questions.layered import solution
from markovgames.rules.trace.signals import Restart
from markovgames.spaces.exploring import TracedExplorer


def space_of(game, starts, stop):
    tracer = new_tracer(game, starts, stop)
    while True:
        try:
            return TracedExplorer(tracer, starts, stores=False).run(Progress("tracing"))
        except Restart as restart:
            tracer = tracer.after(restart)


@contextlib.contextmanager
def _in_layers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "COMPILE_FROM", 0)
        patch.setattr(models, "explore_large", space_of)
        patch.setattr(solution, "LAYER_COST", 0)
        patch.setattr(solution, "CYCLIC_LAYER_COST", 0)
        yield


@pytest.fixture(scope="session")
def in_layers():
    """Inside `with in_layers():` rules are traced and left unstored, however small they are."""
    return _in_layers
