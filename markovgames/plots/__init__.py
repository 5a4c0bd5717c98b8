"""Pictures, drawn with Matplotlib (the extra `plot`).

Each function takes `ax=` and `label=`, so that variants of a game can share a picture, and
returns its axes.
"""

from markovgames.plots.distributions import distribution, length
from markovgames.plots.graph import state_graph
from markovgames.plots.matrices import matrix
from markovgames.plots.policies import policy
from markovgames.plots.solver_lines import solvers
from markovgames.plots.states import by_state

__all__ = ["by_state", "distribution", "length", "matrix", "policy", "solvers", "state_graph"]
