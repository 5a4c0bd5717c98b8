"""How results show in Jupyter, and turn into pandas objects."""

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from markovgames.arrays import Vector
from markovgames.chains.chain import State
from markovgames.errors import MarkovGamesError
from markovgames.numbers.reading import spell

if TYPE_CHECKING:
    import pandas as pd

SHOWN_ROWS = 20


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table for Jupyter, in which all text stays text."""

    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (html.escape("" if cell is None else spell(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def series(values: Vector, states: Iterable[State], name: str | None = None) -> "pd.Series":
    """Tuples of one length become the levels of the index, named if they are NamedTuples."""
    try:
        import pandas as pd
    except ImportError as error:
        raise MarkovGamesError("to_pandas needs pandas: run `pip install pandas`") from error
    states = list(states)
    shapes = {(type(each), len(each)) if isinstance(each, tuple) else None for each in states}
    if len(shapes) == 1 and None not in shapes and states[0]:
        index = pd.MultiIndex.from_tuples(states, names=getattr(states[0], "_fields", None))
    else:
        index = pd.Index(states, tupleize_cols=False)
    return pd.Series(values, index, name=name)
