"""Answers as pandas objects, which are labelled by states."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from markovgames.arrays import Vector
from markovgames.chains.chain import State
from markovgames.errors import MarkovGamesError

if TYPE_CHECKING:
    import pandas as pd


def index_of(states: Iterable[State]) -> "pd.Index":
    """Tuples of one length become the levels of the index, named if they are NamedTuples."""
    try:
        import pandas as pd
    except ImportError as error:
        raise MarkovGamesError("to_pandas needs pandas: run `pip install pandas`") from error
    states = list(states)
    shapes = {(type(each), len(each)) if isinstance(each, tuple) else None for each in states}
    if len(shapes) == 1 and None not in shapes and states[0]:
        return pd.MultiIndex.from_tuples(states, names=getattr(states[0], "_fields", None))
    return pd.Index(states, tupleize_cols=False)


def series(values: Vector, states: Iterable[State], name: str | None = None) -> "pd.Series":
    index = index_of(states)
    import pandas as pd

    return pd.Series(values, index, name=name)
