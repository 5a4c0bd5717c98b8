"""Varying a game's parameters: solving it on a grid of them, or tuning one to a wanted answer."""

from markovgames.sweeps.point import Point
from markovgames.sweeps.records import Sweep
from markovgames.sweeps.run import sweep
from markovgames.sweeps.tuning import Tuning, tune

__all__ = ["Point", "Sweep", "Tuning", "sweep", "tune"]
