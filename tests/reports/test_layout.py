"""Arrows join their nodes and avoid the others, and no text overlaps."""

import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from markovgames.chains.layout import lay_out


@st.composite
def graphs(draw):
    names = draw(st.lists(st.text("aW1 ", max_size=12), min_size=1, max_size=14))
    node = st.integers(0, len(names) - 1)
    labels = draw(st.dictionaries(st.tuples(node, node), st.text("1/3", max_size=6), max_size=25))
    line = {(i, i + 1): "1" for i in range(len(names) - 1)} if draw(st.booleans()) else {}
    return names, line | labels


def points_on(path):
    t = np.linspace(0, 1, 15)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([weights @ np.array(path[i : i + 4]) for i in range(0, len(path) - 1, 3)])


def distance_outside(box, points):
    return (abs(points - [box.x, box.y]) - [box.width / 2, box.height / 2]).max(axis=-1)


@settings(max_examples=40)
@given(graphs())
def test_nothing_overlaps(graph):
    layout = lay_out(*graph)
    boxes = [*layout.nodes, *(arrow.label for arrow in layout.arrows if arrow.label.text)]
    for a, b in itertools.combinations(boxes, 2):
        assert 2 * abs(a.x - b.x) > a.width + b.width or 2 * abs(a.y - b.y) > a.height + b.height
    for arrow in layout.arrows:
        points = points_on(arrow.path)
        assert (points >= 0).all() and (points <= [layout.width, layout.height]).all()
        for number, box in enumerate(layout.nodes):
            assert number in arrow[:2] or distance_outside(box, points).min() > -1
        ends = (arrow.source, points[0]), (arrow.destination, points[-1])
        assert all(abs(distance_outside(layout.nodes[node], at)) < 3 for node, at in ends)
