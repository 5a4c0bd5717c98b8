"""Files that invite a wrong reading: each is read rightly, or refused with the cause."""

import io
import json
import zipfile
from fractions import Fraction as F
from pathlib import Path

import openpyxl
import pytest

import markovgames as mg
from data_files import EDGES, MATRIX
from markovgames.formats import account

INPUTS = Path(__file__).parent / "inputs"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def time(chain, start=None, target=None):
    return mg.expected_time(chain, start, target, exact=True).value


@pytest.mark.parametrize(
    ("name", "start", "expected"),
    [
        ("uncalculated.xlsx", "A", 8),
        ("nfd.json", "Home", 4),
        ("indexed_edges.csv", "wait", 2),
        ("indexed_edges_numbered.csv", 1, 2),
        ("percent.csv", "Good", F(290, 11)),
    ],
)
def test_files_that_need_no_option(name, start, expected):
    assert time(mg.read(INPUTS / name), start) == expected


@pytest.mark.parametrize(
    ("name", "advice", "options", "ends", "expected"),
    [
        ("row_labels_only.csv", "--layout rows", {"layout": "rows"}, ["Fair"], F(450, 19)),
        ("columns_sum_to_100.csv", "--transpose", {"transpose": True}, ["Sun", "Rain"], F(20, 3)),
        ("transient_block_only.csv", "--leak", {"leak": True}, ["A"], 10),
        ("rates.csv", "--rates", {"rates": True}, ["up"], 2650),
        ("event_log.csv", "--sequences", {"sequences": True}, [], F(3, 2)),
    ],
)
def test_following_the_advice_is_right(name, advice, options, ends, expected):
    with pytest.raises(mg.MarkovGamesError, match=advice) as caught:
        mg.read(INPUTS / name)
    assert "normalize" not in str(caught.value)
    with pytest.raises((mg.MarkovGamesError, UserWarning), match=advice):
        mg.read(INPUTS / name, normalize=True)
    assert time(mg.read(INPUTS / name, **options), *ends) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("count_column.csv", "without the column 'Firms'"),
        ("total_is_sample_size.csv", "without the column 'Total'"),
        ("journeys.csv", "observed paths.*--sequences"),
        ("two_tables.csv", "line 5: a second table"),
        ("deviation_rows.csv", "line 3.*no label.*standard errors"),
        ("nested.graphml", "all directed or all undirected"),
    ],
)
@pytest.mark.parametrize("normalize", [False, True])
def test_the_cause_is_named(name, cause, normalize):
    with pytest.raises((mg.MarkovGamesError, UserWarning), match=cause) as caught:
        mg.read(INPUTS / name, normalize=normalize)
    assert "normalize" not in str(caught.value)


def test_percentages_are_read_once(read):
    book = openpyxl.Workbook()
    for row in [("from", "to", "P (%)"), ("A", "A", 0.75)]:
        book.active.append(row)
    book.active["C2"].number_format = "0%"
    book.save(data := io.BytesIO())
    assert time(read(data.getvalue(), "t.xlsx", leak=True), "A") == 4
    assert time(read("from,to,P (%)\nA,A,75\n", leak=True), "A") == 4
    assert not mg.read(INPUTS / "percent_heading.xlsx").normalize


def test_igraph_writes_a_player_as_a_double():
    assert mg.optimal_play(mg.read(INPUTS / "igraph.graphml"), "s", minimize="time").value == 1


def test_a_reward_goes_to_the_first_line_of_its_pair():
    chain = mg.read(INPUTS / "overlap.tra")
    assert mg.expected_reward(chain, target="done", reward="r").value == pytest.approx(2.4)


def test_a_saved_zero_of_an_uncalculated_formula_is_not_trusted(read):
    saved = io.BytesIO()
    with zipfile.ZipFile(INPUTS / "uncalculated.xlsx") as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<f>", b"<f>0*Z9+"))
    with pytest.raises(mg.MarkovGamesError, match=r"cell \w\d.*without a saved value"):
        read(saved.getvalue(), "t.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        ",A,,B,C\nA,.5,,.25,.25\nB,.75,,0,.25\n",
        ",,A,B,C\nA,,.5,.25,.25\nB,,.75,0,.25\n",
        "A,B,,C\n.5,.25,,.25\n.75,0,,.25\n0,0,,1\n",
        "C,B,A,\n.25,.25,.5,A\n.25,0,.75,B\n",
        ",A,B,C\n,%,%,%\nA,50,25,25\nB,75,0,25\n",
        "from,A,B,C\nunit,(p),(p),(p)\nA,.5,.25,.25\nB,.75,0,.25\n",
        MATRIX.replace("\nA", "\n,-,-,-\nA"),
        MATRIX.replace(",0,", ",NA,"),
        MATRIX.replace("0.75,0,", "0.75,-5.55111512312578e-17,"),
        "```csv\n" + MATRIX + "```\n",
        "from,,to,p\nA,,A,.5\nA,,B,.25\nA,,C,.25\nB,,A,.75\nB,,C,.25\n",
        EDGES.replace("\nA", "\n(name),(name),[-]\nA", 1),
        EDGES.replace("\nA", "\n,,%\nA", 1).replace("0.5", "50").replace("0.", ""),
        ",0,1,2\n0,A,A,.5\n1,A,B,.25\n2,A,C,.25\n3,B,A,.75\n4,B,C,.25\n",
        "2024\n" + MATRIX,
        ",A (%),B (%),C (%)\nA,50,25,25\nB,75,0,25\n",
        ",A,B_1,C\nA,.5,.25,.25\nB 1,.75,0,.25\n",
        "Row,Var1,Var2,Var3\n" + MATRIX.partition("\n")[2],
        "from,A,B,C,Total Result\nA,.5,.25,.25,1\nB,.75,0,.25,1\nTotal Result,1.25,.25,.5,2\n",
        ",Total,A,B,C\nTotal,2,1.25,.25,.5\nA,1,.5,.25,.25\nB,1,.75,0,.25\n",
        EDGES.replace("probability", "P (%)"),
        ",A,,A,.5\n,A,,B,.25\n,A,,C,.25\n,B,,A,.75\n,B,,C,.25\n",
        ",von,nach,Anteil\n0,A,A,.5\n1,A,B,.25\n2,A,C,.25\n3,B,A,.75\n4,B,C,.25\n",
    ],
)
def test_empty_columns_units_and_round_off(read, text):
    assert time(read(text), "A") == 4


@pytest.mark.parametrize(
    "text",
    [
        "P =\n\n    0.5000    0.5000\n         0    1.0000\n",
        "P = [0.5 0.5; 0 1];",
        "array([[0.5, 0.5],\n       [0. , 1. ]])",
        ",state,0,1\n0,0,.5,.5\n1,1,0,1\n",
        ",index,0,1-5\n0,0,.5,.5\n",
    ],
)
def test_numbered_states_as_matlab_numpy_and_pandas_write_them(read, text):
    assert time(read(text), 0) == 2


def test_counts_with_numbers_as_labels(read):
    assert time(read(",30,10,20\n10,0,1,1\n20,1,0,0\n", normalize=True), 10) == 3


def test_attributes_that_igraph_and_pandas_leave_unset(read):
    nodes = [{"id": "0", "terminal": float("nan")}, {"id": "1", "terminal": 1.0}]
    edges = [{"source": "0", "target": "1", "p": 1, "duration": float("nan")}]
    assert time(read(json.dumps({"start": 0.0, "nodes": nodes, "edges": edges}), "g.json")) == 1


def test_indexed_moves_with_actions(read):
    chain = read(",state,action,next_state,prob\n0,A,x,A,.5\n1,A,x,B,.5\n2,A,y,B,1\n")
    assert mg.optimal_play(chain, "A", minimize="time").policy["A"] == "y"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Good,90,9,1\nWeak,10,80,10\n", {}, "look like probabilities.*--layout rows"),
        ("A,.5,.5,0\nB,.2,.2,.6\n", {}, "look like probabilities"),
        (",X,Y,Z\nA,.5,.5,0\nB,0,.5,.5\n", {}, "nearly every state ends.*--layout both"),
        ("who,what,k\nann,a,1\nann,b,2\nbob,a,1\n", {}, "nearly every state.*--sequences"),
        ("user,page,time\nann,a,1\nann,b,2\n", {"normalize": True}, "--sequences"),
        ("wer,wo,wann\nann,a,2024-01-01\nann,b,2024-01-02\n", {}, "--sequences"),
        (",A,B,,,A,B\nA,.9,.1,,A,.8,.2\n", {}, "column 6.*second table"),
        ("2020\n,A,B\nA,.9,.1\n\n2021\n,X,Y\nX,.8,.2\n", {}, "line 6: a second table"),
        (".9,.1\n0,1\n\n.8,.2\n0,1\n", {}, "line 4: a second table"),
        ("from,to,p,,from,to,p\nA,B,1,,A,C,1\n", {}, "second table stands beside"),
        (",A,B\nA,90 (2.1),10 (2.1)\n", {}, "line 2, column 2.*standard errors"),
        (",N,A,B,D\nA,200,180,18,2\nB,50,5,40,5\n", {}, "column 'N'.*sum of the others"),
        (",A,D,n,age\nA,.9,.1,200,3.5\n", {"normalize": True}, "column 'n' and 'age'"),
        ("from,to,failure_rate\nA,B,3\n", {"normalize": True}, "--rates"),
        (",A,B\nA,-1,1\nB,0,0\n", {}, "line 2, column 2.*negative.*--rates"),
        ("from,to,rate,cost\nA,B,2,5\n", {}, "--rates"),
        ("from,to,rate\nA,B,1\n", {}, "read as probabilities.*--rates"),
        (",A,B,C\nA,0,2.5,1\nB,.3,0,4\n", {"normalize": True}, "--rates"),
        ("from,to,count\nA,B,1\nfrom,to,count\nA,B,3\n", {}, "line 3: a second table"),
        ("from,to,rate,duration\nA,B,2,5\n", {"rates": True}, "no durations"),
        ("from,to,count\nA,B,3\nB,C,NA\n", {}, "line 3.*not a finite number"),
        (",A,B,C\nA,.5,NA,.25\n", {"normalize": True}, "line 2, column 3.*NaN.*write 0"),
        (",Year,A,B,D\nA,2020,8,1,1\nB,2020,5,4,5\n", {"normalize": True}, "column 'Year'"),
        ("Good,180,18,2\nWeak,5,40,5\n", {"normalize": True}, "one move.*--layout rows"),
        ("from,to,count\nA,A,5\nA,B,5\nA,Total,10\n", {}, "'Total'.*sum of the others"),
        ("year,from,to,p\n1,A,A,.5\n1,A,B,.5\n2,A,B,1\n", {"normalize": True}, "2 tables"),
        ("Source,Target,Type,Weight\nA,B,Undirected,1\n", {}, "calls edges undirected"),
        ("patient,visit,stage\n1,1,1\n1,2,2\n2,1,1\n2,2,3\n1,3,3", {"normalize": True}, "a log"),
        ("id,w1,w2,w3\n1,1,2,3\n2,1,1,2\n3,2,2,3\n4,1,2,2\n", {}, "paths.*--sequences"),
        (EDGES, {"rates": True}, "line 2: the diagonal of state 'A' is 0.5"),
        (EDGES, {"counts": "n"}, "does not apply without sequences"),
    ],
)
def test_doubtful_tables(read, text, options, message):
    with pytest.raises((mg.MarkovGamesError, UserWarning), match=message):
        read(text, **options)


def test_a_leak_leaves_the_endings_of_an_edge_list_alone(read):
    chain = read("from,to,p,duration\nA,A,.5,2\nA,Won,.25,2\n", leak=True)
    assert list(chain.states) == ["A", "Won", "end"] and time(chain, "A") == F(7, 2)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("m.drn", "// Exported by storm\n@type: DTMC\n", "DRN.*stormpy"),
        ("m.txt", "// Exported by storm\n@type: DTMC\n", "DRN"),
        ("m.umb", b"\xfd7zXZ\0", "UMB.*-exportmodel"),
        ("m.json", json.dumps({"jani-version": 1}), "JANI"),
        ("m.pexp", "# Transitions (DTMC)\n", "combined.*-exportmodel"),
        ("m.gml", "graph [\n node [ id 0 ]\n]", "GML.*GraphML"),
        ("m.ods", b"PK\3\4" + bytes(26) + b"mimetype", "OpenDocument.*xlsx"),
        ("m.rds", b"X\n\0\0", "R data file.*write.csv"),
        ("m.mat", b"MATLAB 5.0 MAT-file\0", "MATLAB.*writematrix"),
    ],
)
def test_other_formats_are_named(read, name, content, advice):
    with pytest.raises(mg.MarkovGamesError, match=advice):
        read(content, name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["Ü", "€", "½", "Größe"])
def test_short_names_in_every_usual_encoding(read, encoding, name):
    assert read(f"from,to,p\n{name},B,1\n".encode(encoding)).states[0] == name


def test_the_account_of_a_table():
    facts = account(mg.read(INPUTS / "indexed_edges.csv"))
    assert (
        facts["layout"] == "an edge list of 2 rows" and "'next_state': target" in facts["columns"]
    )
    assert "2 by 3" in account(mg.read(INPUTS / "percent.csv"))["layout"]
    assert account(mg.load("craps")) == {}
