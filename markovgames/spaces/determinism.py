"""The states of the shared random generators."""

import random
import sys

import numpy as np


def generator_states() -> tuple[object, ...]:
    """The states of the shared random generators. If they change, the rules may have drawn."""
    numpy = getattr(sys.modules.get("numpy.random"), "get_state", None)
    legacy = numpy(legacy=False)["state"] if numpy else {}
    return random.getstate(), [np.asarray(part).tobytes() for part in legacy.values()]
