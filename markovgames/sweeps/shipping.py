"""Sending a job to another process, with any of the game's code that it could not import."""

import contextlib
import functools
import pickle
import sys
from pathlib import Path
from types import ModuleType

import cloudpickle

from markovgames.chains.pickling import dumps, is_library
from markovgames.errors import MarkovGamesError
from markovgames.plugins import loose
from markovgames.rules.blame import blame
from markovgames.sweeps.job import Job, Outcome


class Shipper:
    """Pickles a job and its points. Code in `__main__`, a loose file or an uninstalled module
    beside the game goes by value: a worker may lack those files, or find them edited since."""

    def __init__(self, job: Job) -> None:
        self._modules = [m for name, m in [*sys.modules.items()] if name.startswith(loose.PREFIX)]
        if beside := _neighbours(job.game.__module__):
            self._modules += beside
            with contextlib.suppress(MarkovGamesError):  # else the workers must import them
                self.job = self.pack(job)
                return
            del self._modules[-len(beside) :]
        self.job = self.pack(job)

    def pack(self, value: object) -> bytes:
        already = cloudpickle.list_registry_pickle_by_value()
        added = {module for module in self._modules if module.__name__ not in already}
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            return dumps(value)
        except Exception as error:
            raise MarkovGamesError(
                f"the game or a parameter cannot be sent to another process ({error}); "
                "workers=0 (--workers 0) solves the points in this one"
            ) from error
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def _neighbours(name: str) -> list[ModuleType]:
    def root(name: str) -> Path | None:
        file = getattr(sys.modules.get(name), "__file__", None)
        if not isinstance(file, str) or not file.endswith(".py") or is_library(name):
            return None
        parents, depth = (
            Path(file).resolve().parents,
            name.count(".") + file.endswith("__init__.py"),
        )
        return parents[min(depth, len(parents) - 1)]

    if is_library(name):
        return []
    home = root(name) or Path.cwd()
    modules = [*sys.modules.items()]
    return [m for key, m in modules if key == getattr(m, "__name__", "") and root(key) == home]


_unpack_job = functools.lru_cache(maxsize=1)(pickle.loads)


def solve_packed(job: bytes, point: bytes) -> Outcome:
    """What a worker runs, on bytes that `Shipper` made."""
    try:
        unpacked, parameters = _unpack_job(job), pickle.loads(point)
    except Exception as error:
        return Outcome(error=str(blame(error, "a worker could not load the game")))
    return unpacked.solve(parameters)
