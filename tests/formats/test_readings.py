"""A table with one reading is read. One with several is refused, and each named option works."""

import ast
import io
import re
import shlex
from fractions import Fraction as F
from pathlib import Path

import pandas as pd
import pytest

import markovgames as mg

INPUTS = Path(__file__).parent / "inputs"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
COUNTS, LEAK, LOG = {"normalize": True}, {"leak": True}, {"sequences": True}
INF = float("inf")


def time(chain, start=None):
    return mg.expected_time(chain, start, exact=True).value


def content(table):
    return (INPUTS / table).read_bytes() if table.endswith((".csv", ".txt")) else table.encode()


def log(*times):
    """Three moves, if these times are in order. The rows are not."""
    rows = [f"t1,{state},{when}" for state, when in zip(["new", "paying", "late", "gone"], times)]
    return "\n".join(["id,state,period", *(rows[i] for i in (2, 0, 3, 1))])


@pytest.mark.parametrize(
    ("table", "options", "start", "expected"),
    [
        ("log_year_slash_month.csv", LOG, "new", 3),
        ("log_month_slash_year.csv", LOG, "new", 3),
        ("log_seasons.csv", LOG, "new", 3),
        ("log_month_slash_day.csv", LOG, "new", 3),
        (log("1998/99", "1999/00", "2000/01", "2001/02"), LOG, "new", 3),
        (log("Q3 2023", "Q4 2023", "Q1 2024", "Q2 2024"), LOG, "new", 3),
        (log("Nov-23", "Dec-23", "Jan-24", "Feb-24"), LOG, "new", 3),
        (log("11-2023", "12-2023", "01-2024", "02-2024"), LOG, "new", 3),
        (log("0.5", "1.25", "1.5", "10"), LOG, "new", 3),
        (log("2024.25", "2024.5", "2024.75", "2025"), LOG, "new", 3),
        (
            log("1 May 2024", "2 May 2024", "1 June 2024", "3 July 2024"),
            LOG | {"times": "%d %B %Y"},
            "new",
            3,
        ),
        (log("9:05", "9:30", "10:00", "10:20"), LOG, "new", 3),
        (log("W3", "W9", "W10", "W12"), LOG, "new", 3),
        ("id,state,time\n1,gone,17:00\n1,late,12:00\n1,new,8:00\n", LOG, "new", 2),
        ("a,a,b\n", LOG, "a", 2),
        ("from,to,count,gems\na,a,2,0\na,b,1,1\na,c,1,1\n", {}, "a", 2),
        ("from,to,note,count\na,a,x,2\na,b,y,1\na,c,y,1\n", {}, "a", 2),
        ("u1,a,b\nu2,b,c\n", LOG, "a", 2),
        ("percent_heading_leak_matrix.csv", LEAK, "seedling", F(25, 4)),
        ("from,to,%\ns,s,60\ns,t,30\nt,t,80\n", LEAK, "s", F(25, 4)),
        (",s,t\n,%,%\ns,60,30\nt,0,80\n", LEAK, "s", F(25, 4)),
        (",s,t\ns,60,30\nt,0,80\n", LEAK | {"percent": True}, "s", F(25, 4)),
        ("observed_moves.csv", {}, "open", 5),
        ("two_columns_no_heading.csv", COUNTS, "open", 5),
        ("two_columns_numbered.txt", COUNTS, 0, 3),
        ("a;a\na;b\n", {}, "a", 2),
        ("a a\na b\n", COUNTS, "a", 2),
        ("from,to,move share\na,a,.75\na,b,.25\n", {}, "a", 4),
        ("from,to,date\na,a,2024-01-05\na,b,2024-01-06\n", {}, "a", 2),
        ("before,after\na,a\na,b\n", {}, "a", 2),
        ("from,to,who\na,a,ann\na,b,bob\n", {}, "a", 2),
        ("rounded_diagonal.csv", {"rates": True}, "well", F(67890000, 4280023)),
        ("8,1,1\n1,8,1\n0,0,10\n", COUNTS, 0, 10),
        ("from,to,p\nIdle,Idle,.5\nIDLE,Done,.5\n", {}, "Idle", 2),
        ("state,next_state,p,a,b,c,terminated\ns,s,.5,0,0,0,1\ns,s,.5,0,0,1,0\n", {}, "s", 2),
        ("from,to,p,turns\na,b,1,1\n", {}, "a", 1),
        ('[{"from": "a", "to": "a", "p": 1, "gain": 2, "done": true}]', {}, "a", 1),
        ("from,to,rate\na,a,.5\na,b,.5\n", {}, "a", 2),
        ("from,to,p\nAa,AA,.25\nAa,Aa,.5\nAa,aa,.25\n", {}, "Aa", 2),
        ("from,to,p\nStage II,Stage III,1\n", {}, "Stage II", 1),
        ("from,to,p\nWin,win,1\nwin,out,1\n", {}, "Win", 2),
        ("from,to,p,duration,waiting time\na,b,1,2,5\n", {}, "a", 2),
        ("from,to,p,last\na,a,.5,0\na,b,.5,1\n", {}, "a", 2),
        ("from,to,p,done\na,b,1,no\nb,a,.5,yes\nb,a,.5,no\n", {}, "a", 4),
        ("a,,55%,45%,\nb,,,100%,\nc,,,,\nd,,,,\n", {}, "a", F(31, 20)),
        ("a,b,c\na,.75,.25,\nb,,,\nc,,,\n", {}, "a", 4),
        ("prev,Aa\nAA,100%\n", {}, "AA", 1),
        (",aaa,aa,d\nAAA,.5,.5,0\nAA,0,.5,.5\n", {}, "AAA", 4),
        ("id,state,month\n1,new,1\n1,late,4\n1,late,7\n1,gone,10\n", LOG, "new", 3),
        ("id,state,time\n1,new,00:10\n1,gone,00:20\n2,new,23:40\n2,gone,23:50\n", LOG, "new", 1),
        ("from,to,cost,count\na,a,5,1\na,a,9,1\na,b,5,2\n", {}, "a", 2),
        ("prev,cart,paid\ncart,1,1\nhome,2,0\n", COUNTS, "home", 3),
    ],
)
def test_one_reading_is_taken(read, table, options, start, expected):
    assert time(read(content(table), **options), start) == expected


DOUBTS = [
    ("log_month_dot_year.csv", LOG, "new", {1, 3}),
    ("log_year_dot_month.csv", LOG, "new", {1, 3}),
    ("id,state,week\n1,new,1.9\n1,late,1.10\n1,gone,1.11\n", LOG, "new", {0, 2}),
    ("id,state,day\n1,new,12/20\n1,late,12/27\n1,gone,1/3\n", LOG, "new", {0, 1, 2}),
    ("id,state,day\n1,new,31122023\n1,gone,01012024\n", LOG, "new", {0, 1}),
    (log("28.10", "03.11", "30.11", "01.12"), LOG, "new", {1, 2, 3}),
    (log("2024.8", "2024.9", "2024.30", "2024.52"), LOG, "new", {1, 3}),
    ("id,state,day\n1,new,28.12\n1,gone,03.01\n", LOG, "new", {0, 1}),
    ("id,state,time\n1,new,23:50\n1,gone,00:10\n", LOG, "new", {0, 1}),
    ("id,state,time\n1,gone,00:20\n1,late,00:10\n1,new,23:50\n", LOG, "new", {0, 2}),
    ("id,state,time\n1,new,9:00\n1,late,15:00\n1,gone,10:00\n", LOG, "late", {0, 1}),
    ("id,state,week\n1,new,W51\n1,late,W52\n1,gone,W1\n", LOG, "new", {0, 1, 2}),
    ("id,state,period\n1,new,Q3\n1,late,Q4\n1,gone,Q1\n", LOG, "new", {0, 1, 2}),
    ("id,state,month\n1,new,11\n1,late,12\n1,gone,1\n", LOG, "new", {0, 1, 2}),
    ("id,state,time\n1,gone,00:10\n1,new,23:50\n", LOG, "gone", {1}),
    ("id,state,day\n1,gone,01/13\n1,new,12/20\n1,late,12/27\n", LOG, "gone", {2}),
    ("id,state,month\n" + "".join(f"1,s{m},{m}\n" for m in (1, 3, 5, 9, 11)), LOG, "s1", {4}),
    (",Aa,B,end\nAA,.5,.25,.25\nB,0,0,1\n", {}, "AA", {F(5, 4), F(5, 2)}),
    ("wer,wo\na,b\n", LOG, "wer", {None, 1}),
    ("log_newest_first.csv", LOG, "new", {F(5, 2), 3}),
    ("id,state,day\n1,b,2\n1,a,2\n2,b,1\n2,a,1\n", LOG, "a", {0, 1}),
    ("id,state,moment\n1,b,2\n1,a,1\n", LOG, "a", {0, 1}),
    ("user,page\nann,home\nANN,cart\nann,paid\n", LOG, "home", {1, 2}),
    (
        "user,page\n1,home\n1,Cart\n1,paid\n2,home\n2,cart\n2,home\n2,left\n",
        LOG,
        "Cart",
        {1, F(9, 4)},
    ),
    ("percent_heading_leak.csv", LEAK, "seedling", {F(25, 4), F(995000, 986048)}),
    (",s (%),t (%)\ns,.6,.3\nt,0,.8\n", LEAK, "s", {F(25, 4), F(995000, 986048)}),
    ("three_edges_no_heading.csv", COUNTS, 0, {INF, 4}),
    ("four_edges_no_heading.csv", COUNTS, 1, {INF, 5}),
    ("20,30,5\n10,10,6\n10,20,3\n", COUNTS, 0, {INF, None}),
    ("old,new,n\n0,0,6\n0,1,3\n1,2,5\n", COUNTS, 0, {None, 4}),
    ("names_differ_by_case.csv", {}, "Idle", {2, 8}),
    ("from,to,p\nHall,Cafteria,1\nCafétéria,Hall,.5\nCafétéria,Out,.5\n", {}, "Hall", {1, 4}),
    ("from,to,p\nHall,cafÃ©,1\ncafé,Hall,.5\ncafé,Out,.5\n", {}, "Hall", {1, 4}),
    ("from,to,p\nnew,on-hold,1\non hold,done,1\n", {}, "new", {1, 2}),
    (",A,B,C\nA,.5,.25,.25\nBee,.75,0,.25\n", {}, "A", {2, 4}),
    (",A,B,C\nA,.5,.25,.25\nBee,.75,0,.25\nC,0,0,1\n", {}, "A", {2, 4}),
    (",0,1,2\n1,.5,.25,.25\n2,.75,0,.25\n3,0,0,1\n", {}, 1, {F(16, 9), 4}),
    ("time_column.csv", {}, "wash", {F(5, 2), F(375, 4)}),
    ("time_column_other_name.csv", {}, "wash", {F(5, 2), F(375, 4)}),
    ("from,to,p,walk (min)\na,b,1,7\n", {}, "a", {1, 7}),
    ("from,to,p,stop\na,b,1,FALSE\nb,a,1,TRUE\n", {}, "a", {INF, 2}),
    ("from,to,probability,done\na,b,1,0\nb,a,1,1\n", {}, "a", {INF, 2}),
    ("totals_column_n.csv", COUNTS, "trial", {F(128, 77), 8}),
    (",A,B,Cases\nA,3,1,9\nB,1,1,7\n", COUNTS, "A", {INF, F(113, 79)}),
    ("from,to,count\nA,A,5\nA,B,5\nA,All,10\n", {}, "A", {F(4, 3), 2}),
    ("to\\from,A,B\nA,3,0\nB,1,2\n", COUNTS, "A", {0, 4}),
    ("from,to,rate\na,b,3\na,c,1\n", COUNTS, "a", {F(1, 4), 1}),
]


def named_options(message):
    """Each remedy in a message, as keywords."""
    remedies = re.findall(r"give (\w+)=(.+?) \(--[^)]*\)+'?\)?( in place)?", message)
    return [
        {name: ast.literal_eval(value)} | ({"normalize": False} if instead else {})
        for name, value, instead in remedies
    ]


@pytest.mark.parametrize(("table", "options", "start", "expected"), DOUBTS)
def test_several_readings_are_refused_with_the_option_for_each(
    read, table, options, start, expected
):
    with pytest.raises(mg.MarkovGamesError) as refusal:
        time(read(content(table), **options), start)
    chains = [read(content(table), **options | each) for each in named_options(str(refusal.value))]
    assert {None if each.find(start) is None else time(each, start) for each in chains} == expected


@pytest.mark.parametrize(
    ("name", "words", "right"),
    [
        ("time_column.csv", "--start wash", "375/4"),
        ("percent_heading_leak.csv", "--leak --start seedling", "25/4"),
        ("log_month_dot_year.csv", "--sequences --start new --target gone", "3"),
        ("log_newest_first.csv", "--sequences --start new", "3"),
        ("names_differ_by_case.csv", "--start Idle", "8"),
    ],
)
def test_the_flags_that_a_refusal_names_work(run, name, words, right):
    command = f"solve {shlex.quote(str(INPUTS / name))} {words} --exact --json"
    flags = re.findall(r"\((--[^)]*)\)", " ".join(run(command).stderr.split()))
    answers = [run(f"{command} {flag}").stdout for flag in flags]
    assert [f'"expected_time": "{right}"' in answer for answer in answers].count(True) == 1


@pytest.mark.parametrize("no, yes", [("False", "True"), ("0", "1"), ("", "yes")])
@pytest.mark.parametrize("heading", ["done", "Terminated", "is_terminal"])
def test_a_move_that_is_done_ends_play(read, heading, no, yes):
    text = content("done_column.csv").decode().replace("done", heading)
    chain = read(text.replace("False", no).replace("True", yes))
    for discount, expected in [(F(9, 10), F(230, 31)), (None, F(26, 3))]:
        best = mg.optimal_play(chain, "depot", maximize="reward", discount=discount, exact=True)
        assert best.value == expected


@pytest.mark.parametrize("heading", ["decision", "move", "Strategy", "plan"])
def test_a_column_of_actions_under_any_heading(read, heading):
    chain = read(content("decision_column.csv").decode().replace("decision", heading))
    assert mg.optimal_play(chain, "home", minimize="cost", exact=True).value == 6
    counts, roles = content("decision_column_counts.csv").decode().replace("decision", heading), {}
    if heading == "plan":
        with pytest.raises(mg.MarkovGamesError, match="--role plan=action.*--role plan=ignore"):
            read(counts)
        roles = {"plan": "action"}
    assert mg.optimal_play(read(counts, roles=roles), "home", minimize="time").value == 1


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("mixed_encodings.csv", {}, "line 2 is in UTF-8, but other lines are not"),
        ("from,action,to,p\na,x,b,\na,y,b,1\na,z,b,1\n", {}, "line 2.*this action of state 'a'"),
        ("from,to,p,time\na,b,1,30 min\n", {}, "write plain numbers.*--role time=ignore"),
        ("from,to,share\na,a,05-Jun\na,b,01-Jun\n", {}, "line 2, column 3.*is a date"),
        ("user,page,time\n", LOG, "a header, but no rows"),
        ("kunde,seite,zeit\n", LOG, "may be a header.*--layout none"),
        ("from,to,plan,count\na,b,1,4\na,b,2,1\na,a,2,3\n", {}, "plan=action.*plan=reward"),
        ("from,to,plan,count\na,b,walk,4\na,c,bus,1\na,a,bus,3\n", {}, "plan=action.*=ignore"),
        ("from,to,stake,count\na,b,5,4\na,b,10,1\na,a,10,3\n", {}, "stake=action.*=reward"),
        ("from,to,count,bet\n2,1,4,1\n2,3,5,1\n2,0,3,2\n2,4,1,2\n3,4,1,1\n", {}, "bet=action"),
        (",,\n,0.4,0.6\n,,\n", {}, "line 1.*a margin, remove them.*write 0 in the corner"),
        ("20,10,40\n10,10,36\n10,20,24\n", COUNTS, "--layout none.*--layout edges"),
        ("0,2,6\n1,0,4\n", COUNTS, "--layout rows.*--layout edges"),
        ("30,10,20\n,3,4\n5,6,7\n,,\n", COUNTS, "more than one reading.*--layout columns"),
        ("Year 2024\n\nIdle Busy\n0 1.0\n1.0 0\n", {}, "--layout edges"),
        ("Year,2024\n\n4,4\n9,3\n", COUNTS, "--layout both.*--layout columns"),
        ("Visits\nid,status,date\n", LOG, "a header, but no rows"),
        ("time_column.csv", {"roles": {"time": "duration", "tmie": "reward"}}, "unknown column"),
        ("time_column.csv", {"roles": {"time": "clock"}}, "unknown role"),
        ("from,to,p,done\na,a,1,1\n" + "a,a,0,0\n" * 300 + "a,a,0,maybe", {}, "line 303.*neither"),
    ],
)
def test_no_reading_fits(read, table, options, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        read(content(table), **options)


@pytest.mark.parametrize("index", [{}, {"index_col": 0}])
def test_a_frame_is_read_as_its_file_is(index):
    def frame(name):
        return pd.read_csv(io.BytesIO(content(name)), **index)

    leaking = mg.Chain.from_matrix(frame("percent_heading_leak_matrix.csv"), leak=True)
    assert time(leaking, "seedling") == F(25, 4)
    with pytest.raises(mg.MarkovGamesError, match="'N' is the sum.*drop it.*states="):
        mg.Chain.from_matrix(counts := frame("totals_column_n.csv"), normalize=True)
    assert time(mg.Chain.from_matrix(counts.drop(columns="N"), normalize=True), "trial") == 8
    states = ["trial", "member", "left", "N"]
    assert time(mg.Chain.from_matrix(counts, states, normalize=True), "trial") == F(128, 77)


def test_a_frame_of_counts_may_hold_labels_or_moves():
    beside = pd.DataFrame([[10, 2, 2, 0], [20, 0, 2, 2], [30, 0, 0, 4]])
    with pytest.raises(mg.MarkovGamesError, match="first column may hold the rows' labels"):
        mg.Chain.from_matrix(beside, normalize=True)
    assert (
        time(mg.Chain.from_matrix(beside.to_numpy()[:, 1:], [10, 20, 30], normalize=True), 10) == 4
    )
    assert len(mg.Chain.from_matrix(beside, range(4), normalize=True)) == 4
    moves = pd.read_csv(io.StringIO(",a,b,n\n0,0,0,2\n1,0,1,4\n2,0,2,4\n"))
    with pytest.raises(mg.MarkovGamesError, match="lists moves"):
        mg.Chain.from_matrix(moves, normalize=True)


def test_lines_added_to_utf_16_are_not_lost(read):
    with pytest.raises(mg.MarkovGamesError, match="line 3 is in UTF-8"):
        read("from,to,p\nh,a,1\n".encode("utf-16") + b"a,b,1\n")


def test_an_array_is_never_taken_for_moves():
    assert time(mg.Chain.from_matrix([[0, 0, 6], [0, 1, 3], [1, 2, 5]], normalize=True), 0) == INF


def test_what_is_written_leaves_no_doubt(tmp_path):
    rows = {"Idle": {"Idle": 0.5, "idle": 0.5}}
    chain = mg.Chain.from_matrix(rows, rewards={"hours": {"Idle": 3}})
    again = mg.read(mg.write(chain, tmp_path / "t.csv")[0])
    assert time(again, "Idle") == 2 and mg.expected_reward(again, "Idle", reward="hours").value == 6
