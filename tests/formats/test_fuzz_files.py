"""Any input gives a sound chain or a MarkovGamesError; any sound table gives the right chain."""

import json
import re
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markovgames as mg
from data_files import (
    CELLS,
    CHOICES,
    EDGES,
    GRAPHML,
    HEADED,
    MATRIX,
    PLAIN,
    PRISM,
    STORM,
    VERSION_1,
    workbook,
)
from markovgames.tables import names as name_columns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
many = settings(max_examples=200)

WORDS = """0 1 2 -1 0.5 1/2 1/0 0,5 1,000 1.000 50% 1e308 1e400 1e-400 1e999999999 nan A B Total
from to p weight duration action # [ ] ² ٣ \0 \ufeff 99999999999999999999 2147483648"""
ODD = ["", " ", "\n", "\r", "\t", ",", ";", '"', "'", "=", ":", "# ", "---", "\n\n", ",,"]
PIECES = st.sampled_from(WORDS.split() + ODD)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "normalize": st.booleans(),
        "layout": st.sampled_from([None, "edges", "both", "columns", "rows", "none"]),
        "decimal": st.sampled_from([None, ".", ","]),
        "skip": st.integers(0, 1),
    },
)


@st.composite
def damaged(draw, *texts):
    """One of the texts with a few of its words or separators replaced or added to."""
    parts = re.findall(r"[\w.]+|.", draw(st.sampled_from(texts)), re.DOTALL)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(parts)))
        parts[at : at + draw(st.integers(0, 3))] = [draw(PIECES)]
    return "".join(parts)


def check(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        chain = mg.read(path, **options)
    except mg.MarkovGamesError as error:
        assert str(error).isprintable() and len(str(error)) < 1500
        return
    assert len(set(chain.states)) == len(chain) > 0
    for _, moves in chain.graph().adjacency():
        data = [*moves.values()]
        data = [d for each in data for d in (each.values() if 0 in each else [each])]
        if chances := [each["probability"] for each in data if "probability" in each]:
            assert min(chances) > 0 and abs(sum(chances) - 1) < 2e-9


TABLES = damaged(EDGES, MATRIX, HEADED, PLAIN, "from,to,weight,duration,action\n0,1,2,3,x\n")


@many
@given(text=TABLES, options=OPTIONS)
def test_damaged_tables(tmp_path, text, options):
    check(tmp_path / "t.csv", text, **options)


LOGS = damaged("user,page,time\n1,a,1\n1,b,2\n", "path;n\na > b;2\nb;1\n", "a,b,a\nb,c\n", MATRIX)
NEW = [{"leak": True}, {"rates": True}, {"sequences": True}, {"sequences": True, "leak": True}]


@many
@given(text=LOGS, options=st.sampled_from([*NEW, {"sequences": True, "endings": "2"}]))
def test_damaged_logs_blocks_and_rates(tmp_path, text, options):
    check(tmp_path / "t.csv", text, **options)


GRIDS = st.lists(st.lists(st.sampled_from(["", "0", "1"]) | PIECES, max_size=4), max_size=5)


@many
@given(rows=GRIDS, separator=st.sampled_from(",; \t"), options=OPTIONS)
def test_any_grid(tmp_path, rows, separator, options):
    check(tmp_path / "t.csv", "\n".join(map(separator.join, rows)), **options)


@given(data=st.binary(max_size=40), ending=st.sampled_from(["csv", "tra", "json", "graphml"]))
def test_any_bytes(tmp_path, data, ending):
    check(tmp_path / f"t.{ending}", data)


@settings(max_examples=40)
@given(at=st.integers(0, 5000), data=st.binary(max_size=3))
def test_damaged_workbooks(tmp_path, at, data):
    book = workbook(S=CELLS)
    check(tmp_path / "t.xlsx", book[:at] + data + book[at + len(data) :])


@many
@given(text=damaged(PRISM["tra"], STORM["tra"], "3 4 7\n" + CHOICES, "mdp\n" + CHOICES))
def test_damaged_transitions(tmp_path, text):
    check(tmp_path / "m.tra", text)


@pytest.mark.parametrize(
    ("ending", "texts"),
    [
        ("lab", [PRISM["lab"], STORM["lab"]]),
        ("sta", ["(x)\n0:(1)\n1:(2)\n"]),
        ("srew", ["4 2\n0 1\n1 0.5\n"]),
        ("trew", ['# Reward structure "duration"\n4 2\n0 3 1\n1 1 0.5\n']),
        ("trans.rew", ["0 3 1\n1 1 0.5\n"]),
    ],
)
@settings(max_examples=60)
@given(data=st.data())
def test_damaged_companions(tmp_path, ending, texts, data):
    (tmp_path / f"m.{ending}").write_bytes(data.draw(damaged(*texts)).encode())
    check(tmp_path / "m.tra", PRISM["tra"])


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.floats() | PIECES,
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(PIECES, parts, max_size=2),
    max_leaves=4,
)
KEYS = "id source target probability weight duration action player terminal payoff start labels"


@many
@given(data=st.data())
def test_json_with_wrong_values(tmp_path, data):
    document = json.loads(VERSION_1)
    if data.draw(st.booleans()):
        del document["graph"]["markovgames_format"]
    places = [document, document["graph"], document["graph"]["labels"]]
    places += document["nodes"] + document["edges"]
    for place in data.draw(st.lists(st.sampled_from(places), min_size=1, max_size=2)):
        place[data.draw(st.sampled_from([*place, *KEYS.split()]))] = data.draw(VALUES)
    check(tmp_path / "g.json", json.dumps(document), normalize=data.draw(st.booleans()))


@many
@given(text=damaged(GRAPHML), word=st.sampled_from(re.findall(r'"[^"]*"', GRAPHML)), new=PIECES)
def test_damaged_graphml(tmp_path, text, word, new):
    check(tmp_path / "g.graphml", text)
    check(tmp_path / "g.graphml", GRAPHML.replace(word, f'"{new}"', 1))


@st.composite
def matrices(draw):
    size = draw(st.integers(2, 5))
    row = st.lists(st.integers(0, size - 1), min_size=4, max_size=4)
    return [[F(ends.count(j), 4) for j in range(size)] for ends in draw(st.tuples(*[row] * size))]


@many
@given(
    P=matrices(),
    layout=st.sampled_from(["none", "columns", "both", "edges"]),
    names=st.sampled_from(["ABCDE", "01234", "12345", ["10", "30", "20", "50", "40"]]),
    zero=st.sampled_from(["0", "", "0.0"]),
    spell=st.sampled_from([str, lambda p: str(float(p)), lambda p: f"{p * 100}%"]),
    separator=st.sampled_from(",;\t"),
)
def test_a_sound_table_is_never_misread(tmp_path, P, layout, names, zero, spell, separator):
    names = range(len(P)) if layout == "none" else list(names[: len(P)])
    rows = [[spell(p) if p else zero for p in row] for row in P]
    if layout == "edges":
        rows = [[u, v, cell] for u, row in zip(names, rows) for v, cell in zip(names, row)]
    if layout == "both":
        rows = [[name, *row] for name, row in zip(names, rows)][::-1]
    head = {"columns": [names], "both": [["", *names]], "edges": [["from", "to", "p"]], "none": []}
    (tmp_path / "t.csv").write_text("\n".join(map(separator.join, head[layout] + rows)))
    found = mg.read(tmp_path / "t.csv").graph().edges(data="probability")
    expected = mg.Chain.from_matrix(P, names).graph().edges(data="probability")
    assert set(found) == set(expected)


@given(st.lists(st.lists(st.text("abcé", min_size=1) | st.just("a\0"), min_size=1), min_size=1))
@pytest.mark.parametrize("mix", [name_columns._MIX, 1, 2**63 + 1])  # poor ones make keys collide
def test_names_are_numbered_in_order_of_appearance(monkeypatch, mix, batches):
    monkeypatch.setattr(name_columns, "_MIX", np.uint64(mix))
    column, cells = name_columns.NameColumn(), [cell for batch in batches for cell in batch]
    for batch in batches:
        column.extend(batch)
    codes, names = column.finish()
    assert names == list(dict.fromkeys(cells)) and [names[code] for code in codes] == cells
