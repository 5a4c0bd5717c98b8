"""Placing the boxes and arrows of a small graph, by Graphviz's `dot`.

Graphviz is given sizes and never text, so the picture depends on no font of this machine.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len

Point = tuple[float, float]

NODE_FONT, LABEL_FONT = 13, 11  # all lengths are in pixels, and y grows downwards
LINE_HEIGHT = 1.25  # in fonts
NODE_PADDING, LABEL_PADDING, MARGIN = 7, 1, 4
PAGE_WIDTH = 1000  # a wider picture has to be shrunk or scrolled
PER_INCH = 72  # Graphviz takes sizes in inches, and gives places in points


class Box(NamedTuple):
    """Lines of text in a rectangle, placed by its centre."""

    text: str
    x: float
    y: float
    width: float
    height: float


class Arrow(NamedTuple):
    """A path of cubic Bézier curves: its first point, then three more for each curve."""

    source: int
    destination: int
    path: list[Point]
    label: Box


class Layout(NamedTuple):
    width: float
    height: float
    nodes: list[Box]
    arrows: list[Arrow]


def lay_out(names: Sequence[str], labels: Mapping[tuple[int, int], str], start: int = 0) -> Layout:
    """Place nodes with these names, and an arrow for each pair of their numbers in `labels`.

    Play runs from left to right or, if that is too wide and this is narrower, downwards.
    """
    nodes = [_box(name, NODE_FONT, NODE_PADDING) for name in names]
    arrows = {ends: _box(label, LABEL_FONT, LABEL_PADDING) for ends, label in labels.items()}
    across = _placed(nodes, arrows, start, "LR")
    if across.width <= PAGE_WIDTH:
        return across
    return min(across, _placed(nodes, arrows, start, "TB"), key=lambda layout: layout.width)


def svg_path(points: Sequence[Point]) -> str:
    """An arrow's path, as the `d` of an SVG path."""
    first, *others = (f"{x:.0f},{y:.0f}" for x, y in points)
    return f"M{first}C{' '.join(others)}"


def _box(text: str, font: float, padding: float) -> Box:
    lines = text.splitlines() or [""]
    height = len(lines) * LINE_HEIGHT * font + 2 * padding
    width = max(_text_width(line, font) for line in lines) + 2 * padding
    return Box(text, 0, 0, max(width, height), height) if text else Box("", 0, 0, width, width)


def _text_width(text: str, font: float) -> float:
    """Enough for the usual sans-serif fonts."""
    broad = sum(letter.isupper() or letter in "mw%@#=+<>…" for letter in text)
    narrow = sum(letter in " ,.()/il'" for letter in text)
    return font * (0.65 * cell_len(text) + 0.33 * broad - 0.24 * narrow)


def _placed(
    nodes: Sequence[Box], labels: Mapping[tuple[int, int], Box], start: int, direction: str
) -> Layout:
    import pygraphviz  # only pages that have a graph need it

    graph = pygraphviz.AGraph(directed=True, rankdir=direction, nodesep=0.2, ranksep=0.4, mclimit=4)
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(arrowsize=0.7)
    for number in dict.fromkeys([start, *range(len(nodes))]):  # cycles are broken from the first
        box = nodes[number]
        graph.add_node(number, width=box.width / PER_INCH, height=box.height / PER_INCH)
    for ends, label in labels.items():
        graph.add_edge(*ends, **({"label": _blank(label)} if label.text else {}))
    graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.removeprefix("e,").split(","))
        return x - left + MARGIN, top - y + MARGIN

    def moved(box: Box, place: str) -> Box:
        return Box(box.text, *point(place), box.width, box.height)

    arrows = []
    for ends, label in labels.items():
        edge = graph.get_edge(*ends).attr
        tip, *path = map(point, edge["pos"].split())
        middle = (path[-1][0] + tip[0]) / 2, (path[-1][1] + tip[1]) / 2
        placed = moved(label, edge["lp"]) if label.text else label
        arrows.append(Arrow(*ends, [*path, middle, middle, tip], placed))
    boxes = [moved(box, graph.get_node(number).attr["pos"]) for number, box in enumerate(nodes)]
    return Layout(right - left + 2 * MARGIN, top - bottom + 2 * MARGIN, boxes, arrows)


def _blank(box: Box) -> str:
    """A label of Graphviz's that keeps room for the box."""
    size = f'WIDTH="{box.width + 4:.0f}" HEIGHT="{box.height:.0f}"'
    return f'<<TABLE BORDER="0" FIXEDSIZE="TRUE" {size}><TR><TD></TD></TR></TABLE>>'
