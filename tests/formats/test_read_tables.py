"""Tables as people save and type them. Unless a test says otherwise they hold one chain:

A stays with 1/2 and goes to B or C with 1/4 each; B goes to A with 3/4 and to C with 1/4.
"""

import datetime
import gzip
import io
import zipfile
from fractions import Fraction as F

import openpyxl
import pytest

import markovgames as mg
from data_files import CELLS, EDGES, HEADED, MATRIX, PLAIN, workbook

MOVES = [(0, 0, F(1, 2)), (0, 1, F(1, 4)), (0, 2, F(1, 4)), (1, 0, F(3, 4)), (1, 2, F(1, 4))]


def assert_is_the_chain(chain, names="ABC"):
    assert set(chain.states) == set(names)
    found = {}
    for u, v, chance in chain.graph().edges(data="probability"):
        found[u, v] = found.get((u, v), 0) + chance
    assert found == {(names[u], names[v]): chance for u, v, chance in MOVES}
    assert mg.expected_time(chain, names[0], exact=True).value == 4


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def each_cell(change):
    return each_line(lambda line: ",".join(map(change, line.split(","))))


SAVED = {
    "clean": str,
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "doubled cr": lambda t: t.replace("\n", "\r\r\n"),
    "no last newline": str.rstrip,
    "bom": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "utf-16 without mark": lambda t: t.encode("utf-16-be"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_cell(lambda c: '"' + c.replace(".", ",") + '"'),
    "spaces and decimal commas": lambda t: t.replace(",", " ").replace(".", ","),
    "sep line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "tabs": lambda t: t.replace(",", "\t"),
    "pipes": lambda t: t.replace(",", "|"),
    "aligned": each_line(lambda line: "".join(f"{c:>14}" for c in line.split(",")) + " "),
    "padded": each_cell(" {} ".format),
    "quoted": each_cell('"{}"'.format),
    "quoted and padded": each_cell(' "{}" '.format),
    "trailing separator": each_line("{},".format),
    "margins": lambda t: each_line(",{},".format)("," * t.split()[0].count(",") + "\n" + t),
    "empty lines": lambda t: "\n\n" + t.replace("\n", "\n\n"),
    "empty rows": lambda t: t.replace("\n", "\n,,\n"),
    "title": lambda t: "Moves from one square to the next\n\n" + t,
    "padded title": lambda t: "My game,,\nExported:,2024-01-31,\n,,\n" + t,
    "comments": lambda t: "# a game, 3 states\n" + t + "# the end, at last\n",
    "footnote": lambda t: t + "\nSource: my notebook\n",
    "fractions": lambda t: t.replace("0.25", "1/4").replace("0.75", "3 / 4"),
    "percentages": lambda t: t.replace("0.25", "25%").replace("0.75", "75 %"),
    "short": lambda t: t.replace("0.", "."),
    "exponents": lambda t: t.replace("0.25", "2.5E-01").replace("0.5", "+5e-1"),
    "typeset": lambda t: t.replace("0.25", "¼").replace("0.5", "０．５"),
    "text cells": lambda t: t.replace("0.25", "'0.25").replace("0.75", '="0.75"'),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("table", [EDGES, MATRIX, HEADED, PLAIN], ids=["e", "m", "h", "p"])
def test_however_it_was_saved(read, table, saved):
    assert_is_the_chain(read(SAVED[saved](table)), range(3) if table is PLAIN else "ABC")


@pytest.mark.parametrize(
    "text",
    [
        EDGES.replace("from,to,probability", "Source,TARGET,P"),
        EDGES.replace("from,to,probability", "From state,To state,Transition probability"),
        EDGES.replace("from,to,probability", "state,next_state,prob"),
        EDGES.replace("from,to,probability", "from,to,value"),
        EDGES.replace("from,to,probability", "von,nach,Anteil"),
        EDGES.replace("from,to,probability\n", ""),
        "# " + EDGES.replace(",", " "),
        EDGES + "Total,,2\n",
        EDGES + "C,C,1\nC,A,0\n",
        EDGES.replace("B,A", "from,to,probability\nB,A"),
        EDGES.replace("B,A,0.75", "B,A,0.5\n# B,B,1\nB,A,0.25"),
        "p,to,from,note\n.5,A,A,x\n.75,A,B\n.25,B,A,\n.25,C,B,y\n.25,C,A,z\n",
        "from,to,count\nA,A,2\nA,B,1\nA,C,1\nB,A,30\nB,C,10\n",
        "from,to,P (%)\nA,A,50\nA,B,25\nA,C,25\nB,A,75\nB,C,25\n",
        '"from" "to" "p"\n"1" A A .5\n"2" A B .25\n"3" A C .25\n"4" B A .75\n"5" B C .25\n',
        "| | A | B | C |\n|---|---|---|---|\n| A | .5 | .25 | .25 |\n| B | .75 | 0 | .25 |\n",
        '"A" "B" "C"\n"A" 0.5 0.25 0.25\n"B" 0.75 0 0.25\n"C" 0 0 1\n',
        "from\\to,C,A,B\nB,.25,.75,\nA,.25,.5,.25\n",
        "from,A,B,C\nC,,,\nA,.5,.25,.25\nB,.75,-,.25\n",
        ",A,B,C,Total\nA,.5,.25,.25,1\nB,.75,0,.25,1\nTotal,1.25,.25,.5,2\n",
        ",a,b,c\n" + MATRIX.partition("\n")[2],
        ",V1,V2,V3\n" + MATRIX.partition("\n")[2],
        ",A,B,C\n0,.5,.25,.25\n1,.75,0,.25\n2,0,0,1\n",
        ",to A,to B,to C\nfrom A,.5,.25,.25\nfrom B,.75,0,.25\n",
        "to,A,B,C\nfrom,,,\nA,.5,.25,.25\nB,.75,0,.25\n",
        "A,B,C\n.5,.25,.25\n.75,,.25\n,,\n",
        "A,B,state,,C,note\n.5,.25,A,,.25,checked\n.75,0,B,,.25,\n",
        MATRIX.partition("\n")[2],
    ],
)
def test_layouts_with_names(read, text):
    assert_is_the_chain(read(text))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (".5,.25,.25\n.75,,.25\n,,\n", range(3)),
        ("[[0.5  0.25 0.25]\n [0.75 0.   0.25]\n [0.   0.   1.  ]]", range(3)),
        ("[[0.5, 0.25, 0.25], [0.75, 0, 0.25], [0, 0, 1]]", range(3)),
        ("0,1,2\n" + PLAIN, "012"),
        (",0,1,2\n0,.5,.25,.25\n1,.75,0,.25\n2,0,0,1\n", "012"),
        (",7,5,9\n7,.5,.25,.25\n5,.75,0,.25\n", "759"),
        ("state,1,2,3\n1,.5,.25,.25\n2,.75,0,.25\n3,0,0,1\n", "123"),
        ('"1" "2" "3"\n"1" .5 .25 .25\n"2" .75 0 .25\n"3" 0 0 1\n', "123"),
        (",X0,X1,X2\n0,.5,.25,.25\n1,.75,0,.25\n2,0,0,1\n", "012"),
        ("from,to,p\n0,0,.5\n0,1e+01,.25\n0,2,.25\n10,0,.75\n10,2,.25\n", ["0", "10", "2"]),
        ("0,1,2\n.5,.25,.25\n.75,,.25\n,,\n", "012"),
        ("0 0 .5\n0 1 .25\n0 2 .25\n1 0 .75\n1 2 .25\n", "012"),
        ("from,to,p\n0,0.0,.5\n0,1.0,.25\n0,2,.25\n1,0.0,.75\n1,2,.25\n", "012"),
    ],
)
def test_layouts_with_numbers(read, text, names):
    assert_is_the_chain(read(text), names)


@pytest.mark.parametrize(
    "names",
    [
        ["NA", "null", "01"],
        ["1", "01", "001"],
        ["#1", "#2", "-3"],
        ["go 1 2", "café", "(1; 2)"],
        ["to", "p", "Total"],
        ["s 1", "s 2", "s 3"],
        ["source", "p", "target"],
        ["0.5", "1.5", "2.5"],
    ],
)
@pytest.mark.parametrize("table", [EDGES, MATRIX])
def test_names_stay_as_written(read, table, names):
    assert_is_the_chain(read(table.translate(dict(zip(map(ord, "ABC"), names)))), names)


def test_quoted_names_keep_their_spaces_and_separators(read):
    text = EDGES.replace("A", '" x"').replace("B", " x ").replace("C", '"# a,""b""\nc"')
    assert_is_the_chain(read(text), [" x", "x", '# a,"b"\nc'])


def test_windows_encoding_and_a_named_one(read):
    assert_is_the_chain(read(EDGES.replace("A", "é").encode("cp1252")), "éBC")
    assert_is_the_chain(read(EDGES.replace("A", "始").encode("sjis"), encoding="sjis"), "始BC")


def test_a_number_finds_the_state_written_so(read):
    assert mg.expected_time(read("from,to,p\n1,1,5/6\n1,2,1/6\n"), 1, 2, exact=True).value == 6
    assert mg.expected_time(read(PLAIN), "0", exact=True).value == 4


def test_a_square_crosstab_is_read_by_label(read):
    chain = read("from,B,End\nA,1,0\nB,0.5,0.5\n")  # by position, the first state would be stuck
    assert mg.expected_time(chain, "A", exact=True).value == 3


def test_empty_cells_in_the_first_column_are_zeros(read):
    assert mg.expected_time(read(",1,\n,,1\n,,\n"), 0, exact=True).value == 2
    assert mg.expected_time(read(",1\n,\n"), 0, exact=True).value == 1
    assert mg.expected_time(read("0,1,\n0,1,\n1,0,\n"), 2, exact=True).value == 2


@pytest.mark.parametrize(
    ("text", "start", "options"),
    [
        ("A,B,C\n0,1,0\n0,0,1\n0,0,1\n", "A", {}),  # each row could be an edge
        ("source,via,target\n0,1,0\n0,0,1\n0,0,1\n", "source", {}),
        ("from,A,destination\nA,.5,.5\n", "A", {}),
        ("0,1,1\n1,1,0\n1,2,1\n2,2,1\n", 0, {}),
        ("0,0,.5\n0,1,.5\n1,1,1\n", 0, {}),  # square, but no matrix
        ("from,2,3\n1,4,0\n2,0,7\n4,1,1\n", 1, {"normalize": True}),
        ("from,to\ns 1,s 1\ns 1,s 2\n", "s 1", {"normalize": True}),
    ],
)
def test_small_tables_that_resemble_other_layouts(read, text, start, options):
    assert mg.expected_time(read(text, **options), start, exact=True).value == 2


def test_durations_and_rewards(read):
    chain = read('from,to,p,Duration (s),coins,note\nA,A,3/4,2,"$1,000.50",x\nA,B,1/4,,(2),y\n')
    assert mg.expected_time(chain, "A", exact=True).value == 7
    assert mg.expected_reward(chain, "A", reward="coins", exact=True).value == F("2999.5")
    with pytest.raises(mg.MarkovGamesError, match="line 2, column 6: 'x' is not a number"):
        mg.expected_reward(chain, "A", reward="note")


def test_actions_are_choices_unless_they_only_name_outcomes(read):
    chain = read("from,action,to,p\nA,slow,A,.9\nA,slow,B,.1\nA,fast,A,.5\nA,fast,B,.5\n")
    best = mg.optimal_play(chain, "A", minimize="time", exact=True)
    assert (best.value, best.policy["A"]) == (2, "fast")
    chain = read("from,action,to,p\nA,miss,A,.5\nA,hit,B,.5\n")
    assert mg.expected_time(chain, "A").value == 2


def test_decimals_are_exact_and_may_miss_by_a_little(read):
    chain = read("from,to,p\nA,A,0.6666666666\nA,B,0.3333333333\n")
    assert mg.expected_time(chain, "A", exact=True).value == 3
    chain = read("from,to,p\nA,A,1\nA,B,1e-400\n")
    assert mg.expected_time(chain, "A", exact=True).value == 10**400 + 1


@pytest.mark.parametrize(
    ("text", "message", "options", "time"),
    [
        ("A,B\n.666,.333\n0,1\n", "line 2.*'A' sum to 0.999.*--normalize", {"normalize": True}, 3),
        ("A,B\n3,1\n0,0\n", "--normalize", {"normalize": True}, 4),
        ("A,B\n.75,0\n.25,1\n", "columns sum to 1.*--transpose", {"transpose": True}, 4),
        ("from,to,x,y\nA,A,7,.5\nA,B,7,.5\n", "--columns", {"columns": "from,to,y"}, 2),
        ("from;to;count\nA;A;1,500\nA;B;3\n", "line 2.*--decimal", {"decimal": "."}, 501),
        ("from;to;count\nA;A;1.500\nA;B;3\n", "line 2.*--decimal", {"decimal": "."}, F(3, 2)),
        (",C,D\nA,1,0\nB,0,1\n", "no row has the label.*--layout", {"layout": "both"}, 1),
        ("X,Y,1\nfrom,to,p\nA,B,1\n", "--skip 1", {"skip": 1}, 1),
        ("from:to:p\nA:B:1\n", "--delimiter", {"delimiter": ":"}, 1),
    ],
)
def test_the_message_names_the_option_that_settles_it(read, text, message, options, time):
    with pytest.raises(mg.MarkovGamesError, match=message):
        read(text)
    assert mg.expected_time(read(text, **options), "A", exact=True).value == time


def test_counts_that_may_be_labels(read):
    text = ",3,5\n3,,1\n5,1,\n"
    with pytest.raises(mg.MarkovGamesError, match="--layout both.*--layout none"):
        read(text, normalize=True)
    assert len(read(text, normalize=True, layout="none")) == 3
    assert len(read(text, normalize=True, layout="both")) == 2


def test_totals_are_not_counted_as_a_state(read):
    text = "from,A,B,C,All\nA,2,1,1,4\nB,3,0,1,4\nAll,5,1,2,8\n"
    assert_is_the_chain(read(text, normalize=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("from,to,p\n", "no moves"),
        (MATRIX.replace("0.75", "#DIV/0!"), "line 3, column 2: '#DIV/0!'.*error value"),
        (PLAIN.replace("0.5", "NaN"), "line 1, column 1: 'NaN'"),
        (PLAIN.replace("0.75,0", "0.75,x"), "line 2, column 2: 'x'"),
        (EDGES.replace("A,C", "A,#REF!"), "line 4: #REF! is a spreadsheet's error"),
        ("from,to,p,action,player\nA,B,1,x,1\nA,C,1,y,1\n", "one player's choices"),
        (MATRIX.replace("0.75", "06-Jan"), "line 3, column 2.*date"),
        (EDGES.replace("0.75", "1/6/2024"), "line 5, column 3.*date"),
        (EDGES.replace("0.75", "NaN"), "line 5.*not a finite number"),
        (EDGES.replace("0.75", "1_0"), "line 5.*not a number"),
        (EDGES.replace("0.75", "1½"), "line 5.*not a number"),
        (EDGES.replace("0.75", "1/0"), "line 5.*divides by zero"),
        (EDGES.replace("0.75", "-0.75"), "line 5: the probability is negative"),
        (EDGES.replace("0.75", "1e999999999"), "line 5.*exponent past the limit"),
        (EDGES.replace("0.75", "0e999999999"), "line 5.*exponent past the limit"),
        (EDGES.replace("0.75", "9" * 200_000), "line 5.*longer than the limit"),
        (EDGES.replace("0.75", "0,75"), "line 5: '75' stands under no heading"),
        (EDGES.replace("B,A", '"B,A'), "line 5: a quoted cell is not closed"),
        (EDGES.replace("B,A", ",A"), "line 5: the move has no source"),
        (EDGES + "C;D;1\n", "line 7.*separator"),
        (EDGES + "C\nD,A,1\n", "line 7.*only one cell"),
        (EDGES + "C,D,\n", "line 7.*no move of state 'C' has a probability"),
        (EDGES.replace("B", "# B"), "line 5.*may be a comment"),
        ('from,to,p\n"A\nA",B,1\n\nB,C,x\n', "line 5, column 3"),
        ("from,to,p\nA,A,999999999999/1000000000000\n", "sum to 999999999999/1000000000000"),
        ("from,to,weight\nA,B,1e-400\nA,C,3e-400\n", "line 2: the weight is too small"),
        ("," * 200_000, "line 1.*100,000 columns"),
        ("1,1\n" * 101_000, "too many for a matrix"),
        ("from,to,p,prob\nA,B,1,1\n", "both 'p' and 'prob'"),
        (MATRIX.replace("0.75,0,", "0.75,"), "line 3: the row has 2 entries"),
        (MATRIX.replace("\nC", "\nA"), "line 4: the row repeats the label 'A'"),
        (HEADED.replace("0,0,1\n", ""), "2 rows and 3 columns"),
        (PLAIN.replace("0,0,1\n", ""), "2 rows and 3 columns"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"\xd0\xcf\x11\xe0", "xls"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_faults_are_named_with_their_place(read, text, message):
    with pytest.raises(mg.MarkovGamesError, match="t.csv: .*" + message):
        read(text)


def test_a_long_list_with_a_late_fault(read):
    lines = [f"{i},{i + d},0.{5 + (2 * d - 1) * (i % 4)}\n" for i in range(9000) for d in (0, 1)]
    chain = read("from,to,p\n" + "".join(lines))
    assert mg.expected_time(chain, 0).value == pytest.approx(
        22500 * (1 / 5 + 1 / 6 + 1 / 7 + 1 / 8)
    )
    with pytest.raises(mg.MarkovGamesError, match="line 18003, column 3"):
        read("from,to,p\n\n" + "".join(lines) + "x,y,z\n")


@pytest.mark.parametrize("bottoms", [(7, 11), (10**14 + 1, 10**14 + 3), (10**30, 10**30 + 1)])
def test_fractions_must_sum_to_one_exactly(read, bottoms):
    a, b = (F(1, bottom) for bottom in bottoms)
    text = f"from,to,p\nA,B,{a}\nA,C,{b}\nA,A,{{}}\nB,C,1\n".format
    assert mg.expected_time(read(text(1 - a - b)), "A", exact=True).value == (1 + a) / (a + b)
    with pytest.raises(mg.MarkovGamesError, match="line 2.*not 1"):
        read(text(1 - a - b + F(1, 10**12)))


def test_size_limits(read, tmp_path):
    with mg.limits(max_memory=10**6), pytest.raises(mg.LimitError, match="--max-memory"):
        read(gzip.compress(b"0" * 10**6))
    with pytest.raises(mg.MarkovGamesError, match="cannot read"):
        mg.read(tmp_path / "missing.csv")
    with pytest.raises(mg.MarkovGamesError, match="cannot read"):
        mg.read(tmp_path)


def test_workbooks(read):
    shifted = [["My game"], [], *([None, *row] for row in CELLS)]
    assert_is_the_chain(read(workbook(Notes=[["Read me"]], Game=shifted), "t.xlsx"))
    assert_is_the_chain(read(workbook(S=[line.split(",") for line in EDGES.split()]), "t.xlsx"))
    dice = workbook(S=[["from", "to", "p"], [1, 1, 5 / 6], [1, 2, 1 / 6]])
    assert mg.expected_time(read(dice, "t.xlsx"), 1, exact=True).value == 6


def test_several_sheets_need_a_name(read):
    data = workbook(Old=[[1, 0], [0, 1]], New=CELLS)
    with pytest.raises(mg.MarkovGamesError, match="'Old', 'New'.*--sheet"):
        read(data, "t.xlsx")
    assert_is_the_chain(read(data, "t.xlsx", sheet="new"))


@pytest.mark.parametrize(
    ("value", "message"),
    [(datetime.date(2024, 1, 6), "date"), ("=B2", "without a saved value"), ("#REF!", "error")],
)
def test_cells_that_hold_no_number(read, value, message):
    with pytest.raises(mg.MarkovGamesError, match=f"sheet 'S', cell C3.*{message}"):
        read(workbook(S=[*CELLS[:2], ["B", 0.75, value, 0.25]]), "t.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b" " * 2**26, "unpacks"), (b'<!DOCTYPE a [<!ENTITY b "c">]>', "entities"), (b"", "readable")],
    ids=["expanding", "entities", "broken"],
)
def test_archives_that_are_no_workbook(read, content, message):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", content)
    with pytest.raises(mg.MarkovGamesError, match=message):
        read(data.getvalue(), "t.xlsx")


def test_the_command_line_takes_the_options(run, tmp_path):
    (tmp_path / "t.csv").write_text("A,B\n.666,.333\n0,1\n")
    refused = run("solve t.csv --start A")
    assert refused.exit_code == 2 and "--normalize" in refused.stderr
    assert '"expected_time": "3"' in run("solve t.csv --start A --normalize --exact --json").stdout


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("one", "other"), [("HTH", "HTTH"), ("RoomA", "RoomB"), ("won 1-2", "won 1-12"), ("s12", "s21")]
)
def test_related_names_are_no_slips(read, one, other):
    assert read(f"from,to,p\n{one},{one},0.5\n{one},{other},0.5\n").states == (one, other)


COUNTS = ",A,B,C,{}\nA,2,1,1,4\nB,3,0,1,4\n"


@pytest.mark.parametrize("total", ["Gesamtergebnis", "Total général", "Totaal", "Итого", "合计"])
def test_totals_in_other_languages(read, total):
    assert_is_the_chain(read(COUNTS.format(total), normalize=True))


def indexed(header, cell, scale=1):
    moves = (f"{i},{cell(u)},{cell(v)},{float(p * scale)}\n" for i, (u, v, p) in enumerate(MOVES))
    return header + "\n" + "".join(moves)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (indexed(",level_0,level_1,0", str), "012"),
        (indexed('"","Var1","Var2","Freq"', "ABC".__getitem__, 4), "ABC"),
        (indexed(",from,to,p", "{:.18e}".format), "012"),
        (indexed(",from,to,p", str).replace(",2,0.25", ",2.0,0.25"), "012"),
        (",state,A,B,C\n0,A,0.5,0.25,0.25\n1,B,0.75,0,0.25\n2,C,0,0,1\n", "ABC"),
    ],
)
def test_data_frames_saved_with_their_index(read, text, names):
    assert_is_the_chain(read(text), names)


def test_a_source_merged_over_its_moves(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("from", "to", "p"), *(("ABC"[u], "ABC"[v], float(p)) for u, v, p in MOVES)]:
        book.active.append(row)
    book.active.merge_cells("A2:A4"), book.active.merge_cells("A5:A6")
    book.save(saved)
    assert_is_the_chain(read(saved.getvalue(), "t.xlsx"))
