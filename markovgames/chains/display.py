"""How a chain shows in Jupyter: its size, its endings and, if it is small, its graph."""

import html
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.base import BaseChain
from markovgames.chains.choices import CHANCE
from markovgames.errors import show
from markovgames.numbers import Number
from markovgames.numbers.display import html_table, names_of, plural
from markovgames.numbers.reading import is_formula, spell, to_float
from markovgames.rules.states import states_at

MOST_STATES, MOST_MOVES = 30, 120  # that are drawn
LISTED = 12  # endings


def length_in(chain: BaseChain) -> str:
    """What a length counts, such as "rolls". Continuous time has no turns."""
    return "time" if chain.continuous and chain.time_unit == "turn" else plural(chain.time_unit)


def as_html(chain: BaseChain) -> str:
    endings = np.flatnonzero(chain.terminal)
    listed = [show(state, 40) for state in states_at(chain.states, endings[:LISTED])]
    more = [f"and {len(endings) - LISTED:,} more"] * (len(endings) > LISTED)
    facts = {
        "states": f"{len(chain):,}",
        "moves": f"{len(chain.indices):,}",
        "start": None if chain.start is None else show(chain.start),
        "endings": ", ".join(listed + more) or "none",
        "players": chain.seats if chain.choices else None,
        "rewards": ", ".join(map(show, {**chain.rewards, **chain.state_rewards})) or None,
        "time": "continuous" if chain.continuous else None,
        "measured in": None if length_in(chain) == "time" else length_in(chain),
    }
    table = html_table((), [fact for fact in facts.items() if fact[1] is not None])
    if len(chain) > MOST_STATES or len(chain.indices) > MOST_MOVES:
        return table
    return f'{table}<div class="tex2jax_ignore mathjax_ignore">{_picture(chain)}</div>'


def _picture(chain: BaseChain) -> str:
    """As SVG. An ending has a double border, the start is shaded, and a choice is a box."""
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False, rankdir="LR", size="10,10")
    graph.node_attr.update(fontname="Helvetica", fontsize=12, height=0.4, width=0.4)
    graph.edge_attr.update(fontname="Helvetica", fontsize=10, arrowsize=0.7)
    starts = chain.start if isinstance(chain.start, Mapping) else [chain.start]
    for number, (state, name) in enumerate(zip(chain.states, names_of(chain.states))):
        chooses = chain.choices and chain.choices.player[number] != CHANCE
        graph.add_node(
            number,
            label=_label(name),
            shape="box" if chooses else "ellipse",
            peripheries=1 + int(chain.terminal[number]),
            style="filled",
            fillcolor="lightblue" if state in starts else "white",
        )
    for (source, destination, action), weight in _arrows(chain).items():
        graph.add_edge(source, destination, label=_label(action + _short(weight)))
    svg = graph.draw(format="svg", prog="dot").decode()
    return svg[svg.index("<svg") :]


def _arrows(chain: BaseChain) -> dict[tuple[int, int, str], Number]:
    """The chance, or in continuous time the rate, by source, destination and action."""
    arrows, weights = defaultdict[tuple[int, int, str], Number](int), chain.weights.tolist()
    for edge, row in enumerate(csr.row_of_each(chain.indptr).tolist()):
        state, weight = int(chain.row_states[row]), weights[edge]
        if chain.normalize:
            weight = weight * Fraction(1) / sum(weights[slice(*chain.indptr[row : row + 2])])
        if chain.continuous and chain.duration and (stay := chain.duration.tolist()[edge]):
            weight /= stay
        action = ""
        if chain.choices and chain.choices.player[state] != CHANCE:
            action = f"{names_of([chain.choices.actions[row]])[0]}: "
        if not chain.terminal[state]:
            arrows[state, int(chain.indices[edge]), action] += weight
    return arrows


def _short(weight: Number) -> str:
    text = spell(weight)
    return text if len(text) < 8 or is_formula(weight) else f"{to_float(weight):.3g}"


def _label(text: str) -> str:
    """A label of Graphviz's in which every character stands for itself."""
    return "<" + html.escape(text).replace("\\", "\\\\") + ">"
