"""Work in other processes: `pool` starts them, and `shipping` sends them a user's code."""

import os

SHARE = "MARKOVGAMES_WORKER_CORES"  # the variable by which a pool tells a worker its share


def cores() -> int:
    """How many cores this process may use."""
    if SHARE in os.environ:
        return int(os.environ[SHARE])
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
