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
SVG = (
    '<svg viewBox="0 0 {width:.0f} {height:.0f}" width="{width:.0f}" font-family="sans-serif" '
    'text-anchor="middle" style="max-width: 100%; background: white">'
    '<marker id="tip" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">'
    '<path d="M0,0L8,4L0,8z" fill="gray"/></marker>{shapes}</svg>'
)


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
    """As SVG. An ending has a heavy border, the start is shaded, and a choice has corners."""
    from markovgames.chains import layout  # which loads Graphviz

    def text(box: layout.Box, font: float) -> str:
        lines = box.text.splitlines()
        step = font * layout.LINE_HEIGHT
        top = box.y - step * (len(lines) - 1) / 2 + font / 3
        return "".join(
            f'<text x="{box.x:.0f}" y="{top + k * step:.0f}" font-size="{font}">'
            f"{html.escape(line)}</text>"
            for k, line in enumerate(lines)
        )

    labels = defaultdict[tuple[int, int], str](str)
    for (source, destination, action), weight in _arrows(chain).items():
        labels[source, destination] += f"{action}{_short(weight)}\n"
    starts = chain.start if isinstance(chain.start, Mapping) else [chain.start]
    first = next((chain.find(state) or 0 for state in starts), 0)
    placed = layout.lay_out(names_of(chain.states), labels, first)
    shapes = [
        f'<path d="{layout.svg_path(arrow.path)}" fill="none" stroke="gray" '
        f'marker-end="url(#tip)"/>{text(arrow.label, layout.LABEL_FONT)}'
        for arrow in placed.arrows
    ]
    for number, (state, box) in enumerate(zip(chain.states, placed.nodes)):
        chooses = chain.choices and chain.choices.player[number] != CHANCE
        shapes.append(
            f'<rect x="{box.x - box.width / 2:.0f}" y="{box.y - box.height / 2:.0f}" '
            f'width="{box.width:.0f}" height="{box.height:.0f}" rx="{0 if chooses else 12}" '
            f'fill="{"lightblue" if state in starts else "white"}" stroke="black" '
            f'stroke-width="{3 if chain.terminal[number] else 1}"/>{text(box, layout.NODE_FONT)}'
        )
    return SVG.format(width=placed.width, height=placed.height, shapes="".join(shapes))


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
