"""DOT, for drawing a game with Graphviz."""

from collections.abc import Iterator

from markovgames.chains.chain import Chain
from markovgames.errors import printable
from markovgames.formats import spelling
from markovgames.formats.graphs.document import INTERIM, Attributes, Document, from_chain
from markovgames.formats.writing import Writing

_SHAPES = {0: "box", 1: "diamond"}  # by player
_UNLABELLED = ("terminal", "player", "action", "probability", INTERIM)
MAX_LABEL = 500


def write(chain: Chain, writing: Writing) -> None:
    writing.save({writing.path: _lines(chain, from_chain(chain, writing))})


def _lines(chain: Chain, document: Document) -> Iterator[str]:
    """Nodes are numbered, so that a name is only ever a quoted label."""
    numbers = {node: number for number, (node, _) in enumerate(document.nodes)}
    marks: dict[object, list[str]] = {}
    for name, states in chain.labels.items():
        for state in states:
            marks.setdefault(state, []).append(f"[{name}]")
    yield "digraph {\n  rankdir=LR;\n"
    for node, data in document.nodes:
        if INTERIM in data:
            yield f'  {numbers[node]} [shape=point, label=""];\n'
            continue
        seat = [f"player {data['player']}"] if data.get("player", 0) not in _SHAPES else []
        label = _label([spelling.name(node), *marks.get(node, ()), *seat], data)
        shape = f", shape={_SHAPES.get(data['player'], 'hexagon')}" if "player" in data else ""
        ending = ", peripheries=2" if data.get("terminal") else ""
        yield f"  {numbers[node]} [label={label}{shape}{ending}];\n"
    if chain.start is not None:
        yield '  start [shape=none, label=""];\n'
        for state, chance in document.graph.get("start_chances", ()):
            yield f"  start -> {numbers[state]} [label={_label([str(chance)], {})}];\n"
        if "start" in document.graph:
            yield f"  start -> {numbers[document.graph['start']]};\n"
    for source, target, data in document.edges:
        heads = [spelling.name(data[key]) for key in ("action", "probability") if key in data]
        style = ", style=dashed" if "action" in data else ""
        yield f"  {numbers[source]} -> {numbers[target]} [label={_label(heads, data)}{style}];\n"
    yield "}\n"


def _label(heads: list[str], data: Attributes) -> str:
    """Graphviz reads backslash escapes and HTML entities in a label, so both are escaped."""
    lines = heads + [f"{key}: {value}" for key, value in data.items() if key not in _UNLABELLED]
    short = (line if len(line) <= MAX_LABEL else line[:MAX_LABEL] + "..." for line in lines)
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in short) + '"'
