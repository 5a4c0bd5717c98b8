import dataclasses
import enum
from collections.abc import Mapping
from fractions import Fraction as F
from typing import Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovgames as mg
from markovgames.plugins.parameters import make, parameters, parse_parameters, probability, write
from markovgames.sweeps.grid import parse_grid


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass(frozen=True)
class Everything(mg.Game):
    count: int = 1
    p: F = F(1, 2)
    x: float = 0.5
    flag: bool = False
    word: str = ""
    rule: Literal["stay", "win"] = "stay"
    colour: Colour = Colour.RED
    limit: int | None = None
    die: mg.Die = dataclasses.field(default_factory=lambda: mg.d(6))
    pair: tuple[int, int] = (1, 1)
    dice: tuple[tuple[int, ...], ...] = ()
    rows: tuple[tuple[F, ...], ...] = ()
    jumps: Mapping[int, int] = dataclasses.field(default_factory=dict)
    anything: Any = None
    quoted: "F" = 0
    unresolved: "Missing" = 0.5  # noqa: F821


def read(name, text):
    return parse_parameters(Everything, {name: text})[name]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("count", "1e3", 1000),
        ("count", "10^9+7", 10**9 + 7),
        ("p", "0.4", F(2, 5)),
        ("p", "2/5", F(2, 5)),
        ("p", "0.6%", F(3, 500)),
        ("x", "1/4", 0.25),
        ("flag", "yes", True),
        ("word", "1,2", "1,2"),
        ("rule", "WIN", "win"),
        ("colour", "blue", Colour.BLUE),
        ("limit", "none", None),
        ("die", "8", mg.d(8)),
        ("die", "2d6+1", mg.d("2d6+1")),
        ("die", "1,1,3", mg.Die([1, 1, 3])),
        ("pair", "(2, 3)", (2, 3)),
        ("dice", "1,2,3/4,5,6", ((1, 2, 3), (4, 5, 6))),
        ("rows", "1/2,1/2;1", ((F(1, 2), F(1, 2)), (F(1),))),
        ("rows", "1/3,2/3;", ((F(1, 3), F(2, 3)),)),
        ("jumps", "4:14,16:6", {4: 14, 16: 6}),
        ("anything", "__import__('os')", "__import__('os')"),
        ("quoted", "0.1", F(1, 10)),
        ("unresolved", "2", 2.0),
    ],
)
def test_text_is_read_by_type_and_written_back(name, text, value):
    assert read(name, text) == value
    assert type(read(name, text)) is type(value)
    assert read(name, write(value)) == value


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("count", "1.5"),
        ("count", "1e999999999"),
        ("p", "1/0"),
        ("x", "nan"),
        ("flag", "maybe"),
        ("rule", "lose"),
        ("die", "2d"),
        ("die", "0"),
        ("pair", "1,2,3"),
        ("rows", "1/2,1/2"),
        ("jumps", "1:2,1:3"),
    ],
)
def test_bad_text_names_the_parameter(name, text):
    with pytest.raises(mg.MarkovGamesError, match=f"parameter {name}="):
        read(name, text)


def test_unknown_and_missing_parameters():
    with pytest.raises(mg.MarkovGamesError, match="did you mean count"):
        make(Everything, {"cuont": 1})
    with pytest.raises(mg.MarkovGamesError, match="needs a value for n"):
        make(dataclasses.make_dataclass("Needy", [("n", int)], bases=(mg.Game,)), {})


def test_a_forgotten_dataclass_is_explained():
    with pytest.raises(mg.MarkovGamesError, match="@dataclass"):
        make(type("Plain", (mg.Game,), {"goal": 20}), {"goal": 30})


def test_probabilities():
    assert [probability("p", each) for each in (0.4, "2/5", 1, 1 / 3)] == [
        F(2, 5),
        F(2, 5),
        1,
        F(1, 3),
    ]
    assert type(probability("p", 0.5**0.5)) is float
    with pytest.raises(mg.MarkovGamesError, match="p must be from 0 to 1"):
        probability("p", 1.5)


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("count=0..30:10", [0, 10, 20, 30]),
        ("count=0..25:10", [0, 10, 20]),
        ("count=3..1", [3, 2, 1]),
        ("count=1,5..7,1e2", [1, 5, 6, 7, 100]),
        ("p=0.1..0.3:0.1", [F(1, 10), F(1, 5), F(3, 10)]),
        ("x=0.1..0.3:0.1", [0.1, 0.2, 0.3]),
        ("limit=none,1..2", [None, 1, 2]),
        ("rule=stay,win", ["stay", "win"]),
        ("pair=1,2 pair=3,4", [(1, 2), (3, 4)]),
        ("die=d4,2d6", [mg.d(4), mg.d("2d6")]),
        ("word=a..b,c", ["a..b,c"]),
    ],
)
def test_grids(words, values):
    assert list(parse_grid(Everything, words.split()).values()) == [values]


@pytest.mark.parametrize(
    "word",
    [
        "count",
        "count=1..",
        "count=1..5:0",
        "count=5..1:1",
        "count=0..1:0.5",
        "p=0.1..0.9",
        "count=0..1e12",
        "count=1...5",
    ],
)
def test_bad_grids(word):
    with pytest.raises(mg.MarkovGamesError, match="count|step|at most"):
        parse_grid(Everything, [word])


_pieces = [*"0129-/,;:.e^%d(){} ", "..", "none", "true", "1e400", "²"]


@given(st.text(max_size=10) | st.lists(st.sampled_from(_pieces), max_size=7).map("".join))
def test_any_text_is_a_value_or_an_error(text):
    for name in parameters(Everything):
        for attempt in (lambda n: read(n, text), lambda n: parse_grid(Everything, [f"{n}={text}"])):
            try:
                attempt(name)
            except mg.MarkovGamesError as error:
                assert str(error).isprintable()
